//! The index type of instances, nodes and table items.

use std::num::NonZeroU32;

/// A position in an array, whose `Option` takes four bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Index(NonZeroU32);

impl Index {
    pub const FIRST: Self = Self(NonZeroU32::MIN);

    #[inline]
    pub fn new(position: usize) -> Self {
        let above = u32::try_from(position + 1).ok().and_then(NonZeroU32::new);
        Self(above.expect("a crowd has fewer than 2³² of anything"))
    }

    /// The first `count` indices, in order.
    #[inline]
    pub fn first(count: u32) -> impl Iterator<Item = Self> {
        (0..count).map(|position| Self(NonZeroU32::MIN.saturating_add(position)))
    }

    #[inline]
    pub fn saturating_add(self, count: u32) -> Self {
        Self(self.0.saturating_add(count))
    }

    #[inline]
    pub fn get(self) -> usize {
        self.0.get() as usize - 1
    }
}

impl Default for Index {
    fn default() -> Self {
        Self::FIRST
    }
}

impl<T> std::ops::Index<Index> for Vec<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: Index) -> &T {
        &self[index.get()]
    }
}

impl<T> std::ops::IndexMut<Index> for Vec<T> {
    #[inline]
    fn index_mut(&mut self, index: Index) -> &mut T {
        &mut self[index.get()]
    }
}
