/// How much a page may hold.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// Contexts with a cost, for each metric of all threads together.
    pub contexts: usize,
    /// Costs in the lists of single ranks, over all ranks and metrics.
    pub rank_costs: usize,
    /// Costs in the lists of single threads, over all threads and metrics.
    pub thread_costs: usize,
    /// Spans, and also their pieces and timed samples, over all threads.
    pub timeline: usize,
    /// Single events in the detailed stretch. Those around the slowest instances may be a quarter as many.
    pub events: usize,
    pub constructs: usize,
    /// Threads' bars, over all regions.
    pub bars: usize,
    pub source_bytes: usize,
}

impl Budget {
    /// Single events give way first. From then on, each is half of the one before. The contexts of all threads together
    /// matter most, and give way last.
    pub fn shrinking() -> impl Iterator<Item = Self> {
        let halved = |halvings: u32| Self {
            contexts: (1_000_000 >> halvings).min(250_000),
            rank_costs: 200_000 >> halvings,
            thread_costs: 600_000 >> halvings,
            timeline: 150_000 >> halvings,
            events: 200_000 >> halvings,
            constructs: (16_000 >> halvings).min(2000),
            bars: 40_000 >> halvings,
            source_bytes: 6_000_000 >> halvings,
        };
        [Self { events: 1_000_000, ..halved(0) }].into_iter().chain((0..10).map(halved))
    }
}

/// The most entries that any one list may keep, so that all of them fit in `total`. `usize::MAX` if they fit whole.
pub fn fair_share(lengths: impl IntoIterator<Item = usize>, mut total: usize) -> usize {
    let mut lengths: Vec<_> = lengths.into_iter().collect();
    lengths.sort_unstable();
    for (position, &length) in lengths.iter().enumerate() {
        let share = total / (lengths.len() - position);
        if length > share {
            return share;
        }
        total -= length;
    }
    usize::MAX
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_lists_leave_their_share_to_the_long_ones() {
        assert_eq!(fair_share([100, 2, 0, 100], 22), 10);
        assert_eq!(fair_share([5, 17], 22), usize::MAX);
    }
}
