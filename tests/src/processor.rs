//! What the tests must do differently on each kind of processor.

#[cfg(target_arch = "x86_64")]
mod native {
    pub const HARDENED: &[&str] = &[];
    pub const MOST_KB_FOR_A_THREAD: i64 = 256;
    pub const OFFLOAD_TO_HOST: &str = "-fopenmp-targets=x86_64-pc-linux-gnu";

    pub fn openblas_cores() -> Vec<&'static str> {
        ["Prescott", "Nehalem"].into_iter().chain(is_x86_feature_detected!("avx2").then_some("Haswell")).collect()
    }
}

#[cfg(target_arch = "aarch64")]
mod native {
    /// Return addresses are signed, as most distributions now have them.
    pub const HARDENED: &[&str] = &["-mbranch-protection=standard"];
    pub const MOST_KB_FOR_A_THREAD: i64 = 320;
    pub const OFFLOAD_TO_HOST: &str = "-fopenmp-targets=aarch64-unknown-linux-gnu";

    pub fn openblas_cores() -> Vec<&'static str> {
        vec!["ARMV8", "CORTEXA57"]
    }
}

pub use native::*;

pub fn is_emulated() -> bool {
    std::env::var_os("OMPRUN_TEST_EMULATED").is_some()
}

/// The factor by which a time may be off, beyond its tolerance. An emulator stops the program while it translates code
/// or is preempted, and the emulated kernel counts that as CPU time.
pub fn leeway() -> f64 {
    if is_emulated() { 2.5 } else { 1.0 }
}
