//! Handles and state: spawn, mount, play, advance, and queries that pose nothing.

mod advance;
mod bounds;
mod bulk;
mod control;
mod decks;
mod events;
mod feet;
mod footings;
mod goals;
mod instance;
mod layers;
mod loading;
mod looking;
mod mount;
mod overrides;
mod placing;
mod posed;
mod query;
mod ragdoll;
mod reach;
mod reaching;
mod read_back;
mod recipe;
mod reference;
mod renaming;
mod requests;
mod root_motion;
mod saving;
mod seating;
mod swap;
mod tables;
mod tight_bounds;
mod walking;

use glam::DAffine3;

pub use bounds::Sphere;
use decks::{DeckId, Full, Partner};
pub use events::Event;
use feet::Fieldwork;
use footings::Footings;
pub(crate) use instance::CostClass;
use instance::Slot;
pub use instance::{Instance, LayerId};
pub(crate) use layers::HighWaterMarks;
use layers::LayerState;
pub(crate) use looking::LookAtSample;
use looking::Looking;
use mount::Links;
use posed::Posed;
pub(crate) use posed::Viewpoint;
pub use query::Playing;
pub use ragdoll::BoneState;
pub use reach::Reach;
use reaching::Reaching;
pub use seating::Mount;

use crate::character::Baked;
use crate::playback::{Clock, PlaybackContext};
use crate::pose::ik::Walker;
use crate::pose::kernel::prefetch;
use crate::pose::rig::{RigId, Rigs, Socket};
use crate::pose::solve::LookAtChain;
use crate::support::error::{ensure, error};
use crate::support::math::Planar;
use crate::support::store::{Index, Lists, Paged, ScratchVec, Sparse, Table, clone_reusing_memory};
use crate::{Affine, Character, Error, Gait, Mask, Override, Result};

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
    // Columns, with an element for each slot. They are apart so that a pass streams only its own.
    slots: Vec<Slot>,
    /// In the world, or for a rider its offset from the mount bone.
    placements: Vec<DAffine3>,
    /// The base layer's clock, in a clip or a gait.
    leads: Vec<Clock>,
    /// The last step's root motion, where the slot says so.
    travels: Vec<Planar>,
    /// The rest of the base layer: the other clip of a blend or a fade.
    partners: Sparse<Partner>,
    links: Paged<Links>,
    walkers: Sparse<Walker>,
    /// The weight of the pose that was handed back for it.
    ragdolls: Sparse<f64>,

    // Records, for the few who need them.
    ensembles: Vec<Full>,
    /// By number.
    layers: Lists<LayerState>,
    /// By bone.
    overrides: Lists<Override>,
    /// By rank.
    gazes: Lists<Looking>,
    /// By rank.
    reaches: Lists<Reaching>,
    footings: Footings,

    // What instances share.
    rigs: Rigs,
    gaits: Table<Gait>,
    masks: Table<Mask>,
    necks: Table<LookAtChain>,
    /// How many gaits, masks and necks were in use when their tables were last tidied.
    tidied_len: usize,

    free: Vec<Index>,
    len: usize,
    peaks: HighWaterMarks,
    last_step: f64,
    /// The sum of the steps that went forwards.
    clock: f64,
    /// What each entry of a bulk call changes.
    targets: ScratchVec<Option<Index>>,
    fieldwork: Fieldwork,
}

