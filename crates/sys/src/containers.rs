//! Containers that need no allocator and no lock. Nothing in them is ever freed, so references are `'static`.

use core::mem::MaybeUninit;
use core::ptr::{self, NonNull};
use core::sync::atomic::{AtomicPtr, Ordering};

use crate::os::memory::{keep, room_for};

#[inline(always)]
pub fn mix(hash: u64, word: u64) -> u64 {
    let product = u128::from(hash ^ word) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

pub fn hash_bytes(hash: u64, bytes: &[u8]) -> u64 {
    bytes.iter().fold(mix(hash, bytes.len() as u64), |hash, &byte| mix(hash, byte.into()))
}

/// Alone in its cache line and that line's twin, which processors fetch along with it.
#[derive(Default)]
#[repr(align(128))]
pub struct Apart<T>(pub T);

/// A map that only grows, which any thread or signal handler may use: a binary trie on the key's hash.
pub struct Trie<V: 'static>(Shared<Branch<V>>);

struct Branch<V: 'static> {
    key: [u64; 2],
    sides: [Shared<Branch<V>>; 2],
    value: V,
}

impl<V: Sync> Default for Trie<V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<V: Sync> Trie<V> {
    pub const fn new() -> Self {
        Self(Shared::none())
    }

    /// The value, if it was the first to be added. That takes no hash.
    #[inline(always)]
    pub fn first_if(&self, key: [u64; 2]) -> Option<&'static V> {
        self.0.get().filter(|branch| branch.key[0] == key[0] && branch.key[1] == key[1]).map(|branch| &branch.value)
    }

    /// If two threads add a key at once, both `make` a value and both get the one that went in.
    pub fn get_or_add(&self, key: [u64; 2], make: impl FnOnce() -> Option<V>) -> Option<&'static V> {
        let (mut slot, mut path) = (&self.0, mix(mix(1, key[0]), key[1]));
        let (mut make, mut made) = (Some(make), None::<&'static Branch<V>>);
        loop {
            match slot.get() {
                Some(branch) if branch.key == key => return Some(&branch.value),
                Some(branch) => (slot, path) = (&branch.sides[path as usize & 1], path.rotate_right(1)),
                None => {
                    if let Some(make) = make.take() {
                        made = Some(keep(Branch { key, sides: [Shared::none(), Shared::none()], value: make()? })?);
                    }
                    if slot.replace_if(None, made?) {
                        return Some(&made?.value);
                    }
                }
            }
        }
    }
}

/// A list that only grows, which any thread or signal handler may add to or go through. The newest comes first.
pub struct List<T: 'static>(Shared<Link<T>>);

struct Link<T: 'static> {
    value: T,
    next: Shared<Link<T>>,
}

impl<T: Sync> Default for List<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Sync> List<T> {
    pub const fn new() -> Self {
        Self(Shared::none())
    }

    pub fn push(&self, value: T) -> Option<&'static T> {
        let link: &'static Link<T> = keep(Link { value, next: Shared::none() })?;
        loop {
            let first = self.0.get();
            link.next.set(first);
            if self.0.replace_if(first, link) {
                return Some(&link.value);
            }
        }
    }

    /// The values stay valid for whoever refers to them.
    pub fn clear(&self) {
        self.0.set(None);
    }

    pub fn iter(&self) -> impl Iterator<Item = &'static T> + Clone + use<T> {
        core::iter::successors(self.0.get(), |link| link.next.get()).map(|link| &link.value)
    }
}

/// An atomic `Option<&'static T>`.
pub struct Shared<T: 'static>(AtomicPtr<T>);

// SAFETY: null is `None`.
unsafe impl<T> bytemuck::Zeroable for Shared<T> {}

impl<T: Sync> Default for Shared<T> {
    fn default() -> Self {
        Self::none()
    }
}

impl<T: Sync> Shared<T> {
    pub const fn none() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    fn pointer(value: Option<&'static T>) -> *mut T {
        value.map_or(ptr::null_mut(), |value| ptr::from_ref(value).cast_mut())
    }

    #[inline(always)]
    pub fn get(&self) -> Option<&'static T> {
        // SAFETY: only static references and null are ever stored.
        unsafe { self.0.load(Ordering::Acquire).as_ref() }
    }

    #[inline(always)]
    pub fn set(&self, value: Option<&'static T>) {
        self.0.store(Self::pointer(value), Ordering::Release);
    }

    pub fn holds(&self, value: &'static T) -> bool {
        self.get().is_some_and(|held| ptr::eq(held, value))
    }

    pub fn replace_if(&self, old: Option<&'static T>, new: &'static T) -> bool {
        let (old, new) = (Self::pointer(old), Self::pointer(Some(new)));
        self.0.compare_exchange(old, new, Ordering::AcqRel, Ordering::Acquire).is_ok()
    }
}

/// A vector with a limit on its length. It takes more room as it fills, and never gives any back.
pub struct BoundedVec<T: 'static> {
    room: &'static mut [MaybeUninit<T>],
    height: usize,
    most: usize,
}

impl<T: Copy> BoundedVec<T> {
    pub fn new(most: usize) -> Option<Self> {
        Some(Self { room: room_for(first_length::<T>(most))?, height: 0, most })
    }

