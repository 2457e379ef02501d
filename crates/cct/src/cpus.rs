use std::fmt;

use serde::{Deserialize, Serialize};

/// CPU or NUMA node numbers, kept as runs so that 100,000 threads' bindings stay small.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CpuSet(Vec<(u32, u32)>);

impl CpuSet {
    pub fn from_sorted(numbers: &[u32]) -> Self {
        Self(numbers.chunk_by(|a, b| a + 1 == *b).map(|run| (run[0], run[run.len() - 1])).collect())
    }

    pub fn len(&self) -> u32 {
        self.0.iter().map(|(first, last)| last - first + 1).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.0.iter().flat_map(|&(first, last)| first..=last)
    }

    /// The lowest number and the highest. Sets are ordered by the lowest first.
    pub fn bounds(&self) -> Option<(u32, u32)> {
        Some((self.0.first()?.0, self.0.last()?.1))
    }

    pub fn contains(&self, other: &Self) -> bool {
        other.0.iter().all(|inner| self.0.iter().any(|outer| outer.0 <= inner.0 && inner.1 <= outer.1))
    }
}

/// As `taskset` writes it: `0-3,8`.
impl fmt::Display for CpuSet {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, (first, last)) in self.0.iter().enumerate() {
            let comma = if position > 0 { "," } else { "" };
            if first == last { write!(out, "{comma}{first}")? } else { write!(out, "{comma}{first}-{last}")? }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_print_count_and_nest() {
        let set = CpuSet::from_sorted(&[0, 1, 2, 3, 8]);
        assert_eq!((set.to_string().as_str(), set.len()), ("0-3,8", 5));
        assert!(set.contains(&CpuSet::from_sorted(&[1, 2, 8])));
        assert!(!set.contains(&CpuSet::from_sorted(&[3, 4])));
    }
}
