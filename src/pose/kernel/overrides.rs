//! The host's own changes, as a pass over just the bones that they touch.

use fearless_simd::prelude::*;

use super::algebra::{Affine, Vec4};
use super::input::OverrideInput;
use super::lanes::each;
use super::layer::lay;
use super::locals::{LocalsMut, Overridden};
use super::wide::Wide;
use crate::character::{Alignment, Channels};

/// Works out one bone with its overrides. A lane that has none gets the bits that it would have.
#[inline(always)]
pub(super) fn apply<W: Wide>(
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

    let parts = each!(which in 0..3 => {
        let (number, property) = numbers[which];
        let weight = W::from_lanes(simd, &change.weights[which]);
        lay(property, locals.channel(number), given[which], weight, additive)
    });
    keep(parts, alignment, locals_mut.place(change.bone));
}

/// Gives a bone a translation, a rotation and a scale of its own.
#[inline(always)]
pub(super) fn keep<W: Wide>(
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
fn aligned<W: Wide>(
    [translation, rotation, scale]: [Vec4<W>; 3],
    alignment: &Alignment,
    additive: W::Mask,
) -> [Vec4<W>; 3] {
    let simd = scale.0[0].token();
    let (own, parent) =
        (Vec4::from_quat(simd, alignment.own), Vec4::from_quat(simd, alignment.parent));
    let above = own.where_else(additive, parent);
    [
        parent.conjugate().rotation_after(translation).rotation_after(parent),
        above.conjugate().rotation_after(rotation).rotation_after(own),
        scale,
    ]
}

/// Only an override can scale a turned bone unevenly, and so tell its true axes from the others.
#[inline(always)]
fn local_matrix<W: Wide>(
    [translation, rotation, scale]: [Vec4<W>; 3],
    alignment: &Alignment,
) -> Affine<W> {
    let rigid = Affine::from_rotation_translation(rotation, rotation.matrix_factor(), translation);
    let Vec4([x, y, z, _]) = scale;
    let (is_even, evenly) = (x.simd_eq(y) & x.simd_eq(z), rigid.scaled(scale));
    if is_even.all_true() || !alignment.is_turned() {
        return evenly;
    }
    let turn = Vec4::from_quat(x.token(), alignment.own);
    let unevenly = (rigid * Affine::from_rotation(turn.conjugate())).scaled(scale)
        * Affine::from_rotation(turn);
    evenly.where_else(is_even, unevenly)
}
