//! What explicit tasks and their waits do to a forecast. Outside a team, they do nothing.

use omprun_format::ideal::{SHARED_QUEUE_NS, TASK_NS};
use omprun_format::vocabulary::Loss;

use super::graph::{Kind, Task};
use super::{Dependence, Step, Ticket};
use crate::host::Host;
use crate::store::tree::Node;

impl<H: Host> Step<'_, H> {
    /// The program itself waits for an undeferred one. That a runtime chooses to run a task at once does not make it so.
    pub fn create_task(&mut self, context: &'static Node, is_undeferred: bool) -> Option<Ticket> {
        let task = self.graph.child_of(self.current()?.task, context, is_undeferred)?;
        self.graph.add(self.recorder, task).map(Ticket)
    }

    /// In place of the runtime's own time for a task. `queued` is its context, if it goes through the team's one queue.
    pub fn pay_for_task(&mut self, queued: Option<&'static Node>) -> Option<()> {
        /// No lock of the program's is at this address.
        const QUEUE: u64 = 1;
        self.add_work(TASK_NS);
        let (task, interval) = self.graph.task_in_interval(self.current()?.task)?;
        interval.add_hold(QUEUE, queued?, task.chain.end, SHARED_QUEUE_NS);
        Some(())
    }

    /// For a `taskloop` whose tasks the runtime makes unseen. [`Self::task_of_loop`] gives their tickets. Undeferred
    /// ones get none, and so are work of their creator's.
    pub fn create_taskloop(&mut self, context: &'static Node, is_deferrable: bool) -> Option<()> {
        *self.graph.taskloop(context)? =
            self.current().filter(|_| is_deferrable).and_then(|it| self.graph.child_of(it.task, context, false));
        Some(())
    }

    pub fn task_of_loop(&mut self, context: &'static Node) -> Option<Ticket> {
        let team = self.graph.tasks.get(self.current()?.task)?.team;
        let task = self.graph.taskloop(context)?.filter(|task| task.node.id == context.id && task.team == team)?;
        self.graph.add(self.recorder, task).map(Ticket)
    }

    pub fn context_of(&mut self, Ticket(task): Ticket) -> Option<&'static Node> {
        Some(self.graph.tasks.get(task)?.node)
    }

    /// Those of a task that has yet to begin or, without one, of the running task's next wait.
    pub fn depend(&mut self, ticket: Option<Ticket>, on: &mut dyn Iterator<Item = Dependence>) -> Option<()> {
        let task = self.graph.tasks.get(ticket.map_or(self.current().map(|it| it.task), |it| Some(it.0))?)?;
        let clauses = if ticket.is_some() { &mut task.clauses } else { &mut task.awaited };
        self.graph.dependences.add(clauses, on).or_else(|| {
            self.recorder.store.lose(Loss::NotForeseen, 1);
            None
        })
    }

    /// The recorder has just entered the task's scope.
    pub fn begin_task(&mut self, Ticket(task): Ticket) -> Option<()> {
        self.leave_tasks(self.height());
        self.graph.await_predecessors(task)?;
        self.enter(task, None);
        Some(())
    }

    pub fn finish_task(&mut self, Ticket(task): Ticket) -> Option<()> {
        self.graph.finish(self.recorder, task)
    }

    pub fn begin_wait(&mut self) -> Option<()> {
        self.graph.end_run(self.recorder, self.current()?.task)
    }

    pub fn begin_group(&mut self) -> Option<()> {
        let handle = self.current()?.task;
        let task = *self.graph.tasks.get(handle)?;
        let group = Task { group: task.group, ..Task::new(Kind::Implicit(0), task.node, task.team, task.interval) };
        self.graph.tasks.get(handle)?.group = Some(self.graph.add(self.recorder, group)?);
        Some(())
    }

    pub fn end_wait(&mut self, ends_group: bool) -> Option<()> {
        self.leave_tasks(self.height() + 1);
        self.graph.end_wait(self.recorder, self.current()?.task, ends_group)
    }
}
