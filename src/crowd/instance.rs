//! Handles, and the slots that they name.

use std::fmt;
use std::num::NonZeroU32;

use crate::playback::Animator;
use crate::rig::{RigId, Seat};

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

/// A position in an array, whose `Option` takes four bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Index(NonZeroU32);

impl Index {
    #[inline]
    pub fn new(position: usize) -> Self {
        let above = u32::try_from(position + 1).ok().and_then(NonZeroU32::new);
        Self(above.expect("a crowd has fewer than 2³² instances"))
    }

    #[inline]
    pub fn get(self) -> usize {
        self.0.get() as usize - 1
    }
}

impl<T> std::ops::Index<Index> for Vec<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: Index) -> &T {
        &self[index.get()]
    }
}

impl<T> std::ops::IndexMut<Index> for Vec<T> {
    #[inline]
    fn index_mut(&mut self, index: Index) -> &mut T {
        &mut self[index.get()]
    }
}

/// Who an instance is, and its place in a tree of mounts.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Slot {
    pub generation: u32,
    /// The rig of this instance and all that rides it.
    pub rig: RigId,
    /// Its character's, kept here so that planning reads nothing else.
    pub palette_len: u32,
    pub host: Option<Index>,
    pub seat: Seat,
    /// Riders are listed in the order of their parts in the rig.
    pub first_rider: Option<Index>,
    pub next_rider: Option<Index>,
    pub alive: bool,
    /// It was spawned with its host, and has not left it.
    pub nested: bool,
    pub effort: Effort,
}

/// How much work an instance's pose takes. A block does as much as its hardest lane, so
/// evaluation puts like with like. Only speed depends on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effort {
    #[default]
    OneClip,
    TwoClips,
    MoreClips,
    Layered,
}

impl Effort {
    pub const COUNT: usize = Self::Layered as usize + 1;

    #[inline]
    pub fn of(animator: &Animator) -> Self {
        match animator.base.clips() {
            _ if !animator.layers.is_empty() || !animator.overrides.is_empty() => Self::Layered,
            ..=1 => Self::OneClip,
            2 => Self::TwoClips,
            _ => Self::MoreClips,
        }
    }
}
