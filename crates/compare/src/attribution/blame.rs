//! Gives each context's thread time a cause. In a region, waiting goes to the code that was waited for.

use std::collections::BTreeMap;

use omprun_cct::{Costs, Frame, FrameKind, Measurement, Metric, NodeId, Tree, ratio};
use omprun_diagnose::RegionPreemption;

use crate::paths::{NamedNode, NamedPaths};
use crate::{Cause, counts};

const METRICS: [Metric; 4] = [Metric::Time, Metric::IdleBlame, Metric::SerialBlame, Metric::MutexBlame];

/// By context: its exclusive costs in [`METRICS`].
pub type Times = BTreeMap<NodeId, [f64; METRICS.len()]>;

/// What lies behind a region's waits.
#[derive(Clone, Copy, Default)]
pub struct WaitShares {
    /// Of its barrier and task waits.
    locks: f64,
    /// Of all its losses.
    pub preemption: f64,
}

pub struct Blame<'a> {
    tree: &'a Tree,
    names: &'a NamedPaths,
    /// By a region's frame, which has a node for each line of its body.
    wait_shares: BTreeMap<&'a Frame, WaitShares>,
    /// For each context that asks for device work, the part of that work's time which went into copies.
    transfer_shares: BTreeMap<Option<NodeId>, f64>,
}

impl<'a> Blame<'a> {
    pub fn of(measurement: &'a Measurement, names: &'a NamedPaths) -> Self {
        let mut wait_shares = BTreeMap::new();
        for (_, region) in measurement.constructs.iter().filter(|(construct, _)| construct.site.kind.is_region()) {
            let locks = ratio(region.losses.caused_by_locks, region.time.team_wait()).min(1.0);
            let shares = WaitShares { locks, preemption: RegionPreemption(region).share_of_losses() };
            wait_shares.extend(region.contexts.keys().map(|&node| (&*measurement.tree.location(node).frame, shares)));
        }
        let mut device_times = BTreeMap::<_, (f64, f64)>::new();
        for (launch, stats) in &measurement.launches {
            let (copies, all) = device_times.entry(measurement.tree.parent(launch.node)).or_default();
            let time = stats.host_time.max(stats.device_time);
            *copies += if counts::is_copy(launch.operation) { time } else { 0.0 };
            *all += time;
        }
        let transfer_shares = device_times.into_iter().map(|(at, (copies, all))| (at, ratio(copies, all))).collect();
        Self { tree: &measurement.tree, names, wait_shares, transfer_shares }
    }

    pub fn times_of_all(&self) -> Times {
        let columns = METRICS.map(|metric| self.tree.exclusive(metric));
        self.tree.nodes().map(|node| (node, columns.each_ref().map(|column| column[node.index()]))).collect()
    }

    pub fn times_of(costs: &Costs) -> Times {
        let mut times = Times::new();
        for (metric, list) in costs {
            if let Some(column) = METRICS.iter().position(|it| it == metric) {
                list.iter().for_each(|&(node, cost)| times.entry(node).or_default()[column] += cost);
            }
        }
        times
    }

    pub fn named(&self, node: NodeId) -> NamedNode {
        self.names.nodes[node.index()]
    }

    pub fn shares_around(&self, node: NodeId) -> WaitShares {
        let region = self.named(node).region.map(|region| &*self.tree.location(region).frame);
        region.and_then(|frame| self.wait_shares.get(frame)).copied().unwrap_or_default()
    }

    pub fn is_off_cpu(&self, node: NodeId) -> bool {
        self.tree.location(node).frame.kind == FrameKind::OffCpu
    }

    /// Outside regions only the thread's own time counts, which is wall time already.
    pub fn causes(&self, node: NodeId, [time, idle, serial, mutex]: [f64; METRICS.len()]) -> Vec<(Cause, f64)> {
        let (named, kind) = (self.named(node), self.tree.location(node).frame.kind);
        let (mut causes, mut own) = (Vec::new(), time);
        if named.region.is_some() {
            let awaited = (idle - serial).max(0.0);
            let by_locks = awaited * self.shares_around(node).locks;
            causes.extend([(Cause::Imbalance, awaited - by_locks), (Cause::Contention, mutex + by_locks)]);
            // The workers that a small team leaves out.
            if kind.is_work() && !named.in_mpi { causes.push((Cause::Serial, serial)) } else { own += serial }
        }
        match kind {
            FrameKind::OffCpu => causes.push((Cause::OffCpu, own)),
            FrameKind::Overhead => causes.push((Cause::Overhead, own)),
            FrameKind::DeviceWait => {
                let copies = own * self.transfer_shares.get(&self.tree.parent(node)).unwrap_or(&0.0);
                causes.extend([(Cause::Transfers, copies), (Cause::Device, own - copies)]);
            }
            _ if kind.is_wait() && named.region.is_some() => {}
            FrameKind::MutexWait => causes.push((Cause::Contention, own)),
            _ if !kind.is_work() => causes.push((Cause::Imbalance, own)),
            _ if named.in_mpi => causes.push((Cause::Mpi, own)),
            _ if named.region.is_none() && serial > 0.0 => causes.push((Cause::Serial, own)),
            _ => causes.push((Cause::Work, own)),
        }
        causes.retain(|(_, time)| *time > 0.0);
        causes
    }
}
