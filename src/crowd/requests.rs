//! What a host asks of many instances now and then, such as to play or to mount.
//!
//! These change pools and free lists, so they go one entry at a time. Each checks every entry
//! first, as the single call would, so that the single calls cannot then fail.

use rustc_hash::FxHashSet;

use super::bulk::{check_entries, check_lengths};
use super::{Crowd, Instance, Mount, checked};
use crate::support::error::ensure;
use crate::{Affine, Character, Layer, Play, Result, playback};

/// These are all or nothing, like the [other bulk calls](Self::set_placement_bulk), and give the
/// same bits as one call for each instance in turn. They are no faster than that.
///
/// ```
/// use cavalcade::{Affine, Crowd, Play};
///
/// let horse = cavalcade::load("data/horse.glb")?.bake()?;
/// let mut crowd = Crowd::new();
/// let herd = crowd.spawn_bulk(&horse, &[Affine::IDENTITY; 2])?;
/// let gallop = Play::new(horse.clip("Gallop")?).looping();
///
/// let before = crowd.checksum();
/// let plays = [(gallop, 1.0), (gallop.speed(f64::NAN), 1.0)];
/// assert!(crowd.blend_bulk(&herd, 0, &plays, 0.2).is_err());
/// assert_eq!(crowd.checksum(), before);
/// # Ok::<(), cavalcade::Error>(())
/// ```
impl Crowd {
    /// [`spawn`](Self::spawn) at each placement.
    ///
    /// # Errors
    /// If a placement is not finite, or there is no memory for so many.
    pub fn spawn_bulk<P>(
        &mut self,
        character: &Character,
        placements: &[P],
    ) -> Result<Vec<Instance>>
    where
        P: Into<Affine> + Copy + Sync,
    {
        check_entries(placements.len(), |entry| checked("placement", placements[entry].into()))?;
        let (count, mut spawned) = (placements.len(), Vec::new());
        let slots =
            count.saturating_mul(character.instance_count()).saturating_sub(self.free.len());
        let room = (self.placements.try_reserve(slots))
            .and_then(|()| self.leads.try_reserve(slots))
            .and_then(|()| self.travels.try_reserve(slots))
            .and_then(|()| self.slots.try_reserve(slots))
            .and_then(|()| spawned.try_reserve_exact(count));
        ensure!(room.is_ok(), OutOfMemory, "there is no memory for {count} more instances");
        for &placement in placements {
            spawned.push(self.spawn(character, placement)?);
        }
        Ok(spawned)
    }

    /// [`despawn`](Self::despawn) for each instance. One that has gone by its turn, because it is
    /// listed twice or was nested in an earlier one, is passed over.
    ///
    /// # Errors
    /// If a handle is stale to begin with.
    pub fn despawn_bulk(&mut self, instances: &[Instance]) -> Result<()> {
        check_entries(instances.len(), |entry| self.resolve(instances[entry]))?;
        for &instance in instances {
            if self.contains(instance) {
                self.despawn(instance)?;
            }
        }
        Ok(())
    }

