//! How many threads had a region open side by side.

use omprun_format::read::Profile;
use omprun_format::record::Region;
use rustc_hash::FxHashMap;

use crate::ratio;

/// By recorded node, for the regions that more than one thread opened: their time over the wall time that it covers.
///
/// Only each opener's first start, last end and sum are recorded. Openers whose spans overlap are taken to run their
/// instances together, as the ranks of a threaded MPI do.
pub fn side_by_side(profile: &Profile) -> FxHashMap<u32, f64> {
    let mut by_body = FxHashMap::<_, Vec<&Region>>::default();
    for region in &profile.regions {
        let node = &profile.nodes[region.node as usize];
        let body = if node.address == 0 { (None, region.node) } else { (node.module, node.address) };
        by_body.entry(body).or_default().push(region);
    }
    by_body.retain(|_, records| records.iter().any(|record| record.thread != records[0].thread));
    let factors = by_body.into_values().flat_map(|records| {
        let time: f64 = records.iter().map(|record| record.time as f64).sum();
        let factor = ratio(time, covered(&records, profile.process.end)).max(1.0);
        records.into_iter().map(move |record| (record.node as u32, factor))
    });
    factors.collect()
}

fn covered(records: &[&Region], end: u64) -> f64 {
    let mut openers = FxHashMap::<u64, (u64, u64, f64)>::default();
    for record in records {
        let (first, last) = if record.last_end > 0 { (record.first_start, record.last_end) } else { (0, end) };
        let known = openers.entry(record.thread).or_insert((first, last, 0.0));
        *known = (known.0.min(first), known.1.max(last), known.2 + record.time as f64);
    }
    let mut edges = Vec::from_iter(openers.values().flat_map(|&(first, last, _)| [first, last]));
    edges.sort_unstable();
    edges.dedup();
    let stretch = |edges: &[u64]| {
        let open = openers.values().filter(|(first, last, _)| *first <= edges[0] && edges[1] <= *last);
        let busiest = open.map(|(first, last, time)| time / (last - first) as f64).fold(0.0, f64::max);
        busiest.min(1.0) * (edges[1] - edges[0]) as f64
    };
    edges.windows(2).map(stretch).sum()
}
