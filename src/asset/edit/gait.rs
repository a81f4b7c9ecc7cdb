//! Synchronising loops, so that they can be blended on one phase.

use glam::DVec3;

use super::make_loop::Facing;
use super::retime::Warp;
use crate::asset::analysis::{ClipAnalysis, TimeGrid, foot_strikes};
use crate::asset::armature::SyncGroup;
use crate::playback::SAME_DIRECTION;
use crate::support::error::{ensure, error};
use crate::support::math::vector_angle;
use crate::{Armature, Clip, LoopReport, Result};

/// How many phases of a cycle are looked at, and tried as its start.
const PHASES: usize = 100;

/// The mixes of two loops that are judged.
const WEIGHTS: [f64; 3] = [0.25, 0.5, 0.75];

/// A foot bears weight in this lowest fraction of its rise and fall.
const PLANTED: f64 = 0.15;

/// Foot strikes are matched by a warp only if it slides at most this many times as much as the best
/// phase shift, and its largest change of speed is in this range. Below the range a shift does as
/// well, and keeps the loop's speed steady.
const MAX_SLIDE_RATIO: f64 = 1.1;
const WARP_RANGE: std::ops::Range<f64> = 1.08..1.6;

/// The least time that a sound walk's two feet are down for, added together, in cycles.
const MIN_WALK_CONTACT: f64 = 0.9;

/// Speeds that differ by less than this fraction are one speed.
const SAME_SPEED: f64 = 1e-3;

impl Armature {
    /// Prepares clips, such as an idle, a walk, a run and strafes, to form a [`Gait`](crate::Gait),
    /// which is a blend space over velocities. Returns a report for each clip, in the order given.
    ///
    /// Each clip is [made into a loop](Self::make_loop) that faces forwards. If the figure has
    /// feet, the loops are then [synchronised](Self::put_in_step). A clip that is already part of a
    /// gait is left as it is, and the others are matched to it.
    ///
    /// For a humanoid, it then adds the clips that are missing, with names such as `Walk|back left`:
    /// a walk in each of eight directions, slower and faster walks, a slower run, and a stand if there
    /// is no idle. A gait of `clips` takes those too, and fires the markers of the clips that they
    /// were made from. To do without them, call `make_loop` and `put_in_step` yourself.
    ///
    /// # Errors
    /// - `UnknownName` if a name matches no clip.
    /// - `InvalidArgument` if `clips` is empty; a clip is additive or is named twice; a clip to be made has the name of another; two clips do
    ///   not travel, or go within 20° of one way at speeds within 0.1% of each other; or root motion cannot be
    ///   extracted because the hips are under a zero or non-uniform scale.
    /// - `NoCycle` if a clip has no part that repeats.
    /// - `LimitExceeded` if a clip is over 5 minutes long, the edit needs more work than the
    ///   loader's limit has left, or resampling a curve would add more than 2²² keys.
    /// - `Cancelled` if a [`CancelToken`](crate::CancelToken) stops the call.
    #[doc(alias("blend space", "blend tree", "locomotion"))]
    pub fn make_gait(&mut self, clips: &[&str]) -> Result<Vec<LoopReport>> {
        let indices = self.distinct_clips(clips)?;
        let analysis = ClipAnalysis::of(self);
        ensure!(!clips.is_empty(), InvalidArgument, "a gait needs at least one clip");
        let looped = |&index: &usize| match &self.clips[index] {
            clip if analysis.is_in_a_gait(clip) => {
                Ok((clip.clone(), analysis.report_of_loop(clip)?))
            }
            clip => analysis.looped(
                &Clip { sync_group: SyncGroup(None), ..clip.clone() },
                analysis.root_motion(),
                Facing::Ahead,
            ),
        };
        let (mut loops, reports): (Vec<_>, Vec<_>) =
            indices.iter().map(looped).collect::<Result<_>>()?;
        analysis.check_gait_speeds(&loops)?;
        loops
            .iter_mut()
            .filter(|it| !analysis.is_in_a_gait(it))
            .try_for_each(|it| analysis.mend_skating(it))?;
        let mut others = Vec::new();
        if !analysis.anatomy.feet.is_empty() {
            others = analysis.put_in_step(&mut loops)?;
        }
        let made = analysis.missing_clips(&loops)?;
        let former = |clip: &Clip| {
            let is_same = |it: &Clip| it.name == clip.name && it.made_from == clip.made_from;
            match self.clips.iter().position(is_same) {
                None => self.check_clip_name_is_free(&clip.name).map(|()| None),
                index => Ok(index),
            }
        };
        let places: Vec<_> = made.iter().map(former).collect::<Result<_>>()?;
        self.replace_clips(indices.into_iter().zip(loops).chain(others));
        for (place, clip) in places.into_iter().zip(made) {
            match place {
                Some(index) => self.clips[index] = clip,
                None => self.clips.push(clip),
            }
        }
        Ok(reports)
    }

