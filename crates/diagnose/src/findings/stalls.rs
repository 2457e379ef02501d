//! `spin_wait`, `atomic_contention` and `false_sharing`: waiting that looks like work.

use std::collections::BTreeMap;

use omprun_cct::{Place, Stall, StallKind, StallStats};
use omprun_format::processor::cache_line_bytes;

use super::{Candidate, FindingKind, heaviest};
use crate::gain::Gains;
use crate::units::{duration, seconds};

pub(super) fn candidates(gains: &Gains) -> Vec<Candidate> {
    let mut places = BTreeMap::<(StallKind, &Place), Vec<(&Stall, &StallStats)>>::new();
    for (stall, stats) in &gains.measurement.stalls {
        places.entry((stall.kind, &stall.place)).or_default().push((stall, stats));
    }
    let line_bytes = cache_line_bytes(gains.measurement.main_process().map_or("", |it| &it.cpu_model).as_bytes());
    let candidate = |((kind, place), in_regions): ((StallKind, &Place), Vec<(&Stall, &StallStats)>)| {
        let time: f64 = in_regions.iter().map(|(_, stats)| stats.time).sum();
        let mut variables = BTreeMap::<&str, f64>::new();
        for (name, time) in in_regions.iter().flat_map(|(_, stats)| &stats.variables) {
            *variables.entry(name).or_default() += time;
        }
        let named = variables.values().sum::<f64>();
        let variable = heaviest(variables).filter(|_| 2.0 * named >= time).map(|(name, _)| name);
        let gain =
            |(stall, stats): &(&Stall, &StallStats)| gains.in_region(stats.time, gains.region(Some(&stall.region)));
        Candidate {
            place: place.clone(),
            gain_s: in_regions.iter().map(gain).sum(),
            contexts: gains.plain(in_regions.iter().flat_map(|(_, stats)| &stats.contexts)),
            ..described(kind, &duration(seconds(time)), variable, line_bytes)
        }
    };
    places.into_iter().map(candidate).collect()
}

fn described(kind: StallKind, time: &str, variable: Option<&str>, line_bytes: u64) -> Candidate {
    let naming = |preposition| variable.map(|name| format!(" {preposition} `{name}`")).unwrap_or_default();
    match kind {
        StallKind::Spin => Candidate::new(
            FindingKind::SpinWait,
            format!("threads spin here for {time}, waiting for another thread"),
            "let the thread that they wait for signal or unlock sooner, or give them work that does not depend on it",
        ),
        StallKind::Atomic => Candidate::new(
            FindingKind::AtomicContention,
            format!(
                "threads spend {time} in this atomic operation{}, whose data other threads update too",
                naming("on")
            ),
            "use a reduction, or let each thread update a private copy and combine the copies once",
        ),
        StallKind::FalseSharing => Candidate::new(
            FindingKind::FalseSharing,
            format!("threads spend {time} here, at a cache line{} in which each writes different words", naming("of")),
            format!(
                "work in a local variable and store it once, or pad and align each thread's data to {line_bytes} bytes"
            ),
        ),
    }
}
