//! Skeletons, clips and skins as plain, validated, editable data.

mod clip;
mod constraint;
mod curve;
mod floats;
mod hierarchy;
mod landmarks;
mod palette;
mod resample;
mod skin;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use glam::{DAffine3, DVec3};

pub use clip::Clip;
#[cfg(feature = "cocos")]
pub(crate) use clip::Marker;
pub(crate) use clip::{SyncGroup, Track};
pub(crate) use constraint::Constraint;
#[cfg(feature = "gltf")]
pub(crate) use constraint::ConstraintKind;
pub use curve::{Curve, Interpolation};
#[cfg(any(feature = "gltf", feature = "fbx"))]
pub(crate) use floats::QUALIFIER;
pub(super) use hierarchy::Tree;
pub(super) use landmarks::Landmarks;
pub(crate) use palette::PaletteLayout;
pub(crate) use resample::{Fit, subdivide};
pub use skin::Skin;

use crate::asset::work::Work;
use crate::character::{
    Binding, Bone, FloatChannel, KeySide, Mesh, corners, find_bone, parents_first, strays,
    unit_scales,
};
use crate::support::error::ensure;
use crate::support::math::Trs;
use crate::support::names;
use crate::{Result, Warning};

/// A skeleton with its clips and skins, loaded from a file or built in code.
///
/// An armature is the editable form of a character. Every edit is validated, so an armature is
/// always valid. To play its clips, [`bake`](Self::bake) it into a [`Character`](crate::Character).
///
/// ```
/// use cavalcade::{Armature, Bone, Clip, Curve, Interpolation, Transform};
///
/// let elbow = Transform::from_translation([0.3, 0.0, 0.0]);
/// let bones = [Bone::new("upper arm"), Bone::new("forearm").with_parent(0).with_rest(elbow)];
/// let mut arm = Armature::new("arm", bones)?;
///
/// let (straight, bent) = ([0.0, 0.0, 0.0, 1.0], [0.0, 0.0, 0.707, 0.707]);
/// let bend = Curve::new(Interpolation::Linear, [0.0, 1.0], [straight, bent]);
/// arm.add_clip(Clip::new("Bend", 1.0).with_rotation(1, bend))?;
/// assert_eq!(arm.clip("Bend")?.duration(), 1.0);
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[doc(alias("skeleton", "rig"))]
#[derive(Clone, Debug, PartialEq)]
pub struct Armature {
    pub(super) name: String,
    pub(super) bones: Vec<Bone>,
    pub(super) parents_first: Vec<usize>,
    pub(super) clips: Vec<Clip>,
    /// Morphs come first.
    pub(super) floats: Vec<FloatChannel>,
    pub(super) skins: Vec<Skin>,
    pub(super) meshes: Vec<Mesh>,
    pub(super) nested: Vec<Nested>,
    pub(super) landmarks: Landmarks,
    /// It has other proportions than its file, so clips that were made for that do not fit it.
    pub(super) is_reshaped: bool,
    /// The work that editing and baking may take: what was left of the limit after loading.
    pub(crate) work: Work,
    pub(crate) provenance: Provenance,
}

/// The files that an armature came from, and the warnings from loading them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Provenance {
    pub files: Arc<[PathBuf]>,
    pub warnings: Arc<[Warning]>,
}

/// Provenance is not part of an armature's content, so it is left out of comparisons.
impl PartialEq for Provenance {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// An armature that a file attaches to a bone of another armature. Only Cocos files have these.
#[derive(Clone, Debug, PartialEq)]
pub struct Nested {
    pub(crate) bone: usize,
    pub(crate) display: u32,
    pub(crate) armature: Arc<Armature>,
}

impl Armature {
    /// Creates an armature from `bones`, which may be in any order and have any number of roots.
    ///
    /// # Errors
    /// - `InvalidHierarchy` if there are no bones, a parent does not exist, or the parents form a
    ///   cycle.
    /// - `InvalidKeys` if a rest pose is not finite or has a zero quaternion.
    pub fn new(name: impl Into<String>, bones: impl IntoIterator<Item = Bone>) -> Result<Self> {
        let name = name.into();
        let bones = Vec::from_iter(bones);
        ensure!(!bones.is_empty(), InvalidHierarchy, "{name} has no bones");
        for Bone { name, rest, .. } in &bones {
            ensure!(
                rest.is_valid(),
                InvalidKeys,
                "the rest pose of bone \"{name}\" is not finite, or has a zero quaternion: {rest:?}"
            );
        }
        let parents_first = parents_first(&bones)?;
        Ok(Self {
            name,
            bones,
            parents_first,
            clips: Vec::new(),
            floats: Vec::new(),
            skins: Vec::new(),
            meshes: Vec::new(),
            nested: Vec::new(),
            landmarks: Landmarks::default(),
            is_reshaped: false,
            work: Work::UNLIMITED,
            provenance: Provenance::default(),
        })
    }

