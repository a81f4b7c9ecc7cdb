//! The meshes on a file's nodes.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{DAffine3, DVec3};
use rustc_hash::FxHashMap;
use ufbx::{BlendShape, MeshPart, Node, Scene, SkinDeformer, SkinningMethod};

use super::floats::{self, Properties};
use super::material::{Images, Material};
use super::{bone_of, convert, nodes, skin_deformer};
use crate::asset::import::context::Context;
use crate::asset::import::floats::Slots;
use crate::asset::work::Cost;
use crate::character::{Binding, MorphSlot, Offsets, Surface};
use crate::support::error::warning;
use crate::support::math::{transform_normal, transform_normal_offset};
use crate::{Armature, Mesh, Result, Skin};

/// The bytes of one vertex with every attribute but its influences, and of finding it again.
const VERTEX_BYTES: usize = 128;

/// Cutting a polygon into triangles can compare every corner with every other.
const PAIR_OF_CORNERS: Cost = Cost(10);

/// Finding the vertices of one point that a blend shape moves.
const SHAPE_POINT: Cost = Cost(30);

/// A mesh for each material of each node. If a skin leaves some vertices unweighted, it gains a
/// joint for their node. `own_skins` has the skin of each node that does not use its deformer's.
pub(super) fn read(
    scene: &Scene,
    armature: &Armature,
    skins: &mut [Skin],
    own_skins: &BTreeMap<usize, usize>,
    morphs: (&Properties, &Slots),
    context: &mut Context,
) -> Result<Vec<Mesh>> {
    warn_of_unsupported_deformers(scene, context);
    let mut images = Images::default();
    let shown = shown_nodes(scene);
    let mut meshes = Vec::new();
    for (bone, node) in nodes(scene).enumerate() {
        let Some(mesh) = node.mesh.as_deref() else { continue };
        let name: Arc<str> = armature.bones()[bone].name().into();
        let deformer = skin_deformer(node);
        let skin = deformer.map(|deformer| deformer.element.typed_id as usize);
        let skin = own_skins.get(&bone).copied().or(skin);
        let (shapes, morph_slots) = blend_shapes(mesh, morphs, context)?;
        let own_joint = skin.map_or(0, |skin| skins[skin].joints.len() as u32);
        let mut uses_own_joint = false;

        context.budget.spend_bytes(size_of_val(&*mesh.material_parts))?;
        for part in mesh.material_parts.iter().filter(|part| part.num_triangles > 0) {
            let mut read = || {
                let material = node.materials.as_ref().get(part.index as usize);
                let material =
                    Material::read(material.map(|it| &**it), mesh, &mut images, context)?;
                let mut builder = Builder::new(node, mesh, deformer, own_joint, material);
                builder.add_faces(part, context)?;
                builder.add_morph_targets(&shapes, context)?;
                builder.surface.apply_default_weights(morph_slots.iter().map(|it| it.default));
                builder.surface.checked(context)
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
                morph_slots: morph_slots.clone(),
            });
        }
        if let Some(skin) = skin.filter(|_| uses_own_joint) {
            skins[skin].joints.push((bone, convert::affine(&node.geometry_to_node)));
        }
    }
    Ok(meshes)
}

fn warn_of_unsupported_deformers(scene: &Scene, context: &mut Context) {
    let is_dual = |skin: &SkinDeformer| match skin.skinning_method {
        SkinningMethod::DualQuaternion => true,
        SkinningMethod::BlendedDqLinear => skin.dq_weights.iter().any(|&weight| weight > 0.0),
        _ => false,
    };
    if nodes(scene).filter_map(skin_deformer).any(is_dual) {
        context.warn(warning!(
            Unsupported,
            "dual-quaternion skinning is drawn as linear, so twisted joints look thinner"
        ));
    }
    let skins =
        |mesh: &ufbx::Mesh| mesh.skin_deformers.iter().filter(|it| !it.clusters.is_empty()).count();
    if scene.meshes.iter().any(|mesh| skins(mesh) > 1 || !mesh.cache_deformers.is_empty()) {
        context.warn(warning!(
            Unsupported,
            "a mesh follows only its first skin, and no geometry cache"
        ));
    }
    let hides_a_mesh = |property: &ufbx::AnimProp| {
        let has_mesh = ufbx::as_node(&property.element).is_some_and(|node| node.mesh.is_some());
        has_mesh && &*property.prop_name == "Visibility" && floats::changes(property)
    };
    if scene.anim_layers.iter().flat_map(|layer| &layer.anim_props).any(hides_a_mesh) {
        context.warn(warning!(
            Unsupported,
            "visibility is not animated, so meshes keep their default"
        ));
    }
}

