//! The C names that Cython gives to the functions of a `.pyx` file.
//!
//! `__pyx_pf_4mesh_6smooth_4Grid_2relax` is `relax` in the class `Grid` of the module `mesh.smooth`. Each scope follows
//! its length, and the number before a `def` function's name only makes it unique.

use super::Name;

/// The short name begins at the class, or else at the module.
pub(super) fn demangle(symbol: &str) -> Option<Name> {
    // The instances of a function with fused types share a name, as those of a template do.
    let symbol = match symbol.strip_prefix("__pyx_fuse_") {
        Some(instance) => &instance[instance.find("__pyx_")?..],
        None => symbol,
    };
    let (kind, mut rest) = symbol.strip_prefix("__pyx_")?.split_once('_')?;
    // A `cdef` function; a `def` function's body and its wrapper; a generator's body.
    let is_numbered = ["f", "pf", "pw", "gb"].contains(&kind).then_some(kind != "f")?;
    let mut path = Vec::new();
    while let Some((scope, after)) = split_scope(rest).filter(|(scope, after)| {
        path.is_empty() || !is_numbered || split_scope(after).is_some() || is_last_scope(kind, scope, after)
    }) {
        path.push(scope);
        rest = after;
    }
    let first_shown = path.iter().position(|scope| is_class(scope)).or(path.len().checked_sub(1))?;
    path.push(Some(rest.trim_start_matches(|c: char| c.is_ascii_digit())).filter(|name| !name.is_empty())?);
    Some(Name { short: path[first_shown..].join("."), full: path.join(".") })
}

fn split_scope(text: &str) -> Option<(&str, &str)> {
    let (length, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    let (scope, rest) = rest.split_at_checked(length.parse().ok()?)?;
    Some((scope, rest.strip_prefix('_').filter(|rest| !rest.is_empty())?))
}

/// `4find_node` may be the scope `find` and `node`, or the number 4 and `find_node`. Only a scope's first body has no
/// number, and the other bodies have even ones.
fn is_last_scope(kind: &str, scope: &str, name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_digit())
        || kind == "pf" && (scope.len() % 2 == 1 || is_class(scope) || name.starts_with('_'))
}

fn is_class(scope: &str) -> bool {
    scope.trim_start_matches('_').starts_with(|c: char| c.is_ascii_uppercase())
}
