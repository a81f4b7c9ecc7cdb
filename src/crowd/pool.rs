//! State that few instances have, kept aside so that the rest stay small.

use super::Index;

/// Items are recycled as they were left, with whatever memory they own.
#[derive(Debug, Default)]
pub(super) struct Pool<T> {
    items: Vec<T>,
    free: Vec<Index>,
}

impl<T: Default> Pool<T> {
    pub fn take(&mut self) -> Index {
        self.free.pop().unwrap_or_else(|| {
            self.items.push(T::default());
            // Fades end inside `advance`, which must not allocate.
            self.free.reserve(self.items.len());
            Index::new(self.items.len() - 1)
        })
    }

    pub fn give_back(&mut self, index: Index) {
        self.free.push(index);
    }
}

impl<T: Clone> Clone for Pool<T> {
    fn clone(&self) -> Self {
        let mut clone = Self { items: Vec::new(), free: Vec::new() };
        clone.clone_from(self);
        clone
    }

    fn clone_from(&mut self, source: &Self) {
        self.items.clone_from(&source.items);
        self.free.clear();
        self.free.reserve(self.items.len());
        self.free.extend(&source.free);
    }
}

impl<T> std::ops::Index<Index> for Pool<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: Index) -> &T {
        &self.items[index]
    }
}

impl<T> std::ops::IndexMut<Index> for Pool<T> {
    #[inline]
    fn index_mut(&mut self, index: Index) -> &mut T {
        &mut self.items[index]
    }
}
