//! What has to be done at the two ends of a stretch.
//!
//! The clock starts and stops by itself, so times are exact, and so are counts but for an open batch of tiny tasks. The
//! kernel's counters have to be read, though, and a signal at the very moment would interrupt a program that sleeps. So they
//! are read at the first sample after each end. They have hardly moved by then, since a sample comes as soon as any thread
//! has run for a period.

use core::sync::atomic::Ordering::Relaxed;

use omprun_format::vocabulary::Ending;
use omprun_sys::clock::{self, Phase};
use omprun_sys::os;

use super::Process;
use crate::usage::{self, Usage};

impl Process {
    /// Safe in a signal handler.
    pub fn follow_stretch(&self) -> Phase {
        let phase = clock::phase();
        if self.phase.load(Relaxed) < phase as u8 && self.phase.fetch_max(phase as u8, Relaxed) < phase as u8 {
            self.enter(phase);
        }
        phase
    }

    #[cold]
    fn enter(&self, phase: Phase) {
        self.threads.iter().for_each(Usage::settle);
        usage::count_as_in(phase);
        self.note_times();
        if phase == Phase::Inside && !clock::is_paused_by_request() {
            self.recording.note_open_teams();
        }
        // From here on, a kill loses only a perf map's names. Only the program can fetch what a vendor's library still has.
        if phase == Phase::After && !self.has_undelivered_activity.load(Relaxed) {
            self.load.iter().for_each(|load| load.settle(self.record));
            let (unfinished, over) = (Ending::Unfinished as u64, Ending::StretchOver as u64);
            let _ = self.record.ending.compare_exchange(unfinished, over, Relaxed, Relaxed);
            if self.mapping.is_copied() {
                self.mapping.try_copy(false);
            }
        }
    }

    /// For the end of the process. One rank speaks for a job.
    pub(super) fn say_if_stretch_is_still_ahead(&self) {
        let settings = self.settings;
        let is_speaker = settings.launched_pid == os::pid() && settings.rank.unwrap_or(0) == 0;
        if let Some(stretch) = settings.stretch.filter(|_| is_speaker && clock::phase() == Phase::Before) {
            let ran_ms = os::clock_ns(libc::CLOCK_REALTIME).saturating_sub(settings.launch_unix_ns) / 1_000_000;
            let [(a, b), (c, d)] = [ran_ms, stretch.delay_ns / 1_000_000].map(|ms| (ms / 1000, ms % 1000));
            os::say(format_args!(
                "nothing was measured: the program ended after {a}.{b:03} s, before the --delay of {c}.{d:03} s was \
                 over; give a shorter delay"
            ));
        }
    }
}
