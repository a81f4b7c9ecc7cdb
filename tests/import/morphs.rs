//! Morph targets and their weights, from glTF, VRM and FBX.

use cavalcade::ErrorKind::*;
use cavalcade::{Affine, Armature, Character, Crowd, Limits, Loader, Play};
use serde_json::json;

use super::support::*;
use super::write::Gltf;

fn with_meshes(file: impl AsRef<[u8]>) -> Armature {
    load_with(&Loader::new().with_meshes(true), file).unwrap().into_armature(None).unwrap()
}

fn names(armature: &Armature) -> Vec<&str> {
    armature.float_channels().iter().map(|it| it.name()).collect()
}

/// The morph weights, `time` seconds into the first clip.
fn weights(character: &Character, time: f64) -> Vec<f64> {
    let (mut crowd, mut weights) = (Crowd::new(), vec![0.0; character.morph_weight_count()]);
    let it = crowd.spawn(character, Affine::IDENTITY).unwrap();
    crowd.play(it, Play::new(character.clip_ids().next().unwrap()).start_at(time)).unwrap();
    crowd.morph_weights(it, &mut weights).unwrap();
    weights.into_iter().map(f64::from).collect()
}

#[test]
fn a_vertex_is_its_base_plus_the_weighted_offsets_whatever_the_defaults() {
    for defaults in [[0.0, 0.0], [0.25, 2.0]] {
        let mut file = Gltf::morphing();
        file.json["meshes"][0]["weights"] = json!(defaults);
        let armature = with_meshes(file.glb());
        let body = armature.meshes()[0].morphed(&[0.5, -0.25]).unwrap();
        assert_eq!(body.positions()[..2], [[0.0, 1.0, -1.0], [1.0, 0.0, -1.0]]);
        let normal = body.normals().unwrap()[0].map(f64::from);
        assert_near(&normal, &[-0.25, 0.0, 1.0].map(|it| it / 1.0625_f64.sqrt()), 1e-6);
        assert_eq!(
            armature.meshes()[0].morphed(&[]).unwrap().positions(),
            armature.meshes()[0].positions()
        );
        let refusal = armature.meshes()[0].morphed(&[1.0]).unwrap_err();
        assert!(matches!(refusal.kind(), BufferTooShort { needed: 2, .. }));
    }
}

#[test]
fn a_cubic_key_holds_all_in_tangents_then_all_values_then_all_out_tangents() {
    for armature in [load(Gltf::morphing().glb()), with_meshes(Gltf::morphing().glb())] {
        let character = armature.bake().unwrap();
        assert_eq!(names(&armature), ["body|tall", "body|deep", "sword|tall", "sword|deep"]);
        assert_near(&weights(&character, 0.5), &[0.4375, 0.84375, 0.0, 0.0], 1e-4);
        assert_near(&weights(&character, 1.0), &[0.75, 0.5, 0.0, 0.0], 1e-4);
    }
}

#[test]
fn morphs_apply_before_skinning_and_survive_saving() {
    let character = with_meshes(Gltf::morphing().glb()).bake().unwrap();
    let loaded = Character::from_bytes(&character.to_bytes()).unwrap();
    assert_eq!(
        (loaded.meshes(), loaded.float_channels()),
        (character.meshes(), character.float_channels())
    );
    let corners = Vec::from_iter(skinned(&loaded, "clip0", 1.0).iter().flat_map(|mesh| mesh[0]));
    assert_near(&corners, &[2.0, 5.5, 8.0, 12.0, 4.0, 6.0], 1e-3);
}

#[test]
fn a_node_s_default_weights_replace_its_mesh_s() {
    let mut file = Gltf::morphing();
    file.json["meshes"][0]["weights"] = json!([0.5, 0]);
    file.json["nodes"][2]["weights"] = json!([0, 1]);
    let defaults =
        Vec::from_iter(load(file.glb()).float_channels().iter().map(|it| it.default_value()));
    assert_eq!(defaults, [0.0, 1.0, 0.5, 0.0]);
}

