//! A bounding volume hierarchy (BVH) over the groups of a crowd. No hit depends on its shape.

use arrayvec::ArrayVec;
use glam::Vec3A;
use obvhs::aabb::Aabb;
use obvhs::bvh2::Bvh2;
use obvhs::ploc::{PlocBuilder, PlocSearchDistance, SortPrecision};
use smallvec::SmallVec;

use super::intersect::Sweep;
use crate::Crowd;
use crate::crowd::GroupBounds;
use crate::pose::rig::RigId;
use crate::support::math::MAX_DOUBLES;
use crate::support::parallel;
use crate::support::store::Index;

const BOXES_PER_JOB: usize = 1024;
/// The tree is built again once moves have made its nodes this many times as large.
const MAX_GROWTH: f32 = 1.3;
/// The builder multiplies sizes, which must not overflow.
const MAX_COORDINATE: f32 = 1e18;
/// This covers the rounding of `f32` in a ray that has gone as far as a box is from the origin.
const ROUNDING: f32 = 1e-6;

/// The roots of groups that are near each other and have one rig.
pub(super) type Cluster = ArrayVec<Index, MAX_DOUBLES>;

/// Where a group is among the clusters.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub root: Index,
    pub cluster: u32,
    pub lane: u8,
}

#[derive(Default)]
pub(super) struct Tree {
    bvh: Bvh2,
    builder: PlocBuilder,
    /// What it was built for, in order, and the same for the crowd as it is now.
    groups: Vec<(Index, RigId)>,
    present: Vec<(Index, RigId)>,
    /// By group.
    boxes: Vec<Aabb>,
    places: Vec<Place>,
    pub clusters: Vec<Cluster>,
    /// By rig, the cluster that is being filled.
    filling: Vec<Option<usize>>,
    area_when_built: f32,
}

impl Tree {
    pub fn update(&mut self, crowd: &Crowd, ahead: f64) {
        let roots = crowd.registry.indices().filter(|&it| crowd.mounts.host_of(it).is_none());
        self.present.clear();
        self.present.extend(roots.map(|it| (it, crowd.registry.rig_id(it))));
        self.boxes.resize(self.present.len(), Aabb::INVALID);
        parallel::for_each_chunk(&mut self.boxes[..], BOXES_PER_JOB, |first, boxes| {
            let mut bounds = GroupBounds::around_capsules(crowd);
            for (own, &(root, _)) in boxes.iter_mut().zip(&self.present[first..]) {
                let sphere = bounds.sphere_ahead(root, ahead);
                let center = Vec3A::from(sphere.center());
                let reach = sphere.radius() + center.abs().max_element() * ROUNDING;
                let limit = Vec3A::splat(MAX_COORDINATE);
                *own = Aabb::new(
                    (center - reach).max(-limit).min(limit),
                    (center + reach).min(limit).max(-limit),
                );
            }
        });
        if self.present != self.groups || self.refit() > self.area_when_built * MAX_GROWTH {
            self.groups.clone_from(&self.present);
            self.build(crowd.registry.rigs().id_bound());
        }
    }

    /// Returns the total area of the nodes, which is what a ray's cost goes by.
    fn refit(&mut self) -> f32 {
        for node in self.bvh.nodes.iter_mut().filter(|it| it.is_leaf()) {
            node.set_aabb(
                self.boxes[self.bvh.primitive_indices[node.first_index as usize] as usize],
            );
        }
        self.bvh.refit_all();
        self.bvh.nodes.iter().map(|it| it.aabb().half_area()).sum()
    }

    fn build(&mut self, rigs: usize) {
        let mut indices = std::mem::take(&mut self.bvh.primitive_indices);
        indices.clear();
        indices.extend(0..self.boxes.len() as u32);
        let (search, precision) = (PlocSearchDistance::Minimum, SortPrecision::U64);
        self.builder.build_with_bvh(&mut self.bvh, search, &self.boxes, indices, precision, 0);
        self.area_when_built = self.bvh.nodes.iter().map(|it| it.aabb().half_area()).sum();

        self.clusters.clear();
        self.filling.clear();
        self.filling.resize(rigs, None);
        self.places
            .resize(self.groups.len(), Place { root: Index::default(), cluster: 0, lane: 0 });
        let mut pending = SmallVec::<[u32; 64]>::from_iter(self.bvh.nodes.first().map(|_| 0));
        while let Some(node) = pending.pop().map(|it| self.bvh.nodes[it as usize]) {
            if !node.is_leaf() {
                pending.extend([node.first_index, node.first_index + 1]);
                continue;
            }
            let group = self.bvh.primitive_indices[node.first_index as usize] as usize;
            let (root, rig) = self.groups[group];
            let cluster =
                self.filling[rig].filter(|&it| !self.clusters[it].is_full()).unwrap_or_else(|| {
                    self.clusters.push(Cluster::new());
                    self.clusters.len() - 1
                });
            self.filling[rig] = Some(cluster);
            self.places[group] =
                Place { root, cluster: cluster as u32, lane: self.clusters[cluster].len() as u8 };
            self.clusters[cluster].push(root);
        }
    }

    /// Visits the groups whose boxes a sweep enters before its nearest hit, roughly nearest first. The
    /// library's own traversal cannot give a ray a radius.
    #[inline(always)]
    pub fn traverse(&self, sweep: &mut Sweep, mut visit: impl FnMut(Place, &mut Sweep)) {
        let (nodes, origin) = (&self.bvh.nodes[..], sweep.origin.as_vec3a());
        let slabs = sweep.slabs(origin, origin.abs().max_element() * ROUNDING);
        let mut pending = SmallVec::<[(f32, u32); 64]>::new();
        let mut next = nodes.first().map(|root| (slabs.entry(root.aabb(), 0.0), 0));
        while let Some((entry, node)) = next.take().or_else(|| pending.pop()) {
            let (node, limit) = (&nodes[node as usize], sweep.limit());
            if entry > limit {
                continue;
            }
            let first = node.first_index;
            if node.is_leaf() {
                visit(self.places[self.bvh.primitive_indices[first as usize] as usize], sweep);
                continue;
            }
            let [left, right] =
                [first, first + 1].map(|it| (slabs.entry(nodes[it as usize].aabb(), 0.0), it));
            let (near, far) =
                std::hint::select_unpredictable(left.0 <= right.0, (left, right), (right, left));
            if far.0 <= limit {
                pending.push(far);
            }
            next = Some(near);
        }
    }
}
