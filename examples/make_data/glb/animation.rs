//! A clip as a glTF animation, with channels for the bones and the morph weights that it moves.

use glam::DQuat;
use serde_json::{Value, json};

use super::buffer::Buffer;
use super::part::Part;
use crate::motion::Loop;
use crate::skeleton::Skeleton;

/// A channel and its sampler. The times and the values are accessors.
struct Curve {
    node: usize,
    path: &'static str,
    times: usize,
    values: usize,
}

pub fn animation(buffer: &mut Buffer, skeleton: &Skeleton, parts: &[Part], clip: &Loop) -> Value {
    let mut curves = bone_curves(buffer, skeleton, clip);
    curves.extend(weight_curves(buffer, skeleton, parts, clip));
    let curves =
        curves.into_iter().enumerate().map(|(sampler, Curve { node, path, times, values })| {
            let channel = json!({ "sampler": sampler, "target": { "node": node, "path": path } });
            (channel, json!({ "input": times, "output": values }))
        });
    let (channels, samplers): (Vec<_>, Vec<_>) = curves.unzip();
    json!({ "name": clip.name, "channels": channels, "samplers": samplers })
}

fn bone_curves(buffer: &mut Buffer, skeleton: &Skeleton, clip: &Loop) -> Vec<Curve> {
    let keys = clip.keys(skeleton);
    if keys.iter().all(|(_, pose)| pose.bones_are_at_rest()) {
        return Vec::new();
    }
    let times = buffer.bounded("SCALAR", keys.iter().map(|&(time, _)| [time]));
    let values = buffer.floats("VEC3", keys.iter().map(|(_, pose)| pose.root.to_array()));
    let mut curves = vec![Curve { node: 0, path: "translation", times, values }];
    for bone in 0..skeleton.bones.len() {
        let rotations = || keys.iter().map(|(_, pose)| pose.rotations[bone].normalize());
        if rotations().any(|rotation| rotation != DQuat::IDENTITY) {
            let values = buffer.floats("VEC4", rotations().map(|rotation| rotation.to_array()));
            curves.push(Curve { node: bone, path: "rotation", times, values });
        }
    }
    curves
}

/// All parts share their key times, so a morph has the same curve on each part that it moves.
fn weight_curves(
    buffer: &mut Buffer,
    skeleton: &Skeleton,
    parts: &[Part],
    clip: &Loop,
) -> Vec<Curve> {
    let keys = clip.weight_keys(skeleton);
    let mut shared_times = None;
    let mut curves = Vec::new();
    for (node, part) in (skeleton.bones.len()..).zip(parts) {
        let weights =
            || keys.iter().flat_map(|(_, pose)| part.morphs.iter().map(|name| pose.weight(name)));
        if weights().any(|weight| weight != 0.0) {
            let times = *shared_times.get_or_insert_with(|| {
                buffer.bounded("SCALAR", keys.iter().map(|&(time, _)| [time]))
            });
            let values = buffer.floats("SCALAR", weights().map(|weight| [weight]));
            curves.push(Curve { node, path: "weights", times, values });
        }
    }
    curves
}
