//! Which ranks of a job have left a file, and which should have.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use omprun_format::read::Profile;
use serde::{Deserialize, Serialize};

use crate::CpuSet;

/// Far above any real job, so that a forged size cannot exhaust the memory.
const MOST_RANKS: u32 = 1 << 24;

#[derive(Default, Serialize, Deserialize)]
pub struct Census {
    /// 0 if unknown.
    size: u32,
    /// The ranks that were to be measured. Files from before this was recorded name none.
    wanted: BTreeSet<(u32, u32)>,
    seen: BTreeSet<u32>,
}

/// Ranks that were to be measured and left no file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MissingRanks {
    pub ranks: Vec<u32>,
    pub job_size: Option<u32>,
}

impl Census {
    pub fn count(&mut self, profile: &Profile) {
        self.seen.extend(profile.rank());
        self.size = self.size.max(profile.process.job_size.min(MOST_RANKS.into()) as u32);
        match profile.measured_ranks.as_deref() {
            Some([]) => _ = self.wanted.insert((0, u32::MAX)),
            chosen => self.wanted.extend(chosen.into_iter().flatten().cloned().map(RangeInclusive::into_inner)),
        }
    }

    /// For files that are there, but are not read.
    pub fn count_unread(&mut self, ranks: impl Iterator<Item = u32>) {
        self.seen.extend(ranks);
    }

    pub fn merge(&mut self, other: Self) {
        self.size = self.size.max(other.size);
        self.wanted.extend(other.wanted);
        self.seen.extend(other.seen);
    }

    /// Where the launcher does not tell the job's size, only the gaps are known.
    pub fn missing(&self) -> MissingRanks {
        let end = self.size.max(self.seen.last().copied().unwrap_or(0)).min(MOST_RANKS);
        let (mut ranks, mut next) = (Vec::new(), 0);
        for &(first, last) in &self.wanted {
            let past = last.saturating_add(1).min(end);
            ranks.extend((first.max(next)..past).filter(|rank| !self.seen.contains(rank)));
            next = next.max(past);
        }
        MissingRanks { ranks, job_size: Some(self.size).filter(|&size| size > 0) }
    }
}

impl MissingRanks {
    pub const CURE: &str = "Usually the hosts do not share the folder: copy each host's files into one, or measure \
                            again in a shared folder. To measure only some ranks, use `omprun --ranks`.";

    /// Such as `rank 1 of 2 is missing`.
    pub fn message(&self) -> Option<String> {
        const SHOWN: usize = 8;
        let shown: usize = self.ranks.chunk_by(|a, b| a + 1 == *b).take(SHOWN).map(<[_]>::len).sum();
        let list = CpuSet::from_sorted(&self.ranks[..shown]);
        let more =
            if shown < self.ranks.len() { format!(" and {} more", self.ranks.len() - shown) } else { String::new() };
        let size = self.job_size.map(|size| format!(" of {size}")).unwrap_or_default();
        match self.ranks.len() {
            0 => None,
            1 => Some(format!("rank {list}{size} is missing")),
            _ => Some(format!("ranks {list}{more}{size} are missing")),
        }
    }
}
