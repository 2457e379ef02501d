use std::fs;
use std::path::PathBuf;

use omprun_tests::{Job, Measurement, Program, Source, Toolchain, offloading, ompanalyze, repository, scratch};
use serde_json::{Value, json};

use crate::{beside_tests, json, on_two_ranks, scene, stdout, tool, with_timeline};

const METRICS: [&str; 6] = ["time", "cpu", "idle-blame", "serial-blame", "mutex-blame", "samples"];

fn export(measurement: &Measurement, format: &str, options: &[&str]) -> PathBuf {
    let file = measurement.folder().with_file_name(format);
    measurement.view("export", &[&["--format", format, "-o", file.to_str().unwrap()], options].concat());
    file
}

pub fn read_with(script: &str, file: PathBuf) -> Vec<Value> {
    serde_json::from_str(&stdout(Job::new(tool("python/bin/python")).arg(beside_tests(script)).arg(file))).unwrap()
}

/// In nanoseconds, or as a count.
fn whole(metric: &str, value: &Value) -> u64 {
    (value.as_f64().unwrap() * if metric == "samples" { 1.0 } else { 1e9 }).round() as u64
}

#[test]
fn pprof_shows_our_totals_functions_lines_and_inlining() {
    let program = scene();
    let measurement = with_timeline(program.job()).profile();
    let file = export(&measurement, "pprof", &["--metric", "cpu"]);
    let pprof = |options: &[&str]| stdout(Job::new("go").args(&["tool", "pprof"]).args(options).arg(&file));
    for metric in METRICS {
        let top = pprof(&["-top", "-nodefraction=0", "-unit=ns", &format!("-sample_index={metric}")]);
        let ours = json(&measurement, "flat", &["--metric", metric]);
        let total = whole(metric, &ours["total"]);
        assert!(total == 0 || top.contains(&format!(" of {total}ns total")), "{metric} is {total}, in\n{top}");
        let is_compared = |row: &&Value| !row["name"].as_str().unwrap().ends_with("wait>");
        // The C library and the kernel's vDSO each have a `clock_gettime`.
        let mut by_name = std::collections::BTreeMap::<_, u64>::new();
        for row in ours["rows"].as_array().unwrap().iter().filter(is_compared) {
            *by_name.entry(format!("  {}", row["name"].as_str().unwrap())).or_default() +=
                whole(metric, &row["exclusive"]);
        }
        for (name, exclusive) in by_name {
            let lines = top.lines().filter(|line| line.trim_end_matches(" (inline)").ends_with(&name));
            let own = lines.map(|line| line.split_whitespace().next().unwrap().trim_end_matches("ns").parse::<u64>());
            let own: u64 = own.map(Result::unwrap).sum();
            assert_eq!(own, exclusive, "{metric} of{name}, in\n{top}");
        }
    }
    let lines = pprof(&["-top", "-lines", "-nodefraction=0"]);
    assert!(lines.contains("File: scene\n") && lines.contains("Type: cpu\n"), "{lines}");
    let region = program.resolve("<omp parallel> @solve");
    for (function, mark, ending) in
        [("inlined_step", "inlined", " (inline)"), ("prepare", "prepare", ""), (&region, "share", "")]
    {
        let wanted = format!("  {function} {}:{}{ending}\n", beside_tests("scene.c").display(), program.line(mark));
        assert!(lines.contains(&wanted), "no {wanted} in\n{lines}");
    }
}

#[test]
#[ignore = "slow"]
fn hatchet_loads_our_tree_with_all_metrics() {
    let program = scene();
    let measurement = with_timeline(program.job()).profile();
    let rows = read_with("read_hatchet.py", export(&measurement, "hatchet", &[]));
    for metric in METRICS {
        let total: u64 = rows.iter().map(|row| whole(metric, &row[metric])).sum();
        assert_eq!(total, whole(metric, &json(&measurement, "flat", &["--metric", metric])["total"]), "{metric}");
        assert_eq!(measurement.folded(metric).total(), if metric == "samples" { total } else { (total + 500) / 1000 });
    }
    for row in &rows {
        assert_eq!(whole("time", &row["exported time (inc)"]), whole("time", &row["time (inc)"]), "{row}");
    }
    let region = program.resolve("<program root>;main;solve;<omp parallel> @solve");
    let row = rows.iter().find(|row| row["path"] == region).expect("the region's row");
    assert_eq!(row["type"], "parallel");
    assert!((whole("time", &row["time (inc)"]) / 1000).abs_diff(measurement.folded("time").under(&region)) <= 2);
}

