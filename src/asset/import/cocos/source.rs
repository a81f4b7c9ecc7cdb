//! What both forms of the file hold, with the differences between versions taken out.

use std::collections::{BTreeMap, HashMap};
use std::f64::consts::{PI, TAU};

use super::channels::Channels;
use super::easing::Easing;
use crate::asset::import::context::Context;
use crate::support::error::{ensure, error, warning};
use crate::{Bone, Result};

/// An armature as its file has it.
pub(super) struct Source {
    pub name: String,
    pub bones: Vec<SourceBone>,
    pub movements: Vec<Movement>,
}

pub(super) struct SourceBone {
    pub name: String,
    pub parent: Option<usize>,
    /// Its pose under a key that changes nothing.
    pub setup: Channels,
    /// Its displays that are armatures: each one's index and name.
    pub nested: Vec<(u32, String)>,
}

pub(super) struct Movement {
    pub name: String,
    pub frames: f64,
    /// How long the frames take to play, at a speed of 1.
    pub ticks: f64,
    pub speed: f64,
    pub looping: bool,
    /// By bone.
    pub tracks: BTreeMap<usize, Track>,
}

pub(super) struct Track {
    /// At least one.
    pub keys: Vec<Key>,
    /// How far behind it runs when looping, in periods.
    pub delay: f64,
    /// Its period, which need not be its movement's.
    pub ticks: f64,
}

#[derive(Clone)]
pub(super) struct Key {
    pub frame: f64,
    /// The whole local pose.
    pub channels: Channels,
    pub display: Option<u32>,
    /// Of the segment that starts here.
    pub easing: Easing,
    /// Extra clockwise turns in the segment that ends here.
    pub turns: f64,
    /// Empty for none.
    pub event: String,
}

/// Files refer to bones by name.
pub(super) struct BoneNames<'a>(HashMap<&'a str, usize>);

impl<'a> BoneNames<'a> {
    pub fn new(names: impl IntoIterator<Item = &'a str>, context: &mut Context) -> Result<Self> {
        let mut indices = HashMap::new();
        for (index, name) in names.into_iter().enumerate() {
            context.budget.bones.spend(1)?;
            let unique = indices.insert(name, index).is_none();
            ensure!(unique, InvalidHierarchy, "two bones are called \"{name}\"; rename one");
        }
        Ok(Self(indices))
    }

    /// The bone that a `parent` field names.
    pub fn parent(&self, name: Option<&str>) -> Result<Option<usize>> {
        let find = |name| {
            let missing = || error!(InvalidHierarchy, "there is no bone \"{name}\" to be a parent");
            self.0.get(name).copied().ok_or_else(missing)
        };
        name.filter(|name| !name.is_empty()).map(find).transpose()
    }

    /// The bone that a track is for. The runtimes pass over a track whose bone has been deleted.
    pub fn target(&self, name: &str, context: &mut Context) -> Option<usize> {
        let bone = self.0.get(name).copied();
        if bone.is_none() {
            context.warn(warning!(
                Malformed,
                "tracks for bone \"{name}\" are left out: there is none"
            ));
        }
        bone
    }
}

impl Source {
    /// The key that a bone stands at until a movement gives it one.
    fn first_key(&self, bone: usize) -> Option<&Key> {
        self.movements.first()?.tracks.get(&bone)?.keys.first()
    }

    pub fn rest(&self, bone: usize) -> Channels {
        self.first_key(bone).map_or(self.bones[bone].setup, |key| key.channels)
    }

    /// One of our bones for each of the file's, not yet posed.
    pub fn plain_bones(&self) -> impl Iterator<Item = Bone> {
        self.bones.iter().enumerate().map(|(index, bone)| Bone {
            parent: bone.parent,
            node: Some(index),
            display: self.first_key(index).and_then(|key| key.display),
            ..Bone::new(&bone.name)
        })
    }
}

impl Movement {
    pub fn ticks_per_second(&self) -> f64 {
        60.0 * self.speed
    }
}

impl Track {
    /// The track of `keys`, unless there are none.
    pub fn new(mut keys: Vec<Key>, delay: f64, ticks: f64) -> Option<Self> {
        // A whole turn of shear changes no pose, but clips that differ by one would blend badly.
        let whole_turns = (keys.first()?.channels.shear() / TAU).round() * TAU;
        keys.iter_mut().for_each(|key| key.channels.skew.x -= whole_turns);
        Some(Self { keys, delay, ticks })
    }
}

/// For each of `armatures`, the last of `animations` that has its name, as in the runtimes.
pub(super) fn pair_animations<'a, T>(
    armatures: impl IntoIterator<Item = &'a str>,
    animations: impl IntoIterator<Item = (&'a str, T)>,
    context: &mut Context,
) -> Vec<Option<T>> {
    let mut by_name = BTreeMap::new();
    for (name, animation) in animations {
        if by_name.insert(name, animation).is_some() {
            context.warn(warning!(
                Malformed,
                "two animations are called \"{name}\"; the clips of the first are left out"
            ));
        }
    }
    let paired = armatures.into_iter().map(|name| by_name.remove(name)).collect();
    for name in by_name.into_keys() {
        context.warn(warning!(
            Malformed,
            "the clips of animation \"{name}\" are left out: no armature has exactly that name"
        ));
    }
    paired
}

/// The runtimes keep the first in XML, and the last in JSON.
pub(super) fn warn_of_second_track(bone: &str, kept: &str, context: &mut Context) {
    context
        .warn(warning!(Malformed, "a clip has two tracks for bone \"{bone}\"; the {kept} is used"));
}

pub(super) fn warn_of_nested_clip(context: &mut Context) {
    context.warn(warning!(
        Unsupported,
        "keys cannot start a nested armature's clip; play it on that instance"
    ));
}

/// A negative index hides the bone.
pub(super) fn display(index: f64) -> Option<u32> {
    (index >= 0.0).then_some(index as u32)
}

/// For old files, whose keys say how long they last: repeats the last one where it ends.
pub(super) fn close(keys: &mut Vec<Key>, end: f64) {
    let last = keys.last().cloned();
    keys.extend(last.map(|last| Key { frame: end, event: String::new(), ..last }));
}

/// For old files, which keep skews within half a turn of zero: has each segment go the short way.
pub(super) fn unwrap_skews(keys: &mut [Key]) {
    for next in (1..keys.len()).rev() {
        for axis in 0..2 {
            let change = keys[next].channels.skew[axis] - keys[next - 1].channels.skew[axis];
            if change.abs() > PI {
                keys[next - 1].channels.skew[axis] += TAU.copysign(change);
            }
        }
    }
}
