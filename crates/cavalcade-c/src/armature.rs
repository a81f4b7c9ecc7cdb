//! Loading, editing and baking.

use std::ffi::{CString, c_char};
use std::io;

use cavalcade::{Armature, Asset, BakeOptions, Curve, Interpolation, Limits, Loader, WarningKind};

use crate::character::{CavalcadeCharacter, nth};
use crate::crowd::rays::CavalcadeCapsule;
use crate::pointers::{array, create, free, give, object, object_mut, optional_text, text, texts};
use crate::result::{self, CavalcadeResult, Result, c_string, guard};

/// Loads meshes and their images as well as the skeleton and clips.
pub const CAVALCADE_LOAD_MESHES: u32 = 1;
/// Lifts the loader's limits on size and work, for a large file that you trust. The default limits
/// include 2 GiB of data, 65,536 bones and 2^27 keys.
pub const CAVALCADE_LOAD_NO_LIMITS: u32 = 2;
/// Allows side files, such as buffers and textures, outside the folder of the file being loaded.
pub const CAVALCADE_LOAD_OUTSIDE_FILES: u32 = 4;

/// An editable skeleton with its clips and meshes. Bake it to get a CavalcadeCharacter. Only one
/// thread may edit an armature at a time.
#[derive(Clone)]
pub struct CavalcadeArmature {
    pub(crate) inner: Armature,
    /// What every bake of it starts from.
    baking: BakeOptions,
    /// The text of each warning. `warnings` holds the same texts, one per line.
    messages: Vec<CString>,
    warnings: CString,
}

/// The file uses a feature that Cavalcade does not support. The feature was left out or
/// approximated.
pub const CAVALCADE_WARNING_UNSUPPORTED: u32 = 0;
/// The file can be read in more than one way. The message says which reading was chosen.
pub const CAVALCADE_WARNING_AMBIGUOUS: u32 = 1;
/// Part of the file breaks its format's rules, but the rest could be read.
pub const CAVALCADE_WARNING_MALFORMED: u32 = 2;
/// An image could not be found or read, so the meshes that use it have a plain colour.
pub const CAVALCADE_WARNING_MISSING_TEXTURE: u32 = 3;

/// Something that the loader left out or assumed.
#[repr(C)]
pub struct CavalcadeWarning {
    /// A CAVALCADE_WARNING_* value. Later releases may add more.
    kind: u32,
    /// The text is safe to print, and stays valid until the armature is freed.
    message: *const c_char,
}

/// The names of the bones that one LOD (level of detail) drops, together with their descendants.
/// Each LOD also drops the bones of the LODs before it.
#[repr(C)]
pub struct CavalcadeDetailLevel {
    bones: *const *const c_char,
    count: usize,
}

/// Loads the first armature of a glTF, FBX, BVH, OGRE or Cocos file. `flags` is a combination of
/// CAVALCADE_LOAD_* values, or 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_load(
    path: *const c_char,
    flags: u32,
    out: *mut *mut CavalcadeArmature,
) -> CavalcadeResult {
    create(out, || first_of(loader(flags)?.load(text(path, "path")?)?))
}

/// Like cavalcade_armature_load, for a file in memory that needs no side files, such as a .glb.
/// `name` identifies the file in messages.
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

/// Gets the loader's warnings as one string with a line for each, or "" if there are none. The
/// string stays valid until the armature is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_warnings(
    armature: *const CavalcadeArmature,
    out: *mut *const c_char,
) -> CavalcadeResult {
    give(out, || Ok(object(armature, "armature")?.warnings.as_ptr()))
}

/// Gets the number of warnings from loading the armature.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_warning_count(
    armature: *const CavalcadeArmature,
    out: *mut usize,
) -> CavalcadeResult {
    give(out, || Ok(object(armature, "armature")?.messages.len()))
}

/// Gets the kind and the message of the warning at `index`.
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

/// Converts a clip to its difference from a reference pose, for use on an additive layer. The
/// reference pose is the clip named `reference` at `time` seconds, or the rest pose if `reference`
/// is NULL.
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

/// Renames an armature. `cavalcade_crowd_from_bytes_by_name` finds characters by this name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_set_name(
    armature: *mut CavalcadeArmature,
    name: *const c_char,
) -> CavalcadeResult {
    guard(|| {
        editable(armature)?.set_name(text(name, "name")?);
        Ok(())
    })
}

