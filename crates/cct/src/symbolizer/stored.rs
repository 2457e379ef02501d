//! What the binaries said about every address that the measurement holds.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use omprun_symbols::{ModuleId, SourceFrame, SourceLoop, Spin, Status};
use serde::{Deserialize, Serialize};

/// One module's, by address. They are stored as JSON.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Answers {
    pub code: BTreeMap<u64, Vec<SourceFrame>>,
    pub bodies: BTreeMap<u64, Vec<SourceFrame>>,
    pub calls_runtime: BTreeMap<u64, Option<bool>>,
    pub mpi_callees: BTreeMap<u64, Option<String>>,
    pub loops: BTreeMap<u64, Vec<SourceLoop>>,
    /// Only the addresses that are in a waiting loop.
    pub spins: BTreeMap<u64, Spin>,
    pub variables: BTreeMap<u64, Option<String>>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct StoredSymbols(pub BTreeMap<ModuleId, (Status, Answers)>);

impl StoredSymbols {
    /// Where one side could not read a module as well as the other, its status stands, so that a warning does too.
    pub fn merge(&mut self, other: Self) {
        for (id, (status, answers)) in other.0 {
            match self.0.entry(id) {
                Entry::Vacant(place) => _ = place.insert((status, answers)),
                Entry::Occupied(place) => {
                    let (known_status, known) = place.into_mut();
                    if status.quality() < known_status.quality() {
                        *known_status = status;
                    }
                    known.code.extend(answers.code);
                    known.bodies.extend(answers.bodies);
                    known.calls_runtime.extend(answers.calls_runtime);
                    known.mpi_callees.extend(answers.mpi_callees);
                    known.loops.extend(answers.loops);
                    known.spins.extend(answers.spins);
                    known.variables.extend(answers.variables);
                }
            }
        }
    }
}
