//! `page_faults`: memory that is given back to the kernel and then needed again.

use omprun_cct::{Metric, NodeId, ratio};

use super::spots::{Spot, Spots};
use super::{Candidate, FindingKind, heaviest};
use crate::units::{counted, duration, percent, seconds};

/// The calls that give pages back.
const RELEASES: [&str; 4] = ["munmap", "brk", "madvise", "mremap"];
/// Giving a page back takes about a fifth as long as getting it. Far less than that is some other memory.
const LEAST_RELEASING: f64 = 0.02;

/// One for the whole program, since one setting can cure all places.
pub(super) fn candidate(spots: &Spots) -> Option<Candidate> {
    let tree = &spots.gains.tree;
    let refaults = tree.exclusive(Metric::RefaultTime);
    let is_work = |node| tree.location(node).frame.kind.is_work();
    let faulting = spots.by_line(|node| if is_work(node) { refaults[node.index()] } else { 0.0 });
    let [time, mut gain_s] = totals(faulting.values());
    let (place, most) = heaviest(faulting.iter().map(|(place, spot)| (place, spot.time)))?;
    let repeated = ratio(time, tree.total(Metric::FaultTime));
    let count = tree.total(Metric::FaultCount) * repeated;
    let mut evidence = format!(
        "the kernel spends {} on about {} for memory that the program has had before",
        duration(seconds(time)),
        counted(count, "page fault")
    );
    if most < 0.995 * time {
        evidence += &format!(", {} of it here (`-m refault-time` shows all places)", percent(most / time));
    }
    let is_release = spots.in_libc(&RELEASES);
    let released = |node: NodeId| if is_release[node.index()] { spots.time[node.index()] } else { 0.0 };
    // Memory that is touched once is given back once too, and a page never takes longer to give back than to get.
    let share = repeated.min(ratio(time, tree.nodes().map(released).sum()));
    let releasing = spots.by_line(|node| share * released(node));
    let [release_time, release_gain_s] = totals(releasing.values());
    let release =
        heaviest(releasing.iter().map(|it| (it, it.1.time))).filter(|_| release_time >= LEAST_RELEASING * time);
    let remedy = match release {
        Some(((place, spot), _)) => {
            gain_s += release_gain_s;
            let (call, taken) = (spot.main_call().unwrap_or("a call"), duration(seconds(release_time)));
            evidence += &format!(". Giving it back takes {taken} more, above all in {call} at {place}");
            match RELEASES.contains(&call) {
                true => "keep the mapping, and use it again",
                false => {
                    "allocate once and use the memory again, or have malloc keep it: set MALLOC_MMAP_MAX_=0 and \
                     MALLOC_TRIM_THRESHOLD_=17179869184"
                }
            }
        }
        None => {
            "no call was seen to give it back: look for arrays that are freed and allocated again, for fork, for NUMA \
             balancing, and for a lack of memory"
        }
    };
    Some(Candidate {
        place: place.clone(),
        gain_s,
        is_ceiling: release.is_none(),
        contexts: faulting[place].contexts.clone(),
        ..Candidate::new(FindingKind::PageFaults, evidence, remedy)
    })
}

/// Thread time and gain.
fn totals<'a>(spots: impl Iterator<Item = &'a Spot>) -> [f64; 2] {
    spots.fold([0.0; 2], |[time, gain_s], spot| [time + spot.time, gain_s + spot.gain_s])
}
