//! A bounding volume hierarchy (BVH) over the groups of a crowd. No hit depends on its shape.
//!
//! The library builds a binary tree. That is collapsed to sixteen children a node, which a ray tests at
//! once, and then refitted for as long as it stays good.

use arrayvec::ArrayVec;
use fearless_simd::Simd;
use glam::Vec3A;
use obvhs::aabb::Aabb;
use obvhs::bvh2::Bvh2;
use obvhs::ploc::{PlocBuilder, PlocSearchDistance, SortPrecision};
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_64;

use super::boxes::{BOXES, Boxes, Entered, ROUNDING};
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
/// Marks a child that is a leaf, and not a node.
const LEAF: u32 = 1 << 31;

/// The roots of groups that are near each other and have one rig.
pub(super) type Cluster = ArrayVec<Index, MAX_DOUBLES>;

/// Groups that are near each other, of any rigs.
pub(super) type Leaf = ArrayVec<Place, BOXES>;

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
    children: ArrayVec<u32, BOXES>,
}

impl Node {
    const EMPTY: Self = Self { boxes: Boxes::EMPTY, children: ArrayVec::new_const() };
}

/// What becomes of a node of the binary tree.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// It holds this many groups, and is a leaf or a part of one.
    Groups(usize),
    /// It is merged into the node above it, and gives that this many children.
    Children(usize),
    Node,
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
    /// By node of the binary tree.
    roles: Vec<Role>,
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
        self.nodes.clear();
        self.leaves.clear();
        self.clusters.clear();
        if !self.groups.is_empty() {
            self.build_binary();
            self.assign_roles();
            self.collapse(rigs);
        }
    }

    fn build_binary(&mut self) {
        let mut indices = std::mem::take(&mut self.binary.primitive_indices);
        indices.clear();
        indices.extend(0..=self.boxes.len() as u32);
        let (search, precision) = (PlocSearchDistance::Minimum, SortPrecision::U64);
        // The builder takes quadratic time over equal boxes, as in a pool that waits at the origin.
        self.jittered.clear();
        self.jittered.extend(self.boxes.iter().zip(0_u32..).map(|(it, group)| {
            let [x, y, z, _]: [u16; 4] = bytemuck::cast(xxh3_64(&group.to_le_bytes()));
            let size = 0.1 * it.diagonal().x + 10.0 * ROUNDING * (it.max.abs().max_element() + 1.0);
            let shift = Vec3A::new(x.into(), y.into(), z.into()) / 65_536.0 * size;
            Aabb::new(it.min + shift, it.max + shift)
        }));
        // The builder's Morton grid is stretched to its bounds, so it would sort a flat crowd by height.
        // One more point, which is no group, makes those bounds a cube.
        let all = self.jittered.iter().fold(self.jittered[0], |all, it| all.union(it));
        self.jittered.push(Aabb::from_point(all.min + all.diagonal().max_element()));
        self.builder.build_with_bvh(
            &mut self.binary,
            search,
            &self.jittered,
            indices,
            precision,
            0,
        );
    }

    fn collapse(&mut self, rigs: usize) {
        self.filling.clear();
        self.filling.resize(rigs, None);
        // Depth first, so that each cluster is filled from neighbouring leaves.
        let mut pending = SmallVec::<[(usize, usize); 64]>::from_iter([(0, 0)]);
        self.nodes.push(Node::EMPTY);
        while let Some((mut parent, binary)) = pending.pop() {
            match self.roles[binary] {
                Role::Groups(_) => {
                    self.add_leaf(parent, binary);
                    continue;
                }
                Role::Node => {
                    let child = self.nodes.len();
                    self.nodes[parent].children.push(child as u32);
                    self.nodes.push(Node::EMPTY);
                    parent = child;
                }
                Role::Children(_) => {}
            }
            let first = self.binary.nodes[binary].first_index as usize;
            pending.extend([(parent, first + 1), (parent, first)]);
        }
    }

    /// Works up from the groups, and ends a leaf or a node only when it can hold no more.
    fn assign_roles(&mut self) {
        let roles = &mut self.roles;
        roles.clear();
        roles.resize(self.binary.nodes.len(), Role::Groups(1));
        for (number, node) in
            self.binary.nodes.iter().enumerate().rev().filter(|it| !it.1.is_leaf())
        {
            let halves = &mut roles[node.first_index as usize..][..2];
            roles[number] = match *halves {
                [Role::Groups(a), Role::Groups(b)] if a + b <= BOXES => Role::Groups(a + b),
                _ => {
                    let children =
                        |role: &Role| if let Role::Children(it) = *role { it } else { 1 };
                    while halves.iter().map(children).sum::<usize>() > BOXES {
                        halves[usize::from(children(&halves[1]) > children(&halves[0]))] =
                            Role::Node;
                    }
                    Role::Children(halves.iter().map(children).sum())
                }
            };
        }
    }

    fn add_leaf(&mut self, parent: usize, binary: usize) {
        let (mut leaf, mut pending) = (Leaf::new(), ArrayVec::<_, BOXES>::from_iter([binary]));
        while let Some(node) = pending.pop().map(|it| self.binary.nodes[it]) {
            let first = node.first_index as usize;
            if !node.is_leaf() {
                pending.extend([first + 1, first]);
                continue;
            }
            let group = self.binary.primitive_indices[first];
            let Some(&(root, rig)) = self.groups.get(group as usize) else { continue };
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
        if !leaf.is_empty() {
            self.nodes[parent].children.push(LEAF + self.leaves.len() as u32);
            self.leaves.push(leaf);
        }
    }

    /// Visits the leaves whose boxes a sweep enters before its nearest hit, roughly nearest first.
    #[inline(always)]
    pub fn traverse<S: Simd>(
        &self,
        simd: S,
        sweep: &mut Sweep,
        mut visit: impl FnMut(usize, &mut Sweep),
    ) {
        let Some(mut node) = self.nodes.first() else { return };
        let mut entered = sweep.slabs.enter(simd, &node.boxes);
        let mut ancestors = SmallVec::<[(&Node, Entered<S>); 16]>::new();
        loop {
            match entered.take_nearest(sweep.limit()).map(|lane| node.children[lane]) {
                Some(leaf @ LEAF..) => visit((leaf - LEAF) as usize, sweep),
                Some(child) => {
                    ancestors.push((node, entered));
                    node = &self.nodes[child as usize];
                    entered = sweep.slabs.enter(simd, &node.boxes);
                }
                None => {
                    let Some(parent) = ancestors.pop() else { return };
                    (node, entered) = parent;
                }
            }
        }
    }
}
