//! Working out a humanoid's T-pose from its motion alone.
//!
//! Joints say which way a bone points, and how knees and elbows fold. Planted feet are flat. That
//! leaves the twist of the spine, and the head and hands, to the bones' own axes. Where those
//! follow no convention, such a bone is taken to be straight on average.
//!
//! The pose faces +Z with +Y up, and a bone's *axes* here are its rotation in that pose.

use glam::{DAffine3, DMat3, DQuat, DVec3};

use super::{Body, DEFAULT_ANKLE_HEIGHT, FLAT_FOOT_SLOPE, MIN_STEP};
use crate::asset::anatomy::{Arm, Humanoid, Leg, line, sample_poses};
use crate::support::math::{
    Basis, Trs, angle_between, mean_rotation, orientation, quantile, roll, swing, vector_angle,
};

/// A direction within this many radians of a bone's own axis was made along it.
const ON_AXIS: f64 = 0.06;

/// In radians, how far an estimate of a bone's axes may be snapped: to its parent's axes, or else
/// to the nearest coordinate axes. An actor may look aside throughout, but not over a shoulder.
const CHAIN_TOLERANCE: [f64; 2] = [1.35, 0.6];

/// The same for a bone that starts a chain, such as a thigh, whose axes vary more between rigs.
const BRANCH_TOLERANCE: [f64; 2] = [0.3, 0.3];

/// The most radians that a collar bone slopes on average, if it is level in a T-pose.
const LEVEL_COLLAR: f64 = 0.2;

/// A limb shows its hinge if the sine of its bend is over this on average.
const SHOWS_HINGE: f64 = 0.05;

/// A foot is planted in this fraction of the upright poses, where it is lowest, and in any within
/// this many leg lengths of those.
const PLANTED: f64 = 0.15;
const PLANTED_TOLERANCE: f64 = 0.01;

/// In leg lengths: how far above the ankles upright hips are, and the highest ankle that is on a
/// floor.
const UPRIGHT: f64 = 0.3;
const MAX_ANKLE_HEIGHT: f64 = 0.25;

/// In leg lengths. A shorter bone has no reliable direction.
const MIN_BONE_LENGTH: f64 = 0.02;

/// From an ankle to its toes, on a foot that is never planted.
const USUAL_FOOT: DVec3 = DVec3::new(0.0, -0.42, 0.91);

type Pose = Vec<DAffine3>;

pub(super) fn infer(body: &Body<'_>, humanoid: &Humanoid) -> Pose {
    let mut poses = Vec::from_iter(sample_poses(body.armature));
    let has_clips = !poses.is_empty();
    if !has_clips {
        poses.push(body.anatomy.rest.clone());
    }
    let mut solver = Solver {
        humanoid,
        up: body.anatomy.up.vector(),
        leg_length: humanoid.leg_length(&poses[0]),
        axes: vec![DQuat::IDENTITY; poses[0].len()],
        has_convention: false,
        poses: &poses,
    };
    solver.has_convention = solver.finds_a_convention();
    solver.solve_torso();
    for (side, outwards) in [DVec3::X, DVec3::NEG_X].into_iter().enumerate() {
        solver.solve_arm(&humanoid.arms[side], outwards);
        let leg = &humanoid.legs[side];
        let planted =
            if has_clips { planted(&poses, humanoid, leg, solver.up) } else { Vec::new() };
        solver.solve_leg(leg, planted);
    }
    solver.assemble(body)
}

struct Solver<'a> {
    humanoid: &'a Humanoid,
    poses: &'a [Pose],
    up: DVec3,
    leg_length: f64,
    /// By bone, for those that have been solved.
    axes: Vec<DQuat>,
    /// Whether the rig's bones have their own axes along the body's.
    has_convention: bool,
}

fn rotation(pose: &Pose, bone: usize) -> DQuat {
    Basis::of(pose[bone].matrix3).rotation()
}

