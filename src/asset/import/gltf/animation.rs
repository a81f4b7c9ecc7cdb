//! Animations to clips.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::accessors::Accessors;
use super::document::{Animation, Channel, Sampler, Target, item, required, unknown};
use crate::support::error::{ensure, warning};
use crate::{Clip, Curve, Error, Interpolation, Result};

pub(super) fn clip(name: &str, animation: &Animation, accessors: &mut Accessors) -> Result<Clip> {
    let about = |index| move |e: Error| e.about(format_args!("channel {index}"));
    let mut keyed = Vec::new();
    for (index, channel) in animation.channels.iter().enumerate() {
        let Some(place) = channel.target.place() else { continue };
        let (sampler, times) = keys(channel, animation, accessors).map_err(about(index))?;
        keyed.push((index, place, sampler, times));
    }
    // glTF has no times before 0, but Blender writes them for frames before its timeline's start.
    let start = keyed.iter().map(|(.., times)| times[0]).fold(0.0, f64::min);
    // A channel that moves no bone still counts towards the clip's length.
    let end = keyed.iter().map(|(.., times)| times[times.len() - 1]).fold(start, f64::max);

    let mut shifted = BTreeMap::new();
    keyed.iter().try_fold(Clip::new(name, end - start), |clip, (index, place, sampler, times)| {
        let times = shifted.entry(times.as_ptr()).or_insert_with(|| match start {
            0.0 => times.clone(),
            _ => times.iter().map(|time| time - start).collect(),
        });
        with_channel(clip, *place, sampler, times, accessors).map_err(about(*index))
    })
}

fn keys<'a>(
    channel: &Channel,
    animation: &'a Animation,
    accessors: &mut Accessors,
) -> Result<(&'a Sampler, Arc<[f64]>)> {
    let sampler = item(&animation.samplers, "sampler", required(channel.sampler.0, "sampler")?)?;
    Ok((sampler, accessors.times(required(sampler.input.0, "input")?)?))
}

fn with_channel(
    clip: Clip,
    place: (Option<usize>, &str),
    sampler: &Sampler,
    times: &Arc<[f64]>,
    accessors: &mut Accessors,
) -> Result<Clip> {
    Ok(match place {
        (Some(node), "translation") => {
            clip.with_translation(node, curve(sampler, times, accessors)?)
        }
        (Some(node), "rotation") => clip.with_rotation(node, curve(sampler, times, accessors)?),
        (Some(node), "scale") => clip.with_scale(node, curve(sampler, times, accessors)?),
        (Some(_), "weights") => clip,
        (_, path) => {
            accessors.context.warn(warning!(
                Unsupported,
                "channels for \"{path}\" are left out: they move no bone"
            ));
            clip
        }
    })
}

impl Target {
    /// The node whose translation, rotation or scale it is.
    pub fn moved_node(&self) -> Option<usize> {
        self.place().filter(|(_, path)| ["translation", "rotation", "scale"].contains(path))?.0
    }

    pub fn is_morph(&self) -> bool {
        matches!(self.place(), Some((Some(_), "weights")))
    }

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
