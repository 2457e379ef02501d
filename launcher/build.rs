//! Builds the preloaded library and leaves it in `OUT_DIR`, for the launcher to embed.
//!
//! `cargo install` installs only executables, and the library needs a profile and linker options of its own.

use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const SOURCES: [&str; 7] =
    ["crates/measure", "crates/record", "crates/sys", "crates/unwind", "crates/format", "Cargo.toml", "Cargo.lock"];

const COMPILER_OPTIONS: [&str; 5] = [
    // Exceptions and thread cancellation pass through our wrappers, and so does our own stack walk.
    "force-unwind-tables=yes",
    // Another library's constructor may already start threads.
    "link-arg=-Wl,-z,initfirst",
    // A signal handler must never enter the loader to bind a symbol.
    "link-arg=-Wl,-z,now",
    "link-arg=-Wl,-z,nodelete",
    "link-arg=-Wl,-Bsymbolic-functions",
];

/// Meant for the outer build: a lint driver, coverage or sanitizers must not end up inside users' programs.
const OUTER_SETTINGS: [&str; 4] = ["RUSTC_WORKSPACE_WRAPPER", "CLIPPY_ARGS", "RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS"];

fn main() {
    let out = PathBuf::from(variable("OUT_DIR"));
    println!("cargo::rerun-if-changed=build.rs");
    let library = if cfg!(clippy) { Vec::new() } else { build_library(&out.join("preload")) };
    let mut hasher = DefaultHasher::new();
    hasher.write(&library);
    println!("cargo::rustc-env=OMPRUN_LIBRARY_HASH={:016x}", hasher.finish());
    fs::write(out.join("libomprun.so"), library).expect("cannot write to OUT_DIR");
}

fn build_library(target_folder: &Path) -> Vec<u8> {
    let workspace = Path::new(&variable("CARGO_MANIFEST_DIR")).join("..");
    for source in SOURCES {
        println!("cargo::rerun-if-changed={}", workspace.join(source).display());
    }
    let target = variable("TARGET");
    let mut cargo = Command::new(variable("CARGO"));
    cargo.current_dir(workspace).args(["rustc", "--locked", "-p", "omprun-measure", "--lib", "--crate-type", "cdylib"]);
    cargo.args(["--profile", "preload", "--target", &target, "--target-dir"]).arg(target_folder).arg("--");
    cargo.args(COMPILER_OPTIONS.iter().flat_map(|option| ["-C", option]));
    // With a shared build folder, the inner cargo would wait for the outer one's lock.
    cargo.env("CARGO_BUILD_BUILD_DIR", target_folder);
    for name in OUTER_SETTINGS {
        cargo.env_remove(name);
    }
    assert!(cargo.status().expect("cannot run cargo").success(), "the measurement library did not build");
    fs::read(target_folder.join(target).join("preload/libomprun_measure.so")).expect("cargo left no library")
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|error| panic!("{name}: {error}"))
}
