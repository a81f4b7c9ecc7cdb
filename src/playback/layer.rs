//! Layers over the base pose, and the masks that confine them.

use std::sync::Arc;

use super::{Deck, Repertoire, Tap, check_weight};
use crate::character::Baked;
use crate::store::{Index, Spelling, Table};
use crate::{BoneId, Character, Result};

/// A weight from 0 to 1 for each bone of a character. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Mask {
    character: Character,
    weights: MaskWeights,
}

/// The bits of each bone's `f32` weight, which are also how a table tells masks apart.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct MaskWeights(Spelling);

impl MaskWeights {
    #[inline]
    pub fn by_bone(&self) -> &[f32] {
        bytemuck::cast_slice(&self.0)
    }
}

impl Mask {
    /// A mask in which every bone has weight 0.
    pub fn new(character: &Character) -> Self {
        let weights = MaskWeights(vec![0.0_f32.to_bits(); character.bones().len()].into());
        Self { character: character.clone(), weights }
    }

    /// Sets the weight of `bone` and of all below it. Later calls override earlier ones, so any
    /// set of weights can be given, parents first.
    ///
    /// # Errors
    /// If the bone is another character's, or the weight is not from 0 to 1.
    pub fn with_branch(mut self, bone: BoneId, weight: f64) -> Result<Self> {
        let (character, top) = (&self.character.0, bone.within(&self.character.0)?);
        check_weight(weight)?;
        let weights = Arc::make_mut(&mut self.weights.0);
        for (bone, own) in weights.iter_mut().enumerate() {
            if character.descends(bone, top) {
                *own = (weight as f32).to_bits();
            }
        }
        Ok(self)
    }

    /// Each bone's weight, in the character's order.
    pub fn weights(&self) -> impl ExactSizeIterator<Item = f64> {
        self.weights.by_bone().iter().map(|&weight| weight.into())
    }
}

/// How a layer's clips combine with the pose beneath. See
/// [`Crowd::set_layer`](crate::Crowd::set_layer).
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Layer<'a> {
    pub(crate) additive: bool,
    pub(crate) weight: f64,
    mask: Option<&'a Mask>,
}

impl<'a> Layer<'a> {
    /// A layer whose clips take the place of the pose beneath.
    pub fn overriding() -> Self {
        Self { additive: false, weight: 1.0, mask: None }
    }

    /// A layer whose clips, made by [`make_additive`](crate::Armature::make_additive), add to the
    /// pose beneath. Their rotations act in each bone's own space.
    pub fn additive() -> Self {
        Self { additive: true, ..Self::overriding() }
    }

    /// Sets the layer's strength, from 0 to 1. The default is 1.
    pub fn weight(self, weight: f64) -> Self {
        Self { weight, ..self }
    }

    /// Scales the strength bone by bone.
    pub fn mask(self, mask: &'a Mask) -> Self {
        Self { mask: Some(mask), ..self }
    }

    pub(crate) fn check(&self, character: &Baked) -> Result<()> {
        self.mask.map_or(Ok(()), |mask| character.check_owns(mask.character.0.serial, "mask"))?;
        check_weight(self.weight)
    }

    /// The index of its mask, which joins `masks` if it is new. A host that changes a layer's
    /// weight every tick passes the mask that it has already, so that is tried first.
    pub(crate) fn mask_in(
        &self,
        masks: &mut Table<MaskWeights>,
        so_far: Option<Index>,
    ) -> Option<Index> {
        let weights = &self.mask?.weights;
        let unchanged = so_far.filter(|&index| masks[index] == *weights);
        Some(unchanged.unwrap_or_else(|| masks.intern(&weights.0, weights)))
    }
}

/// One of an instance's layers above the base, as posing reads it.
#[derive(Clone, Copy)]
pub(crate) struct Overlay<'a> {
    pub deck: Deck<'a>,
    pub additive: bool,
    pub weight: f64,
    pub mask: Option<&'a [f32]>,
}

impl Overlay<'_> {
    /// Gives `emit` what the layer samples `ahead` seconds from now, and says what that weighs in
    /// all. Here the rest pose stands for no clip at all: it weakens the layer, which is how a layer
    /// fades in and out.
    #[inline(always)]
    pub fn taps(&self, repertoire: Repertoire<'_>, ahead: f64, mut emit: impl FnMut(Tap)) -> f64 {
        let (rest, mut present) = (repertoire.character.rest_clip(), 0.0);
        self.deck.taps(
            repertoire,
            ahead,
            #[inline(always)]
            |tap| {
                if tap.clip != rest {
                    present += tap.weight;
                    emit(tap);
                }
            },
        );
        present
    }

    /// How strongly it applies, given the weight of its taps.
    #[inline]
    pub fn strength(&self, present: f64) -> f64 {
        present.min(1.0) * self.weight
    }
}
