//! Where instances stand, and whom they ride.

use cavalcade::{Affine, Axis, Instance, Mount};
use pyo3::prelude::*;

use super::{Crowd, Object, State};
use crate::arrays::{ArrayLike, axis};
use crate::error::{Result, invalid};
use crate::instances::Instances;
use crate::output::{Rows, array, filled, handles, rows};
use crate::threads::compute;

#[pymethods]
impl Crowd {
    /// Turn each instance about its origin until its up axis is along its normal, of shape (n, 3).
    ///
    /// That lays a body along sloping ground. It keeps its heading, and eases there over `seconds`.
    /// Setting its placement ends a tilt that is in progress.
    #[pyo3(signature = (instances, normals, *, seconds=0.0))]
    fn tilt_to(&self, instances: &Object<'_>, normals: ArrayLike<'_>, seconds: f64) -> Result<()> {
        self.with_instances(instances, |crowd, all| {
            let normals = normals.vectors("normals", &all.shape)?;
            compute(instances.py(), || crowd.tilt_to_bulk(&all.items, &normals, seconds))
        })
    }

    /// Set the instances' model-to-world transforms. Their riders move with them.
    ///
    /// `placements` and `up` are as for `spawn`. A mounted instance cannot be placed.
    #[pyo3(signature = (instances, placements, *, up=None))]
    fn set_placement(
        &self,
        instances: &Object<'_>,
        placements: ArrayLike<'_>,
        up: Option<&str>,
    ) -> Result<()> {
        let up = up.map(axis).transpose()?;
        self.with_instances(instances, |crowd, all| {
            let mut placements =
                placements.affines_for("placements", &all.shape, crowd.origin())?;
            if let Some(up) = up {
                for (placement, &instance) in placements.iter_mut().zip(&all.items) {
                    *placement = *placement * crowd.character(instance)?.up_axis().turn_to(up);
                }
            }
            compute(instances.py(), || crowd.set_placement_bulk(&all.items, &placements))
        })
    }

