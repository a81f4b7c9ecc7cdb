//! Where instances and their bones are, and whom they ride.

use bytemuck::{cast_slice, cast_slice_mut};
use cavalcade::{Crowd, Mount};

use super::access::{ask_each, change_all, each, handles, read};
use super::{CavalcadeCrowd, CavalcadeInstance};
use crate::character::CavalcadeBone;
use crate::geometry::{CavalcadeAffine, CavalcadeVec3, axis};
use crate::pointers::{array, optional_array, outputs};
use crate::result::{self, CavalcadeResult, Failure, guard};

/// Cancels the socket's own axes and scale, so that the rider has its mount's orientation and size
/// when the mount is in its rest pose.
pub const CAVALCADE_MOUNT_UPRIGHT: u32 = 1;
/// Keeps the rider where it is in the world as it mounts. It cannot be combined with
/// CAVALCADE_MOUNT_UPRIGHT.
pub const CAVALCADE_MOUNT_IN_PLACE: u32 = 2;
/// Inherits the socket's position and rotation, but not its scale.
pub const CAVALCADE_MOUNT_NO_SCALE: u32 = 4;

/// A bounding sphere in world space.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CavalcadeSphere {
    center: CavalcadeVec3,
    radius: f32,
}

/// Sets each instance's placement, which is its model-to-world transform. Its riders move with it.
/// A mounted instance cannot be placed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_set_placement(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    placements: *const CavalcadeAffine,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| {
        Ok(crowd.set_placement_bulk(all, array(placements, count, "placements")?)?)
    })
}

/// Sets whether cavalcade_crowd_advance applies root motion to the instances' placements. The
/// default is false.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_set_follows_root_motion(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    follow: bool,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| {
        each(crowd, all, |crowd, instance| crowd.set_follows_root_motion(instance, follow))
    })
}

/// Attaches each instance, with its own riders, to a socket: the bone `bone` of the matching
/// element of `hosts`. `offsets` is optional, and holds the riders' transforms in the socket's
/// space. `flags` is a combination of CAVALCADE_MOUNT_* values, or 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_mount(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    hosts: *const CavalcadeInstance,
    bone: CavalcadeBone,
    offsets: *const CavalcadeAffine,
    flags: u32,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, riders| {
        let known = CAVALCADE_MOUNT_UPRIGHT | CAVALCADE_MOUNT_IN_PLACE | CAVALCADE_MOUNT_NO_SCALE;
        let has = result::flags(flags, known)?;
        let mount = Mount::on(bone.into()).inherit_scale(!has(CAVALCADE_MOUNT_NO_SCALE));
        let mount = match (has(CAVALCADE_MOUNT_UPRIGHT), has(CAVALCADE_MOUNT_IN_PLACE)) {
            (true, true) => return Err(Failure::invalid("a mount cannot be upright and in place")),
            (true, false) => mount.upright(),
            (false, true) => mount.in_place(),
            (false, false) => mount,
        };
        let mounts = match optional_array(offsets, count, "offsets")? {
            Some(offsets) => offsets.iter().map(|&offset| mount.offset(offset)).collect(),
            None => vec![mount; count],
        };
        Ok(crowd.mount_bulk(riders, &handles(hosts, count, "hosts")?, &mounts)?)
    })
}

/// Detaches instances from their mounts. They stay where they are in the world.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_dismount(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| each(crowd, all, Crowd::dismount))
}

/// Dismounts instances, and stands them upright along the world axis `up`, which is a
/// CAVALCADE_AXIS_* value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_dismount_upright(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    up: u32,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| {
        let up = axis(up)?;
        each(crowd, all, |crowd, instance| crowd.dismount_upright(instance, up))
    })
}

/// Gets the mount that each instance rides, or 0 for an instance that is not mounted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_host(
    crowd: *const CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    out: *mut CavalcadeInstance,
) -> CavalcadeResult {
    ask_each(crowd, instances, count, out, |crowd, rider| {
        Ok(crowd.host(rider)?.map_or(0, |(host, _)| host.to_bits()))
    })
}

/// Gets each instance's model-to-world transform.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_placement(
    crowd: *const CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    out: *mut CavalcadeAffine,
) -> CavalcadeResult {
    ask_each(crowd, instances, count, out, |crowd, it| crowd.placement(it).map(Into::into))
}

/// Gets each instance's root motion over the last step, in the instance's own space.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_root_motion(
    crowd: *const CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    out: *mut CavalcadeAffine,
) -> CavalcadeResult {
    ask_each(crowd, instances, count, out, |crowd, it| crowd.root_motion(it).map(Into::into))
}

/// Turns each instance about its origin until its up axis is along its element of `normals`, such
/// as that of the ground under a body that falls. It keeps its heading, and eases there over
/// `seconds`. Setting its placement ends a tilt that is in progress.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_tilt_to(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    normals: *const CavalcadeVec3,
    seconds: f64,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| {
        Ok(crowd.tilt_to_bulk(all, cast_slice(array(normals, count, "normals")?), seconds)?)
    })
}

/// Gets the world transform of one bone of each instance, without posing the whole skeleton. Unlike
/// a palette, the result is bit-identical on every platform, so a deterministic simulation can use
/// it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_bone(
    crowd: *const CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    bone: CavalcadeBone,
    out: *mut CavalcadeAffine,
) -> CavalcadeResult {
    guard(|| {
        let (all, out) = (handles(instances, count, "instances")?, outputs(out, count, "out")?);
        Ok(read(crowd)?.bone_bulk(&all, bone.into(), cast_slice_mut(out))?)
    })
}

/// As cavalcade_crowd_bone, for several bones. `out` takes `count` times `bone_count` transforms:
/// all those of the first instance, then all those of the second, and so on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_bones(
    crowd: *const CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    bones: *const CavalcadeBone,
    bone_count: usize,
    out: *mut CavalcadeAffine,
) -> CavalcadeResult {
    guard(|| {
        let bones = Vec::from_iter(array(bones, bone_count, "bones")?.iter().map(|&it| it.into()));
        let out = outputs(out, count.saturating_mul(bone_count), "out")?;
        let all = handles(instances, count, "instances")?;
        Ok(read(crowd)?.bones_bulk(&all, &bones, cast_slice_mut(out))?)
    })
}

/// Gets a bounding sphere for each instance and its riders, which holds throughout whatever they
/// are playing. The sphere contains their bones and the meshes that their characters were baked
/// with. `margin` is extra radius in world units, and can usually be 0. Use it for meshes that the
/// characters do not have, or for movement in a view that looks ahead.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_tight_bounds(
    crowd: *const CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    margin: f32,
    out: *mut CavalcadeSphere,
) -> CavalcadeResult {
    guard(|| {
        let (all, out) = (handles(instances, count, "instances")?, outputs(out, count, "out")?);
        let mut spheres = vec![cavalcade::Sphere::default(); count];
        read(crowd)?.tight_bounds_bulk(&all, margin, &mut spheres)?;
        for (out, sphere) in out.iter_mut().zip(spheres) {
            *out = CavalcadeSphere { center: sphere.center().into(), radius: sphere.radius() };
        }
        Ok(())
    })
}
