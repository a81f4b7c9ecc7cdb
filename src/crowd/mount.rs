//! Putting instances on one another's bones.

use std::iter::successors;

use super::{Crowd, Index, Instance, Slot, checked};
use crate::error::ensure;
use crate::rig::Seat;
use crate::{Affine, BoneId, Result};

/// Where a rider sits on its host. With column vectors, a bone of the rider is at
///
/// ```text
/// host's placement · mount bone · offset · rider's bone
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Mount {
    bone: BoneId,
    offset: Affine,
    inherit_scale: bool,
}

impl Mount {
    /// On this bone of the host, with no offset.
    pub fn on(bone: BoneId) -> Self {
        Self { bone, offset: Affine::IDENTITY, inherit_scale: true }
    }

    /// Sets the rider's own transform, in the space of the mount bone.
    pub fn offset(self, offset: impl Into<Affine>) -> Self {
        Self { offset: offset.into(), ..self }
    }

    /// With `false`, takes the bone's position and rotation without its scale, its mirroring or
    /// its ancestors'. Exporters often leave a scale of 100 on every bone. A scale in the host's
    /// placement still applies.
    pub fn inherit_scale(self, inherit_scale: bool) -> Self {
        Self { inherit_scale, ..self }
    }
}

impl Crowd {
    /// Puts `rider`, with all that rides it, on a bone of `host`. If it is mounted already it
    /// moves, which is also how to change an offset, and is cheap enough to do every frame.
    ///
    /// ```
    /// use cavalcade::{Affine, Crowd, Mount};
    ///
    /// let horse = cavalcade::load("data/horse.glb")?.bake()?;
    /// let knight = cavalcade::load("data/rider.glb")?.bake()?;
    /// let mut crowd = Crowd::new();
    /// let steed = crowd.spawn(&horse, Affine::IDENTITY)?;
    /// let rider = crowd.spawn(&knight, Affine::IDENTITY)?;
    ///
    /// let saddle = horse.bone("Saddle")?;
    /// crowd.mount(rider, steed, Mount::on(saddle))?;
    /// assert_eq!(crowd.placement(rider)?, crowd.bone(steed, saddle)?);
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a handle is stale, the bone is not the host's, the offset is not finite, or `host` is
    /// `rider` or rides it.
    pub fn mount(&mut self, rider: Instance, host: Instance, mount: Mount) -> Result<()> {
        let (upper, lower) = (self.resolve(rider)?, self.resolve(host)?);
        let bone = mount.bone.within(self.baked(lower))? as u32;
        let offset = checked("offset", mount.offset)?;
        ensure!(
            self.down_from(lower).all(|below| below != upper),
            MountCycle,
            "mounting {rider:?} on {host:?} would make it ride itself"
        );
        let seat = Seat { bone, inherit_scale: mount.inherit_scale };
        if (self.slots[upper].host, self.slots[upper].seat) != (Some(lower), seat) {
            self.detach(upper);
            self.attach(upper, lower, seat);
        }
        self.placements[upper] = offset;
        Ok(())
    }

    /// Takes `rider` off its host, if it has one. It stays where it is in the world, and keeps its
    /// clocks and its own riders.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn dismount(&mut self, rider: Instance) -> Result<()> {
        self.resolve(rider).map(|index| self.set_down(index))
    }

    /// The instance and bone that `rider` is mounted on.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn host(&self, rider: Instance) -> Result<Option<(Instance, BoneId)>> {
        let Slot { host, seat, .. } = self.slots[self.resolve(rider)?];
        let bone = |host| BoneId { character: self.baked(host).serial, index: seat.bone };
        Ok(host.map(|host| (self.instance(host), bone(host))))
    }

    /// The instances mounted directly on `host`, in the order of their bones.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn riders(&self, host: Instance) -> Result<impl Iterator<Item = Instance>> {
        Ok(riders(&self.slots, self.resolve(host)?).map(|rider| self.instance(rider)))
    }

    /// `index`, its host, and so on down to the instance that stands on the ground.
    #[inline]
    pub(crate) fn down_from(&self, index: Index) -> impl Iterator<Item = Index> {
        successors(Some(index), |&rider| self.slots[rider].host)
    }

    /// The last of [`down_from`](Self::down_from).
    #[inline]
    pub(crate) fn root(&self, mut index: Index) -> Index {
        while let Some(host) = self.slots[index].host {
            index = host;
        }
        index
    }

    /// `root` and all that rides it, in the order of their parts in its rig.
    #[inline]
    pub(crate) fn group(&self, root: Index) -> impl Iterator<Item = Index> {
        successors(Some(root), move |&member| {
            self.slots[member].first_rider.or_else(|| {
                let mut within = self.down_from(member).take_while(|&below| below != root);
                within.find_map(|below| self.slots[below].next_rider)
            })
        })
    }

    pub(super) fn set_down(&mut self, rider: Index) {
        self.placements[rider] = self.world_placement(rider);
        self.detach(rider);
    }

    pub(super) fn attach(&mut self, rider: Index, host: Index, seat: Seat) {
        self.slots[rider].seat = seat;
        self.link(rider, host);
        self.reshape(host);
    }

    fn detach(&mut self, rider: Index) {
        if let Some(host) = self.slots[rider].host {
            self.unlink(rider, host);
            self.reshape(host);
        }
    }

    /// Gives `index`, whose riders have changed, and everything under it, their new rigs.
    fn reshape(&mut self, mut index: Index) {
        loop {
            let Slot { rig, host, nested, .. } = self.slots[index];
            let character = self.character_at(index).clone();
            let shape = riders(&self.slots, index)
                .map(|rider| (self.slots[rider].seat, self.slots[rider].rig));
            self.slots[index].rig = self.rigs.acquire(&character, shape);
            self.rigs.release(rig);
            let Some(host) = host else { return };
            // Its new rig may sort it elsewhere among its host's riders.
            self.unlink(index, host);
            self.link(index, host);
            self.slots[index].nested = nested;
            index = host;
        }
    }

    fn link(&mut self, rider: Index, host: Index) {
        let order = |index: Index| (self.slots[index].seat, self.slots[index].rig);
        let before =
            riders(&self.slots, host).take_while(|&other| order(other) <= order(rider)).last();
        self.slots[rider].next_rider = self.link_after(before, host).replace(rider);
        self.slots[rider].host = Some(host);
    }

    pub(super) fn unlink(&mut self, rider: Index, host: Index) {
        let before = riders(&self.slots, host).take_while(|&other| other != rider).last();
        *self.link_after(before, host) = self.slots[rider].next_rider.take();
        (self.slots[rider].host, self.slots[rider].nested) = (None, false);
    }

    /// The link in `host`'s list of riders that follows `rider`, or with `None` its first.
    fn link_after(&mut self, rider: Option<Index>, host: Index) -> &mut Option<Index> {
        match rider {
            Some(rider) => &mut self.slots[rider].next_rider,
            None => &mut self.slots[host].first_rider,
        }
    }
}

fn riders(slots: &[Slot], host: Index) -> impl Iterator<Item = Index> + Clone {
    successors(slots[host.get()].first_rider, |rider| slots[rider.get()].next_rider)
}
