//! Upper layers and bone overrides.

use cavalcade::{Layer, Override, Transform};

use super::access::{change_all, each_of_one_character};
use super::{CavalcadeCrowd, CavalcadeInstance};
use crate::character::CavalcadeBone;
use crate::geometry::CavalcadeVec3;
use crate::parts::CavalcadeMask;
use crate::pointers::{array, optional, optional_array};
use crate::result::{self, CavalcadeResult, Failure, Result};
use crate::scratch::Scratch;

/// Makes the layer additive: its clips add to the pose beneath. Prepare the clips with
/// cavalcade_armature_make_additive.
pub const CAVALCADE_LAYER_ADDITIVE: u32 = 1;
/// Blends an overriding layer's rotations in model space, so that the masked bones turn as they do
/// in the layer's clip, whatever the pose beneath does to their parents.
pub const CAVALCADE_LAYER_MODEL_SPACE: u32 = 2;

/// Replaces the bone's translation, rotation and scale.
pub const CAVALCADE_OVERRIDE_POSE: u32 = 0;
/// Replaces only the bone's rotation.
pub const CAVALCADE_OVERRIDE_ROTATION: u32 = 1;
/// Adds to the bone's animation. The translation is added in the parent's space, the rotation is
/// applied in the bone's own space, and the scale multiplies.
pub const CAVALCADE_OVERRIDE_OFFSET: u32 = 2;

/// A change to one bone's local transform. Initialise it with cavalcade_override_identity.
#[repr(C)]
pub struct CavalcadeOverride {
    translation: CavalcadeVec3,
    /// A quaternion as x, y, z, w. It need not be normalised, but must not be zero.
    rotation: [f32; 4],
    scale: CavalcadeVec3,
    /// The strength of the override, from 0 to 1.
    weight: f64,
}

/// Returns an override with weight 1, no translation, no rotation and a scale of 1.
#[unsafe(no_mangle)]
pub extern "C" fn cavalcade_override_identity() -> CavalcadeOverride {
    let pose = Transform::IDENTITY;
    let (translation, scale) = (pose.translation().into(), pose.scale().into());
    CavalcadeOverride { translation, rotation: pose.rotation(), scale, weight: 1.0 }
}

/// Adds an empty layer to each instance, or changes the weight and mask of an existing layer.
/// `layer` is from 1 to 255, and higher layers are applied over lower ones. `weights` is optional,
/// and holds values from 0 to 1. The default weight is 1. `mask` is optional, and applies to all of
/// the instances. `flags` is a combination of CAVALCADE_LAYER_* values, or 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_set_layer(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    layer: u8,
    weights: *const f64,
    mask: *const CavalcadeMask,
    flags: u32,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| {
        let has = result::flags(flags, CAVALCADE_LAYER_ADDITIVE | CAVALCADE_LAYER_MODEL_SPACE)?;
        let kind =
            if has(CAVALCADE_LAYER_ADDITIVE) { Layer::additive() } else { Layer::overriding() };
        let kind = if has(CAVALCADE_LAYER_MODEL_SPACE) { kind.model_space() } else { kind };
        let kind = optional(mask, "mask")?.map_or(kind, |mask| kind.mask(&mask.0));
        let settings = match optional_array(weights, count, "weights")? {
            Some(weights) => weights.iter().map(|&weight| kind.weight(weight)).collect(),
            None => vec![kind; count],
        };
        Ok(crowd.set_layer_bulk(all, layer, &settings)?)
    })
}

/// Removes a layer immediately from those of the instances that have it. To avoid a pop, first fade
/// the layer out with cavalcade_crowd_stop.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_remove_layer(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    layer: u8,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| Ok(crowd.remove_layer_bulk(all, layer)?))
}

/// Overrides one bone of each instance, after all layers are applied. The bone's children and
/// riders follow it. `kind` is a CAVALCADE_OVERRIDE_* value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_set_override(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    bone: CavalcadeBone,
    kind: u32,
    overrides: *const CavalcadeOverride,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| {
        let (of_kind, overrides) = (override_kind(kind)?, array(overrides, count, "overrides")?);
        let changes = Scratch::from_iter(overrides.iter().map(|it| {
            let moved = Transform::from_translation(it.translation.into());
            of_kind(moved.with_rotation(it.rotation).with_scale(it.scale.into())).weight(it.weight)
        }));
        Ok(crowd.set_override_bulk(all, bone.into(), &changes)?)
    })
}

/// Removes a bone's override from those of the instances that have one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_remove_override(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    bone: CavalcadeBone,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| {
        each_of_one_character(crowd, all, |crowd, instance| {
            crowd.remove_override(instance, bone.into())
        })
    })
}

fn override_kind(kind: u32) -> Result<fn(Transform) -> Override> {
    match kind {
        CAVALCADE_OVERRIDE_POSE => Ok(Override::pose),
        CAVALCADE_OVERRIDE_ROTATION => Ok(|pose| Override::rotation(pose.rotation())),
        CAVALCADE_OVERRIDE_OFFSET => Ok(Override::offset),
        _ => Err(Failure::invalid(format!("{kind} is no CAVALCADE_OVERRIDE"))),
    }
}
