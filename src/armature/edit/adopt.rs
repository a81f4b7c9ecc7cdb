use std::collections::{BTreeMap, BTreeSet};

use glam::DMat3;

use crate::error::ensure;
use crate::math::Trs;
use crate::{Armature, Bone, Clip, Result};

/// Two rigs that differ by less than this fraction are one rig, exported twice.
const SAME_RIG: f64 = 0.05;

impl Armature {
    /// Copies every clip of `source`, matching bones by name, for packs that ship a character and
    /// its clips apart. Returns the names of the bones that `source` animates and this armature
    /// lacks; their curves are left out.
    ///
    /// Keys are copied as they are, so the two should have the same proportions and axes: see
    /// [`shares_rig_with`](Self::shares_rig_with), and [`retarget`](Self::retarget) if not. A channel
    /// that a clip does not key keeps this armature's rest value. Bones with one name match in
    /// order, joints first. A clip whose name is taken gets its armature's name in front:
    /// `walk.glb|Take 001`.
    ///
    /// # Errors
    /// If `source` animates bones and none of them is here, or its root motion has another up axis.
    pub fn adopt_clips(&mut self, source: &Armature) -> Result<Vec<String>> {
        let matches = match_by_name(&source.bones, &self.bones);
        let animated: BTreeSet<_> =
            source.clips.iter().flat_map(|clip| clip.tracks.keys()).collect();
        let unmatched = animated.iter().filter(|&&&bone| matches[bone].is_none());
        let unmatched: Vec<_> = unmatched.map(|&&bone| source.bones[bone].name.clone()).collect();
        ensure!(
            unmatched.is_empty() || unmatched.len() < animated.len(),
            UnknownName,
            "{} has none of the bones that {} animates, such as \"{}\"; retarget its clips instead",
            self.name,
            source.name,
            unmatched[0]
        );
        source.clips.iter().try_for_each(|clip| self.check_up_axis_of(clip))?;
        for clip in &source.clips {
            let mut clip = clip.clone().renumbered(&matches);
            clip.name = self.free_clip_name(source, &clip.name);
            self.clips.push(clip);
        }
        self.work = self.work.plus(source.work);
        Ok(unmatched)
    }

    /// Whether the keys of `source` mean the same here, so that [`adopt_clips`](Self::adopt_clips)
    /// is enough: both have some of the bones that it keys, and those are in the same space, and
    /// are as long and point the same way within their parents.
    pub fn shares_rig_with(&self, source: &Armature) -> bool {
        let matches = match_by_name(&source.bones, &self.bones);
        let (theirs, ours) = (source.rest_pose(), self.rest_pose());
        let mut is_keyed = vec![false; source.bones.len()];
        for &bone in source.clips.iter().flat_map(|clip| clip.tracks.keys()) {
            is_keyed[bone] = true;
        }
        let keyed = || (0..is_keyed.len()).filter(|&bone| is_keyed[bone]);
        if keyed().count() > 0 && keyed().all(|bone| matches[bone].is_none()) {
            return false;
        }
        // A file of clips may leave its hips wherever the last frame had them.
        let hips = source.hips();
        let slack = source.size() * 1e-3;
        let mut is_under_keys = vec![false; source.bones.len()];
        source.parents_first.iter().all(|&bone| {
            let from = &source.bones[bone];
            is_under_keys[bone] = from.parent.is_some_and(|it| is_keyed[it] || is_under_keys[it]);
            let Some(own) = matches[bone].filter(|_| is_keyed[bone]) else { return true };
            let to = &self.bones[own];
            let space = from.parent.map_or(DMat3::IDENTITY, |parent| theirs[parent].matrix3);
            let unit = space.x_axis.length();
            if !is_under_keys[bone] {
                let own_space = to.parent.map_or(DMat3::IDENTITY, |parent| ours[parent].matrix3);
                return space.abs_diff_eq(own_space, unit * SAME_RIG);
            }
            let [a, b] = [from, to].map(|bone| Trs::from(bone.rest).translation * unit);
            bone == hips || a.distance(b) <= a.length() * SAME_RIG + slack
        })
    }

    /// The name for a clip of `source`, which has that armature's in front if it is taken.
    pub(super) fn free_clip_name(&self, source: &Armature, name: &str) -> String {
        let is_taken = self.clips.iter().any(|own| own.name == name);
        if is_taken { format!("{}|{name}", source.name) } else { name.into() }
    }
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
