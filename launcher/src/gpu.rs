//! `--gpu`: has NVIDIA's driver load our library. AMD's finds it in `LD_PRELOAD` by itself.

use std::env;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use clap::ValueEnum;
use omprun_checkup::Problem;
use omprun_format::runtime::library_stem;
use omprun_format::settings::option;

use crate::elf;
use crate::program::Program;

pub const CUDA_INJECTION: &str = "CUDA_INJECTION64_PATH";
pub const CUDA_DRIVER: &str = "libcuda.so.1";

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum GpuChoice {
    Auto,
    Off,
    Cuda,
    Rocm,
}

impl GpuChoice {
    pub fn option_word(self) -> Option<&'static str> {
        match self {
            Self::Auto => None,
            Self::Off => Some(option::GPU_OFF),
            Self::Cuda => Some(option::GPU_CUDA),
            Self::Rocm => Some(option::GPU_ROCM),
        }
    }

    /// On a machine without the driver, the program's environment stays as it is.
    pub fn injects_into_cuda(self, program: &Program) -> bool {
        self.wants_cuda(program) && other_injection().is_none()
    }

    fn wants_cuda(self, program: &Program) -> bool {
        self == Self::Cuda || (self == Self::Auto && may_use_cuda(program))
    }

    /// Nothing here stops a run: its CPU profile is whole, and other hosts of the job may have the device.
    pub fn problem(self, program: &Program) -> Option<Problem> {
        let no_driver = |vendor| {
            let message = format!("found no {vendor} driver, so there may be no GPU work to measure");
            Some(Problem::new("no-gpu-driver", message, "'omprun --list-devices' says what was looked for"))
        };
        if let Some(other) = other_injection().filter(|_| self.wants_cuda(program)) {
            let message = format!("{CUDA_INJECTION} already names {other}, so CUDA activity is not measured");
            Some(Problem::new("gpu-not-measured", message, "unset it, or use --gpu off"))
        } else if self == Self::Cuda && !may_use_cuda(program) {
            no_driver("NVIDIA")
        } else if self == Self::Rocm && !may_use_rocm(program) {
            no_driver("AMD")
        } else {
            None
        }
    }
}

/// An outer omprun's library does not count: the inner command measures.
fn other_injection() -> Option<String> {
    let path = env::var_os(CUDA_INJECTION).filter(|path| !path.is_empty())?;
    (library_stem(path.as_bytes()) != b"libomprun").then(|| path.to_string_lossy().into_owned())
}

/// Loading the driver to find out would take far longer than the rest of the start.
fn may_use_cuda(program: &Program) -> bool {
    let in_loaders_cache = || {
        let cache = File::open("/etc/ld.so.cache").and_then(|file| elf::map(&file));
        cache.is_ok_and(|cache| memchr::memmem::find(&cache, CUDA_DRIVER.as_bytes()).is_some())
    };
    Path::new("/dev/nvidiactl").exists()
        || program.links(|library| [&b"libcuda"[..], b"libcudart"].contains(&library_stem(library)))
        || in_library_path(CUDA_DRIVER)
        || in_loaders_cache()
}

fn may_use_rocm(program: &Program) -> bool {
    Path::new("/dev/kfd").exists() || program.links(|library| library_stem(library) == b"librocprofiler")
}

fn in_library_path(name: &str) -> bool {
    env::var_os("LD_LIBRARY_PATH").is_some_and(|list| env::split_paths(&list).any(|folder| folder.join(name).exists()))
}
