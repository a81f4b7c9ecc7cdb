//! Look-at IK: a chain of bones that divides a turn towards a point between them.

use bytemuck::{Pod, Zeroable};

use super::{Pose, Quat, Vector, placed, turn};
use crate::support::math::Real;

pub(crate) const MAX_LOOK_AT_BONES: usize = 4;

/// The range of yaw, in radians, over which a target fades out as it goes behind, where yaw wraps.
const BEHIND_FADE: [f32; 2] = [2.1, 3.0];

/// A target has no yaw to speak of where the cosine of its pitch is less than this.
const MIN_PITCH_COSINE: f32 = 0.15;

/// The *torso* is the parent of the first bone.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct LookAtChain {
    /// Each is below the one before, and the last is the head.
    pub bones: [u32; MAX_LOOK_AT_BONES],
    pub len: u32,
    /// Chains are solved in this order, so that a head comes before its eyes.
    pub rank: u32,
    /// The fraction of the turn that each bone and those before it make.
    pub running_weights: [f32; MAX_LOOK_AT_BONES],
    /// At right angles, in the torso's space.
    pub up: [f32; 3],
    pub forward: [f32; 3],
    /// The line of sight, in the head's space.
    pub sight: [f32; 3],
    /// In the torso's space. A target that is nearer than this counts for less.
    pub near: f32,
    pub max_yaw: f32,
    pub max_pitch: f32,
}

#[derive(Clone, Copy)]
pub(crate) struct LookAtGoal<R> {
    pub target: Vector<R>,
    pub weight: R,
}

/// A direction in the torso's space.
#[derive(Clone, Copy)]
struct Bearing<R> {
    yaw: R,
    pitch: R,
    /// From 0 straight up or down, to 1 where its yaw is well defined.
    levelness: R,
    distance: R,
}

impl LookAtChain {
    #[inline(always)]
    pub fn bones(&self) -> &[u32] {
        &self.bones[..self.len as usize]
    }

    #[inline(always)]
    pub fn head(&self) -> u32 {
        self.bones[self.len as usize - 1]
    }

    #[inline(always)]
    fn bearing<R: Real>(&self, line: Vector<R>) -> Bearing<R> {
        let up = Vector::constant(line.x, self.up);
        let forward = Vector::constant(line.x, self.forward);
        let (ahead, left) = (line.dot(forward), line.dot(up.cross(forward)));
        let (level, distance) = (ahead.mul_add(ahead, left * left).sqrt(), line.length());
        Bearing {
            yaw: left.atan2(ahead),
            pitch: line.dot(up).atan2(level),
            levelness: level.safe_div(distance.times(MIN_PITCH_COSINE)).clamp(0.0, 1.0),
            distance,
        }
    }

    /// The yaw and pitch to add to `sight`, so that it goes along `line` as far as the limits allow.
    #[inline(always)]
    fn change<R: Real>(&self, sight: &Bearing<R>, line: Vector<R>, weight: R) -> [R; 2] {
        let (wanted, one) = (self.bearing(line), weight.constant(1.0));
        let past = wanted.yaw.abs() - weight.constant(BEHIND_FADE[0]);
        let behind = past.times((BEHIND_FADE[1] - BEHIND_FADE[0]).recip()).clamp(0.0, 1.0);
        let clear = wanted.distance.safe_div(weight.constant(self.near)).min(one);
        let yaw = wanted.yaw.clamp(-self.max_yaw, self.max_yaw) - sight.yaw;
        let pitch = wanted.pitch.clamp(-self.max_pitch, self.max_pitch) - sight.pitch;
        [
            yaw * (weight * clear * (one - behind) * wanted.levelness),
            pitch * (weight * clear * (one - behind * wanted.levelness)),
        ]
    }

    /// The part of a change that the bones up to `link` make together. It is near unit length.
    #[inline(always)]
    fn turn<R: Real>(&self, [yaw, pitch]: [R; 2], nodding_axis: Vector<R>, link: usize) -> Quat<R> {
        let (up, fraction) = (Vector::constant(yaw, self.up), self.running_weights[link]);
        Quat::about(up, yaw.times(fraction)) * Quat::about(nodding_axis, pitch.times(fraction))
    }
}

#[inline(always)]
pub(crate) fn look_at<P: Pose>(pose: &mut P, chain: &LookAtChain, goal: &LookAtGoal<P::Number>) {
    let (bones, like) = (chain.bones(), goal.weight);
    let torso = pose.parent(bones[0]);
    let target = placed(pose, torso).inverse().point(goal.target);
    // A limit would hide a target that is not a number.
    let applies = target.dot(target).mul_add(like.constant(0.0), goal.weight);

    let head = pose.chain(torso, chain.head());
    let sight = head.vector(Vector::constant(like, chain.sight));
    let up = Vector::constant(like, chain.up);
    let (nodding_axis, sight) = (sight.cross(up).unit(), chain.bearing(sight));

    let mut change = chain.change(&sight, target - head.origin, goal.weight);
    let mut so_far = chain.turn(change, nodding_axis, 0);
    turn(pose, bones[0], so_far, applies);
    for (link, &bone) in bones.iter().enumerate().skip(1) {
        let parent = pose.chain(torso, pose.parent(bone).expect("it is below the one before"));
        // The bones before have moved the head, so it takes its own aim.
        if bone == chain.head() {
            change = chain.change(&sight, target - parent.point(pose.joint(bone)), goal.weight);
        }
        let whole = chain.turn(change, nodding_axis, link);
        turn(pose, bone, parent.inverse().turn(whole * so_far.conjugate()), applies);
        so_far = whole;
    }
}
