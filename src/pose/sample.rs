//! Sampling and blending single channels for bone queries, by the kernel's rules.
//!
//! A channel's four numbers are held as a quaternion, whichever property they are.

use arrayvec::ArrayVec;

use super::kernel::each;
use super::solve::{Quat, Vector};
use crate::character::{Baked, Property};
use crate::playback::{ClipSample, MAX_SAMPLES};
use crate::support::math::{Doubles, HALF_TURN_DOT, MAX_DOUBLES};

/// A mix of clips for each lane, whose frames have been found.
pub(super) struct Sampler<'a, R> {
    character: &'a Baked,
    /// Each lane's first sample, then each one's second, and so on.
    terms: ArrayVec<Term<R>, MAX_SAMPLES>,
}

/// A lane that has no such sample has a weight of zero.
struct Term<R> {
    first_chunks: [usize; MAX_DOUBLES],
    fraction: R,
    weight: R,
}

impl<'a, R: Doubles> Sampler<'a, R> {
    #[inline(always)]
    pub fn new(character: &'a Baked) -> Self {
        Self { character, terms: ArrayVec::new() }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    /// Returns a function that takes one lane's samples, in order.
    #[inline(always)]
    pub fn lane(&mut self, zero: R, lane: usize) -> impl FnMut(ClipSample) {
        let mut row = 0;
        #[inline(always)]
        move |ClipSample { clip, time, weight }| {
            if row == self.terms.len() {
                self.terms.push(Term { first_chunks: [0; _], fraction: zero, weight: zero });
            }
            let (term, segment) = (&mut self.terms[row], self.character.segment(clip, time));
            term.first_chunks[lane] = segment.first_chunk;
            term.fraction.lanes_mut()[lane] = segment.fraction.into();
            term.weight.lanes_mut()[lane] = weight;
            row += 1;
        }
    }

    /// Makes one lane's weights, which sum to `total`, sum to 1.
    #[inline(always)]
    pub fn normalise(&mut self, lane: usize, total: f64) {
        for term in &mut self.terms {
            term.weight.lanes_mut()[lane] /= total;
        }
    }

    /// A keyed channel. Rotations are scaled to the first one's length, which saves normalising it.
    #[inline(always)]
    pub fn channel(&self, number: u32, property: Property) -> Quat<R> {
        let first = self.key(&self.terms[0], number);
        let mut sum = first.scaled(self.terms[0].weight);
        for term in &self.terms[1..] {
            let value = self.key(term, number);
            let gain = match property {
                Property::Rotation => {
                    signed(term.weight * (first.dot(first) / value.dot(value)).sqrt(), sum, value)
                }
                _ => term.weight,
            };
            sum = sum.add_scaled(value, gain).where_else(term.weight, sum);
        }
        sum
    }

    #[inline(always)]
    fn key(&self, term: &Term<R>, number: u32) -> Quat<R> {
        let (pair, which) = (self.character.channels.pair_of(number), number as usize % 2);
        let (frames, like) = (&self.character.frames, term.fraction);
        let [from, to] = each!(frame in 0..2 => {
            let chunk = pair.first_chunk as usize + if pair.narrow { 0 } else { which };
            let chunk = {
                #[inline(always)]
                |lane: usize| frames.chunk(term.first_chunks[lane], frame, chunk)
            };
            let [x, y, z, w] = if pair.narrow {
                like.gather_shorts(#[inline(always)] |lane| bytemuck::cast_ref::<_, [_; 2]>(chunk(lane))[which])
            } else {
                let [[x, y], [z, w]] = each!(half in 0..2 => {
                    like.gather_floats(#[inline(always)] |lane| bytemuck::cast_ref::<_, [_; 2]>(chunk(lane))[half])
                });
                [x, y, z, w]
            };
            Quat { axis: Vector { x, y, z }, w }
        });
        lerp(from, to, term.fraction)
    }
}

/// Blends `over` onto one channel, additively wherever `additive` is above zero. Wherever the weight
/// is zero, the channel keeps its bits.
#[inline(always)]
pub(super) fn blend_channel<R: Doubles>(
    property: Property,
    [beneath, over]: [Quat<R>; 2],
    weight: R,
    additive: R,
) -> Quat<R> {
    let (zero, one) = (weight.constant(0.0), weight.constant(1.0));
    let mixes = (additive + (one - weight)).where_else(weight, zero);
    let settled = over.where_else(weight, beneath);
    if !mixes.any_gt(zero) {
        return settled;
    }
    let identity = Quat::splat(zero, property.identity().map(f64::from));
    let from = identity.where_else(additive, beneath);
    let (moved, joined) = match property {
        Property::Translation => (lerp(from, over, weight), beneath.add_scaled(over, weight)),
        Property::Rotation => {
            let (from, over) = (from.unit(), over.unit());
            let moved = from.scaled(one - weight).add_scaled(over, signed(weight, from, over));
            (moved, beneath * moved.unit())
        }
        Property::Scale => {
            let moved = lerp(from, over, weight);
            (moved, Quat { axis: beneath.axis.times(moved.axis), w: zero })
        }
    };
    joined.where_else(additive, moved).where_else(mixes, settled)
}

#[inline(always)]
fn lerp<R: Doubles>(from: Quat<R>, to: Quat<R>, fraction: R) -> Quat<R> {
    from.add_scaled(Quat { axis: to.axis - from.axis, w: to.w - from.w }, fraction)
}

/// `gain` times the [`mixing_sign`](crate::support::math::mixing_sign) of `rotation` from `guide`.
#[inline(always)]
fn signed<R: Doubles>(gain: R, guide: Quat<R>, rotation: Quat<R>) -> R {
    let (dot, limit) = (guide.dot(rotation), gain.splat(-HALF_TURN_DOT * HALF_TURN_DOT));
    (guide.dot(guide) * limit * rotation.dot(rotation)).select_gt(dot * dot.abs(), -gain, gain)
}
