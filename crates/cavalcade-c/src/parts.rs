//! What is made once for a character, from its clips and bones.

use cavalcade::{Gait, Gaze, Legs, Limb, Mask};

use crate::character::{CavalcadeBone, CavalcadeCharacter, CavalcadeClip, baked};
use crate::pointers::{array, create, free, object_mut, optional};
use crate::result::{self, CavalcadeResult, guard};

/// Feet slide wherever the placement takes them, as on a moving floor.
pub const CAVALCADE_LEGS_NO_LOCKS: u32 = 1;

/// Loops such as an idle, a walk and a run, which play as one at any pace.
pub struct CavalcadeGait(pub Gait);

/// A weight for each bone, by which a layer is scaled.
pub struct CavalcadeMask(pub Mask);

/// A character's legs, ready to be planted on the ground.
pub struct CavalcadeLegs(pub Legs);

/// The bones that turn a head towards a point.
pub struct CavalcadeGaze(pub Gaze);

/// An arm or a leg that can reach for a point.
pub struct CavalcadeLimb(pub Limb);

/// A gait of clips in any order, which cavalcade_armature_make_gait has readied.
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

/// A mask in which each of `bones`, with all below it, has its weight from 0 to 1. Later ones
/// override earlier ones, and other bones have 0.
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

/// Frees a mask.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_mask_free(mask: *mut CavalcadeMask) {
    free(mask);
}

/// The legs of a character with from one to four feet. `flags` are CAVALCADE_LEGS ones.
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

/// Frees a set of legs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_legs_free(legs: *mut CavalcadeLegs) {
    free(legs);
}

/// The gaze that ends in the optional bone `head`, or else in the head that is found.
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

/// Sets the radians that a head may turn to either side, and up or down. At first they are 80 and 50
/// degrees. No other thread may be using the gaze.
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

/// The limb that ends in `tip`, such as a hand or a foot.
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
