use std::collections::BTreeMap;

use glam::{DQuat, DVec3};

use crate::asset::armature::Track;
use crate::character::KeySide;
use crate::support::error::ensure;
use crate::support::math::Trs;
use crate::{Armature, Curve, Result};

impl Armature {
    /// Converts a clip into its difference from a reference pose, for use in an [additive
    /// layer](crate::Layer::additive).
    ///
    /// `reference` is a clip's name and a time in that clip in seconds, or `None` for the rest
    /// pose. Adding the result to the reference pose at full weight reproduces the original clip.
    /// The clip loses its root motion and its foot contacts.
    ///
    /// # Errors
    /// - `UnknownName` if either clip does not exist.
    /// - `InvalidArgument` if either clip is already additive, the time is outside the reference
    ///   clip, or a bone's scale is zero in the reference pose but not in the clip.
    pub fn make_additive(&mut self, clip: &str, reference: Option<(&str, f64)>) -> Result<()> {
        let absolute = |name: &str| {
            let index = self.clip_index(name)?;
            ensure!(!self.clips[index].additive, InvalidArgument, "clip \"{name}\" is additive");
            Ok(index)
        };
        let index = absolute(clip)?;
        let reference = reference.map(|(name, time)| {
            let clip = &self.clips[absolute(name)?];
            let within = (0.0..=clip.duration).contains(&time);
            ensure!(within, InvalidArgument, "clip \"{name}\" has no pose at {time} s");
            Ok((clip, time))
        });
        let reference = reference.transpose()?;

        let mut tracks = BTreeMap::new();
        for (number, bone) in self.bones.iter().enumerate() {
            let rest = Trs::from(bone.rest);
            let base = reference.map_or(rest, |(clip, time)| {
                clip.sample(&self.bones, number, time, KeySide::After)
            });
            let track = self.clips[index].tracks.get(&number);
            if track.is_none() && base == rest {
                continue;
            }
            let track = difference(track.cloned().unwrap_or_default(), &rest, &base);
            ensure!(
                track.check().is_ok(),
                InvalidArgument,
                "bone \"{}\" has a scale of {} in the reference pose, so no factor gives clip \"{clip}\"'s",
                bone.name,
                base.scale
            );
            tracks.insert(number, track);
        }
        let floats = self.floats.iter().enumerate().filter_map(|(number, channel)| {
            let default = f64::from(channel.default);
            let base = reference.map_or(default, |(clip, time)| {
                clip.sample_float(&self.floats, number, time, KeySide::After)
            });
            let unkeyed = || (base != default).then(|| Curve::constant([channel.default]));
            let curve = self.clips[index].floats.get(&number).cloned().or_else(unkeyed)?;
            Some((number, curve.mapped(|[it], tangent| [if tangent { it } else { it - base }])))
        });
        let floats = floats.collect();
        let clip = &mut self.clips[index];
        clip.floats = floats;
        clip.tracks = tracks;
        clip.additive = true;
        clip.motion = None;
        clip.contacts.clear();
        Ok(())
    }
}

/// Each step here is linear, so changing the keys changes the whole curve exactly.
fn difference(track: Track, rest: &Trs, base: &Trs) -> Track {
    let rest = rest.narrow();
    let translation = track.translation.unwrap_or_else(|| Curve::constant(rest.translation()));
    let rotation = track.rotation.unwrap_or_else(|| Curve::constant(rest.rotation()));
    let scale = track.scale.unwrap_or_else(|| Curve::constant(rest.scale()));
    let factor = |value: f64, of: f64, tangent: bool| {
        if value == of && !tangent {
            1.0
        } else if value == 0.0 {
            0.0
        } else {
            value / of
        }
    };
    Track {
        translation: Some(translation.mapped(|value, tangent| match tangent {
            true => value,
            false => (DVec3::from(value) - base.translation).into(),
        })),
        rotation: Some(
            rotation.mapped(|q, _| (base.rotation.conjugate() * DQuat::from_array(q)).into()),
        ),
        scale: Some(
            scale.mapped(|value, tangent| {
                [0, 1, 2].map(|i| factor(value[i], base.scale[i], tangent))
            }),
        ),
    }
}
