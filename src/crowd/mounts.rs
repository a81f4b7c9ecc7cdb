//! Attaching instances to one another's bones.

use std::iter::successors;

use glam::{DAffine3, DMat3};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::bulk::{check_entries, check_lengths};
use super::feature::Feature;
use super::placement::checked;
use super::{Crowd, Instance};
use crate::playback::ClipSample;
use crate::pose::kernel::prefetch;
use crate::pose::model::ModelPose;
use crate::pose::model::Wanted;
use crate::pose::rig::Socket;
use crate::support::digest::Digest;
use crate::support::error::ensure;
use crate::support::math::{Invert, max_stretch};
use crate::support::store::{Index, Paged, clone_reusing_memory};
use crate::{Affine, Axis, BoneId, Result};

/// How a rider is attached to a bone of its mount: the socket, and an offset from it. With column
/// vectors, a bone of the rider is at
///
/// ```text
/// mount's placement · socket bone · offset · rider's bone
/// ```
///
/// The socket bone is taken without its [unit scale](crate::Character::unit_scale). So a rider
/// keeps its own size on a body whose exporter put a scale of 100 above the skeleton.
#[doc(alias = "socket", alias = "attachment")]
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Mount {
    bone: BoneId,
    offset: Affine,
    inherit_scale: bool,
    fit: Fit,
}

/// What comes between the mount bone and the offset that was given.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Fit {
    Nothing,
    Upright,
    InPlace,
}

impl Mount {
    /// Attaches to this bone of the mount, with no offset.
    pub fn on(bone: BoneId) -> Self {
        Self { bone, offset: Affine::IDENTITY, inherit_scale: true, fit: Fit::Nothing }
    }

    /// Sets the rider's own transform, along the socket bone's axes and in the mount's units.
    pub fn offset(self, offset: impl Into<Affine>) -> Self {
        Self { offset: offset.into(), ..self }
    }

    /// With `false`, the rider takes only the bone's position and rotation. It then ignores any
    /// scale or mirroring of the bone and its ancestors, animated or at rest. A scale in the
    /// mount's placement still applies. The default is `true`.
    pub fn inherit_scale(self, inherit_scale: bool) -> Self {
        Self { inherit_scale, ..self }
    }

    /// Undoes the socket bone's own axes and scale. In the mount's rest pose, the rider is then at
    /// the bone, with the axes and scale of the mount as a whole. An [`offset`](Self::offset) is
    /// along those axes too.
    pub fn upright(self) -> Self {
        Self { fit: Fit::Upright, ..self }
    }

    /// Leaves the rider where it is in the world as it mounts, at its own size. This replaces
    /// [`upright`](Self::upright), and an [`offset`](Self::offset) is then in the rider's own
    /// space. Foot IK stops while the rider is mounted, so its hips and feet may move.
    pub fn in_place(self) -> Self {
        Self { fit: Fit::InPlace, ..self }
    }

    /// The socket bone.
    pub fn get_bone(&self) -> BoneId {
        self.bone
    }

    /// The [`offset`](Self::offset).
    pub fn get_offset(&self) -> Affine {
        self.offset
    }

    /// Whether the rider inherits the bone's [scale](Self::inherit_scale).
    pub fn inherits_scale(&self) -> bool {
        self.inherit_scale
    }
}

/// One instance's links in a tree of mounts.
#[derive(Clone, Copy, Debug, Default)]
struct Links {
    host: Option<Index>,
    socket: Socket,
    /// Stands for its offset, so that a frame can compare offsets without reading them.
    offset: Digest,
    /// Riders are listed by socket, and on one socket in the order of mounting.
    first_rider: Option<Index>,
    next_rider: Option<Index>,
    is_nested: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Rider {
    pub index: Index,
    pub socket: Socket,
    /// It was spawned with its mount, and has not left it.
    pub is_nested: bool,
}

/// Who rides whom. A *group* is an instance that rides nobody, and all that ride it.
#[derive(Debug, Default)]
pub(crate) struct Mounts {
    links: Paged<Links>,
    /// The most that any rider's offset has ever scaled it.
    pub max_offset_scale: f32,
}

clone_reusing_memory!(Mounts { links, max_offset_scale });

impl Mounts {
    #[inline(always)]
    pub fn host_of(&self, index: Index) -> Option<Index> {
        self.links.get(index)?.host
    }

    #[inline]
    pub fn socket_of(&self, rider: Index) -> Socket {
        self.links.value(rider).socket
    }

