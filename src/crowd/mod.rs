//! Handles and state: spawn, mount, play, advance, and queries that pose nothing.

mod advance;
mod bounds;
mod control;
mod instance;
mod mount;
mod pool;
mod query;

use glam::DAffine3;

pub use advance::Event;
pub use bounds::Sphere;
pub(crate) use instance::{Effort, Index, Slot};
pub use instance::{Instance, LayerId};
pub use mount::Mount;
use pool::Pool;
pub use query::Playing;

use crate::bake::Baked;
use crate::error::{ensure, error};
use crate::math::Planar;
use crate::playback::{Animator, Playhead};
use crate::rig::{Rigs, Seat};
use crate::{Affine, Character, Result};

/// The state of any number of instances: where they stand, what they play and whom they ride.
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
#[derive(Debug, Default)]
pub struct Crowd {
    // One element for each slot, apart so that each pass streams only what it reads.
    pub(crate) slots: Vec<Slot>,
    /// In the world, or for a rider its offset from the mount bone.
    pub(crate) placements: Vec<DAffine3>,
    pub(crate) playbacks: Vec<Playback>,
    /// Root motion, and the number of the step that it is from, so that nothing need clear it.
    travels: Vec<(Planar, u64)>,

    free: Vec<Index>,
    len: usize,
    steps: u64,
    pub(crate) rigs: Rigs,
    animators: Pool<Animator>,
}

crate::reuse::clone_reusing_memory!(Crowd {
    slots,
    placements,
    playbacks,
    travels,
    free,
    len,
    steps,
    rigs,
    animators
});

#[derive(Clone, Copy, Debug)]
pub(crate) struct Playback {
    /// Unused while there is an animator.
    pub head: Playhead,
    animator: Option<Index>,
    /// Whether the head's clip has root motion, so that `advance` need not look.
    travels: bool,
    follows_root_motion: bool,
}

impl Crowd {
    /// An empty crowd.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes room for `additional` more instances, without the slack that growing leaves.
    pub fn reserve(&mut self, additional: usize) {
        let additional = additional.saturating_sub(self.free.len());
        // It is only a hint, so an absurd one is ignored.
        let _ = (self.placements.try_reserve_exact(additional))
            .and_then(|()| self.playbacks.try_reserve_exact(additional))
            .and_then(|()| self.travels.try_reserve_exact(additional))
            .and_then(|()| self.slots.try_reserve_exact(additional));
    }

    /// Adds an instance of `character` in its rest pose, and mounts on it any armatures that its
    /// file nests in it.
    ///
    /// # Errors
    /// If the placement is not finite.
    pub fn spawn(
        &mut self,
        character: &Character,
        placement: impl Into<Affine>,
    ) -> Result<Instance> {
        let placement = checked("placement", placement.into())?;
        let index = self.occupy(character, placement);
        Ok(self.instance(index))
    }

    fn occupy(&mut self, character: &Character, placement: DAffine3) -> Index {
        let rig = self.rigs.acquire(character, std::iter::empty());
        let head = Playhead::at_rest(&character.0);
        let playback =
            Playback { head, animator: None, travels: false, follows_root_motion: false };
        let index = self.free.pop().unwrap_or_else(|| {
            self.slots.push(Slot::default());
            self.placements.push(placement);
            self.playbacks.push(playback);
            self.travels.push(Default::default());
            Index::new(self.slots.len() - 1)
        });
        let generation = self.slots[index].generation;
        let palette_len = character.palette_len() as u32;
        self.slots[index] = Slot { generation, rig, palette_len, alive: true, ..Slot::default() };
        (self.placements[index], self.playbacks[index]) = (placement, playback);
        self.travels[index] = Default::default();
        self.len += 1;
        for &(bone, ref nested) in &character.0.nested {
            let rider = self.occupy(nested, DAffine3::IDENTITY);
            self.attach(rider, index, Seat { bone, inherit_scale: true });
            self.slots[rider].nested = true;
        }
        index
    }

