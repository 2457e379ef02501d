use omprun_format::vocabulary::{Loss, Topic};
use omprun_record::Overflows;

use crate::script::Run;

fn recorded(overflows: Overflows) -> (u64, Vec<(Loss, u64)>) {
    let run = Run::new();
    run.recording.store.journal.add_text(Topic::Event, 0, &[b"cycles@1000"]).unwrap();
    run.thread().count(overflows);
    let profile = run.exit();
    (profile.counts.iter().map(|counts| counts.total).sum(), profile.losses)
}

fn counted_for(counted_ns: u64) -> Overflows {
    Overflows { count: 1, total: 1000, lost: 0, wanted_ns: 400, counted_ns }
}

#[test]
fn an_event_that_shares_a_counter_is_scaled_up_and_marked() {
    assert_eq!(recorded(counted_for(400)), (1000, vec![]));
    assert_eq!(recorded(counted_for(100)), (4000, vec![(Loss::CountEstimated, 1)]));
}

#[test]
fn two_kinds_of_core_add_up_to_a_whole_count() {
    assert_eq!(recorded(counted_for(100).plus(counted_for(300))), (2000, vec![]));
}
