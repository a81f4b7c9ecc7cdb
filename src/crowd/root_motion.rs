//! Reporting and following root motion.
//!
//! A solo's clock remembers its last step, so its root motion costs nothing until it is asked for.

use glam::DAffine3;

use super::{Crowd, DeckId, Instance};
use crate::support::math::Planar;
use crate::support::store::Index;
use crate::{Affine, Result};

impl Crowd {
    /// How far the base layer's clips carried an instance in the last step, in its own space:
    /// `placement * root_motion` is where they would have it stand.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn root_motion(&self, instance: Instance) -> Result<Affine> {
        let index = self.resolve(instance)?;
        let up = self.baked(index).up.unwrap_or_default();
        Ok(Affine::narrow(&self.last_travel(index).matrix(up)))
    }

    /// Sets whether [`advance`](Self::advance) moves the instance by its root motion. At first it
    /// does not. A mounted instance stays on its bone either way.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn set_follows_root_motion(&mut self, instance: Instance, follow: bool) -> Result<()> {
        self.resolve(instance).map(|index| self.slots[index].follows_root_motion = follow)
    }

    fn last_travel(&self, index: Index) -> Planar {
        match self.slots[index].travel_is_kept {
            true => self.travels[index],
            false => self.leads[index].last_travel(self.context(index), self.last_step),
        }
    }

    /// Writes down the last step's root motion, before the clock that remembers it is changed.
    pub(super) fn keep_travel(&mut self, DeckId { instance, layer }: DeckId) {
        if layer.is_none() {
            self.travels[instance] = self.last_travel(instance);
            self.slots[instance].travel_is_kept = true;
        }
    }

    /// The placement or offset as advancing by `seconds` would leave it.
    #[inline(always)]
    pub(crate) fn placement_ahead(&self, index: Index, seconds: f64) -> Affine {
        self.with_placement_ahead(index, seconds, Affine::narrow)
    }

    /// What `read` makes of the same, in `f64`.
    #[inline(always)]
    pub(super) fn with_placement_ahead<T>(
        &self,
        index: Index,
        seconds: f64,
        read: impl FnOnce(&DAffine3) -> T,
    ) -> T {
        // Choosing between references lets the result stay in registers.
        let followed;
        read(if seconds == 0.0 || !self.slots[index].follows_root_motion {
            &self.placements[index]
        } else {
            followed = self.followed_placement(index, seconds);
            &followed
        })
    }

    fn followed_placement(&self, index: Index, seconds: f64) -> DAffine3 {
        let mut placement = self.placements[index];
        if let (Some(up), None) = (self.baked(index).up, self.host_of(index)) {
            self.base_deck(index).travel(self.context(index), seconds).carry(&mut placement, up);
        }
        placement
    }
}