    /// Adds a clip.
    ///
    /// A loaded armature carries a limit on the work that editing and baking it may take, which
    /// guards against costly files. This call removes that limit, because the cost now depends on
    /// the program's own data.
    ///
    /// # Errors
    /// - `InvalidHierarchy` if the clip refers to a bone or a float channel that does not exist.
    /// - `InvalidKeys` if the duration is negative or not finite, or a curve has no keys, the wrong
    ///   number of values, times that decrease, a number that is not finite, or a zero quaternion.
    /// - `InvalidArgument` if a marker lies outside the clip, or the clip's root motion has a
    ///   different up axis from that of the other clips.
    pub fn add_clip(&mut self, clip: Clip) -> Result<()> {
        clip.check(&self.bones)?;
        clip.floats.iter().try_for_each(|(&it, curve)| self.check_float_curve(&clip, it, curve))?;
        self.check_up_axis_of(&clip)?;
        self.clips.push(clip);
        self.work = Work::UNLIMITED;
        Ok(())
    }

    /// Adds a skin, whose joints become matrices of the skinning palette.
    ///
    /// # Errors
    /// - `InvalidHierarchy` if a joint refers to a bone that does not exist.
    /// - `InvalidKeys` if an inverse bind matrix is not finite.
    pub fn add_skin(&mut self, skin: Skin) -> Result<()> {
        let name = &skin.name;
        let count = self.bones.len();
        for (joint, &(bone, inverse_bind)) in skin.joints.iter().enumerate() {
            ensure!(bone < count, InvalidHierarchy, "skin \"{name}\" binds bone {bone} of {count}");
            ensure!(
                inverse_bind.is_finite(),
                InvalidKeys,
                "inverse bind matrix {joint} of skin \"{name}\" is not finite"
            );
        }
        self.skins.push(skin);
        self.update_palette_starts();
        Ok(())
    }

    /// Removes the clips for which `keep` returns `false`, so that they take no memory in the baked
    /// character. Those that [`make_gait`](Self::make_gait) made from a clip stay if that does.
    pub fn retain_clips(&mut self, keep: impl FnMut(&Clip) -> bool) {
        let kept = Vec::from_iter(self.clips.iter().map(keep));
        let stays =
            |(clip, &own): (&Clip, &bool)| own || self.source_of(clip).is_some_and(|it| kept[it]);
        let mut staying = Vec::from_iter(self.clips.iter().zip(&kept).map(stays)).into_iter();
        self.clips.retain(|_| staying.next() == Some(true));
    }

    /// Removes the skins for which `keep` returns `false`, together with their meshes. This
    /// shortens the skinning palette.
    pub fn retain_skins(&mut self, keep: impl FnMut(&Skin) -> bool) {
        let kept = Vec::from_iter(self.skins.iter().map(keep));
        let new_index = renumbering(&kept);
        let skins = self.skins.drain(..).zip(kept);
        self.skins = skins.filter_map(|(skin, is_kept)| is_kept.then_some(skin)).collect();
        self.meshes.retain(|mesh| mesh.skin().is_none_or(|skin| new_index[skin].is_some()));
        for mesh in &mut self.meshes {
            if let Some(skin) = mesh.skin().and_then(|skin| new_index[skin]) {
                mesh.binding = Binding::Skin(skin);
            }
        }
        self.update_palette_starts();
    }

    /// Removes the meshes for which `keep` returns `false`, such as the weapons that a character
    /// should not carry. A matrix that only removed rigid meshes used also leaves the skinning
    /// palette.
    pub fn retain_meshes(&mut self, keep: impl FnMut(&Mesh) -> bool) {
        self.meshes.retain(keep);
        self.update_palette_starts();
    }

    /// The armature's name. If its format does not name armatures, this is the name of its file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Renames the armature, and so any character that is baked from it. A saved crowd that is
    /// [loaded by name](crate::Crowd::from_bytes_by_name) finds its characters by this.
    pub fn set_name(&mut self, name: impl Into<String>) {
        self.name = name.into();
    }

