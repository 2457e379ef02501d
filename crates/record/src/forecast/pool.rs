//! Values that come and go, behind handles that notice when theirs has gone.

use omprun_sys::containers::BoundedVec;

/// A position, and how often that has been used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Handle {
    pub position: u32,
    pub generation: u32,
}

#[derive(Clone, Copy)]
struct Entry<T> {
    generation: u32,
    next_free: Option<u32>,
    value: T,
}

pub struct Pool<T: 'static> {
    entries: BoundedVec<Entry<T>>,
    first_free: Option<u32>,
}

impl<T: Copy> Pool<T> {
    pub fn new(most: usize) -> Option<Self> {
        Some(Self { entries: BoundedVec::new(most)?, first_free: None })
    }

    pub fn add(&mut self, value: T) -> Option<Handle> {
        if self.first_free.is_none() && !self.entries.is_full() {
            self.first_free = Some(self.entries.len() as u32);
            self.entries.push(Entry { generation: 1, next_free: None, value });
        }
        let position = self.first_free?;
        let entry = self.entries.get_mut(position as usize)?;
        (self.first_free, entry.value) = (entry.next_free, value);
        Some(Handle { position, generation: entry.generation })
    }

    pub fn get(&mut self, handle: Handle) -> Option<&mut T> {
        let entry = self.entries.get_mut(handle.position as usize)?;
        (entry.generation == handle.generation).then_some(&mut entry.value)
    }

    pub fn remove(&mut self, handle: Handle) -> Option<T> {
        let value = *self.get(handle)?;
        let entry = self.entries.get_mut(handle.position as usize)?;
        entry.generation = entry.generation.wrapping_add(1);
        entry.next_free = self.first_free.replace(handle.position);
        Some(value)
    }
}
