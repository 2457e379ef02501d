//! `cargo bench --bench analysis [-- FOLDER | PROGRAM [ARG]...]`: how long `ompanalyze` takes, up to 100,000 threads.
//!
//! The large inputs are variations of a real measurement: of `phases.cpp`, of the program, or the one in the folder.
//! They take about 2 GB in the temporary folder, or stay in `OMPRUN_BENCH_KEEP` if that names a new folder.

mod vary;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use omprun_cct::Folder;
use omprun_format::read::{self, Profile};
use omprun_tests::{Job, Source, Toolchain, ompanalyze, scratch};

use crate::vary::Shape;

const PROGRAM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../benches/analysis/phases.cpp");
/// A child's peak memory is at least its parent's, so the benchmark makes its inputs in a process of their own.
const GENERATE: &str = "--generate";
/// HPCToolkit's measurement of the same program.
const PEER: &str = "hpctoolkit";
const LARGE: [(&str, Shape); 3] = [
    ("10k", Shape { processes: 100, threads: 100, contexts: 1000 }),
    ("100k", Shape { processes: 1000, threads: 100, contexts: 1000 }),
    ("100k-small-teams", Shape { processes: 10_000, threads: 10, contexts: 1000 }),
];

fn main() {
    let arguments: Vec<_> = env::args_os().skip(1).filter(|argument| argument != "--bench").collect();
    if let [word, place, workload @ ..] = &arguments[..]
        && word == GENERATE
    {
        return generate(place.as_ref(), workload);
    }
    let temporary = scratch();
    let place = env::var_os("OMPRUN_BENCH_KEEP").map_or_else(|| temporary.path().to_owned(), PathBuf::from);
    let own = env::current_exe().expect("the benchmark's own path");
    assert!(Command::new(own).arg(GENERATE).arg(&place).args(arguments).status().is_ok_and(|it| it.success()));
    table(&place);
}

fn generate(place: &Path, workload: &[OsString]) {
    fs::create_dir_all(place).expect("a folder for the inputs");
    let measure = |program: &OsStr, arguments: &[OsString]| {
        let job = arguments.iter().fold(Job::new(program), Job::arg);
        if is_installed("hpcrun") && is_installed("hpcprof") {
            let hpcrun = Job::new("hpcrun").arg("-o").arg(place.join(PEER)).arg(program);
            assert!(arguments.iter().fold(hpcrun, Job::arg).bare().status.success(), "hpcrun failed");
        }
        let (usual, dense) = (place.join("real"), place.join("dense"));
        // The higher rate finds the contexts that a longer run, or more ranks, would.
        for (job, folder) in [(job.clone(), &usual), (job.options(&["-e", "task-clock@f10000"]), &dense)] {
            let outcome = job.start_measured(folder).wait();
            assert!(outcome.status.success(), "{outcome:#?}");
        }
        (largest_process(&usual), largest_process(&dense))
    };
    let (usual, dense) = match workload {
        [] => measure(Source::new(PROGRAM).build(Toolchain::Gcc).path.as_ref(), &[]),
        [folder] if Path::new(folder).is_dir() => {
            let folder = fs::canonicalize(folder).expect("the folder");
            std::os::unix::fs::symlink(&folder, place.join("real")).expect("a link to the folder");
            (largest_process(&folder), largest_process(&folder))
        }
        [program, rest @ ..] => measure(program, rest),
    };
    let (contexts, pool) = (usual.samples.len() / usual.threads.len(), vary::pool(&dense).len());
    println!("{}: {contexts} sampled contexts a thread; variations draw on {pool}.", usual.command.join(" "));
    if pool < LARGE[0].1.contexts {
        println!("So the large inputs have only {pool} contexts a thread. Give a longer run.");
    }
    for (name, shape) in [("1k", Shape { processes: 100, threads: 10, contexts })].into_iter().chain(LARGE) {
        vary::write(&dense, shape, &place.join(name));
    }
}

fn is_installed(tool: &str) -> bool {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join(tool).is_file())
}

fn largest_process(folder: &Path) -> Profile {
    let files = Folder::open(folder).unwrap_or_else(|error| panic!("{error}")).files;
    let profiles = files.iter().filter_map(|file| read::from_file(file).ok());
    profiles.max_by_key(|profile| profile.samples.len()).expect("a readable file")
}

/// Wall seconds and peak megabytes: the medians of the runs, which `before` prepares.
fn time(job: &Job, runs: usize, before: impl Fn()) -> (f64, f64) {
    let run = |_| {
        before();
        let start = Instant::now();
        let outcome = job.bare();
        assert!(outcome.status.success(), "{job:?}\n{}", outcome.stderr);
        (start.elapsed().as_secs_f64(), outcome.peak_bytes as f64 / 1e6)
    };
    let (seconds, megabytes) = (0..runs).map(run).unzip();
    let median = |mut values: Vec<f64>| *values.select_nth_unstable_by(runs / 2, f64::total_cmp).1;
    (median(seconds), median(megabytes))
}

/// In megabytes.
fn size(folder: &Path) -> f64 {
    let files = fs::read_dir(folder).expect("the folder").flatten();
    files.map(|file| file.metadata().map_or(0.0, |it| it.len() as f64 / 1e6)).sum()
}

fn table(place: &Path) {
    let (many, few) = (11, 3);
    let job = |command: &str, input: &str| Job::new(ompanalyze()).arg(command).arg(place.join(input));
    let row = |what: &str, input: &str, job: Job, runs| {
        let (seconds, megabytes) = time(&job, runs, || _ = fs::remove_dir_all(place.join("output")));
        println!("| {what} | {:.2} MB | {seconds:.3} s | {megabytes:.0} MB |", size(&place.join(input)));
        seconds
    };
    let report = |what: &str, input: &str, runs| row(what, input, job("report", input), runs);
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    println!("\n| `ompanalyze`, {cores} cores | input | time | peak memory |\n|---|---|---|---|");
    report("`report` of the real run", "real", many);
    if place.join(PEER).exists() {
        let hpcprof = Job::new("hpcprof").arg("-o").arg(place.join("output")).arg(place.join(PEER));
        row("`hpcprof` of its own such run, without lines", PEER, hpcprof, many);
    }
    report("`report` of 1,000 threads in 100 processes", "1k", many);
    let tenth = report("`report` of 10,000 threads in 100 processes", "10k", few);
    let whole = report("`report` of 100,000 threads in 1,000 processes", "100k", few);
    // SAFETY: it takes no arguments.
    let cpu = unsafe { libc::sched_getcpu() }.to_string();
    let alone = row("the same on one core", "100k", job("report", "100k").under(&["taskset", "-c", &cpu]), few);
    report("`report` of 100,000 threads in 10,000 processes", "100k-small-teams", few);
    row("`merge` of the 1,000 processes", "100k", job("merge", "100k").arg("-o").arg(place.join("output")), few);
    fs::rename(place.join("output"), place.join("merged")).expect("the merged result");
    report("`report` of the merged result", "merged", many);
    row("the same with `--rank 7`", "merged", job("report", "merged").args(&["--rank", "7"]), many);
    row("`html` of the merged result", "merged", job("html", "merged").arg("-o").arg(place.join("page.html")), few);
    println!("\n{cores} cores are {:.2}x as fast as one.", alone / whole);
    println!("Ten times the threads take {:.1}x as long.", whole / tenth);
}
