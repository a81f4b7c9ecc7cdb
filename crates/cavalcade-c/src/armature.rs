//! Loading, editing and baking.

use std::ffi::{CString, c_char};
use std::io;

use cavalcade::{Armature, Asset, BakeOptions, Limits, Loader, Retarget, WarningKind};

use crate::character::{CavalcadeCharacter, nth};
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
    /// Each warning's text, and all of them a line each.
    messages: Vec<CString>,
    warnings: CString,
}

/// A file uses a feature that Cavalcade does not have, which was left out or approximated.
pub const CAVALCADE_WARNING_UNSUPPORTED: u32 = 0;
/// A file can be read in more than one way. The message says which was taken.
pub const CAVALCADE_WARNING_AMBIGUOUS: u32 = 1;
/// A part of a file breaks its format's rules, and the rest could be read.
pub const CAVALCADE_WARNING_MALFORMED: u32 = 2;
/// An image could not be found or read, so its meshes have a plain colour.
pub const CAVALCADE_WARNING_MISSING_TEXTURE: u32 = 3;

/// Something that loading left out or assumed.
#[repr(C)]
pub struct CavalcadeWarning {
    /// A CAVALCADE_WARNING. Later releases may add more.
    kind: u32,
    /// It is safe to print, and lasts as long as the armature.
    message: *const c_char,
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

/// How many warnings that is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_warning_count(
    armature: *const CavalcadeArmature,
    out: *mut usize,
) -> CavalcadeResult {
    give(out, || Ok(object(armature, "armature")?.messages.len()))
}

/// The warning at an index, with its kind.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_warning(
    armature: *const CavalcadeArmature,
    index: usize,
    out: *mut CavalcadeWarning,
) -> CavalcadeResult {
    give(out, || {
        let CavalcadeArmature { inner, messages, .. } = object(armature, "armature")?;
        let (warning, message) = nth(inner.warnings().iter().zip(messages), index, "warnings")?;
        let kind = match warning.kind() {
            WarningKind::Ambiguous => CAVALCADE_WARNING_AMBIGUOUS,
            WarningKind::Malformed => CAVALCADE_WARNING_MALFORMED,
            WarningKind::MissingTexture => CAVALCADE_WARNING_MISSING_TEXTURE,
            _ => CAVALCADE_WARNING_UNSUPPORTED,
        };
        Ok(CavalcadeWarning { kind, message: message.as_ptr() })
    })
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
    let texts = Vec::from_iter(asset.warnings().iter().map(|it| it.to_string_with(result::advice)));
    let (messages, warnings) =
        (texts.iter().map(|it| c_string(it)).collect(), c_string(&texts.join("\n")));
    Ok(CavalcadeArmature { inner: asset.into_armature(None)?, messages, warnings })
}

pub unsafe fn editable<'a>(armature: *mut CavalcadeArmature) -> Result<&'a mut Armature> {
    Ok(&mut object_mut(armature, "armature")?.inner)
}

/// Makes each foot or limb that hangs beside the body a child of the part that it belongs on, as
/// planting feet needs. Clips look as they did.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_attach_limbs(
    armature: *mut CavalcadeArmature,
) -> CavalcadeResult {
    guard(|| Ok(editable(armature)?.attach_limbs().map(drop)?))
}
