//! Text that others wrote.

use std::path::Path;
use std::{fs, io};

/// A file's bytes as UTF-8, or as the UTF-16 that a byte order mark announces. A bad byte becomes U+FFFD.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

pub fn read_text(path: impl AsRef<Path>) -> io::Result<String> {
    fs::read(path).map(|bytes| decode(&bytes))
}

/// Spells out the characters that would move the cursor, start an escape sequence or reorder the line.
pub fn clean(text: &str) -> String {
    let is_unsafe = |it: char| it.is_control() || matches!(it, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut clean = String::with_capacity(text.len());
    text.chars().for_each(|it| if is_unsafe(it) { clean.extend(it.escape_default()) } else { clean.push(it) });
    clean
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_is_dropped_and_a_bad_byte_spoils_only_itself() {
        assert_eq!(decode("\u{feff}größe = 1".as_bytes()), "größe = 1");
        assert_eq!(decode(b"// caf\xe9\nint x;"), "// caf\u{fffd}\nint x;");
    }

    #[test]
    fn utf_16_with_a_byte_order_mark_is_read_in_both_orders() {
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            let bytes: Vec<_> = "\u{feff}größe = 1\r\n".encode_utf16().flat_map(order).collect();
            assert_eq!(decode(&bytes), "größe = 1\r\n");
        }
    }
}
