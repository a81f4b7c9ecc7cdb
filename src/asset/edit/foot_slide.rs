//! Holding a loop's planted feet still, by bending its legs.
//!
//! The distance that a foot slides while it bears weight is removed, and made up in its next swing.

use std::sync::Arc;

use glam::{DAffine3, DQuat, DVec2, DVec3};

use crate::asset::analysis::{ClipAnalysis, TimeGrid};
use crate::asset::anatomy::{Leg, Point};
use crate::asset::armature::Tree;
use crate::character::KeySide;
use crate::support::error::ensure;
use crate::support::math::{Basis, Trs, eased, rotation_about, swing, unit};
use crate::{Armature, Clip, Curve, Interpolation, Result};

const MAX_LOOP_MINUTES: f64 = 5.0;

/// A point of a foot bears full weight up to the first value, and none from the second. The ranges
/// are for its height above its lowest, in leg lengths, and its speed as a fraction of the body's.
const HEIGHT_FADE: [f64; 2] = [0.05, 0.1];
const SPEED_FADE: [f64; 2] = [0.7, 1.1];

/// A foot that darts off and is back within about this many seconds has not left its place.
const JITTER: f64 = 0.05;

/// A leg is straightened to at most this fraction of its length, since the knee pops beyond it.
const MAX_EXTENSION: f64 = 0.98;

impl Armature {
    /// Bends a humanoid's legs so that its planted feet stay still, in a loop that travels by root
    /// motion. This removes the jitter of motion capture, and the sliding that comes from closing a
    /// loop or from retargeting to other proportions.
    ///
    /// The path of the hips, the clip's speed and the orientation of each foot do not change.
    ///
    /// # Errors
    /// - `UnknownName` if no clip has that name.
    /// - `InvalidArgument` if the clip is not a loop that travels by root motion, or the rig is not
    ///   a humanoid whose feet are descendants of its shins.
    /// - `LimitExceeded` if the clip is over 5 minutes long, or the edit needs more work than the
    ///   loader's limit has left.
    /// - `Cancelled` if a [`CancelToken`](crate::CancelToken) stops the call.
    #[doc(alias("foot skating", "foot locking"))]
    pub fn remove_foot_slide(&mut self, clip: &str) -> Result<()> {
        let index = self.clip_index(clip)?;
        let analysis = ClipAnalysis::of(self);
        let mut clip = self.clips[index].clone();
        ensure!(
            !analysis.jointed_legs().is_empty(),
            InvalidArgument,
            "{} is no humanoid whose feet hang from its shins, so it has no legs to bend",
            self.name
        );
        analysis.check_travelling_loop(&clip)?;
        analysis.remove_foot_slide(&mut clip)?;
        self.clips[index] = clip;
        Ok(())
    }
}

/// One leg at one time, in model space.
struct LegPose {
    hip: DVec3,
    knee: DVec3,
    ankle: DVec3,
    /// The axes of the parents of the thigh, the shin and the foot.
    spaces: [Basis; 3],
    thigh: Basis,
}

/// What an ankle or a toe does in one step of a grid.
struct FootSample {
    moved: DVec2,
    /// Above its lowest height, in leg lengths.
    height: f64,
    /// The weight that it bears, from 0 to 1.
    load: f64,
}

