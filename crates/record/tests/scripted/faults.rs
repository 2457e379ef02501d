use omprun_record::{FaultMeter, FaultShare};
use omprun_sys::os::Paging;

fn counters(faults: u64, kernel_ns: u64, peak_pages: u64) -> Paging {
    Paging { faults, kernel_ns, peak_pages }
}

fn share(count: u64, time_ns: u64, refault_ns: u64) -> FaultShare {
    FaultShare { count, time_ns, refault_ns }
}

#[test]
fn faults_that_do_not_raise_the_peak_are_refaults() {
    let mut meter = FaultMeter::new(counters(10, 500, 100), 100);
    assert_eq!(meter.weigh(counters(1010, 4500, 1100), 4000), share(1000, 4000, 0));
    assert_eq!(meter.weigh(counters(2010, 8500, 1350), 4000), share(1000, 4000, 3000));
    assert_eq!(meter.weigh(counters(3010, 12_500, 1350), 4000), share(1000, 4000, 4000));
    // Huge pages, or other threads' first touches.
    assert_eq!(meter.weigh(counters(3020, 16_500, 6470), 4000), share(10, 4000, 0));
}

#[test]
fn a_peak_from_before_exec_makes_no_first_touch_a_refault() {
    let mut meter = FaultMeter::new(counters(0, 0, 1500), 1500);
    assert_eq!(meter.weigh(counters(1000, 4000, 1500), 4000), share(1000, 4000, 0));
    assert_eq!(meter.weigh(counters(2000, 8000, 1500), 4000), share(1000, 4000, 0));
    assert_eq!(meter.weigh(counters(3000, 12_000, 1500), 4000), share(1000, 4000, 4000));
}

#[test]
fn a_sample_gets_no_more_than_the_kernel_has_counted() {
    let mut meter = FaultMeter::new(counters(50, 9000, 10), 0);
    assert_eq!(meter.weigh(counters(50, 9000, 10), 4000), share(0, 0, 0));
    assert_eq!(meter.weigh(counters(60, 9100, 10), 4000), share(10, 100, 100));
}