const STATES_AND_PARTS: [(&[&str], &[&str]); 4] = [
    (&["barrier wait"], &["imbalance"]),
    (&["mutex wait"], &["mutex_wait"]),
    (&["task wait"], &["task_wait"]),
    (&["work", "fork"], &["work", "overhead", "off_cpu"]),
];

/// Each thread's waits in the trace are those of `ompanalyze threads`.
fn traced_threads(measurement: &Measurement) -> Vec<Value> {
    let traced = read_with("read_perfetto.py", export(measurement, "perfetto", &[]));
    let ours = json(measurement, "threads", &[]);
    assert_eq!(traced.len(), ours["rows"].as_array().unwrap().len());
    for (traced, ours) in traced.iter().zip(ours["rows"].as_array().unwrap()) {
        assert_eq!(traced["name"], format!("thread {} {}", ours["thread"], ours["role"].as_str().unwrap()));
        let state = |names: &[&str]| -> u64 {
            let slices = traced["ns"].as_object().unwrap().iter();
            let wanted = slices.filter(|(path, _)| names.contains(&path.rsplit(';').next().unwrap()));
            wanted.map(|(_, time)| time.as_u64().unwrap()).sum()
        };
        let part = |names: &[&str]| names.iter().map(|name| whole("time", &ours["time_s"][name])).sum::<u64>();
        for (states, parts) in STATES_AND_PARTS {
            // Each span is rounded to a nanosecond.
            assert!(state(states).abs_diff(part(parts)) < 50_000, "{states:?} in {traced}\nagainst {ours}");
        }
    }
    traced
}

#[test]
fn perfetto_gets_each_threads_states_inside_its_regions() {
    let program = scene();
    let traced = traced_threads(&on_two_ranks(with_timeline(program.job())).profile());
    let time = |thread: usize, path: &str| traced[thread]["ns"][program.resolve(path)].as_u64().unwrap_or(0);
    assert!(traced[2]["process"].as_str().unwrap().starts_with("scene (rank 1 on "), "{traced:?}");
    assert!(time(1, "<omp parallel> @solve;work") >= 300_000_000, "{traced:?}");
    assert!(time(0, "work") >= 200_000_000, "{traced:?}");
    let in_tasks = |thread| time(thread, "<omp parallel> @tally;<omp task> @task;work");
    assert!(in_tasks(0) + in_tasks(1) >= 60_000_000, "{traced:?}");
}

/// What Perfetto's trace processor makes of an export: a row for each track, name, parent and depth of slices.
struct Slices(Vec<Value>);

impl Slices {
    fn of(measurement: &Measurement) -> Self {
        Self(read_with("query_perfetto.py", export(measurement, "perfetto", &[])))
    }

    /// Over the rows that have all these values.
    fn sum(&self, column: &str, wanted: Value) -> u64 {
        let is_wanted = |row: &&Value| wanted.as_object().unwrap().iter().all(|(name, value)| row[name] == *value);
        self.0.iter().filter(is_wanted).filter_map(|row| row[column].as_u64()).sum()
    }

    /// Each state's total on each thread is that of `ompanalyze threads`, but for a nanosecond a slice.
    #[track_caller]
    fn assert_totals(&self, measurement: &Measurement) {
        for ours in json(measurement, "threads", &[])["rows"].as_array().unwrap() {
            let track = format!("thread {} {}", ours["thread"], ours["role"].as_str().unwrap());
            let rounding = 5 * self.sum("count", json!({ "track": track })) + 100;
            for (states, parts) in STATES_AND_PARTS {
                let traced: u64 =
                    states.iter().map(|name| self.sum("ns", json!({ "track": track, "name": name }))).sum();
                let expected: u64 = parts.iter().map(|name| whole("time", &ours["time_s"][name])).sum();
                assert!(traced.abs_diff(expected) <= rounding, "{traced} ns of {states:?} against {ours}");
            }
        }
    }
}

fn steps(toolchain: Toolchain) -> Program {
    Source::new("timeline/steps.c").build(toolchain)
}

