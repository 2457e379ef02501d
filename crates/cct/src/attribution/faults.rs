//! Puts page faults on the code that took them.

use omprun_format::read::Profile;

use super::details::{Charges, Whose};
use super::layout::Layout;
use super::time::Times;
use crate::Metric;

pub fn charge(charges: &mut Charges, profile: &Profile, layout: &Layout, times: &Times) {
    if profile.restraints.is_some() || !profile.faults.is_empty() {
        Metric::OF_FAULTS.into_iter().for_each(|metric| _ = charges.tree.declare(metric));
    }
    for record in profile.faults.iter().filter(|record| times.is_chosen[record.thread as usize]) {
        let (thread, leaf) = (Whose::Thread(record.thread as usize), layout.slots[record.node as usize].leaf);
        for (metric, cost) in Metric::OF_FAULTS.into_iter().zip([record.count, record.time_ns, record.refault_ns]) {
            charges.add(thread, leaf, metric, cost as f64);
        }
    }
}
