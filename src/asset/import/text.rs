//! Bytes to text, however an editor saved it.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::UTF_8;

use super::context::Context;
use crate::support::error::warning;

/// A file's text, with every line ended by LF or CRLF.
pub(super) fn decode<'a>(bytes: &'a [u8], context: &mut Context) -> Cow<'a, str> {
    let text = characters(bytes, context);
    if text.split('\r').skip(1).all(|after| after.starts_with('\n')) {
        text
    } else {
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    }
}

/// The text as Unicode if it is that, and otherwise in the code page that the detector names.
pub(super) fn characters<'a>(bytes: &'a [u8], context: &mut Context) -> Cow<'a, str> {
    if let (text, _, false) = UTF_8.decode(bytes) {
        return text;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    let (text, encoding, _) = detector.guess(None, Utf8Detection::Allow).decode(bytes);
    let name = encoding.name();
    context.guessed_encoding = Some(name);
    context.warn(warning!(
        Ambiguous,
        "the text is not valid Unicode and was read as {name}, so names may be garbled; save it as UTF-8"
    ));
    text
}

/// A number that is finite even as an `f32`.
pub(super) fn number(word: &str) -> Option<f64> {
    word.parse().ok().filter(|&value: &f64| (value as f32).is_finite())
}

/// A count or an index, which some exporters write as `2.0`. One too large to hold is the largest.
pub(super) fn whole(number: f64) -> Option<usize> {
    let count = number as usize;
    (count as f64 == number || count == usize::MAX).then_some(count)
}

/// `true` or `false`, as a word or as a number.
pub(super) fn flag(word: &str) -> Option<bool> {
    let word = word.trim().to_ascii_lowercase();
    word.parse().ok().or_else(|| number(&word).map(|number| number != 0.0))
}

/// The start of `text`, short enough to quote in a message.
pub(super) fn excerpt(text: &str) -> &str {
    text.char_indices().nth(40).map_or(text, |(end, _)| &text[..end])
}

/// What an item of a file is called: `node7`, say, if the file gives it no name.
pub(super) fn name_or_number(name: &str, noun: &str, index: usize) -> String {
    if name.is_empty() { format!("{noun}{index}") } else { name.into() }
}
