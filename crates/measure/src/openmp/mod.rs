//! The one model of what an OpenMP thread is doing, which both adapters feed.
//!
//! A thread keeps a stack of *scopes*, one for each implicit or explicit task that it is inside. A scope has a context
//! in the tree and a boundary on the stack; whatever happens in the scope is hung under that context with only the
//! frames below the boundary. Beside that, the thread has one *account* open at each moment: the scope's, or that of a
//! wait inside it. Each change of account charges the time since the last one.

mod account;
mod barrier;
pub mod context;
pub mod mutex;
pub mod region;
mod scope;
mod shortcuts;
pub mod target;
mod task;
pub mod team;
mod worksharing;

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use omprun_format::vocabulary::{Loss, NodeKind, Role};

use crate::clock;
use crate::containers::Stack;
use crate::path::{self, Boundary, Steps, Walker};
use crate::process::Process;
use crate::seat::StackBounds;
use crate::store::Tally;
use crate::store::cells::Cells;
use crate::store::journal::Live;
use crate::store::timeline::Spans;
use crate::store::tree::Node;
use crate::thread::Thread;
pub use account::Account;
use account::Accounts;
use barrier::Interval;
pub use barrier::Reports;
use context::{Hint, KnownSites};
use mutex::Locks;
use region::{Membership, NO_INSTANCE};
use scope::{Scope, Scopes};
use shortcuts::Shortcuts;
use target::Offload;
use team::Team;

const MAX_REGION_LEVELS: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum State {
    /// A worker between regions.
    Idle,
    Working,
    AwaitingDevice,
    Forking,
    AtBarrier,
    AwaitingTasks,
    AwaitingLock,
}

/// The state that only the thread itself uses.
pub struct Local {
    pub thread: &'static Thread,
    pub process: &'static Process,
    pub open: &'static Account,
    accounts: Accounts,
    pub state: State,
    since: u64,
    pub scope: Scopes,
    interval: Interval,
    memberships: Stack<Membership>,
    /// The teams that this thread leads, by nesting level.
    teams: Stack<&'static Team>,
    /// The regions that are open inside the innermost team, but are not followed.
    regions_passed_over: usize,
    /// What the adapter has heard of the region that this thread is about to open.
    pub region_hint: Hint,
    /// An undeferred task that has been created and is about to run in place.
    pub in_place: (usize, Boundary),
    /// A `target nowait` is under way, so threads that this one starts now are the runtime's helpers for it.
    pub creates_target_task: bool,
    offload: Offload,
    locks: Locks,
    cells: Cells,
    spans: Option<Spans>,
    sites: KnownSites,
    shortcuts: Shortcuts,
    random: u64,
    pub steps: Steps,
    pub walker: Walker,
}

/// Takes the updates for which the journal had no room.
fn sink<R: Live>() -> &'static R {
    static WORDS: [AtomicU64; 16] = [const { AtomicU64::new(0) }; 16];
    const { assert!(R::WORDS <= 16) };
    R::at(&WORDS).unwrap_or_else(|| unreachable!())
}

impl Local {
    pub fn new(thread: &'static Thread) -> Option<Self> {
        let (process, index) = (thread.process, thread.record.index.get());
        let accounts = Accounts::new(process.lost_context)?;
        let nowhere = accounts.nowhere;
        Some(Self {
            thread,
            process,
            open: nowhere,
            accounts,
            state: State::Idle,
            since: 0,
            scope: Scopes::new(Scope::new(nowhere, Boundary::NONE, 0))?,
            interval: Interval::default(),
            memberships: Stack::new(MAX_REGION_LEVELS)?,
            teams: Stack::new(MAX_REGION_LEVELS)?,
            regions_passed_over: 0,
            region_hint: Hint::default(),
            in_place: (0, Boundary::NONE),
            creates_target_task: false,
            offload: Offload::default(),
            locks: Locks::new(),
            cells: Cells::new(process.journal, index, 128)?,
            spans: if process.settings.timeline { Some(Spans::new(process.journal)?) } else { None },
            sites: KnownSites::new()?,
            shortcuts: Shortcuts::new()?,
            random: index + 1,
            steps: path::new_steps()?,
            walker: Walker::new(process)?,
        })
    }

