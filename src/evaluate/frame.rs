//! A planned frame, and the ways to write it out.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::OnceLock;

use super::draw_list::DrawList;
use super::gather::Space;
use super::job::{Driver, Output, StagingBuffer, Target};
use super::matrix::form_of;
use super::morphs::MorphStarts;
use super::upload::Runs;
use super::{CompactMatrix, Job, PaletteMatrix, Poses};
use crate::pose::kernel::MatrixForm;
use crate::support::error::{ensure, error};
use crate::support::store::Index;
use crate::{Crowd, Error, ErrorKind, Instance, Result};

/// A view of a crowd, [planned](crate::Evaluator::plan) by an evaluator and ready to be written.
///
/// With the `rayon` feature, the `write` methods run on the current rayon pool: the caller's inside
/// `ThreadPool::install`, and otherwise the global one. A small frame stays on the calling thread.
#[derive(Debug)]
pub struct Frame<'a> {
    pub(super) crowd: &'a Crowd,
    pub(super) driver: Driver<'a>,
    /// In a view with a camera or shared poses, the driver poses only this list's representatives.
    pub(super) draw_list: Option<&'a DrawList>,
    /// The palettes leave out placements, and the instances' data has them.
    pub(super) has_placements: bool,
    /// Otherwise all are at LOD 0, unless the view has a camera.
    pub(super) has_lods: bool,
    pub(super) morph_starts: OnceLock<MorphStarts>,
}

