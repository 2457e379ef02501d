//! Replaces a journal with its compressed form. `_exit` calls this, so it is safe in a signal handler.

use core::sync::atomic::{AtomicU64, Ordering};

use omprun_format::packed::{self, FRAME_MAX_BYTES, FrameEncoder};
use omprun_format::record::{END_KIND, Node, Process, Record, Samples};
use omprun_format::vocabulary::{Ending, NodeKind, process_flag};
use omprun_record::store::journal::{in_order, records};
use omprun_sys::arch;
use omprun_sys::os::file::{self, Descriptor};
use omprun_sys::os::memory::{map, map_at, unmap};
use omprun_sys::os::{self, Errno, signal};
use zstd_sys::{ZSTD_CCtx, ZSTD_cParameter};

use super::names::FileNames;

const LEVEL: i32 = 5;
/// Events are mostly the low bits of times, in which a search finds nothing.
const EVENT_LEVEL: i32 = 1;
const STACK_BYTES: usize = 256 << 10;
const COMPRESSED_BYTES: usize = FRAME_MAX_BYTES + 1024;

pub(super) fn snapshot<const N: usize>(record: &[AtomicU64]) -> [u64; N] {
    core::array::from_fn(|position| record.get(position).map_or(0, |word| word.load(Ordering::Relaxed)))
}

/// Whether there are neither samples nor OpenMP constructs.
fn is_blank(words: &[AtomicU64]) -> bool {
    !records(words).any(|(kind, record)| {
        let node = || Node::from_words(&snapshot::<{ <Node>::WORDS }>(record));
        kind == <Samples>::KIND
            || kind == <Node>::KIND && NodeKind::from_word(node().kind).is_some_and(NodeKind::is_construct)
    })
}

/// Packs the journal that this process left when it called `exec`. Only now is it certain that the call succeeded.
/// That of a sanitizer's false start is removed.
pub fn predecessor(names: &FileNames) {
    let Ok(bytes) = file::status(names.journal).map(|status| status.st_size as usize) else { return };
    let Ok(address) = Descriptor::open(names.journal, libc::O_RDONLY).and_then(|descriptor| {
        // SAFETY: the kernel picks the address.
        unsafe { map_at(0, bytes, libc::PROT_READ, libc::MAP_SHARED, descriptor.number()) }
    }) else {
        return;
    };
    // SAFETY: the mapping is this long, and is unmapped after its last use.
    let words = unsafe { core::slice::from_raw_parts(core::ptr::with_exposed_provenance(address), bytes / 8) };
    let process = records(words).find(|(kind, _)| *kind == <Process>::KIND);
    let process = process.map(|(_, record)| Process::from_words(&snapshot::<{ <Process>::WORDS }>(record)));
    if process.is_some_and(|it| it.flags & process_flag::MAY_START_AGAIN != 0) {
        file::remove(names.journal);
    } else if process.is_some_and(|it| it.ending == Ending::Exec as u64) {
        if is_blank(words) {
            file::remove(names.journal);
        } else {
            // On failure the journal stays, and is as good.
            let _ = replace(words, names, &|| {
                // SAFETY: the mapping is of a file, which keeps its content.
                let _ = unsafe { os::syscall!(SYS_madvise, address, bytes, libc::MADV_DONTNEED) };
            });
        }
    }
    // SAFETY: see above.
    unsafe { unmap(address, bytes) };
}

