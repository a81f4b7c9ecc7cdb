//! Sorts instances into blocks, runs the kernel over threads, and lays out the output.

mod batches;
mod draw_list;
mod frame;
mod frustum;
mod gather;
mod gather_goals;
mod gather_mounts;
mod instances;
mod job;
mod matrix;
mod morphs;
mod plan;
mod poses;
mod rays;
mod slots;
mod upload;
mod view;
#[cfg(all(test, feature = "_width-tests"))]
mod width_tests;

pub use batches::Batch;
use draw_list::DrawList;
pub use frame::Frame;
pub use frustum::Frustum;
use gather::{Gatherer, Space};
pub use instances::InstanceData;
pub use job::Job;
use job::{Driver, ScratchPool};
pub use matrix::{CompactMatrix, PaletteMatrix};
use plan::Plan;
pub use poses::Poses;
use rays::RayScratch;
pub use rays::{Hit, Ray, RayCaster};
pub use slots::PackedSlots;
pub use view::View;

use crate::pose::kernel::Kernel;
use crate::{Crowd, Result};

/// Poses crowds. An evaluator holds scratch memory, and the LODs that a camera last chose, so keep
/// one and use it every frame. Once that memory has grown to fit, a frame allocates nothing.
///
/// An instance's pose has the same bits whatever else is posed with it, on any number of threads.
///
/// ```
/// use cavalcade::{Affine, Crowd, Evaluator, View};
///
/// let horse = cavalcade::load("data/horse.glb")?.bake()?;
/// let mut crowd = Crowd::new();
/// for rank in 0..100 {
///     crowd.spawn(&horse, Affine::from_translation([rank as f32, 0.0, 0.0]))?;
/// }
///
/// let mut evaluator = Evaluator::new();
/// let frame = evaluator.plan(&crowd, View::all())?;
/// let mut palettes = vec![[[0.0; 4]; 3]; frame.output_len()];
/// frame.write_palettes(&mut palettes)?;
/// assert_eq!(palettes.len(), 100 * horse.palette_len());
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[derive(Debug)]
pub struct Evaluator {
    kernel: Kernel,
    plan: Plan,
    draw_list: DrawList,
    scratch: ScratchPool,
    rays: RayScratch,
}

impl Evaluator {
    /// Creates an evaluator that uses the best instruction set that this CPU has.
    pub fn new() -> Self {
        Self::on(Kernel::best())
    }

    /// An evaluator for each instruction set that this CPU has, best first, to test or time them.
    #[doc(hidden)]
    pub fn at_every_simd_level() -> impl Iterator<Item = Self> {
        Kernel::available().into_iter().map(Self::on)
    }

    fn on(kernel: Kernel) -> Self {
        Self {
            kernel,
            plan: Plan::default(),
            draw_list: DrawList::default(),
            scratch: ScratchPool::default(),
            rays: RayScratch::default(),
        }
    }

    /// The name of the instruction set in use, such as `"avx2"` or `"neon"`.
    pub fn simd(&self) -> &'static str {
        self.kernel.name()
    }

    /// Works out which instances to pose and where their matrices go. Nothing is posed until the
    /// frame is written. The cost depends on the size of the view, and not of the crowd.
    ///
    /// # Errors
    /// `StaleInstance` if a listed instance has been despawned. `InvalidArgument` if the time ahead
    /// is not within ±10¹² seconds, a sharing step is not positive and finite, an instance has no
    /// slot or too small a one, the view both shares and has slots, or it has `lods_from` and no camera. `LimitExceeded` if the
    /// output's length overflows `usize`.
    pub fn plan<'a>(&'a mut self, crowd: &'a Crowd, view: View<'_>) -> Result<Frame<'a>> {
        let gatherer = Gatherer::new(crowd, &view, self.kernel)?;
        let is_listed = view.cameras.is_some() || view.shares();
        if is_listed {
            self.draw_list.make(&view, &gatherer)?;
            self.plan.make_apart(
                crowd,
                &self.draw_list.representatives,
                view.slots,
                self.kernel.widest,
            )?;
            self.draw_list.record_starts(&self.plan);
        } else {
            self.plan.make(crowd, &view, self.kernel.widest)?;
        }
        let Self { plan, draw_list, scratch, .. } = &*self;
        let driver = Driver { plan, rigs: crowd.registry.rigs(), gatherer, scratch };
        let has_placements = gatherer.space != Space::World && !view.model_space;
        Ok(Frame {
            crowd,
            driver,
            draw_list: is_listed.then_some(draw_list),
            has_placements,
            has_lods: view.detail.is_some(),
            morph_starts: Default::default(),
        })
    }
}

impl Default for Evaluator {
    fn default() -> Self {
        Self::new()
    }
}
