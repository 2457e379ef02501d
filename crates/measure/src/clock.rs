//! The process's clock, in ticks: it starts at 1 and stands still while the measurement is paused.

use core::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::{arch, os};

/// Alone in its cache line, since every event reads it.
#[repr(align(64))]
struct Clock {
    by_cycles: AtomicBool,
    /// The raw reading at the start, plus the pauses since.
    origin: AtomicU64,
    /// The time at which the clock stands, or 0.
    paused_at: AtomicU64,
    start_raw: AtomicU64,
    start_ns: AtomicU64,
}

static CLOCK: Clock = Clock {
    by_cycles: AtomicBool::new(false),
    origin: AtomicU64::new(0),
    paused_at: AtomicU64::new(0),
    start_raw: AtomicU64::new(0),
    start_ns: AtomicU64::new(0),
};

/// Takes the cycle counter if it is steady and the kernel trusts it across CPUs; else ticks are nanoseconds.
pub fn choose_source() {
    let sources = os::file::read_small::<256>(c"/sys/devices/system/clocksource/clocksource0/available_clocksource");
    let trusted =
        sources.is_some_and(|it| it.bytes().split(|&byte| byte == b' ').any(|it| it == arch::CYCLE_COUNTER_NAME));
    CLOCK.by_cycles.store(trusted && arch::cycle_counter_is_steady(), Relaxed);
}

pub fn start(paused: bool) {
    let (raw, ns) = simultaneous_readings();
    CLOCK.start_raw.store(raw, Relaxed);
    CLOCK.start_ns.store(ns, Relaxed);
    CLOCK.origin.store(raw - 1, Relaxed);
    CLOCK.paused_at.store(paused.into(), Relaxed);
}

/// Ticks from an arbitrary origin, pauses included.
#[inline(always)]
pub fn raw() -> u64 {
    if CLOCK.by_cycles.load(Relaxed) { arch::cycle_counter() } else { os::clock_ns(libc::CLOCK_MONOTONIC) }
}

#[inline(always)]
pub fn now() -> u64 {
    match CLOCK.paused_at.load(core::sync::atomic::Ordering::Acquire) {
        0 => (raw().wrapping_sub(CLOCK.origin.load(Relaxed)) as i64).max(1) as u64,
        standing => standing,
    }
}

#[inline(always)]
pub fn is_paused() -> bool {
    CLOCK.paused_at.load(Relaxed) != 0
}

/// What an event adds to a count.
#[inline(always)]
pub fn one_unless_paused() -> u64 {
    u64::from(!is_paused())
}

pub fn pause() {
    CLOCK.paused_at.store(now(), Relaxed);
}

pub fn resume() {
    CLOCK.origin.store(raw() - now(), Relaxed);
    CLOCK.paused_at.store(0, core::sync::atomic::Ordering::Release);
}

/// The time since the start, pauses included, in ticks and in nanoseconds.
pub fn span() -> (u64, u64) {
    let (raw, ns) = simultaneous_readings();
    (raw.saturating_sub(CLOCK.start_raw.load(Relaxed)), ns.saturating_sub(CLOCK.start_ns.load(Relaxed)))
}

/// Tries again if the thread was interrupted between the two, which would skew every time in the profile.
fn simultaneous_readings() -> (u64, u64) {
    const CLOSE_ENOUGH_TICKS: u64 = 2000;
    let mut tries = 0;
    loop {
        let (before, ns, after) = (raw(), os::clock_ns(libc::CLOCK_MONOTONIC), raw());
        tries += 1;
        if after.wrapping_sub(before) < CLOSE_ENOUGH_TICKS || tries == 4 {
            return (after, ns);
        }
    }
}
