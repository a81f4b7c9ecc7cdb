use std::collections::HashMap;
use std::fmt;
use std::hash::{BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use super::Index;

/// Numbers that tell one item of a [`Table`] from any other.
pub(crate) type TableKey = Arc<[u32]>;

/// The numbers that a character is spelled with.
#[inline]
pub(crate) fn fingerprint_key(fingerprint: u64) -> [u32; 2] {
    [fingerprint as u32, (fingerprint >> 32) as u32]
}

/// What many instances share, held once and named by index.
pub(crate) struct Table<T> {
    entries: Vec<Option<(T, TableKey)>>,
    by_key: HashMap<TableKey, Index, BuildHasherDefault<DefaultHasher>>,
    free: Vec<Index>,
    /// Scratch for [`keep_only`](Self::keep_only), kept so that it need not allocate.
    is_used: Vec<bool>,
}

impl<T> Table<T> {
    pub fn len(&self) -> usize {
        self.by_key.len()
    }

    /// One more than the largest index in use.
    pub fn index_bound(&self) -> usize {
        self.entries.len()
    }

    pub fn find(&self, key: &[u32]) -> Option<Index> {
        self.by_key.get(key).copied()
    }

    /// Adds an item under a spelling that the table lacks.
    pub fn insert(&mut self, key: TableKey, item: T) -> Index {
        let index = self.free.pop().unwrap_or_else(|| {
            self.entries.push(None);
            Index::new(self.entries.len() - 1)
        });
        self.by_key.insert(key.clone(), index);
        self.entries[index] = Some((item, key));
        index
    }

    /// The index of the item with this spelling, which is `item` if there was none.
    pub fn intern(&mut self, key: &TableKey, item: &T) -> Index
    where
        T: Clone,
    {
        self.find(key).unwrap_or_else(|| self.insert(key.clone(), item.clone()))
    }

    pub fn remove(&mut self, index: Index) {
        if let Some((_, key)) = self.entries[index].take() {
            self.by_key.remove(&key);
            self.free.push(index);
        }
    }

    /// Removes all but these.
    pub fn keep_only(&mut self, used: impl Iterator<Item = Index>) {
        self.is_used.clear();
        self.is_used.resize(self.entries.len(), false);
        used.for_each(|index| self.is_used[index] = true);
        for index in (0..self.entries.len()).map(Index::new) {
            if !self.is_used[index] {
                self.remove(index);
            }
        }
    }
}

impl<T> std::ops::Index<Index> for Table<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: Index) -> &T {
        &self.entries[index].as_ref().expect("an item outlives its users").0
    }
}

impl<T> std::ops::IndexMut<Index> for Table<T> {
    #[inline]
    fn index_mut(&mut self, index: Index) -> &mut T {
        &mut self.entries[index].as_mut().expect("an item outlives its users").0
    }
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self {
            entries: Vec::new(),
            by_key: HashMap::default(),
            free: Vec::new(),
            is_used: Vec::new(),
        }
    }
}

impl<T: Clone> Clone for Table<T> {
    fn clone(&self) -> Self {
        let mut copy = Self::default();
        copy.clone_from(self);
        copy
    }

    fn clone_from(&mut self, source: &Self) {
        self.entries.clone_from(&source.entries);
        self.free.clone_from(&source.free);
        // A map's own `clone_from` allocates whenever the two differ in capacity.
        self.by_key.clear();
        self.by_key.extend(source.by_key.iter().map(|(key, &index)| (key.clone(), index)));
    }
}

impl<T: fmt::Debug> fmt::Debug for Table<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.entries.iter().flatten().map(|(item, _)| item)).finish()
    }
}
