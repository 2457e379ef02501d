//! Tests of `ompanalyze` on synthetic measurements, whose right answers are known exactly.

mod accounting;
mod causes;
mod encodings;
mod estimates;
mod findings;
mod folders;
mod golden;
mod gpu;
mod hidden_waits;
mod loops;
mod merged;
mod merged_format;
mod mpi;
mod phases;
mod program;
mod properties;
mod repeats;
mod run;
mod spread;
mod stalls;
mod stitching;
mod synthetic;
mod whole_run;
