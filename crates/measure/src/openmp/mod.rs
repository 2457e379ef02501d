//! The one model of what an OpenMP thread is doing, which both adapters feed.
//!
//! A thread keeps a stack of *scopes*, one for each implicit or explicit task that it is inside. A scope has a context
//! in the tree and a boundary on the stack; whatever happens in the scope is hung under that context with only the
//! frames below the boundary. Beside that, the thread has one *account* open at each moment: the scope's, or that of a
//! wait inside it. Each change of account charges the time since the last one.

mod barrier;
pub mod context;
pub mod mutex;
pub mod region;
pub mod target;
mod task;
mod worksharing;

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use omprun_format::record::Span;
use omprun_format::vocabulary::{Loss, NodeKind, Role};

use crate::clock;
use crate::containers::Stack;
use crate::path::{self, Boundary, Steps, Walker};
use crate::process::Process;
use crate::seat::StackBounds;
use crate::store::Tally;
use crate::store::cells::Cells;
use crate::store::journal::{Live, live};
use crate::store::timeline::Spans;
use crate::store::tree::Node;
use crate::thread::Thread;
use barrier::Interval;
use context::{Hint, KnownSites};
use mutex::Locks;
use region::{Membership, Team};
use target::Offload;

const MAX_SCOPES: usize = 8192;
const MAX_REGION_LEVELS: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum State {
    /// A worker between regions.
    Idle,
    Working,
    Forking,
    AtBarrier,
    AwaitingTasks,
    AwaitingLock,
    AwaitingDevice,
}

#[derive(Clone, Copy)]
pub struct Account {
    pub node: &'static Node,
    /// The node's id, or 0 if the time is not kept.
    id: u32,
    record: &'static live::Account,
}

impl Account {
    fn unkept(node: &'static Node) -> Self {
        Self { node, id: 0, record: sink() }
    }
}

#[derive(Clone, Copy)]
pub struct Scope {
    pub home: Account,
    pub boundary: Boundary,
    /// The account and state to go on with when a nested scope ends: `home`, or a wait.
    resume: (Account, State),
    /// The adapter's name for an explicit task; 0 for other scopes.
    task: usize,
    /// The time so far with `home` open.
    own_time: u64,
    /// What the adapter has heard of the tasks that this scope is creating.
    pub hint: Hint,
}

impl Scope {
    #[inline(always)]
    fn new(home: Account, boundary: Boundary, task: usize) -> Self {
        Self { home, boundary, resume: (home, State::Working), task, own_time: 0, hint: Hint::default() }
    }

    /// For a task or a target construct that has finished.
    #[inline(always)]
    fn count_instance(&self) {
        let account = self.home.record;
        account.count.add(clock::one_unless_paused());
        account.squares.add_square(self.own_time);
        account.longest.raise_to(self.own_time);
    }
}

