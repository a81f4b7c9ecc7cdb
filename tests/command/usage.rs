use std::process::Stdio;

use crate::*;

#[test]
fn an_asset_holds_its_last_pose_unless_it_loops() {
    for path in [&[][..], &["--reference"], &["--step", "0.07"]] {
        let hips = |extra: &[&str]| {
            poses(&json(&[&["pose", HORSE, "--time", "-0.5,2.5"], extra, path].concat()), 0)
        };
        let (once, looped) = (hips(&[]), hips(&["--loop"]));
        assert_at(once[0][0], [0.0, 1.0, 0.0]);
        assert_at(once[1][0], [0.0, 1.0, 2.0]);
        assert_at(looped[0][0], [0.0, 1.0, 1.5]);
        assert_at(looped[1][0], [0.0, 1.0, 0.5]);
    }
}

#[test]
fn info_lists_bones_and_clips() {
    let armature = &json(&["info", HORSE])["armatures"][0];
    assert_eq!(armature["parents"], serde_json::json!([-1, 0]));
    assert_eq!(armature["clips"][0]["duration"], 2.0);
    assert!(
        String::from_utf8(run(&["info", HORSE]).stdout).unwrap().contains("  Hips\n    Saddle\n")
    );
    assert_eq!(json(&["info", "data/cavalry.toml"])["figures"][0]["mounts"][0]["bone"], "Saddle");
}

#[test]
fn bench_reports_what_it_posed() {
    let report = json(&["bench", HORSE, "--count", "10", "--threads", "3", "--blend"]);
    assert_eq!(
        ["instances", "bones", "threads"].map(|key| report[key].as_u64()),
        [10, 20, 3].map(Some)
    );
    let [frame, bone] = ["frame_ms", "ns_per_bone"].map(|key| report[key].as_f64().unwrap());
    assert!((frame * 1e6 / 20.0 / bone - 1.0).abs() < 1e-9);
    assert_eq!(report["simd"], cavalcade::Evaluator::new().simd());
}

#[test]
fn bench_with_a_camera_culls_shares_and_simplifies() {
    let bench =
        |more: &[&str]| json(&[&["bench", "data/cavalry.toml", "--count", "3000"], more].concat());
    let number = |report: &Value, key: &str| report[key].as_u64().unwrap();
    let (plain, compact, seen) = (bench(&[]), bench(&["--compact"]), bench(&["--camera"]));
    assert_eq!(compact["bones"], plain["bones"]);
    let visible = number(&seen, "visible");
    assert!((number(&seen, "instances") / 2..number(&seen, "instances")).contains(&visible));
    assert!(number(&seen, "upload_bytes") < 48 * number(&plain, "bones") / 2);
    // A horse, a rider and a lance have over 2,100 triangles in all.
    assert!((visible..600 * visible).contains(&number(&seen, "triangles")));
}

#[test]
fn bench_shares_poses_and_refuses_a_bad_step() {
    let report = json(&["bench", HORSE, "--count", "5000", "--clip", "Walk", "--share", "0.1"]);
    assert_eq!(report["instances"], 5000);
    assert!((2..100).contains(&report["bones"].as_u64().unwrap()), "{report}");
    for bad in ["0", "-0.1", "nan", "inf"] {
        assert_fails(&["bench", HORSE, "--share", bad], 1, "positive and finite");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn bench_refuses_a_crowd_that_memory_cannot_hold() {
    for more in ["3000000", "3000000 --share 0.1", "730000 --share 1e-7 --blend"] {
        let script = format!("ulimit -v 3000000; exec \"$0\" bench --threads 2 --count {more}");
        let mut shell = std::process::Command::new("sh");
        let output = shell.args(["-c", &script, env!("CARGO_BIN_EXE_cavalcade")]).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && message.contains("more memory"), "{message}");
    }
}

#[test]
fn bench_with_no_input_runs_the_cavalry_in_an_empty_folder() {
    let folder = tempfile::tempdir().unwrap();
    let output =
        command(&["bench", "--count", "7", "--json"]).current_dir(&folder).output().unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&output.stdout).unwrap()["instances"], 21);
}

#[test]
fn bad_input_exits_with_1_and_bad_usage_with_2() {
    assert_fails(&["info", "missing.glb"], 1, "missing.glb");
    assert_fails(&["info", "missing.toml"], 1, "missing.toml");
    assert_fails(&["pose", HORSE, "--time", "0", "--clip", "walk"], 1, r#"did you mean "Walk"?"#);
    assert_fails(&["pose", HORSE, "--time", "nan"], 1, "NaN");
    assert_fails(&["pose", HORSE, "--time", "1", "--step", "0"], 1, "above 0");
    assert_fails(&["pose", HORSE, "--time", "1", "--step", "1e-12"], 1, "steps");
    assert_fails(&["bench", HORSE, "--count", "99999999999"], 1, "instances");
    assert_fails(&["pose", HORSE], 2, "--time");
    assert_fails(&["bench", "--count", "0"], 2, "--count");
}

#[test]
fn a_closed_pipe_is_not_an_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = command(&["info", HORSE]).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[test]
fn names_reach_the_terminal_and_json_as_plain_text() {
    let file =
        r#"{"asset": {"version": "2.0"}, "nodes": [{"name": "\u001b[2J\u009b\u202e\"骨\""}]}"#;
    with_scene("odd.gltf", file, |path| {
        for arguments in
            [&["info", path][..], &["info", path, "--json"], &["pose", path, "--time=0"]]
        {
            let text = String::from_utf8(run(arguments).stdout).unwrap();
            assert!(
                text.contains('骨') && !text.contains(['\u{1b}', '\u{9b}', '\u{202e}']),
                "{text}"
            );
        }
        assert_eq!(
            json(&["pose", path, "--time=0"])["parts"][0]["bones"][0],
            "\u{1b}[2J\u{9b}\u{202e}\"骨\""
        );
    });
}

#[test]
fn a_message_about_a_setting_names_the_flag() {
    let file = "HIERARCHY ROOT hips { OFFSET 0 9 0 CHANNELS 1 Yposition }\nMOTION Frames: 1 Frame Time: 1\n2\n";
    let warning = with_scene("one.bvh", file, |path| run(&["info", path]).stderr);
    let warning = String::from_utf8(warning).unwrap();
    assert!(warning.contains("one.bvh: "), "{warning}");
    assert!(warning.contains("--bvh-positions") && !warning.contains("Loader"), "{warning}");

    let nodes = vec![serde_json::json!({}); 70_000];
    let swarm = serde_json::json!({"asset": {"version": "2.0"}, "nodes": nodes}).to_string();
    with_scene("swarm.gltf", swarm, |path| {
        assert_fails(&["info", path], 1, "--no-limits raises that limit");
        assert!(run(&["info", path, "--no-limits"]).status.success());
    });
}

#[test]
fn end_sites_are_bones_on_request() {
    let report = json(&["pose", "tests/import/samples/arm.bvh", "--time=0", "--bvh-end-sites"]);
    assert_eq!(report["parts"][0]["bones"][3], "wrist (end)");
}

#[test]
fn info_gives_the_up_axis_and_unit_of_a_file_that_states_them() {
    let report = json(&["info", "tests/import/samples/arm.fbx"]);
    assert_eq!(
        (report["up"].as_str(), report["metres_per_unit"].as_f64()),
        (Some("z"), Some(0.0254))
    );
    assert!(json(&["info", "tests/import/samples/arm.bvh"])["up"].is_null());
}
