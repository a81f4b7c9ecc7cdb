//! The baked run-time data: immutable, and flat wherever a frame reads it.

mod alignment;
mod baked;
mod channels;
mod detail;
mod extent;
mod frames;
mod handles;
mod packing;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

pub(crate) use alignment::Alignment;
pub(crate) use baked::{Baked, BakedClip, Marker};
pub(crate) use channels::{BoneChannels, Channel, Channels, Property};
pub(crate) use detail::{Detail, Output, Slot, Step, Sweep};
pub(crate) use extent::{BoneExtent, Envelope, Extent, Slack};
pub(crate) use frames::{Frames, Segment, Timeline};
pub use handles::{BoneId, ClipId, MarkerId};
pub(crate) use packing::{Chunk, Pair};

use crate::armature::find_bone;
use crate::{Bone, Mesh, Result, names};

/// A baked [`Armature`](crate::Armature): immutable, cheap to clone, and shared between crowds.
///
/// Names become handles here, once. Two characters are equal if they came from the same bake, so
/// one can be the key to a host's table of vertex buffers.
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

    /// The bone called `name`. [`Bone::name`] says which, if there are several.
    ///
    /// # Errors
    /// If there is none. The message lists the near matches.
    pub fn bone(&self, name: &str) -> Result<BoneId> {
        let index = find_bone(self.name(), self.bones(), name)?;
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
        let names = self.0.marker_names.iter().map(String::as_str);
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
        Ok(&self.0.marker_names[marker.within(&self.0)?])
    }

    /// How many matrices one instance's palette has: the joints of every skin, or every bone if
    /// there is no skin, and then one for each other bone that carries a rigid mesh.
    pub fn palette_len(&self) -> usize {
        self.0.joints.len()
    }

    /// Where in the palette each of the armature's skins is. Equal skins share one range.
    pub fn skin_ranges(&self) -> &[Range<usize>] {
        &self.0.skins
    }

    /// The armature's meshes, whose joints index this character's palette.
    pub fn meshes(&self) -> &[Mesh] {
        &self.0.meshes
    }

    /// How far its meshes can reach beyond its bones, in its own units. Times the scale of a
    /// placement, this is a margin for [`tight_bounds`](crate::Crowd::tight_bounds) that holds
    /// every vertex, unless an override or an additive layer scales bones further.
    pub fn mesh_margin(&self) -> f32 {
        self.0.mesh_margin
    }

    /// How many levels of detail there are, counting the full one.
    pub fn detail_levels(&self) -> usize {
        self.0.details.len()
    }

    /// The bytes that the baked frames of all clips take.
    pub fn baked_bytes(&self) -> usize {
        self.0.frames.bytes()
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
