//! Where instances and their bones are, and whom they ride.

use bytemuck::{cast_slice, cast_slice_mut};
use cavalcade::{Crowd, Instance, Mount};

use super::access::{change_all, check_live, each, handles, read};
use super::{CavalcadeCrowd, CavalcadeInstance};
use crate::character::CavalcadeBone;
use crate::geometry::{CavalcadeAffine, CavalcadeVec3, axis};
use crate::pointers::{array, optional_array, outputs};
use crate::result::{self, CavalcadeResult, Failure, guard};

/// Undo the bone's own axes and scale, so that the rider has its host's.
pub const CAVALCADE_MOUNT_UPRIGHT: u32 = 1;
/// Leave the rider where it is in the world as it mounts.
pub const CAVALCADE_MOUNT_IN_PLACE: u32 = 2;
/// Take the bone's position and rotation without its scale.
pub const CAVALCADE_MOUNT_NO_SCALE: u32 = 4;

/// A sphere in the world.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CavalcadeSphere {
    center: CavalcadeVec3,
    radius: f32,
}

/// Moves instances, with all that ride them.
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

/// Sets whether advancing moves instances by their root motion. At first it does not.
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

/// Moves instances that play a gait to where a simulation has them after a tick of `seconds`, turns
/// them, and sets their paces. Then advance by as much. `headings` are optional directions to face.
/// Without one, or with zero, an instance faces the way that it goes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_walk_to(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    positions: *const CavalcadeVec3,
    headings: *const CavalcadeVec3,
    seconds: f64,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| {
        let positions = cast_slice(array(positions, count, "positions")?);
        let headings = optional_array(headings, count, "headings")?.map(cast_slice);
        Ok(crowd.walk_to(all, positions, headings, seconds)?)
    })
}

/// Puts each instance, with all that rides it, on a bone of its host. The optional `offsets` are their
/// own placements in that bone's space. `flags` are CAVALCADE_MOUNT ones.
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

/// Takes instances off their hosts. They stay where they are in the world.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_dismount(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| each(crowd, all, Crowd::dismount))
}

/// Dismounts instances, and stands them along the world's `up`, which is a CAVALCADE_AXIS.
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

/// Whatever each instance rides, or 0 if it rides nothing.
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

/// Where each instance stands in the world.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_placement(
    crowd: *const CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    out: *mut CavalcadeAffine,
) -> CavalcadeResult {
    ask_each(crowd, instances, count, out, |crowd, it| crowd.placement(it).map(Into::into))
}

/// How far the last step's clips carried each instance, in its own space.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_root_motion(
    crowd: *const CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    out: *mut CavalcadeAffine,
) -> CavalcadeResult {
    ask_each(crowd, instances, count, out, |crowd, it| crowd.root_motion(it).map(Into::into))
}

/// One bone of each instance in the world, without posing the rest. Unlike a palette, it has the same
/// bits on every platform, so a simulation can be fed from it.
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

/// A sphere round the bones of each instance and its riders, through whatever they are playing, with
/// `margin` to spare for the skin.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_tight_bounds(
    crowd: *const CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    margin: f32,
    out: *mut CavalcadeSphere,
) -> CavalcadeResult {
    // A bad margin fails for the first.
    ask_each(crowd, instances, count, out, |crowd, instance| {
        let sphere = crowd.tight_bounds(instance, margin)?;
        Ok(CavalcadeSphere { center: sphere.center().into(), radius: sphere.radius() })
    })
}

/// The body of an entry point that asks what any live instance can answer.
unsafe fn ask_each<T: Copy>(
    crowd: *const CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    out: *mut T,
    ask: impl Fn(&Crowd, Instance) -> cavalcade::Result<T>,
) -> CavalcadeResult {
    guard(|| {
        let (crowd, all) = (read(crowd)?, handles(instances, count, "instances")?);
        check_live(&crowd, &all)?;
        for (out, &instance) in outputs(out, count, "out")?.iter_mut().zip(&*all) {
            *out = ask(&crowd, instance)?;
        }
        Ok(())
    })
}
