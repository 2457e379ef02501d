//! Tests of `ompanalyze` on synthetic measurements, whose right answers are known exactly.

mod accounting;
mod findings;
mod folders;
mod golden;
mod gpu;
mod program;
mod properties;
mod run;
mod stitching;
mod synthetic;
