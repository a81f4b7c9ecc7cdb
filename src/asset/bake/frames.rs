//! Choosing a clip's frames: every key time, and as many between as the tolerance needs.

use glam::{DAffine3, DVec4};

use super::{Budget, ErrorMetric};
use crate::asset::armature::{Track, subdivide};
use crate::asset::work::Cost;
use crate::character::{Channels, Frames, KeySide, Property, Timeline};
use crate::support::error::ensure;
use crate::support::math::Trs;
use crate::{Armature, Clip, Error, Result};

/// The fraction of the tolerance allowed at a segment's probes. An error that is cubic in time can
/// peak between two probes at 1.15 times its size at either.
const BETWEEN_FRAMES: f64 = 0.86;
/// The fraction that rounding to 16 bits may use at a frame, which leaves some for interpolating.
const AT_FRAMES: f64 = 0.8;
/// Frames smaller than this in all stay in cache as they are, so they keep their precision.
const SMALL_BYTES: usize = 128 << 10;

// What one frame costs: itself, and for each of these that it has.
const FRAME: Cost = Cost(600);
const BONE: Cost = Cost(500);
const TRACK_OR_CURVE: Cost = Cost(300);

/// The frames of each of `clips`. Rotations are packed into 16 bits if that is worth it and the
/// tolerance allows, which only trying can tell: their worst case is far above their usual one.
pub(super) fn bake(
    armature: &Armature,
    clips: &[&Clip],
    channels: &mut Channels,
    metric: &ErrorMetric,
    budget: &mut Budget,
) -> Result<(Frames, Vec<Timeline>)> {
    let breaks: Vec<_> = clips.iter().map(|clip| clip.key_times(clip.tracks.values())).collect();
    // So that a bake which cannot be finished is not begun.
    let mut estimate = budget.work;
    for (clip, breaks) in clips.iter().zip(&breaks) {
        let spent = estimate.spend(breaks.len(), frame_cost(armature, clip));
        spent.map_err(about(armature, clip))?;
    }
    let attempt = |channels: &Channels, budget: &mut Budget| {
        let rest = armature.bones().iter().map(|bone| bone.rest.into()).collect();
        let baker = FrameBaker { armature, channels, metric, rest };
        let mut frames = Frames::new(channels.frame_chunks());
        let timelines = clips.iter().zip(&breaks).map(|(clip, breaks)| {
            baker.bake(clip, breaks, budget, &mut frames).map_err(about(armature, clip))
        });
        let timelines = timelines.collect::<Result<Vec<_>>>()?;
        frames.shrink_to_fit();
        Ok((frames, timelines))
    };

    let frames: usize = breaks.iter().map(Vec::len).sum();
    if frames.saturating_mul(Frames::bytes_per_frame(channels.frame_chunks())) > SMALL_BYTES {
        let mut left = *budget;
        channels.pack(true);
        if let Ok(baked) = attempt(channels, &mut left) {
            *budget = left;
            return Ok(baked);
        }
        budget.work = left.work;
        channels.pack(false);
    }
    attempt(channels, budget)
}

/// Each frame poses and judges every bone several times, and samples every curve as often.
fn frame_cost(armature: &Armature, clip: &Clip) -> Cost {
    let curves = |track: &Track| {
        let keyed = [track.translation.is_some(), track.rotation.is_some(), track.scale.is_some()];
        keyed.into_iter().filter(|&is_keyed| is_keyed).count()
    };
    let curves: usize = clip.tracks.values().map(curves).sum();
    let posing = BONE.0 * armature.bones().len() as u64;
    let sampling = TRACK_OR_CURVE.0 * (clip.tracks.len() + curves) as u64;
    Cost(FRAME.0 + posing + sampling)
}

fn about(armature: &Armature, clip: &Clip) -> impl Fn(Error) -> Error {
    |error| error.about(format_args!("{}, clip \"{}\"", armature.name(), clip.name))
}

struct FrameBaker<'a> {
    armature: &'a Armature,
    channels: &'a Channels,
    metric: &'a ErrorMetric,
    rest: Vec<Trs>,
}

/// Each bone's exact local pose, or in an additive clip its difference.
#[derive(Clone, PartialEq)]
struct Pose {
    exact: Vec<Trs>,
    /// The same, as it is stored.
    aligned: Vec<Trs>,
}

