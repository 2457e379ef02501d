//! The symbolizer on programs that are compiled at test time.

mod damage;
mod files;
mod languages;
mod loops;
mod machine_code;
mod program;
mod spins;
