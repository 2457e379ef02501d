//! The events that can be sampled, and how `-e` spells them.

use core::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    CpuTimer,
    WallTimer,
    /// A `perf_event_attr`'s type and config.
    Perf(u32, u64),
}

#[derive(Debug, PartialEq, Eq)]
pub struct Event {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub source: Source,
    pub description: &'static str,
}

const HARDWARE: u32 = 0;
const SOFTWARE: u32 = 1;
const CACHE: u32 = 3;
const READ_MISS: u64 = 1 << 16;

const fn event(
    name: &'static str,
    aliases: &'static [&'static str],
    source: Source,
    description: &'static str,
) -> Event {
    Event { name, aliases, source, description }
}

use Source::{CpuTimer, Perf, WallTimer};

pub static EVENTS: [Event; 23] = [
    event("cputime", &[], CpuTimer, "each thread's CPU time, at most at the kernel's tick rate"),
    event("realtime", &[], WallTimer, "wall time, asleep too; blocking calls can fail with EINTR"),
    event("task-clock", &[], Perf(SOFTWARE, 1), "CPU time outside the kernel, at up to 10 kHz"),
    event("cpu-clock", &[], Perf(SOFTWARE, 0), "as task-clock, by the CPU's clock"),
    event("page-faults", &["faults"], Perf(SOFTWARE, 2), "page faults"),
    event("minor-faults", &[], Perf(SOFTWARE, 5), "page faults served from memory"),
    event("major-faults", &[], Perf(SOFTWARE, 6), "page faults that needed I/O"),
    event("cycles", &["cpu-cycles"], Perf(HARDWARE, 0), "CPU cycles"),
    event("instructions", &[], Perf(HARDWARE, 1), "retired instructions"),
    event("cache-references", &[], Perf(HARDWARE, 2), "accesses to the last-level cache"),
    event("cache-misses", &[], Perf(HARDWARE, 3), "misses in the last-level cache"),
    event("branches", &["branch-instructions"], Perf(HARDWARE, 4), "retired branches"),
    event("branch-misses", &[], Perf(HARDWARE, 5), "mispredicted branches"),
    event("bus-cycles", &[], Perf(HARDWARE, 6), "bus cycles"),
    event("stalled-cycles-frontend", &[], Perf(HARDWARE, 7), "cycles stalled while issuing"),
    event("stalled-cycles-backend", &[], Perf(HARDWARE, 8), "cycles stalled while retiring"),
    event("ref-cycles", &[], Perf(HARDWARE, 9), "cycles at the nominal frequency"),
    event("L1-dcache-loads", &[], Perf(CACHE, 0), "loads from the level 1 data cache"),
    event("L1-dcache-load-misses", &[], Perf(CACHE, READ_MISS), "loads that missed the level 1 data cache"),
    event("LLC-loads", &[], Perf(CACHE, 2), "loads from the last-level cache"),
    event("LLC-load-misses", &[], Perf(CACHE, 2 | READ_MISS), "loads that missed the last-level cache"),
    event("dTLB-load-misses", &[], Perf(CACHE, 3 | READ_MISS), "loads that missed the data TLB"),
    event("node-load-misses", &[], Perf(CACHE, 6 | READ_MISS), "loads served by another NUMA node"),
];

