//! Times a thread's work in a crowd, without what the crowd and the measuring cost it.
//!
//! The thread's CPU clock takes a system call, so it is read only after a stretch that is long enough to hide another
//! thread's turn. An interval is as long as its slowest thread, and among a hundred short shares one is nearly always
//! interrupted. Interruptions therefore get a generous allowance: too much only passes the lead to an undisturbed thread.

use libc::{CLOCK_MONOTONIC, CLOCK_MONOTONIC_COARSE, CLOCK_THREAD_CPUTIME_ID};
use omprun_record::Stopwatch;
use omprun_sys::os::{self, clock_ns};

const UNINTERRUPTED_NS: u64 = 8_000;
/// For a tick of the kernel's, with its sample.
const TICK_ALLOWANCE_NS: u64 = 30_000;
/// For leaving the CPU and coming back.
const SWITCH_ALLOWANCE_NS: u64 = 4_000;

#[derive(Default)]
pub struct CpuStopwatch {
    /// The three clocks when it last started or stopped.
    wall_ns: u64,
    coarse_ns: u64,
    cpu_ns: u64,
    /// When a lap of serial code began: how often the thread had gone to sleep, and how long it had waited for a CPU.
    serial: Option<(u64, u64)>,
    tick_ns: u64,
    /// What an empty lap takes.
    own_ns: u64,
}

impl Stopwatch for CpuStopwatch {
    fn begin_life(&mut self) {
        *self = Self { tick_ns: os::tick_ns().max(1), ..Self::default() };
        let mut empty_lap = || {
            self.start(false);
            self.stop()
        };
        self.own_ns = (0..16).map(|_| empty_lap()).min().unwrap_or(0);
    }

    fn start(&mut self, is_serial: bool) {
        self.serial = is_serial.then(|| (os::switches().voluntary, run_delay_ns()));
        let (stopped, mut now) = (self.wall_ns, clock_ns(CLOCK_MONOTONIC));
        if now.saturating_sub(stopped) > UNINTERRUPTED_NS {
            self.cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
            now = clock_ns(CLOCK_MONOTONIC);
        } else {
            self.cpu_ns += now.saturating_sub(stopped);
        }
        (self.wall_ns, self.coarse_ns) = (now, clock_ns(CLOCK_MONOTONIC_COARSE));
    }

    fn stop(&mut self) -> u64 {
        let started = core::mem::replace(&mut self.wall_ns, clock_ns(CLOCK_MONOTONIC));
        let wall = self.wall_ns.saturating_sub(started);
        let work_ns = if wall > UNINTERRUPTED_NS {
            self.work_in(wall)
        } else {
            self.cpu_ns += wall;
            wall
        };
        work_ns.saturating_sub(self.own_ns)
    }
}

impl CpuStopwatch {
    fn work_in(&mut self, wall: u64) -> u64 {
        let ticks = (clock_ns(CLOCK_MONOTONIC_COARSE).saturating_sub(self.coarse_ns) + self.tick_ns / 2) / self.tick_ns;
        let before = core::mem::replace(&mut self.cpu_ns, clock_ns(CLOCK_THREAD_CPUTIME_ID));
        // Reading that clock can end the thread's turn.
        self.wall_ns = clock_ns(CLOCK_MONOTONIC);
        let cpu = self.cpu_ns.saturating_sub(before).min(wall);
        let was_away = wall - cpu > SWITCH_ALLOWANCE_NS / 2;
        if let Some((_, delay)) = self.serial.filter(|&(sleeps, _)| was_away && os::switches().voluntary > sleeps) {
            return wall.saturating_sub(run_delay_ns().saturating_sub(delay)).max(cpu);
        }
        let ticks = ticks.min(cpu.div_ceil(self.tick_ns));
        cpu.saturating_sub(ticks * TICK_ALLOWANCE_NS + u64::from(was_away) * SWITCH_ALLOWANCE_NS)
    }
}

fn run_delay_ns() -> u64 {
    os::run_delay_ns(os::tid()).unwrap_or(0)
}
