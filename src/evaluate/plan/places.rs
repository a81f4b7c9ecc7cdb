//! Where each palette of a plan goes in the output.

use std::ops::Range;

use super::Plan;
use crate::evaluate::slots::Slots;
use crate::evaluate::upload::Piece;
use crate::support::error::error;
use crate::support::store::Index;
use crate::{Crowd, Error, Result};

impl Plan {
    /// That of an instance that is wanted.
    #[inline]
    pub fn palette_range(&self, index: Index) -> Range<usize> {
        let run = self.layout.runs()[self.marks[index].position as usize];
        run.start..run.start + run.len
    }

    /// The wanted instance whose palette has so many before it.
    #[inline]
    pub fn in_output_order(&self, rank: usize) -> Index {
        self.by_slot.get(rank).map_or(self.wanted[rank], |&(_, index)| index)
    }

    /// The palettes in order, if they are in slots.
    pub fn slotted_palettes(&self) -> Option<impl Iterator<Item = Piece>> {
        let mut last = 0..0;
        let piece = move |&(_, index): &(usize, Index)| {
            let range = self.palette_range(index);
            let gap_is_free =
                range.start == last.end || range.start - last.start <= self.free_reach;
            last = range.clone();
            Piece { range, gap_is_free }
        };
        (!self.by_slot.is_empty()).then(|| self.by_slot.iter().map(piece))
    }

    /// Lays the palettes end to end.
    pub(super) fn pack(&mut self, crowd: &Crowd) -> Result<()> {
        self.layout.reset(self.members.len());
        for rank in 0..self.wanted.len() {
            self.place(crowd, self.wanted[rank], self.layout.end())?;
        }
        self.output_len = self.layout.end();
        Ok(())
    }

    pub(super) fn put_in_slots(&mut self, crowd: &Crowd, slots: Slots<'_>) -> Result<()> {
        self.output_len = slots.output_len(crowd).ok_or_else(too_long)?;
        self.free_reach = match slots {
            _ if self.wanted.len() == crowd.len() => usize::MAX,
            Slots::Equal(len) => len,
            Slots::Packed(_) => 0,
        };
        for &index in &self.wanted {
            self.by_slot.push((slots.start_of(crowd, index)?, index));
        }
        // An empty palette can start where another does.
        self.by_slot.sort_unstable_by_key(|&(start, index)| (start, crowd.palette_len_of(index)));
        self.layout.reset(self.members.len());
        for rank in 0..self.by_slot.len() {
            let (start, index) = self.by_slot[rank];
            self.place(crowd, index, start)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn place(&mut self, crowd: &Crowd, index: Index, start: usize) -> Result<()> {
        let len = crowd.palette_len_of(index);
        start.checked_add(len).ok_or_else(too_long)?;
        self.layout.place(self.marks[index].position as usize, start, len);
        Ok(())
    }
}

fn too_long() -> Error {
    error!(LimitExceeded, "the palettes are too long to address")
}
