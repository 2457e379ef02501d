//! A stack of named functions. A name is its own address, and those that begin with `_` are the runtime's.

use std::cell::RefCell;
use std::ops::{ControlFlow, Range};
use std::rc::Rc;

use omprun_record::{Stack, traits};
use omprun_sys::stack::{CallFrame, Top};
use omprun_unwind::{End, Evidence, StackFrame};

const BASE: u64 = 1 << 24;
const FRAME_BYTES: u64 = 32;

/// Of a name with at most seven letters.
pub fn address_of(name: &str) -> u64 {
    name.bytes().fold(0, |address, letter| address << 8 | u64::from(letter)) << 8
}

pub fn name_at(address: u64) -> String {
    (address >> 8).to_be_bytes().into_iter().filter(|&letter| letter != 0).map(char::from).collect()
}

#[derive(Clone, Default)]
pub struct NamedStack {
    /// From the outermost function inwards.
    pub calls: Rc<RefCell<Vec<u64>>>,
    pub walks: Rc<RefCell<usize>>,
}

fn stack_pointer(depth: usize) -> u64 {
    BASE - FRAME_BYTES * depth as u64
}

impl NamedStack {
    pub fn top(&self) -> CallFrame {
        let calls = self.calls.borrow();
        // SAFETY: the stack pointer is far below any real stack.
        unsafe { CallFrame::new(calls.last().map_or(0, |pc| pc + 1), stack_pointer(calls.len()), 0) }
    }

    /// The return address into each frame, with where it is kept.
    fn return_addresses(&self) -> Vec<(u64, u64)> {
        self.calls.borrow().iter().enumerate().map(|(depth, pc)| (stack_pointer(depth + 1) - 8, pc + 1)).collect()
    }
}

impl Stack for NamedStack {
    fn extent(&self) -> Range<u64> {
        0..BASE + 1
    }

    fn word(&self, frame: CallFrame, distance: u32) -> Option<u64> {
        let address = frame.stack_pointer() + u64::from(distance);
        self.return_addresses().into_iter().find(|(at, _)| *at == address).map(|(_, value)| value)
    }

    fn walk(&mut self, _: Top, mut visit: impl FnMut(&StackFrame) -> ControlFlow<()>) -> End {
        *self.walks.borrow_mut() += 1;
        let calls = self.calls.borrow().clone();
        let mut frames = calls.into_iter().enumerate().rev();
        let stopped =
            frames.any(|(depth, pc)| visit(&StackFrame { cfa: stack_pointer(depth), ..self.describe(pc) }).is_break());
        if stopped { End::Stopped } else { End::Outermost }
    }

    fn evidence(&mut self, _: CallFrame, frames: usize, mut note: impl FnMut(Evidence) -> Option<()>) -> Option<()> {
        let mut callers = self.return_addresses().into_iter().rev().take(frames).skip(1);
        callers.try_for_each(|(at, value)| note(Evidence::ReturnAddress { at, value }))
    }

    fn describe(&mut self, pc: u64) -> StackFrame {
        let traits = if name_at(pc).starts_with('_') { traits::RUNTIME } else { 0 };
        StackFrame { pc, address: pc, object: u32::from(pc != 0), traits, ..StackFrame::default() }
    }

    fn calls_indirectly(&self, _: &StackFrame) -> bool {
        true
    }

    fn hides_runtime(&self) -> bool {
        false
    }

    fn code_generation(&self) -> u64 {
        0
    }

    fn is_current(&self, _: u64) -> bool {
        true
    }

    fn forget_code(&mut self) {}
}
