//! Animations to clips.

use std::sync::Arc;

use super::accessors::Accessors;
use super::document::{Animation, Channel, Sampler, Target, item, required, unknown};
use crate::error::ensure;
use crate::import::text::excerpt;
use crate::{Clip, Curve, Interpolation, Result};

pub(super) fn clip(name: &str, animation: &Animation, accessors: &mut Accessors) -> Result<Clip> {
    let mut channels = animation.channels.iter().enumerate();
    channels.try_fold(Clip::new(name, 0.0), |clip, (index, channel)| {
        with_channel(clip, channel, &animation.samplers, accessors)
            .map_err(|e| e.about(format_args!("channel {index}")))
    })
}

/// A channel that moves no bone still counts towards the clip's length.
fn with_channel(
    mut clip: Clip,
    channel: &Channel,
    samplers: &[Sampler],
    accessors: &mut Accessors,
) -> Result<Clip> {
    let Some((node, path)) = channel.target.place() else { return Ok(clip) };
    let sampler = item(samplers, "sampler", required(channel.sampler.0, "sampler")?)?;
    let times = accessors.times(required(sampler.input.0, "input")?)?;
    clip.duration = clip.duration.max(times[times.len() - 1]);
    if times[0] < 0.0 {
        let name = excerpt(&clip.name);
        accessors
            .context
            .warn(format_args!("clip \"{name}\" has keys before 0 s, where it starts"));
    }
    Ok(match (node, path) {
        (Some(node), "translation") => {
            clip.with_translation(node, curve(sampler, &times, accessors)?)
        }
        (Some(node), "rotation") => clip.with_rotation(node, curve(sampler, &times, accessors)?),
        (Some(node), "scale") => clip.with_scale(node, curve(sampler, &times, accessors)?),
        (Some(_), "weights") => clip,
        _ => {
            let warning = format_args!("channels for \"{path}\" are left out: they move no bone");
            accessors.context.warn(warning);
            clip
        }
    })
}

impl Target {
    /// A node and one of its properties, or a pointer to something else. `None` is for an extension
    /// that is not known, whose channels glTF says to ignore.
    fn place(&self) -> Option<(Option<usize>, &str)> {
        let Some(pointer) = &self.extensions.pointer else {
            return self.node.0.map(|node| (Some(node), &*self.path));
        };
        let in_node = pointer.path.strip_prefix("/nodes/").and_then(|rest| rest.split_once('/'));
        let in_node = in_node.and_then(|(node, path)| Some((Some(node.parse().ok()?), path)));
        Some(in_node.unwrap_or((None, &pointer.path)))
    }
}

fn curve<const N: usize>(
    sampler: &Sampler,
    times: &Arc<[f64]>,
    accessors: &mut Accessors,
) -> Result<Curve<N>> {
    let (interpolation, values_per_key) = match sampler.interpolation.as_deref() {
        None | Some("LINEAR") => (Interpolation::Linear, 1),
        Some("STEP") => (Interpolation::Step, 1),
        Some("CUBICSPLINE") => (Interpolation::Cubic, 3),
        _ => return Err(unknown("interpolation")),
    };
    let output = required(sampler.output.0, "output")?;
    let (keys, values) = (times.len(), accessors.count(output)?);
    let needed = keys * values_per_key;
    ensure!(values == needed, InvalidKeys, "{keys} keys need {needed} values, not {values}");
    let values = accessors.keys(output, values)?;
    let times = match interpolation {
        Interpolation::Step => &times.iter().map(|&time| earliest_that_rounds_to(time)).collect(),
        _ => times,
    };
    Ok(Curve::shortest(interpolation, times, values))
}

/// The file's `f32` for 0.1 s is a little over 0.1, but a step there is due when a clock reads 0.1.
fn earliest_that_rounds_to(time: f64) -> f64 {
    if time > 0.0 { time.midpoint((time as f32).next_down().into()) } else { time }
}
