//! What one process's file may hold. The writer stays within these limits and the reader refuses anything past them.

/// The records of one process, uncompressed.
pub const MAX_BYTES: u64 = 1 << 30;
/// The words of one record, its header included.
pub const MAX_RECORD_WORDS: usize = 4096;
/// One text, such as the command line. A longer one is cut.
pub const MAX_TEXT_BYTES: usize = (MAX_RECORD_WORDS - 4) * 8;
/// The frames that one stack walk visits.
pub const MAX_WALK_FRAMES: usize = 1000;
/// The nodes between a root and a leaf.
pub const MAX_DEPTH: u32 = 10_000;
pub const MAX_NODES: usize = 8_000_000;
pub const MAX_THREADS: usize = 100_000;
pub const MAX_MODULES: usize = 10_000;
/// An address in a module that is kept in one word with the module's id.
pub const BODY_ADDRESS_BITS: u32 = 48;
/// The events of one run.
pub const MAX_EVENTS: usize = 8;
/// CPUs with higher numbers are left out of a thread's placement.
pub const MAX_CPUS: usize = 1024;
/// The spans, and also the timed samples, of one thread's timeline.
pub const MAX_TIMELINE_ENTRIES: usize = 4096;
/// The slices of time over which a device's load is kept.
pub const DEVICE_SLICES: usize = 2048;
/// The streams whose load is kept apart.
pub const MAX_STREAMS: usize = 32;
/// The time between the ticks of the slowest kernel that can be built.
pub const LONGEST_TICK_NS: u64 = 10_000_000;
/// What the blocks of events may take, unless `omprun --timeline-limit` says otherwise, and the most that it can say.
pub const DEFAULT_EVENT_MEGABYTES: u64 = 256;
pub const MAX_EVENT_MEGABYTES: u64 = 800;
