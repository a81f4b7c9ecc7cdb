//! The state of a crowd.
//!
//! [`Crowd`] is a facade over three stores: the [`Registry`] of instances, the [`Mounts`] between
//! them, and the per-instance [`Features`]. Each feature's module keeps its storage private, and
//! has the methods of `Crowd` that control it.

mod bounds;
mod bulk;
mod bulk_query;
mod capsules;
mod copy;
mod events;
mod feature;
mod features;
mod floats;
mod foot_ik;
mod grips;
mod layers;
mod look_at;
mod machines;
mod mounts;
mod overrides;
mod placement;
mod playback;
mod query;
mod ragdoll;
mod reach;
mod registry;
mod saving;
mod steering;
mod swap;
mod tilt;
mod traits;
mod version_1;

use glam::DAffine3;

pub(crate) use bounds::GroupBounds;
pub use bounds::Sphere;
pub(crate) use bulk::check_entries;
pub(crate) use bulk_query::MountPoses;
pub(crate) use bulk_query::PoseSink;
pub use events::Event;
use features::Features;
pub(crate) use features::{CostClass, HighWaterMarks};
pub use foot_ik::Probe;
pub use mounts::Mount;
use mounts::{Mounts, Rider};
pub use playback::Playing;
pub use query::BoneState;
pub use reach::Reach;
use registry::Registry;
pub use registry::{Instance, LayerId};

use crate::playback::{Happening, check_time};
use crate::pose::rig::Socket;
use crate::support::error::ensure;
use crate::support::store::{Index, ScratchVec, clone_reusing_memory};
use crate::{Affine, Character, Result};

/// The state of any number of instances: their placements, playback, mounts and IK goals.
///
/// A crowd holds no poses. A server can advance one and never pose it, and an
/// [`Evaluator`](crate::Evaluator) poses one through a shared reference. The same calls give the
/// same bits on every platform.
///
/// To roll back, keep a clone and restore it with [`clone_from`](Clone::clone_from), which reuses
/// the crowd's memory. Handles work in every clone.
///
/// ```
/// use cavalcade::{Affine, Crowd, Play};
///
/// let horse = cavalcade::load("data/horse.glb")?.bake()?;
/// let mut crowd = Crowd::new();
/// let steed = crowd.spawn(&horse, Affine::from_translation([10.0, 0.0, 0.0]))?;
/// crowd.play(steed, Play::new(horse.clip("Idle")?).looping())?;
///
/// let (snapshot, before) = (crowd.clone(), crowd.bone(steed, horse.bone("Saddle")?)?);
/// crowd.advance(0.5)?;
/// crowd.clone_from(&snapshot);
/// assert_eq!(crowd.bone(steed, horse.bone("Saddle")?)?, before);
/// # Ok::<(), cavalcade::Error>(())
/// ```
///
/// # Bulk calls
///
/// A method whose name ends in `_bulk` takes a slice of instances, and usually another with an
/// entry for each. It gives the same bits as the single call would for each entry in turn. Those
/// that a host makes on every tick use the current rayon pool for a large crowd.
///
/// A bulk call is all or nothing. It fails with `InvalidArgument` if the slices differ in length,
/// or with the single call's error if that would fail for any entry. The message then names the
/// first such entry, counted from 0.
///
/// ```
/// use cavalcade::{Affine, Crowd};
///
/// let horse = cavalcade::load("data/horse.glb")?.bake()?;
/// let mut crowd = Crowd::new();
/// let herd = [crowd.spawn(&horse, Affine::IDENTITY)?, crowd.spawn(&horse, Affine::IDENTITY)?];
/// crowd.set_placement_bulk(&herd, &[0.0, 5.0].map(|x| Affine::from_translation([x, 0.0, 0.0])))?;
///
/// let mut saddles = [Affine::IDENTITY; 2];
/// crowd.bone_bulk(&herd, horse.bone("Saddle")?, &mut saddles)?;
/// assert_eq!(saddles[1].translation()[0], 5.0);
///
/// crowd.despawn(herd[1])?;
/// let error = crowd.set_placement_bulk(&herd, &saddles).unwrap_err();
/// assert_eq!(error.to_string(), "entry 1: instance 1v0 has been despawned");
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct Crowd {
    pub(crate) registry: Registry,
    pub(crate) mounts: Mounts,
    features: Features,
    /// The sum of the steps that went forwards.
    clock: f64,
    /// Where its world is measured from, on the host's map.
    origin: [f64; 3],
    /// The record that each entry of a bulk call changes.
    targets: ScratchVec<Option<Index>>,
    /// What one instance's machines did in a step, by layer.
    happenings: ScratchVec<(u8, Happening)>,
}

