//! What all threads share: the teams' intervals, and each task that has not ended, with its chain.

use omprun_format::vocabulary::Loss;
use omprun_sys::os::memory::{defaults, keep};
use omprun_sys::words::{Tally, live};

use super::chain::Chain;
use super::dependences::{Clauses, Dependences};
use super::interval::IdealInterval;
use super::pool::{Handle, Pool};
use crate::host::Host;
use crate::openmp::Team;
use crate::store::tree::Node;
use crate::thread::Recorder;

const MOST_TEAMS: usize = 1024;
const MOST_TASKS: usize = 1 << 18;
const TASKLOOPS: usize = 64;

/// What a task is a part of.
#[derive(Clone, Copy)]
pub enum Kind {
    /// A thread's part of the interval, by its index in the team.
    Implicit(usize),
    /// The same while it runs a chunk: the phase, and the chunk's number in that.
    Chunk(u64, usize),
    Explicit {
        parent: Handle,
        is_undeferred: bool,
    },
}

/// An implicit or explicit task. A `taskgroup` is one too, of which only `children` and `group` are used.
#[derive(Clone, Copy)]
pub struct Task {
    pub kind: Kind,
    pub node: &'static Node,
    pub team: usize,
    pub interval: u64,
    pub chain: Chain,
    /// The work at the end of the chain that the interval has yet to hear of.
    pub run: u64,
    /// The longest of the children's that have ended.
    pub children: Chain,
    pub group: Option<Handle>,
    /// Its own, and those of the wait that it is in.
    pub clauses: Clauses,
    pub awaited: Clauses,
    /// The lock that it last let go, and the end of its chain then.
    pub released: Option<(u64, u64)>,
    /// For how long it has waited for its turn at `ordered` sections, and the latest of those.
    pub held_back: Option<(u64, &'static Node)>,
}

impl Task {
    pub fn new(kind: Kind, node: &'static Node, team: usize, interval: u64) -> Self {
        let (chain, children, group, clauses, awaited, released, held_back) = Default::default();
        Self { kind, node, team, interval, chain, run: 0, children, group, clauses, awaited, released, held_back }
    }
}

pub struct Graph {
    teams: &'static mut [Option<&'static mut IdealInterval>],
    team_count: usize,
    pub tasks: Pool<Task>,
    pub dependences: Dependences,
    /// The first task of each of the latest `taskloop`s, by their nodes, where the runtime makes the others unseen.
    taskloops: &'static mut [Option<Task>],
}

impl Graph {
    pub fn new() -> Option<Self> {
        Some(Self {
            teams: defaults(MOST_TEAMS)?,
            team_count: 0,
            tasks: Pool::new(MOST_TASKS)?,
            dependences: Dependences::new()?,
            taskloops: defaults(TASKLOOPS)?,
        })
    }

    /// The team's position, which it keeps from one instance to the next.
    pub fn position_of(&mut self, team: &Team) -> Option<usize> {
        if team.in_forecast.get() == 0 {
            let place = self.teams.get_mut(self.team_count)?;
            *place = Some(keep(IdealInterval::new()?)?);
            self.team_count += 1;
            team.in_forecast.set(self.team_count as u64);
        }
        Some(team.in_forecast.get() as usize - 1)
    }

    pub fn interval(&mut self, team: usize) -> Option<&mut IdealInterval> {
        self.teams.get_mut(team)?.as_deref_mut()
    }

    /// Unless the task is of an interval that is over.
    pub fn task_in_interval(&mut self, task: Handle) -> Option<(&mut Task, &mut IdealInterval)> {
        let task = self.tasks.get(task)?;
        let interval = self.teams.get_mut(task.team)?.as_deref_mut()?;
        (interval.number == task.interval).then_some((task, interval))
    }

    pub fn add_work(&mut self, task: Handle, work: u64) -> Option<()> {
        let (task, interval) = self.task_in_interval(task)?;
        task.chain.extend(task.node, work);
        task.run += work;
        match task.kind {
            Kind::Implicit(index) => interval.add_fixed(index, work),
            Kind::Chunk(..) => interval.work.in_chunks += work,
            Kind::Explicit { .. } => interval.work.in_tasks += work,
        }
        Some(())
    }

