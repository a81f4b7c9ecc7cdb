//! JSON as exporters write it: a `null` is an absent field, the last of a repeated key wins, and a
//! whole number may have a decimal point. Serde's derived readers refuse all three.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, Error, MapAccess, Unexpected, Visitor};
use serde_json::Value;

use super::text;
use crate::Result;
use crate::support::error::error;

/// Parses JSON. `serde_json` bounds its own recursion.
pub(super) fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
    serde_json::from_str(text).map_err(|cause| {
        let (line, column, message) = (cause.line(), cause.column(), cause.to_string());
        let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
        let problem = if cause.is_eof() { "the JSON is truncated" } else { "bad JSON" };
        error!(Malformed, "{problem} at column {column}: {message}").at_line(line)
    })
}

/// Declares structs that are read from JSON objects, as `"key" => field: Type`. A field that is
/// absent has its default. A last line of `; ..field: Type` offers the other keys to that type, as
/// serde's `flatten` would. Any that are left are skipped, whatever they hold.
macro_rules! objects {
    ($(
        $(#[$about:meta])*
        $visibility:vis struct $name:ident {
            $($(#[$field_about:meta])* $key:pat => $field:ident: $type:ty,)*
            $(; ..$rest:ident: $rest_type:ty)?
        }
    )*) => {$(
        $(#[$about])*
        #[derive(Default)]
        $visibility struct $name {
            $($(#[$field_about])* pub $field: $type,)*
            $(pub $rest: $rest_type,)?
        }

        impl $crate::asset::import::json::Object for $name {
            fn read_field<'de, A: serde::de::MapAccess<'de>>(
                &mut self,
                key: &str,
                map: &mut A,
            ) -> std::result::Result<bool, A::Error> {
                match key {
                    $($key => self.$field = map.next_value::<Option<_>>()?.unwrap_or_default(),)*
                    $(_ if self.$rest.read_field(key, map)? => {})?
                    _ => return Ok(false),
                }
                Ok(true)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(json: D) -> std::result::Result<Self, D::Error> {
                json.deserialize_map($crate::asset::import::json::Filling(Self::default()))
            }
        }
    )*};
}

pub(super) use objects;

pub(super) trait Object {
    /// Reads the value of `key`, and returns true, if that is one of its fields.
    fn read_field<'de, A: MapAccess<'de>>(
        &mut self,
        key: &str,
        map: &mut A,
    ) -> Result<bool, A::Error>;
}

pub(super) struct Filling<T>(pub T);

impl<'de, T: Object> Visitor<'de> for Filling<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<T, A::Error> {
        #[derive(Deserialize)]
        struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

        while let Some(Key(key)) = map.next_key()? {
            if !self.0.read_field(&key, &mut map)? {
                map.next_value::<serde::de::IgnoredAny>()?;
            }
        }
        Ok(self.0)
    }
}

/// A count, an offset or an index.
#[derive(Clone, Copy, Default)]
pub(super) struct Whole(pub usize);

/// An index that may be absent. Older VRM exporters write -1 for that.
#[derive(Clone, Copy, Default)]
pub(super) struct Link(pub Option<usize>);

/// A boolean, which may be written as a number or as a string.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Flag(pub bool);

/// Takes an integer as it comes, which is much faster than by way of a float.
struct Number;

impl Visitor<'_> for Number {
    type Value = Option<usize>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a whole number, 0 or more")
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Self::Value, E> {
        Ok(Some(number.try_into().unwrap_or(usize::MAX)))
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Self::Value, E> {
        self.visit_f64(number as f64)
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Self::Value, E> {
        match text::whole(number) {
            None if number != -1.0 => Err(E::invalid_value(Unexpected::Float(number), &self)),
            whole => Ok(whole),
        }
    }

    fn visit_unit<E: Error>(self) -> Result<Self::Value, E> {
        Ok(None)
    }
}

impl<'de> Deserialize<'de> for Whole {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        let to_error = || Error::invalid_value(Unexpected::Signed(-1), &Number);
        json.deserialize_u64(Number)?.map(Self).ok_or_else(to_error)
    }
}

impl<'de> Deserialize<'de> for Link {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_any(Number).map(Self)
    }
}

impl<'de> Deserialize<'de> for Flag {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        let written = Value::deserialize(json)?.to_string();
        let to_error =
            || Error::invalid_value(Unexpected::Other(text::excerpt(&written)), &"true or false");
        text::flag(written.trim_matches('"')).map(Self).ok_or_else(to_error)
    }
}
