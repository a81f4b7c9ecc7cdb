//! Handles, and the slots that they name.

use std::fmt;

use crate::pose::rig::RigId;
use crate::support::store::Index;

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
    /// A small number that no other live instance has, for the host's own arrays.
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

    /// Undoes [`to_bits`](Self::to_bits). A number that is no live instance's gives a stale handle.
    pub fn from_bits(bits: u64) -> Self {
        // No crowd can have so many instances as the last index.
        let position = (bits as u32).checked_sub(1).unwrap_or(u32::MAX - 1);
        Self { index: Index::new(position as usize), generation: (bits >> 32) as u32 }
    }
}

impl LayerId {
    /// Whose layer it is.
    pub fn instance(self) -> Instance {
        self.instance
    }

    /// Its number, which is 0 for the base.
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

/// Who an instance is, and what else there is to look up about it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Slot {
    pub generation: u32,
    /// The rig of this instance and all that rides it.
    pub rig: RigId,
    /// Its character's, kept here so that planning reads nothing else.
    pub palette_len: u32,
    pub alive: bool,
    /// How many clips its base layer samples.
    pub clips: u8,
    /// Its base layer is more than a solo.
    pub partnered: bool,
    pub layered: bool,
    /// It has legs, a gaze or a limb that reaches.
    pub has_goals: bool,
    pub follows_root_motion: bool,
    /// The last step's root motion is in the crowd's column, and not to be had from the lead.
    pub travel_is_kept: bool,
    /// It may have had events in the last step.
    pub eventful: bool,
}

/// How much work an instance's pose takes. A block does as much as its hardest lane, so
/// evaluation puts like with like. Only speed depends on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CostClass(u8);

impl CostClass {
    /// One clip, two, or more; each with layers or without, and with goals or without.
    pub const COUNT: usize = 12;

    #[inline(always)]
    pub(super) fn of(slot: &Slot) -> Self {
        Self(slot.clips.clamp(1, 3) - 1 + 3 * u8::from(slot.layered) + 6 * u8::from(slot.has_goals))
    }

    #[inline(always)]
    pub fn get(self) -> usize {
        self.0.into()
    }
}
