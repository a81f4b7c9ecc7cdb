//! Animations, whose keys are differences from the bind pose, to clips, whose keys replace it.

use std::collections::HashMap;
use std::sync::Arc;

use super::skeleton::{Animation, Base};
use crate::asset::armature::Track;
use crate::asset::import::context::Context;
use crate::support::error::{ensure, error, warning};
use crate::support::math::Trs;
use crate::{Armature, Clip, Curve, Interpolation, Result, Transform};

type Keys = [(f64, Transform)];

/// One file's animations as clips for `armature`.
pub(super) fn absolute(
    animations: &[Animation],
    link_scale: f64,
    armature: &Armature,
    context: &mut Context,
) -> Result<Vec<Clip>> {
    context.budget.spend_on_clips(animations.len(), armature.bones().len())?;
    let by_name: HashMap<_, _> = animations.iter().map(|each| (each.name.as_str(), each)).collect();
    let clip = |animation: &Animation| {
        let Animation { name, length, .. } = animation;
        let base = base(animation, &by_name)?;
        let mut clip = Clip::new(name, *length);
        for (&handle, keys) in &animation.tracks {
            let Some(bone) = armature.bones().get(handle) else {
                context.warn(warning!(
                    Malformed,
                    "tracks for bone {handle} are left out: there is none"
                ));
                continue;
            };
            let valid = keys.iter().all(|(_, key)| key.is_valid());
            ensure!(valid, InvalidKeys, "clip \"{name}\" has a zero quaternion for bone {handle}");
            let base = base.and_then(|(base, time)| Some(sample(base.tracks.get(&handle)?, time)));
            let bind = Trs::from(bone.rest);
            let base = base.unwrap_or(Trs::IDENTITY);
            let pose = |key: Trs| {
                bind.plus(&Trs {
                    translation: (key.translation - base.translation) * link_scale,
                    rotation: base.rotation.conjugate() * key.rotation,
                    scale: 1.0 + (key.scale / base.scale - 1.0) * link_scale,
                })
            };
            // OGRE never gets past the first key that is at the end.
            let reached = keys.len().min(keys.partition_point(|&(time, _)| time < *length) + 1);
            clip.tracks.insert(handle, track(&keys[..reached], pose));
        }
        Ok(clip)
    };
    animations.iter().map(clip).collect()
}

/// The animation, and the time in it, whose pose is taken away from this one's keys.
fn base<'a>(
    animation: &'a Animation,
    by_name: &HashMap<&str, &'a Animation>,
) -> Result<Option<(&'a Animation, f64)>> {
    let Some(Base { animation: name, time }) = &animation.base else { return Ok(None) };
    let base = if name.is_empty() { Some(&animation) } else { by_name.get(name.as_str()) };
    let missing = || {
        error!(UnknownName, "clip \"{}\" is based on \"{name}\", which is not here", animation.name)
    };
    Ok(Some((base.ok_or_else(missing)?, *time)))
}

fn sample(keys: &Keys, time: f64) -> Trs {
    let next = keys.partition_point(|&(key, _)| key < time);
    let ((start, from), (end, to)) = (keys[next.max(1) - 1], keys[next.min(keys.len() - 1)]);
    let u = if start < end { (time - start) / (end - start) } else { 0.0 };
    Trs::from(from).lerp(&to.into(), u)
}

fn track(keys: &Keys, pose: impl Fn(Trs) -> Trs) -> Track {
    let times: Arc<[f64]> = keys.iter().map(|&(time, _)| time).collect();
    let poses: Vec<_> = keys.iter().map(|&(_, key)| pose(key.into()).narrow()).collect();
    let nlerp = Interpolation::Nlerp;
    let poses = || poses.iter();
    Track {
        translation: Some(Curve::shortest(
            nlerp,
            &times,
            poses().map(Transform::translation).collect(),
        )),
        rotation: Some(Curve::shortest(nlerp, &times, poses().map(Transform::rotation).collect())),
        scale: Some(Curve::shortest(nlerp, &times, poses().map(Transform::scale).collect())),
    }
}
