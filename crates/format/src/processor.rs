//! What the library and the analyzer both know of a processor by its name.

pub fn cache_line_bytes(cpu_model: &[u8]) -> u64 {
    if cpu_model == b"Fujitsu A64FX" { 256 } else { 64 }
}
