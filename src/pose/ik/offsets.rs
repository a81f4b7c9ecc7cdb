//! The result of foot IK: how far to move an instance's hips and each of its feet.

use std::ops::{Index, IndexMut};

use bytemuck::Zeroable;
use glam::{Quat, Vec4, Vec4Swizzles};

use super::Legs;
use crate::pose::kernel::{BATCH, Float4, prefetch};
use crate::support::math::unit;
use crate::support::store::clone_reusing_memory;

/// The offsets go on at their rates for at most one tick, or this many seconds if that is longer.
const MAX_EXTRAPOLATION: f32 = 0.1;
const INLINE: usize = 2;

/// The offsets of a batch of instances, along the world's axes.
#[derive(Debug, Default)]
pub(crate) struct BatchOffsets {
    /// The fourth number is 1, or 0 if the lane's feet are not planted.
    pub(crate) hips: [ValueAndRate; BATCH],
    pub(crate) feet: PerFoot<[FootOffset; BATCH]>,
    /// For bodies on more than two legs.
    pub(crate) pitches: [Float4; BATCH],
}

clone_reusing_memory!(BatchOffsets { hips, feet, pitches });

#[derive(Clone, Copy, Debug, Zeroable)]
pub(crate) struct FootOffset {
    pub shift: ValueAndRate,
    pub tilt: Float4,
}

#[derive(Clone, Copy, Debug, Default, Zeroable)]
#[repr(align(16))]
pub(crate) struct ValueAndRate {
    pub value: Float4,
    /// Towards the next tick.
    pub rate: Float4,
    /// From the last tick, for a view that looks back.
    pub rate_before: Float4,
}

/// How foot IK corrects one instance's pose at one time.
#[derive(Clone, Copy)]
pub(crate) struct FootIkOffsets<'a> {
    pub legs: &'a Legs,
    batch: &'a BatchOffsets,
    lane: usize,
    /// It is 1, except under a ragdoll.
    strength: f32,
    /// For how long the offsets go on at their rates.
    seconds: f32,
    max_seconds: f32,
}

impl BatchOffsets {
    /// A lane's offsets, `seconds` after its feet were planted, unless they have no effect.
    #[inline(always)]
    pub fn of<'a>(
        &'a self,
        lane: usize,
        legs: &'a Legs,
        strength: f32,
        seconds: f64,
        tick: f32,
    ) -> Option<FootIkOffsets<'a>> {
        let max_seconds = tick.max(MAX_EXTRAPOLATION);
        let seconds = (seconds as f32).max(-max_seconds).min(max_seconds);
        let offsets = FootIkOffsets { legs, batch: self, lane, strength, seconds, max_seconds };
        (self.is_planted(lane) & (strength > 0.0)).then_some(offsets)
    }

    #[inline(always)]
    pub fn is_planted(&self, lane: usize) -> bool {
        self.hips[lane].value[3] > 0.0
    }

    /// Prefetches a lane's hips and first two feet.
    #[inline(always)]
    pub fn prefetch(&self, lane: usize) {
        prefetch(Some(&self.hips[lane].rate[0]));
        prefetch(Some(&self.feet[0][lane]));
        prefetch(Some(&self.feet[1][lane]));
    }

    pub fn fit(&mut self, feet: usize) {
        self.feet.fit(feet);
    }

    /// All that belongs to one lane, with its feet last.
    pub fn numbers_of(&mut self, lane: usize) -> impl Iterator<Item = &mut f32> {
        let ValueAndRate { value, rate, rate_before } = &mut self.hips[lane];
        let feet = self.feet.iter_mut().flat_map(move |foot| {
            let FootOffset { shift: ValueAndRate { value, rate, rate_before }, tilt } =
                &mut foot[lane];
            [value, rate, rate_before, tilt]
        });
        [value, rate, rate_before, &mut self.pitches[lane]].into_iter().chain(feet).flatten()
    }
}

impl FootIkOffsets<'_> {
    /// How far to move the hips. The fourth number is above 0.
    #[inline(always)]
    pub fn shift(self) -> Vec4 {
        self.batch.hips[self.lane].after(self.seconds) * self.strength
    }

    /// The rotation of a body that pitches to suit the ground.
    #[inline(always)]
    pub fn pitch(self) -> Option<Quat> {
        let pitch = self.legs.can_pitch().then(|| self.weakened(self.batch.pitches[self.lane]))?;
        Some(if self.strength < 1.0 { unit(pitch.as_dquat()).as_quat() } else { pitch })
    }

    /// How far to move a foot, and its tilt, which is not normalised.
    #[inline(always)]
    pub fn foot(self, foot: usize) -> (Vec4, Quat) {
        let FootOffset { shift, tilt } = &self.batch.feet[foot][self.lane];
        (shift.after(self.seconds) * self.strength, self.weakened(*tilt))
    }

    /// Scales a rotation of under 90° by about the strength. The result is not normalised.
    #[inline(always)]
    fn weakened(self, turn: Float4) -> Quat {
        Quat::from_vec4(Vec4::from(turn) * Vec4::splat(self.strength).with_w(1.0))
    }

    /// The furthest that the hips are moved before the next tick.
    pub fn max_shift(self) -> f64 {
        let length = |vector| f64::from(Vec4::from(vector).xyz().length());
        let ValueAndRate { value, rate, rate_before } = self.batch.hips[self.lane];
        length(value) + length(rate).max(length(rate_before)) * f64::from(self.max_seconds)
    }
}

impl ValueAndRate {
    #[inline(always)]
    fn after(&self, seconds: f32) -> Vec4 {
        let rate = if seconds < 0.0 { &self.rate_before } else { &self.rate };
        Vec4::from(self.value) + Vec4::from(*rate) * seconds
    }

    /// Sets the value, and `rate_before` from its change. The xyz of `step` are how far the placement
    /// rose in the tick, and its w is 1 / the tick's length. The rise counts towards the rate, because
    /// a view that looks back does not lower the placement.
    #[inline(always)]
    pub fn move_to(&mut self, value: Float4, step: Float4) {
        let change = Vec4::from(value) - Vec4::from(self.value) + Vec4::from(step);
        self.rate_before = (change * step[3]).with_w(0.0).into();
        self.value = value;
    }
}

/// A value for each foot. The third and fourth are on the heap, so that bipeds lie close together:
/// a pass over a large crowd pays for every page that it touches.
#[derive(Debug)]
pub(crate) struct PerFoot<T> {
    first: [T; INLINE],
    rest: Vec<T>,
}

clone_reusing_memory!(PerFoot<T> { first, rest });

impl<T: Zeroable> PerFoot<T> {
    #[inline(always)]
    pub fn fit(&mut self, feet: usize) {
        if feet > INLINE + self.rest.len() {
            self.rest.resize_with(feet - INLINE, T::zeroed);
        }
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.first.iter_mut().chain(&mut self.rest)
    }
}

impl<T: Zeroable> Default for PerFoot<T> {
    fn default() -> Self {
        Self { first: Zeroable::zeroed(), rest: Vec::new() }
    }
}

impl<T> Index<usize> for PerFoot<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, foot: usize) -> &T {
        if foot < INLINE { &self.first[foot] } else { &self.rest[foot - INLINE] }
    }
}

impl<T> IndexMut<usize> for PerFoot<T> {
    #[inline(always)]
    fn index_mut(&mut self, foot: usize) -> &mut T {
        if foot < INLINE { &mut self.first[foot] } else { &mut self.rest[foot - INLINE] }
    }
}