/// The state that only the thread itself uses.
pub struct Local {
    pub thread: &'static Thread,
    pub process: &'static Process,
    pub open: Account,
    pub state: State,
    since: u64,
    pub scope: Scope,
    outer_scopes: Stack<Scope>,
    interval: Interval,
    memberships: Stack<Membership>,
    /// The teams that this thread leads, by nesting level.
    teams: Stack<&'static Team>,
    regions_opened: u64,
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
        let nowhere = Account::unkept(process.lost_context);
        Some(Self {
            thread,
            process,
            open: nowhere,
            state: State::Idle,
            since: 0,
            scope: Scope::new(nowhere, Boundary::NONE, 0),
            outer_scopes: Stack::new(MAX_SCOPES)?,
            interval: Interval::default(),
            memberships: Stack::new(MAX_REGION_LEVELS)?,
            teams: Stack::new(MAX_REGION_LEVELS)?,
            regions_opened: 0,
            regions_passed_over: 0,
            region_hint: Hint::default(),
            in_place: (0, Boundary::NONE),
            creates_target_task: false,
            offload: Offload::default(),
            locks: Locks::new(),
            cells: Cells::new(process.journal, index, 256)?,
            spans: if process.settings.timeline { Some(Spans::new(process.journal)?) } else { None },
            sites: KnownSites::new()?,
            random: index + 1,
            steps: path::new_steps()?,
            walker: Walker::new(process)?,
        })
    }

    pub fn begin_life(&mut self, bounds: StackBounds) {
        self.walker.bounds = bounds;
        self.outer_scopes.truncate(0);
        self.memberships.truncate(0);
        self.regions_passed_over = 0;
        self.thread.mailbox.released.set(0);
        // The main thread's time counts from the start, with our own setting up.
        self.since = if self.thread.role() == Role::Main { 1 } else { clock::now() };
        self.enter_root(self.since);
    }

    /// Closes the account, and says whether a primary has yet to release this worker.
    pub fn end_life(&mut self) -> bool {
        self.leave_if_released();
        self.forget_lock_wait();
        self.switch(clock::now(), self.open, State::Idle);
        self.thread.record.open_node.set(0);
        self.memberships.first().is_some_and(Membership::is_worker)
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
        let home = if self.is_helper() { Account::unkept(root) } else { self.account(root) };
        self.scope = Scope { resume: (home, state), ..Scope::new(home, Boundary::NONE, 0) };
        self.resume(now);
    }

    pub fn is_helper(&self) -> bool {
        self.thread.seat.is_helper.load(Relaxed)
    }

    /// For a thread that turns out to be the runtime's.
    #[inline]
    pub fn become_worker(&mut self) {
        if self.thread.role() == Role::Other && self.outer_scopes.is_empty() && !self.is_helper() {
            self.thread.record.role.set(Role::Worker as u64);
            self.enter_root(self.since);
        }
    }

    #[inline(always)]
    pub fn refresh(&mut self) {
        if self.walker.refresh() {
            self.sites.clear();
            self.locks.forget_sites();
        }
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
    fn account(&mut self, node: &'static Node) -> Account {
        Account { node, id: node.id, record: self.record(node, 0) }
    }

    /// Charges the open account up to `now`, and opens another.
    #[inline(always)]
    fn switch(&mut self, now: u64, account: Account, state: State) {
        let elapsed = now.saturating_sub(self.since);
        if self.spans.is_some() && elapsed > 0 {
            self.add_span(now);
        }
        self.since += elapsed;
        self.open.record.time.add(elapsed);
        match self.state {
            // To its teammates, a thread that waits for a device is at work.
            State::Working | State::AwaitingDevice => {
                self.interval.useful += elapsed;
                self.scope.own_time += elapsed;
            }
            State::AwaitingLock => self.interval.lock_wait += elapsed,
            _ => {}
        }
        (self.open, self.state) = (account, state);
        self.thread.record.since.set(self.since);
        self.thread.record.open_node.set(account.id.into());
        self.thread.live.open_node.set(Some(account.node));
        self.thread.live.state.store(state as u8, Relaxed);
    }

    #[inline(never)]
    fn add_span(&mut self, end: u64) {
        let (thread, node) = (self.thread.record.index.get(), self.open.node.id.into());
        let span = Span { thread, node, start: self.since, end, ..Span::default() };
        if self.spans.as_mut().and_then(|spans| spans.add(span, self.state)).is_none() {
            self.process.lose(Loss::NoRoom, 1);
        }
    }

    #[inline(always)]
    fn resume(&mut self, now: u64) {
        let (account, state) = self.scope.resume;
        self.switch(now, account, state);
    }

    #[inline(always)]
    fn begin_wait(&mut self, now: u64, node: &'static Node, state: State) {
        let account = self.account(node);
        account.record.count.add(clock::one_unless_paused());
        self.scope.resume = (account, state);
        self.resume(now);
    }

    #[inline(always)]
    fn end_wait(&mut self, now: u64) {
        self.scope.resume = (self.scope.home, State::Working);
        self.resume(now);
    }

    /// The stack must not be full.
    #[inline(always)]
    fn push_scope(&mut self, now: u64, scope: Scope) {
        self.switch(now, scope.resume.0, scope.resume.1);
        self.outer_scopes.push(core::mem::replace(&mut self.scope, scope));
    }

    /// Goes back to the scope that had `height` others around it, and returns the innermost one left.
    #[inline(always)]
    fn pop_scopes(&mut self, now: u64, height: usize) -> Option<Scope> {
        let outer = *self.outer_scopes.get(height)?;
        self.outer_scopes.truncate(height);
        self.switch(now, outer.resume.0, outer.resume.1);
        Some(core::mem::replace(&mut self.scope, outer))
    }
}
