//! From a thread's stack to a node of the tree.
//!
//! Only the innermost task's part of the stack, its *segment*, is ever walked. The frames above that are in the
//! task's own context already, so the cost of a walk does not grow with nesting.

mod context;
mod growth;
mod sample;
mod shortcuts;
mod walker;

pub use context::{Caller, Context, Contexts, Hint, Within};
pub use sample::SampledStack;
pub use walker::Boundary;
