//! Picks the decoder by the file's architecture, not the analyzer's, because a measurement can be analyzed on another
//! machine.

use object::Architecture;
use omprun_machine::{Dataflow, Flow, Instruction, Target, x86_64};

/// The instruction that `code` starts with, which is at `address`.
pub fn decode(architecture: Architecture, code: &[u8], address: u64) -> Option<Instruction> {
    match architecture {
        Architecture::X86_64 => x86_64::decode(code, address),
        _ => None,
    }
}

pub fn dataflow(architecture: Architecture, code: &[u8]) -> Option<Dataflow> {
    match architecture {
        Architecture::X86_64 => x86_64::dataflow(code),
        _ => None,
    }
}

/// As [`Dataflow::writes`].
pub fn changed_by_calls(architecture: Architecture) -> u64 {
    match architecture {
        Architecture::X86_64 => x86_64::CHANGED_BY_CALLS,
        _ => 0,
    }
}

/// Where the calls go that `code` could end with, likeliest first. `end` is the address after its last byte.
pub fn calls_ending(architecture: Architecture, code: &[u8], end: u64) -> Vec<Target> {
    let mut readings: Vec<_> = match architecture {
        Architecture::X86_64 => x86_64::calls_ending(code, end).collect(),
        _ => Vec::new(),
    };
    // A computed call is so short that the end of another often looks like one.
    readings.sort_by_key(|target| *target == Target::Computed);
    readings
}

/// The GOT slot that is used by the entry at `offset` in the PLT section `plt`, which begins at `plt_address`.
pub fn plt_slot(architecture: Architecture, plt: &[u8], plt_address: u64, offset: usize) -> Option<u64> {
    [8, 16].into_iter().find_map(|entry_size| {
        let at = |offset: usize| decode(architecture, plt.get(offset..)?, plt_address.wrapping_add(offset as u64));
        let start = offset - offset % entry_size;
        let first = at(start)?;
        let jump = if first.flow == Flow::Nothing { at(start + usize::from(first.length))? } else { first };
        match jump.flow {
            Flow::Jump(Target::Through { slot }) => Some(slot),
            _ => None,
        }
    })
}
