use cavalcade::ErrorKind::*;
use cavalcade::{Armature, Axis, Format, Limits, Loader};
use glam::DVec3;

use super::fbx_binary::to_binary;
use super::support::*;
use super::write::PNG;

const ELBOW: &str = r#"P: "Lcl Translation", "Lcl Translation", "", "A", 3, 0, 0"#;

pub fn with_meshes(file: impl AsRef<[u8]>) -> Armature {
    load_with(&Loader::new().with_meshes(true), file).unwrap().into_armature(None).unwrap()
}

/// The sample with more properties on its elbow.
fn with_properties(file: &str, properties: &[(&str, &str)]) -> String {
    let line = |(name, value): &(_, _)| format!("\nP: \"{name}\", \"\", \"\", \"\", {value}");
    edit(file, ELBOW, &(ELBOW.to_string() + &String::from_iter(properties.iter().map(line))))
}

/// The scene, `time` seconds into a take, as `ufbx` itself evaluates it.
pub fn evaluated(scene: &ufbx::Scene, take: &str, time: f64) -> ufbx::SceneRoot {
    let take = scene.anim_stacks.iter().find(|stack| stack.element.name == take).unwrap();
    let options = ufbx::EvaluateOpts { evaluate_skinning: true, ..Default::default() };
    ufbx::evaluate_scene(scene, &take.anim, take.time_begin + time, options).unwrap()
}

#[track_caller]
fn assert_poses_match_ufbx(file: &[u8], step: f64, tolerance: f64) {
    let (armature, scene) = (load(file), ufbx::load_memory(file, Default::default()).unwrap());
    let clips = armature.clips().iter().enumerate().filter(|(_, clip)| clip.duration() > 0.0);
    for (index, clip) in clips {
        for time in [0.0, 0.21, 0.43, 0.77].map(|share| share * clip.duration()) {
            let time = (time / step).round() * step;
            let theirs = evaluated(&scene, clip.name(), time);
            for (ours, node) in
                pose(&armature, Some(index), time).iter().zip(theirs.nodes.iter().skip(1))
            {
                let m = node.node_to_world;
                let want = [
                    m.m00, m.m10, m.m20, m.m01, m.m11, m.m21, m.m02, m.m12, m.m22, m.m03, m.m13,
                    m.m23,
                ];
                let reach = want.iter().fold(1.0, |reach, x| x.abs().max(reach));
                assert_near(ours, &want, tolerance * reach);
            }
        }
    }
}

#[test]
fn nodes_become_bones_in_the_files_own_axes_and_units() {
    assert_eq!(try_load(FBX).unwrap().format(), Format::Fbx);
    let arm = load(FBX);
    assert_eq!(bone_names(&arm), ["shoulder", "sleeve", "elbow", "wrist", "ring"]);
    assert_near(&pose(&arm, None, 0.0)[3][9..], &[5.5, 10.0, 0.0], 1e-6);
    assert_eq!(Vec::from_iter(arm.skins()[0].joints().iter().map(|joint| joint.0)), [0, 2]);
}

#[test]
fn a_take_starts_at_zero_outlasts_its_keys_and_goes_before_an_empty_one() {
    let arm = load(FBX);
    let clips = Vec::from_iter(arm.clips().iter().map(|clip| (clip.name(), clip.duration())));
    assert_eq!(clips, [("Bend", 2.0), ("Take 001", 0.0)]);
    assert_at(&arm, "wrist", 0.0, [5.5, 10.0, 0.0]);
    assert_at(&arm, "wrist", 1.0 / 3.0, [3.0 + 2.5 * 0.75_f64.sqrt(), 11.25, 0.0]);
    assert_at(&arm, "wrist", 1.5, [3.0, 12.5, 0.0]);
}

#[test]
fn binary_and_ascii_give_the_same_armature() {
    assert_eq!(with_meshes(to_binary(FBX)), with_meshes(FBX));
}

#[test]
fn a_node_turns_about_its_pivot() {
    let arm = load(with_properties(FBX, &[("RotationPivot", "1, 0, 0")]));
    assert_at(&arm, "wrist", 0.0, [5.5, 10.0, 0.0]);
    assert_at(&arm, "wrist", 1.0, [4.0, 11.5, 0.0]);
}

#[test]
fn offsets_orders_and_turns_before_and_after_are_converted() {
    for order in ["0", "1", "2", "3", "4", "5"] {
        let properties = [
            ("RotationActive", "1"),
            ("RotationOrder", order),
            ("Lcl Rotation", "20, -35, 0"),
            ("Lcl Scaling", "2, 0.5, 1"),
            ("PreRotation", "10, 70, -5"),
            ("PostRotation", "-40, 15, 25"),
            ("RotationPivot", "1, 2, -1"),
            ("RotationOffset", "0.5, 0, 1"),
            ("ScalingPivot", "-1, 1, 0"),
            ("ScalingOffset", "0, 0.25, 2"),
        ];
        assert_poses_match_ufbx(with_properties(FBX, &properties).as_bytes(), 0.01, 1e-4);
    }
}

