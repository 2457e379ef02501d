//! The CPU quota is read from made-up control groups.

use std::ffi::CString;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use omprun_sys::os::quota::Quota;

/// The allowed time, the period and the throttled time.
fn quota(memberships: &str, files: &[(&str, &str)]) -> Option<(u64, u64, Option<u64>)> {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in files.iter().chain([&("memberships", memberships)]) {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let memberships = CString::new(root.path().join("memberships").as_os_str().as_bytes()).unwrap();
    let quota = Quota::find(&memberships, root.path().as_os_str().as_bytes())?;
    Some((quota.allowed_us, quota.period_us, quota.throttled_ns()))
}

#[test]
fn the_tightest_quota_above_a_process_counts() {
    let files = [
        ("pods/cpu.max", "800000 100000\n"),
        ("pods/mine/cpu.max", "75000 50000\n"),
        ("pods/mine/cpu.stat", "usage_usec 9\nnr_periods 8\nnr_throttled 7\nthrottled_usec 1200\nnr_bursts 0\n"),
        ("pods/mine/job/cpu.max", "max 100000\n"),
        ("pods/mine/job/cpu.stat", "throttled_usec 0\n"),
        ("pods/other/cpu.max", "1000 100000\n"),
    ];
    assert_eq!(quota("0::/pods/mine/job\n", &files), Some((75_000, 50_000, Some(1_200_000))));
}

#[test]
fn a_container_has_its_own_group_at_the_root() {
    let two = [("cpu.max", "200000 100000\n"), ("cpu.stat", "throttled_usec 5\n")];
    assert_eq!(quota("0::/\n", &two), Some((200_000, 100_000, Some(5000))));
    let one = [
        ("cpu/cpu.cfs_quota_us", "50000\n"),
        ("cpu/cpu.cfs_period_us", "100000\n"),
        ("cpu/cpu.stat", "nr_periods 3\nnr_throttled 2\nthrottled_time 77\n"),
    ];
    let memberships = "5:cpuset:/other\n4:cpu,cpuacct:/docker/a:b\n0::/unified\n";
    assert_eq!(quota(memberships, &one), Some((50_000, 100_000, Some(77))));
}

#[test]
fn a_missing_unlimited_or_garbled_quota_is_none() {
    assert_eq!(quota("0::/job\n", &[]), None);
    assert_eq!(quota("", &[("cpu.max", "1000 100000\n")]), None);
    assert_eq!(quota("1:cpu:/\n", &[("cpu/cpu.cfs_quota_us", "-1\n"), ("cpu/cpu.cfs_period_us", "100000\n")]), None);
    for text in ["max 100000\n", "", "1000", "1000 0", "x y"] {
        assert_eq!(quota("0::/\n", &[("cpu.max", text)]), None, "{text}");
    }
    assert_eq!(quota("0::/\n", &[("cpu.max", "1000 2000")]), Some((1000, 2000, None)));
}
