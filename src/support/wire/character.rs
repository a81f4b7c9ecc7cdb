//! A baked character: a count, and then that many of [`Character`]. Each comes after all that are
//! nested in it, and the last is the file's own. From version 2, [`Extension`]s follow each.
//!
//! A character's fingerprint is the checksum of its record, with its extensions if it has any. So
//! one from version 1 keeps the fingerprint that saved crowds know it by.
//!
//! Bones, clips and the rest are given by their indices in its lists. Quaternions are x, y, z, w,
//! and matrices are three axes and a translation.

use std::borrow::Cow;

use serde::{Deserialize, Serialize, Serializer};

#[derive(Serialize, Deserialize)]
pub(crate) struct Character<'a> {
    pub name: &'a str,
    pub bones: Vec<Bone<'a>>,
    pub detail_levels: usize,
    /// What a frame holds, in order. Their number is even, so the last may repeat the one before.
    pub columns: Vec<Column>,
    /// The last is the rest pose, and has no length.
    pub clips: Vec<Clip<'a>>,
    pub marker_names: Vec<&'a str>,
    /// Each matrix of the palette is an aligned bone times a fixed matrix.
    pub joints: Vec<(usize, [f32; 12])>,
    /// Each skin's first joint, and the one after its last.
    pub skins: Vec<(usize, usize)>,
    /// Image files.
    pub images: Vec<Bytes<'a>>,
    pub surfaces: Vec<Surface<'a>>,
    pub meshes: Vec<Mesh<'a>>,
    pub bounds: Bounds,
    pub body_info: BodyInfo,
    /// A bone, and the fingerprint of what is spawned on it.
    pub nested: Vec<(u32, [u8; 8])>,
}

