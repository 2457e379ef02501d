//! The tasks that a thread is inside, implicit or explicit. Scopes stay in place, since copying one that was just
//! written stalls the processor.

use omprun_format::state::ThreadState;
use omprun_format::vocabulary::NodeKind;
use omprun_sys::containers::Shared;
use omprun_sys::words::Tally;

use super::Recorder;
use super::account::Account;
use super::trace::Move;
use crate::host::Host;
use crate::stack::{Boundary, Hint};
use crate::store::tree::{Label, Node};

#[derive(Clone, Copy)]
pub struct Scope {
    pub(super) home: &'static Account,
    pub boundary: Boundary,
    /// The account and state to go on with when a nested scope ends: `home`, or a wait.
    pub(super) resume: (&'static Account, ThreadState),
    /// The adapter's name for an explicit task; 0 for other scopes.
    pub task: usize,
    /// The time so far with `home` open.
    pub(super) own_time: u64,
    /// What the adapter has heard of the tasks that this scope is creating.
    pub hint: Hint,
}

impl Scope {
    #[inline(always)]
    pub(super) fn new(home: &'static Account, boundary: Boundary, task: usize) -> Self {
        Self { home, boundary, resume: (home, ThreadState::Working), task, own_time: 0, hint: Hint::default() }
    }

    #[inline(always)]
    pub fn node(&self) -> &'static Node {
        self.home.node
    }

    /// The state that the thread goes back to when this is the innermost scope again.
    #[inline(always)]
    pub fn state(&self) -> ThreadState {
        self.resume.1
    }
}

impl<H: Host> Recorder<H> {
    /// The innermost one.
    #[inline(always)]
    pub fn scope(&self) -> &Scope {
        self.scopes.last()
    }

    /// The scopes around the innermost one, from the root on.
    #[inline(always)]
    pub fn outer_scopes(&self) -> &[Scope] {
        self.scopes.before_last()
    }

    /// The one around the innermost.
    #[inline(always)]
    pub fn outer_scope(&self) -> Option<&Scope> {
        self.scopes.last_but_one()
    }

    /// If so, no scope may be entered.
    #[inline(always)]
    pub fn is_nested_too_deep(&self) -> bool {
        self.scopes.is_full()
    }

    /// Ends any wait in the innermost scope, because tasks that have no scope are running inside it.
    pub fn work_for_unseen_tasks(&mut self, now: u64) {
        self.around_unseen_tasks = self.scope().task;
        self.end_wait(now);
    }

    /// If so, the end of a wait may be one of theirs, and says nothing of the innermost task.
    #[inline(always)]
    pub fn has_unseen_tasks(&self) -> bool {
        self.scope().task == self.around_unseen_tasks
    }

    #[inline(always)]
    pub fn move_boundary(&mut self, boundary: Boundary) {
        self.scopes.last_mut().boundary = boundary;
    }

    #[inline(always)]
    pub fn expect_task(&mut self, hint: Hint) {
        self.scopes.last_mut().hint = hint;
    }

    /// `task` is an explicit task's name, or 0.
    #[inline(always)]
    pub fn enter_scope(&mut self, node: &'static Node, boundary: Boundary, task: usize) {
        let home = self.account(node);
        self.switch_and(self.now(), home, ThreadState::Working, |_| Move::Into(home.node));
        self.scopes.push(Scope::new(home, boundary, task));
    }

    /// As [`Self::enter_scope`] in a batch, unless the stay is drawn.
    #[inline(always)]
    pub fn enter_untimed_scope(&mut self, node: &'static Node, boundary: Boundary, task: usize) -> Option<()> {
        let home = self.accounts.recent(node).filter(|_| self.scopes.has_spare_room())?;
        self.skip_to(home, ThreadState::Working)?;
        self.scopes.push_in_room(Scope::new(home, boundary, task));
        Some(())
    }

    #[inline(always)]
    pub fn note_task_run(&mut self) {
        self.interval.ran_tasks = true;
    }

    /// Enters an implicit task, which begins by forking.
    #[inline(always)]
    pub fn enter_region(&mut self, now: u64, region: &'static Node, boundary: Boundary) {
        let home = self.account(region);
        let resume = (self.wait_of_region(home, NodeKind::ForkWait), ThreadState::Forking);
        self.switch_and(now, resume.0, resume.1, |_| Move::Into(home.node));
        self.scopes.push(Scope { resume, ..Scope::new(home, boundary, 0) });
    }

    /// The innermost scope must be an implicit task's.
    #[inline(always)]
    pub fn begin_closing_wait(&mut self, now: u64) {
        let barrier = self.wait_of_region(self.scope().home, NodeKind::BarrierWait);
        self.begin_wait_in(now, barrier, ThreadState::AtBarrier);
    }

    #[inline(always)]
    fn wait_of_region(&mut self, region: &'static Account, kind: NodeKind) -> &'static Account {
        let known = &region.waits[usize::from(kind == NodeKind::BarrierWait)];
        known.get().unwrap_or_else(|| self.find_wait(region.node, kind, known))
    }

    #[cold]
    #[inline(never)]
    fn find_wait(&mut self, region: &'static Node, kind: NodeKind, known: &Shared<Account>) -> &'static Account {
        let node = self.store.tree.child(region, Label::plain(kind, 0));
        let account = self.account(self.store.or_lost(node));
        // Each loss is counted.
        known.set(Some(account).filter(|_| node.is_some() && account.id != 0));
        account
    }

    /// Goes back to the scope that has `height` others around it, if that is not the innermost.
    #[inline(always)]
    pub fn leave_scopes(&mut self, now: u64, height: usize) {
        if let Some(&Scope { resume: (account, state), .. }) = self.outer_scopes().get(height) {
            self.switch_and(now, account, state, |it| {
                // Tasks and target constructs that end in order are left one by one.
                let left = it.outer_scopes().get(height + 1).unwrap_or(it.scope());
                let is_region = left.task == 0 && left.node().label.kind != NodeKind::Target;
                Move::Out { height: height as u32, is_complete: is_region }
            });
            self.scopes.cut_after(height);
        }
    }

    /// Leaves the innermost scope, which is a task's or a target construct's. A complete one counts as an instance.
    #[inline(always)]
    pub fn leave_scope(&mut self, now: u64, is_complete: bool) {
        if let Some(&Scope { resume: (account, state), .. }) = self.outer_scope() {
            self.switch_and(now, account, state, |it| Move::Out {
                height: it.outer_scopes().len() as u32 - 1,
                is_complete,
            });
            if is_complete {
                let Scope { home, own_time, .. } = *self.scope();
                home.record.count.add(self.was_measured(own_time).into());
                home.record.squares.add_square(own_time);
                home.record.longest.raise_to(own_time);
            }
            self.scopes.remove_last();
        }
    }

    /// As [`Self::leave_scope`] in a batch, unless the stay is drawn.
    #[inline(always)]
    pub fn leave_untimed_scope(&mut self, is_complete: bool) -> Option<()> {
        let (Scope { home, own_time, .. }, (account, state)) = (*self.scope(), self.outer_scope()?.resume);
        self.skip_to(account, state)?;
        self.scopes.remove_last();
        if is_complete {
            home.record.count.add(1);
            home.record.longest.raise_to(own_time);
        }
        Some(())
    }
}
