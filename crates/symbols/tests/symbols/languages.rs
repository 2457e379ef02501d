//! Names, lines, inline chains and pragma lines, by language and compiler.

use crate::program::Program;
use omprun_symbols::{SourceFrame, Status};
use std::collections::BTreeSet;

fn functions(frames: &[SourceFrame]) -> BTreeSet<&str> {
    frames.iter().map(|frame| frame.function.as_str()).collect()
}

fn parents(frames: &[SourceFrame]) -> BTreeSet<&str> {
    frames.iter().filter_map(|frame| frame.outlined.as_ref()?.parent.as_deref()).collect()
}

fn assert_bodies_are_at_their_pragmas(program: &Program, compiler: &str) {
    // The runtime is never given Clang's inner `_debug__` functions, nor the cold part of a body.
    let is_body = |name: &str| {
        ["._omp_fn.", ".omp_outlined", ".omp_task_entry."].iter().any(|marker| name.contains(marker))
            && !["_debug__", ".cold", "reduction"].iter().any(|marker| name.contains(marker))
    };
    let module = program.open();
    let mut lines = BTreeSet::new();
    for (name, range) in program.symbols.iter().filter(|(name, _)| is_body(name)) {
        let body = module.body(range.start);
        assert!(body.outlined.is_some(), "{compiler}: {name}");
        assert_eq!(body.file.as_deref(), program.source.to_str(), "{compiler}: {name}");
        lines.insert(body.line);
    }
    assert_eq!(lines, program.lines("body"), "{compiler}");
}

fn assert_inline_chain(program: &Program, compiler: &str) {
    let expected = [
        ("solve", program.line("solve calls outer"), false),
        ("outer", program.line("outer calls inner"), true),
        ("inner", program.line("inner calls use"), true),
    ];
    let module = program.open();
    let chains = program.chains(&module);
    let chain = chains.iter().find(|chain| chain.iter().map(|it| (&*it.function, it.line, it.inlined)).eq(expected));
    let chain = chain.unwrap_or_else(|| panic!("{compiler}: no chain {expected:?}"));
    assert_eq!(chain[0].function_line, program.line("declares solve"), "{compiler}");
    assert_eq!(chain[2].function_line, program.line("declares inner"), "{compiler}");
    for frame in chain {
        assert_eq!(frame.file.as_deref(), program.source.to_str(), "{compiler}");
        assert_eq!(frame.function_file, frame.file, "{compiler}");
    }
    assert_eq!(module.status(), Status::Lines);
}

#[test]
fn chains_and_pragma_lines_in_c_and_cpp() {
    for compiler in ["gcc", "g++", "clang-19", "clang++-19 -x c++"] {
        for level in ["-O0", "-O2"] {
            let compiler = format!("{compiler} -g -fopenmp {level}");
            let program = Program::build(&compiler, "constructs.c");
            assert_inline_chain(&program, &compiler);
            assert_bodies_are_at_their_pragmas(&program, &compiler);
            assert_eq!(parents(&program.frames()), ["solve"].into(), "{compiler}");
        }
    }
}

#[test]
fn chains_and_pragma_lines_in_every_form_of_dwarf() {
    for compiler in [
        "gcc -g -gdwarf-4",
        "gcc -g -gz",
        "gcc -g -no-pie",
        "gcc -g -gsplit-dwarf",
        "gcc -g -gsplit-dwarf -gdwarf-4",
        "g++ -g -flto",
        "clang-19 -g -gsplit-dwarf",
        "clang-19 -g -gdwarf-4 -ffunction-sections",
    ] {
        let program = Program::build(&format!("{compiler} -O2 -fopenmp"), "constructs.c");
        assert_inline_chain(&program, compiler);
        assert_bodies_are_at_their_pragmas(&program, compiler);
    }
}

#[test]
fn pragma_lines_with_minimal_debug_information() {
    for compiler in ["gcc -g1 -O2", "clang-19 -gline-tables-only -O0"] {
        let program = Program::build(&format!("{compiler} -fopenmp"), "constructs.c");
        assert_bodies_are_at_their_pragmas(&program, compiler);
    }
}

#[test]
fn cpp_names_agree_between_compilers_whether_inlined_or_not() {
    let expected = BTreeSet::from([
        "hidden",
        "ns::Box<...>::Box",
        "ns::Box<...>::operator()",
        "ns::Box<...>::operator< <...>",
        "ns::Box<...>::put",
        "ns::Box<...>::~Box",
        "ns::local",
        "solve",
        "solve::{lambda#1}",
        "solve::{lambda#2}",
        "std::vector<...>::push_back",
        "visit<...>",
    ]);
    for compiler in ["g++ -O0", "g++ -O0 -g", "g++ -O2 -g", "g++ -O2 -g -flto", "clang++-19 -O0", "clang++-19 -O2 -g"] {
        let program = Program::build(&format!("{compiler} -fopenmp"), "names.cc");
        let frames = program.frames();
        let found = functions(&frames);
        assert!(found.is_superset(&expected), "{compiler}: {:?} are not in {found:?}", &expected - &found);
        assert_eq!(parents(&frames), ["solve::{lambda#2}"].into(), "{compiler}");
        if compiler.contains("-g") {
            let lambda = frames.iter().find(|frame| frame.function == "solve::{lambda#1}").unwrap();
            assert_eq!(lambda.function_line, program.line("declares first"), "{compiler}");
        }
    }
}

