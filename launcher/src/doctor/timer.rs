//! Measures how often a CPU-time timer really fires, which the kernel's tick decides.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use nix::sys::signal::{SigEvent, SigHandler, SigSet, SigevNotify, SigmaskHow, Signal, signal};
use nix::sys::timer::{Expiration, Timer, TimerSetTimeFlags};
use nix::time::ClockId;
use omprun_checkup::Problem;
use omprun_format::event::DEFAULT_HERTZ;
use serde::Serialize;

/// Faster than any kernel ticks.
const ASKED_PERIOD: Duration = Duration::from_micros(100);
const CPU_TIME: Duration = Duration::from_millis(200);

static EXPIRIES: AtomicU32 = AtomicU32::new(0);

#[derive(Serialize)]
pub struct TimerRate {
    pub default_hz: u64,
    pub measured_max_hz: u64,
}

pub fn measure() -> Result<TimerRate, Problem> {
    let failed = |reason: &str| {
        let cure = "raise 'ulimit -i' if it is low, or sample with -e task-clock";
        Problem::new("no-cpu-timer", format!("CPU-time timers do not work here: {reason}"), cure)
    };
    match count_expiries() {
        Ok(0) => Err(failed("none fired")),
        Ok(count) => {
            let measured_max_hz = (f64::from(count) / CPU_TIME.as_secs_f64()) as u64;
            Ok(TimerRate { default_hz: DEFAULT_HERTZ, measured_max_hz })
        }
        Err(error) => Err(failed(error.desc())),
    }
}

fn count_expiries() -> nix::Result<u32> {
    extern "C" fn count(_: libc::c_int) {
        EXPIRIES.fetch_add(1, Relaxed);
    }
    // SAFETY: the handler only adds to an atomic.
    unsafe { signal(Signal::SIGVTALRM, SigHandler::Handler(count)) }?;
    let mask = SigSet::from(Signal::SIGVTALRM).thread_swap_mask(SigmaskHow::SIG_UNBLOCK)?;
    let clock = ClockId::CLOCK_THREAD_CPUTIME_ID;
    let mut timer =
        Timer::new(clock, SigEvent::new(SigevNotify::SigevSignal { signal: Signal::SIGVTALRM, si_value: 0 }))?;
    let end = Duration::from(clock.now()?) + CPU_TIME;
    timer.set(Expiration::Interval(ASKED_PERIOD.into()), TimerSetTimeFlags::empty())?;
    while Duration::from(clock.now()?) < end {
        // Reading the clock lets the scheduler switch between ticks, so on a busy machine the ticks would miss us.
        (0..20_000).for_each(|_| std::hint::spin_loop());
    }
    drop(timer);
    mask.thread_set_mask()?;
    Ok(EXPIRIES.load(Relaxed))
}
