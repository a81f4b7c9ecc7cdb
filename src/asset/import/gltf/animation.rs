//! Animations to clips.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::accessors::Accessors;
use super::document::{Animation, Channel, Sampler, Target, item, required, unknown};
use super::morphs::NodeMorphs;
use crate::support::error::{ensure, warning};
use crate::{Clip, Curve, Error, Interpolation, Result};

const CURVE_BYTES: usize = 128;

pub(super) fn clip(
    name: &str,
    animation: &Animation,
    morphs: &NodeMorphs,
    accessors: &mut Accessors,
) -> Result<Clip> {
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
        with_channel(clip, *place, (sampler, times), morphs, accessors).map_err(about(*index))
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
    (sampler, times): (&Sampler, &Arc<[f64]>),
    morphs: &NodeMorphs,
    accessors: &mut Accessors,
) -> Result<Clip> {
    Ok(match place {
        (Some(node), "translation") => {
            clip.with_translation(node, curve(sampler, times, accessors)?)
        }
        (Some(node), "rotation") => clip.with_rotation(node, curve(sampler, times, accessors)?),
        (Some(node), "scale") => clip.with_scale(node, curve(sampler, times, accessors)?),
        // Exporters key the weights of nodes that have no morph targets.
        (Some(node), "weights") if !morphs.contains_key(&node) => clip,
        (node, path) => match node.and_then(|it| keyed_morphs(morphs.get(&it)?.clone(), path)) {
            Some(numbers) => {
                let curves = curves(sampler, times, numbers.len(), accessors)?;
                numbers
                    .zip(curves)
                    .fold(clip, |clip, (number, curve)| clip.with_float(number, curve))
            }
            None => {
                accessors.context.warn(warning!(
                    Unsupported,
                    "channels for \"{path}\" are left out: they move no bone"
                ));
                clip
            }
        },
    })
}

/// A channel keys all of a node's morphs, unless it is a pointer to one of them.
fn keyed_morphs(mut of_node: Range<usize>, path: &str) -> Option<Range<usize>> {
    if path == "weights" {
        return Some(of_node);
    }
    let number = of_node.nth(path.strip_prefix("weights/")?.parse().ok()?)?;
    Some(number..number + 1)
}

impl Target {
    /// The node whose translation, rotation or scale it is.
    pub fn moved_node(&self) -> Option<usize> {
        self.place().filter(|(_, path)| ["translation", "rotation", "scale"].contains(path))?.0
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
    Ok(curves(sampler, times, 1, accessors)?.remove(0))
}

/// The `count` curves whose values take turns in a sampler's output.
fn curves<const N: usize>(
    sampler: &Sampler,
    times: &Arc<[f64]>,
    count: usize,
    accessors: &mut Accessors,
) -> Result<Vec<Curve<N>>> {
    let (interpolation, values_per_key) = match sampler.interpolation.as_deref() {
        None | Some("LINEAR") => (Interpolation::Linear, 1),
        Some("STEP") => (Interpolation::Step, 1),
        Some("CUBICSPLINE") => (Interpolation::Cubic, 3),
        _ => return Err(unknown("interpolation")),
    };
    let output = required(sampler.output.0, "output")?;
    let (keys, values) = (times.len(), accessors.count(output)?);
    let needed = keys.saturating_mul(values_per_key * count);
    ensure!(values == needed, InvalidKeys, "{keys} keys need {needed} values, not {values}");
    let values = accessors.keys(output, values)?;
    let times = match interpolation {
        Interpolation::Step => &times.iter().map(|&time| earliest_that_rounds_to(time)).collect(),
        _ => times,
    };
    let curve = |values| Curve::shortest(interpolation, times, values);
    if count == 1 {
        return Ok(vec![curve(values)]);
    }
    // A curve takes far more memory than the one key that it may have.
    accessors.context.budget.spend_bytes(count * CURVE_BYTES)?;
    let own = |first: usize| values[first..].iter().step_by(count).copied().collect();
    Ok((0..count).map(own).map(curve).collect())
}

/// The file's `f32` for 0.1 s is a little over 0.1, but a step there is due when a clock reads 0.1.
fn earliest_that_rounds_to(time: f64) -> f64 {
    if time > 0.0 { time.midpoint((time as f32).next_down().into()) } else { time }
}