/// The shapes of a mesh's blend channels, and the weight of each.
fn blend_shapes<'a>(
    mesh: &'a ufbx::Mesh,
    (properties, slots): (&Properties, &Slots),
    context: &mut Context,
) -> Result<(Vec<&'a BlendShape>, Arc<[MorphSlot]>)> {
    let (mut shapes, mut own_slots) = (Vec::new(), Vec::new());
    for channel in mesh.blend_deformers.iter().flat_map(|deformer| &deformer.channels) {
        let Some(number) = properties.of_blend_channel(channel) else { continue };
        context.budget.spend_bytes(channel.keyframes.len() * size_of::<MorphSlot>())?;
        for (key, slot) in floats::shapes(channel).zip(&slots[number]) {
            shapes.push(&*key.shape);
            own_slots.push(slot.clone());
        }
    }
    Ok((shapes, own_slots.into()))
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
    /// The first corner of each vertex.
    corners: Vec<usize>,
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
            alpha_mode: material.alpha_mode,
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
            corners: Vec::new(),
        }
    }

    fn add_faces(&mut self, part: &MeshPart, context: &mut Context) -> Result<()> {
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
        Ok(())
    }

    /// A shape's offsets are for points, each of which may have become several vertices.
    fn add_morph_targets(&mut self, shapes: &[&BlendShape], context: &mut Context) -> Result<()> {
        let (mesh, matrix) = (self.mesh, self.to_node.matrix3);
        let mut vertices_of = FxHashMap::<u32, Vec<u32>>::default();
        for (vertex, &corner) in (0..).zip(&self.corners).filter(|_| !shapes.is_empty()) {
            vertices_of.entry(mesh.vertex_indices[corner]).or_default().push(vertex);
        }
        for shape in shapes {
            context.budget.work.spend(shape.offset_vertices.len(), SHAPE_POINT)?;
            context.budget.spend_bytes(size_of::<Offsets>())?;
            let mut offsets = Offsets::default();
            for (index, point) in shape.offset_vertices.iter().enumerate() {
                let Some(vertices) = vertices_of.get(point) else { continue };
                context.budget.spend_bytes(vertices.len() * size_of::<(u32, [[f32; 3]; 2])>())?;
                let weight = *shape.offset_weights.get(index).unwrap_or(&1.0);
                let [shift, bend] = [&shape.position_offsets, &shape.normal_offsets].map(|list| {
                    list.get(index).map_or(DVec3::ZERO, |&it| convert::wide(it)) * weight
                });
                for &vertex in vertices {
                    let bend = mesh.vertex_normal.exists.then(|| {
                        let normal = mesh.vertex_normal[self.corners[vertex as usize]];
                        transform_normal_offset(matrix, convert::wide(normal), bend)
                    });
                    offsets.push(
                        vertex,
                        [(matrix * shift).as_vec3().into(), bend.unwrap_or_default()],
                    );
                }
            }
            self.surface.morph_targets.push(offsets.trimmed());
        }
        Ok(())
    }

    fn vertex(&mut self, corner: usize, context: &mut Context) -> Result<u32> {
        let ufbx::Mesh { vertex_position, vertex_normal, vertex_color, .. } = self.mesh;
        let point = self.mesh.vertex_indices[corner];
        let normal = vertex_normal
            .exists
            .then(|| transform_normal(self.to_node.matrix3, convert::wide(vertex_normal[corner])));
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
            self.corners.push(corner);
            self.surface.normals.extend(normal);
            self.surface.tex_coords.extend(place);
            self.surface.colors.extend(color);
            self.bind(point as usize, context)?;
        }
        Ok(vertex)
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