    pub fn begin_life(&mut self, bounds: StackBounds) {
        self.walker.bounds = bounds;
        self.scope.cut(0);
        self.memberships.truncate(0);
        self.regions_passed_over = 0;
        self.thread.record.instance.set(NO_INSTANCE);
        // The main thread's time counts from the start, with our own setting up.
        self.since = if self.thread.role() == Role::Main { 1 } else { clock::now() };
        self.enter_root(self.since);
    }

    /// Closes the account, and gives the instance from which a primary has yet to release this worker, or 0.
    pub fn end_life(&mut self) -> u64 {
        self.leave_if_released();
        self.forget_lock_wait();
        self.switch(clock::now(), self.open, State::Idle);
        self.thread.record.open_node.set(0);
        self.as_worker().map_or(0, |it| it.epoch)
    }

    fn enter_root(&mut self, now: u64) {
        let (kind, state) = match self.thread.role() {
            Role::Main => (NodeKind::ProgramRoot, State::Working),
            Role::Other if self.is_helper() => (NodeKind::Idle, State::Idle),
            Role::Other => (NodeKind::ThreadRoot, State::Working),
            Role::Worker => (NodeKind::Idle, State::Idle),
        };
        let root = self.or_lost(self.process.tree.root(kind));
        // Helpers are no workers, so nothing is lost while they are idle.
        let home = if self.is_helper() { self.accounts.unkept(root) } else { self.account(root) };
        *self.scope = Scope { resume: (home, state), ..Scope::new(home, Boundary::NONE, 0) };
        self.switch(now, home, state);
    }

    pub fn is_helper(&self) -> bool {
        self.thread.seat.is_helper.load(Relaxed)
    }

    /// For a thread that turns out to be the runtime's.
    #[inline]
    pub fn become_worker(&mut self) {
        if self.thread.role() == Role::Other && self.scope.outer().is_empty() && !self.is_helper() {
            self.thread.record.role.set(Role::Worker as u64);
            self.enter_root(self.since);
        }
    }

    #[inline(always)]
    pub fn refresh(&mut self) {
        if self.walker.is_stale() {
            self.forget_addresses();
        }
    }

    #[cold]
    #[inline(never)]
    fn forget_addresses(&mut self) {
        self.walker.refresh();
        self.sites.clear();
        self.shortcuts.clear();
        self.locks.forget_sites();
    }

    fn or_lost(&self, node: Option<&'static Node>) -> &'static Node {
        node.unwrap_or_else(|| {
            self.process.lose(Loss::NoRoom, 1);
            self.process.lost_context
        })
    }

    #[inline(always)]
    fn record<R: Live>(&mut self, node: &Node, detail: u64) -> &'static R {
        self.cells.with_detail(node, detail).unwrap_or_else(|| {
            self.process.lose(Loss::NoRoom, 1);
            sink()
        })
    }

    #[inline(always)]
    fn begin_wait(&mut self, now: u64, node: &'static Node, state: State) {
        let account = self.account(node);
        account.record.count.add(clock::one_unless_paused());
        self.scope.resume = (account, state);
        self.switch(now, account, state);
    }

    #[inline(always)]
    fn end_wait(&mut self, now: u64) {
        let home = self.scope.home;
        self.scope.resume = (home, State::Working);
        self.switch(now, home, State::Working);
    }

    /// The stack must not be full.
    #[inline(always)]
    fn push_scope(&mut self, now: u64, scope: Scope) {
        self.switch(now, scope.resume.0, scope.resume.1);
        self.scope.push(scope);
    }

    /// Goes back to the scope that has `height` others around it, if that is not the innermost.
    #[inline(always)]
    fn pop_scopes(&mut self, now: u64, height: usize) {
        if let Some(&Scope { resume: (account, state), .. }) = self.scope.outer().get(height) {
            self.switch(now, account, state);
            self.scope.cut(height);
        }
    }

    /// Leaves the innermost scope, which is a task's or a target construct's.
    #[inline(always)]
    fn end_scope(&mut self, now: u64, is_complete: bool) {
        if let Some(&Scope { resume: (account, state), .. }) = self.scope.outer().last() {
            self.switch(now, account, state);
            if is_complete {
                self.scope.count_instance();
            }
            self.scope.cut(self.scope.outer().len() - 1);
        }
    }
}
