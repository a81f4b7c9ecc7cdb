use crate::armature::hierarchy;
use crate::error::ensure;
use crate::{Armature, Bone, Result};

impl Armature {
    /// Removes the bones that nobody needs, so that they cost nothing to store or pose. It keeps
    /// those named, the joints of every skin, those that carry nested armatures, and their
    /// ancestors. Bone indices change; [`Bone::node`] does not.
    ///
    /// A server that draws nothing can [remove the skins](Self::retain_skins) first.
    ///
    /// # Errors
    /// If a name is unknown, or no bone would be left.
    pub fn prune(&mut self, keep: &[&str]) -> Result<()> {
        let mut kept = vec![false; self.bones.len()];
        for name in keep {
            kept[self.bone_index(name)?] = true;
        }
        let joints = self.skins.iter().flat_map(|skin| &skin.joints).map(|&(bone, _)| bone);
        joints.chain(self.nested.iter().map(|it| it.bone)).for_each(|bone| kept[bone] = true);
        for &bone in self.parents_first.iter().rev() {
            if let Some(parent) = self.bones[bone].parent {
                kept[parent] |= kept[bone];
            }
        }
        ensure!(
            kept.contains(&true),
            InvalidArgument,
            "pruning would leave {} no bones",
            self.name
        );

        let mut numbers = 0..;
        let new: Vec<_> = kept.iter().map(|&kept| kept.then(|| numbers.next()).flatten()).collect();
        let moved = |bone: usize| new[bone].expect("it was marked as kept");
        let bones = self.bones.iter().zip(&kept).filter(|(_, kept)| **kept);
        let bones = bones.map(|(bone, _)| Bone { parent: bone.parent.map(moved), ..bone.clone() });
        let bones: Vec<_> = bones.collect();
        (self.parents_first, self.bones) = (hierarchy::parents_first(&bones)?, bones);
        self.clips = self.clips.drain(..).map(|clip| clip.renumbered(&new)).collect();
        let joints = self.skins.iter_mut().flat_map(|skin| &mut skin.joints).map(|(bone, _)| bone);
        joints.chain(self.nested.iter_mut().map(|it| &mut it.bone)).for_each(|it| *it = moved(*it));
        Ok(())
    }
}
