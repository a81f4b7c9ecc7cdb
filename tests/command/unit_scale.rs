//! Mounts on a body with a unit scale, in scenes of each version.

use serde_json::json;

use crate::*;

/// Two joints that are `length` apart in the world, under a node with `scale`.
fn body(scale: f64, length: f64) -> String {
    let nodes = json!([
        {"name": "Armature", "scale": [scale, scale, scale], "children": [1]},
        {"name": "Hips", "children": [2]},
        {"name": "Top", "translation": [0, length / scale, 0]},
    ]);
    json!({"asset": {"version": "2.0"}, "nodes": nodes, "skins": [{"joints": [1, 2]}]}).to_string()
}

/// How long the rider comes out, by the kernel and by the reference.
fn rider_length(header: &str, host: String, own_length: f64, keys: &str) -> f64 {
    let mounted =
        "[[figure]]\nfile = 'host.gltf'\n[[figure.mount]]\nbone = 'Top'\nfile = 'rider.gltf'";
    with_scene("scene.toml", format!("{header}\n{mounted}\n{keys}"), |scene| {
        std::fs::write(scene.replace("scene.toml", "host.gltf"), host).unwrap();
        std::fs::write(scene.replace("scene.toml", "rider.gltf"), body(1.0, own_length)).unwrap();
        let [simd, reference] = ["--loop", "--reference"].map(|flag| {
            let bones = &poses(&json(&["pose", scene, "--time", "0", flag]), 1)[0];
            bones[1].translation.distance(bones[2].translation)
        });
        assert!((simd / reference - 1.0).abs() < 1e-4);
        (simd * 1e3).round() / 1e3
    })
}

#[test]
fn in_version_2_a_rider_always_keeps_its_size() {
    for (scale, length) in [(100.0, 1.8), (0.01, 1.8), (0.01, 180.0), (39.37, 0.1)] {
        assert_eq!(rider_length("version = 2", body(scale, 2.0), length, ""), length);
    }
}

#[test]
fn in_version_1_a_rider_that_was_far_too_large_or_small_is_mended() {
    for header in ["", "version = 1"] {
        for (scale, length) in [(100.0, 1.8), (0.01, 1.8), (100.0, 0.3)] {
            assert_eq!(rider_length(header, body(scale, 2.0), length, ""), length);
        }
    }
}

#[test]
fn in_version_1_a_scene_that_was_right_stays_right() {
    assert_eq!(rider_length("", body(100.0, 2.0), 1.8, "scale = [0.01, 0.01, 0.01]"), 1.8);
    assert_eq!(rider_length("", body(0.01, 2.0), 0.02, "scale = [100, 100, 100]"), 0.02);
    assert_eq!(rider_length("", body(100.0, 2.0), 30.0, "scale = [0.01, 0.01, 0.01]"), 30.0);
    assert_eq!(rider_length("", body(100.0, 2.0), 4.0, "scale = [0.02, 0.02, 0.02]"), 8.0);
    // These riders are in the units of the skeleton, and not of the host's file.
    assert_eq!(rider_length("", body(0.01, 2.0), 90.0, ""), 0.9);
    assert_eq!(rider_length("", body(100.0, 200.0), 1.8, ""), 180.0);
}
