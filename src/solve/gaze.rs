//! A chain of bones that shares out a turn towards a point.

use super::{Pose, Quat, Real, Vector, descend, placed, turn};

pub(crate) const MOST_NECK_BONES: usize = 4;

/// The radians of yaw over which a target that goes behind is given up. Its yaw changes sign there.
const BEHIND: [f32; 2] = [2.1, 3.0];

/// A target has no yaw to speak of where the cosine of its pitch is less than this.
const OVERHEAD: f32 = 0.15;

/// The *torso* is the parent of the first bone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Neck {
    /// Each is below the one before, and the last is the head.
    pub bones: [u32; MOST_NECK_BONES],
    pub len: usize,
    /// Gazes are solved in the order of this, so that a head is before its eyes.
    pub rank: u32,
    /// The share of the turn that each bone and those before it make.
    pub shares_so_far: [f32; MOST_NECK_BONES],
    /// At right angles, in the torso's space.
    pub up: [f32; 3],
    pub forward: [f32; 3],
    /// The line of sight, in the head's space.
    pub sight: [f32; 3],
    /// In the torso's space. A target that is nearer than this counts for less.
    pub near: f32,
    pub most_yaw: f32,
    pub most_pitch: f32,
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

impl Neck {
    #[inline(always)]
    pub fn bones(&self) -> &[u32] {
        &self.bones[..self.len]
    }

    #[inline(always)]
    pub fn head(&self) -> u32 {
        self.bones[self.len - 1]
    }

    #[inline(always)]
    fn bearing<R: Real>(&self, line: Vector<R>) -> Bearing<R> {
        let up = Vector::constant(line.x, self.up);
        let forward = Vector::constant(line.x, self.forward);
        let (ahead, left) = (line.dot(forward), line.dot(up.cross(forward)));
        let (level, distance) = (ahead.times_plus(ahead, left * left).root(), line.length());
        Bearing {
            yaw: left.angle_with(ahead),
            pitch: line.dot(up).angle_with(level),
            levelness: level.over(distance.times(OVERHEAD)).within(0.0, 1.0),
            distance,
        }
    }

    /// The yaw and pitch to add to `sight`, so that it goes along `line` as far as the limits allow.
    #[inline(always)]
    fn change<R: Real>(&self, sight: &Bearing<R>, line: Vector<R>, weight: R) -> [R; 2] {
        let (wanted, one) = (self.bearing(line), weight.constant(1.0));
        let past = wanted.yaw.magnitude() - weight.constant(BEHIND[0]);
        let behind = past.times((BEHIND[1] - BEHIND[0]).recip()).within(0.0, 1.0);
        let clear = wanted.distance.over(weight.constant(self.near)).at_most(one);
        let yaw = wanted.yaw.within(-self.most_yaw, self.most_yaw) - sight.yaw;
        let pitch = wanted.pitch.within(-self.most_pitch, self.most_pitch) - sight.pitch;
        [
            yaw * (weight * clear * (one - behind) * wanted.levelness),
            pitch * (weight * clear * (one - behind * wanted.levelness)),
        ]
    }
}

#[inline(always)]
pub(crate) fn look<P: Pose>(pose: &mut P, neck: &Neck, goal: &GazeGoal<P::Number>) {
    let (bones, like) = (neck.bones(), goal.weight);
    let target = placed(pose, pose.parent(bones[0])).inverse().point(goal.target);

    let mut head = pose.local(bones[0]);
    let mut joints = [head.origin; MOST_NECK_BONES];
    let mut parents = [head; MOST_NECK_BONES];
    for link in 1..bones.len() {
        parents[link] = descend(pose, head, Some(bones[link - 1]), pose.parent(bones[link]));
        head = parents[link] * pose.local(bones[link]);
        joints[link] = head.origin;
    }
    let sight = head.vector(Vector::constant(like, neck.sight));
    let up = Vector::constant(like, neck.up);
    let (nodding_axis, sight) = (sight.cross(up).unit(), neck.bearing(sight));

    let mut change = neck.change(&sight, target - head.origin, goal.weight);
    let (mut so_far, mut joint) = (Quat::identity(like), joints[0]);
    for (link, &bone) in bones.iter().enumerate() {
        if link > 0 {
            joint = joint + so_far.rotate(joints[link] - joints[link - 1]);
        }
        // The bones before have moved the head, so it takes its own aim.
        if link > 0 && link + 1 == bones.len() {
            change = neck.change(&sight, target - joint, goal.weight);
        }
        let share = neck.shares_so_far[link];
        let yaw = Quat::about(up, change[0].times(share));
        let whole = (yaw * Quat::about(nodding_axis, change[1].times(share))).unit();
        let own = so_far.conjugate() * whole;
        let own = if link > 0 { parents[link].inverse().turn(own) } else { own };
        // A limit would hide a target that is not a number.
        let applies = target.dot(target).times_plus(like.constant(0.0), goal.weight);
        turn(pose, bone, own, applies);
        so_far = whole;
    }
}