impl ClipAnalysis<'_> {
    /// Does nothing to a rig that has no legs to bend.
    pub(super) fn remove_foot_slide(&self, clip: &mut Clip) -> Result<()> {
        let grid = TimeGrid::within_minutes(clip, 0.0..clip.duration, MAX_LOOP_MINUTES, "slide")?;
        let times: Arc<[f64]> = grid.times().collect();
        for leg in self.jointed_legs() {
            let poses = self.map_poses_in_place(clip, grid, |pose| self.leg_pose(leg, pose))?;
            let hinge = poses.iter().map(LegPose::hinge).sum::<DVec3>().normalize_or_zero();
            let shifts = self.corrections(clip, leg, grid)?;
            let up = self.anatomy.up;
            let turns = poses.iter().zip(shifts).map(|(pose, shift)| {
                pose.turns_to_reach(pose.ankle + up.point(shift, 0.0), hinge, up.vector())
            });
            let turns = Vec::from_iter(turns);

            for (joint, bone) in [leg.upper, leg.lower, leg.foot].into_iter().enumerate() {
                let key = |(&time, turns): (&f64, &[DQuat; 3])| {
                    let local = clip.sample(&self.armature.bones, bone, time, KeySide::After);
                    let rotation = unit(turns[joint] * local.rotation);
                    Trs { rotation, ..local }.narrow().rotation()
                };
                let mut keys = Vec::from_iter(times.iter().zip(&turns).map(key));
                keys[grid.len() - 1] = keys[0];
                let curve = Curve::new(Interpolation::Linear, times.clone(), keys);
                clip.tracks.entry(bone).or_default().rotation = Some(curve);
            }
        }
        Ok(())
    }

    fn jointed_legs(&self) -> Vec<&Leg> {
        let tree = Tree::of(self.armature);
        let legs = self.anatomy.humanoid.iter().flat_map(|humanoid| &humanoid.legs);
        legs.filter(|leg| tree.subtree_contains(leg.lower, leg.foot)).collect()
    }

    fn leg_pose(&self, leg: &Leg, pose: &[DAffine3]) -> LegPose {
        let joints = [leg.upper, leg.lower, leg.foot];
        let [hip, knee, ankle] = joints.map(|bone| pose[bone].translation);
        let space = |bone: usize| {
            let parent = self.armature.bones[bone].parent.expect("a leg hangs from the hips");
            Basis::of(pose[parent].matrix3)
        };
        let thigh = Basis::of(pose[leg.upper].matrix3);
        LegPose { hip, knee, ankle, spaces: joints.map(space), thigh }
    }

    /// How far to move a foot over the ground at each time of `grid`.
    fn corrections(&self, clip: &Clip, leg: &Leg, grid: TimeGrid) -> Result<Vec<DVec2>> {
        let steps = self.slips(clip, leg, grid)?;
        let slid: DVec2 = steps.iter().map(|(slip, _)| slip).sum();
        let total_swing: f64 = steps.iter().map(|(_, load)| 1.0 - load).sum();
        // A foot that never leaves the ground, like a skater's, slides on purpose.
        if total_swing < 1.0 {
            return Ok(vec![DVec2::ZERO; grid.len()]);
        }
        let mut shifts = vec![DVec2::ZERO];
        for (slip, load) in &steps {
            shifts.push(shifts[shifts.len() - 1] - slip + slid * ((1.0 - load) / total_swing));
        }

        // The foot is held in the middle of where it slid, which is the least far to reach.
        let total_load: f64 = steps.iter().map(|(_, load)| load).sum();
        let moment: DVec2 = shifts.iter().zip(&steps).map(|(shift, (_, load))| shift * load).sum();
        let middle = moment / total_load.max(f64::MIN_POSITIVE);
        Ok(shifts.into_iter().map(|shift| shift - middle).collect())
    }

    /// For each step of `grid`, how far a foot slides and how much weight it bears.
    fn slips(&self, clip: &Clip, leg: &Leg, grid: TimeGrid) -> Result<Vec<(DVec2, f64)>> {
        let body_step = self.travel(clip)?.speed() * grid.step();
        let paths =
            self.paths(clip, grid, [leg.foot].into_iter().chain(leg.toes).map(Point::of))?;
        let foot_samples = paths.iter().map(|path| self.foot_samples(clip, grid, path, body_step));
        let foot_samples = Vec::from_iter(foot_samples);

        // A foot rolls from heel to toe, about whichever is lower.
        let slip = |step: usize| {
            let mut weighted_move = DVec2::ZERO;
            let mut total_weight = f64::MIN_POSITIVE;
            let mut load = 0.0;
            for sample in foot_samples.iter().map(|point| &point[step]) {
                let weight =
                    sample.load * libm::pow(fade(sample.height, [0.0, HEIGHT_FADE[1]]), 4.0);
                weighted_move += sample.moved * weight;
                total_weight += weight;
                load = sample.load.max(load);
            }
            (weighted_move / total_weight * load, load)
        };
        Ok((0..grid.len() - 1).map(slip).collect())
    }

    fn foot_samples(
        &self,
        clip: &Clip,
        grid: TimeGrid,
        path: &[DVec3],
        body_step: f64,
    ) -> Vec<FootSample> {
        let up = self.anatomy.up;
        let floor = self.lowest(path);
        // In the figure's own axes, the moves of a loop that turns repeat as well.
        let moves = Vec::from_iter(path.windows(2).zip(grid.times()).map(|(ends, time)| {
            let yaw = clip.motion.as_ref().map_or(0.0, |motion| motion.at(time).yaw);
            up.ground(rotation_about(up.vector(), -yaw) * (ends[1] - ends[0]))
        }));
        let reach = grid.steps_in(JITTER).min(moves.len());
        let sample = |(step, &moved): (usize, &DVec2)| {
            let nearby = (0..=2 * reach).map(|it| (moves.len() + step + it - reach) % moves.len());
            let trend = nearby.map(|step| moves[step]).sum::<DVec2>() / (2 * reach + 1) as f64;
            let speed = moved.length().min(trend.length()) / body_step;
            let height = self.height(path[step].midpoint(path[step + 1])) - floor;
            let height = height / self.anatomy.leg_length;
            FootSample { moved, height, load: fade(height, HEIGHT_FADE) * fade(speed, SPEED_FADE) }
        };
        moves.iter().enumerate().map(sample).collect()
    }
}

