//! From a crowd to GPU buffers, in as many pages as it takes for each to fit one binding.

use std::ops::Range;

use anyhow::{Result, ensure};
use bytemuck::{Pod, Zeroable};
use cavalcade::{
    Character, CompactMatrix, Crowd, Evaluator, Frame, Frustum, Instance, InstanceData, View,
};
use wgpu::{Buffer, BufferUsages};

use crate::offscreen::Offscreen;
use crate::troop::team_colour;

pub struct Page {
    pub palettes: Buffer,
    pub morph_weights: Buffer,
    pub instances: Buffer,
    pub looks: Buffer,
    pub batches: Vec<Batch>,
}

/// This renderer's own data for each instance, in the order of the frame's.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Look {
    team_colour: [f32; 4],
    /// Where its morph weights start, or -1 if it has none.
    weights_start: i32,
}

/// One of a frame's batches, kept after the frame is gone.
pub struct Batch {
    pub character: Character,
    pub lod: usize,
    pub instances: Range<u32>,
}

pub struct Pager<'a> {
    gpu: &'a Offscreen,
    camera: &'a Frustum,
    has_lods: bool,
    evaluator: Evaluator,
    pub pages: Vec<Page>,
}

impl<'a> Pager<'a> {
    pub fn new(gpu: &'a Offscreen, camera: &'a Frustum, has_lods: bool) -> Self {
        Self { gpu, camera, has_lods, evaluator: Evaluator::new(), pages: Vec::new() }
    }

    /// Poses those of `members` that are in view. Planning does not pose anything, so it is cheap to
    /// split a view in half when it turns out too large for one binding.
    pub fn add(&mut self, crowd: &Crowd, members: &[Instance]) -> Result<()> {
        let view = View::of(members).camera(self.camera);
        let frame =
            self.evaluator.plan(crowd, if self.has_lods { view } else { view.detail(&|_| 0) })?;
        let limits = self.gpu.device.limits();
        let largest = bytes::<CompactMatrix>(frame.output_len())
            .max(bytes::<f32>(frame.morph_weight_count()));
        if largest <= limits.max_storage_buffer_binding_size
            && bytes::<InstanceData>(frame.instance_count()) <= limits.max_buffer_size
        {
            self.pages.extend(
                (frame.instance_count() > 0).then(|| upload(self.gpu, &frame)).transpose()?,
            );
            return Ok(());
        }
        ensure!(members.len() > 1, "one palette does not fit in a binding");
        let (first, second) = members.split_at(members.len() / 2);
        self.add(crowd, first)?;
        self.add(crowd, second)
    }
}

/// A program that draws more than one frame would keep its buffers.
fn upload(gpu: &Offscreen, frame: &Frame) -> Result<Page> {
    let buffer = |size, usage| {
        let usage = usage | BufferUsages::COPY_DST;
        gpu.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        })
    };
    let palettes = buffer(bytes::<CompactMatrix>(frame.output_len()), BufferUsages::STORAGE);
    let instances = buffer(bytes::<InstanceData>(frame.instance_count()), BufferUsages::VERTEX);
    frame.upload_palettes(|run| writer::<CompactMatrix>(&gpu.queue, &palettes, run))?;
    frame.upload_instances(|run| writer(&gpu.queue, &instances, run))?;
    // A binding cannot be empty.
    let mut morph_weights = vec![0.0; frame.morph_weight_count().max(1)];
    frame.write_morph_weights(&mut morph_weights)?;
    let morph_weights = gpu.buffer(&morph_weights, BufferUsages::STORAGE);
    let looks = gpu.buffer(&looks(frame), BufferUsages::VERTEX);
    let batches = frame.batches().map(|batch| Batch {
        character: batch.character().clone(),
        lod: batch.lod(),
        instances: batch.instances().start as u32..batch.instances().end as u32,
    });
    Ok(Page { palettes, morph_weights, instances, looks, batches: batches.collect() })
}

fn looks(frame: &Frame) -> Vec<Look> {
    let starts = frame.batches().flat_map(|batch| {
        let (weights, each) = (batch.morph_weights(), batch.character().morph_weight_count());
        let start = move |member| {
            if weights.is_empty() { -1 } else { (weights.start + member * each) as i32 }
        };
        (0..batch.instances().len()).map(start)
    });
    let look =
        |(instance, weights_start)| Look { team_colour: team_colour(instance), weights_start };
    frame.instances().zip(starts).map(look).collect()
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
