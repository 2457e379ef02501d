//! Registers by their DWARF numbers, and the calling convention.

pub(crate) use omprun_machine::x86_64::effects;
pub use omprun_machine::x86_64::{calls_ending, rules_out, suspects};

pub const REGISTERS: usize = 17;
pub const FRAME_POINTER: usize = 6;
pub const STACK_POINTER: usize = 7;
/// The return address's column, which is the caller's instruction pointer.
pub const INSTRUCTION_POINTER: usize = 16;
/// Where a call leaves the return address, from the CFA.
pub(crate) const RETURN_ADDRESS_OFFSET: i16 = -8;
/// The stack pointer is a multiple of this at a call.
pub(crate) const CALL_ALIGNMENT: i32 = 16;
pub(crate) const LONGEST_INSTRUCTION: u64 = 15;
pub(crate) const SMALLEST_PAGE: u64 = 4096;

pub(crate) fn is_kept_by_calls(register: usize) -> bool {
    matches!(register, 3 | FRAME_POINTER | STACK_POINTER | 12..=15)
}
