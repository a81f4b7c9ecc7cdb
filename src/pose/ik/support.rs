//! What a foot's probes say of the ground that holds it up.

use fearless_simd::Simd;

use super::FootProbes;
use super::settle::Bodies;
use crate::pose::kernel::{BATCH, LaneMask, Lanes, Vectors, each, gather};
use crate::support::math::Real;

/// Feet and bodies tilt no further than this slope, which is 40°.
pub(super) const STEEPEST: f32 = 0.84;

/// In legs from the placement: how far off the ground under a foot can be, and the ground that a
/// runner's foot is coming to.
const IN_REACH: f32 = 1.0;
const IN_SIGHT: f32 = 2.0;

/// In legs, the most of a step to come that is heeded.
const HEEDED: f32 = 0.6;

/// Heights are as they would be under the ankle. They and the slope are zero with no ground.
pub(super) struct GroundContact<S: Simd> {
    /// The heel or the toes have ground.
    pub has_ground: LaneMask<S>,
    /// Where the ankle was probed, in the world.
    pub position: Vectors<S>,
    pub height: Lanes<S>,
    /// On an even slope, or with no ground where the toes are about to be, it is the same.
    pub height_to_come: Lanes<S>,
    pub slope: Vectors<S>,
}

/// The answer to one probe.
struct Ground<S: Simd> {
    is_found: LaneMask<S>,
    position: Vectors<S>,
    height: Lanes<S>,
    normal: Vectors<S>,
}

impl<S: Simd> GroundContact<S> {
    #[inline(always)]
    pub fn under(
        simd: S,
        probes: [&FootProbes; BATCH],
        heel_lift: Lanes<S>,
        bodies: &Bodies<S>,
    ) -> Self {
        let sign = bodies.up.x + bodies.up.y + bodies.up.z;
        let [heel, toes, to_come] = each!(i in 0..3 => {
            let (position, _) = gather!(simd, |lane| probes[lane][i].question);
            let (normal, coordinate) = gather!(simd, |lane| probes[lane][i].ground);
            let height = coordinate * sign - bodies.altitude[0] - bodies.altitude[1];
            let furthest = bodies.leg_length.times([IN_REACH, IN_REACH, IN_SIGHT][i]);
            let is_found = normal.dot(bodies.up).gt(0.0) & height.abs().le(furthest);
            Ground { is_found, position, height, normal }
        });
        let has_ground = heel.is_found | toes.is_found;
        let slope = slope(heel.is_found.select_vector(heel.normal, toes.normal), bodies.up);
        let [by_toes, to_come_height] = each!(i in 0..2 => {
            let ground = [&toes, &to_come][i];
            ground.height - slope.dot(ground.position - heel.position)
        });

        // Toes on a higher step bear the foot. Those over a lower one sink as the heel comes up.
        let by_both = by_toes.max(heel.height - heel_lift);
        let height = toes.is_found.select(heel.is_found.select(by_both, by_toes), heel.height);
        let most = bodies.leg_length.times(HEEDED);
        let heeded = to_come_height.min(most + height.max(most.zero())).max(-most);
        Self {
            has_ground,
            position: heel.position,
            height: height.or_zero(has_ground),
            height_to_come: to_come.is_found.select(heeded, height).or_zero(has_ground),
            slope: slope.or_zero(has_ground),
        }
    }
}

/// Uphill, and as long as the tangent of the ground's angle. The normal may have any length.
#[inline(always)]
fn slope<S: Simd>(normal: Vectors<S>, up: Vectors<S>) -> Vectors<S> {
    let (lean, upright) = (normal.reject_from(up), normal.dot(up));
    let largest = lean.x.abs().max(lean.y.abs()).max(lean.z.abs());
    let divisor = -upright.max(largest.times(0.1));
    let uphill = Vectors { x: lean.x / divisor, y: lean.y / divisor, z: lean.z / divisor };
    uphill.clamp_length_max(upright.constant(STEEPEST))
}
