//! How a rider sits on its host, and how it stands when it is set down.

use glam::{DAffine3, DMat3};

use super::{Crowd, Instance, checked};
use crate::character::Baked;
use crate::pose::rig::Socket;
use crate::pose::scalar::socket_at_rest;
use crate::support::error::ensure;
use crate::support::math::{Invert, roll, swing};
use crate::support::store::Index;
use crate::{Affine, Axis, BoneId, Result};

/// A figure that faces further up or down than has this cosine shows no heading.
const LEVEL_ENOUGH: f64 = 0.3;

/// Where a rider sits on its host. With column vectors, a bone of the rider is at
///
/// ```text
/// host's placement · mount bone · offset · rider's bone
/// ```
///
/// The mount bone is taken without its [unit scale](crate::Character::unit_scale), so a rider keeps
/// its own size on a body whose exporter put a scale of 100 above the skeleton.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Mount {
    pub(super) bone: BoneId,
    offset: Affine,
    pub(super) inherit_scale: bool,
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
    /// On this bone of the host, with no offset.
    pub fn on(bone: BoneId) -> Self {
        Self { bone, offset: Affine::IDENTITY, inherit_scale: true, fit: Fit::Nothing }
    }

    /// Sets the rider's own transform, along the mount bone's axes and in the host's units.
    pub fn offset(self, offset: impl Into<Affine>) -> Self {
        Self { offset: offset.into(), ..self }
    }

    /// With `false`, takes the bone's position and rotation without its scale, its mirroring or
    /// its ancestors', animated or at rest. A scale in the host's placement still applies.
    pub fn inherit_scale(self, inherit_scale: bool) -> Self {
        Self { inherit_scale, ..self }
    }

    /// Undoes the mount bone's own axes and scale: in the host's rest pose, the rider is at the bone
    /// with the host's. An [`offset`](Self::offset) is then along the host's axes too.
    pub fn upright(self) -> Self {
        Self { fit: Fit::Upright, ..self }
    }

    /// Leaves the rider where it is in the world as it mounts, at its own size, in place of
    /// [`upright`](Self::upright). An [`offset`](Self::offset) is then in the rider's own space.
    /// Its feet are no longer planted.
    pub fn in_place(self) -> Self {
        Self { fit: Fit::InPlace, ..self }
    }

    /// The bone that it is [`on`](Self::on).
    pub fn get_bone(&self) -> BoneId {
        self.bone
    }

    /// Its [`offset`](Self::offset).
    pub fn get_offset(&self) -> Affine {
        self.offset
    }

    /// Whether it takes the bone's [scale](Self::inherit_scale).
    pub fn inherits_scale(&self) -> bool {
        self.inherit_scale
    }
}

impl Crowd {
    /// [Dismounts](Self::dismount) an instance if it is mounted, and turns it about its origin to stand
    /// along the world's `up` axis. It keeps its size, its heading and its position, which is still that of the saddle.
    ///
    /// # Errors
    /// If the handle is stale.
    pub fn dismount_upright(&mut self, instance: Instance, up: Axis) -> Result<()> {
        let index = self.resolve(instance)?;
        self.set_down(index);
        let (body_info, axes, up) =
            (&self.baked(index).body_info, self.placements[index].matrix3, up.vector());
        let righted = swing(axes * body_info.up.vector(), up);
        let forward = (axes * body_info.forward).normalize_or_zero();
        let turn = match forward.reject_from_normalized(up).length() > LEVEL_ENOUGH {
            true => roll(up, righted * forward, forward) * righted,
            false => righted,
        };
        self.placements[index].matrix3 = DMat3::from_quat(turn) * axes;
        Ok(())
    }

    /// What to keep as the offset of `rider` from a seat of `host`.
    pub(super) fn offset_for(
        &self,
        rider: Index,
        host: Index,
        socket: Socket,
        mount: &Mount,
    ) -> Result<DAffine3> {
        let given = checked("offset", mount.offset)?;
        let unit_scale = socket.unit_scale(self.baked(host));
        let fit = match mount.fit {
            Fit::Nothing if unit_scale == 1.0 => return Ok(given),
            Fit::Nothing => scaled(DAffine3::IDENTITY, unit_scale.recip()),
            Fit::Upright => DAffine3::from_mat3(
                socket_at_rest(self.baked(host), socket).matrix3.inverse_or_nan(),
            ),
            Fit::InPlace => {
                let posed = self.posed_now(host);
                let socket = posed.placement * self.posed_animation(&posed).socket(socket);
                socket.inverse_or_nan() * self.world_placement(rider)
            }
        };
        let offset = fit * given;
        ensure!(
            Affine::narrow(&offset).is_finite(),
            InvalidArgument,
            "bone \"{}\" or its host is scaled to nothing, which no offset can undo",
            self.baked(host).bones[socket.bone as usize].name()
        );
        Ok(offset)
    }
}

impl Socket {
    /// A crowd keeps each offset in its bone's own space, so it is divided by this.
    pub(super) fn unit_scale(self, host: &Baked) -> f64 {
        if self.inherit_scale { host.unit_scales[self.bone as usize] } else { 1.0 }
    }
}

/// An offset under a uniform scale of `factor`.
pub(super) fn scaled(offset: DAffine3, factor: f64) -> DAffine3 {
    DAffine3 { matrix3: offset.matrix3 * factor, translation: offset.translation * factor }
}
