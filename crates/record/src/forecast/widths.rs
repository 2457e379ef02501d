//! How much work could run at each moment if there were CPUs for all of it.
//!
//! On fewer CPUs, a moment that is wider than the team is drawn out. This sees what work and span alone do not: a narrow
//! stretch, such as the corners of a wavefront, cannot be filled with work from a wide one.

const SLICES: usize = 256;
const FIRST_SLICE_BITS: u32 = 8;

pub struct Widths {
    slice_bits: u32,
    /// Each slice's work, and whether any begins in it.
    slices: [(u64, bool); SLICES],
}

impl Default for Widths {
    fn default() -> Self {
        Self { slice_bits: FIRST_SLICE_BITS, slices: [(0, false); SLICES] }
    }
}

impl Widths {
    pub fn clear(&mut self) {
        self.slice_bits = FIRST_SLICE_BITS;
        self.slices.fill((0, false));
    }

    pub fn add(&mut self, start: u64, end: u64) {
        while end >> self.slice_bits >= SLICES as u64 {
            self.coarsen();
        }
        let bits = self.slice_bits;
        let covered = (0..).zip(&mut self.slices).take((end >> bits) as usize + 1).skip((start >> bits) as usize);
        for (slice, (work, has_start)) in covered.filter(|_| end > start) {
            *work += end.min((slice + 1) << bits) - start.max(slice << bits);
            *has_start |= slice == start >> bits;
        }
    }

    fn coarsen(&mut self) {
        for slice in 0..SLICES {
            let [first, second] = [0, 1].map(|half| self.slices.get(2 * slice + half).copied().unwrap_or_default());
            self.slices[slice] = (first.0 + second.0, first.1 || second.1);
        }
        self.slice_bits += 1;
    }

    /// How long the moments up to `end` take on this many CPUs. Work that begins may depend on all before it. Until then,
    /// a surplus can run beside what is under way.
    pub fn time(&self, end: u64, cpus: u64) -> u64 {
        let (mut time, mut surplus) = (0, 0);
        for (slice, &(work, has_start)) in (0..=end >> self.slice_bits).zip(&self.slices) {
            if has_start {
                time += core::mem::take(&mut surplus) / cpus;
            }
            let length = (end - (slice << self.slice_bits)).min(1 << self.slice_bits);
            surplus = (surplus + work).saturating_sub(length * cpus);
            time += length;
        }
        time + surplus / cpus
    }
}