    /// Return the model-to-world matrices, of shape (n, 3, 4). The last column is the position.
    #[pyo3(signature = (instances=None, *, out=None))]
    fn placement<'py>(
        &self,
        py: Python<'py>,
        instances: Option<&Object<'py>>,
        out: Option<&Object<'py>>,
    ) -> Result<Object<'py>> {
        self.matrix_of_each(py, instances, out, cavalcade::Crowd::placement)
    }

    /// Return the root motion of the last step, in each instance's own space, of shape (n, 3, 4).
    #[pyo3(signature = (instances=None, *, out=None))]
    fn root_motion<'py>(
        &self,
        py: Python<'py>,
        instances: Option<&Object<'py>>,
        out: Option<&Object<'py>>,
    ) -> Result<Object<'py>> {
        self.matrix_of_each(py, instances, out, cavalcade::Crowd::root_motion)
    }

    /// Set whether `advance` applies root motion to the placements. It is off for a new instance.
    #[pyo3(signature = (instances, follow=true))]
    fn set_follows_root_motion(&self, instances: &Object<'_>, follow: bool) -> Result<()> {
        self.with_instances(instances, |crowd, all| {
            all.each(|instance| crowd.set_follows_root_motion(instance, follow))
        })
    }

    /// Attach each rider, with its own riders, to a socket: a bone of another instance, its mount.
    ///
    /// Args:
    ///     riders: The instances to attach.
    ///     hosts: The mounts, as one handle per rider or one handle for all.
    ///     bone: The name of the mounts' socket bone.
    ///     offset: The riders' transforms in the socket's space, in any form that `spawn` takes.
    ///     upright: Whether to cancel the socket's own axes and scale, so that a rider has its
    ///         mount's orientation and size when the mount is in its rest pose.
    ///     in_place: Whether to keep the riders where they are in the world as they mount. It
    ///         cannot be combined with `upright`.
    ///     inherit_scale: False inherits the socket's position and rotation, but not its scale.
    #[pyo3(signature = (
        riders, hosts, bone, *, offset=None, upright=false, in_place=false, inherit_scale=true,
    ))]
    fn mount(
        &self,
        riders: &Object<'_>,
        hosts: &Object<'_>,
        bone: &str,
        offset: Option<ArrayLike<'_>>,
        upright: bool,
        in_place: bool,
        inherit_scale: bool,
    ) -> Result<()> {
        let fit: fn(Mount) -> Mount = match (upright, in_place) {
            (true, true) => return Err(invalid("a mount cannot be both upright and in_place")),
            (true, false) => Mount::upright,
            (false, true) => Mount::in_place,
            (false, false) => |mount| mount,
        };
        let py = riders.py();
        self.with(py, |State { crowd, .. }| {
            let Instances { shape, items: riders } = Instances::within(crowd, "riders", riders)?;
            let hosts =
                Instances::within(crowd, "hosts", hosts)?.broadcast("hosts", &shape, &[])?;
            let offsets = match offset {
                Some(offset) => offset.affines_for("offset", &shape, [0.0; 3])?,
                None => vec![Affine::IDENTITY; riders.len()],
            };
            let mounts = hosts.iter().zip(offsets).map(|(&host, offset)| {
                let mount = Mount::on(crowd.character(host)?.bone(bone)?);
                Ok(fit(mount).offset(offset).inherit_scale(inherit_scale))
            });
            let mounts = mounts.collect::<Result<Vec<_>>>()?;
            compute(py, || crowd.mount_bulk(&riders, &hosts, &mounts))
        })
    }

    /// Detach riders from their mounts. They stay where they are in the world.
    fn dismount(&self, instances: &Object<'_>) -> Result<()> {
        self.with_instances(instances, |crowd, all| all.each(|rider| crowd.dismount(rider)))
    }

    /// Dismount instances, and stand them upright along the world axis `up`.
    ///
    /// The default is "y", or "z" if more of the first 64 unmounted instances stand along z.
    #[pyo3(signature = (instances, *, up=None))]
    fn dismount_upright(&self, instances: &Object<'_>, up: Option<&str>) -> Result<()> {
        self.with_instances(instances, |crowd, all| {
            let up = up.map_or_else(|| Ok(world_up(crowd)?), axis)?;
            all.each(|instance| crowd.dismount_upright(instance, up))
        })
    }

    /// Return the handle of each instance's mount, or 0 for an instance that is not mounted.
    fn host<'py>(&self, instances: &Object<'py>) -> Result<Object<'py>> {
        self.with_instances(instances, |crowd, all| {
            let host = |&rider| Ok(crowd.host(rider)?.map_or(0, |(host, _)| host.to_bits()));
            array(instances.py(), &all.shape, all.items.iter().map(host).collect::<Result<_>>()?)
        })
    }

    /// Return the handles of the riders that are attached directly to one instance.
    fn riders<'py>(&self, host: &Object<'py>) -> Result<Object<'py>> {
        self.with(host.py(), |State { crowd, .. }| {
            let riders = Vec::from_iter(crowd.riders(Instances::one(crowd, "host", host)?)?);
            handles(host.py(), &[riders.len()], riders)
        })
    }
}

impl Crowd {
    fn matrix_of_each<'py>(
        &self,
        py: Python<'py>,
        instances: Option<&Object<'py>>,
        out: Option<&Object<'py>>,
        matrix: fn(&cavalcade::Crowd, Instance) -> cavalcade::Result<Affine>,
    ) -> Result<Object<'py>> {
        self.with(py, |State { crowd, .. }| {
            let all = Instances::or_all(crowd, instances)?;
            filled(py, &all.shape_with(&[3, 4]), out, |out: &mut [Rows]| {
                for (out, &instance) in out.iter_mut().zip(&all.items) {
                    *out = rows(matrix(crowd, instance)?);
                }
                Ok(())
            })
        })
    }
}

/// Y, unless more of the first few who are not mounted stand along Z.
pub fn world_up(crowd: &cavalcade::Crowd) -> cavalcade::Result<Axis> {
    const SAMPLE: usize = 64;

    let mut votes_for_z = 0;
    for instance in crowd.instances().filter(|&it| crowd.host(it) == Ok(None)).take(SAMPLE) {
        let upright = Axis::Y.turn_to(crowd.character(instance)?.up_axis());
        let [_, [x, y, z], _] = (crowd.placement(instance)? * upright).axes();
        votes_for_z += i32::from(z > x.hypot(y)) - i32::from(y > x.hypot(z));
    }
    Ok(if votes_for_z > 0 { Axis::Z } else { Axis::Y })
}
