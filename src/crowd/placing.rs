//! Saying where instances stand.

use glam::DAffine3;

use super::{Crowd, Instance, checked};
use crate::support::error::ensure;
use crate::support::store::Index;
use crate::{Affine, Result};

impl Crowd {
    /// Moves an instance, and all that rides it. Any affine transform will do.
    ///
    /// # Errors
    /// If the handle is stale, the placement is not finite, or the instance is mounted.
    pub fn set_placement(
        &mut self,
        instance: Instance,
        placement: impl Into<Affine>,
    ) -> Result<()> {
        let (index, placement) = self.check_move(instance, placement.into())?;
        self.placements[index] = placement;
        Ok(())
    }

    /// [`set_placement`](Self::set_placement) in the `f64` that a crowd keeps: three axes, and then
    /// a translation.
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
    /// As for that, or if a number is too large for `f32`, which poses are in.
    pub fn set_placement_f64(&mut self, instance: Instance, placement: [f64; 12]) -> Result<()> {
        let placement = DAffine3::from_cols_array(&placement);
        let (index, _) = self.check_move(instance, Affine::narrow(&placement))?;
        self.placements[index] = placement;
        Ok(())
    }

    /// [`placement`](Self::placement) in `f64`: three axes, and then a translation.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn placement_f64(&self, instance: Instance) -> Result<[f64; 12]> {
        self.resolve(instance).map(|index| self.world_placement(index).to_cols_array())
    }

    #[inline]
    pub(super) fn check_move(
        &self,
        instance: Instance,
        placement: Affine,
    ) -> Result<(Index, DAffine3)> {
        let index = self.resolve(instance)?;
        ensure!(
            self.host_of(index).is_none(),
            InvalidArgument,
            "{instance:?} is mounted; dismount it, or mount it again with another offset"
        );
        Ok((index, checked("placement", placement)?))
    }
}
