//! Measuring clips: how they travel, when their feet are down, and what in them repeats.

mod contacts;
mod cycle;
mod grid;
mod search;
mod shape;
mod travel;

use std::cell::Cell;

pub(super) use contacts::strikes;
pub(super) use cycle::Seam;
use glam::{DAffine3, DVec3};
pub(super) use grid::Grid;
pub(super) use shape::Height;
pub use travel::ClipTravel;

use super::Side;
use super::anatomy::{Anatomy, Point};
use crate::work::{Cost, Work};
use crate::{Armature, Clip, Result};

/// Sampling one bone and putting it in model space.
pub(super) const POSED_BONE: Cost = Cost(150);

/// An armature, ready for its clips to be measured. They need not be among its own yet.
pub(super) struct Study<'a> {
    pub armature: &'a Armature,
    pub anatomy: Anatomy,
    /// All the measuring of one call shares this, however many clips there are.
    work: Cell<Work>,
}

impl<'a> Study<'a> {
    pub fn of(armature: &'a Armature) -> Self {
        Self::new(armature, Anatomy::of(armature))
    }

    pub fn new(armature: &'a Armature, anatomy: Anatomy) -> Self {
        Self { armature, anatomy, work: Cell::new(armature.work) }
    }

    pub fn with_at_most(self, work: Work) -> Self {
        Self { work: Cell::new(self.work.get().min(work)), ..self }
    }

    /// Every bone as it is seen on a figure that follows the clip's root motion.
    fn pose(&self, clip: &Clip, time: f64) -> Vec<DAffine3> {
        // A jump at the very end belongs to the next loop.
        let side = if time < clip.duration { Side::After } else { Side::Before };
        let mut pose = self.armature.pose_at(clip, time, side);
        if let Some(motion) = &clip.motion {
            let placement = motion.placement(time, side);
            for bone in &mut pose {
                *bone = placement * *bone;
            }
        }
        pose
    }

    /// What `look` sees in the pose at each time of `grid`.
    fn film<T>(&self, clip: &Clip, grid: Grid, look: impl Fn(&[DAffine3]) -> T) -> Result<Vec<T>> {
        self.spend(grid.len().saturating_mul(self.armature.bones.len()), POSED_BONE)?;
        Ok(grid.times().map(|time| look(&self.pose(clip, time))).collect())
    }

    /// [`film`](Self::film), in model space: the figure does not follow its root motion.
    pub fn film_in_place<T>(
        &self,
        clip: &Clip,
        grid: Grid,
        look: impl Fn(&[DAffine3]) -> T,
    ) -> Result<Vec<T>> {
        self.film(&Clip { motion: None, ..clip.clone() }, grid, look)
    }

    /// Where each point that can bear weight is, at each time of `grid`.
    pub fn foot_paths(&self, clip: &Clip, grid: Grid) -> Result<Vec<Vec<DVec3>>> {
        self.paths(clip, grid, self.anatomy.foot_points())
    }

    pub fn paths(
        &self,
        clip: &Clip,
        grid: Grid,
        points: impl Iterator<Item = Point>,
    ) -> Result<Vec<Vec<DVec3>>> {
        let points = Vec::from_iter(points);
        if points.is_empty() {
            return Ok(Vec::new());
        }
        let places = |pose: &[DAffine3]| Vec::from_iter(points.iter().map(|it| it.in_pose(pose)));
        let frames = self.film(clip, grid, places)?;
        Ok((0..points.len()).map(|point| frames.iter().map(|it| it[point]).collect()).collect())
    }

    fn spend(&self, count: usize, each: Cost) -> Result<()> {
        let mut work = self.work.get();
        work.spend(count, each)?;
        self.work.set(work);
        Ok(())
    }

    pub fn height(&self, point: DVec3) -> f64 {
        point.dot(self.anatomy.up.vector())
    }
}
