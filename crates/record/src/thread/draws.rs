//! Which stays are timed. A *stay* lasts from the opening of an account to the next change.
//!
//! Once an account's stays have shown themselves to be tiny and frequent, a task's event may begin one without the
//! clock. Untimed stays that follow each other are a *batch*, which is timed whole. After a random number of them, one is
//! *drawn*: it is timed, and stands for those before it. The reader shares the batches out by these estimates.
//!
//! A long stay would be drawn too seldom, but its batch takes longer than expected. If the coarse clock changed in the
//! batch's last stay, that one gets the excess, and its account must prove itself anew. That catches every stay which is
//! longer than the kernel's tick. Otherwise the excess stays in the batch, and the thread times everything until all such
//! excess is only a small part of its time.

use core::sync::atomic::AtomicU64;

use omprun_format::state::ThreadState;
use omprun_format::vocabulary::process_flag;
use omprun_sys::containers::{Shared, mix};
use omprun_sys::words::{Tally, live};

use super::Recorder;
use super::account::Account;
use crate::host::{Clock, Host};
use crate::store::Store;

// Times are in ticks, of which a microsecond has 1,000 to 4,000.
/// The mean stay of an account that may skip the clock is shorter than this.
const TINY: u64 = 8_000;
/// An account has a draw in about this much of its own time.
const BETWEEN_DRAWS: u64 = 125_000;
const LONG: u64 = 250_000;
const LONGEST_KERNEL_TICK: u64 = 40_000_000;
/// Imbalance is measured between barriers, so a thread's work there is timed in full until it has reached this.
const SHORT_INTERVAL: u64 = 4 * LONG;
/// Excess that no account could be blamed for may be this, and a hundredth of the thread's time.
const EXCESS_ALLOWED: u64 = 10 * LONG;
const TIME_PER_EXCESS: u64 = 100;

const TRIAL_STAYS: u64 = 1024;
/// On average, a draw stands for no more than this many stays, and for no more than one in so many of those so far.
const MOST_PER_DRAW: u64 = 256;
const LEAST_DRAWS: u64 = 256;
/// Draws are also frequent enough to keep an account's standard error near this share of its thread's time, or else
/// far below what one sample stands for.
const STANDARD_ERROR: f64 = 0.007;
const HARMLESS_ERROR: f64 = 750_000.0;
/// A draw costs as much as timing this many stays that follow each other.
const LEAST_PER_DRAW: u64 = 4;
/// How many draws the running means are over: an account's, and the thread's useful share.
const MEMORY: (u64, u64) = (32, 256);

/// In place of the coarse clock's reading, while no batch is open.
const NO_BATCH: u64 = u64::MAX;

/// How one account's stays are timed. Only its own thread uses it.
#[derive(Default)]
pub struct Pace {
    /// The stays until the next draw.
    to_skip: AtomicU64,
    mean: AtomicU64,
    /// The mean, times its memory.
    recent: AtomicU64,
    /// Since the account began to prove itself.
    stays: AtomicU64,
    /// The untimed stays that the next draw will stand for.
    weight: AtomicU64,
    draws: AtomicU64,
    /// Σ (a drawn stay - the mean)², as in a `squares` field.
    spread: AtomicU64,
    record: Shared<live::Untimed>,
}

impl Pace {
    /// One of the stays to skip was timed after all.
    #[inline(always)]
    fn take_back(&self, stays: u64) {
        self.weight.set(self.weight.get().saturating_sub(stays));
    }

    /// Takes the untimed stays since the last draw to have had this length, and gives their number.
    #[inline(always)]
    fn estimate(&self, length: u64) -> u64 {
        let weight = self.weight.get();
        if let Some(record) = self.record.get() {
            record.timed_stays.add(1);
            record.untimed_stays.add(weight);
            record.estimate.add(weight * length);
            record.squares.add_square(weight * length.abs_diff(self.mean.get()));
        }
        self.weight.set(0);
        weight
    }

