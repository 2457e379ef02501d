//! Builds the preloaded library and leaves it in `OUT_DIR`, for the launcher to embed.
//!
//! `cargo install` installs only executables, and the library needs a profile and linker options of its own.

use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const SOURCES: [&str; 8] = [
    "crates/measure",
    "crates/record",
    "crates/sys",
    "crates/unwind",
    "crates/machine",
    "crates/format",
    "Cargo.toml",
    "Cargo.lock",
];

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

/// Seeing this symbol ends a ROCm program that lacks the SDK, so the library makes it global itself where it is safe.
const OFFERED_LATER: &[u8] = b"rocprofiler_configure\0";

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
    let path = target_folder.join(target).join("preload/libomprun_measure.so");
    let mut library = fs::read(path).expect("cargo left no library");
    make_local(&mut library, OFFERED_LATER);
    library
}

/// Leaves a dynamic symbol in the table and its hash chain, which no linker does for a local one.
fn make_local(library: &mut [u8], name: &[u8]) {
    const DYNAMIC_SYMBOLS: usize = 11;
    const SECTION_BYTES: usize = 64;
    const SYMBOL_BYTES: usize = 24;
    const LOCAL_FUNCTION: u8 = 0x02;
    let number = |at: usize, bytes| library[at..at + bytes].iter().rfold(0, |sum, &byte| sum << 8 | usize::from(byte));
    // The offsets are those of e_shoff and e_shnum; sh_type, sh_offset, sh_size and sh_link; st_name and st_info.
    let section = |index| number(0x28, 8) + index * SECTION_BYTES;
    let table = (0..number(0x3c, 2)).map(section).find(|at| number(at + 4, 4) == DYNAMIC_SYMBOLS).expect("a .dynsym");
    let (start, bytes) = (number(table + 24, 8), number(table + 32, 8));
    let names = number(section(number(table + 40, 4)) + 24, 8);
    let is_it = |&symbol: &usize| library[names + number(symbol, 4)..].starts_with(name);
    let symbol = (start..start + bytes).step_by(SYMBOL_BYTES).find(is_it).expect("the library exports the symbol");
    library[symbol + 4] = LOCAL_FUNCTION;
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|error| panic!("{name}: {error}"))
}
