//! Baked characters, and the handles of their clips, bones, markers and float channels.

use std::collections::HashMap;
use std::ffi::{CString, c_char};
use std::fs;

use cavalcade::{BoneId, Character, ClipId, FloatId, MarkerId};

use crate::bytes::CavalcadeBytes;
use crate::pointers::{array, create, free, give, object, text};
use crate::result::{CavalcadeResult, Failure, Result, c_string};

/// A baked, immutable armature, which any number of crowds and instances can share. Names and
/// arrays obtained from a character stay valid until the character is freed.
pub struct CavalcadeCharacter {
    pub inner: Character,
    /// A NUL-terminated copy of each name in the character.
    names: HashMap<String, CString>,
}

/// A handle to a clip of one character. Two handles name the same clip if both fields are equal.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct CavalcadeClip {
    /// The character's fingerprint.
    character: u64,
    index: u32,
}

/// A handle to a bone of one character. Two handles name the same bone if both fields are equal.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct CavalcadeBone {
    /// The character's fingerprint.
    character: u64,
    index: u32,
}

/// A handle to a marker name in one character, shared by all clips that use the name. Two handles
/// name the same marker if both fields are equal.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct CavalcadeMarker {
    /// The character's fingerprint.
    character: u64,
    index: u32,
}

/// A handle to a morph or other float channel of one character. Two handles name the same channel if
/// both fields are equal.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct CavalcadeFloat {
    /// The character's fingerprint.
    character: u64,
    index: u32,
}

impl CavalcadeClip {
    pub fn is_unset(self) -> bool {
        self.character == 0
    }
}

macro_rules! convert {
    ($($ours:ident <=> $theirs:ident),*) => {$(
        impl From<$theirs> for $ours {
            fn from(id: $theirs) -> Self {
                Self { character: (id.to_bits() >> 32) as u64, index: id.to_bits() as u32 }
            }
        }

        impl From<$ours> for $theirs {
            fn from($ours { character, index }: $ours) -> Self {
                Self::from_bits(u128::from(character) << 32 | u128::from(index))
            }
        }
    )*};
}

convert!(CavalcadeClip <=> ClipId, CavalcadeBone <=> BoneId, CavalcadeMarker <=> MarkerId, CavalcadeFloat <=> FloatId);

/// A character's name, fingerprint and sizes.
#[repr(C)]
pub struct CavalcadeCharacterInfo {
    name: *const c_char,
    /// A hash of the character's entire contents. A saved crowd identifies its characters by this.
    fingerprint: u64,
    bone_count: usize,
    clip_count: usize,
    mesh_count: usize,
    /// The number of matrices in one instance's skinning palette.
    palette_len: usize,
    /// The number of LODs, including LOD 0, the full skeleton.
    detail_levels: usize,
    /// How far the meshes can extend beyond the bones, in the character's units.
    /// cavalcade_crowd_tight_bounds already allows for this.
    mesh_margin: f32,
    /// The number of morphs and other float channels.
    float_count: usize,
    /// The number of morph weights that one instance has in a frame.
    morph_weight_count: usize,
}

/// A float channel's handle, its name, and its value in the rest pose. Morphs come first.
#[repr(C)]
pub struct CavalcadeFloatInfo {
    channel: CavalcadeFloat,
    name: *const c_char,
    default_value: f32,
    is_morph: bool,
}

/// A clip's handle, its name, and its duration in seconds.
#[repr(C)]
pub struct CavalcadeClipInfo {
    clip: CavalcadeClip,
    name: *const c_char,
    duration: f64,
}

/// A bone's handle, name and parent.
#[repr(C)]
pub struct CavalcadeBoneInfo {
    bone: CavalcadeBone,
    name: *const c_char,
    /// The index of the parent bone, or -1 for a root.
    parent: i32,
}

/// Loads a baked character from a file that holds the output of the `cavalcade bake` command or of
/// cavalcade_character_to_bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_character_load(
    path: *const c_char,
    out: *mut *mut CavalcadeCharacter,
) -> CavalcadeResult {
    create(out, || {
        let path = text(path, "path")?;
        let unread = |cause| Failure::new(CavalcadeResult::Io, format!("{path:?}: {cause}"));
        CavalcadeCharacter::new(Character::from_bytes(&fs::read(path).map_err(unread)?)?)
    })
}

/// Like cavalcade_character_load, from memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_character_from_bytes(
    data: *const u8,
    size: usize,
    out: *mut *mut CavalcadeCharacter,
) -> CavalcadeResult {
    create(out, || CavalcadeCharacter::new(Character::from_bytes(array(data, size, "data")?)?))
}

/// Serialises a character. Every later release can read the bytes, from C, Python or Rust.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_character_to_bytes(
    character: *const CavalcadeCharacter,
    out: *mut CavalcadeBytes,
) -> CavalcadeResult {
    give(out, || Ok(baked(character)?.to_bytes().into()))
}

