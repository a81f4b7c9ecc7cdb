//! One instanced draw for each mesh of each batch.

use anyhow::Result;
use cavalcade::draw::Picture;
use cavalcade::{Character, CompactMatrix, InstanceData};
use wgpu::{BufferUsages, VertexStepMode};

use crate::meshes::{self, GpuMesh, Vertex};
use crate::offscreen::{self, Offscreen};
use crate::pages::{Batch, Look, Page};

pub fn draw(
    gpu: &Offscreen,
    kinds: &[Character],
    pages: &[Page],
    clip_from_world: [[f32; 4]; 4],
) -> Result<Picture> {
    let camera = gpu.buffer(&clip_from_world, BufferUsages::UNIFORM);
    let pipeline = pipeline(&gpu.device);
    let meshes = meshes::upload(gpu, kinds, &[1, 2].map(|it| pipeline.get_bind_group_layout(it)));
    gpu.capture(|pass| {
        pass.set_pipeline(&pipeline);
        for Page { palettes, morph_weights, instances, looks, batches } in pages {
            let buffers = [palettes, &camera, morph_weights].map(wgpu::Buffer::as_entire_binding);
            pass.set_bind_group(0, &gpu.bind(&pipeline.get_bind_group_layout(0), buffers), &[]);
            pass.set_vertex_buffer(1, instances.slice(..));
            pass.set_vertex_buffer(2, looks.slice(..));
            for Batch { character, lod, instances } in batches {
                for GpuMesh { vertices, indices, lods, texture, morphs } in
                    &meshes[&character.fingerprint()]
                {
                    pass.set_bind_group(1, texture, &[]);
                    pass.set_bind_group(2, morphs, &[]);
                    pass.set_vertex_buffer(0, vertices.slice(..));
                    pass.set_index_buffer(indices.slice(..), wgpu::IndexFormat::Uint32);
                    pass.draw_indexed(lods[*lod].clone(), 0, instances.clone());
                }
            }
        }
    })
}

fn pipeline(device: &wgpu::Device) -> wgpu::RenderPipeline {
    let source = wgpu::ShaderSource::Wgsl(
        [CompactMatrix::WGSL, include_str!("skinning.wgsl")].concat().into(),
    );
    let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
    let vertices = wgpu::VertexBufferLayout {
        array_stride: size_of::<Vertex>() as u64,
        step_mode: VertexStepMode::Vertex,
        attributes: &Vertex::ATTRIBUTES,
    };
    let instances = wgpu::VertexBufferLayout {
        array_stride: size_of::<InstanceData>() as u64,
        step_mode: VertexStepMode::Instance,
        attributes: &wgpu::vertex_attr_array![6 => Float32x4, 7 => Float32x4, 8 => Float32x4, 9 => Uint32],
    };
    let looks = wgpu::VertexBufferLayout {
        array_stride: size_of::<Look>() as u64,
        step_mode: VertexStepMode::Instance,
        attributes: &wgpu::vertex_attr_array![12 => Float32x4, 13 => Sint32],
    };
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some("skinning"),
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point: Some("skin"),
            compilation_options: Default::default(),
            buffers: &[Some(vertices), Some(instances), Some(looks)],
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
