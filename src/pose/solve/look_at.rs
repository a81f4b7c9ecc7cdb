//! A chain of bones that shares out a turn towards a point.

use bytemuck::{Pod, Zeroable};

use super::{Pose, Quat, Vector, placed, turn};
use crate::support::math::Real;

pub(crate) const MAX_NECK_BONES: usize = 4;

/// The radians of yaw over which a target that goes behind is given up. Its yaw changes sign there.
const BEHIND: [f32; 2] = [2.1, 3.0];

/// A target has no yaw to speak of where the cosine of its pitch is less than this.
const OVERHEAD: f32 = 0.15;

/// The *torso* is the parent of the first bone.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct LookAtChain {
    /// Each is below the one before, and the last is the head.
    pub bones: [u32; MAX_NECK_BONES],
    pub len: u32,
    /// Gazes are solved in the order of this, so that a head is before its eyes.
    pub rank: u32,
    /// The share of the turn that each bone and those before it make.
    pub shares_so_far: [f32; MAX_NECK_BONES],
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
pub(crate) struct GazeGoal<R> {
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
            levelness: level.safe_div(distance.times(OVERHEAD)).clamp(0.0, 1.0),
            distance,
        }
    }

    /// The yaw and pitch to add to `sight`, so that it goes along `line` as far as the limits allow.
    #[inline(always)]
    fn change<R: Real>(&self, sight: &Bearing<R>, line: Vector<R>, weight: R) -> [R; 2] {
        let (wanted, one) = (self.bearing(line), weight.constant(1.0));
        let past = wanted.yaw.abs() - weight.constant(BEHIND[0]);
        let behind = past.times((BEHIND[1] - BEHIND[0]).recip()).clamp(0.0, 1.0);
        let clear = wanted.distance.safe_div(weight.constant(self.near)).min(one);
        let yaw = wanted.yaw.clamp(-self.max_yaw, self.max_yaw) - sight.yaw;
        let pitch = wanted.pitch.clamp(-self.max_pitch, self.max_pitch) - sight.pitch;
        [
            yaw * (weight * clear * (one - behind) * wanted.levelness),
            pitch * (weight * clear * (one - behind * wanted.levelness)),
        ]
    }

    /// What the bones up to `link` make of a change between them. It is near unit length.
    #[inline(always)]
    fn turn<R: Real>(&self, [yaw, pitch]: [R; 2], nodding_axis: Vector<R>, link: usize) -> Quat<R> {
        let (up, share) = (Vector::constant(yaw, self.up), self.shares_so_far[link]);
        Quat::about(up, yaw.times(share)) * Quat::about(nodding_axis, pitch.times(share))
    }
}

#[inline(always)]
pub(crate) fn look<P: Pose>(pose: &mut P, neck: &LookAtChain, goal: &GazeGoal<P::Number>) {
    let (bones, like) = (neck.bones(), goal.weight);
    let torso = pose.parent(bones[0]);
    let target = placed(pose, torso).inverse().point(goal.target);
    // A limit would hide a target that is not a number.
    let applies = target.dot(target).mul_add(like.constant(0.0), goal.weight);

    let head = pose.chain(torso, neck.head());
    let sight = head.vector(Vector::constant(like, neck.sight));
    let up = Vector::constant(like, neck.up);
    let (nodding_axis, sight) = (sight.cross(up).unit(), neck.bearing(sight));

    let mut change = neck.change(&sight, target - head.origin, goal.weight);
    let mut so_far = neck.turn(change, nodding_axis, 0);
    turn(pose, bones[0], so_far, applies);
    for (link, &bone) in bones.iter().enumerate().skip(1) {
        let parent = pose.chain(torso, pose.parent(bone).expect("it is below the one before"));
        // The bones before have moved the head, so it takes its own aim.
        if bone == neck.head() {
            change = neck.change(&sight, target - parent.point(pose.joint(bone)), goal.weight);
        }
        let whole = neck.turn(change, nodding_axis, link);
        turn(pose, bone, parent.inverse().turn(whole * so_far.conjugate()), applies);
        so_far = whole;
    }
}
