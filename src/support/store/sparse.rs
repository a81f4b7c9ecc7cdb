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
