//! Whatever is at a module's path, lookups end and give at least an address.

use crate::program::Program;
use object::{Object, ObjectSection};
use omprun_symbols::{Module, ModuleId, Search, Status};
use std::fs;

#[test]
fn what_is_not_an_elf_file_gives_addresses() {
    let program = Program::build("gcc -g -fopenmp", "constructs.c");
    program.run("mkfifo fifo && mkdir folder && touch empty && head -c 5000 app > cut && ln -s loop loop");
    for name in ["fifo", "folder", "empty", "cut", "loop", "constructs.c"] {
        let id = ModuleId { path: program.path(name), ..ModuleId::default() };
        let module = Module::open(&id, &Search { folders: vec![program.path("")] });
        assert!(matches!(module.status(), Status::Malformed(_)), "{name}: {:?}", module.status());
        assert_eq!(module.body(0x1200).function, format!("{name}+0x1200"));
    }
}

#[test]
fn damaged_dwarf_leaves_the_symbols_and_is_reported() {
    let program = Program::build("gcc -g -fopenmp", "constructs.c");
    program.run("objcopy --update-section .debug_info=constructs.c app");
    let module = program.open();
    assert_eq!(module.resolve(program.symbol("solve").start)[0].function, "solve");
    assert!(matches!(module.status(), Status::Malformed(_)));
}

#[test]
fn random_damage_never_breaks_a_lookup() {
    let program = Program::build("g++ -g -O2 -fopenmp", "constructs.c");
    let original = fs::read(&program.id.path).unwrap();
    let elf = object::File::parse(&*original).unwrap();
    let mut regions: Vec<_> = elf.sections().filter_map(|it| it.file_range()).filter(|(_, size)| *size > 0).collect();
    regions.extend([(0, 64), (original.len() as u64 - 2048, 2048)]);
    let mut state = 1_u64;
    let mut random = |below: u64| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) % below
    };
    for (start, size) in regions.iter().cycle().take(regions.len() * 20) {
        let mut bytes = original.clone();
        for _ in 0..=random(8) {
            bytes[(start + random(*size)) as usize] = [0, 0xff, random(256) as u8][random(3) as usize];
        }
        fs::write(&program.id.path, bytes).unwrap();
        let module = program.open();
        for address in (program.text.start - 0x100..program.text.end).step_by(13) {
            assert!(!module.resolve(address).is_empty());
            module.calls_runtime(address);
            assert!(module.loops(address).iter().all(|it| (it.level as usize) < module.resolve(address).len()));
        }
        assert!(!format!("{:?}", module.status()).contains("the parser failed"));
    }
}
