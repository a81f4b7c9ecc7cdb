//! The baked character.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use super::timeline::Timeline;
use super::{BoneId, Channels, ClipId, Detail, Extent, MarkerId, Slack};
use crate::armature::Motion;
use crate::error::ensure;
use crate::{Affine, Axis, Bone, Clip, Result, Transform, names};

/// A baked [`Armature`](crate::Armature): immutable, cheap to clone, and shared between crowds.
///
/// Names become handles here, once. Two characters are equal if they came from the same bake, so
/// one can be the key to a host's table of meshes.
///
/// ```
/// let horse = cavalcade::load("data/horse.glb")?.bake()?;
/// let (gallop, saddle) = (horse.clip("Gallop")?, horse.bone("Saddle")?);
/// assert!(horse.clip_duration(gallop)? > 0.0);
/// assert_eq!(horse.bones()[saddle.index()].name(), "Saddle");
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[derive(Clone)]
pub struct Character(pub(crate) Arc<Baked>);

pub(crate) struct Baked {
    /// Tells this bake's handles from any other's.
    pub serial: u32,
    pub name: String,
    pub bones: Vec<Bone>,
    pub parents_first: Vec<usize>,
    pub channels: Channels,
    /// The armature's clips, then one that holds the rest pose.
    pub clips: Vec<BakedClip>,
    pub markers: Vec<String>,
    /// The up axis, if any clip has root motion.
    pub up: Option<Axis>,
    /// The bone and inverse bind matrix of each matrix in the palette.
    pub joints: Vec<(usize, Affine)>,
    pub skins: Vec<Range<usize>>,
    /// For each bone, the coarsest level of detail that keeps it.
    pub last_level: Vec<usize>,
    pub details: Arc<[Detail]>,
    pub extent: Extent,
    pub nested: Vec<(u32, Character)>,
}

pub(crate) struct BakedClip {
    pub timeline: Timeline,
    pub name: String,
    pub duration: f64,
    pub additive: bool,
    pub motion: Option<Motion>,
    /// Each one's time and index in `Baked::markers`, in time order.
    pub markers: Vec<(f64, u32)>,
    pub displays: BTreeMap<usize, Vec<(f64, Option<u32>)>>,
    pub slack: Slack,
}

impl Character {
    /// The armature's name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The bones, in the armature's order.
    pub fn bones(&self) -> &[Bone] {
        &self.0.bones
    }

    /// A handle for each of [`bones`](Self::bones), in order.
    pub fn bone_ids(&self) -> impl ExactSizeIterator<Item = BoneId> + Clone + use<> {
        let character = self.0.serial;
        (0..self.0.bones.len() as u32).map(move |index| BoneId { character, index })
    }

    /// A handle for each clip, in the armature's order.
    pub fn clip_ids(&self) -> impl ExactSizeIterator<Item = ClipId> + Clone + use<> {
        let character = self.0.serial;
        (0..self.0.rest_clip()).map(move |index| ClipId { character, index })
    }

    /// The first bone called `name`.
    ///
    /// # Errors
    /// If there is none. The message lists the near matches.
    pub fn bone(&self, name: &str) -> Result<BoneId> {
        let index = names::find(self.name(), "bone", name, self.bones().iter().map(Bone::name))?;
        Ok(BoneId { character: self.0.serial, index: index as u32 })
    }

    /// The first clip called `name`.
    ///
    /// # Errors
    /// If there is none. The message lists the near matches.
    pub fn clip(&self, name: &str) -> Result<ClipId> {
        let names = self.clip_ids().map(|clip| self.0.clips[clip.index()].name.as_str());
        let index = names::find(self.name(), "clip", name, names)?;
        Ok(ClipId { character: self.0.serial, index: index as u32 })
    }

