//! Retargeting, and corrections to clips and skeletons.

use std::ffi::c_char;

use cavalcade::Retarget;

use crate::armature::{CavalcadeArmature, editable};
use crate::geometry::{CavalcadeVec3, axis};
use crate::pointers::{array, object, optional, optional_text, text, texts};
use crate::result::{CavalcadeResult, Failure, guard};

/// The name of a source bone, and that of the target bone that should follow it.
#[repr(C)]
pub struct CavalcadeBonePair {
    source: *const c_char,
    target: *const c_char,
}

/// Options for cavalcade_armature_retarget_with. A zeroed struct gives the defaults.
#[repr(C)]
pub struct CavalcadeRetargetOptions {
    /// If this is not NULL, each new clip is named "prefix|clip".
    prefix: *const c_char,
    /// Corrections to the matching of bones.
    pairs: *const CavalcadeBonePair,
    pair_count: usize,
    /// The names of target bones to leave in their rest pose.
    skip: *const *const c_char,
    skip_count: usize,
    /// If the source's rest pose is not upright, a clip in which it is at `reference_time` seconds.
    reference: *const c_char,
    reference_time: f64,
}

/// Retargets every clip of `source` to `armature`, and adds the results to `armature`. `prefix` is
/// optional. If it is given, each new clip is named "prefix|clip".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_retarget(
    armature: *mut CavalcadeArmature,
    source: *const CavalcadeArmature,
    prefix: *const c_char,
) -> CavalcadeResult {
    let options = CavalcadeRetargetOptions { prefix, ..std::mem::zeroed() };
    cavalcade_armature_retarget_with(armature, source, &options)
}

/// As cavalcade_armature_retarget, with corrections. `options` is optional.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_retarget_with(
    armature: *mut CavalcadeArmature,
    source: *const CavalcadeArmature,
    options: *const CavalcadeRetargetOptions,
) -> CavalcadeResult {
    guard(|| {
        // `source` may point to `armature`, so it is copied before the mutable borrow.
        let (source, mut settings) = (object(source, "source")?.inner.clone(), Retarget::new());
        if let Some(given) = optional(options, "options")? {
            settings =
                optional_text(given.prefix, "prefix")?.into_iter().fold(settings, Retarget::prefix);
            for pair in array(given.pairs, given.pair_count, "pairs")? {
                settings =
                    settings.pair(text(pair.source, "source")?, text(pair.target, "target")?);
            }
            settings = texts(given.skip, given.skip_count, "skip")?
                .into_iter()
                .fold(settings, Retarget::skip);
            if let Some(clip) = optional_text(given.reference, "reference")? {
                settings = settings.reference(clip, given.reference_time);
            }
        }
        Ok(editable(armature)?.retarget_with(&source, &settings).map(drop)?)
    })
}

/// Sets the up axis, a CAVALCADE_AXIS_* value, if it was detected wrongly.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_set_up_axis(
    armature: *mut CavalcadeArmature,
    up: u32,
) -> CavalcadeResult {
    guard(|| Ok(editable(armature)?.set_up_axis(axis(up)?)?))
}

/// Names the bone that carries the body, if it was detected wrongly.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_set_hips(
    armature: *mut CavalcadeArmature,
    bone: *const c_char,
) -> CavalcadeResult {
    guard(|| Ok(editable(armature)?.set_hips(text(bone, "bone")?)?))
}

/// Names the bones that the figure stands on, if they were detected wrongly.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_set_feet(
    armature: *mut CavalcadeArmature,
    bones: *const *const c_char,
    count: usize,
) -> CavalcadeResult {
    guard(|| Ok(editable(armature)?.set_feet(&texts(bones, count, "bones")?)?))
}

/// Gives constant root motion, in units per second, to a clip that is animated in place.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_set_velocity(
    armature: *mut CavalcadeArmature,
    clip: *const c_char,
    velocity: CavalcadeVec3,
) -> CavalcadeResult {
    guard(|| {
        let armature = editable(armature)?;
        Ok(armature.set_velocity(text(clip, "clip")?, velocity.into(), armature.up_axis())?)
    })
}

/// Trims a clip to the range from `start` to `end` seconds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_cut(
    armature: *mut CavalcadeArmature,
    clip: *const c_char,
    start: f64,
    end: f64,
) -> CavalcadeResult {
    guard(|| Ok(editable(armature)?.cut(text(clip, "clip")?, start..end)?))
}

/// Makes a clip end in its first pose, by easing in the difference over its last `seconds`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_close_loop(
    armature: *mut CavalcadeArmature,
    clip: *const c_char,
    seconds: f64,
) -> CavalcadeResult {
    guard(|| Ok(editable(armature)?.close_loop(text(clip, "clip")?, seconds)?))
}

/// Adds a copy of a clip with left and right swapped, under the name `name`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_mirror(
    armature: *mut CavalcadeArmature,
    clip: *const c_char,
    name: *const c_char,
) -> CavalcadeResult {
    guard(|| Ok(editable(armature)?.mirror(text(clip, "clip")?, text(name, "name")?)?))
}

/// Removes the bones that no mesh needs. Those named in `keep` stay, with their ancestors.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_prune(
    armature: *mut CavalcadeArmature,
    keep: *const *const c_char,
    count: usize,
) -> CavalcadeResult {
    guard(|| Ok(editable(armature)?.prune(&texts(keep, count, "keep")?)?))
}

/// Removes every clip except those named.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_retain_clips(
    armature: *mut CavalcadeArmature,
    clips: *const *const c_char,
    count: usize,
) -> CavalcadeResult {
    guard(|| {
        let (armature, kept) = (editable(armature)?, texts(clips, count, "clips")?);
        kept.iter().try_for_each(|clip| armature.clip(clip).map(drop))?;
        armature.retain_clips(|clip| kept.contains(&clip.name()));
        Ok(())
    })
}

/// Removes every mesh except those named, for example to keep one of several weapons.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_retain_meshes(
    armature: *mut CavalcadeArmature,
    meshes: *const *const c_char,
    count: usize,
) -> CavalcadeResult {
    guard(|| {
        let (armature, kept) = (editable(armature)?, texts(meshes, count, "meshes")?);
        let own = Vec::from_iter(armature.meshes().iter().map(|mesh| mesh.name()));
        if let Some(unknown) = kept.iter().find(|name| !own.contains(name)) {
            return Err(Failure::new(
                CavalcadeResult::UnknownName,
                format!("{unknown:?} is none of {own:?}"),
            ));
        }
        armature.retain_meshes(|mesh| kept.contains(&mesh.name()));
        Ok(())
    })
}
