//! The hostile programs, which both the `hostile` tests and the soak run.

use std::os::unix::process::ExitStatusExt;

use crate::{Job, Outcome, Source, Toolchain};

/// The default event, and one that samples twenty times as often through perf.
pub const EVENTS: [&[&str]; 2] = [&[], &["-e", "task-clock@f5000"]];

#[derive(Clone, Copy, Debug)]
pub struct Case {
    /// The program in `tests/programs/hostile`, or `ending_HOW` for `endings.c`.
    pub name: &'static str,
    /// A bare run's exit status, or its signal negated.
    pub status: i32,
    /// Call paths as [`crate::Folded::under`] takes them, each with its least CPU time in units of the size.
    pub measured: &'static [(&'static str, f64)],
}

const IN_MAIN: &str = "<program root>;main;*;stress";
const ONE_REGION: &[(&str, f64)] = &[(IN_MAIN, 2.0)];
const TWO_REGIONS: &[(&str, f64)] = &[(IN_MAIN, 4.0)];

/// Calls `$define!` with every case, as `name: status, measured;`.
#[macro_export]
macro_rules! hostile_cases {
    ($define:ident) => {
        $define! {
            exceptions: 0, ONE_REGION;
            backtrace: 0, ONE_REGION;
            loader_lock: 0, ONE_REGION;
            allocation: 0, ONE_REGION;
            own_allocator: 0, ONE_REGION;
            locking_allocator: 0, ONE_REGION;
            mutexes: 0, &[(IN_MAIN, 3.0)];
            errno_value: 0, ONE_REGION;
            long_jump: 0, ONE_REGION;
            swap_context: 0, &[("*", 2.0), (IN_MAIN, 0.4), ("<program root>;main;stress_all_threads;*;<partial call paths>;*;coroutine", 0.4)];
            unloading: 0, ONE_REGION;
            constructor: 0, &[(IN_MAIN, 2.0), ("<program root>;*;start_early;*;stress", 2.0)];
            deep_binding: 0, &[(IN_MAIN, 4.0), ("<program root>;main;*;start_early;*;stress", 2.0)];
            runtime_restart: 0, TWO_REGIONS;
            target_on_host: 0, ONE_REGION;
            blocking_calls: 0, &[];
            own_sigprof: 0, ONE_REGION;
            own_sigsegv: 0, ONE_REGION;
            own_sigurg: 0, TWO_REGIONS;
            blocked_signals: 0, ONE_REGION;
            raw_signal_calls: 0, &[(IN_MAIN, 2.0), ("<thread root>;run;stress", 1.0)];
            few_timers: 0, ONE_REGION;
            branching_recursion: 0, ONE_REGION;
            signal_waits: 0, ONE_REGION;
            old_signal_calls: 0, TWO_REGIONS;
            small_signal_stack: 0, ONE_REGION;
            small_thread_stacks: 0, &[(IN_MAIN, 2.0), ("<thread root>;run;stress", 2.0)];
            closed_descriptors: 0, TWO_REGIONS;
            own_maps: 0, ONE_REGION;
            changed_directory: 0, ONE_REGION;
            single_thread: 0, ONE_REGION;
            large_fork: 0, &[(IN_MAIN, 2.0), ("<program root>;main;in_child", 1.0)];
            children: 0, &[(IN_MAIN, 4.0), ("<program root>;main;in_child", 4.0)];
            exec_chain: 4, TWO_REGIONS;
            environment: 0, ONE_REGION;
            main_thread_exit: 0, &[(IN_MAIN, 2.0), ("<thread root>;outlive;stress", 1.0)];
            bad_unwind_rules: 0, &[("<program root>;main;stress_all_threads;*;<partial call paths>", 2.0)];
            generated_code: 0, &[("*", 2.0), ("<program root>;main;stress_all_threads;*;<partial call paths>;*;<generated code>", 0.5)];
            deep_stack: 0, &[("*;<partial call paths>;*;descend;*;stress", 3.0)];
            many_threads: 0, ONE_REGION;
            threads_in_turn: 0, ONE_REGION;
            ending_exit: 3, ONE_REGION;
            ending__exit: 4, ONE_REGION;
            ending_quick_exit: 5, ONE_REGION;
            ending_exec: 0, ONE_REGION;
            ending_abort: -libc::SIGABRT, ONE_REGION;
            ending_crash: -libc::SIGSEGV, ONE_REGION;
            ending_interrupt: -libc::SIGINT, ONE_REGION;
            ending_terminate: -libc::SIGTERM, ONE_REGION;
            ending_kill: -libc::SIGKILL, ONE_REGION;
        }
    };
}

macro_rules! table {
    ($($name:ident: $status:expr, $measured:expr;)+) => {
        pub const CASES: &[Case] = &[$(Case { name: stringify!($name), status: $status, measured: $measured },)+];
    };
}
hostile_cases!(table);

/// Tail calls are off, so that every caller keeps its frame.
pub fn source(file: &str) -> Source {
    Source::new(format!("hostile/{file}")).flags(&["-fno-optimize-sibling-calls"])
}

/// The job of the program `name`. Each of its threads works for about `size` milliseconds.
pub fn job(name: &str, toolchain: Toolchain, size: u32) -> Job {
    let sized = |source: Source| {
        source
            .build(toolchain)
            .job()
            .with_cache(crate::shared_cache())
            .arg(size.to_string())
            .env("OMP_WAIT_POLICY", "passive")
    };
    let plain = || source(&format!("{name}.c"));
    if let Some(how) = name.strip_prefix("ending_") {
        return sized(source("endings.c")).arg(how);
    }
    match name {
        "exceptions" => sized(source("exceptions.cpp")),
        "unloading" => {
            let library = |flags| source("unloaded.c").shared().without_openmp().flags(flags).build(toolchain).path;
            let job = sized(plain()).arg(library(&["-DNAME=alpha", "-DFRAME_BYTES=200"]));
            job.arg(library(&["-DNAME=beta", "-DFRAME_BYTES=3000"]))
        }
        "constructor" => {
            let library = source("constructor_library.c").shared().build(toolchain).path;
            sized(plain().flags(&[&library.to_string_lossy()]))
        }
        "few_timers" => sized(plain()).under(&["prlimit", "--sigpending=50"]),
        "deep_binding" => sized(plain()).arg(source("constructor_library.c").shared().build(toolchain).path),
        "environment" => sized(plain()).env("LD_PRELOAD", "libm.so.6"),
        "many_threads" | "threads_in_turn" => sized(plain()).under(&["prlimit", "--nofile=64", "--memlock=65536"]),
        _ => sized(plain()),
    }
}

impl Case {
    pub fn named(name: &str) -> &'static Self {
        CASES.iter().find(|case| case.name == name).expect("a case of that name")
    }

    /// Runs the job bare, and checks that the program itself works.
    pub fn bare(&self, job: &Job) -> Outcome {
        let bare = job.bare();
        let status = bare.status.code().or(bare.status.signal().map(|signal| -signal));
        assert_eq!(status, Some(self.status), "{} fails even without omprun: {bare:#?}", self.name);
        bare
    }
}
