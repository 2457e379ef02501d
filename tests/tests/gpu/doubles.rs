//! Builds the stand-ins for the vendors' libraries, and programs that use them.

use std::fs;
use std::path::{Path, PathBuf};

use omprun_tests::{Job, Measurement, Program, Source, Tolerance, Toolchain, runtimes, scratch};
use tempfile::TempDir;

#[derive(Clone, Copy, Debug)]
pub enum Vendor {
    /// With the major version of CUDA's headers.
    Nvidia(u32),
    /// With rocprofiler-sdk's version number.
    Amd(u32),
}

pub const CUDA_13: Vendor = Vendor::Nvidia(13);

pub fn cuda_headers(major: u32) -> String {
    format!("-isystem{}", runtimes(&format!("cuda-{major}")).join("include").display())
}

pub fn library(path: &str, flags: &[&str]) -> PathBuf {
    Source::new(format!("gpu/{path}")).without_openmp().shared().flags(flags).build(Toolchain::Gcc).path
}

pub fn cupti(major: u32) -> PathBuf {
    library("doubles/cupti.c", &[&cuda_headers(major), &format!("-Wl,-soname,libcupti.so.{major}")])
}

pub fn install(library: &Path, to: &Path) {
    fs::create_dir_all(to.parent().expect("a folder")).expect("the folder");
    fs::copy(library, to).expect("the copy");
}

/// A machine with a vendor's libraries.
pub struct Machine {
    driver: PathBuf,
    pub toolkit: TempDir,
}

impl Machine {
    pub fn without_cupti() -> Self {
        Self { driver: library("doubles/cuda.c", &[]), toolkit: scratch() }
    }

    pub fn new(vendor: Vendor) -> Self {
        match vendor {
            Vendor::Nvidia(major) => {
                let machine = Self::without_cupti();
                install(&cupti(major), &machine.toolkit.path().join(format!("extras/CUPTI/lib64/libcupti.so.{major}")));
                machine
            }
            Vendor::Amd(version) => {
                let flags = [&format!("-DVERSION={version}"), "-fno-strict-aliasing"];
                Self { driver: library("doubles/rocprofiler.c", &flags), toolkit: scratch() }
            }
        }
    }

    pub fn source(&self, name: &str) -> Source {
        Source::new(format!("gpu/doubles/{name}")).flags(&[&self.driver.to_string_lossy()])
    }

    pub fn job(&self, program: &Program) -> Job {
        program.job().env("CUDA_HOME", self.toolkit.path())
    }

    /// One of the scenes in `launches.c`.
    pub fn scene(&self, name: &str) -> (Program, Job) {
        let program = self.source("launches.c").build(Toolchain::Gcc);
        let job = self.job(&program).arg(name);
        (program, job)
    }
}

/// For the scene `plain`: one line on stderr, the same warning in the report, and the whole CPU profile.
#[track_caller]
pub fn assert_only_warns(measurement: &Measurement, words: &str) {
    let stderr = &measurement.outcome.stderr;
    assert!(stderr.lines().count() == 1 && stderr.contains(words), "{stderr}");
    assert_eq!(measurement.warnings().matches(&words.to_lowercase()).count(), 1, "{}", measurement.warnings());
    assert!(measurement.profiles()[0].device_work.is_empty());
    measurement.folded("cpu").assert_time("*;main;burn", 100.0, Tolerance::STRETCHES);
}
