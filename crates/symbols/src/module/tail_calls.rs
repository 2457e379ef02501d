//! Names an MPI call whose own frame a tail call has taken off the stack.

use std::collections::BTreeSet;

use omprun_machine::Flow;

use super::{Module, Reader};
use crate::calls::{Callee, Import};
use crate::loops::{Binary, sweep};
use crate::mpi_call_of_symbol;

/// How many of the program's own functions are followed from tail call to tail call.
const MOST_JUMPS: u32 = 3;

impl Module {
    /// The MPI call that the instruction ending at this byte makes, itself or through functions that jump to it.
    pub fn mpi_callee(&self, call_last_byte: u64) -> Option<String> {
        self.with(|reader| {
            let mut calls = BTreeSet::new();
            reader.add_mpi_calls(reader.calls()?.callee(call_last_byte)?, MOST_JUMPS, &mut calls);
            calls.pop_first().filter(|_| calls.is_empty())
        })
    }
}

impl Reader<'_, '_> {
    fn add_mpi_calls(self, callee: Callee, jumps: u32, calls: &mut BTreeSet<String>) {
        let address = match callee {
            Callee::Import(Import::Named(name)) => return calls.extend(mpi_call_of_symbol(name)),
            Callee::Local { address } => address,
            _ => return,
        };
        if let Some(name) = self.name(address).filter(|name| name.starts_with("MPI_") || name.starts_with("PMPI_")) {
            return calls.extend(mpi_call_of_symbol(&name));
        }
        let Some(function) = self.function(address).filter(|_| jumps > 0) else { return };
        for step in sweep(&self, function.clone()) {
            if let Flow::Jump(target) = step.instruction.flow
                && step.target().is_none_or(|it| !function.contains(&it))
                && let Some(callee) = self.callee(target)
            {
                self.add_mpi_calls(callee, jumps - 1, calls);
            }
        }
    }
}
