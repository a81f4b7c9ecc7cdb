//! Loading, editing and baking.

use std::ffi::{CString, c_char};
use std::io;

use cavalcade::{Armature, Asset, BakeOptions, Limits, Loader, Retarget};

use crate::character::CavalcadeCharacter;
use crate::pointers::{array, create, free, give, object, object_mut, optional_text, text, texts};
use crate::result::{self, CavalcadeResult, Result, c_string, guard};

/// Also read meshes, with their images.
pub const CAVALCADE_LOAD_MESHES: u32 = 1;
/// Lift the limits on size and work, for a large file that is trusted.
pub const CAVALCADE_LOAD_NO_LIMITS: u32 = 2;
/// Let side files lie outside the file's own folder.
pub const CAVALCADE_LOAD_OUTSIDE_FILES: u32 = 4;

/// A skeleton with its clips and meshes, to edit and then bake. Only one thread may edit it at a time.
pub struct CavalcadeArmature {
    inner: Armature,
    warnings: CString,
}

/// The bones that one level of detail drops, with all below them.
#[repr(C)]
pub struct CavalcadeDetailLevel {
    bones: *const *const c_char,
    count: usize,
}

/// Loads the first armature of a glTF, FBX, BVH, OGRE or Cocos file. `flags` are CAVALCADE_LOAD ones.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_load(
    path: *const c_char,
    flags: u32,
    out: *mut *mut CavalcadeArmature,
) -> CavalcadeResult {
    create(out, || first_of(loader(flags)?.load(text(path, "path")?)?))
}

/// The same, for a file in memory that needs no side files, such as a .glb. `name` is for messages.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_load_bytes(
    name: *const c_char,
    data: *const u8,
    size: usize,
    flags: u32,
    out: *mut *mut CavalcadeArmature,
) -> CavalcadeResult {
    create(out, || {
        let (name, bytes) = (text(name, "name")?, array(data, size, "data")?);
        let refuse = |_: &str| Err(io::Error::other("a file in memory can have no side files"));
        first_of(loader(flags)?.load_bytes(name, bytes, refuse)?)
    })
}

/// What loading passed over or assumed, a line each, or "". It lasts as long as the armature.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_warnings(
    armature: *const CavalcadeArmature,
    out: *mut *const c_char,
) -> CavalcadeResult {
    give(out, || Ok(object(armature, "armature")?.warnings.as_ptr()))
}

/// Adds every clip of `source`, fitted to `armature`. With the optional `prefix`, each new clip is
/// named "prefix|clip".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_retarget(
    armature: *mut CavalcadeArmature,
    source: *const CavalcadeArmature,
    prefix: *const c_char,
) -> CavalcadeResult {
    guard(|| {
        // It may be the armature itself.
        let source = object(source, "source")?.inner.clone();
        let settings = match optional_text(prefix, "prefix")? {
            Some(prefix) => Retarget::new().prefix(prefix),
            None => Retarget::new(),
        };
        editable(armature)?.retarget_with(&source, &settings)?;
        Ok(())
    })
}

/// Makes a clip a clean loop with root motion, whether it is raw capture, in place or travelling.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_make_loop(
    armature: *mut CavalcadeArmature,
    clip: *const c_char,
) -> CavalcadeResult {
    guard(|| Ok(editable(armature)?.make_loop(text(clip, "clip")?).map(drop)?))
}

/// Makes loops of clips such as an idle, a walk and a run, and puts them in step, for a gait.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_make_gait(
    armature: *mut CavalcadeArmature,
    clips: *const *const c_char,
    count: usize,
) -> CavalcadeResult {
    guard(|| Ok(editable(armature)?.make_gait(&texts(clips, count, "clips")?).map(drop)?))
}

/// Turns a clip into its difference from a pose, for an additive layer. That is the optional clip
/// `reference` at `time`, or else the rest pose.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_make_additive(
    armature: *mut CavalcadeArmature,
    clip: *const c_char,
    reference: *const c_char,
    time: f64,
) -> CavalcadeResult {
    guard(|| {
        let reference = optional_text(reference, "reference")?.map(|clip| (clip, time));
        Ok(editable(armature)?.make_additive(text(clip, "clip")?, reference)?)
    })
}

/// Adds a marker to a clip, which is an event each time that playback reaches `time`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_add_marker(
    armature: *mut CavalcadeArmature,
    clip: *const c_char,
    marker: *const c_char,
    time: f64,
) -> CavalcadeResult {
    guard(|| {
        Ok(editable(armature)?.add_marker(text(clip, "clip")?, text(marker, "marker")?, time)?)
    })
}

/// Adds a marker wherever a foot comes down in a clip, named "footstep", a space and the foot's bone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_mark_footsteps(
    armature: *mut CavalcadeArmature,
    clip: *const c_char,
) -> CavalcadeResult {
    guard(|| Ok(editable(armature)?.mark_footsteps(text(clip, "clip")?)?))
}

/// Makes the character that crowds can spawn. `detail` has its levels of detail after the full one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_bake(
    armature: *const CavalcadeArmature,
    detail: *const CavalcadeDetailLevel,
    detail_count: usize,
    out: *mut *mut CavalcadeCharacter,
) -> CavalcadeResult {
    create(out, || {
        let mut options = BakeOptions::new();
        for level in array(detail, detail_count, "detail")? {
            options = options.with_detail_level(texts(level.bones, level.count, "bones")?);
        }
        CavalcadeCharacter::new(object(armature, "armature")?.inner.bake_with(&options)?)
    })
}

/// Frees an armature.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_free(armature: *mut CavalcadeArmature) {
    free(armature);
}

fn loader(flags: u32) -> Result<Loader> {
    let known = CAVALCADE_LOAD_MESHES | CAVALCADE_LOAD_NO_LIMITS | CAVALCADE_LOAD_OUTSIDE_FILES;
    let has = result::flags(flags, known)?;
    let limits = if has(CAVALCADE_LOAD_NO_LIMITS) { Limits::lifted() } else { Limits::default() };
    Ok(Loader::new()
        .with_limits(limits)
        .with_meshes(has(CAVALCADE_LOAD_MESHES))
        .with_outside_files(has(CAVALCADE_LOAD_OUTSIDE_FILES)))
}

fn first_of(asset: Asset) -> Result<CavalcadeArmature> {
    let warnings = c_string(&result::in_c(&asset.warnings().join("\n")));
    Ok(CavalcadeArmature { inner: asset.into_armature(None)?, warnings })
}

unsafe fn editable<'a>(armature: *mut CavalcadeArmature) -> Result<&'a mut Armature> {
    Ok(&mut object_mut(armature, "armature")?.inner)
}