    /// For when the task waits or ends.
    pub fn end_run(&mut self, recorder: &mut Recorder<impl Host>, task: Handle) -> Option<()> {
        let (task, interval) = self.task_in_interval(task)?;
        let (run, end) = (core::mem::take(&mut task.run), task.chain.end);
        interval.longest.join(&task.chain);
        if let Some((lock, then)) = task.released.take() {
            interval.note_rest(lock, end.saturating_sub(then));
        }
        let held_back_end = task.held_back.map(|(wait, section)| (end + wait, section));
        interval.ordered_end = interval.ordered_end.into_iter().chain(held_back_end).max_by_key(|it| it.0);
        match task.kind {
            Kind::Implicit(_) => interval.add_run(end.saturating_sub(run), end, false),
            Kind::Chunk(phase, number) if phase == interval.phase => interval.dealer.add_work(number, run),
            Kind::Chunk(..) => {}
            Kind::Explicit { .. } => {
                interval.add_run(end.saturating_sub(run), end, true);
                interval.record::<live::IdealCost>(recorder, task.node, 0)?.work_ns.add(run);
            }
        }
        Some(())
    }

    /// A task that `parent` creates now.
    pub fn child_of(&mut self, parent: Handle, node: &'static Node, is_undeferred: bool) -> Option<Task> {
        let (creator, _) = self.task_in_interval(parent)?;
        let new = Task::new(Kind::Explicit { parent, is_undeferred }, node, creator.team, creator.interval);
        Some(Task { chain: creator.chain, group: creator.group, ..new })
    }

    pub fn add(&mut self, recorder: &Recorder<impl Host>, task: Task) -> Option<Handle> {
        let handle = self.tasks.add(task);
        if handle.is_none() {
            recorder.store.lose(Loss::NotForeseen, 1);
        } else if let (Kind::Explicit { .. }, Some(interval)) = (task.kind, self.interval(task.team)) {
            interval.open_tasks += 1;
        }
        handle
    }

    pub fn taskloop(&mut self, node: &Node) -> Option<&mut Option<Task>> {
        self.taskloops.get_mut(node.id as usize % TASKLOOPS)
    }

    /// For when an explicit task begins, or goes on after it was suspended.
    pub fn await_predecessors(&mut self, task: Handle) -> Option<()> {
        let task = self.tasks.get(task)?;
        let Kind::Explicit { parent, .. } = task.kind else { return None };
        self.dependences.await_predecessors(parent, task.clauses, &mut task.chain);
        Some(())
    }

    /// Tells all that may wait for an explicit task of its end.
    pub fn finish(&mut self, recorder: &mut Recorder<impl Host>, handle: Handle) -> Option<()> {
        let Kind::Explicit { parent, is_undeferred } = self.tasks.get(handle)?.kind else { return None };
        self.end_run(recorder, handle);
        if let Some((task, interval)) = self.task_in_interval(handle) {
            interval.open_tasks = interval.open_tasks.saturating_sub(1);
            interval.record::<live::IdealCost>(recorder, task.node, 0).inspect(|record| record.count.add(1));
        }
        let task = self.remove(handle, parent)?;
        for waiter in [Some(parent), task.group].into_iter().flatten() {
            self.tasks.get(waiter).into_iter().for_each(|waiter| waiter.children.join(&task.chain));
        }
        if is_undeferred {
            self.end_run(recorder, parent);
            self.tasks.get(parent)?.chain.join(&task.chain);
        }
        Some(())
    }

    pub fn remove(&mut self, handle: Handle, parent: Handle) -> Option<Task> {
        let task = self.tasks.remove(handle)?;
        self.dependences.release(parent, task.clauses, &task.chain);
        self.dependences.discard(task.awaited);
        Some(task)
    }

    /// The task has waited: for its dependences if it has named any, or else for its group or its children.
    pub fn end_wait(&mut self, recorder: &mut Recorder<impl Host>, handle: Handle, ends_group: bool) -> Option<()> {
        self.end_run(recorder, handle);
        let mut task = *self.tasks.get(handle)?;
        if let awaited @ Some(_) = task.awaited.take() {
            self.dependences.await_predecessors(handle, awaited, &mut task.chain);
            self.dependences.discard(awaited);
        } else if let Some(group) = task.group.filter(|_| ends_group).and_then(|group| self.tasks.remove(group)) {
            task.chain.join(&group.children);
            task.group = group.group;
        } else {
            let children = task.children;
            task.chain.join(&children);
        }
        *self.tasks.get(handle)? = task;
        let (task, interval) = self.task_in_interval(handle)?;
        let is_alone = match task.kind {
            Kind::Implicit(_) => interval.open_tasks == 0,
            Kind::Chunk(..) => false,
            Kind::Explicit { .. } => interval.open_tasks == 1,
        };
        is_alone.then(|| interval.settle_phase(recorder, &mut task.chain))
    }
}
