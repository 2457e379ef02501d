//! `cargo bench --bench analysis [-- FOLDER | PROGRAM [ARG]...]`: how long `ompanalyze` takes, up to 100,000 threads.
//!
//! The large inputs are variations of a real measurement: of `phases.cpp`, of the program, or the one in the folder.
//! They take 3.5 GB in the temporary folder, or stay for the next time in the folder that `OMPRUN_BENCH_KEEP` names.
//! `OMPRUN_BENCH_ROUNDS` changes the number of rounds.

mod vary;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use omprun_cct::Folder;
use omprun_format::read::{self, Profile};
use omprun_tests::{Job, Source, Toolchain, median, ompanalyze, scratch};

use crate::vary::Shape;

const PROGRAM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../benches/analysis/phases.cpp");
/// A child's peak memory is at least its parent's, so the benchmark makes its inputs in a process of their own.
const GENERATE: &str = "--generate";
/// HPCToolkit's measurement of the same program.
const PEER: &str = "hpctoolkit";
/// Each runs every row, so that a slow spell of the machine falls on all alike.
const ROUNDS: u32 = 3;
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
    if place.join("real").exists() {
        println!("Using the inputs that are in {}.", place.display());
    } else {
        let own = env::current_exe().expect("the benchmark's own path");
        assert!(Command::new(own).arg(GENERATE).arg(&place).args(arguments).status().is_ok_and(|it| it.success()));
    }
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

struct Row {
    what: &'static str,
    input: &'static str,
    job: Job,
    /// In each round.
    runs: usize,
    /// A folder that the job makes, and would refuse to replace.
    output: Option<&'static str>,
    seconds: Vec<f64>,
    megabytes: Vec<f64>,
}

impl Row {
    fn round(&mut self, place: &Path) {
        // The input comes into the page cache, and no earlier output is still on its way to the disk.
        for file in fs::read_dir(place.join(self.input)).expect("the input").flatten() {
            let _ = fs::File::open(file.path()).and_then(|mut file| io::copy(&mut file, &mut io::sink()));
        }
        for _ in 0..self.runs {
            self.output.inspect(|output| _ = fs::remove_dir_all(place.join(output)));
            assert!(Command::new("sync").status().is_ok_and(|it| it.success()));
            let outcome = self.job.bare();
            self.seconds.push(outcome.wall.as_secs_f64());
            self.megabytes.push(outcome.peak_kb as f64 * 1024.0 / 1e6);
            assert!(outcome.status.success(), "{:?}\n{}", self.job, outcome.stderr);
        }
    }
}

/// In megabytes.
fn size(folder: &Path) -> f64 {
    let files = fs::read_dir(folder).expect("the folder").flatten();
    files.map(|file| file.metadata().map_or(0.0, |it| it.len() as f64 / 1e6)).sum()
}

fn table(place: &Path) {
    let job = |command: &str, input: &str| Job::new(ompanalyze()).arg(command).arg(place.join(input));
    let row = |what, input, job, runs| Row { what, input, job, runs, output: None, seconds: vec![], megabytes: vec![] };
    let report = |what, input, runs| row(what, input, job("report", input), runs);
    // SAFETY: it takes no arguments.
    let cpu = unsafe { libc::sched_getcpu() }.to_string();
    let merge = job("merge", "100k").arg("-o").arg(place.join("merged"));
    let mut rows = vec![
        report("`report` of the real run", "real", 7),
        report("`report` of 1,000 threads in 100 processes", "1k", 7),
        report("`report` of 10,000 threads in 100 processes", "10k", 3),
        report("`report` of 100,000 threads in 1,000 processes", "100k", 1),
        row("the same on one core", "100k", job("report", "100k").under(&["taskset", "-c", &cpu]), 1),
        report("`report` of 100,000 threads in 10,000 processes", "100k-small-teams", 1),
        Row { output: Some("merged"), ..row("`merge` of the 1,000 processes", "100k", merge, 1) },
        report("`report` of the merged result", "merged", 3),
        row("the same with `--rank 7`", "merged", job("report", "merged").args(&["--rank", "7"]), 3),
        row("`html` of the merged result", "merged", job("html", "merged").arg("-o").arg(place.join("page.html")), 1),
    ];
    if place.join(PEER).exists() {
        let hpcprof = Job::new("hpcprof").arg("-o").arg(place.join("database")).arg(place.join(PEER));
        rows.push(Row { output: Some("database"), ..row("`hpcprof` of its own run, without lines", PEER, hpcprof, 7) });
    }
    let rounds = env::var("OMPRUN_BENCH_ROUNDS").map_or(Ok(ROUNDS), |text| text.parse()).expect("a number of rounds");
    (0..rounds.max(1)).for_each(|_| rows.iter_mut().for_each(|row| row.round(place)));

    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    println!("\n| `ompanalyze`, {cores} cores | input | time | peak memory |\n|---|---|---|---|");
    for Row { what, input, seconds, megabytes, .. } in &rows {
        let (input, seconds, megabytes) =
            (size(&place.join(input)), median(seconds.clone()), median(megabytes.clone()));
        println!("| {what} | {input:.2} MB | {seconds:.3} s | {megabytes:.0} MB |");
    }
    let [tenth, whole, alone] = [2, 3, 4].map(|row| median(rows[row].seconds.clone()));
    println!("\n{cores} cores are {:.2}x as fast as one.", alone / whole);
    println!("Ten times the threads take {:.1}x as long.", whole / tenth);
}
