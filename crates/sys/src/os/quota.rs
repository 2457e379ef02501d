//! The CPU quota of a control group, as containers and batch systems set it.

use core::ffi::CStr;

use super::Text;
use super::file::read_small;

type Folder = Text<512>;

#[derive(Clone, Copy)]
enum Version {
    One,
    Two,
}

/// The group's processes may run for `allowed_us` in all, in each `period_us`.
pub struct Quota {
    pub allowed_us: u64,
    pub period_us: u64,
    statistics: Folder,
    version: Version,
}

impl Quota {
    pub fn of_this_process() -> Option<Self> {
        Self::find(c"/proc/self/cgroup", b"/sys/fs/cgroup")
    }

    /// The tightest one of the process's group and the groups above it. A container may have its own group mounted as
    /// the root and still be told the host's path, so a group that is not there is passed over.
    pub fn find(memberships: &CStr, mounts: &[u8]) -> Option<Self> {
        let memberships = read_small::<4096>(memberships)?;
        let (version, group) = cpu_group(memberships.bytes())?;
        let ends = (0..=group.len()).filter(|&end| group.get(end).is_none_or(|&byte| byte == b'/'));
        let quotas = ends.filter_map(|end| {
            let mut folder = Folder::from_bytes(mounts);
            folder.push(if matches!(version, Version::One) { b"/cpu" } else { b"" });
            folder.push(group.get(..end)?);
            Self::in_folder(&folder, version)
        });
        let scaled = |quota: &Self, other: &Self| u128::from(quota.allowed_us) * u128::from(other.period_us);
        quotas.min_by(|a, b| scaled(a, b).cmp(&scaled(b, a)))
    }

    fn in_folder(folder: &Folder, version: Version) -> Option<Self> {
        let path = |name: &[u8]| {
            let mut path = folder.clone();
            path.push(name);
            path
        };
        // "max" and -1, which mean no quota, are no such numbers.
        let read = |name, position| number(read_small::<64>(path(name).as_c_str())?.bytes(), position);
        let (allowed_us, period_us) = match version {
            Version::One => (read(b"/cpu.cfs_quota_us", 0)?, read(b"/cpu.cfs_period_us", 0)?),
            Version::Two => (read(b"/cpu.max", 0)?, read(b"/cpu.max", 1)?),
        };
        (period_us > 0).then(|| Self { allowed_us, period_us, statistics: path(b"/cpu.stat"), version })
    }

    /// For how long the quota has held the group back since it was made, summed over the CPUs.
    pub fn throttled_ns(&self) -> Option<u64> {
        let (name, unit_ns): (&[u8], u64) = match self.version {
            Version::One => (b"throttled_time ", 1),
            Version::Two => (b"throttled_usec ", 1000),
        };
        let statistics = read_small::<512>(self.statistics.as_c_str())?;
        let value = statistics.bytes().split(|&byte| byte == b'\n').find_map(|line| line.strip_prefix(name))?;
        Some(number(value, 0)?.saturating_mul(unit_ns))
    }
}

/// Of lines `ID:CONTROLLERS:PATH`. Where both versions are mounted, the first has the controllers that it names.
fn cpu_group(memberships: &[u8]) -> Option<(Version, &[u8])> {
    let with = |controller: &[u8]| {
        memberships.split(|&byte| byte == b'\n').find_map(|line| {
            let mut fields = line.splitn(3, |&byte| byte == b':').skip(1);
            fields.next()?.split(|&byte| byte == b',').find(|name| *name == controller).and(fields.next())
        })
    };
    with(b"cpu").map(|group| (Version::One, group)).or_else(|| Some((Version::Two, with(b"")?)))
}

fn number(text: &[u8], position: usize) -> Option<u64> {
    core::str::from_utf8(text).ok()?.split_ascii_whitespace().nth(position)?.parse().ok()
}
