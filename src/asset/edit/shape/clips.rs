//! Fitting the rest pose and the clips to new proportions.
//!
//! Most bones only need their translations mapped, key by key. The hips, the legs, and bones that
//! are carried by another than their parent depend on the whole pose. Those are solved at the
//! clip's own keys, and a channel is rewritten only if the solution differs from what it holds.

use std::sync::Arc;

use glam::DVec3;

use super::body::Body;
use super::footing::{Footing, Stance};
use super::footprints::Footprints;
use super::pose::{Pose, Poser};
use super::proportions::Proportions;
use crate::asset::analysis::{ClipAnalysis, POSED_BONE, TimeGrid};
use crate::asset::armature::{Track, subdivide};
use crate::asset::work::Cost;
use crate::character::KeySide;
use crate::support::cancel;
use crate::support::math::{Trs, angle_between, slerp};
use crate::{Armature, Bone, Clip, Curve, Interpolation, Result, Transform};

/// A channel that is off by less than this, in leg lengths or radians, is left as it is.
const NEGLIGIBLE: f64 = 2e-4;
/// In the same units, how closely new curves follow the solution between sparse keys.
const TOLERANCE: f64 = 3e-3;

/// In leg lengths, how far a low foot may stray between dense keys before one is added.
const FOOT_TOLERANCE: f64 = 4e-3;

/// Keys that are at most this many seconds apart are dense, as those of a baked or captured clip.
const DENSE_KEY_GAP: f64 = 0.05;

/// Enough to follow the feet through an hour.
const MAX_STANCE_STEPS: usize = 1 << 18;

/// How many poses a key takes at most, with the probes around it.
const POSES_PER_KEY: usize = 10;
const MAPPED_KEY: Cost = Cost(20);

/// A time, and the local pose of each solved bone.
type Key = (f64, Vec<Trs>);

pub(super) struct ClipFitter<'a> {
    poser: Poser<'a>,
    footing: Footing<'a>,
    solved: Vec<usize>,
    /// The new body's.
    bones: Vec<Bone>,
    /// How far the hips rise in the rest pose, for the feet to stay on the floor.
    rest_lift: f64,
}

impl<'a> ClipFitter<'a> {
    pub fn new(armature: &'a Armature, body: &'a Body, proportions: &'a Proportions) -> Self {
        let old = &armature.bones;
        let mut solved =
            Vec::from_iter((0..old.len()).filter(|&it| old[it].parent != body.carriers[it]));
        solved.extend(body.legs.iter().flat_map(|leg| [body.hips, leg.hip, leg.knee, leg.ankle]));
        solved.sort_unstable();
        solved.dedup();
        let balls = body.legs.iter().map(|leg| leg.ball.parts().0);
        let wanted = solved.iter().copied().chain(balls).collect();
        let poser = Poser::new(armature, body, proportions, wanted);
        let footing = Footing::new(body, proportions);

        let mut rest = poser.pose(|bone| old[bone].rest.into());
        let rest_lift = footing.lift(&rest);
        rest.adjust(body.up.vector() * rest_lift, &[]);
        let mut bones = old.clone();
        for (index, bone) in bones.iter_mut().enumerate() {
            let translation = match solved.binary_search(&index) {
                Ok(_) => rest.new_local(index).translation,
                Err(_) => proportions.offsets[index] * Trs::from(bone.rest).translation,
            };
            bone.rest = Transform::from_translation(translation.as_vec3().into())
                .with_rotation(bone.rest.rotation())
                .with_scale(bone.rest.scale());
        }
        Self { poser, footing, solved, bones, rest_lift }
    }

    pub fn bones(&self) -> &[Bone] {
        &self.bones
    }

    /// Changes a clip of the old body into one of the new.
    pub fn fit(&self, clip: &mut Clip, analysis: &ClipAnalysis<'_>) -> Result<()> {
        let Poser { body, proportions, .. } = self.poser;
        let keys = self.solve(clip, analysis)?;
        for (&bone, track) in &mut clip.tracks {
            if let Some(curve) = track.translation.take() {
                analysis.spend(curve.values.len(), MAPPED_KEY)?;
                let map = proportions.offsets[bone];
                track.translation = Some(curve.mapped(|key, _| (map * DVec3::from(key)).into()));
            }
        }
        if let Some(motion) = &mut clip.motion {
            *motion = motion.transformed(proportions.travel, body.up);
        }
        self.write(clip, &keys);
        Ok(())
    }

