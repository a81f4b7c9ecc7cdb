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
    morph_weights: Range<usize>,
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

    /// Its range of what [`Frame::write_morph_weights`] writes. Each of its instances in turn has the
    /// character's [`morph_weight_count`](Character::morph_weight_count). The range is empty if the
    /// character has no morphs, or they are [left out](crate::View::without_morphs_from).
    pub fn morph_weights(&self) -> Range<usize> {
        self.morph_weights.clone()
    }
}

impl<'a> Frame<'a> {
    /// The frame's batches, in order. A view with a [camera](crate::View::camera) has one for each
    /// character and LOD that it sees, with each character's together and finest first. Any other
    /// view keeps its own order, so a batch ends wherever the character or the LOD changes. Instances
    /// whose morphs are left out are never in a batch with those whose morphs show.
    pub fn batches(&self) -> impl Iterator<Item = Batch<'a>> {
        let (count, mut end, mut weights_end) = (self.instance_count(), 0, 0);
        let kind_at = move |position| {
            let (index, lod) = self.index_and_lod_at(position);
            let character = self.crowd.registry.character(index);
            let weights = self.driver.gatherer.morph_weight_count(&character.0, lod);
            (character, lod.min(character.detail_levels() - 1), weights)
        };
        std::iter::from_fn(move || {
            let (start, weights_start) = (end, weights_end);
            let kind @ (character, lod, weights) = (start < count).then(|| kind_at(start))?;
            while end < count && kind_at(end) == kind {
                end = self.draw_list.map_or(end + 1, |list| list.end_of_run(end));
            }
            weights_end += (end - start) * weights;
            Some(Batch {
                character,
                lod,
                instances: start..end,
                morph_weights: weights_start..weights_end,
            })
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

    /// For each of the [`instances`](Self::instances), which of the view's
    /// [cameras](crate::View::cameras) see it. The first camera is the lowest bit, and the highest
    /// stands for the 64th and any later one. In a view with no camera, each is 1.
    pub fn seen_by(&self) -> impl Iterator<Item = u64> {
        let listed = self.draw_list.into_iter().flat_map(|list| list.entries_from(0)).flatten();
        let planned = if self.draw_list.is_none() { self.instance_count() } else { 0 };
        listed.map(|entry| entry.seen_by()).chain(std::iter::repeat_n(1, planned))
    }
}
