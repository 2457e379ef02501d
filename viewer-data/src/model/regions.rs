//! The table of constructs, with each thread's time in each region.

use std::collections::BTreeMap;

use omprun_cct::Detail;
use omprun_cct::{ConstructStats, Measurement, NodeId, Part, Site, TimeSplit};
use omprun_diagnose::units::count;
use omprun_diagnose::{Breakdown, ConstructRow};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::budget::fair_share;
use super::contexts::Table;
use super::events::{Choice, Slowest, slowest_instances};
use super::{Budget, Member};

#[derive(Serialize)]
pub struct Construct {
    /// As `regions --format json` has it.
    #[serde(flatten)]
    pub row: ConstructRow,
    pub shown_imbalance_error: Option<f64>,
    /// The context that weighs most.
    pub context: Option<usize>,
    /// For a region, the number of threads that took part.
    pub members: usize,
    /// For a region, each is a thread and then its microseconds in each of the parts of thread time.
    pub bars: Vec<Vec<u64>>,
    /// For a region whose instances were recorded singly.
    pub slowest: Option<Slowest>,
}

/// Each member's time, by its position among all threads.
type Team = BTreeMap<usize, TimeSplit>;

pub(super) fn of(
    table: &mut Table,
    measurement: &Measurement,
    threads: &[Member],
    choice: &mut Choice,
    budget: Budget,
    pruned: &mut Vec<String>,
) -> Vec<Construct> {
    let mut rows = omprun_diagnose::constructs(measurement);
    if rows.len() > budget.constructs {
        let (kept, all) = (count(budget.constructs as f64), count(rows.len() as f64));
        pruned.push(format!("The table of regions has the first {kept} of {all} rows, the longest regions first."));
        rows.truncate(budget.constructs);
    }
    if measurement.detail < Detail::Threads {
        pruned.push("There are too many threads for a region's bars.".into());
    }
    let sites = region_sites(measurement);
    let (mut teams, mut slowest) = (teams(threads, &sites), slowest_instances(threads, &sites));
    let lengths = rows.iter().filter_map(|row| teams.get(&row.site)).map(Team::len);
    let most = fair_share(lengths, budget.bars).max(2);
    if most < usize::MAX {
        let most = count(most as f64);
        pruned.push(format!("A region has bars for at most {most} threads, spread from the least to the most busy."));
    }
    let mut region = None;
    let construct = |row: ConstructRow| {
        let around = region.clone().filter(|_| row.depth > 0);
        let stats = measurement.constructs.get(&omprun_cct::Construct { region: around, site: row.site.clone() });
        if row.depth == 0 {
            region = Some(row.site.clone());
        }
        let team = teams.remove(&row.site).unwrap_or_default();
        let context = stats.and_then(heaviest_context).map(|node| table.context(node));
        let slowest = slowest.remove(&row.site).map(|found| Slowest::of(choice, threads, found, row.longest_s));
        let shown_imbalance_error = row.shown_imbalance_error();
        Construct { row, shown_imbalance_error, context, members: team.len(), bars: bars(team, most), slowest }
    };
    rows.into_iter().map(construct).collect()
}

fn heaviest_context(stats: &ConstructStats) -> Option<NodeId> {
    stats.contexts.iter().max_by(|a, b| a.1.total_cmp(b.1)).map(|(node, _)| *node)
}

/// By the regions' nodes.
fn region_sites(measurement: &Measurement) -> FxHashMap<&NodeId, &Site> {
    let regions = measurement.constructs.iter().filter(|(construct, _)| construct.site.kind.is_region());
    regions.flat_map(|(construct, stats)| stats.contexts.keys().map(|node| (node, &construct.site))).collect()
}

fn teams<'a>(threads: &[Member], sites: &FxHashMap<&NodeId, &'a Site>) -> BTreeMap<&'a Site, Team> {
    let mut teams = BTreeMap::<_, Team>::new();
    for (position, (_, thread)) in threads.iter().enumerate() {
        for (site, time) in thread.details.regions.iter().filter_map(|(node, time)| Some((*sites.get(node)?, *time))) {
            *teams.entry(site).or_default().entry(position).or_default() += time;
        }
    }
    teams
}

fn bars(team: Team, most: usize) -> Vec<Vec<u64>> {
    let mut members = Vec::from_iter(team);
    if members.len() > most {
        members.sort_by(|a, b| a.1.useful().total_cmp(&b.1.useful()));
        members = (0..most).map(|step| members[step * (members.len() - 1) / (most - 1)]).collect();
        members.sort_by_key(|(thread, _)| *thread);
    }
    let microseconds = |time| Part::ALL.map(|part| (Breakdown(time).part(part) * 1e6).round() as u64);
    members.into_iter().map(|(thread, time)| [thread as u64].into_iter().chain(microseconds(time)).collect()).collect()
}
