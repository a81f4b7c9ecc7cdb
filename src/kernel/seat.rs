//! The seat of a rider that leaves out its host's scale.

use fearless_simd::prelude::*;

use super::algebra::{Affine, Vec4};
use super::lanes::each;
use super::locals::Locals;
use super::wide::Wide;

/// The product of the rotations of `chain`: a bone, then its ancestors. A scale counts only by its
/// signs, since a mirror reverses the turns below it.
#[inline(always)]
pub(super) fn rotation_alone<W: Wide>(
    locals: &Locals<'_, W>,
    chain: impl Iterator<Item = usize>,
) -> Affine<W> {
    let mut below = Vec4::<W>::splat(locals.simd, &[0.0, 0.0, 0.0, 1.0]);
    let one = below.0[3];
    for bone in chain {
        let channels = locals.channels.of_bone[bone];
        let scale = locals.channel(bone, channels.scale).0;
        let [x, y, z] = each!(axis in 0..3 => scale[axis].simd_lt(0.0).select(-one, one));
        let rotation = locals.channel(bone, channels.rotation);
        below = rotation.rotation_after(below.times(Vec4([y * z, z * x, x * y, one])));
        // Unnormalised factors would overflow down a chain.
        below = below.scaled(below.gain(one));
    }
    Affine::from_rotation_translation(below, one + one, Vec4::splat(locals.simd, &[0.0; 4]))
}
