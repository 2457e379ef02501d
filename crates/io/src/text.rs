//! Text that others wrote.

/// Spells out the characters that would move the cursor, start an escape sequence or reorder the line.
pub fn clean(text: &str) -> String {
    let is_unsafe = |it: char| it.is_control() || matches!(it, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut clean = String::with_capacity(text.len());
    text.chars().for_each(|it| if is_unsafe(it) { clean.extend(it.escape_default()) } else { clean.push(it) });
    clean
}
