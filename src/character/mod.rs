//! The baked run-time data: immutable, and flat wherever a frame reads it.

mod baked;
mod bone;
mod capsules;
mod channels;
mod extent;
mod floats;
mod frames;
mod handles;
mod keys;
mod lod;
mod mesh;
mod morphs;
mod motion;
mod saved;
mod size;
mod strays;
mod unit_scale;

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use baked::{Baked, BakedClip, BodyInfo, FootContacts, MAX_LEGS, Marker};
pub use bone::Bone;
#[cfg(any(feature = "gltf", feature = "fbx"))]
pub(crate) use bone::yield_names;
pub(crate) use bone::{find_bone, parents_first, self_and_ancestors};
pub use capsules::Capsule;
pub(crate) use capsules::{GivenCapsules, HitShapes};
pub(crate) use channels::{Alignment, BoneChannels, Channel, Channels, Property};
pub(crate) use extent::{BoneExtent, BoundsPadding, ClipBounds, Extent};
pub use floats::FloatChannel;
pub(crate) use floats::{FloatKeys, Floats, MAX_FLOAT};
pub(crate) use frames::{Chunk, Frames, MovingChunks, Pair, Segment, Timeline};
pub use handles::{BoneId, ClipId, FloatId, MarkerId};
pub(crate) use keys::Keys;
pub(crate) use lod::{Lod, MatrixSlot, Sweep, SweepOutput};
pub use mesh::{AlphaMode, Mesh, Texture, Wrap};
pub(crate) use mesh::{Binding, Surface};
pub use morphs::MorphTarget;
pub(crate) use morphs::{MIN_SHAPE_GAP, MorphLayout, MorphSlot, Offsets};
pub(crate) use motion::{KeySide, Motion};
pub(crate) use size::{SCREEN_LODS, Size, figure_length, leg_metres, lod_pixels, rest_matrices};
pub(crate) use strays::{corners, strays};
pub(crate) use unit_scale::unit_scales;

use crate::support::names;
use crate::{Axis, Result};

