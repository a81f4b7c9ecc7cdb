//! What planting feet comes to: how far to move an instance's hips, and each of its feet.

use bytemuck::Zeroable;
use glam::{Quat, Vec4, Vec4Swizzles};

use super::Legs;
use super::per_foot::PerFoot;
use crate::kernel::{BATCH, Float4, prefetch};
use crate::store::clone_reusing_memory;

/// A stance is carried on at its last rate for so many seconds at most.
const LONGEST_GUESS: f64 = 0.1;

/// Those of a batch, along the world's axes.
#[derive(Debug, Default)]
pub(crate) struct Stances {
    /// The fourth number is 1, or 0 if the lane's feet are not planted.
    pub(super) hips: [Moving; BATCH],
    pub(super) feet: PerFoot<[FootStance; BATCH]>,
    /// For bodies on more than two legs.
    pub(super) pitches: [Float4; BATCH],
}

clone_reusing_memory!(Stances { hips, feet, pitches });

#[derive(Clone, Copy, Debug, Zeroable)]
pub(super) struct FootStance {
    pub shift: Moving,
    pub tilt: Float4,
}

#[derive(Clone, Copy, Debug, Default, Zeroable)]
#[repr(align(16))]
pub(super) struct Moving {
    pub value: Float4,
    pub rate: Float4,
}

/// One instance's.
#[derive(Clone, Copy)]
pub(crate) struct Stance<'a> {
    batch: &'a Stances,
    lane: usize,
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

impl Stances {
    /// It need not [apply](Stance::applies).
    #[inline(always)]
    pub fn of(&self, lane: usize) -> Stance<'_> {
        Stance { batch: self, lane }
    }

    /// Makes room for a body with so many feet.
    pub fn fit(&mut self, feet: usize) {
        self.feet.fit(feet);
    }

    /// All that belongs to one lane, with its feet last.
    pub fn numbers_of(&mut self, lane: usize) -> impl Iterator<Item = &mut f32> {
        let Moving { value, rate } = &mut self.hips[lane];
        let feet = self.feet.iter_mut().flat_map(move |foot| {
            let FootStance { shift: Moving { value, rate }, tilt } = &mut foot[lane];
            [value, rate, tilt]
        });
        [value, rate, &mut self.pitches[lane]].into_iter().chain(feet).flatten()
    }
}

impl Stance<'_> {
    #[inline(always)]
    pub fn applies(self) -> bool {
        self.batch.hips[self.lane].value[3] > 0.0
    }

    /// How far to move the hips, and then a 1.
    #[inline(always)]
    pub fn shift(self, age: Age) -> Vec4 {
        self.batch.hips[self.lane].after(age)
    }

    /// That of a body on these legs, if it pitches.
    #[inline(always)]
    pub fn pitch(self, legs: &Legs) -> Option<Quat> {
        legs.can_pitch().then(|| Quat::from_array(self.batch.pitches[self.lane]))
    }

    /// How far to move a foot, and its tilt at any length.
    #[inline(always)]
    pub fn foot(self, foot: usize, age: Age) -> (Vec4, Quat) {
        let FootStance { shift, tilt } = &self.batch.feet[foot][self.lane];
        (shift.after(age), Quat::from_array(*tilt))
    }

    /// The furthest that the hips are moved before the next tick.
    pub fn most_shift(self) -> f64 {
        let length = |vector| f64::from(Vec4::from(vector).xyz().length());
        let Moving { value, rate } = self.batch.hips[self.lane];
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

impl Moving {
    #[inline(always)]
    fn after(&self, Age(seconds): Age) -> Vec4 {
        Vec4::from(self.value) + Vec4::from(self.rate) * seconds
    }
}
