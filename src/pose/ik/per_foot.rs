use std::ops::{Index, IndexMut};

use bytemuck::Zeroable;

use crate::support::store::clone_reusing_memory;

const INLINE: usize = 2;

/// Something for each foot. A third and a fourth are kept apart, so that people lie close together:
/// a pass over a large crowd pays for every page that it touches.
#[derive(Debug)]
pub(super) struct PerFoot<T> {
    first: [T; INLINE],
    rest: Vec<T>,
}

clone_reusing_memory!(PerFoot<T> { first, rest });

impl<T: Zeroable> PerFoot<T> {
    /// Makes room for at least so many feet.
    #[inline(always)]
    pub fn fit(&mut self, feet: usize) {
        if feet > INLINE + self.rest.len() {
            self.rest.resize_with(feet - INLINE, T::zeroed);
        }
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.first.iter_mut().chain(&mut self.rest)
    }
}

impl<T: Zeroable> Default for PerFoot<T> {
    fn default() -> Self {
        Self { first: Zeroable::zeroed(), rest: Vec::new() }
    }
}

impl<T> Index<usize> for PerFoot<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, foot: usize) -> &T {
        if foot < INLINE { &self.first[foot] } else { &self.rest[foot - INLINE] }
    }
}

impl<T> IndexMut<usize> for PerFoot<T> {
    #[inline(always)]
    fn index_mut(&mut self, foot: usize) -> &mut T {
        if foot < INLINE { &mut self.first[foot] } else { &mut self.rest[foot - INLINE] }
    }
}
