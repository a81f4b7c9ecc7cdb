//! Bytes to text, however an editor saved it.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};

use super::context::Context;

/// The detector takes its bias from a web domain. With this one, it reads Latin-1 as Latin-1 even
/// when a single letter is all that it has to go on.
const WESTERN: &[u8] = b"fr";

/// The detector is a hundred times slower than decoding, and is sure long before this many bytes.
const MOST_EVIDENCE: usize = 1 << 14;

/// A file's text, with every line ended by LF or CRLF.
pub(super) fn decode<'a>(bytes: &'a [u8], context: &mut Context) -> Cow<'a, str> {
    let text = characters(bytes, context);
    if text.split('\r').skip(1).all(|after| after.starts_with('\n')) {
        text
    } else {
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    }
}

/// The text in whatever encoding a byte-order mark or the detector says.
pub(super) fn characters<'a>(bytes: &'a [u8], context: &mut Context) -> Cow<'a, str> {
    let likeliest = if str::from_utf8(bytes).is_ok() { UTF_8 } else { guess(bytes) };
    let (text, encoding, damaged) = likeliest.decode(bytes);
    // UTF-16 is Unicode too, and is the one other encoding that is written back as UTF-8.
    if damaged || encoding.output_encoding() != UTF_8 {
        let name = encoding.name();
        context.guessed_encoding = Some(name);
        context.warn(format_args!(
            "the text is not valid Unicode and was read as {name}, so names may be garbled; \
             save it as UTF-8"
        ));
    }
    text
}

fn guess(bytes: &[u8]) -> &'static Encoding {
    let words = bytes.split_inclusive(|&byte| byte <= b'"');
    let evidence = words.filter(|word| !word.is_ascii()).flatten().copied();
    let evidence = Vec::from_iter(evidence.take(MOST_EVIDENCE));
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&evidence, evidence.len() < MOST_EVIDENCE);
    detector.guess(Some(WESTERN), Utf8Detection::Allow)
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
