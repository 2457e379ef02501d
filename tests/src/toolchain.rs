//! The pairs of compiler and OpenMP runtime that the tests cover.

use std::process::Command;
use std::sync::LazyLock;

use crate::runtimes;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Toolchain {
    /// GCC with libgomp.
    Gcc,
    /// The same binary under `omprun --runtime libomp`. A bare run uses libgomp.
    GccOnLibomp,
    /// Clang with its own libomp.
    Clang,
    /// Clang with Intel's libiomp5.
    ClangOnIntel,
    /// Clang with the oldest libomp that the distribution has.
    ClangOnOldLibomp,
}

static CLANG_SUFFIX: LazyLock<&str> =
    LazyLock::new(|| if Command::new("clang-19").arg("--version").output().is_ok() { "-19" } else { "" });

impl Toolchain {
    /// Those that this kind of processor has: Intel's runtime is for its own.
    pub fn all() -> impl Iterator<Item = Self> {
        let all = [Self::Gcc, Self::GccOnLibomp, Self::Clang, Self::ClangOnIntel, Self::ClangOnOldLibomp];
        all.into_iter().filter(|&it| it != Self::ClangOnIntel || cfg!(target_arch = "x86_64"))
    }

    pub fn is_gcc(self) -> bool {
        matches!(self, Self::Gcc | Self::GccOnLibomp)
    }

    /// `OMPRUN_TEST_COMPILERS` can name a folder with others than the distribution's.
    pub fn compiler(self, extension: &str) -> String {
        match std::env::var("OMPRUN_TEST_COMPILERS") {
            Ok(folder) => format!("{folder}/{}", self.usual_compiler(extension).trim_end_matches(*CLANG_SUFFIX)),
            Err(_) => self.usual_compiler(extension),
        }
    }

    fn usual_compiler(self, extension: &str) -> String {
        match (extension, self.is_gcc()) {
            ("c", true) => "gcc".into(),
            ("cpp", true) => "g++".into(),
            ("f90", true) => "gfortran".into(),
            ("c", false) => format!("clang{}", *CLANG_SUFFIX),
            ("cpp", false) => format!("clang++{}", *CLANG_SUFFIX),
            _ => panic!("{self:?} has no compiler for .{extension} files"),
        }
    }

    pub(crate) fn openmp_flags(self) -> Vec<String> {
        match self {
            Self::ClangOnIntel => {
                let folder = runtimes("intel").display().to_string();
                vec!["-fopenmp=libiomp5".into(), format!("-L{folder}"), format!("-Wl,-rpath,{folder}")]
            }
            // Where an offload compiler is installed, GCC would use it unasked.
            Self::Gcc | Self::GccOnLibomp => vec!["-fopenmp".into(), "-foffload=disable".into()],
            _ => vec!["-fopenmp".into()],
        }
    }
}

/// Makes `NAME::gcc`, `NAME::clang` and so on: one test for each toolchain, each calling `NAME(toolchain)`.
///
/// `all` is every toolchain, `native` is GCC and Clang on their own runtimes, and `gnu` is GCC on both runtimes.
#[macro_export]
macro_rules! for_toolchains {
    (all: $($name:ident),+ $(,)?) => {
        $($crate::for_toolchains!(@each $name: gcc Gcc, clang Clang, #[ignore = "slow"] gcc_on_libomp GccOnLibomp,
            #[cfg(target_arch = "x86_64")] #[ignore = "slow"] clang_on_intel ClangOnIntel,
            #[ignore = "slow"] clang_on_old_libomp ClangOnOldLibomp);)+
    };
    (native: $($name:ident),+ $(,)?) => {
        $($crate::for_toolchains!(@each $name: gcc Gcc, clang Clang);)+
    };
    (gnu: $($name:ident),+ $(,)?) => {
        $($crate::for_toolchains!(@each $name: gcc Gcc, gcc_on_libomp GccOnLibomp);)+
    };
    (@each $name:ident: $($(#[$mark:meta])* $test:ident $toolchain:ident),+) => {
        mod $name {
            $(#[test]
            $(#[$mark])*
            fn $test() {
                super::$name($crate::Toolchain::$toolchain);
            })+
        }
    };
}
