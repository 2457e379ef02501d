//! Charges each thread's open account up to the end, as the thread itself would have at its next event.

use std::collections::HashMap;

use super::records::Records;
use crate::blocks::{Change, Step};
use crate::record::{Account, Node, Process, Span};
use crate::state::ThreadState;
use crate::vocabulary::{Ending, MutexKind, NodeKind, process_flag};

pub fn close_accounts(records: &mut Records, process: &Process) {
    let mailboxes: HashMap<_, _> = records.mailboxes.iter().map(|it| (it.thread, it)).collect();
    let mut next_id = records.nodes.iter().map(|node| node.id).max().unwrap_or(0);
    let idle = records.nodes.iter().find(|node| node.kind == NodeKind::Idle as u64).map(|node| node.id);
    let mut closed = Vec::new();
    for thread in records.threads.iter().filter(|thread| thread.open_node != 0) {
        let end = process.end.max(thread.since);
        let mut handover = None;
        let mailbox = mailboxes.get(&thread.index).filter(|it| it.instance == thread.instance);
        if let (Some(idle), Some(at @ 1..)) = (idle, mailbox.map(|it| it.released)) {
            handover = Some((idle, at));
        } else if thread.mutex_since != 0 && process.ending == Ending::Unfinished as u64 {
            next_id = next_id.saturating_add(1);
            let (kind, address) = (NodeKind::MutexWait as u64, MutexKind::Lock as u64);
            records.nodes.push(Node { id: next_id, parent: thread.open_node, kind, module: 0, address });
            handover = Some((next_id, thread.mutex_since));
        }
        let (next_node, at) = handover.map_or((0, end), |(node, at)| (node, at.clamp(thread.since, end)));
        if let Some(blocks) = &mut records.blocks {
            let change = |time, node: u64, step| Change { time, node: node.try_into().unwrap_or(0), step };
            let step = if Some(next_node) == idle { Step::leave_all(true) } else { Step::Stay };
            let changes = [
                change(thread.since, thread.open_node, Step::Stay),
                change(at, next_node, step),
                change(end, 0, Step::Stay),
            ];
            blocks.last_changes.insert(thread.index, changes.into());
        }
        for (node, start, end) in [(thread.open_node, thread.since, at), (next_node, at, end)] {
            if start < end {
                closed.push(Span { thread: thread.index, node, start, end, ..Span::default() });
            }
        }
    }
    let account =
        |it: &Span| Account { thread: it.thread, node: it.node, time: it.end - it.start, ..Account::default() };
    records.accounts.extend(closed.iter().map(account));
    if process.flags & process_flag::TIMELINE != 0 {
        let kinds: HashMap<_, _> = records.nodes.iter().map(|node| (node.id, node.kind)).collect();
        let kind = |span: &Span| kinds.get(&span.node).copied().and_then(NodeKind::from_word);
        let state = |span: &Span| kind(span).map_or(ThreadState::Working, ThreadState::at);
        records.spans.extend(closed.into_iter().map(|span| span.spent(state(&span))));
    }
}