/// On failure the journal stays. `page_out` is called now and then, so that a large one is never all in memory.
pub fn replace(words: &[AtomicU64], names: &FileNames, page_out: &dyn Fn()) -> os::Result<()> {
    // SAFETY: a pure function.
    let workspace_bytes = unsafe { zstd_sys::ZSTD_estimateCCtxSize(LEVEL) };
    let bytes =
        STACK_BYTES + FRAME_MAX_BYTES.next_multiple_of(64) + COMPRESSED_BYTES.next_multiple_of(64) + workspace_bytes;
    let memory = map(bytes).ok_or(Errno(libc::ENOMEM))?;
    let mut result = Ok(());
    let _blocked = signal::Blocked::all();
    // The program may be ending from a small stack.
    // SAFETY: the fresh mapping is cut into four parts that do not overlap, and is unmapped after their last use.
    unsafe {
        let plain = core::ptr::with_exposed_provenance_mut::<u8>(memory + STACK_BYTES);
        let compressed = plain.add(FRAME_MAX_BYTES.next_multiple_of(64));
        let workspace = compressed.add(COMPRESSED_BYTES.next_multiple_of(64));
        arch::on_stack(memory + STACK_BYTES, &mut || {
            let context = zstd_sys::ZSTD_initStaticCCtx(workspace.cast(), workspace_bytes);
            result = Output::create(names, context, &mut *compressed.cast())
                .and_then(|mut output| write(words, &mut output, FrameEncoder::new(&mut *plain.cast()), page_out));
        });
        unmap(memory, bytes);
    }
    result = result.and_then(|()| file::rename(names.partial, names.packed));
    file::remove(if result.is_ok() { names.journal } else { names.partial });
    result
}

fn write(words: &[AtomicU64], output: &mut Output, mut encoder: FrameEncoder, page_out: &dyn Fn()) -> os::Result<()> {
    const RESIDENT_BYTES: usize = 1 << 20;
    let mut has_events = false;
    let mut write_section = |section, output: &mut Output| {
        let mut resident_from = words.as_ptr().addr();
        for (kind, record) in records(words) {
            if record.as_ptr().addr() - resident_from > RESIDENT_BYTES {
                resident_from = record.as_ptr().addr();
                page_out();
            }
            has_events |= packed::section_of(kind) == packed::EVENT_SECTION;
            if packed::section_of(kind) == section {
                encoder.push(kind, record.iter().map(in_order));
                if encoder.is_full() {
                    output.frame(encoder.take())?;
                }
            }
        }
        if section + 1 == packed::SECTIONS {
            encoder.push(END_KIND, core::iter::empty());
        }
        output.frame(encoder.take()).map(|()| has_events)
    };
    if (0..packed::SECTIONS).try_fold(false, |_, section| write_section(section, output))? {
        let trailer = packed::trailer(output.written as u64);
        output.set(ZSTD_cParameter::ZSTD_c_compressionLevel, EVENT_LEVEL);
        write_section(packed::EVENT_SECTION, output)?;
        file::check_size(output.written + trailer.len())?;
        output.descriptor.write_all(&trailer)?;
    }
    Ok(())
}

struct Output<'buffer> {
    descriptor: Descriptor,
    written: usize,
    context: *mut ZSTD_CCtx,
    buffer: &'buffer mut [u8; COMPRESSED_BYTES],
}

impl<'buffer> Output<'buffer> {
    /// The context must be null or stay valid.
    unsafe fn create(
        names: &FileNames,
        context: *mut ZSTD_CCtx,
        buffer: &'buffer mut [u8; COMPRESSED_BYTES],
    ) -> os::Result<Self> {
        if context.is_null() {
            return Err(Errno(libc::ENOMEM));
        }
        let descriptor = Descriptor::open(names.partial, libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC)?;
        file::check_size(packed::PREAMBLE_BYTES)?;
        descriptor.write_all(&packed::preamble())?;
        let mut output = Self { descriptor, written: packed::PREAMBLE_BYTES, context, buffer };
        output.set(ZSTD_cParameter::ZSTD_c_compressionLevel, LEVEL);
        output.set(ZSTD_cParameter::ZSTD_c_checksumFlag, 1);
        Ok(output)
    }

    fn set(&mut self, parameter: ZSTD_cParameter, value: i32) {
        // SAFETY: the context is valid.
        unsafe { zstd_sys::ZSTD_CCtx_setParameter(self.context, parameter, value) };
    }

    fn frame(&mut self, plain: &[u8]) -> os::Result<()> {
        let into = self.buffer.as_mut_ptr().cast();
        // SAFETY: the context is valid, and zstd stays within both buffers.
        let length = unsafe {
            zstd_sys::ZSTD_compress2(self.context, into, COMPRESSED_BYTES, plain.as_ptr().cast(), plain.len())
        };
        // zstd's error codes are the largest sizes.
        let compressed = self.buffer.get(..length).ok_or(Errno(libc::ENOMEM))?;
        self.written += length;
        file::check_size(self.written)?;
        self.descriptor.write_all(compressed)
    }
}
