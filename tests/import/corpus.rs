//! Palettes, nesting and mounts of real files, against what their own runtimes computed.

use cavalcade::{
    Affine, Character, Crowd, Evaluator, Instance, Loader, Mount, Play, Transform, View,
};
use serde_json::Value;

use super::support::{Matrix, corpus, corpus_json, evaluate};

/// Of the figure's size.
const POSITION_TOLERANCE: f64 = 2e-4;
/// Of the bone's longest axis.
const AXIS_TOLERANCE: f64 = 2e-3;

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

/// The character that the `asset` and `armature` of a golden name.
fn character(folder: &str, golden: &Value) -> Character {
    let asset = Loader::new().load(corpus(folder).join(text(&golden["asset"]))).unwrap();
    asset.into_armature(golden["armature"].as_str()).unwrap().bake().unwrap()
}

fn spawn(crowd: &mut Crowd, character: &Character, clip: &Value, time: &Value) -> Instance {
    let instance = crowd.spawn(character, Affine::IDENTITY).unwrap();
    let play = Play::new(character.clip(text(clip)).unwrap());
    crowd.play(instance, play.start_at(time.as_f64().unwrap())).unwrap();
    instance
}

fn bone(crowd: &Crowd, instance: Instance, name: &str) -> Matrix {
    let bones = crowd.character(instance).unwrap().bones();
    evaluate(crowd, instance)[bones.iter().position(|bone| bone.name() == name).unwrap()]
}

#[track_caller]
fn assert_matches(got: &[Matrix], golden: &Value, about: &str) {
    let want: Vec<Matrix> = serde_json::from_value(golden.clone()).unwrap();
    let column = |matrix: &Matrix, index: usize| glam::DVec3::from_slice(&matrix[3 * index..]);
    let origins = || want.iter().map(|matrix| column(matrix, 3));
    let [low, high] =
        [glam::DVec3::min, glam::DVec3::max].map(|end| origins().fold(Default::default(), end));
    assert_eq!(got.len(), want.len());
    for (index, (got, want)) in got.iter().zip(&want).enumerate() {
        let miss = |index| column(got, index).distance(column(want, index));
        let longest = (0..3).map(|axis| column(want, axis).length()).fold(0.0, f64::max);
        assert!(
            miss(3) <= POSITION_TOLERANCE * low.distance(high)
                && (0..3).all(|axis| miss(axis) <= AXIS_TOLERANCE * longest),
            "{about}, bone {index}: got {got:?}, not {want:?}"
        );
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn palettes_match_three_js() {
    for file in ["gltf/Fox.skin.json", "gltf/CesiumMan.skin.json"] {
        let (golden, mut crowd, mut evaluator) =
            (corpus_json(file), Crowd::new(), Evaluator::new());
        spawn(&mut crowd, &character("gltf", &golden), &golden["clip"], &golden["time"]);
        let frame = evaluator.plan(&crowd, View::all()).unwrap();
        let mut palette = vec![[[0.0; 4]; 3]; frame.output_len()];
        frame.write_palettes(&mut palette).unwrap();
        let columns = |rows: [[f32; 4]; 3]| std::array::from_fn(|i| rows[i % 3][i / 3].into());
        assert_matches(
            &Vec::from_iter(palette.into_iter().map(columns)),
            &golden["skinning"],
            file,
        );
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn nested_armatures_ride_their_host_bones() {
    let golden = corpus_json("cocos/cyborg.nested.golden.json");
    let cyborg = character("cocos", &golden);
    for case in list(&golden["cases"]) {
        let mut crowd = Crowd::new();
        let outer = spawn(&mut crowd, &cyborg, &case["clip"], &case["time"]);
        let got = list(&golden["bones"]).iter().map(|name| match text(name).split_once('/') {
            None => bone(&crowd, outer, text(name)),
            Some((host, inner)) => {
                let seat = Some((outer, cyborg.bone(host).unwrap()));
                let mut riders = crowd.riders(outer).unwrap();
                bone(
                    &crowd,
                    riders.find(|&rider| crowd.host(rider).unwrap() == seat).unwrap(),
                    inner,
                )
            }
        });
        assert_matches(
            &Vec::from_iter(got),
            &case["model"],
            &format!("{} at {}", case["clip"], case["time"]),
        );
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn a_riders_node_sits_between_the_mount_bone_and_its_own_bones() {
    let node = |node: &Value| {
        let number = |value: &Value| value.as_f64().unwrap() as f32;
        let vector = |key, z| [number(&node[key][0]), number(&node[key][1]), z];
        Transform::from_translation(vector("translation", 0.0))
            .with_axis_angle([0.0, 0.0, 1.0], number(&node["rotation_degrees_ccw"]).to_radians())
            .with_scale(vector("scale", 1.0))
    };
    let (golden, mut cases) = (corpus_json("cocos/mount.golden.json"), 0);
    for rig in list(&golden["rigs"]) {
        let [mount, rider] = ["mount", "rider"].map(|part| character("cocos", &rig[part]));
        let seat = mount.bone(text(&rig["mount"]["bone"])).unwrap();
        for case in list(&rig["cases"]) {
            let mut crowd = Crowd::new();
            let host = spawn(&mut crowd, &mount, &rig["mount"]["clip"], &case["time"]);
            let rider = spawn(&mut crowd, &rider, &rig["rider"]["clip"], &case["time"]);
            crowd.set_placement(host, node(&golden["mount_node"])).unwrap();
            crowd.mount(rider, host, Mount::on(seat).offset(node(&case["rider_node"]))).unwrap();

            let got = list(&rig["bones"]).iter().map(|name| bone(&crowd, rider, text(name)));
            assert_matches(
                &Vec::from_iter(got),
                &case["right_world"],
                &format!("{}, {}", rig["name"], case["name"]),
            );
            cases += 1;
        }
    }
    assert_eq!(cases, 30);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn the_humanoids_46_clips_bake_into_a_megabyte() {
    let humanoid = cavalcade::load(corpus("gltf/AnimationLibrary_Godot_Standard.gltf")).unwrap();
    assert_eq!(humanoid.clips().len(), 46);
    assert!(humanoid.bake().unwrap().baked_bytes() <= 1_000_000);
}
