use std::hash::Hash;

use rustc_hash::FxHashMap;

/// Numbers distinct keys from 0, in the order in which they first come.
pub struct Numbering<Key> {
    numbers: FxHashMap<Key, usize>,
    pub keys: Vec<Key>,
}

impl<Key> Default for Numbering<Key> {
    fn default() -> Self {
        Self { numbers: FxHashMap::default(), keys: Vec::new() }
    }
}

impl<Key: Clone + Eq + Hash> Numbering<Key> {
    pub fn number(&mut self, key: Key) -> usize {
        *self.numbers.entry(key).or_insert_with_key(|key| {
            self.keys.push(key.clone());
            self.keys.len() - 1
        })
    }
}
