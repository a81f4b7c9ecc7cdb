//! Casting rays and spheres at a crowd's hit shapes.
//!
//! A tree of the groups' bounds finds those that a ray comes near. Groups are posed on demand, a
//! *cluster* of neighbours at a time, since SIMD lanes pose eight for little more than one.

mod boxes;
mod cluster;
mod intersect;
mod order;
mod tree;

use std::fmt;
use std::sync::{Mutex, OnceLock, PoisonError};

use boxes::Boxes;
use cluster::{Filter, PosedCluster};
use fearless_simd::Simd;
use intersect::Sweep;
use order::Queued;
use tree::Tree;

use super::Evaluator;
use crate::crowd::check_entries;
use crate::playback::{check_point, check_time};
use crate::pose::kernel::{ExactPass, Kernel};
use crate::support::error::ensure;
use crate::support::parallel;
use crate::{BoneId, Crowd, Instance, Result};

const RAYS_PER_JOB: usize = 64;

/// A ray, or a sphere that is swept along one, in world space. See [`RayCaster`].
#[doc(alias("sphere cast", "line trace"))]
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Ray {
    origin: [f32; 3],
    direction: [f32; 3],
    max_distance: f32,
    radius: f32,
    ignored: Option<Instance>,
}

impl Ray {
    /// A ray that goes on for ever. The direction may have any length but zero.
    pub fn new(origin: [f32; 3], direction: [f32; 3]) -> Self {
        Self { origin, direction, max_distance: f32::INFINITY, radius: 0.0, ignored: None }
    }

    /// Ends the ray this many world units from its origin.
    pub fn max_distance(self, max_distance: f32) -> Self {
        Self { max_distance, ..self }
    }

    /// Sweeps a sphere of this radius along the ray.
    pub fn radius(self, radius: f32) -> Self {
        Self { radius, ..self }
    }

    /// Passes through an instance, such as the one that shoots, and through its mounts and all that
    /// they carry. One that has been despawned is no error.
    pub fn ignoring(self, instance: Instance) -> Self {
        Self { ignored: Some(instance), ..self }
    }

    #[inline]
    fn check(&self) -> Result<()> {
        let Self { origin, direction, max_distance, radius, ignored: _ } = *self;
        check_point("ray's origin", origin)?;
        check_point("ray's direction", direction)?;
        ensure!(direction != [0.0; 3], InvalidArgument, "the ray's direction is zero");
        ensure!(
            max_distance >= 0.0,
            InvalidArgument,
            "the ray's maximum distance is {max_distance}"
        );
        ensure!(
            radius >= 0.0 && radius.is_finite(),
            InvalidArgument,
            "the ray's radius is {radius}"
        );
        Ok(())
    }
}

/// The first thing that a [`Ray`] hits. See [`RayCaster`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    instance: Instance,
    bone: BoneId,
    distance: f32,
}

impl Hit {
    /// The instance, which may be a rider or a prop.
    pub fn instance(&self) -> Instance {
        self.instance
    }

    /// The bone whose capsule was hit.
    pub fn bone(&self) -> BoneId {
        self.bone
    }

    /// How far the ray, or its sphere's centre, went in world units. It is 0 if it starts inside.
    pub fn distance(&self) -> f32 {
        self.distance
    }
}

/// An evaluator's memory for rays. The tree is kept from one frame to the next.
#[derive(Default)]
pub(super) struct RayScratch {
    tree: Tree,
    clusters: Vec<LazyCluster>,
    /// By leaf, the boxes around its groups' posed capsules. They are far smaller than their bounds.
    posed_boxes: Vec<OnceLock<Boxes>>,
    /// A bulk cast borrows this memory, for its rays in order and for their hits.
    queue: Mutex<(Vec<Queued>, Vec<Option<Hit>>)>,
}

#[derive(Default)]
struct LazyCluster {
    posed: OnceLock<PosedCluster>,
    /// The memory that it had in an earlier frame.
    spare: Mutex<PosedCluster>,
}

