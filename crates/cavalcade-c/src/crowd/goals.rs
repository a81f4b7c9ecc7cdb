//! Feet, gazes and reaching.

use std::ffi::c_void;

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use cavalcade::{BoneId, Crowd, Instance, Reach};

use super::access::{change, change_all, each, each_alike};
use super::{CavalcadeCrowd, CavalcadeInstance};
use crate::character::CavalcadeBone;
use crate::geometry::CavalcadeVec3;
use crate::parts::{CavalcadeGaze, CavalcadeLegs, CavalcadeLimb};
use crate::pointers::{array, object, optional};
use crate::result::{CavalcadeResult, Failure, Result};
use crate::scratch::Scratch;

/// A question to the host: what ground is under this point? Leave it as it is for none.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct CavalcadeProbe {
    /// Where to look, in the world.
    position: CavalcadeVec3,
    /// The cavalcade_instance_index of whoever asks.
    instance_index: u32,
    /// To be set to the ground's normal, at any length. There is ground only if it points upwards.
    normal: CavalcadeVec3,
    /// To be set to the ground's coordinate along the world's up axis.
    height: f32,
}

/// Answers probes, and leaves them in their order. It is called once if there are any, on the calling
/// thread.
pub type CavalcadeFindGround =
    Option<unsafe extern "C" fn(user: *mut c_void, probes: *mut CavalcadeProbe, count: usize)>;

/// What a limb reaches for, and how. Start from cavalcade_reach_to.
#[repr(C)]
pub struct CavalcadeReach {
    point: CavalcadeVec3,
    /// A direction for the elbow or knee, in the instance's own space. At zero it is the animation's.
    pole: CavalcadeVec3,
    /// Its strength, from 0 to 1.
    weight: f64,
    /// The last share of its length, over which the limb lags so as not to snap straight.
    soft: f64,
}

/// A reach of full weight for a point.
#[unsafe(no_mangle)]
pub extern "C" fn cavalcade_reach_to(point: CavalcadeVec3) -> CavalcadeReach {
    CavalcadeReach { point, pole: CavalcadeVec3::zeroed(), weight: 1.0, soft: 0.0 }
}

/// Has cavalcade_crowd_plant_feet put these instances' feet on the ground from now on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_set_legs(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    legs: *const CavalcadeLegs,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| {
        let CavalcadeLegs(legs) = object(legs, "legs")?;
        each_alike(crowd, all, |crowd, instance| crowd.set_legs(instance, legs))
    })
}

/// Gives instances' feet back to their animation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_remove_legs(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| each(crowd, all, Crowd::remove_legs))
}

/// Asks `find_ground` what is under the feet of everyone who has legs, and fits them to it. Call it
/// once a tick, after placing and advancing. Placements do not move, so keep them on the ground
/// yourself, however roughly. `user` is optional, and only passed on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_plant_feet(
    crowd: *mut CavalcadeCrowd,
    find_ground: CavalcadeFindGround,
    user: *mut c_void,
) -> CavalcadeResult {
    change(crowd, |crowd| {
        let missing = || Failure::new(CavalcadeResult::NullPointer, "find_ground is NULL");
        let find_ground = find_ground.ok_or_else(missing)?;
        Ok(crowd.plant_feet(|probes| {
            if !probes.is_empty() {
                find_ground(user, cast_slice_mut(probes).as_mut_ptr(), probes.len());
            }
        })?)
    })
}

/// Plants everyone's feet on level ground, at the height of each instance's own placement.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_plant_feet_level(
    crowd: *mut CavalcadeCrowd,
) -> CavalcadeResult {
    change(crowd, |crowd| {
        crowd.plant_feet_level();
        Ok(())
    })
}

/// Turns heads towards points in the world, easing in over `seconds`. Call it again to move them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_look_at(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    gaze: *const CavalcadeGaze,
    points: *const CavalcadeVec3,
    seconds: f64,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| {
        let points = cast_slice(array(points, count, "points")?);
        Ok(crowd.look_at_bulk(all, &object(gaze, "gaze")?.0, points, seconds)?)
    })
}

/// Eases a gaze off over `seconds`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_look_away(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    gaze: *const CavalcadeGaze,
    seconds: f64,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| {
        let CavalcadeGaze(gaze) = object(gaze, "gaze")?;
        each_alike(crowd, all, |crowd, instance| crowd.look_away(instance, gaze, seconds))
    })
}

/// Has a limb of each instance reach for a point in the world. With the optional bone `pinned`, the
/// point is in the space of that bone of whatever the instance rides.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_reach(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    limb: *const CavalcadeLimb,
    reaches: *const CavalcadeReach,
    pinned: *const CavalcadeBone,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| {
        let pinned = optional(pinned, "pinned")?.map(|&bone| bone.into());
        let reaches = array(reaches, count, "reaches")?.iter().enumerate().map(|(entry, reach)| {
            reach.settings(crowd, all[entry], pinned).map_err(|failure| failure.in_entry(entry))
        });
        let reaches = reaches.collect::<Result<Scratch<_>>>()?;
        Ok(crowd.reach_bulk(all, &object(limb, "limb")?.0, &reaches)?)
    })
}

/// Gives a limb back to its animation at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_let_go(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    limb: *const CavalcadeLimb,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| {
        let CavalcadeLimb(limb) = object(limb, "limb")?;
        each_alike(crowd, all, |crowd, instance| crowd.let_go(instance, limb))
    })
}

impl CavalcadeReach {
    fn settings(&self, crowd: &Crowd, instance: Instance, pinned: Option<BoneId>) -> Result<Reach> {
        let reach = match (pinned, crowd.host(instance)?) {
            (None, _) => Reach::to(self.point.into()),
            (Some(bone), Some((host, _))) => Reach::pinned(host, bone, self.point.into()),
            (Some(_), None) => return Err(Failure::invalid("it rides nothing to pin to")),
        };
        Ok(reach.weight(self.weight).soft(self.soft).pole(self.pole.into()))
    }
}