#[test]
fn the_trace_processor_reads_back_every_event_nested() {
    let program = steps(Toolchain::Clang);
    let measurement = with_timeline(program.job().args(&["all", "3000"])).profile();
    let slices = Slices::of(&measurement);
    slices.assert_totals(&measurement);
    let [step, team, outer, inner] =
        ["step", "team", "outer", "inner"].map(|mark| program.resolve(&format!("<omp parallel> @{mark}")));
    for (wanted, count) in [
        (json!({ "category": "region", "name": step, "depth": 0 }), 2 * 3000),
        (json!({ "name": "barrier wait", "parent": step, "depth": 1 }), 2 * 2 * 3000),
        (json!({ "category": "task", "name": program.resolve("<omp task> @task"), "parent": team }), 3000),
        (json!({ "name": inner, "parent": outer, "depth": 1 }), 2 * 10),
        (json!({ "name": inner, "depth": 0 }), 2 * 10),
        (json!({ "category": "summed" }), 0),
    ] {
        assert_eq!(slices.sum("count", wanted.clone()), count, "{wanted} in {:#?}", slices.0);
    }
    assert_eq!(slices.sum("unfinished", json!({})), 0);
    let regions = json(&measurement, "regions", &[]);
    let ours = regions["rows"].as_array().unwrap().iter().find(|row| row["line"] == program.line("step")).unwrap();
    let traced = slices.sum("ns", json!({ "track": "thread 0 main", "name": step }));
    assert!(traced.abs_diff(whole("time", &ours["elapsed_s"])) <= 3000, "{traced} against {ours}");
}

#[test]
#[ignore = "slow"]
fn the_trace_processor_reads_back_the_totals_of_a_timeline_that_is_summed_past_its_limit() {
    let job = steps(Toolchain::Gcc).job().args(&["tasks", "600000"]).options(&["--timeline-limit", "1"]);
    let measurement = with_timeline(job).profile();
    let slices = Slices::of(&measurement);
    slices.assert_totals(&measurement);
    assert!(slices.sum("count", json!({ "category": "task" })) > 50_000);
    assert!(slices.sum("ns", json!({ "name": "work", "parent": "<short stretches, summed by state>" })) > 0);
}

#[test]
fn the_trace_processor_reads_back_every_kernel_and_transfer() {
    let measurement = with_timeline(offloading(Source::new("gpu/constructs.c")).job()).profile();
    let slices = Slices::of(&measurement);
    let is_kernel = |row: &&Value| row["name"].as_str().unwrap().starts_with("<gpu kernel>");
    let kernels: u64 = slices.0.iter().filter(is_kernel).map(|row| row["count"].as_u64().unwrap()).sum();
    assert_eq!([kernels, measurement.folded("kernel-count").total()], [14; 2]);
    for direction in ["copyin", "copyout"] {
        let traced = slices.sum("bytes", json!({ "category": "device", "name": format!("<gpu {direction}>") }));
        assert_eq!(traced, measurement.folded(&format!("{direction}-bytes")).total());
    }
    assert_eq!(slices.sum("count", json!({ "category": "device", "depth": 1 })), 0);
    assert!(slices.sum("count", json!({ "category": "target" })) >= 14);
    let in_targets = slices.0.iter().filter(|row| row["name"] == "device wait");
    assert!(in_targets.map(|row| row["parent"].as_str().unwrap()).any(|it| it.starts_with("<omp target>")));
}

#[test]
fn a_measurement_without_events_exports_its_summed_timeline() {
    let parent = scratch();
    let folder = Measurement::folder_in(&parent);
    fs::create_dir(&folder).unwrap();
    fs::copy(repository().join("crates/format/tests/fixtures/version-1-summed.omprun"), folder.join("1.omprun"))
        .unwrap();
    let traced = traced_threads(&Measurement::new(parent, Job::new("true").bare()));
    assert!(traced[0]["ns"]["<short stretches, summed by state>;barrier wait"].is_u64(), "{traced:?}");
}

#[test]
fn perfetto_without_a_timeline_names_the_option_and_writes_nothing() {
    let measurement = Job::new("true").profile();
    let file = measurement.folder().with_file_name("trace");
    let job = Job::new(ompanalyze()).args(&["export", "--format", "perfetto", "-o"]).arg(&file);
    let outcome = job.arg(measurement.folder()).bare();
    assert_eq!(outcome.status.code(), Some(2));
    assert!(outcome.stderr.contains("omprun -t") && !file.exists(), "{outcome:?}");
}
