//! Which parts of which source files were sampled.

use std::collections::{BTreeMap, BTreeSet};

use omprun_symbols::{ModuleId, SourceFrame};
use serde::{Deserialize, Serialize};

/// By path.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SourceFiles(pub BTreeMap<String, SourceFile>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SourceFile {
    /// Those that were compiled from it.
    pub modules: BTreeSet<ModuleId>,
    /// For each sampled function, its first line and the last one that was seen.
    pub functions: BTreeMap<u32, u32>,
}

impl SourceFiles {
    pub(crate) fn add(&mut self, module: &ModuleId, frame: &SourceFrame) {
        let Some(path) = frame.file.as_ref().filter(|_| frame.line > 0) else { return };
        let is_declared_above = frame.function_file == frame.file && (1..=frame.line).contains(&frame.function_line);
        let new = || SourceFile { modules: [module.clone()].into(), functions: BTreeMap::new() };
        let file = self.0.entry(path.clone()).or_insert_with(new);
        file.reach(if is_declared_above { frame.function_line } else { frame.line }, frame.line);
    }

    pub(crate) fn merge(&mut self, other: Self) {
        for (path, SourceFile { modules, functions }) in other.0 {
            let file = self.0.entry(path).or_default();
            file.modules.extend(modules);
            functions.into_iter().for_each(|(first, last)| file.reach(first, last));
        }
    }
}

impl SourceFile {
    pub fn reach(&mut self, first: u32, last: u32) {
        let known = self.functions.entry(first).or_default();
        *known = last.max(*known);
    }
}