clone_reusing_memory!(Crowd { registry, mounts, features, clock, origin, targets, happenings });

impl Crowd {
    /// An empty crowd.
    pub fn new() -> Self {
        Self::default()
    }

    /// An empty crowd whose world is measured from a point on your map, such as one in UTM
    /// coordinates. Poses are in `f32`, which holds a millimetre only within 8 km of the origin.
    ///
    /// ```
    /// let crowd = cavalcade::Crowd::with_origin([500_000.0, 0.0, 5_600_000.0])?;
    /// assert_eq!(crowd.map_to_world([500_001.5, 0.0, 5_600_000.125]), [1.5, 0.0, 0.125]);
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// `InvalidArgument` if the origin is not finite.
    #[doc(alias("floating origin", "large world"))]
    pub fn with_origin(origin: [f64; 3]) -> Result<Self> {
        ensure!(
            origin.iter().all(|it| it.is_finite()),
            InvalidArgument,
            "the origin is {origin:?}"
        );
        Ok(Self { origin, ..Self::default() })
    }

    /// The point on your map that its world is [measured from](Self::with_origin). It is saved with the crowd.
    pub fn origin(&self) -> [f64; 3] {
        self.origin
    }

    /// A point on your map as all other calls take it, which is from the [origin](Self::with_origin).
    pub fn map_to_world(&self, point: [f64; 3]) -> [f32; 3] {
        std::array::from_fn(|axis| (point[axis] - self.origin[axis]) as f32)
    }

    /// Makes room for at least `additional` more instances. It does nothing if memory runs out.
    pub fn reserve(&mut self, additional: usize) {
        self.try_reserve(additional);
    }

    fn try_reserve(&mut self, instances: usize) -> bool {
        let slots = instances.saturating_sub(self.registry.free().len());
        self.features.try_reserve(slots) && self.registry.try_reserve(slots)
    }

    /// Adds an instance of `character` in its rest pose. Any characters that are nested in it are
    /// spawned too, and mounted on it.
    ///
    /// # Errors
    /// `InvalidArgument` if the placement is not finite.
    pub fn spawn(
        &mut self,
        character: &Character,
        placement: impl Into<Affine>,
    ) -> Result<Instance> {
        let placement = placement::checked("placement", placement.into())?;
        let index = self.spawn_at(character, placement);
        Ok(self.registry.instance(index))
    }

    /// [`spawn`](Self::spawn) at each placement, as a [bulk call](Self#bulk-calls).
    ///
    /// # Errors
    /// `InvalidArgument` if a placement is not finite, and `OutOfMemory` if memory runs out.
    pub fn spawn_bulk<P: Into<Affine> + Copy + Sync>(
        &mut self,
        character: &Character,
        placements: &[P],
    ) -> Result<Vec<Instance>> {
        let (count, mut spawned) = (placements.len(), Vec::new());
        bulk::check_entries(count, |entry| {
            placement::checked("placement", placements[entry].into())
        })?;
        let has_room = self.try_reserve(count.saturating_mul(character.instance_count()))
            && spawned.try_reserve_exact(count).is_ok();
        ensure!(has_room, OutOfMemory, "there is no memory for {count} more instances");
        for &placement in placements {
            spawned.push(self.spawn(character, placement)?);
        }
        Ok(spawned)
    }

