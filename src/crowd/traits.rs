//! The settings that make one instance move differently from the next.

use xxhash_rust::xxh3::xxh3_64;

use super::bulk::check_lengths;
use super::feature::{Feature, Remap};
use super::{Crowd, Instance};
use crate::Result;
use crate::character::Baked;
use crate::playback::{MAX_SPEED, PlayerTraits, check_range, check_stride, random_fraction};
use crate::support::store::{Index, Sparse, clone_reusing_memory};
use crate::support::wire::crowd as record;

#[derive(Debug, Default)]
pub(super) struct Traits {
    by_instance: Sparse<record::Traits>,
}

clone_reusing_memory!(Traits { by_instance });

impl Traits {
    #[inline(always)]
    pub fn stride(&self, index: Index) -> f32 {
        self.by_instance.value(index).stride.unwrap_or(1.0)
    }

    #[inline(always)]
    pub fn turn_rate(&self, index: Index) -> Option<f64> {
        self.by_instance.get(index)?.turn_rate.map(f64::from)
    }
}

impl Feature for Traits {
    type Record = record::Traits;
    type Cache = ();

    fn may_change_poses(&self) -> bool {
        false
    }

    fn clear(&mut self, index: Index) {
        self.by_instance.reset(index);
    }

    fn save(&self, index: Index, _: &Baked) -> Self::Record {
        self.by_instance.value(index)
    }

    fn load(&mut self, index: Index, record: &Self::Record, _: &Remap, (): &mut ()) -> Result<()> {
        record.stride.map(f64::from).map_or(Ok(()), check_stride)?;
        record.turn_rate.map(f64::from).map_or(Ok(()), check_turn_rate)?;
        self.by_instance.set(index, *record);
        Ok(())
    }
}

/// # An instance's own settings
///
/// These last until the instance is despawned, whatever it plays. Each call fails with
/// `StaleInstance` if the instance has been despawned, and with `InvalidArgument` if a number is out
/// of range.
impl Crowd {
    /// Sets the seed of an instance's random choices, such as a
    /// [`random_phase`](crate::Play::random_phase). The default comes from its handle, so it differs
    /// between instances and is the same in every run. A state machine reads it when it is started.
    pub fn set_seed(&mut self, instance: Instance, seed: u64) -> Result<()> {
        let index = self.registry.resolve(instance)?;
        self.features.traits.by_instance.entry(index).seed = Some(seed);
        Ok(())
    }

    /// An instance's [seed](Self::set_seed).
    pub fn seed(&self, instance: Instance) -> Result<u64> {
        self.registry.resolve(instance).map(|index| self.seed_at(index))
    }

    /// Has the [gaits](crate::Gait) of an instance's base layer take steps that are `factor` times
    /// their usual length, at the same velocity. It is from 1/8 to 4, and the default is 1.
    ///
    /// Short steps are quicker, and are blended from the gait's slower clips. Long ones come from its
    /// faster clips, so above about 1.2 a walk takes on some of the run. No step is longer than those
    /// of the fastest clips, or in a gait with no idle shorter than those of the slowest.
    ///
    /// ```
    /// use cavalcade::{Affine, Crowd, Gait, Play};
    ///
    /// let mut knight = cavalcade::load("data/rider.glb")?;
    /// knight.make_gait(&["Idle", "Walk"])?;
    /// let knight = knight.bake()?;
    /// let mut crowd = Crowd::new();
    /// let veteran = crowd.spawn(&knight, Affine::IDENTITY)?;
    /// crowd.set_stride(veteran, 0.6)?;
    /// crowd.play(veteran, Play::gait(&Gait::named(&knight, &["Idle", "Walk"])?, 0.9))?;
    /// crowd.advance(10.0)?;
    /// assert!((crowd.root_motion(veteran)?.translation()[2] - 9.0).abs() < 0.01);
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    #[doc(alias("stride warping", "step length", "cadence"))]
    pub fn set_stride(&mut self, instance: Instance, factor: f32) -> Result<()> {
        let index = self.registry.resolve(instance)?;
        check_stride(factor.into())?;
        self.features.traits.by_instance.entry(index).stride = Some(factor);
        self.features.base.players.set_machine_stride(index, factor);
        self.apply_stride(index, factor);
        Ok(())
    }

    /// [`set_stride`](Self::set_stride) for each instance, as a [bulk call](Self#bulk-calls).
    pub fn set_stride_bulk(&mut self, instances: &[Instance], factors: &[f32]) -> Result<()> {
        check_lengths(instances, factors, "factors")?;
        self.check_then_change(
            instances,
            |crowd, it, entry| crowd.registry.resolve(it).and(check_stride(factors[entry].into())),
            |crowd, it, entry| crowd.set_stride(it, factors[entry]),
        )
    }

    /// An instance's [stride factor](Self::set_stride).
    pub fn stride(&self, instance: Instance) -> Result<f32> {
        self.registry.resolve(instance).map(|index| self.features.traits.stride(index))
    }

    /// Sets how fast [`walk_to`](Self::walk_to) may turn an instance, from 0 to 10⁶ radians a second.
    /// By default a body on two legs turns at up to 4 towards its velocity, and 8 towards a heading.
    /// One on more legs turns at up to 1.5.
    pub fn set_turn_rate(&mut self, instance: Instance, radians_per_second: f32) -> Result<()> {
        let index = self.registry.resolve(instance)?;
        check_turn_rate(radians_per_second.into())?;
        self.features.traits.by_instance.entry(index).turn_rate = Some(radians_per_second);
        Ok(())
    }

    /// [`set_turn_rate`](Self::set_turn_rate) for each instance, as a [bulk call](Self#bulk-calls).
    pub fn set_turn_rate_bulk(&mut self, instances: &[Instance], rates: &[f32]) -> Result<()> {
        check_lengths(instances, rates, "rates")?;
        self.check_then_change(
            instances,
            |crowd, it, entry| crowd.registry.resolve(it).and(check_turn_rate(rates[entry].into())),
            |crowd, it, entry| crowd.set_turn_rate(it, rates[entry]),
        )
    }

    pub(super) fn seed_at(&self, index: Index) -> u64 {
        let given = self.features.traits.by_instance.value(index).seed;
        given.unwrap_or_else(|| self.registry.instance(index).to_bits())
    }

    pub(super) fn player_traits(&self, index: Index, is_base: bool) -> PlayerTraits {
        let random_phase = random_fraction(xxh3_64(&self.seed_at(index).to_le_bytes()));
        let stride = if is_base { self.features.traits.stride(index) } else { 1.0 };
        PlayerTraits { stride, random_phase }
    }
}

fn check_turn_rate(rate: f64) -> Result<()> {
    check_range("turn rate", rate, 0.0, MAX_SPEED)
}
