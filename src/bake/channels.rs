//! Which of the bones' channels need keys.
//!
//! Exporters key everything and leave noise in it. A channel that no clip moves by enough to
//! matter is stored once, which shortens every frame and the work of sampling it.

use std::cmp::Reverse;

use glam::{DQuat, DVec3, DVec4};

use super::{Extent, Metric, Pair, Segment};
use crate::math::{Trs, angle_between, unit};
use crate::{Armature, Curve, Interpolation};

/// The share of the tolerance that freezing channels may use, down any chain of bones.
const FREEZING_SHARE: f64 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Property {
    Translation,
    Rotation,
    Scale,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Channel {
    pub bone: u32,
    pub property: Property,
}

/// The numbers of one bone's three channels.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct BoneChannels {
    pub translation: u32,
    pub rotation: u32,
    pub scale: u32,
}

/// Every channel has a number and four floats. The keyed ones come first, so a frame is a prefix
/// of the numbers, and those of coarser levels of detail first among them, so a level is too.
#[derive(Debug)]
pub(crate) struct Channels {
    /// What each keyed channel is. The last is repeated if need be, to make whole pairs.
    pub keyed: Vec<Channel>,
    /// How they are stored.
    pub pairs: Vec<Pair>,
    pub of_bone: Vec<BoneChannels>,
    /// Every channel's rest value, by number.
    pub rest: Vec<[f32; 4]>,
}

impl Property {
    /// The value in the pose that changes nothing.
    #[inline]
    pub fn identity(self) -> [f32; 4] {
        self.of(&Trs::IDENTITY).as_vec4().into()
    }

    #[inline]
    pub fn of(self, pose: &Trs) -> DVec4 {
        match self {
            Self::Translation => pose.translation.extend(0.0),
            Self::Rotation => pose.rotation.into(),
            Self::Scale => pose.scale.extend(0.0),
        }
    }
}

impl Channels {
    pub(super) fn choose(
        armature: &Armature,
        extent: &Extent,
        metric: &Metric,
        last_level: &[usize],
    ) -> Self {
        let bones = armature.bones();
        let mut rest: Vec<Trs> = bones.iter().map(|bone| bone.rest.into()).collect();
        let strays = strays(armature);
        let levers = extent.levers(armature, metric);
        let (mut keyed, mut frozen) = (Vec::new(), Vec::new());
        let mut left = vec![0.0; bones.len()];
        for &bone in armature.parents_first() {
            let parent = bones[bone].parent;
            left[bone] = parent.map_or(metric.tolerance * FREEZING_SHARE, |parent| left[parent]);
            let mut afford = |error: f64| {
                let affordable = error <= left[bone];
                left[bone] -= if affordable { error } else { 0.0 };
                affordable
            };
            let [shift, turn, stretch] = strays[bone];
            let per_scale = levers[bone] / extent.own_scale(bone);
            for (property, stray, lever) in [
                (Property::Translation, shift, extent.scale_at(parent)),
                (Property::Rotation, turn, levers[bone]),
                (Property::Scale, stretch, per_scale),
            ] {
                let freeze = stray == 0.0 || afford(stray * lever);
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
            (Reverse(last_level[it.bone as usize]), it.property != Property::Rotation)
        });
        if keyed.len() % 2 == 1 {
            keyed.push(keyed[keyed.len() - 1]);
        }
        let all: Vec<_> = keyed.iter().chain(&frozen).collect();
        let mut of_bone = vec![BoneChannels::default(); bones.len()];
        for (number, channel) in all.iter().enumerate() {
            let numbers = &mut of_bone[channel.bone as usize];
            *match channel.property {
                Property::Translation => &mut numbers.translation,
                Property::Rotation => &mut numbers.rotation,
                Property::Scale => &mut numbers.scale,
            } = number as u32;
        }
        let rest = all.iter().map(|channel| channel.property.of(&rest[channel.bone as usize]));
        let rest = rest.map(|value| value.as_vec4().into()).collect();
        let mut channels = Self { keyed, pairs: Vec::new(), of_bone, rest };
        channels.pack(false);
        channels
    }

