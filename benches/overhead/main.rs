//! `cargo bench --bench overhead [-- OPTIONS] [-- PROGRAM [ARG]...]`: what measuring costs, with default settings.

mod instructions;
mod series;
mod tools;
mod unwinding;

use clap::{Parser, ValueEnum};
use omprun_tests::{Job, Outcome, Program, Source, Toolchain, median};

use series::Series;
use tools::Tools;

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../benches/overhead");
const RUNTIMES: [(Toolchain, &str); 2] = [(Toolchain::Gcc, "libgomp"), (Toolchain::Clang, "libomp")];
/// Each takes at most about 0.1 s. Runs differ more than a run's instances do, so many short ones are best.
const CONSTRUCTS: [(&str, &str); 6] = [
    ("region", "20000"),
    ("task", "26"),
    ("lock", "2000000"),
    ("critical", "2000000"),
    ("barrier", "150000"),
    ("chunk", "1000000"),
];

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Constructs,
    Programs,
    Sample,
    Footprint,
    Instructions,
}

#[derive(Parser)]
struct Options {
    /// Only these tables
    #[arg(long, value_enum, value_delimiter = ',')]
    only: Vec<Part>,
    /// Runs of each kind for each figure
    #[arg(long, default_value_t = 15)]
    rounds: usize,
    /// Take the number after this text in PROGRAM's output, in place of its wall time in milliseconds
    #[arg(long)]
    label: Option<String>,
    /// Only these rows of the table of constructs
    #[arg(long, value_delimiter = ',')]
    kinds: Vec<String>,
    /// Set PROGRAM against the empty OMPT tool, as the constructs are, in place of other samplers
    #[arg(long)]
    ompt_floor: bool,
    /// Give omprun this option, such as --exact or -t
    #[arg(long, allow_hyphen_values = true)]
    with: Vec<String>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
    /// Measure this command, given by its full path, in place of the built-in ones
    program: Vec<String>,
}

impl Options {
    fn applied(&self, job: Job) -> Job {
        self.with.iter().fold(job, |job, option| job.options(&[option]))
    }
}

fn source(name: &str) -> Source {
    Source::new(format!("{SOURCES}/{name}"))
}

fn constructs(toolchain: Toolchain) -> Program {
    source("constructs.c").build(toolchain)
}

/// The number after `label` in the output, or without one the wall time in milliseconds.
fn figure(label: Option<&str>, outcome: Outcome) -> f64 {
    assert!(outcome.status.success(), "{outcome:#?}");
    label.map_or(outcome.wall.as_secs_f64() * 1e3, |label| {
        let (_, rest) = outcome.stdout.split_once(label).expect("the label in the program's output");
        rest.split_whitespace().find_map(|word| word.parse().ok()).expect("a number after the label")
    })
}

fn time_constructs(tools: &Tools, options: &Options) {
    let others = tools.for_constructs();
    Series::print_heading("construct, ns", &others);
    let is_chosen = |kind: &str| options.kinds.is_empty() || options.kinds.iter().any(|it| it == kind);
    for (kind, count) in CONSTRUCTS.into_iter().filter(|(kind, _)| is_chosen(kind)) {
        for (toolchain, runtime) in RUNTIMES {
            let job = constructs(toolchain).job().args(&[kind, count]).env("OMP_WAIT_POLICY", "active");
            let others: Vec<_> = others.iter().map(|tool| tool.on(&job, !toolchain.is_gcc())).collect();
            Series::of(&options.applied(job), &others, Some(""), options.rounds).print(&format!("{kind}, {runtime}"));
        }
    }
}