/// Data that was added after version 1. Each is left out unless it differs from the default.
#[derive(Serialize, Deserialize)]
pub(crate) enum Extension<'a> {
    /// One for each surface.
    AlphaModes(Vec<AlphaMode>),
    /// For each surface, its indices at LOD 1 and at those after it, as far as they differ.
    MeshLods(Vec<Cow<'a, [Vec<u32>]>>),
    /// Each clip that was made for a gait, and the clip that it was made from.
    MadeClips(Vec<[u32; 2]>),
    /// The bones whose hit shapes were given, in order. Each capsule is two ends and a radius.
    Capsules(Vec<(u32, Vec<[f32; 7]>)>),
    Floats(#[serde(borrow)] Floats<'a>),
    MorphTargets(MorphTargets<'a>),
    /// The clips that are only for float channels, in order.
    BonelessClips(Vec<usize>),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Floats<'a> {
    /// Morphs come first.
    #[serde(borrow)]
    pub channels: Vec<FloatChannel<'a>>,
    /// For each morph, how far a change of 1 can move a vertex.
    pub reaches: Cow<'a, [f32]>,
    /// Those that have any float curves, in order.
    pub clips: Vec<FloatClip<'a>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct FloatChannel<'a> {
    pub name: &'a str,
    pub default: f32,
    /// For each of a morph's shapes, the value at which it shows in full.
    pub full_weights: Cow<'a, [f32]>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct FloatClip<'a> {
    pub clip: usize,
    /// For each channel, whether the clip has a curve for it.
    pub keyed: Vec<bool>,
    /// As in a [`Clip`].
    pub times: Cow<'a, [f64]>,
    /// Frame after frame, each padded to a multiple of four numbers.
    pub values: Cow<'a, [f32]>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct MorphTargets<'a> {
    /// A list for each surface.
    pub offsets: Vec<Vec<Offsets<'a>>>,
    /// For each mesh, which of an instance's morph weights each of its targets has.
    pub weights: Vec<Vec<u32>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Offsets<'a> {
    pub vertices: Cow<'a, [u32]>,
    pub positions: Cow<'a, [[f32; 3]]>,
    /// One for each of the vertices, or none.
    pub normals: Cow<'a, [[f32; 3]]>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum AlphaMode {
    Opaque,
    Mask(f32),
    Blend,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Bone<'a> {
    pub name: &'a str,
    pub parent: Option<usize>,
    /// A translation, a rotation and a scale.
    pub rest: [f32; 10],
    pub node: Option<usize>,
    pub display: Option<u32>,
    /// A lookup prefers another bone of the same name.
    pub yields_name: bool,
    /// What its file's humanoid map calls it.
    pub role: Option<&'a str>,
    /// The coarsest LOD that keeps it.
    pub last_lod: usize,
    /// The *aligned* bone is the true one times this rotation. Keys are between aligned bones.
    pub alignment: [f64; 4],
    /// Its aligned translation, rotation and scale where it has no column. Vectors end in a 0.
    pub unkeyed: [[f32; 4]; 3],
    pub extent: Extent,
}

/// Upper bounds for one bone, over every clip.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Extent {
    pub own_shift: f64,
    pub own_scale: f64,
    /// With its ancestors'.
    pub scale: f64,
    /// From the origin, while translations are at rest: its own distance, and that of any below it.
    pub reach: f64,
    pub furthest: f64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Column {
    pub bone: u32,
    pub value: Value,
}

/// Each is four numbers, of which a vector's last is 0.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Value {
    Translation,
    Rotation,
    Scale,
    /// In `i16`, where the others are in `f32`. Two neighbours, from an even column, are both so or neither.
    ShortRotation,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Clip<'a> {
    pub name: &'a str,
    pub is_additive: bool,
    /// Those of two frames or more, from 0 to the clip's length. Two at one time make a jump.
    pub times: Cow<'a, [f64]>,
    /// Frame after frame, little-endian.
    pub keys: Bytes<'a>,
    /// A time and a name, in time order.
    pub markers: Vec<(f64, u32)>,
    /// For some bones, when each display is shown.
    pub displays: Vec<(usize, Vec<Display>)>,
    pub root_motion: Option<RootMotion>,
    /// For some feet, when each contact starts and ends.
    pub contacts: Vec<(usize, Vec<(f64, f64)>)>,
    /// The velocity that an in-place clip implies.
    pub implied_velocity: [f64; 3],
    /// Bounds on what it adds to a bone's distance, and then multiplies it by: for all bones, and
    /// for those off the trunk.
    pub padding: [[f64; 2]; 2],
}

/// A time, and the display that is shown from then, if any.
pub(crate) type Display = (f64, Option<u32>);

#[derive(Serialize, Deserialize)]
pub(crate) struct RootMotion {
    pub up: Axis,
    /// The point of the ground whose path this is. The ground's axes are the two that follow `up`.
    pub pivot: [f64; 2],
    pub path: Vec<(f64, Travel)>,
}

/// A shift along the ground's two axes, a yaw and a rise.
pub(crate) type Travel = [f64; 4];

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Axis {
    X,
    Y,
    Z,
}

/// An attribute that it lacks is empty.
#[derive(Serialize, Deserialize)]
pub(crate) struct Surface<'a> {
    pub positions: Cow<'a, [[f32; 3]]>,
    pub normals: Cow<'a, [[f32; 3]]>,
    pub tex_coords: Cow<'a, [[f32; 2]]>,
    pub colors: Cow<'a, [[f32; 4]]>,
    pub indices: Cow<'a, [u32]>,
    /// Joints, counted from a mesh's first, and their weights, vertex after vertex.
    pub influences: Cow<'a, [(u32, f32)]>,
    /// For each vertex, where its influences end.
    pub influence_ends: Cow<'a, [usize]>,
    pub base_color: [f32; 4],
    #[serde(borrow)]
    pub texture: Option<Texture<'a>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Texture<'a> {
    pub name: &'a str,
    pub image: usize,
    pub wrap: [Wrap; 2],
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Wrap {
    Repeat,
    Clamp,
    Mirror,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Mesh<'a> {
    pub name: &'a str,
    pub node: usize,
    pub is_visible: bool,
    pub binding: Binding,
    pub first_joint: u32,
    pub surface: usize,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Binding {
    Skin(usize),
    Bone(usize),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Bounds {
    /// How far meshes reach beyond the bones.
    pub mesh_margin: f32,
    /// On any bone's distance from the origin, and on any number in a pose.
    pub radius: f64,
    pub magnitude: f64,
    /// The bone that carries the body. It and its ancestors are the trunk.
    pub hub: Option<usize>,
    /// On the distance of any bone that is not the hub or below it.
    pub reach_beside_hub: Option<f64>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct BodyInfo {
    pub up: Axis,
    pub forward: [f64; 3],
    pub hips: usize,
    pub head: Option<usize>,
    pub leg_length: f64,
    /// A humanoid's arms and legs: an upper bone, a lower bone and a tip.
    pub limbs: Vec<[usize; 3]>,
    /// An ankle, and its toes as a bone and a point in that.
    pub feet: Vec<(usize, usize, [f64; 3])>,
}

/// A list of bytes, written and read all at once.
#[derive(Deserialize)]
pub(crate) struct Bytes<'a>(#[serde(borrow)] pub Cow<'a, [u8]>);

impl Serialize for Bytes<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

impl From<crate::Axis> for Axis {
    fn from(axis: crate::Axis) -> Self {
        match axis {
            crate::Axis::X => Self::X,
            crate::Axis::Y => Self::Y,
            crate::Axis::Z => Self::Z,
        }
    }
}

impl From<Axis> for crate::Axis {
    fn from(axis: Axis) -> Self {
        match axis {
            Axis::X => Self::X,
            Axis::Y => Self::Y,
            Axis::Z => Self::Z,
        }
    }
}
