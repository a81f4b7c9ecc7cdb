//! From a crowd to GPU buffers, in as many pages as it takes for each to fit one binding.

use std::ops::Range;

use anyhow::{Result, ensure};
use bytemuck::Pod;
use cavalcade::{Crowd, Evaluator, Frame, InstanceData, View};
use wgpu::{Buffer, BufferUsages};

use crate::offscreen::Offscreen;
use crate::troop::{Soldier, by_kind};

/// Three rows, which WGSL reads as a `mat3x4<f32>`.
type Matrix = [[f32; 4]; 3];

pub struct Page {
    pub palettes: Buffer,
    /// Kind after kind: all the horses, say, then all the riders, then all the lances.
    pub instances: Buffer,
    pub soldiers: u32,
}

pub struct Pager<'a> {
    gpu: &'a Offscreen,
    evaluator: Evaluator,
    pub pages: Vec<Page>,
}

impl<'a> Pager<'a> {
    pub fn new(gpu: &'a Offscreen) -> Self {
        Self { gpu, evaluator: Evaluator::new(), pages: Vec::new() }
    }

    /// Poses `soldiers`, with shared poses if there is a `step`. Planning does not pose anything,
    /// so it is cheap to split a view in half when it turns out too large for one binding.
    pub fn add(&mut self, crowd: &Crowd, soldiers: &[Soldier], step: Option<f64>) -> Result<()> {
        if soldiers.is_empty() {
            return Ok(());
        }
        let members = by_kind(soldiers);
        let view = View::of(&members);
        let frame = self.evaluator.plan(crowd, step.map_or(view, |step| view.share(step)))?;
        let limits = self.gpu.device.limits();
        if bytes::<Matrix>(frame.output_len()) <= limits.max_storage_buffer_binding_size
            && bytes::<InstanceData>(frame.instance_count()) <= limits.max_buffer_size
        {
            self.pages.push(upload(self.gpu, &frame, soldiers.len() as u32)?);
            return Ok(());
        }
        ensure!(soldiers.len() > 1, "one soldier's palettes do not fit in a binding");
        let (first, second) = soldiers.split_at(soldiers.len() / 2);
        self.add(crowd, first, step)?;
        self.add(crowd, second, step)
    }
}

/// A program that draws more than one frame would keep its buffers.
fn upload(gpu: &Offscreen, frame: &Frame, soldiers: u32) -> Result<Page> {
    let buffer = |size, usage| {
        let usage = usage | BufferUsages::COPY_DST;
        gpu.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        })
    };
    let palettes = buffer(bytes::<Matrix>(frame.output_len()), BufferUsages::STORAGE);
    let instances = buffer(bytes::<InstanceData>(frame.instance_count()), BufferUsages::VERTEX);
    frame.upload_palettes(|run| writer::<Matrix>(&gpu.queue, &palettes, run));
    frame.upload_instances(|run| writer(&gpu.queue, &instances, run))?;
    Ok(Page { palettes, instances, soldiers })
}

/// Fills one run of `buffer` through wgpu's write-only staging memory.
fn writer<T: Pod>(
    queue: &wgpu::Queue,
    buffer: &Buffer,
    run: Range<usize>,
) -> impl FnMut(usize, &[T]) + use<T> {
    let size = wgpu::BufferSize::new(bytes::<T>(run.len())).expect("no run is empty");
    let staging = queue.write_buffer_with(buffer, bytes::<T>(run.start), size);
    let mut staging = staging.expect("the run lies in the buffer");
    move |at, items| {
        let (start, piece) = (at * size_of::<T>(), bytemuck::cast_slice(items));
        staging.slice(start..start + piece.len()).copy_from_slice(piece);
    }
}

fn bytes<T>(count: usize) -> u64 {
    (count * size_of::<T>()) as u64
}