    fn solve(&self, clip: &Clip, analysis: &ClipAnalysis<'_>) -> Result<Vec<Key>> {
        if self.solved.is_empty() || clip.tracks.is_empty() {
            return Ok(Vec::new());
        }
        let tracks = self.poser.parents_first.iter().filter_map(|bone| clip.tracks.get(bone));
        let is_continuous = !tracks.clone().any(jumps);
        let mut times = clip.key_times(tracks);
        // A key before the first would hide a late start from `make_loop`.
        let first_key = clip.first_key();
        times.retain(|&time| time > first_key);
        times.insert(0, first_key);
        analysis.spend(times.len().saturating_mul(POSES_PER_KEY), self.pose_cost())?;

        let stance = self.stance(clip, is_continuous, analysis)?;
        if is_continuous && times.windows(2).all(|pair| pair[1] - pair[0] <= DENSE_KEY_GAP) {
            return self.dense_keys(clip, stance.as_ref(), &times);
        }
        let exact =
            |time, side| self.key(clip, time, &self.fitted(clip, stance.as_ref(), time, side));
        let fits = |from: &Key, to: &Key, u, truth: &Key| self.fits(from, to, u, truth);
        let mut keys = Vec::new();
        subdivide(&times, exact, fits, |_, key| {
            keys.push(key.clone());
            analysis
                .spend(if keys.len() > times.len() { POSES_PER_KEY } else { 0 }, self.pose_cost())
        })?;
        Ok(keys)
    }

    fn pose_cost(&self) -> Cost {
        Cost(POSED_BONE.0 * self.poser.parents_first.len() as u64 + self.bones.len() as u64)
    }

    fn stance(
        &self,
        clip: &Clip,
        is_continuous: bool,
        analysis: &ClipAnalysis<'_>,
    ) -> Result<Option<Stance>> {
        let Poser { body, proportions, .. } = self.poser;
        if clip.additive || body.legs.is_empty() {
            return Ok(None);
        }
        let grid =
            TimeGrid::fine(clip, clip.first_key()..clip.duration).with_max_steps(MAX_STANCE_STEPS);
        analysis.spend(grid.len(), self.pose_cost())?;
        let strides_change = proportions.stride != proportions.height && grid.step() > 0.0;
        let footprints = strides_change.then(|| Footprints::of(clip, grid, body, analysis));
        let pose_at = |time| self.pose(clip, time, KeySide::After);
        self.footing.stance(grid, pose_at, footprints.transpose()?, is_continuous)
    }

    /// A key at each of `times`, and one halfway between two where a foot needs it.
    fn dense_keys(&self, clip: &Clip, stance: Option<&Stance>, times: &[f64]) -> Result<Vec<Key>> {
        let fitted = |time| self.fitted(clip, stance, time, KeySide::After);
        let tolerance = FOOT_TOLERANCE * self.leg_length();
        let mut keys: Vec<Key> = Vec::new();
        for &time in times {
            cancel::checkpoint()?;
            let key = self.key(clip, time, &fitted(time));
            if let Some((start, from)) = keys.last().filter(|_| stance.is_some()) {
                let halfway = start.midpoint(time);
                let pose = fitted(halfway);
                let keyed = |bone| {
                    let place = self.solved.binary_search(&bone).ok()?;
                    Some(interpolated(&from[place], &key.1[place], 0.5))
                };
                let strays = |ankle| {
                    pose.position_with(ankle, keyed).distance(pose.positions[ankle]) > tolerance
                };
                if self.footing.low_ankles(&pose).into_iter().any(strays) {
                    keys.push(self.key(clip, halfway, &pose));
                }
            }
            keys.push(key);
        }
        Ok(keys)
    }

    /// Whether two keys need none between them, given the solution at the fraction `u` of the way.
    fn fits(&self, (start, from): &Key, (end, to): &Key, u: f64, (_, truth): &Key) -> bool {
        let is_close = |(place, &bone): (usize, &usize)| {
            let keyed = interpolated(&from[place], &to[place], u);
            // What has overflowed is refused later, and more keys would not mend it.
            !self.errors(bone, &keyed, &truth[place]).iter().any(|&error| error > TOLERANCE)
        };
        let is_finest = start < end && end - start <= DENSE_KEY_GAP / 2.0;
        is_finest || self.solved.iter().enumerate().all(is_close)
    }

