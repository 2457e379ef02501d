//! What recording needs of the process around it.

use core::ops::{ControlFlow, Range};

use omprun_sys::stack::{CallFrame, Top};
use omprun_unwind::{End, Evidence, StackFrame};

pub trait Host {
    type Clock: Clock;
    type Stack: Stack;
    type Stopwatch: Stopwatch;
}

/// Times one thread's work, in a run that predicts.
pub trait Stopwatch {
    /// Another thread uses it from now on.
    fn begin_life(&mut self);
    /// Serial code takes its time even while it sleeps. In a crowded team, sleep is mostly the crowd's doing.
    fn start(&mut self, is_serial: bool);
    /// The nanoseconds of work since the start.
    fn stop(&mut self) -> u64;
}

pub trait Clock {
    /// In ticks, from 1. It stands still while the measurement is paused.
    fn now(&self) -> u64;
    fn is_paused(&self) -> bool;
    /// Costs next to nothing, and changes every few milliseconds. It is 0 in a pause, and where there is no such clock.
    fn coarse(&self) -> u64;
    /// Until this is called, there may be none.
    fn find_coarse(&self);
}

/// One thread's stack, and the code that its frames are in.
pub trait Stack {
    /// The addresses that are certainly this thread's own stack.
    fn extent(&self) -> Range<u64>;
    /// The word this far above the frame's stack pointer, if that is in [`Self::extent`].
    fn word(&self, frame: CallFrame, distance: u32) -> Option<u64>;
    /// As [`omprun_unwind::Unwinder::walk`].
    fn walk(&mut self, top: Top, visit: impl FnMut(&StackFrame) -> ControlFlow<()>) -> End;
    /// As [`omprun_unwind::Unwinder::evidence`].
    fn evidence(&mut self, top: CallFrame, frames: usize, note: impl FnMut(Evidence) -> Option<()>) -> Option<()>;
    /// As [`omprun_unwind::Unwinder::describe`].
    fn describe(&mut self, pc: u64) -> StackFrame;
    /// Whether this frame, which is not the innermost, called through a pointer.
    fn calls_indirectly(&self, frame: &StackFrame) -> bool;
    /// Whether the OpenMP runtime is linked into a module of the program, so that its frames look like the user's.
    fn hides_runtime(&self) -> bool;

    /// Addresses keep their meaning for as long as this is current. Unloading a library ends that.
    fn code_generation(&self) -> u64;
    fn is_current(&self, code_generation: u64) -> bool;
    /// Forgets what it knows of code that can be unloaded.
    fn forget_code(&mut self);
}

/// The bits of [`StackFrame::traits`]. The low ones are the module's flags.
pub mod traits {
    use omprun_format::vocabulary::module_flag;

    pub const RUNTIME: u8 = module_flag::RUNTIME as u8;
    pub const SYSTEM: u8 = module_flag::SYSTEM as u8;
    pub const PROFILER: u8 = module_flag::PROFILER as u8;
    pub const LOADER: u8 = 1 << 6;
    /// It is never unloaded.
    pub const PERMANENT: u8 = 1 << 7;
    /// Frames that stand between the user's.
    pub const RUNTIME_OR_PROFILER: u8 = RUNTIME | PROFILER;
}
