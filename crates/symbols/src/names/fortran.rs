//! The symbols of gfortran, Flang and Intel Fortran.

use super::{Language, is_number};
use std::borrow::Cow;

pub fn is_main_program(symbol: &str) -> bool {
    matches!(symbol, "MAIN__" | "_QQmain")
}

/// The symbol without the parts that have a dot and are not the user's name for the procedure: the submodule in
/// `__field.impl_MOD_relax` and `field.impl_mp_relax_`, and the start of `master.0.legacy_`.
pub fn as_written(symbol: &str) -> Cow<'_, str> {
    let submodule = symbol.split_once('.').and_then(|(module, rest)| {
        let end = rest.find(if module.starts_with("__") { "_MOD_" } else { "_mp_" })?;
        (is_identifier(module) && is_identifier(&rest[..end])).then(|| format!("{module}{}", &rest[end..]))
    });
    submodule.map_or_else(|| without_master(symbol).into(), Cow::Owned)
}

/// The same for a name in the DWARF, where a submodule is the module `field.impl`.
pub fn as_declared(name: &str) -> &str {
    let name = without_master(name);
    name.split_once('.').filter(|(module, _)| !module.is_empty()).map_or(name, |(module, _)| module)
}

/// gfortran moves the code of a procedure that has an `ENTRY` into a function that each entry calls.
fn without_master(name: &str) -> &str {
    let numbered = name.strip_prefix("master.").and_then(|rest| rest.split_once('.'));
    let is_procedure = |rest: &str| rest.starts_with(|c: char| c.is_ascii_alphabetic());
    numbered.filter(|(number, rest)| is_number(number) && is_procedure(rest)).map_or(name, |(_, procedure)| procedure)
}

pub fn demangle(symbol: &str, language: Language) -> Option<String> {
    if is_main_program(symbol) {
        return Some("MAIN".to_owned());
    }
    // A C function may end in an underscore too.
    let external = || symbol.strip_suffix('_').filter(|name| language == Language::Fortran && !name.is_empty());
    qualified(symbol, language).or_else(|| external().map(str::to_owned))
}

/// `module::host::procedure`, if the symbol has such a form.
pub fn qualified(symbol: &str, language: Language) -> Option<String> {
    let path = match language {
        Language::Flat | Language::Scoped => flang(symbol).or_else(|| gfortran(symbol)),
        Language::Fortran | Language::Unknown => flang(symbol).or_else(|| gfortran(symbol)).or_else(|| intel(symbol)),
    }?;
    path.iter().all(|name| is_identifier(name)).then(|| path.join("::"))
}

fn gfortran(symbol: &str) -> Option<Vec<&str>> {
    let (module, procedure) = symbol.strip_prefix("__")?.split_once("_MOD_")?;
    Some(vec![module, procedure])
}

/// Capitals tag the names: `M` a module, `S` a submodule, which is not shown, `F` a host procedure and `P` the procedure itself.
fn flang(symbol: &str) -> Option<Vec<&str>> {
    let tagged = symbol.strip_prefix("_Q")?.strip_prefix(['M', 'F', 'P'])?;
    // The main program is a host without a name.
    let names = tagged.split(['F', 'P']).filter_map(|name| name.split('S').next()).filter(|name| !name.is_empty());
    symbol.contains('P').then(|| names.collect::<Vec<_>>()).filter(|path| !path.is_empty())
}

fn intel(symbol: &str) -> Option<Vec<&str>> {
    let path: Vec<_> = symbol.strip_suffix('_')?.split("_IP_").flat_map(|name| name.splitn(2, "_mp_")).collect();
    let starts_with_letter = |name: &&str| name.starts_with(|c: char| c.is_ascii_lowercase());
    (path.len() > 1 && path.iter().all(starts_with_letter)).then_some(path)
}

/// Compilers put the user's names in lower case. gfortran's own helpers, such as `__copy_m_Grid`, are not.
fn is_identifier(name: &str) -> bool {
    let is_lower = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || matches!(byte, b'_' | b'$');
    name.starts_with("__") || (!name.is_empty() && name.bytes().all(is_lower))
}