    /// Removes an instance. Its riders are dismounted and stay where they were, except for those
    /// that were spawned with it, which go with it.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn despawn(&mut self, instance: Instance) -> Result<()> {
        let index = self.resolve(instance)?;
        self.set_down(index);
        self.vacate(index);
        Ok(())
    }

    /// Frees a slot that rides nothing.
    fn vacate(&mut self, index: Index) {
        while let Some(rider) = self.slots[index].first_rider {
            let nested = self.slots[rider].nested;
            self.placements[rider] = self.world_placement(rider);
            self.unlink(rider, index);
            if nested {
                self.vacate(rider);
            }
        }
        self.make_plain(index, Playhead::at_rest(self.baked(index)));
        let slot = &mut self.slots[index];
        self.rigs.release(slot.rig);
        (slot.alive, self.len) = (false, self.len - 1);
        // A slot that has run out of generations is retired, so that no handle ever comes back.
        if let Some(next) = slot.generation.checked_add(1) {
            slot.generation = next;
            self.free.push(index);
        }
    }

    /// Moves an instance, and all that rides it. Any affine transform will do.
    ///
    /// # Errors
    /// If the handle is stale, the placement is not finite, or the instance is mounted.
    pub fn set_placement(
        &mut self,
        instance: Instance,
        placement: impl Into<Affine>,
    ) -> Result<()> {
        self.set_placements([(instance, placement.into())])
    }

    /// Moves many instances: all of them or, on an error, none. It goes through them twice.
    ///
    /// # Errors
    /// As for [`set_placement`](Self::set_placement).
    pub fn set_placements<P: Into<Affine>>(
        &mut self,
        placements: impl IntoIterator<Item = (Instance, P), IntoIter: Clone>,
    ) -> Result<()> {
        let placements = placements.into_iter();
        placements
            .clone()
            .try_for_each(|(it, place)| self.check_move(it, place.into()).map(drop))?;
        for (instance, placement) in placements {
            let (index, placement) = self.check_move(instance, placement.into())?;
            self.placements[index] = placement;
        }
        Ok(())
    }

    #[inline]
    fn check_move(&self, instance: Instance, placement: Affine) -> Result<(Index, DAffine3)> {
        let index = self.resolve(instance)?;
        ensure!(
            self.slots[index].host.is_none(),
            InvalidArgument,
            "{instance:?} is mounted; dismount it, or mount it again with another offset"
        );
        Ok((index, checked("placement", placement)?))
    }

    /// How many instances there are.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no instances.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// A length for an array by [`Instance::index`]: the most instances there have been at once.
    pub fn index_bound(&self) -> usize {
        self.slots.len()
    }

    /// Whether the handle is of a live instance.
    pub fn contains(&self, instance: Instance) -> bool {
        let slot = self.slots.get(instance.index());
        slot.is_some_and(|slot| slot.alive && slot.generation == instance.generation)
    }

    /// Every instance, by index.
    pub fn instances(&self) -> impl Iterator<Item = Instance> + Clone {
        self.indices().map(|index| self.instance(index))
    }

    /// The character that an instance was spawned from.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn character(&self, instance: Instance) -> Result<&Character> {
        self.resolve(instance).map(|index| self.character_at(index))
    }

    #[inline]
    pub(crate) fn indices(&self) -> impl Iterator<Item = Index> + Clone {
        let alive = self.slots.iter().enumerate().filter(|(_, slot)| slot.alive);
        alive.map(|(index, _)| Index::new(index))
    }

    #[inline]
    pub(crate) fn resolve(&self, instance: Instance) -> Result<Index> {
        match self.contains(instance) {
            true => Ok(instance.index),
            false => Err(error!(StaleInstance, "{instance:?} has been despawned")),
        }
    }

    #[inline]
    pub(crate) fn instance(&self, index: Index) -> Instance {
        Instance { index, generation: self.slots[index].generation }
    }

    #[inline]
    fn character_at(&self, index: Index) -> &Character {
        self.rigs.character(self.slots[index].rig)
    }

    #[inline]
    pub(crate) fn baked(&self, index: Index) -> &Baked {
        &self.character_at(index).0
    }

    #[inline]
    pub(crate) fn animator(&self, index: Index) -> Option<&Animator> {
        self.playbacks[index].animator.map(|animator| &self.animators[animator])
    }
}

#[inline]
fn checked(what: &str, transform: Affine) -> Result<DAffine3> {
    ensure!(transform.is_finite(), InvalidArgument, "the {what} is not finite: {transform:?}");
    Ok(transform.widen())
}