    /// Retimes loops so that their feet land at the same phases, which keeps the feet planted when
    /// two of the loops are blended.
    ///
    /// The slowest forward loop is the reference, and is left unchanged. If some loops are already
    /// synchronised with other clips, the slowest of those is the reference instead. A clip that
    /// does not travel is not retimed.
    ///
    /// Every other loop is matched to the forward loop that is next in speed. Its time is warped between its
    /// [contacts](Clip::contacts), so that each foot lands at the same phase in both loops. The
    /// loop is only shifted to start at another phase if the feet land in a different order (as in
    /// a walk and a gallop), if the warp would slide the feet over 10% more than the best shift
    /// does, or if the warp's largest change of speed is not a factor from 1.08 to 1.6. Markers and
    /// root motion are retimed with the loop.
    ///
    /// # Errors
    /// - `UnknownName` if a name matches no clip.
    /// - `InvalidArgument` if a clip is additive or is named twice, a clip that travels is not a
    ///   loop with root motion, or the figure has no [`feet`](Self::feet).
    /// - `LimitExceeded` if the edit needs more work than the loader's limit has left, or
    ///   resampling a curve would add more than 2²² keys.
    /// - `Cancelled` if a [`CancelToken`](crate::CancelToken) stops the call.
    #[doc(alias("sync group", "phase matching", "time warp"))]
    pub fn put_in_step(&mut self, clips: &[&str]) -> Result<()> {
        let indices = self.distinct_clips(clips)?;
        let mut loops = Vec::from_iter(indices.iter().map(|&index| self.clips[index].clone()));
        let others = ClipAnalysis::of(self).put_in_step(&mut loops)?;
        self.replace_clips(indices.into_iter().zip(loops).chain(others));
        Ok(())
    }

    fn distinct_clips(&self, names: &[&str]) -> Result<Vec<usize>> {
        let mut indices = Vec::new();
        for name in names {
            let index = self.clip_index(name)?;
            ensure!(!indices.contains(&index), InvalidArgument, "clip \"{name}\" is named twice");
            indices.push(index);
        }
        Ok(indices)
    }

    fn replace_clips(&mut self, clips: impl Iterator<Item = (usize, Clip)>) {
        for (index, clip) in clips {
            self.clips[index] = clip;
        }
    }
}

