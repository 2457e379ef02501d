//! Registers by their DWARF numbers.

pub const REGISTERS: usize = 17;
pub const FRAME_POINTER: usize = 6;
pub const STACK_POINTER: usize = 7;
/// The return address's column, which is the caller's instruction pointer.
pub const INSTRUCTION_POINTER: usize = 16;
/// Where a call leaves the return address, from the CFA.
pub(crate) const RETURN_ADDRESS_OFFSET: i16 = -8;
