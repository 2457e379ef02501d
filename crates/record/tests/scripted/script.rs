//! A process whose clock is set by hand, and threads that report events as an adapter would.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::atomic::AtomicU64;

use omprun_format::read::{self, Profile};
use omprun_format::vocabulary::{Ending, MutexKind, NodeKind, Role, process_flag};
use omprun_record::store::Store;
use omprun_record::store::journal::{Journal, Storage};
use omprun_record::store::tree::Node;
use omprun_record::{
    Boundary, Caller, Clock, Events, Hint, Host, Recording, SampleLog, Stopwatch, Team, ThreadRecords, Weights,
};
use omprun_sys::os::memory::zeroed;
use omprun_sys::stack::Top;
use omprun_sys::words::{Tally, Words, live};

use crate::stack::{NamedStack, address_of, name_at};

/// A script's times count from 0, and the clock's from this.
pub const START: u64 = 1;
pub const KERNEL_TICK: u64 = 10_000_000;

#[derive(Clone, Default)]
pub struct SetClock(Rc<Cell<(u64, bool)>>);

impl Clock for SetClock {
    fn now(&self) -> u64 {
        START + self.0.get().0
    }

    fn is_paused(&self) -> bool {
        self.0.get().1
    }

    fn coarse(&self) -> u64 {
        if self.is_paused() { 0 } else { 1 + self.now() / KERNEL_TICK }
    }

    fn find_coarse(&self) {}
}

pub struct Scripted;

impl Host for Scripted {
    type Clock = SetClock;
    type Stack = NamedStack;
    type Stopwatch = SetStopwatch;
}

/// Has the work that a script has given the thread since it was started.
#[derive(Clone, Default)]
pub struct SetStopwatch(Rc<Cell<u64>>);

impl Stopwatch for SetStopwatch {
    fn begin_life(&mut self) {}

    fn start(&mut self, _: bool) {
        self.0.set(0);
    }

    fn stop(&mut self) -> u64 {
        self.0.take()
    }
}

struct FixedStorage(Words);

impl Storage for FixedStorage {
    fn words(&self) -> Words {
        self.0
    }

    fn grow(&self, _: usize, _: usize) -> bool {
        false
    }

    fn wait(&self) -> bool {
        false
    }

    fn can_spare(&self, words: usize) -> bool {
        words < self.0.len() / 4
    }
}

pub struct Run {
    clock: SetClock,
    pub recording: &'static Recording,
    threads: Cell<u64>,
}

impl Run {
    pub fn new() -> Self {
        Self::with_room(1 << 20)
    }

    pub fn with_room(words: usize) -> Self {
        Self::with(words, process_flag::EXACT)
    }

    pub fn estimating() -> Self {
        Self::with(1 << 20, 0)
    }

    pub fn predicting() -> Self {
        Self::with(1 << 22, process_flag::PREDICTS)
    }

    pub fn tracing(event_bytes: u64) -> Self {
        Self::with_store(1 << 18, process_flag::TIMELINE, |store| store.keeping_events(event_bytes).unwrap())
    }

    fn with(words: usize, flags: u64) -> Self {
        Self::with_store(words, flags, |store| store)
    }

    fn with_store(words: usize, flags: u64, prepare: impl FnOnce(Store) -> Store) -> Self {
        let storage = Box::leak(Box::new(FixedStorage(zeroed::<AtomicU64>(words).unwrap())));
        let journal = &*Box::leak(Box::new(Journal::new(storage)));
        let process = journal.add::<live::Process>(&[]).unwrap();
        process.flags.set(flags);
        journal.add::<live::Module>(&[1]).unwrap();
        let recording = Recording::new(prepare(Store::new(journal, process, b"", None).unwrap())).unwrap();
        Self { clock: SetClock::default(), recording: Box::leak(Box::new(recording)), threads: Cell::new(0) }
    }

    pub fn at(&self, time: u64) {
        assert!(time >= self.time(), "time runs backwards");
        self.clock.0.set((time, false));
    }

    pub fn pass(&self, ticks: u64) {
        self.at(self.time() + ticks);
    }

    pub fn pause(&self) {
        self.clock.0.set((self.time(), true));
    }

    pub fn time(&self) -> u64 {
        self.clock.0.get().0
    }

