//! A row of items for some instances, in a few shared arrays.

use super::{Index, Sparse, clone_reusing_memory};

/// Rows of one length share an array, so an instance takes only the memory of its own row.
#[derive(Debug, Default)]
pub(crate) struct RowPool<T> {
    /// Each instance's array, and its row in that.
    places: Sparse<Option<(Index, Index)>>,
    arrays: Vec<RowArray<T>>,
}

#[derive(Debug)]
struct RowArray<T> {
    row_len: usize,
    items: Vec<T>,
    free: Vec<Index>,
}

clone_reusing_memory!(RowPool<T> { places, arrays });
clone_reusing_memory!(RowArray<T> { row_len, items, free });

impl<T: Copy> RowPool<T> {
    /// An instance's row, which is empty if it has none.
    #[inline(always)]
    pub fn of(&self, owner: Index) -> &[T] {
        // With no panic in it, this costs nothing where the result is not read.
        let row = |(array, row): (Index, Index)| {
            let RowArray { row_len, items, .. } = self.arrays.get(array.get())?;
            items.get(row.get().wrapping_mul(*row_len)..)?.get(..*row_len)
        };
        self.places.value(owner).and_then(row).unwrap_or_default()
    }

    /// An instance's row to change. If it has none, it gets one of `len` items that are `blank`.
    #[inline]
    pub fn entry(&mut self, owner: Index, len: usize, blank: T) -> &mut [T] {
        let (array, row) = self.places.value(owner).unwrap_or_else(|| self.add(owner, len, blank));
        &mut self.arrays[array].items[row.get() * len..][..len]
    }

    #[inline(never)]
    fn add(&mut self, owner: Index, row_len: usize, blank: T) -> (Index, Index) {
        let array = self.arrays.iter().position(|it| it.row_len == row_len).unwrap_or_else(|| {
            self.arrays.push(RowArray { row_len, items: Vec::new(), free: Vec::new() });
            self.arrays.len() - 1
        });
        let RowArray { items, free, .. } = &mut self.arrays[array];
        let row = free.pop().unwrap_or_else(|| {
            items.resize(items.len() + row_len, blank);
            Index::new(items.len() / row_len - 1)
        });
        items[row.get() * row_len..][..row_len].fill(blank);
        *self.places.entry(owner).insert((Index::new(array), row))
    }

    pub fn clear(&mut self, owner: Index) {
        if let Some((array, row)) = self.places.value(owner) {
            self.arrays[array].free.push(row);
            self.places.reset(owner);
        }
    }
}
