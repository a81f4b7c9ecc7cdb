//! Layers in model space.
//!
//! A bone is *corrected* if the layer is stronger on it than on its parent. It is then blended towards
//! the rotation that the layer's own pose gives it in model space, seen from its parent as that is
//! posed. The bones below follow by the usual local blend.

use fearless_simd::prelude::*;

use super::algebra::Vec4;
use super::lanes::{PerLane, each};
use super::layer::blend_channel;
use super::wide::{Quad, Wide};
use crate::character::{Baked, Lod, Property};

#[derive(Clone, Copy)]
pub(super) struct ModelSpaceLayer<'a> {
    pub character: &'a Baked,
    pub lod: &'a Lod,
    /// By bone.
    pub weights: &'a [PerLane<f32>],
    /// A bit for each lane whose layer is in model space.
    pub lanes: u16,
}

impl ModelSpaceLayer<'_> {
    /// Whether it corrects a bone whose rotation is not among the first `sampled` channels.
    #[inline(always)]
    pub fn corrects_unsampled<W: Wide>(self, simd: W::Level, sampled: usize) -> bool {
        let mut found = false;
        for (bone, channels) in self.character.channels.of_bone.iter().enumerate() {
            found |=
                channels.rotation as usize >= sampled && self.corrects::<W>(simd, bone).any_true();
        }
        found
    }

    #[inline(always)]
    fn corrects<W: Wide>(self, simd: W::Level, bone: usize) -> W::Mask {
        let parent = self.character.bones[bone].parent.filter(|_| self.lod.keeps(bone as u32));
        let [own, above] = each!(i in 0..2 => W::from_lanes(simd, &self.weights[[bone, parent.unwrap_or(bone)][i]]));
        own.simd_gt(above) & W::Mask::from_bitmask(simd, self.lanes.into())
    }

    /// Replaces the rotations in `layer` of the bones that are corrected. The last two are spare
    /// memory for each bone.
    #[inline(always)]
    pub fn correct<W: Wide>(
        self,
        simd: W::Level,
        pose: &[Quad<W>],
        layer: &mut [Quad<W>],
        (is_needed, differences): (&mut [bool], &mut [Quad<W>]),
    ) {
        let Baked { bones, parents_first, channels, .. } = self.character;
        is_needed.fill(false);
        for &bone in parents_first.iter().rev() {
            is_needed[bone] |= self.corrects::<W>(simd, bone).any_true();
            if let Some(parent) = bones[bone].parent {
                is_needed[parent] |= is_needed[bone];
            }
        }

        let (one, none) = (W::splat(simd, 1.0), W::Mask::from_bitmask(simd, 0));
        for &bone in parents_first.iter().filter(|&&bone| is_needed[bone]) {
            let numbers = channels.of_bone[bone];
            let wanted =
                [(pose, numbers.rotation), (pose, numbers.scale), (&*layer, numbers.rotation)];
            let [beneath, Vec4(scale), own] = each!(i in 0..3 => {
                match wanted[i].0.get(wanted[i].1 as usize) {
                    Some(quad) => Vec4::<W>::load(simd, quad),
                    None => Vec4::splat(simd, &channels.rest[wanted[i].1 as usize]),
                }
            });
            // A bone's difference takes its space in the layer's pose to its space as it is posed.
            let seen = match bones[bone].parent {
                Some(parent) => Vec4::load(simd, &differences[parent]).rotation_after(own),
                None => own,
            };
            let over = seen.where_else(self.corrects::<W>(simd, bone), own);
            if let Some(quad) = layer.get_mut(numbers.rotation as usize) {
                over.store(quad);
            }
            let weight = W::from_lanes(simd, &self.weights[bone]);
            let posed = blend_unless_equal(
                beneath,
                over,
                weight,
                none,
                channels.is_keyed(numbers.rotation),
            );
            let difference = posed.conjugate().rotation_after(seen);
            // A mirror reverses the turns below it.
            let [x, y, z] = each!(axis in 0..3 => scale[axis].simd_lt(0.0).select(-one, one));
            let mirrored = difference.times(Vec4([y * z, z * x, x * y, one]));
            mirrored.scaled(mirrored.gain(one)).store(&mut differences[bone]);
        }
    }
}

/// Lays any layer over the rotations from channel `first` on, which no clip moves but a correction may have.
#[inline(always)]
pub(super) fn overlay_unsampled<W: Wide>(
    simd: W::Level,
    (character, first): (&Baked, usize),
    layer: &[Quad<W>],
    (weights, additive): (&[PerLane<f32>], u16),
    pose: &mut [Quad<W>],
) {
    let additive = W::Mask::from_bitmask(simd, additive.into());
    for (channels, weights) in character.channels.of_bone.iter().zip(weights) {
        let number = channels.rotation as usize;
        if number >= first {
            let (beneath, over) =
                (Vec4::load(simd, &pose[number]), Vec4::load(simd, &layer[number]));
            blend_unless_equal(beneath, over, W::from_lanes(simd, weights), additive, false)
                .store(&mut pose[number]);
        }
    }
}

/// A rotation that is not keyed keeps its bits wherever a layer has nothing to change, as it does in
/// a block that has no correction.
#[inline(always)]
fn blend_unless_equal<W: Wide>(
    beneath: Vec4<W>,
    over: Vec4<W>,
    weight: W,
    additive: W::Mask,
    is_keyed: bool,
) -> Vec4<W> {
    let [x, y, z, w] = each!(i in 0..4 => beneath.0[i].simd_eq(over.0[i]));
    let is_idle = x & y & z & w | additive;
    let weight =
        if is_keyed { weight } else { is_idle.select(W::splat(weight.token(), 0.0), weight) };
    blend_channel(Property::Rotation, beneath, over, weight, additive)
}
