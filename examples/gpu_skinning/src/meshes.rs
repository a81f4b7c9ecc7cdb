//! A character's meshes and textures, on the GPU.

use std::collections::HashMap;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use cavalcade::{AlphaMode, Character, Mesh, Texture, Wrap};
use glam::Vec4;
use image::RgbaImage;
use wgpu::util::DeviceExt;
use wgpu::{AddressMode, BindGroup, BindGroupLayout, BindingResource, Buffer, BufferUsages};

use crate::morphs;
use crate::offscreen::Offscreen;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Vertex {
    position: [f32; 3],
    /// A zero normal selects flat shading.
    normal: [f32; 3],
    colour: [f32; 4],
    tex_coord: [f32; 2],
    joints: [u32; 4],
    weights: [f32; 4],
    /// The alpha below which its mesh is cut out.
    cutoff: f32,
    /// Its range of the mesh's morph offsets.
    morphs: [u32; 2],
}

impl Vertex {
    pub const ATTRIBUTES: [wgpu::VertexAttribute; 8] = wgpu::vertex_attr_array![
        0 => Float32x3, 1 => Float32x3, 2 => Float32x4, 3 => Float32x2, 4 => Uint32x4, 5 => Float32x4,
        10 => Float32, 11 => Uint32x2
    ];
}

pub struct GpuMesh {
    pub vertices: Buffer,
    pub indices: Buffer,
    /// Each LOD's range of the indices.
    pub lods: Vec<Range<u32>>,
    pub texture: BindGroup,
    pub morphs: BindGroup,
}

/// By each character's fingerprint.
pub fn upload(
    gpu: &Offscreen,
    kinds: &[Character],
    [texture_layout, morph_layout]: &[BindGroupLayout; 2],
) -> HashMap<u64, Vec<GpuMesh>> {
    let (mut textures, mut meshes) = (HashMap::new(), HashMap::new());
    for character in kinds {
        let visible = character.meshes().iter().filter(|mesh| mesh.is_visible());
        let uploaded = visible.map(|mesh| {
            let texture = textures
                .entry(mesh.texture())
                .or_insert_with_key(|&it| upload_texture(gpu, it, texture_layout));
            let (mut indices, mut lods) = (Vec::new(), Vec::new());
            for lod in 0..character.detail_levels() {
                let start = indices.len() as u32;
                indices.extend_from_slice(mesh.lod_indices(lod));
                lods.push(start..indices.len() as u32);
            }
            let (offsets, morph_ranges) = morphs::by_vertex(mesh);
            let offsets = gpu.buffer(&offsets, BufferUsages::STORAGE);
            GpuMesh {
                vertices: gpu.buffer(&vertices(mesh, &morph_ranges), BufferUsages::VERTEX),
                indices: gpu.buffer(&indices, BufferUsages::INDEX),
                lods,
                texture: texture.clone(),
                morphs: gpu.bind(morph_layout, [offsets.as_entire_binding()]),
            }
        });
        meshes.insert(character.fingerprint(), uploaded.collect());
    }
    meshes
}

/// A rigid mesh, such as a sword, has joints and weights just as a skinned mesh does.
fn vertices(mesh: &Mesh, morph_ranges: &[[u32; 2]]) -> Vec<Vertex> {
    let cutoff = match mesh.alpha_mode() {
        AlphaMode::Opaque => 0.0,
        AlphaMode::Mask(cutoff) => cutoff,
        // Blending would need the triangles sorted.
        AlphaMode::Blend => 0.5,
    };
    let vertices = mesh.strongest::<4>().enumerate().map(|(index, (joints, weights))| {
        let colour = mesh.colors().map_or(Vec4::ONE, |colours| colours[index].into());
        Vertex {
            position: mesh.positions()[index],
            normal: mesh.normals().map_or([0.0; 3], |normals| normals[index]),
            colour: (colour * Vec4::from(mesh.base_color())).into(),
            tex_coord: mesh.tex_coords().map_or([0.0; 2], |places| places[index]),
            joints,
            weights,
            cutoff,
            morphs: morph_ranges[index],
        }
    });
    vertices.collect()
}

/// A mesh with no texture, or one that cannot be decoded, gets one white texel.
fn upload_texture(
    gpu: &Offscreen,
    texture: Option<&Texture>,
    layout: &BindGroupLayout,
) -> BindGroup {
    let decoded = texture.and_then(|texture| {
        let warn =
            |cause: &_| eprintln!("warning: texture {:?} is not drawn: {cause}", texture.name());
        image::load_from_memory(texture.bytes()).inspect_err(warn).ok()
    });
    let image =
        decoded.map_or(RgbaImage::from_pixel(1, 1, [u8::MAX; 4].into()), |it| it.into_rgba8());
    let descriptor = wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: image.width(), height: image.height(), ..Default::default() },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8UnormSrgb,
        usage: wgpu::TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
        texture_binding_view_dimension: None,
    };
    let texels =
        gpu.device.create_texture_with_data(&gpu.queue, &descriptor, Default::default(), &image);
    let [address_mode_u, address_mode_v] =
        texture.map(Texture::wrap).unwrap_or_default().map(|wrap| match wrap {
            Wrap::Clamp => AddressMode::ClampToEdge,
            Wrap::Mirror => AddressMode::MirrorRepeat,
            _ => AddressMode::Repeat,
        });
    let sampler = wgpu::SamplerDescriptor { address_mode_u, address_mode_v, ..Default::default() };
    let (view, sampler) =
        (texels.create_view(&Default::default()), gpu.device.create_sampler(&sampler));
    gpu.bind(layout, [BindingResource::TextureView(&view), BindingResource::Sampler(&sampler)])
}
