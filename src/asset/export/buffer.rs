//! A glTF's binary data, its accessors, and the GLB container.

use bytemuck::Pod;
use serde_json::{Value, json};

use crate::Result;
use crate::support::error::ensure;

pub(super) const MAX_BYTES: usize = u32::MAX as usize;

/// What an accessor is for, which decides how a GPU buffer is bound.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Usage {
    Other,
    Vertices = 34962,
    Indices = 34963,
}

pub(super) trait Component: Pod + PartialOrd + Into<Value> {
    const CODE: u32;
}

impl Component for u16 {
    const CODE: u32 = 5123;
}

impl Component for u32 {
    const CODE: u32 = 5125;
}

impl Component for f32 {
    const CODE: u32 = 5126;
}

#[derive(Default)]
pub(super) struct Buffer {
    bytes: Vec<u8>,
    pub views: Vec<Value>,
    pub accessors: Vec<Value>,
}

impl Buffer {
    pub fn view(&mut self, bytes: &[u8], usage: Usage) -> usize {
        let mut view =
            json!({"buffer": 0, "byteOffset": self.bytes.len(), "byteLength": bytes.len()});
        if usage != Usage::Other {
            view["target"] = (usage as u32).into();
        }
        self.bytes.extend(bytes);
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        push(&mut self.views, view)
    }

    /// An accessor for elements of `width` numbers each.
    pub fn accessor<T: Component>(&mut self, numbers: &[T], width: usize, usage: Usage) -> usize {
        let kind = ["SCALAR", "VEC2", "VEC3", "VEC4"].get(width - 1).unwrap_or(&"MAT4");
        let view = self.view(bytemuck::cast_slice(numbers), usage);
        let count = numbers.len() / width;
        push(
            &mut self.accessors,
            json!({"bufferView": view, "componentType": T::CODE, "type": kind, "count": count}),
        )
    }

    /// An accessor with a `min` and a `max`, which glTF requires for positions and key times.
    pub fn bounded(&mut self, numbers: &[f32], width: usize, usage: Usage) -> usize {
        let index = self.accessor(numbers, width, usage);
        for (key, outer) in [("min", f32::min as fn(f32, f32) -> f32), ("max", f32::max)] {
            let bound = |axis| numbers[axis..].iter().copied().step_by(width).reduce(outer);
            self.accessors[index][key] = (0..width).map(bound).collect();
        }
        index
    }

    /// `document` has all but the accessors and buffers.
    pub fn into_glb(self, mut document: Value) -> Result<Vec<u8>> {
        let buffers = Vec::from_iter(
            (!self.bytes.is_empty()).then(|| json!({"byteLength": self.bytes.len()})),
        );
        for (key, items) in
            [("accessors", self.accessors), ("bufferViews", self.views), ("buffers", buffers)]
        {
            document[key] = items.into();
        }
        let mut text = without_empty(document).to_string().into_bytes();
        text.resize(text.len().next_multiple_of(4), b' ');

        let chunks = [(b"JSON", text), (b"BIN\0", self.bytes)];
        let chunks = chunks.iter().filter(|(_, bytes)| !bytes.is_empty());
        let len = 12 + chunks.clone().map(|(_, bytes)| 8 + bytes.len()).sum::<usize>();
        ensure!(
            len <= MAX_BYTES,
            LimitExceeded,
            "the file would have {len} bytes, and glTF ends at 4 GiB"
        );
        let mut file = Vec::with_capacity(len);
        file.extend([*b"glTF", 2_u32.to_le_bytes(), (len as u32).to_le_bytes()].as_flattened());
        for (kind, bytes) in chunks {
            file.extend([(bytes.len() as u32).to_le_bytes(), **kind].as_flattened());
            file.extend(bytes);
        }
        Ok(file)
    }
}

pub(super) fn push(items: &mut Vec<Value>, item: Value) -> usize {
    items.push(item);
    items.len() - 1
}

/// glTF allows neither a null nor an empty list, so fields that have one are left out.
fn without_empty(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_empty).collect(),
        Value::Object(fields) => {
            let fields = fields.into_iter().map(|(key, value)| (key, without_empty(value)));
            let is_empty = |it: &Value| it.is_null() || *it == json!([]);
            Value::Object(
                fields
                    .filter(|(key, it)| !is_empty(it) && (key != "extras" || *it != json!({})))
                    .collect(),
            )
        }
        other => other,
    }
}
