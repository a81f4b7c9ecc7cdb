//! A device with no window, and reading back what it draws.
//!
//! It takes the same samples of each pixel as the CPU's renderer, so that even edges can be
//! compared.

use anyhow::{Context, Result};
use cavalcade::draw::Picture;
use glam::{UVec2, Vec3};
use pollster::block_on;
use wgpu::util::DeviceExt;
use wgpu::{LoadOp, Operations, StoreOp, TextureFormat, TextureUsages};

/// Each pixel is the mean of this many samples each way.
const SAMPLES: u32 = 3;
const SKY: wgpu::Color = wgpu::Color { r: 0.72, g: 0.80, b: 0.86, a: 1.0 };

pub const COLOUR: TextureFormat = TextureFormat::Rgba32Float;
pub const DEPTH: TextureFormat = TextureFormat::Depth32Float;
const TEXEL_BYTES: u32 = 16;

pub struct Offscreen {
    pub name: String,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    size: UVec2,
}

impl Offscreen {
    /// The width must be a multiple of 16, so that rows are copied out with no padding. The device
    /// has wgpu's default limits, except that the size of a binding can be lowered.
    pub fn new(size: UVec2, binding_bytes: Option<u64>) -> Result<Self> {
        let adapter = block_on(wgpu::Instance::default().request_adapter(&Default::default()))
            .context("there is no GPU; on Debian, mesa-vulkan-drivers has one in software")?;
        let mut wanted = wgpu::DeviceDescriptor::default();
        if let Some(bytes) = binding_bytes {
            wanted.required_limits.max_storage_buffer_binding_size = bytes;
        }
        let (device, queue) = block_on(adapter.request_device(&wanted))?;
        Ok(Self { name: adapter.get_info().name, device, queue, size })
    }

    pub fn buffer(
        &self,
        contents: &[impl bytemuck::Pod],
        usage: wgpu::BufferUsages,
    ) -> wgpu::Buffer {
        let contents = bytemuck::cast_slice(contents);
        self.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents,
            usage,
        })
    }

    /// `resources` in order, from binding 0.
    pub fn bind<const N: usize>(
        &self,
        layout: &wgpu::BindGroupLayout,
        resources: [wgpu::BindingResource; N],
    ) -> wgpu::BindGroup {
        let entries = (0..)
            .zip(resources)
            .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource });
        let entries = &Vec::from_iter(entries);
        self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries })
    }

    /// The picture that `record` draws in one pass.
    pub fn capture(&self, record: impl FnOnce(&mut wgpu::RenderPass)) -> Result<Picture> {
        let colour = self.target(COLOUR, TextureUsages::COPY_SRC);
        let depth = self.target(DEPTH, TextureUsages::empty());
        let mut encoder = self.device.create_command_encoder(&Default::default());
        record(&mut encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &colour,
                depth_slice: None,
                resolve_target: None,
                ops: Operations { load: LoadOp::Clear(SKY), store: StoreOp::Store },
            })],
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: &depth,
                depth_ops: Some(Operations { load: LoadOp::Clear(0.0), store: StoreOp::Discard }),
                stencil_ops: None,
            }),
            ..Default::default()
        }));
        self.read_back(encoder, colour.texture())
    }

    fn target(&self, format: TextureFormat, usage: TextureUsages) -> wgpu::TextureView {
        let [width, height] = (self.size * SAMPLES).to_array();
        let texture = self.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width, height, ..Default::default() },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage: usage | TextureUsages::RENDER_ATTACHMENT,
            view_formats: &[],
            texture_binding_view_dimension: None,
        });
        texture.create_view(&Default::default())
    }

    fn read_back(
        &self,
        mut encoder: wgpu::CommandEncoder,
        texture: &wgpu::Texture,
    ) -> Result<Picture> {
        let width = texture.width();
        let buffer = &self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: u64::from(TEXEL_BYTES * width * texture.height()),
            usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ,
            mapped_at_creation: false,
        });
        let layout = wgpu::TexelCopyBufferLayout {
            bytes_per_row: Some(TEXEL_BYTES * width),
            ..Default::default()
        };
        let destination = wgpu::TexelCopyBufferInfo { buffer, layout };
        encoder.copy_texture_to_buffer(texture.as_image_copy(), destination, texture.size());
        self.queue.submit([encoder.finish()]);

        // A failure to map shows when the range is asked for.
        buffer.map_async(wgpu::MapMode::Read, .., drop);
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        let bytes = buffer.get_mapped_range(..)?;
        let samples: &[[f32; 4]] = bytemuck::cast_slice(&bytes);
        let pixel = |index: u32| {
            let (left, top) = (index % self.size.x * SAMPLES, index / self.size.x * SAMPLES);
            let places =
                (0..SAMPLES * SAMPLES).map(|i| (top + i / SAMPLES) * width + left + i % SAMPLES);
            let sum: Vec3 =
                places.map(|at| Vec3::from_slice(&samples[at as usize]).min(Vec3::ONE)).sum();
            (sum / (SAMPLES * SAMPLES) as f32).to_array().map(to_srgb)
        };
        Ok(Picture::new(self.size.into(), (0..self.size.element_product()).map(pixel).collect())?)
    }
}

fn to_srgb(linear: f32) -> u8 {
    let curved =
        if linear < 0.003_130_8 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 };
    (255.0 * curved).round() as u8
}
