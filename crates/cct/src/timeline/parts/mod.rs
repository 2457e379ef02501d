//! When a thread spent each part of its time.
//!
//! Timestamps say when a thread waited and when it was at work. The breakdown divides the time at work further, into
//! the program's code, MPI, overhead, sleep and so on, but only says how much of each there was. So the samples nearby
//! give a first guess for each stretch of work, and the guesses are then scaled until they have the breakdown's totals.

mod evidence;
mod fitting;
mod spans;
mod stays;

pub use self::spans::Stretch;
pub use self::stays::{Mix, StayMixes};
use crate::{Activity, NodeId, Part, ThreadState, TimeSplit};

/// In the order of [`Part::ALL`].
pub type ByPart = [f64; Part::ALL.len()];

/// What the breakdown has of one thread's time at a root, construct or wait.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AccountTime {
    pub node: NodeId,
    /// As the spans count it.
    pub state: ThreadState,
    /// What the thread does there unless a sample says more.
    pub activity: Activity,
    pub time: TimeSplit,
}

fn only(part: Part) -> ByPart {
    let mut shares = ByPart::default();
    shares[part as usize] = 1.0;
    shares
}

fn sum(times: &ByPart) -> f64 {
    times.iter().sum()
}

fn add(to: &mut ByPart, shares: &ByPart, weight: f64) {
    to.iter_mut().zip(shares).for_each(|(sum, share)| *sum += share * weight);
}

/// All 0 if there is no time.
fn shares_of(times: &ByPart) -> ByPart {
    let whole = sum(times);
    times.map(|time| crate::ratio(time, whole))
}
