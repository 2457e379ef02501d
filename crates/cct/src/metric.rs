use std::fmt;

use omprun_format::event::Event;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

/// What a cost counts. Times are nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Metric {
    /// Each thread's wall time, asleep too.
    Time,
    Cpu,
    /// Idle workers' time, barrier wait and task wait, on the code that ran meanwhile.
    IdleBlame,
    /// The idle workers' part of [`Self::IdleBlame`].
    SerialBlame,
    /// Lock wait, on the holder.
    MutexBlame,
    Samples,
    /// Time on the device, which only a vendor's library knows.
    KernelTime,
    KernelCount,
    /// As [`Self::KernelTime`], for copies and memsets.
    CopyTime,
    CopyinBytes,
    CopyoutBytes,
    /// The devices' idle time, on the host code that ran meanwhile.
    GpuIdleBlame,
    /// A perf event's estimated count.
    Event(#[serde(deserialize_with = "event_name")] EventName),
    /// The part of [`Self::Time`] that is neither work nor a loss: what threads outside OpenMP spent off the CPU, and the
    /// idle time of workers for which there was no CPU.
    SetAside,
    /// An estimate of the page faults, by the samples that landed in one.
    FaultCount,
    /// The part of [`Self::Cpu`] that the kernel spent on them.
    FaultTime,
    /// The part of that for memory which the process had held before.
    RefaultTime,
}

/// Serde would borrow a field that is spelled `&str` from its input.
type EventName = &'static str;

fn event_name<'de, D: Deserializer<'de>>(input: D) -> Result<EventName, D::Error> {
    Event::named(&String::deserialize(input)?).map(|event| event.name).ok_or_else(|| D::Error::custom("unknown event"))
}

impl Metric {
    /// The metrics that every measurement has.
    pub const STANDARD: [Self; 6] =
        [Self::Time, Self::Cpu, Self::IdleBlame, Self::SerialBlame, Self::MutexBlame, Self::Samples];

    /// The metrics that a measurement has if a device was in use.
    pub const OF_DEVICES: [Self; 6] = [
        Self::KernelTime,
        Self::KernelCount,
        Self::CopyTime,
        Self::CopyinBytes,
        Self::CopyoutBytes,
        Self::GpuIdleBlame,
    ];

    /// The metrics that a measurement has if it recorded page faults.
    pub const OF_FAULTS: [Self; 3] = [Self::FaultCount, Self::FaultTime, Self::RefaultTime];

    /// Ignores case, and knows the events' aliases.
    pub fn named(name: &str) -> Option<Self> {
        let mut known =
            Self::STANDARD.into_iter().chain(Self::OF_DEVICES).chain(Self::OF_FAULTS).chain([Self::SetAside]);
        let standard = known.find(|metric| metric.name().eq_ignore_ascii_case(name));
        standard.or_else(|| Event::named(name).map(|event| Self::Event(event.name)))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Time => "time",
            Self::Cpu => "cpu",
            Self::IdleBlame => "idle-blame",
            Self::SerialBlame => "serial-blame",
            Self::MutexBlame => "mutex-blame",
            Self::Samples => "samples",
            Self::KernelTime => "kernel-time",
            Self::KernelCount => "kernel-count",
            Self::CopyTime => "copy-time",
            Self::CopyinBytes => "copyin-bytes",
            Self::CopyoutBytes => "copyout-bytes",
            Self::GpuIdleBlame => "gpu-idle-blame",
            Self::Event(name) => name,
            Self::SetAside => "set-aside",
            Self::FaultCount => "fault-count",
            Self::FaultTime => "fault-time",
            Self::RefaultTime => "refault-time",
        }
    }

    pub fn is_time(self) -> bool {
        match self {
            Self::Samples | Self::KernelCount | Self::FaultCount => false,
            Self::Event(name) => Event::named(name).is_some_and(Event::is_clock),
            _ => !self.is_bytes(),
        }
    }

    pub fn is_bytes(self) -> bool {
        matches!(self, Self::CopyinBytes | Self::CopyoutBytes)
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name().fmt(out)
    }
}
