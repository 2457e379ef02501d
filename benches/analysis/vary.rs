//! Makes a large job's measurement out of one real process's.
//!
//! Each thread takes the accounts of a real thread, and samples at contexts drawn from all that the real process had.
//! All times are scaled at random, by rank and by record, so no two threads or files are alike.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use omprun_format::read::{Builder, Profile};
use omprun_format::record::{Account, Barrier, Module, Node, Placement, Process, Record, Region, Samples, Thread};
use omprun_format::vocabulary::{NodeKind, Role, Topic};
use rayon::prelude::*;

#[derive(Clone, Copy)]
pub struct Shape {
    pub processes: u64,
    pub threads: u64,
    /// The contexts at which each thread has samples.
    pub contexts: usize,
}

/// The real process's samples, one record for each context.
pub fn pool(real: &Profile) -> Vec<Samples> {
    let mut pool = real.samples.clone();
    pool.sort_by_key(|samples| samples.node);
    pool.dedup_by_key(|samples| samples.node);
    pool
}

pub fn write(real: &Profile, shape: Shape, folder: &Path) {
    fs::create_dir(folder).expect("a folder for the generated files");
    let pool = pool(real);
    (0..shape.processes).into_par_iter().for_each(|rank| {
        let mut variant =
            Variant { real, shape, rank, file: Builder::default(), random: fastrand::Rng::with_seed(rank) };
        variant.facts();
        variant.threads(pool.clone());
        let bytes = variant.file.packed().expect("zstd works");
        fs::write(folder.join(format!("varied-r{rank}.omprun")), bytes).expect("room for the generated files");
    });
}

struct Variant<'a> {
    real: &'a Profile,
    shape: Shape,
    rank: u64,
    file: Builder,
    random: fastrand::Rng,
}

impl Variant<'_> {
    /// From `1 - spread` to `1 + spread`.
    fn factor(&mut self, spread: f64) -> f64 {
        1.0 + spread * (2.0 * self.random.f64() - 1.0)
    }

    fn facts(&mut self) {
        let Self { real, shape, rank, ref mut file, .. } = *self;
        let (pid, peak_workers) = (1000 + rank, shape.threads - 1);
        // Without a span, ticks are nanoseconds, as they are in a profile.
        let process = Process { pid, rank: rank + 1, span_ticks: 0, span_ns: 0, peak_workers, ..real.process };
        file.record(<Process>::KIND, process.to_words());
        file.text(Topic::Command, 0, real.command.join("\0").as_bytes());
        file.text(Topic::Host, 0, format!("node{rank}").as_bytes()).text(Topic::CpuModel, 0, real.cpu_model.as_bytes());
        for (index, event) in (0..).zip(&real.events) {
            file.text(Topic::Event, index, event.to_string().as_bytes());
        }
        for (id, it) in (1..).zip(&real.modules) {
            let module = Module { id, flags: it.flags, file_size: it.file_size, modified_ns: it.modified_ns };
            file.record(<Module>::KIND, module.to_words()).text(Topic::BuildId, id, &it.build_id);
            file.text(Topic::ModulePath, id, it.path.as_os_str().as_bytes());
        }
    }

    fn threads(&mut self, mut pool: Vec<Samples>) {
        let (real, pace) = (self.real, self.factor(0.1));
        let mut is_used: Vec<_> = real.nodes.iter().map(|node| node.kind != NodeKind::Frame).collect();
        for thread in 0..self.shape.threads {
            let workers = real.threads.len() as u64 - 1;
            let model = if thread == 0 || workers == 0 { 0 } else { 1 + thread % workers };
            self.random.shuffle(&mut pool);
            let drawn = &pool[..self.shape.contexts.min(pool.len())];
            drawn.iter().for_each(|samples| is_used[samples.node as usize] = true);
            self.thread(thread, model, drawn, pace);
        }
        self.constructs();
        for (position, node) in real.nodes.iter().enumerate().rev() {
            if let Some(parent) = node.parent.filter(|_| is_used[position]) {
                is_used[parent as usize] = true;
            }
        }
        let id = |position: Option<u32>| position.map_or(0, |position| u64::from(position) + 1);
        for (own, it) in (1..).zip(&real.nodes).filter(|(own, _)| is_used[*own as usize - 1]) {
            let (parent, module) = (id(it.parent), id(it.module));
            let node = Node { id: own, parent, kind: it.kind as u64, module, address: it.address };
            self.file.record(<Node>::KIND, node.to_words());
        }
    }

    fn thread(&mut self, thread: u64, model: u64, drawn: &[Samples], pace: f64) {
        let real = self.real;
        let cpu_ns = scaled(real.threads[model as usize].cpu_ns, pace);
        let role = if thread == 0 { Role::Main } else { Role::Worker } as u64;
        let (index, tid, team_index) = (thread, 1000 + thread, thread);
        let record = Thread { index, tid, role, lives: 1, team_index, cpu_ns, ..Thread::default() };
        self.file.record(<Thread>::KIND, record.to_words());
        let mut masks = [0; 32];
        (masks[thread as usize / 64], masks[16 + thread as usize / 64]) = (1 << (thread % 64), 1 << (thread % 64));
        let placement = Placement { thread, numa_nodes: 1 }.to_words();
        self.file.record(<Placement>::KIND, [&placement[..], &masks].concat());
        let stretch = cpu_ns as f64 / drawn.iter().map(|it| it.cpu_ns as f64).sum::<f64>();
        for it in drawn {
            let by = stretch * self.factor(0.3);
            let (count, cpu_ns, idle_ns) = (scaled(it.count, by).max(1), scaled(it.cpu_ns, by), scaled(it.idle_ns, by));
            let samples = Samples { thread, node: it.node + 1, count, cpu_ns, idle_ns, ..*it };
            self.file.record(<Samples>::KIND, samples.to_words());
        }
        for it in real.accounts.iter().filter(|it| it.thread == model) {
            let time = scaled(it.time, pace * self.factor(0.05));
            self.file.record(<Account>::KIND, Account { thread, node: it.node + 1, time, ..*it }.to_words());
        }
    }

    fn constructs(&mut self) {
        let (real, largest_team) = (self.real, self.shape.threads);
        for it in &real.regions {
            let time = scaled(it.time, self.factor(0.05));
            let team_time = time * largest_team;
            let region = Region { thread: 0, node: it.node + 1, time, team_time, largest_team, ..*it };
            self.file.record(<Region>::KIND, region.to_words());
        }
        for it in &real.barriers {
            let by = self.factor(0.3) * largest_team as f64 / real.threads.len() as f64;
            let (imbalance, uneven, team_time) =
                (scaled(it.imbalance, by), scaled(it.uneven, by), it.time * largest_team);
            let barrier = Barrier { thread: 0, node: it.node + 1, imbalance, uneven, team_time, ..*it };
            self.file.record(<Barrier>::KIND, barrier.to_words());
        }
    }
}

fn scaled(value: u64, factor: f64) -> u64 {
    (value as f64 * factor).round() as u64
}