impl Frame<'_> {
    /// The number of instances in the view, after any culling.
    pub fn instance_count(&self) -> usize {
        self.draw_list.map_or(self.driver.plan.wanted.len(), DrawList::len)
    }

    /// The number of matrices that the output must hold.
    pub fn output_len(&self) -> usize {
        self.driver.plan.output_len
    }

    /// The range of the output, in matrices, that holds an instance's palette.
    ///
    /// # Errors
    /// `StaleInstance` if it has been despawned, and `InvalidArgument` if it is not in the view.
    pub fn palette_range(&self, instance: Instance) -> Result<Range<usize>> {
        let (index, plan) = (self.crowd.registry.resolve(instance)?, self.driver.plan);
        let posed = match self.draw_list {
            Some(list) => list.find(index).map(|entry| entry.representative()),
            None => plan.wants(index).then_some(index),
        };
        let range = posed.map(|posed| plan.palette_range(posed));
        range.ok_or_else(|| error!(InvalidArgument, "{instance:?} is not in the view"))
    }

    /// Each instance in the view with the range of its palette, in the order of the output. If the
    /// view has a camera or shares poses, they are in the order of [`instances`](Self::instances).
    pub fn palette_ranges(&self) -> impl Iterator<Item = (Instance, Range<usize>)> {
        let plan = self.driver.plan;
        (0..self.instance_count()).map(move |rank| {
            let (index, posed) = match self.draw_list.and_then(|list| list.entry(rank)) {
                Some(entry) => (entry.index(), entry.representative()),
                None => {
                    let index = plan.in_output_order(rank);
                    (index, index)
                }
            };
            (self.crowd.registry.instance(index), plan.palette_range(posed))
        })
    }

    /// Writes every skinning palette straight into `output`, which is never read.
    ///
    /// # Errors
    /// `BufferTooShort` if `output` is shorter than [`output_len`](Self::output_len). For a
    /// [`CompactMatrix`], `InvalidArgument` if the view is in world space, and `LimitExceeded` if a
    /// character's palette could hold a number above 65,504, or a scale below 1/16,384.
    pub fn write_palettes<M: PaletteMatrix>(&self, output: &mut [M]) -> Result<()> {
        self.palette_job(output).map(Job::run_on_all_threads)
    }

    /// Writes the palettes into memory that need not be initialised, such as a mapped buffer.
    ///
    /// Afterwards the first [`output_len`](Self::output_len) matrices are initialised, unless the view
    /// has slots. Then only the [palettes](Self::palette_ranges) are, and not the gaps between.
    ///
    /// Each thread writes up to sixteen palettes at once, a row at a time. That suits cached
    /// memory. For write-combined memory, prefer [`upload_palettes`](Self::upload_palettes).
    ///
    /// # Errors
    /// As for [`write_palettes`](Self::write_palettes).
    pub fn write_palettes_uninit<M: PaletteMatrix>(
        &self,
        output: &mut [MaybeUninit<M>],
    ) -> Result<()> {
        check_room(output.len(), self.output_len(), "matrices")?;
        let scatter = self.driver.plan.layout.scatter_uninit(output);
        let output = Output::Palettes(self.checked_form::<M>()?, scatter);
        self.driver.job(Target::Direct(output)).run_on_all_threads();
        Ok(())
    }

    /// Passes the palettes to `sink` in chunks, each with the index of its first matrix in the
    /// output. Chunks hold whole palettes, come in any order and from any thread, and reuse a small
    /// buffer that stays in cache.
    ///
    /// Use this if the palettes need never all be in memory at once. A chunk only joins palettes
    /// that are posed together and are adjacent in the output, so it may be short. For a GPU, where
    /// each call is costly, prefer [`upload_palettes`](Self::upload_palettes).
    ///
    /// # Errors
    /// Only for a [`CompactMatrix`], as for [`write_palettes`](Self::write_palettes).
    pub fn write_palette_chunks<M: PaletteMatrix>(
        &self,
        sink: impl Fn(usize, &[M]) + Sync,
    ) -> Result<()> {
        let sink = &|start: usize, chunk: &[f32]| sink(start, bytemuck::cast_slice(chunk));
        let (form, max_load) =
            (self.checked_form::<M>()?, StagingBuffer::max_load(self.driver.plan));
        self.driver.job(Target::Chunks { form, sink, max_load }).run_on_all_threads();
        Ok(())
    }

    /// Writes the palettes into memory that can be written but not borrowed, such as a mapped GPU
    /// buffer, in a few long runs.
    ///
    /// First `open` is called with the range of each run in the output, in order, and returns the
    /// run's writer. Each writer is then called with an index within its run and the matrices for
    /// that index, in any order and from any thread. All writers are dropped at the end.
    ///
    /// There are at most 32 runs, whatever the order of spawning. A run may span memory that no
    /// instance owns, such as the end of a slot, and nothing is written there. But a run never
    /// spans the slot of an instance that is not in the view, so each series of such slots can add
    /// a run. With more than 32 runs, the call allocates.
    ///
    /// A writer is called with a lock held. It must not use rayon, or it can deadlock.
    ///
    /// ```
    /// # use cavalcade::{Affine, Crowd, Evaluator, View};
    /// # let horse = cavalcade::load("data/horse.glb")?.bake()?;
    /// # let (mut crowd, mut evaluator) = (Crowd::new(), Evaluator::new());
    /// # crowd.spawn(&horse, Affine::IDENTITY)?;
    /// # struct Staging(Vec<u8>);
    /// # impl Staging { fn write(&mut self, at: usize, bytes: &[u8]) { self.0[at..][..bytes.len()].copy_from_slice(bytes) } }
    /// # let map_for_writing = |bytes: std::ops::Range<usize>| Staging(vec![0; bytes.len()]);
    /// let frame = evaluator.plan(&crowd, View::all())?;
    /// frame.upload_palettes(|run| {
    ///     let mut mapped = map_for_writing(48 * run.start..48 * run.end);
    ///     move |at, matrices: &[[[f32; 4]; 3]]| mapped.write(48 * at, bytemuck::cast_slice(matrices))
    /// })?;
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// Only for a [`CompactMatrix`], as for [`write_palettes`](Self::write_palettes). `open` is then
    /// not called.
    pub fn upload_palettes<M, W>(&self, open: impl FnMut(Range<usize>) -> W) -> Result<()>
    where
        M: PaletteMatrix,
        W: FnMut(usize, &[M]) + Send,
    {
        self.checked_form::<M>()?;
        let plan = self.driver.plan;
        let runs = match plan.slotted_palettes() {
            Some(pieces) => Runs::around::<M>(pieces, plan.layout.end(), open),
            None => Runs::whole::<M>(plan.layout.end(), open),
        };
        self.write_palette_chunks(|start, chunk| runs.write(start, chunk))
    }

    /// Divides [`write_palettes`](Self::write_palettes) into at most `count` jobs of about equal
    /// cost, for the host's own scheduler. They write disjoint parts of `output`.
    ///
    /// ```
    /// # use cavalcade::{Affine, Crowd, Evaluator, View};
    /// # let horse = cavalcade::load("data/horse.glb")?.bake()?;
    /// # let (mut crowd, mut evaluator) = (Crowd::new(), Evaluator::new());
    /// # crowd.spawn(&horse, Affine::IDENTITY)?;
    /// let frame = evaluator.plan(&crowd, View::all())?;
    /// let mut palettes = vec![[[0.0; 4]; 3]; frame.output_len()];
    /// let jobs = frame.palette_jobs(&mut palettes, 4)?;
    /// std::thread::scope(|scope| {
    ///     for job in jobs {
    ///         scope.spawn(|| job.run());
    ///     }
    /// });
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`write_palettes`](Self::write_palettes), and `InvalidArgument` if `count` is zero.
    pub fn palette_jobs<'j, M: PaletteMatrix>(
        &'j self,
        output: &'j mut [M],
        count: usize,
    ) -> Result<impl Iterator<Item = Job<'j>> + Send> {
        ensure!(count > 0, InvalidArgument, "a frame cannot be divided into 0 jobs");
        Ok(self.palette_job(output)?.divide(count))
    }

    /// Fills `poses` with every bone of every instance in the view. They include the placements,
    /// even where palettes do not.
    pub fn write_poses(&self, poses: &mut Poses) {
        let lines = poses.prepare(self.crowd, self.driver.plan);
        self.driver.job(Target::Direct(Output::Poses(lines))).run_on_all_threads();
        if self.has_placements || self.draw_list.is_some() {
            let mut entries =
                self.draw_list.into_iter().flat_map(|it| it.entries_from(0)).flatten();
            let mut instances = self.instances();
            self.for_each_chunk_of_instances(0..self.instance_count(), |_, chunk| {
                for (data, instance) in chunk.iter().zip(&mut instances) {
                    let posed = entries.next().map_or(instance.index, |it| it.representative());
                    poses.place(instance, posed, data.placement());
                }
            });
        }
    }

    fn palette_job<'j, M: PaletteMatrix>(&'j self, output: &'j mut [M]) -> Result<Job<'j>> {
        check_room(output.len(), self.output_len(), "matrices")?;
        let form = self.checked_form::<M>()?;
        let scatter =
            self.driver.plan.layout.scatter(bytemuck::cast_slice_mut(output), form.floats());
        Ok(self.driver.job(Target::Direct(Output::Palettes(form, scatter))))
    }

    fn checked_form<M: PaletteMatrix>(&self) -> Result<MatrixForm> {
        if form_of::<M>() == MatrixForm::Compact {
            ensure!(
                self.driver.gatherer.space != Space::World,
                InvalidArgument,
                "compact palettes are too coarse for world space; make the view instanced"
            );
            for &rig in self.driver.plan.rigs() {
                let character = &self.driver.rigs[rig].character.0;
                let (name, [least, most]) = (&character.name, character.palette_range);
                let [min, max] = CompactMatrix::RANGE;
                ensure!(
                    least >= min && most <= max,
                    LimitExceeded,
                    "the palette of {name} has numbers from {least} to {most}, and a compact one \
                     holds at least {min} and at most {max}; use full matrices"
                );
            }
        }
        Ok(form_of::<M>())
    }

    /// `position` is less than the number of instances.
    pub(super) fn index_and_lod_at(&self, position: usize) -> (Index, usize) {
        match self.draw_list.and_then(|list| list.entry(position)) {
            Some(entry) => (entry.index(), entry.lod()),
            None => {
                let index = self.driver.plan.wanted[position];
                (index, self.driver.plan.lod_of(index))
            }
        }
    }
}

pub(super) fn check_room(given: usize, needed: usize, items: &str) -> Result<()> {
    if given < needed {
        let message = format!("the output holds {given} {items}, but the frame needs {needed}");
        return Err(Error::new(ErrorKind::BufferTooShort { needed }, message));
    }
    Ok(())
}