#[test]
fn morphs_of_one_name_that_always_agree_are_one_channel() {
    let mut file = Gltf::morphing();
    let channels = file.json["animations"][0]["channels"].as_array_mut().unwrap();
    channels.push(json!({"sampler": 1, "target": {"node": 3, "path": "weights"}}));
    let merged = with_meshes(file.glb());
    assert_eq!(names(&merged), ["tall", "deep"]);
    assert_near(&skinned(&merged.bake().unwrap(), "clip0", 1.0)[1][0], &[12.0, 5.5, 8.0], 1e-3);

    // Clips go from one way of naming to the other.
    let apart = load(Gltf::morphing().glb());
    for (mut body, clips, want) in [(merged.clone(), &apart, 1), (apart.clone(), &merged, 2)] {
        body.retain_clips(|_| false);
        body.adopt_clips(clips).unwrap();
        assert_near(&weights(&body.bake().unwrap(), 1.0), &[0.75, 0.5].repeat(want), 1e-4);
    }
}

#[test]
fn names_come_from_a_primitive_or_are_made_up_and_are_never_repeated() {
    let mut file = Gltf::morphing();
    file.json["nodes"][3]["mesh"].take();
    file.json["meshes"][0]["extras"] = json!(7);
    assert_eq!(names(&load(file.glb())), ["body.morph0", "body.morph1"]);
    file.primitive()["extras"] = json!({"targetNames": ["O", "O", "spare"]});
    assert_eq!(names(&load(file.glb())), ["body|O", "body|O (2)"]);
}

#[test]
fn a_weight_that_stays_at_its_default_is_not_keyed_and_a_pointer_keys_just_one() {
    let mut file = Gltf::morphing();
    let outputs = [&[0., 0., 0., 1.][..], &[0., 1.]].map(|it| file.floats("SCALAR", it));
    file.json["animations"][0]["samplers"][1]["interpolation"] = json!("LINEAR");
    file.json["animations"][0]["samplers"][1]["output"] = json!(outputs[0]);
    let whole = load(file.glb());
    assert!(whole.clips()[0].float(0).is_none() && whole.clips()[0].float(1).is_some());

    file.json["animations"][0]["samplers"][1]["output"] = json!(outputs[1]);
    file.json["animations"][0]["channels"][1]["target"] = json!({"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": "/nodes/2/weights/1"}}});
    assert_eq!(load(file.glb()).clips(), whole.clips());
}

#[test]
fn a_neutral_face_keeps_its_curves() {
    let mut file = Gltf::morphing();
    let output = file.floats("SCALAR", &[0.0; 4]);
    let animation = &mut file.json["animations"][0];
    animation["samplers"][1]["interpolation"] = json!("LINEAR");
    animation["samplers"][1]["output"] = json!(output);
    animation["channels"] = json!([animation["channels"][1]]);
    let neutral = load(file.glb());
    assert!((0..2).all(|channel| neutral.clips()[0].float(channel).is_some()));
}

#[test]
fn each_copy_of_an_instanced_mesh_is_morphed_in_its_own_space() {
    let mut file = Gltf::morphing();
    let attributes = json!({"SCALE": file.floats("VEC3", &[1., 1., 1., 1., 3., 1.])});
    file.json["nodes"][3]["extensions"] =
        json!({"EXT_mesh_gpu_instancing": {"attributes": attributes}});
    let sword = with_meshes(file.glb()).meshes()[1].morphed(&[0.0, 0.0, 1.0, 0.0]).unwrap();
    assert_eq!([sword.positions()[0], sword.positions()[4]], [[0., 2., 0.], [0., 6., 0.]]);
}

