//! Handles, and the slots that they name.

use std::fmt;

use crate::character::Baked;
use crate::pose::rig::{Rig, RigId, Rigs, Socket};
use crate::support::error::error;
use crate::support::store::{Index, clone_reusing_memory};
use crate::{BoneId, Character, Error, Result};

/// A handle to one member of a [`Crowd`](crate::Crowd), and of that crowd's clones.
///
/// Once the instance is despawned the handle is stale for good, even if its index is used again.
/// Restoring a snapshot rewinds handles too, so drop those that were made after it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Instance {
    pub(crate) index: Index,
    pub(crate) generation: u32,
}

/// One of an instance's layers. An [`Instance`] converts to its base layer, number 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LayerId {
    pub(crate) instance: Instance,
    pub(crate) number: u8,
}

impl Instance {
    /// A small number that no other live instance has, to index the host's own arrays by. It is
    /// less than [`Crowd::index_bound`](crate::Crowd::index_bound).
    #[inline]
    pub fn index(self) -> usize {
        self.index.get()
    }

    /// One of this instance's layers. Higher numbers are laid over lower ones.
    pub fn layer(self, number: u8) -> LayerId {
        LayerId { instance: self, number }
    }

    /// The handle as a number that is never 0, to store or send. It works in any copy of its crowd,
    /// in any process.
    ///
    /// ```
    /// use cavalcade::{Affine, Crowd, Instance};
    ///
    /// let mut crowd = Crowd::new();
    /// let steed = crowd.spawn(&cavalcade::load("data/horse.glb")?.bake()?, Affine::IDENTITY)?;
    /// assert_eq!(Instance::from_bits(steed.to_bits()), steed);
    /// assert!(!crowd.contains(Instance::from_bits(0)));
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    pub fn to_bits(self) -> u64 {
        u64::from(self.generation) << 32 | (self.index() as u64 + 1)
    }

    /// Undoes [`to_bits`](Self::to_bits). Any other number gives a stale handle.
    pub fn from_bits(bits: u64) -> Self {
        // No crowd can have so many instances as the last index.
        let position = (bits as u32).checked_sub(1).unwrap_or(u32::MAX - 1);
        Self { index: Index::new(position as usize), generation: (bits >> 32) as u32 }
    }
}

impl LayerId {
    /// The instance that has the layer.
    pub fn instance(self) -> Instance {
        self.instance
    }

    /// The layer's number, which is 0 for the base.
    pub fn number(self) -> u8 {
        self.number
    }
}

impl fmt::Debug for Instance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "instance {}v{}", self.index(), self.generation)
    }
}

impl From<Instance> for LayerId {
    fn from(instance: Instance) -> Self {
        instance.layer(0)
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Slot {
    generation: u32,
    /// The rig of this instance and all that rides it. A free slot has none.
    rig: Option<RigId>,
    /// Its character's, kept here so that planning a frame reads nothing else.
    palette_len: u32,
}

/// Which instances are alive, and the character and rig of each.
#[derive(Debug, Default)]
pub(crate) struct Registry {
    slots: Vec<Slot>,
    /// Spawning takes the last first.
    free: Vec<Index>,
    len: usize,
    rigs: Rigs,
}

clone_reusing_memory!(Registry { slots, free, len, rigs });

impl Registry {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn index_bound(&self) -> usize {
        self.slots.len()
    }

    #[inline]
    pub fn is_alive(&self, index: Index) -> bool {
        self.slots[index].rig.is_some()
    }

    #[inline]
    pub fn contains(&self, instance: Instance) -> bool {
        let slot = self.slots.get(instance.index());
        slot.is_some_and(|slot| slot.rig.is_some() && slot.generation == instance.generation)
    }

    #[inline]
    pub fn resolve(&self, instance: Instance) -> Result<Index> {
        if self.contains(instance) { Ok(instance.index) } else { Err(self.stale(instance)) }
    }

    /// The same, for an instance that must have `bone`.
    #[inline(always)]
    pub fn resolve_with(&self, instance: Instance, bone: BoneId) -> Result<Index> {
        let index = self.resolve(instance)?;
        bone.index_in(self.baked(index)).map(|_| index)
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
    pub fn instance(&self, index: Index) -> Instance {
        Instance { index, generation: self.slots[index].generation }
    }

    /// Those of the live instances, in order.
    #[inline]
    pub fn indices(&self) -> impl Iterator<Item = Index> + Clone {
        let alive = self.slots.iter().enumerate().filter(|(_, slot)| slot.rig.is_some());
        alive.map(|(index, _)| Index::new(index))
    }

    /// Adds [`indices`](Self::indices) to `list`. With no free slot, it need not read any.
    pub fn list_indices(&self, list: &mut Vec<Index>) {
        match self.len == self.slots.len() {
            true => list.extend(Index::first(self.len as u32)),
            false => self.indices().for_each(|index| list.push(index)),
        }
    }

    #[inline]
    pub fn rigs(&self) -> &Rigs {
        &self.rigs
    }

    #[inline]
    pub fn rig_id(&self, index: Index) -> RigId {
        self.slots[index].rig.unwrap_or_default()
    }

    #[inline]
    pub fn rig(&self, index: Index) -> &Rig {
        &self.rigs[self.rig_id(index)]
    }

    #[inline]
    pub fn character(&self, index: Index) -> &Character {
        &self.rig(index).character
    }

    #[inline]
    pub fn baked(&self, index: Index) -> &Baked {
        &self.character(index).0
    }

    #[inline]
    pub fn palette_len(&self, index: Index) -> usize {
        self.slots[index].palette_len as usize
    }

    pub(super) fn free(&self) -> &[Index] {
        &self.free
    }

    pub(super) fn try_reserve(&mut self, slots: usize) -> bool {
        self.slots.try_reserve(slots).is_ok()
    }

    /// Takes a slot, which comes alive when it is [given a rig](Self::set_rig).
    pub(super) fn allocate(&mut self) -> Index {
        self.free.pop().unwrap_or_else(|| self.add_slot(0))
    }

    pub(super) fn add_slot(&mut self, generation: u32) -> Index {
        self.slots.push(Slot { generation, ..Slot::default() });
        Index::new(self.slots.len() - 1)
    }

    pub(super) fn set_free(&mut self, free: Vec<Index>) {
        self.free = free;
    }

    /// Gives an instance the rig for `character` with these riders, which are sorted by socket.
    pub(super) fn set_rig(
        &mut self,
        index: Index,
        character: &Character,
        riders: impl Iterator<Item = (Socket, Index)> + Clone,
    ) {
        let former = self.slots[index].rig;
        let similar = former.filter(|&rig| self.rigs[rig].character == *character);
        let riders =
            riders.map(|(socket, rider)| (socket, self.slots[rider].rig.unwrap_or_default()));
        self.slots[index].rig = Some(self.rigs.acquire(character, riders, similar));
        self.slots[index].palette_len = character.palette_len() as u32;
        match former {
            Some(former) => self.rigs.release(former),
            None => self.len += 1,
        }
    }

    pub(super) fn release(&mut self, index: Index) {
        let generation = self.slots[index].generation;
        self.rigs.release(self.rig_id(index));
        self.slots[index] = Slot { generation: generation.saturating_add(1), ..Slot::default() };
        self.len -= 1;
        // A slot that has run out of generations is retired, so that no handle ever comes back.
        if generation < u32::MAX {
            self.free.push(index);
        }
    }
}
