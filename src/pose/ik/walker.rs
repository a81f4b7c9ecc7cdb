//! Heading and pace from a simulation's positions, which are noisy and often have no heading.

use glam::{DAffine3, DMat3, DVec2, DVec3};

use crate::Axis;
use crate::character::BodyInfo;
use crate::support::math::rotation_about;

/// The seconds over which a walker's velocity is smoothed, and its course when it creeps.
const SMOOTHING: f64 = 0.2;
const CREEP_SMOOTHING: f64 = 1.0;

/// In legs a second: a course that is only noise, a velocity that is good for a heading by itself,
/// and one that is no walk or run but a jump to another place.
const STILL: f64 = 0.07;
const WALKING: f64 = 0.6;
const TELEPORT: f64 = 25.0;

/// In radians a second: how fast it turns at a walk, and to a heading that it is given.
const FASTEST_TURN: f64 = 4.0;
const FASTEST_GIVEN_TURN: f64 = 8.0;

/// The seconds in which it makes most of a small turn.
const TURNING: f64 = 0.15;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Walker {
    /// Wherever it is, it did not walk there.
    #[default]
    New,
    Placed,
    Walking {
        velocity: DVec2,
        course: DVec2,
        /// On the crowd's clock. By then it will have missed a tick, and so is no longer being walked.
        expiry: f64,
    },
}

impl Walker {
    /// Moves `placement` to `position`, which is reached `seconds` after `clock`, and turns it. Returns the
    /// pace, in the character's units. A `heading` of zero is none.
    pub fn walk(
        &mut self,
        placement: &mut DAffine3,
        body_info: &BodyInfo,
        (position, heading): (DVec3, DVec3),
        (clock, seconds): (f64, f64),
    ) -> f64 {
        let up = up_of(placement, body_info);
        let forward = placement.matrix3 * body_info.forward;
        let scale = forward.length();
        let (facing, leg) = (up.ground(forward).normalize_or_zero(), body_info.leg_length * scale);
        let raw = up.ground(position - placement.translation) / seconds;
        placement.translation = position;

        let was_walking = matches!(self, Self::Walking { .. });
        *self = self.seeing(raw, leg, seconds, clock + 2.0 * seconds);
        let (velocity, course) = match *self {
            Self::Walking { velocity, course, .. } => (velocity, course),
            _ => (DVec2::ZERO, DVec2::ZERO),
        };
        let briskness = (velocity.length() / (leg * WALKING)).min(1.0);
        let (wanted, rate) = match up.ground(heading).try_normalize() {
            Some(given) => (given, FASTEST_GIVEN_TURN),
            None if briskness < 1.0 && (!was_walking || course.length() < leg * STILL) => {
                (facing, 0.0)
            }
            None => (course.lerp(velocity, briskness * briskness), FASTEST_TURN * briskness),
        };
        let mut turn = libm::atan2(facing.perp_dot(wanted), facing.dot(wanted));
        if was_walking {
            turn = (turn * seconds / (seconds + TURNING)).clamp(-rate * seconds, rate * seconds);
        }
        if turn.is_finite() && turn != 0.0 {
            placement.matrix3 =
                DMat3::from_quat(rotation_about(up.vector(), turn)) * placement.matrix3;
        }

        // Whatever is sideways or backwards is left to the feet, which step.
        let facing = up.ground(placement.matrix3 * body_info.forward).normalize_or_zero();
        let pace = velocity.dot(facing) / scale;
        if pace > 0.0 && pace.is_finite() { pace } else { 0.0 }
    }

    /// In the world, and on the level.
    pub fn velocity(self, placement: &DAffine3, body_info: &BodyInfo, clock: f64) -> DVec3 {
        match self {
            Self::Walking { velocity, expiry, .. } if clock < expiry => {
                up_of(placement, body_info).point(velocity, 0.0)
            }
            _ => DVec3::ZERO,
        }
    }

    fn seeing(self, raw: DVec2, leg: f64, seconds: f64, expiry: f64) -> Self {
        let smoothed = |old: DVec2, over: f64| old.lerp(raw, seconds / (seconds + over));
        let is_plausible = raw.length() <= leg * TELEPORT;
        match self {
            Self::Placed if is_plausible => {
                let is_brisk = raw.length() >= leg * WALKING;
                let course = if is_brisk { raw } else { DVec2::ZERO };
                Self::Walking { velocity: raw, course, expiry }
            }
            Self::Walking { velocity, course, .. } if is_plausible => Self::Walking {
                velocity: smoothed(velocity, SMOOTHING),
                course: smoothed(course, CREEP_SMOOTHING),
                expiry,
            },
            _ => Self::Placed,
        }
    }
}

fn up_of(placement: &DAffine3, body_info: &BodyInfo) -> Axis {
    Axis::nearest(placement.matrix3 * body_info.up.vector())
}