#[test]
fn a_maya_joint_moves_with_its_parents_scale_but_keeps_its_size() {
    let file = edit(FBX, r#""A", 1, 1, 1"#, r#""A", 2, 3, 1"#);
    let arm = load(file.replace(r#""enum", "", "", 1"#, r#""enum", "", "", 2"#));
    assert_at(&arm, "elbow", 1.0, [6.0, 10.0, 0.0]);
    assert_at(&arm, "wrist", 1.0, [6.0, 12.5, 0.0]);
    assert_eq!(bone_names(&arm)[5..], ["elbow (unscale)"]);
}

#[test]
fn every_mix_of_inherit_modes_is_converted() {
    for scale in ["2, 2, 2", "2, 0.5, 3", "-1, 1, 2"] {
        for modes in 0..27 {
            let mut file = edit(FBX, r#""A", 1, 1, 1"#, &format!(r#""A", {scale}"#));
            file = with_properties(&file, &[("Lcl Scaling", "1.5, 1, 0.75")]);
            for mode in [0, modes % 3, modes / 3 % 3, modes / 9] {
                file = edit(&file, r#""enum", "", "", 1"#, &format!(r#""enum", "", "",{mode}"#));
            }
            assert_poses_match_ufbx(file.as_bytes(), 0.01, 2e-4);
        }
    }
}

#[test]
fn skinned_rigid_and_unweighted_vertices_are_drawn_from_one_palette() {
    let character = with_meshes(FBX).bake().unwrap();
    let [sleeve, ring] = character.meshes() else { panic!("{:?}", character.meshes()) };
    assert_eq!((sleeve.skin(), sleeve.indices().len(), ring.skin()), (Some(0), 6, None));
    let bent = [[0.0, 10.0, 0.0], [3.0, 12.0, 0.0], [2.75, 11.75, 0.0], [0.0, 11.0, 0.0]];
    assert_near(skinned(&character, "Bend", 1.0)[0].as_flattened(), bent.as_flattened(), 1e-3);
    // The geometric transform moves the ring's mesh, and not its bone.
    assert_near(&skinned(&character, "Bend", 1.0)[1][1], &[3.0, 13.5, 7.0], 1e-3);
    assert_at(&load(FBX), "ring", 1.0, [3.0, 12.5, 0.0]);
}

#[test]
fn a_texture_is_sought_at_its_path_and_then_beside_the_file() {
    let loader = Loader::new().with_meshes(true);
    for place in ["maps/weave.png", "weave.png"] {
        let resolver = |name: &str| {
            if name == place { Ok(PNG.to_vec()) } else { Err(std::io::ErrorKind::NotFound.into()) }
        };
        let asset = loader.load_bytes("arm.fbx", FBX.as_bytes(), resolver).unwrap();
        let sleeve = &asset.armatures()[0].meshes()[0];
        assert_eq!(sleeve.texture().unwrap().bytes(), PNG);
        assert_eq!(sleeve.tex_coords().unwrap()[2], [1.0, 0.75]);
    }
    let asset = load_with(&loader, FBX).unwrap();
    assert_warns(&asset, "weave.png");
    assert_eq!(asset.armatures()[0].meshes()[0].base_color(), [0.5, 0.25, 0.0, 1.0]);
}

#[test]
fn a_cut_file_is_refused() {
    let binary = to_binary(FBX);
    for file in [FBX.as_bytes(), &binary] {
        for length in 30..file.len() - 14 {
            let error = try_load(&file[..length]).map(|asset| asset.format()).unwrap_err();
            assert!(error.to_string().contains("truncated"), "at {length}: {error}");
        }
    }
}

#[test]
fn a_take_is_charged_before_it_is_sampled() {
    let times = Vec::from_iter((0..5000_i64).map(|key| (key * 60 * 46_186_158_000).to_string()));
    let file =
        edit(FBX, "*2 { a: 46186158000, 92372316000", &format!("*5000 {{ a: {}", times.join(",")));
    let file = edit(&file, "*2 { a: 0, 90", &format!("*5000 {{ a: {}", ["0, 90"; 2500].join(",")));
    let file = edit(&file, "*1 { a: 2 }", "*1 { a: 5000 }");
    assert_refused(try_load(file), LimitExceeded, "with_work_per_byte");
    let few_bones = Loader::new().with_limits(Limits::default().with_bones(4));
    assert_refused(load_with(&few_bones, FBX), LimitExceeded, "with_bones");
}

#[test]
fn a_node_is_charged_for_each_property_at_each_sample() {
    let file = edit(FBX, "92372316000 }", "1385584740000 }");
    load(&file);
    let ids = || 100..10_100;
    let nodes =
        String::from_iter(ids().map(|id| format!("AnimationCurveNode: {id}, \"\", \"\"\n")));
    let link = |id| format!("C: \"OO\", {id}, 32\nC: \"OP\", {id}, 2, \"p{id}\"\n");
    let links = String::from_iter(ids().map(link).map(|it| it.repeat(2)));
    let file = edit(&file, "Objects:  {\n", &format!("Objects: {{\n{nodes}"));
    let file = edit(&file, "Connections:  {\n", &format!("Connections: {{\n{links}"));
    let frugal = Loader::new().with_limits(Limits::default().with_work_per_byte(256));
    assert_refused(load_with(&frugal, file), LimitExceeded, "clip \"Bend\"");
}

#[test]
fn a_long_take_is_sampled_on_the_files_frames() {
    let frames_a_second = |seconds: i64| {
        let stop = ((1 + seconds) * 46_186_158_000).to_string();
        let file = edit(&edit(FBX, "138558474000", &stop), "92372316000", &stop);
        let arm = load(file).bake().unwrap();
        arm.baked_frames(arm.clip("Bend").unwrap()).unwrap().count() as i64 / seconds
    };
    assert_eq!([30, 31].map(frames_a_second), [120, 24]);
}

#[test]
fn binary_names_in_a_code_page_are_decoded() {
    let mut file =
        to_binary(&FBX.replace("elbow", "t~te").replace("wrist", "t^te").replace("Bend", "Pli^"));
    for (stand_in, latin) in [(b"t~te", b"t\xeate"), (b"t^te", b"t\xe9te"), (b"Pli^", b"Pli\xe9")] {
        let start = file.windows(4).position(|window| window == stand_in).unwrap();
        file[start..start + 4].copy_from_slice(latin);
    }
    assert_warns(&try_load(&file).unwrap(), "windows-1252");
    assert_eq!(bone_names(&load(&file))[2..4], ["tête", "téte"]);
    assert_eq!(load(&file).clips()[0].name(), "Plié");
}

#[test]
fn the_files_up_axis_and_unit_are_reported() {
    let space = |file: &str| try_load(file).map(|it| (it.up_axis(), it.metres_per_unit())).unwrap();
    assert_eq!(space(FBX), (Some(Axis::Z), Some(0.0254)));
    assert_eq!([space(GLTF), space(BVH)], [(Some(Axis::Y), Some(1.0)), (None, None)]);
}

#[test]
fn a_hidden_node_hides_the_meshes_below_it() {
    let visible =
        |file| Vec::from_iter(with_meshes(file).meshes().iter().map(|it| it.is_visible()));
    let hidden = with_properties(FBX, &[("Visibility", "0")]);
    let opt_out = "P: \"Visibility Inheritance\", \"\", \"\", \"\", 0\nP: \"GeometricT";
    assert_eq!(visible(edit(&hidden, "P: \"GeometricT", opt_out)), [true, true]);
    assert_eq!(visible(hidden), [true, false]);
}

#[test]
fn braces_in_strings_and_comments_are_not_structure() {
    let file = with_properties(FBX, &[("Notes", "\"one {\ntwo {\" ; it's \"{")]);
    assert_eq!(load(file), load(FBX));
}

fn corpus_files() -> Vec<Vec<u8>> {
    let paths = std::fs::read_dir(corpus("fbx")).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.filter(|path| path.extension().is_some_and(|it| it == "fbx"));
    let files = Vec::from_iter(files.map(|path| std::fs::read(path).unwrap()));
    assert!(files.len() >= 7);
    files
}

/// The goldens leave out scaled joints and cubic curves. Between the frames of a capture we slerp,
/// and `ufbx` mixes Euler angles, so the two are compared on whole frames.
#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn real_takes_match_ufbx() {
    for file in corpus_files() {
        let rate = ufbx::load_memory(&file, Default::default()).unwrap().settings.frames_per_second;
        assert_poses_match_ufbx(&file, 1.0 / rate, 2e-4);
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn real_meshes_are_skinned_as_ufbx_skins_them() {
    for file in corpus_files() {
        let armature = with_meshes(&file);
        let clip = armature.clips().iter().max_by(|a, b| a.duration().total_cmp(&b.duration()));
        let clip = clip.unwrap().name();
        let scene = ufbx::load_memory(&file, Default::default()).unwrap();
        let (character, scene) = (armature.bake().unwrap(), evaluated(&scene, clip, 0.25));
        for (mesh, ours) in character.meshes().iter().zip(skinned(&character, clip, 0.25)) {
            let theirs = &scene.nodes[mesh.node() + 1].mesh.as_ref().unwrap().skinned_position;
            let theirs = Vec::from_iter(theirs.values.iter().map(|v| DVec3::new(v.x, v.y, v.z)));
            let reach = theirs.iter().map(|point| point.length()).fold(0.0, f64::max);
            for point in ours.into_iter().map(DVec3::from) {
                assert!(theirs.iter().any(|it| it.distance(point) < 1e-3 * reach), "{mesh:?}");
            }
        }
    }
}
