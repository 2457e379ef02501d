//! Picks the decoder by the file's architecture, not the analyzer's, because a measurement can be analyzed on another
//! machine.

use object::Architecture;
use omprun_machine::{Dataflow, Flow, Instruction, Target, aarch64, x86_64};

/// The instruction that `code` starts with, which is at `address`.
pub fn decode(architecture: Architecture, code: &[u8], address: u64) -> Option<Instruction> {
    match architecture {
        Architecture::X86_64 => x86_64::decode(code, address),
        Architecture::Aarch64 => aarch64::decode(code, address),
        _ => None,
    }
}

pub fn dataflow(architecture: Architecture, code: &[u8]) -> Option<Dataflow> {
    match architecture {
        Architecture::X86_64 => x86_64::dataflow(code),
        Architecture::Aarch64 => aarch64::dataflow(code),
        _ => None,
    }
}

/// Of a call to a function that stands for one instruction.
pub fn dataflow_of_helper(name: &str) -> Option<Dataflow> {
    aarch64::dataflow_of_helper(name)
}

/// If the instruction ends an atomic operation that is tried again when it fails: where it goes on otherwise.
pub fn past_retry(architecture: Architecture, code: &[u8], address: u64) -> Option<u64> {
    if architecture == Architecture::Aarch64 { aarch64::past_retry(code, address) } else { None }
}

/// As [`Dataflow::writes`].
pub fn changed_by_calls(architecture: Architecture) -> u64 {
    match architecture {
        Architecture::X86_64 => x86_64::CHANGED_BY_CALLS,
        Architecture::Aarch64 => aarch64::CHANGED_BY_CALLS,
        _ => 0,
    }
}

/// Where the calls go that `code` could end with, likeliest first. `end` is the address after its last byte.
pub fn calls_ending(architecture: Architecture, code: &[u8], end: u64) -> Vec<Target> {
    let mut readings: Vec<_> = match architecture {
        Architecture::X86_64 => x86_64::calls_ending(code, end).collect(),
        Architecture::Aarch64 => aarch64::calls_ending(code, end).collect(),
        _ => Vec::new(),
    };
    // A computed call is so short that the end of another often looks like one.
    readings.sort_by_key(|target| *target == Target::Computed);
    readings
}

/// The GOT slot that is used by the entry at `offset` in the PLT section `plt`, which begins at `plt_address`.
pub fn plt_slot(architecture: Architecture, plt: &[u8], plt_address: u64, offset: usize) -> Option<u64> {
    if architecture == Architecture::Aarch64 {
        return aarch64::plt_slot(plt, plt_address, offset);
    }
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
