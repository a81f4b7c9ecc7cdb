//! The binary `.skeleton`.
//!
//! A chunk's size cannot be trusted to skip it, since a bone's leaves out its name. Chunks are
//! read in a flat loop, and each belongs to the latest one of the kind above it.

use super::skeleton::{self, Animation, Base, Link, Skeleton};
use crate::asset::import::context::Context;
use crate::asset::import::text;
use crate::support::error::{ensure, error};
use crate::{Bone, Error, Result, Transform};

const VERSIONS: [&str; 2] = ["[Serializer_v1.10]", "[Serializer_v1.80]"];

const BLEND_MODE: u16 = 0x1010;
const BONE: u16 = 0x2000;
const PARENT: u16 = 0x3000;
const ANIMATION: u16 = 0x4000;
const BASE_KEY: u16 = 0x4010;
const TRACK: u16 = 0x4100;
const KEY: u16 = 0x4110;
const LINK: u16 = 0x5000;

/// A chunk that is larger than this ends with a scale.
const UNSCALED_BONE_SIZE: u32 = 36;
const UNSCALED_KEY_SIZE: u32 = 38;

pub(super) fn read(bytes: &[u8], context: &mut Context) -> Result<Skeleton> {
    let mut input = Input { rest: bytes, big_endian: bytes.starts_with(&[0x10]) };
    input.u16()?;
    let version = input.string(context)?;
    let version = text::excerpt(&version);
    ensure!(VERSIONS.contains(&version), Unsupported, "\"{version}\" is not a version of skeleton");

    let mut reader = Reader { input, skeleton: Skeleton::default(), parents: vec![], track: None };
    while !reader.input.rest.is_empty() {
        let at = bytes.len() - reader.input.rest.len();
        reader.chunk(context).map_err(|e| e.about(format_args!("the chunk at byte {at}")))?;
    }
    let Reader { mut skeleton, parents, .. } = reader;
    skeleton::sort_by_handle(&mut skeleton.bones)?;
    for (child, parent) in parents {
        skeleton::set_parent(&mut skeleton.bones, child, parent)?;
    }
    Ok(skeleton)
}

struct Reader<'a> {
    input: Input<'a>,
    skeleton: Skeleton,
    parents: Vec<(usize, usize)>,
    /// The handle of the latest track in the latest animation.
    track: Option<usize>,
}

impl Reader<'_> {
    fn chunk(&mut self, context: &mut Context) -> Result<()> {
        let Self { input, skeleton, parents, track } = self;
        let left = input.rest.len();
        let id = input.u16()?;
        let size = input.u32()?;
        // Without this, a file that was cut between two keys would pass for a shorter animation.
        if size as usize > left {
            return Err(truncated());
        }
        let animation = skeleton.animations.last_mut();
        match id {
            BLEND_MODE => _ = input.u16()?,
            BONE => {
                context.budget.bones.spend(1)?;
                let name = input.string(context)?;
                let handle = input.handle()?;
                let rest = Transform::from_translation(input.floats()?)
                    .with_rotation(input.floats()?)
                    .with_scale(input.scale_if(size > UNSCALED_BONE_SIZE)?);
                skeleton.bones.push(Bone { node: Some(handle), ..Bone::new(name).with_rest(rest) });
            }
            PARENT => parents.push((input.handle()?, input.handle()?)),
            ANIMATION => {
                skeleton.animations.push(Animation::new(input.string(context)?, input.number()?));
                *track = None;
            }
            BASE_KEY => {
                let base = Base { animation: input.string(context)?, time: input.number()? };
                animation.ok_or_else(misplaced)?.base = Some(base);
            }
            TRACK => *track = Some(input.handle()?),
            KEY => {
                context.budget.spend_keys(3)?;
                let time = input.number()?;
                let rotation = input.floats()?;
                let delta = Transform::from_translation(input.floats()?)
                    .with_rotation(rotation)
                    .with_scale(input.scale_if(size > UNSCALED_KEY_SIZE)?);
                let (animation, track) = animation.zip(*track).ok_or_else(misplaced)?;
                animation.tracks.entry(track).or_default().push((time, delta));
            }
            LINK => {
                skeleton.links.push(Link { file: input.string(context)?, scale: input.number()? })
            }
            _ => return Err(error!(Malformed, "{id:#06x} is no kind of chunk in a skeleton")),
        }
        Ok(())
    }
}

struct Input<'a> {
    rest: &'a [u8],
    big_endian: bool,
}

impl Input<'_> {
    fn little_endian<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (&(mut bytes), rest) = self.rest.split_first_chunk().ok_or_else(truncated)?;
        self.rest = rest;
        if self.big_endian {
            bytes.reverse();
        }
        Ok(bytes)
    }

    fn u16(&mut self) -> Result<u16> {
        self.little_endian().map(u16::from_le_bytes)
    }

    fn u32(&mut self) -> Result<u32> {
        self.little_endian().map(u32::from_le_bytes)
    }

    fn handle(&mut self) -> Result<usize> {
        self.u16().map(usize::from)
    }

    fn number(&mut self) -> Result<f64> {
        self.floats().map(|[number]| number.into())
    }

    fn floats<const N: usize>(&mut self) -> Result<[f32; N]> {
        let mut floats = [0.0; N];
        for float in &mut floats {
            *float = f32::from_bits(self.u32()?);
            ensure!(float.is_finite(), InvalidKeys, "it holds a number that is {float}");
        }
        Ok(floats)
    }

    fn scale_if(&mut self, present: bool) -> Result<[f32; 3]> {
        if present { self.floats() } else { Ok([1.0; 3]) }
    }

    fn string(&mut self, context: &mut Context) -> Result<String> {
        let end = self.rest.iter().position(|&byte| byte == b'\n').ok_or_else(truncated)?;
        let line = &self.rest[..end];
        self.rest = &self.rest[end + 1..];
        Ok(text::characters(line.strip_suffix(b"\r").unwrap_or(line), context).into())
    }
}

fn truncated() -> Error {
    error!(Malformed, "the file is truncated")
}

fn misplaced() -> Error {
    error!(Malformed, "it is a key outside any animation or track")
}
