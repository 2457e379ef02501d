//! Events outside a stretch are still followed, and leave empty records. Those would be rows of zeros in every view.

use std::collections::HashSet;

use super::records::Records;
use crate::vocabulary::Role;

/// Returns the threads that it has removed, whose other records must go too. The open accounts must have been closed.
pub fn remove(records: &mut Records) -> HashSet<u64> {
    records.accounts.retain(|it| it.time > 0 || it.count > 0);
    records.barriers.retain(|it| it.intervals > 0);
    records.mutex_blame.retain(|it| it.time > 0);
    records.lock_sites.retain(|it| it.acquisitions > 0);
    // One at a region's node has only a schedule.
    let nodes: HashSet<_> = records.accounts.iter().map(|it| it.node).collect();
    records.loops.retain(|it| it.count > 0 || nodes.contains(&it.node));

    let with_accounts = records.accounts.iter().map(|it| it.thread);
    let seen: HashSet<_> = with_accounts.chain(records.samples.iter().map(|it| it.thread)).collect();
    let absent = records.threads.extract_if(.., |it| it.role != Role::Main as u64 && !seen.contains(&it.index));
    absent.map(|thread| thread.index).collect()
}