    /// The first is the main thread, in `main`. The others are workers, in the runtime.
    pub fn thread(&self) -> Thread {
        let index = self.threads.replace(self.threads.get() + 1);
        let (role, function) = if index == 0 { (Role::Main, "main") } else { (Role::Worker, "_worker") };
        let records = ThreadRecords::new(self.recording.store.journal, index, role).unwrap();
        let (clock, stack, stopwatch) = (self.clock.clone(), NamedStack::default(), SetStopwatch::default());
        let events = Events::new(self.recording, &records, clock.clone(), stack.clone(), stopwatch.clone()).unwrap();
        let log = SampleLog::new(&self.recording.store, records).unwrap();
        let mut thread = Thread { events, stack, clock, stopwatch, log, records };
        thread.call(function);
        thread.events.begin_life(false);
        thread
    }

    pub fn threads(&self, count: usize) -> Vec<Thread> {
        (0..count).map(|_| self.thread()).collect()
    }

    /// What a reader finds if the process is killed now.
    pub fn killed(&self) -> Profile {
        let words = self.recording.store.journal.words();
        let mut bytes: Vec<u8> = words.iter().flat_map(|word| word.get().to_le_bytes()).collect();
        bytes.resize(bytes.len().next_multiple_of(4096), 0);
        let profile = read::parse(&bytes, read::Extent::Whole).unwrap();
        assert_eq!(profile.damage, Default::default());
        profile
    }

    pub fn exit(&self) -> Profile {
        let process = self.recording.store.process;
        process.end.set(self.clock.now());
        process.ending.set(Ending::Exit as u64);
        self.killed()
    }
}

pub struct Thread {
    pub events: Events<Scripted>,
    pub stack: NamedStack,
    pub records: ThreadRecords,
    clock: SetClock,
    stopwatch: SetStopwatch,
    log: SampleLog,
}

impl Thread {
    /// CPU time, which only a forecast sees.
    pub fn work(&mut self, ns: u64) -> &mut Self {
        self.stopwatch.0.update(|so_far| so_far + ns);
        self
    }

    pub fn call(&mut self, function: &str) -> &mut Self {
        self.stack.calls.borrow_mut().push(address_of(function));
        self
    }

    pub fn back(&mut self, frames: usize) -> &mut Self {
        let depth = self.stack.calls.borrow().len() - frames;
        self.stack.calls.borrow_mut().truncate(depth);
        self
    }

    pub fn caller(&self) -> Caller<'static> {
        self.stack.top().into()
    }

    /// Has the runtime call a body, and gives the boundary between the two.
    fn invoke(&mut self, body: &str) -> Boundary {
        let boundary = Boundary::called_at(self.call("_invoke").stack.top().stack_pointer());
        self.call(body);
        boundary
    }

    pub fn fork(&mut self, body: &str, size: usize) -> &'static Team {
        let hint = Hint { body: address_of(body), origin: 0 };
        self.events.fork(self.caller(), NodeKind::Parallel, hint, size).expect("a region that is followed")
    }

    pub fn begin_primary(&mut self, size: usize) {
        let boundary = self.invoke("body");
        assert!(self.events.begin_primary(size, Some(boundary)));
    }

    pub fn begin_worker(&mut self, team: &'static Team, index: usize) {
        let boundary = self.invoke("body");
        self.events.begin_worker(team, index, boundary);
    }

    pub fn end_body(&mut self) {
        self.back(2).events.begin_closing_barrier();
    }

    pub fn join(&mut self, team: &'static Team) {
        self.events.end_barrier();
        self.events.join(team);
    }

    pub fn begin_barrier(&mut self) {
        self.events.begin_barrier(self.caller());
    }

    pub fn begin_task_wait(&mut self) {
        if self.events.batch().and_then(|batch| batch.begin_task_wait(self.stack.top(), 0)).is_none() {
            self.events.begin_task_wait(self.caller());
        }
    }

    pub fn end_task_wait(&mut self) {
        if self.events.batch().and_then(|batch| batch.end_task_wait()).is_none() {
            self.events.end_task_wait(false);
        }
    }

    pub fn create_task(&mut self, body: &str) -> &'static Node {
        self.events.create_task(self.caller(), Hint { body: address_of(body), origin: 0 }).node
    }

    pub fn begin_task(&mut self, name: usize, context: &'static Node) {
        let boundary = self.invoke(&name_at(context.label.address));
        if self.events.batch().and_then(|batch| batch.begin_task(name, context, boundary)).is_none() {
            self.events.begin_task(name, context, boundary, None);
        }
    }

    pub fn end_task(&mut self, name: usize, is_complete: bool) {
        if self.back(2).events.batch().and_then(|batch| batch.end_task(name, is_complete)).is_none() {
            self.events.end_task(name, is_complete, None);
        }
    }

    pub fn begin_lock_wait(&mut self, lock: u64) {
        let (caller, return_address) = (self.caller(), self.stack.top().return_address);
        self.events.begin_lock_wait(|| caller, return_address, MutexKind::Lock, lock);
    }

    pub fn end_lock_wait(&mut self) {
        let caller = self.caller();
        self.events.end_lock_wait(|| caller);
    }

    /// A sample of the first event, which is not a clock.
    pub fn count(&mut self, overflows: omprun_record::Overflows) {
        let place = self.events.place_sample(Top::Call(self.stack.top())).expect("room for the sample");
        let mut weights = Weights::default();
        weights.events[0] = overflows;
        self.log.add(place, &weights, &self.clock).unwrap();
    }

    pub fn sample(&mut self, cpu_ns: u64) {
        let place = self.events.place_sample(Top::Call(self.stack.top())).expect("room for the sample");
        self.log.add(place, &Weights { is_clock: true, cpu_ns, ..Weights::default() }, &self.clock).unwrap();
        self.records.thread.last_seen.set(self.clock.now());
    }
}

