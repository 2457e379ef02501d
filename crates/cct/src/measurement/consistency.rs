//! Checks a stored measurement before anything indexes its tree.

use crate::{Measurement, NodeId};

impl Measurement {
    /// Whether it has a process, and names only nodes that it has.
    pub(crate) fn is_consistent(&self) -> bool {
        !self.processes.is_empty() && self.stored_nodes().all(|node| node.index() < self.tree.nodes().len())
    }

    fn stored_nodes(&self) -> impl Iterator<Item = &NodeId> {
        // Without `..`, a new field cannot be forgotten here.
        let Self {
            processes,
            constructs,
            mpi,
            stalls,
            launches,
            // It checks its own when it is read.
            tree: _,
            launched: _,
            exit_statuses: _,
            loops: _,
            acquisitions: _,
            modules: _,
            sources: _,
            missing_ranks: _,
            helper_processes: _,
            unreadable_files: _,
            detail: _,
            spreads: _,
            warnings: _,
            first_command: _,
            forecast: _,
            estimates: _,
            profiler_in_waits: _,
            lacks_set_aside: _,
        } = self;
        let costs = processes.iter().flat_map(|it| &it.costs).flat_map(|(_, list)| list).map(|(node, _)| node);
        let culprits = constructs.values().flat_map(|stats| stats.culprits.values()).map(|it| &it.contexts);
        let contexts = constructs.values().map(|it| &it.contexts).chain(stalls.values().map(|it| &it.contexts));
        let contexts = contexts.chain(culprits).flat_map(|contexts| contexts.keys());
        costs.chain(contexts).chain(mpi.nodes()).chain(launches.keys().map(|launch| &launch.node))
    }
}

#[cfg(test)]
mod tests {
    use serde::de::DeserializeOwned;

    use crate::marks::MARKS;
    use crate::{Culprit, LatestRank, Launch, Measurement, Metric, NodeId};

    /// With zeros, nothing and first variants throughout.
    fn blank<T: DeserializeOwned>() -> T {
        postcard::from_bytes(&[0; 1000]).unwrap()
    }

    #[test]
    fn a_node_outside_the_tree_is_found_wherever_it_is_stored() {
        let mut sound = Measurement { processes: vec![blank()], ..Measurement::default() };
        let inside = sound.tree.child(None, MARKS.program_root.clone());
        let outside = sound.tree.clone().child(None, MARKS.idle.clone());
        let places: [fn(&mut Measurement, NodeId); 7] = [
            |it, node| it.processes[0].costs.push((Metric::Time, vec![(node, 1.0)])),
            |it, node| it.constructs.entry(blank()).or_default().contexts = [(node, 1.0)].into(),
            |it, node| {
                let culprits = &mut it.constructs.entry(blank()).or_default().culprits;
                culprits.entry(Culprit::Other).or_default().contexts = [(node, 1.0)].into();
            },
            |it, node| it.stalls.entry(blank()).or_default().contexts = [(node, 1.0)].into(),
            |it, node| it.mpi.sites.entry(blank()).or_default().contexts = [(node, 1.0)].into(),
            |it, node| it.mpi.latest = Some(LatestRank { thread_time: vec![(node, 1.0)], ..blank() }),
            |it, node| _ = it.launches.entry(Launch { node, ..blank() }).or_default(),
        ];
        for (position, store) in places.into_iter().enumerate() {
            let is_consistent = |node| {
                let mut changed = sound.clone();
                store(&mut changed, node);
                changed.is_consistent()
            };
            assert_eq!([inside, outside].map(is_consistent), [true, false], "{position}");
        }
    }
}
