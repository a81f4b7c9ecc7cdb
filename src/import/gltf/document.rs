//! The part of a glTF document that poses depend on.
//!
//! It is made of `gltf_json`'s types, but is not its `Root`: that refuses a channel with no node,
//! and any flaw in a mesh or material. Nor is its validation run, which refuses compressed files
//! and can panic. Every index is checked where it is used, by [`item`].

use gltf_json::animation::{Property, Sampler};
use gltf_json::validation::Checked;
use gltf_json::{Accessor, Buffer, Node, Skin, buffer};
use serde::Deserialize;

use crate::Result;
use crate::error::{ensure, error};
use crate::import::json;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Document {
    asset: Version,
    pub extensions_used: Vec<String>,
    pub nodes: Vec<Node>,
    pub skins: Vec<Skin>,
    pub animations: Vec<Animation>,
    pub accessors: Vec<Accessor>,
    pub buffer_views: Vec<buffer::View>,
    pub buffers: Vec<Buffer>,
    pub images: Vec<Image>,
}

#[derive(Default, Deserialize)]
struct Version {
    version: Option<serde_json::Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Animation {
    pub name: Option<String>,
    pub channels: Vec<Channel>,
    pub samplers: Vec<Sampler>,
}

#[derive(Deserialize)]
pub(super) struct Channel {
    pub sampler: usize,
    pub target: Target,
}

#[derive(Deserialize)]
pub(super) struct Target {
    pub node: Option<usize>,
    pub path: Checked<Property>,
}

#[derive(Deserialize)]
pub(super) struct Image {
    pub uri: Option<String>,
}

impl Document {
    pub fn parse(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            asset: Version,
        }
        // Another version has another shape, and its number says more than the first misfit.
        let document = json::parse::<Self>(text).or_else(|misfit| {
            json::parse::<Header>(text).map_or(Ok(()), |header| header.asset.check())?;
            Err(misfit)
        })?;
        document.asset.check()?;
        Ok(document)
    }
}

impl Version {
    fn check(&self) -> Result<()> {
        let version = self.version.as_ref().map(ToString::to_string);
        let version = version.ok_or_else(|| error!(Malformed, "\"asset\" has no \"version\""))?;
        let version = version.trim_matches('"');
        let major = version.split('.').next();
        ensure!(major == Some("2"), Unsupported, "this is glTF {version}; convert it to glTF 2.0");
        Ok(())
    }
}

/// The one of `items` that the document refers to by `index`.
pub(super) fn item<'a, T>(items: &'a [T], noun: &str, index: usize) -> Result<&'a T> {
    let count = items.len();
    items.get(index).ok_or_else(|| error!(Malformed, "there is no {noun} {index}, only {count}"))
}

/// The value of an enumerated field.
pub(super) fn known<T: Copy>(value: &Checked<T>, field: &str) -> Result<T> {
    match *value {
        Checked::Valid(value) => Ok(value),
        Checked::Invalid => Err(error!(Malformed, "its {field:?} is not one that glTF defines")),
    }
}