/// Gets a character's name, fingerprint and sizes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_character_info(
    character: *const CavalcadeCharacter,
    out: *mut CavalcadeCharacterInfo,
) -> CavalcadeResult {
    give(out, || {
        let character @ CavalcadeCharacter { inner, .. } = object(character, "character")?;
        Ok(CavalcadeCharacterInfo {
            name: character.c_name(inner.name()),
            fingerprint: inner.fingerprint(),
            bone_count: inner.bones().len(),
            clip_count: inner.clip_ids().len(),
            mesh_count: inner.meshes().len(),
            palette_len: inner.palette_len(),
            detail_levels: inner.detail_levels(),
            mesh_margin: inner.mesh_margin(),
            float_count: inner.float_channels().len(),
            morph_weight_count: inner.morph_weight_count(),
        })
    })
}

/// Finds a clip by name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_character_clip(
    character: *const CavalcadeCharacter,
    name: *const c_char,
    out: *mut CavalcadeClip,
) -> CavalcadeResult {
    give(out, || Ok(baked(character)?.clip(text(name, "name")?)?.into()))
}

/// Finds a bone by name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_character_bone(
    character: *const CavalcadeCharacter,
    name: *const c_char,
    out: *mut CavalcadeBone,
) -> CavalcadeResult {
    give(out, || Ok(baked(character)?.bone(text(name, "name")?)?.into()))
}

/// Finds a marker by name. Compare the result with the `marker` of a CavalcadeEvent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_character_marker(
    character: *const CavalcadeCharacter,
    name: *const c_char,
    out: *mut CavalcadeMarker,
) -> CavalcadeResult {
    give(out, || Ok(baked(character)?.marker(text(name, "name")?)?.into()))
}

/// Finds a morph or other float channel by name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_character_float(
    character: *const CavalcadeCharacter,
    name: *const c_char,
    out: *mut CavalcadeFloat,
) -> CavalcadeResult {
    give(out, || Ok(baked(character)?.float(text(name, "name")?)?.into()))
}

/// Describes the float channel at `index`, which must be less than the character's `float_count`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_character_float_info(
    character: *const CavalcadeCharacter,
    index: usize,
    out: *mut CavalcadeFloatInfo,
) -> CavalcadeResult {
    give(out, || {
        let character @ CavalcadeCharacter { inner, .. } = object(character, "character")?;
        let (id, channel) =
            nth(inner.float_ids().zip(inner.float_channels()), index, "float channels")?;
        Ok(CavalcadeFloatInfo {
            channel: id.into(),
            name: character.c_name(channel.name()),
            default_value: channel.default_value(),
            is_morph: channel.is_morph(),
        })
    })
}

/// Gets the name of a marker.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_character_marker_name(
    character: *const CavalcadeCharacter,
    marker: CavalcadeMarker,
    out: *mut *const c_char,
) -> CavalcadeResult {
    give(out, || {
        let character = object(character, "character")?;
        Ok(character.c_name(character.inner.marker_name(marker.into())?))
    })
}

/// Describes the clip at `index`, which must be less than the character's `clip_count`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_character_clip_info(
    character: *const CavalcadeCharacter,
    index: usize,
    out: *mut CavalcadeClipInfo,
) -> CavalcadeResult {
    give(out, || {
        let character @ CavalcadeCharacter { inner, .. } = object(character, "character")?;
        let clip = nth(inner.clip_ids(), index, "clips")?;
        let name = character.c_name(inner.clip_name(clip)?);
        Ok(CavalcadeClipInfo { clip: clip.into(), name, duration: inner.clip_duration(clip)? })
    })
}

/// Describes the bone at `index`, which must be less than the character's `bone_count`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_character_bone_info(
    character: *const CavalcadeCharacter,
    index: usize,
    out: *mut CavalcadeBoneInfo,
) -> CavalcadeResult {
    give(out, || {
        let character @ CavalcadeCharacter { inner, .. } = object(character, "character")?;
        let (id, bone) = nth(inner.bone_ids().zip(inner.bones()), index, "bones")?;
        let parent = bone.parent().map_or(-1, |parent| parent as i32);
        Ok(CavalcadeBoneInfo { bone: id.into(), name: character.c_name(bone.name()), parent })
    })
}

/// Frees a character.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_character_free(character: *mut CavalcadeCharacter) {
    free(character);
}

impl CavalcadeCharacter {
    pub fn new(inner: Character) -> Result<Self> {
        let mut names = vec![inner.name()];
        names.extend(inner.bones().iter().map(|bone| bone.name()));
        names.extend(inner.meshes().iter().map(|mesh| mesh.name()));
        names.extend(inner.float_channels().iter().map(|channel| channel.name()));
        for clip in inner.clip_ids() {
            names.push(inner.clip_name(clip)?);
            names.extend(inner.clip_markers(clip)?.map(|(name, _)| name));
        }
        let names = names.into_iter().map(|name| (name.into(), c_string(name))).collect();
        Ok(Self { inner, names })
    }

    pub fn c_name(&self, name: &str) -> *const c_char {
        self.names.get(name).map_or(c"", CString::as_c_str).as_ptr()
    }
}

pub unsafe fn baked<'a>(character: *const CavalcadeCharacter) -> Result<&'a Character> {
    Ok(&object(character, "character")?.inner)
}

pub fn nth<I: ExactSizeIterator>(mut items: I, index: usize, what: &str) -> Result<I::Item> {
    let count = items.len();
    let missing =
        || Failure::invalid(format!("the index is {index}, but there are {count} {what}"));
    items.nth(index).ok_or_else(missing)
}
