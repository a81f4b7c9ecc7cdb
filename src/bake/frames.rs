//! Choosing a clip's frames: every key time, and as many between as the tolerance needs.

use glam::{DAffine3, DVec4};

use super::timeline::{Pair, Timeline};
use super::{Channels, Metric, Property};
use crate::armature::{Side, subdivide};
use crate::error::{ensure, error};
use crate::math::Trs;
use crate::{Armature, Clip, Result};

/// The error between two probes of a segment can be a little above the error at either.
const MARGIN: f64 = 0.9;

/// The bytes that a bake may still use.
pub(super) struct Budget {
    total: usize,
    left: usize,
    /// For frames beyond twice a clip's own. Each costs a whole pose, to bound the time as well.
    left_for_refining: usize,
}

impl Budget {
    pub fn new(total: usize) -> Self {
        Self { total, left: total, left_for_refining: total / 32 }
    }
}

pub(super) struct FrameBaker<'a> {
    armature: &'a Armature,
    channels: &'a Channels,
    rest: Vec<Trs>,
    metric: &'a Metric,
}

impl<'a> FrameBaker<'a> {
    pub fn new(armature: &'a Armature, channels: &'a Channels, metric: &'a Metric) -> Self {
        let rest = armature.bones().iter().map(|bone| bone.rest.into()).collect();
        Self { armature, channels, rest, metric }
    }

    pub fn bake(&self, clip: &Clip, budget: &mut Budget) -> Result<Timeline> {
        let keyed = &self.channels.keyed;
        let frame_bytes = Timeline::frame_bytes(keyed.len() / 2);
        let pose_bytes = frame_bytes.max(self.rest.len() * size_of::<[f32; 4]>());
        let breaks = clip.key_times(clip.tracks.values());
        let total = budget.total;
        let over_budget = |frames: usize| {
            error!(
                LimitExceeded,
                "{frames} frames of {frame_bytes} bytes go over the memory budget of {total} bytes"
            )
        };
        if breaks.len().saturating_mul(pose_bytes) > budget.left {
            return Err(over_budget(breaks.len()));
        }

        let mut unkeyed = self.rest.clone();
        if clip.additive {
            unkeyed.fill(Trs::IDENTITY);
        }
        let exact = |time: f64, side: Side| {
            let mut pose = unkeyed.clone();
            for (&bone, track) in &clip.tracks {
                pose[bone] = track.sample(&unkeyed[bone], time, side);
            }
            pose
        };
        let mut models = vec![[DAffine3::IDENTITY; 2]; self.rest.len()];
        let fits = |from: &Vec<Trs>, to: &Vec<Trs>, u: f64, truth: &Vec<Trs>| {
            self.fits(clip.additive, |bone| from[bone].lerp(&to[bone], u), truth, &mut models)
        };

        let mut times = Vec::with_capacity(breaks.len());
        let mut values: Vec<Pair> = Vec::with_capacity(breaks.len() * keyed.len() / 2);
        let mut frame = vec![DVec4::ZERO; keyed.len()];
        subdivide(&breaks, exact, fits, |time, pose| {
            times.push(time);
            budget.left =
                budget.left.checked_sub(frame_bytes).ok_or_else(|| over_budget(times.len()))?;
            if times.len() > 2 * breaks.len() {
                ensure!(
                    budget.left_for_refining >= pose_bytes,
                    LimitExceeded,
                    "its curves are too wild to follow near {time} s within the memory budget; \
                     raise the tolerance or the budget"
                );
                budget.left_for_refining -= pose_bytes;
            }
            for (value, channel) in frame.iter_mut().zip(keyed) {
                let next = channel.property.of(&pose[channel.bone as usize]);
                // With neighbours agreeing in sign, the kernel's lerp takes the short way unasked.
                let flip = channel.property == Property::Rotation && value.dot(next) < 0.0;
                *value = if flip { -next } else { next };
            }
            let pairs = frame.as_chunks().0.iter();
            values.extend(pairs.map(|pair: &[DVec4; 2]| Pair(pair.map(|v| v.as_vec4().into()))));
            Ok(())
        })?;
        Ok(Timeline::new(times, values))
    }

    /// Whether playback's pose, given what its keyed channels come to, is near enough the truth.
    fn fits(
        &self,
        additive: bool,
        interpolated: impl Fn(usize) -> Trs,
        truth: &[Trs],
        models: &mut [[DAffine3; 2]],
    ) -> bool {
        self.armature.parents_first().iter().all(|&bone| {
            let pose = interpolated(bone);
            let keyed = |number| self.channels.keyed[number as usize].property.of(&pose);
            let locals = [self.channels.pose(bone, additive, keyed), truth[bone]]
                .map(|local| if additive { self.rest[bone].plus(&local) } else { local }.matrix());
            let [played, exact] = match self.armature.bones()[bone].parent {
                Some(parent) => [0, 1].map(|which| models[parent][which] * locals[which]),
                None => locals,
            };
            models[bone] = [played, exact];

            let allowed = self.metric.tolerance * MARGIN;
            self.metric.squared_error(bone, &played, &exact) <= allowed * allowed
        })
    }
}
