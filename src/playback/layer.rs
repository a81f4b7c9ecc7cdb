//! Layers over the base pose, and the masks that confine them.

use std::sync::Arc;

use super::{ClipSample, LayerPlayback, PlaybackContext, check_weight};
use crate::character::Baked;
use crate::support::error::ensure;
use crate::support::store::{TableKey, fingerprint_key};
use crate::{BoneId, Character, FloatId, Result};

/// A bone mask: a weight from 0 to 1 for each bone of a character, and for each of its float
/// channels. Cheap to clone.
#[doc(alias("bone mask", "avatar mask", "blend mask"))]
#[derive(Clone, Debug)]
pub struct Mask {
    character: Character,
    /// The character's fingerprint, and then the bits of each bone's and each float channel's `f32` weight.
    key: TableKey,
    bones: usize,
    has_bones: bool,
}

impl Mask {
    /// Creates a mask in which every bone has weight 0, and every float channel has weight 1.
    pub fn new(character: &Character) -> Self {
        let mut weights = vec![0.0; character.bones().len()];
        weights.extend(character.float_ids().map(|_| 1.0));
        Self::of(character, &weights)
    }

    fn of(character: &Character, weights: &[f32]) -> Self {
        let bits = weights.iter().map(|weight| weight.to_bits());
        let key = fingerprint_key(character.fingerprint()).into_iter().chain(bits).collect();
        let bones = character.bones().len();
        let has_bones = weights[..bones].iter().any(|&weight| weight > 0.0);
        Self { character: character.clone(), key, bones, has_bones }
    }

    /// Creates a mask from weights that were loaded, and so must be checked.
    pub(crate) fn checked(character: &Character, weights: &[f32]) -> Result<Self> {
        let (given, needed) =
            (weights.len(), character.bones().len() + character.float_ids().len());
        ensure!(given == needed, Malformed, "a mask has {given} weights, not {needed}");
        weights.iter().try_for_each(|&weight| check_weight(weight.into()))?;
        Ok(Self::of(character, weights))
    }

    /// Sets the weight of `bone` and all its descendants. A later call overrides an earlier one, so
    /// any set of weights can be given by setting parents first.
    ///
    /// # Errors
    /// `WrongCharacter` for another character's bone. `InvalidArgument` unless `weight` is 0 to 1.
    pub fn with_branch(mut self, bone: BoneId, weight: f64) -> Result<Self> {
        let (character, top) = (&self.character.0, bone.index_in(&self.character.0)?);
        check_weight(weight)?;
        let weights = &mut Arc::make_mut(&mut self.key)[2..][..self.bones];
        for (bone, own) in weights.iter_mut().enumerate() {
            if character.descends(bone, top) {
                *own = (weight as f32).to_bits();
            }
        }
        self.has_bones = self.by_bone().iter().any(|&weight| weight > 0.0);
        Ok(self)
    }

    /// Sets the weight of a morph or other float channel. A layer changes only the channels that its
    /// clips have curves for, so this is needed only to hold back one of those.
    ///
    /// # Errors
    /// `WrongCharacter` for another character's channel. `InvalidArgument` unless `weight` is 0 to 1.
    pub fn with_float(mut self, channel: FloatId, weight: f64) -> Result<Self> {
        let channel = channel.index_in(&self.character.0)?;
        check_weight(weight)?;
        Arc::make_mut(&mut self.key)[2 + self.bones + channel] = (weight as f32).to_bits();
        Ok(self)
    }

    /// Each bone's weight, in the character's order.
    pub fn weights(&self) -> impl ExactSizeIterator<Item = f64> {
        self.by_bone().iter().map(|&weight| weight.into())
    }

    pub(crate) fn key(&self) -> &TableKey {
        &self.key
    }

    /// The weights of the bones, and then those of the float channels.
    #[inline]
    pub(crate) fn all_weights(&self) -> &[f32] {
        bytemuck::cast_slice(&self.key[2..])
    }

    #[inline]
    pub(crate) fn by_bone(&self) -> &[f32] {
        &self.all_weights()[..self.bones]
    }

    #[inline]
    pub(crate) fn by_float(&self) -> &[f32] {
        &self.all_weights()[self.bones..]
    }

    #[inline]
    pub(crate) fn has_bones(&self) -> bool {
        self.has_bones
    }
}

/// How a layer's clips combine with the pose beneath. See
/// [`Crowd::set_layer`](crate::Crowd::set_layer).
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Layer<'a> {
    pub(crate) additive: bool,
    pub(crate) model_space: bool,
    pub(crate) weight: f64,
    pub(crate) mask: Option<&'a Mask>,
}

