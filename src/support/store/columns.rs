//! Columns, indexed by instance, that take memory only where they are used.

use super::Index;

/// A column that takes no memory until some instance needs it. Past its end, all is the default.
#[derive(Debug)]
pub(crate) struct Sparse<T> {
    items: Vec<T>,
}

impl<T: Copy + Default> Sparse<T> {
    #[inline]
    pub fn get(&self, index: Index) -> Option<&T> {
        self.items.get(index.get())
    }

    #[inline]
    pub fn value(&self, index: Index) -> T {
        self.get(index).copied().unwrap_or_default()
    }

    /// An item to change. If the column must grow, it makes room for a crowd of `capacity`.
    #[inline]
    pub fn entry(&mut self, index: Index, capacity: usize) -> &mut T {
        if index.get() >= self.items.len() {
            self.items.reserve_exact(capacity.saturating_sub(self.items.len()));
            self.items.resize(index.get() + 1, T::default());
        }
        &mut self.items[index]
    }

    /// Every item up to the last that was ever changed.
    #[inline]
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.items
    }
}

impl<T> Default for Sparse<T> {
    fn default() -> Self {
        Self { items: Vec::new() }
    }
}

super::clone_reusing_memory!(Sparse<T> { items });

const PAGE_LEN: usize = 64;

/// A column that takes memory only for the runs of instances that need it, so that changing one
/// item costs about the same in a crowd of any size. All else is the default.
#[derive(Debug)]
pub(crate) struct Paged<T> {
    /// Each run's place in `pages`.
    places: Vec<Option<Index>>,
    pages: Vec<[T; PAGE_LEN]>,
}

impl<T: Copy + Default> Paged<T> {
    #[inline]
    pub fn get(&self, index: Index) -> Option<&T> {
        let place = (*self.places.get(index.get() / PAGE_LEN)?)?;
        Some(&self.pages[place][index.get() % PAGE_LEN])
    }

    #[inline]
    pub fn value(&self, index: Index) -> T {
        self.get(index).copied().unwrap_or_default()
    }

    /// An item to change.
    pub fn entry(&mut self, index: Index) -> &mut T {
        let run = index.get() / PAGE_LEN;
        super::grow(&mut self.places, run + 1);
        let place = *self.places[run].get_or_insert_with(|| {
            self.pages.push([T::default(); PAGE_LEN]);
            Index::new(self.pages.len() - 1)
        });
        &mut self.pages[place][index.get() % PAGE_LEN]
    }
}

impl<T> Default for Paged<T> {
    fn default() -> Self {
        Self { places: Vec::new(), pages: Vec::new() }
    }
}

super::clone_reusing_memory!(Paged<T> { places, pages });