    fn spawn_at(&mut self, character: &Character, placement: DAffine3) -> Index {
        let index = self.registry.allocate();
        self.features.spawn(index, &character.0);
        self.features.placements.set(index, placement);
        let riders = Vec::from_iter(character.0.nested.iter().map(|it| self.spawn_nested(it)));
        self.mounts.set_riders(index, riders);
        self.registry.set_rig(index, character, self.mounts.shape(index));
        index
    }

    /// A rider that has yet to be linked to its mount.
    fn spawn_nested(&mut self, (bone, nested): &(u32, Character)) -> Rider {
        let index = self.spawn_at(nested, DAffine3::IDENTITY);
        Rider { index, socket: Socket { bone: *bone, inherit_scale: true }, is_nested: true }
    }

    /// Removes an instance, and its unread events. Nested characters that were spawned with it are
    /// removed too. Its other riders are dismounted, and stay where they were in the world.
    ///
    /// # Errors
    /// `StaleInstance` if the instance has been despawned already.
    pub fn despawn(&mut self, instance: Instance) -> Result<()> {
        self.registry.resolve(instance).map(|index| self.despawn_at(index))
    }

    /// [`despawn`](Self::despawn) for each instance, as a [bulk call](Self#bulk-calls). An instance
    /// that has gone by its turn, because it is listed twice or was nested in an earlier one, is skipped.
    ///
    /// # Errors
    /// `StaleInstance` if an instance was despawned before the call.
    pub fn despawn_bulk(&mut self, instances: &[Instance]) -> Result<()> {
        bulk::check_entries(instances.len(), |entry| self.registry.resolve(instances[entry]))?;
        for &instance in instances {
            if self.contains(instance) {
                self.despawn_at(instance.index);
            }
        }
        Ok(())
    }

    fn despawn_at(&mut self, index: Index) {
        self.dismount_at(index);
        self.free(index);
    }

    /// Frees an instance that is not mounted.
    fn free(&mut self, index: Index) {
        while let Some(rider) = self.mounts.first_rider(index) {
            self.unlink_in_place(rider.index);
            if rider.is_nested {
                self.free(rider.index);
            }
        }
        self.features.clear(index);
        self.registry.release(index);
    }

    /// Moves every clock, cross-fade and state machine on by `seconds`, and poses nothing.
    ///
    /// Times, weights and events do not depend on how time is divided into steps, and a step's cost
    /// is bounded however long the step is. The root motion of a cross-fade or a turning blend is
    /// integrated in slices, which grow coarser in a step of more than about ten seconds. A
    /// negative step runs clocks and root motion backwards, while cross-fades stand still.
    ///
    /// With the `rayon` feature, a large crowd is advanced on the current rayon pool, with the same
    /// bits on any number of threads. The call allocates nothing, although rayon's queue sometimes
    /// does when it is called from outside a pool.
    ///
    /// # Errors
    /// `InvalidArgument` if `seconds` is not finite, or is beyond ±10¹².
    #[doc(alias = "update", alias = "tick")]
    pub fn advance(&mut self, seconds: f64) -> Result<()> {
        check_time("step", seconds)?;
        let before = self.clock;
        self.clock += seconds.max(0.0);
        self.features.advance(seconds, &self.registry);
        self.run_machines();
        self.features.reaches.remove_faded(self.clock);
        self.travel_and_tilt(before);
        Ok(())
    }

    /// How many instances there are.
    pub fn len(&self) -> usize {
        self.registry.len()
    }

    /// Whether there are no instances.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The length of an array that every [`Instance::index`] fits. It is the most instances that
    /// there have been at once.
    pub fn index_bound(&self) -> usize {
        self.registry.index_bound()
    }

    /// Whether the handle is that of a live instance.
    #[inline]
    pub fn contains(&self, instance: Instance) -> bool {
        self.registry.contains(instance)
    }

    /// Every instance, in the order of their indices.
    pub fn instances(&self) -> impl Iterator<Item = Instance> + Clone {
        self.registry.indices().map(|index| self.registry.instance(index))
    }

    /// The character of an instance.
    ///
    /// # Errors
    /// `StaleInstance` if the instance has been despawned.
    pub fn character(&self, instance: Instance) -> Result<&Character> {
        self.registry.resolve(instance).map(|index| self.registry.character(index))
    }
}
