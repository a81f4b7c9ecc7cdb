//! Keying the target's poses through a clip.

use std::sync::Arc;

use super::lifts::{Lifts, MAX_MOCAP_FRAME_TIME};
use super::retargeter::Retargeter;
use crate::asset::analysis::POSED_BONE;
use crate::asset::armature::{Track, subdivide};
use crate::asset::work::Work;
use crate::character::KeySide;
use crate::support::cancel;
use crate::support::math::{Trs, angle_between, slerp};
use crate::{Clip, Curve, Interpolation, Result, Transform};

/// Keys that are no more than this many seconds apart are a clip's frames, and get none between.
const MAX_FRAME_TIME: f64 = 0.051;

/// How closely sparser clips are followed between their keys, in radians and in leg lengths.
const TOLERANCE: f64 = 2e-3;

/// How many times both rigs are posed for one key, with the probes either side of it.
const POSES_PER_KEY: usize = 6;

/// The target's local pose at a time.
#[derive(PartialEq)]
struct Key {
    time: f64,
    locals: Vec<Trs>,
}

impl Retargeter<'_> {
    pub fn clip(&self, clip: &Clip, name: String, work: &mut Work) -> Result<Clip> {
        if !clip.poses_bones() {
            let Clip { floats, lost_floats, markers, duration, .. } = clip.clone();
            return Ok(Clip { floats, lost_floats, markers, ..Clip::new(name, duration) });
        }
        // Keying from the source's first key lets `make_loop` still detect a late start.
        let start = clip.first_key();
        let mut breaks = clip.key_times(clip.tracks.values());
        breaks.retain(|&time| time >= start);
        let bones = self.source.armature.bones.len() + self.target.armature.bones.len();
        work.covers(breaks.len().saturating_mul(bones * POSES_PER_KEY), POSED_BONE)?;

        let mut times = Vec::new();
        let mut columns = vec![Vec::new(); self.keyed.len()];
        let lifts = self.steady_lifts(clip, &breaks);
        let exact = |time, side| self.key(clip, time, side, lifts.as_ref());
        let mut emit = |time, key: &Key| {
            times.push(time);
            for (column, &bone) in columns.iter_mut().zip(&self.keyed) {
                column.push(key.locals[bone].narrow());
            }
            work.spend(bones * POSES_PER_KEY, POSED_BONE)
        };
        if is_keyed_on_every_frame(clip, &breaks) {
            breaks.iter().try_for_each(|&time| emit(time, &exact(time, KeySide::After)))?;
        } else {
            subdivide(&breaks, exact, |from, to, u, truth| self.fits(from, to, u, truth), emit)?;
        }

        let times = Arc::from(times);
        let tracks = self
            .keyed
            .iter()
            .zip(columns)
            .map(|(&bone, keys)| (bone, self.track(bone, &times, &keys)));
        let followers = self.bone_map.followers(self.source.armature, self.target.armature);
        let contacts =
            clip.contacts.iter().filter_map(|(&foot, it)| Some((followers[foot]?, it.clone())));
        let up = self.target.anatomy.up;
        let retargeted = Clip {
            tracks: tracks.collect(),
            floats: clip.floats.clone(),
            markers: clip.markers.clone(),
            contacts: contacts.collect(),
            motion: clip
                .motion
                .as_ref()
                .map(|motion| motion.transformed(self.calibration.linear(), up)),
            motion_was_given: clip.motion_was_given,
            ..Clip::new(name, clip.duration)
        };
        retargeted.check(&self.target.armature.bones)?;
        Ok(retargeted)
    }

    fn track(&self, bone: usize, times: &Arc<[f64]>, keys: &[Transform]) -> Track {
        let linear = Interpolation::Linear;
        let rotations = keys.iter().map(Transform::rotation);
        let translations = keys.iter().map(Transform::translation);
        // Rounding would give a bone that is still within its parent a key in every frame.
        let turn = |key: &Transform| Trs::from(*key).rotation;
        let is_still = keys.iter().all(|key| angle_between(turn(key), turn(&keys[0])) < 1e-6);
        Track {
            translation: self
                .is_placed(bone)
                .then(|| Curve::shortest(linear, times, translations.collect())),
            rotation: Some(match is_still {
                true => Curve::constant(keys[0].rotation()),
                false => Curve::new(linear, times.clone(), Vec::from_iter(rotations)),
            }),
            scale: None,
        }
    }

    fn fits(&self, from: &Key, to: &Key, u: f64, truth: &Key) -> bool {
        let is_one_frame = u > 0.0 && to.time - from.time < MAX_FRAME_TIME;
        let turns_alike = |&bone: &usize| {
            let keyed = slerp(from.locals[bone].rotation, to.locals[bone].rotation, u);
            angle_between(keyed, truth.locals[bone].rotation) < TOLERANCE
        };
        let moves_alike = |&bone: &usize| {
            let keyed = from.locals[bone].translation.lerp(to.locals[bone].translation, u);
            let miss = self.parent_of(bone, &self.target.anatomy.rest).matrix3
                * (keyed - truth.locals[bone].translation);
            miss.length() < TOLERANCE * self.target.anatomy.leg_length
        };
        is_one_frame || self.keyed.iter().all(|bone| turns_alike(bone) && moves_alike(bone))
    }

    /// Smoothed lifts, or `None` unless the clip's frames are as dense as motion capture.
    fn steady_lifts(&self, clip: &Clip, times: &[f64]) -> Option<Lifts> {
        let frame = clip.frame_time().filter(|&frame| frame < MAX_MOCAP_FRAME_TIME)?;
        let lift = |&time: &f64| {
            // Keying then fails at its own first checkpoint.
            cancel::checkpoint().ok()?;
            let pose = self.source.armature.pose_at(clip, time, KeySide::After);
            Some((time, self.lift_for(&pose)?))
        };
        Some(Lifts::smoothed(&times.iter().map(lift).collect::<Option<Vec<_>>>()?, frame))
    }

    fn key(&self, clip: &Clip, time: f64, side: KeySide, lifts: Option<&Lifts>) -> Key {
        let source = self.source.armature.pose_at(clip, time, side);
        Key { time, locals: self.pose(&source, lifts.and_then(|it| it.at(time))) }
    }
}

/// Whether a clip's keys are its frames, with no gap to fill between `times` and no jump at any.
fn is_keyed_on_every_frame(clip: &Clip, times: &[f64]) -> bool {
    fn jumps<const N: usize>(curve: &Option<Curve<N>>) -> bool {
        curve.as_ref().is_some_and(|it| {
            let steps = it.interpolation == Interpolation::Step;
            it.times.windows(2).any(|pair| steps || pair[0] == pair[1])
        })
    }
    let is_smooth = |track: &Track| {
        !jumps(&track.translation) && !jumps(&track.rotation) && !jumps(&track.scale)
    };
    times.windows(2).all(|pair| pair[1] - pair[0] < MAX_FRAME_TIME)
        && clip.tracks.values().all(is_smooth)
}
