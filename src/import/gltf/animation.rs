//! Animations to clips.

use gltf_json::animation::{self, Property, Sampler};

use super::accessors::Accessors;
use super::document::{Animation, Channel, item, known};
use crate::error::ensure;
use crate::{Clip, Curve, Interpolation, Result};

pub(super) fn clip(name: &str, animation: &Animation, accessors: &mut Accessors) -> Result<Clip> {
    let mut channels = animation.channels.iter().enumerate();
    channels.try_fold(Clip::new(name, 0.0), |clip, (index, channel)| {
        with_channel(clip, channel, &animation.samplers, accessors)
            .map_err(|e| e.about(format_args!("channel {index}")))
    })
}

fn with_channel(
    mut clip: Clip,
    channel: &Channel,
    samplers: &[Sampler],
    accessors: &mut Accessors,
) -> Result<Clip> {
    let Some(node) = channel.target.node else { return Ok(clip) };
    let sampler = item(samplers, "sampler", channel.sampler)?;
    let times = accessors.times(sampler.input.value())?;
    clip.duration = clip.duration.max(times[times.len() - 1]);
    Ok(match known(&channel.target.path, "path")? {
        Property::Translation => clip.with_translation(node, curve(sampler, accessors)?),
        Property::Rotation => clip.with_rotation(node, curve(sampler, accessors)?),
        Property::Scale => clip.with_scale(node, curve(sampler, accessors)?),
        // They move no bone, but may outlast the channels that do.
        Property::MorphTargetWeights => clip,
    })
}

fn curve<const N: usize>(sampler: &Sampler, accessors: &mut Accessors) -> Result<Curve<N>> {
    let (interpolation, values_per_key) = match known(&sampler.interpolation, "interpolation")? {
        animation::Interpolation::Step => (Interpolation::Step, 1),
        animation::Interpolation::Linear => (Interpolation::Linear, 1),
        animation::Interpolation::CubicSpline => (Interpolation::Cubic, 3),
    };
    let mut times = accessors.times(sampler.input.value())?;
    let (keys, values) = (times.len(), accessors.count(sampler.output.value())?);
    let needed = keys * values_per_key;
    ensure!(values == needed, InvalidKeys, "{keys} keys need {needed} values, not {values}");
    let values = accessors.read(sampler.output.value(), values)?;
    if interpolation == Interpolation::Step {
        times = times.iter().map(|&time| earliest_that_rounds_to(time)).collect();
    }
    Ok(Curve::shortest(interpolation, &times, values))
}

/// The file's `f32` for 0.1 s is a little over 0.1, but a step there is due when a clock reads 0.1.
fn earliest_that_rounds_to(time: f64) -> f64 {
    if time > 0.0 { time.midpoint((time as f32).next_down().into()) } else { time }
}
