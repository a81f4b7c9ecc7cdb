//! The bytes behind buffer views. Each buffer is read, and each view decompressed, on first use,
//! so one that holds only meshes is never needed.

use std::borrow::Cow;
use std::cell::OnceCell;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use percent_encoding::percent_decode_str;

use super::document::{Document, item};
use super::meshopt::Compression;
use crate::Result;
use crate::error::error;
use crate::import::context::Context;

pub(super) struct Buffers<'a> {
    document: &'a Document,
    binary_chunk: Option<&'a [u8]>,
    loaded: Vec<OnceCell<Vec<u8>>>,
    decompressed: Vec<OnceCell<Vec<u8>>>,
}

pub(super) enum Uri<'a> {
    Base64(&'a str),
    File(Cow<'a, str>),
}

impl<'a> Buffers<'a> {
    pub fn new(document: &'a Document, binary_chunk: Option<&'a [u8]>) -> Self {
        let loaded = vec![OnceCell::new(); document.buffers.len()];
        let decompressed = vec![OnceCell::new(); document.buffer_views.len()];
        Self { document, binary_chunk, loaded, decompressed }
    }

    /// A view's bytes, and its stride if it has one.
    pub fn view(&self, index: usize, context: &mut Context) -> Result<(&[u8], Option<usize>)> {
        let view = item(&self.document.buffer_views, "buffer view", index)?;
        let bytes = match Compression::of(view) {
            None => {
                let offset = view.byte_offset.unwrap_or_default().0;
                self.range(view.buffer.value(), offset, view.byte_length.0, context)
            }
            Some(compression) => cached(&self.decompressed[index], || {
                let compression = compression?;
                let Compression { buffer, byte_offset, byte_length, .. } = compression;
                let packed = self.range(buffer, byte_offset, byte_length, context)?;
                compression.decode(packed, &mut context.budget.bytes)
            }),
        };
        let bytes = bytes.map_err(|e| e.about(format_args!("buffer view {index}")))?;
        Ok((bytes, view.byte_stride.map(|stride| stride.0)))
    }

    fn range(
        &self,
        index: usize,
        offset: u64,
        length: u64,
        context: &mut Context,
    ) -> Result<&[u8]> {
        let bytes = match (&item(&self.document.buffers, "buffer", index)?.uri, self.binary_chunk) {
            (Some(uri), _) => cached(&self.loaded[index], || Uri::parse(uri)?.read(context))?,
            (None, Some(chunk)) if index == 0 => chunk,
            (None, _) => return Err(error!(Malformed, "buffer {index} has no data")),
        };
        let (size, end) = (bytes.len(), offset.saturating_add(length));
        if end > size as u64 {
            return Err(error!(Malformed, "buffer {index} is truncated: {size} of {end} bytes"));
        }
        Ok(&bytes[offset as usize..end as usize])
    }
}

impl<'a> Uri<'a> {
    pub fn parse(uri: &'a str) -> Result<Self> {
        if uri.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("data:")) {
            let (_, data) = (uri.split_once(";base64,"))
                .ok_or_else(|| error!(Unsupported, "a data URI is not in base64"))?;
            return Ok(Self::Base64(data));
        }
        let name = percent_decode_str(uri).decode_utf8();
        name.map(Self::File).map_err(|_| error!(Malformed, "URI {uri:?} does not decode to UTF-8"))
    }

    fn read(&self, context: &mut Context) -> Result<Vec<u8>> {
        match self {
            Self::File(name) => context.read_side_file(name),
            Self::Base64(data) => (STANDARD_NO_PAD.decode(data.trim_end_matches('=')))
                .map_err(|cause| error!(Malformed, "a data URI is not valid base64: {cause}")),
        }
    }
}

fn cached(cell: &OnceCell<Vec<u8>>, fill: impl FnOnce() -> Result<Vec<u8>>) -> Result<&[u8]> {
    match cell.get() {
        Some(bytes) => Ok(bytes),
        None => fill().map(|bytes| cell.get_or_init(|| bytes).as_slice()),
    }
}
