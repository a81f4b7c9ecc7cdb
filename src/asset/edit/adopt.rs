use std::collections::{BTreeMap, BTreeSet};

use glam::{DMat3, DQuat, DVec3};

use crate::asset::armature::{Curve, Track};
use crate::support::error::ensure;
use crate::support::math::{Trs, angle_between, orientation, vector_angle};
use crate::{Armature, Bone, Clip, Result};

/// Two rigs that differ by less than this fraction are one rig, exported twice.
const SAME_RIG: f64 = 0.05;

/// A joint that is out of place by less than this fraction of the figure's size shows no tear.
const INVISIBLE_OFFSET: f64 = 0.005;

/// Bones that point within this many radians of each other in their parents have the same axes.
const SAME_AXES: f64 = 0.35;

/// A bone that is twisted by more radians than this has other axes: between two bind poses, and
/// between poses that may be frames of clips.
const MAX_BIND_TWIST: f64 = 1.0;
const MAX_POSE_TWIST: f64 = 2.4;

/// Keys that differ by less than this fraction differ by rounding.
const NOISE: f64 = 1e-5;

impl Armature {
    /// Copies every clip of `source` into this armature, matching bones by name. This is for asset
    /// packs that ship a character and its clips in separate files.
    ///
    /// Returns the names of the bones that `source` animates and this armature lacks, such as
    /// fingers. The curves of those bones are left out.
    ///
    /// Keys are copied unchanged, and a channel that a clip does not animate keeps this armature's
    /// rest value. Bones that share a name are matched in order, skin joints first. If a clip's
    /// name is already taken, the name of `source` is put in front of it, as in
    /// `walk.glb|Take 001`.
    ///
    /// Float curves go to the channels of the same names. A channel that this armature lacks is added,
    /// unless it is a morph.
    ///
    /// # Errors
    /// - `UnknownName` if this armature has none of the bones that `source` animates.
    /// - `InvalidArgument` if the two otherwise do not [share a rig](Self::shares_rig_with), so
    ///   that the keys would distort this body, or if their root motion has different up axes.
    ///
    /// For a different rig, use [`retarget`](Self::retarget) instead.
    #[doc(alias = "copy animations")]
    pub fn adopt_clips(&mut self, source: &Armature) -> Result<Vec<String>> {
        let matches = match_by_name(&source.bones, &self.bones);
        self.check_rig_of(source, &matches)?;
        source.clips.iter().try_for_each(|clip| self.check_up_axis_of(clip))?;
        let adopt = |clip: &Clip| {
            clip.clone().renumbered(&matches).with_name(self.free_clip_name(source, &clip.name))
        };
        self.add_clips_from(source, source.own_clips().map(adopt).collect());

        let keyed = source.clips.iter().flat_map(|clip| clip.tracks.keys());
        let lacking = BTreeSet::from_iter(keyed.filter(|&&bone| matches[bone].is_none()));
        Ok(lacking.into_iter().map(|&bone| source.bones[bone].name.clone()).collect())
    }

    /// Whether the keys of `source` give the same poses on this armature, which
    /// [`adopt_clips`](Self::adopt_clips) requires.
    ///
    /// The bones that `source` animates must have the same axes and units in both armatures, and
    /// point the same way within their parents, to within 0.35 radians. Where `source` animates
    /// translations, the bones must also have the same lengths, to within 5%. A body that has been
    /// [reshaped](Self::reshape) shares a rig only with others of its shape.
    pub fn shares_rig_with(&self, source: &Armature) -> bool {
        self.check_rig_of(source, &match_by_name(&source.bones, &self.bones)).is_ok()
    }

    fn check_rig_of(&self, source: &Armature, matches: &[Option<usize>]) -> Result<()> {
        let from = &source.name;
        let to = &self.name;
        let keys = Keys::of(source);
        let mut keyed = (0..keys.len()).filter(|&bone| keys[bone].any);
        if let Some(first) = keyed.clone().next() {
            ensure!(
                keyed.any(|bone| matches[bone].is_some()),
                UnknownName => Retarget,
                "{to} has none of the bones that {from} animates, such as \"{}\"",
                source.bones[first].name
            );
        }
        let hips = source.hips();
        let mismatch = (self.first_mismatch(source, matches, &keys, hips))
            .or_else(|| self.first_reshaped_bone(source, matches, &keys))
            .or_else(|| self.first_rolled_bone(source, matches, &keys, hips));
        ensure!(
            mismatch.is_none(),
            InvalidArgument => Retarget,
            "the clips of {from} would tear {to}, since {}",
            mismatch.unwrap_or_default()
        );
        Ok(())
    }

    /// Two body shapes are within [`SAME_RIG`] of each other, but one's feet would sink in the other's clips.
    fn first_reshaped_bone(
        &self,
        source: &Armature,
        matches: &[Option<usize>],
        keys: &[Keys],
    ) -> Option<String> {
        let is_at_risk = (self.is_reshaped || source.is_reshaped) && keys.iter().any(|it| it.any);
        let (theirs, ours) = is_at_risk.then(|| (source.rest_pose(), self.rest_pose()))?;
        let tolerance = source.size() * INVISIBLE_OFFSET;
        let is_moved = |&bone: &usize| {
            matches[bone].is_some_and(|own| {
                ours[own].translation.distance(theirs[bone].translation) > tolerance
            })
        };
        let name = &source.bones[(0..keys.len()).filter(|&it| keys[it].any).find(is_moved)?].name;
        Some(format!("a body shape has moved bone \"{name}\""))
    }

