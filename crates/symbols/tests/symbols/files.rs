//! Finding binaries and debug files, refusing those of another build, and storing them.

use crate::program::{Program, identify};
use omprun_symbols::{Module, ModuleId, Search, Status, store};
use std::fs;
use tempfile::TempDir;

const DETACH: &str = "objcopy --only-keep-debug --compress-debug-sections app info && strip app";

fn build(flags: &str) -> Program {
    Program::build(&format!("gcc -g -O2 -fopenmp {flags}"), "constructs.c")
}

#[test]
fn a_debug_file_is_found_by_build_id() {
    let program = build("");
    let expected = program.chains(&program.open());
    program.run(DETACH);
    assert_eq!(program.open().status(), Status::Stripped);
    let hex: String = program.id.build_id.iter().map(|byte| format!("{byte:02x}")).collect();
    let (first, rest) = hex.split_at(2);
    program.run(&format!("mkdir -p tree/.build-id/{first} && mv info tree/.build-id/{first}/{rest}.debug"));
    assert!(program.chains(&program.open_with(&program.path("tree"))) == expected);

    program.run("rm app");
    let module = program.open_with(&program.path("tree"));
    assert_eq!(module.status(), Status::Lines);
    assert_eq!(module.resolve(program.symbol("solve").start)[0].line, program.line("declares solve"));
}

#[test]
fn a_debug_link_is_followed_if_its_checksum_matches() {
    let mut program = build("-Wl,--build-id=none");
    let expected = program.chains(&program.open());
    program.run(&format!("{DETACH} && objcopy --add-gnu-debuglink=info app"));
    program.id = identify(&program.id.path);
    assert!(program.chains(&program.open()) == expected);
    program.run("mkdir .debug && mv info .debug");
    assert!(program.chains(&program.open()) == expected);
    program.run("echo >> .debug/info");
    assert_eq!(program.open().status(), Status::Stripped);
}

#[test]
fn a_rebuilt_binary_is_not_read_but_a_copy_of_the_old_one_is() {
    for flags in ["", "-Wl,--build-id=none"] {
        let program = build(flags);
        let expected = program.chains(&program.open());
        program.run(&format!("mkdir flat && cp -p app flat && gcc -g -fopenmp {flags} constructs.c -o app"));
        program.run("mkdir -p \"root/$PWD\" new && cp -p flat/app \"root/$PWD\" && cp -p app new");

        let module = program.open_with(&program.path("new"));
        let address = program.symbol("solve").start;
        assert_eq!(module.status(), Status::Rebuilt);
        assert_eq!(module.resolve(address)[0].function, format!("app+{address:#x}"));
        assert_eq!(module.calls_runtime(address), None);
        for folder in ["flat", "root"] {
            assert!(program.chains(&program.open_with(&program.path(folder))) == expected, "{flags} {folder}");
        }
    }
}

#[test]
fn the_time_stamp_matters_only_without_a_build_id() {
    for (flags, status) in [("", Status::Lines), ("-Wl,--build-id=none", Status::Rebuilt)] {
        let program = build(flags);
        program.run("touch -d 2001-01-01 app");
        assert_eq!(program.open().status(), status);
    }
}

#[test]
fn a_split_unit_of_another_build_is_not_read() {
    let program = build("-gsplit-dwarf");
    program.run("mv app old && gcc -g -gsplit-dwarf -fopenmp -Douter=renamed constructs.c -o app && mv old app");
    let frames = program.frames();
    assert!(frames.iter().all(|frame| !frame.inlined));
    assert!(frames.iter().any(|frame| frame.function == "solve" && frame.line == program.line("declares solve")));
}

#[test]
fn stored_files_resolve_the_same_when_the_originals_are_gone() {
    let link = format!("{DETACH} && objcopy --add-gnu-debuglink=info app");
    for (flags, after, file_count) in [
        ("", "true", 1),
        ("", &link, 2),
        ("-Wl,--build-id=none", &link, 2),
        ("-gsplit-dwarf", "true", 2),
        ("-gsplit-dwarf -gdwarf-4", "dwp -o app.dwp *.dwo && rm *.dwo", 2),
    ] {
        let mut program = build(flags);
        let expected = program.chains(&program.open());
        program.run(after);
        program.id = identify(&program.id.path);
        let kept = TempDir::new().unwrap();
        assert_eq!(store(&program.id, &Search::default(), kept.path()).unwrap().len(), file_count, "{flags} {after}");
        fs::remove_dir_all(program.folder.path()).unwrap();
        assert_eq!(program.open().status(), Status::Missing);

        let search = Search { folders: vec![kept.path().to_owned()] };
        assert_eq!(store(&program.id, &search, kept.path()).unwrap().len(), file_count, "storing again");
        assert!(program.chains(&program.open_with(kept.path())) == expected, "{flags} {after}");
    }
}

#[test]
fn a_failure_to_store_names_the_file() {
    let program = build("");
    let error = store(&program.id, &Search::default(), &program.source).unwrap_err();
    assert!(error.to_string().starts_with(&format!("cannot write {}", program.source.display())), "{error}");
}

#[test]
fn a_module_without_any_identity_matches_no_file() {
    let program = build("-Wl,--build-id=none");
    let id = ModuleId { path: program.id.path.clone(), ..ModuleId::default() };
    let search = Search { folders: vec![program.path("")] };
    assert_eq!(Module::open(&id, &search).status().quality(), 0);
    assert!(store(&id, &search, &program.path("stored")).unwrap().is_empty());
}
