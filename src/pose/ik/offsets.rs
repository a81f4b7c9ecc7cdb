//! The result of foot IK: how far to move an instance's hips and each of its feet.

use std::ops::{Index, IndexMut};

use bytemuck::Zeroable;
use glam::{Quat, Vec4, Vec4Swizzles};

use super::Legs;
use crate::pose::kernel::{BATCH, Float4, prefetch};
use crate::support::math::unit;
use crate::support::store::clone_reusing_memory;

/// A stance is carried on at its last rate for so many seconds at most.
const LONGEST_GUESS: f64 = 0.1;

/// Those of a batch, along the world's axes.
#[derive(Debug, Default)]
pub(crate) struct BatchOffsets {
    /// The fourth number is 1, or 0 if the lane's feet are not planted.
    pub(super) hips: [ValueAndRate; BATCH],
    pub(super) feet: PerFoot<[FootOffset; BATCH]>,
    /// For bodies on more than two legs.
    pub(super) pitches: [Float4; BATCH],
}

clone_reusing_memory!(BatchOffsets { hips, feet, pitches });

#[derive(Clone, Copy, Debug, Zeroable)]
pub(super) struct FootOffset {
    pub shift: ValueAndRate,
    pub tilt: Float4,
}

#[derive(Clone, Copy, Debug, Default, Zeroable)]
#[repr(align(16))]
pub(super) struct ValueAndRate {
    pub value: Float4,
    pub rate: Float4,
}

/// One instance's.
#[derive(Clone, Copy)]
pub(crate) struct FootIkOffsets<'a> {
    batch: &'a BatchOffsets,
    lane: usize,
    /// It is 1, but under a ragdoll.
    strength: f32,
}

/// The seconds that stances are carried on for.
#[derive(Clone, Copy)]
pub(crate) struct Age(f32);

impl Age {
    #[inline(always)]
    pub fn new(seconds_since_tick: f64) -> Self {
        Self(seconds_since_tick.clamp(-LONGEST_GUESS, LONGEST_GUESS) as f32)
    }
}

impl BatchOffsets {
    /// It need not [apply](FootIkOffsets::applies).
    #[inline(always)]
    pub fn of(&self, lane: usize) -> FootIkOffsets<'_> {
        FootIkOffsets { batch: self, lane, strength: 1.0 }
    }

    /// Makes room for a body with so many feet.
    pub fn fit(&mut self, feet: usize) {
        self.feet.fit(feet);
    }

    /// All that belongs to one lane, with its feet last.
    pub fn numbers_of(&mut self, lane: usize) -> impl Iterator<Item = &mut f32> {
        let ValueAndRate { value, rate } = &mut self.hips[lane];
        let feet = self.feet.iter_mut().flat_map(move |foot| {
            let FootOffset { shift: ValueAndRate { value, rate }, tilt } = &mut foot[lane];
            [value, rate, tilt]
        });
        [value, rate, &mut self.pitches[lane]].into_iter().chain(feet).flatten()
    }
}

impl FootIkOffsets<'_> {
    #[inline(always)]
    pub fn applies(self) -> bool {
        self.batch.hips[self.lane].value[3] * self.strength > 0.0
    }

    #[inline(always)]
    pub fn with_strength(self, strength: f32) -> Self {
        Self { strength, ..self }
    }

    /// How far to move the hips, and then a number above 0.
    #[inline(always)]
    pub fn shift(self, age: Age) -> Vec4 {
        self.batch.hips[self.lane].after(age) * self.strength
    }

    /// That of a body on these legs, if it pitches.
    #[inline(always)]
    pub fn pitch(self, legs: &Legs) -> Option<Quat> {
        let pitch = legs.can_pitch().then(|| self.weakened(self.batch.pitches[self.lane]))?;
        Some(if self.strength < 1.0 { unit(pitch.as_dquat()).as_quat() } else { pitch })
    }

    /// How far to move a foot, and its tilt at any length.
    #[inline(always)]
    pub fn foot(self, foot: usize, age: Age) -> (Vec4, Quat) {
        let FootOffset { shift, tilt } = &self.batch.feet[foot][self.lane];
        (shift.after(age) * self.strength, self.weakened(*tilt))
    }

    /// A turn of under a right angle, made about that much less. It changes its length.
    #[inline(always)]
    fn weakened(self, turn: Float4) -> Quat {
        Quat::from_vec4(Vec4::from(turn) * Vec4::splat(self.strength).with_w(1.0))
    }

    /// The furthest that the hips are moved before the next tick.
    pub fn max_shift(self) -> f64 {
        let length = |vector| f64::from(Vec4::from(vector).xyz().length());
        let ValueAndRate { value, rate } = self.batch.hips[self.lane];
        length(value) + length(rate) * LONGEST_GUESS
    }

    /// Asks for the part that everyone has.
    #[inline(always)]
    pub fn prefetch(self) {
        prefetch(Some(&self.batch.hips[self.lane].rate[0]));
        prefetch(Some(&self.batch.feet[0][self.lane]));
        prefetch(Some(&self.batch.feet[1][self.lane]));
    }
}

impl ValueAndRate {
    #[inline(always)]
    fn after(&self, Age(seconds): Age) -> Vec4 {
        Vec4::from(self.value) + Vec4::from(self.rate) * seconds
    }
}

const INLINE: usize = 2;

/// Something for each foot. A third and a fourth are kept apart, so that people lie close together:
/// a pass over a large crowd pays for every page that it touches.
#[derive(Debug)]
pub(super) struct PerFoot<T> {
    first: [T; INLINE],
    rest: Vec<T>,
}

clone_reusing_memory!(PerFoot<T> { first, rest });

impl<T: Zeroable> PerFoot<T> {
    /// Makes room for at least so many feet.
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
