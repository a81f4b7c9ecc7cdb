//! Exported files load back to the poses that they were made from.

use std::path::Path;

use cavalcade::{
    Affine, Axis, Character, Crowd, Evaluator, Instance, Layer, Loader, Play, Recording, View,
};
use glam::Vec3;

use super::{assert_fails, corpus, json, poses, run};

fn load(path: impl AsRef<Path>) -> cavalcade::Armature {
    Loader::new().with_meshes(true).load(path).unwrap().into_armature(None).unwrap()
}

fn read_back(file: &[u8]) -> Character {
    let asset =
        Loader::new().with_meshes(true).load_bytes("export", file, |_| unreachable!()).unwrap();
    assert_eq!(asset.warnings(), []);
    asset.into_armature(None).unwrap().bake().unwrap()
}

fn playing(character: &Character, clip: usize, time: f64) -> (Crowd, Instance) {
    let (mut crowd, clip) = (Crowd::new(), character.clip_ids().nth(clip).unwrap());
    let one = crowd.spawn(character, character.up_axis().turn_to(Axis::Y)).unwrap();
    let is_additive = character.clip_is_additive(clip).unwrap();
    crowd.set_layer(one.layer(1), Layer::additive()).unwrap();
    crowd.set_follows_root_motion(one, true).unwrap();
    crowd.play(one.layer(is_additive.into()), Play::new(clip)).unwrap();
    crowd.advance(time).unwrap();
    (crowd, one)
}

/// Every visible vertex, morphed and skinned, and then every bone.
fn points(crowd: &Crowd, one: Instance) -> [Vec<Vec3>; 2] {
    let character = crowd.character(one).unwrap();
    let mut palette = vec![Default::default(); character.palette_len()];
    Evaluator::new().plan(crowd, View::of(&[one])).unwrap().write_palettes(&mut palette).unwrap();
    let mut weights = vec![0.0; character.morph_weight_count()];
    crowd.morph_weights(one, &mut weights).unwrap();
    let meshes = character.meshes().iter().filter(|it| it.is_visible());
    let vertices = meshes.flat_map(|it| {
        Vec::from_iter(it.morphed(&weights).unwrap().skinned_positions(&palette).unwrap())
    });
    let bones = character.bone_ids().map(|it| crowd.bone(one, it).unwrap().translation());
    [vertices.map(Vec3::from).collect(), bones.map(Vec3::from).collect()]
}

#[track_caller]
fn assert_same_points(got: &[Vec3], wanted: &[Vec3], what: &str) {
    let size = wanted.iter().map(|it| it.distance(wanted[0])).fold(1e-3, f32::max);
    let error = got.iter().zip(wanted).map(|(a, b)| a.distance(*b)).fold(0.0, f32::max);
    assert!(got.len() >= wanted.len() && error < 1e-3 * size, "{what}: {error} of {size}");
}

#[track_caller]
fn assert_round_trip(character: &Character) {
    let again = read_back(&character.to_glb().unwrap());
    assert_eq!(again.clip_ids().len(), character.clip_ids().len());
    for (number, (clip, own)) in character.clip_ids().zip(again.clip_ids()).enumerate() {
        let (name, seconds) =
            (character.clip_name(clip).unwrap(), character.clip_duration(clip).unwrap());
        assert_eq!(again.clip_name(own).unwrap(), name);
        assert!((again.clip_duration(own).unwrap() - seconds).abs() < 1e-5, "{name}");
        for time in [0.013, 0.371, 0.987].map(|it| it * seconds) {
            let (wanted, (mut crowd, one)) =
                (playing(character, number, time), playing(&again, number, time));
            crowd.set_placement(one, Affine::IDENTITY).unwrap();
            for (got, wanted) in points(&crowd, one).iter().zip(points(&wanted.0, wanted.1)) {
                assert_same_points(
                    got,
                    &wanted,
                    &format!("{}, {name} at {time}", character.name()),
                );
            }
        }
    }
}

#[test]
fn retargeted_looped_additive_and_morphing_clips_load_back() {
    let mut person = load("data/pedestrian.glb");
    person.retarget(&load("data/pikeman.glb")).unwrap();
    person.make_loop_with("Walk", cavalcade::RootMotion::of("Hips").turn(0.5)).unwrap();
    person.make_loop("Run").unwrap();
    person.make_additive("Idle2", None).unwrap();
    assert_round_trip(&person.bake().unwrap());

    let mut horse = load("data/horse.glb");
    horse.set_up_axis(Axis::Z).unwrap();
    assert_round_trip(&horse.bake().unwrap());
    let stored = std::fs::read("tests/stored/version-1/nested.baked").unwrap();
    assert_round_trip(&Character::from_bytes(&stored).unwrap());
}

#[test]
#[cfg_attr(not(corpus), ignore = "CAVALCADE_CORPUS does not name the corpus")]
fn real_files_load_back() {
    for folder in ["gltf", "fbx", "bvh"] {
        for file in corpus(folder).read_dir().unwrap().map(|it| it.unwrap().path()) {
            if ["glb", "gltf", "fbx", "bvh"]
                .iter()
                .any(|it| file.extension().is_some_and(|own| own == *it))
            {
                assert_round_trip(&load(file).bake().unwrap());
            }
        }
    }
}

#[test]
fn a_scenes_crowd_loads_back_with_its_riders_and_their_ik() {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("cavalry.glb");
    let output = output.to_str().unwrap();
    assert!(
        run(&["export", "data/cavalry.toml", "--count", "2", "--seconds", "1", "-o", output])
            .status
            .success()
    );

    let [scene, file] =
        ["data/cavalry.toml", output].map(|it| json(&["pose", it, "--time", "0.7"]));
    let mut got = poses(&file, 0).remove(0).into_iter().map(|it| it.translation.as_vec3());
    for part in 0..3 {
        let wanted =
            Vec::from_iter(poses(&scene, part)[0].iter().map(|it| it.translation.as_vec3()));
        // Each figure's bones are followed by its root and its one mesh.
        let own = Vec::from_iter(got.by_ref().take(wanted.len() + 2));
        assert_same_points(&own, &wanted, "a part");
    }
    assert_fails(&["export", "data/horse.glb", "-o", "data/horse.glb"], 1, "it is an input");
    assert_fails(&["export", "tests/stored/version-1/dressed.baked", "-o", output], 1, "as a PNG");
    assert_fails(&["export", "data/horse.glb", "-o", "horse.gltf"], 1, "must end in .glb");
    assert_fails(
        &["export", "data/cavalry.toml", "--seconds", "3600", "-o", output],
        1,
        "lower --count",
    );
}

#[test]
fn a_recording_refuses_what_gltf_cannot_hold_and_stays_as_it_was() {
    let (lance, mut crowd) = (load("data/lance.glb").bake().unwrap(), Crowd::new());
    crowd.spawn_bulk(&lance, &[Affine::IDENTITY; 2]).unwrap();
    let mut recording = Recording::new(Axis::Y);
    assert!(recording.to_glb().is_err());
    let name = |it: Instance| Some(format!("lance {}", it.index()));
    recording.add(&crowd, 0.0, name).unwrap();
    recording.set_color("lance 1", "lance", [1.0, 0.0, 0.0, 1.0]).unwrap();
    let before = recording.to_glb().unwrap();
    assert!(recording.add(&crowd, 0.0, name).is_err());
    assert!(recording.add(&crowd, 1.0, |_| Some("twin".into())).is_err());
    assert_eq!(recording.to_glb().unwrap(), before);
    assert_eq!(read_back(&before).meshes().last().unwrap().base_color(), [1.0, 0.0, 0.0, 1.0]);
}
