//! A team's samples, by the barrier that followed them.

mod links;
mod sums;

use std::collections::BTreeMap;

use omprun_format::read::Profile;
use omprun_format::vocabulary::NodeKind;

pub use self::sums::of;
use super::by_node::ByNode;
use super::constructs::Teams;
use super::layout::Layout;
use crate::{ConstructStats, NodeId, ratio};

/// An interval's samples in one bundle.
pub struct Sampled {
    /// Tells it from the process's others.
    pub sum: u32,
    /// The node of the first record.
    pub leaf: NodeId,
    /// If only one has any.
    pub sole_thread: Option<u32>,
    pub count: f64,
    pub cpu: f64,
    pub wall: f64,
    /// Teammates' waiting that they saw.
    pub idle: f64,
}

/// The recorded nodes of a region in one context, and of its barrier where that is known.
pub type IntervalId = (u32, Option<u32>);

pub type Intervals = BTreeMap<IntervalId, Vec<Sampled>>;

/// Timestamps say how much work each barrier's intervals had, so samples only have to divide that among its pieces.
pub fn fit_to_timestamps(intervals: &mut Intervals, teams: &Teams, barriers: &ByNode<ConstructStats>) {
    let wall = |samples: &[Sampled]| samples.iter().map(|it| it.wall).sum::<f64>();
    for (&(region, barrier), samples) in intervals {
        let Some((team, barrier)) = teams.get(region).zip(barrier.and_then(|barrier| barriers.get(barrier))) else {
            continue;
        };
        let losses = barrier.losses;
        let work = barrier.durations.sum * team.stats.team_size() - losses.imbalance - losses.scheduling;
        // The work in tasks and in nested teams has no samples here.
        if work > 0.0 && losses.starved == 0.0 && team.members_time() >= 0.9 * team.stats.team_time {
            let factor = ratio(work, wall(samples));
            samples.iter_mut().for_each(|it| it.wall *= factor);
        }
    }
}

/// Each with its region.
pub fn barriers<'a>(profile: &'a Profile, layout: &'a Layout) -> impl Iterator<Item = (u32, u32)> + 'a {
    let nodes = (0..).zip(&profile.nodes).filter(|(_, node)| node.kind == NodeKind::BarrierWait);
    nodes.filter_map(|(position, _)| Some((position, layout.slots[position as usize].region?)))
}
