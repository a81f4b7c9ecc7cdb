//! Imported files in a real crowd.

use cavalcade::{Affine, Character, Crowd, EventKind, Play};
use serde_json::json;

use super::support::*;
use super::write::{Gltf, Ogre, cocos, cocos_bone, cocos_nest};

/// A crowd of one, playing the first clip once.
fn playing(character: &Character) -> (Crowd, cavalcade::Instance) {
    let mut crowd = Crowd::new();
    let instance = crowd.spawn(character, Affine::IDENTITY).unwrap();
    crowd.play(instance, Play::new(character.clip_ids().next().unwrap())).unwrap();
    (crowd, instance)
}

#[test]
fn the_kernel_agrees_with_the_reference_on_every_sample() {
    for armature in samples().map(load) {
        let (mut crowd, instance) = playing(&armature.bake().unwrap());
        for time in (0..=16).map(|step| f64::from(step) / 16.0) {
            crowd.seek(instance, time).unwrap();
            let want = pose(&armature, Some(0), time);
            let reach = want.iter().flatten().fold(0.0, |reach, x| x.abs().max(reach));
            assert_near(
                evaluate(&crowd, instance).as_flattened(),
                want.as_flattened(),
                3e-4 * reach,
            );
        }
    }
}

#[test]
fn an_event_on_the_second_of_two_keys_fires_at_its_frame() {
    let keys = json!([{"dr": 59}, {"dr": 41, "evt": "hit"}]);
    let character = load(cocos_bone(0.1, json!({"dr": 100, "drTW": 99}), keys)).bake().unwrap();
    let (mut crowd, _) = playing(&character);
    let hit = EventKind::Marker(character.marker("hit").unwrap());
    let mut fired = Vec::new();
    // Each step ends half a frame past the frame that it counts.
    for frame in 0..120 {
        crowd.advance(if frame == 0 { 0.5 } else { 1.0 } / 60.0).unwrap();
        fired.extend(crowd.events().filter(|event| event.kind() == hit).map(|_| frame));
    }
    assert_eq!(fired, [59]);
}

#[test]
fn a_bone_with_one_key_or_none_follows_its_parent() {
    let child = |name| json!({"name": name, "parent": "root", "y": 2});
    let bones = json!([{"name": "root"}, child("keyed"), child("unkeyed")]);
    let tracks = [json!([{"fi": 0}, {"fi": 10, "x": 1}]), json!([{"y": 1}])];
    let (mut crowd, instance) =
        playing(&load(cocos(1.0, bones, json!({}), &tracks)).bake().unwrap());
    crowd.advance(0.5).unwrap();
    let bones = evaluate(&crowd, instance);
    assert_near(&bones[1][9..], &[0.5, 3.0, 0.0], 1e-4);
    assert_near(&bones[2][9..], &[0.5, 2.0, 0.0], 1e-4);
}

#[test]
fn a_display_steps_at_its_key() {
    let arm = load(COCOS_JSON).bake().unwrap();
    let (mut crowd, instance) = playing(&arm);
    for (time, want) in
        [(0.499, Some(0)), (0.5, Some(1)), (0.799, Some(1)), (0.8, None), (1.0, None)]
    {
        crowd.seek(instance, time).unwrap();
        assert_eq!(
            crowd.display(instance, arm.bone("hand").unwrap()).unwrap(),
            want,
            "at {time} s"
        );
    }
}

#[test]
fn a_bone_with_no_keys_in_a_clip_is_hidden_where_the_first_clip_put_it() {
    let file = edit(COCOS_XML, "</mov>", r#"</mov><mov name="empty" dr="5"/>"#);
    let arm = load(file).bake().unwrap();
    let (hand, mut crowd) = (arm.bone("hand").unwrap(), Crowd::new());
    let instance = crowd.spawn(&arm, Affine::IDENTITY).unwrap();
    assert_eq!(crowd.display(instance, hand).unwrap(), Some(0));
    crowd.play(instance, Play::new(arm.clip("empty").unwrap())).unwrap();
    assert_eq!(crowd.display(instance, hand).unwrap(), None);
    assert_near(&evaluate(&crowd, instance)[1][9..], &[30.0, 100.0, 0.0], 1e-3);
}

#[test]
fn a_chain_of_4096_bones_is_posed_in_every_format() {
    const BONES: usize = 4096;
    let joint = "JOINT a { OFFSET 1 0 0 CHANNELS 1 Zrotation\n";
    let (joints, ends, row) = (joint.repeat(BONES), "}".repeat(BONES), "0 ".repeat(BONES));
    let bvh = format!("HIERARCHY {joints}{ends} MOTION Frames: 1 Frame Time: 1\n{row}");

    let mut gltf = Gltf::new();
    let node =
        |i| json!({"translation": [1, 0, 0], "children": Vec::from_iter(i + 1..BONES.min(i + 2))});
    gltf.json["nodes"] = (0..BONES).map(node).collect();

    let step = cavalcade::Transform::from_translation([1.0, 0.0, 0.0]);
    let ogre = (0..BONES as u16).fold(Ogre::new(), |file, i| file.bone("a", i, step));
    let ogre = (1..BONES as u16).fold(ogre, |file, i| file.parent(i, i - 1)).clip("", 1.0);

    let name = |i: usize| i.to_string();
    let bone = |i: usize| json!({"name": name(i), "parent": i.checked_sub(1).map(name), "x": 1});
    let cocos = cocos(1.0, (0..BONES).map(bone).collect(), json!({}), &[]);

    for file in [bvh.as_bytes(), &gltf.glb(), ogre.as_ref(), cocos.as_bytes()] {
        let (crowd, instance) = playing(&load(file).bake().unwrap());
        assert_near(&evaluate(&crowd, instance)[BONES - 1][9..], &[4096.0, 0.0, 0.0], 1e-3);
    }
}

#[test]
fn armatures_nested_64_deep_are_spawned_and_posed() {
    let file = cocos_nest(65, |i| Vec::from_iter((i < 64).then_some(i + 1)));
    let mut crowd = Crowd::new();
    let outermost = crowd.spawn(&load(file).bake().unwrap(), Affine::IDENTITY).unwrap();
    let chain = std::iter::successors(Some(outermost), |&host| crowd.riders(host).unwrap().next());
    assert_near(&evaluate(&crowd, chain.last().unwrap())[0][9..], &[65.0, 0.0, 0.0], 1e-4);
}
