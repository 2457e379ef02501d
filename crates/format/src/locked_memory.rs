//! How many of a process's threads may have a perf clock beside their timer.
//!
//! The kernel counts a perf event's pages against what io_uring and zero-copy sockets may lock under `ulimit -l`. So a
//! process leaves the first megabyte, and half of the rest, to the program. The kernel adds up all of a user's
//! processes, of which we know only one.

/// A perf event's control page, and one page of records.
pub const RING_PAGES: usize = 2;

pub fn most_perf_clocks(limit_bytes: u64, page_bytes: usize) -> u64 {
    limit_bytes.saturating_sub(1 << 20) / 2 / (RING_PAGES * page_bytes) as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_limits_allow_for_a_team_or_for_none() {
        assert_eq!([4 << 10, 16 << 10, 64 << 10].map(|page| most_perf_clocks(8 << 20, page)), [448, 112, 28]);
        assert_eq!(most_perf_clocks(64 << 10, 4 << 10), 0);
        assert!(most_perf_clocks(u64::MAX, 64 << 10) > crate::limits::MAX_THREADS as u64);
    }
}
