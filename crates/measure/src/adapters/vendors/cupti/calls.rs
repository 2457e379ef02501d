//! What a driver function does, told from its name, so that variants added by later CUDA versions are covered.

use omprun_format::vocabulary::Operation;

use crate::adapters::vendors::contains;

pub struct Call {
    /// Its records have the last word: a graph may hold copies, and `cuMemcpy` goes in any direction.
    pub launches: Option<Operation>,
    pub waits: bool,
}

impl Call {
    pub fn named(name: &[u8]) -> Option<Self> {
        let has = |part: &[u8]| contains(name, part);
        let launching = |operation, waits| Some(Self { launches: Some(operation), waits });
        if name.starts_with(b"cuLaunch") && !name.starts_with(b"cuLaunchHost") || name.starts_with(b"cuGraphLaunch") {
            launching(Operation::Kernel, false)
        } else if let Some(rest) = name.strip_prefix(b"cuMemcpy") {
            let operation = match rest {
                [b'H', b't', b'o', ..] => Operation::CopyIn,
                [_, b't', b'o', b'H', ..] => Operation::CopyOut,
                _ => Operation::CopyOther,
            };
            launching(operation, !has(b"Async"))
        } else if name.starts_with(b"cuMemset") {
            launching(Operation::Memset, false)
        } else {
            has(b"Synchronize").then_some(Self { launches: None, waits: true })
        }
    }
}
