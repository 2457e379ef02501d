//! Finding binaries and debug files, refusing those of another build, and storing them.

use crate::program::{Program, identify};
use omprun_symbols::{Module, ModuleId, Search, SourceFrame, Status, store};
use std::collections::BTreeSet;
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
    assert_eq!(program.open().status(), Status::DebugFileMissing { name: "info".into(), has_symbols: false });
}

#[test]
fn a_supplement_is_found_in_both_forms_and_missed_if_it_is_of_another_build() {
    for dwz in ["dwz", "dwz -5"] {
        let program = build("");
        let expected = program.chains(&program.open());
        program.run(&format!("cp app twin && {dwz} -m common app twin"));
        assert!(program.chains(&program.open()) == expected, "{dwz}");
        let kept = TempDir::new().unwrap();
        assert_eq!(store(&program.id, &Search::default(), kept.path()).unwrap().len(), 2);

        program.run(&format!("gcc -g -fopenmp -Douter=renamed constructs.c -o a && cp a b && {dwz} -m common a b"));
        let module = program.open();
        let solve = &module.resolve(program.symbol("solve").start)[0];
        assert_eq!((&*solve.function, solve.line), ("solve", program.line("declares solve")));
        assert_eq!(solve.file.as_deref(), program.source.to_str());
        assert_eq!(module.status(), Status::PartMissing("common".into()));
        assert!(program.chains(&program.open_with(kept.path())) == expected, "{dwz}");
    }
}

#[test]
fn packed_symbols_name_a_stripped_binary() {
    let program = build("-g0");
    let expected = program.chains(&program.open());
    program.run("objcopy --only-keep-debug app mini && xz mini && strip app && cp app bare");
    program.run("objcopy --add-section .gnu_debugdata=mini.xz app");
    assert_eq!(program.open().status(), Status::SymbolsOnly);
    assert!(program.chains(&program.open()) == expected);
    assert_eq!(store(&program.id, &Search::default(), &program.path("kept")).unwrap().len(), 1);
    program.run("cp app gone && objcopy --add-gnu-debuglink=gone app && rm gone");
    assert_eq!(program.open().status(), Status::DebugFileMissing { name: "gone".into(), has_symbols: true });
    program.run("truncate -s -40 mini.xz && objcopy --add-section .gnu_debugdata=mini.xz bare app");
    assert_eq!(program.open().status(), Status::Stripped);
}

#[test]
fn a_missing_split_unit_is_named() {
    let program = build("-gsplit-dwarf");
    program.run("mkdir moved && mv *.dwo moved");
    let missing = Status::PartMissing(program.path("app-constructs.dwo").to_str().unwrap().into());
    let module = program.open();
    module.resolve(program.symbol("solve").start);
    assert_eq!((module.status(), program.open().status_of_all_files()), (missing.clone(), missing));
    assert_eq!(program.open_with(&program.path("moved")).status_of_all_files(), Status::Lines);
}

#[test]
fn a_library_without_a_path_is_found_by_its_build_id() {
    let mut program = build("");
    let expected = program.chains(&program.open());
    program.run("mkdir whole apart && cp app whole/any && gcc -g -fopenmp constructs.c -o whole/another");
    program.run(&format!("{DETACH} && mv info apart/a && mv app apart/b"));
    for path in ["/tmp/plugin.so (deleted)", "/memfd:plugin (deleted)", "/proc/self/fd/1"] {
        program.id.path = path.into();
        assert_eq!(program.open().status(), Status::Missing, "{path}");
        for folder in ["whole", "apart"] {
            let chains = program.chains(&program.open_with(&program.path(folder)));
            // Code without a symbol is named after the module's path.
            let is_same = |(found, expected): (&Vec<_>, &Vec<SourceFrame>)| {
                found == expected || expected[0].linkage_name.is_empty()
            };
            assert!(chains.iter().zip(&expected).all(is_same), "{path} in {folder}");
        }
    }
}

#[test]
fn a_source_path_that_is_not_utf_8_keeps_its_bytes() {
    let mut program = build("");
    program.run(r#"d=$(printf 'caf\351') && mkdir $d && cp constructs.c $d && cd $d && gcc -g -O2 -fopenmp constructs.c -o ../app"#);
    program.id = identify(&program.id.path);
    let files = program.frames().into_iter().flat_map(|frame| [frame.file, frame.function_file]).flatten();
    assert_eq!(BTreeSet::from_iter(files), [program.path(r"caf\xe9/constructs.c").to_str().unwrap().into()].into());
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
