//! `spin_wait` in a doacross loop, and `contention` for a lock inside the C library.

use std::collections::HashSet;

use omprun_cct::CalledWait;

use super::spots::Spots;
use super::{Candidate, FindingKind};
use crate::units::{duration, seconds};

/// A call that waits for less of its time than this is slow for other reasons.
const LEAST_WAITING: f64 = 0.2;

pub(super) fn candidates(spots: &Spots) -> Vec<Candidate> {
    doacross(spots).chain(libc_locks(spots)).collect()
}

fn waited(spots: &Spots, wait: CalledWait) -> Vec<f64> {
    let tree = &spots.gains.tree;
    let inclusive = tree.inclusive(spots.time.clone());
    tree.nodes()
        .map(|it| if wait.is_shown_as(&tree.location(it).frame) { inclusive[it.index()] } else { 0.0 })
        .collect()
}

fn doacross(spots: &Spots) -> impl Iterator<Item = Candidate> {
    let waited = waited(spots, CalledWait::Doacross);
    spots.by_line(|node| waited[node.index()]).into_iter().map(|(place, spot)| {
        let evidence = format!("threads wait {} here for earlier iterations", duration(seconds(spot.time)));
        let remedy = "let iterations overlap: move `ordered depend(source)` up to where the result is ready, and the \
                      sink down to where it is needed; use schedule(static,1); if iterations are tiny, wait once for a \
                      block of them";
        spot.locate(place, Candidate::new(FindingKind::SpinWait, evidence, remedy))
    })
}

/// The rest of such a call is slow too, since the lock's cache line moves between the threads. So the whole call is
/// the ceiling.
fn libc_locks(spots: &Spots) -> impl Iterator<Item = Candidate> {
    let waited = waited(spots, CalledWait::LibcLock);
    let waits = spots.by_line(|node| waited[node.index()]);
    let mut contended = HashSet::new();
    for node in spots.gains.tree.nodes().filter(|node| waited[node.index()] > 0.0) {
        contended.insert(spots.call(node).unwrap_or(node));
    }
    let in_call = |node| contended.contains(&spots.call(node).unwrap_or(node));
    let calls = spots.by_line(|node| if !waits.is_empty() && in_call(node) { spots.time[node.index()] } else { 0.0 });
    calls.into_iter().filter_map(move |(place, spot)| {
        let wait = waits.get(&place).filter(|wait| wait.time >= LEAST_WAITING * spot.time)?;
        let call = wait.main_call().unwrap_or("this call");
        let [all, waiting] = [spot.time, wait.time].map(|time| duration(seconds(time)));
        let evidence =
            format!("threads spend {all} in {call}, and about {waiting} of that on a lock inside the C library");
        Some(spot.locate(place, Candidate::new(FindingKind::Contention, evidence, cure(call))))
    })
}

fn cure(call: &str) -> &'static str {
    let has = |parts: &[&str]| parts.iter().any(|part| call.contains(part));
    match () {
        () if matches!(call, "rand" | "random") => {
            "give each thread a generator of its own, such as rand_r or random_r"
        }
        () if has(&["alloc", "free", "memalign", "operator new", "operator delete"]) => {
            "allocate outside the loop, free memory on the thread that allocated it, and leave MALLOC_ARENA_MAX unset"
        }
        () if has(&["printf", "scanf", "put", "get", "fwrite", "fread", "fflush", "stream"]) => {
            "give each thread a buffer or a file of its own, and use a shared stream seldom"
        }
        () if has(&["localtime", "gmtime", "mktime", "strftime"]) => "convert times outside the loop",
        () => "call it less often, or use a variant that keeps its state for each thread",
    }
}
