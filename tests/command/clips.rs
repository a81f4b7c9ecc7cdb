//! Retargeting, loops and gaits, as scenes and options ask for them.

use crate::*;

const CHILD: &str = "tests/scenes/child.gltf";
const ADULT_CLIP: &str = "tests/scenes/adult_clip.gltf";
const RIDER: &str = "data/rider.glb";

/// Half a second of running at 4 m/s, at the end of which the hips have turned 2° to the right.
const VEER: &str = "tests/scenes/veer.gltf";

/// A cycle of one second and one metre, whose keys start a tenth of a second late.
const LATE: &str = "tests/scenes/frame1.gltf";

pub fn quoted(file: &str) -> String {
    format!("'{}'", std::path::absolute(file).unwrap().display())
}

fn with_figure<T>(file: &str, keys: &str, test: impl FnOnce(&str) -> T) -> T {
    with_scene("scene.toml", format!("[[figure]]\nfile = {}\n{keys}\n", quoted(file)), test)
}

/// One bone of the first figure, as `pose` gives it with these arguments.
fn bone(name: &str, arguments: &[&str]) -> glam::DAffine3 {
    let report = json(&[&["pose"], arguments].concat());
    let mut bones = report["parts"][0]["bones"].as_array().unwrap().iter();
    poses(&report, 0)[0][bones.position(|bone| bone == name).unwrap()]
}

fn hips_at(file: &str, keys: &str, time: &str) -> glam::DAffine3 {
    with_figure(file, keys, |scene| bone("Hips", &[scene, "--time", time]))
}