/// Has all the threads begin a region at once. The first is its primary.
pub fn begin_region(threads: &mut [Thread], body: &str) -> &'static Team {
    let size = threads.len();
    let team = threads[0].fork(body, size);
    threads[0].begin_primary(size);
    threads.iter_mut().enumerate().skip(1).for_each(|(index, worker)| worker.begin_worker(team, index));
    team
}

pub fn end_region(threads: &mut [Thread], team: &'static Team) {
    threads.iter_mut().for_each(Thread::end_body);
    threads[0].join(team);
}

/// Such as `main;parallel(solve);barrier`. The program's root is left out where anything is below it.
pub fn path(profile: &Profile, node: u64) -> String {
    let lineage =
        std::iter::successors(Some(&profile.nodes[node as usize]), |node| profile.nodes.get(node.parent? as usize));
    let mut names: Vec<String> = lineage
        .map(|node| match node.kind {
            NodeKind::Frame => name_at(node.address),
            NodeKind::Parallel => format!("parallel({})", name_at(node.address)),
            NodeKind::Task => format!("task({})", name_at(node.address)),
            NodeKind::ProgramRoot => "root".into(),
            kind => format!("{kind:?}").trim_end_matches("Wait").to_lowercase().replace("task", "taskwait"),
        })
        .collect();
    names.pop_if(|_| profile.nodes[node as usize].parent.is_some());
    names.reverse();
    names.join(";")
}

/// Sums amounts by their nodes' paths, and leaves out zeros.
pub fn by_path(profile: &Profile, amounts: impl Iterator<Item = (u64, u64)>) -> Vec<(String, u64)> {
    let mut sums = BTreeMap::new();
    amounts
        .filter(|(_, amount)| *amount > 0)
        .for_each(|(node, amount)| *sums.entry(path(profile, node)).or_default() += amount);
    sums.into_iter().collect()
}

#[track_caller]
pub fn assert_paths(found: Vec<(String, u64)>, expected: &[(&str, u64)]) {
    let expected: BTreeMap<_, _> = expected.iter().map(|&(path, amount)| (path.to_owned(), amount)).collect();
    assert_eq!(found, Vec::from_iter(expected));
}

/// These must be all of the thread's accounts.
#[track_caller]
pub fn assert_accounts(profile: &Profile, thread: usize, expected: &[(&str, u64)]) {
    let accounts = profile.accounts.iter().filter(|account| account.thread == thread as u64);
    assert_paths(by_path(profile, accounts.map(|account| (account.node, account.time))), expected);
}

pub fn life(profile: &Profile, thread: usize) -> u64 {
    profile.accounts.iter().filter(|account| account.thread == thread as u64).map(|account| account.time).sum()
}