    /// [`blend`](Self::blend) for the same layer of each instance. `plays` has equally many for
    /// each, one instance after another: one each to play or fade, and none to stop.
    ///
    /// # Errors
    /// If `plays` does not divide evenly, or as for the single call.
    pub fn blend_bulk(
        &mut self,
        instances: &[Instance],
        layer: u8,
        plays: &[(Play<'_>, f64)],
        seconds: f64,
    ) -> Result<()> {
        let plays_of = deal(instances, plays, "things to play")?;
        playback::check_duration("fade", seconds)?;
        self.in_turn(
            instances,
            |crowd, instance, entry| crowd.check_blend(instance.layer(layer), plays_of(entry)),
            |crowd, instance, entry| crowd.blend(instance.layer(layer), plays_of(entry), seconds),
        )
    }

    /// [`set_weights`](Self::set_weights) for the same layer of each instance. `weights` has equally
    /// many for each, one instance after another.
    ///
    /// # Errors
    /// If `weights` does not divide evenly, or as for the single call.
    pub fn set_weights_bulk(
        &mut self,
        instances: &[Instance],
        layer: u8,
        weights: &[f64],
    ) -> Result<()> {
        let weights_of = deal(instances, weights, "weights")?;
        self.in_turn(
            instances,
            |crowd, instance, entry| crowd.check_weights(instance.layer(layer), weights_of(entry)),
            |crowd, instance, entry| crowd.set_weights(instance.layer(layer), weights_of(entry)),
        )
    }

    /// [`set_speed`](Self::set_speed) for the same layer of each instance.
    ///
    /// # Errors
    /// If the lengths differ, or as for the single call.
    pub fn set_speed_bulk(
        &mut self,
        instances: &[Instance],
        layer: u8,
        speeds: &[f64],
    ) -> Result<()> {
        check_lengths(instances, speeds, "speeds")?;
        self.in_turn(
            instances,
            |crowd, instance, entry| crowd.check_speed(instance.layer(layer), speeds[entry]),
            |crowd, instance, entry| crowd.set_speed(instance.layer(layer), speeds[entry]),
        )
    }

    /// [`seek`](Self::seek) for the same layer of each instance.
    ///
    /// # Errors
    /// If the lengths differ, or as for the single call.
    pub fn seek_bulk(&mut self, instances: &[Instance], layer: u8, times: &[f64]) -> Result<()> {
        check_lengths(instances, times, "times")?;
        self.in_turn(
            instances,
            |crowd, instance, entry| crowd.check_seek(instance.layer(layer), times[entry]),
            |crowd, instance, entry| crowd.seek(instance.layer(layer), times[entry]),
        )
    }

    /// [`set_layer`](Self::set_layer) for the same layer of each instance.
    ///
    /// # Errors
    /// If the lengths differ, an instance is listed twice with both kinds of layer, or as for the
    /// single call.
    pub fn set_layer_bulk(
        &mut self,
        instances: &[Instance],
        layer: u8,
        settings: &[Layer<'_>],
    ) -> Result<()> {
        check_lengths(instances, settings, "layers")?;
        let set = |crowd: &mut Self, instance: Instance, entry: usize| {
            crowd.set_layer(instance.layer(layer), settings[entry])
        };
        if settings.iter().any(|it| it.is_additive() != settings[0].is_additive()) {
            return self.on_a_copy(instances, set);
        }
        self.in_turn(
            instances,
            |crowd, instance, entry| crowd.check_layer(instance.layer(layer), settings[entry]),
            set,
        )
    }

    /// [`remove_layer`](Self::remove_layer) for each instance that has the layer.
    ///
    /// # Errors
    /// If a handle is stale, or the number is 0.
    pub fn remove_layer_bulk(&mut self, instances: &[Instance], layer: u8) -> Result<()> {
        self.in_turn(
            instances,
            |crowd, instance, _| crowd.resolve(instance),
            // The base layer is refused at the first entry, before anything has changed.
            |crowd, instance, _| match crowd.resolve_layer(instance.layer(layer)) {
                Ok(_) => crowd.remove_layer(instance.layer(layer)),
                Err(_) => Ok(()),
            },
        )
    }

    /// [`set_character`](Self::set_character) for each instance.
    ///
    /// Whether it suits an instance is only known by trying. So for more than one, the call works on a
    /// copy of the crowd, and takes as long as that.
    ///
    /// # Errors
    /// As for the single call.
    pub fn set_character_bulk(
        &mut self,
        instances: &[Instance],
        character: &Character,
    ) -> Result<()> {
        let set = |crowd: &mut Self, instance, _| crowd.set_character(instance, character);
        match instances.len() {
            0 | 1 => self.change_each(instances, set),
            _ => self.on_a_copy(instances, set),
        }
    }

    /// [`mount`](Self::mount) for each rider, on the host at the same place in the list.
    ///
    /// If a rider is listed twice, or carries another entry's rider or host, the call works on a copy
    /// of the crowd, and so takes as long as that.
    ///
    /// # Errors
    /// If the lengths differ, or as for the single call.
    pub fn mount_bulk(
        &mut self,
        riders: &[Instance],
        hosts: &[Instance],
        mounts: &[Mount],
    ) -> Result<()> {
        check_lengths(riders, hosts, "hosts")?;
        check_lengths(riders, mounts, "mounts")?;
        check_entries(riders.len(), |entry| {
            self.resolve(riders[entry]).and(self.resolve(hosts[entry]))
        })?;
        let mount =
            |crowd: &mut Self, rider, entry| crowd.mount(rider, hosts[entry], mounts[entry]);
        if riders.len() > 1 && self.are_tangled(riders, hosts) {
            return self.on_a_copy(riders, mount);
        }
        self.in_turn(
            riders,
            |crowd, rider, entry| crowd.check_mount(rider, hosts[entry], &mounts[entry]),
            mount,
        )
    }

    /// Whether mounting one of `riders` would move another entry's rider or host.
    fn are_tangled(&self, riders: &[Instance], hosts: &[Instance]) -> bool {
        let moved = FxHashSet::from_iter(riders.iter().map(|rider| rider.index));
        let under_riders = riders.iter().flat_map(|rider| self.down_from(rider.index).skip(1));
        let hosts_and_under = hosts.iter().flat_map(|host| self.down_from(host.index));
        moved.len() < riders.len()
            || under_riders.chain(hosts_and_under).any(|index| moved.contains(&index))
    }

    /// For entries of which none can make another fail.
    fn in_turn<T>(
        &mut self,
        instances: &[Instance],
        check: impl Fn(&Self, Instance, usize) -> Result<T> + Sync,
        change: impl Fn(&mut Self, Instance, usize) -> Result<()>,
    ) -> Result<()> {
        check_entries(instances.len(), |entry| check(self, instances[entry], entry))?;
        self.change_each(instances, change)
    }

    /// For entries that can only be checked by making the changes before them.
    fn on_a_copy(
        &mut self,
        instances: &[Instance],
        change: impl Fn(&mut Self, Instance, usize) -> Result<()>,
    ) -> Result<()> {
        let mut copy = self.clone();
        copy.change_each(instances, change)?;
        *self = copy;
        Ok(())
    }

    fn change_each(
        &mut self,
        instances: &[Instance],
        change: impl Fn(&mut Self, Instance, usize) -> Result<()>,
    ) -> Result<()> {
        instances.iter().enumerate().try_for_each(|(entry, &instance)| {
            change(self, instance, entry).map_err(|error| error.about_entry(entry))
        })
    }
}

/// Deals `items` out evenly, and gives each entry's share.
fn deal<'a, T>(
    instances: &[Instance],
    items: &'a [T],
    what: &str,
) -> Result<impl Fn(usize) -> &'a [T] + use<'a, T>> {
    let (count, given) = (instances.len(), items.len());
    let each = given.checked_div(count).unwrap_or(0);
    ensure!(
        each * count == given,
        InvalidArgument,
        "{given} {what} do not divide evenly among {count} instances"
    );
    Ok(move |entry: usize| &items[entry * each..][..each])
}
