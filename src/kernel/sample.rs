//! Sampling baked frames into channels, and mixing clips.

use fearless_simd::{dispatch, i32x8, prelude::*};

use super::Kernel;
use super::algebra::{Vec4, Wide};
use super::lanes::{LANES, Lanes, Quad, each, transpose};
use crate::bake::{Channels, Chunk, Property, Segment};

/// One clip for each lane: where to read it, and its weight in the lane's mix.
///
/// A lane with fewer clips than its neighbours repeats its first at weight zero.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Taps<'a> {
    pub segments: [Segment<'a>; LANES],
    pub weights: Lanes,
}

/// What a pass does with the clips that it samples.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Term {
    /// Sets the pose to them. Rotations are left unnormalised.
    Only,
    /// Starts a mix. A lane with no other term gets the same bits as from `Only`.
    First,
    /// Adds to the mix.
    Further,
}

impl Kernel {
    /// Samples as many of the keyed channels as `pose` holds.
    pub fn sample(self, term: Term, taps: &Taps<'_>, channels: &Channels, pose: &mut [Quad]) {
        // A constant term gives each its own loop.
        match term {
            Term::Only => dispatch!(self.0, simd => sample(simd, Term::Only, taps, channels, pose)),
            Term::First => {
                dispatch!(self.0, simd => sample(simd, Term::First, taps, channels, pose))
            }
            Term::Further => {
                dispatch!(self.0, simd => sample(simd, Term::Further, taps, channels, pose))
            }
        }
    }
}

/// Frames are lerped as they lie, two channels to a register, and only the result is transposed.
#[inline(always)]
fn sample<S: Simd>(simd: S, term: Term, taps: &Taps<'_>, channels: &Channels, pose: &mut [Quad]) {
    // Cut to one length, the sixteen frames share one bounds check.
    let len = taps.segments[0].from.len();
    let from = each!(lane in 0..LANES => &taps.segments[lane].from[..len]);
    let to = each!(lane in 0..LANES => &taps.segments[lane].to[..len]);
    let fraction = each!(lane in 0..LANES => Wide::splat(simd, taps.segments[lane].fraction));
    let weight = taps.weights.load(simd);

    let pairs = channels.pairs.iter().zip(channels.keyed.as_chunks::<2>().0);
    for ((pair, keyed), quads) in pairs.zip(pose.as_chunks_mut::<2>().0) {
        let at = pair.first_chunk as usize;
        let lanes = match pair.narrow {
            true => each!(lane in 0..LANES => {
                lerp(widen(simd, &from[lane][at]), widen(simd, &to[lane][at]), fraction[lane])
            }),
            false => each!(lane in 0..LANES => {
                let (from, to) = (&from[lane][at..at + 2], &to[lane][at..at + 2]);
                lerp(load(simd, from), load(simd, to), fraction[lane])
            }),
        };
        let lanes = each!(lane in 0..LANES => lanes[lane].split());
        let low = transpose(each!(i in 0..4 => simd.combine_f32x4(lanes[i].0, lanes[i + 4].0)));
        let high = transpose(each!(i in 0..4 => simd.combine_f32x4(lanes[i].1, lanes[i + 4].1)));
        put(term, keyed[0].property, Vec4(low), weight, &mut quads[0]);
        put(term, keyed[1].property, Vec4(high), weight, &mut quads[1]);
    }
}

#[inline(always)]
fn put<S: Simd>(term: Term, property: Property, value: Vec4<S>, weight: Wide<S>, quad: &mut Quad) {
    let result = match (term, property) {
        (Term::Only, _) => value,
        (Term::First, Property::Rotation) => {
            value.scaled(weight.simd_eq(1.0).select(weight, value.gain(weight)))
        }
        (Term::First, _) => value.scaled(weight),
        (Term::Further, Property::Rotation) => {
            Vec4::load(weight.simd, quad).add_rotation(value, weight)
        }
        (Term::Further, _) => Vec4::load(weight.simd, quad).add_scaled(value, weight),
    };
    result.store(quad);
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