impl ClipAnalysis<'_> {
    /// A walk always has a foot down. If it seems not to, its feet skate, and no lock would hold them.
    fn mend_skating(&self, clip: &mut Clip) -> Result<()> {
        let down: f64 = clip.contacts.values().flatten().map(|span| span.end - span.start).sum();
        let is_walk =
            self.travels(clip)? && self.travel(clip)?.speed() < 0.75 * self.running_speed();
        if is_walk && down < MIN_WALK_CONTACT * clip.duration && !self.jointed_legs().is_empty() {
            self.remove_foot_slide(clip)?;
            clip.contacts = self.contacts(clip)?;
        }
        Ok(())
    }

    fn check_gait_speeds(&self, loops: &[Clip]) -> Result<()> {
        let mut idle = None;
        let mut moving = Vec::<(DVec3, &String)>::new();
        for clip in loops {
            let name = &clip.name;
            if !self.travels(clip)? {
                let other = idle.get_or_insert(name);
                ensure!(
                    *other == name,
                    InvalidArgument => SetVelocity,
                    "a gait has one clip at each pace, but neither \"{other}\" nor \"{name}\" travels, \
                     by its hips or by its feet, so leave one out"
                );
                continue;
            }
            let velocity = self.travel(clip)?.velocity;
            let speed = velocity.length();
            let is_same = |(other, _): &&(DVec3, _)| {
                vector_angle(*other, velocity) < SAME_DIRECTION
                    && (other.length() - speed).abs() <= speed * SAME_SPEED
            };
            if let Some((_, other)) = moving.iter().find(is_same) {
                return Err(error!(
                    InvalidArgument,
                    "a gait has one clip at each velocity, but \"{other}\" and \"{name}\" both move at {speed:.3}, so leave one out"
                ));
            }
            moving.push((velocity, name));
        }
        Ok(())
    }

    /// Whether a clip was made part of a gait, and no later edit has broken its loop.
    fn is_in_a_gait(&self, clip: &Clip) -> bool {
        clip.sync_group.0.is_some() && clip.motion.is_some() && !clip.additive && self.is_loop(clip)
    }

    /// Also returns the armature's other clips that are in a sync group, by index, since some may
    /// be retimed too.
    fn put_in_step(&self, loops: &mut [Clip]) -> Result<Vec<(usize, Clip)>> {
        let mut by_speed = Vec::new();
        for (index, clip) in loops.iter_mut().enumerate() {
            self.ensure_contacts(clip)?;
            if self.travels(clip)? {
                self.check_travelling_loop(clip)?;
                by_speed.push((self.travel(clip)?.velocity, index));
            }
        }
        by_speed.sort_by(|a, b| a.0.length().total_cmp(&b.0.length()));
        let off_course = |it: &(DVec3, usize)| vector_angle(it.0, self.forward());
        let Some(&(ahead, _)) =
            by_speed.iter().min_by(|a, b| off_course(a).total_cmp(&off_course(b)))
        else {
            return Ok(Vec::new());
        };
        let (ahead, aside): (Vec<_>, Vec<_>) =
            by_speed.iter().partition(|it| vector_angle(it.0, ahead) < SAME_DIRECTION);
        let order = Vec::from_iter(ahead.iter().map(|(_, index)| *index));
        // A clip in another direction follows the forward one that is nearest in speed.
        let aside = aside.into_iter().filter_map(|(velocity, follower): (DVec3, usize)| {
            let gap = |it: &&(DVec3, usize)| (it.0.length() - velocity.length()).abs();
            Some((ahead.iter().min_by(|a, b| gap(a).total_cmp(&gap(b)))?.1, follower))
        });
        let first = order.iter().position(|&it| loops[it].sync_group.0.is_some()).unwrap_or(0);
        let reference = order[first];
        let name = loops[reference].name.clone();
        let group = Some(loops[reference].sync_group.0.get_or_insert(name).clone());

        let is_other = |(_, clip): &(usize, &Clip)| {
            clip.sync_group.0.is_some() && loops.iter().all(|it| it.name != clip.name)
        };
        let others = self.armature.clips.iter().enumerate().filter(is_other);
        let mut others = Vec::from_iter(others.map(|(index, clip)| (index, clip.clone())));
        let faster = order[first..].windows(2).map(|pair| (pair[0], pair[1]));
        let slower = order[..=first].windows(2).rev().map(|pair| (pair[1], pair[0]));
        for (reference, follower) in faster.chain(slower).chain(aside) {
            let former = loops[follower].sync_group.0.clone();
            if former == group {
                continue;
            }
            // Clips that are in step with each other stay so, if all are retimed alike.
            let warp = self.best_warp(&loops[reference], &loops[follower])?;
            let name = loops[follower].name.clone();
            for clip in loops.iter_mut().chain(others.iter_mut().map(|it| &mut it.1)) {
                if clip.name == name || former.is_some() && clip.sync_group.0 == former {
                    *clip = Clip {
                        sync_group: SyncGroup(group.clone()),
                        ..self.armature.retimed(clip, &warp)?
                    };
                }
            }
        }
        Ok(others)
    }

    fn best_warp(&self, reference: &Clip, follower: &Clip) -> Result<Warp> {
        let (reference_paths, follower_paths) =
            (self.cycle_paths(reference)?, self.cycle_paths(follower)?);
        let slide = |warp: &Warp| {
            let feet = reference_paths.iter().zip(&follower_paths);
            feet.map(|(reference_paths, follower_paths)| {
                self.slide(reference_paths, follower_paths, warp)
            })
            .sum::<f64>()
        };
        let shifts = (0..PHASES).map(|phase| Warp::shift(phase as f64 / PHASES as f64));
        let judged = shifts.map(|warp| (slide(&warp), warp));
        let (min_slide, shift) =
            judged.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are phases");

        let by_strikes = matching_strikes(reference, follower);
        let is_worth_it = |warp: &Warp| {
            WARP_RANGE.contains(&warp.max_stretch()) && slide(warp) <= min_slide * MAX_SLIDE_RATIO
        };
        Ok(by_strikes.filter(is_worth_it).unwrap_or(shift))
    }

    fn cycle_paths(&self, clip: &Clip) -> Result<Vec<FootPath>> {
        let paths = self.foot_paths(clip, TimeGrid::even(0.0..clip.duration, PHASES))?;
        Ok(paths.into_iter().map(FootPath).collect())
    }

    /// How far a foot goes over the ground in a step of phase while it bears weight, in blends of
    /// two loops.
    fn slide(&self, reference_paths: &FootPath, follower_paths: &FootPath, warp: &Warp) -> f64 {
        let slide_at = |weight: f64| {
            let phases = (0..=PHASES).map(|phase| phase as f64 / PHASES as f64);
            let path = phases.map(|phase| {
                reference_paths.at(phase).lerp(follower_paths.at(warp.old(phase)), weight)
            });
            let path = Vec::from_iter(path);
            let heights = || path.iter().map(|&point| self.height(point));
            let lowest = heights().fold(f64::INFINITY, f64::min);
            let planted_height =
                (heights().fold(lowest, f64::max) - lowest) * PLANTED + f64::MIN_POSITIVE;

            let (mut slid, mut total_load) = (0.0, f64::MIN_POSITIVE);
            for pair in path.windows(2) {
                let load = (1.0
                    - (self.height(pair[0].midpoint(pair[1])) - lowest) / planted_height)
                    .max(0.0);
                slid += load * self.anatomy.up.ground(pair[1] - pair[0]).length();
                total_load += load;
            }
            slid / total_load
        };
        WEIGHTS.into_iter().map(slide_at).sum()
    }
}

/// A foot's path over the ground through one cycle, at each of the phases and at the end.
struct FootPath(Vec<DVec3>);

impl FootPath {
    fn at(&self, phase: f64) -> DVec3 {
        let cycles = libm::floor(phase);
        let place = (phase - cycles) * PHASES as f64;
        let index = (place as usize).min(PHASES - 1);
        let lap = self.0[PHASES] - self.0[0];
        self.0[index].lerp(self.0[index + 1], place - index as f64) + lap * cycles
    }
}

/// The warp that lands each foot when `reference` does, if each lands once and in the same order.
fn matching_strikes(reference: &Clip, follower: &Clip) -> Option<Warp> {
    let strike =
        |clip: &Clip, foot| match foot_strikes(clip.contacts.get(foot)?, clip.duration, true)[..] {
            [time] => Some(time / clip.duration),
            _ => None,
        };
    let knots = reference
        .contacts
        .keys()
        .map(|foot| Some([strike(reference, foot)?, strike(follower, foot)?]));
    Warp::through(knots.collect::<Option<_>>()?)
}
