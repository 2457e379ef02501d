//! Deals out a dynamic loop's chunks and tasks as the runtime would with a CPU for each thread: each goes to the thread
//! that is free first. On few CPUs, whichever thread has a turn takes them all.

use omprun_sys::containers::BoundedVec;

/// With more, a thread gets so many that one more or less is of no account.
const MOST_PIECES: usize = 1 << 14;

#[derive(Clone, Copy)]
struct Piece {
    ready: u64,
    number: u32,
    work: u64,
}

pub struct Dealer {
    pieces: BoundedVec<Piece>,
}

impl Dealer {
    pub fn new() -> Option<Self> {
        Some(Self { pieces: BoundedVec::new(MOST_PIECES)? })
    }

    pub fn clear(&mut self) {
        self.pieces.truncate(0);
    }

    /// Gives its number, by which work can be added later.
    pub fn add(&mut self, ready: u64, work: u64) -> usize {
        let number = self.pieces.len();
        self.pieces.push(Piece { ready, number: number as u32, work });
        number
    }

    pub fn add_work(&mut self, number: usize, work: u64) {
        self.pieces.get_mut(number).into_iter().for_each(|piece| piece.work += work);
    }

    /// Turns the times at which the threads are free into those at which they end. False if there were too many pieces.
    pub fn deal(&mut self, threads: &mut [u64]) -> bool {
        if self.pieces.is_full() {
            return false;
        }
        self.pieces.sort_unstable_by_key(|piece| (piece.ready, piece.number));
        threads.sort_unstable();
        for piece in self.pieces.iter().filter(|piece| piece.work > 0) {
            let Some((&mut free, others)) = threads.split_first_mut() else { break };
            let end = free.max(piece.ready) + piece.work;
            let earlier = others.partition_point(|&other| other < end);
            threads.copy_within(1..=earlier, 0);
            threads[earlier] = end;
        }
        true
    }
}
