//! From the names that compilers write to the names that people read.

pub mod cpp;
mod cython;
mod fortran;
mod outlined;
mod rust;
#[cfg(test)]
mod tests;

use crate::{Outlined, SourceFrame};
pub use fortran::is_main_program;
pub use outlined::{is_gcc_body, parent_symbol};
use std::fmt;

/// Longer names are shown as they are: a short mangled name can stand for an exponentially long one.
const MAX_DEMANGLED_BYTES: usize = 1 << 18;

/// Suffixes of the copies that optimizers make. Each may be followed by a number.
const CLONE_KINDS: [&str; 9] =
    ["constprop", "isra", "part", "cold", "lto_priv", "llvm", "localalias", "specialized", "__uniq"];

/// The language of the unit that holds the code, as far as it matters for names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    #[default]
    Unknown,
    /// C or assembly: names have no scopes.
    Flat,
    Fortran,
    /// C++, Rust and others.
    Scoped,
}

struct Name {
    short: String,
    full: String,
}

impl Name {
    fn plain(name: String) -> Name {
        Name { full: name.clone(), short: name }
    }
}

/// A frame with the names that a symbol gives.
pub fn frame(linkage_name: &str, language: Language) -> SourceFrame {
    let symbol = without_clone_suffixes(&fortran::as_written(linkage_name));
    let (name, outlined) = match outlined::split(&symbol) {
        Some((Some(parent), suffix)) => {
            let parent = demangle(parent, language);
            let name = Name { short: format!("{}{suffix}", parent.short), full: format!("{}{suffix}", parent.full) };
            (name, Some(Outlined { parent: Some(parent.short) }))
        }
        Some((None, _)) => (Name::plain(symbol.clone()), Some(Outlined { parent: None })),
        None => (demangle(&symbol, language), None),
    };
    let linkage_name = linkage_name.to_owned();
    SourceFrame { function: name.short, full_name: name.full, linkage_name, outlined, ..SourceFrame::default() }
}

/// The names that a symbol gives where there is no module to ask, as for a GPU kernel.
pub fn frame_of_symbol(symbol: &str) -> SourceFrame {
    frame(symbol, Language::Unknown)
}

/// Puts an outlined body under a parent that is known better than its symbol tells.
pub fn set_parent(frame: &mut SourceFrame, parent: &str) {
    if let Some(Outlined { parent: Some(old) }) = &mut frame.outlined {
        frame.function.replace_range(..old.len(), parent);
        parent.clone_into(old);
    }
}

/// Whether the symbol itself tells the function's scope.
pub fn is_mangled(symbol: &str) -> bool {
    ["_Z", "_R", "__pyx_"].iter().any(|prefix| symbol.starts_with(prefix))
        || fortran::qualified(&fortran::as_written(symbol), Language::Fortran).is_some()
}

/// A name from the DWARF, without what the compiler has added to the user's.
pub fn as_declared(name: String, language: Language) -> String {
    if language == Language::Fortran && outlined::split(&name).is_none() {
        fortran::as_declared(&name).to_owned()
    } else {
        name
    }
}

/// Whether a symbol belongs to an OpenMP runtime, which matters where that is linked statically.
pub fn is_runtime_symbol(linkage_name: &str) -> bool {
    const PREFIXES: [&str; 8] = ["__kmp", "___kmp", "kmp_", "KMPNativeAffinity", "GOMP_", "gomp_", "__ompt", "ompt_"];
    let outermost = match linkage_name.strip_prefix("_Z") {
        Some(mangled) => {
            mangled.trim_start_matches(['Z', 'N', 'K', 'L']).trim_start_matches(|c: char| c.is_ascii_digit())
        }
        None => linkage_name,
    };
    // Intel's compiler puts static functions in a namespace `_INTERNAL` and eight hexadecimal digits.
    let outermost = match outermost.strip_prefix("_INTERNAL").and_then(|rest| rest.get(8..)) {
        Some(rest) => rest.trim_start_matches(|c: char| c.is_ascii_digit()),
        None => outermost,
    };
    PREFIXES.iter().any(|prefix| outermost.starts_with(prefix)) && outlined::split(linkage_name).is_none()
}

fn demangle(symbol: &str, language: Language) -> Name {
    if let Some(name) = rust::demangle(symbol) {
        return name;
    }
    // What is left after a dot is a variant (`.avx2`), or a number that makes a local name unique (`inner.0`).
    let mut pieces = symbol.split('.');
    let base = pieces.next().unwrap_or_default();
    let variant: String = pieces.filter(|piece| !is_number(piece)).flat_map(|piece| [".", piece]).collect();
    // Cython's output is also compiled as C++.
    let cpp = cpp::demangle(base).map(|name| cython::demangle(&name.short).unwrap_or(name));
    match cpp.or_else(|| cython::demangle(base)).or_else(|| fortran::demangle(base, language).map(Name::plain)) {
        Some(name) => Name { short: name.short + &variant, full: name.full + &variant },
        None if base.is_empty() => Name::plain(symbol.to_owned()),
        None => Name::plain(format!("{base}{variant}")),
    }
}

fn without_clone_suffixes(symbol: &str) -> String {
    let mut pieces = symbol.split('.').peekable();
    let mut kept: Vec<&str> = pieces.next().into_iter().collect();
    while let Some(piece) = pieces.next() {
        // Rust writes `::` as `..`, and a module may be called `part`.
        if CLONE_KINDS.contains(&piece) && pieces.peek() != Some(&"") {
            pieces.next_if(|next| is_number(next));
        } else {
            kept.push(piece);
        }
    }
    kept.join(".")
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Text that refuses to grow past [`MAX_DEMANGLED_BYTES`].
#[derive(Default)]
struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_DEMANGLED_BYTES { Err(fmt::Error) } else { Ok(()) }
    }
}

/// The text after the bracket that closes the one `text` starts with.
fn after_brackets(text: &str, open: char, close: char) -> &str {
    let mut depth = 0;
    for (at, character) in text.char_indices() {
        let is_arrow = character == '>' && text[..at].ends_with('-');
        depth += i32::from(character == open) - i32::from(character == close && !is_arrow);
        if depth == 0 {
            return &text[at + character.len_utf8()..];
        }
    }
    ""
}
