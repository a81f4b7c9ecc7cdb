//! Walking: following a simulation's positions, velocities, and each instance's own way of moving.

use bytemuck::cast_slice;

use super::access::{ask_each, change_all, check_live};
use super::{CavalcadeCrowd, CavalcadeInstance};
use crate::geometry::CavalcadeVec3;
use crate::pointers::{array, optional_array};
use crate::result::CavalcadeResult;

/// Moves instances to the positions that a simulation gives for the end of a tick of `seconds`,
/// turns them, and sets their gaits' velocities. Then advance the crowd by the same time. Each
/// instance must be unmounted, and one that plays no gait is only placed. `headings` is optional, and
/// holds the world-space directions to face. With no heading, or a zero one, an instance faces its
/// direction of travel, except in a short step sideways or back.
///
/// An instance's first position gives it no velocity, and nor does a teleport.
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

/// cavalcade_crowd_walk_to, for a simulation that knows each instance's velocity in the world. That
/// is used only where positions cannot give one, so a newcomer enters walking and facing its way.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_walk_to_with_velocities(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    positions: *const CavalcadeVec3,
    velocities: *const CavalcadeVec3,
    headings: *const CavalcadeVec3,
    seconds: f64,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| {
        let positions = cast_slice(array(positions, count, "positions")?);
        let velocities = cast_slice(array(velocities, count, "velocities")?);
        let headings = optional_array(headings, count, "headings")?.map(cast_slice);
        Ok(crowd.walk_to_with_velocities(all, positions, velocities, headings, seconds)?)
    })
}

/// Gets whether each instance's last position was one that it could not have walked to. If that is
/// true of many on every tick, the positions have another unit or up axis than the placements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_teleported(
    crowd: *const CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    out: *mut bool,
) -> CavalcadeResult {
    ask_each(crowd, instances, count, out, |crowd, it| crowd.teleported(it))
}

/// Changes the velocity of the base layer's gait, linearly over `seconds`. A velocity is in the
/// instance's model space, and may be in any direction over the ground.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_set_velocity(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    velocities: *const CavalcadeVec3,
    seconds: f64,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| {
        Ok(crowd.set_velocity_bulk(
            all,
            cast_slice(array(velocities, count, "velocities")?),
            seconds,
        )?)
    })
}

/// Has each instance's gaits take steps that are a factor times their usual length, at the same
/// velocity. A factor is from 1/8 to 4, and the default is 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_set_stride(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    factors: *const f32,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| {
        Ok(crowd.set_stride_bulk(all, array(factors, count, "factors")?)?)
    })
}

/// Sets how fast cavalcade_crowd_walk_to may turn each instance, in radians per second.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_set_turn_rate(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    rates: *const f32,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| {
        Ok(crowd.set_turn_rate_bulk(all, array(rates, count, "rates")?)?)
    })
}

/// Sets the seed of each instance's random choices, such as CAVALCADE_PLAY_RANDOM_PHASE. The default
/// comes from its handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_set_seed(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    seeds: *const u64,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| {
        let seeds = array(seeds, count, "seeds")?;
        check_live(crowd, all)?;
        Ok(all
            .iter()
            .zip(seeds)
            .try_for_each(|(&instance, &seed)| crowd.set_seed(instance, seed))?)
    })
}
