//! `merge`: every command gives the same from its result as from the measurement, and nothing is lost.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use omprun_cct::merged::Draft;
use omprun_cct::{Detail, DetailLimits, DetailSize};
use omprun_cct::{Folder, Options};
use omprun_format::record::{Counts, Span};
use omprun_format::vocabulary::{Ending, Topic, process_flag};
use omprun_viewer_data::model::{Budget, Data, Input};
use serde_json::json;

use crate::findings::{contended, producer, uneven_loop};
use crate::gpu::with_cupti;
use crate::program::{SOLVER, source_folder};
use crate::run::{Desk, stdout};
use crate::synthetic::{MS, ROOT, RUNTIME, Synthetic, textbook};

const VIEWS: [&str; 8] = ["report", "tree", "callers", "flat", "regions", "threads", "source --search-path src", "gpu"];

fn ranked<const N: usize>(mut processes: [Synthetic; N]) -> [Synthetic; N] {
    (1..).zip(&mut processes).for_each(|(rank, process)| process.process.rank = rank);
    processes
}

/// Ranks with all kinds of records, a helper, a journal and two bad files. The program is `solver` on the desk.
pub fn job() -> Desk {
    let mut traced = textbook();
    traced.process.flags |= process_flag::TIMELINE;
    traced.add(Span { node: ROOT, end: 4000 * MS, working: 4000 * MS, ..Span::default() }, Span::to_words);
    let caller = traced.main(&[46]);
    let in_runtime = traced.frame(caller, RUNTIME, 0x500);
    traced.ran(0, in_runtime, 40);
    traced.records.text(Topic::Event, 0, b"page-faults@100");
    traced.add(Counts { node: caller, overflows: 3, total: 300, ..Counts::default() }, Counts::to_words);
    let mut killed = textbook();
    killed.process.ending = Ending::Unfinished as u64;
    let ranks =
        [uneven_loop([0, 1000]), contended(), producer(100, 100), with_cupti(), traced, Synthetic::new(1, 1), killed];
    let desk = Desk::with(&[]);
    for (number, mut process) in ranked(ranks).into_iter().enumerate() {
        process.program = Path::new("./solver").into();
        match process.process.ending == Ending::Exit as u64 {
            true => desk.write(&format!("m/{number}.omprun"), &process.packed()),
            false => desk.write(&format!("m/{number}.journal"), &process.builder().journal()),
        }
    }
    let whole = fs::read(desk.path("m/0.omprun")).unwrap();
    desk.write("m/cut.omprun", &whole[..whole.len() - 10]);
    desk.write("m/junk.omprun", b"junk");
    std::os::unix::fs::symlink("nowhere", desk.path("m/link.omprun")).unwrap();
    desk.write("solver", &fs::read(&SOLVER.path).unwrap());
    desk.write("src/solver.c", &fs::read(source_folder().join("solver.c")).unwrap());
    desk
}

fn lines() -> Vec<String> {
    let formats = VIEWS.iter().flat_map(|view| ["text", "json", "csv"].map(|it| format!("{view} m --format {it}")));
    let filters = ["", "--rank 1,3-4", "--thread 1", "--rank 4 --thread 0", "--runtime-frames", "--rank 99"];
    let filtered = ["report m --format json", "tree m --format json", "html m -o /dev/stdout --search-path src"];
    let filtered = filtered.iter().flat_map(|line| filters.map(|filter| format!("{line} {filter}")));
    let exports = ["folded", "pprof", "perfetto", "hatchet"].map(|format| format!("export m --format {format}"));
    let others = ["flat m -m page-faults", "tree m -m idle-blame --focus solve", "flat m --rank 5"].map(String::from);
    formats.chain(filtered).chain(exports).chain(others).collect()
}

/// The status and both streams of each command.
fn outputs(desk: &Desk, lines: &[String]) -> Vec<std::process::Output> {
    lines.iter().map(|line| desk.command(line).output().unwrap()).collect()
}

#[track_caller]
fn assert_unchanged(desk: &Desk, lines: &[String], before: &[std::process::Output]) {
    for ((line, now), before) in lines.iter().zip(outputs(desk, lines)).zip(before) {
        assert_eq!(now, *before, "{line}");
    }
}

/// Merges the folder, and puts the result in its place.
fn replace_by_merged(desk: &Desk, name: &str) {
    desk.text(&format!("merge {name} -o out"));
    fs::remove_dir_all(desk.path(name)).unwrap();
    fs::rename(desk.path("out"), desk.path(name)).unwrap();
}

fn contents(folder: &Path) -> BTreeMap<String, Option<Vec<u8>>> {
    let entries = fs::read_dir(folder).unwrap().flatten();
    entries.map(|it| (it.file_name().to_string_lossy().into_owned(), fs::read(it.path()).ok())).collect()
}

