use cavalcade::ErrorKind::{self, *};
use serde_json::{Value, json};

use super::support::*;
use super::write::Gltf;

/// Sets the field at a JSON pointer, and expects the file to be refused for it.
#[track_caller]
fn assert_damage(mut file: Gltf, pointer: &str, value: Value, kind: ErrorKind, cause: &str) {
    let (object, field) = pointer.rsplit_once('/').unwrap();
    file.json.pointer_mut(object).unwrap()[field] = value;
    assert_refused(try_load(file.glb()), kind, cause);
}

#[test]
fn a_bad_field_is_named() {
    let cases = [
        ("/asset/version", json!("1.0"), Unsupported, "glTF 1.0"),
        ("/nodes", json!([]), InvalidHierarchy, "no bones"),
        ("/nodes/0/children", json!([0]), InvalidHierarchy, "cycle"),
        ("/nodes/0/children", json!([7]), InvalidHierarchy, "child 7"),
        (
            "/nodes",
            json!([{}, {"children": [0]}, {"children": [0]}]),
            InvalidHierarchy,
            "two parents",
        ),
        ("/nodes/0/rotation", json!([0, 0, 0, 0]), InvalidKeys, "zero quaternion"),
        ("/nodes/0/scale", json!([1e39, 1, 1]), InvalidKeys, "not finite"),
        ("/skins", json!([{"joints": [3]}]), InvalidHierarchy, "binds bone 3"),
        ("/skins", json!([{"joints": [0], "inverseBindMatrices": 0}]), Malformed, "need 16"),
        ("/animations/0/channels/0/sampler", json!(4), Malformed, "no sampler 4"),
        ("/animations/0/channels/0/target/node", json!(5), InvalidHierarchy, "bone 5"),
        ("/animations/0/channels/0/target/path", json!("rotation"), Malformed, "need 4"),
        ("/animations/0/samplers/0/input", json!(6), Malformed, "no accessor 6"),
        ("/animations/0/samplers/0/interpolation", json!("CUBICSPLINE"), InvalidKeys, "6 values"),
        ("/accessors/0/componentType", json!(5124), Malformed, "componentType"),
        ("/accessors/0/byteOffset", json!(u64::MAX), Malformed, "overrun"),
        ("/accessors/0/bufferView", json!(8), Malformed, "no buffer view 8"),
        ("/accessors/1/count", json!(0), InvalidKeys, "no key times"),
        ("/accessors/1/count", json!(1_000_000), Malformed, "overrun"),
        ("/accessors/1/count", json!(u64::MAX), LimitExceeded, "keys"),
        ("/accessors/1/bufferView", json!(null), InvalidKeys, "2 key times that it lacks"),
        ("/bufferViews/0/byteStride", json!(0), Malformed, "0 apart"),
        ("/bufferViews/0/byteLength", json!(u64::MAX), Malformed, "buffer 0 is truncated"),
        ("/buffers/0/uri", json!("%ff.bin"), Malformed, "UTF-8"),
        ("/buffers/0/uri", json!("data:;base64,!"), Malformed, "base64"),
        ("/buffers/0/uri", json!("absent.bin"), Io, "absent.bin"),
    ];
    for (pointer, value, kind, cause) in cases {
        assert_damage(Gltf::sliding(), pointer, value, kind, cause);
    }
}

#[test]
fn a_bad_meshopt_view_is_named() {
    let cases = [
        ("byteStride", json!(0), Malformed, "stride"),
        ("byteLength", json!(5), Malformed, "damaged"),
        ("count", json!(1_u64 << 40), LimitExceeded, "bytes"),
        ("mode", json!("TRIANGLES"), Malformed, "not whole triangles"),
        ("mode", json!("QUADS"), Unsupported, "QUADS"),
        ("filter", json!("SEPIA"), Unsupported, "SEPIA"),
    ];
    for (field, value, kind, cause) in cases {
        let pointer = format!("/bufferViews/0/extensions/EXT_meshopt_compression/{field}");
        assert_damage(Gltf::compressed(), &pointer, value, kind, cause);
    }
}

#[test]
fn keys_must_be_finite_and_in_order() {
    let cases = [
        ([1.0, 0.0], 0.0, "fall"),
        ([0.0, f32::NAN], 0.0, "finite"),
        ([0.0, 1.0], f32::NAN, "NaN"),
    ];
    for (times, x, cause) in cases {
        let mut file = Gltf::new();
        let values = file.floats("VEC3", &[0.0, 0.0, 0.0, x, 0.0, 0.0]);
        file.channel("translation", "LINEAR", &times, values);
        assert_refused(try_load(file.glb()), InvalidKeys, cause);
    }
}

#[test]
fn a_sparse_index_must_be_inside_its_accessor() {
    let file = edit(GLTF, r#""byteOffset": 112"#, r#""byteOffset": 119"#);
    assert_refused(try_load(file), Malformed, "sparse index 64");
}

#[test]
fn version_one_is_refused_by_its_number() {
    let old = r#"{"nodes": {"root": {}}, "asset": {"version": "1.0"}}"#;
    assert_refused(try_load(old), Unsupported, "glTF 1.0");
    assert_refused(try_load(b"glTF\x01\0\0\0\x0c\0\0\0"), Unsupported, "GLB version 1");
}

#[test]
fn a_glb_is_held_to_its_length() {
    let file = Gltf::sliding().glb();
    for length in 4..file.len() {
        assert_refused(try_load(&file[..length]), Malformed, "truncated");
    }
    assert_refused(try_load(b"glTF\x02\0\0\0\x04\0\0\0"), Malformed, "no JSON chunk");
}

#[test]
fn bad_json_is_reported_with_its_line() {
    let error = assert_refused(try_load(edit(GLTF, "[3, 0, 0]", "[3, 0]")), Malformed, "bad JSON");
    assert_eq!((error.file(), error.line()), (Some("sample"), Some(4)));
}
