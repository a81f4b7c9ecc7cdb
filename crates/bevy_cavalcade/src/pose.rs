//! Posing the figures that are in view, on Bevy's task pool.

use bevy::math::Affine3A;
use bevy::prelude::*;
use bevy::tasks::ComputeTaskPool;
use bytemuck::{Pod, Zeroable};
use cavalcade::{Evaluator, Frame, Instance, InstanceData, View};

use crate::bounds::Distances;
use crate::{FarFigures, FigureCrowd, FigurePart};

/// Fewer matrices than this are posed in less time than it takes to wake a thread for them.
const MATRICES_PER_JOB: usize = 8192;

/// A matrix as its three rows.
type Rows = [[f32; 4]; 3];

const IDENTITY: Rows = [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]];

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
    /// By the instance's index.
    records: Vec<Record>,
    /// It only grows, so that it is not filled twice in a frame.
    matrices: Vec<Rows>,
    matrices_used: usize,
}

/// Where to find one instance's palette. `skin.wgsl` reads these.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Record {
    /// What a shared palette leaves out.
    placement: Rows,
    start: u32,
    /// It is 0 for one who is not in view.
    len: u32,
    /// The handle, which tells a newcomer from the last to have its index.
    instance: u64,
}

impl FigurePalettes {
    /// Returns an instance's skinning matrices in world space, or `None` if it was not posed in
    /// this frame.
    pub fn of(&self, instance: Instance) -> Option<impl ExactSizeIterator<Item = Affine3A>> {
        let record = self.records.get(instance.index())?;
        let palette = &self.matrices[record.start as usize..][..record.len as usize];
        let is_posed = record.len > 0 && record.instance == instance.to_bits();
        is_posed.then(|| palette.iter().map(|rows| affine(&record.placement) * affine(rows)))
    }

    /// The records, and then the matrices.
    pub(crate) fn bytes(&self) -> [&[u8]; 2] {
        let matrices = &self.matrices[..self.matrices_used];
        [bytemuck::cast_slice(&self.records), bytemuck::cast_slice(matrices)]
    }

    fn clear(&mut self, index_bound: usize) {
        self.records.clear();
        self.records.resize(index_bound, Record::zeroed());
        self.matrices_used = 0;
    }

    /// Poses a frame after those that are here, given a placement for each of its instances.
    fn add(
        &mut self,
        frame: &Frame,
        placements: impl Iterator<Item = Rows>,
    ) -> cavalcade::Result<()> {
        let first = self.matrices_used;
        self.matrices_used += frame.output_len();
        self.matrices.resize(self.matrices.len().max(self.matrices_used), Rows::zeroed());

        let pool = ComputeTaskPool::get();
        let count = (frame.output_len() / MATRICES_PER_JOB).clamp(1, pool.thread_num().max(1));
        let mut jobs = frame.palette_jobs(&mut self.matrices[first..], count)?;
        pool.scope(|scope| {
            let own_job = jobs.next();
            for job in jobs {
                scope.spawn(async move { job.run() });
            }
            if let Some(job) = own_job {
                job.run();
            }
            for ((instance, range), placement) in frame.palette_ranges().zip(placements) {
                self.records[instance.index()] = Record {
                    placement,
                    start: (first + range.start) as u32,
                    len: range.len() as u32,
                    instance: instance.to_bits(),
                };
            }
        });
        Ok(())
    }
}

fn affine(&[x, y, z]: &Rows) -> Affine3A {
    Affine3A::from_cols_array_2d(&[0, 1, 2, 3].map(|column| [x[column], y[column], z[column]]))
}

fn placement_rows(data: &InstanceData) -> Rows {
    bytemuck::pod_read_unaligned(&bytemuck::bytes_of(data)[..size_of::<Rows>()])
}

/// Kept from frame to frame for its memory.
#[derive(Default)]
pub(crate) struct Scratch {
    evaluator: Evaluator,
    near: Vec<Instance>,
    far: Vec<Instance>,
    far_data: Vec<InstanceData>,
}

pub(crate) fn pose(
    crowd: Res<FigureCrowd>,
    settings: Res<FarFigures>,
    distances: Res<Distances>,
    parts: Query<(&FigurePart, &ViewVisibility)>,
    mut palettes: ResMut<FigurePalettes>,
    mut scratch: Local<Scratch>,
) {
    let Scratch { evaluator, near, far, far_data } = &mut *scratch;
    near.clear();
    far.clear();
    for (&FigurePart { instance, .. }, visibility) in &parts {
        if visibility.get() && crowd.contains(instance) {
            // A rider that was posed exactly would float over a mount whose time is rounded.
            match distances.is_far(crowd.root_mount(instance)) {
                true => far.push(instance),
                false => near.push(instance),
            }
        }
    }

    palettes.clear(crowd.index_bound());
    let mut pose_both = || -> cavalcade::Result<()> {
        palettes.add(&evaluator.plan(&crowd, View::of(near))?, std::iter::repeat(IDENTITY))?;
        if far.is_empty() {
            return Ok(());
        }
        let last_level = |_| usize::MAX;
        let view = View::of(far).share(settings.step).detail(&last_level).without_goals_from(0);
        let frame = evaluator.plan(&crowd, view)?;
        far_data.resize(frame.instance_count(), InstanceData::default());
        frame.write_instances(far_data)?;
        palettes.add(&frame, far_data.iter().map(placement_rows))
    };
    if let Err(cause) = pose_both() {
        error_once!("figures cannot be posed: {cause}");
    }
}