    /// How many stays a draw should stand for, in a thread that has been drawing for this long.
    #[inline(always)]
    fn usual_gap(&self, thread_time: u64) -> u64 {
        let float = |whole: u64| whole as i64 as f64;
        let (stays, allowed) = (self.stays.get(), HARMLESS_ERROR.max(STANDARD_ERROR * float(thread_time)));
        // The estimate's variance is the gap, times the stays, times a stay's variance.
        let for_error =
            allowed * allowed * float(self.draws.get()) / (float(stays) * f64::from_bits(self.spread.get()) + 1.0);
        (BETWEEN_DRAWS / self.mean.get()).min(stays / LEAST_DRAWS).min(for_error.min(MOST_PER_DRAW as f64) as u64)
    }

    fn begin_trial(&self) {
        self.take_back(self.to_skip.get());
        self.estimate(self.mean.get());
        self.to_skip.set(0);
        self.stays.set(0);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stay {
    Timed,
    Drawn,
    Untimed,
}

/// A thread's open stay or batch, and what it has learnt from earlier ones.
pub struct Draws {
    /// The coarse clock since the batch began, or [`NO_BATCH`].
    batch_at: u64,
    /// The sum of its stays' means.
    expected: u64,
    stay: Stay,
    times_everything: bool,
    drawn_since: u64,
    first_draw: u64,
    /// Recent estimates: those of useful accounts, and all.
    recent: (u64, u64),
    /// The part of the untimed time that is useful, in 65,536ths.
    useful_share: u64,
    /// When the time since the first batch makes up for the excess so far; 0 before that batch.
    excess_made_up: u64,
    random: u64,
}

impl Draws {
    pub fn new(store: &Store, seed: u64) -> Self {
        Self {
            batch_at: NO_BATCH,
            expected: 0,
            stay: Stay::Timed,
            times_everything: store.has(process_flag::EXACT | process_flag::TIMELINE | process_flag::PREDICTS),
            drawn_since: 0,
            first_draw: 0,
            recent: (0, 0),
            useful_share: 1 << 16,
            excess_made_up: 0,
            random: mix(seed, 1),
        }
    }

    #[inline(always)]
    pub fn is_plain(&self) -> bool {
        self.stay == Stay::Timed
    }

    #[inline(always)]
    fn useful_part(&self, untimed: u64) -> u64 {
        ((u128::from(untimed) * u128::from(self.useful_share)) >> 16) as u64
    }

    /// What the open batch is expected to add to the thread's useful time.
    #[inline(always)]
    pub fn useful_in_batch(&self) -> u64 {
        if self.is_plain() { 0 } else { self.useful_part(self.expected) }
    }
}

impl<H: Host> Recorder<H> {
    #[inline(always)]
    pub fn times_everything(&self) -> bool {
        self.draws.times_everything
    }

    /// The limit must be below 2^32.
    #[inline(always)]
    pub fn random_below(&mut self, limit: u64) -> u64 {
        // A linear congruential generator, with Knuth's constants. Its high bits are the good ones.
        self.draws.random = self.draws.random.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        ((self.draws.random >> 32) * limit) >> 32
    }

    /// Whether a batch is open, and may go on.
    #[inline(always)]
    pub fn is_in_batch(&self) -> bool {
        self.clock.coarse() == self.draws.batch_at
    }

    /// Goes on with the batch in this account, unless its stay is drawn.
    #[inline(always)]
    pub(super) fn skip_to(&mut self, account: &'static Account, state: ThreadState) -> Option<()> {
        account.pace.to_skip.set(account.pace.to_skip.get().checked_sub(1)?);
        self.draws.expected += account.pace.mean.get();
        self.set_open(account, state);
        Some(())
    }

    /// Decides about the stay that has just begun, if it has. Without this, it is timed and stands for no other.
    #[inline(always)]
    pub fn draw(&mut self) {
        if !self.draws.times_everything && self.draws.is_plain() && !self.is_paused() {
            self.draw_stay();
        }
    }

    #[inline(never)]
    fn draw_stay(&mut self) {
        let pace = &self.open.pace;
        let Some(to_skip) = pace.to_skip.get().checked_sub(1) else {
            self.draws.stay = Stay::Drawn;
            // Closing a batch has taken a while, which the stays in it did not have to wait for.
            self.draws.drawn_since = if pace.weight.get() > 0 { self.now() } else { self.since };
            return;
        };
        pace.to_skip.set(to_skip);
        let coarse = self.clock.coarse();
        let has_much_excess = self.since + TIME_PER_EXCESS * EXCESS_ALLOWED < self.draws.excess_made_up;
        if coarse == 0 || has_much_excess || self.interval.useful < SHORT_INTERVAL {
            return pace.take_back(1);
        }
        if self.draws.excess_made_up == 0 {
            self.draws.excess_made_up = self.since;
        }
        (self.draws.stay, self.draws.batch_at, self.draws.expected) = (Stay::Untimed, coarse, pace.mean.get());
    }

    /// Ends a drawn stay or a batch. Gives the part of its time that is known to be the open account's.
    #[inline(never)]
    pub(super) fn settle(&mut self, now: u64, elapsed: u64) -> u64 {
        match core::mem::replace(&mut self.draws.stay, Stay::Timed) {
            Stay::Untimed => self.close_batch(now, elapsed),
            _ => {
                self.learn(now);
                elapsed
            }
        }
    }

    #[inline(always)]
    fn close_batch(&mut self, end: u64, elapsed: u64) -> u64 {
        let (pace, has_ticked) = (&self.open.pace, !self.is_in_batch());
        let expected = core::mem::take(&mut self.draws.expected);
        self.draws.batch_at = NO_BATCH;
        let is_alone = expected == pace.mean.get();
        let excess = Some(elapsed.saturating_sub(expected)).filter(|&excess| excess > LONG).unwrap_or(0);
        // A worker hears late that its region has ended, and the tick may have come since.
        let is_last_stays = || has_ticked && (excess > LONGEST_KERNEL_TICK || self.now() < end + LONG / 10);
        let own = match excess {
            _ if is_alone => elapsed,
            1.. if is_last_stays() => excess,
            _ => 0,
        };
        pace.take_back(is_alone.into());
        if excess > 0 && own > 0 {
            pace.begin_trial();
        } else if excess > 0 {
            self.draws.excess_made_up += TIME_PER_EXCESS * excess;
            pace.record.get().inspect(|record| record.excess.add(excess));
        }
        pace.record.get().inspect(|record| record.batches.add(elapsed - own));
        self.interval.useful += self.draws.useful_part(elapsed - own);
        own
    }

    /// A drawn stay has ended.
    #[inline(always)]
    fn learn(&mut self, now: u64) {
        let (pace, draws) = (&self.open.pace, &mut self.draws);
        let length = now.saturating_sub(draws.drawn_since);
        // Among the untimed stays, long ones are excess.
        let usual = if length > LONG { pace.mean.get() } else { length };
        let weight = pace.estimate(usual);
        let faded = |sum: u64, memory: u64| sum - sum / memory;
        pace.stays.add(1 + weight);
        // The mean takes a while to rise from 0.
        if pace.stays.get() > TRIAL_STAYS / 4 {
            pace.draws.add(1);
            pace.spread.add_square(usual.abs_diff(pace.mean.get()));
        } else if draws.first_draw == 0 {
            draws.first_draw = now;
        }
        pace.recent.set(faded(pace.recent.get(), MEMORY.0) + length.min(LONG));
        pace.mean.set((pace.recent.get() / MEMORY.0).max(1));
        if weight > 0 {
            let (time, (useful, all)) = (weight * usual, draws.recent);
            draws.recent =
                (faded(useful, MEMORY.1) + time * u64::from(self.state.is_useful()), faded(all, MEMORY.1) + time);
            draws.useful_share = ((draws.recent.0 << 16) / draws.recent.1.max(1)).min(1 << 16);
        }
        if pace.stays.get() >= TRIAL_STAYS && pace.mean.get() < TINY && self.has_untimed_record() {
            let usual_gap = pace.usual_gap(now.saturating_sub(self.draws.first_draw));
            pace.to_skip.set(if usual_gap < LEAST_PER_DRAW { 0 } else { self.random_below(2 * usual_gap + 1) });
            pace.weight.set(pace.to_skip.get());
        }
    }

    #[inline(always)]
    fn has_untimed_record(&mut self) -> bool {
        self.open.pace.record.get().is_some() || self.add_untimed_record().is_some()
    }

    #[cold]
    #[inline(never)]
    fn add_untimed_record(&mut self) -> Option<()> {
        let account = Some(self.open).filter(|account| account.id != 0)?;
        self.clock.find_coarse();
        let record = self.records.at::<live::Untimed>(account.node, 0)?;
        record.timed_stays.add(account.pace.stays.get());
        account.pace.record.set(Some(record));
        Some(())
    }
}
