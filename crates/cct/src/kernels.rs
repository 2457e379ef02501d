//! Names kernels, and recognises the parts of a vendor's runtime that are linked into the program.

use omprun_symbols::frame_of_symbol;

use crate::{Location, Place, base_name};

/// `function:line` for a kernel that a compiler made of a target region, and any other demangled. `symbol` is empty
/// where only OMPT saw the launch.
pub fn name(symbol: &str, launched_at: &Place) -> String {
    let demangled = |symbol: &str| frame_of_symbol(symbol).function;
    // AMD names the kernel's descriptor.
    let symbol = symbol.strip_suffix(".kd").unwrap_or(symbol);
    let (function, line) = if symbol.is_empty() {
        (launched_at.function.clone(), launched_at.line)
    } else if let Some((function, line)) = of_llvm(symbol).or_else(|| of_nvidia(symbol)) {
        (demangled(function), line)
    } else if let Some((function, _)) = symbol.split_once("$_omp_fn$").or_else(|| symbol.split_once("._omp_fn.")) {
        // GCC's names have no line.
        let function = demangled(function);
        let line = if function == launched_at.function { launched_at.line } else { 0 };
        (function, line)
    } else {
        (demangled(symbol), 0)
    };
    if line > 0 { format!("{function}:{line}") } else { function }
}

/// `__omp_offloading_DEVICE_FILE_FUNCTION_lLINE`, perhaps with a count after it.
fn of_llvm(symbol: &str) -> Option<(&str, u32)> {
    let name = symbol.strip_prefix("__omp_offloading_")?.splitn(3, '_').nth(2)?;
    name.rmatch_indices("_l").find_map(|(at, _)| Some((&name[..at], leading_number(&name[at + 2..])?)))
}

/// `nvkernel_FUNCTION_F1LLINE_COUNT`.
fn of_nvidia(symbol: &str) -> Option<(&str, u32)> {
    let (function, place) = symbol.strip_prefix("nvkernel_")?.rsplit_once("_F")?;
    Some((function, leading_number(place.split_once('L')?.1)?))
}

fn leading_number(text: &str) -> Option<u32> {
    text.split('_').next()?.parse().ok()
}

/// nvcc links CUDA's runtime statically, and reaches it through stubs and the wrappers in its headers.
pub fn is_vendors(location: &Location) -> bool {
    const PREFIXES: [&str; 5] =
        ["__cudart", "libcudart_static_", "cudart::", "__device_stub_", "__wrapper__device_stub"];
    let name = &location.frame.name;
    let is_api = name.trim_start_matches('_').strip_prefix("cuda").is_some_and(|it| it.starts_with(char::is_uppercase));
    // Programs have functions such as `cudaCheck` of their own.
    let is_foreign = |file: &str| matches!(base_name(file), "cuda_runtime.h" | "device_functions.h");
    PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || (is_api && location.file.as_ref().is_none_or(|file| is_foreign(file)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Frame, FrameKind, Shared};

    #[test]
    fn each_compilers_kernels_become_function_and_line() {
        let launched_at = Place { function: "step".into(), file: None, line: 12 };
        for (symbol, expected) in [
            ("", "step:12"),
            ("__omp_offloading_fd01_2a3b_my_loop_l70", "my_loop:70"),
            ("__omp_offloading_10_2a__ZN4mesh5relaxEPd_l9_2.kd", "mesh::relax:9"),
            ("__omp_offloading_", "__omp_offloading_"),
            ("nvkernel_main_F1L33_2", "main:33"),
            ("step$_omp_fn$0", "step:12"),
            ("_Z5otherv$_omp_fn$3", "other"),
            ("_Z5saxpyifPfS_", "saxpy"),
            ("stencil.kd", "stencil"),
        ] {
            assert_eq!(name(symbol, &launched_at), expected, "{symbol}");
        }
    }

    #[test]
    fn a_static_cuda_runtime_is_told_from_the_programs_helpers() {
        let is_hidden = |name, file: Option<&str>| {
            let file = file.map(|file| Shared::new(file.to_owned()));
            is_vendors(&Location::of(Frame { file, ..Frame::named(FrameKind::Function, name) }))
        };
        assert!(is_hidden("cudaMemcpy", None) && is_hidden("__cudart513", None));
        assert!(is_hidden("cudaLaunchKernel", Some("/cuda/include/cuda_runtime.h")));
        assert!(!is_hidden("cudaCheck", Some("/src/main.cu")) && !is_hidden("cuda_step", None));
    }
}
