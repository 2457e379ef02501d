//! Messages between a rank and its neighbours in the tree, without a wait that can last for ever.
//!
//! Not every launcher ends a job when one rank dies, and none does when one freezes. So neighbours send each other a
//! sign of life while they work or wait, and a thread that never calls MPI ends the process when one falls silent.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{process, thread};

use mpi::topology::{Rank, SimpleCommunicator};
use mpi::traits::{Communicator, Destination, MatchedReceiveVec, Source};

use crate::terminal::note;

const ALIVE: i32 = 0;
const PIECE: i32 = 1;
const LAST_PIECE: i32 = 2;
const GOODBYE: i32 = 3;
/// MPI counts in 32 bits.
const PIECE_BYTES: usize = 64 << 20;
const BEATS_PER_SECOND: u32 = 2;
const BEAT: Duration = Duration::from_millis(1000 / BEATS_PER_SECOND as u64);
/// Blocking calls would spin, and take the core from the threads that read.
const NAP: Duration = Duration::from_millis(2);

/// By neighbour, until its goodbye: the beats since it was heard from. A job that is suspended as a whole counts none.
type Silences = Mutex<BTreeMap<Rank, u32>>;

pub struct Neighbours<'a> {
    world: &'a SimpleCommunicator,
    /// Those that are still sent signs of life.
    listeners: Vec<Rank>,
    last_beat: Instant,
    silences: Arc<Silences>,
    received: BTreeMap<Rank, Vec<u8>>,
    whole: BTreeSet<Rank>,
}

fn lock(silences: &Silences) -> MutexGuard<'_, BTreeMap<Rank, u32>> {
    silences.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Leaves without `MPI_Finalize`, which would wait for all ranks.
fn give_up(message: &str) -> ! {
    note(message);
    process::exit(2)
}

fn watch(silences: &Silences, seconds: u32) {
    while !lock(silences).is_empty() {
        thread::sleep(BEAT);
        for (rank, beats) in lock(silences).iter_mut() {
            *beats += 1;
            if *beats / BEATS_PER_SECOND > seconds {
                give_up(&format!(
                    "rank {rank} has shown no sign of life for {seconds} s, so nothing is merged. It may have run \
                     out of memory or lost its host: merge again, or raise --rank-timeout."
                ));
            }
        }
    }
}

impl<'a> Neighbours<'a> {
    pub fn new(world: &'a SimpleCommunicator, ranks: impl Iterator<Item = Rank>, timeout_seconds: u32) -> Self {
        let listeners: Vec<_> = ranks.collect();
        let silences = Arc::new(Mutex::new(listeners.iter().map(|&rank| (rank, 0)).collect()));
        let (watched, own) = (Arc::clone(&silences), world.rank());
        thread::spawn(move || watch(&watched, timeout_seconds));
        std::panic::set_hook(Box::new(move |panic| {
            give_up(&format!("rank {own} failed: internal error, please report it: {panic}"))
        }));
        let (received, whole) = Default::default();
        Self { world, listeners, last_beat: Instant::now(), silences, received, whole }
    }

    /// Does the work on another thread, since only this one may call MPI.
    pub fn during<T: Send>(&mut self, work: impl FnOnce() -> T + Send) -> T {
        thread::scope(|scope| {
            let worker = scope.spawn(work);
            self.listen_until(|_| worker.is_finished());
            worker.join().expect("a panic ends the process")
        })
    }

    pub fn send(&mut self, to: Rank, message: &[u8]) {
        for piece in message.chunks(PIECE_BYTES) {
            self.world.process_at_rank(to).send_with_tag(piece, PIECE);
            self.listen();
        }
        self.signal(to, LAST_PIECE);
    }

    pub fn receive(&mut self, from: Rank) -> Vec<u8> {
        self.listen_until(|this| this.whole.remove(&from));
        self.received.remove(&from).unwrap_or_default()
    }

    pub fn await_goodbye(&mut self, from: Rank) {
        self.listen_until(|this| !lock(&this.silences).contains_key(&from));
    }

    /// No message is under way afterwards, as `MPI_Finalize` requires.
    pub fn say_goodbye(mut self) {
        std::mem::take(&mut self.listeners).into_iter().for_each(|rank| self.signal(rank, GOODBYE));
        self.listen_until(|this| lock(&this.silences).is_empty());
    }

    fn signal(&self, to: Rank, tag: i32) {
        self.world.process_at_rank(to).send_with_tag(&[0_u8; 0][..], tag);
    }

    fn listen_until(&mut self, mut is_done: impl FnMut(&mut Self) -> bool) {
        loop {
            self.listen();
            if is_done(self) {
                return;
            }
            thread::sleep(NAP);
        }
    }

    fn listen(&mut self) {
        loop {
            if self.last_beat.elapsed() >= BEAT {
                self.listeners.iter().for_each(|&rank| self.signal(rank, ALIVE));
                self.last_beat = Instant::now();
            }
            let Some(message) = self.world.any_process().immediate_matched_probe() else { return };
            let (bytes, status) = message.matched_receive_vec::<u8>();
            let from = status.source_rank();
            lock(&self.silences).entry(from).and_modify(|beats| *beats = 0);
            match status.tag() {
                PIECE => self.received.entry(from).or_default().extend(bytes),
                LAST_PIECE => _ = self.whole.insert(from),
                GOODBYE => _ = lock(&self.silences).remove(&from),
                _ => {}
            }
        }
    }
}
