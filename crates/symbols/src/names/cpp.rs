//! C++ names, shortened so that a mangled symbol and a path through the DWARF give the same text.

use super::{Bounded, MAX_DEMANGLED_BYTES, Name, after_brackets};
use cpp_demangle::{DemangleNodeType, DemangleOptions, DemangleWrite, Symbol};
use std::fmt;

const CALL_OPERATOR: &str = "operator()";

pub(super) fn demangle(mangled: &str) -> Option<Name> {
    if !mangled.starts_with("_Z") {
        return None;
    }
    let mut full = Bounded::default();
    Symbol::new(mangled).ok()?.structured_demangle(&mut full, &DemangleOptions::new()).ok()?;
    let target = thunk_target(mangled);
    let mut outline = Outline::default();
    let options = DemangleOptions::new().no_params().no_return_type();
    Symbol::new(target.as_deref().unwrap_or(mangled)).ok()?.structured_demangle(&mut outline, &options).ok()?;
    // Tables, guards and the wrappers of thread-local variables are described in words.
    let is_special = target.is_none() && mangled[2..].starts_with(['T', 'G']);
    Some(Name { short: if is_special { outline.text } else { shorten(&outline.text) }, full: full.0 })
}

/// The function that a thunk (`_ZThn8_…`, `_ZTv0_n24_…`) adjusts `this` for.
fn thunk_target(mangled: &str) -> Option<String> {
    let rest = mangled.strip_prefix("_ZT")?.strip_prefix(['h', 'v'])?;
    Some(format!("_Z{}", rest.trim_start_matches(|c: char| c.is_ascii_digit() || matches!(c, 'n' | '_'))))
}

/// Takes the demangler's output with `...` for template arguments, whose brackets need not balance.
#[derive(Default)]
struct Outline {
    text: String,
    /// How many open nodes are, or are inside, template arguments.
    hidden_depth: usize,
    seen_bytes: usize,
}

impl DemangleWrite for Outline {
    fn push_demangle_node(&mut self, node: DemangleNodeType) {
        if self.hidden_depth > 0 {
            self.hidden_depth += 1;
        } else if node == DemangleNodeType::TemplateArgs {
            self.text.push_str("...");
            self.hidden_depth = 1;
        }
    }

    fn write_string(&mut self, text: &str) -> fmt::Result {
        if self.hidden_depth == 0 {
            self.text.push_str(text);
        }
        self.seen_bytes += text.len();
        if self.seen_bytes > MAX_DEMANGLED_BYTES { Err(fmt::Error) } else { Ok(()) }
    }

    fn pop_demangle_node(&mut self) {
        self.hidden_depth = self.hidden_depth.saturating_sub(1);
    }
}

/// Drops what enclosing functions add (return types, parameters, qualifiers), anonymous namespaces and ABI tags.
fn shorten(outline: &str) -> String {
    let outline = outline.replace("(anonymous namespace)::", "");
    let mut path = String::new();
    let mut rest = outline.as_str();
    while !rest.is_empty() {
        let (component, after) = split_component(rest);
        path = join(&path, &component);
        rest = skip_decorations(after);
        if let Some(next) = rest.strip_prefix("::") {
            rest = next;
        } else if !rest.is_empty() {
            // So far this was the return type of an enclosing function template.
            path.clear();
            rest = rest.trim_start_matches([' ', '*', '&']);
        }
    }
    if path.is_empty() { outline } else { path }
}

/// Splits off one name with its template arguments. Takes at least one character.
fn split_component(text: &str) -> (String, &str) {
    let (mut name, mut rest) = if text.starts_with('{') {
        let rest = after_brackets(text, '{', '}');
        let whole = &text[..text.len() - rest.len()];
        let number = whole.rsplit_once('#').filter(|_| whole.starts_with("{lambda"));
        (number.map_or_else(|| whole.to_owned(), |(_, number)| format!("{{lambda#{number}")), rest)
    } else {
        let first = text.chars().next().map_or(0, char::len_utf8);
        let word_end = || text[first..].find([':', '(', '[', '<', ' ', '*', '&']).map_or(text.len(), |at| at + first);
        let (name, rest) = text.split_at(operator_length(text).unwrap_or_else(word_end));
        (name.to_owned(), rest)
    };
    while rest.starts_with("[abi:") {
        rest = after_brackets(rest, '[', ']');
    }
    // The mangling's abbreviations, such as that of `std::basic_istream<char, …>`, arrive with their arguments.
    if rest.starts_with('<') || rest.starts_with(" <") {
        name = with_arguments(&name);
        rest = after_brackets(rest.trim_start(), '<', '>');
    }
    (name, rest)
}

fn skip_decorations(mut text: &str) -> &str {
    loop {
        if text.starts_with('(') {
            text = after_brackets(text, '(', ')');
        } else if let Some(rest) = [" const", " volatile", " &&", " &"].iter().find_map(|word| {
            text.strip_prefix(word).filter(|rest| !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_'))
        }) {
            text = rest;
        } else {
            return text;
        }
    }
}

/// The length of the operator's name that `text` starts with, without template arguments.
fn operator_length(text: &str) -> Option<usize> {
    let rest = text.strip_prefix("operator")?;
    let fixed = ["()", "[]", "<=>", "<<=", "<<", "<=", "<"].iter().find(|symbol| rest.starts_with(**symbol));
    let length = match fixed {
        Some(symbol) => symbol.len(),
        // A conversion, an allocation function or a literal suffix.
        None if rest.starts_with([' ', '"']) => {
            [rest.find(['(', '<']), rest.find("[abi:")].into_iter().flatten().min().unwrap_or(rest.len())
        }
        None => rest.find(|c| !"+-*/%^&|~!=>,".contains(c)).unwrap_or(rest.len()),
    };
    (length > 0).then_some("operator".len() + length)
}

fn with_arguments(name: &str) -> String {
    format!("{name}{}<...>", if name.ends_with('<') { " " } else { "" })
}

/// Shortens one unqualified name from the DWARF.
pub fn shorten_unqualified(name: &str) -> String {
    let end = operator_length(name).or(name.find('<').filter(|&at| at > 0)).unwrap_or(name.len());
    if name[end..].contains('<') { with_arguments(&name[..end]) } else { name.to_owned() }
}

/// Qualifies a name. A lambda's call operator goes by the name of the lambda.
pub fn join(scope: &str, name: &str) -> String {
    let (outer, innermost) = scope.split_at(scope.rfind("::").map_or(0, |at| at + 2));
    // Clang calls the closure types of functions with internal linkage `$_0`, `$_1`, and so on.
    let clang_number = innermost.strip_prefix("$_").and_then(|number| number.parse::<u32>().ok());
    match clang_number {
        _ if scope.is_empty() => name.to_owned(),
        Some(number) if name.starts_with(CALL_OPERATOR) => format!("{outer}{{lambda#{}}}", u64::from(number) + 1),
        None if name.starts_with(CALL_OPERATOR) && innermost.starts_with("{lambda#") => scope.to_owned(),
        _ => format!("{scope}::{name}"),
    }
}
