//! Foot IK, look-at and two-bone IK.

use std::ffi::c_void;

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use cavalcade::{BoneId, Crowd, Instance, Reach};

use super::access::{change, change_all, each, each_of_one_character};
use super::{CavalcadeCrowd, CavalcadeInstance};
use crate::character::CavalcadeBone;
use crate::geometry::CavalcadeVec3;
use crate::parts::{CavalcadeGaze, CavalcadeLegs, CavalcadeLimb};
use crate::pointers::{array, object, optional};
use crate::result::{CavalcadeResult, Failure, Result};
use crate::scratch::Scratch;

/// A ground query for foot IK. Set `height` and `normal` to describe the ground under `position`,
/// or leave the probe unchanged if there is no ground.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct CavalcadeProbe {
    /// Input: the point to query, in world space.
    position: CavalcadeVec3,
    /// Input: the cavalcade_instance_index of the instance whose foot this is.
    instance_index: u32,
    /// Output: the ground's normal, of any length. A normal that does not point upwards means that
    /// there is no ground.
    normal: CavalcadeVec3,
    /// Output: the ground's coordinate along the world's up axis.
    height: f32,
}

/// A callback that fills in ground probes, and must not reorder them. There are three probes per
/// foot. The callback runs once, on the calling thread, unless there are no probes.
pub type CavalcadeFindGround =
    Option<unsafe extern "C" fn(user: *mut c_void, probes: *mut CavalcadeProbe, count: usize)>;

/// A two-bone IK goal. Initialise it with cavalcade_reach_to.
#[repr(C)]
pub struct CavalcadeReach {
    point: CavalcadeVec3,
    /// The pole vector: a direction for the elbow or knee, in the instance's model space. With the
    /// default of zero, the joint points as it does in the animation.
    pole: CavalcadeVec3,
    /// The strength of the IK, from 0 to 1. The default is 1.
    weight: f64,
    /// Soft IK, as a fraction of the limb's length from 0 to 1. Over this last part of its range
    /// the limb lags behind the goal, so that it does not snap straight. The default is 0.
    soft: f64,
    /// A quaternion as x, y, z, w that the limb's tip turns to, in the same space as `point`. With
    /// the default of zero, the tip keeps its animated rotation.
    rotation: [f32; 4],
    /// The seconds over which the limb's weight eases to `weight`. The default is 0.
    fade: f64,
}

/// Returns an IK goal at `point`, with weight 1, no pole vector and no softness.
#[unsafe(no_mangle)]
pub extern "C" fn cavalcade_reach_to(point: CavalcadeVec3) -> CavalcadeReach {
    CavalcadeReach {
        point,
        pole: CavalcadeVec3::zeroed(),
        weight: 1.0,
        soft: 0.0,
        rotation: [0.0; 4],
        fade: 0.0,
    }
}

/// Turns on foot IK for the instances. From now on, cavalcade_crowd_plant_feet puts their feet on
/// the ground whenever they are not mounted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_set_legs(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    legs: *const CavalcadeLegs,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| {
        let CavalcadeLegs(legs) = object(legs, "legs")?;
        each_of_one_character(crowd, all, |crowd, instance| crowd.set_legs(instance, legs))
    })
}

/// Turns off foot IK for the instances, so that their feet follow the animation again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_remove_legs(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| each(crowd, all, Crowd::remove_legs))
}

/// Runs foot IK for every instance that has legs, on the ground that `find_ground` reports. Call it
/// once per tick, after setting placements and advancing. Foot IK does not move placements, so keep
/// each one roughly on the ground yourself. `user` is optional, and is only passed to
/// `find_ground`.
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

/// Like cavalcade_crowd_plant_feet, with level ground at the height of each instance's placement.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_plant_feet_level(
    crowd: *mut CavalcadeCrowd,
) -> CavalcadeResult {
    change(crowd, |crowd| {
        crowd.plant_feet_level();
        Ok(())
    })
}

/// Turns each instance's head towards its element of `points`, in world space. The look-at eases in
/// over `seconds`. Call this again to move the points. An instance may have three gazes at once.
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

/// Eases a look-at out over `seconds`.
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
        each_of_one_character(crowd, all, |crowd, instance| {
            crowd.look_away(instance, gaze, seconds)
        })
    })
}

/// Sets a two-bone IK goal for one limb of each instance. The goals' points are in world space.
/// `pinned` is an optional bone of the instances' mounts. If it is given, the points are in that
/// bone's space, and follow it. An instance may have goals for eight limbs at once.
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

/// As cavalcade_crowd_reach, for goals in the space of `bone` of each element of `hosts`. That is the
/// instance itself, a prop that it carries, or its mount. A limb that carries the bone is solved
/// first, so two hands hold one spear in the same frame.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_grip(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    limb: *const CavalcadeLimb,
    reaches: *const CavalcadeReach,
    hosts: *const CavalcadeInstance,
    bone: CavalcadeBone,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| {
        let each = array(reaches, count, "reaches")?.iter().zip(array(hosts, count, "hosts")?);
        let reaches = Scratch::from_iter(each.map(|(it, &host)| {
            it.applied_to(Reach::pinned(Instance::from_bits(host), bone.into(), it.point.into()))
        }));
        Ok(crowd.reach_bulk(all, &object(limb, "limb")?.0, &reaches)?)
    })
}

/// Removes a limb's IK goal immediately, so that the limb follows the animation again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_let_go(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    limb: *const CavalcadeLimb,
) -> CavalcadeResult {
    cavalcade_crowd_let_go_over(crowd, instances, count, limb, 0.0)
}

/// Fades a limb's IK goal out over `seconds`, and then removes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_let_go_over(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    limb: *const CavalcadeLimb,
    seconds: f64,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| {
        let CavalcadeLimb(limb) = object(limb, "limb")?;
        each_of_one_character(crowd, all, |crowd, instance| {
            crowd.let_go_over(instance, limb, seconds)
        })
    })
}

impl CavalcadeReach {
    fn settings(&self, crowd: &Crowd, instance: Instance, pinned: Option<BoneId>) -> Result<Reach> {
        let reach = match (pinned, crowd.host(instance)?) {
            (None, _) => Reach::to(self.point.into()),
            (Some(bone), Some((host, _))) => Reach::pinned(host, bone, self.point.into()),
            (Some(_), None) => return Err(Failure::invalid("it rides nothing to pin to")),
        };
        Ok(self.applied_to(reach))
    }

    fn applied_to(&self, reach: Reach) -> Reach {
        let reach = if self.rotation == [0.0; 4] { reach } else { reach.rotation(self.rotation) };
        reach.weight(self.weight).soft(self.soft).pole(self.pole.into()).fade(self.fade)
    }
}
