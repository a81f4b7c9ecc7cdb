//! What a foot's probes say of the ground that holds it up.

use glam::{Vec2, Vec3, Vec3Swizzles, Vec4Swizzles};

use super::survey::{Survey, SurveyedFoot};
use super::{PROBES_PER_FOOT, Probe};

/// Feet and bodies tilt no further than this slope, which is 40°.
pub(super) const STEEPEST: f32 = 0.84;

/// In legs from the placement: how far off the ground under a foot can be, how far off the ground
/// that a runner's foot is coming to, and the most of that which is heeded.
const IN_REACH: f32 = 1.0;
const IN_SIGHT: f32 = 2.0;
const HEEDED: f32 = 0.6;

/// Heights are as they would be under the ankle.
pub(super) struct Support {
    pub height: f32,
    /// With no ground where the toes are about to be, it is the same.
    pub height_to_come: f32,
    pub slope: Vec2,
}

impl Support {
    /// There is none unless the heel or the toes have ground.
    #[inline(always)]
    pub fn under(
        foot: &SurveyedFoot,
        [heel, toes, to_come]: &[Probe; PROBES_PER_FOOT],
        survey: &Survey,
        leg_length: f32,
    ) -> Option<Self> {
        let ground = |probe: &Probe, legs: f32| {
            let normal = survey.axes.enter(probe.ground.into()).xyz();
            let height = (f64::from(probe.ground[3]) - survey.origin[survey.axes.0]) as f32;
            (normal.z > 0.0 && height.abs() <= leg_length * legs).then_some((height, normal))
        };
        let (heel, toes) = (ground(heel, IN_REACH), ground(toes, IN_REACH));
        let slope = slope(heel.or(toes)?.1);
        // Toes on the same slope ask for no more than the heel does, and those on a higher step do.
        let along_foot = slope.dot(foot.to_toes);
        let height = |ground: Option<(f32, Vec3)>| ground.map_or(f32::NEG_INFINITY, |it| it.0);
        let height = height(heel).max(height(toes) - along_foot);
        let heeded = |(height, _): (f32, Vec3)| {
            (height - along_foot).min(leg_length * HEEDED).max(-leg_length * HEEDED)
        };
        Some(Self {
            height,
            height_to_come: ground(to_come, IN_SIGHT).map_or(height, heeded),
            slope,
        })
    }
}

#[inline(always)]
fn slope(normal: Vec3) -> Vec2 {
    let lean = normal.xy() / normal.z.max(normal.xy().abs().max_element() * 0.1);
    -lean.clamp_length_max(STEEPEST)
}
