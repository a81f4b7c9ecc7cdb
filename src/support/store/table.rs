//! A table that interns items by key.

use std::collections::HashMap;
use std::fmt;
use std::hash::{BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use super::Index;

/// Numbers that tell one item of a [`Table`] from any other.
pub(crate) type TableKey = Arc<[u32]>;

/// The start of the key of anything that belongs to a character.
#[inline]
pub(crate) fn fingerprint_key(fingerprint: u64) -> [u32; 2] {
    [fingerprint as u32, (fingerprint >> 32) as u32]
}

#[derive(Clone)]
struct Entry<T> {
    item: T,
    key: TableKey,
    users: u32,
}

/// Items that many instances share, each held once and named by an index.
///
/// An item is freed when each [`acquire`](Self::acquire) has had its [`release`](Self::release).
/// Where users come and go on many threads, they are not counted, and
/// [`keep_only`](Self::keep_only) frees what is unused.
pub(crate) struct Table<T> {
    entries: Vec<Option<Entry<T>>>,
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

    #[inline(always)]
    pub fn get(&self, index: Index) -> Option<&T> {
        Some(&self.entries.get(index.get())?.as_ref()?.item)
    }

    pub fn items(&self) -> impl Iterator<Item = &T> {
        self.entries.iter().flatten().map(|entry| &entry.item)
    }

    /// Takes a use of the item with this key, which `make` makes if the table lacks it.
    pub fn acquire<K>(&mut self, key: K, make: impl FnOnce(&Self) -> T) -> Index
    where
        K: AsRef<[u32]> + Into<TableKey>,
    {
        let index = self.find(key.as_ref()).unwrap_or_else(|| {
            let entry = Entry { item: make(self), key: key.into(), users: 0 };
            let index = self.free.pop().unwrap_or(Index::new(self.entries.len()));
            self.entries.resize_with(self.entries.len().max(index.get() + 1), || None);
            self.by_key.insert(entry.key.clone(), index);
            self.entries[index] = Some(entry);
            index
        });
        let users = self.users(index);
        *users = users.saturating_add(1);
        index
    }

    /// Gives up a use, and returns the item if that was the last.
    pub fn release(&mut self, index: Index) -> Option<T> {
        *self.users(index) -= 1;
        if *self.users(index) == 0 { self.remove(index) } else { None }
    }

    fn users(&mut self, index: Index) -> &mut u32 {
        &mut self.entries[index].as_mut().expect("an item outlives its users").users
    }

    fn remove(&mut self, index: Index) -> Option<T> {
        let Entry { item, key, .. } = self.entries[index].take()?;
        self.by_key.remove(&key);
        self.free.push(index);
        Some(item)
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
        self.get(index).expect("an item outlives its users")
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
        f.debug_list().entries(self.items()).finish()
    }
}
