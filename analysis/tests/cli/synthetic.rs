//! Writes one process's measurement of `solver.c`. Times are milliseconds, and a sample is taken every 4.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use omprun_format::read::Builder;
use omprun_format::record::{Account, Barrier, Module, Node, Placement, Process, Record, Region, Samples, Thread};
use omprun_format::vocabulary::{Ending, NodeKind, Role, Topic, module_flag, process_flag};

use crate::program::{BUILD_ID, SOLVER};

pub const MS: u64 = 1_000_000;

pub const PROGRAM: u64 = 1;
pub const LIBC: u64 = 2;
pub const RUNTIME: u64 = 3;
pub const PROFILER: u64 = 4;
pub const MPI: u64 = 5;
pub const DRIVER: u64 = 6;

/// Nodes that every measurement has.
pub const ROOT: u64 = 1;
pub const IDLE: u64 = 2;
const CALLER_OF_MAIN: u64 = 5;

#[derive(Clone, Debug)]
pub struct Synthetic {
    pub process: Process,
    pub threads: Vec<Thread>,
    /// A mask for each thread.
    pub allowed_cpus: Vec<u64>,
    pub program: Box<Path>,
    /// The folder of the C library and the runtime, if they are to be found.
    pub libraries: Option<PathBuf>,
    pub command: &'static str,
    pub records: Builder,
    nodes: Vec<Node>,
}

impl Synthetic {
    pub fn new(threads: u64, elapsed: u64) -> Self {
        let role = |index| if index == 0 { Role::Main } else { Role::Worker } as u64;
        let thread = |index| Thread {
            index,
            tid: 100 + index,
            role: role(index),
            lives: 1,
            team_index: index,
            ..Thread::default()
        };
        let mut new = Self {
            process: Process {
                pid: 100,
                flags: process_flag::LAUNCHED | process_flag::GOMP_ACTIVE,
                start_unix_ns: 4_000_000_000 * 1000 * MS,
                ending: Ending::Exit as u64,
                end: elapsed * MS,
                peak_workers: threads - 1,
                ..Process::default()
            },
            threads: (0..threads).map(thread).collect(),
            allowed_cpus: vec![0xff; threads as usize],
            program: SOLVER.path.clone().into(),
            libraries: None,
            command: "./solver\0mesh.dat\0",
            records: Builder::default(),
            nodes: Vec::new(),
        };
        new.node(0, NodeKind::ProgramRoot, 0, 0);
        new.node(0, NodeKind::Idle, 0, 0);
        let start = new.frame(ROOT, PROGRAM, SOLVER.function("_start"));
        let start_main = new.frame(start, LIBC, 0x100);
        new.frame(start_main, LIBC, 0x200);
        new
    }

    pub fn node(&mut self, parent: u64, kind: NodeKind, module: u64, address: u64) -> u64 {
        let id = self.nodes.len() as u64 + 1;
        self.nodes.push(Node { id, parent, kind: kind as u64, module, address });
        id
    }

    pub fn last_of(&self, kind: NodeKind) -> u64 {
        self.nodes.iter().rfind(|node| node.kind == kind as u64).unwrap().id
    }

    pub fn frame(&mut self, parent: u64, module: u64, address: u64) -> u64 {
        self.node(parent, NodeKind::Frame, module, address)
    }

    /// Frames at these lines, each calling the next.
    pub fn calls(&mut self, parent: u64, lines: &[u32]) -> u64 {
        lines.iter().fold(parent, |parent, &line| self.frame(parent, PROGRAM, SOLVER.line(line)))
    }

    pub fn main(&mut self, lines: &[u32]) -> u64 {
        self.calls(CALLER_OF_MAIN, lines)
    }

    pub fn construct(&mut self, parent: u64, kind: NodeKind, function: &str) -> u64 {
        self.node(parent, kind, PROGRAM, SOLVER.body(function))
    }

    /// The region in `solve`, called from `main`.
    pub fn solve(&mut self) -> u64 {
        let opener = self.main(&[46, 19]);
        self.construct(opener, NodeKind::Parallel, "solve")
    }

    pub fn wait(&mut self, parent: u64, kind: NodeKind) -> u64 {
        self.node(parent, kind, 0, u64::from(kind == NodeKind::MutexWait))
    }

    pub fn add<R: Record, const WORDS: usize>(&mut self, record: R, words: fn(R) -> [u64; WORDS]) {
        self.records.record(R::KIND, words(record));
    }

    pub fn account(&mut self, thread: u64, node: u64, time: u64) {
        self.counted_account(thread, node, time, 1);
    }

    pub fn counted_account(&mut self, thread: u64, node: u64, time: u64, count: u64) {
        self.add(Account { thread, node, time: time * MS, count, ..Account::default() }, Account::to_words);
    }

    pub fn ran(&mut self, thread: u64, node: u64, cpu: u64) {
        self.sampled(Samples { thread, node, cpu_ns: cpu * MS, ..Samples::default() });
    }

