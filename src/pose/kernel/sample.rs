//! Sampling baked frames into channels, and mixing clips.
//!
//! Rotations are never normalised here. A mix keeps the length of its first clip's, and scales the
//! others to match, which takes one square root where normalising both would take two.

use fearless_simd::prelude::*;

use super::algebra::Vec4;
use super::input::LaneSamples;
use super::lanes::{PerLane, each};
use super::wide::{Quad, Wide};
use crate::character::{Baked, Chunk, MovingChunks, Pair, Property};

/// Sets `pose`, which holds some of the keyed channels, to the mix of `samples`. `lengths` is spare
/// memory for as many channels.
#[inline(always)]
pub(super) fn mix<W: Wide>(
    simd: W::Level,
    character: &Baked,
    samples: &[LaneSamples],
    pose: &mut [Quad<W>],
    lengths: &mut [W::Array],
) {
    let [first, others @ ..] = samples else { return };
    sample::<W>(
        simd,
        character,
        first,
        pose,
        #[inline(always)]
        |_, _, value, quad| value.store(quad),
    );

    let [second, others @ ..] = others else { return };
    let first_weight = W::from_lanes(simd, &first.weights);
    let weight = W::from_lanes(simd, &second.weights);
    sample::<W>(
        simd,
        character,
        second,
        pose,
        #[inline(always)]
        |number, property, value, quad| {
            let first = Vec4::<W>::load(simd, quad);
            let sum = if property == Property::Rotation {
                let length = first.dot(first);
                length.store_array(&mut lengths[number]);
                first.scaled(first_weight).add_rotation(value, gain(value, weight, length), first)
            } else {
                first.scaled(first_weight).add_scaled(value, weight)
            };
            sum.store(quad);
        },
    );

    for further in others {
        let weight = W::from_lanes(simd, &further.weights);
        sample::<W>(
            simd,
            character,
            further,
            pose,
            #[inline(always)]
            |number, property, value, quad| {
                let so_far = Vec4::<W>::load(simd, quad);
                let sum = if property == Property::Rotation {
                    let length = W::load_array_ref(simd, &lengths[number]);
                    so_far.add_rotation(value, gain(value, weight, length), so_far)
                } else {
                    so_far.add_scaled(value, weight)
                };
                sum.where_else(weight.simd_gt(0.0), so_far).store(quad);
            },
        );
    }
}

/// The factor that makes `rotation` count for `weight` beside one of this squared length.
#[inline(always)]
fn gain<W: Wide>(rotation: Vec4<W>, weight: W, squared_length: W) -> W {
    weight * (squared_length / rotation.dot(rotation)).sqrt()
}

/// One pass over the channels of `pose`. It gives `put` each one's number, property and value.
#[inline(always)]
fn sample<W: Wide>(
    simd: W::Level,
    character: &Baked,
    samples: &LaneSamples,
    pose: &mut [Quad<W>],
    mut put: impl FnMut(usize, Property, Vec4<W>, &mut Quad<W>),
) {
    simd.vectorize(
        #[inline(always)]
        || {
            let keys = Keys::<W>::new(simd, character, samples);
            let keyed = character.channels.keyed.as_chunks::<2>().0;
            let pairs = character.channels.pairs.iter().zip(keyed).zip(pose.as_chunks_mut::<2>().0);
            for (number, ((&pair, keyed), quads)) in pairs.enumerate() {
                let first = 2 * number;
                if pair.narrow {
                    let (values, property) = (keys.narrow(pair), Property::Rotation);
                    each!(i in 0..2 => put(first + i, property, values[i], &mut quads[i]));
                } else {
                    each!(i in 0..2 => {
                        put(first + i, keyed[i].property, keys.wide(pair, i), &mut quads[i])
                    });
                }
            }
        },
    );
}

/// Each lane's two frames, and how far it is from the first to the second.
struct Keys<'a, W> {
    frames: PerLane<[&'a [Chunk]; 2]>,
    fraction: W,
    moving: MovingChunks,
}

impl<'a, W: Wide> Keys<'a, W> {
    #[inline(always)]
    fn new(simd: W::Level, character: &'a Baked, samples: &LaneSamples) -> Self {
        // All the frames have one length, and so share one bounds check.
        let frames =
            each!(lane in 0..MAX_LANES => character.frames.keys(samples.segments[lane % W::LEN]));
        let fractions = each!(lane in 0..MAX_LANES => samples.segments[lane].fraction);
        Self { frames, fraction: W::from_lanes(simd, &fractions), moving: samples.moving }
    }

    /// One channel of a pair that is stored in `f32`.
    #[inline(always)]
    fn wide(&self, pair: Pair, which: usize) -> Vec4<W> {
        let chunk = pair.first_chunk as usize + which;
        let from = self.chunk(0, chunk);
        if self.moving.may_have(chunk) {
            from.lerp(self.chunk(1, chunk), self.fraction)
        } else {
            from
        }
    }

    /// Both rotations of a pair that is stored in `i16`.
    #[inline(always)]
    fn narrow(&self, pair: Pair) -> [Vec4<W>; 2] {
        let chunk = pair.first_chunk as usize;
        let from = self.chunk(0, chunk);
        if !self.moving.may_have(chunk) {
            return each!(which in 0..2 => unpack(from, which));
        }
        let to = self.chunk(1, chunk);
        each!(which in 0..2 => unpack(from, which).lerp(unpack(to, which), self.fraction))
    }

    #[inline(always)]
    fn chunk(&self, frame: usize, chunk: usize) -> Vec4<W> {
        let simd = self.fraction.token();
        Vec4::gather(
            simd,
            #[inline(always)]
            |lane| bytemuck::cast(self.frames[lane][frame][chunk]),
        )
    }
}

/// One of a pair's two rotations, which were transposed while still packed.
#[inline(always)]
fn unpack<W: Wide>(packed: Vec4<W>, which: usize) -> Vec4<W> {
    let [[x, y], [z, w]] = each!(i in 0..2 => packed.0[2 * which + i].halves());
    Vec4([x, y, z, w])
}