    /// The digest is equal for two riders only if their offsets are.
    #[inline(always)]
    pub fn socket_and_offset_of(&self, rider: Index) -> (Socket, Digest) {
        let Links { socket, offset, .. } = self.links.value(rider);
        (socket, offset)
    }

    #[inline(always)]
    pub fn prefetch(&self, index: Index) {
        prefetch(self.links.get(index));
    }

    /// Whether an instance neither rides nor carries another.
    #[inline(always)]
    pub fn is_alone(&self, index: Index) -> bool {
        self.links.get(index).is_none_or(|it| it.host.is_none() && it.first_rider.is_none())
    }

    #[inline]
    pub fn riders(&self, host: Index) -> impl Iterator<Item = Rider> + Clone {
        successors(self.first_rider(host), |rider| {
            Some(self.rider(self.links.value(rider.index).next_rider?))
        })
    }

    #[inline]
    pub fn first_rider(&self, host: Index) -> Option<Rider> {
        Some(self.rider(self.links.get(host)?.first_rider?))
    }

    #[inline]
    pub fn rider(&self, index: Index) -> Rider {
        let Links { socket, is_nested, .. } = self.links.value(index);
        Rider { index, socket, is_nested }
    }

    /// An instance's riders in the form that its rig is made from.
    pub(super) fn shape(&self, host: Index) -> impl Iterator<Item = (Socket, Index)> + Clone {
        self.riders(host).map(|rider| (rider.socket, rider.index))
    }

    /// `index`, its mount, and so on down to the root of its group.
    #[inline]
    pub fn down_from(&self, index: Index) -> impl Iterator<Item = Index> + Clone {
        successors(Some(index), |&rider| self.host_of(rider))
    }

    /// `root` and all that rides it, in the order of their parts in its rig.
    #[inline(always)]
    pub fn group(&self, root: Index) -> impl Iterator<Item = Index> {
        let mut next = Some(root);
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let member = next?;
                let (mut below, mut links) = (member, self.links.value(member));
                next = links.first_rider;
                while next.is_none() && below != root {
                    next = links.next_rider;
                    below = links.host.unwrap_or(root);
                    links = self.links.value(below);
                }
                Some(member)
            },
        )
    }

    /// Links several riders to an instance at once. One that it has already moves to the given
    /// socket, so give all of those. Its rig is then out of date.
    pub(super) fn set_riders(&mut self, host: Index, mut riders: Vec<Rider>) {
        riders.sort_by_key(|rider| rider.socket);
        let mut next_rider = None;
        for Rider { index, socket, is_nested } in riders.into_iter().rev() {
            let links = self.links.entry(index);
            *links = Links { host: Some(host), socket, next_rider, is_nested, ..*links };
            next_rider = Some(index);
            self.links.entry(host).first_rider = next_rider;
        }
    }

    pub(super) fn link(&mut self, host: Index, Rider { index, socket, is_nested }: Rider) {
        let before = self.riders(host).take_while(|other| other.socket <= socket).last();
        let next_rider = self.link_after(before, host).replace(index);
        let links = self.links.entry(index);
        *links = Links { host: Some(host), socket, next_rider, is_nested, ..*links };
    }

    fn unlink(&mut self, rider: Index) {
        let Some(host) = self.host_of(rider) else { return };
        let before = self.riders(host).take_while(|other| other.index != rider).last();
        let links = self.links.entry(rider);
        let former =
            std::mem::replace(links, Links { first_rider: links.first_rider, ..Links::default() });
        *self.link_after(before, host) = former.next_rider;
    }

    /// The link in `host`'s list of riders that follows `rider`, or with `None` the first.
    fn link_after(&mut self, rider: Option<Rider>, host: Index) -> &mut Option<Index> {
        match rider {
            Some(rider) => &mut self.links.entry(rider.index).next_rider,
            None => &mut self.links.entry(host).first_rider,
        }
    }
}

/// # Mounts
///
/// Besides the errors that it lists, each of these fails with `StaleInstance` if an instance has
/// been despawned.
impl Crowd {
    /// Attaches `rider`, with all that rides it, to a bone of `host`. If the rider is mounted already,
    /// it moves. That is also how to change an offset, and is cheap enough to do on every frame.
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
    /// `WrongCharacter` if the bone is not one of `host`'s. `InvalidArgument` if the offset is not
    /// finite, or would have to undo a scale of zero. `MountCycle` if `host` is `rider` or rides it.
    #[doc(alias = "attach")]
    pub fn mount(&mut self, rider: Instance, host: Instance, mount: Mount) -> Result<()> {
        let (socket, offset) = self.check_mount(rider, host, &mount)?;
        let (index, former) = (rider.index, self.mounts.host_of(rider.index));
        if former != Some(host.index) {
            self.features.change_mount(index);
        }
        if (former, self.mounts.socket_of(index)) != (Some(host.index), socket) {
            self.mounts.unlink(index);
            self.refit_rigs_down_from(former);
            self.mounts.link(host.index, Rider { index, socket, is_nested: false });
            self.refit_rigs_down_from(Some(host.index));
        }
        self.set_offset(index, offset);
        self.refresh_grips_down_from(former.filter(|&it| it != host.index));
        self.refresh_grips_down_from(Some(host.index));
        Ok(())
    }

