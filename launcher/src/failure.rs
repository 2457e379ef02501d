//! Why omprun did not start the program.

use omprun_checkup::Problem;

// The exit statuses are those of `env`.
pub const OWN_FAILURE: u8 = 125;
pub const CANNOT_EXECUTE: u8 = 126;
pub const NOT_FOUND: u8 = 127;

pub type Result<T> = std::result::Result<T, Failure>;

#[derive(Debug)]
pub struct Failure {
    pub status: u8,
    pub problem: Problem,
}

impl Failure {
    pub fn new(code: &'static str, message: impl Into<String>, cure: impl Into<String>) -> Self {
        Self { status: OWN_FAILURE, problem: Problem::new(code, message, cure) }
    }
}
