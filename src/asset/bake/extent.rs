//! Measuring the [`Extent`] of an armature, and the [`BoundsPadding`] of each clip.

use glam::DVec3;

use super::ErrorMetric;
use crate::character::{BoneExtent, BoundsPadding, Extent};
use crate::support::error::ensure;
use crate::support::math::Trs;
use crate::{Armature, Character, Clip, Curve, Result};

/// Leaves `f32` room for a placement and an inverse bind matrix as large again.
const MAX_MAGNITUDE: f64 = 1e18;

/// The longest translation and largest scale that `clip` gives `bone`.
fn max_translation_and_scale(armature: &Armature, clip: &Clip, bone: usize) -> (f64, f64) {
    let unkeyed = clip.unkeyed(&armature.bones()[bone]);
    let track = clip.tracks.get(&bone);
    let peak = |curve: Option<&Curve<3>>, unkeyed, measure: fn(DVec3) -> f64| match curve {
        Some(curve) => curve.hull().map(|point| measure(point.into())).fold(0.0, f64::max),
        None => measure(unkeyed),
    };
    (
        peak(track.and_then(|t| t.translation.as_ref()), unkeyed.translation, DVec3::length),
        peak(track.and_then(|t| t.scale.as_ref()), unkeyed.scale, largest),
    )
}

fn largest(scale: DVec3) -> f64 {
    scale.abs().max_element()
}

impl Extent {
    pub(super) fn of(armature: &Armature, nested: &[(u32, Character)]) -> Result<Self> {
        let bones = vec![BoneExtent::default(); armature.bones().len()];
        let mut extent =
            Self { bones, radius: 0.0, magnitude: 1.0, hub: None, reach_beside_hub: None };
        for &bone in armature.parents_first() {
            let rest = Trs::from(armature.bones()[bone].rest);
            let parent = armature.bones()[bone].parent;
            let (rest_shift, rest_scale) = (rest.translation.length(), largest(rest.scale));
            // Never zero, so that an override's scale can be bounded as a multiple of it.
            let (mut own_shift, mut own_scale) = (rest_shift, rest_scale.max(1e-6));
            for clip in armature.clips().iter().filter(|clip| clip.tracks.contains_key(&bone)) {
                let (shift, scale) = max_translation_and_scale(armature, clip, bone);
                own_shift = own_shift.max(if clip.additive { rest_shift + shift } else { shift });
                own_scale = own_scale.max(if clip.additive { rest_scale * scale } else { scale });
            }
            let above = extent.scale_at(parent);
            let reach = parent.map_or(0.0, |parent| extent.reach(parent)) + above * rest_shift;
            let scale = above * own_scale;
            extent.bones[bone] =
                BoneExtent { own_shift, own_scale, scale, reach, furthest: reach, on_trunk: false };
            extent.radius = extent.radius.max(reach);
            let numbers = [scale, own_scale, own_shift, reach + above * own_shift];
            extent.magnitude = numbers.into_iter().fold(extent.magnitude, f64::max);
        }
        for (bone, character) in nested {
            let BoneExtent { scale, reach, .. } = extent.bones[*bone as usize];
            extent.magnitude = extent.magnitude.max(reach + scale * character.0.extent.magnitude);
        }
        check_magnitude(armature, extent.magnitude)?;
        check_inverse_binds(armature)?;
        extent.choose_bounds_anchor(armature);
        Ok(extent)
    }

    /// For each bone, a bound on the distance to any point below it at which error is measured.
    pub(super) fn levers(&self, armature: &Armature, metric: &ErrorMetric) -> Vec<f64> {
        let own =
            self.bones.iter().enumerate().map(|(bone, it)| it.scale * metric.furthest_probe(bone));
        let mut levers: Vec<_> = own.collect();
        for &bone in armature.parents_first().iter().rev() {
            if let Some(parent) = armature.bones()[bone].parent {
                let link = self.bones[parent].scale * self.bones[bone].own_shift;
                levers[parent] = levers[parent].max(link + levers[bone]);
            }
        }
        levers
    }

    /// The bounds padding that `clip` needs down its worst chain of bones: in full, and without the
    /// translation of the trunk.
    pub(super) fn padding(
        &self,
        armature: &Armature,
        clip: &Clip,
    ) -> Result<(BoundsPadding, BoundsPadding)> {
        let mut chains = vec![BoundsPadding::NONE; self.bones.len()];
        let mut limb_shifts = vec![0.0; self.bones.len()];
        for &index in armature.parents_first() {
            let bone = &armature.bones()[index];
            let (shift, scale) = max_translation_and_scale(armature, clip, index);
            let counted = clip.unkeyed(bone).translation.length();
            let own = BoundsPadding {
                shift: (shift - counted).max(0.0) * self.scale_at(bone.parent),
                growth: if clip.additive { scale.max(1.0) } else { 1.0 },
            };
            chains[index] = bone.parent.map_or(own, |parent| chains[parent].and(own));
            if !self.bones[index].on_trunk {
                limb_shifts[index] = own.shift + bone.parent.map_or(0.0, |it| limb_shifts[it]);
            }
        }
        let padding = chains.into_iter().fold(BoundsPadding::NONE, BoundsPadding::or);
        check_magnitude(armature, padding.on(self.magnitude))?;
        Ok((
            padding,
            BoundsPadding { shift: limb_shifts.into_iter().fold(0.0, f64::max), ..padding },
        ))
    }
}

fn check_magnitude(armature: &Armature, magnitude: f64) -> Result<()> {
    ensure!(
        magnitude < MAX_MAGNITUDE,
        LimitExceeded,
        "the scales and translations of {} can reach {magnitude:.1e}; the limit is {MAX_MAGNITUDE:e}",
        armature.name()
    );
    Ok(())
}

fn check_inverse_binds(armature: &Armature) -> Result<()> {
    for skin in armature.skins() {
        let numbers = skin.joints.iter().flat_map(|&(_, matrix)| <[f32; 12]>::from(matrix));
        let largest = numbers.map(f32::abs).fold(0.0, f32::max);
        ensure!(
            largest < MAX_MAGNITUDE as f32,
            LimitExceeded,
            "the inverse bind matrices of skin \"{}\" in {} hold {largest:.1e}; \
             the limit is {MAX_MAGNITUDE:e}",
            skin.name,
            armature.name()
        );
    }
    Ok(())
}
