//! Putting instances on one another's bones.

use std::iter::successors;

use glam::DAffine3;

use super::{Crowd, Instance, Mount};
use crate::pose::rig::{RigId, Socket};
use crate::support::error::ensure;
use crate::support::store::{Index, Paged};
use crate::{BoneId, Character, Result};

/// An instance's place in a tree of mounts.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Links {
    pub host: Option<Index>,
    pub socket: Socket,
    /// Riders are listed in the order of their parts in the rig.
    pub first_rider: Option<Index>,
    next_rider: Option<Index>,
    /// It was spawned with its host, and has not left it.
    pub nested: bool,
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
    /// If a handle is stale, the bone is not the host's, the offset is not finite or would have to
    /// undo a scale of zero, or `host` is `rider` or rides it.
    pub fn mount(&mut self, rider: Instance, host: Instance, mount: Mount) -> Result<()> {
        let (socket, offset) = self.check_mount(rider, host, &mount)?;
        let (upper, lower) = (rider.index, host.index);
        let so_far = self.links.value(upper);
        if so_far.host != Some(lower) {
            self.remove_pins(upper);
            self.footings.forget(upper);
            self.forget_walk(upper);
        }
        if (so_far.host, so_far.socket) != (Some(lower), socket) {
            self.detach(upper);
            self.attach(upper, lower, socket);
        }
        self.placements[upper] = offset;
        Ok(())
    }

    /// Gives the seat and the offset that `mount` comes to.
    pub(super) fn check_mount(
        &self,
        rider: Instance,
        host: Instance,
        mount: &Mount,
    ) -> Result<(Socket, DAffine3)> {
        let (upper, lower) = (self.resolve(rider)?, self.resolve(host)?);
        let bone = mount.bone.index_in(self.baked(lower))? as u32;
        let socket = Socket { bone, inherit_scale: mount.inherit_scale };
        let offset = self.offset_for(upper, lower, socket, mount)?;
        ensure!(
            self.down_from(lower).all(|below| below != upper),
            MountCycle,
            "mounting {rider:?} on {host:?} would make it ride itself"
        );
        Ok((socket, offset))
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
        let Links { host, socket, .. } = self.links.value(self.resolve(rider)?);
        Ok(host.map(|host| (self.instance(host), self.baked(host).bone_id(socket.bone))))
    }

    /// The instances mounted directly on `host`, in the order of their bones, and then of mounting.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn riders(&self, host: Instance) -> Result<impl Iterator<Item = Instance>> {
        Ok(riders(&self.links, self.resolve(host)?).map(|rider| self.instance(rider)))
    }

    #[inline]
    pub(crate) fn riders_of(&self, host: Index) -> impl Iterator<Item = Index> {
        riders(&self.links, host)
    }

    #[inline(always)]
    pub(crate) fn host_of(&self, index: Index) -> Option<Index> {
        self.links.get(index)?.host
    }

    #[inline]
    pub(crate) fn socket_of(&self, rider: Index) -> Socket {
        self.links.value(rider).socket
    }

    /// Whether an instance neither rides nor carries another.
    #[inline(always)]
    pub(crate) fn is_alone(&self, index: Index) -> bool {
        self.links
            .get(index)
            .is_none_or(|links| links.host.is_none() && links.first_rider.is_none())
    }

    /// `index`, its host, and so on down to the instance that stands on the ground.
    #[inline]
    pub(crate) fn down_from(&self, index: Index) -> impl Iterator<Item = Index> {
        successors(Some(index), |&rider| self.host_of(rider))
    }

    /// `root` and all that rides it, in the order of their parts in its rig.
    #[inline]
    pub(crate) fn group(&self, root: Index) -> impl Iterator<Item = Index> {
        successors(Some(root), move |&member| {
            self.links.value(member).first_rider.or_else(|| {
                let mut within = self.down_from(member).take_while(|&below| below != root);
                within.find_map(|below| self.links.value(below).next_rider)
            })
        })
    }

    pub(super) fn set_down(&mut self, rider: Index) {
        self.placements[rider] = self.world_placement(rider);
        self.detach(rider);
        self.remove_pins(rider);
    }

    /// Gives an instance that has no riders all of them at once, each with its seat and whether it
    /// is nested. Its rig is then out of date.
    pub(super) fn seat_all(&mut self, host: Index, mut riders: Vec<(Index, Socket, bool)>) {
        riders.sort_by_key(|&(_, socket, _)| socket);
        for (rider, socket, nested) in riders.into_iter().rev() {
            let next_rider = self.links_mut(host).first_rider.replace(rider);
            let links = self.links_mut(rider);
            *links = Links { host: Some(host), socket, next_rider, nested, ..*links };
        }
    }

    /// Takes a use of the rig for an instance with the riders that it has now.
    pub(super) fn acquire_rig(
        &mut self,
        index: Index,
        character: &Character,
        former: Option<RigId>,
    ) -> RigId {
        let shape = riders(&self.links, index)
            .map(|rider| (self.links.value(rider).socket, self.slots[rider].rig));
        self.rigs.acquire(character, shape, former)
    }

    fn attach(&mut self, rider: Index, host: Index, socket: Socket) {
        self.links_mut(rider).socket = socket;
        self.link(rider, host);
        self.reshape(host);
    }

    fn detach(&mut self, rider: Index) {
        if let Some(host) = self.host_of(rider) {
            self.unlink(rider, host);
            self.reshape(host);
        }
    }

    /// Gives `index`, whose riders have changed, and everything under it, their new rigs.
    pub(super) fn reshape(&mut self, index: Index) {
        let mut next = Some(index);
        while let Some(index) = next {
            self.refit_rig(index, &self.character_at(index).clone());
            next = self.host_of(index);
        }
    }

    /// Gives an instance the rig for `character` and the riders that it has now.
    pub(super) fn refit_rig(&mut self, index: Index, character: &Character) {
        let former = self.rig_of(index);
        let is_kin = self.character_at(index) == character;
        self.slots[index].rig = self.acquire_rig(index, character, is_kin.then_some(former));
        self.rigs.release(former);
    }

    /// Riders of one seat stay in the order of mounting. That is state, where a rig's id is not.
    fn link(&mut self, rider: Index, host: Index) {
        let order = |index: Index| self.socket_of(index);
        let before =
            riders(&self.links, host).take_while(|&other| order(other) <= order(rider)).last();
        let next_rider = self.link_after(before, host).replace(rider);
        let links = self.links_mut(rider);
        links.next_rider = next_rider;
        links.host = Some(host);
    }

    pub(super) fn unlink(&mut self, rider: Index, host: Index) {
        let before = riders(&self.links, host).take_while(|&other| other != rider).last();
        let links = self.links_mut(rider);
        links.host = None;
        links.nested = false;
        *self.link_after(before, host) = links.next_rider.take();
    }

    /// The link in `host`'s list of riders that follows `rider`, or with `None` its first.
    fn link_after(&mut self, rider: Option<Index>, host: Index) -> &mut Option<Index> {
        match rider {
            Some(rider) => &mut self.links_mut(rider).next_rider,
            None => &mut self.links_mut(host).first_rider,
        }
    }

    fn links_mut(&mut self, index: Index) -> &mut Links {
        self.links.entry(index)
    }
}

fn riders(links: &Paged<Links>, host: Index) -> impl Iterator<Item = Index> + Clone {
    successors(links.value(host).first_rider, |&rider| links.value(rider).next_rider)
}
