//! What OpenMP itself costs on the machine that a prediction is for. A crowded run cannot show that, so it is a model.

/// Each level of a tree of threads moves a few cache lines between cores.
const BARRIER_LEVEL_NS: u64 = 700;
/// Paid once for each worker, by the thread that starts it.
pub const THREAD_START_NS: u64 = 20_000;
/// For handing a task to the runtime. In a crowd, that call is spent on waking and waiting for other threads.
pub const TASK_NS: u64 = 100;
/// libgomp passes a team's deferred tasks through one queue, whose lock each of them holds for this long in all.
pub const SHARED_QUEUE_NS: u64 = 350;

/// Also the cost of a fork.
pub fn barrier_ns(threads: u64) -> u64 {
    BARRIER_LEVEL_NS * u64::from(threads.next_power_of_two().ilog2())
}
