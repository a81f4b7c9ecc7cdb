//! Parts from Bevy's own reading of a glTF, so that they look just as they would in its scenes.

use bevy::asset::{LoadContext, LoadedAsset};
use bevy::gltf::extensions::GltfExtensionHandlers;
use bevy::gltf::{DefaultGltfImageSampler, GltfLoader, GltfLoaderSettings};
use bevy::image::CompressedImageFormatSupport;
use bevy::mesh::{PrimitiveTopology, VertexAttributeValues};
use bevy::prelude::*;
use cavalcade::Character;

use super::parts::{Influences, Part, PartsBuilder};
use super::plain;

/// A loader like that of the app's glTF plugin, if it has one.
pub(super) fn loader_of(world: &World) -> Option<GltfLoader> {
    let compressed = world.get_resource::<CompressedImageFormatSupport>();
    Some(GltfLoader {
        supported_compressed_formats: compressed.map(|it| it.0).unwrap_or_default(),
        default_sampler: world.get_resource::<DefaultGltfImageSampler>()?.get_internal(),
        extensions: world.get_resource::<GltfExtensionHandlers>()?.0.clone(),
        custom_vertex_attributes: default(),
        // The bones keep the file's axes, so the meshes must.
        default_convert_coordinates: default(),
        default_skinned_mesh_bounds_policy: bevy::gltf::GltfSkinnedMeshBoundsPolicy::BindPose,
    })
}

pub(super) async fn parts(
    character: &Character,
    loader: &GltfLoader,
    bytes: &[u8],
    context: &mut LoadContext<'_>,
) -> Result<Vec<Part>, bevy::gltf::GltfError> {
    let settings = GltfLoaderSettings {
        load_cameras: false,
        load_lights: false,
        load_animations: false,
        include_source: true,
        ..default()
    };
    // Its scenes and nodes are left behind in a context of their own.
    let mut scratch = context.begin_labeled_asset();
    let file = GltfLoader::load_gltf(loader, bytes, &mut scratch, &settings).await?;
    let file = scratch.finish(file);
    let source = file.get().source.as_ref().expect("it was asked for");

    for label in file.iter_labels() {
        if let Some(image) = labeled::<Image>(&file, label) {
            context.add_labeled_asset(label.to_owned(), image.clone());
        }
    }

    let mut builder = PartsBuilder::new(character);
    for on_node in character.meshes().chunk_by(|a, b| a.node() == b.node()) {
        let node = source.nodes().nth(on_node[0].node()).filter(|_| on_node[0].is_visible());
        let Some(node_mesh) = node.and_then(|node| node.mesh()) else { continue };
        // The character has a mesh for each primitive of triangles, in order. Its modes start at 4.
        let triangles = node_mesh.primitives().filter(|it| it.mode().as_gl_enum() >= 4);
        let mut own = (triangles.clone().count() == on_node.len()).then(|| on_node.iter());
        for primitive in triangles {
            let own = own.as_mut().and_then(Iterator::next);
            let label =
                GltfAssetLabel::Primitive { mesh: node_mesh.index(), primitive: primitive.index() };
            let Some(mesh) = labeled::<Mesh>(&file, &label.to_string()) else { continue };
            let Some(influences) = influences(mesh, character, on_node) else { continue };
            let material = material(&file, primitive.material().index(), context);
            let has_morphs = primitive.morph_targets().len() > 0;
            let (mesh, influences) = shaped(unskinned(mesh), influences, own, has_morphs);
            builder.add(on_node[0].name(), mesh, influences, material, context);
        }
    }
    Ok(builder.finish())
}

fn labeled<'a, A: Asset>(file: &'a LoadedAsset<Gltf>, label: &str) -> Option<&'a A> {
    file.get_labeled(label)?.get()
}

fn material(
    file: &LoadedAsset<Gltf>,
    index: Option<usize>,
    context: &mut LoadContext,
) -> Handle<StandardMaterial> {
    let label = match index {
        Some(index) => GltfAssetLabel::Material { index, is_scale_inverted: false },
        None => GltfAssetLabel::DefaultMaterial,
    };
    // Bevy's PBR plugin has put it there, if the app has that.
    let material = labeled::<StandardMaterial>(file, &format!("{label}/std"));
    context.add_labeled_asset(format!("Figure/{label}"), material.cloned().unwrap_or_default())
}

/// What moves the vertices of one of Bevy's meshes, given the character's meshes on the same node.
fn influences(
    mesh: &Mesh,
    character: &Character,
    on_node: &[cavalcade::Mesh],
) -> Option<Influences> {
    use PrimitiveTopology::{TriangleList, TriangleStrip};
    use VertexAttributeValues::{Float32x4, Uint16x4};

    if !matches!(mesh.primitive_topology(), TriangleList | TriangleStrip) {
        return None;
    }
    let skin = on_node.iter().find_map(cavalcade::Mesh::skin);
    let joints = mesh.attribute(Mesh::ATTRIBUTE_JOINT_INDEX);
    let weights = mesh.attribute(Mesh::ATTRIBUTE_JOINT_WEIGHT);
    if let (Some(skin), Some(Uint16x4(joints)), Some(Float32x4(weights))) = (skin, joints, weights)
    {
        let start = character.skin_ranges()[skin].start as u32;
        let joints = joints.iter().map(|four| four.map(|joint| start + u32::from(joint)));
        return Some((joints.collect(), weights.iter().map(summing_to_one).collect()));
    }
    let (joints, weights) = on_node.iter().find(|it| it.skin().is_none())?.strongest().next()?;
    Some((vec![joints; mesh.count_vertices()], vec![weights; mesh.count_vertices()]))
}

/// Bevy's mesh, with the default morph weights and the instances that the character's `own` has in it.
fn shaped(
    mut mesh: Mesh,
    influences: Influences,
    own: Option<&cavalcade::Mesh>,
    has_morphs: bool,
) -> (Mesh, Influences) {
    let Some(own) = own else { return (mesh, influences) };
    let corners = mesh.indices().map_or(mesh.count_vertices(), |indices| indices.len());
    let is_instanced = mesh.primitive_topology() == PrimitiveTopology::TriangleList
        && own.indices().len() > corners;
    match own.normals() {
        _ if is_instanced => return plain::geometry(own),
        // Bevy has split its vertices for flat shading.
        None if has_morphs => return plain::geometry(own),
        Some(normals) if has_morphs => {
            mesh.insert_attribute(Mesh::ATTRIBUTE_POSITION, own.positions().to_vec());
            mesh.insert_attribute(Mesh::ATTRIBUTE_NORMAL, normals.to_vec());
        }
        _ => {}
    }
    (mesh, influences)
}

/// A palette is in world space, so any other sum would pull a vertex towards the world's origin.
fn summing_to_one(weights: &[f32; 4]) -> [f32; 4] {
    let total: f32 = weights.iter().sum();
    if total > 0.0 { weights.map(|weight| weight / total) } else { [1.0, 0.0, 0.0, 0.0] }
}

/// A copy without the joints and morph targets, which would select Bevy's own skinning.
fn unskinned(source: &Mesh) -> Mesh {
    let mut mesh = Mesh::new(source.primitive_topology(), source.asset_usage);
    for (attribute, values) in source.attributes() {
        mesh.insert_attribute(*attribute, values.clone());
    }
    mesh.remove_attribute(Mesh::ATTRIBUTE_JOINT_INDEX);
    mesh.remove_attribute(Mesh::ATTRIBUTE_JOINT_WEIGHT);
    if let Some(indices) = source.indices() {
        mesh.insert_indices(indices.clone());
    }
    mesh
}
