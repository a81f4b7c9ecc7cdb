//! Files that ask for more than they hold.

use cavalcade::ErrorKind::*;
use cavalcade::{Clip, Limits, Loader};
use serde_json::json;

use super::support::*;
use super::write::{Gltf, Ogre, cocos_bone, cocos_nest};

fn limited(set: impl FnOnce(Limits) -> Limits) -> Loader {
    Loader::new().with_limits(set(Limits::default()))
}

#[test]
fn every_format_is_held_to_every_limit() {
    let binaries = [Gltf::sliding().glb(), Ogre::new().arm().as_ref().to_vec()];
    for file in TEXT_SAMPLES.map(Vec::from).into_iter().chain(binaries) {
        let cases = [
            (limited(|limits| limits.with_file_bytes(file.len() - 1)), "with_file_bytes"),
            (limited(|limits| limits.with_bones(0)), "with_bones"),
            (limited(|limits| limits.with_keys(3)), "with_keys"),
        ];
        for (loader, way_out) in cases {
            assert_refused(load_with(&loader, &file), LimitExceeded, way_out);
        }
        load_with(&limited(|limits| limits.with_file_bytes(file.len())), &file).unwrap();
    }
    for file in [OGRE_XML, COCOS_JSON, COCOS_XML] {
        let loader = limited(|limits| limits.with_resampled_keys(5));
        assert_refused(load_with(&loader, file), LimitExceeded, "with_resampled_keys");
    }
}

#[test]
fn side_files_count_towards_the_bytes() {
    let file = Gltf::sliding();
    let json = file.with_uri("keys.bin");
    let loader = limited(|limits| limits.with_file_bytes(json.len() + file.binary.len() - 1));
    let result = loader.load_bytes("a.gltf", json.as_bytes(), |_| Ok(file.binary.clone()));
    assert_refused(result, LimitExceeded, "bytes");
}

#[test]
fn an_accessor_is_charged_for_each_channel_that_shares_it() {
    let (loader, mut file) = (limited(|limits| limits.with_keys(100)), Gltf::sliding());
    load_with(&loader, file.glb()).unwrap();
    let channels = &mut file.json["animations"][0]["channels"];
    *channels = vec![channels[0].clone(); 100].into();
    assert_refused(load_with(&loader, file.glb()), LimitExceeded, "keys");
}

#[test]
fn an_empty_clip_is_charged_for_its_bones() {
    let mut gltf = Gltf::new();
    gltf.json["nodes"] = vec![json!({}); 20].into();
    gltf.json["animations"] = gltf.json["nodes"].clone();
    let ogre =
        (0..20).fold(Ogre::new(), |file, i| file.bone("", i, Default::default()).clip("", 1.0));
    for file in [&gltf.glb(), ogre.as_ref()] {
        load_with(&limited(|limits| limits.with_keys(400)), file).unwrap();
        assert_refused(
            load_with(&limited(|limits| limits.with_keys(399)), file),
            LimitExceeded,
            "keys",
        );
    }
}

#[test]
fn nesting_is_limited_in_depth_and_in_the_bones_that_it_multiplies() {
    let chain = |depth| cocos_nest(depth + 1, |i| Vec::from_iter((i < depth).then_some(i + 1)));
    try_load(chain(128)).unwrap();
    assert_refused(try_load(chain(129)), LimitExceeded, "with_depth");
    let doubling = cocos_nest(60, |i| if i < 59 { vec![i + 1; 2] } else { vec![] });
    assert_refused(try_load(doubling), LimitExceeded, "with_bones");
}

#[test]
fn links_are_limited_in_depth() {
    let linking = |name: &str| Ogre::new().arm().link(&format!("{name}x"), 1.0).as_ref().to_vec();
    let result = Loader::new().load_bytes("x", &linking("x"), |name| Ok(linking(name)));
    assert_refused(result, LimitExceeded, "with_depth");
}

