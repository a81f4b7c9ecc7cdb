//! Older exporters write names in the artist's code page. `ufbx` blanks such letters, and gives
//! their bytes only with the file's whole tree of records.

use std::collections::BTreeMap;

use ufbx::{Element, Scene};

use crate::asset::import::context::Context;
use crate::asset::import::text;

/// The names that had to be decoded, by element.
#[derive(Default)]
pub(super) struct Names(BTreeMap<u32, String>);

impl Names {
    pub fn are_garbled(scene: &Scene) -> bool {
        garbled(scene).next().is_some()
    }

    /// Decodes all at once, to give the detector the most to go on. `scene` must have its records.
    pub fn decode(scene: &Scene, context: &mut Context) -> Self {
        let (elements, written): (Vec<_>, Vec<_>) = garbled(scene)
            .filter_map(|element| Some((element.element_id, as_written(element)?)))
            .unzip();
        let joined = written.join(&0);
        let names = text::characters(&joined, context);
        Self(elements.into_iter().zip(names.split('\0').map(String::from)).collect())
    }

    /// The name of an element, or `noun` and `index` if it has none.
    pub fn of(&self, element: &Element, noun: &str, index: usize) -> String {
        let decoded = self.0.get(&element.element_id).map(String::as_str);
        text::name_or_number(decoded.unwrap_or(&element.name), noun, index)
    }
}

fn garbled(scene: &Scene) -> impl Iterator<Item = &Element> {
    let nodes = scene.nodes.iter().map(|node| &node.element);
    let takes = scene.anim_stacks.iter().map(|take| &take.element);
    let skins = scene.skin_deformers.iter().map(|skin| &skin.element);
    let morphs = scene.blend_channels.iter().map(|channel| &channel.element);
    let named = nodes.chain(takes).chain(skins).chain(morphs);
    named.filter(|element| element.name.contains(char::REPLACEMENT_CHARACTER))
}

/// A record's first string is its name, then a zero and its class.
fn as_written(element: &Element) -> Option<&[u8]> {
    let values = &element.dom_node.as_ref()?.values;
    let string = values.iter().find(|value| !value.value_blob.is_empty())?;
    string.value_blob.split(|&byte| byte == 0).next()
}