impl fmt::Debug for RayScratch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RayScratch").finish_non_exhaustive()
    }
}

/// A crowd that is ready for rays to be cast at its [capsules](crate::Character::capsules).
///
/// It poses only the instances that rays come near, and each of those once. Hits have the same bits
/// on every platform and any number of threads, so they can feed a lockstep simulation. Of two at
/// one distance, the instance with the lower index is hit.
///
/// ```
/// use cavalcade::{Affine, Crowd, Evaluator, Ray};
///
/// let knight = cavalcade::load("data/rider.glb")?.bake()?;
/// let mut crowd = Crowd::new();
/// let target = crowd.spawn(&knight, Affine::from_translation([0.0, 0.0, 20.0]))?;
///
/// let mut evaluator = Evaluator::new();
/// let caster = evaluator.ray_caster(&crowd, 0.0)?;
/// let arrow = Ray::new([0.0, 1.7, 0.0], [0.0, 0.0, 1.0]).max_distance(50.0);
/// let hit = caster.cast(arrow)?.unwrap();
/// assert_eq!((hit.instance(), hit.bone()), (target, knight.bone("Head")?));
/// assert!((hit.distance() - 19.9).abs() < 0.1);
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[doc(alias("raycast", "picking", "hit test"))]
#[derive(Clone, Copy, Debug)]
pub struct RayCaster<'a> {
    crowd: &'a Crowd,
    scratch: &'a RayScratch,
    kernel: Kernel,
    ahead: f64,
}

impl Evaluator {
    /// Readies a crowd for rays, as it will be `ahead` seconds from now. Give 0 for a simulation's
    /// own rays, and a view's [`ahead`](crate::View::ahead) to pick what that view draws.
    ///
    /// This finds every group's bounds, and fits the tree that the evaluator keeps to them. So make one
    /// caster for all of a tick's rays, and keep an evaluator for each crowd.
    ///
    /// # Errors
    /// `InvalidArgument` if `ahead` is not within ±10¹².
    pub fn ray_caster<'a>(&'a mut self, crowd: &'a Crowd, ahead: f64) -> Result<RayCaster<'a>> {
        check_time("time ahead", ahead)?;
        let RayScratch { tree, clusters, posed_boxes, queue: _ } = &mut self.rays;
        tree.update(crowd, ahead);
        posed_boxes.clear();
        posed_boxes.resize_with(tree.leaves.len(), OnceLock::new);
        clusters.resize_with(clusters.len().max(tree.clusters.len()), LazyCluster::default);
        for LazyCluster { posed, spare } in clusters {
            if let Some(memory) = posed.take() {
                *spare = memory.into();
            }
        }
        Ok(RayCaster { crowd, scratch: &self.rays, kernel: self.kernel, ahead })
    }
}