#[test]
fn fortran_names_and_pragma_lines() {
    let expected = BTreeSet::from(["heat", "report", "solver::sweep", "solver::sweep::inner"]);
    for compiler in ["gfortran -g -O0", "gfortran -g -O2", "gfortran -g -O2 -flto"] {
        let program = Program::build(&format!("{compiler} -fopenmp"), "heat.f90");
        let frames = program.frames();
        assert!(functions(&frames).is_superset(&expected), "{compiler}: {:?}", functions(&frames));
        assert_eq!(parents(&frames), expected, "{compiler}");
        assert_bodies_are_at_their_pragmas(&program, compiler);
    }
}

#[test]
fn fortran_parents_match_their_functions_without_debug_information() {
    let frames = Program::build("gfortran -fopenmp", "heat.f90").frames();
    assert_eq!(parents(&frames), ["MAIN", "inner", "report_", "solver::sweep"].into());
    assert!(functions(&frames).is_superset(&parents(&frames)));
}

#[test]
fn fortran_submodules_and_entries_go_by_the_names_in_the_source() {
    for (flags, [inner, legacy, resume]) in [
        ("-g", ["field::advance::inner", "legacy", "resume"]),
        ("-g -O2", ["field::advance::inner", "legacy", "resume"]),
        ("", ["inner", "legacy_", "resume_"]),
    ] {
        let frames = Program::build(&format!("gfortran -fopenmp {flags}"), "submodule.f90").frames();
        assert_eq!(parents(&frames), ["field::advance", "field::helper", legacy].into(), "{flags}");
        let found = functions(&frames);
        assert!(found.is_superset(&["field::advance", "field::helper", inner, legacy, resume].into()), "{found:?}");
        assert!(!found.iter().any(|name| name.contains("master") || name.contains("impl")), "{found:?}");
    }
}

#[test]
fn functions_that_the_linker_discarded_describe_no_code() {
    let unused = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/symbols/programs/discarded.c");
    let names = "-DNAME=unused -DSECOND_NAME=unused_too";
    for (linker, compiler, joined) in [
        ("bfd", "gcc -ffunction-sections", "-include"),
        ("bfd", "clang-19", ""),
        ("gold", "gcc -ffunction-sections", "-include"),
        ("gold", "clang-19 -gdwarf-4", ""),
        ("lld", "gcc -gdwarf-4", ""),
        ("lld", "clang-19 -ffunction-sections", "-include"),
    ] {
        // They are in the unit of the real code, or in one before it.
        let compiler =
            format!("{compiler} -g -O2 -fopenmp -fuse-ld={linker} -Wl,--gc-sections {names} {joined} '{unused}'");
        let program = Program::build(&compiler, "constructs.c");
        assert!(program.symbols.iter().all(|(name, _)| !name.starts_with("unused")), "{compiler}");
        assert_inline_chain(&program, &compiler);
        assert_bodies_are_at_their_pragmas(&program, &compiler);
        let is_false = |it: &SourceFrame| it.function.starts_with("unused") || it.file.as_deref() == Some(unused);
        assert_eq!(program.frames().into_iter().find(is_false), None, "{compiler}");
    }
}

#[test]
fn rust_names_in_both_manglings() {
    for flags in ["", "-C symbol-mangling-version=v0"] {
        let program = Program::build(&format!("rustc -g -O -C prefer-dynamic {flags}"), "grid.rs");
        let chains = program.chains(&program.open());
        let chain =
            chains.iter().find(|chain| chain.len() > 1 && chain[1].function.starts_with("grid::relax")).unwrap();
        assert_eq!((&*chain[0].function, chain[0].line), ("grid::Grid<...>::step", program.line("step calls relax")));
    }
}

#[test]
fn a_function_that_gcc_splits_and_rejoins_is_not_recursive() {
    let program = Program::build("gcc -g -O3 -shared -fPIC -fdump-tree-fnsplit", "split.c");
    program.run("grep -q report.part *.fnsplit");
    let module = program.open();
    let chains = program.symbol("finish").map(|address| module.resolve(address));
    let printing: Vec<_> = chains.filter(|chain| chain.last().unwrap().line == program.line("prints")).collect();
    assert!(!printing.is_empty());
    for chain in printing {
        assert_eq!(chain.iter().map(|frame| &frame.function).collect::<Vec<_>>(), ["finish", "report"]);
    }
}
