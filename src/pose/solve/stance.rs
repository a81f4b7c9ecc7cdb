//! Moving a body and each of its feet by so much, and bending the legs to suit.

use super::limb::Limb;
use super::{LimbBones, Matrix, Pose, Quat, Vector, placed, turn};
use crate::support::math::Real;

/// Over this last share of its length, a leg slows as it straightens.
const SOFTNESS: f32 = 0.04;

/// All of it is in the world.
#[derive(Clone, Copy)]
pub(crate) struct FootIkGoal<R> {
    /// Above zero wherever it applies.
    pub applies: R,
    pub shift: Vector<R>,
    /// About the hips, at unit length. Only a body on more than two legs has one.
    pub pitch: Option<Quat<R>>,
}

/// How a foot differs from the animation's, whatever the body does.
#[derive(Clone, Copy)]
pub(crate) struct FootGoal<R> {
    pub shift: Vector<R>,
    /// Of any length.
    pub tilt: Quat<R>,
}

#[inline(always)]
pub(crate) fn stand<P: Pose>(
    pose: &mut P,
    hips: u32,
    legs: &[LimbBones],
    goal: &FootIkGoal<P::Number>,
    foot_goal: impl Fn(usize) -> FootGoal<P::Number>,
) {
    let above = placed(pose, pose.parent(hips));
    let (into_hips, animated) = (above.inverse(), above * pose.local(hips));
    let shift = into_hips.vector(goal.shift);
    // This is NaN unless the shift is finite.
    let applies = shift.dot(shift).mul_add(shift.x.constant(0.0), goal.applies);
    pose.shift(hips, shift, applies);
    let mut moved = Matrix { origin: animated.origin + goal.shift, ..animated };
    if let Some(pitch) = goal.pitch {
        turn(pose, hips, into_hips.turn(pitch), applies);
        moved = above * pose.local(hips);
    }

    for (number, bones) in legs.iter().enumerate() {
        let (foot, parent) = (foot_goal(number), pose.parent(bones.upper));
        let leg = Limb::of(pose, bones);
        let (mut above_leg, mut ankle) = (moved, leg.tip());
        if let Some(parent) = parent.filter(|&parent| parent != hips) {
            let between = pose.chain(Some(hips), parent);
            above_leg = moved * between;
            ankle = between.point(ankle);
        }
        let (into_leg, target) = (above_leg.inverse(), animated.point(ankle) + foot.shift);
        let turns = leg.turns_to(into_leg.point(target), applies.constant(SOFTNESS));
        leg.apply(pose, bones, turns, applies);

        let wanted = into_leg.turn(match goal.pitch {
            Some(pitch) => foot.tilt * pitch.conjugate(),
            None => foot.tilt,
        });
        let correction = (turns.aim * turns.fold).conjugate() * wanted;
        turn(pose, bones.tip, leg.above_tip.inverse().turn(correction), applies);
    }
}
