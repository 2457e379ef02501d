//! Says which constructs one process's estimates belong to.

use omprun_format::state::ThreadState;

use super::sites::Sites;
use super::time::Times;
use crate::{Estimate, Estimates};

pub fn add(into: &mut Estimates, sites: &Sites, times: &Times) {
    let construct = |node: u64| Some(sites.construct(sites.layout.barrier_of(node as u32))?.0);
    for it in &sites.profile.estimates {
        let estimate = Estimate {
            time: it.time as f64,
            variance: it.variance as u128,
            bias: it.bias.round(),
            measured: it.timed_stays as f64,
            passed_over: it.untimed_stays as f64,
        };
        if times.is_chosen[it.thread as usize] {
            *match ThreadState::at(sites.profile.nodes[it.node as usize].kind) {
                ThreadState::AwaitingTasks => &mut into.task_wait,
                ThreadState::AtBarrier => &mut into.barrier_wait,
                _ => &mut into.running,
            } += estimate;
        }
        construct(it.node).into_iter().for_each(|at| *into.times.entry(at).or_default() += estimate);
    }
    for it in sites.profile.barriers.iter().filter(|it| it.uncompared > 0) {
        let estimate = Estimate {
            variance: f64::from_bits(it.variance) as u128,
            measured: it.intervals.saturating_sub(it.uncompared) as f64,
            passed_over: it.uncompared as f64,
            ..Estimate::default()
        };
        construct(it.node).into_iter().for_each(|at| *into.imbalances.entry(at).or_default() += estimate);
    }
}
