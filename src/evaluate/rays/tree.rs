//! A bounding volume hierarchy (BVH) over the groups of a crowd. No hit depends on its shape.
//!
//! The library builds a binary tree. That is collapsed to eight children a node, which a ray tests at
//! once, and then refitted for as long as it stays good.

use arrayvec::ArrayVec;
use glam::Vec3A;
use obvhs::aabb::Aabb;
use obvhs::bvh2::Bvh2;
use obvhs::ploc::{PlocBuilder, PlocSearchDistance, SortPrecision};
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_64;

use super::intersect::{Boxes, ROUNDING, Sweep, WIDTH};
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
/// Marks a child that is a leaf, and not a node.
const LEAF: u32 = 1 << 31;

/// The roots of groups that are near each other and have one rig.
pub(super) type Cluster = ArrayVec<Index, MAX_DOUBLES>;

/// Groups that are near each other, of any rigs.
pub(super) type Leaf = ArrayVec<Place, WIDTH>;

/// Where a group is among the clusters.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub root: Index,
    pub cluster: u32,
    pub lane: u8,
    /// An index into [`Tree::groups`].
    group: u32,
}

struct Node {
    boxes: Boxes,
    children: ArrayVec<u32, WIDTH>,
}

#[derive(Default)]
pub(super) struct Tree {
    /// Parents first.
    nodes: Vec<Node>,
    pub leaves: Vec<Leaf>,
    pub clusters: Vec<Cluster>,
    /// What it was built for, in order, and the same for the crowd as it is now.
    groups: Vec<(Index, RigId)>,
    present: Vec<(Index, RigId)>,
    /// By group.
    boxes: Vec<Aabb>,
    area_when_built: f32,
    builder: PlocBuilder,
    /// The boxes, each moved a little so that no two are equal. Only the builder sees these.
    jittered: Vec<Aabb>,
    binary: Bvh2,
    /// By node of the binary tree, how many groups it holds.
    counts: Vec<usize>,
    /// By rig, the cluster that is being filled.
    filling: Vec<Option<usize>>,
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
            self.area_when_built = self.refit();
        }
    }

    pub fn bounds(&self) -> Aabb {
        self.nodes.first().map_or(Aabb::INVALID, |root| root.boxes.union())
    }

    /// Returns the total area of the boxes, which is what a ray's cost goes by.
    fn refit(&mut self) -> f32 {
        let mut area = 0.0;
        for number in (0..self.nodes.len()).rev() {
            for lane in 0..self.nodes[number].children.len() {
                let bounds = match self.nodes[number].children[lane] {
                    node @ ..LEAF => self.nodes[node as usize].boxes.union(),
                    leaf => (self.leaves[(leaf - LEAF) as usize].iter())
                        .fold(Aabb::INVALID, |all, it| all.union(&self.boxes[it.group as usize])),
                };
                self.nodes[number].boxes.set(lane, bounds);
                area += bounds.half_area();
            }
        }
        area
    }

    fn build(&mut self, rigs: usize) {
        let mut indices = std::mem::take(&mut self.binary.primitive_indices);
        indices.clear();
        indices.extend(0..self.boxes.len() as u32);
        let (search, precision) = (PlocSearchDistance::Minimum, SortPrecision::U64);
        // The builder takes quadratic time over equal boxes, as in a pool that waits at the origin.
        self.jittered.clear();
        self.jittered.extend(self.boxes.iter().zip(0_u32..).map(|(it, group)| {
            let [x, y, z, _]: [u16; 4] = bytemuck::cast(xxh3_64(&group.to_le_bytes()));
            let size = 0.1 * it.diagonal().x + 10.0 * ROUNDING * (it.max.abs().max_element() + 1.0);
            let shift = Vec3A::new(x.into(), y.into(), z.into()) / 65_536.0 * size;
            Aabb::new(it.min + shift, it.max + shift)
        }));
        self.builder.build_with_bvh(
            &mut self.binary,
            search,
            &self.jittered,
            indices,
            precision,
            0,
        );

        self.counts.clear();
        self.counts.resize(self.binary.nodes.len(), 1);
        for (number, node) in
            self.binary.nodes.iter().enumerate().rev().filter(|it| !it.1.is_leaf())
        {
            let first = node.first_index as usize;
            self.counts[number] = self.counts[first] + self.counts[first + 1];
        }

        self.nodes.clear();
        self.leaves.clear();
        self.clusters.clear();
        self.filling.clear();
        self.filling.resize(rigs, None);
        // Depth first, so that each cluster is filled from neighbouring leaves.
        let mut pending = SmallVec::<[(usize, usize); 64]>::new();
        if !self.groups.is_empty() {
            pending.extend(self.add_node(0));
        }
        while let Some((parent, binary)) = pending.pop() {
            if self.counts[binary] <= WIDTH {
                self.nodes[parent].children.push(LEAF + self.leaves.len() as u32);
                self.add_leaf(binary);
            } else {
                let child = self.nodes.len() as u32;
                self.nodes[parent].children.push(child);
                pending.extend(self.add_node(binary));
            }
        }
    }

    /// Adds a node, and gives its number with each binary node that is to be a child of it.
    fn add_node(&mut self, binary: usize) -> impl Iterator<Item = (usize, usize)> + use<> {
        let number = self.nodes.len();
        self.nodes.push(Node { boxes: Boxes::EMPTY, children: ArrayVec::new() });
        self.split(binary, WIDTH).into_iter().map(move |it| (number, it))
    }

    fn add_leaf(&mut self, binary: usize) {
        let mut leaf = Leaf::new();
        for node in self.split(binary, 1) {
            let group = self.binary.primitive_indices[self.binary.nodes[node].first_index as usize];
            let (root, rig) = self.groups[group as usize];
            let open = self.filling[rig].filter(|&it| !self.clusters[it].is_full());
            let cluster = open.unwrap_or_else(|| {
                self.clusters.push(Cluster::new());
                self.clusters.len() - 1
            });
            self.filling[rig] = Some(cluster);
            let lane = self.clusters[cluster].len() as u8;
            leaf.push(Place { root, cluster: cluster as u32, lane, group });
            self.clusters[cluster].push(root);
        }
        self.leaves.push(leaf);
    }

    /// Splits a binary node into up to eight, the fullest first, but none of `small` groups or fewer.
    fn split(&self, binary: usize, small: usize) -> ArrayVec<usize, WIDTH> {
        let mut parts = ArrayVec::from_iter([binary]);
        while !parts.is_full()
            && let Some(at) = (0..parts.len()).max_by_key(|&it| self.counts[parts[it]])
            && self.counts[parts[at]] > small
        {
            parts[at] = self.binary.nodes[parts[at]].first_index as usize;
            parts.insert(at + 1, parts[at] + 1);
        }
        parts
    }

    /// Visits the leaves whose boxes a sweep enters before its nearest hit, roughly nearest first.
    #[inline(always)]
    pub fn traverse(&self, sweep: &mut Sweep, mut visit: impl FnMut(usize, &mut Sweep)) {
        let mut pending = SmallVec::<[(f32, u32); 64]>::new();
        let mut next = self.nodes.first().map(|_| (0.0, 0));
        while let Some((distance, child)) = next.take().or_else(|| pending.pop()) {
            if distance > sweep.limit() {
                continue;
            }
            if child >= LEAF {
                visit((child - LEAF) as usize, sweep);
                continue;
            }
            let Node { boxes, children } = &self.nodes[child as usize];
            let entered = sweep.enter(boxes).map(|(distance, lane)| (distance, children[lane]));
            next = entered.reduce(|a, b| {
                let (near, far) = std::hint::select_unpredictable(a.0 <= b.0, (a, b), (b, a));
                pending.push(far);
                near
            });
        }
    }
}
