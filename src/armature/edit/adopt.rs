use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::error::ensure;
use crate::{Armature, Clip, Result};

impl Armature {
    /// Copies every clip of `source`, matching bones by name, for packs that ship a character and
    /// its clips apart. Returns the names of the bones that `source` animates and this armature
    /// lacks; their curves are left out.
    ///
    /// Keys are copied as they are, so the two should have the same proportions and axes. A channel
    /// that a clip does not key keeps this armature's rest value. Bones with one name match in
    /// order. A clip whose name is taken gets its armature's name in front: `walk.glb|Take 001`.
    ///
    /// # Errors
    /// If `source` animates bones and none of them is here, or its root motion has another up axis.
    pub fn adopt_clips(&mut self, source: &Armature) -> Result<Vec<String>> {
        let mut by_name = BTreeMap::<_, VecDeque<_>>::new();
        for (index, bone) in self.bones.iter().enumerate() {
            by_name.entry(bone.name()).or_default().push_back(index);
        }
        let matches = source.bones.iter().map(|bone| by_name.get_mut(bone.name())?.pop_front());
        let matches: Vec<_> = matches.collect();

        let animated: BTreeSet<_> =
            source.clips.iter().flat_map(|clip| clip.tracks.keys()).collect();
        let unmatched = animated.iter().filter(|&&&bone| matches[bone].is_none());
        let unmatched: Vec<_> = unmatched.map(|&&bone| source.bones[bone].name.clone()).collect();
        ensure!(
            unmatched.is_empty() || unmatched.len() < animated.len(),
            UnknownName,
            "{} has none of the bones that {} animates, such as {:?}",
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
        Ok(unmatched)
    }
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