    /// Lays out a frame, with rotations in 16 bits or in 32.
    pub(super) fn pack(&mut self, narrow: bool) {
        self.pairs.clear();
        for channels in self.keyed.chunks(2) {
            let narrow = narrow && channels.iter().all(|it| it.property == Property::Rotation);
            self.pairs.push(Pair { first_chunk: self.frame_chunks() as u32, narrow });
        }
    }

    pub(super) fn frame_chunks(&self) -> usize {
        self.pairs.last().map_or(0, |pair| pair.end() as usize)
    }

    #[inline]
    pub(super) fn pair_of(&self, number: u32) -> Pair {
        self.pairs[number as usize / 2]
    }

    #[inline]
    pub fn is_keyed(&self, number: u32) -> bool {
        (number as usize) < self.keyed.len()
    }

    /// A bone's pose in a segment of baked frames, in scalar `f64`.
    #[inline]
    pub fn sample(&self, bone: usize, segment: &Segment<'_>, additive: bool) -> Trs {
        self.pose(bone, additive, |number| {
            segment.channel(self.pair_of(number), number as usize % 2)
        })
    }

    /// A bone's pose as playback gives it, from the values of its keyed channels.
    #[inline]
    pub(super) fn pose(&self, bone: usize, additive: bool, keyed: impl Fn(u32) -> DVec4) -> Trs {
        self.of_bone[bone].pose(|number, property| match self.is_keyed(number) {
            true => keyed(number),
            false if additive => property.of(&Trs::IDENTITY),
            false => self.rest[number as usize].map(f64::from).into(),
        })
    }
}

impl BoneChannels {
    /// The pose made of each channel's `value`.
    #[inline]
    pub fn pose(self, value: impl Fn(u32, Property) -> DVec4) -> Trs {
        Trs {
            translation: value(self.translation, Property::Translation).truncate(),
            rotation: unit(DQuat::from_vec4(value(self.rotation, Property::Rotation))),
            scale: value(self.scale, Property::Scale).truncate(),
        }
    }

    pub fn each(self) -> [(u32, Property); 3] {
        [
            (self.translation, Property::Translation),
            (self.rotation, Property::Rotation),
            (self.scale, Property::Scale),
        ]
    }
}

/// How far any clip takes each bone's translation, rotation and scale from their unkeyed values.
fn strays(armature: &Armature) -> Vec<[f64; 3]> {
    let mut strays = vec![[0.0_f64; 3]; armature.bones().len()];
    for clip in armature.clips() {
        for (&bone, track) in &clip.tracks {
            let unkeyed = clip.unkeyed(&armature.bones()[bone]);
            let distance = |curve: &Option<Curve<3>>, from: DVec3| {
                let hull = curve.iter().flat_map(Curve::hull);
                hull.map(|point| from.distance(point.into())).fold(0.0, f64::max)
            };
            let [shift, turn, stretch] = &mut strays[bone];
            *shift = shift.max(distance(&track.translation, unkeyed.translation));
            *turn = turn.max(track.rotation.as_ref().map_or(0.0, |c| angle(c, unkeyed.rotation)));
            // An additive scale is a factor.
            let unit = if clip.additive {
                Trs::from(armature.bones()[bone].rest).scale
            } else {
                DVec3::ONE
            };
            *stretch =
                stretch.max(distance(&track.scale, unkeyed.scale) * unit.abs().max_element());
        }
    }
    strays
}

fn angle(curve: &Curve<4>, from: DQuat) -> f64 {
    // A cubic does not take the short way, so between opposite signs it can point anywhere.
    let cubic = curve.interpolation == Interpolation::Cubic;
    let first = DQuat::from_array(curve.key(0));
    let angle_to = |point| match DQuat::from_array(point) {
        point if cubic && point.dot(first) <= 0.0 => f64::INFINITY,
        point => angle_between(from, unit(point)),
    };
    curve.hull().map(angle_to).fold(0.0, f64::max)
}