impl RayCaster<'_> {
    /// The first thing that a ray hits, if any.
    ///
    /// # Errors
    /// `InvalidArgument` if the origin, the direction or the radius is not finite, the direction is
    /// zero, or the radius or the maximum distance is negative. The message says which.
    pub fn cast(&self, ray: Ray) -> Result<Option<Hit>> {
        self.cast_where(ray, |_| true)
    }

    /// As [`cast`](Self::cast), but the ray passes through each instance that `is_solid` rejects, such
    /// as a friend or one that is hidden.
    ///
    /// # Errors
    /// Those of `cast`.
    #[doc(alias = "filter")]
    pub fn cast_where(&self, ray: Ray, is_solid: impl Fn(Instance) -> bool) -> Result<Option<Hit>> {
        ray.check()?;
        let mut hits = [None];
        let filter = |index| is_solid(self.crowd.registry.instance(index));
        self.cast_each((&[ray], Some(&filter)), &[Queued::default()], &mut hits);
        Ok(hits[0])
    }

    /// Fills `hits` with the result of each ray, on the current rayon pool if there are many. It is
    /// quicker than single casts, since it takes the rays in an order that suits the cache.
    ///
    /// # Errors
    /// Those of [`cast`](Self::cast), with the first such entry named, and `InvalidArgument` if the
    /// slices differ in length.
    pub fn cast_bulk(&self, rays: &[Ray], hits: &mut [Option<Hit>]) -> Result<()> {
        let (count, places) = (rays.len(), hits.len());
        ensure!(
            count == places,
            InvalidArgument,
            "there are {count} rays, but {places} places for hits"
        );
        check_entries(count, |entry| rays[entry].check())?;
        let spare = || self.scratch.queue.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut queue, mut found) = std::mem::take(&mut *spare());
        order::fill(&mut queue, rays, &self.scratch.tree.bounds());
        found.resize(count, None);
        parallel::for_each_chunk(&mut found[..], RAYS_PER_JOB, |first, found| {
            self.cast_each((rays, None), &queue[first..], found);
        });
        queue.iter().zip(&found).for_each(|(queued, &hit)| hits[queued.entry()] = hit);
        *spare() = (queue, found);
        Ok(())
    }

    /// Fills `hits` for as many of the first rays in `queue`.
    #[inline(never)]
    fn cast_each(&self, rays: (&[Ray], Filter<'_>), queue: &[Queued], hits: &mut [Option<Hit>]) {
        struct Pass<'a>(
            &'a RayCaster<'a>,
            (&'a [Ray], Filter<'a>),
            &'a [Queued],
            &'a mut [Option<Hit>],
        );

        impl ExactPass for Pass<'_> {
            #[inline(always)]
            fn run_on<S: Simd>(self, simd: S) {
                let Self(caster, (rays, filter), queue, hits) = self;
                for (hit, queued) in hits.iter_mut().zip(queue) {
                    *hit = caster.first_hit(simd, &rays[queued.entry()], filter);
                }
            }
        }
        self.kernel.run(Pass(self, rays, queue, hits));
    }

    #[inline(always)]
    fn first_hit<S: Simd>(&self, simd: S, ray: &Ray, filter: Filter<'_>) -> Option<Hit> {
        let (crowd, tree) = (self.crowd, &self.scratch.tree);
        let ignored = ray.ignored.filter(|&it| crowd.contains(it));
        let ignored = ignored.and_then(|it| crowd.mounts.down_from(it.index).last());
        let mut sweep = Sweep::new(ray);
        tree.traverse(
            simd,
            &mut sweep,
            #[inline(always)]
            |leaf, sweep| {
                let mut entered = sweep.slabs.enter(simd, self.posed_boxes(leaf));
                while let Some(lane) = entered.take_nearest(sweep.limit()) {
                    let place = tree.leaves[leaf][lane];
                    if Some(place.root) != ignored {
                        let cluster = self.cluster(place.cluster as usize);
                        cluster.cast(simd, place.lane.into(), filter, sweep);
                    }
                }
            },
        );
        let (distance, index, capsule) = sweep.nearest?;
        let character = crowd.registry.baked(index);
        let bone = character.bone_id(character.hit_shapes().capsules[capsule].0);
        Some(Hit { instance: crowd.registry.instance(index), bone, distance: distance as f32 })
    }

    #[inline(always)]
    fn posed_boxes(&self, leaf: usize) -> &Boxes {
        self.scratch.posed_boxes[leaf].get_or_init(|| {
            let mut boxes = Boxes::EMPTY;
            for (lane, place) in self.scratch.tree.leaves[leaf].iter().enumerate() {
                boxes.set(lane, self.cluster(place.cluster as usize).bounds(place.lane.into()));
            }
            boxes
        })
    }

    #[inline(always)]
    fn cluster(&self, number: usize) -> &PosedCluster {
        let LazyCluster { posed, spare } = &self.scratch.clusters[number];
        posed.get_or_init(|| {
            let mut cluster =
                std::mem::take(&mut *spare.lock().unwrap_or_else(PoisonError::into_inner));
            cluster.pose(self.crowd, &self.scratch.tree.clusters[number], self.ahead, self.kernel);
            cluster
        })
    }
}
