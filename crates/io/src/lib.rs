//! How both tools decode and print text, write files and find a private folder.

mod readers;
mod text;

pub use readers::Readers;
pub use text::{clean, decode, read_text};
