//! The part of a glTF document that poses depend on.
//!
//! It names only what is read, so that nothing else in a file can get it refused. Every index is
//! checked where it is used, by [`item`].

use serde_json::Value;

use super::keyword::Keyword;
use crate::Result;
use crate::asset::import::json::{self, Link, Whole, objects};
use crate::support::error::{ensure, error};

objects! {
    pub(super) struct Document {
        "asset" => asset: Version,
        "extensionsUsed" => extensions_used: Vec<String>,
        "extensionsRequired" => extensions_required: Vec<String>,
        "nodes" => nodes: Vec<Node>,
        "skins" => skins: Vec<Skin>,
        "animations" => animations: Vec<Animation>,
        "accessors" => accessors: Vec<Accessor>,
        "bufferViews" => views: Vec<View>,
        "buffers" => buffers: Vec<Resource>,
        "images" => images: Vec<Resource>,
    }

    struct Header {
        "asset" => asset: Version,
    }

    pub(super) struct Version {
        "version" => version: Value,
        "minVersion" => min_version: Value,
    }

    pub(super) struct Node {
        "name" => name: String,
        "children" => children: Vec<Whole>,
        "matrix" => matrix: Option<[f64; 16]>,
        "translation" => translation: Option<[f64; 3]>,
        "rotation" => rotation: Option<[f64; 4]>,
        "scale" => scale: Option<[f64; 3]>,
    }

    pub(super) struct Skin {
        "name" => name: String,
        "joints" => joints: Vec<Whole>,
        "inverseBindMatrices" => inverse_binds: Link,
    }

    pub(super) struct Animation {
        "name" => name: String,
        "channels" => channels: Vec<Channel>,
        "samplers" => samplers: Vec<Sampler>,
    }

    pub(super) struct Channel {
        "sampler" => sampler: Link,
        "target" => target: Target,
    }

    pub(super) struct Target {
        "node" => node: Link,
        "path" => path: Keyword,
        "extensions" => extensions: TargetExtensions,
    }

    pub(super) struct TargetExtensions {
        "KHR_animation_pointer" => pointer: Option<Box<Pointer>>,
    }

    pub(super) struct Pointer {
        "pointer" => path: String,
    }

    pub(super) struct Sampler {
        "input" => input: Link,
        "output" => output: Link,
        "interpolation" => interpolation: Option<Keyword>,
    }

    pub(super) struct Accessor {
        "count" => count: Option<Whole>,
        "type" => shape: Keyword,
        "normalized" => normalized: bool,
        "sparse" => sparse: Option<Box<Sparse>>,
        ; ..run: Run
    }

    pub(super) struct Sparse {
        "count" => count: Whole,
        "indices" => indices: Run,
        "values" => values: Run,
    }

    /// Where some elements start, and what they are made of.
    pub(super) struct Run {
        "bufferView" => view: Link,
        "byteOffset" => offset: Whole,
        "componentType" => component: Whole,
    }

    pub(super) struct View {
        "extensions" => extensions: ViewExtensions,
        ; ..span: Span
    }

    pub(super) struct ViewExtensions {
        "EXT_meshopt_compression" | "KHR_meshopt_compression" => meshopt: Option<Box<Meshopt>>,
    }

    pub(super) struct Meshopt {
        "count" => count: Whole,
        "mode" => mode: String,
        "filter" => filter: Option<String>,
        ; ..span: Span
    }

    /// Some bytes of a buffer.
    pub(super) struct Span {
        "buffer" => buffer: Link,
        "byteOffset" => offset: Whole,
        "byteLength" => length: Whole,
        "byteStride" => stride: Option<Whole>,
    }

    /// A buffer or an image.
    pub(super) struct Resource {
        "uri" => uri: Option<String>,
    }
}

impl Document {
    pub fn parse(text: &str) -> Result<Self> {
        // Another version has another shape, and its number says more than the first misfit.
        let document = json::parse::<Self>(text).or_else(|parse_error| {
            json::parse::<Header>(text).map_or(Ok(()), |header| header.asset.check())?;
            Err(parse_error)
        })?;
        document.asset.check()?;
        Ok(document)
    }
}

impl Version {
    fn check(&self) -> Result<()> {
        let version = spelling(&self.version);
        let version = version.ok_or_else(|| error!(Malformed, "\"asset\" has no \"version\""))?;
        let major = version.split('.').next();
        ensure!(major == Some("2"), Unsupported, "this is glTF {version}; convert it to glTF 2.0");
        Ok(())
    }

    /// The version that the file says a reader must know, if that is later than 2.0.
    pub fn needed(&self) -> Option<String> {
        spelling(&self.min_version).filter(|min_version| {
            min_version.parse::<f64>().is_ok_and(|min_version| min_version > 2.0)
        })
    }
}

/// A version should be a string, but may be a number.
fn spelling(version: &Value) -> Option<String> {
    (!version.is_null()).then(|| version.to_string().trim_matches('"').into())
}

/// The one of `items` that the document refers to by `index`.
pub(super) fn item<'a, T>(items: &'a [T], noun: &str, index: usize) -> Result<&'a T> {
    let count = items.len();
    items.get(index).ok_or_else(|| error!(Malformed, "there is no {noun} {index}, only {count}"))
}

/// The value of a field that glTF does not let a file leave out.
pub(super) fn required<T>(value: Option<T>, field: &str) -> Result<T> {
    value.ok_or_else(|| error!(Malformed, "its \"{field}\" is missing"))
}

/// The error for an enumerated field with some other value.
pub(super) fn unknown(field: &str) -> crate::Error {
    error!(Malformed, "its \"{field}\" is not one that glTF defines")
}
