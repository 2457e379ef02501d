//! The library's memory, straight from the kernel. Using `malloc` would change how the program's own calls behave.

use core::mem::MaybeUninit;
use core::ptr;
use core::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use bytemuck::Zeroable;

use super::{Result, locking, syscall};
use crate::arch::{SMALLEST_PAGE, page_bytes};

pub const READ_WRITE: i32 = libc::PROT_READ | libc::PROT_WRITE;
pub const ANONYMOUS: i32 = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;

/// With `MAP_FIXED`, the range must be the caller's to replace.
pub unsafe fn map_at(address: usize, bytes: usize, access: i32, flags: i32, descriptor: usize) -> Result<usize> {
    // SAFETY: the caller answers for the range.
    unsafe { syscall!(SYS_mmap, address, bytes, access, flags, descriptor, 0) }
}

/// Nothing may refer to the range afterwards.
pub unsafe fn unmap(address: usize, bytes: usize) {
    locking::forget(address);
    // SAFETY: the caller answers for the range.
    let _ = unsafe { syscall!(SYS_munmap, address, bytes) };
}

/// A new mapping that is no part of what the program locks in memory.
pub fn map_new(bytes: usize, access: i32, flags: i32, descriptor: usize) -> Result<usize> {
    let flags = flags & !libc::MAP_FIXED;
    // SAFETY: the kernel picks the address, and nobody has seen the page that is moved.
    let address = unsafe {
        if locking::locks_new_mappings() {
            // The whole would be filled at once, and count against the program's limit. A page can be freed of that.
            let page = map_at(0, page_bytes(), access, flags, descriptor)?;
            let _ = syscall!(SYS_munlock, page, page_bytes());
            syscall!(SYS_mremap, page, page_bytes(), bytes, libc::MREMAP_MAYMOVE)
                .inspect_err(|_| unmap(page, page_bytes()))?
        } else {
            map_at(0, bytes, access, flags, descriptor)?
        }
    };
    locking::note_ours(address, bytes);
    Ok(address)
}

/// Fresh zeroed pages, which cost memory only once they are touched.
pub fn map(bytes: usize) -> Option<usize> {
    let address = map_new(bytes, READ_WRITE, ANONYMOUS, usize::MAX).ok()?;
    // SAFETY: the advice changes no content.
    let _ = unsafe { syscall!(SYS_madvise, address, bytes, libc::MADV_NOHUGEPAGE) };
    Some(address)
}

static STAYS_NEAR: AtomicBool = AtomicBool::new(false);

/// For a process with a sanitizer, which may end it for a mapping that is far from the libraries and the main stack.
pub fn stay_near_the_libraries() {
    STAYS_NEAR.store(true, Ordering::Relaxed);
}

/// Where nothing else is likely to be mapped. The kernel hands out addresses from the loader's onwards, away from the main
/// stack, so the middle of the gap between those two stays free. Without address randomization there is no such gap.
fn remote_address(taken: usize) -> Option<usize> {
    const MARGIN: usize = 1 << 30;
    const FAR: usize = 256 << 30;
    let (loader, stack) = (super::auxiliary(libc::AT_BASE) as usize, super::auxiliary(libc::AT_RANDOM) as usize);
    let half = stack.saturating_sub(loader) / 2;
    let has_gap = half > MARGIN + taken.max((super::limit(libc::RLIMIT_STACK) as usize).min(FAR));
    let top = if has_gap {
        loader + half
    } else {
        loader.checked_sub(FAR).filter(|_| !STAYS_NEAR.load(Ordering::Relaxed))?
    };
    top.checked_sub(taken).filter(|_| loader != 0).map(|address| address / page_bytes() * page_bytes())
}

/// A stack that starts with `bytes`, and that the kernel lets grow to `most_bytes`. Where that cannot be had, it has
/// `fixed_bytes`.
pub fn map_growing_stack(bytes: usize, most_bytes: usize, fixed_bytes: usize) -> Option<core::ops::Range<usize>> {
    static TAKEN: AtomicUsize = AtomicUsize::new(0);
    // The kernel keeps 256 pages free below such a stack.
    let gap = 512 * page_bytes();
    if let Some(wanted) = remote_address(TAKEN.fetch_add(most_bytes + gap, Ordering::Relaxed)) {
        // SAFETY: without MAP_FIXED the address is only a wish.
        match unsafe { map_at(wanted, bytes, READ_WRITE, ANONYMOUS | libc::MAP_GROWSDOWN, usize::MAX) } {
            Ok(address) if address == wanted => {
                // SAFETY: changes no content.
                locking::locks_new_mappings().then(|| unsafe { syscall!(SYS_munlock, address, bytes) });
                locking::note_ours(address, bytes);
                return Some(address + bytes - most_bytes..address + bytes);
            }
            // SAFETY: nobody has seen it.
            Ok(elsewhere) => unsafe { unmap(elsewhere, bytes) },
            Err(_) => {}
        }
    }
    map_guarded(fixed_bytes).map(|address| address..address + fixed_bytes)
}

