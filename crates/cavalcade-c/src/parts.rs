//! What is made once for a character, from its clips and bones.

use cavalcade::{Gait, Gaze, Legs, Limb, Mask};

use crate::character::{CavalcadeBone, CavalcadeCharacter, CavalcadeClip, CavalcadeFloat, baked};
use crate::pointers::{array, create, free, object_mut, optional};
use crate::result::{self, CavalcadeResult, guard};

/// Turns off foot locking, so that feet slide with the placement, as on a moving floor.
pub const CAVALCADE_LEGS_NO_LOCKS: u32 = 1;

/// A blend space of loops, such as an idle, a walk, a run and strafes. The loops share one phase,
/// and are blended by their velocities over the ground.
pub struct CavalcadeGait(pub Gait);

/// A bone mask, which scales a layer's weight for each bone.
pub struct CavalcadeMask(pub Mask);

/// The foot IK setup of one character.
pub struct CavalcadeLegs(pub Legs);

/// A look-at chain: the bones that turn a head towards a point.
pub struct CavalcadeGaze(pub Gaze);

/// A two-bone IK chain: an arm or a leg that can reach for a point.
pub struct CavalcadeLimb(pub Limb);

/// Creates a gait from clips in any order. Prepare the clips with cavalcade_armature_make_gait
/// before baking.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_gait_new(
    character: *const CavalcadeCharacter,
    clips: *const CavalcadeClip,
    count: usize,
    out: *mut *mut CavalcadeGait,
) -> CavalcadeResult {
    create(out, || {
        let clips = array(clips, count, "clips")?.iter().map(|&clip| clip.into());
        Ok(CavalcadeGait(Gait::new(baked(character)?, clips)?))
    })
}

/// Frees a gait.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_gait_free(gait: *mut CavalcadeGait) {
    free(gait);
}

/// Creates a bone mask. Each of `bones` and its descendants get the matching element of `weights`,
/// from 0 to 1. Later entries override earlier ones, and all other bones have weight 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_mask_new(
    character: *const CavalcadeCharacter,
    bones: *const CavalcadeBone,
    weights: *const f64,
    count: usize,
    out: *mut *mut CavalcadeMask,
) -> CavalcadeResult {
    create(out, || {
        let (bones, weights) = (array(bones, count, "bones")?, array(weights, count, "weights")?);
        let mut mask = Mask::new(baked(character)?);
        for (&bone, &weight) in bones.iter().zip(weights) {
            mask = mask.with_branch(bone.into(), weight)?;
        }
        Ok(CavalcadeMask(mask))
    })
}

/// Sets a mask's weight for a morph or other float channel, from 0 to 1. The default is 1. Layers that
/// were given the mask earlier do not change.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_mask_set_float(
    mask: *mut CavalcadeMask,
    channel: CavalcadeFloat,
    weight: f64,
) -> CavalcadeResult {
    guard(|| {
        let CavalcadeMask(mask) = object_mut(mask, "mask")?;
        *mask = mask.clone().with_float(channel.into(), weight)?;
        Ok(())
    })
}

/// Frees a mask.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_mask_free(mask: *mut CavalcadeMask) {
    free(mask);
}

/// Creates the foot IK setup for a character with one to four feet. `flags` is a combination of
/// CAVALCADE_LEGS_* values, or 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_legs_new(
    character: *const CavalcadeCharacter,
    flags: u32,
    out: *mut *mut CavalcadeLegs,
) -> CavalcadeResult {
    create(out, || {
        let has = result::flags(flags, CAVALCADE_LEGS_NO_LOCKS)?;
        let legs = Legs::new(baked(character)?)?;
        Ok(CavalcadeLegs(if has(CAVALCADE_LEGS_NO_LOCKS) { legs.without_locks() } else { legs }))
    })
}

/// Frees a foot IK setup.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_legs_free(legs: *mut CavalcadeLegs) {
    free(legs);
}

/// Creates a look-at chain that ends in the bone `head`. If `head` is NULL, the head is detected.
/// The head's parent and grandparent share the turn.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_gaze_new(
    character: *const CavalcadeCharacter,
    head: *const CavalcadeBone,
    out: *mut *mut CavalcadeGaze,
) -> CavalcadeResult {
    create(out, || {
        Ok(CavalcadeGaze(match optional(head, "head")? {
            Some(&head) => Gaze::ending_in(baked(character)?, head.into())?,
            None => Gaze::new(baked(character)?)?,
        }))
    })
}

/// Sets how far the head may turn, in radians: `yaw` to either side, and `pitch` up or down. The
/// defaults are 80 and 50 degrees, and the maximums are 120 and 80 degrees. No other thread may be
/// using the gaze.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_gaze_set_limits(
    gaze: *mut CavalcadeGaze,
    yaw: f64,
    pitch: f64,
) -> CavalcadeResult {
    guard(|| {
        let CavalcadeGaze(gaze) = object_mut(gaze, "gaze")?;
        *gaze = gaze.limits(yaw, pitch)?;
        Ok(())
    })
}

/// Frees a gaze.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_gaze_free(gaze: *mut CavalcadeGaze) {
    free(gaze);
}

/// Creates the two-bone IK chain that ends in `tip`, such as a hand or a foot.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_limb_new(
    character: *const CavalcadeCharacter,
    tip: CavalcadeBone,
    out: *mut *mut CavalcadeLimb,
) -> CavalcadeResult {
    create(out, || Ok(CavalcadeLimb(Limb::ending_in(baked(character)?, tip.into())?)))
}

/// Frees a limb.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_limb_free(limb: *mut CavalcadeLimb) {
    free(limb);
}
