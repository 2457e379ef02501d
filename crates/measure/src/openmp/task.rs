//! Explicit tasks, and waiting for them. A task's context is where it was created, wherever it runs.

use omprun_format::vocabulary::{Loss, NodeKind};

use super::context::{Caller, Hint};
use super::{Local, Scope, State};
use crate::clock;
use crate::path::Boundary;
use crate::store::tree::Node;

impl Local {
    /// The running explicit task's name, or 0.
    pub fn current_task(&self) -> usize {
        self.scope.task
    }

    /// The name of the task that the running one interrupted, or 0.
    pub fn suspended_task(&self) -> usize {
        self.scope.outer().last().map_or(0, |scope| scope.task)
    }

    /// `name` is any number above 0 by which the adapter knows the task.
    #[inline(always)]
    pub fn begin_task(&mut self, name: usize, context: &'static Node, boundary: Boundary) {
        if self.scope.is_full() {
            return self.process.lose(Loss::NestingTooDeep, 1);
        }
        let home = self.account(context);
        self.interval.ran_tasks = true;
        self.push_scope(clock::now(), Scope::new(home, boundary, name));
    }

    /// The task ends or is suspended, and so do any above it whose end went unreported.
    #[inline(always)]
    pub fn end_task(&mut self, name: usize, is_complete: bool) {
        if self.scope.task != name && !self.drop_tasks_above(name) {
            return;
        }
        self.end_scope(clock::now(), is_complete);
        if self.state == State::AtBarrier {
            self.publish_interval();
        }
    }

    /// Drops the tasks above the named one, or above the implicit task for 0.
    ///
    /// LLVM's runtime says nothing when an untied task's last part returns before an earlier one has.
    #[inline(always)]
    pub fn back_to_task(&mut self, name: usize) {
        if self.scope.task != name && !self.scope.is_full() {
            let is_it = |scope: &Scope| scope.task == name || scope.task == 0;
            let found = self
                .scope
                .outer()
                .iter()
                .rposition(is_it)
                .filter(|&at| self.scope.task != 0 && self.scope.outer()[at].task == name);
            found.into_iter().for_each(|height| self.pop_scopes(clock::now(), height));
        }
    }

    /// False unless the named task is among the nearest few.
    #[cold]
    fn drop_tasks_above(&mut self, name: usize) -> bool {
        const NEAREST: usize = 4;
        let outer = self.scope.outer();
        let tasks = core::iter::once(&*self.scope).chain(outer.iter().rev()).take_while(|scope| scope.task != 0);
        let height = tasks.take(NEAREST).position(|scope| scope.task == name).map(|above| outer.len() - above);
        height.inspect(|&height| self.pop_scopes(clock::now(), height)).is_some()
    }

    #[inline(always)]
    pub fn begin_task_wait(&mut self, caller: Caller) {
        let node = self.site(caller, NodeKind::TaskWait, 0, Hint::default()).node;
        self.begin_wait(clock::now(), node, State::AwaitingTasks);
    }

    #[inline(always)]
    pub fn end_task_wait(&mut self) {
        if let Some(now) = self.back_to_wait(State::AwaitingTasks) {
            self.end_wait(now);
        }
    }

    /// The time, if the thread is in such a wait. A task that began in the wait and seems to be running still is over.
    #[inline(always)]
    pub(super) fn back_to_wait(&mut self, state: State) -> Option<u64> {
        if self.state == state {
            return Some(clock::now());
        }
        let is_stale = self.scope.task != 0 && !self.scope.is_full() && self.scope.outer().last()?.resume.1 == state;
        let now = is_stale.then(clock::now)?;
        self.end_scope(now, false);
        Some(now)
    }
}
