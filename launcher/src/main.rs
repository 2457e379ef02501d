//! Rust's own `main` ignores SIGPIPE and opens `/dev/null` on closed standard streams, and the program would inherit both.

#![no_main]

// SAFETY: with `no_main`, nothing else defines this symbol.
#[unsafe(no_mangle)]
extern "C" fn main() -> std::ffi::c_int {
    omprun::run().into()
}
