//! Reads a loop's schedule and length from the call with which GCC's code starts it.

use omprun_format::vocabulary::Schedule;
use omprun_record::LoopPlan;

/// What an entry point's name says about its arguments.
#[derive(Clone, Copy)]
pub struct LoopForm {
    schedule: Option<Schedule>,
    /// The position of the first argument that gives the bounds.
    first: u8,
    bounds: Bounds,
}

#[derive(Clone, Copy)]
enum Bounds {
    /// Start, end and step.
    Signed,
    /// Whether it counts up, then start, end and step.
    Unsigned,
    Count,
    Unknown,
}

impl LoopForm {
    /// `None` if the entry point starts no loop.
    pub const fn of(name: &str) -> Option<Self> {
        let (schedule, bounds) = match () {
            () if has(name, "sections") => (Some(Schedule::Sections), Bounds::Count),
            () if !has(name, "_loop_") => return None,
            () if has(name, "doacross") => (schedule_in(name), Bounds::Unknown),
            () if has(name, "_ull_") => (schedule_in(name), Bounds::Unsigned),
            () => (schedule_in(name), Bounds::Signed),
        };
        // A region's body, data and team size come first.
        Some(Self { schedule, first: if has(name, "parallel") { 3 } else { 0 }, bounds })
    }

    pub fn plan(self, arguments: &[usize]) -> LoopPlan {
        let iterations = match (self.bounds, arguments.get(self.first.into()..).unwrap_or_default()) {
            (Bounds::Signed, &[start, end, step, ..]) => {
                let (start, end, step) = (start as i64, end as i64, step as i64);
                steps(step > 0, start < end, start.abs_diff(end), step.unsigned_abs())
            }
            (Bounds::Unsigned, &[up, start, end, step, ..]) => {
                let step = if up as u8 != 0 { step } else { step.wrapping_neg() };
                steps(up as u8 != 0, start < end, start.abs_diff(end) as u64, step as u64)
            }
            (Bounds::Count, &[count, ..]) => (count as u32).into(),
            _ => 0,
        };
        LoopPlan { schedule: self.schedule, iterations }
    }
}

fn steps(counts_up: bool, end_is_above: bool, distance: u64, step: u64) -> u64 {
    if counts_up == end_is_above && step > 0 { distance.div_ceil(step) } else { 0 }
}

const fn schedule_in(name: &str) -> Option<Schedule> {
    match () {
        () if has(name, "static") => Some(Schedule::Static),
        () if has(name, "dynamic") => Some(Schedule::Dynamic),
        () if has(name, "guided") => Some(Schedule::Guided),
        () if has(name, "runtime") => Some(Schedule::Runtime),
        () => None,
    }
}

/// `str::contains` cannot run at compile time.
const fn has(name: &str, part: &str) -> bool {
    let (name, part) = (name.as_bytes(), part.as_bytes());
    let (mut start, mut matched) = (0, 0);
    while matched < part.len() && start + matched < name.len() {
        (start, matched) = if name[start + matched] == part[matched] { (start, matched + 1) } else { (start + 1, 0) };
    }
    matched == part.len()
}
