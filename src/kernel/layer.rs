//! Laying one pose over another.

use fearless_simd::{dispatch, prelude::*};

use super::Kernel;
use super::algebra::{Vec4, Wide};
use super::lanes::{LANES, Quad, each};
use crate::bake::{Channel, Property};

/// How one lane applies a layer. The default leaves the lane as it is.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Strength<'a> {
    pub weight: f32,
    /// A factor on the weight for each bone.
    pub mask: Option<&'a [f32]>,
    pub additive: bool,
}

impl Strength<'_> {
    #[inline(always)]
    fn at(&self, bone: u32) -> f32 {
        self.mask.map_or(self.weight, |mask| self.weight * mask[bone as usize])
    }
}

impl Kernel {
    /// Lays `layer` over `pose`. Wherever its weight is zero, `pose` keeps its bits.
    pub fn overlay(
        self,
        layer: &[Quad],
        strengths: &[Strength<'_>; LANES],
        channels: &[Channel],
        pose: &mut [Quad],
    ) {
        dispatch!(self.0, simd => overlay(simd, layer, strengths, channels, pose));
    }
}

#[inline(always)]
fn overlay<S: Simd>(
    simd: S,
    layer: &[Quad],
    strengths: &[Strength<'_>; LANES],
    channels: &[Channel],
    pose: &mut [Quad],
) {
    let additive = each!(lane in 0..LANES => f32::from(strengths[lane].additive));
    let additive = Wide::load_array(simd, additive).simd_gt(0.0);
    for ((quad, over), channel) in pose.iter_mut().zip(layer).zip(channels) {
        let weight =
            Wide::load_array(simd, each!(lane in 0..LANES => strengths[lane].at(channel.bone)));
        let applies = weight.simd_gt(0.0);
        if applies.all_false() {
            continue;
        }
        // An overriding layer moves the pose towards itself. An additive one moves the identity
        // towards itself, and the result then joins the pose.
        let (beneath, over) = (Vec4::load(simd, quad), Vec4::load(simd, over));
        let identity = Vec4::splat(simd, &channel.property.identity());
        let from = identity.where_else(additive, beneath);
        let (moved, joined) = match channel.property {
            Property::Translation => (from.lerp(over, weight), beneath.add_scaled(over, weight)),
            Property::Rotation => {
                let moved = from.nlerp(over, weight);
                (moved, beneath.rotation_after(moved))
            }
            Property::Scale => {
                let moved = from.lerp(over, weight);
                (moved, beneath.times(moved))
            }
        };
        joined.where_else(additive, moved).where_else(applies, beneath).store(quad);
    }
}