fn time_programs(tools: &Tools, rounds: usize) {
    let others = tools.for_programs();
    let row = |name: &str, job: &Job, label, rounds| {
        let others: Vec<_> = others.iter().map(|tool| tool.on(job, true)).collect();
        Series::of(job, &others, label, rounds).print(name);
    };
    Series::print_heading("program, ms", &others);
    for (toolchain, runtime) in RUNTIMES {
        row(
            &format!("one long loop, {runtime}"),
            &constructs(toolchain).job().args(&["coarse", "1"]),
            Some(""),
            rounds,
        );
    }
    // A copy is the user's own, so omprun looks it up in its cache of binaries.
    let place = omprun_tests::scratch();
    std::fs::copy("/bin/true", place.path().join("true")).expect("a copy");
    row("start and exit", &Job::new(place.path().join("true")).with_cache(place.path()), None, rounds);
}

/// The program sends itself the timer's signal, so that the time of delivering it can be taken away.
fn time_sample(rounds: usize) {
    // Under this limit there is no perf clock, beside which the timer samples only the kernel.
    let job = source("handler.c").without_openmp().build(Toolchain::Gcc).job().under(&["prlimit", "--memlock=65536"]);
    let added = |_| {
        let measurement = job.profile();
        assert!(measurement.report()["samples"].as_f64() > Some(15_000.0), "the signals were not taken for samples");
        figure(Some(""), measurement.outcome) - figure(Some(""), job.clone().arg("floor").bare())
    };
    println!("\n| one sample, 32 frames, warm | ns |\n|---|---|");
    println!("| the handler's own time, less its clock read | {:.0} |", median((0..rounds).map(added)));
    let [ours, framehop] = unwinding::nanoseconds_per_frame();
    println!("| unwinding, per frame | {ours:.1} |\n| framehop, per frame | {framehop:.1} |");
}

fn weigh(name: &str, job: &Job, teams: [u32; 2]) {
    const ROUNDS: usize = 3;
    let [(few, file), (many, _)] = teams.map(|threads| {
        let job = job.clone().env("OMP_NUM_THREADS", threads.to_string()).env("OMP_WAIT_POLICY", "passive");
        let runs = [(); ROUNDS].map(|()| (job.bare(), job.profile()));
        let added = runs.iter().map(|(bare, measured)| measured.outcome.peak_kb as f64 - bare.peak_kb as f64);
        let files = runs.iter().map(|(_, it)| it.files().iter().flat_map(|it| it.metadata()).map(|it| it.len()).sum());
        (median(added), median(files.map(|bytes: u64| bytes as f64 / 1e3)))
    });
    println!("| {name} | {:.1} | {:.0} | {file:.1} |", few / 1024.0, (many - few) / f64::from(teams[1] - teams[0]));
}

fn main() {
    const FOOTPRINT: &str =
        "\n| 2 threads | added memory, MB | for each further thread, kB | file, kB |\n|---|---|---|---|";
    let options = Options::parse();
    let (tools, rounds) = (Tools::find(), options.rounds);
    let wants = |part| options.only.is_empty() || options.only.contains(&part);
    let words: Vec<_> = options.program.iter().filter(|word| *word != "--bench").collect();
    if let [program, arguments @ ..] = &words[..] {
        let job = options.applied(arguments.iter().fold(Job::new(program), Job::arg));
        if wants(Part::Programs) {
            let others = if options.ompt_floor { tools.for_constructs() } else { tools.for_programs() };
            Series::print_heading("program", &others);
            let others: Vec<_> = others.iter().map(|tool| tool.on(&job, true)).collect();
            Series::of(&job, &others, options.label.as_deref(), rounds).print(program);
        }
        if wants(Part::Footprint) {
            println!("{FOOTPRINT}");
            weigh(program, &job, [2, 10]);
        }
        return;
    }
    if wants(Part::Constructs) {
        time_constructs(&tools, &options);
    }
    if wants(Part::Programs) {
        time_programs(&tools, rounds);
    }
    if wants(Part::Sample) {
        time_sample(rounds);
    }
    if wants(Part::Footprint) {
        println!("{FOOTPRINT}");
        for (toolchain, runtime) in RUNTIMES {
            weigh(&format!("tree.c, {runtime}"), &source("tree.c").build(toolchain).job(), [2, 18]);
        }
    }
    if wants(Part::Instructions) {
        instructions::print();
    }
}
