//! Sampling baked frames into channels, and mixing clips.

use fearless_simd::{dispatch, prelude::*};

use super::Kernel;
use super::algebra::{Vec4, Wide};
use super::lanes::{LANES, Lanes, Quad, each, transpose};
use crate::bake::{Channel, Property, Segment};

/// One clip for each lane: where to read it, and its weight in the lane's mix.
///
/// A lane with fewer clips than its neighbours repeats its first at weight zero.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Taps<'a> {
    pub segments: [Segment<'a>; LANES],
    pub weights: Lanes,
}

impl Kernel {
    /// Sets `pose` to each lane's clip. Rotations are left unnormalised.
    pub fn sample(self, taps: &Taps<'_>, pose: &mut [Quad]) {
        dispatch!(self.0, simd => sample(simd, taps, pose, #[inline(always)] |_, value, quad| value.store(quad)));
    }

    /// Sets `pose` to the first term of a mix. A lane with no other term gets the same bits as
    /// from [`sample`](Self::sample).
    pub fn start_mix(self, taps: &Taps<'_>, channels: &[Channel], pose: &mut [Quad]) {
        dispatch!(self.0, simd => start_mix(simd, taps, channels, pose));
    }

    /// Adds a further term to the mix in `pose`.
    pub fn add_to_mix(self, taps: &Taps<'_>, channels: &[Channel], pose: &mut [Quad]) {
        dispatch!(self.0, simd => add_to_mix(simd, taps, channels, pose));
    }
}

#[inline(always)]
fn start_mix<S: Simd>(simd: S, taps: &Taps<'_>, channels: &[Channel], pose: &mut [Quad]) {
    let weight = taps.weights.load(simd);
    let alone = weight.simd_eq(1.0);
    sample(
        simd,
        taps,
        pose,
        #[inline(always)]
        |channel, value, quad| {
            let factor = match channels[channel].property {
                Property::Rotation => alone.select(weight, value.gain(weight)),
                Property::Translation | Property::Scale => weight,
            };
            value.scaled(factor).store(quad);
        },
    );
}

#[inline(always)]
fn add_to_mix<S: Simd>(simd: S, taps: &Taps<'_>, channels: &[Channel], pose: &mut [Quad]) {
    let weight = taps.weights.load(simd);
    sample(
        simd,
        taps,
        pose,
        #[inline(always)]
        |channel, value, quad| {
            let sum = Vec4::load(simd, quad);
            match channels[channel].property {
                Property::Rotation => sum.add_rotation(value, weight).store(quad),
                Property::Translation | Property::Scale => {
                    sum.add_scaled(value, weight).store(quad)
                }
            }
        },
    );
}

/// Interpolates each lane's two frames, and hands `put` each channel with its place in `pose`.
///
/// Frames are lerped as they lie, two channels to a register, and only the result is transposed.
#[inline(always)]
fn sample<S: Simd>(
    simd: S,
    taps: &Taps<'_>,
    pose: &mut [Quad],
    mut put: impl FnMut(usize, Vec4<S>, &mut Quad),
) {
    let pairs = pose.as_chunks_mut::<2>().0;
    // Cut to one length, the frames need no bounds checks in the loop.
    let from = each!(lane in 0..LANES => &taps.segments[lane].from[..pairs.len()]);
    let to = each!(lane in 0..LANES => &taps.segments[lane].to[..pairs.len()]);
    let fraction = each!(lane in 0..LANES => Wide::splat(simd, taps.segments[lane].fraction));
    for pair in 0..pairs.len() {
        let lanes = each!(lane in 0..LANES => {
            let from = Wide::from_slice(simd, from[lane][pair].0.as_flattened());
            let to = Wide::from_slice(simd, to[lane][pair].0.as_flattened());
            (to - from).mul_add(fraction[lane], from).split()
        });
        let first = transpose(each!(i in 0..4 => simd.combine_f32x4(lanes[i].0, lanes[i + 4].0)));
        let second = transpose(each!(i in 0..4 => simd.combine_f32x4(lanes[i].1, lanes[i + 4].1)));
        put(2 * pair, Vec4(first), &mut pairs[pair][0]);
        put(2 * pair + 1, Vec4(second), &mut pairs[pair][1]);
    }
}
