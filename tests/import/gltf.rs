use std::f32::consts::FRAC_1_SQRT_2;

use cavalcade::{Affine, Format, Transform};
use serde_json::json;

use super::support::*;
use super::write::{Gltf, glb};

#[test]
fn every_node_is_a_bone_at_its_own_index() {
    assert_eq!(try_load(GLTF).unwrap().format(), Format::Gltf);
    let arm = load(GLTF);
    assert_eq!(arm.name(), "sample");
    assert_eq!(bone_names(&arm), ["elbow", "shoulder", "node2"]);
    let links: Vec<_> = arm.bones().iter().map(|bone| (bone.node(), bone.parent())).collect();
    assert_eq!(links, [(Some(0), Some(1)), (Some(1), None), (Some(2), Some(0))]);
    assert_eq!(arm.skins()[0].joints(), [(1, Affine::IDENTITY), (0, Affine::IDENTITY)]);
}

#[test]
fn linear_cubic_and_sparse_step_channels_play_together() {
    let arm = load(GLTF);
    // Halfway, the cubic has gone from 3 to 3.5, plus an eighth of its leaving tangent.
    let diagonal = 3.625 * f64::from(FRAC_1_SQRT_2);
    assert_at(&arm, "node2", 0.5, [diagonal, 10.0 + diagonal, 0.0]);
    assert_at(&arm, "node2", 1.0, [0.0, 19.0, 0.0]);
}

#[test]
fn a_step_is_taken_when_the_clock_reads_its_time() {
    for time in [0.1, 1.0 / 3.0, 0.7, 17.0 / 24.0] {
        let mut file = Gltf::new();
        let values = file.floats("VEC3", &[0.0, 0.0, 0.0, 1.0, 0.0, 0.0]);
        file.channel("translation", "STEP", &[0.0, time as f32], values);
        let armature = load(file.glb());
        assert_at(&armature, "bone", time - 1e-6, [0.0; 3]);
        assert_at(&armature, "bone", time, [1.0, 0.0, 0.0]);
        assert_at(&armature, "bone", (time as f32).into(), [1.0, 0.0, 0.0]);
    }
}

#[test]
fn a_matrix_is_kept_even_if_it_mirrors_or_flattens() {
    let turned =
        Transform::from_translation([1.0, 2.0, 3.0]).with_axis_angle([1.0, -2.0, 0.5], 2.5);
    let factors = [-2.0, 0.0, 0.5];
    for index in 0..27 {
        let matrix =
            Affine::from(turned.with_scale([1, 3, 9].map(|step| factors[index / step % 3])));
        let mut file = Gltf::new();
        file.json["nodes"][0]["matrix"] = json!(<[f32; 16]>::from(matrix));
        let asset = try_load(file.glb()).unwrap();
        assert!(asset.warnings().is_empty());
        let got = pose(&asset.armatures()[0], None, 0.0)[0];
        assert_near(&got, &<[f32; 12]>::from(matrix).map(f64::from), 1e-5);
    }
}

#[test]
fn an_animated_node_may_not_shear() {
    let mut file = Gltf::sliding();
    file.json["nodes"][0]["matrix"] = json!([1, 0, 0, 0, 0.5, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1]);
    assert_refused(try_load(file.glb()), cavalcade::ErrorKind::Malformed, "shears");
    file.json["nodes"][0]["matrix"][4] = json!(0.001);
    assert_at(&load(file.glb()), "bone", 1.0, [2.0, 4.0, 6.0]);
}

#[test]
fn a_clip_with_keys_before_zero_starts_at_its_first() {
    let mut file = Gltf::new();
    let values = file.floats("VEC3", &[0.0, 0.0, 0.0, 3.0, 0.0, 0.0]);
    file.channel("translation", "LINEAR", &[-1.0, 0.5], values);
    let armature = load(file.glb());
    assert_eq!((armature.clips()[0].duration(), armature.warnings()), (1.5, &[][..]));
    assert_at(&armature, "bone", 0.5, [1.0, 0.0, 0.0]);
}

