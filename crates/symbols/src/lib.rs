//! Addresses to functions, lines and inline chains, after the run and perhaps on another machine.
//!
//! `locate` finds the files that match a measured module, `module` answers questions from their symbol tables,
//! unwind tables and DWARF, and `names` turns what compilers write into what people read.

mod arch;
mod cache;
mod calls;
mod dwarf;
mod frame;
mod image;
mod locate;
mod loops;
mod module;
mod mpi;
mod names;
pub mod path_bytes;
mod spin;
mod store;
mod symbol_table;
mod unwind_table;

pub use cache::{BadLimit, Cache, CacheEntry};
pub use frame::{Outlined, SourceFrame, Status};
pub use locate::{FoundBinary, ModuleId, Search};
pub use loops::{Arithmetic, SourceLoop};
pub use module::Module;
pub use mpi::mpi_call_of_symbol;
pub use names::{frame_of_symbol, is_runtime_symbol};
pub use spin::Spin;
pub use store::{StoreError, store};
