//! What Bevy's own reading of a glTF adds to a character's meshes, so that they look just as they
//! would in its scenes.

use bevy::asset::{AssetPath, LoadContext, LoadedAsset};
use bevy::gltf::extensions::GltfExtensionHandlers;
use bevy::gltf::{
    DefaultGltfImageSampler, GltfError, GltfLoader, GltfLoaderSettings, GltfMesh, GltfNode,
};
use bevy::image::CompressedImageFormatSupport;
use bevy::mesh::{PrimitiveTopology, VertexAttributeValues};
use bevy::prelude::*;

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

/// Bevy's material, UVs and tangents for each triangle primitive, by the file's node.
#[derive(Debug, Default)]
pub(super) struct Looks(Vec<Vec<Look>>);

#[derive(Debug)]
pub(super) struct Look {
    /// The material's label in the file.
    pub label: String,
    pub material: StandardMaterial,
    /// The material applies its own transform to these, and may use both.
    pub tex_coords: [Option<Vec<[f32; 2]>>; 2],
    pub tangents: Option<Vec<[f32; 4]>>,
    vertex_count: usize,
    is_strip: bool,
}

/// A glTF's assets, by their labels.
trait Labeled {
    fn labeled<A: Asset>(&self, label: &str) -> Option<&A>;

    fn behind<A: Asset>(&self, handle: &Handle<A>) -> Option<&A> {
        self.labeled(handle.path()?.label()?)
    }
}

impl Labeled for LoadedAsset<Gltf> {
    fn labeled<A: Asset>(&self, label: &str) -> Option<&A> {
        self.get_labeled(label)?.get()
    }
}

impl Labeled for (&World, &AssetPath<'static>) {
    fn labeled<A: Asset>(&self, label: &str) -> Option<&A> {
        let (world, path) = *self;
        let handle = world
            .resource::<AssetServer>()
            .get_handle(path.clone().with_label(label.to_owned()))?;
        world.get_resource::<Assets<A>>()?.get(&handle)
    }
}

impl Looks {
    pub async fn load(
        loader: &GltfLoader,
        bytes: &[u8],
        context: &mut LoadContext<'_>,
    ) -> Result<Self, GltfError> {
        let settings = GltfLoaderSettings {
            load_cameras: false,
            load_lights: false,
            load_animations: false,
            ..default()
        };
        // Its scenes and meshes are left behind in a context of their own.
        let mut scratch = context.begin_labeled_asset();
        let file = GltfLoader::load_gltf(loader, bytes, &mut scratch, &settings).await?;
        let file = scratch.finish(file);
        for label in file.iter_labels() {
            if let Some(image) = file.labeled::<Image>(label) {
                context.add_labeled_asset(label.to_owned(), image.clone());
            }
        }
        Ok(Self::of(&file))
    }

    /// From a `Gltf` that the server has loaded.
    pub fn of_loaded(world: &World, path: &AssetPath<'static>) -> Self {
        Self::of(&(world, path))
    }

    fn of(file: &impl Labeled) -> Self {
        let nodes = (0..)
            .map_while(|node| file.labeled::<GltfNode>(&GltfAssetLabel::Node(node).to_string()));
        let meshes =
            nodes.map(|node| node.mesh.as_ref().and_then(|it| file.behind::<GltfMesh>(it)));
        let looks = meshes.map(|mesh| {
            let primitives = mesh.into_iter().flat_map(|it| &it.primitives);
            let looks = primitives.filter_map(|primitive| {
                let label = primitive.material.as_ref().and_then(|it| it.path()?.label());
                let label =
                    label.map_or_else(|| GltfAssetLabel::DefaultMaterial.to_string(), Into::into);
                // Bevy's PBR plugin has put it there, if the app has that.
                let material = file.labeled(&format!("{label}/std")).cloned().unwrap_or_default();
                Look::of(file.behind(&primitive.mesh)?, label, material)
            });
            looks.collect()
        });
        Self(looks.collect())
    }

    /// The look of each of the character's meshes on one node, if Bevy has read as many there.
    pub fn on_node(&self, meshes: &[cavalcade::Mesh]) -> &[Look] {
        self.0
            .get(meshes[0].node())
            .filter(|it| it.len() == meshes.len())
            .map_or(&[], Vec::as_slice)
    }
}

impl Look {
    fn of(mesh: &Mesh, label: String, material: StandardMaterial) -> Option<Self> {
        use VertexAttributeValues::{Float32x2, Float32x4};

        let is_strip = match mesh.primitive_topology() {
            PrimitiveTopology::TriangleList => false,
            PrimitiveTopology::TriangleStrip => true,
            _ => return None,
        };
        let vertex_count = mesh.try_attribute(Mesh::ATTRIBUTE_POSITION).ok()?.len();
        let tex_coords =
            [Mesh::ATTRIBUTE_UV_0, Mesh::ATTRIBUTE_UV_1].map(|set| match mesh.attribute(set) {
                Some(Float32x2(values)) if values.len() == vertex_count => Some(values.clone()),
                _ => None,
            });
        let tangents = match mesh.attribute(Mesh::ATTRIBUTE_TANGENT) {
            Some(Float32x4(values)) if values.len() == vertex_count => Some(values.clone()),
            _ => None,
        };
        Some(Self { label, material, tex_coords, tangents, vertex_count, is_strip })
    }

    /// Maps each vertex of `own` to Bevy's. With glTF's GPU instancing, `own` repeats Bevy's vertices.
    pub fn vertices_of(&self, own: &cavalcade::Mesh) -> Option<Vec<u32>> {
        let in_turn = (0..self.vertex_count as u32).cycle();
        let count = own.positions().len();
        if own.normals().is_some() || self.is_strip {
            return count.is_multiple_of(self.vertex_count).then(|| in_turn.take(count).collect());
        }
        // Bevy has given each corner a vertex of its own, for flat shading.
        let mut vertices = vec![0; count];
        own.indices().iter().zip(in_turn).for_each(|(&own, bevys)| vertices[own as usize] = bevys);
        own.indices().len().is_multiple_of(self.vertex_count).then_some(vertices)
    }
}
