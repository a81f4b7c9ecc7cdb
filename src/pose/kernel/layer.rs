//! Laying one pose over another.

use fearless_simd::prelude::*;

use super::algebra::Vec4;
use super::lanes::PerLane;
use super::wide::{Quad, Wide};
use crate::character::{Channel, Property};

/// Lays `layer` over `pose`, with `weights` by bone.
#[inline(always)]
pub(super) fn overlay<W: Wide>(
    simd: W::Level,
    channels: &[Channel],
    layer: &[Quad<W>],
    weights: &[PerLane<f32>],
    additive: u16,
    pose: &mut [Quad<W>],
) {
    let additive = W::Mask::from_bitmask(simd, additive.into());
    for ((quad, over), channel) in pose.iter_mut().zip(layer).zip(channels) {
        let weight = W::from_lanes(simd, &weights[channel.bone as usize]);
        if weight.simd_gt(0.0).any_true() {
            let (beneath, over) = (Vec4::load(simd, quad), Vec4::load(simd, over));
            lay(channel.property, beneath, over, weight, additive).store(quad);
        }
    }
}

/// One channel with `over` laid on it. Wherever the weight is zero, it keeps its bits.
#[inline(always)]
pub(super) fn lay<W: Wide>(
    property: Property,
    beneath: Vec4<W>,
    over: Vec4<W>,
    weight: W,
    additive: W::Mask,
) -> Vec4<W> {
    let applies = weight.simd_gt(0.0);
    let replaces = weight.simd_eq(1.0) & !additive;
    let mixes = applies & !replaces;
    let settled = over.where_else(replaces, beneath);
    if mixes.all_false() {
        return settled;
    }
    // An overriding layer moves the pose towards itself. An additive one moves the identity
    // towards itself, and the result then joins the pose.
    let from = Vec4::splat(weight.token(), &property.identity()).where_else(additive, beneath);
    let (moved, joined) = match property {
        Property::Translation => (from.lerp(over, weight), beneath.add_scaled(over, weight)),
        Property::Rotation => {
            let moved = from.nlerp(over, weight);
            if additive.all_false() {
                return moved.where_else(mixes, settled);
            }
            // Lengths multiply, and under enough layers one would shrink to nothing.
            let unit = moved.scaled(moved.gain(W::splat(weight.token(), 1.0)));
            (moved, beneath.rotation_after(unit))
        }
        Property::Scale => {
            let moved = from.lerp(over, weight);
            (moved, beneath.times(moved))
        }
    };
    joined.where_else(additive, moved).where_else(mixes, settled)
}
