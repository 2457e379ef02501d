//! What a thread is doing, as timestamps tell it.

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

    pub fn awaits_teammates(self) -> bool {
        matches!(self, Self::AtBarrier | Self::AwaitingTasks)
    }

    /// To its teammates, a thread that waits for a device is at work.
    #[inline(always)]
    pub fn is_useful(self) -> bool {
        matches!(self, Self::Working | Self::AwaitingDevice)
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
