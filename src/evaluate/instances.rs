//! What an instanced draw needs to know of each instance.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::Frame;
use super::frame::check_room;
use super::job::Driver;
use super::upload::Runs;
use crate::pose::kernel::LOOK_AHEAD;
use crate::support::error::ensure;
use crate::support::parallel::{self, Columns};
use crate::{Affine, Result};

const INSTANCES_PER_JOB: usize = 4096;
/// This many stay in the first-level cache on their way to an upload.
const INSTANCES_PER_CHUNK: usize = 256;

/// One instance's placement and the start of its palette, for a vertex buffer that steps by
/// instance. A skinned vertex is at `placement · palette[palette_start + joint] · position`.
///
/// | Bytes | Holds | In a shader |
/// |---|---|---|
/// | 0 to 48 | The placement's three rows, as in a [palette](crate::PaletteMatrix) | Three `vec4<f32>` |
/// | 48 to 52 | The index of the palette's first matrix | `u32` |
///
/// ```
/// use cavalcade::{Affine, Crowd, Evaluator, InstanceData, View};
///
/// let horse = cavalcade::load("data/horse.glb")?.bake()?;
/// let mut crowd = Crowd::new();
/// for x in [0.0, 5.0] {
///     crowd.spawn(&horse, Affine::from_translation([x, 0.0, 0.0]))?;
/// }
///
/// let mut evaluator = Evaluator::new();
/// let frame = evaluator.plan(&crowd, View::all().share(1.0 / 30.0))?;
/// let mut instances = vec![InstanceData::default(); frame.instance_count()];
/// frame.write_instances(&mut instances)?;
/// assert_eq!(instances[1].placement().translation(), [5.0, 0.0, 0.0]);
/// assert_eq!(instances[1].palette_start(), instances[0].palette_start());
/// assert_eq!(bytemuck::cast_slice::<_, u8>(&instances).len(), 2 * 52);
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct InstanceData {
    rows: [[f32; 4]; 3],
    palette_start: u32,
}

impl InstanceData {
    /// The transform to apply after the palette. It is the identity unless the view is
    /// [instanced](crate::View::instanced), has a camera or shares poses. In a view that is in model
    /// space, it always is.
    pub fn placement(&self) -> Affine {
        Affine::from_rows(self.rows)
    }

    /// The index of the palette's first matrix in the frame's output.
    pub fn palette_start(&self) -> usize {
        self.palette_start as usize
    }
}

impl Frame<'_> {
    /// Writes an [`InstanceData`] for each instance, in the order of the
    /// [`batches`](Self::batches). Without a camera, that is the view's order.
    ///
    /// # Errors
    /// `BufferTooShort` if `output` is shorter than [`instance_count`](Self::instance_count), and
    /// `LimitExceeded` if the palettes have 2³² matrices or more. Nothing is written.
    pub fn write_instances(&self, output: &mut [InstanceData]) -> Result<()> {
        self.check_starts_fit()?;
        check_room(output.len(), self.instance_count(), "instances")?;
        let output = &mut output[..self.instance_count()];
        parallel::for_each_chunk(output, INSTANCES_PER_JOB, |first, it| self.fill(first, it));
        Ok(())
    }

    /// Writes the [`InstanceData`] in runs, as [`upload_palettes`](Self::upload_palettes) does.
    ///
    /// # Errors
    /// `LimitExceeded` if the palettes have 2³² matrices or more. `open` is then not called.
    pub fn upload_instances<W>(&self, open: impl FnMut(Range<usize>) -> W) -> Result<()>
    where
        W: FnMut(usize, &[InstanceData]) + Send,
    {
        self.check_starts_fit()?;
        let runs = Runs::whole::<InstanceData>(self.instance_count(), open);
        parallel::for_each_range(self.instance_count(), INSTANCES_PER_JOB, |positions| {
            self.for_each_chunk_of_instances(positions, |first, chunk| runs.write(first, chunk));
        });
        Ok(())
    }

    /// Gives `take` the position of each chunk's first instance, and the chunk.
    pub(super) fn for_each_chunk_of_instances(
        &self,
        positions: Range<usize>,
        mut take: impl FnMut(usize, &[InstanceData]),
    ) {
        let mut staging = [InstanceData::default(); INSTANCES_PER_CHUNK];
        for first in positions.clone().step_by(INSTANCES_PER_CHUNK) {
            let chunk = &mut staging[..INSTANCES_PER_CHUNK.min(positions.end - first)];
            self.fill(first, chunk);
            take(first, chunk);
        }
    }

    fn check_starts_fit(&self) -> Result<()> {
        let len = self.output_len();
        ensure!(
            u32::try_from(len).is_ok(),
            LimitExceeded,
            "the palettes have {len} matrices, and a shader's index has 32 bits; divide the view"
        );
        Ok(())
    }

    /// Fills `output` with the instances from position `first` in the view.
    fn fill(&self, first: usize, mut output: &mut [InstanceData]) {
        let Driver { plan, gatherer, .. } = &self.driver;
        let Some(list) = self.draw_list else {
            let wanted = &plan.wanted[first..];
            for (position, (data, &index)) in output.iter_mut().zip(wanted).enumerate() {
                data.palette_start = plan.palette_range(index).start as u32;
                data.rows = Affine::IDENTITY.rows();
                if self.has_placements {
                    wanted
                        .get(position + LOOK_AHEAD)
                        .inspect(|&&it| self.crowd.prefetch_placement(it));
                    let root = plan.root_of(self.crowd, index);
                    data.rows = gatherer.placement(root, || plan.lod_of(root)).rows();
                }
            }
            return;
        };
        for entries in list.entries_from(first) {
            let mut upcoming = entries.clone().skip(LOOK_AHEAD);
            for (data, entry) in output.take_first(entries.len()).iter_mut().zip(entries) {
                data.palette_start = entry.palette_start() as u32;
                match entry.placement() {
                    _ if !self.has_placements => data.rows = Affine::IDENTITY.rows(),
                    Some(rows) => data.rows = rows,
                    None => {
                        upcoming.next().inspect(|it| self.crowd.prefetch_placement(it.index()));
                        data.rows = gatherer.placement(entry.index(), || entry.lod()).rows();
                    }
                }
            }
            if output.is_empty() {
                return;
            }
        }
    }
}
