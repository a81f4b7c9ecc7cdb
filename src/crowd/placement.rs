//! Where instances stand, and moving them by their root motion.

use glam::{DAffine3, DMat3};

use super::bulk::{CHANGES_PER_JOB, check_lengths};
use super::feature::{Feature, Remap};
use super::{Crowd, Instance};
use crate::character::Baked;
use crate::pose::kernel::prefetch;
use crate::support::error::ensure;
use crate::support::parallel;
use crate::support::store::{Index, Sparse, clone_reusing_memory, grow};
use crate::support::wire::crowd as record;
use crate::{Affine, Result};

const FOLLOWERS_PER_JOB: usize = 1024;

#[derive(Debug, Default)]
pub(super) struct Placements {
    /// In the world, or for a rider from its socket.
    matrices: Vec<DAffine3>,
    follows_root_motion: Sparse<bool>,
}

clone_reusing_memory!(Placements { matrices, follows_root_motion });

impl Placements {
    #[inline(always)]
    pub fn get(&self, index: Index) -> &DAffine3 {
        &self.matrices[index]
    }

    #[inline(always)]
    pub fn set(&mut self, index: Index, placement: DAffine3) {
        self.matrices[index] = placement;
    }

    /// Turns an instance about its own origin, by a rotation in the world.
    pub fn turn(&mut self, index: Index, rotation: DMat3) {
        self.matrices[index].matrix3 = rotation * self.matrices[index].matrix3;
    }

    /// Every placement, and the flags of as many as have ever followed root motion.
    pub fn columns_mut(&mut self) -> (&mut [DAffine3], &mut [bool]) {
        (&mut self.matrices, self.follows_root_motion.as_mut_slice())
    }

    #[inline(always)]
    pub fn follows_root_motion(&self, index: Index) -> bool {
        self.follows_root_motion.value(index)
    }

    #[inline(always)]
    pub fn prefetch(&self, index: Index) {
        prefetch(self.matrices.get(index.get()));
    }
}

impl Feature for Placements {
    type Record = record::Placement;
    type Cache = ();

    fn may_change_poses(&self) -> bool {
        false
    }

    fn clear(&mut self, index: Index) {
        grow(&mut self.matrices, index.get() + 1);
        self.follows_root_motion.reset(index);
    }

    fn save(&self, index: Index, _: &Baked) -> Self::Record {
        let matrix = self.matrices[index].to_cols_array();
        record::Placement { matrix, follows_root_motion: self.follows_root_motion(index) }
    }

    fn load(&mut self, index: Index, record: &Self::Record, _: &Remap, (): &mut ()) -> Result<()> {
        self.matrices[index] = DAffine3::from_cols_array(&record.matrix);
        ensure!(self.matrices[index].is_finite(), Malformed, "its placement is not finite");
        self.follows_root_motion.set(index, record.follows_root_motion);
        Ok(())
    }

    fn spawn(&mut self, index: Index, _: &Baked) {
        self.clear(index);
    }

    fn try_reserve(&mut self, additional: usize) -> bool {
        self.matrices.try_reserve(additional).is_ok()
    }
}

/// # Placement
///
/// Besides the errors that it lists, each of these fails with `StaleInstance` if the instance has
/// been despawned.
impl Crowd {
    /// Moves an instance, and all that rides it. The placement can be any affine transform.
    ///
    /// # Errors
    /// `InvalidArgument` if the placement is not finite, or the instance is mounted.
    #[doc(alias = "set_transform")]
    pub fn set_placement(
        &mut self,
        instance: Instance,
        placement: impl Into<Affine>,
    ) -> Result<()> {
        let index = self.resolve_unmounted(instance)?;
        self.features.placements.set(index, checked("placement", placement.into())?);
        self.features.tilts.clear(index);
        Ok(())
    }

