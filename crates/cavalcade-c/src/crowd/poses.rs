//! Whole poses, to and from a physics engine.

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use cavalcade::{BoneState, Crowd, Instance};

use super::access::{change_all, check_live, handles, read};
use super::{CavalcadeCrowd, CavalcadeInstance};
use crate::geometry::{CavalcadeAffine, CavalcadeVec3};
use crate::pointers::{array, outputs};
use crate::result::{CavalcadeResult, Failure, Result, guard};

/// A bone's pose in its parent's space.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct CavalcadeTransform {
    translation: CavalcadeVec3,
    /// A quaternion as x, y, z, w.
    rotation: [f32; 4],
    scale: CavalcadeVec3,
}

/// A bone's transform and velocities in world space.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CavalcadeBoneState {
    transform: CavalcadeAffine,
    velocity: CavalcadeVec3,
    /// An axis, whose length is in radians per second.
    angular_velocity: CavalcadeVec3,
}

/// Gets every bone's local transform, after all layers, overrides and IK. Each instance must have
/// `bone_count` bones, and `out` takes those of each instance in turn.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_local_pose(
    crowd: *const CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    bone_count: usize,
    out: *mut CavalcadeTransform,
) -> CavalcadeResult {
    guard(|| {
        let (crowd, all) = (read(crowd)?, handles(instances, count, "instances")?);
        check_bones(&crowd, &all, bone_count)?;
        let out = outputs(out, count * bone_count, "out")?;
        for (&instance, out) in all.iter().zip(out.chunks_mut(bone_count.max(1))) {
            crowd.local_pose(instance, cast_slice_mut(out))?;
        }
        Ok(())
    })
}

/// As cavalcade_crowd_local_pose, for what a physics engine needs to start a ragdoll.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_bone_states(
    crowd: *const CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    bone_count: usize,
    out: *mut CavalcadeBoneState,
) -> CavalcadeResult {
    guard(|| {
        let (crowd, all) = (read(crowd)?, handles(instances, count, "instances")?);
        check_bones(&crowd, &all, bone_count)?;
        let (out, mut states) = (outputs(out, count * bone_count, "out")?, Vec::new());
        for (&instance, out) in all.iter().zip(out.chunks_mut(bone_count.max(1))) {
            states.resize(bone_count, BoneState::default());
            crowd.bone_states(instance, &mut states)?;
            for (out, state) in out.iter_mut().zip(&states) {
                *out = CavalcadeBoneState {
                    transform: state.transform().into(),
                    velocity: state.velocity().into(),
                    angular_velocity: state.angular_velocity().into(),
                };
            }
        }
        Ok(())
    })
}

/// Lays a whole pose in world space, such as a ragdoll's, over each instance's animation. `bones` has
/// `bone_count` transforms for each instance in turn. Each of `weights` is from 0 to 1, and 0 ends the
/// ragdoll. The pose then moves with the placement, so call this after placing and advancing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_set_ragdoll(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    bones: *const CavalcadeAffine,
    bone_count: usize,
    weights: *const f64,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| {
        check_bones(crowd, all, bone_count)?;
        let bones = cast_slice(array(bones, count * bone_count, "bones")?);
        Ok(crowd.set_ragdoll_bulk(all, bones, array(weights, count, "weights")?)?)
    })
}

fn check_bones(crowd: &Crowd, instances: &[Instance], bone_count: usize) -> Result<()> {
    check_live(crowd, instances)?;
    for (entry, &instance) in instances.iter().enumerate() {
        let own = crowd.character(instance)?.bones().len();
        if own != bone_count {
            let cause = format!("it has {own} bones, but bone_count is {bone_count}");
            return Err(Failure::invalid(cause).in_entry(entry));
        }
    }
    Ok(())
}
