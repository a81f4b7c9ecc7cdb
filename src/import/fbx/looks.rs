//! The meshes on a file's nodes.

use std::sync::Arc;

use glam::DAffine3;
use rustc_hash::FxHashMap;
use ufbx::{MeshPart, Node, Scene, SkinDeformer};

use super::material::{Images, Material};
use super::{bone_of, convert, nodes};
use crate::armature::{Binding, Surface};
use crate::import::context::Context;
use crate::work::Cost;
use crate::{Armature, Mesh, Result, Skin};

/// The bytes of one vertex with every attribute but its influences, and of finding it again.
const VERTEX_BYTES: usize = 128;

/// Cutting a polygon into triangles can compare every corner with every other.
const PAIR_OF_CORNERS: Cost = Cost(10);

/// A mesh for each material of each node. A skin gains a joint if it leaves some vertices to theirs.
pub(super) fn meshes(
    scene: &Scene,
    armature: &Armature,
    skins: &mut [Skin],
    context: &mut Context,
) -> Result<Vec<Mesh>> {
    let mut images = Images::default();
    let shown = shown_nodes(scene);
    let mut meshes = Vec::new();
    for (bone, node) in nodes(scene).enumerate() {
        let Some(mesh) = node.mesh.as_deref() else { continue };
        let name: Arc<str> = armature.bones()[bone].name().into();
        let deformer =
            mesh.skin_deformers.iter().find(|skin| !skin.clusters.is_empty()).map(|skin| &**skin);
        let skin = deformer.map(|deformer| deformer.element.typed_id as usize);
        let own_joint = skin.map_or(0, |skin| skins[skin].joints.len() as u32);
        let mut uses_own_joint = false;

        context.budget.spend_bytes(size_of_val(&*mesh.material_parts))?;
        for part in mesh.material_parts.iter().filter(|part| part.num_triangles > 0) {
            let mut read = || {
                let material = node.materials.as_ref().get(part.index as usize);
                let material =
                    Material::read(material.map(|it| &**it), mesh, &mut images, context)?;
                Builder::new(node, mesh, deformer, own_joint, material).surface(part, context)
            };
            let surface =
                read().map_err(|e| e.about(format_args!("the mesh of node \"{name}\"")))?;
            surface.charge_for_use(context)?;
            uses_own_joint |= surface.influences.iter().any(|&(joint, _)| joint == own_joint);
            meshes.push(Mesh {
                name: name.clone(),
                node: bone,
                is_visible: shown[bone],
                binding: skin.map_or(Binding::Bone(bone), Binding::Skin),
                palette_start: 0,
                surface,
            });
        }
        if let Some(skin) = skin.filter(|_| uses_own_joint) {
            skins[skin].joints.push((bone, convert::affine(&node.geometry_to_node)));
        }
    }
    Ok(meshes)
}

/// Hiding a node hides what is below it, unless that opts out. Nodes come parents first.
fn shown_nodes(scene: &Scene) -> Vec<bool> {
    let mut shown = Vec::<bool>::new();
    for node in nodes(scene) {
        let inherits = node.element.props.find_prop("Visibility Inheritance");
        let inherits = inherits.is_none_or(|property| property.value_int != 0);
        let parent = node.parent.as_deref().and_then(bone_of).filter(|_| inherits);
        shown.push(node.visible && parent.is_none_or(|parent| shown[parent]));
    }
    shown
}

/// FBX gives attributes to each corner of each polygon. This makes one vertex of equal corners.
struct Builder<'a> {
    mesh: &'a ufbx::Mesh,
    deformer: Option<&'a SkinDeformer>,
    /// The joint for a vertex that the skin gives no weight.
    own_joint: u32,
    material: Material<'a>,
    /// A geometric transform moves a mesh and not its node's children. A skin includes it already.
    to_node: DAffine3,
    surface: Surface,
    vertices: FxHashMap<(u32, [u32; 9]), u32>,
}

