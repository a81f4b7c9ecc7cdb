use cavalcade::ErrorKind::*;
use cavalcade::{Affine, BvhPositions, Format, Loader};

use super::support::*;

/// A root at (0, 10, 0) and a child at (3, 0, 0), with these channels and rows.
fn two_joints(root: &str, child: &str, rows: &[&str]) -> String {
    let channels = |names: &str| format!("CHANNELS {} {names}", names.split_whitespace().count());
    let (root, child, frames, rows) =
        (channels(root), channels(child), rows.len(), rows.join("\n"));
    format!(
        "HIERARCHY\nROOT root {{ OFFSET 0 10 0 {root} JOINT child {{ OFFSET 3 0 0 {child} }} }}\n\
         MOTION\nFrames: {frames}\nFrame Time: 1\n{rows}"
    )
}

#[test]
fn joints_become_bones_and_end_sites_do_not() {
    assert_eq!(try_load(BVH).unwrap().format(), Format::Bvh);
    let arm = load(BVH);
    assert_eq!(bone_names(&arm), ["shoulder", "elbow", "wrist"]);
    assert_eq!((arm.clips()[0].name(), arm.clips()[0].duration()), ("clip0", 1.0));
    assert_near(&pose(&arm, None, 0.0)[2][9..], &[5.5, 0.0, 0.0], 0.0);
    assert_at(&arm, "wrist", 0.5, [-1.5, 13.0, 0.0]);
}

#[test]
fn rotations_multiply_in_the_order_listed() {
    for order in ["XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX", "ZXZ"] {
        let channels: Vec<_> = order.chars().map(|axis| format!("{axis}rotation")).collect();
        let armature = load(two_joints(&channels.join(" "), "", &["20 50 110"]));
        let turns = order.chars().zip([20_f32, 50.0, 110.0]).map(|(axis, degrees)| {
            Affine::from_axis_angle(
                ['X', 'Y', 'Z'].map(|a| f32::from(a == axis)),
                degrees.to_radians(),
            )
        });
        let want =
            turns.fold(Affine::from_translation([0.0, 10.0, 0.0]), |above, turn| above * turn);
        assert_near(&matrix(&armature, "root", 0.0), &<[f32; 12]>::from(want).map(f64::from), 1e-6);
    }
}

#[test]
fn frames_are_interpolated_as_rotations_and_not_as_angles() {
    let armature = load(two_joints("Zrotation", "", &["170", "-170"]));
    assert_at(&armature, "child", 0.5, [-3.0, 10.0, 0.0]);
}

#[test]
fn the_meaning_of_positions_is_detected_or_given() {
    let cases = [
        (BvhPositions::Detect, "1 3.1", [3.1, 1.0, 0.0]),
        (BvhPositions::Detect, "1 0.1", [3.1, 11.0, 0.0]),
        (BvhPositions::Add, "1 3.1", [6.1, 11.0, 0.0]),
        (BvhPositions::Replace, "1 0.1", [0.1, 1.0, 0.0]),
    ];
    for (positions, row, want) in cases {
        let loader = Loader::new().with_bvh_positions(positions);
        let asset = load_with(&loader, two_joints("Yposition", "Xposition", &[row])).unwrap();
        assert!(asset.warnings().is_empty());
        assert_at(&asset.armatures()[0], "child", 0.0, want);
    }
}

#[test]
fn positions_that_cannot_be_told_apart_earn_a_warning() {
    let asset = try_load(two_joints("Yposition", "", &["1"])).unwrap();
    assert_warns(&asset, "with_bvh_positions");
    assert_at(&asset.armatures()[0], "root", 0.0, [0.0, 1.0, 0.0]);
}

#[test]
fn scale_channels_and_further_roots_are_read() {
    let file = two_joints("Xscale", "", &["2 7"]);
    let armature = load(edit(&file, "MOTION", "ROOT prop { CHANNELS 1 Zposition }\nMOTION"));
    assert_at(&armature, "child", 0.0, [6.0, 10.0, 0.0]);
    assert_at(&armature, "prop", 0.0, [0.0, 0.0, 7.0]);
}

