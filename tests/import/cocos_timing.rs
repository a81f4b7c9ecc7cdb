//! Cocos's clocks, easings and events.

use std::f64::consts::{PI, TAU};

use cavalcade::Armature;
use serde_json::{Value, json};

use super::support::*;
use super::write::cocos_bone;

/// Keys that take x from 0 to 1 over the whole clip. `first` has more fields for the first.
fn slide(mut first: Value) -> Value {
    first["fi"] = 0.into();
    json!([first, {"fi": 10, "x": 1}])
}

#[track_caller]
fn assert_x(armature: &Armature, samples: &[(f64, f64)]) {
    for &(time, x) in samples {
        assert_at(armature, "bone", time, [x, 0.0, 0.0]);
    }
}

fn markers(armature: &Armature) -> Vec<(&str, f64)> {
    armature.clips()[0].markers().collect()
}

#[test]
fn a_clip_lasts_its_ticks_over_its_speed() {
    let cases = [(json!({}), 1.0), (json!({"sc": 0.5}), 2.0), (json!({"dr": 30, "drTW": 0}), 0.5)];
    for (movement, seconds) in cases {
        assert_eq!(
            load(cocos_bone(1.0, movement, slide(json!({})))).clips()[0].duration(),
            seconds
        );
    }
}

#[test]
fn a_key_at_the_movements_length_is_never_quite_reached() {
    for looping in [false, true] {
        let armature = load(cocos_bone(1.0, json!({"dr": 10, "lp": looping}), slide(json!({}))));
        assert_x(&armature, &[(0.5, 0.45), (1.0, 0.9)]);
    }
}

#[test]
fn a_movement_with_no_length_holds_its_first_key() {
    for movement in [json!({"dr": 0, "drTW": 0}), json!({"dr": 0}), json!({"dr": 1, "lp": true})] {
        let armature = load(cocos_bone(1.0, movement, json!([{"x": 3}, {"fi": 4, "x": 5}])));
        assert_x(&armature, &[(0.0, 3.0), (1.0, 3.0)]);
    }
}

#[test]
fn a_delay_applies_only_if_the_file_says_that_the_clip_loops() {
    let delayed = |delay, looping| {
        load(cocos_bone(1.0, json!({"dl": delay, "lp": looping}), slide(json!({}))))
    };
    assert_x(&delayed(0.25, false), &[(0.0, 0.0), (0.5, 0.5)]);
    for delay in [0.25, -0.75] {
        assert_x(&delayed(delay, true), &[(0.0, 0.75), (0.24, 0.99), (0.25, 0.0), (1.0, 0.75)]);
    }
}

#[test]
fn an_xml_track_has_its_own_period_in_whole_ticks() {
    let file = edit(COCOS_XML, r#""hand" sc="1""#, r#""hand" sc="0.41""#);
    assert_eq!(markers(&load(&file)), [("start", 0.0), ("start", 0.4), ("start", 0.8)]);
    let once = load(edit(&file, r#"lp="1""#, r#"lp="0""#));
    assert_eq!(markers(&once), [("start", 0.0)]);
    let diagonal = 30.5 / 2_f64.sqrt();
    assert_at(&once, "hand", 0.5, [diagonal, 100.0 + diagonal, 0.0]);
}

#[test]
fn every_easing_follows_its_curve() {
    let back = |p: f64, s: f64| p * p * ((s + 1.0) * p - s);
    let bounce = |p: f64| {
        let arcs = [(1.0, 0.0, 0.0), (2.0, 1.5, 0.75), (2.5, 2.25, 0.9375), (9.0, 2.625, 0.984375)];
        let (_, middle, height) = arcs.into_iter().find(|arc| 2.75 * p < arc.0).unwrap();
        7.5625 * (p - middle / 2.75).powi(2) + height
    };
    for code in 1..=30 {
        let ease_in = |p: f64| match (code + 2) / 3 {
            1 => 1.0 - (PI * p / 2.0).cos(),
            power @ 2..=5 => p.powi(power),
            6 => (10.0 * (p - 1.0)).exp2() - if code == 16 { 0.001 } else { 0.0 },
            7 => 1.0 - (1.0 - p * p).sqrt(),
            8 => -(10.0 * (p - 1.0)).exp2() * (TAU * (p - 1.075) / 0.3).sin(),
            9 => back(p, if code == 27 { 1.70158 * 1.525 } else { 1.70158 }),
            _ => 1.0 - bounce(1.0 - p),
        };
        let armature = load(cocos_bone(1.0, json!({}), slide(json!({"twE": code}))));
        for p in (1..100).step_by(2).map(|step| f64::from(step) / 100.0) {
            let want = match code % 3 {
                1 => ease_in(p),
                2 => 1.0 - ease_in(1.0 - p),
                _ if p < 0.5 => ease_in(2.0 * p) / 2.0,
                _ => 1.0 - ease_in(2.0 - 2.0 * p) / 2.0,
            };
            assert_x(&armature, &[(p, want)]);
        }
    }
}

#[test]
fn easings_take_parameters_fall_back_and_hold() {
    let cases = [
        (json!({}), json!({"twE": -1, "twEP": [9, 0, 9, 1, 9, 1, 9, 1]}), 0.875),
        (json!({}), json!({"twE": 22, "twEP": [1]}), -1.0 / 32.0),
        (json!({"twE": 4}), json!({}), 0.25),
        (json!({"twE": 4}), json!({"twE": 7}), 0.125),
        (json!({"twE": 10000}), json!({}), 0.5),
        (json!({}), json!({"twE": 10000}), 0.0),
        (json!({}), json!({"tweenFrame": false}), 0.0),
    ];
    for (movement, key, halfway) in cases {
        assert_x(&load(cocos_bone(1.0, movement, slide(key))), &[(0.5, halfway), (1.0, 1.0)]);
    }
}

#[test]
fn a_bone_jumps_as_it_is_hidden_and_not_as_it_appears() {
    let keys = json!([{"fi": 0, "x": 1}, {"fi": 4, "x": 5, "dI": -1}, {"fi": 8, "x": 9}]);
    assert_x(&load(cocos_bone(1.0, json!({}), keys)), &[(0.399, 1.0), (0.4, 9.0), (0.8, 9.0)]);
}

#[test]
fn events_at_the_seam_of_a_loop_fire_once() {
    let keys = json!([{"fi": 0, "evt": "first"}, {"fi": 11, "evt": "last"}]);
    let looped = |delay| load(cocos_bone(1.0, json!({"lp": true, "dl": delay}), keys.clone()));
    assert_eq!(markers(&looped(0.0)), [("first", 0.0), ("last", 1.0)]);
    assert_eq!(markers(&looped(0.25)), [("last", 0.25), ("first", 0.25)]);

    for frame in 1..10 {
        let movement = json!({"lp": true, "dl": f64::from(10 - frame) / 10.0});
        let armature = load(cocos_bone(1.0, movement, json!([{"fi": frame, "evt": "seam"}])));
        assert_eq!(markers(&armature), [("seam", 0.0)], "at frame {frame}");
    }
}
