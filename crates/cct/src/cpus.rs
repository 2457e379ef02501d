use std::fmt;

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// CPU or NUMA node numbers, kept as runs so that 100,000 threads' bindings stay small.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CpuSet {
    /// Most sets have only this one, and then allocate nothing.
    first: Option<Run>,
    rest: Box<[Run]>,
}

/// Its lowest number and its highest.
type Run = (u32, u32);

impl CpuSet {
    pub fn from_sorted(numbers: &[u32]) -> Self {
        let mut runs = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| (run[0], run[run.len() - 1]));
        Self { first: runs.next(), rest: runs.collect() }
    }

    pub fn len(&self) -> u32 {
        self.runs().map(|(first, last)| last - first + 1).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.first.is_none()
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.runs().flat_map(|&(first, last)| first..=last)
    }

    /// The lowest number and the highest. Sets are ordered by the lowest first.
    pub fn bounds(&self) -> Option<(u32, u32)> {
        Some((self.first?.0, self.runs().next_back()?.1))
    }

    pub fn contains(&self, other: &Self) -> bool {
        other.runs().all(|inner| self.runs().any(|outer| outer.0 <= inner.0 && inner.1 <= outer.1))
    }

    fn runs(&self) -> impl DoubleEndedIterator<Item = &Run> {
        self.first.iter().chain(&self.rest)
    }
}

/// As the list of its runs.
impl Serialize for CpuSet {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(self.runs())
    }
}

impl<'de> Deserialize<'de> for CpuSet {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_seq(Runs)
    }
}

struct Runs;

impl<'de> Visitor<'de> for Runs {
    type Value = CpuSet;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("runs of CPUs")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut runs: A) -> Result<CpuSet, A::Error> {
        let Some(first) = runs.next_element()? else { return Ok(CpuSet::default()) };
        let rest = std::iter::from_fn(|| runs.next_element().transpose()).collect::<Result<_, _>>()?;
        Ok(CpuSet { first: Some(first), rest })
    }
}

/// As `taskset` writes it: `0-3,8`.
impl fmt::Display for CpuSet {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, (first, last)) in self.runs().enumerate() {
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

    #[test]
    fn a_set_is_stored_as_the_list_of_its_runs() {
        for (numbers, runs) in [(&[][..], &[][..]), (&[4, 5], &[(4_u32, 5_u32)]), (&[0, 2, 3], &[(0, 0), (2, 3)])] {
            let (set, bytes) = (CpuSet::from_sorted(numbers), postcard::to_allocvec(runs).unwrap());
            assert_eq!(postcard::to_allocvec(&set).unwrap(), bytes);
            assert_eq!(postcard::from_bytes(&bytes), Ok(set));
        }
    }
}
