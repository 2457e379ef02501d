//! What an address resolves to. Merged results hold these as JSON, so a field's name never changes.

use serde::{Deserialize, Serialize};

/// One function in the inline chain of an address.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct SourceFrame {
    /// The short name for display: qualified, without parameters, return type or template arguments.
    pub function: String,
    /// The whole demangled name.
    pub full_name: String,
    /// The name as the compiler wrote it; empty for code that has none.
    pub linkage_name: String,
    pub file: Option<String>,
    /// 0 if unknown. In an outer frame of an inline chain, the line of the call.
    pub line: u32,
    /// Where the function is declared.
    pub function_file: Option<String>,
    pub function_line: u32,
    pub inlined: bool,
    /// Set for a function that the compiler made out of an OpenMP construct.
    pub outlined: Option<Outlined>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Outlined {
    /// The user's function that holds the construct, spelled as in that function's own [`SourceFrame::function`].
    pub parent: Option<String>,
}

/// How much is known about a module's code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// Functions, lines and inlining.
    Lines,
    /// Function names, but no debug information.
    SymbolsOnly,
    /// Exported names at most; other code is named by its address.
    Stripped,
    /// No file was found.
    Missing,
    /// The file is not the one that was measured, and was not used.
    Rebuilt,
    /// The file or its debug information cannot be read, for this reason.
    Malformed(String),
    /// It names a separate debug file, which was not found.
    DebugFileMissing { name: String, has_symbols: bool },
    /// Its debug information has lines, but goes on in this supplement or `.dwo`, which was not found.
    PartMissing(String),
}

impl Status {
    /// Higher where more of the code has names and lines.
    pub fn quality(&self) -> u8 {
        match self {
            Self::Missing | Self::Rebuilt => 0,
            Self::Malformed(_) => 1,
            Self::Stripped | Self::DebugFileMissing { has_symbols: false, .. } => 2,
            Self::SymbolsOnly | Self::DebugFileMissing { has_symbols: true, .. } => 3,
            Self::PartMissing(_) => 4,
            Self::Lines => 5,
        }
    }
}
