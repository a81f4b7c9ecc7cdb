//! Two-bone IK for small moves of an ankle.

use glam::{DQuat, DVec3};

use super::body::Leg;
use super::pose::Pose;
use crate::support::math::swing;

/// A leg is straightened to at most this fraction of its length, since the knee pops beyond it.
const MAX_EXTENSION: f64 = 0.99;

/// It is folded to no less than this fraction, where the shin would pass into the thigh.
const MIN_EXTENSION: f64 = 0.3;

/// A leg of the new body, in model space.
pub(super) struct Limb {
    thigh: DVec3,
    shin: DVec3,
}

impl Limb {
    pub fn of(leg: &Leg, pose: &Pose<'_>) -> Self {
        let [hip, knee, ankle] = [leg.hip, leg.knee, leg.ankle].map(|bone| pose.positions[bone]);
        Self { thigh: knee - hip, shin: ankle - knee }
    }

    fn span(&self) -> DVec3 {
        self.thigh + self.shin
    }

    fn length(&self) -> f64 {
        self.thigh.length() + self.shin.length()
    }

    /// The fraction of its length by which it is short of being straight.
    pub fn slack(&self) -> f64 {
        1.0 - self.span().length() / self.length()
    }

    fn reach(&self) -> f64 {
        self.span().length().max(self.length() * MAX_EXTENSION)
    }

    /// How far the hip must come down for the ankle to move by `step`. It is negative if it need
    /// not. A leg that lies level gains little reach by that, so it is at most the step's length.
    pub fn shortfall(&self, step: DVec3, up: DVec3) -> f64 {
        let (goal, reach) = (self.span() + step, self.reach());
        let level = goal.reject_from_normalized(up).length_squared();
        (-goal.dot(up) - (reach * reach - level).max(0.0).sqrt()).min(step.length())
    }

    /// How far the hip must go up for the leg to fold as `step` needs. It is at most the step's length.
    pub fn excess(&self, step: DVec3, up: DVec3) -> f64 {
        let (goal, fold) =
            (self.span() + step, self.span().length().min(self.length() * MIN_EXTENSION));
        let level = goal.reject_from_normalized(up).length_squared();
        (goal.dot(up) + (fold * fold - level).max(0.0).sqrt()).min(step.length())
    }

    /// The turns of the thigh and the shin. Any further bend of the knee goes towards `pole`.
    pub fn turns_to_move_ankle(&self, step: DVec3, pole: DVec3) -> [DQuat; 2] {
        let goal = (self.span() + step).clamp_length_max(self.reach());
        let (distance, along) = (goal.length(), goal.normalize());
        let aim = swing(self.span(), goal);

        // The knee lies on a circle about the line to the goal, by the law of cosines.
        let (thigh, shin) = (self.thigh.length_squared(), self.shin.length_squared());
        let centre = (thigh - shin + distance * distance) / (2.0 * distance);
        let radius = (thigh - centre * centre).max(0.0).sqrt();
        let bend = (aim * self.thigh).reject_from_normalized(along);
        let further = pole.reject_from_normalized(along) * (radius - bend.length()).max(0.0);
        let knee = along * centre + (bend + further).normalize_or_zero() * radius;
        if !knee.is_finite() {
            return [DQuat::IDENTITY; 2];
        }
        let upper = swing(aim * self.thigh, knee) * aim;
        [upper, swing(upper * self.shin, goal - knee) * upper]
    }
}