#[test]
fn integer_rotations_are_normalised() {
    // A quarter turn about z: backwards where the type has a sign.
    let cases: [(u32, &[u8], f64); 4] = [
        (5120, &[0, 0, 0x80, 0x7f], -1.0),
        (5121, &[0, 0, 180, 180], 1.0),
        (5122, &[0, 0, 0, 0, 0x00, 0x80, 0xff, 0x7f], -1.0),
        (5123, &[0, 0, 0, 0, 0x04, 0xb5, 0x04, 0xb5], 1.0),
    ];
    for (component, bytes, y) in cases {
        let mut file = Gltf::new();
        let view = file.view(bytes);
        let values = file.accessor(json!({
            "bufferView": view, "componentType": component, "normalized": true, "type": "VEC4", "count": 1
        }));
        file.channel("rotation", "LINEAR", &[0.0], values);
        assert_near(&matrix(&load(file.glb()), "bone", 0.0)[..3], &[0.0, y, 0.0], 1e-6);
    }
}

#[test]
fn a_stride_and_both_offsets_find_the_elements() {
    let mut file = Gltf::new();
    file.view(&[0xff; 8]);
    let values = file.floats("VEC3", &[9.0, 1.0, 2.0, 3.0, 9.0, 4.0, 5.0, 6.0]);
    file.json["accessors"][values]["byteOffset"] = 4.into();
    file.json["bufferViews"][1]["byteStride"] = 16.into();
    file.channel("translation", "LINEAR", &[0.0, 1.0], values);
    assert_at(&load(file.glb()), "bone", 0.5, [2.5, 3.5, 4.5]);
}

#[test]
fn meshopt_views_are_decoded_and_filtered() {
    let got = matrix(&load(Gltf::compressed().glb()), "bone", 0.5);
    assert_near(&got, &[0., 1., 0., -1., 0., 0., 0., 0., 1., 1., 2., 3.], 1e-4);
}

#[test]
fn weights_set_the_length_and_a_channel_with_no_node_is_skipped() {
    let mut file = Gltf::sliding();
    let weights = file.floats("SCALAR", &[0.0, 1.0]);
    file.channel("weights", "LINEAR", &[0.0, 3.0], weights);
    file.channel("pointer", "LINEAR", &[0.0, 9.0], weights);
    file.json["animations"][0]["channels"][2]["target"]["node"] = json!(null);
    let armature = load(file.glb());
    assert_eq!((armature.clips()[0].name(), armature.clips()[0].duration()), ("clip0", 3.0));
    assert_at(&armature, "bone", 2.0, [2.0, 4.0, 6.0]);
}

#[test]
fn spare_inverse_bind_matrices_are_left() {
    let (mut file, first) = (Gltf::new(), Affine::from_translation([1.0, 2.0, 3.0]));
    let matrices = [first, Affine::IDENTITY].map(<[f32; 16]>::from);
    let matrices = file.floats("MAT4", matrices.as_flattened());
    file.json["skins"] = json!([{"joints": [0], "inverseBindMatrices": matrices}]);
    assert_eq!(load(file.glb()).skins()[0].joints(), [(0, first)]);
}

#[test]
fn meshes_are_not_needed_even_if_they_use_draco() {
    let mut file = Gltf::sliding();
    let extensions = json!(["KHR_draco_mesh_compression", "KHR_mesh_quantization"]);
    file.json["extensionsUsed"] = extensions.clone();
    file.json["extensionsRequired"] = extensions;
    file.json["buffers"] = json!([{}, {"uri": "absent mesh.bin"}]);
    file.json["meshes"] = json!([{"primitives": [{"attributes": {"POSITION": 99}}]}]);
    file.accessor(json!({"componentType": 5126, "type": "VEC3", "count": 1000}));
    let asset = try_load(file.glb()).unwrap();
    assert_eq!(asset.warnings(), []);
    assert_at(&asset.armatures()[0], "bone", 0.5, [1.0, 2.0, 3.0]);
}

#[test]
fn unknown_chunks_and_zero_padding_are_skipped() {
    let file = Gltf::sliding();
    let json = format!("{}\0\0", file.json);
    let chunks = [(b"JSON", json.as_bytes()), (b"XTRA", &[1; 4]), (b"BIN\0", &file.binary)];
    assert_eq!(load(glb(&chunks)), load(file.glb()));
}