impl<'a> Builder<'a> {
    fn new(
        node: &Node,
        mesh: &'a ufbx::Mesh,
        deformer: Option<&'a SkinDeformer>,
        own_joint: u32,
        material: Material<'a>,
    ) -> Self {
        let to_node =
            deformer.map_or(convert::matrix(&node.geometry_to_node), |_| DAffine3::IDENTITY);
        let surface = Surface {
            base_color: material.color,
            texture: material.texture.clone(),
            ..Surface::default()
        };
        Self {
            mesh,
            deformer,
            own_joint,
            material,
            to_node,
            surface,
            vertices: FxHashMap::default(),
        }
    }

    fn surface(mut self, part: &MeshPart, context: &mut Context) -> Result<Arc<Surface>> {
        let is_mirrored = self.to_node.matrix3.determinant() < 0.0;
        let mut corners = Vec::new();
        context.budget.spend_bytes(size_of_val(&*part.face_indices))?;
        for &face in &part.face_indices {
            let face = self.mesh.faces[face as usize];
            let count = face.num_indices as usize;
            context.budget.work.spend(count.saturating_mul(count), PAIR_OF_CORNERS)?;
            context.budget.spend_bytes(size_of::<[u32; 3]>() * count.saturating_sub(2))?;
            corners.resize(3 * count, 0);
            let triangles = ufbx::triangulate_face(&mut corners, self.mesh, face) as usize;
            for &[a, b, c] in &corners.as_chunks().0[..triangles] {
                for corner in if is_mirrored { [a, c, b] } else { [a, b, c] } {
                    let vertex = self.vertex(corner as usize, context)?;
                    self.surface.indices.push(vertex);
                }
            }
        }
        self.surface.checked(context)
    }

    fn vertex(&mut self, corner: usize, context: &mut Context) -> Result<u32> {
        let ufbx::Mesh { vertex_position, vertex_normal, vertex_color, .. } = self.mesh;
        let point = self.mesh.vertex_indices[corner];
        let normal = vertex_normal.exists.then(|| self.normal(vertex_normal[corner]));
        let place = self.material.tex_coord(corner);
        let color = vertex_color.exists.then(|| convert::color(vertex_color[corner]));

        let mut key = [0; 9];
        let numbers =
            normal.iter().flatten().chain(place.iter().flatten()).chain(color.iter().flatten());
        for (bits, number) in key.iter_mut().zip(numbers) {
            *bits = number.to_bits();
        }
        let new = self.surface.positions.len() as u32;
        let vertex = *self.vertices.entry((point, key)).or_insert(new);
        if vertex == new {
            context.budget.spend_bytes(VERTEX_BYTES)?;
            let position = self.to_node.transform_point3(convert::wide(vertex_position[corner]));
            self.surface.positions.push(position.as_vec3().into());
            self.surface.normals.extend(normal);
            self.surface.tex_coords.extend(place);
            self.surface.colors.extend(color);
            self.bind(point as usize, context)?;
        }
        Ok(vertex)
    }

    fn normal(&self, normal: ufbx::Vec3) -> [f32; 3] {
        // The cofactors are the inverse transpose, but for a factor, and exist even if that does not.
        let glam::DMat3 { x_axis: x, y_axis: y, z_axis: z } = self.to_node.matrix3;
        let cofactors = glam::DMat3::from_cols(y.cross(z), z.cross(x), x.cross(y));
        let turned =
            cofactors * convert::wide(normal) * self.to_node.matrix3.determinant().signum();
        turned.normalize_or_zero().as_vec3().into()
    }

    fn bind(&mut self, point: usize, context: &mut Context) -> Result<()> {
        let Some(deformer) = self.deformer else { return Ok(()) };
        let weights = deformer.vertices.get(point).map_or(&[][..], |vertex| {
            &deformer.weights.as_ref()[vertex.weight_begin as usize..]
                [..vertex.num_weights as usize]
        });
        context.budget.spend_bytes(size_of_val(weights))?;
        let mut influences = vec![(self.own_joint, 0.0)];
        influences.extend(weights.iter().map(|it| (it.cluster_index, it.weight as f32)));
        self.surface.push_influences(&mut influences);
        Ok(())
    }
}
