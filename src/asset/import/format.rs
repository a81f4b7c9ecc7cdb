//! The formats, and how a file's content tells them apart.

use std::borrow::Cow;
use std::fmt;

use super::context::Context;
use super::text;
use crate::Result;
use crate::support::error::error;
use crate::support::wire;

/// A file format that can be imported. Each needs the cargo feature with its name in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// glTF 2.0, as JSON or GLB.
    Gltf,
    /// Biovision motion capture.
    Bvh,
    /// An OGRE skeleton, binary or XML.
    Ogre,
    /// A Cocos Studio armature, as JSON or in the Flash XML form.
    Cocos,
    /// Autodesk FBX, binary or ASCII.
    Fbx,
}

/// What the position channels of a BVH joint mean. Exporters disagree, and files do not say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BvhPositions {
    /// Chooses `Add` if, in the first frame, the positions of the non-root joints are nearer to
    /// zero than to their offsets, and `Replace` otherwise. This is the default.
    #[default]
    Detect,
    /// The positions replace the joint's `OFFSET`, as Blender writes them.
    Replace,
    /// The positions are added to the joint's `OFFSET`, as MakeHuman writes them.
    Add,
}

/// A file's content: binary as it is, or text once it is decoded.
pub(super) enum Content<'a> {
    Binary(&'a [u8]),
    Text(Cow<'a, str>),
}

pub(super) fn identify<'a>(
    bytes: &'a [u8],
    context: &mut Context,
) -> Result<(Format, Content<'a>)> {
    if let Some(format) = Format::of_binary(bytes) {
        return Ok((format, Content::Binary(bytes)));
    }
    if wire::CHARACTER.is_on(bytes) {
        return Err(error!(
            Unsupported => LoadAsCharacter,
            "this is a baked character, which no longer has its curves"
        ));
    }
    if wire::CROWD.is_on(bytes) {
        return Err(error!(Unsupported => LoadAsCrowd, "this is a saved crowd"));
    }
    let text = text::decode(bytes, context);
    Ok((Format::of_text(&text)?, Content::Text(text)))
}

impl Format {
    /// The binary format whose magic number `bytes` start with.
    fn of_binary(bytes: &[u8]) -> Option<Self> {
        match bytes {
            [b'g', b'l', b'T', b'F', ..] => Some(Self::Gltf),
            [0x00, 0x10, b'[', ..] | [0x10, 0x00, b'[', ..] => Some(Self::Ogre),
            _ if bytes.starts_with(b"Kaydara FBX Binary") => Some(Self::Fbx),
            _ => None,
        }
    }

    /// Needs no parser, so that a build without a format can still name it.
    fn of_text(text: &str) -> Result<Self> {
        let text = text.trim_start();
        match text.chars().next() {
            None => Err(error!(Malformed, "the file is empty")),
            Some('{') if has_key(text, "\"asset\"") => Ok(Self::Gltf),
            Some('{') if has_key(text, "\"armature_data\"") => Ok(Self::Cocos),
            Some('{') => Err(error!(
                Unsupported,
                "this JSON has neither glTF's \"asset\" nor Cocos's \"armature_data\": \
                 it is truncated, or holds something else"
            )),
            Some('<') if has_element(text, "bones") => Ok(Self::Ogre),
            Some('<') if has_element(text, "armatures") => Ok(Self::Cocos),
            Some('<') => Err(error!(
                Unsupported,
                "this XML has neither OGRE's <bones> nor Cocos's <armatures>: \
                 it is truncated, or holds something else"
            )),
            _ if is_ascii_fbx(text) => Ok(Self::Fbx),
            _ if text.lines().any(|line| starts_with(line.trim(), "HIERARCHY")) => Ok(Self::Bvh),
            _ if text.starts_with("version https://git-lfs") => {
                Err(error!(Unsupported, "this is a Git LFS pointer; `git lfs pull` gets the file"))
            }
            _ if text.contains('\0') => Err(error!(
                Unsupported,
                "this is not GLB, binary FBX or a binary OGRE skeleton; if it is text, save it as UTF-8"
            )),
            _ => Err(error!(Unsupported, "this is not a glTF, FBX, BVH, OGRE or Cocos file")),
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Gltf => "glTF",
            Self::Bvh => "BVH",
            Self::Ogre => "OGRE",
            Self::Cocos => "Cocos",
            Self::Fbx => "FBX",
        })
    }
}

/// Its first comment says so. Where the comments are gone, its first section does.
fn is_ascii_fbx(text: &str) -> bool {
    let mut lines = text.lines().map(str::trim);
    let first = lines.find(|line| !line.is_empty() && !line.starts_with(';'));
    starts_with(text, "; FBX") || first.is_some_and(|line| starts_with(line, "FBXHeaderExtension"))
}

fn has_key(json: &str, quoted: &str) -> bool {
    let mut ends = json.match_indices(quoted).map(|(start, _)| start + quoted.len());
    ends.any(|end| json[end..].trim_start().starts_with(':'))
}

fn has_element(xml: &str, name: &str) -> bool {
    xml.split('<').any(|tag| starts_with(tag, name))
}

fn starts_with(text: &str, keyword: &str) -> bool {
    text.get(..keyword.len()).is_some_and(|start| start.eq_ignore_ascii_case(keyword))
}