/// A baked [`Armature`](crate::Armature): immutable, cheap to clone, and shared between crowds.
///
/// Look up bones, clips and markers by name once, and keep the handles. Characters with equal
/// contents are equal, and accept each other's handles. A method that is given another character's
/// handle fails with `WrongCharacter`. A character can be the key of a map.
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

    /// A hash of the character's contents, by which a [saved crowd](crate::Crowd::to_bytes) refers
    /// to it. The hash is not cryptographic, so it is no defence against a forged character.
    pub fn fingerprint(&self) -> u64 {
        self.0.fingerprint
    }

    /// The armature's [`up_axis`](crate::Armature::up_axis).
    pub fn up_axis(&self) -> Axis {
        self.0.body_info.up
    }

    /// The armature's [`source_files`](crate::Armature::source_files). They are not saved, so a
    /// character that was loaded from bytes has none.
    pub fn source_files(&self) -> &[PathBuf] {
        &self.0.source_files
    }

    /// The scale, such as 100 or 0.01, that an exporter put above a bone to convert units. A
    /// [rider](crate::Mount) on the bone does not inherit it. It is 1 in most files.
    ///
    /// The result is any uniform rest scale on the nodes above a skin's joints, times any other
    /// above the bone that enlarges or shrinks by a factor of about 10 or more. A small scale that
    /// only hides a prop, or that clips grow to full size, does not count.
    pub fn unit_scale(&self, bone: BoneId) -> Result<f64> {
        Ok(self.0.unit_scales[bone.index_in(&self.0)?])
    }

    /// The characters that are spawned with this one, each with the bone that it is attached to.
    pub fn nested(&self) -> impl ExactSizeIterator<Item = (BoneId, &Character)> {
        self.0.nested.iter().map(|(bone, nested)| (self.0.bone_id(*bone), nested))
    }

    /// How many instances spawning one makes, with all that are nested in it.
    pub(crate) fn instance_count(&self) -> usize {
        1 + self.0.nested.iter().map(|(_, nested)| nested.instance_count()).sum::<usize>()
    }

    /// The bones, in the armature's order.
    pub fn bones(&self) -> &[Bone] {
        &self.0.bones
    }

    /// A handle for each of [`bones`](Self::bones), in order.
    pub fn bone_ids(&self) -> impl ExactSizeIterator<Item = BoneId> + Clone + use<> {
        let character = self.0.fingerprint;
        (0..self.0.bones.len() as u32).map(move |index| BoneId { character, index })
    }

    /// A handle for each clip, in the armature's order.
    pub fn clip_ids(&self) -> impl ExactSizeIterator<Item = ClipId> + Clone + use<> {
        let character = self.0.fingerprint;
        (0..self.0.rest_clip()).map(move |index| ClipId { character, index })
    }

    /// Looks up the bone called `name`. If there are several, [`Bone::name`] says which is found.
    ///
    /// # Errors
    /// `UnknownName` if there is no such bone. The message lists the near matches.
    pub fn bone(&self, name: &str) -> Result<BoneId> {
        let index = find_bone(self.name(), self.bones(), name)?;
        Ok(self.0.bone_id(index as u32))
    }

    /// Looks up the first clip called `name`.
    ///
    /// # Errors
    /// `UnknownName` if there is no such clip. The message lists the near matches.
    pub fn clip(&self, name: &str) -> Result<ClipId> {
        let names = self.clip_ids().map(|clip| self.0.clips[clip.index()].name.as_str());
        let index = names::find(self.name(), "clip", name, names)?;
        Ok(self.0.clip_id(index as u32))
    }

    /// Looks up the marker called `name`, to compare with the markers of events.
    ///
    /// # Errors
    /// `UnknownName` if no clip has such a marker. The message lists the near matches.
    pub fn marker(&self, name: &str) -> Result<MarkerId> {
        let names = self.0.marker_names.iter().map(String::as_str);
        let index = names::find(self.name(), "marker", name, names)?;
        Ok(MarkerId { character: self.0.fingerprint, index: index as u32 })
    }

    /// A clip's name.
    pub fn clip_name(&self, clip: ClipId) -> Result<&str> {
        Ok(&self.0.clips[clip.index_in(&self.0)?].name)
    }

    /// A clip's length in seconds.
    pub fn clip_duration(&self, clip: ClipId) -> Result<f64> {
        Ok(self.0.clips[clip.index_in(&self.0)?].duration)
    }

    /// Whether a clip is for an [additive](crate::Layer::additive) layer.
    pub fn clip_is_additive(&self, clip: ClipId) -> Result<bool> {
        Ok(self.0.clips[clip.index_in(&self.0)?].additive)
    }

    /// The name and the time in seconds of each of a clip's markers, in time order.
    pub fn clip_markers(&self, clip: ClipId) -> Result<impl ExactSizeIterator<Item = (&str, f64)>> {
        let markers = self.0.markers_of(clip.index_in(&self.0)? as u32).iter();
        Ok(markers.map(|it| (self.0.marker_names[it.name as usize].as_str(), it.position)))
    }

    /// A marker's name.
    pub fn marker_name(&self, marker: MarkerId) -> Result<&str> {
        Ok(&self.0.marker_names[marker.index_in(&self.0)?])
    }

    /// The number of matrices in one instance's skinning palette: one for each joint of every skin
    /// (or each bone, if there is no skin), and one for each other bone that carries a rigid mesh.
    pub fn palette_len(&self) -> usize {
        self.0.joints.len()
    }

    /// The bone that moves each matrix of the palette.
    pub fn palette_bones(&self) -> impl ExactSizeIterator<Item = BoneId> {
        self.0.joints.iter().map(|&(bone, _)| self.0.bone_id(bone as u32))
    }

    /// The range of the palette that each of the armature's skins uses. Equal skins share a range.
    pub fn skin_ranges(&self) -> &[Range<usize>] {
        &self.0.skins
    }

    /// The armature's meshes, whose joints index this character's palette.
    pub fn meshes(&self) -> &[Mesh] {
        &self.0.meshes
    }

    /// How far the meshes can reach beyond the bones, in the character's units. It holds for morph
    /// weights from 0 to 1, and for those of any clip that is not additive.
    /// [`tight_bounds`](crate::Crowd::tight_bounds) already allows for this distance, for an
    /// instance and all its riders, so there is no need to pass it as the margin.
    pub fn mesh_margin(&self) -> f32 {
        self.0.mesh_margin
    }

    /// The number of levels of detail (LODs), including LOD 0, which keeps every bone.
    #[doc(alias = "LOD")]
    pub fn detail_levels(&self) -> usize {
        self.0.lods.len()
    }

    /// The memory that the baked frames of all clips take, in bytes.
    pub fn baked_bytes(&self) -> usize {
        self.0.frames.bytes() + self.0.floats.frames.bytes()
    }
}

impl PartialEq for Character {
    fn eq(&self, other: &Self) -> bool {
        self.0.fingerprint == other.0.fingerprint
    }
}

impl Eq for Character {}

impl std::hash::Hash for Character {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.0.fingerprint.hash(state);
    }
}

impl fmt::Debug for Character {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Character").field("name", &self.name()).finish_non_exhaustive()
    }
}
