//! The frames that are no function.

use std::sync::LazyLock;

use omprun_format::limits::MAX_WALK_FRAMES;
use omprun_format::read::NodeInfo;
use omprun_format::vocabulary::{Break, MutexKind, NodeKind};

use crate::{Frame, FrameKind, Location, ThreadState};

pub struct Marks {
    pub program_root: Location,
    pub thread_root: Location,
    pub idle: Location,
    pub partial: Location,
    pub generated: Location,
    barrier_wait: Location,
    task_wait: Location,
    mutex_wait: Location,
    pthread_wait: Location,
    pub spin_wait: Location,
    pub device_wait: Location,
    pub device_sync: Location,
    pub device_code: Location,
    pub overhead: Location,
    pub profiler: Location,
    pub off_cpu: Location,
}

pub static MARKS: LazyLock<Marks> = LazyLock::new(|| Marks {
    program_root: mark(FrameKind::Root, "<program root>"),
    thread_root: mark(FrameKind::Root, "<thread root>"),
    idle: mark(FrameKind::Idle, "<omp idle>"),
    partial: mark(FrameKind::Root, "<partial call paths>"),
    generated: mark(FrameKind::Unknown, "<generated code>"),
    barrier_wait: mark(FrameKind::BarrierWait, "<omp barrier wait>"),
    task_wait: mark(FrameKind::TaskWait, "<omp task wait>"),
    mutex_wait: mark(FrameKind::MutexWait, "<omp mutex wait>"),
    spin_wait: mark(FrameKind::MutexWait, "<spin wait>"),
    pthread_wait: mark(FrameKind::MutexWait, "<pthread lock wait>"),
    device_wait: mark(FrameKind::DeviceWait, "<gpu wait>"),
    device_sync: mark(FrameKind::DeviceWait, "<gpu sync>"),
    device_code: mark(FrameKind::Unknown, "<host device code>"),
    overhead: mark(FrameKind::Overhead, "<omp overhead>"),
    profiler: mark(FrameKind::Overhead, "<omprun overhead>"),
    off_cpu: mark(FrameKind::OffCpu, "<off cpu>"),
});

/// The frame that shows a timed wait. An idle worker has a root of its own.
pub fn of_wait(state: ThreadState) -> Option<&'static Location> {
    match state {
        ThreadState::Idle | ThreadState::Working => None,
        ThreadState::AwaitingDevice => Some(&MARKS.device_sync),
        ThreadState::Forking => Some(&MARKS.overhead),
        ThreadState::AtBarrier => Some(&MARKS.barrier_wait),
        ThreadState::AwaitingTasks => Some(&MARKS.task_wait),
        ThreadState::AwaitingLock => Some(&MARKS.mutex_wait),
    }
}

/// The frame for a wait at a lock that is not OpenMP's.
pub fn of_lock(node: &NodeInfo) -> Option<&'static Location> {
    let kind = MutexKind::from_word(node.address).filter(|_| node.kind == NodeKind::MutexWait)?;
    kind.is_pthreads().then_some(&MARKS.pthread_wait)
}

pub fn broken(reason: u64) -> Location {
    let name = match Break::from_word(reason) {
        Some(Break::NoUnwindInfo) => "<no unwind info>",
        Some(Break::BadUnwindInfo) => "<bad unwind info>",
        Some(Break::TooDeep) => &format!("<too deep: over {MAX_WALK_FRAMES} frames>"),
        Some(Break::ContextLost) => "<context lost>",
        Some(Break::OwnStack) => "<program's own stack>",
        None => "<unknown callers>",
    };
    mark(FrameKind::Unknown, name)
}

pub fn mark(kind: FrameKind, name: &str) -> Location {
    Location::of(Frame::named(kind, name))
}
