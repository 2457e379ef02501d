//! Recognises the functions that compilers make out of OpenMP constructs.

const GCC_BODY: &str = "._omp_fn.";

/// What follows the parent's symbol, if the name has one.
const MARKERS: [&str; 16] = [
    // GCC
    GCC_BODY,
    "._omp_cpyfn.",
    // Flang
    "..omp_par",
    // Clang
    ".omp_outlined",
    ".omp_task_",
    ".omp.reduction.",
    ".omp.copyprivate.",
    ".omp_combiner.",
    ".omp_initializer.",
    ".omp_mapper.",
    ".red_init.",
    ".red_comb.",
    ".red_fini.",
    "__omp_outlined__",
    // Intel
    ".DIR.OMP.",
    ".extracted",
];

/// For an outlined function, its parent's symbol and the rest of its name.
pub fn split(symbol: &str) -> Option<(Option<&str>, &str)> {
    if let Some(target) = symbol.strip_prefix("__omp_offloading_") {
        return Some(split_target(target).map_or((None, symbol), |(parent, rest)| (Some(parent), rest)));
    }
    let at = MARKERS.iter().filter_map(|marker| symbol.find(marker)).min()?;
    Some(((at > 0).then(|| &symbol[..at]), &symbol[at..]))
}

/// LLVM names a `target` region `__omp_offloading_DEVICE_FILE_PARENT_lLINE`.
fn split_target(name: &str) -> Option<(&str, &str)> {
    let name = name.splitn(3, '_').nth(2)?;
    let (at, _) = name.rmatch_indices("_l").find(|(at, _)| name[at + 2..].starts_with(|c: char| c.is_ascii_digit()))?;
    Some(name.split_at(at))
}

pub fn parent_symbol(symbol: &str) -> Option<&str> {
    split(symbol)?.0
}

pub fn is_gcc_body(symbol: &str) -> bool {
    symbol.contains(GCC_BODY)
}
