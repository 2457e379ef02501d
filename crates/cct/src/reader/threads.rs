//! As many reading threads as the limits of a login node leave room for.

use std::sync::{Once, mpsc};
use std::{env, thread};

use rayon::{ThreadBuilder, ThreadPoolBuilder};

/// Of address space, for each thread. Its stack and its arena in glibc's allocator take up to 130 MB however little they
/// hold, and most must be left for the measurement.
const ROOM_BYTES: u64 = 512 << 20;

/// Starts rayon's pool, which by itself would panic at the first thread that it cannot have.
pub fn start() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        let mut workers = waiting_threads(wanted()).into_iter();
        let pool = ThreadPoolBuilder::new().num_threads(workers.len().max(1));
        let pool = if workers.len() == 0 { pool.use_current_thread() } else { pool };
        let hand_over = |work| Ok(workers.next().map_or((), |worker| _ = worker.send(work)));
        // A program that uses this crate may have a pool already.
        let _ = pool.spawn_handler(hand_over).build_global();
    });
}

fn wanted() -> usize {
    let asked = env::var("RAYON_NUM_THREADS").ok().and_then(|count| count.parse().ok()).filter(|&count| count > 0);
    let cpus = asked.unwrap_or_else(|| thread::available_parallelism().map_or(1, usize::from));
    omprun_io::memory_limit().map_or(cpus, |limit| cpus.min((limit.bytes / ROOM_BYTES) as usize))
}

/// If the user's processes run out, half of those that were free are given back, so that their shell still works.
fn waiting_threads(wanted: usize) -> Vec<mpsc::Sender<ThreadBuilder>> {
    let start = |_| {
        let (sender, work) = mpsc::channel::<ThreadBuilder>();
        thread::Builder::new().spawn(move || work.recv().map(ThreadBuilder::run).is_ok()).ok().map(|_| sender)
    };
    let mut threads: Vec<_> = (0..wanted).map_while(start).collect();
    if threads.len() < wanted {
        threads.truncate(threads.len() / 2);
    }
    threads
}
