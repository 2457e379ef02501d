//! Rust symbols, in both of rustc's manglings.

use super::{Bounded, Name, after_brackets};
use std::fmt::Write;

pub(super) fn demangle(symbol: &str) -> Option<Name> {
    if !symbol.starts_with("_R") && !has_legacy_hash(symbol) {
        return None;
    }
    let mut full = Bounded::default();
    write!(full, "{:#}", rustc_demangle::try_demangle(symbol).ok()?).ok()?;
    Some(Name { short: shorten(&full.0), full: full.0 })
}

/// The hash is all that tells the older mangling from that of a C++ name.
fn has_legacy_hash(symbol: &str) -> bool {
    symbol.rsplit_once("17h").is_some_and(|(_, hash)| hash.as_bytes().get(16) == Some(&b'E'))
}

fn shorten(full: &str) -> String {
    let path = without_trait(full);
    let mut short = String::new();
    let mut rest = path.as_str();
    while let Some(at) = rest.find('<') {
        short.push_str(rest[..at].trim_end_matches("::"));
        let after = after_brackets(&rest[at..], '<', '>');
        short.push_str(if rest[at..].starts_with("<impl ") { "::{impl}" } else { "<...>" });
        rest = after;
    }
    (short + rest).replace("{{closure}}", "{closure}")
}

/// `<Type as Trait>::method` and `<Type>::method` become `Type::method`.
fn without_trait(full: &str) -> String {
    if !full.starts_with('<') {
        return full.to_owned();
    }
    let method = after_brackets(full, '<', '>');
    let inside = full[1..full.len() - method.len()].strip_suffix('>').unwrap_or_default();
    let is_outermost = |&at: &usize| {
        inside[..at].matches('<').count() + inside[..at].matches("->").count() == inside[..at].matches('>').count()
    };
    let type_end = inside.match_indices(" as ").map(|(at, _)| at).find(is_outermost).unwrap_or(inside.len());
    format!("{}{method}", &inside[..type_end])
}
