//! Dividing a frame's instances into draws.

use std::ops::Range;

use super::Frame;
use crate::{Character, Instance};

/// Consecutive instances of a frame that have one character and one LOD. With one of the character's
/// meshes, a batch makes one instanced draw. See [`View::camera`](crate::View::camera) for an example.
#[doc(alias("draw call", "draw list"))]
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Batch<'a> {
    character: &'a Character,
    lod: usize,
    instances: Range<usize>,
}

impl<'a> Batch<'a> {
    /// The character, whose meshes are to be drawn.
    pub fn character(&self) -> &'a Character {
        self.character
    }

    /// The LOD for [`Mesh::lod_indices`](crate::Mesh::lod_indices). It is less than the character's
    /// [`detail_levels`](Character::detail_levels).
    pub fn lod(&self) -> usize {
        self.lod
    }

    /// Its range of what [`Frame::write_instances`] writes.
    pub fn instances(&self) -> Range<usize> {
        self.instances.clone()
    }
}

impl<'a> Frame<'a> {
    /// The frame's batches, in order. A view with a [camera](crate::View::camera) has one for each
    /// character and LOD that it sees, with each character's together and finest first. Any other
    /// view keeps its own order, so a batch ends wherever the character or the LOD changes.
    pub fn batches(&self) -> impl Iterator<Item = Batch<'a>> {
        let (count, mut end) = (self.instance_count(), 0);
        let kind_at = move |position| {
            let (index, lod) = self.index_and_lod_at(position);
            let character = self.crowd.registry.character(index);
            (character, lod.min(character.detail_levels() - 1))
        };
        std::iter::from_fn(move || {
            let start = end;
            let (character, lod) = (start < count).then(|| kind_at(start))?;
            while end < count && kind_at(end) == (character, lod) {
                end = self.draw_list.map_or(end + 1, |list| list.end_of_run(end));
            }
            Some(Batch { character, lod, instances: start..end })
        })
    }

    /// Each instance in the view, in the order of [`write_instances`](Self::write_instances). Use it
    /// to write your own data for each, such as a team's colour, in the same order.
    pub fn instances(&self) -> impl Iterator<Item = Instance> {
        let listed = self.draw_list.into_iter().flat_map(|list| list.entries_from(0)).flatten();
        let planned = if self.draw_list.is_none() { &self.driver.plan.wanted[..] } else { &[] };
        let indices = listed.map(|entry| entry.index()).chain(planned.iter().copied());
        indices.map(|index| self.crowd.registry.instance(index))
    }
}
