//! What a thread is doing, at three levels: timestamps tell its [`ThreadState`], samples refine that to an [`Activity`],
//! and reports sum the activities into the [`Part`]s of thread time.

use crate::record::Span;
use crate::vocabulary::NodeKind;

/// A thread is in exactly one of these at each moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum ThreadState {
    /// A worker between regions.
    Idle,
    Working,
    AwaitingDevice,
    Forking,
    AtBarrier,
    AwaitingTasks,
    AwaitingLock,
}

impl ThreadState {
    pub const ALL: [Self; 7] = [
        Self::Idle,
        Self::Working,
        Self::AwaitingDevice,
        Self::Forking,
        Self::AtBarrier,
        Self::AwaitingTasks,
        Self::AwaitingLock,
    ];

    /// In the order of a [`Span`]'s fields. A timeline counts waiting for a device as work.
    pub const ON_TIMELINE: [Self; 6] =
        [Self::Working, Self::Forking, Self::AtBarrier, Self::AwaitingTasks, Self::AwaitingLock, Self::Idle];

    /// The state of a thread whose open account is at a node of this kind.
    pub fn at(kind: NodeKind) -> Self {
        match kind {
            NodeKind::Idle => Self::Idle,
            NodeKind::ForkWait => Self::Forking,
            NodeKind::BarrierWait => Self::AtBarrier,
            NodeKind::TaskWait => Self::AwaitingTasks,
            NodeKind::MutexWait => Self::AwaitingLock,
            NodeKind::DeviceWait => Self::AwaitingDevice,
            _ => Self::Working,
        }
    }

    /// What the thread is doing unless a sample says more.
    pub fn activity(self) -> Activity {
        self.row().0
    }

    pub fn name(self) -> &'static str {
        self.row().1
    }

    fn row(self) -> (Activity, &'static str) {
        match self {
            Self::Idle => (Activity::Idle, "idle"),
            Self::Working => (Activity::Work, "work"),
            Self::AwaitingDevice => (Activity::DeviceWait, "device wait"),
            Self::Forking => (Activity::ForkWait, "fork"),
            Self::AtBarrier => (Activity::BarrierWait, "barrier wait"),
            Self::AwaitingTasks => (Activity::TaskWait, "task wait"),
            Self::AwaitingLock => (Activity::MutexWait, "mutex wait"),
        }
    }

    /// Its position in [`Self::ON_TIMELINE`], or that of work.
    pub fn timeline_position(self) -> usize {
        Self::ON_TIMELINE.iter().position(|&state| state == self).unwrap_or(0)
    }

    pub fn awaits_teammates(self) -> bool {
        matches!(self, Self::AtBarrier | Self::AwaitingTasks)
    }

    /// To its teammates, a thread that waits for a device is at work.
    #[inline(always)]
    pub fn is_useful(self) -> bool {
        matches!(self, Self::Working | Self::AwaitingDevice)
    }
}

/// A thread does exactly one of these at each moment. Merged results store times in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Activity {
    Work,
    /// A worker in no team.
    Idle,
    BarrierWait,
    MutexWait,
    TaskWait,
    /// A worker on its way into a region.
    ForkWait,
    /// Sampled in the OpenMP runtime, outside any wait.
    Runtime,
    /// Sampled in omprun's library.
    Profiler,
    Mpi,
    /// In a target construct, an offload runtime or a vendor's library.
    DeviceWait,
    /// Asleep or descheduled in the program's own code.
    OffCpu,
}

impl Activity {
    pub const ALL: [Self; 11] = [
        Self::Work,
        Self::Idle,
        Self::BarrierWait,
        Self::MutexWait,
        Self::TaskWait,
        Self::ForkWait,
        Self::Runtime,
        Self::Profiler,
        Self::Mpi,
        Self::DeviceWait,
        Self::OffCpu,
    ];

    #[inline]
    pub fn part(self) -> Part {
        match self {
            Self::Work => Part::Work,
            Self::Idle => Part::SerialIdle,
            Self::BarrierWait => Part::BarrierWait,
            Self::MutexWait => Part::MutexWait,
            Self::TaskWait => Part::TaskWait,
            Self::ForkWait | Self::Runtime | Self::Profiler => Part::Overhead,
            Self::Mpi => Part::Mpi,
            Self::DeviceWait => Part::DeviceWait,
            Self::OffCpu => Part::OffCpu,
        }
    }

