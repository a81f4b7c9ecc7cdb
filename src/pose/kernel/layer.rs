//! Applying layers and overrides over a sampled pose.

use fearless_simd::prelude::*;

use super::algebra::{Affine, Vec4};
use super::input::OverrideInput;
use super::lanes::{PerLane, each};
use super::locals::{LocalsMut, Overridden};
use super::wide::{Quad, Wide};
use crate::character::{Alignment, Channel, Channels, Property};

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
            blend_channel(channel.property, beneath, over, weight, additive).store(quad);
        }
    }
}

/// Blends `over` onto one channel. Wherever the weight is zero, the channel keeps its bits.
#[inline(always)]
pub(super) fn blend_channel<W: Wide>(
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

/// Works out one bone with its overrides. A lane that has none gets the bits that it would have.
#[inline(always)]
pub(super) fn apply_override<W: Wide>(
    channels: &Channels,
    locals_mut: &mut LocalsMut<'_, W>,
    change: &OverrideInput,
) {
    let locals = locals_mut.get();
    let (simd, bone) = (locals.simd, change.bone as usize);
    let (alignment, numbers) = (&channels.alignments[bone], channels.of_bone[bone].each());
    let additive = W::Mask::from_bitmask(simd, change.additive.into());
    let given = each!(which in 0..3 => Vec4::<W>::gather(simd, #[inline(always)] |lane| change.values[which][lane]));
    let given = aligned(given, alignment, additive);

    let beneath = locals.parts_of(channels, change.bone);
    let parts = each!(which in 0..3 => {
        let (_, property) = numbers[which];
        let weight = W::from_lanes(simd, &change.weights[which]);
        blend_channel(property, beneath[which], given[which], weight, additive)
    });
    store_bone(parts, alignment, locals_mut.entry(change.bone));
}

/// Gives a bone a translation, a rotation and a scale of its own.
#[inline(always)]
pub(super) fn store_bone<W: Wide>(
    parts: [Vec4<W>; 3],
    alignment: &Alignment,
    result: &mut Overridden<W>,
) {
    let [rotation, scale, matrix @ ..] = result;
    parts[1].store(rotation);
    parts[2].store(scale);
    local_matrix(parts, alignment).store(matrix);
}

/// As [`Alignment::align`].
#[inline(always)]
fn aligned<W: Wide>(parts: [Vec4<W>; 3], alignment: &Alignment, additive: W::Mask) -> [Vec4<W>; 3] {
    let [translation, rotation, scale] = parts;
    let simd = scale.0[0].token();
    let own = Vec4::from_quat(simd, alignment.own);
    let parent = Vec4::from_quat(simd, alignment.parent);
    let above = own.where_else(additive, parent);
    [
        parent.conjugate().rotation_after(translation).rotation_after(parent),
        above.conjugate().rotation_after(rotation).rotation_after(own),
        scale,
    ]
}

/// Only an override can scale a rotated bone non-uniformly, which must be along its true axes.
#[inline(always)]
fn local_matrix<W: Wide>(parts: [Vec4<W>; 3], alignment: &Alignment) -> Affine<W> {
    let [translation, rotation, scale] = parts;
    let rigid = Affine::from_rotation_translation(rotation, rotation.matrix_factor(), translation);
    let Vec4([x, y, z, _]) = scale;
    let (is_even, evenly) = (x.simd_eq(y) & x.simd_eq(z), rigid.scaled(scale));
    if is_even.all_true() || !alignment.is_rotated() {
        return evenly;
    }
    let turn = Vec4::from_quat(x.token(), alignment.own);
    let unevenly = (rigid * Affine::from_rotation(turn.conjugate())).scaled(scale)
        * Affine::from_rotation(turn);
    evenly.where_else(is_even, unevenly)
}