fn warnings(arguments: &[&str]) -> String {
    let output = run(arguments);
    assert!(output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

#[track_caller]
fn assert_near(got: &Value, want: f64, tolerance: f64) {
    assert!((got.as_f64().unwrap() - want).abs() <= tolerance, "got {got}, not {want}");
}

#[test]
fn a_retargeted_clip_is_named_for_its_file_and_keeps_the_bodys_size() {
    let arguments = [CHILD, "--retarget", ADULT_CLIP, "--clip", "adult_clip|Move", "--time=0"];
    assert_at(bone("Head", &arguments), [0.0, 0.75, 0.0]);

    let keys = format!("retarget = [{}]\nclip = 'adult_clip|Move'", quoted(ADULT_CLIP));
    with_figure(CHILD, &keys, |scene| {
        assert_at(bone("Head", &[scene, "--time=0"]), [0.0, 0.75, 0.0]);
        assert_eq!(warnings(&["info", scene]), "");
    });
}

#[test]
fn clips_from_another_rig_are_refused_and_point_to_retarget() {
    assert_fails(&["pose", CHILD, "--clips-from", ADULT_CLIP, "--time=0"], 1, "--retarget");
    assert_eq!(warnings(&["info", RIDER, "--clips-from", RIDER]), "");
}

#[test]
fn info_says_what_followed_what() {
    let arguments =
        ["info", "tests/scenes/prefix_man.gltf", "--retarget", "tests/scenes/prefix_clip.gltf"];
    let pairs = json(&arguments)["retargeted"][0]["pairs"].clone();
    let hips = serde_json::json!(["mixamorig1:Hips", "mixamorig:Hips"]);
    assert!(pairs.as_array().unwrap().contains(&hips), "{pairs}");
    let text = String::from_utf8(run(&arguments).stdout).unwrap();
    assert!(text.contains(r#""mixamorig:Hips" follows "mixamorig1:Hips""#), "{text}");
}

#[test]
fn a_bone_map_goes_from_the_body_to_the_clips() {
    let keys = format!("retarget = [{}]\nbone_map = {{ Head = 'Neck' }}", quoted(RIDER));
    let report = with_figure(RIDER, &keys, |scene| json(&["info", scene]));
    let pairs = report["figures"][0]["retargeted"][0]["pairs"].as_array().unwrap();
    assert!(pairs.contains(&serde_json::json!(["Neck", "Head"])), "{pairs:?}");
}

#[test]
fn a_pair_of_a_bone_map_is_for_the_files_that_have_its_bone() {
    let files = [RIDER, ADULT_CLIP].map(quoted).join(", ");
    let keys = format!("retarget = [{files}]\nbone_map = {{ Head = 'Neck' }}");
    let report = with_figure(RIDER, &keys, |scene| json(&["info", scene]));
    for (file, followed) in [(0, "Neck"), (1, "Head")] {
        let pairs = report["figures"][0]["retargeted"][file]["pairs"].as_array().unwrap();
        assert!(pairs.contains(&serde_json::json!([followed, "Head"])), "{pairs:?}");
    }
}

#[test]
fn info_gives_each_clips_first_key_speed_and_turn() {
    let armature = |file| json(&["info", file])["armatures"][0].clone();
    let (late, veer) = (armature(LATE), armature(VEER));
    assert_near(&late["clips"][0]["first_key"], 0.1, 1e-6);
    assert_near(&late["clips"][0]["speed"], 1.0, 1e-4);
    assert_near(&veer["clips"][0]["speed"], 4.0, 1e-4);
    assert_near(&veer["clips"][0]["turn"], -2.0, 1e-3);
    assert_eq!(armature(RIDER)["humanoid"], true);
    assert_eq!(armature("data/horse.glb")["humanoid"], false);
}

#[test]
fn a_loop_that_drifts_is_warned_of_and_make_loop_straightens_it() {
    let warned = |keys| with_figure(VEER, keys, |scene| warnings(&["pose", scene, "--time=0"]));
    assert!(warned("root_motion = 'Hips'").contains("`make_loop = true`"));
    for keys in [
        "make_loop = true",
        "root_motion = 'Hips'\nturn = -2",
        "root_motion = 'Hips'\nloop = false",
    ] {
        assert_eq!(warned(keys), "");
    }
    assert_at(hips_at(VEER, "make_loop = true", "45"), [0.0, 1.0, 180.0]);
}

#[test]
fn a_loop_that_starts_late_is_warned_of_and_make_loop_gives_its_true_period() {
    let warned = |keys| with_figure(LATE, keys, |scene| warnings(&["pose", scene, "--time=0"]));
    assert!(warned("root_motion = 'Hips'").contains("has no key until 0.100 s"));
    assert_eq!(warned("make_loop = true"), "");
    assert_at(hips_at(LATE, "root_motion = 'Hips'", "11"), [0.0, 1.0, 10.0]);
    assert_at(hips_at(LATE, "make_loop = true", "11"), [0.0, 1.0, 11.0]);

    let report = with_figure(LATE, "make_loop = true", |scene| json(&["info", scene]));
    assert_near(&report["figures"][0]["loops"][0]["kept"][0], 0.1, 1e-6);
}

#[test]
fn a_climb_takes_the_figure_up_loop_after_loop() {
    let ladder = "tests/scenes/climb.gltf";
    assert_at(hips_at(ladder, "root_motion = 'Hips'", "2.5"), [0.0, 1.5, 0.0]);
    assert_at(hips_at(ladder, "root_motion = 'Hips'\nclimb = true", "2.5"), [0.0, 3.5, 0.0]);
    assert_at(hips_at(ladder, "make_loop = true", "2.5"), [0.0, 3.5, 0.0]);
    assert_at(hips_at(ladder, "make_loop = true\nclimb = false", "2.5"), [0.0, 1.0, 0.0]);
}

#[test]
fn a_gait_covers_its_pace_or_else_that_of_its_slowest_clip() {
    let distance = |file, keys: &str| {
        let [start, end] = ["0", "100"].map(|time| hips_at(file, keys, time).translation);
        (end.z - start.z) / 100.0
    };
    assert!((distance(RIDER, "gait = ['Idle', 'Walk']") - 1.4).abs() < 0.01);
    assert!((distance(RIDER, "gait = ['Idle', 'Walk']\npace = 0.5") - 0.5).abs() < 0.01);
    let back = distance(RIDER, "gait = ['Idle', 'Walk']\nvelocity = [0.3, 0, -0.5]\nstride = 0.7");
    assert!((back + 0.5).abs() < 0.01, "{back}");
    let mixed = distance("data/horse.glb", "gait = ['Walk', 'Gallop']\npace = 3");
    assert!((mixed - 3.0).abs() < 0.01, "{mixed}");
}

#[test]
fn keys_that_do_not_fit_are_refused_with_the_cause() {
    let retarget = format!("retarget = [{}]", quoted(RIDER));
    for (keys, cause) in [
        ("pace = 1".into(), "`pace` needs `gait`"),
        ("stride = 1".into(), "`stride` needs `gait`"),
        ("gait = ['Walk']\nstride = 0".into(), "stride"),
        ("gait = ['Walk']\npace = 1\nvelocity = [1, 0, 0]".into(), "not both"),
        ("climb = true".into(), "need `root_motion` or `make_loop`"),
        ("gait = ['Walk']\nclip = 'Walk'".into(), "`clip` does not go with `gait`"),
        ("gait = ['Walk', 'Walk']".into(), "named twice"),
        ("gait = ['Walk', 'Trot']".into(), r#"has no clip "Trot""#),
        ("gait = ['Idle', 'Sit']".into(), "neither \"Idle\" nor \"Sit\" travels"),
        ("gait = []".into(), "gait"),
        ("gait = ['Walk']\npace = nan".into(), "NaN"),
        ("bone_map = { Head = 'Head' }".into(), "`bone_map` needs `retarget`"),
        (format!("{retarget}\nbone_map = {{ Haed = 'Head' }}"), r#"did you mean "Head"?"#),
        (format!("retarget = [{}]", quoted("data/lance.glb")), "`bone_map` in a scene"),
        ("retarget = ['gone.bvh']".into(), "gone.bvh"),
    ] {
        with_figure(RIDER, &keys, |scene| assert_fails(&["info", scene], 1, cause));
    }
}
