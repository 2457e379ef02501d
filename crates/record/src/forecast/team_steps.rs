//! What regions, barriers and loops do to a forecast.

use omprun_format::vocabulary::{Loss, Schedule};
use omprun_sys::words::Tally;

use super::graph::{Kind, Task};
use super::pool::Handle;
use super::{Member, Running, Step, ideal_serial};
use crate::host::Host;
use crate::openmp::{LoopPlan, Team};
use crate::store::tree::Node;

impl<H: Host> Step<'_, H> {
    /// The primary has opened a region. Its workers may begin before it does, and learns how many they are.
    pub fn fork(&mut self, team: &Team, most_threads: usize) -> Option<()> {
        let position = self.graph.position_of(team)?;
        let interval = self.graph.interval(position)?;
        interval.begin_instance(self.regions.innermost()?.epoch, self.thread.running.is_empty());
        interval.set_size(most_threads);
        Some(())
    }

    /// The thread has begun its share of a region with several threads. The primary knows their number.
    pub fn join_team(&mut self, size: Option<usize>) -> Option<()> {
        self.leave_tasks(self.height());
        let membership = self.regions.innermost()?;
        let (index, instance) = (membership.index, membership.epoch);
        let team = self.graph.position_of(membership.team).or_else(|| {
            self.recorder.store.lose(Loss::NotForeseen, 1);
            None
        })?;
        let interval = self.graph.interval(team)?;
        if let Some(size) = size {
            interval.set_size(size);
            ideal_serial(self.recorder).teams.add(interval.is_outermost.into());
        }
        let task = Task::new(Kind::Implicit(index), self.recorder.scope().node(), team, interval.number);
        let task = self.graph.add(self.recorder, task)?;
        self.enter(task, Some(Member { index, instance, deals_chunks: true, put_aside: None }));
        Some(())
    }

    /// The primary has just left a region.
    pub fn end_region(&mut self) -> Option<()> {
        self.leave_tasks(self.height() + 2);
        let Running { task, .. } = self.thread.running.last().copied().filter(|it| it.height > self.height())?;
        self.graph.end_run(self.recorder, task);
        let Task { team, node, .. } = *self.graph.tasks.get(task)?;
        let interval = self.graph.interval(team)?;
        // A league may end without a barrier.
        if interval.length_so_far == 0 {
            interval.close(self.recorder, node, 0);
        }
        let length = interval.length_so_far;
        self.leave_tasks(self.height() + 1);
        self.add_work(length);
        Some(())
    }

    pub fn reach_barrier(&mut self) -> Option<()> {
        self.leave_tasks(self.height() + 1);
        self.end_chunk();
        self.graph.end_run(self.recorder, self.current()?.task)
    }

    /// The first thread to leave a barrier closes its interval, since it may finish the next before another gets to run.
    pub fn pass_barrier(&mut self, barrier: &Node, worksharing: u64) -> Option<()> {
        self.leave_tasks(self.height() + 1);
        let Running { task: handle, member, .. } = self.current()?;
        let (member, task) = (member?, *self.graph.tasks.get(handle)?);
        let interval = self.graph.interval(task.team).filter(|interval| interval.instance == member.instance)?;
        if interval.number == task.interval {
            interval.close(self.recorder, barrier, worksharing);
        }
        // A new handle, so that no dependence reaches back over the barrier.
        let next = Task::new(Kind::Implicit(member.index), task.node, task.team, interval.number);
        task.group.and_then(|group| self.graph.tasks.get(group)).into_iter().for_each(|it| it.children = next.chain);
        self.graph.remove(handle, handle);
        self.thread.held.truncate(0);
        self.thread.running.last_mut()?.task = self.graph.add(self.recorder, Task { group: task.group, ..next })?;
        Some(())
    }

    fn member(&mut self) -> Option<(Handle, &mut Member)> {
        self.current()?;
        self.thread.running.last_mut().and_then(|running| Some((running.task, running.member.as_mut()?)))
    }

    pub fn begin_loop(&mut self, plan: LoopPlan) -> Option<()> {
        self.end_chunk();
        self.member()?.1.deals_chunks = plan.schedule != Some(Schedule::Static);
        // The call that starts it may bring the first chunk.
        matches!(plan.schedule?, Schedule::Dynamic | Schedule::Guided | Schedule::Sections)
            .then(|| self.begin_chunk())?
    }

    /// The thread asks the runtime for more iterations. A chunk's chain is its own, since any thread could have got it.
    pub fn begin_chunk(&mut self) -> Option<()> {
        let (handle, _) = self.member().filter(|(_, member)| member.deals_chunks)?;
        self.graph.end_run(self.recorder, handle);
        let (task, interval) = self.graph.task_in_interval(handle)?;
        task.kind = Kind::Chunk(interval.phase, interval.dealer.add(0, 0));
        let chain = core::mem::take(&mut task.chain);
        task.held_back = None;
        self.member()?.1.put_aside.get_or_insert(chain);
        Some(())
    }

    pub fn end_chunk(&mut self) -> Option<()> {
        let (handle, member) = self.member()?;
        member.deals_chunks = true;
        let (index, chain) = (member.index, member.put_aside.take()?);
        self.graph.end_run(self.recorder, handle);
        let task = self.graph.tasks.get(handle)?;
        (task.kind, task.chain, task.held_back) = (Kind::Implicit(index), chain, None);
        Some(())
    }
}
