//! Sampling baked frames into channels, and mixing clips.

use fearless_simd::{dispatch, i32x8, prelude::*};

use super::Kernel;
use super::algebra::{Vec4, Wide};
use super::lanes::{LANES, Lanes, Quad, each, transpose};
use crate::bake::{Channels, Chunk, Pair, Property, Segment};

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
    pub fn sample(self, taps: &Taps<'_>, channels: &Channels, pose: &mut [Quad]) {
        dispatch!(self.0, simd => sample(simd, taps, &channels.pairs, pose, #[inline(always)] |_, value, quad| value.store(quad)));
    }

    /// Sets `pose` to the first term of a mix. A lane with no other term gets the same bits as
    /// from [`sample`](Self::sample).
    pub fn start_mix(self, taps: &Taps<'_>, channels: &Channels, pose: &mut [Quad]) {
        dispatch!(self.0, simd => start_mix(simd, taps, channels, pose));
    }

    /// Adds a further term to the mix in `pose`.
    pub fn add_to_mix(self, taps: &Taps<'_>, channels: &Channels, pose: &mut [Quad]) {
        dispatch!(self.0, simd => add_to_mix(simd, taps, channels, pose));
    }
}

#[inline(always)]
fn start_mix<S: Simd>(simd: S, taps: &Taps<'_>, channels: &Channels, pose: &mut [Quad]) {
    let weight = taps.weights.load(simd);
    let alone = weight.simd_eq(1.0);
    sample(
        simd,
        taps,
        &channels.pairs,
        pose,
        #[inline(always)]
        |channel, value, quad| {
            let factor = match channels.keyed[channel].property {
                Property::Rotation => alone.select(weight, value.gain(weight)),
                Property::Translation | Property::Scale => weight,
            };
            value.scaled(factor).store(quad);
        },
    );
}

#[inline(always)]
fn add_to_mix<S: Simd>(simd: S, taps: &Taps<'_>, channels: &Channels, pose: &mut [Quad]) {
    let weight = taps.weights.load(simd);
    sample(
        simd,
        taps,
        &channels.pairs,
        pose,
        #[inline(always)]
        |channel, value, quad| {
            let sum = Vec4::load(simd, quad);
            match channels.keyed[channel].property {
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
    pairs: &[Pair],
    pose: &mut [Quad],
    mut put: impl FnMut(usize, Vec4<S>, &mut Quad),
) {
    // Cut to one length, the sixteen frames share one bounds check.
    let len = taps.segments[0].from.len();
    let from = each!(lane in 0..LANES => &taps.segments[lane].from[..len]);
    let to = each!(lane in 0..LANES => &taps.segments[lane].to[..len]);
    let fraction = each!(lane in 0..LANES => Wide::splat(simd, taps.segments[lane].fraction));
    for (index, (pair, [first, second])) in pairs.iter().zip(pose.as_chunks_mut().0).enumerate() {
        let at = pair.first_chunk as usize;
        let lanes = match pair.narrow {
            true => {
                each!(lane in 0..LANES => lerp(widen(simd, &from[lane][at]), widen(simd, &to[lane][at]), fraction[lane]))
            }
            false => {
                each!(lane in 0..LANES => lerp(load(simd, &from[lane][at..at + 2]), load(simd, &to[lane][at..at + 2]), fraction[lane]))
            }
        };
        let lanes = each!(lane in 0..LANES => lanes[lane].split());
        let low = transpose(each!(i in 0..4 => simd.combine_f32x4(lanes[i].0, lanes[i + 4].0)));
        let high = transpose(each!(i in 0..4 => simd.combine_f32x4(lanes[i].1, lanes[i + 4].1)));
        put(2 * index, Vec4(low), first);
        put(2 * index + 1, Vec4(high), second);
    }
}

#[inline(always)]
fn widen<S: Simd>(simd: S, chunk: &Chunk) -> Wide<S> {
    i32x8::load_array(simd, each!(i in 0..LANES => chunk.0[i].into())).to_float()
}

#[inline(always)]
fn load<S: Simd>(simd: S, chunks: &[Chunk]) -> Wide<S> {
    Wide::from_slice(simd, bytemuck::cast_slice(chunks))
}

#[inline(always)]
fn lerp<S: Simd>(from: Wide<S>, to: Wide<S>, fraction: Wide<S>) -> Wide<S> {
    (to - from).mul_add(fraction, from)
}