impl LegPose {
    /// The axis that the knee folds about, in the thigh's axes. It is longer as the knee is bent.
    fn hinge(&self) -> DVec3 {
        self.thigh.inverse().turn((self.knee - self.hip).cross(self.ankle - self.knee))
    }

    /// The turns of the thigh, shin and foot within their parents that bring the ankle to `goal`,
    /// or as near over it as the leg reaches, and leave the foot turned as it is.
    fn turns_to_reach(&self, goal: DVec3, hinge: DVec3, up: DVec3) -> [DQuat; 3] {
        let (thigh, shin) = (self.knee - self.hip, self.ankle - self.knee);
        let reach = (thigh + shin).length().max((thigh.length() + shin.length()) * MAX_EXTENSION);
        let level = (goal - self.hip).reject_from_normalized(up);
        let deepest = libm::sqrt((reach * reach - level.length_squared()).max(0.0));
        let line = level + up * (goal - self.hip).dot(up).max(-deepest);

        // By the law of cosines, in the plane that the knee folds in.
        let hinge = self.thigh.turn(hinge);
        let [flat_thigh, flat_shin] = [thigh, shin].map(|it| it.reject_from_normalized(hinge));
        let fold_for = |line: DVec3| {
            let across = (thigh + shin).dot(hinge);
            let (a, b) = (flat_thigh.length(), flat_shin.length());
            let cosine = (line.length_squared() - across * across - a * a - b * b) / (2.0 * a * b);
            if cosine.is_finite() { libm::acos(cosine.clamp(-1.0, 1.0)) } else { 0.0 }
        };
        let fold = rotation_about(hinge, fold_for(line) - fold_for(thigh + shin));
        let aim = swing(thigh + fold * shin, line);
        let turns = [aim, fold, (aim * fold).conjugate()];
        std::array::from_fn(|joint| self.spaces[joint].inverse().carry(turns[joint]))
    }
}

/// 1 up to `full`, and smoothly less until `none`.
fn fade(value: f64, [full, none]: [f64; 2]) -> f64 {
    eased(((none - value) / (none - full)).clamp(0.0, 1.0))
}
