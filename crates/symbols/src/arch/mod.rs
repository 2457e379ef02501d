//! The little machine code that has to be read: calls and PLT entries. The file's architecture selects the module,
//! not the analyzer's, because a measurement can be analyzed on another machine.

mod x86_64;

use object::Architecture;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    Direct {
        target: u64,
    },
    /// Through a pointer at a fixed address.
    Through {
        slot: u64,
    },
    /// Through a register, or memory that a register points to.
    Computed,
}

/// The calls that `code` could end with, likeliest first. `end` is the address after its last byte.
pub fn calls_ending(architecture: Architecture, code: &[u8], end: u64) -> Vec<Call> {
    match architecture {
        Architecture::X86_64 => x86_64::calls_ending(code, end),
        _ => Vec::new(),
    }
}

/// The GOT slot that is used by the entry at `offset` in the PLT section `plt`, which begins at `plt_address`.
pub fn plt_slot(architecture: Architecture, plt: &[u8], plt_address: u64, offset: usize) -> Option<u64> {
    match architecture {
        Architecture::X86_64 => x86_64::plt_slot(plt, plt_address, offset),
        _ => None,
    }
}
