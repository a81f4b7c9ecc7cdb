//! The meshes on a file's nodes.

mod document;
mod instancing;
mod material;
mod primitive;

use std::collections::BTreeMap;
use std::sync::Arc;

use document::{MeshDocument, Node};
use material::Image;

use super::accessors::Accessors;
use super::document::item;
use crate::asset::import::json;
use crate::character::{Binding, MorphSlot, Surface};
use crate::support::error::ensure;
use crate::{Armature, Mesh, Result};

/// `slots_of` gives the morph weights of a node.
pub(super) fn read(
    json: &str,
    armature: &Armature,
    slots_of: impl Fn(usize) -> Vec<MorphSlot>,
    accessors: Accessors,
) -> Result<Vec<Mesh>> {
    let document: &MeshDocument = &json::parse(json)?;
    let mut reader =
        Reader { document, accessors, surfaces: BTreeMap::new(), images: BTreeMap::new() };
    let shown = shown_nodes(document, armature);
    let mut meshes = Vec::new();
    for (index, node) in document.nodes.iter().enumerate() {
        let name: Arc<str> = armature.bones()[index].name().into();
        let parts = reader.parts(node, index, armature);
        let parts = parts.map_err(|e| e.about(format_args!("the mesh of node \"{name}\"")))?;
        let morph_slots = Arc::<[_]>::from(slots_of(index));
        meshes.extend(parts.into_iter().map(|(binding, surface)| Mesh {
            name: name.clone(),
            node: index,
            is_visible: shown[index],
            binding,
            palette_start: 0,
            surface,
            morph_slots: morph_slots.clone(),
        }));
    }
    Ok(meshes)
}

/// A mesh, whether its node has a skin, and the bits of that node's own morph weights.
type SurfaceKey = (usize, bool, Option<Vec<u32>>);

struct Reader<'a, 'c> {
    document: &'a MeshDocument,
    accessors: Accessors<'a, 'c>,
    surfaces: BTreeMap<SurfaceKey, Vec<Arc<Surface>>>,
    /// `None` for one that could not be read.
    images: BTreeMap<usize, Option<Image>>,
}

impl Reader<'_, '_> {
    /// The surfaces on a node, with what moves each.
    fn parts(
        &mut self,
        node: &Node,
        bone: usize,
        armature: &Armature,
    ) -> Result<Vec<(Binding, Arc<Surface>)>> {
        let Some(mesh) = node.mesh.0 else { return Ok(Vec::new()) };
        let instances = self.instances(&node.extensions.instancing.attributes)?;
        let mut parts = Vec::new();
        for mut surface in self.surfaces(mesh, node)? {
            // A skinned mesh ignores its node's transform, so all its copies are in one place.
            if !instances.is_empty() && surface.influences.is_empty() {
                surface = self.copies(&surface, &instances)?;
            }
            surface.charge_for_use(self.accessors.context)?;
            let last_joint = surface.influences.iter().map(|&(joint, _)| joint as usize).max();
            let binding = match node.skin.0.zip(last_joint) {
                None => Binding::Bone(bone),
                Some((skin, joint)) => {
                    let count = item(armature.skins(), "skin", skin)?.joints().len();
                    ensure!(joint < count, Malformed, "a vertex uses joint {joint} of {count}");
                    Binding::Skin(skin)
                }
            };
            parts.push((binding, surface));
        }
        Ok(parts)
    }

    fn surfaces(&mut self, mesh: usize, node: &Node) -> Result<Vec<Arc<Surface>>> {
        let bits = |weights: &Vec<f32>| weights.iter().map(|it| it.to_bits()).collect();
        let is_skinned = node.skin.0.is_some();
        let key = (mesh, is_skinned, node.weights.as_ref().map(bits));
        if let Some(known) = self.surfaces.get(&key) {
            return Ok(known.clone());
        }
        let mesh = item(&self.document.meshes, "mesh", mesh)?;
        let weights = node.weights.as_ref().unwrap_or(&mesh.weights);
        let mut surfaces = Vec::new();
        for primitive in &mesh.primitives {
            surfaces.extend(self.surface(primitive, is_skinned, weights)?);
        }
        self.surfaces.insert(key, surfaces.clone());
        Ok(surfaces)
    }
}

/// Whether each node is in the file's chosen scene, with nothing above it hidden. A file that has
/// nothing in that scene is taken to show all its nodes.
fn shown_nodes(document: &MeshDocument, armature: &Armature) -> Vec<bool> {
    let scene = document.scenes.get(document.scene.0.unwrap_or(0));
    let roots = scene.map_or(&[][..], |scene| &scene.nodes);
    let mut in_scene = vec![roots.is_empty(); armature.bones().len()];
    for root in roots.iter().filter(|root| root.0 < document.nodes.len()) {
        in_scene[root.0] = true;
    }
    let mut hidden = vec![false; armature.bones().len()];
    for &node in armature.parents_first() {
        hidden[node] = document
            .nodes
            .get(node)
            .is_some_and(|it| it.extensions.visibility.visible == Some(false));
        if let Some(parent) = armature.bones()[node].parent {
            in_scene[node] |= in_scene[parent];
            hidden[node] |= hidden[parent];
        }
    }
    in_scene.into_iter().zip(hidden).map(|(in_scene, hidden)| in_scene && !hidden).collect()
}