    /// The only way to move a rider.
    pub(super) fn set_offset(&mut self, rider: Index, offset: DAffine3) {
        self.features.placements.set(rider, offset);
        self.mounts.max_offset_scale =
            self.mounts.max_offset_scale.max(max_stretch(offset.matrix3) as f32);
        self.mounts.links.entry(rider).offset =
            Digest::default().and_all(offset.to_cols_array().map(f64::to_bits));
    }

    /// [`mount`](Self::mount) for each rider, on the entry of `hosts` at the same index, as a
    /// [bulk call](Self#bulk-calls).
    ///
    /// If a rider is listed twice, or carries another entry's rider or mount, the call works on a
    /// copy of the whole crowd. It then takes as long as a clone.
    pub fn mount_bulk(
        &mut self,
        riders: &[Instance],
        hosts: &[Instance],
        mounts: &[Mount],
    ) -> Result<()> {
        check_lengths(riders, hosts, "hosts")?;
        check_lengths(riders, mounts, "mounts")?;
        check_entries(riders.len(), |entry| {
            self.registry.resolve(riders[entry]).and(self.registry.resolve(hosts[entry]))
        })?;
        let mount =
            |crowd: &mut Self, rider, entry| crowd.mount(rider, hosts[entry], mounts[entry]);
        if riders.len() > 1 && self.do_entries_interact(riders, hosts) {
            return self.change_a_copy(riders, mount);
        }
        let check =
            |crowd: &Self, rider, entry| crowd.check_mount(rider, hosts[entry], &mounts[entry]);
        self.check_then_change(riders, check, mount)
    }

    /// Whether mounting one of `riders` would move another entry's rider or mount.
    fn do_entries_interact(&self, riders: &[Instance], hosts: &[Instance]) -> bool {
        let moved = FxHashSet::from_iter(riders.iter().map(|rider| rider.index));
        let under_riders =
            riders.iter().flat_map(|rider| self.mounts.down_from(rider.index).skip(1));
        let hosts_and_under = hosts.iter().flat_map(|host| self.mounts.down_from(host.index));
        moved.len() < riders.len()
            || under_riders.chain(hosts_and_under).any(|index| moved.contains(&index))
    }

    /// Returns the socket, and the offset to store.
    fn check_mount(
        &self,
        rider: Instance,
        host: Instance,
        mount: &Mount,
    ) -> Result<(Socket, DAffine3)> {
        let upper = self.registry.resolve(rider)?;
        let lower = self.registry.resolve_with(host, mount.bone)?;
        let (character, given) = (self.registry.baked(lower), checked("offset", mount.offset)?);
        let socket = Socket { bone: mount.bone.index, inherit_scale: mount.inherit_scale };
        let offset = match (mount.fit, socket.unit_scale(character)) {
            (Fit::Nothing, 1.0) => given,
            (Fit::Nothing, unit_scale) => scaled(DAffine3::IDENTITY, unit_scale.recip()) * given,
            (Fit::Upright, _) => {
                let (rest, bone) = ([ClipSample::at_rest(character)], socket.bone as usize);
                let at_rest =
                    ModelPose::of_mix(character, &rest, bone, |it| it.socket(socket).lane(0));
                DAffine3::from_mat3(at_rest.matrix3.inverse_or_nan()) * given
            }
            (Fit::InPlace, _) => {
                let socket = self.with_world_pose(
                    lower,
                    0.0,
                    Wanted::Bones(&[socket.bone as usize]),
                    |it| it.socket(socket).lane(0),
                );
                socket.inverse_or_nan() * self.world_placement(upper) * given
            }
        };
        ensure!(
            Affine::narrow(&offset).is_finite(),
            InvalidArgument,
            "bone \"{}\" or its character is scaled to nothing, which no offset can undo",
            character.bones[socket.bone as usize].name()
        );
        ensure!(
            self.mounts.down_from(lower).all(|below| below != upper),
            MountCycle,
            "mounting {rider:?} on {host:?} would make it ride itself"
        );
        Ok((socket, offset))
    }