#[test]
fn every_view_is_the_same_without_the_measurement_and_the_binary() {
    let (desk, lines) = (job(), lines());
    let before = outputs(&desk, &lines);
    for (line, output) in lines.iter().zip(&before) {
        assert_eq!(output.status.success(), !line.ends_with("--rank 99"), "{line}: {output:?}");
    }
    assert!(desk.text("tree m --runtime-frames --threshold 0").contains("libgomp.so.1+0x500"));
    replace_by_merged(&desk, "m");
    fs::remove_file(desk.path("solver")).unwrap();
    assert!(desk.text("flat m --rank 0").contains("solver.c:"));
    assert_unchanged(&desk, &lines, &before);
    replace_by_merged(&desk, "m");
    assert_unchanged(&desk, &lines, &before);
}

#[test]
fn comparisons_take_merged_results_for_runs() {
    let desk = Desk::with(&[]);
    let runs =
        [("old/run-1", &[4000, 4000][..]), ("old/run-2", &[4000, 3900]), ("new", &[9000, 2000]), ("one", &[8000])];
    for (run, (name, work)) in (1..).zip(runs) {
        let mut process = Synthetic::serial_then(400, work);
        process.process.run = run;
        desk.write(&format!("{name}/0.omprun"), &process.packed());
    }
    let lines = ["diff old new --format json", "baseline old", "scaling one new", "check --baseline old new"];
    let lines = lines.map(String::from);
    let before = outputs(&desk, &lines);
    assert_eq!(before.iter().map(|it| it.status.code().unwrap()).collect::<Vec<_>>(), [0, 0, 0, 1], "{before:?}");
    runs.iter().for_each(|(name, _)| replace_by_merged(&desk, name));
    assert_unchanged(&desk, &lines, &before);
    assert_eq!(desk.json("diff old new/run.merged"), desk.json("diff old new"));
}

#[test]
fn the_merged_file_alone_gives_the_totals_and_says_what_else_a_view_needs() {
    let desk = job();
    assert!(desk.text("merge m -o deep/out/").starts_with("Merged "));
    fs::rename(desk.path("deep/out/run.merged"), desk.path("copy.merged")).unwrap();
    for view in ["report", "tree --runtime-frames"] {
        assert_eq!(desk.json(&format!("{view} copy.merged")), desk.json(&format!("{view} m")));
    }
    assert!(desk.error("tree copy.merged --rank 1").contains("records-0 is missing"));
    fs::rename(desk.path("copy.merged"), desk.path("m/copy.merged")).unwrap();
    assert!(desk.error("tree m").contains("m holds a merged result and other measurement files"));
}

#[test]
fn a_binary_that_was_missing_can_be_handed_in_later() {
    let desk = job();
    let named = desk.json("tree m");
    fs::create_dir(desk.path("bin")).unwrap();
    fs::rename(desk.path("solver"), desk.path("bin/solver")).unwrap();
    replace_by_merged(&desk, "m");
    assert_ne!(desk.json("tree m"), named);
    assert_eq!(desk.json("tree m --search-path bin"), named);
    desk.text("merge m -o better --search-path bin");
    fs::remove_dir_all(desk.path("bin")).unwrap();
    assert_eq!(desk.json("tree better"), named);
}

#[test]
fn paths_need_not_be_utf8() {
    let (desk, mut process) = (Desk::with(&[]), textbook());
    process.program = desk.path("").join(OsStr::from_bytes(b"l\xf6ser")).into();
    fs::copy(&SOLVER.path, &process.program).unwrap();
    fs::create_dir(desk.path("m")).unwrap();
    fs::write(desk.path("m").join(OsStr::from_bytes(b"h\xf6st.omprun")), process.packed()).unwrap();
    let before = desk.json("tree m");
    replace_by_merged(&desk, "m");
    fs::remove_file(&process.program).unwrap();
    assert_eq!([desk.json("tree m"), desk.json("tree m --rank 0")], [before.clone(), before]);
}

#[test]
fn nothing_is_replaced_and_a_failure_leaves_nothing() {
    let desk = Desk::with(&[textbook()]);
    desk.write("notes", b"mine");
    desk.write("bad/0.omprun", b"junk");
    std::os::unix::fs::symlink("nowhere", desk.path("link")).unwrap();
    let before = [contents(&desk.path("")), contents(&desk.path("m"))];
    for taken in ["m", "m/", "m/0.omprun", "notes", "notes/", "link", ".", "..", "/"] {
        assert!(desk.error(&format!("merge m -o {taken}")).contains("is there already"), "{taken}");
    }
    assert!(desk.error("merge m -o notes/out").contains("cannot write notes/out"));
    assert!(desk.error("merge bad -o out").contains("bad/0.omprun is left out"));
    assert!(desk.error("merge gone -o out").contains("cannot read gone"));
    assert_eq!([contents(&desk.path("")), contents(&desk.path("m"))], before);
}

