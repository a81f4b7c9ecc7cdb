//! The storage buffer: a header, and then two halves that take turns, so that the last frame's
//! palettes are there for motion vectors.

use bevy::prelude::*;
use bevy::render::Extract;
use bevy::render::render_resource::{Buffer, BufferDescriptor, BufferUsages};
use bevy::render::renderer::{RenderDevice, RenderQueue};
use bytemuck::{Pod, Zeroable};

use crate::FigurePalettes;

/// The shader reads the buffer in pairs of numbers, which have this many bytes.
const PAIR: u64 = 8;

/// This frame's layout, and the last frame's.
const HEADER: u64 = 2 * size_of::<Layout>() as u64;

#[derive(Resource, Default)]
pub(super) struct PaletteBuffer(pub Option<Buffer>);

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Layout {
    /// The pairs after the header at which one frame's arrays start.
    starts: [u32; 4],
    /// It is 0 if there is no such frame.
    pairs_per_matrix: u32,
}

/// The most that one half can hold, if the device has such buffers at all.
pub(crate) fn max_frame_bytes(device: &RenderDevice) -> Option<u64> {
    let limits = device.limits();
    let bytes =
        limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(u32::MAX.into());
    Some(bytes.checked_sub(HEADER)? / (2 * PAIR) * PAIR)
}

pub(super) fn upload(
    palettes: Extract<Res<FigurePalettes>>,
    (device, queue): (Res<RenderDevice>, Res<RenderQueue>),
    mut buffer: ResMut<PaletteBuffer>,
    mut last: Local<Layout>,
) {
    let half = palettes.capacity();
    let size = HEADER + 2 * half.max(PAIR);
    // A lost GPU is replaced by another device, and Bevy then prepares every material again.
    buffer.0.take_if(|buffer| device.is_changed() || buffer.size() != size);
    let buffer = buffer.0.get_or_insert_with(|| {
        *last = Layout::default();
        device.create_buffer(&BufferDescriptor {
            label: Some("cavalcade_palettes"),
            size,
            usage: BufferUsages::STORAGE | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        })
    });

    let previous = std::mem::take(&mut *last);
    let Some(arrays) = palettes.arrays() else { return };
    let mut end = if previous.starts[0] == 0 { half } else { 0 };
    let starts = arrays.map(|array| {
        let start = end;
        queue.write_buffer(buffer, HEADER + start, array);
        end += (array.len() as u64).next_multiple_of(PAIR);
        (start / PAIR) as u32
    });
    *last = Layout { starts, pairs_per_matrix: if palettes.has_full_matrices() { 6 } else { 3 } };
    queue.write_buffer(buffer, 0, bytemuck::bytes_of(&[*last, previous]));
}