    pub fn sampled(&mut self, samples: Samples) {
        self.threads[samples.thread as usize].cpu_ns += samples.cpu_ns;
        self.add(Samples { count: (samples.cpu_ns + samples.asleep_ns) / (4 * MS), ..samples }, Samples::to_words);
    }

    /// The region's instances took `time` in all, on `team` threads.
    pub fn instances(&mut self, node: u64, instances: u64, time: u64, team: u64) {
        let (time, each) = (time * MS, time * MS / instances);
        let squares = (instances as f64 * (each as f64).powi(2)).to_bits();
        let region = Region {
            thread: 0,
            node,
            instances,
            time,
            squares,
            longest: each,
            team_time: time * team,
            largest_team: team,
            ..Region::default()
        };
        self.add(region, Region::to_words);
    }

    /// One instance in which each thread runs `kernel` for so long and then waits at the closing barrier.
    pub fn uneven_instance(&mut self, region: u64, work: &[u64]) {
        let (kernel, barrier) = (self.calls(region, &[22, 11]), self.wait(region, NodeKind::BarrierWait));
        let longest = *work.iter().max().unwrap();
        for (thread, &own) in (0..).zip(work) {
            // Each waiting teammate's time is shared among those that still work.
            let waiting = |moment| work.iter().filter(|&&other| other <= moment).count() as u64;
            let idle_ns = (0..own).map(|moment| MS * waiting(moment) / (work.len() as u64 - waiting(moment))).sum();
            self.sampled(Samples { thread, node: kernel, cpu_ns: own * MS, idle_ns, ..Samples::default() });
            self.account(thread, region, own);
            self.account(thread, barrier, longest - own);
        }
        let (team, time) = (work.len() as u64, longest * MS);
        let uneven = team * time - work.iter().sum::<u64>() * MS;
        self.instances(region, 1, longest, team);
        let interval = Barrier { node: barrier, intervals: 1, time, team_time: team * time, ..Barrier::default() };
        self.add(Barrier { imbalance: uneven, uneven, ..interval }, Barrier::to_words);
    }

    /// `serial` in `read_mesh`, before the workers are born, and then one instance of the region in `solve`.
    pub fn serial_then(serial: u64, work: &[u64]) -> Self {
        let mut new = Self::new(work.len() as u64, serial + work.iter().max().unwrap());
        let (read_mesh, region) = (new.main(&[45, 16]), new.solve());
        new.ran(0, read_mesh, serial);
        new.account(0, ROOT, serial);
        new.uneven_instance(region, work);
        new
    }

    pub fn builder(&self) -> Builder {
        let mut file = self.records.clone();
        file.record(<Process>::KIND, self.process.to_words()).text(Topic::Command, 0, self.command.as_bytes());
        file.text(Topic::Host, 0, b"node1").text(Topic::Event, 0, b"cputime@f250").text(
            Topic::BuildId,
            PROGRAM,
            &BUILD_ID,
        );
        let [libc, runtime] =
            ["libc.so.6", "libgomp.so.1"].map(|it| self.libraries.clone().unwrap_or_default().join(it));
        if self.libraries.is_some() {
            file.text(Topic::BuildId, LIBC, &[1, 2, 3, 4]).text(Topic::BuildId, RUNTIME, &[1, 2, 3, 4]);
        }
        for (id, flags, path) in [
            (PROGRAM, module_flag::PROGRAM, self.program.as_os_str().as_bytes()),
            (LIBC, module_flag::SYSTEM, libc.as_os_str().as_bytes()),
            (RUNTIME, module_flag::RUNTIME, runtime.as_os_str().as_bytes()),
            (PROFILER, module_flag::PROFILER, b"libomprun.so"),
            (MPI, 0, b"libmpi.so.40"),
            (DRIVER, module_flag::OFFLOAD | module_flag::RUNTIME, b"libcuda.so.1"),
        ] {
            file.record(<Module>::KIND, Module { id, flags, ..Module::default() }.to_words()).text(
                Topic::ModulePath,
                id,
                path,
            );
        }
        for (thread, &allowed) in self.threads.iter().zip(&self.allowed_cpus) {
            let mut masks = [0; 32];
            (masks[0], masks[16]) = (allowed, 1 << allowed.trailing_zeros());
            let placement = Placement { thread: thread.index, numa_nodes: 1 }.to_words();
            file.record(<Thread>::KIND, thread.to_words()).record(<Placement>::KIND, [&placement[..], &masks].concat());
        }
        for node in &self.nodes {
            file.record(<Node>::KIND, node.to_words());
        }
        file
    }

    pub fn packed(&self) -> Vec<u8> {
        self.builder().packed().unwrap()
    }
}

/// The example in `docs/findings.md`.
pub fn textbook() -> Synthetic {
    Synthetic::serial_then(4000, &[4000, 3000, 2000, 1000])
}