impl<'a> Layer<'a> {
    /// Creates a layer whose clips replace the pose beneath.
    pub fn overriding() -> Self {
        Self { additive: false, model_space: false, weight: 1.0, mask: None }
    }

    /// Creates a layer whose clips add to the pose beneath, with rotations in each bone's own
    /// space. Make the clips with [`make_additive`](crate::Armature::make_additive).
    pub fn additive() -> Self {
        Self { additive: true, ..Self::overriding() }
    }

    /// Blends an overriding layer's rotations in model space. The masked bones then turn as they do in
    /// the layer's clip, whatever the pose beneath does to their parents. So a blow on the upper body
    /// lands where its clip aims it, over a walk that swings the hips.
    ///
    /// The difference is taken up by each bone whose weight in the mask is above its parent's. A mask
    /// that rises along the spine spreads it over several.
    #[doc(alias("mesh space", "mesh-space rotation blend"))]
    pub fn model_space(self) -> Self {
        Self { model_space: true, ..self }
    }

    /// Sets the layer's weight, from 0 to 1. The default is 1.
    pub fn weight(self, weight: f64) -> Self {
        Self { weight, ..self }
    }

    /// Multiplies the layer's weight by a mask's, bone by bone. By default there is no mask.
    pub fn mask(self, mask: &'a Mask) -> Self {
        Self { mask: Some(mask), ..self }
    }

    /// Whether the layer is [`additive`](Self::additive).
    pub fn is_additive(&self) -> bool {
        self.additive
    }

    /// Whether the layer is in [`model_space`](Self::model_space).
    pub fn is_in_model_space(&self) -> bool {
        self.model_space
    }

    /// The layer's [`weight`](Self::weight).
    pub fn get_weight(&self) -> f64 {
        self.weight
    }

    /// The layer's [`mask`](Self::mask), if it has one.
    pub fn get_mask(&self) -> Option<&'a Mask> {
        self.mask
    }

    pub(crate) fn check(&self, character: &Baked) -> Result<()> {
        if let Some(mask) = self.mask {
            character.check_owns(mask.character.0.fingerprint, "mask")?;
        }
        ensure!(
            !(self.additive && self.model_space),
            InvalidArgument,
            "an additive layer cannot be in model space"
        );
        check_weight(self.weight)
    }
}

/// What decides which clips a layer can play.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LayerKind {
    Base,
    Overriding,
    Additive,
}

impl LayerKind {
    pub fn above_base(is_additive: bool) -> Self {
        if is_additive { Self::Additive } else { Self::Overriding }
    }

    pub(super) fn check(self, character: &Baked, clip: u32, fades_out: bool) -> Result<()> {
        let (name, additive) = (&character.clip(clip).name, character.clip(clip).additive);
        let (is, layer) = if additive { ("is", "is not") } else { ("is not", "is") };
        ensure!(
            additive == (self == Self::Additive),
            InvalidArgument,
            "clip \"{name}\" {is} additive, but the layer {layer}"
        );
        ensure!(
            !fades_out || self != Self::Base,
            InvalidArgument,
            "clip \"{name}\" cannot fade out on the base layer, which has no pose beneath it; play \
             it on another"
        );
        Ok(())
    }
}

/// One of an instance's layers above the base, as posing reads it.
#[derive(Clone, Copy)]
pub(crate) struct UpperLayer<'a> {
    pub number: u8,
    pub playback: LayerPlayback<'a>,
    pub context: PlaybackContext<'a>,
    pub additive: bool,
    pub model_space: bool,
    pub weight: f64,
    pub mask: Option<&'a [f32]>,
}

impl UpperLayer<'_> {
    /// Emits the layer's samples `ahead` seconds from now, and returns their total weight. The rest
    /// pose is left out and so weakens the layer, which is how a layer fades in and out. So is a clip
    /// that has only float curves.
    #[inline(always)]
    pub fn samples(&self, ahead: f64, mut emit: impl FnMut(ClipSample)) -> f64 {
        let (character, mut total_weight) = (self.context.character, 0.0);
        self.playback.samples(
            self.context,
            ahead,
            #[inline(always)]
            |sample| {
                if character.clip(sample.clip).poses_bones && sample.weight > 0.0 {
                    total_weight += sample.weight;
                    emit(sample);
                }
            },
        );
        total_weight
    }

    /// How strongly the layer applies, given the total weight of its samples.
    #[inline]
    pub fn strength(&self, total_weight: f64) -> f64 {
        total_weight.min(1.0) * self.weight
    }
}