/// Adds a marker to a clip. The marker fires an animation event each time that playback reaches
/// `time` seconds.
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

/// Adds a float channel of your own, which clips can animate and cavalcade_crowd_floats can read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_add_float_channel(
    armature: *mut CavalcadeArmature,
    name: *const c_char,
    default_value: f32,
) -> CavalcadeResult {
    guard(|| {
        Ok(editable(armature)?.add_float_channel(text(name, "name")?, default_value).map(drop)?)
    })
}

/// Gives a clip a curve for a morph or other float channel, in place of any that it had. The `count`
/// keys are joined by straight lines. Two keys at one time make a step.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_set_float_curve(
    armature: *mut CavalcadeArmature,
    clip: *const c_char,
    channel: *const c_char,
    times: *const f64,
    values: *const f32,
    count: usize,
) -> CavalcadeResult {
    guard(|| {
        let (times, values) = (array(times, count, "times")?, array(values, count, "values")?);
        let curve = Curve::new(Interpolation::Linear, times, values.as_chunks().0);
        Ok(editable(armature)?.set_float_curve(
            text(clip, "clip")?,
            text(channel, "channel")?,
            curve,
        )?)
    })
}

/// Makes a copy of an armature that can be edited independently, such as by
/// cavalcade_armature_reshape.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_clone(
    armature: *const CavalcadeArmature,
    out: *mut *mut CavalcadeArmature,
) -> CavalcadeResult {
    create(out, || object(armature, "armature").cloned())
}

/// Adds a marker at each time that a foot lands in a clip. Each marker's name is "footstep", a
/// space and the name of the foot's bone, such as "footstep Foot.L".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_mark_footsteps(
    armature: *mut CavalcadeArmature,
    clip: *const c_char,
) -> CavalcadeResult {
    guard(|| Ok(editable(armature)?.mark_footsteps(text(clip, "clip")?)?))
}

/// Gives a bone these hit shapes in later bakes, in the bone's own space, in place of those that
/// would be fitted to it. With a `count` of 0, rays pass through the bone. Baking checks them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_set_capsules(
    armature: *mut CavalcadeArmature,
    bone: *const c_char,
    capsules: *const CavalcadeCapsule,
    count: usize,
) -> CavalcadeResult {
    guard(|| {
        let CavalcadeArmature { inner, baking, .. } = object_mut(armature, "armature")?;
        let (bone, capsules) = (text(bone, "bone")?, array(capsules, count, "capsules")?);
        inner.bone_index(bone)?;
        *baking = baking.clone().with_capsules(bone, capsules.iter().map(Into::into));
        Ok(())
    })
}

/// Bakes the armature into a character that crowds can spawn. LOD 0 is the full skeleton, and
/// `detail` describes LODs 1 to `detail_count`. A dropped bone follows its parent in its rest pose.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_bake(
    armature: *const CavalcadeArmature,
    detail: *const CavalcadeDetailLevel,
    detail_count: usize,
    out: *mut *mut CavalcadeCharacter,
) -> CavalcadeResult {
    create(out, || {
        let mut options = object(armature, "armature")?.baking.clone();
        for level in array(detail, detail_count, "detail")? {
            options = options.with_detail_level(texts(level.bones, level.count, "bones")?);
        }
        CavalcadeCharacter::new(object(armature, "armature")?.inner.bake_with(&options)?)
    })
}

/// Bakes the armature with up to six LODs of both the skeleton and the meshes, for the sizes on
/// screen at which a view's camera chooses them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_bake_with_lods(
    armature: *const CavalcadeArmature,
    out: *mut *mut CavalcadeCharacter,
) -> CavalcadeResult {
    create(out, || {
        let options = object(armature, "armature")?.baking.clone().with_lods();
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
    Ok(CavalcadeArmature {
        inner: asset.into_armature(None)?,
        baking: BakeOptions::new(),
        messages,
        warnings,
    })
}

pub unsafe fn editable<'a>(armature: *mut CavalcadeArmature) -> Result<&'a mut Armature> {
    Ok(&mut object_mut(armature, "armature")?.inner)
}

/// Reparents each foot or limb that is not below the body part that it belongs to, as in many rigs
/// made for IK. Foot IK needs a connected hierarchy. The clips look the same afterwards.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_armature_attach_limbs(
    armature: *mut CavalcadeArmature,
) -> CavalcadeResult {
    guard(|| Ok(editable(armature)?.attach_limbs().map(drop)?))
}
