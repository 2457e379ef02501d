//! Where a thread's time goes: it has one account open at each moment, and each change charges the time since the last.

use core::sync::atomic::Ordering::Relaxed;

use omprun_format::record::Span;
use omprun_format::vocabulary::Loss;

use super::{Local, State, sink};
use crate::containers::Trie;
use crate::os::memory::{keep, zeroed};
use crate::store::Tally;
use crate::store::journal::live;
use crate::store::tree::Node;

const RECENT: usize = 256;

/// One thread's time at one node.
pub struct Account {
    pub node: &'static Node,
    /// The node's id, or 0 if the time is not kept.
    id: u64,
    pub(super) record: &'static live::Account,
}

impl Account {
    fn unkept(node: &'static Node) -> Self {
        Self { node, id: 0, record: sink() }
    }
}

pub struct Accounts {
    /// By the node's id.
    recent: &'static mut [Option<&'static Account>; RECENT],
    all: Trie<Account>,
    pub nowhere: &'static Account,
}

impl Accounts {
    pub fn new(lost_context: &'static Node) -> Option<Self> {
        // SAFETY: zeros are `None`.
        let recent = unsafe { zeroed::<[Option<&Account>; RECENT]>(1) }?.first_mut()?;
        Some(Self { recent, all: Trie::new(), nowhere: keep(Account::unkept(lost_context))? })
    }

    pub fn unkept(&self, node: &'static Node) -> &'static Account {
        self.all.get_or_add([node.id.into(), 1], || Some(Account::unkept(node))).unwrap_or(self.nowhere)
    }
}

impl Local {
    /// A node that was made before a `fork` is not in this process's journal, and gets the lost context's account.
    #[inline(always)]
    pub(super) fn account(&mut self, node: &'static Node) -> &'static Account {
        match self.accounts.recent[node.id as usize % RECENT] {
            Some(account) if core::ptr::eq(account.node, node) => account,
            _ => self.find_account(node),
        }
    }

    #[cold]
    #[inline(never)]
    fn find_account(&mut self, node: &'static Node) -> &'static Account {
        let node = if self.process.tree.has(node) { node } else { self.process.lost_context };
        let (id, cells) = (node.id.into(), &mut self.cells);
        let found = self.accounts.all.get_or_add([id, 0], || Some(Account { node, id, record: cells.at(node)? }));
        self.accounts.recent[node.id as usize % RECENT] = found;
        found.unwrap_or_else(|| {
            self.process.lose(Loss::NoRoom, 1);
            self.accounts.unkept(node)
        })
    }

    /// Charges the open account up to `now`, and opens another.
    #[inline(always)]
    pub(super) fn switch(&mut self, now: u64, account: &'static Account, state: State) {
        let (thread, now) = (self.thread, now.max(self.since));
        if self.spans.is_some() {
            self.add_span(now);
        }
        let elapsed = now - core::mem::replace(&mut self.since, now);
        self.open.record.time.add(elapsed);
        match self.state {
            // To its teammates, a thread that waits for a device is at work.
            State::Working | State::AwaitingDevice => {
                self.interval.useful += elapsed;
                self.scope.own_time += elapsed;
            }
            _ => {}
        }
        (self.open, self.state) = (account, state);
        let record = thread.record;
        record.since.set(now);
        record.open_node.set(account.id);
        thread.live.open.set(Some(account));
        thread.live.state.store(state as u8, Relaxed);
    }

    #[cold]
    #[inline(never)]
    fn add_span(&mut self, end: u64) {
        let (thread, node) = (self.thread.record.index.get(), self.open.node.id.into());
        let span = Span { thread, node, start: self.since, end, ..Span::default() };
        if end > self.since && self.spans.as_mut().and_then(|spans| spans.add(span, self.state)).is_none() {
            self.process.lose(Loss::NoRoom, 1);
        }
    }
}
