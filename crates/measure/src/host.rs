//! The real clock and the real stack, as [`omprun_record`] takes them.

use core::ops::{ControlFlow, Range};
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omprun_machine::Target;
use omprun_record::{Clock, Host, Stack, traits};
use omprun_sys::os::checked;
use omprun_sys::os::memory::{assume_zeroable, zeroed};
use omprun_sys::stack::{CallFrame, StackBounds, Top};
use omprun_sys::{clock, coarse_clock};
use omprun_unwind::arch::calls_ending;
use omprun_unwind::{Cache, End, Evidence, StackFrame, Unwinder, Workspace};

use crate::loader::unload;
use crate::modules::{Finder, Modules};

const UNWIND_ENTRY_BYTES: usize = 2 << 10;
const WINDOW_BYTES: usize = 1024;

static RUNTIME_IS_STATIC: AtomicBool = AtomicBool::new(false);

/// Says whether the OpenMP runtime is linked into a module of the program.
pub fn set_runtime_is_static(is_static: bool) {
    RUNTIME_IS_STATIC.store(is_static, Relaxed);
}

pub type Events = omprun_record::Events<ThisProcess>;

pub struct ThisProcess;

impl Host for ThisProcess {
    type Clock = ProcessClock;
    type Stack = ThreadStack;
    type Stopwatch = crate::stopwatch::CpuStopwatch;
}

pub struct ProcessClock;

impl Clock for ProcessClock {
    #[inline(always)]
    fn now(&self) -> u64 {
        clock::now()
    }

    #[inline(always)]
    fn is_paused(&self) -> bool {
        clock::is_paused()
    }

    #[inline(always)]
    fn coarse(&self) -> u64 {
        coarse_clock::now()
    }

    fn find_coarse(&self) {
        coarse_clock::find();
    }
}

/// A copy of a piece of a stack that is not known to be readable.
struct Window {
    start: u64,
    bytes: &'static mut [u8],
}

impl Window {
    #[cold]
    fn read(&mut self, address: u64) -> Option<u64> {
        let offset = address as usize % WINDOW_BYTES;
        let start = address - offset as u64;
        if start != self.start {
            self.start = u64::MAX;
            checked::read(start, self.bytes).then_some(())?;
            self.start = start;
        }
        self.bytes.get(offset..)?.first_chunk().map(|word| u64::from_ne_bytes(*word))
    }
}

pub struct ThreadStack {
    /// What is outside them is read through the kernel.
    pub bounds: StackBounds,
    unwinder: Unwinder<'static, Finder>,
    window: Window,
}

impl ThreadStack {
    pub fn new(modules: &'static Modules) -> Option<Self> {
        // SAFETY: zeros are an empty cache.
        let cache = unsafe { assume_zeroable::<Cache>(1) }?.first_mut()?;
        let workspace = Workspace::new(zeroed(UNWIND_ENTRY_BYTES)?);
        Some(Self {
            bounds: StackBounds::default(),
            unwinder: Unwinder { cache, workspace, code: Finder::new(modules)? },
            window: Window { start: u64::MAX, bytes: zeroed(WINDOW_BYTES)? },
        })
    }
}

impl Stack for ThreadStack {
    #[inline(always)]
    fn extent(&self) -> Range<u64> {
        self.bounds.range()
    }

    #[inline(always)]
    fn word(&self, frame: CallFrame, distance: u32) -> Option<u64> {
        self.bounds.in_use(Top::Call(frame)).word(frame.stack_pointer().wrapping_add(distance.into()))
    }

    #[inline(always)]
    fn walk(&mut self, top: Top, mut visit: impl FnMut(&StackFrame) -> ControlFlow<()>) -> End {
        let mut is_first = true;
        // A wrong unwind table can take any word of the program's for a return address, and that must reach no file.
        let visit = |frame: &StackFrame| match core::mem::take(&mut is_first) || frame.object != 0 || is_call(frame.pc)
        {
            true => visit(frame),
            false => visit(&StackFrame { pc: 0, address: 0, ..*frame }),
        };
        let (used, window) = (self.bounds.in_use(top), &mut self.window);
        window.start = u64::MAX;
        self.unwinder.walk(top.start(), |address| used.word(address).or_else(|| window.read(address)), visit)
    }

    fn evidence(&mut self, top: CallFrame, frames: usize, note: impl FnMut(Evidence) -> Option<()>) -> Option<()> {
        let used = self.bounds.in_use(Top::Call(top));
        self.unwinder.evidence(Top::Call(top).start(), frames, |address| used.word(address), note)
    }

    #[inline(always)]
    fn describe(&mut self, pc: u64) -> StackFrame {
        self.unwinder.describe(pc)
    }

    fn calls_indirectly(&self, frame: &StackFrame) -> bool {
        let mut bytes = [0; 6];
        checked::read(frame.pc.wrapping_sub(5), &mut bytes)
            && calls_ending(&bytes, frame.pc.wrapping_add(1)).all(|target| target == Target::Computed)
    }

    #[inline(always)]
    fn hides_runtime(&self) -> bool {
        RUNTIME_IS_STATIC.load(Relaxed)
    }

    fn code_generation(&self) -> u64 {
        unload::stamp()
    }

    #[inline(always)]
    fn is_current(&self, code_generation: u64) -> bool {
        unload::is_current(code_generation)
    }

    fn forget_code(&mut self) {
        self.unwinder.cache.keep_only(traits::PERMANENT);
    }
}

/// Whether this is the last byte of a call, in code that belongs to no module.
#[cold]
fn is_call(pc: u64) -> bool {
    let mut bytes = [0; 7];
    checked::read(pc.wrapping_sub(6), &mut bytes) && calls_ending(&bytes, pc.wrapping_add(1)).next().is_some()
}