    /// What the loader left out or assumed when it read the armature's file.
    pub fn warnings(&self) -> &[Warning] {
        &self.provenance.warnings
    }

    /// The files that the armature and its clips were loaded from, and every side file (such as a
    /// buffer or an image) that those files refer to. A tool should not write its output over any
    /// of them.
    pub fn source_files(&self) -> &[PathBuf] {
        &self.provenance.files
    }

    /// The bones, in the order in which they were given. A bone's index is its position here.
    pub fn bones(&self) -> &[Bone] {
        &self.bones
    }

    /// The clips, in the order in which they were added.
    pub fn clips(&self) -> &[Clip] {
        &self.clips
    }

    /// The skins, in the order in which they were added.
    pub fn skins(&self) -> &[Skin] {
        &self.skins
    }

    /// The meshes, in the order of their nodes in the file. There are none unless the loader was
    /// asked for meshes.
    ///
    /// Edits can move a mesh's joints within the skinning palette, so a renderer should draw the
    /// meshes of the baked [`Character`](crate::Character::meshes).
    pub fn meshes(&self) -> &[Mesh] {
        &self.meshes
    }

    /// The armatures that the file nests in this one. A crowd spawns them with this armature, and
    /// attaches them to their bones.
    pub fn nested(&self) -> &[Nested] {
        &self.nested
    }

    /// The index of the bone called `name`. If several bones have that name, [`Bone::name`] says
    /// which one is found.
    ///
    /// # Errors
    /// `UnknownName` if no bone has that name. The message suggests similar names.
    pub fn bone_index(&self, name: &str) -> Result<usize> {
        find_bone(&self.name, &self.bones, name)
    }

    /// The first clip called `name`.
    ///
    /// # Errors
    /// `UnknownName` if no clip has that name. The message suggests similar names.
    pub fn clip(&self, name: &str) -> Result<&Clip> {
        self.clip_index(name).map(|index| &self.clips[index])
    }

    /// The index of the clip that `make_gait` made this one from, if both can still be in a gait.
    pub(super) fn source_of(&self, clip: &Clip) -> Option<usize> {
        let name = clip.made_from.as_ref().filter(|_| !clip.additive)?;
        self.clips.iter().position(|it| it.name == *name)
    }

    /// All but those that `make_gait` made, which another body makes for itself.
    pub(super) fn own_clips(&self) -> impl Iterator<Item = &Clip> {
        self.clips.iter().filter(|clip| self.source_of(clip).is_none())
    }

    pub(super) fn clip_index(&self, name: &str) -> Result<usize> {
        names::find(&self.name, "clip", name, self.clips.iter().map(Clip::name))
    }

    /// The importer must check the bone's index, and the depth and count of nesting.
    #[cfg(feature = "cocos")]
    pub(crate) fn nest(&mut self, nested: Nested) {
        self.nested.push(nested);
    }

    /// The importer must check the meshes' indices of skins, joints and bones.
    #[cfg(any(feature = "gltf", feature = "fbx"))]
    pub(crate) fn set_meshes(&mut self, meshes: Vec<Mesh>) {
        self.meshes = meshes;
        self.update_palette_starts();
    }

    /// Makes a name resolve to the joint, where a file gives it to both a joint and another node.
    /// The joints are those of the skins or, in a file with no skin, the bones that clips move.
    #[cfg(any(feature = "gltf", feature = "fbx"))]
    pub(crate) fn give_shared_names_to_joints(&mut self) {
        let mut is_joint = vec![false; self.bones.len()];
        for &(bone, _) in self.skins.iter().flat_map(|skin| &skin.joints) {
            is_joint[bone] = true;
        }
        if self.skins.is_empty() {
            for &bone in self.clips.iter().flat_map(|clip| clip.tracks.keys()) {
                is_joint[bone] = true;
            }
        }
        crate::character::yield_names(&mut self.bones, &is_joint);
    }

    /// Adds clips that came from `source` and still key its float channels. It takes on the source's
    /// files and its work allowance.
    pub(super) fn add_clips_from(&mut self, source: &Self, mut clips: Vec<Clip>) {
        self.take_over_floats(source, &mut clips);
        self.clips.extend(clips);
        self.work = self.work.plus(source.work);
        let files = BTreeSet::from_iter(self.source_files().iter().chain(source.source_files()));
        self.provenance.files = files.into_iter().cloned().collect();
    }

