//! The host's own changes to single bones, which come after all layers.

use super::{Crowd, Instance};
use crate::support::store::Index;
use crate::{BoneId, Override, Result};

impl Crowd {
    /// Overrides a bone, in place of any override that it had.
    ///
    /// # Errors
    /// If the bone is another character's, the transform is not finite, or the weight is not from
    /// 0 to 1.
    #[inline]
    pub fn set_override(
        &mut self,
        instance: Instance,
        bone: BoneId,
        change: Override,
    ) -> Result<()> {
        let index = self.owner_of(instance, bone)?;
        change.check()?;
        self.put_override(index, bone.index, change.ready());
        Ok(())
    }

    /// An instance that has `bone`.
    #[inline(always)]
    pub(super) fn owner_of(&self, instance: Instance, bone: BoneId) -> Result<Index> {
        let index = self.resolve(instance)?;
        bone.index_in(self.baked(index))?;
        Ok(index)
    }

    #[inline(always)]
    pub(super) fn put_override(&mut self, index: Index, bone: u32, change: Override) {
        // Hosts do this to thousands on every tick, and it is nearly always to the same bones.
        match self.overrides.find_in_turn(index, bone) {
            Some(place) => self.overrides[place] = change,
            None => self.add_override(index, bone, change),
        }
    }

    #[inline(never)]
    fn add_override(&mut self, index: Index, bone: u32, change: Override) {
        self.overrides.insert(index, bone, change, self.slots.capacity());
        self.peaks.overrides = self.peaks.overrides.max(self.overrides.of(index).count());
    }

    /// Removes a bone's override, if it has one. A [ragdoll](Self::set_ragdoll) ends with the last.
    ///
    /// # Errors
    /// If the bone is another character's.
    pub fn remove_override(&mut self, instance: Instance, bone: BoneId) -> Result<()> {
        let index = self.owner_of(instance, bone)?;
        self.overrides.remove(index, bone.index);
        if self.overrides.first(index).is_none() {
            self.set_ragdoll_weight(index, 0.0);
        }
        Ok(())
    }

    /// Removes all of an instance's overrides, and so any ragdoll.
    pub(super) fn end_overrides(&mut self, index: Index) {
        self.overrides.retain(index, |_| false);
        self.set_ragdoll_weight(index, 0.0);
    }

    /// Each overridden bone and its override, in the order of the bones.
    #[inline]
    pub(crate) fn overrides_of(
        &self,
        index: Index,
    ) -> impl Iterator<Item = (u32, &Override)> + Clone {
        self.overrides.of(index)
    }
}