    /// [`set_placement`](Self::set_placement) for each instance, as a [bulk call](Self#bulk-calls).
    pub fn set_placement_bulk<P>(&mut self, instances: &[Instance], placements: &[P]) -> Result<()>
    where
        P: Into<Affine> + Copy + Sync,
    {
        check_lengths(instances, placements, "placements")?;
        self.find_targets(instances.len(), |crowd, entry| {
            let index = crowd.resolve_unmounted(instances[entry])?;
            checked("placement", placements[entry].into()).map(|_| Some(index))
        })?;
        let column = &mut self.features.placements.matrices[..];
        parallel::for_each_target(column, &self.targets.0, CHANGES_PER_JOB, |column, at, entry| {
            column[at] = placements[entry].into().widen();
        });
        if !self.features.tilts.is_empty() {
            instances.iter().for_each(|it| self.features.tilts.clear(it.index));
        }
        Ok(())
    }

    /// [`set_placement`](Self::set_placement) in the `f64` that a crowd stores: three axes, and
    /// then a translation.
    ///
    /// ```
    /// # let horse = cavalcade::load("data/horse.glb")?.bake()?;
    /// let mut crowd = cavalcade::Crowd::new();
    /// let steed = crowd.spawn(&horse, cavalcade::Affine::IDENTITY)?;
    /// let mut placement = crowd.placement_f64(steed)?;
    /// placement[9] = 6_378_137.001;
    /// crowd.set_placement_f64(steed, placement)?;
    /// assert_eq!(crowd.placement_f64(steed)?[9], 6_378_137.001);
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// `InvalidArgument` if the instance is mounted, or a number is not finite as the `f32` that
    /// poses are computed in.
    pub fn set_placement_f64(&mut self, instance: Instance, placement: [f64; 12]) -> Result<()> {
        let index = self.resolve_unmounted(instance)?;
        let placement = DAffine3::from_cols_array(&placement);
        checked("placement", Affine::narrow(&placement))?;
        self.features.placements.set(index, placement);
        self.features.tilts.clear(index);
        Ok(())
    }

    /// Sets whether [`advance`](Self::advance) moves an instance by its root motion. By default it
    /// does not. A mounted instance stays on its socket either way.
    #[doc(alias = "apply_root_motion")]
    pub fn set_follows_root_motion(&mut self, instance: Instance, follow: bool) -> Result<()> {
        let index = self.registry.resolve(instance)?;
        self.features.placements.follows_root_motion.set(index, follow);
        Ok(())
    }

    /// Whether an instance [follows](Self::set_follows_root_motion) its root motion.
    pub fn follows_root_motion(&self, instance: Instance) -> Result<bool> {
        Ok(self.features.placements.follows_root_motion(self.registry.resolve(instance)?))
    }

    /// In the world, or for a rider from its socket.
    #[inline(always)]
    pub(crate) fn stored_placement(&self, index: Index) -> &DAffine3 {
        self.features.placements.get(index)
    }

    pub(super) fn follow_root_motion(&mut self) {
        let (matrices, follows) = self.features.placements.columns_mut();
        let players = &self.features.base.players;
        parallel::for_each_chunk((follows, matrices), FOLLOWERS_PER_JOB, |first, chunk| {
            let (follows, matrices) = chunk;
            for (at, placement) in matrices.iter_mut().enumerate().take(follows.len()) {
                let index = Index::new(first + at);
                if follows[at] && !players.is_still(index) && self.mounts.host_of(index).is_none() {
                    let character = self.registry.baked(index);
                    if let Some(up) = character.up {
                        players.last_travel(index, character).carry(placement, up);
                    }
                }
            }
        });
    }

    #[inline]
    pub(super) fn resolve_unmounted(&self, instance: Instance) -> Result<Index> {
        let index = self.registry.resolve(instance)?;
        ensure!(
            self.mounts.host_of(index).is_none(),
            InvalidArgument,
            "{instance:?} is mounted; dismount it, or mount it again with another offset"
        );
        Ok(index)
    }
}

#[inline]
pub(super) fn checked(what: &str, transform: Affine) -> Result<DAffine3> {
    ensure!(transform.is_finite(), InvalidArgument, "the {what} is not finite: {transform:?}");
    Ok(transform.widen())
}