#[test]
fn damaged_morphs_are_named() {
    let loader = Loader::new().with_meshes(true);
    let mut file = Gltf::morphing();
    file.json["animations"][0]["samplers"][1]["interpolation"] = json!("LINEAR");
    assert_refused(try_load(file.glb()), InvalidKeys, "2 keys need 4 values, not 12");
    for (offsets, cause) in
        [(&[0.0; 9][..], "morph target 1: POSITION has 3 values"), (&[f32::NAN; 12], "not finite")]
    {
        let mut file = Gltf::morphing();
        file.primitive()["targets"][1]["POSITION"] = json!(file.floats("VEC3", offsets));
        assert_refused(load_with(&loader, file.glb()), Malformed, cause);
    }
}

#[test]
fn morphs_count_towards_the_limits() {
    let mut file = Gltf::morphing();
    file.json["animations"][0]["channels"].as_array_mut().unwrap().pop();
    let dense = file.primitive()["targets"][1].clone();
    file.primitive()["targets"] = json!(vec![dense; 5000]);
    let small = Loader::new().with_limits(Limits::default().with_file_bytes(1 << 20));
    assert_refused(load_with(&small, file.glb()), LimitExceeded, "bytes");

    file.json["nodes"].as_array_mut().unwrap().extend(vec![json!({"mesh": 0}); 5000]);
    assert_refused(try_load(file.glb()), LimitExceeded, "more work");
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs CAVALCADE_CORPUS")]
fn a_vrm_has_its_named_targets_and_its_bounds_hold_them() {
    let armature = with_meshes(std::fs::read(corpus("rigs/Godette_vrm_v4.vrm")).unwrap());
    assert!(
        names(&armature).len() == 15 && !names(&armature).iter().any(|it| it.contains("morph"))
    );
    let (character, mut crowd) = (armature.bake().unwrap(), Crowd::new());
    let it = crowd.spawn(&character, Affine::IDENTITY).unwrap();
    let sphere = crowd.tight_bounds(it, 0.0).unwrap();
    let distance = |&at: &[f32; 3]| glam::Vec3::from(at).distance(sphere.center().into());
    for mesh in character.meshes().iter().filter(|mesh| mesh.morph_targets().len() > 0) {
        let morphed = mesh.morphed(&[1.0; 15]).unwrap();
        assert!(morphed.positions() != mesh.positions());
        assert!(morphed.positions().iter().all(|at| distance(at) < sphere.radius()));
    }
}

#[cfg(feature = "fbx")]
pub mod fbx {
    use super::super::fbx::evaluated;
    use super::super::fbx_binary::to_binary;
    use super::super::fbx_defaults::{curve, extended};
    use super::*;

    /// The sample, whose ring has a blend channel with shapes at 50% and 100%. It goes from 0 to 125% in
    /// the first second.
    pub fn morphing() -> String {
        let shape = |id: u32, points: &str, offsets: &str| {
            format!(
                "Geometry: {id}, \"Geometry::s\", \"Shape\" {{\nIndexes: *2 {{ a: {points} }}\nVertices: *6 {{ a: {offsets} }}\n}}\n"
            )
        };
        let objects = [
            "Deformer: 50, \"Deformer::face\", \"BlendShape\" {\n}\n".into(),
            "Deformer: 51, \"SubDeformer::face.tall\", \"BlendShapeChannel\" {\nDeformPercent: 10\nFullWeights: *2 { a: 50, 100 }\n}\n".into(),
            shape(52, "2, 0", "0, 4, 0, 1, 0, 0"),
            shape(53, "1, 2", "0, 0, 3, 0, 5, 1"),
            "AnimationCurveNode: 54, \"AnimCurveNode::DeformPercent\", \"\" {\n}\n".into(),
            curve(55, 125.0),
        ];
        let links = [
            r#""OO", 50, 11"#,
            r#""OO", 51, 50"#,
            r#""OO", 52, 51"#,
            r#""OO", 53, 51"#,
            r#""OO", 54, 32"#,
            r#""OP", 54, 51, "DeformPercent""#,
            r#""OP", 55, 54, "d|DeformPercent""#,
        ];
        extended(FBX, &objects.concat(), &links)
    }

    #[test]
    fn a_blend_channel_is_resolved_into_its_in_between_shapes() {
        let armature = with_meshes(morphing());
        assert_eq!(names(&armature), ["tall"]);
        let character = armature.bake().unwrap();
        let shapes = character.meshes().iter().flat_map(|mesh| mesh.morph_targets());
        let [halfway, whole] = Vec::from_iter(shapes.map(|it| it.weight_index()))[..] else {
            panic!()
        };
        for (time, want) in [(0.2, [0.5, 0.0]), (0.6, [0.5, 0.5]), (1.0, [-0.5, 1.5])] {
            let weights = weights(&character, time);
            assert_near(&[weights[halfway], weights[whole]], &want, 1e-5);
        }
        assert_eq!(load(morphing()).float_channels(), armature.float_channels());
    }

    #[test]
    fn morphed_vertices_match_ufbx() {
        let scene = ufbx::load_memory(morphing().as_bytes(), Default::default()).unwrap();
        let character = with_meshes(to_binary(&morphing())).bake().unwrap();
        let take = character.clip_name(character.clip_ids().next().unwrap()).unwrap();
        for time in [0.0, 0.25, 0.5, 0.75, 1.0] {
            let theirs = evaluated(&scene, take, time);
            let mesh = theirs.meshes.iter().find(|it| !it.blend_deformers.is_empty()).unwrap();
            let to_world = &mesh.element.instances[0].geometry_to_world;
            let want = mesh
                .skinned_position
                .values
                .iter()
                .map(|&it| ufbx::transform_position(to_world, it));
            let want = Vec::from_iter(want.flat_map(|it| [it.x, it.y, it.z]));
            assert_near(skinned(&character, take, time)[1].as_flattened(), &want, 1e-3);
        }
    }

    #[test]
    fn an_old_file_keys_a_blend_channel_on_its_mesh_and_an_empty_take_comes_last() {
        let armature = load(
            r#"; FBX 6.1.0 project file
FBXHeaderExtension: {
FBXVersion: 6100
}
Objects: {
Model: "Model::face", "Mesh" {
Properties60: {
Property: "grin", "Number", "A+N", 0
}
Vertices: 0,0,0,1,0,0,0,1,0
PolygonVertexIndex: 0,1,-3
Shape: "grin" {
Indexes: 2
Vertices: 0,1,0
}
}
}
Connections: {
Connect: "OO", "Model::face", "Model::Scene"
}
Takes: {
Take: "empty" {
LocalTime: 0,46186158000
}
Take: "grinning" {
LocalTime: 0,46186158000
Model: "Model::face" {
Channel: "grin" {
KeyVer: 4005
KeyCount: 2
Key: 0,0,L,46186158000,50,L
}
}
}
}
"#,
        );
        assert_eq!((names(&armature), armature.clips()[0].name()), (vec!["grin"], "grinning"));
        assert_near(&weights(&armature.bake().unwrap(), 0.5), &[0.25], 1e-6);
    }

    #[test]
    fn an_animated_number_on_a_node_is_a_float_channel() {
        let own = r#"P: "Lcl Translation", "Lcl Translation", "", "A", 3, 0, 0"#;
        let file = edit(FBX, own, &format!("{own}\nP: \"Grip\", \"Number\", \"\", \"A+U\", 0.5"));
        let objects = format!(
            "AnimationCurveNode: 41, \"AnimCurveNode::Grip\", \"\" {{\n}}\n{}",
            curve(42, 4.0)
        );
        let links = [r#""OO", 41, 32"#, r#""OP", 41, 2, "Grip""#, r#""OP", 42, 41, "d|Grip""#];
        let armature = load(extended(&file, &objects, &links));
        let [grip] = armature.float_channels() else { panic!("{:?}", names(&armature)) };
        assert_eq!((grip.name(), grip.default_value(), grip.is_morph()), ("Grip", 0.5, false));
        assert_eq!(armature.clips()[0].float(0).unwrap().values(), [[0.0], [4.0]]);
    }
}
