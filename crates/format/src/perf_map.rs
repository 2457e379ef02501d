//! A line of the map in which a JIT compiler names its code for `perf`.

use core::ops::Range;

/// `START SIZE NAME`, with hexadecimal numbers.
pub fn parse(line: &[u8]) -> Option<(Range<u64>, &[u8])> {
    let (start, rest) = number(line)?;
    let (size, name) = number(rest)?;
    Some((start..start.checked_add(size)?, name.trim_ascii())).filter(|(_, name)| !name.is_empty())
}

fn number(text: &[u8]) -> Option<(u64, &[u8])> {
    let text = text.trim_ascii_start();
    let (digits, rest) = text.split_at_checked(text.iter().position(u8::is_ascii_whitespace)?)?;
    let digits = str::from_utf8(digits.strip_prefix(b"0x").unwrap_or(digits)).ok()?;
    Some((u64::from_str_radix(digits, 16).ok()?, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lines_of_python_and_java_are_read_and_broken_ones_are_not() {
        assert_eq!(parse(b"7f00 b py::step:/my sim.py"), Some((0x7f00..0x7f0b, &b"py::step:/my sim.py"[..])));
        assert_eq!(parse(b"0x00007f00 0x0000010 int A.f()\r"), Some((0x7f00..0x7f10, &b"int A.f()"[..])));
        for line in ["", "7f00", "7f00 10 ", "7f00 size name", "ffffffffffffffff 2 name"] {
            assert_eq!(parse(line.as_bytes()), None, "{line}");
        }
    }
}