    /// Appends helper bones, or changes the parents and rest poses of those that there are.
    #[cfg(feature = "fbx")]
    pub(crate) fn set_bones(&mut self, bones: Vec<Bone>) -> Result<()> {
        let Self { bones, parents_first, .. } = Self::new(&self.name, bones)?;
        self.bones = bones;
        self.parents_first = parents_first;
        Ok(())
    }

    /// In every clip, copies the track of each pair's first bone to its second.
    #[cfg(feature = "fbx")]
    pub(crate) fn copy_tracks(&mut self, pairs: &std::collections::BTreeMap<usize, usize>) {
        for clip in &mut self.clips {
            let copy = |(from, &to)| Some((to, clip.tracks.get(from)?.clone()));
            clip.tracks.extend(Vec::from_iter(pairs.iter().filter_map(copy)));
        }
    }

    pub(crate) fn parents_first(&self) -> &[usize] {
        &self.parents_first
    }

    /// Every bone in model space, given each one's local pose.
    pub(crate) fn model_pose(&self, local: impl Fn(usize) -> Trs) -> Vec<DAffine3> {
        let mut model = vec![DAffine3::IDENTITY; self.bones.len()];
        for &bone in &self.parents_first {
            let local = local(bone).matrix();
            model[bone] = self.bones[bone].parent.map_or(local, |parent| model[parent] * local);
        }
        model
    }

    /// Every bone in model space at a time in `clip`.
    pub(super) fn pose_at(&self, clip: &Clip, time: f64, side: KeySide) -> Vec<DAffine3> {
        self.model_pose(|bone| clip.sample(&self.bones, bone, time, side))
    }

    pub(crate) fn rest_pose(&self) -> Vec<DAffine3> {
        self.model_pose(|bone| self.bones[bone].rest.into())
    }

    /// The bone of each joint of each skin.
    pub(super) fn joints(&self) -> impl Iterator<Item = usize> {
        self.skins.iter().flat_map(|skin| &skin.joints).map(|&(bone, _)| bone)
    }

    /// The length that tolerances are fractions of: the diagonal of the box round the rest pose's
    /// bones, [`strays`] apart. If they are all at one point, the longest translation stands in, or
    /// else 1.
    pub(crate) fn size(&self) -> f64 {
        let tracks = self.clips.iter().flat_map(|clip| &clip.tracks);
        let moving = tracks.filter(|(_, track)| track.moves()).map(|(&bone, _)| bone);
        let is_stray = strays(&self.bones, &self.parents_first, self.joints(), moving);
        let kept = self.rest_pose().into_iter().zip(is_stray).filter(|(_, is_stray)| !is_stray);
        let (low, high) = corners(kept.map(|(bone, _)| bone.translation));
        let tracks = self.clips.iter().flat_map(|clip| clip.tracks.values());
        let keys = tracks.flat_map(|track| &track.translation).flat_map(Curve::hull);
        let longest = keys.map(|key| DVec3::from(key).length()).fold(high.length(), f64::max);
        let diagonal = low.distance(high);
        // A diagonal that is lost in the rounding of the translations is no measure of anything.
        [diagonal, longest].into_iter().find(|&size| size > longest * 1e-6).unwrap_or(1.0)
    }
}

/// The index that each item has once those that are not `kept` have gone.
pub(super) fn renumbering(kept: &[bool]) -> Vec<Option<usize>> {
    let mut numbers = 0..;
    kept.iter().map(|&is_kept| if is_kept { numbers.next() } else { None }).collect()
}

impl Nested {
    /// The index of the outer armature's bone that the nested armature is attached to.
    pub fn bone(&self) -> usize {
        self.bone
    }

    /// The display index at which that bone shows the nested armature.
    pub fn display(&self) -> u32 {
        self.display
    }

    /// The nested armature.
    pub fn armature(&self) -> &Armature {
        &self.armature
    }
}

impl Armature {
    pub(crate) fn unit_scales(&self) -> Vec<f64> {
        let largest_key = |bone: usize| {
            let curves =
                self.clips.iter().filter(|clip| !clip.additive).filter_map(|clip| clip.scale(bone));
            let keys = curves.flat_map(|curve| curve.hull());
            keys.map(|key| DVec3::from(key).abs().max_element()).fold(0.0, f64::max)
        };
        unit_scales(&self.bones, &self.parents_first, self.joints(), largest_key)
    }
}
