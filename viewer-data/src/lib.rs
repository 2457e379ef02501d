//! A measurement for other eyes than the terminal's: one HTML [`page`], and the formats of other tools in [`export`].
//!
//! The figures come from `omprun_cct` and `omprun_diagnose`. This package only arranges them, and prunes what a page
//! cannot hold. [`model`] defines the page's data; the page itself is the plain JavaScript and CSS in `page/`.

mod document;
pub mod export;
pub mod model;
mod numbering;
pub mod page;
mod rounding;

pub use document::{Document, write_head};
