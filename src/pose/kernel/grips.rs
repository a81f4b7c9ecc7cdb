//! The bones that riders hold, kept from a host's part of a block for theirs.

use bytemuck::cast_slice_mut;

use super::lanes::{CacheLine, Width};
use super::wide::{Matrix, Wide};
use crate::Affine;
use crate::support::store::{Index, grow};

#[derive(Debug, Default)]
pub(crate) struct PinTargets {
    width: Width,
    /// A part's first member, and one of its aligned bones or else its placement.
    names: Vec<(Index, Option<usize>)>,
    matrices: Vec<CacheLine>,
}

impl PinTargets {
    pub fn fit(&mut self, count: usize) {
        self.names.reserve(count.saturating_sub(self.names.len()));
        grow(&mut self.matrices, count * Width::Sixteen.lines_per_matrix());
    }

    /// Starts a block.
    #[inline]
    pub fn clear(&mut self, width: Width) {
        self.width = width;
        self.names.clear();
    }

    /// The place for a bone, unless it has one already.
    pub fn add(&mut self, part: Index, bone: Option<usize>) -> Option<usize> {
        if self.names.iter().rev().take_while(|name| name.0 == part).any(|name| name.1 == bone) {
            return None;
        }
        self.names.push((part, bone));
        grow(&mut self.matrices, self.names.len() * Width::Sixteen.lines_per_matrix());
        Some(self.names.len() - 1)
    }

    pub fn read(&self, part: Index, bone: Option<usize>, lane: usize) -> Affine {
        let place = self.names.iter().rposition(|&name| name == (part, bone));
        self.width.read(&self.matrices, place.expect("a host is posed before its riders"), lane)
    }

    #[inline(always)]
    pub(super) fn matrix<W: Wide>(&mut self, place: usize) -> &mut Matrix<W> {
        &mut cast_slice_mut(&mut self.matrices)[place]
    }
}
