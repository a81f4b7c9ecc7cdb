//! Bytes to text, however an editor saved it.

use std::borrow::Cow;

use encoding_rs::{UTF_8, WINDOWS_1252};

use super::context::Context;

/// A file's text, with every line ended by LF or CRLF.
pub(super) fn decode<'a>(bytes: &'a [u8], context: &mut Context) -> Cow<'a, str> {
    let text = characters(bytes, context);
    if text.split('\r').skip(1).all(|after| after.starts_with('\n')) {
        text
    } else {
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    }
}

/// UTF-8, or whatever a byte-order mark says. Other text is read a byte to a character, which
/// keeps different names different, whatever its code page was.
pub(super) fn characters<'a>(bytes: &'a [u8], context: &mut Context) -> Cow<'a, str> {
    let (text, _, malformed) = UTF_8.decode(bytes);
    if !malformed {
        return text;
    }
    context.warn("the text is not valid Unicode, so names may be garbled; save it as UTF-8");
    WINDOWS_1252.decode(bytes).0
}

/// A number that is finite even as an `f32`.
pub(super) fn number(word: &str) -> Option<f64> {
    word.parse().ok().filter(|&value: &f64| (value as f32).is_finite())
}

/// The start of `text`, short enough to quote in a message.
pub(super) fn excerpt(text: &str) -> &str {
    text.char_indices().nth(40).map_or(text, |(end, _)| &text[..end])
}