    /// Why the keys of `source` would give different poses on this armature, if they would.
    fn first_mismatch(
        &self,
        source: &Armature,
        matches: &[Option<usize>],
        keys: &[Keys],
        hips: usize,
    ) -> Option<String> {
        let (theirs, ours) = (source.rest_pose(), self.rest_pose());
        let size = source.size();
        let tolerance = size * INVISIBLE_OFFSET;
        let mut children = vec![0; keys.len()];
        source.bones.iter().filter_map(Bone::parent).for_each(|parent| children[parent] += 1);

        // For each bone: whether an ancestor's keys are copied, and an ancestor whose keys are
        // lost.
        let mut is_carried = vec![false; keys.len()];
        let mut lost_above = vec![None; keys.len()];
        let mut lengths = [0.0; 2];
        let mut is_in_same_space = true;
        for &bone in &source.parents_first {
            let (from, own) = (&source.bones[bone], &keys[bone]);
            if let Some(parent) = from.parent {
                let is_matched = matches[parent].is_some();
                is_carried[bone] = is_carried[parent] || keys[parent].any && is_matched;
                let is_lost = keys[parent].moves && !is_matched;
                lost_above[bone] = lost_above[parent].or(is_lost.then_some(parent));
            }
            let Some(to) = matches[bone].map(|to| &self.bones[to]) else { continue };
            let name = &from.name;
            if let Some(lost) = lost_above[bone].filter(|_| own.any) {
                let lost = &source.bones[lost].name;
                return Some(format!("it lacks bone \"{lost}\", which moves \"{name}\""));
            }
            let space = from.parent.map_or(DMat3::IDENTITY, |parent| theirs[parent].matrix3);
            let own_space = to.parent.map_or(DMat3::IDENTITY, |parent| ours[parent].matrix3);
            let unit = space.x_axis.length();
            let [rest, own_rest] = [from, to].map(|bone| Trs::from(bone.rest));
            let [a, b] = [rest, own_rest].map(|rest| rest.translation * unit);
            if !is_carried[bone] {
                if !own.any || space.abs_diff_eq(own_space, unit * SAME_RIG) {
                    continue;
                }
                // The same skeleton may hang from a node that turns or scales all of it. Root
                // motion is outside that node.
                let rests_alike = a.distance(b) <= a.length() * SAME_RIG + tolerance
                    && angle_between(rest.rotation, own_rest.rotation) < SAME_AXES
                    && rest.scale.distance(own_rest.scale) <= rest.scale.length() * SAME_RIG;
                if !rests_alike || source.motion_up().is_some() {
                    return Some(format!("bone \"{name}\" has other axes or units"));
                }
                is_in_same_space = false;
                continue;
            }
            // A file of clips may leave its hips wherever the last frame had them.
            if bone == hips && is_in_same_space {
                continue;
            }
            let is_in_place = |at: DVec3| at.distance(b) <= at.length() * SAME_RIG + tolerance;
            let mut keyed_places = own.translations.iter().flat_map(|curve| curve.hull());
            let fits =
                is_in_place(a) || keyed_places.any(|key| is_in_place(DVec3::from(key) * unit));
            if fits {
                lengths = lengths.map(|sum| sum + b.length());
                continue;
            }
            // A socket that was nudged carries nothing that could tear.
            if children[bone] == 0 && a.distance(b) < size * SAME_RIG {
                continue;
            }
            if !own.translations.is_empty() {
                return Some(format!("bone \"{name}\" has another length or place"));
            }
            // Among several children, one with no keys is a socket or a mesh, and may be anywhere.
            if own.any || from.parent.is_some_and(|parent| children[parent] == 1) {
                if a.length().min(b.length()) > tolerance && vector_angle(a, b) > SAME_AXES {
                    return Some(format!("bone \"{name}\" points another way in its parent"));
                }
                lengths = [lengths[0] + a.length(), lengths[1] + b.length()];
            }
        }
        // Hips that are keyed at one body's height leave another above the floor, or in it.
        let places_hips = matches[hips].is_some() && !keys[hips].translations.is_empty();
        let differs = (lengths[0] - lengths[1]).abs() > lengths[0] * SAME_RIG + tolerance;
        (places_hips && differs).then(|| "the two differ in size".into())
    }

