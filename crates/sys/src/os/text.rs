//! Text without an allocator.

use core::ffi::CStr;
use core::fmt::{self, Write};

/// Up to `N - 1` bytes and a NUL. What does not fit is cut off.
#[derive(Clone)]
pub struct Text<const N: usize> {
    bytes: [u8; N],
    length: usize,
}

// SAFETY: zeros are the empty text.
unsafe impl<const N: usize> bytemuck::Zeroable for Text<N> {}

impl<const N: usize> Default for Text<N> {
    fn default() -> Self {
        Self::new()
    }
}

impl<const N: usize> Text<N> {
    pub const fn new() -> Self {
        Self { bytes: [0; N], length: 0 }
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        let mut text = Self::new();
        text.push(bytes);
        text
    }

    pub fn format(arguments: fmt::Arguments) -> Self {
        let mut text = Self::new();
        text.append(arguments);
        text
    }

    pub fn append(&mut self, arguments: fmt::Arguments) {
        let _ = self.write_fmt(arguments);
    }

    pub fn push(&mut self, bytes: &[u8]) {
        for (to, from) in self.bytes.iter_mut().take(N - 1).skip(self.length).zip(bytes) {
            *to = *from;
            self.length += 1;
        }
    }

    /// Replaces the content with what `fill` writes, which returns its length.
    pub fn fill(&mut self, fill: impl FnOnce(&mut [u8]) -> Option<usize>) -> Option<()> {
        let length = fill(&mut self.bytes[..N - 1]);
        self.length = length.unwrap_or(0).min(N - 1);
        self.bytes.iter_mut().skip(self.length).for_each(|byte| *byte = 0);
        length.map(drop)
    }

    pub fn end_line(&mut self) {
        self.length = self.length.min(N - 2);
        self.push(b"\n");
    }

    pub fn bytes(&self) -> &[u8] {
        self.bytes.get(..self.length).unwrap_or_default()
    }

    pub fn as_c_str(&self) -> &CStr {
        CStr::from_bytes_until_nul(&self.bytes).unwrap_or_default()
    }
}

impl<const N: usize> Write for Text<N> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(text.as_bytes());
        Ok(())
    }
}

/// Shows a name from outside on a terminal.
pub struct Lossy<'bytes>(pub &'bytes [u8]);

impl fmt::Display for Lossy<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut letters =
            self.0.utf8_chunks().flat_map(|chunk| chunk.valid().chars().chain(chunk.invalid().first().map(|_| '?')));
        letters.try_for_each(|letter| out.write_char(if letter.is_control() { '?' } else { letter }))
    }
}
