use super::Index;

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
