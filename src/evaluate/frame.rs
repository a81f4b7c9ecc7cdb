//! A planned frame, and the ways to write it out.

use std::ops::Range;

use super::gather::Gatherer;
use super::run::{Driver, Output};
use super::{Evaluator, Job, Poses, ScratchPool, View};
use crate::error::{ensure, error};
use crate::kernel::{Float4, MatrixForm};
use crate::{Crowd, Error, ErrorKind, Instance, Result};

/// A layout for the matrices of a palette. Each is the bone times its inverse bind matrix.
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

/// A view of a crowd, planned by [`Evaluator::plan`] and ready to be written.
///
/// With the `rayon` feature, the `write` methods run on the current rayon pool: the caller's inside
/// `ThreadPool::install`, and otherwise the global one. A small frame stays on the calling thread.
#[derive(Debug)]
pub struct Frame<'a> {
    crowd: &'a Crowd,
    driver: Driver<'a>,
    scratch: &'a ScratchPool,
}

impl<'a> Frame<'a> {
    pub(super) fn new(evaluator: &'a Evaluator, crowd: &'a Crowd, view: &View<'_>) -> Self {
        let Evaluator { kernel, plan, scratch } = evaluator;
        let gatherer = Gatherer::new(crowd, view.ahead, view.model_space);
        Self {
            crowd,
            driver: Driver { kernel: *kernel, plan, rigs: crowd.rigs(), gatherer },
            scratch,
        }
    }

    /// How many matrices the output must hold.
    pub fn output_len(&self) -> usize {
        self.driver.plan.output_len
    }

    /// Where an instance's palette goes in the output.
    ///
    /// # Errors
    /// If the handle is stale, or the instance is not in the view.
    pub fn palette_range(&self, instance: Instance) -> Result<Range<usize>> {
        let range = self.driver.plan.palette_range(self.crowd.resolve(instance)?);
        range.ok_or_else(|| error!(InvalidArgument, "{instance:?} is not in the view"))
    }

    /// Each instance in the view and where its palette goes, in the order of the output.
    pub fn palette_ranges(&self) -> impl Iterator<Item = (Instance, Range<usize>)> {
        let ranged =
            |&index| Some((self.crowd.instance(index), self.driver.plan.palette_range(index)?));
        self.driver.plan.wanted.iter().filter_map(ranged)
    }

    /// Writes every skinning palette straight into `output`, which it never reads.
    ///
    /// # Errors
    /// If `output` is shorter than [`output_len`](Self::output_len). Nothing is written.
    pub fn write_palettes<M: PaletteMatrix>(&self, output: &mut [M]) -> Result<()> {
        self.palette_job(bytemuck::cast_slice_mut(output), form_of::<M>())
            .map(Job::run_on_all_threads)
    }

    /// Hands the palettes to `sink` in chunks, each with the place of its first matrix in the
    /// output. Chunks hold whole palettes, come in any order and from any thread, and reuse a
    /// small buffer that stays in cache.
    ///
    /// This suits memory that must not be borrowed as a slice, such as a mapped GPU buffer, and
    /// crowds whose palettes need never be in memory at once.
    pub fn write_palette_chunks<M: PaletteMatrix>(&self, sink: impl Fn(usize, &[M]) + Sync) {
        let sink = |start: usize, chunk: &[Float4]| sink(start, bytemuck::cast_slice(chunk));
        Job::whole(&self.driver, self.scratch, Output::Sink(form_of::<M>(), &sink))
            .run_on_all_threads();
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
    /// If `output` is too short, or `count` is zero.
    pub fn palette_jobs<'j, M: PaletteMatrix>(
        &'j self,
        output: &'j mut [M],
        count: usize,
    ) -> Result<impl Iterator<Item = Job<'j>> + Send> {
        ensure!(count > 0, InvalidArgument, "a frame cannot be divided into 0 jobs");
        Ok(self.palette_job(bytemuck::cast_slice_mut(output), form_of::<M>())?.divide(count))
    }

    /// Fills `poses` with every bone of every instance in the view.
    pub fn write_poses(&self, poses: &mut Poses) {
        Job::whole(
            &self.driver,
            self.scratch,
            Output::Poses(poses.prepare(self.crowd, self.driver.plan)),
        )
        .run_on_all_threads();
    }

    fn palette_job<'j>(&'j self, output: &'j mut [Float4], form: MatrixForm) -> Result<Job<'j>> {
        let (given, needed) = (output.len() / form.len(), self.output_len());
        if given < needed {
            let message =
                format!("the output holds {given} matrices, but the frame needs {needed}");
            return Err(Error::new(ErrorKind::BufferTooShort { needed }, message));
        }
        let scatter = self.driver.plan.layout.scatter(output, form.len());
        Ok(Job::whole(&self.driver, self.scratch, Output::Palettes(form, scatter)))
    }
}
