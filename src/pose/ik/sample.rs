//! What a track says of a foot at one time.

use bytemuck::{Pod, Zeroable};
use fearless_simd::Simd;

use crate::character::MAX_LEGS;
use crate::pose::kernel::{BATCH, Float4, LaneMask, Lanes, Vectors, gather};
use crate::support::math::Real;

/// In legs. A foot stands on its toes unless they are this much further off the floor than its heel.
pub(super) const TOES_UP: f32 = 0.02;

/// The weight of the clips that have a foot down, for it to be down whatever its height, and if it
/// is within so many legs of the floor.
const SURE_CONTACT: f32 = 0.75;
const SOME_CONTACT: f32 = 0.2;
const SHUFFLE: f32 = 0.02;

/// In legs, the most that a foot which is down is pressed to the floor.
const MAX_HOVER: f32 = 0.08;

/// One foot at one time, in model space. Samples mix linearly, and poses do but for their sag.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct FootSample {
    /// Its fourth number is 1 while the foot has a contact.
    pub ankle: Float4,
    /// Its fourth number is how far the foot is off the floor while it has no contact, in legs.
    pub toes: Float4,
    /// Its fourth number is how far the foot is off the floor now, in legs.
    pub toes_to_come: Float4,
    /// The top of the leg. Its fourth number is how much further off the floor the heel is than
    /// the toes, in legs.
    pub root: Float4,
}

/// The same foot of each of a batch.
pub(super) struct FootSamples<S: Simd> {
    pub ankle: Vectors<S>,
    pub toes: Vectors<S>,
    pub toes_to_come: Vectors<S>,
    pub root: Vectors<S>,
    pub is_down: LaneMask<S>,
    pub is_on_toes: LaneMask<S>,
    /// In legs, how much further off the floor its heel is than its toes, while it is down.
    pub heel_lift: Lanes<S>,
    /// In legs, how far it is held off the floor by the clips in which it has no contact.
    pub hover: Lanes<S>,
}

impl<S: Simd> FootSamples<S> {
    #[inline(always)]
    pub fn gather(simd: S, samples: &[[FootSample; MAX_LEGS]; BATCH], foot: usize) -> Self {
        let (ankle, contact) = gather!(simd, |lane| samples[lane][foot].ankle);
        let (toes, flight) = gather!(simd, |lane| samples[lane][foot].toes);
        let (toes_to_come, clearance) = gather!(simd, |lane| samples[lane][foot].toes_to_come);
        let (root, heel_lift) = gather!(simd, |lane| samples[lane][foot].root);
        // An idle's feet are always down, and a slow walk that is blended with one must still lift
        // them. But where it hardly does, they would shuffle.
        let shuffles = contact.gt(SOME_CONTACT) & clearance.lt(SHUFFLE);
        let is_down = contact.gt(SURE_CONTACT) | shuffles;
        Self {
            ankle,
            toes,
            toes_to_come,
            root,
            is_down,
            is_on_toes: heel_lift.gt(-TOES_UP),
            heel_lift: heel_lift.max(heel_lift.zero()).or_zero(is_down),
            hover: flight.clamp(0.0, MAX_HOVER),
        }
    }
}
