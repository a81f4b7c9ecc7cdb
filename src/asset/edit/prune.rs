use crate::asset::armature::renumbering;
use crate::character::{Binding, parents_first};
use crate::support::error::ensure;
use crate::{Armature, Bone, Result};

impl Armature {
    /// Removes unneeded bones, so that they cost nothing to store or pose.
    ///
    /// These bones are kept, with all their ancestors: those named in `keep`, the joints of every
    /// skin, and the bones that carry rigid [meshes](Self::meshes) or nested armatures. Bone
    /// indices change, but [`Bone::node`] does not.
    ///
    /// To keep the bone of a helmet or a sword without naming it, load the file with its meshes. A
    /// server that draws nothing can load without meshes, and can [remove the
    /// skins](Self::retain_skins) too.
    ///
    /// # Errors
    /// - `UnknownName` if a name matches no bone.
    /// - `InvalidArgument` if no bone would be left.
    #[doc(alias = "strip bones")]
    pub fn prune(&mut self, keep: &[&str]) -> Result<()> {
        let mut kept = vec![false; self.bones.len()];
        for name in keep {
            kept[self.bone_index(name)?] = true;
        }
        for bone in self.bone_references() {
            kept[*bone] = true;
        }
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

        let new = renumbering(&kept);
        let moved = |bone: usize| new[bone].expect("it was marked as kept");
        let bones = self.bones.iter().zip(&kept).filter(|(_, kept)| **kept);
        let bones = bones.map(|(bone, _)| Bone { parent: bone.parent.map(moved), ..bone.clone() });
        let bones: Vec<_> = bones.collect();
        self.parents_first = parents_first(&bones)?;
        self.bones = bones;
        self.clips = self.clips.drain(..).map(|clip| clip.renumbered(&new)).collect();
        for bone in self.bone_references() {
            *bone = moved(*bone);
        }
        self.update_palette_starts();
        Ok(())
    }

    /// Wherever a skin, a rigid mesh or a nested armature names a bone.
    fn bone_references(&mut self) -> impl Iterator<Item = &mut usize> {
        let joints = self.skins.iter_mut().flat_map(|skin| &mut skin.joints).map(|(bone, _)| bone);
        let under_meshes = self.meshes.iter_mut().filter_map(|mesh| match &mut mesh.binding {
            Binding::Bone(bone) => Some(bone),
            Binding::Skin(_) => None,
        });
        joints.chain(under_meshes).chain(self.nested.iter_mut().map(|nested| &mut nested.bone))
    }
}
