//! The storage buffer: a header, and then two halves that take turns, so that the last frame's
//! palettes are there for motion vectors. Each half has the records, and then the matrices.

use bevy::prelude::*;
use bevy::render::Extract;
use bevy::render::render_resource::{Buffer, BufferDescriptor, BufferId, BufferUsages};
use bevy::render::renderer::{RenderDevice, RenderQueue};
use bytemuck::{Pod, Zeroable};

use super::material::Skinned;
use crate::FigurePalettes;

/// The shader reads the buffer in lines of this many bytes. The header is one.
const LINE: u64 = 16;

/// Enough for a few figures.
const FIRST_HALF: u64 = 1 << 14;

#[derive(Resource)]
pub(super) struct PaletteBuffer(pub Buffer);

/// The lines after the header at which one frame's two arrays start.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Layout {
    records: u32,
    matrices: u32,
}

impl PaletteBuffer {
    fn new(device: &RenderDevice, half: u64) -> Self {
        Self(device.create_buffer(&BufferDescriptor {
            label: Some("cavalcade_palettes"),
            size: LINE + 2 * half.next_multiple_of(LINE),
            usage: BufferUsages::STORAGE | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        }))
    }

    fn half(&self) -> u64 {
        (self.0.size() - LINE) / 2
    }
}

fn bytes_needed(palettes: &FigurePalettes) -> u64 {
    palettes.bytes().iter().map(|array| array.len() as u64).sum()
}

pub(super) fn create_buffer(mut commands: Commands, device: Res<RenderDevice>) {
    commands.insert_resource(PaletteBuffer::new(&device, FIRST_HALF));
}

pub(super) fn make_room(
    palettes: Res<FigurePalettes>,
    device: Res<RenderDevice>,
    mut buffer: ResMut<PaletteBuffer>,
    mut materials: ResMut<Assets<Skinned>>,
    mut changes: MessageWriter<AssetEvent<Skinned>>,
) {
    let needed = bytes_needed(&palettes);
    if needed <= buffer.half() {
        return;
    }
    let limits = device.limits();
    let max_lines = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size) / LINE;
    let max_bytes = (max_lines - 1) / 2 * LINE;
    if needed > max_bytes {
        error_once!(
            "no figure is drawn while those in view need {needed} bytes of palettes, as the GPU \
             has room for {max_bytes}; raise `FarFigures::size`, so that more share their poses"
        );
        return;
    }
    *buffer = PaletteBuffer::new(&device, (needed + needed / 2).min(max_bytes));
    for (id, material) in materials.iter_mut() {
        material.extension.palettes = buffer.0.clone();
        // Bevy would not say so until the next frame, and this one would be drawn from the old buffer.
        changes.write(AssetEvent::Modified { id });
    }
}

pub(super) fn upload(
    palettes: Extract<Res<FigurePalettes>>,
    buffer: Extract<Res<PaletteBuffer>>,
    queue: Res<RenderQueue>,
    mut last_upload: Local<Option<(BufferId, Layout)>>,
) {
    let previous = last_upload.take().filter(|&(id, _)| id == buffer.0.id()).map(|it| it.1);
    // With no records, every vertex comes out at the origin.
    let mut layout = Layout::default();
    if bytes_needed(&palettes) <= buffer.half() {
        let [records, matrices] = palettes.bytes();
        let start = if previous.is_some_and(|it| it.records == 0) { buffer.half() } else { 0 };
        let middle = start + records.len() as u64;
        queue.write_buffer(&buffer.0, LINE + start, records);
        queue.write_buffer(&buffer.0, LINE + middle, matrices);
        layout = Layout { records: (start / LINE) as u32, matrices: (middle / LINE) as u32 };
        *last_upload = Some((buffer.0.id(), layout));
    }
    queue.write_buffer(&buffer.0, 0, bytemuck::bytes_of(&[layout, previous.unwrap_or(layout)]));
}
