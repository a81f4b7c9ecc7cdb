//! Which of the bones' channels need keys.
//!
//! Exporters key everything and leave noise in it. A channel that no clip moves by enough to
//! matter is stored once, which shortens every frame and the work of sampling it.

use std::cmp::Reverse;

use glam::{DQuat, DVec3};

use super::{ErrorMetric, Palette};
use crate::character::{BoneChannels, Channel, Channels, Extent, Property};
use crate::support::math::{Trs, angle_between, unit};
use crate::{Armature, Curve, Interpolation};

/// The fraction of the tolerance that freezing channels may use, down any chain of bones.
const FREEZING_FRACTION: f64 = 0.5;

impl Channels {
    pub(super) fn choose(
        armature: &Armature,
        extent: &Extent,
        metric: &ErrorMetric,
        palette: &Palette,
        last_lod: &[usize],
    ) -> Self {
        let bones = armature.bones();
        let mut rest: Vec<Trs> = bones.iter().map(|bone| bone.rest.into()).collect();
        let deviations = max_deviations(armature);
        let levers = extent.levers(armature, metric);
        let (mut keyed, mut frozen) = (Vec::new(), Vec::new());
        let mut left = vec![0.0; bones.len()];
        for &bone in armature.parents_first() {
            let parent = bones[bone].parent;
            left[bone] = parent.map_or(metric.tolerance * FREEZING_FRACTION, |parent| left[parent]);
            let mut afford = |error: f64| {
                let affordable = error <= left[bone];
                left[bone] -= if affordable { error } else { 0.0 };
                affordable
            };
            let [shift, turn, scaling] = deviations[bone];
            let per_scale = levers[bone] / extent.own_scale(bone);
            for (property, deviation, lever) in [
                (Property::Translation, shift, extent.scale_at(parent)),
                (Property::Rotation, turn, levers[bone]),
                (Property::Scale, scaling, per_scale),
            ] {
                let freeze = deviation == 0.0 || afford(deviation * lever);
                let list = if freeze { &mut frozen } else { &mut keyed };
                list.push(Channel { bone: bone as u32, property });
            }
            // A scale of exactly 1 is skipped by the sweep.
            let off_one = (rest[bone].scale - 1.0).abs().max_element();
            if off_one < 1e-4 && afford(off_one * per_scale) {
                rest[bone].scale = DVec3::ONE;
            }
        }

        keyed.sort_by_key(|it| {
            (Reverse(last_lod[it.bone as usize]), it.property != Property::Rotation)
        });
        if keyed.len() % 2 == 1 {
            keyed.push(keyed[keyed.len() - 1]);
        }
        let all: Vec<_> = keyed.iter().chain(&frozen).collect();
        let mut of_bone = vec![BoneChannels::default(); bones.len()];
        for (number, channel) in all.iter().enumerate() {
            *of_bone[channel.bone as usize].number_mut(channel.property) = number as u32;
        }
        let scales_evenly = |bone: usize| {
            let is_keyed = (of_bone[bone].scale as usize) < keyed.len();
            let scale = rest[bone].scale;
            !is_keyed && scale == DVec3::splat(scale.x)
        };
        let alignments = palette.alignments(armature, scales_evenly);
        let rest =
            Vec::from_iter(alignments.iter().zip(&rest).map(|(it, rest)| it.align(rest, false)));
        let rest = all.iter().map(|channel| channel.property.of(&rest[channel.bone as usize]));
        let rest = rest.map(|value| value.as_vec4().into()).collect();
        let mut channels = Self { keyed, pairs: Vec::new(), of_bone, rest, alignments };
        channels.pack(false);
        channels
    }
}

/// How far any clip takes each bone's translation, rotation and scale from their unkeyed values.
pub(super) fn max_deviations(armature: &Armature) -> Vec<[f64; 3]> {
    let mut deviations = vec![[0.0_f64; 3]; armature.bones().len()];
    for clip in armature.clips() {
        for (&bone, track) in &clip.tracks {
            let unkeyed = clip.unkeyed(&armature.bones()[bone]);
            let distance = |curve: &Option<Curve<3>>, from: DVec3| {
                let hull = curve.iter().flat_map(Curve::hull);
                hull.map(|point| from.distance(point.into())).fold(0.0, f64::max)
            };
            let [shift, turn, scaling] = &mut deviations[bone];
            *shift = shift.max(distance(&track.translation, unkeyed.translation));
            *turn = turn.max(track.rotation.as_ref().map_or(0.0, |c| angle(c, unkeyed.rotation)));
            // An additive scale is a factor.
            let unit = if clip.additive {
                Trs::from(armature.bones()[bone].rest).scale
            } else {
                DVec3::ONE
            };
            *scaling =
                scaling.max(distance(&track.scale, unkeyed.scale) * unit.abs().max_element());
        }
    }
    deviations
}

/// The most that a curve turns from `from`.
pub(super) fn angle(curve: &Curve<4>, from: DQuat) -> f64 {
    // A cubic does not take the short way, so between opposite signs it can point anywhere.
    let cubic = curve.interpolation == Interpolation::Cubic;
    let first = DQuat::from_array(curve.key(0));
    let angle_to = |point| match DQuat::from_array(point) {
        point if cubic && point.dot(first) <= 0.0 => f64::INFINITY,
        point => angle_between(from, unit(point)),
    };
    curve.hull().map(angle_to).fold(0.0, f64::max)
}