impl Solver<'_> {
    /// The mean of a direction, in a bone's local space.
    fn mean_local(&self, bone: usize, direction: impl Fn(&Pose) -> DVec3) -> DVec3 {
        let observed =
            self.poses.iter().map(|pose| rotation(pose, bone).conjugate() * direction(pose));
        observed.sum::<DVec3>() / self.poses.len() as f64
    }

    fn offset(&self, bones: [usize; 2]) -> DVec3 {
        self.mean_local(bones[0], |pose| line(pose, bones))
    }

    /// From the right shoulder to the left, where they leave the chest.
    fn shoulders(&self) -> DVec3 {
        let [left, right] =
            self.humanoid.arms.each_ref().map(|arm| arm.collar.unwrap_or(arm.upper));
        self.mean_local(self.humanoid.chest(), |pose| line(pose, [right, left]))
    }

    fn thighs(&self) -> DVec3 {
        let pelvis = self.humanoid.pelvis.unwrap_or(self.humanoid.hips());
        self.mean_local(pelvis, |pose| self.humanoid.leftwards(pose))
    }

    fn finds_a_convention(&self) -> bool {
        let (arm, leg) = (&self.humanoid.arms[0], &self.humanoid.legs[0]);
        let limbs = [[arm.upper, arm.lower], [leg.lower, leg.foot]].map(|it| self.offset(it));
        let lines = [self.thighs(), self.shoulders()].into_iter().chain(limbs);
        lines
            .filter(|&it| it != DVec3::ZERO && vector_angle(it, nearest_axis(it)) < ON_AXIS)
            .count()
            >= 2
    }

    /// The axes of `bone` if its mean local rotation over `poses` is taken as neutral.
    fn mean_axes<'p>(
        &self,
        parent: usize,
        bone: usize,
        poses: impl IntoIterator<Item = &'p Pose>,
    ) -> DQuat {
        let local = |pose| rotation(pose, parent).conjugate() * rotation(pose, bone);
        self.axes[parent] * mean_rotation(poses.into_iter().map(local))
    }

    /// `axes`, turned so that the line between two bones lies along `direction`.
    fn aimed(&self, axes: DQuat, bones: Option<[usize; 2]>, direction: DVec3) -> DQuat {
        let offset = bones
            .map(|it| self.offset(it))
            .filter(|it| it.length() > self.leg_length * MIN_BONE_LENGTH);
        offset.map_or(axes, |offset| swing(axes * offset, direction) * axes)
    }

    /// The axes that a rigger would have given a bone, if they are near enough to a `guess`.
    fn snapped_to_convention(
        &self,
        guess: DQuat,
        parents: Option<DQuat>,
        tolerance: [f64; 2],
    ) -> DQuat {
        let x = nearest_axis(guess * DVec3::X);
        let square = orientation(DMat3::from_cols(
            x,
            nearest_axis((guess * DVec3::Y).reject_from(x)),
            DVec3::ZERO,
        ));
        let mut candidates = [parents, Some(square)].into_iter().zip(tolerance);
        let near = candidates
            .find_map(|(axes, tolerance)| axes.filter(|&it| angle_between(it, guess) < tolerance));
        near.filter(|_| self.has_convention).unwrap_or(guess)
    }

    /// Solves a bone that goes on in a line from its parent, and leads to `next`.
    fn solve_next(&mut self, parent: usize, bone: usize, next: Option<usize>, direction: DVec3) {
        let guess = self.aimed(
            self.mean_axes(parent, bone, self.poses),
            next.map(|it| [bone, it]),
            direction,
        );
        self.axes[bone] =
            self.snapped_to_convention(guess, Some(self.axes[parent]), CHAIN_TOLERANCE);
    }

    fn solve_torso(&mut self) {
        let Humanoid { spine, neck, pelvis, .. } = self.humanoid;
        let (hips, chest) = (self.humanoid.hips(), self.humanoid.chest());
        let column = Vec::from_iter(spine.iter().chain(neck.iter().skip(1)).copied());
        let above = column[1..]
            .iter()
            .map(|&it| self.offset([hips, it]))
            .find(|it| it.length() > self.leg_length * MIN_BONE_LENGTH);
        let headwards =
            above.unwrap_or_else(|| self.mean_local(hips, |pose| self.humanoid.torso(pose)));
        let leftwards = self.mean_local(hips, |pose| self.humanoid.leftwards(pose));
        self.axes[hips] = self.snapped_to_convention(
            axes_from([leftwards, headwards], [DVec3::X, DVec3::Y]),
            None,
            CHAIN_TOLERANCE,
        );
        if let Some(pelvis) = *pelvis {
            let guess = self.mean_axes(hips, pelvis, self.poses);
            let guess = swing(guess * self.thighs(), DVec3::X) * guess;
            self.axes[pelvis] =
                self.snapped_to_convention(guess, Some(self.axes[hips]), CHAIN_TOLERANCE);
        }
        for (place, pair) in column.windows(2).enumerate().filter(|(_, pair)| pair[0] != pair[1]) {
            self.solve_next(pair[0], pair[1], column.get(place + 2).copied(), DVec3::Y);
            if pair[1] == chest && !self.has_convention {
                self.axes[chest] = roll(DVec3::Y, self.axes[chest] * self.shoulders(), DVec3::X)
                    * self.axes[chest];
            }
        }
    }

    fn solve_arm(&mut self, arm: &Arm, outwards: DVec3) {
        let chest = self.humanoid.chest();
        if let Some(collar) = arm.collar {
            let mean = self.mean_axes(chest, collar, self.poses);
            let level = self.aimed(mean, Some([collar, arm.upper]), outwards);
            let guess = if angle_between(mean, level) < LEVEL_COLLAR { level } else { mean };
            self.axes[collar] =
                self.snapped_to_convention(guess, Some(self.axes[chest]), BRANCH_TOLERANCE);
        }
        self.solve_limb(chest, [arm.upper, arm.lower], arm.hand, [outwards, DVec3::Z]);
        if let Some(hand) = arm.hand {
            self.solve_next(arm.lower, hand, None, outwards);
        }
    }

    /// Solves a limb that points in one direction, and folds towards another.
    fn solve_limb(
        &mut self,
        torso: usize,
        [upper, lower]: [usize; 2],
        end: Option<usize>,
        [direction, fold]: [DVec3; 2],
    ) {
        let mut guess =
            self.aimed(self.mean_axes(torso, upper, self.poses), Some([upper, lower]), direction);
        let halves = |pose: &Pose| {
            Some([[upper, lower], [lower, end?]].map(|it| line(pose, it).normalize_or_zero()))
        };
        let hinge =
            self.mean_local(upper, |pose| halves(pose).map_or(DVec3::ZERO, |[a, b]| a.cross(b)));
        let shows_hinge = hinge.length() > SHOWS_HINGE;
        if shows_hinge {
            guess = roll(direction, guess * hinge, direction.cross(fold)) * guess;
        }
        let axes = self.snapped_to_convention(
            guess,
            None,
            if shows_hinge { BRANCH_TOLERANCE } else { CHAIN_TOLERANCE },
        );
        self.axes[upper] = self.aimed(axes, Some([upper, lower]), direction);
        self.solve_next(upper, lower, end, direction);
        self.axes[lower] = self.aimed(self.axes[lower], end.map(|end| [lower, end]), direction);
    }

    fn solve_leg(&mut self, leg: &Leg, planted: Vec<&Pose>) {
        let pelvis = self.humanoid.pelvis.unwrap_or(self.humanoid.hips());
        self.solve_limb(
            pelvis,
            [leg.upper, leg.lower],
            Some(leg.foot),
            [DVec3::NEG_Y, DVec3::NEG_Z],
        );

        let foot = leg.toes.map(|toes| [leg.foot, toes]);
        let unplanted =
            self.aimed(self.mean_axes(leg.lower, leg.foot, self.poses), foot, USUAL_FOOT);
        let up = local_up(&planted, leg, self.up);
        let ahead = foot
            .map(|it| self.offset(it))
            .filter(|it| it.length() > self.leg_length * MIN_BONE_LENGTH);
        let is_flat = |ahead: DVec3| {
            FLAT_FOOT_SLOPE.contains(&(vector_angle(ahead, up) - std::f64::consts::FRAC_PI_2))
        };
        self.axes[leg.foot] = match up != DVec3::ZERO && ahead.is_none_or(is_flat) {
            true => axes_from(
                [up, ahead.unwrap_or(unplanted.conjugate() * DVec3::Z)],
                [DVec3::Y, DVec3::Z],
            ),
            false => {
                self.snapped_to_convention(unplanted, Some(self.axes[leg.lower]), BRANCH_TOLERANCE)
            }
        };
        if let Some(toes) = leg.toes {
            self.axes[toes] = match planted.is_empty() {
                true => self.mean_axes(leg.foot, toes, self.poses),
                false => self.mean_axes(leg.foot, toes, planted),
            };
        }
    }

    /// The ankles' height when the figure stands. A figure that is high up and takes no steps is in
    /// the air.
    fn ankle_height(&self) -> f64 {
        let lower_ankle = |pose: &Pose| {
            let [left, right] =
                self.humanoid.legs.each_ref().map(|it| pose[it.foot].translation.dot(self.up));
            left.min(right)
        };
        let gap = |fraction| {
            quantile(
                upright(self.poses, self.humanoid, self.up)
                    .map(|it| self.humanoid.ankles_apart(it)),
                fraction,
            )
            .unwrap_or(0.0)
        };
        let takes_steps = gap(1.0) - gap(0.0) > self.leg_length * MIN_STEP;
        let observed =
            quantile(upright(self.poses, self.humanoid, self.up).map(lower_ankle), PLANTED);
        observed
            .filter(|&it| takes_steps || it < self.leg_length * MAX_ANKLE_HEIGHT)
            .unwrap_or(self.leg_length * DEFAULT_ANKLE_HEIGHT)
    }

    /// The pose with these axes. Bones that are no part keep their rest poses within their parents.
    fn assemble(&self, body: &Body<'_>) -> Pose {
        let bones = &body.armature.bones;
        let hips = self.humanoid.hips();
        let mut places = vec![None; bones.len()];
        places[hips] = Some(DVec3::ZERO);
        for [parent, part] in self.humanoid.joints() {
            places[part] =
                places[parent].map(|it| it + self.axes[parent] * self.offset([parent, part]));
        }
        let ankles = self.humanoid.legs.iter().filter_map(|leg| places[leg.foot]).map(|it| it.y);
        let ankle_height = if body.armature.clips.is_empty() {
            self.leg_length * DEFAULT_ANKLE_HEIGHT
        } else {
            self.ankle_height()
        };
        let raised = DVec3::Y * (ankle_height - ankles.fold(f64::INFINITY, f64::min));

        // A fingertip has no next joint to show how far a rest pose has curled it.
        let fingers =
            self.humanoid.arms.iter().flat_map(|arm| &arm.fingers).filter(|_| self.has_convention);
        let tips = Vec::from_iter(fingers.filter_map(|finger| finger.get(1..)?.last().copied()));
        let mut pose = body.anatomy.rest.clone();
        for &bone in &body.armature.parents_first {
            let mut local = Trs::from(bones[bone].rest);
            if tips.contains(&bone)
                && angle_between(local.rotation, DQuat::IDENTITY) < std::f64::consts::FRAC_PI_2
            {
                local.rotation = DQuat::IDENTITY;
            }
            pose[bone] = match (places[bone], bones[bone].parent) {
                (Some(place), _) => {
                    let turn = self.axes[bone] * rotation(&self.poses[0], bone).conjugate();
                    DAffine3::from_mat3_translation(
                        DMat3::from_quat(turn) * self.poses[0][bone].matrix3,
                        place + raised,
                    )
                }
                (None, Some(parent)) => pose[parent] * local.matrix(),
                (None, None) => local.matrix(),
            };
        }
        pose
    }
}