#[test]
fn exporters_spellings_give_the_same_armature() {
    let spellings = [
        ("HIERARCHY", "# written by a tool\nHierarchy"),
        ("elbow\n  {", "elbow{"),
        ("End Site", "EndSite"),
        ("End Site", "end site wrist_tip"),
        ("OFFSET 1 0 0\n      }", "OFFSET 1 0 0 CHANNELS 0}"),
        ("OFFSET 2.5 0 0", "offset +25e-1 0. .0"),
        ("3 Xrotation Yrotation", "3\nxRotation YROTATION"),
        ("Frames: 3", "frames :3"),
        ("Frame Time: 0.5", "FrameTime:\t.5"),
        ("170 0 0 0\n", "170 0 0 0\n\x1a"),
    ];
    for (from, to) in spellings {
        assert_eq!(load(edit(BVH, from, to)), load(BVH), "{to:?}");
    }
}

#[test]
fn names_run_to_the_end_of_the_line() {
    for name in ["Left Hand End", "rig:hand.L", "End", "手首"] {
        assert_eq!(bone_names(&load(edit(BVH, "wrist", name)))[2], name);
    }
}

#[test]
fn no_frames_give_no_clip_and_the_rows_count_for_more_than_the_header() {
    assert!(load(two_joints("Xrotation", "", &[])).clips().is_empty());
    for stale in ["Frames: 2", "Frames: 0"] {
        let asset = try_load(edit(BVH, "Frames: 3", stale)).unwrap();
        assert_warns(&asset, "but has 3");
        assert_eq!(asset.armatures()[0], load(BVH));
    }
    let signed = try_load(format!("{BVH}exported by a tool\n")).unwrap();
    assert_warns(&signed, "line 27 on is left out");
    assert_eq!(signed.armatures()[0], load(BVH));
}

#[test]
fn damage_is_reported_with_its_line() {
    let cases = [
        ("OFFSET 2.5", "OFFSET 2,5", Malformed, "\"2,5\"", 12),
        ("3 Xrotation", "3 Wrotation", Malformed, "\"Wrotation\"", 9),
        ("CHANNELS 3 X", "CHANNELS 99999999999 X", Malformed, "a channel", 10),
        ("}\nMOTION", "MOTION", Malformed, "JOINT, End Site or }", 20),
        ("Time: 0.5", "Time: 0", InvalidKeys, "frame time", 23),
        (
            "10.5 20 30",
            "10.5 20",
            Malformed,
            "frame 1 has 11 values, but the hierarchy declares 12",
            25,
        ),
        ("10.5 20 30", "10.5 20 30 40", Malformed, "frame 1 has 13 values", 25),
        ("10.5", "NaN", Malformed, "\"NaN\"", 25),
        ("10.5", "1e39", Malformed, "\"1e39\"", 25),
        ("Frames: 3", "Frames: 4000000000", Malformed, "it has 3 of its 4000000000 frames", 27),
    ];
    for (from, to, kind, cause, line) in cases {
        let error = assert_refused(try_load(edit(BVH, from, to)), kind, cause);
        assert_eq!(error.line(), Some(line), "{error}");
    }
}

#[test]
fn end_sites_become_bones_on_request_after_all_the_joints() {
    let asset = load_with(&Loader::new().with_bvh_end_sites(true), BVH).unwrap();
    let arm = &asset.armatures()[0];
    assert_eq!(bone_names(arm), ["shoulder", "elbow", "wrist", "wrist (end)"]);
    assert_eq!(arm.bones()[..3], *load(BVH).bones());
    assert_at(arm, "wrist (end)", 0.0, [6.5, 10.0, 0.0]);
}

#[test]
fn frames_may_be_wrapped_or_joined_if_every_value_is_there() {
    let (header, frames) = BVH.split_once("0.5\n").unwrap();
    for frames in [frames.replace(" 10 0 ", " 10 0\n"), frames.replace('\n', " ")] {
        assert_eq!(load(format!("{header}0.5\n{frames}")), load(BVH));
        let short = format!("{header}0.5\n{}", edit(&frames, "170 ", ""));
        assert_refused(try_load(short), Malformed, "declares 12 channels");
    }
}

#[test]
fn a_count_of_frames_may_be_a_decimal_or_one_too_many() {
    let claiming = |count: &str| try_load(edit(BVH, "Frames: 3", &format!("Frames: {count}")));
    assert_eq!(claiming("3.0").unwrap().armatures()[0], load(BVH));
    assert_eq!(claiming("4").unwrap().armatures()[0], load(BVH));
    assert_warns(&claiming("4").unwrap(), "says Frames: 4, but has 3");
    assert_refused(claiming("5"), Malformed, "truncated");
}
