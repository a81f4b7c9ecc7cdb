//! Holding a loop's planted feet still, by bending its legs.
//!
//! The distance that a foot slides while it bears weight is removed, and made up in its next swing.

use std::sync::Arc;

use glam::{DQuat, DVec2, DVec3};

use super::leg_pose::LegPose;
use crate::asset::analysis::{ClipAnalysis, TimeGrid};
use crate::asset::anatomy::{Leg, Point};
use crate::character::KeySide;
use crate::support::error::ensure;
use crate::support::math::{Trs, eased, rotation_about, unit};
use crate::{Armature, Clip, Curve, Interpolation, Result};

const MAX_LOOP_MINUTES: f64 = 5.0;

/// A point of a foot bears full weight up to the first value, and none from the second. The ranges
/// are for its height above its lowest, in leg lengths, and its speed as a fraction of the body's.
const HEIGHT_FADE: [f64; 2] = [0.05, 0.1];
const SPEED_FADE: [f64; 2] = [0.7, 1.1];

/// A foot that darts off and is back within about this many seconds has not left its place.
const JITTER: f64 = 0.05;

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
        let way = clip.motion.as_ref().map_or(DVec2::ZERO, |motion| motion.lap().shift);
        let reach = grid.steps_in(JITTER).min(moves.len());
        let sample = |(step, &moved): (usize, &DVec2)| {
            let nearby = (0..=2 * reach).map(|it| (moves.len() + step + it - reach) % moves.len());
            let trend = nearby.map(|step| moves[step]).sum::<DVec2>() / (2 * reach + 1) as f64;
            // No swing goes against the travel, however fast.
            let is_skid = trend.dot(way) < 0.0;
            let speed = if is_skid { 0.0 } else { moved.length().min(trend.length()) / body_step };
            let height = self.height(path[step].midpoint(path[step + 1])) - floor;
            let height = height / self.anatomy.leg_length;
            FootSample { moved, height, load: fade(height, HEIGHT_FADE) * fade(speed, SPEED_FADE) }
        };
        moves.iter().enumerate().map(sample).collect()
    }
}

/// 1 up to `full`, and smoothly less until `none`.
fn fade(value: f64, [full, none]: [f64; 2]) -> f64 {
    eased(((none - value) / (none - full)).clamp(0.0, 1.0))
}