    /// The state that a timeline shows meanwhile. What only samples tell apart is work there.
    #[inline]
    pub fn state(self) -> ThreadState {
        ThreadState::ON_TIMELINE.into_iter().find(|state| state.activity() == self).unwrap_or(ThreadState::Working)
    }
}

/// A part of the breakdown of thread time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Work,
    SerialIdle,
    BarrierWait,
    MutexWait,
    TaskWait,
    Overhead,
    Mpi,
    DeviceWait,
    OffCpu,
}

impl Part {
    pub const ALL: [Self; 9] = [
        Self::Work,
        Self::SerialIdle,
        Self::BarrierWait,
        Self::MutexWait,
        Self::TaskWait,
        Self::Overhead,
        Self::Mpi,
        Self::DeviceWait,
        Self::OffCpu,
    ];

    /// In JSON and CSV.
    pub fn field(self) -> &'static str {
        self.words()[0]
    }

    pub fn name(self) -> &'static str {
        self.words()[1]
    }

    /// Above a narrow column.
    pub fn heading(self) -> &'static str {
        self.words()[2]
    }

    fn words(self) -> [&'static str; 3] {
        match self {
            Self::Work => ["work", "work", "work"],
            Self::SerialIdle => ["serial_idle", "serial idle", "idle"],
            Self::BarrierWait => ["imbalance", "barrier wait", "barrier"],
            Self::MutexWait => ["mutex_wait", "mutex wait", "mutex"],
            Self::TaskWait => ["task_wait", "task wait", "task"],
            Self::Overhead => ["overhead", "overhead", "overhead"],
            Self::Mpi => ["mpi", "MPI", "MPI"],
            Self::DeviceWait => ["device_wait", "device wait", "device"],
            Self::OffCpu => ["off_cpu", "off CPU", "off CPU"],
        }
    }

    /// Whether the program itself asked for this time, and not OpenMP or omprun.
    #[inline]
    pub fn is_useful(self) -> bool {
        matches!(self, Self::Work | Self::Mpi | Self::DeviceWait | Self::OffCpu)
    }
}

impl Span {
    /// The field for this state's time. Idle time is what the others leave.
    pub fn time_in(&mut self, state: ThreadState) -> Option<&mut u64> {
        match state {
            ThreadState::Idle => None,
            ThreadState::Working | ThreadState::AwaitingDevice => Some(&mut self.working),
            ThreadState::Forking => Some(&mut self.forking),
            ThreadState::AtBarrier => Some(&mut self.at_barrier),
            ThreadState::AwaitingTasks => Some(&mut self.awaiting_tasks),
            ThreadState::AwaitingLock => Some(&mut self.awaiting_lock),
        }
    }

    /// This span, with all its time in one state.
    pub fn spent(mut self, state: ThreadState) -> Self {
        let length = self.end - self.start;
        self.time_in(state).into_iter().for_each(|time| *time = length);
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_list_is_in_the_order_of_its_values() {
        assert!(ThreadState::ALL.iter().enumerate().all(|(position, &it)| it as usize == position));
        assert!(Activity::ALL.iter().enumerate().all(|(position, &it)| it as usize == position));
        assert!(Part::ALL.iter().enumerate().all(|(position, &it)| it as usize == position));
    }

    #[test]
    fn timestamps_and_reports_agree_on_what_is_useful() {
        for state in ThreadState::ALL {
            assert_eq!(state.is_useful(), state.activity().part().is_useful(), "{state:?}");
        }
    }

    #[test]
    fn a_state_has_the_same_place_on_the_timeline_as_in_a_span() {
        for state in ThreadState::ALL {
            let mut span = Span { end: 7, ..Span::default() }.spent(state);
            let shown = ThreadState::ON_TIMELINE[state.timeline_position()];
            assert_eq!(shown, state.activity().state());
            assert_eq!(span.time_in(shown).copied(), (state != ThreadState::Idle).then_some(7), "{state:?}");
        }
    }
}
