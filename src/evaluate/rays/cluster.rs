//! The posed capsules of a few groups, laid out for rays.

use std::ops::Range;

use glam::{DVec3, Vec3A};
use obvhs::aabb::Aabb;

use super::intersect::{CAPSULES_PER_BATCH, CapsuleBatch, Sweep};
use crate::Crowd;
use crate::character::HitShapes;
use crate::crowd::CapsuleSink;
use crate::pose::kernel::Kernel;
use crate::pose::query::WorldPose;
use crate::pose::solve::Vector;
use crate::support::math::Doubles;
use crate::support::store::Index;

#[derive(Default)]
pub(super) struct PosedCluster {
    groups: usize,
    /// The first part of each group, then the second of each, and so on.
    indices: Vec<Index>,
    members: Vec<Member>,
    batches: Vec<CapsuleBatch>,
}

/// Its box and capsules are measured from its origin, so that they are as precise anywhere in the world.
#[derive(Clone)]
struct Member {
    bounds: Aabb,
    origin: DVec3,
    batches: Range<u32>,
}

impl PosedCluster {
    /// The groups have one rig.
    #[inline(never)]
    pub fn pose(&mut self, crowd: &Crowd, roots: &[Index], ahead: f64, kernel: Kernel) {
        let mut indices = std::mem::take(&mut self.indices);
        self.groups = roots.len();
        indices.resize(roots.len() * crowd.registry.rig(roots[0]).size.parts, roots[0]);
        for (lane, &root) in roots.iter().enumerate() {
            let places = indices[lane..].iter_mut().step_by(roots.len());
            places.zip(crowd.mounts.group(root)).for_each(|(place, member)| *place = member);
        }
        crowd.prefetch_state(&indices);

        let mut end = 0;
        self.members.clear();
        self.members.extend(indices.iter().map(|&index| {
            let count = crowd.registry.baked(index).hit_shapes().capsules.len();
            let start = end;
            end += count.div_ceil(CAPSULES_PER_BATCH) as u32;
            Member { bounds: Aabb::INVALID, origin: DVec3::ZERO, batches: start..end }
        }));
        self.batches.clear();
        self.batches.resize(end as usize, CapsuleBatch::default());
        crowd.pose_capsules(kernel, (indices.len(), &|entry| indices[entry]), ahead, self);
        self.indices = indices;
    }

    /// Casts at each member of one group.
    #[inline(always)]
    pub fn cast(&self, group: usize, sweep: &mut Sweep) {
        for entry in (group..self.members.len()).step_by(self.groups) {
            let Member { bounds, origin, batches } = &self.members[entry];
            let batches = &self.batches[batches.start as usize..batches.end as usize];
            sweep.cast(self.indices[entry], *origin, bounds, batches);
        }
    }
}

impl CapsuleSink for PosedCluster {
    fn take<R: Doubles>(&mut self, entries: &[usize], pose: &WorldPose<'_, R>, shapes: &HitShapes) {
        let entries = &entries[..R::LANES];
        let firsts: [usize; 8] = std::array::from_fn(|lane| {
            self.members[entries[lane % R::LANES]].batches.start as usize
        });
        let mut corners = None;
        pose.for_each_capsule(
            shapes,
            #[inline(always)]
            |number, [start, end], radius| {
                let along = end - start;
                let columns = [start.x, start.y, start.z, along.x, along.y, along.z, radius];
                for (lane, first) in firsts.iter().enumerate().take(R::LANES) {
                    let CapsuleBatch(batch) =
                        &mut self.batches[first + number / CAPSULES_PER_BATCH];
                    for (column, values) in batch.iter_mut().zip(&columns) {
                        column[number % CAPSULES_PER_BATCH] = values.lanes()[lane] as f32;
                    }
                }
                let [low, high]: [Vector<R>; 2] = corners.unwrap_or([start; 2]);
                let least = |old: R, a: R, b: R| old.min(a.min(b) - radius);
                let most = |old: R, a: R, b: R| old.max(a.max(b) + radius);
                corners = Some([
                    Vector {
                        x: least(low.x, start.x, end.x),
                        y: least(low.y, start.y, end.y),
                        z: least(low.z, start.z, end.z),
                    },
                    Vector {
                        x: most(high.x, start.x, end.x),
                        y: most(high.y, start.y, end.y),
                        z: most(high.z, start.z, end.z),
                    },
                ]);
            },
        );
        let Some(corners) = corners else { return };
        for (lane, &entry) in entries.iter().enumerate() {
            let [low, high]: [Vec3A; 2] = corners.each_ref().map(|it| it.lane(lane).as_vec3a());
            self.members[entry].bounds = Aabb::new(low, high);
            self.members[entry].origin = pose.placement.origin.lane(lane);
        }
    }
}
