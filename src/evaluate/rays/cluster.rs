//! The posed capsules of a few groups, laid out for rays.

use std::ops::Range;

use fearless_simd::Simd;
use glam::{DVec3, Mat4, Vec3A, Vec4};
use obvhs::aabb::Aabb;

use super::boxes::ROUNDING;
use super::intersect::{CapsuleBatch, SLACK, Sweep};
use crate::Crowd;
use crate::crowd::PoseSink;
use crate::pose::inputs::PoseOptions;
use crate::pose::kernel::{BATCH, Kernel};
use crate::pose::model::Wanted;
use crate::pose::query::WorldPose;
use crate::pose::solve::Vector;
use crate::support::math::{Doubles, MAX_DOUBLES};
use crate::support::store::Index;

/// Which instances a ray can hit, if not all.
pub(super) type Filter<'a> = Option<&'a dyn Fn(Index) -> bool>;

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

impl Member {
    #[inline(always)]
    fn size(&self) -> f32 {
        self.bounds.max.max(-self.bounds.min).max_element()
    }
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
            end += count.div_ceil(BATCH) as u32;
            Member { bounds: Aabb::INVALID, origin: DVec3::ZERO, batches: start..end }
        }));
        self.batches.resize(end as usize, CapsuleBatch::default());
        let wanted = (Wanted::HitShapes, PoseOptions { ahead, ..PoseOptions::NOW });
        crowd.pose_each(kernel, (indices.len(), |entry| indices[entry]), wanted, self);
        self.indices = indices;
    }

    /// Transposes one batch of each entry into place.
    #[inline(always)]
    fn store(
        &mut self,
        entries: &[usize],
        batch: usize,
        staged: &[[[f32; MAX_DOUBLES]; BATCH]; 7],
    ) {
        for (entries, first) in entries.chunks(4).zip([0, 4]) {
            let mut transposed = [[[[0.0; 4]; 2]; 7]; 4];
            for (column, staged) in staged.iter().enumerate() {
                for (half, [a, b, c, d]) in staged.as_chunks().0.iter().enumerate() {
                    let row = |it: &[f32; MAX_DOUBLES]| Vec4::from_slice(&it[first..]);
                    let lanes = Mat4::from_cols(row(a), row(b), row(c), row(d)).transpose();
                    for (lane, transposed) in transposed.iter_mut().enumerate() {
                        transposed[column][half] = lanes.col(lane).into();
                    }
                }
            }
            for (&entry, transposed) in entries.iter().zip(transposed) {
                let place = self.members[entry].batches.start as usize + batch;
                self.batches[place] = CapsuleBatch(bytemuck::cast(transposed));
            }
        }
    }

    /// The box around one group's capsules, in world space.
    pub fn bounds(&self, group: usize) -> Aabb {
        let members = self.members[group..].iter().step_by(self.groups);
        members.filter(|it| !it.batches.is_empty()).fold(Aabb::INVALID, |all, it| {
            let origin = it.origin.as_vec3a();
            let slack = origin.abs().max_element() * ROUNDING + it.size() * SLACK;
            all.union(&Aabb::new(origin + it.bounds.min - slack, origin + it.bounds.max + slack))
        })
    }

    /// Casts at each member of one group.
    #[inline(always)]
    pub fn cast<S: Simd>(&self, simd: S, group: usize, filter: Filter<'_>, sweep: &mut Sweep) {
        let mut entry = group;
        while let Some(member @ Member { origin, batches, .. }) = self.members.get(entry) {
            let batches = &self.batches[batches.start as usize..batches.end as usize];
            if filter.is_none_or(|is_solid| is_solid(self.indices[entry])) {
                sweep.cast(simd, self.indices[entry], (*origin, member.size()), batches);
            }
            entry += self.groups;
        }
    }
}

impl PoseSink for PosedCluster {
    fn take<R: Doubles>(&mut self, entries: &[usize], pose: &WorldPose<'_, R>) {
        let entries = &entries[..R::LANES];
        let count = pose.model.character.hit_shapes().capsules.len();
        // By column, capsule and lane.
        let mut staged = [[[0.0; MAX_DOUBLES]; BATCH]; 7];
        let mut corners = None;
        pose.for_each_capsule(
            #[inline(always)]
            |number, [start, end], radius| {
                let along = end - start;
                let columns = [start.x, start.y, start.z, along.x, along.y, along.z, radius];
                let place = number % BATCH;
                for (staged, values) in staged.iter_mut().zip(&columns) {
                    staged[place]
                        .iter_mut()
                        .zip(values.lanes())
                        .for_each(|(it, &x)| *it = x as f32);
                }
                if place == BATCH - 1 || number + 1 == count {
                    staged[6][place + 1..].fill([0.0; MAX_DOUBLES]);
                    self.store(entries, number / BATCH, &staged);
                }
                let [low, high]: [Vector<R>; 2] = corners.unwrap_or([start; 2]);
                let lowest = |old: R, a: R, b: R| old.min(a.min(b) - radius);
                let highest = |old: R, a: R, b: R| old.max(a.max(b) + radius);
                corners = Some([
                    Vector {
                        x: lowest(low.x, start.x, end.x),
                        y: lowest(low.y, start.y, end.y),
                        z: lowest(low.z, start.z, end.z),
                    },
                    Vector {
                        x: highest(high.x, start.x, end.x),
                        y: highest(high.y, start.y, end.y),
                        z: highest(high.z, start.z, end.z),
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
