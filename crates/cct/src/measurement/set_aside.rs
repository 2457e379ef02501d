//! Thread time that is neither work nor a loss, and would only make every share smaller.

use crate::{Activity, FrameKind, Measurement, Metric, NodeId};

impl Measurement {
    /// Each node's own [`Metric::Time`], without what is set aside.
    pub fn counted_time(&self) -> Vec<f64> {
        let mut times = self.tree.exclusive(Metric::Time);
        if !self.lacks_set_aside {
            let aside = self.tree.exclusive(Metric::SetAside);
            times.iter_mut().zip(aside).for_each(|(time, aside)| *time = (*time - aside).max(0.0));
        }
        times
    }

    /// Takes [`Metric::SetAside`] out of [`Metric::Time`], as people are shown it. Programs get all of the time.
    pub fn leave_out_set_aside(&mut self) {
        if self.lacks_set_aside || self.tree.total(Metric::SetAside) == 0.0 {
            return;
        }
        *self.tree.declare(Metric::Time) = self.counted_time();
        self.lacks_set_aside = true;
        for process in &mut self.processes {
            // Entries for the same node add up.
            let aside = process.costs.iter().filter(|(metric, _)| *metric == Metric::SetAside).flat_map(|it| &it.1);
            let less = Vec::from_iter(aside.map(|&(node, cost)| (node, -cost)));
            process.costs.extend((!less.is_empty()).then_some((Metric::Time, less)));
            for costs in process.threads.iter_mut().map(|thread| &mut thread.details.costs) {
                let aside = costs.iter().filter(|(metric, ..)| *metric == Metric::SetAside);
                costs.extend(Vec::from_iter(aside.map(|&(_, node, cost)| (Metric::Time, node, -cost))));
            }
        }
    }

    /// For processes that use no OpenMP, once it is known that others of the run do.
    pub(crate) fn count_as_outside_openmp(&mut self) {
        let tree = &self.tree;
        let is_off_cpu = |node: NodeId| tree.location(node).frame.kind == FrameKind::OffCpu;
        for process in &mut self.processes {
            process.costs.retain(|(metric, _)| *metric != Metric::SetAside);
            let times = process.costs.iter().filter(|(metric, _)| *metric == Metric::Time).flat_map(|it| &it.1);
            let aside = Vec::from_iter(times.copied().filter(|(node, _)| is_off_cpu(*node)));
            process.costs.extend((!aside.is_empty()).then_some((Metric::SetAside, aside)));
            for thread in process.threads.iter_mut().filter(|thread| thread.is_openmp) {
                thread.is_openmp = false;
                let costs = &mut thread.details.costs;
                let asleep = costs.iter().filter(|(metric, node, _)| *metric == Metric::Time && is_off_cpu(*node));
                costs.extend(Vec::from_iter(asleep.map(|&(_, node, cost)| (Metric::SetAside, node, cost))));
            }
        }
        let (times, aside) = (tree.exclusive(Metric::Time), tree.exclusive(Metric::SetAside));
        let more = tree.nodes().filter(|node| is_off_cpu(*node)).map(|it| (it, times[it.index()] - aside[it.index()]));
        let more = Vec::from_iter(more.filter(|(_, cost)| *cost > 0.0));
        if !more.is_empty() {
            self.tree.charge(Metric::SetAside, more);
        }
    }

    /// The time of the threads outside OpenMP: what they spent on a CPU, and what is set aside.
    pub fn other_thread_time(&self) -> (f64, f64) {
        let others = self.processes.iter().flat_map(|it| &it.threads).filter(|thread| !thread.is_openmp);
        let (all, off_cpu) =
            others.fold((0.0, 0.0), |sum, it| (sum.0 + it.time.total(), sum.1 + it.time[Activity::OffCpu]));
        // The totals that earlier releases stored have nothing set aside.
        let aside = self.tree.total(Metric::SetAside).min(off_cpu);
        (all - aside, aside)
    }
}
