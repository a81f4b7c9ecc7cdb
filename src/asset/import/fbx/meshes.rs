//! The meshes on a file's nodes.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{DAffine3, DVec3};
use rustc_hash::FxHashMap;
use ufbx::{MeshPart, Node, Scene, SkinDeformer, SkinningMethod};

use super::material::{Images, Material};
use super::{bone_of, convert, nodes, skin_deformer};
use crate::asset::import::context::Context;
use crate::asset::import::meshes::{transform_normal, warn_of_animated_morphs};
use crate::asset::work::Cost;
use crate::character::{Binding, Surface};
use crate::support::error::warning;
use crate::{Armature, Mesh, Result, Skin};

/// The bytes of one vertex with every attribute but its influences, and of finding it again.
const VERTEX_BYTES: usize = 128;

/// Cutting a polygon into triangles can compare every corner with every other.
const PAIR_OF_CORNERS: Cost = Cost(10);

/// A mesh for each material of each node. If a skin leaves some vertices unweighted, it gains a
/// joint for their node. `own_skins` has the skin of each node that does not use its deformer's.
pub(super) fn read(
    scene: &Scene,
    armature: &Armature,
    skins: &mut [Skin],
    own_skins: &BTreeMap<usize, usize>,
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
        let shape = default_morph_offsets(mesh, context)?;
        let own_joint = skin.map_or(0, |skin| skins[skin].joints.len() as u32);
        let mut uses_own_joint = false;

        context.budget.spend_bytes(size_of_val(&*mesh.material_parts))?;
        for part in mesh.material_parts.iter().filter(|part| part.num_triangles > 0) {
            let mut read = || {
                let material = node.materials.as_ref().get(part.index as usize);
                let material =
                    Material::read(material.map(|it| &**it), mesh, &mut images, context)?;
                Builder::new(node, mesh, &shape, deformer, own_joint, material)
                    .surface(part, context)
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
    let changes = |property: &&ufbx::AnimProp| {
        let rest =
            property.element.props.find_prop(&property.prop_name).map_or(0.0, |it| it.value_vec4.x);
        let mut curves = property.anim_value.curves.iter().flatten();
        curves.any(|curve| {
            !curve.keyframes.is_empty() && [curve.min_value, curve.max_value] != [rest; 2]
        })
    };
    for property in scene.anim_layers.iter().flat_map(|layer| &layer.anim_props).filter(changes) {
        let has_mesh = ufbx::as_node(&property.element).is_some_and(|node| node.mesh.is_some());
        if ufbx::as_blend_channel(&property.element).is_some() {
            warn_of_animated_morphs(context);
        } else if has_mesh && &*property.prop_name == "Visibility" {
            context.warn(warning!(
                Unsupported,
                "visibility is not animated, so meshes keep their default"
            ));
        }
    }
}

/// What a mesh's blend shapes add to the position and the normal of each point, at their default
/// weights. It has only the points that they move.
type MorphOffsets = FxHashMap<u32, [DVec3; 2]>;

fn default_morph_offsets(mesh: &ufbx::Mesh, context: &mut Context) -> Result<MorphOffsets> {
    let mut offsets = MorphOffsets::default();
    let channels = mesh.blend_deformers.iter().flat_map(|deformer| &deformer.channels);
    for key in channels.flat_map(|channel| &channel.keyframes) {
        let shape = &key.shape;
        let points = if key.effective_weight == 0.0 { &[] } else { shape.offset_vertices.as_ref() };
        context.budget.spend_bytes((1 + points.len()) * size_of::<[DVec3; 2]>())?;
        for (index, &point) in points.iter().enumerate() {
            let weight = key.effective_weight * shape.offset_weights.get(index).unwrap_or(&1.0);
            let lists = [&shape.position_offsets, &shape.normal_offsets];
            for (sum, list) in offsets.entry(point).or_default().iter_mut().zip(lists) {
                *sum += list.get(index).map_or(DVec3::ZERO, |&it| convert::wide(it)) * weight;
            }
        }
    }
    Ok(offsets)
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
    shape: &'a MorphOffsets,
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
        shape: &'a MorphOffsets,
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
            shape,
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
        let [shift, bend] = self.shape.get(&point).copied().unwrap_or_default();
        let normal = vertex_normal.exists.then(|| {
            transform_normal(self.to_node.matrix3, convert::wide(vertex_normal[corner]) + bend)
        });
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
            let position =
                self.to_node.transform_point3(convert::wide(vertex_position[corner]) + shift);
            self.surface.positions.push(position.as_vec3().into());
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