impl FrameBaker<'_> {
    fn bake(
        &self,
        clip: &Clip,
        breaks: &[f64],
        budget: &mut Budget,
        frames: &mut Frames,
    ) -> Result<Timeline> {
        let keyed = &self.channels.keyed;
        let pairs = &self.channels.pairs;
        let chunks = self.channels.frame_chunks();
        let frame_bytes = Frames::bytes_per_frame(chunks);
        let pose_bytes = frame_bytes.max(self.rest.len() * size_of::<[f32; 4]>());
        if breaks.len().saturating_mul(pose_bytes) > budget.left {
            return Err(budget.exceeded(breaks.len(), frame_bytes));
        }

        let unkeyed = Vec::from_iter(self.armature.bones().iter().map(|bone| clip.unkeyed(bone)));
        let exact = |time: f64, side: KeySide| {
            let mut pose = unkeyed.clone();
            for (&bone, track) in &clip.tracks {
                pose[bone] = track.sample(&unkeyed[bone], time, side);
            }
            let turned = self.channels.alignments.iter().zip(&pose);
            let aligned = turned.map(|(it, local)| it.align(local, clip.additive)).collect();
            Pose { exact: pose, aligned }
        };
        let (mut fits_between, mut fits_at) =
            (self.error_test(clip, BETWEEN_FRAMES), self.error_test(clip, AT_FRAMES));
        let frame_cost = frame_cost(self.armature, clip);
        let rounds = pairs.iter().any(|pair| pair.narrow);

        let mut times = Vec::new();
        let mut values = Vec::with_capacity(breaks.len() * chunks);
        let mut frame = vec![DVec4::ZERO; keyed.len()];
        let mut signs = vec![1.0; keyed.len()];
        subdivide(breaks, exact, &mut fits_between, |time, pose| {
            ensure!(
                !rounds || fits_at(pose, pose, 0.0, pose),
                LimitExceeded,
                "16 bits are too few"
            );
            times.push(time);
            budget.work.spend(1, frame_cost)?;
            budget.spend(times.len(), frame_bytes)?;
            if times.len() > 2 * breaks.len() {
                budget.spend_on_refining(time, pose_bytes)?;
            }
            for ((value, sign), channel) in frame.iter_mut().zip(&mut signs).zip(keyed) {
                let next = channel.property.of(&pose.aligned[channel.bone as usize]);
                *sign *= sign_between(channel.property, *value * *sign, next);
                *value = next * *sign;
            }
            pairs
                .iter()
                .zip(frame.as_chunks().0)
                .for_each(|(pair, &both)| pair.write(both, &mut values));
            Ok(())
        })?;
        Ok(frames.push(times, values))
    }

    /// A test of whether playback, a fraction `u` from one frame to the next, is within a fraction
    /// of the tolerance of the truth.
    fn error_test(
        &self,
        clip: &Clip,
        fraction: f64,
    ) -> impl FnMut(&Pose, &Pose, f64, &Pose) -> bool {
        let allowed = self.metric.tolerance * fraction;
        let additive = clip.additive;
        let mut models = vec![(DAffine3::IDENTITY, DAffine3::IDENTITY); self.rest.len()];
        move |from, to, u, truth| {
            self.armature.parents_first().iter().all(|&bone| {
                let played = self.channels.raw_pose(bone, additive, |number| {
                    self.lerp(number, &from.aligned[bone], &to.aligned[bone], u)
                });
                let played = self.channels.alignments[bone].restore(&played.normalised(), additive);
                let matrix = |local: Trs| {
                    if additive { self.rest[bone].plus(&local) } else { local }.matrix()
                };
                let (played, exact) = (matrix(played), matrix(truth.exact[bone]));
                models[bone] = match self.armature.bones()[bone].parent {
                    Some(parent) => (models[parent].0 * played, models[parent].1 * exact),
                    None => (played, exact),
                };
                self.metric.squared_error(bone, &models[bone].0, &models[bone].1)
                    <= allowed * allowed
            })
        }
    }

    /// One keyed channel as the kernel would give it.
    #[inline]
    fn lerp(&self, number: u32, from: &Trs, to: &Trs, u: f64) -> DVec4 {
        let pair = self.channels.pair_of(number);
        let property = self.channels.keyed[number as usize].property;
        let (from, to) = (property.of(from), property.of(to));
        let to = pair.stored(to * sign_between(property, from, to));
        let from = pair.stored(from);
        from + (to - from) * u
    }
}

/// Neighbouring frames agree in sign, so that the kernel's plain lerp takes the short arc. Near a
/// half turn rounding could decide the sign, so the error test and the writer both take it from
/// unrounded values.
#[inline]
fn sign_between(property: Property, from: DVec4, to: DVec4) -> f64 {
    if property == Property::Rotation && from.dot(to) < 0.0 { -1.0 } else { 1.0 }
}