    #[cold]
    #[inline(never)]
    fn grow(&mut self) {
        let length = self.most.min(4 * self.room.len());
        if let Some(room) = (length > self.room.len()).then(|| room_for(length)).flatten() {
            room.iter_mut().zip(&*self.room).for_each(|(to, from)| *to = *from);
            self.room = room;
        }
    }

    /// At its limit, or out of memory.
    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.height >= self.room.len()
    }

    /// Does nothing if it is full.
    #[inline(always)]
    pub fn push(&mut self, value: T) {
        if let Some(slot) = self.room.get_mut(self.height) {
            slot.write(value);
            // A signal handler of the program's may jump out between the two.
            core::sync::atomic::compiler_fence(Ordering::Release);
            self.height += 1;
            if self.is_full() {
                self.grow();
            }
        }
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<T> {
        let top = *self.last()?;
        self.height -= 1;
        Some(top)
    }

    pub fn truncate(&mut self, height: usize) {
        self.height = self.height.min(height);
    }
}

impl<T> core::ops::Deref for BoundedVec<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the first `height` values are written.
        unsafe { core::slice::from_raw_parts(self.room.as_ptr().cast(), self.height) }
    }
}

impl<T> core::ops::DerefMut for BoundedVec<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the first `height` values are written.
        unsafe { core::slice::from_raw_parts_mut(self.room.as_mut_ptr().cast(), self.height) }
    }
}

/// As a [`BoundedVec`], but it always keeps its first value, so that reading its last one takes one load.
pub struct NonEmptyVec<T: 'static> {
    /// These three point into one room, which only this vector uses. The values up to `last` are written.
    first: NonNull<T>,
    last: NonNull<T>,
    last_place: NonNull<T>,
    most: usize,
}

impl<T: Copy> NonEmptyVec<T> {
    /// With room for `more` after `first`.
    pub fn new(first: T, more: usize) -> Option<Self> {
        let most = more.checked_add(1)?;
        Self::holding(&[first], first_length::<T>(most), most)
    }

    fn holding(values: &[T], length: usize, most: usize) -> Option<Self> {
        let (last, room) = (values.len().checked_sub(1)?, room_for::<T>(length)?);
        room.get_mut(..=last)?.iter_mut().zip(values).for_each(|(to, from)| _ = to.write(*from));
        let first = NonNull::from(room).cast::<T>();
        // SAFETY: the room has `length` places, and `last` is one of them.
        Some(unsafe { Self { first, last: first.add(last), last_place: first.add(length - 1), most } })
    }

    #[cold]
    #[inline(never)]
    fn grow(&mut self) {
        // SAFETY: the values up to the last one are written.
        let values = unsafe { core::slice::from_raw_parts(self.first.as_ptr(), self.before_last().len() + 1) };
        let length = self.most.min(4 * values.len());
        if let Some(larger) = (length > values.len()).then(|| Self::holding(values, length, self.most)).flatten() {
            // A signal handler of the program's must not jump out while the pointers are of two rooms.
            let _blocked = crate::os::signal::Blocked::all();
            *self = larger;
        }
    }

    /// At its limit, or out of memory.
    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.last == self.last_place
    }

    /// Whether a value can be pushed without its taking more room.
    #[inline(always)]
    pub fn has_spare_room(&self) -> bool {
        self.last.as_ptr().wrapping_add(1) < self.last_place.as_ptr()
    }

    /// Does nothing if it is full.
    #[inline(always)]
    pub fn push(&mut self, value: T) {
        if !self.is_full() {
            self.push_in_room(value);
            if self.is_full() {
                self.grow();
            }
        }
    }

    /// As [`Self::push`], where it [`Self::has_spare_room`].
    #[inline(always)]
    pub fn push_in_room(&mut self, value: T) {
        if !self.is_full() {
            // SAFETY: there is a place after the last value.
            let next = unsafe { self.last.add(1) };
            // SAFETY: likewise.
            unsafe { next.write(value) };
            // A signal handler of the program's may jump out between the two.
            core::sync::atomic::compiler_fence(Ordering::Release);
            self.last = next;
        }
    }

    /// Does nothing to the first value.
    #[inline(always)]
    pub fn remove_last(&mut self) {
        if self.last != self.first {
            // SAFETY: there is a value before the last one.
            self.last = unsafe { self.last.sub(1) };
        }
    }

    /// Makes the value at this position the last.
    #[inline(always)]
    pub fn cut_after(&mut self, position: usize) {
        if position < self.before_last().len() {
            // SAFETY: that is one of the values.
            self.last = unsafe { self.first.add(position) };
        }
    }

    #[inline(always)]
    pub fn before_last(&self) -> &[T] {
        // SAFETY: these values are written.
        unsafe { core::slice::from_raw_parts(self.first.as_ptr(), self.last.offset_from_unsigned(self.first)) }
    }

    #[inline(always)]
    pub fn last_but_one(&self) -> Option<&T> {
        // SAFETY: there is a value before the last one.
        (self.last != self.first).then(|| unsafe { self.last.sub(1).as_ref() })
    }

    #[inline(always)]
    pub fn last(&self) -> &T {
        // SAFETY: it is written.
        unsafe { self.last.as_ref() }
    }

    #[inline(always)]
    pub fn last_mut(&mut self) -> &mut T {
        // SAFETY: it is written.
        unsafe { self.last.as_mut() }
    }
}

fn first_length<T>(most: usize) -> usize {
    const FIRST_BYTES: usize = 2048;
    most.min(1 + FIRST_BYTES / size_of::<T>())
}
