//! OMPT's callbacks, the runtime's answers, and what a refusal costs.

use omprun_format::read::Profile;
use omprun_format::vocabulary::process_flag;

use crate::Problem;

/// `ompt_callbacks_t`, from 1.
const NAMES: [&str; 37] = [
    "thread_begin",
    "thread_end",
    "parallel_begin",
    "parallel_end",
    "task_create",
    "task_schedule",
    "implicit_task",
    "target",
    "target_data_op",
    "target_submit",
    "control_tool",
    "device_initialize",
    "device_finalize",
    "device_load",
    "device_unload",
    "sync_region_wait",
    "mutex_released",
    "dependences",
    "task_dependence",
    "work",
    "masked",
    "target_map",
    "sync_region",
    "lock_init",
    "lock_destroy",
    "mutex_acquire",
    "mutex_acquired",
    "nest_lock",
    "flush",
    "cancel",
    "reduction",
    "dispatch",
    "target_emi",
    "target_data_op_emi",
    "target_submit_emi",
    "target_map_emi",
    "error",
];

/// `ompt_set_result_t`, from 0.
const ANSWERS: [&str; 6] = ["error", "never", "impossible", "sometimes", "sometimes_paired", "always"];
const SOMETIMES: u64 = 3;
const ALWAYS: u64 = 5;

/// The callbacks that omprun uses, by what is lost without them.
const NEEDS: [(&[&str], &str); 7] = [
    (&["thread_begin"], "workers are not known as such until their first region"),
    (
        &["parallel_begin", "parallel_end", "implicit_task"],
        "workers' time is not placed under the code that opened their region",
    ),
    (
        &["task_create", "task_schedule"],
        "a task's time is shown where it ran, not where it was created, and waits are not timed",
    ),
    (&["sync_region_wait"], "waiting at barriers and for tasks is not told apart from the runtime's overhead"),
    (&["mutex_acquire", "mutex_acquired"], "waiting for locks is not timed or blamed on their holders"),
    (&["work"], "imbalance is not traced to single loops"),
    (&["control_tool"], "omp_control_tool has no effect (omprun_control still works)"),
];

pub fn name(callback: u64) -> &'static str {
    usize::try_from(callback).ok().and_then(|id| NAMES.get(id.checked_sub(1)?)).unwrap_or(&"unknown")
}

pub fn answer(answer: u64) -> &'static str {
    usize::try_from(answer).ok().and_then(|at| ANSWERS.get(at)).unwrap_or(&"unknown")
}

pub(crate) fn is_refused(profile: &Profile, callback: &str) -> bool {
    profile.callbacks.iter().any(|it| name(it.callback) == callback && it.answer < SOMETIMES)
}

pub(crate) fn refused(profile: &Profile) -> impl Iterator<Item = Problem> {
    const CURE: &str = "use a newer version of the runtime, or LLVM's (omprun --runtime libomp)";
    NEEDS.iter().filter(|_| profile.has(process_flag::OMPT_ACTIVE)).filter_map(|(needed, loss)| {
        let answered = |answers: std::ops::Range<u64>| {
            let is_among = |needed: &&str| {
                profile.callbacks.iter().any(|it| name(it.callback) == *needed && answers.contains(&it.answer))
            };
            Some(needed.iter().copied().filter(is_among).collect::<Vec<_>>().join(", ")).filter(|it| !it.is_empty())
        };
        let refused = answered(0..SOMETIMES).map(|names| {
            Problem::new("callback-refused", format!("the OpenMP runtime does not report {names}, so {loss}"), CURE)
        });
        refused.or_else(|| {
            let names = answered(SOMETIMES..ALWAYS)?;
            let message = format!("the OpenMP runtime reports {names} only sometimes; where it does not, {loss}");
            Some(Problem::new("callback-partial", message, CURE))
        })
    })
}
