//! The reader never panics, and every reference in what it returns resolves. `docs/format.md` says how to run this.

#![no_main]

use omprun_format::read::{Builder, Extent, parse};

fn check(file: &[u8]) {
    let Ok(profile) = parse(file, Extent::Whole) else { return };
    let resolves = |thread, node| thread < profile.threads.len() as u64 && node < profile.nodes.len() as u64;
    assert!(profile.samples.iter().all(|it| resolves(it.thread, it.node)));
    assert!(profile.accounts.iter().all(|it| resolves(it.thread, it.node)));
    assert!(profile.barriers.iter().all(|it| resolves(it.thread, it.node)));
    assert!((0..).zip(&profile.nodes).all(|(position, node)| node.parent.is_none_or(|parent| parent < position)));
    for log in &profile.timeline.threads {
        let nodes = log.stays(0..u64::MAX).map(|it| it.node).chain(log.instances(0..u64::MAX).map(|it| it.node));
        assert!(nodes.into_iter().all(|node| resolves(0, log.nodes[node as usize].into())));
    }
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
