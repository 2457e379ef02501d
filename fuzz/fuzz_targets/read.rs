//! The reader never panics, and every reference in what it returns resolves. `docs/format.md` says how to run this.

#![no_main]

use omprun_format::read::{Builder, from_bytes};

fn check(file: &[u8]) {
    let Ok(profile) = from_bytes(file) else { return };
    let resolves = |thread, node| thread < profile.threads.len() as u64 && node < profile.nodes.len() as u64;
    assert!(profile.samples.iter().all(|it| resolves(it.thread, it.node)));
    assert!(profile.accounts.iter().all(|it| resolves(it.thread, it.node)));
    assert!(profile.barriers.iter().all(|it| resolves(it.thread, it.node)));
    assert!((0..).zip(&profile.nodes).all(|(position, node)| node.parent.is_none_or(|parent| parent < position)));
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    check(bytes);
    // Checksums stop nearly every changed file at the door, so the input is also taken as well-formed records.
    let mut file = Builder::default();
    for record in bytes.split(|&byte| byte == 0xff) {
        if let Some((&kind, words)) = record.split_first() {
            let word = |&byte: &u8| if byte < 0x80 { byte.into() } else { u64::MAX >> (byte % 64) };
            file.record(kind.into(), words.iter().take(64).map(word).collect::<Vec<_>>());
        }
    }
    check(&file.journal());
});
