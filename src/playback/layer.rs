//! Layers over the base pose, and the masks that confine them.

use std::sync::Arc;

use super::{Mix, Mixer, check_weight};
use crate::armature::lineage;
use crate::bake::Baked;
use crate::math::Trs;
use crate::{BoneId, Character, Result};

/// A weight from 0 to 1 for each bone of a character. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Mask {
    character: Character,
    weights: Arc<[f32]>,
}

impl Mask {
    /// A mask in which every bone has weight 0.
    pub fn new(character: &Character) -> Self {
        Self { character: character.clone(), weights: vec![0.0; character.bones().len()].into() }
    }

    /// Sets the weight of `bone` and of all below it. Later calls override earlier ones, so any
    /// set of weights can be given, parents first.
    ///
    /// # Errors
    /// If the bone is another character's, or the weight is not from 0 to 1.
    pub fn with_branch(mut self, bone: BoneId, weight: f64) -> Result<Self> {
        let (character, top) = (&self.character.0, bone.within(&self.character.0)?);
        check_weight(weight)?;
        let weights = Arc::make_mut(&mut self.weights);
        for (bone, own) in weights.iter_mut().enumerate() {
            if lineage(&character.bones, bone).any(|above| above == top) {
                *own = weight as f32;
            }
        }
        Ok(self)
    }

    /// Each bone's weight, in the character's order.
    pub fn weights(&self) -> impl ExactSizeIterator<Item = f64> {
        self.weights.iter().map(|&weight| weight.into())
    }
}

/// How a layer's clips combine with the pose beneath. See
/// [`Crowd::set_layer`](crate::Crowd::set_layer).
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Layer<'a> {
    pub(crate) additive: bool,
    weight: f64,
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
}

#[derive(Debug, Default)]
pub(crate) struct LayerState {
    pub number: u8,
    pub additive: bool,
    pub weight: f64,
    pub mask: Option<Arc<[f32]>>,
    pub mixer: Mixer,
}

crate::reuse::clone_reusing_memory!(LayerState { number, additive, weight, mask, mixer });

impl LayerState {
    pub fn configure(&mut self, layer: Layer<'_>) {
        (self.additive, self.weight) = (layer.additive, layer.weight);
        self.mask = layer.mask.map(|mask| mask.weights.clone());
    }

    /// Fills `mix` as its mixer does, and says how strongly to apply it. Here the rest pose stands
    /// for no clip at all: it weakens the layer, which is how a layer fades in and out.
    pub fn mix(&self, character: &Baked, seconds: f64, mix: &mut Mix) -> f64 {
        self.mixer.mix(character, seconds, mix);
        mix.0.retain(|sample| sample.clip != character.rest_clip());
        let present: f64 = mix.0.iter().map(|sample| sample.weight).sum();
        mix.0.iter_mut().for_each(|sample| sample.weight /= present);
        present.min(1.0) * self.weight
    }

    /// One bone's pose with this layer over it, in scalar `f64`.
    pub fn apply(&self, character: &Baked, bone: usize, beneath: Trs) -> Trs {
        let mut mix = Mix::default();
        let weight = self.mix(character, 0.0, &mut mix);
        let weight = weight * self.mask.as_ref().map_or(1.0, |mask| mask[bone].into());
        match (weight > 0.0, self.additive) {
            (false, _) => beneath,
            (true, false) => beneath.lerp(&mix.poser(character)(bone), weight),
            (true, true) => beneath.plus(&Trs::IDENTITY.lerp(&mix.poser(character)(bone), weight)),
        }
    }
}
