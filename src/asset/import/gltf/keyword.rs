//! A document repeats a few words thousands of times, so those are read without allocating.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;

use serde::de::{Deserialize, Deserializer, Error, Visitor};

const USUAL: [&str; 9] =
    ["VEC3", "VEC4", "SCALAR", "LINEAR", "STEP", "CUBICSPLINE", "translation", "rotation", "scale"];

/// The value of an enumerated field.
#[derive(Default)]
pub(super) struct Keyword(Cow<'static, str>);

impl Deref for Keyword {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl<'de> Deserialize<'de> for Keyword {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_str(Lookup)
    }
}

struct Lookup;

impl Visitor<'_> for Lookup {
    type Value = Keyword;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E: Error>(self, word: &str) -> Result<Keyword, E> {
        let usual = USUAL.into_iter().find(|&usual| usual == word);
        Ok(Keyword(usual.map_or_else(|| word.to_owned().into(), Cow::Borrowed)))
    }
}