fn upright<'a>(
    poses: &'a [Pose],
    humanoid: &Humanoid,
    up: DVec3,
) -> impl Iterator<Item = &'a Pose> {
    poses.iter().filter(move |pose| {
        humanoid.ankles_to_thighs(pose).dot(up) > humanoid.leg_length(pose) * UPRIGHT
    })
}

/// The poses in which a foot is at its lowest.
pub(super) fn planted<'a>(
    poses: &'a [Pose],
    humanoid: &Humanoid,
    leg: &Leg,
    up: DVec3,
) -> Vec<&'a Pose> {
    let height = |pose: &Pose| pose[leg.foot].translation.dot(up) / humanoid.leg_length(&poses[0]);
    let low = quantile(upright(poses, humanoid, up).map(height), PLANTED).unwrap_or(0.0);
    upright(poses, humanoid, up).filter(|pose| height(pose) <= low + PLANTED_TOLERANCE).collect()
}

/// Which way is up to a foot that is `planted`, in its own axes. It is zero if it never is.
pub(super) fn local_up(planted: &[&Pose], leg: &Leg, up: DVec3) -> DVec3 {
    let ups = Vec::from_iter(planted.iter().map(|pose| rotation(pose, leg.foot).conjugate() * up));
    [0, 1, 2].map(|axis| quantile(ups.iter().map(|it| it[axis]), 0.5).unwrap_or(0.0)).into()
}

/// The rotation that takes the first of `own` to the first of `wanted`, and the second as near as
/// it can.
fn axes_from(own: [DVec3; 2], wanted: [DVec3; 2]) -> DQuat {
    let swung = swing(own[0], wanted[0]);
    roll(wanted[0], swung * own[1], wanted[1]) * swung
}

fn nearest_axis(direction: DVec3) -> DVec3 {
    let axis = direction.abs().max_position();
    DVec3::AXES[axis] * direction[axis].signum()
}