    /// Takes `rider` off its mount, if it has one. It stays where it is in the world, and keeps its
    /// playback and its own riders.
    #[doc(alias = "detach")]
    pub fn dismount(&mut self, rider: Instance) -> Result<()> {
        self.registry.resolve(rider).map(|index| self.dismount_at(index))
    }

    /// [Dismounts](Self::dismount) an instance if it is mounted, and turns it about its origin to
    /// stand along the world's `up` axis. It keeps its size, its heading and its position, so it is
    /// still at the height of the socket.
    pub fn dismount_upright(&mut self, instance: Instance, up: Axis) -> Result<()> {
        let index = self.registry.resolve(instance)?;
        self.dismount_at(index);
        let turn = self.turn_onto(index, up.vector(), up.vector());
        self.features.placements.turn(index, DMat3::from_quat(turn));
        self.features.tilts.clear(index);
        Ok(())
    }

    /// The instance and the bone that `rider` is mounted on.
    #[doc(alias = "parent")]
    pub fn host(&self, rider: Instance) -> Result<Option<(Instance, BoneId)>> {
        let index = self.registry.resolve(rider)?;
        Ok(self.bone_of_host(index, self.mounts.socket_of(index).bone))
    }

    /// The handles of a rider's mount, and of that mount's `bone`.
    pub(super) fn bone_of_host(&self, rider: Index, bone: u32) -> Option<(Instance, BoneId)> {
        let host = self.mounts.host_of(rider)?;
        Some((self.registry.instance(host), self.registry.baked(host).bone_id(bone)))
    }

    /// The instances that are mounted directly on `host`, in the order of their bones, and on one
    /// bone in the order of mounting. The iterator does not borrow the crowd.
    pub fn riders(&self, host: Instance) -> Result<impl Iterator<Item = Instance> + use<>> {
        let riders = self.mounts.riders(self.registry.resolve(host)?);
        let instances = riders.map(|it| self.registry.instance(it.index));
        Ok(SmallVec::<[_; 8]>::from_iter(instances).into_iter())
    }

    /// How a rider is attached to its [`host`](Self::host), in the form that [`mount`](Self::mount)
    /// takes. The offset includes the result of [`Mount::upright`] or [`Mount::in_place`].
    pub fn mount_of(&self, rider: Instance) -> Result<Option<Mount>> {
        let index = self.registry.resolve(rider)?;
        Ok(self.mounts.host_of(index).map(|host| {
            let (socket, character) = (self.mounts.socket_of(index), self.registry.baked(host));
            let offset = scaled(*self.features.placements.get(index), socket.unit_scale(character));
            Mount::on(character.bone_id(socket.bone))
                .offset(Affine::narrow(&offset))
                .inherit_scale(socket.inherit_scale)
        }))
    }

    pub(super) fn dismount_at(&mut self, rider: Index) {
        if let Some(host) = self.mounts.host_of(rider) {
            self.unlink_in_place(rider);
            self.refit_rigs_down_from(Some(host));
        }
    }

    /// Dismounts a rider, and leaves the rig of its mount out of date.
    pub(super) fn unlink_in_place(&mut self, rider: Index) {
        let (placement, host) = (self.world_placement(rider), self.mounts.host_of(rider));
        self.features.placements.set(rider, placement);
        self.mounts.unlink(rider);
        self.features.change_mount(rider);
        self.refresh_grips_down_from(host);
    }

    /// Gives an instance whose riders have changed, and all beneath it, their new rigs.
    pub(super) fn refit_rigs_down_from(&mut self, mut next: Option<Index>) {
        while let Some(index) = next {
            self.refit_rig(index);
            next = self.mounts.host_of(index);
        }
    }

    /// Gives a whole group its rigs, after any change to its characters and sockets.
    pub(super) fn refit_group(&mut self, root: Index) {
        let carriers = self.mounts.group(root).filter(|&it| self.mounts.first_rider(it).is_some());
        for index in SmallVec::<[_; 8]>::from_iter(carriers).into_iter().rev() {
            self.refit_rig(index);
        }
    }

    fn refit_rig(&mut self, index: Index) {
        let character = self.registry.character(index).clone();
        self.registry.set_rig(index, &character, self.mounts.shape(index));
    }
}

/// An offset under a uniform scale of `factor`.
pub(super) fn scaled(offset: DAffine3, factor: f64) -> DAffine3 {
    DAffine3 { matrix3: offset.matrix3 * factor, translation: offset.translation * factor }
}