/// Runs `work` on a stack of its own, since the program's may be small. Does nothing if there is no memory for that.
pub fn on_fresh_stack(work: &mut dyn FnMut()) {
    const BYTES: usize = 256 << 10;
    let _blocked = super::signal::Blocked::all();
    if let Some(stack) = map(BYTES) {
        // SAFETY: the stack is fresh, and is unmapped after its last use.
        unsafe {
            crate::arch::on_stack(stack + BYTES, work);
            unmap(stack, BYTES);
        }
    }
}

/// As [`map`], with an inaccessible page below, for a stack.
pub fn map_guarded(bytes: usize) -> Option<usize> {
    let guard = map(page_bytes() + bytes)?;
    // SAFETY: the page is fresh and ours.
    let _ = unsafe { syscall!(SYS_mprotect, guard, page_bytes(), libc::PROT_NONE) };
    Some(guard + page_bytes())
}

const CHUNK: usize = 256 << 10;
const PAGE_BITS: u32 = SMALLEST_PAGE.trailing_zeros();
const USED_BITS: u32 = 20;
/// The current chunk's page number, then the bytes used in it.
static ARENA: AtomicUsize = AtomicUsize::new(CHUNK);

/// Zeroed memory that is never freed. Takes no lock, so a signal handler may call it.
fn allocate(bytes: usize, alignment: usize) -> Option<usize> {
    if bytes > CHUNK / 8 {
        return map(bytes);
    }
    loop {
        let state = ARENA.load(Ordering::Acquire);
        let (chunk, start) = (state >> USED_BITS, (state % (1 << USED_BITS)).next_multiple_of(alignment));
        let swap = |to| ARENA.compare_exchange(state, to, Ordering::AcqRel, Ordering::Relaxed).is_ok();
        if chunk != 0 && start + bytes <= CHUNK {
            if swap(chunk << USED_BITS | (start + bytes)) {
                return Some((chunk << PAGE_BITS) + start);
            }
        } else {
            let fresh = map(CHUNK)?;
            if !swap(fresh >> PAGE_BITS << USED_BITS) {
                // SAFETY: another thread's chunk won, and nobody has seen this one.
                unsafe { unmap(fresh, CHUNK) };
            }
        }
    }
}

/// Room for `count` values, filled with zero bytes.
pub fn room_for<T>(count: usize) -> Option<&'static mut [MaybeUninit<T>]> {
    const { assert!(align_of::<T>() <= SMALLEST_PAGE) };
    let address = allocate(size_of::<T>().checked_mul(count)?.max(1), align_of::<T>())?;
    // SAFETY: the memory is fresh, aligned, large enough and never freed.
    Some(unsafe { core::slice::from_raw_parts_mut(ptr::with_exposed_provenance_mut(address), count) })
}

pub fn keep<T>(value: T) -> Option<&'static mut T> {
    Some(room_for(1)?.first_mut()?.write(value))
}

/// Touches no page.
pub fn zeroed<T: Zeroable>(count: usize) -> Option<&'static mut [T]> {
    // SAFETY: the bound says so.
    unsafe { assume_zeroable(count) }
}

/// As [`zeroed`], for another crate's type. All zero bytes must be a valid `T`.
pub unsafe fn assume_zeroable<T>(count: usize) -> Option<&'static mut [T]> {
    // SAFETY: the room is zeroed, which the caller says is valid.
    room_for::<T>(count).map(|room| unsafe { &mut *(ptr::from_mut(room) as *mut [T]) })
}

/// Built in place one by one, so a large array needs no stack.
pub fn defaults<T: Default>(count: usize) -> Option<&'static mut [T]> {
    let room = room_for::<T>(count)?;
    room.iter_mut().for_each(|value| _ = value.write(T::default()));
    // SAFETY: every value has just been written.
    Some(unsafe { &mut *(ptr::from_mut(room) as *mut [T]) })
}

/// The parts joined, followed by a NUL that is not in the slice.
pub fn keep_bytes(parts: &[&[u8]]) -> Option<&'static [u8]> {
    let length = parts.iter().map(|part| part.len()).sum();
    let kept = zeroed::<u8>(length + 1)?;
    kept.iter_mut().zip(parts.iter().copied().flatten()).for_each(|(to, from)| *to = *from);
    kept.get(..length)
}
