//! The bytes behind buffer views. Each buffer is read, and each view decompressed, on first use,
//! so one that holds only meshes is not needed without them.

use std::borrow::Cow;
use std::cell::OnceCell;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use percent_encoding::percent_decode_str;

use super::document::{Document, Span, item, required};
use crate::Result;
use crate::asset::import::context::Context;
use crate::support::error::error;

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
        let decompressed = vec![OnceCell::new(); document.views.len()];
        Self { document, binary_chunk, loaded, decompressed }
    }

    /// A view's bytes, and its stride if it has one.
    pub fn view(&self, index: usize, context: &mut Context) -> Result<(&[u8], Option<usize>)> {
        let view = item(&self.document.views, "buffer view", index)?;
        let bytes = match &view.extensions.meshopt {
            None => self.span(&view.span, context),
            Some(meshopt) => cached(&self.decompressed[index], || {
                meshopt.decode(self.span(&meshopt.span, context)?, &mut context.budget)
            }),
        };
        let bytes = bytes.map_err(|e| e.about(format_args!("buffer view {index}")))?;
        Ok((bytes, view.span.stride.map(|stride| stride.0)))
    }

    fn span(&self, span: &Span, context: &mut Context) -> Result<&[u8]> {
        let index = required(span.buffer.0, "buffer")?;
        let bytes = match (&item(&self.document.buffers, "buffer", index)?.uri, self.binary_chunk) {
            (Some(uri), _) => cached(&self.loaded[index], || Uri::parse(uri)?.read(context))?,
            (None, Some(chunk)) if index == 0 => chunk,
            (None, _) => return Err(error!(Malformed, "buffer {index} has no data")),
        };
        let (size, end) = (bytes.len(), span.offset.0.saturating_add(span.length.0));
        if end > size {
            return Err(error!(Malformed, "buffer {index} is truncated: {size} of {end} bytes"));
        }
        Ok(&bytes[span.offset.0..end])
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
        name.map(Self::File)
            .map_err(|_| error!(Malformed, "URI \"{uri}\" does not decode to UTF-8"))
    }

    pub fn read(&self, context: &mut Context) -> Result<Vec<u8>> {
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
