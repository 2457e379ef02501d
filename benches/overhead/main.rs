//! `cargo bench --bench overhead [-- LABEL PROGRAM [ARG]...]`: what measuring costs, with default settings.
//!
//! With a program, the figure is the number after LABEL in its output, or its wall time in milliseconds if LABEL is
//! empty. Runs are interleaved and each figure is a median. The noise column compares two series of bare runs.

use std::time::Instant;

use omprun_tests::{Job, Outcome, Source, Toolchain};

const REPEATS: usize = 7;
const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../benches/overhead");
/// Each takes about 0.2 s.
const CONSTRUCTS: [(&str, &str); 6] = [
    ("region", "150000"),
    ("task", "27"),
    ("lock", "3000000"),
    ("barrier", "500000"),
    ("chunk", "1000000"),
    ("coarse", "500000000"),
];

fn figure(label: Option<&str>, run: impl FnOnce() -> Outcome) -> f64 {
    let start = Instant::now();
    let outcome = run();
    let milliseconds = start.elapsed().as_secs_f64() * 1e3;
    assert!(outcome.status.success(), "{}", outcome.stderr);
    label.map_or(milliseconds, |label| {
        let (_, rest) = outcome.stdout.split_once(label).expect("the label in the program's output");
        rest.split_whitespace().find_map(|word| word.parse().ok()).expect("a number after the label")
    })
}

fn row(name: &str, job: &Job, label: Option<&str>, floor: Option<&Job>) {
    let bare = |job: &Job| figure(label, || job.bare());
    let rounds = [(); REPEATS]
        .map(|()| [bare(job), figure(label, || job.measure().outcome), bare(job), floor.map_or(0.0, bare)]);
    let [bare, measured, again, least] = [0, 1, 2, 3].map(|column| {
        let mut values = rounds.map(|round| round[column]);
        values.sort_by(f64::total_cmp);
        values[REPEATS / 2]
    });
    let floor = floor.map_or(String::new(), |_| format!("{:.2}x", least / bare));
    println!(
        "| {name} | {bare:.2} | {:+.2} | {:.2}x | {floor} | {:.2}x |",
        measured - bare,
        measured / bare,
        again / bare
    );
}

fn main() {
    println!("| work | bare | added | omprun | empty OMPT tool | noise |\n|---|---|---|---|---|---|");
    let arguments: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if let [label, program, rest @ ..] = &arguments[..] {
        let job = rest.iter().fold(Job::new(program), Job::arg);
        return row(program, &job, Some(label.as_str()).filter(|label| !label.is_empty()), None);
    }
    let empty_tool = Source::new(format!("{SOURCES}/empty_tool.c")).flags(&["-w"]).shared().build(Toolchain::Clang);
    for (toolchain, runtime) in [(Toolchain::Gcc, "libgomp"), (Toolchain::Clang, "libomp")] {
        let program = Source::new(format!("{SOURCES}/constructs.c")).build(toolchain);
        for (kind, count) in CONSTRUCTS {
            let job = || program.job().args(&[kind, count]).env("OMP_WAIT_POLICY", "active");
            let floor = (!toolchain.is_gcc()).then(|| job().env("OMP_TOOL_LIBRARIES", &empty_tool.path));
            row(&format!("{kind}, {runtime}, ns"), &job(), Some(""), floor.as_ref());
        }
    }
    row("start and exit, ms", &Job::new("/bin/true"), None, None);
}