clone_reusing_memory!(Crowd {
    slots,
    placements,
    leads,
    travels,
    partners,
    links,
    walkers,
    ragdolls,
    ensembles,
    layers,
    overrides,
    gazes,
    reaches,
    footings,
    rigs,
    gaits,
    masks,
    necks,
    tidied_len,
    free,
    len,
    peaks,
    last_step,
    clock,
    targets,
    fieldwork,
});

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
            .and_then(|()| self.leads.try_reserve_exact(additional))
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
        let index = self.free.pop().unwrap_or_else(|| self.add_slot());
        self.placements[index] = placement;
        self.travels[index] = Planar::IDENTITY;
        let riders = Vec::from_iter(character.0.nested.iter().map(|it| self.spawn_nested(it)));
        self.seat_all(index, riders);
        self.move_in(index, character);
        index
    }

    fn add_slot(&mut self) -> Index {
        self.slots.push(Slot::default());
        self.placements.push(DAffine3::IDENTITY);
        self.leads.push(Clock::UNUSED);
        self.travels.push(Planar::IDENTITY);
        Index::new(self.slots.len() - 1)
    }

    /// Has a free slot hold an instance at rest.
    fn move_in(&mut self, index: Index, character: &Character) {
        self.leads[index] = Clock::at_rest(&character.0);
        self.slots[index] = Slot {
            generation: self.slots[index].generation,
            rig: self.acquire_rig(index, character, None),
            palette_len: character.palette_len() as u32,
            alive: true,
            clips: 1,
            ..Slot::default()
        };
        self.len += 1;
    }

    /// A rider that is yet to be seated.
    fn spawn_nested(&mut self, (bone, nested): &(u32, Character)) -> (Index, Socket, bool) {
        (self.occupy(nested, DAffine3::IDENTITY), Socket { bone: *bone, inherit_scale: true }, true)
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
        while let Some(rider) = self.links.value(index).first_rider {
            let nested = self.links.value(rider).nested;
            self.placements[rider] = self.world_placement(rider);
            self.unlink(rider, index);
            self.remove_pins(rider);
            if nested {
                self.vacate(rider);
            }
        }
        self.clear_pose(index);
        self.footings.remove(index);
        self.forget_walk(index);
        let Slot { generation, rig, .. } = self.slots[index];
        self.rigs.release(rig);
        self.len -= 1;
        self.slots[index] = Slot { generation: generation.saturating_add(1), ..Slot::default() };
        // A slot that has run out of generations is retired, so that no handle ever comes back.
        if generation < u32::MAX {
            self.free.push(index);
        }
    }

    /// Leaves an instance at rest, with nothing over that but its legs.
    fn clear_pose(&mut self, index: Index) {
        self.silence(DeckId { instance: index, layer: None });
        self.remove_layers(index);
        self.end_overrides(index);
        self.remove_gazes_and_reaches(index);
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
    #[inline]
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

    /// Adds [`indices`](Self::indices) to `list`. With no free slot, it need not read any.
    pub(crate) fn list_indices(&self, list: &mut Vec<Index>) {
        match self.len == self.slots.len() {
            true => list.extend(Index::first(self.len as u32)),
            false => self.indices().for_each(|index| list.push(index)),
        }
    }

    #[inline]
    pub(crate) fn resolve(&self, instance: Instance) -> Result<Index> {
        match self.contains(instance) {
            true => Ok(instance.index),
            false => Err(self.stale(instance)),
        }
    }

    #[cold]
    fn stale(&self, instance: Instance) -> Error {
        let slot = self.slots.get(instance.index());
        match slot.is_some_and(|slot| instance.generation <= slot.generation) {
            true => error!(StaleInstance, "{instance:?} has been despawned"),
            false => error!(StaleInstance, "the handle is none that this crowd has given out"),
        }
    }

    #[inline]
    pub(crate) fn instance(&self, index: Index) -> Instance {
        Instance { index, generation: self.slots[index].generation }
    }

    #[inline]
    fn character_at(&self, index: Index) -> &Character {
        &self.rigs[self.rig_of(index)].character
    }

    #[inline]
    pub(crate) fn baked(&self, index: Index) -> &Baked {
        &self.character_at(index).0
    }

    #[inline]
    pub(crate) fn context(&self, index: Index) -> PlaybackContext<'_> {
        PlaybackContext { character: self.baked(index), gaits: &self.gaits }
    }

    #[inline]
    pub(crate) fn rigs(&self) -> &Rigs {
        &self.rigs
    }

    #[inline]
    pub(crate) fn rig_of(&self, index: Index) -> RigId {
        self.slots[index].rig
    }

    #[inline]
    pub(crate) fn cost_class_of(&self, index: Index) -> CostClass {
        CostClass::of(&self.slots[index])
    }

    #[inline(always)]
    pub(crate) fn has_goals(&self, index: Index) -> bool {
        self.slots[index].has_goals
    }

    #[inline]
    pub(crate) fn palette_len_of(&self, index: Index) -> usize {
        self.slots[index].palette_len as usize
    }

    /// Asks for the memory that posing an instance starts from.
    #[inline(always)]
    pub(crate) fn prefetch_state(&self, index: Index) {
        self.prefetch_lead(index);
        self.prefetch_placement(index);
        prefetch(self.partners.get(index).filter(|_| self.slots[index].partnered));
        prefetch(self.layers.first(index));
        prefetch(self.overrides.first(index));
        if self.peaks.goals > 0 {
            prefetch(self.gazes.first(index));
            if let Some(stance) = self.footings.stance(index) {
                stance.prefetch();
            }
        }
    }

    #[inline(always)]
    pub(crate) fn prefetch_lead(&self, index: Index) {
        prefetch(self.leads.get(index.get()));
    }

    #[inline(always)]
    pub(crate) fn prefetch_placement(&self, index: Index) {
        prefetch(self.placements.get(index.get()));
    }
}

#[inline]
fn checked(what: &str, transform: Affine) -> Result<DAffine3> {
    ensure!(transform.is_finite(), InvalidArgument, "the {what} is not finite: {transform:?}");
    Ok(transform.widen())
}
