//! One instanced draw for each mesh of each page.

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use cavalcade::InstanceData;
use glam::{Mat4, Vec4};
use wgpu::util::DeviceExt;
use wgpu::{Buffer, BufferUsages, VertexStepMode};

use crate::draw::{Camera, Model, Picture};
use crate::offscreen::{self, Offscreen};
use crate::pages::Page;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Vertex {
    position: [f32; 3],
    colour: [f32; 3],
    /// As in the file: a palette is in the skin's joint order.
    joints: [u32; 4],
    weights: [f32; 4],
}

/// One mesh on the GPU.
struct Mesh {
    /// Horse, rider or lance.
    kind: u32,
    vertices: Buffer,
    indices: Buffer,
    index_count: u32,
}

pub fn draw(gpu: &Offscreen, models: &[Model], pages: &[Page], camera: &Camera) -> Result<Picture> {
    let camera = buffer(gpu, &clip_from_world(camera).to_cols_array(), BufferUsages::UNIFORM);
    let (pipeline, meshes) = (pipeline(&gpu.device), upload_meshes(gpu, models));
    gpu.capture(|pass| {
        pass.set_pipeline(&pipeline);
        for Page { palettes, instances, lancers } in pages {
            let entry = |(binding, buffer): (u32, _)| wgpu::BindGroupEntry {
                binding,
                resource: Buffer::as_entire_binding(buffer),
            };
            let bindings = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout: &pipeline.get_bind_group_layout(0),
                entries: &[(0, palettes), (1, &camera)].map(entry),
            });
            pass.set_bind_group(0, &bindings, &[]);
            pass.set_vertex_buffer(1, instances.slice(..));
            for Mesh { kind, vertices, indices, index_count } in &meshes {
                pass.set_vertex_buffer(0, vertices.slice(..));
                pass.set_index_buffer(indices.slice(..), wgpu::IndexFormat::Uint32);
                pass.draw_indexed(0..*index_count, 0, kind * lancers..(kind + 1) * lancers);
            }
        }
    })
}

fn upload_meshes(gpu: &Offscreen, models: &[Model]) -> Vec<Mesh> {
    let mut meshes = Vec::new();
    for (model, kind) in models.iter().zip(0..) {
        for mesh in &model.meshes {
            let vertices = Vec::from_iter(mesh.vertices.iter().map(|vertex| Vertex {
                position: vertex.position.into(),
                colour: vertex.colour.into(),
                joints: vertex.joints,
                weights: vertex.weights,
            }));
            let indices = mesh.triangles.as_flattened();
            meshes.push(Mesh {
                kind,
                vertices: buffer(gpu, &vertices, BufferUsages::VERTEX),
                indices: buffer(gpu, indices, BufferUsages::INDEX),
                index_count: indices.len() as u32,
            });
        }
    }
    meshes
}

fn pipeline(device: &wgpu::Device) -> wgpu::RenderPipeline {
    let module = &device.create_shader_module(wgpu::include_wgsl!("skinning.wgsl"));
    let vertices = wgpu::VertexBufferLayout {
        array_stride: size_of::<Vertex>() as u64,
        step_mode: VertexStepMode::Vertex,
        attributes: &wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3, 2 => Uint32x4, 3 => Float32x4],
    };
    let instances = wgpu::VertexBufferLayout {
        array_stride: size_of::<InstanceData>() as u64,
        step_mode: VertexStepMode::Instance,
        attributes: &wgpu::vertex_attr_array![4 => Float32x4, 5 => Float32x4, 6 => Float32x4, 7 => Uint32],
    };
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some("skinning"),
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point: Some("skin"),
            compilation_options: Default::default(),
            buffers: &[Some(vertices), Some(instances)],
        },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: Some("shade"),
            compilation_options: Default::default(),
            targets: &[Some(offscreen::COLOUR.into())],
        }),
        primitive: Default::default(),
        depth_stencil: Some(wgpu::DepthStencilState {
            format: offscreen::DEPTH,
            depth_write_enabled: Some(true),
            depth_compare: Some(wgpu::CompareFunction::Greater),
            stencil: Default::default(),
            bias: Default::default(),
        }),
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    })
}

/// The camera's projection, with depth running from 1 at 10 cm to 0 at infinity.
fn clip_from_world(camera: &Camera) -> Mat4 {
    let scale = 2.0 * camera.focal_length / camera.size.as_vec2();
    let lens = Mat4::from_cols(Vec4::X * scale.x, Vec4::NEG_Y * scale.y, Vec4::W, Vec4::Z * 0.1);
    lens * Mat4::from_mat3(camera.view) * Mat4::from_translation(-camera.eye)
}

fn buffer(gpu: &Offscreen, contents: &[impl Pod], usage: BufferUsages) -> Buffer {
    let contents = bytemuck::cast_slice(contents);
    gpu.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
        label: None,
        contents,
        usage,
    })
}