#[test]
fn a_name_that_is_taken_during_the_merge_is_left_alone() {
    let (desk, options) = (Desk::with(&[textbook()]), Options::default());
    let draft = Draft::beside(&desk.path("out")).unwrap();
    let part = draft.plan(&Folder::open(&desk.path("m")).unwrap()).read_share((0, 1), &options, |_| ()).unwrap();
    desk.write("out/notes", b"mine");
    assert!(draft.finish(part, &options).unwrap_err().to_string().contains("is there already"));
    assert_eq!((contents(&desk.path("out")).len(), contents(&desk.path("")).len()), (1, 2));
}

#[test]
#[cfg(not(feature = "mpi"))]
fn without_mpi_the_ranks_of_a_job_are_refused() {
    let desk = Desk::with(&[textbook()]);
    let merge = |line, variables: &[(&str, &str)]| desk.command(line).envs(variables.iter().copied()).output().unwrap();
    for variable in
        [("OMPI_COMM_WORLD_SIZE", "2"), ("PMI_SIZE", "4"), ("SLURM_STEP_NUM_TASKS", "2"), ("PMIX_RANK", "0")]
    {
        let refused = merge("merge m -o out", &[variable]);
        assert!(String::from_utf8_lossy(&refused.stderr).contains("built without MPI"), "{refused:?}");
        assert_eq!((refused.status.code(), contents(&desk.path("")).len()), (Some(2), 1));
    }
    stdout(merge("merge m -o alone --no-mpi", &[("PMI_SIZE", "4")]));
    stdout(merge("merge m -o one-rank", &[("OMPI_COMM_WORLD_SIZE", "1"), ("PMIX_RANK", "0")]));
    stdout(merge("merge m -o batch-script", &[("SLURM_PROCID", "0")]));
}

#[test]
fn the_number_of_cores_is_of_no_account() {
    let desk = job();
    for line in ["html m -o /dev/stdout", "export m --format pprof", "regions m --format json"] {
        let [one, many] = ["1", "5"].map(|cores| desk.command(line).env("RAYON_NUM_THREADS", cores).output().unwrap());
        assert!(one.status.success() && one == many, "{line}");
    }
    assert_eq!(stdout(desk.command("tree m").env("RAYON_NUM_THREADS", "7").output().unwrap()), desk.text("tree m"));
}

#[test]
fn a_large_runs_page_gives_up_threads_and_then_ranks_and_is_stored() {
    let desk = Desk::with(&ranked([textbook(), contended(), producer(100, 100)]));
    let folder = Folder::open(&desk.path("m")).unwrap();
    let page = |folder: &Folder, options: &Options, detail| {
        let measurement = omprun_cct::load(folder, options, |_| ()).unwrap();
        assert_eq!(measurement.detail, detail);
        let summary = &omprun_diagnose::Summary::of(&measurement);
        let input = Input {
            measurement: &measurement,
            summary,
            warnings: &[],
            read_source: None,
            selection: None,
            detailed: 0..u64::MAX,
        };
        json!(Data::of(&input, Budget::shrinking().next().unwrap()))
    };
    let whole = page(&folder, &Options { thread_details: true, ..Options::default() }, Detail::Threads);
    for (contexts, detail) in [(1000, Detail::Processes), (20, Detail::Totals)] {
        let detail_limits = DetailLimits(DetailSize { records: 20, contexts });
        let options = Options { thread_details: true, detail_limits, ..Options::default() };
        let coarse = page(&folder, &options, detail);
        let (said, has_ranks) = (coarse["pruned"].to_string(), detail == Detail::Processes);
        assert!(said.contains("too many threads for the thread filter") && coarse["threads"][0]["costs"].is_null());
        assert_eq!((said.contains("too many ranks"), &coarse["costs"]), (!has_ranks, &whole["costs"]));
        assert_eq!(coarse["rank_costs"], if has_ranks { whole["rank_costs"].clone() } else { json!([]) });

        let output = desk.path(&format!("{detail:?}"));
        let draft = Draft::beside(&output).unwrap();
        let shares = (0..2).map(|share| draft.plan(&folder).read_share((share, 2), &options, |_| ()).unwrap());
        let all = shares.reduce(|first, second| first.merge(second)).unwrap();
        draft.finish(all, &options).unwrap();
        fs::remove_file(output.join("records-1")).unwrap();
        assert_eq!(page(&Folder::open(&output).unwrap(), &options, detail), coarse);
    }
}
