use std::collections::{BTreeMap, BTreeSet};

use crate::error::ensure;
use crate::{Armature, Bone, Clip, Result};

impl Armature {
    /// Copies every clip of `source`, matching bones by name, for packs that ship a character and
    /// its clips apart. Returns the names of the bones that `source` animates and this armature
    /// lacks; their curves are left out.
    ///
    /// Keys are copied as they are, so the two should have the same proportions and axes. A channel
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
            "{} has none of the bones that {} animates, such as \"{}\"",
            self.name,
            source.name,
            unmatched[0]
        );
        source.clips.iter().try_for_each(|clip| self.check_up_axis_of(clip))?;
        for clip in &source.clips {
            let mut clip = clip.clone().renumbered(&matches);
            if self.clips.iter().any(|own| own.name == clip.name) {
                clip.name = format!("{}|{}", source.name, clip.name);
            }
            self.clips.push(clip);
        }
        self.work = self.work.plus(source.work);
        Ok(unmatched)
    }
}

/// For each of `source`, the one of `target` that has its name.
fn match_by_name(source: &[Bone], target: &[Bone]) -> Vec<Option<usize>> {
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
        Self { tracks: renumber(self.tracks, new), displays: renumber(self.displays, new), ..self }
    }
}