    /// Bones that point the same way may still be rolled about their lengths, which no offset
    /// shows.
    fn first_rolled_bone(
        &self,
        source: &Armature,
        matches: &[Option<usize>],
        keys: &[Keys],
        hips: usize,
    ) -> Option<String> {
        let (theirs, ours) = (source.bind_axes(), self.bind_axes());
        let is_rolled = |&bone: &usize| {
            let (Some(own), Some(parent)) = (matches[bone], source.bones[bone].parent) else {
                return false;
            };
            let Some(own_parent) =
                self.bones[own].parent.filter(|_| keys[parent].any && keys[bone].any)
            else {
                return false;
            };
            let local = |axes: &[Option<DQuat>], bone: usize, parent: usize| {
                Some(axes[parent]?.conjugate() * axes[bone]?)
            };
            let bound = local(&theirs, bone, parent).zip(local(&ours, own, own_parent));
            let [a, b] = [&source.bones[bone], &self.bones[own]].map(|it| Trs::from(it.rest));
            let ((from, to), max_twist) =
                bound.map_or(((a.rotation, b.rotation), MAX_POSE_TWIST), |it| (it, MAX_BIND_TWIST));
            // A chain's bones all lie along one of their own axes, so this is the bone's length
            // too.
            let Some(along) =
                a.translation.try_normalize().filter(|it| it.abs().max_element() > 0.9)
            else {
                return false;
            };
            let change = from.conjugate() * to;
            let twist = 2.0 * libm::atan2(change.xyz().dot(along).abs(), change.w.abs());
            bone != hips
                && twist > max_twist
                && vector_angle(change * along, along) < MAX_POSE_TWIST
        };
        let name = &source.bones[(0..keys.len()).find(is_rolled)?].name;
        Some(format!("bone \"{name}\" is rolled another way about its length"))
    }

    /// How each joint is turned in the pose that its skin was bound in.
    fn bind_axes(&self) -> Vec<Option<DQuat>> {
        let mut axes = vec![None; self.bones.len()];
        for &(bone, inverse_bind) in self.skins.iter().rev().flat_map(|skin| &skin.joints) {
            axes[bone] = Some(orientation(inverse_bind.widen().matrix3).conjugate());
        }
        axes
    }

    /// The name for a clip of `source`, prefixed with that armature's name if it is taken.
    pub(super) fn free_clip_name(&self, source: &Armature, name: &str) -> String {
        let is_taken = self.clips.iter().any(|own| own.name == name);
        if is_taken { format!("{}|{name}", source.name) } else { name.into() }
    }
}

/// What an armature's clips do to one bone.
#[derive(Clone, Default)]
struct Keys<'a> {
    any: bool,
    moves: bool,
    translations: Vec<&'a Curve<3>>,
}

impl<'a> Keys<'a> {
    fn of(armature: &'a Armature) -> Vec<Self> {
        let mut all = vec![Self::default(); armature.bones.len()];
        let tolerance = armature.size() * NOISE;
        for (&bone, track) in armature.clips.iter().flat_map(|clip| &clip.tracks) {
            all[bone].any = true;
            all[bone].moves |= moves(track, tolerance);
            all[bone].translations.extend(&track.translation);
        }
        all
    }
}

/// Whether keys take a bone anywhere. Exporters key still bones too, with noise in the last digits.
fn moves(track: &Track, tolerance: f64) -> bool {
    fn varies<const N: usize>(curve: &Option<Curve<N>>, tolerance: f64) -> bool {
        let Some(first) = curve.iter().flat_map(|it| it.hull()).next() else { return false };
        let is_far = |key: [f64; N]| key.iter().zip(first).any(|(a, b)| (a - b).abs() > tolerance);
        curve.iter().flat_map(|it| it.hull()).any(is_far)
    }
    varies(&track.translation, tolerance)
        || varies(&track.rotation, NOISE)
        || varies(&track.scale, NOISE)
}

/// For each of `source`, the one of `target` that has its name.
pub(super) fn match_by_name(source: &[Bone], target: &[Bone]) -> Vec<Option<usize>> {
    let mut namesakes = BTreeMap::<_, [Vec<usize>; 2]>::new();
    for (side, bones) in [source, target].into_iter().enumerate() {
        for (index, bone) in bones.iter().enumerate() {
            namesakes.entry(bone.name()).or_default()[side].push(index);
        }
    }
    let mut matches = vec![None; source.len()];
    for [mut from, mut to] in namesakes.into_values() {
        // A file with the same nodes may not say which are its joints. Then only order can tell.
        let both_say = from.iter().any(|&bone| source[bone].yields_name)
            && to.iter().any(|&bone| target[bone].yields_name);
        if both_say || from.len() != to.len() {
            from.sort_by_key(|&bone| source[bone].yields_name);
            to.sort_by_key(|&bone| target[bone].yields_name);
        }
        for (from, to) in from.into_iter().zip(to) {
            matches[from] = Some(to);
        }
    }
    matches
}

impl Clip {
    /// The clip for bones that have these new indices, without those that have none.
    pub(super) fn renumbered(self, new: &[Option<usize>]) -> Self {
        fn renumber<T>(old: BTreeMap<usize, T>, new: &[Option<usize>]) -> BTreeMap<usize, T> {
            old.into_iter().filter_map(|(bone, value)| Some((new[bone]?, value))).collect()
        }
        Self {
            tracks: renumber(self.tracks, new),
            displays: renumber(self.displays, new),
            contacts: renumber(self.contacts, new),
            ..self
        }
    }
}
