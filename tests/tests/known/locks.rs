//! The cheap way of taking a lock that has been quiet loses no acquisition and no wait.

use omprun_tests::{Toolchain, for_toolchains};

use crate::{profile, source};

fn the_one_wait_for_a_quiet_lock_is_timed(toolchain: Toolchain) {
    let measurement = profile(&source("quiet_lock.c").build(toolchain));
    let sites = measurement.profiles().remove(0).lock_sites;
    let counts: Vec<_> = sites.iter().map(|site| site.acquisitions).collect();
    assert!([1, 5000, 5001].iter().all(|count| counts.contains(count)), "{sites:?}");
    let time = measurement.folded("time");
    assert!(time.under("*;take_turn;<omp mutex wait>") > 200_000, "{time}");
}

for_toolchains!(all: the_one_wait_for_a_quiet_lock_is_timed);
