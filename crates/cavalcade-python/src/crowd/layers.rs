//! Upper layers and bone overrides.

use cavalcade::{Layer, Override, Transform};
use pyo3::prelude::*;

use super::{Crowd, Object};
use crate::arrays::ArrayLike::{self, Number};
use crate::error::Result;
use crate::parts::Mask;
use crate::threads::compute;

#[pymethods]
impl Crowd {
    /// Add an empty layer, or change the weight and mask of an existing layer.
    ///
    /// Args:
    ///     instances: The instances that get the layer.
    ///     layer: The layer's number, from 1 to 255. Higher layers are applied over lower ones.
    ///     weight: The layer's weight, from 0 to 1.
    ///     mask: A bone mask, which scales the weight for each bone.
    ///     additive: Whether the layer's clips add to the pose beneath. Prepare such clips with
    ///         `Armature.make_additive`.
    ///     model_space: Whether the masked bones turn as they do in the layer's clip, whatever the
    ///         pose beneath does to their parents. A blow then lands where its clip aims it.
    #[pyo3(
        signature = (instances, layer, *, weight=Number(1.0), mask=None, additive=false, model_space=false),
        text_signature = "($self, instances, layer, *, weight=1.0, mask=None, additive=False, \
            model_space=False)"
    )]
    fn set_layer(
        &self,
        instances: &Object<'_>,
        layer: u8,
        weight: ArrayLike<'_>,
        mask: Option<&Mask>,
        additive: bool,
        model_space: bool,
    ) -> Result<()> {
        let kind = if additive { Layer::additive() } else { Layer::overriding() };
        let kind = if model_space { kind.model_space() } else { kind };
        let kind = mask.map_or(kind, |mask| kind.mask(&mask.inner));
        self.with_instances(instances, |crowd, all| {
            let weights = weight.numbers("weight", &all.shape)?;
            let settings = Vec::from_iter(weights.into_iter().map(|weight| kind.weight(weight)));
            compute(instances.py(), || crowd.set_layer_bulk(&all.items, layer, &settings))
        })
    }

    /// Remove a layer immediately from those of the instances that have it.
    ///
    /// To avoid a pop, first fade the layer out with `stop`.
    fn remove_layer(&self, instances: &Object<'_>, layer: u8) -> Result<()> {
        self.with_instances(instances, |crowd, all| Ok(crowd.remove_layer_bulk(&all.items, layer)?))
    }

    /// Override one bone's local transform, after all layers. The bone's children and riders
    /// follow.
    ///
    /// If only `rotation` is given, the translation and scale stay animated. Otherwise, any part
    /// that is not given takes its value from the rest pose, or is unchanged if `offset` is True.
    ///
    /// Args:
    ///     instances: The instances to change, which must all have the same character.
    ///     bone: The bone's name.
    ///     translation: Translations in the parent's space, of shape (n, 3).
    ///     rotation: Quaternions as x, y, z, w, of shape (n, 4).
    ///     scale: Scales of shape (n, 3), or one number for a uniform scale.
    ///     offset: True adds the transform to the animation, and False replaces the animation.
    ///     weight: The strength of the override, from 0 to 1.
    #[pyo3(
        signature = (
            instances, bone, *, translation=None, rotation=None, scale=None, offset=false,
            weight=Number(1.0),
        ),
        text_signature = "($self, instances, bone, *, translation=None, rotation=None, \
            scale=None, offset=False, weight=1.0)"
    )]
    fn set_override(
        &self,
        instances: &Object<'_>,
        bone: &str,
        translation: Option<ArrayLike<'_>>,
        rotation: Option<ArrayLike<'_>>,
        scale: Option<ArrayLike<'_>>,
        offset: bool,
        weight: ArrayLike<'_>,
    ) -> Result<()> {
        let only_turns = rotation.is_some() && translation.is_none() && scale.is_none();
        self.with_instances(instances, |crowd, all| {
            let Some(character) = all.character(crowd)? else { return Ok(()) };
            let (bone, shape) = (character.bone(bone)?, &all.shape);
            let unset =
                if offset { Transform::IDENTITY } else { character.bones()[bone.index()].rest() };
            let translations = vectors_or(translation, "translation", shape, unset.translation())?;
            let rotations = vectors_or(rotation, "rotation", shape, unset.rotation())?;
            let scales = match scale {
                Some(Number(even)) => vec![[even as f32; 3]; all.items.len()],
                scale => vectors_or(scale, "scale", shape, unset.scale())?,
            };
            let weights = weight.numbers("weight", shape)?;

            let changes = Vec::from_iter((0..all.items.len()).map(|entry| {
                let moved = Transform::from_translation(translations[entry]);
                let pose = moved.with_rotation(rotations[entry]).with_scale(scales[entry]);
                let change = match (offset, only_turns) {
                    (true, _) => Override::offset(pose),
                    (false, true) => Override::rotation(rotations[entry]),
                    (false, false) => Override::pose(pose),
                };
                change.weight(weights[entry])
            }));
            compute(instances.py(), || crowd.set_override_bulk(&all.items, bone, &changes))
        })
    }

    /// Remove a bone's override from those of the instances that have one.
    ///
    /// The instances must all have the same character.
    fn remove_override(&self, instances: &Object<'_>, bone: &str) -> Result<()> {
        self.with_instances(instances, |crowd, all| {
            let Some(character) = all.character(crowd)? else { return Ok(()) };
            let bone = character.bone(bone)?;
            all.each(|instance| crowd.remove_override(instance, bone))
        })
    }
}

pub(super) fn vectors_or<const N: usize>(
    given: Option<ArrayLike<'_>>,
    name: &str,
    shape: &[usize],
    default: [f32; N],
) -> Result<Vec<[f32; N]>> {
    match given {
        Some(given) => given.vectors(name, shape),
        None => Ok(vec![default; shape.iter().product()]),
    }
}
