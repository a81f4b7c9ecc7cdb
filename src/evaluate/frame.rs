//! A planned frame, and the ways to write it out.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::job::{Driver, Output, StagingBuffer, Target};
use super::share::Sharing;
use super::upload::Runs;
use super::{Job, Poses};
use crate::pose::kernel::{Float4, LOOK_AHEAD, MatrixForm};
use crate::support::error::{ensure, error};
use crate::{Affine, Crowd, Error, ErrorKind, Instance, Result};

/// A layout for the matrices of a skinning palette. Each is a bone times its inverse bind matrix.
///
/// | Type | Layout | In a shader |
/// |---|---|---|
/// | `[[f32; 4]; 3]` | Three rows: 48 bytes, and the faster | `vec4(position, 1.0) * m`, with `m: mat3x4<f32>` |
/// | `[[f32; 4]; 4]` | Four columns: 64 bytes | `m * vec4(position, 1.0)`, with `m: mat4x4<f32>` |
pub trait PaletteMatrix: sealed::Sealed {}

impl PaletteMatrix for [[f32; 4]; 3] {}
impl PaletteMatrix for [[f32; 4]; 4] {}

mod sealed {
    pub trait Sealed: bytemuck::Pod {}

    impl Sealed for [[f32; 4]; 3] {}
    impl Sealed for [[f32; 4]; 4] {}
}

fn form_of<M: PaletteMatrix>() -> MatrixForm {
    if size_of::<M>() == size_of::<[Float4; 3]>() { MatrixForm::Rows } else { MatrixForm::Columns }
}

/// A view of a crowd, [planned](crate::Evaluator::plan) by an evaluator and ready to be written.
///
/// With the `rayon` feature, the `write` methods run on the current rayon pool: the caller's inside
/// `ThreadPool::install`, and otherwise the global one. A small frame stays on the calling thread.
#[derive(Debug)]
pub struct Frame<'a> {
    pub(super) crowd: &'a Crowd,
    pub(super) driver: Driver<'a>,
    /// In a view that shares poses, the driver poses only the representatives.
    pub(super) sharing: Option<&'a Sharing>,
    pub(super) model_space: bool,
}

impl<'a> Frame<'a> {
    #[cfg(feature = "draw")]
    pub(crate) fn crowd(&self) -> &'a Crowd {
        self.crowd
    }

    /// The number of instances in the view.
    pub fn instance_count(&self) -> usize {
        self.sharing.map_or(&self.driver.plan.wanted, |sharing| &sharing.wanted).len()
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
        let posed = match self.sharing {
            Some(sharing) => sharing.position_of(index).map(|it| sharing.representative(it)),
            None => plan.wants(index).then_some(index),
        };
        let range = posed.map(|posed| plan.palette_range(posed));
        range.ok_or_else(|| error!(InvalidArgument, "{instance:?} is not in the view"))
    }

    /// Each instance in the view with the range of its palette, in the order of the output. If the
    /// view shares poses, they are in the view's order.
    pub fn palette_ranges(&self) -> impl Iterator<Item = (Instance, Range<usize>)> {
        let plan = self.driver.plan;
        (0..self.instance_count()).map(move |rank| {
            let (index, posed) = match self.sharing {
                Some(sharing) => (sharing.wanted[rank], sharing.representative(rank)),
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
    /// `BufferTooShort` if `output` is shorter than [`output_len`](Self::output_len).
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
        let output = Output::Palettes(form_of::<M>(), scatter);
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
    pub fn write_palette_chunks<M: PaletteMatrix>(&self, sink: impl Fn(usize, &[M]) + Sync) {
        let sink = &|start: usize, chunk: &[Float4]| sink(start, bytemuck::cast_slice(chunk));
        let max_load = StagingBuffer::max_load(self.driver.plan);
        let form = form_of::<M>();
        self.driver.job(Target::Chunks { form, sink, max_load }).run_on_all_threads();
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
    /// });
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    pub fn upload_palettes<M, W>(&self, open: impl FnMut(Range<usize>) -> W)
    where
        M: PaletteMatrix,
        W: FnMut(usize, &[M]) + Send,
    {
        let plan = self.driver.plan;
        let runs = match plan.slotted_palettes() {
            Some(pieces) => Runs::around::<M>(pieces, plan.layout.end(), open),
            None => Runs::whole::<M>(plan.layout.end(), open),
        };
        self.write_palette_chunks(|start, chunk| runs.write(start, chunk));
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
    /// `BufferTooShort` if `output` is too short, and `InvalidArgument` if `count` is zero.
    pub fn palette_jobs<'j, M: PaletteMatrix>(
        &'j self,
        output: &'j mut [M],
        count: usize,
    ) -> Result<impl Iterator<Item = Job<'j>> + Send> {
        ensure!(count > 0, InvalidArgument, "a frame cannot be divided into 0 jobs");
        Ok(self.palette_job(output)?.divide(count))
    }

    /// Fills `poses` with every bone of every instance in the view. Shared poses are read back with
    /// each instance's own placement.
    pub fn write_poses(&self, poses: &mut Poses) {
        let lines = poses.prepare(self.crowd, self.driver.plan);
        self.driver.job(Target::Direct(Output::Poses(lines))).run_on_all_threads();
        if let Some(sharing) = self.sharing {
            for (position, &index) in sharing.wanted.iter().enumerate() {
                let instance = self.crowd.registry.instance(index);
                self.with_placement(position, |&it| {
                    poses.share(instance, sharing.representative(position), it)
                });
            }
        }
    }

    fn palette_job<'j, M: PaletteMatrix>(&'j self, output: &'j mut [M]) -> Result<Job<'j>> {
        check_room(output.len(), self.output_len(), "matrices")?;
        let form = form_of::<M>();
        let scatter = self.driver.plan.layout.scatter(bytemuck::cast_slice_mut(output), form.len());
        Ok(self.driver.job(Target::Direct(Output::Palettes(form, scatter))))
    }

    /// Gives `put` the placement that the palette at this position in the view leaves out.
    /// Returning it would send it through memory, and take twice as long.
    #[inline(always)]
    pub(super) fn with_placement(&self, position: usize, put: impl FnOnce(&Affine)) {
        let Some(sharing) = self.sharing.filter(|_| !self.model_space) else {
            return put(&Affine::IDENTITY);
        };
        if let Some(&upcoming) = sharing.wanted.get(position + LOOK_AHEAD) {
            self.crowd.prefetch_placement(upcoming);
        }
        let index = sharing.wanted[position];
        match self.crowd.mounts.host_of(index) {
            Some(_) => put(&sharing.rider_placement(position)),
            None => put(&self.driver.gatherer.placement(index, || sharing.lod(position))),
        }
    }

    #[inline(always)]
    pub(super) fn palette_start_at(&self, position: usize) -> usize {
        let plan = self.driver.plan;
        match self.sharing {
            Some(sharing) => sharing.palette_start(position),
            None => plan.palette_range(plan.wanted[position]).start,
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
