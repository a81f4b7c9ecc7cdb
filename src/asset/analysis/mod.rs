//! Measuring clips: how they travel, when their feet are down, and what in them repeats.

mod body;
mod contacts;
mod cycle;
mod ends;
mod features;
mod grid;
mod search;
mod travel;

use std::cell::Cell;

pub(super) use contacts::foot_strikes;
pub(super) use cycle::Seam;
pub(super) use features::HipsHeight;
use glam::{DAffine3, DVec3};
pub(super) use grid::TimeGrid;
pub(super) use search::MAX_DRIFT;
pub use travel::ClipTravel;

use crate::asset::anatomy::{Anatomy, Point};
use crate::asset::work::{Cost, Work};
use crate::character::KeySide;
use crate::support::cancel;
use crate::{Armature, Clip, Result};

/// Sampling one bone and putting it in model space.
pub(super) const POSED_BONE: Cost = Cost(150);

/// An armature with its anatomy, for measuring clips. The clips need not belong to it yet.
pub(super) struct ClipAnalysis<'a> {
    pub armature: &'a Armature,
    pub anatomy: Anatomy,
    /// One budget for a whole public call, however many clips it measures.
    work: Cell<Work>,
}

impl<'a> ClipAnalysis<'a> {
    pub fn of(armature: &'a Armature) -> Self {
        Self::new(armature, Anatomy::of(armature))
    }

    pub fn new(armature: &'a Armature, anatomy: Anatomy) -> Self {
        Self { armature, anatomy, work: Cell::new(armature.work) }
    }

    /// Every bone's transform, with the clip's root motion applied.
    fn pose(&self, clip: &Clip, time: f64) -> Vec<DAffine3> {
        let mut pose = vec![DAffine3::IDENTITY; self.armature.bones.len()];
        self.pose_bones(&self.armature.parents_first, clip, time, &mut pose);
        pose
    }

    /// [`pose`](Self::pose) for only `bones`, each of which is listed after all its ancestors.
    fn pose_bones(&self, bones: &[usize], clip: &Clip, time: f64, pose: &mut [DAffine3]) {
        // A jump at the very end belongs to the next loop.
        let side = if time < clip.duration { KeySide::After } else { KeySide::Before };
        let all = &self.armature.bones;
        for &bone in bones {
            let local = clip.sample(all, bone, time, side).matrix();
            pose[bone] = all[bone].parent.map_or(local, |parent| pose[parent] * local);
        }
        if let Some(motion) = &clip.motion {
            let placement = motion.placement(time, side);
            for &bone in bones {
                pose[bone] = placement * pose[bone];
            }
        }
    }

    /// Calls `measure` on the pose at each time of `grid`.
    pub fn map_poses<T>(
        &self,
        clip: &Clip,
        grid: TimeGrid,
        measure: impl Fn(&[DAffine3]) -> T,
    ) -> Result<Vec<T>> {
        self.map_partial_poses(0..self.armature.bones.len(), clip, grid, measure)
    }

    /// [`map_poses`](Self::map_poses), with only `wanted` and their ancestors posed.
    fn map_partial_poses<T>(
        &self,
        wanted: impl IntoIterator<Item = usize>,
        clip: &Clip,
        grid: TimeGrid,
        measure: impl Fn(&[DAffine3]) -> T,
    ) -> Result<Vec<T>> {
        let all = &self.armature.bones;
        let mut is_needed = vec![false; all.len()];
        wanted.into_iter().for_each(|bone| is_needed[bone] = true);
        for &bone in self.armature.parents_first.iter().rev() {
            if let Some(parent) = all[bone].parent {
                is_needed[parent] |= is_needed[bone];
            }
        }
        let bones =
            Vec::from_iter(self.armature.parents_first.iter().copied().filter(|&it| is_needed[it]));
        self.spend(grid.len().saturating_mul(bones.len()).saturating_add(all.len()), POSED_BONE)?;

        let mut pose = vec![DAffine3::IDENTITY; all.len()];
        let frame = |time| {
            self.pose_bones(&bones, clip, time, &mut pose);
            cancel::checkpoint().map(|()| measure(&pose))
        };
        grid.times().map(frame).collect()
    }

    /// [`map_poses`](Self::map_poses) in model space, without root motion.
    pub fn map_poses_in_place<T>(
        &self,
        clip: &Clip,
        grid: TimeGrid,
        measure: impl Fn(&[DAffine3]) -> T,
    ) -> Result<Vec<T>> {
        self.map_poses(&Clip { motion: None, ..clip.clone() }, grid, measure)
    }

    /// Where each point that can bear weight is, at each time of `grid`.
    pub fn foot_paths(&self, clip: &Clip, grid: TimeGrid) -> Result<Vec<Vec<DVec3>>> {
        self.paths(clip, grid, self.anatomy.foot_points())
    }

    pub fn paths(
        &self,
        clip: &Clip,
        grid: TimeGrid,
        points: impl Iterator<Item = Point>,
    ) -> Result<Vec<Vec<DVec3>>> {
        let points = Vec::from_iter(points);
        if points.is_empty() {
            return Ok(Vec::new());
        }
        let places = |pose: &[DAffine3]| Vec::from_iter(points.iter().map(|it| it.in_pose(pose)));
        let frames =
            self.map_partial_poses(points.iter().map(|point| point.parts().0), clip, grid, places)?;
        Ok((0..points.len()).map(|point| frames.iter().map(|it| it[point]).collect()).collect())
    }

    pub fn spend(&self, count: usize, each: Cost) -> Result<()> {
        let mut work = self.work.get();
        work.spend(count, each)?;
        self.work.set(work);
        Ok(())
    }

    pub fn height(&self, point: DVec3) -> f64 {
        point.dot(self.anatomy.up.vector())
    }
}
