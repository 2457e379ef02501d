//! A thread's accounts, by node.

use omprun_format::vocabulary::Loss;
use omprun_sys::containers::{Shared, Trie};
use omprun_sys::os::memory::{keep, zeroed};
use omprun_sys::words::live;

use super::draws::Pace;
use crate::store::node_records::NodeRecords;
use crate::store::tree::Node;
use crate::store::{Store, sink};

const RECENT: usize = 256;

/// One thread's time at one node.
pub struct Account {
    pub node: &'static Node,
    /// The node's id, or 0 if the time is not kept.
    pub id: u64,
    pub record: &'static live::Account,
    pub(super) pace: Pace,
    /// For a region: the accounts of its fork and of its closing barrier, once they are known.
    pub(super) waits: [Shared<Account>; 2],
}

impl Account {
    fn new(node: &'static Node, id: u64, record: &'static live::Account) -> Self {
        Self { node, id, record, pace: Pace::default(), waits: Default::default() }
    }

    fn unkept(node: &'static Node) -> Self {
        Self::new(node, 0, sink())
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
        Some(Self { recent: zeroed(1)?.first_mut()?, all: Trie::new(), nowhere: keep(Account::unkept(lost_context))? })
    }

    pub fn unkept(&self, node: &'static Node) -> &'static Account {
        self.all.get_or_add([node.id.into(), 1], || Some(Account::unkept(node))).unwrap_or(self.nowhere)
    }

    #[inline(always)]
    pub fn recent(&self, node: &'static Node) -> Option<&'static Account> {
        self.recent[node.id as usize % RECENT].filter(|account| core::ptr::eq(account.node, node))
    }

    /// A node that was made before a `fork` is not in this process's journal, and gets the lost context's account.
    #[cold]
    #[inline(never)]
    pub fn find(&mut self, node: &'static Node, store: &Store, records: &mut NodeRecords) -> &'static Account {
        let node = if store.tree.has(node) { node } else { store.lost_context };
        let id = node.id.into();
        let found = self.all.get_or_add([id, 0], || Some(Account::new(node, id, records.at(node, 0)?)));
        self.recent[node.id as usize % RECENT] = found;
        found.unwrap_or_else(|| {
            store.lose(Loss::NoRoom, 1);
            self.unkept(node)
        })
    }
}
