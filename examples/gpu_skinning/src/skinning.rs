//! Palettes into a storage buffer, and one instanced draw for each mesh.

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use cavalcade::{Evaluator, Frame, View};
use glam::{Mat4, Vec4};
use wgpu::util::DeviceExt;
use wgpu::{Buffer, BufferUsages, VertexStepMode};

use crate::draw::{Camera, Picture};
use crate::offscreen::{self, Offscreen};
use crate::troop::{Batch, Troop};

/// Three rows, which WGSL reads as a `mat3x4<f32>`.
type Matrix = [[f32; 4]; 3];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Vertex {
    position: [f32; 3],
    colour: [f32; 3],
    /// As in the file: a palette is in the skin's joint order.
    joints: [u32; 4],
    weights: [f32; 4],
}

pub fn draw(gpu: &Offscreen, troop: &Troop, camera: &Camera) -> Result<Picture> {
    let mut evaluator = Evaluator::new();
    let frame = evaluator.plan(&troop.crowd, View::all())?;
    let palettes = upload_palettes(gpu, &frame);
    let camera = buffer(gpu, &clip_from_world(camera).to_cols_array(), BufferUsages::UNIFORM);

    let pipeline = pipeline(&gpu.device);
    let bindings = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries: &[(0, &palettes), (1, &camera)].map(|(binding, buffer)| wgpu::BindGroupEntry {
            binding,
            resource: buffer.as_entire_binding(),
        }),
    });
    gpu.capture(|pass| {
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &bindings, &[]);
        troop.batches.iter().try_for_each(|batch| draw_batch(gpu, pass, &frame, batch))
    })
}

/// Each chunk goes to the queue while it is still in cache, from the thread that posed it.
fn upload_palettes(gpu: &Offscreen, frame: &Frame) -> Buffer {
    let bytes = |matrices: usize| (matrices * size_of::<Matrix>()) as u64;
    let palettes = gpu.device.create_buffer(&wgpu::BufferDescriptor {
        label: Some("palettes"),
        size: bytes(frame.output_len()),
        usage: BufferUsages::STORAGE | BufferUsages::COPY_DST,
        mapped_at_creation: false,
    });
    frame.write_palette_chunks(|first, chunk: &[Matrix]| {
        gpu.queue.write_buffer(&palettes, bytes(first), bytemuck::cast_slice(chunk));
    });
    palettes
}

fn draw_batch(
    gpu: &Offscreen,
    pass: &mut wgpu::RenderPass,
    frame: &Frame,
    batch: &Batch,
) -> Result<()> {
    let first = |&instance| frame.palette_range(instance).map(|range| range.start as u32);
    let firsts: Vec<u32> = batch.instances.iter().map(first).collect::<Result<_, _>>()?;
    pass.set_vertex_buffer(1, buffer(gpu, &firsts, BufferUsages::VERTEX).slice(..));

    // A program that draws more than one frame would upload its meshes once.
    for mesh in &batch.model.meshes {
        let vertices = Vec::from_iter(mesh.vertices.iter().map(|vertex| Vertex {
            position: vertex.position.into(),
            colour: vertex.colour.into(),
            joints: vertex.joints,
            weights: vertex.weights,
        }));
        let indices = mesh.triangles.as_flattened();
        pass.set_vertex_buffer(0, buffer(gpu, &vertices, BufferUsages::VERTEX).slice(..));
        pass.set_index_buffer(
            buffer(gpu, indices, BufferUsages::INDEX).slice(..),
            wgpu::IndexFormat::Uint32,
        );
        pass.draw_indexed(0..indices.len() as u32, 0, 0..firsts.len() as u32);
    }
    Ok(())
}

fn pipeline(device: &wgpu::Device) -> wgpu::RenderPipeline {
    let module = &device.create_shader_module(wgpu::include_wgsl!("skinning.wgsl"));
    let vertices = wgpu::VertexBufferLayout {
        array_stride: size_of::<Vertex>() as u64,
        step_mode: VertexStepMode::Vertex,
        attributes: &wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3, 2 => Uint32x4, 3 => Float32x4],
    };
    let instances = wgpu::VertexBufferLayout {
        array_stride: size_of::<u32>() as u64,
        step_mode: VertexStepMode::Instance,
        attributes: &wgpu::vertex_attr_array![4 => Uint32],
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
