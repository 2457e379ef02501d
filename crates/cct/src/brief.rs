//! Processes that use less CPU time than a tick of the kernel's.
//!
//! Such a process leaves a file only if a tick meets it, and the chance of that is its CPU time over the tick's length. So
//! each one that was met stands for a whole tick, which makes the sum over many of them right on average.

use std::borrow::Cow;

use omprun_format::limits::LONGEST_TICK_NS;
use omprun_format::read::Profile;
use omprun_format::vocabulary::Ending;

/// The process together with those like it that no tick met. Any other is returned as it is.
pub fn with_those_missed(profile: &Profile) -> Cow<'_, Profile> {
    let tick_ns = profile.process.tick_ns.min(LONGEST_TICK_NS);
    let has_ended = matches!(profile.ending, Ending::Exit | Ending::Exec);
    let cpu_ns = match &profile.threads[..] {
        [thread] if has_ended && profile.regions.is_empty() && (1..tick_ns).contains(&thread.cpu_ns) => thread.cpu_ns,
        _ => return Cow::Borrowed(profile),
    };
    let mut all = profile.clone();
    // Only what it did on a CPU is repeated: a long sleep is its own.
    let more_ns = tick_ns - cpu_ns;
    all.threads[0].cpu_ns = tick_ns;
    all.process.end += more_ns;
    all.accounts.iter_mut().max_by_key(|account| account.time).into_iter().for_each(|account| account.time += more_ns);
    Cow::Owned(all)
}
