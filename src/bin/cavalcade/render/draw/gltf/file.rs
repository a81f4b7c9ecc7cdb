//! A glTF file's document, and the bytes that it points to.
//!
//! The types are `gltf_json`'s, but not its `Root` or its validation, which refuse good files and
//! panic on bad ones. Every index is checked where it is used.

use std::cell::OnceCell;

use anyhow::{Context, Result};
use base64::Engine;
use gltf_json::{Accessor, Buffer, Image, Mesh, Node, Skin, buffer};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::Value;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Document {
    pub extensions_required: Vec<String>,
    pub nodes: Vec<Node>,
    pub skins: Vec<Skin>,
    pub meshes: Vec<Mesh>,
    /// Left untyped, so that a flaw in a part that is not drawn does no harm.
    pub materials: Vec<Value>,
    pub textures: Vec<Value>,
    pub images: Vec<Image>,
    pub accessors: Vec<Accessor>,
    pub buffer_views: Vec<buffer::View>,
    buffers: Vec<Buffer>,
}

/// Gives the content of a file, from its path relative to the asset's folder.
pub type SideFile<'a> = &'a dyn Fn(&str) -> Result<Vec<u8>>;

pub struct File<'a> {
    pub document: Document,
    /// One that cannot be read is an error only if a mesh turns out to need it.
    buffers: Vec<OnceCell<Result<Vec<u8>>>>,
    binary_chunk: Option<&'a [u8]>,
    side_file: SideFile<'a>,
}

impl<'a> File<'a> {
    pub fn parse(bytes: &'a [u8], side_file: SideFile<'a>) -> Result<Self> {
        let (json, binary_chunk) = if bytes.starts_with(b"glTF") {
            let find = |kind| chunks(bytes).find(|chunk| chunk.0 == kind).map(|chunk| chunk.1);
            (find(b"JSON").context("there is no JSON chunk")?, find(b"BIN\0"))
        } else {
            (bytes, None)
        };
        let (json, ..) = encoding_rs::UTF_8.decode(json);
        let document: Document = serde_json::from_str(json.trim_end_matches('\0'))?;
        let buffers = document.buffers.iter().map(|_| Default::default()).collect();
        Ok(Self { document, buffers, binary_chunk, side_file })
    }

    /// The bytes of a buffer view.
    pub fn view(&self, index: usize) -> Result<&[u8]> {
        let view = item(&self.document.buffer_views, "buffer view", index)?;
        let start = view.byte_offset.map_or(0, |offset| offset.0 as usize);
        let rest = self.buffer(view.buffer.value())?.get(start..);
        let bytes = rest.and_then(|rest| rest.get(..view.byte_length.0 as usize));
        bytes.with_context(|| format!("buffer view {index} runs past the end of its buffer"))
    }

    fn buffer(&self, index: usize) -> Result<&[u8]> {
        let Some(uri) = &item(&self.document.buffers, "buffer", index)?.uri else {
            return self.binary_chunk.with_context(|| format!("buffer {index} has no data"));
        };
        let bytes = self.buffers[index].get_or_init(|| self.fetch(uri));
        bytes.as_deref().map_err(|error| anyhow::anyhow!("buffer {index}: {error:#}"))
    }

    /// The content of a `data:` URI, or of a side file.
    pub fn fetch(&self, uri: &str) -> Result<Vec<u8>> {
        if let Some((_, data)) = uri.strip_prefix("data:").and_then(|uri| uri.split_once(',')) {
            return Ok(base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT.decode(data)?);
        }
        let name = percent_decode_str(uri).decode_utf8_lossy().replace('\\', "/");
        (self.side_file)(&name).with_context(|| format!("cannot read {name:?}"))
    }
}

/// The kind and content of each whole chunk of a GLB.
fn chunks(glb: &[u8]) -> impl Iterator<Item = (&[u8; 4], &[u8])> {
    let mut rest = glb.get(12..).unwrap_or_default();
    std::iter::from_fn(move || {
        let (length, after) = rest.split_first_chunk()?;
        let (kind, after) = after.split_first_chunk()?;
        let (content, after) = after.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        rest = after;
        Some((kind, content))
    })
}

pub fn item<'a, T>(list: &'a [T], noun: &str, index: usize) -> Result<&'a T> {
    list.get(index).with_context(|| format!("there is no {noun} {index}"))
}