#[test]
fn a_tiny_period_is_charged_before_it_is_unrolled() {
    let file =
        edit(&edit(COCOS_XML, r#"drTW="60""#, r#"drTW="1e15""#), r#"sc="1""#, r#"sc="2e-15""#);
    assert_refused(try_load(file), LimitExceeded, "with_resampled_keys");
}

#[test]
fn a_small_file_cannot_ask_for_millions_of_frames() {
    let file = edit(&edit(COCOS_XML, r#"drTW="60""#, r#"drTW="1e6""#), r#"sc="1""#, r#"sc="2e-6""#);
    assert_refused(try_load(file), LimitExceeded, "with_work_per_byte");
}

#[test]
fn baking_draws_on_the_work_that_loading_left() {
    let mut file = Gltf::new();
    file.json["nodes"] = vec![json!({}); 100].into();
    let times = Vec::from_iter((0..100).map(|key| key as f32));
    let values = Vec::from_iter((0..300).map(|number| (number % 7) as f32));
    let values = file.floats("VEC3", &values);
    file.channel("translation", "LINEAR", &times, values);
    let loaded = |work| {
        let asset = load_with(&limited(|limits| limits.with_work_per_byte(work)), file.glb());
        asset.unwrap().into_armature(None).unwrap()
    };
    loaded(16).bake().unwrap();
    let mut armature = loaded(2);
    let error = armature.bake().unwrap_err();
    assert!(error.kind() == LimitExceeded && error.to_string().contains("with_work_per_byte"));
    armature.add_clip(Clip::new("the program's own", 1.0)).unwrap();
    armature.bake().unwrap();
}

#[test]
fn a_palette_is_charged_for_its_joints_and_equal_skins_count_once() {
    let bake = |skins: usize, joints: usize| {
        let mut file = Gltf::new();
        file.json["skins"] = vec![json!({"joints": vec![0; joints]}); skins].into();
        load(file.glb()).bake()
    };
    assert_eq!(bake(1000, 300).unwrap().palette_len(), 300);
    assert_eq!(bake(1, 300_000).unwrap_err().kind(), LimitExceeded);
}

#[test]
fn a_wild_curve_is_refused_but_a_hundred_turns_are_not() {
    let wild = json!([{"twE": 22, "twEP": [1e-7]}, {"fi": 10, "x": 100}]);
    assert_refused(try_load(cocos_bone(1.0, json!({}), wild)), LimitExceeded, "swing too fast");
    let spin = load(cocos_bone(1.0, json!({}), json!([{}, {"fi": 10, "kX": -700, "kY": 700}])));
    assert_near(&matrix(&spin, "bone", 0.3)[..2], &[210_f64.cos(), 210_f64.sin()], 1e-3);
}

#[test]
fn deep_documents_do_not_overflow_the_stack() {
    let deep = |open: &str, close: &str| open.repeat(200_000) + &close.repeat(200_000);
    assert_eq!(load(edit(OGRE_XML, "<bones>", &(deep("<a>", "</a>") + "<bones>"))), load(OGRE_XML));
    let extras = format!(r#""extras": {}, "fi": 8"#, deep("[", "]"));
    assert_eq!(load(edit(COCOS_JSON, r#""fi": 8"#, &extras)), load(COCOS_JSON));
    let joints = format!("HIERARCHY {}", deep("JOINT a {", "}"));
    assert_refused(try_load(joints), LimitExceeded, "with_bones");
}

#[test]
fn entities_are_not_expanded() {
    let dtd = r#"<!DOCTYPE skeleton [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;&a;">]><skeleton>"#;
    assert_refused(try_load(edit(OGRE_XML, "<skeleton>", dtd)), Unsupported, "DTD");
}

#[test]
fn xml_that_would_take_quadratic_time_is_refused() {
    let attributes: String = (0..100_000).map(|i| format!(" a{i}=''")).collect();
    let namespaces: String = (0..10_000).map(|i| format!("<a xmlns:n{i}='n{i}'>")).collect();
    for hostile in [format!("<a{attributes}/><bones>"), namespaces + "<bones>"] {
        assert_refused(try_load(edit(OGRE_XML, "<bones>", &hostile)), LimitExceeded, "over 256");
    }
}
