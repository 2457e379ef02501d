//! The ranks that `--ranks` chooses.

use std::ops::RangeInclusive;
use std::str::FromStr;

use omprun_format::rank;

use crate::failure::{Failure, Result};
use crate::job::Job;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Ranks(Vec<RangeInclusive<u32>>);

impl FromStr for Ranks {
    type Err = &'static str;

    fn from_str(list: &str) -> std::result::Result<Self, Self::Err> {
        let ranges = rank::ranges(list).collect::<Option<_>>();
        ranges.map(Self).ok_or("give ranks and rising ranges, separated by commas, such as 0,4-7")
    }
}

impl Ranks {
    pub fn list(&self) -> String {
        let item = |range: &RangeInclusive<u32>| match (range.start(), range.end()) {
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first}-{last}"),
        };
        Vec::from_iter(self.0.iter().map(item)).join(",")
    }

    pub fn lowest(&self) -> u32 {
        self.0.iter().map(|range| *range.start()).min().unwrap_or(0)
    }

    /// Whether this process is to be measured. A choice that would measure nothing is refused.
    pub fn include(&self, job: Option<&Job>) -> Result<bool> {
        match job {
            None => Err(Failure::new(
                "no-rank",
                "--ranks was given, but this process is not a rank of a parallel job",
                "put omprun after the launcher, as in: mpirun -n 4 omprun --ranks 0 -- ./app",
            )),
            Some(&Job { size: Some(size), .. }) if self.lowest() >= size => Err(Failure::new(
                "no-such-rank",
                format!("--ranks names none of this job's {size} ranks"),
                "ranks count from 0",
            )),
            Some(job) => Ok(self.0.iter().any(|range| range.contains(&job.rank))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_ranks_and_ranges() {
        assert_eq!("9, 4-7,4294967295".parse(), Ok(Ranks(vec![9..=9, 4..=7, u32::MAX..=u32::MAX])));
    }

    #[test]
    fn refuses_anything_else() {
        for list in ["", "0,", "7-4", "-1", "1-", "1-2-3", "all", "4294967296"] {
            assert!(list.parse::<Ranks>().is_err(), "{list}");
        }
    }
}