    /// The new body at a time in a clip.
    fn fitted(&self, clip: &Clip, stance: Option<&Stance>, time: f64, side: KeySide) -> Pose<'_> {
        let Poser { body, proportions, .. } = self.poser;
        let mut pose = self.pose(clip, time, side);
        if let Some(stance) = stance {
            self.footing.plant(&mut pose, stance, time);
        } else if clip.additive && !body.legs.is_empty() {
            // The pose that it will be added to is unknown, but the hips dip as the legs fold.
            let [rest, posed] = [&body.rest, &pose.old].map(|it| it[body.hips].translation);
            let dip = body.height(posed - rest) * (proportions.stride - proportions.height);
            pose.adjust(body.up.vector() * (self.rest_lift + dip), &[]);
        }
        pose
    }

    /// An additive clip is posed on top of the rest pose.
    fn pose(&self, clip: &Clip, time: f64, side: KeySide) -> Pose<'_> {
        let bones = &self.poser.armature.bones;
        self.poser.pose(|bone| {
            let local = clip.sample(bones, bone, time, side);
            if clip.additive { Trs::from(bones[bone].rest).plus(&local) } else { local }
        })
    }

    /// The solved bones of the new body, as `clip` stores them.
    fn key(&self, clip: &Clip, time: f64, pose: &Pose<'_>) -> Key {
        let stored = |&bone: &usize| {
            let mut local = pose.new_local(bone);
            if clip.additive {
                let rest = Trs::from(self.bones[bone].rest);
                local.translation -= rest.translation;
                local.rotation = rest.rotation.conjugate() * local.rotation;
            }
            local
        };
        (time, self.solved.iter().map(stored).collect())
    }

    /// The new body's, or the old body's at the new height if that is longer.
    fn leg_length(&self) -> f64 {
        let Poser { body, proportions, .. } = self.poser;
        body.leg_length * proportions.stride.max(proportions.height)
    }

    /// How far apart two local poses of a bone are: in leg lengths, and in radians.
    fn errors(&self, bone: usize, a: &Trs, b: &Trs) -> [f64; 2] {
        let (apart, rest) = (a.translation - b.translation, &self.poser.body.rest);
        let apart = self.bones[bone].parent.map_or(apart, |parent| rest[parent].matrix3 * apart);
        [apart.length() / self.leg_length(), angle_between(a.rotation, b.rotation)]
    }

    fn write(&self, clip: &mut Clip, keys: &[Key]) {
        let times: Arc<[f64]> = keys.iter().map(|&(time, _)| time).collect();
        for (place, &bone) in self.solved.iter().enumerate() {
            let (mut moves, mut turns) = (false, false);
            for (index, (time, solved)) in keys.iter().enumerate() {
                let is_before_jump = times.get(index + 1) == Some(time);
                let side = if is_before_jump { KeySide::Before } else { KeySide::After };
                let held = clip.sample(&self.bones, bone, *time, side);
                let [distance, angle] = self.errors(bone, &held, &solved[place]);
                moves |= distance > NEGLIGIBLE;
                turns |= angle > NEGLIGIBLE;
            }
            let values = || keys.iter().map(|(_, solved)| solved[place].narrow());
            if moves {
                let values = values().map(|it| it.translation()).collect();
                let curve = Curve::shortest(Interpolation::Linear, &times, values);
                clip.tracks.entry(bone).or_default().translation = Some(curve);
            }
            if turns {
                let values = values().map(|it| it.rotation()).collect();
                let curve = Curve::shortest(Interpolation::Linear, &times, values);
                clip.tracks.entry(bone).or_default().rotation = Some(curve);
            }
        }
    }
}

fn interpolated(from: &Trs, to: &Trs, u: f64) -> Trs {
    Trs { rotation: slerp(from.rotation, to.rotation, u), ..from.lerp(to, u) }
}

/// Whether a track may jump at a key.
fn jumps(track: &Track) -> bool {
    fn curve_jumps<const N: usize>(curve: &Curve<N>) -> bool {
        let is_step = curve.interpolation == Interpolation::Step;
        is_step && curve.values.windows(2).any(|pair| pair[0] != pair[1])
            || curve.times.windows(2).any(|pair| pair[0] == pair[1])
    }
    track.translation.iter().chain(&track.scale).any(curve_jumps)
        || track.rotation.iter().any(curve_jumps)
}
