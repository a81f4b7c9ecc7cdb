//! Columns, indexed by instance, that take memory only where they are used.

use super::Index;

const PAGE_LEN: usize = 64;

/// A column that takes no memory until some instance needs it. Past its end, all is the default.
#[derive(Debug, Default)]
pub(crate) struct Sparse<T> {
    items: Vec<T>,
}

impl<T: Clone + Default> Sparse<T> {
    #[inline]
    pub fn get(&self, index: Index) -> Option<&T> {
        self.items.get(index.get())
    }

    #[inline]
    pub fn value(&self, index: Index) -> T {
        self.get(index).cloned().unwrap_or_default()
    }

    /// An item to change. The column grows to hold it.
    #[inline]
    pub fn entry(&mut self, index: Index) -> &mut T {
        super::grow(&mut self.items, index.get() + 1);
        &mut self.items[index]
    }

    /// Sets an item. Setting the default does not grow the column.
    pub fn set(&mut self, index: Index, item: T)
    where
        T: PartialEq,
    {
        if item == T::default() { self.reset(index) } else { *self.entry(index) = item }
    }

    /// Puts an item back to the default, without growing the column.
    pub fn reset(&mut self, index: Index) {
        self.items.get_mut(index.get()).map(std::mem::take);
    }

    pub fn reserve(&mut self, capacity: usize) {
        self.items.reserve_exact(capacity.saturating_sub(self.items.len()));
    }

    /// One more than the last index that was ever changed.
    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// Every item up to the last that was ever changed.
    #[inline]
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.items
    }
}

super::clone_reusing_memory!(Sparse<T> { items });

/// A column that takes memory only for the runs of instances that need it, so that changing one
/// item costs about the same in a crowd of any size. All else is the default.
#[derive(Debug, Default)]
pub(crate) struct Paged<T> {
    /// Each run's index in `pages`.
    page_of_run: Vec<Option<Index>>,
    pages: Vec<[T; PAGE_LEN]>,
}

impl<T: Copy + Default> Paged<T> {
    #[inline(always)]
    pub fn get(&self, index: Index) -> Option<&T> {
        let page = (*self.page_of_run.get(index.get() / PAGE_LEN)?)?;
        Some(&self.pages[page][index.get() % PAGE_LEN])
    }

    #[inline(always)]
    pub fn value(&self, index: Index) -> T {
        self.get(index).copied().unwrap_or_default()
    }

    pub fn entry(&mut self, index: Index) -> &mut T {
        let run = index.get() / PAGE_LEN;
        super::grow(&mut self.page_of_run, run + 1);
        let page = *self.page_of_run[run].get_or_insert_with(|| {
            self.pages.push([T::default(); PAGE_LEN]);
            Index::new(self.pages.len() - 1)
        });
        &mut self.pages[page][index.get() % PAGE_LEN]
    }
}

super::clone_reusing_memory!(Paged<T> { page_of_run, pages });
