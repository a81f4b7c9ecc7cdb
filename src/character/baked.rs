//! What a character is made of.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use glam::DVec3;

use super::{
    BoundsPadding, Channels, ClipBounds, Extent, Floats, Frames, GivenCapsules, HitShapes, Lod,
    Motion, Segment, Size, Timeline, self_and_ancestors, unit_scales,
};
use crate::support::error::ensure;
use crate::support::store::Memo;
use crate::{Affine, Axis, Bone, Character, Mesh, Result};

pub(crate) const MAX_LEGS: usize = 4;

pub(crate) struct Baked {
    /// The checksum of the character's record. Handles carry it, so they work in any process.
    pub fingerprint: u64,
    pub name: String,
    pub bones: Vec<Bone>,
    /// Depth first: a parent, then each of its branches whole.
    pub parents_first: Vec<usize>,
    pub channels: Channels,
    pub frames: Frames,
    pub floats: Floats,
    /// The armature's clips, then the [rest clip](Self::rest_clip).
    pub clips: Vec<BakedClip>,
    /// The markers of every clip, each clip's in time order.
    pub markers: Vec<Marker>,
    pub marker_names: Vec<String>,
    /// The up axis, if any clip has root motion.
    pub up: Option<Axis>,
    /// For each matrix of the palette, an aligned bone and what to multiply it by.
    pub joints: Vec<(usize, Affine)>,
    pub skins: Vec<Range<usize>>,
    pub meshes: Vec<Mesh>,
    pub mesh_margin: f32,
    pub given_capsules: GivenCapsules,
    pub hit_shapes: Memo<HitShapes>,
    /// For each bone, the coarsest LOD that keeps it.
    pub last_lod: Vec<usize>,
    pub lods: Arc<[Lod]>,
    pub extent: Extent,
    /// The largest of its clips'.
    pub max_padding: BoundsPadding,
    pub size: Size,
    pub palette_range: [f32; 2],
    pub body_info: BodyInfo,
    pub nested: Vec<(u32, Character)>,
    pub unit_scales: Vec<f64>,
    pub source_files: Arc<[PathBuf]>,
}

pub(crate) struct BakedClip {
    pub timeline: Timeline,
    pub name: String,
    pub duration: f64,
    pub additive: bool,
    /// False for the rest clip, and for one that has only float curves. On a layer, those leave the
    /// bones to the pose beneath.
    pub poses_bones: bool,
    pub motion: Option<Motion>,
    pub foot_contacts: FootContacts,
    /// The clip that `make_gait` made it from. A gait of that one takes this one too.
    pub made_from: Option<u32>,
    /// Its part of [`Baked::markers`].
    pub markers: Range<usize>,
    pub displays: BTreeMap<usize, Vec<(f64, Option<u32>)>>,
    pub padding: BoundsPadding,
    /// As `padding`, but without the translation of the trunk.
    pub limb_padding: BoundsPadding,
    pub clip_bounds: Memo<ClipBounds>,
}

impl BakedClip {
    /// What [`Baked::up`] is for these clips.
    pub fn motion_up(clips: &[Self]) -> Option<Axis> {
        clips.iter().find_map(|clip| Some(clip.motion.as_ref()?.up))
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Marker {
    /// Seconds in a clip, and cycles in a gait.
    pub position: f64,
    /// An index into [`Baked::marker_names`].
    pub name: u32,
}

/// What inverse kinematics needs to know about a body.
#[derive(Debug)]
pub(crate) struct BodyInfo {
    pub up: Axis,
    /// A unit vector at right angles to `up`.
    pub forward: DVec3,
    pub hips: usize,
    pub head: Option<usize>,
    /// The length that steps and speeds are judged by.
    pub leg_length: f64,
    /// A humanoid's arms and legs, each as its upper bone, lower bone and tip.
    pub limbs: Vec<[usize; 3]>,
    /// Each foot's bone, and its toes as a bone and a point in that.
    pub feet: Vec<(usize, (usize, DVec3))>,
}

/// When the feet touch the ground in one clip.
#[derive(Debug, Default)]
pub(crate) struct FootContacts {
    /// The contact times of each foot's bone. Empty if they are not known.
    pub contacts: BTreeMap<usize, Vec<Range<f64>>>,
    /// The velocity that an in-place clip implies.
    pub implied_velocity: DVec3,
}

impl Baked {
    /// Finishes a character whose `lods`, sizes and `unit_scales` are yet to be made.
    pub fn into_character(mut self, lod_count: usize) -> Character {
        self.lods = (0..lod_count).map(|lod| Lod::new(&self, lod, &[])).collect();
        self.max_padding =
            self.clips.iter().map(|it| it.padding).fold(BoundsPadding::NONE, BoundsPadding::or);
        self.size = Size::of(&self);
        self.floats.finish(self.size.inverse_length, !self.meshes.is_empty());
        self.palette_range = super::size::palette_range(&self);
        let largest_key = |bone| self.largest_scale(bone);
        self.unit_scales =
            unit_scales(&self.bones, &self.parents_first, self.skinned_bones(), largest_key);
        Character(Arc::new(self))
    }

    fn skinned_bones(&self) -> impl Iterator<Item = usize> {
        let end = self.skins.iter().map(|skin| skin.end).max().unwrap_or(0);
        self.joints[..end].iter().map(|it| it.0)
    }

    /// For each bone, whether it is a camera or the like, far from the figure.
    pub fn strays(&self) -> Vec<bool> {
        let moves = |&bone: &usize| {
            self.channels.of_bone[bone].each().iter().any(|it| self.channels.is_keyed(it.0))
        };
        let moving = (0..self.bones.len()).filter(moves);
        super::strays(&self.bones, &self.parents_first, self.skinned_bones(), moving)
    }

    /// The largest scale that a bone has in any frame, or 0 if no clip changes it.
    fn largest_scale(&self, bone: usize) -> f64 {
        let number = self.channels.of_bone[bone].scale;
        if !self.channels.is_keyed(number) {
            return 0.0;
        }
        let clips = self.clips.iter().filter(|clip| !clip.additive);
        let segments = clips.flat_map(|clip| self.frames.each(&clip.timeline));
        let frames = segments.flat_map(|(_, segment)| self.frames.keys(segment));
        let pair = self.channels.pair_of(number);
        let scales = frames.map(|frame| pair.read(frame, number as usize % 2));
        scales.map(|scale| scale.truncate().abs().max_element()).fold(0.0, f64::max)
    }

    /// The clip that holds the rest pose. It has no length, and users have no handle for it.
    #[inline]
    pub fn rest_clip(&self) -> u32 {
        self.clips.len() as u32 - 1
    }

    #[inline]
    pub fn clip(&self, clip: u32) -> &BakedClip {
        &self.clips[clip as usize]
    }

    #[inline]
    pub fn markers_of(&self, clip: u32) -> &[Marker] {
        &self.markers[self.clip(clip).markers.clone()]
    }

    /// Whether `bone` is `top` or lies beneath it.
    pub fn descends(&self, bone: usize, top: usize) -> bool {
        self_and_ancestors(&self.bones, bone).any(|above| above == top)
    }

    /// The frames either side of `time`, which is within the clip.
    #[inline(always)]
    pub fn segment(&self, clip: u32, time: f64) -> Segment {
        self.frames.segment(&self.clip(clip).timeline, time)
    }

    #[inline]
    pub fn check_owns(&self, fingerprint: u64, noun: &str) -> Result<()> {
        let is_own = fingerprint == self.fingerprint;
        let name = &self.name;
        ensure!(is_own, WrongCharacter, "the {noun} is not from this bake of {name}");
        Ok(())
    }
}