    /// The marker called `name`, to compare events with.
    ///
    /// # Errors
    /// If no clip has one. The message lists the near matches.
    pub fn marker(&self, name: &str) -> Result<MarkerId> {
        let names = self.0.markers.iter().map(String::as_str);
        let index = names::find(self.name(), "marker", name, names)?;
        Ok(MarkerId { character: self.0.serial, index: index as u32 })
    }

    /// A clip's name.
    ///
    /// # Errors
    /// If the clip is another character's.
    pub fn clip_name(&self, clip: ClipId) -> Result<&str> {
        Ok(&self.0.clips[clip.within(&self.0)?].name)
    }

    /// A clip's length in seconds.
    ///
    /// # Errors
    /// If the clip is another character's.
    pub fn clip_duration(&self, clip: ClipId) -> Result<f64> {
        Ok(self.0.clips[clip.within(&self.0)?].duration)
    }

    /// A marker's name.
    ///
    /// # Errors
    /// If the marker is another character's.
    pub fn marker_name(&self, marker: MarkerId) -> Result<&str> {
        Ok(&self.0.markers[marker.within(&self.0)?])
    }

    /// How many matrices one instance's palette has: the joints of every skin, or every bone if
    /// there is no skin.
    pub fn palette_len(&self) -> usize {
        self.0.joints.len()
    }

    /// Where in the palette each of the armature's skins is. Equal skins share one range.
    pub fn skin_ranges(&self) -> &[Range<usize>] {
        &self.0.skins
    }

    /// How many levels of detail there are, counting the full one.
    pub fn detail_levels(&self) -> usize {
        self.0.details.len()
    }

    /// A clip as it was baked, for hosts that sample it themselves: each frame's time, and each
    /// bone's local pose. Playback lerps between frames and normalises the rotations. A jump is two
    /// frames at one time.
    ///
    /// # Errors
    /// If the clip is another character's.
    pub fn baked_frames(
        &self,
        clip: ClipId,
    ) -> Result<impl Iterator<Item = (f64, Vec<Transform>)>> {
        let (baked, clip) = (&self.0, &self.0.clips[clip.within(&self.0)?]);
        Ok(clip.timeline.frames().map(|(time, frame)| {
            let pose = |bone| baked.channels.sample(bone, &frame, clip.additive).narrow();
            (time, (0..baked.bones.len()).map(pose).collect())
        }))
    }

    /// The bytes that the baked frames of all clips take.
    pub fn baked_bytes(&self) -> usize {
        self.0.clips.iter().map(|clip| clip.timeline.bytes()).sum()
    }
}

impl PartialEq for Character {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Character {}

impl std::hash::Hash for Character {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.0.serial.hash(state);
    }
}

impl fmt::Debug for Character {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Character").field("name", &self.name()).finish_non_exhaustive()
    }
}

impl Baked {
    /// The index of the clip that holds the rest pose.
    #[inline]
    pub fn rest_clip(&self) -> u32 {
        self.clips.len() as u32 - 1
    }

    #[inline]
    pub fn clip(&self, index: u32) -> &BakedClip {
        &self.clips[index as usize]
    }

    #[inline]
    pub fn check_owns(&self, serial: u32, noun: &str) -> Result<()> {
        let name = &self.name;
        ensure!(
            serial == self.serial,
            WrongCharacter,
            "the {noun} is not from this bake of {name}"
        );
        Ok(())
    }
}

impl BakedClip {
    /// `markers` numbers each name by its first use in the character.
    pub(super) fn new<'a>(
        clip: &'a Clip,
        timeline: Timeline,
        slack: Slack,
        markers: &mut BTreeMap<&'a str, u32>,
    ) -> Self {
        let number = |(name, time)| {
            let next = markers.len() as u32;
            (time, *markers.entry(name).or_insert(next))
        };
        Self {
            timeline,
            name: clip.name.clone(),
            duration: clip.duration,
            additive: clip.additive,
            motion: clip.motion.clone(),
            markers: clip.markers().map(number).collect(),
            displays: clip.displays.clone(),
            slack,
        }
    }
}

pub(super) fn next_serial() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
