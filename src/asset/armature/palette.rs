//! Which matrices a palette holds, and in what order.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Armature;
use crate::Affine;
use crate::character::Binding;

/// The joints of every skin, or every bone if there is no skin, and then the bones under rigid
/// meshes. So meshes only ever add to the end of a palette.
pub(crate) struct PaletteLayout {
    /// Each matrix's bone and inverse bind matrix.
    pub joints: Vec<(usize, Affine)>,
    /// Each skin's range of the joints. Equal skins share one.
    pub skins: Vec<Range<usize>>,
    /// By bone, the joint that is the bone's own matrix.
    plain: BTreeMap<usize, usize>,
}

impl PaletteLayout {
    pub fn of(armature: &Armature) -> Self {
        let mut layout = Self { joints: Vec::new(), skins: Vec::new(), plain: BTreeMap::new() };
        let mut placed = BTreeMap::new();
        for skin in &armature.skins {
            let bits = |&(bone, matrix)| (bone, bytemuck::cast::<Affine, [u32; 12]>(matrix));
            let range =
                placed.entry(Vec::from_iter(skin.joints.iter().map(bits))).or_insert_with(|| {
                    let start = layout.joints.len();
                    layout.joints.extend(&skin.joints);
                    start..layout.joints.len()
                });
            layout.skins.push(range.clone());
        }
        if armature.skins.is_empty() {
            (0..armature.bones.len()).for_each(|bone| layout.add_plain(bone));
        }
        for mesh in &armature.meshes {
            if let Binding::Bone(bone) = mesh.binding {
                layout.add_plain(bone);
            }
        }
        layout
    }

    fn add_plain(&mut self, bone: usize) {
        self.plain.entry(bone).or_insert_with(|| {
            self.joints.push((bone, Affine::IDENTITY));
            self.joints.len() - 1
        });
    }
}

impl Armature {
    /// Tells each mesh where its matrices are, after any change to bones, skins or meshes.
    pub(in crate::asset) fn update_palette_starts(&mut self) {
        if self.meshes.is_empty() {
            return;
        }
        let layout = PaletteLayout::of(self);
        for mesh in &mut self.meshes {
            let start = match mesh.binding {
                Binding::Skin(skin) => layout.skins[skin].start,
                Binding::Bone(bone) => layout.plain[&bone],
            };
            mesh.palette_start = start as u32;
        }
    }
}