impl Event {
    pub fn named(name: &str) -> Option<&'static Self> {
        let matches = |known: &&str| known.eq_ignore_ascii_case(name);
        EVENTS.iter().find(|event| matches(&event.name) || event.aliases.iter().any(matches))
    }

    /// A clock's period is in microseconds, and its count in nanoseconds.
    pub fn is_clock(&self) -> bool {
        matches!(self.source, CpuTimer | WallTimer | Perf(SOFTWARE, 0 | 1))
    }

    pub fn needs_hardware_counter(&self) -> bool {
        matches!(self.source, Perf(HARDWARE | CACHE, _))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rate {
    Period(u64),
    Hertz(u64),
}

pub const DEFAULT_HERTZ: u64 = 250;
/// Faster than this, a thread would do little but take samples.
pub const MAX_HERTZ: u64 = 20_000;
pub const MIN_CLOCK_PERIOD_US: u64 = 1_000_000 / MAX_HERTZ;
pub const MAX_PERIOD: u64 = 1_000_000_000_000;

/// An event with its rate: `NAME`, `NAME@PERIOD` or `NAME@fHZ`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampled {
    pub event: &'static Event,
    pub rate: Rate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParseError {
    UnknownEvent,
    /// What follows `@` is not a whole number, with or without an `f` before it.
    MalformedRate,
    /// The rate is 0, or past [`MAX_HERTZ`], [`MIN_CLOCK_PERIOD_US`] or [`MAX_PERIOD`].
    RateOutOfRange,
}

impl Sampled {
    pub const DEFAULT: Self = Self { event: &EVENTS[0], rate: Rate::Hertz(DEFAULT_HERTZ) };

    pub fn parse(text: &str) -> Result<Self, ParseError> {
        let (name, rate) = text.split_once('@').map_or((text, None), |(name, rate)| (name, Some(rate)));
        let event = Event::named(name).ok_or(ParseError::UnknownEvent)?;
        let number = |digits: &str| digits.parse().map_err(|_| ParseError::MalformedRate);
        let rate = match rate.map(|rate| (rate, rate.strip_prefix(['f', 'F']))) {
            None => Rate::Hertz(DEFAULT_HERTZ),
            Some((_, Some(hertz))) => Rate::Hertz(number(hertz)?),
            Some((period, None)) => Rate::Period(number(period)?),
        };
        let in_range = match rate {
            Rate::Hertz(hertz) => (1..=MAX_HERTZ).contains(&hertz),
            Rate::Period(period) if event.is_clock() => (MIN_CLOCK_PERIOD_US..=MAX_PERIOD).contains(&period),
            Rate::Period(period) => (1..=MAX_PERIOD).contains(&period),
        };
        if in_range { Ok(Self { event, rate }) } else { Err(ParseError::RateOutOfRange) }
    }

    /// The time between the samples of a clock.
    pub fn period_ns(&self) -> u64 {
        match self.rate {
            Rate::Period(microseconds) => microseconds * 1000,
            Rate::Hertz(hertz) => 1_000_000_000 / hertz.max(1),
        }
    }

    /// What to pass to `perf_event_open`, if this is a perf event.
    pub fn perf_attributes(&self) -> Option<PerfAttributes> {
        // A signal raised inside the kernel would interrupt blocking calls, so only user code is counted.
        const EXCLUDE_KERNEL_AND_HYPERVISOR: u64 = 1 << 5 | 1 << 6;
        const BY_FREQUENCY: u64 = 1 << 10;
        const SAMPLE_PERIOD: u64 = 1 << 8;
        let Perf(kind, config) = self.event.source else { return None };
        let (period_or_frequency, mode) = match self.rate {
            _ if self.event.is_clock() => (detuned(self.period_ns()), 0),
            Rate::Period(period) => (period, 0),
            Rate::Hertz(hertz) => (hertz, BY_FREQUENCY),
        };
        Some(PerfAttributes {
            kind,
            size: size_of::<PerfAttributes>() as u32,
            config,
            period_or_frequency,
            // Asked for the period, a software counter with a fixed one overflows at every single event.
            sample_type: if mode == BY_FREQUENCY { SAMPLE_PERIOD } else { 0 },
            read_format: 0,
            flags: EXCLUDE_KERNEL_AND_HYPERVISOR | mode,
            unused: [0; 2],
        })
    }
}

/// The period that a perf clock is given. A round one would keep step with a loop that is paced by the clock, and this one
/// spreads its samples evenly over loops of round periods from 50 µs to 20 ms.
pub fn detuned(period_ns: u64) -> u64 {
    period_ns / 10 * 9703 / 1000
}

impl fmt::Display for Sampled {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.rate {
            Rate::Period(period) => write!(out, "{}@{period}", self.event.name),
            Rate::Hertz(hertz) => write!(out, "{}@f{hertz}", self.event.name),
        }
    }
}

impl PerfAttributes {
    /// A hardware event for the counters of one kind of core, by the `type` that sysfs gives for those.
    pub fn on_cores(self, unit: u32) -> Self {
        Self { config: self.config | u64::from(unit) << 32, ..self }
    }
}

/// The first published `perf_event_attr`, which every kernel takes.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct PerfAttributes {
    kind: u32,
    size: u32,
    config: u64,
    pub period_or_frequency: u64,
    sample_type: u64,
    read_format: u64,
    flags: u64,
    unused: [u64; 2],
}
