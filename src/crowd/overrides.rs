//! The host's own changes to single bones, which apply after all layers.

use smallvec::SmallVec;

use super::bulk::check_lengths;
use super::feature::{Feature, Remap};
use super::{Crowd, Instance};
use crate::character::Baked;
use crate::pose::kernel::prefetch;
use crate::support::error::ensure;
use crate::support::store::{Index, List, Lists, clone_reusing_memory};
use crate::support::wire::crowd as record;
use crate::{BoneId, Override, Result};

#[derive(Debug, Default)]
pub(super) struct BoneOverrides {
    by_bone: Lists<Override>,
}

clone_reusing_memory!(BoneOverrides { by_bone });

impl BoneOverrides {
    #[inline(always)]
    pub fn of(&self, index: Index) -> List<'_, Override> {
        self.by_bone.of(index)
    }

    #[inline(always)]
    pub fn prefetch(&self, index: Index) {
        prefetch(self.by_bone.first(index));
    }
}

impl Feature for BoneOverrides {
    type Record = Vec<record::Override>;
    type Cache = ();

    fn may_change_poses(&self) -> bool {
        !self.by_bone.is_unused()
    }

    fn clear(&mut self, index: Index) {
        self.by_bone.clear(index);
    }

    fn save(&self, index: Index, _: &Baked) -> Self::Record {
        self.of(index).map(|(bone, it)| it.to_record(bone)).collect()
    }

    fn load(&mut self, index: Index, list: &Self::Record, remap: &Remap, _: &mut ()) -> Result<()> {
        let is_sorted = list.is_sorted_by(|a, b| a.bone < b.bone);
        ensure!(is_sorted, Malformed, "its overrides are out of order");
        self.clear(index);
        for record in list {
            self.by_bone.set(index, remap.bone(record.bone)?, Override::from_record(record)?);
        }
        Ok(())
    }
}

/// # Overrides
///
/// Besides the errors that it lists, each of these fails with `StaleInstance` if the instance has
/// been despawned, and with `WrongCharacter` if the bone is another character's.
impl Crowd {
    /// Changes one bone's local pose after all layers, in place of any override that the bone had.
    ///
    /// # Errors
    /// `InvalidArgument` if the transform is not finite or has a zero quaternion, or the weight is
    /// not from 0 to 1.
    #[inline]
    pub fn set_override(
        &mut self,
        instance: Instance,
        bone: BoneId,
        change: Override,
    ) -> Result<()> {
        let index = self.registry.resolve_with(instance, bone)?;
        change.check()?;
        self.features.overrides.by_bone.set(index, bone.index, change.normalised());
        Ok(())
    }

    /// [`set_override`](Self::set_override) for the same bone of each instance, as a
    /// [bulk call](Self#bulk-calls).
    pub fn set_override_bulk(
        &mut self,
        instances: &[Instance],
        bone: BoneId,
        changes: &[Override],
    ) -> Result<()> {
        check_lengths(instances, changes, "overrides")?;
        self.find_targets(instances.len(), |crowd, entry| {
            let index = crowd.registry.resolve_with(instances[entry], bone)?;
            changes[entry].check()?;
            Ok(crowd.features.overrides.by_bone.find(index, bone.index))
        })?;
        let by_bone = &mut self.features.overrides.by_bone;
        self.targets.change_in(by_bone, |change, entry| *change = changes[entry].normalised());
        for entry in self.targets.entries_without() {
            by_bone.set(instances[entry].index, bone.index, changes[entry].normalised());
        }
        Ok(())
    }

    /// Removes a bone's override, if it has one.
    pub fn remove_override(&mut self, instance: Instance, bone: BoneId) -> Result<()> {
        let index = self.registry.resolve_with(instance, bone)?;
        self.features.overrides.by_bone.remove(index, bone.index);
        Ok(())
    }

    /// An instance's overrides, in the order of their bones. The iterator does not borrow the crowd.
    pub fn overrides(
        &self,
        instance: Instance,
    ) -> Result<impl Iterator<Item = (BoneId, Override)> + use<>> {
        let index = self.registry.resolve(instance)?;
        let character = self.registry.baked(index);
        let all = self.features.overrides.of(index);
        let all = all.map(|(bone, &it)| (character.bone_id(bone), it));
        Ok(SmallVec::<[_; 4]>::from_iter(all).into_iter())
    }
}
