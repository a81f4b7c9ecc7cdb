//! Slots, which keep each instance's palette at one offset from frame to frame.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::support::error::{ensure, error};
use crate::support::store::{Index, grow};
use crate::{Crowd, Instance, Result};

#[derive(Clone, Copy, Debug)]
pub(super) enum Slots<'a> {
    Equal(usize),
    Packed(&'a PackedSlots),
}

impl Slots<'_> {
    /// `None` if the length overflows.
    pub fn output_len(self, crowd: &Crowd) -> Option<usize> {
        match self {
            Self::Equal(len) => len.checked_mul(crowd.index_bound()),
            Self::Packed(slots) => Some(slots.output_len),
        }
    }

    #[inline]
    pub fn start_of(self, crowd: &Crowd, index: Index) -> Result<usize> {
        match self {
            Self::Equal(len) => {
                let needed = crowd.registry.palette_len(index);
                let name = || &crowd.registry.baked(index).name;
                let fits = needed <= len;
                ensure!(fits, InvalidArgument, "{} needs slots of {needed}, not {len}", name());
                Ok(index.get() * len)
            }
            Self::Packed(slots) => {
                Ok(slots.slot(crowd.registry.instance(index), |it| it.suits(crowd))?.start)
            }
        }
    }
}

/// A slot for each instance's palette, which is just long enough and does not move while it lives.
///
/// Use slots to pose distant instances only every few frames, or to find an instance in the last
/// frame's palettes for motion vectors. A freed slot goes to the next instance whose palette has
/// the same length. To close the gaps after many despawns, start a new `PackedSlots`.
///
/// ```
/// use cavalcade::{Affine, Crowd, Evaluator, PackedSlots, View};
///
/// let horse = cavalcade::load("data/horse.glb")?.bake()?;
/// let lance = cavalcade::load("data/lance.glb")?.bake()?;
/// let mut crowd = Crowd::new();
/// let weapon = crowd.spawn(&lance, Affine::IDENTITY)?;
/// let steed = crowd.spawn(&horse, Affine::IDENTITY)?;
///
/// let mut slots = PackedSlots::new();
/// slots.update(&crowd);
/// assert_eq!(slots.output_len(), lance.palette_len() + horse.palette_len());
/// let before = slots.palette_range(steed)?;
///
/// crowd.despawn(weapon)?;
/// slots.update(&crowd);
/// let mut evaluator = Evaluator::new();
/// let frame = evaluator.plan(&crowd, View::all().packed_slots(&slots))?;
/// assert_eq!(frame.palette_range(steed)?, before);
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct PackedSlots {
    /// By instance index.
    slots: Vec<Option<Slot>>,
    /// The starts of the free slots of each length.
    free: BTreeMap<usize, Vec<usize>>,
    output_len: usize,
    newcomers: Vec<Instance>,
}

#[derive(Clone, Copy)]
struct Slot {
    owner: Instance,
    start: usize,
    len: usize,
}

impl PackedSlots {
    /// Creates an empty set of slots.
    pub fn new() -> Self {
        Self::default()
    }

    /// Frees the slots of instances that have left `crowd`, and gives one to each new instance.
    /// This visits every instance. Call it after spawning, despawning or a rollback, and once a
    /// frame if you read [`newcomers`](Self::newcomers).
    pub fn update(&mut self, crowd: &Crowd) {
        for slot in &mut self.slots {
            if let Some(Slot { start, len, .. }) = slot.take_if(|slot| !slot.suits(crowd)) {
                self.free.entry(len).or_default().push(start);
            }
        }
        grow(&mut self.slots, crowd.index_bound());
        self.newcomers.clear();
        for index in crowd.registry.indices() {
            if self.slots[index].is_none() {
                let owner = crowd.registry.instance(index);
                let len = crowd.registry.palette_len(index);
                self.slots[index] = Some(Slot { owner, start: self.take(len), len });
                self.newcomers.push(owner);
            }
        }
    }

    fn take(&mut self, len: usize) -> usize {
        self.free.get_mut(&len).and_then(Vec::pop).unwrap_or_else(|| {
            let start = self.output_len;
            // A plan refuses a slot that ends past what can be addressed.
            self.output_len = start.saturating_add(len);
            start
        })
    }

    /// The instances that the last [`update`](Self::update) gave a slot. Until they are posed,
    /// their slots hold nothing, or another instance's palette.
    pub fn newcomers(&self) -> &[Instance] {
        &self.newcomers
    }

    /// The number of matrices that the output must hold. It never shrinks.
    pub fn output_len(&self) -> usize {
        self.output_len
    }

    /// The range of the output for an instance's palette, whether or not it is in a frame's view.
    ///
    /// # Errors
    /// `InvalidArgument` if the instance was not in the crowd at the last [`update`](Self::update).
    pub fn palette_range(&self, instance: Instance) -> Result<Range<usize>> {
        let Slot { start, len, .. } = self.slot(instance, |_| true)?;
        Ok(start..start.saturating_add(len))
    }

    #[inline]
    fn slot(&self, instance: Instance, suits: impl Fn(&Slot) -> bool) -> Result<Slot> {
        let slot = self.slots.get(instance.index()).copied().flatten();
        slot.filter(|slot| slot.owner == instance && suits(slot)).ok_or_else(|| {
            error!(InvalidArgument, "{instance:?} has no slot; call `PackedSlots::update` first")
        })
    }
}

impl Slot {
    /// After a rollback, the same handle can come back with another character.
    #[inline]
    fn suits(&self, crowd: &Crowd) -> bool {
        crowd.contains(self.owner) && crowd.registry.palette_len(self.owner.index) == self.len
    }
}

impl std::fmt::Debug for PackedSlots {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PackedSlots").field("output_len", &self.output_len).finish_non_exhaustive()
    }
}
