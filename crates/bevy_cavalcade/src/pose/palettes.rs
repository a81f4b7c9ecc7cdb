//! One frame's data for the GPU, which `figure.wgsl` reads.

use bevy::math::Affine3A;
use bevy::prelude::*;
use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use cavalcade::{CompactMatrix, ErrorKind, Frame, Instance, InstanceData};

use crate::instance_map::InstanceMap;

/// A matrix as its three rows.
type Rows = [[f32; 4]; 3];

/// Stands for no weights, or no earlier record.
const NONE: u32 = u32::MAX;

/// The skinning palettes of the visible figures, as they are uploaded to the GPU.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::{CavalcadeSystems, FigureInstance, FigurePalettes};
/// fn count_joints(palettes: Res<FigurePalettes>, figures: Query<&FigureInstance>) {
///     let in_view = figures.iter().filter_map(|figure| palettes.of(figure.get()));
///     info!("{} joints", in_view.map(|palette| palette.len()).sum::<usize>());
/// }
///
/// App::new().add_systems(PostUpdate, count_joints.after(CavalcadeSystems::Pose));
/// ```
#[derive(Resource, Debug, Default)]
pub struct FigurePalettes {
    /// In the order of the records.
    posed: InstanceMap<Posed>,
    posed_before: InstanceMap<Posed>,
    records: Vec<Record>,
    /// Compact matrices, unless a character in view has numbers that those cannot hold.
    matrices: Vec<[u32; 6]>,
    has_full_matrices: bool,
    weights: Vec<f32>,
    placements: Vec<InstanceData>,
    /// The bytes that the GPU keeps for a frame.
    capacity: u64,
}

#[derive(Debug)]
pub(super) struct Posed {
    /// A bit for each view.
    pub seen_by: u64,
    pub lod: usize,
    palette_len: usize,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Style {
    pub tag: u32,
    pub tint: [f32; 4],
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Record {
    placement: Rows,
    palette_start: u32,
    weights_start: u32,
    /// Its place among the last frame's records, for motion vectors.
    before: u32,
    style: Style,
}

impl FigurePalettes {
    /// Returns an instance's skinning matrices in world space, or `None` if it was not posed in
    /// this frame. They are rounded as [`CompactMatrix`] says.
    pub fn of(&self, instance: Instance) -> Option<impl ExactSizeIterator<Item = Affine3A>> {
        let record = &self.records[self.posed.position(instance)?];
        let start = record.palette_start as usize;
        let matrix = |index: usize| match self.has_full_matrices {
            true => cast_slice::<_, Rows>(&self.matrices)[index],
            false => cast_slice::<_, CompactMatrix>(&self.matrices)[index].rows(),
        };
        let palette = start..start + self.posed.get(instance)?.palette_len;
        Some(palette.map(move |index| affine(&record.placement) * affine(&matrix(index))))
    }

    pub(super) fn posed(&self, instance: Instance) -> Option<&Posed> {
        self.posed.get(instance)
    }

    /// The place of each instance's record, the records, the matrices and the morph weights.
    pub(crate) fn arrays(&self) -> Option<[&[u8]; 4]> {
        let Self { posed, records, matrices, weights, .. } = self;
        let positions = cast_slice(posed.positions());
        (!posed.is_empty())
            .then(|| [positions, cast_slice(records), cast_slice(matrices), cast_slice(weights)])
    }

    pub(crate) fn has_full_matrices(&self) -> bool {
        self.has_full_matrices
    }

    pub(crate) fn capacity(&self) -> u64 {
        self.capacity
    }

    pub(super) fn start_frame(&mut self) {
        std::mem::swap(&mut self.posed, &mut self.posed_before);
        self.posed.clear();
    }

    /// Poses a frame, unless it needs more than `room` bytes. `styles` has one for each index.
    pub(super) fn fill(
        &mut self,
        frame: &Frame,
        (styles, lag): (&[Style], impl Fn(Instance) -> Option<Affine3A>),
        room: u64,
    ) -> cavalcade::Result<bool> {
        let (count, weights) = (frame.instance_count(), frame.morph_weight_count());
        // Each of the first and last arrays may be padded by one number.
        let numbers = styles.len().max(self.posed.positions().len()) + weights + 2;
        let bytes = |matrix| {
            (4 * numbers + size_of::<Record>() * count + matrix * frame.output_len()) as u64
        };
        let mut needed = bytes(size_of::<CompactMatrix>());
        if needed > room {
            return Ok(false);
        }
        self.matrices.resize(frame.output_len(), [0; 6]);
        let compact = frame.write_palettes::<CompactMatrix>(cast_slice_mut(&mut self.matrices));
        self.has_full_matrices =
            compact.as_ref().is_err_and(|it| it.kind() == ErrorKind::LimitExceeded);
        if self.has_full_matrices {
            needed = bytes(size_of::<Rows>());
            if needed > room {
                return Ok(false);
            }
            self.matrices.resize(2 * frame.output_len(), [0; 6]);
            frame.write_palettes::<Rows>(cast_slice_mut(&mut self.matrices))?;
        } else {
            compact?;
        }
        if needed > self.capacity || self.capacity > room {
            self.capacity = (needed + needed / 2).next_multiple_of(8).min(room);
        }
        self.weights.resize(weights, 0.0);
        frame.write_morph_weights(&mut self.weights)?;
        self.placements.resize(count, InstanceData::default());
        frame.write_instances(&mut self.placements)?;
        self.write_records(frame, styles, lag);
        Ok(true)
    }

    fn write_records(
        &mut self,
        frame: &Frame,
        styles: &[Style],
        lag: impl Fn(Instance) -> Option<Affine3A>,
    ) {
        self.records.clear();
        let mut all = frame.instances().zip(frame.seen_by()).zip(&self.placements);
        for batch in frame.batches() {
            let (character, weights) = (batch.character(), batch.morph_weights());
            let (palette_len, weight_count) =
                (character.palette_len(), character.morph_weight_count());
            for (number, ((instance, seen_by), data)) in (0..batch.instances().len()).zip(&mut all)
            {
                let placement =
                    bytemuck::pod_read_unaligned(&bytemuck::bytes_of(data)[..size_of::<Rows>()]);
                let weights_start = (weights.start + number * weight_count) as u32;
                self.posed.push(instance, Posed { seen_by, lod: batch.lod(), palette_len });
                self.records.push(Record {
                    placement: lag(instance)
                        .map_or(placement, |lag| rows(lag * affine(&placement))),
                    palette_start: data.palette_start() as u32,
                    weights_start: if weights.is_empty() { NONE } else { weights_start },
                    before: self.posed_before.position(instance).map_or(NONE, |it| it as u32),
                    style: styles[instance.index()],
                });
            }
        }
    }
}

fn affine(&[x, y, z]: &Rows) -> Affine3A {
    Affine3A::from_cols_array_2d(&[0, 1, 2, 3].map(|column| [x[column], y[column], z[column]]))
}

fn rows(matrix: Affine3A) -> Rows {
    [0, 1, 2].map(|row| Mat4::from(matrix).row(row).into())
}
