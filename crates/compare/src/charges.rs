//! Moves all waiting to the code that caused it.

use std::collections::BTreeMap;

use omprun_cct::{FrameKind, Measurement, Metric, NodeId, ratio};

use crate::names::Names;
use crate::preemption::Credible;
use crate::{Cause, counts};

/// For each context of a region, the part of its barrier and task waits that waiting for locks caused.
fn lock_shares(measurement: &Measurement) -> BTreeMap<NodeId, f64> {
    let mut shares = BTreeMap::new();
    for (_, region) in measurement.constructs.iter().filter(|(construct, _)| construct.site.kind.is_region()) {
        let share = ratio(region.losses.caused_by_locks, region.time.team_wait()).min(1.0);
        shares.extend(region.contexts.keys().map(|&node| (node, share)));
    }
    shares
}

/// For each context that asks for device work, the part of that work's time which went into copies.
fn transfer_shares(measurement: &Measurement) -> BTreeMap<Option<NodeId>, f64> {
    let mut times = BTreeMap::<_, (f64, f64)>::new();
    for (launch, stats) in &measurement.launches {
        let (copies, all) = times.entry(measurement.tree.parent(launch.node)).or_default();
        let time = stats.host_time.max(stats.device_time);
        *copies += if counts::is_copy(launch.operation) { time } else { 0.0 };
        *all += time;
    }
    times.into_iter().map(|(context, (copies, all))| (context, ratio(copies, all))).collect()
}

/// Thread time.
#[derive(Default)]
pub struct Charges {
    pub kept: Vec<(NodeId, Cause, f64)>,
    /// Put down to other processes.
    pub dropped: f64,
}

impl Charges {
    pub fn of(measurement: &Measurement, names: &Names, team: f64) -> Self {
        let (tree, credible) = (&measurement.tree, Credible::of(measurement));
        let [time, idle, serial, mutex] =
            [Metric::Time, Metric::IdleBlame, Metric::SerialBlame, Metric::MutexBlame].map(|it| tree.exclusive(it));
        let (mut charges, transfers, locked) =
            (Self::default(), transfer_shares(measurement), lock_shares(measurement));
        for node in tree.nodes() {
            let (at, spot) = (node.index(), names.spots[node.index()]);
            let mut charge = |cause, time: f64, credible: f64| {
                charges.dropped += time * (1.0 - credible);
                charges.kept.extend((time * credible > 0.0).then_some((node, cause, time * credible)));
            };
            let awaited = (idle[at] - serial[at]).max(0.0);
            let by_locks = awaited * spot.region.and_then(|region| locked.get(&region)).unwrap_or(&0.0);
            charge(Cause::Imbalance, awaited - by_locks, credible.waits);
            charge(Cause::Contention, mutex[at] + by_locks, credible.waits);
            // The measured idle time also holds the delay of a primary thread that wakes up late.
            let is_serial = spot.region.is_none() && serial[at] > 0.0;
            let with_idle = if is_serial { time[at] * team } else { time[at] + serial[at] };
            match tree.location(node).frame.kind {
                FrameKind::OffCpu if spot.is_helper => {}
                FrameKind::OffCpu => charge(Cause::OffCpu, with_idle, credible.off_cpu),
                FrameKind::Overhead => charge(Cause::Overhead, with_idle, credible.waits),
                FrameKind::DeviceWait => {
                    let share = transfers.get(&tree.parent(node)).copied().unwrap_or(0.0);
                    charge(Cause::Transfers, with_idle * share, 1.0);
                    charge(Cause::Device, with_idle * (1.0 - share), 1.0);
                }
                kind if !kind.is_work() => {}
                _ if spot.in_mpi => charge(Cause::Mpi, with_idle, 1.0),
                _ if is_serial => charge(Cause::Serial, with_idle, 1.0),
                _ => {
                    charge(Cause::Work, time[at], 1.0);
                    charge(Cause::Serial, serial[at], 1.0);
                }
            }
        }
        charges
    }
}
