//! A scene's `shape` and `floats`.

use crate::*;

fn figure(table: &str, keys: &str) -> String {
    let rider = Path::new(env!("CARGO_MANIFEST_DIR")).join("data/rider.glb");
    format!("[[{table}]]\nfile = '{}'\n{keys}\n", rider.display())
}

/// For each part of a scene, how far its left ankle is from the knee.
fn shins<const N: usize>(scene: &str) -> [f64; N] {
    let rider = cavalcade::load("data/rider.glb").unwrap();
    let [knee, ankle] = ["Shin.L", "Foot.L"].map(|bone| rider.bone_index(bone).unwrap());
    let report = with_scene("scene.toml", scene, |scene| json(&["pose", scene, "--time", "0"]));
    std::array::from_fn(|part| {
        let bones = &poses(&report, part)[0];
        bones[knee].translation.distance(bones[ankle].translation)
    })
}

#[test]
fn each_figure_and_mount_has_its_own_shape_in_any_version() {
    let [height, legs, ..] = cavalcade::BodyShape::random(7).factors();
    let shapes = [
        ("height = 0.9, legs = 0.85, girth = 1.3, arms = 1.1, head = 1.1", 0.9 * 0.85),
        ("child = true, legs = 1", 0.74),
        ("seed = 7", height * legs),
        ("bones = { 'Shin.L' = [1.5, 1.0] }", 1.5),
    ];
    let mut scene = figure("figure", "");
    for (shape, _) in shapes {
        scene += &figure("figure.mount", &format!("bone = 'Head'\nshape = {{ {shape} }}"));
    }
    for version in ["", "version = 2\n"] {
        let [plain, shaped @ ..] = shins::<5>(&format!("{version}{scene}"));
        for (shin, (shape, factor)) in shaped.into_iter().zip(shapes) {
            assert!((shin / plain - factor).abs() < 1e-3, "{shape}: {}", shin / plain);
        }
        let [small] = shins(&format!("{version}{}", figure("figure", "shape = { height = 0.5 }")));
        assert!((small / plain - 0.5).abs() < 1e-3);
    }
}

#[test]
fn a_bad_shape_is_refused_by_name() {
    let shapes = [("legs = 0", "legs"), ("leg = 1", "leg"), ("bones = { Nek = [1, 1] }", "Neck")];
    for (shape, naming) in shapes {
        with_scene("scene.toml", figure("figure", &format!("shape = {{ {shape} }}")), |scene| {
            assert_fails(&["pose", scene, "--time", "0"], 1, naming);
        });
    }
}

#[test]
fn floats_are_held_over_the_clip() {
    let person = Path::new(env!("CARGO_MANIFEST_DIR")).join("data/pedestrian.glb");
    let scene = |floats| {
        format!("[[figure]]\nfile = '{}'\nclip = 'Talk'\nfloats = {{ {floats} }}", person.display())
    };
    let report = with_scene("scene.toml", scene("JawOpen = 0.25"), |scene| {
        json(&["pose", scene, "--time", "0,1"])
    });
    let floats = &report["parts"][0]["floats"];
    assert_eq!([&floats["JawOpen"][1], &floats["Blink"][0]], [0.25, 0.0]);
    for (floats, naming) in [("Jaw = 1", "JawOpen"), ("Smile = nan", "Smile")] {
        with_scene("scene.toml", scene(floats), |scene| {
            assert_fails(&["pose", scene, "--time", "0"], 1, naming)
        });
    }
}
