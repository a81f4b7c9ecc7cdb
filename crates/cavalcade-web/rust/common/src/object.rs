//! Results as plain JavaScript objects, whose types are declared in `ts/`.

use js_sys::{Array, Float32Array, Uint32Array};
use wasm_bindgen::JsValue;

/// `object! { "name": value, .. }`. Keys are literals, so no file can choose one.
#[macro_export]
macro_rules! object {
    ($($key:literal: $value:expr),* $(,)?) => {
        $crate::object::from_entries(&[$(($key, wasm_bindgen::JsValue::from($value))),*])
    };
}

pub fn from_entries(entries: &[(&str, JsValue)]) -> JsValue {
    let object = js_sys::Object::new().into();
    for (key, value) in entries {
        js_sys::Reflect::set(&object, &(*key).into(), value).expect("a new object takes any key");
    }
    object
}

pub fn list(items: impl IntoIterator<Item = impl Into<JsValue>>) -> Array {
    items.into_iter().map(Into::into).collect()
}

pub fn floats<const N: usize>(rows: &[[f32; N]]) -> Float32Array {
    rows.as_flattened().into()
}

pub fn indices(indices: &[u32]) -> Uint32Array {
    indices.into()
}
