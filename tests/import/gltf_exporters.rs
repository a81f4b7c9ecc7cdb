//! Valid glTF that is written in unusual ways, and the slips that exporters make.

use cavalcade::ErrorKind::*;
use serde_json::{Value, json};

use super::support::*;
use super::write::Gltf;

fn visit(value: &mut Value, change: &impl Fn(&mut Value)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| visit(item, change)),
        Value::Object(fields) => fields.values_mut().for_each(|item| visit(item, change)),
        _ => {}
    }
    change(value);
}

#[track_caller]
fn assert_changes_nothing(change: impl Fn(&mut Value)) {
    let loader = cavalcade::Loader::new().with_meshes(true);
    for mut file in [Gltf::dressed(), Gltf::compressed()] {
        let clean = load_with(&loader, file.glb()).unwrap();
        visit(&mut file.json, &change);
        let odd = load_with(&loader, file.glb()).unwrap();
        assert_eq!((odd.armatures(), odd.warnings()), (clean.armatures(), clean.warnings()));
    }
}

#[test]
fn integers_may_be_written_as_decimals() {
    assert_changes_nothing(|value| {
        if let Some(whole) = value.as_u64() {
            *value = json!(whole as f64);
        }
    });
    let half = edit(GLTF, r#""children": [2]"#, r#""children": [1.5]"#);
    assert_refused(try_load(half), Malformed, "whole number");
}

#[test]
fn extras_may_be_of_any_type() {
    for extras in [json!("text"), json!(7), json!([1, {}]), json!(true), json!(null)] {
        assert_changes_nothing(|value| {
            if value.is_object() && value.get("POSITION").is_none() {
                value["extras"] = extras.clone();
            }
        });
    }
}

#[test]
fn null_stands_for_an_absent_field() {
    assert_changes_nothing(|value| {
        for field in ["name", "children", "matrix", "byteOffset", "sparse", "extensions", "skin"] {
            if value.is_object() && value.get(field).is_none() {
                value[field] = Value::Null;
            }
        }
    });
}

#[test]
fn a_pointer_to_a_node_plays_as_its_channel_would() {
    let pointing = |pointer: &str| {
        let mut file = Gltf::sliding();
        file.json["animations"][0]["channels"][0]["target"] = json!({"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": pointer}}});
        try_load(file.glb()).unwrap()
    };
    let asset = pointing("/nodes/0/translation");
    assert!(asset.warnings().is_empty());
    assert_eq!(asset.armatures()[0], load(Gltf::sliding().glb()));
    assert_warns(&pointing("/materials/0/emissiveFactor"), "/materials/0/emissiveFactor");
}

#[test]
fn what_is_not_understood_earns_a_warning_or_if_it_is_required_an_error() {
    let mut file = Gltf::sliding();
    file.json["animations"][0]["channels"][0]["target"]["path"] = json!("spin");
    assert_warns(&try_load(file.glb()).unwrap(), "\"spin\"");
    let unsupported = cavalcade::ErrorKind::Unsupported;
    file.json["extensionsRequired"] = json!(["KHR_materials_unlit", "ACME_tentacles"]);
    assert_refused(try_load(file.glb()), unsupported, "extension ACME_tentacles");
    file.json["asset"]["minVersion"] = json!("2.1");
    assert_refused(try_load(file.glb()), unsupported, "glTF 2.1");
}

#[test]
fn a_name_that_a_mesh_shares_with_a_joint_means_the_joint() {
    let mut body = Gltf::new();
    body.json["nodes"] = json!([{"name": "bone", "mesh": 0}, {"name": "bone"}]);
    body.json["skins"] = json!([{"joints": [1]}]);
    body.json["animations"] = json!([]);
    let mut body = load(body.glb());
    assert_eq!(bone_names(&body), ["bone", "bone"]);
    assert_eq!(body.bone_index("bone").unwrap(), 1);
    assert_eq!(body.bake().unwrap().bone("bone").unwrap().index(), 1);

    body.adopt_clips(&load(Gltf::sliding().glb())).unwrap();
    let [mesh, joint] = pose(&body, Some(0), 1.0)[..] else { panic!() };
    assert_eq!((&mesh[9..], &joint[9..]), (&[0.0; 3][..], &[2.0, 4.0, 6.0][..]));
}

#[test]
fn vast_inverse_bind_matrices_are_blamed() {
    let mut file = Gltf::sliding();
    let matrices = file.floats("MAT4", &[1e18; 16]);
    file.json["skins"] = json!([{"joints": [0], "inverseBindMatrices": matrices}]);
    let error = load(file.glb()).bake().unwrap_err();
    assert!(error.to_string().contains("inverse bind"), "{error}");
}
