//! How both tools decode and print text, write files and find a private folder.

mod limits;
mod paths;
mod private;
mod readers;
mod text;
mod whole;

pub use limits::{MemoryLimit, memory_limit};
pub use paths::{spell_path, spelled_path};
pub use private::{is_private, make_folder, make_private_folder};
pub use readers::Readers;
pub use text::{clean, decode, read_text};
pub use whole::{Existing, write_whole};
