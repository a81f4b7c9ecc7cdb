//! States, aimed layers, grips, tilts and rays, as scenes ask for them.

use glam::{DAffine3, DVec3};

use crate::clips::quoted;
use crate::goals::{bone, with_text};
use crate::*;

fn pikeman(keys: &str) -> String {
    format!("[[figure]]\nfile = {}\n{keys}\n", quoted("data/pikeman.glb"))
}

fn at(keys: &str, time: &str, name: &str) -> DAffine3 {
    with_text(&pikeman(keys), |scene| bone(scene, time, 0, name))
}

#[test]
fn a_state_gives_way_to_the_next_at_its_end() {
    let states = "[[figure.state]]\nname = 'strike'\nclip = 'Thrust'\nnext = ['dead']\nfade = 0\n\
                  [[figure.state]]\nname = 'dead'\nclip = 'Fall'";
    for (time, clip) in [("0.3", "Thrust"), ("60", "Fall")] {
        let alone = at(&format!("clip = '{clip}'\nloop = false"), time, "Head");
        assert!(at(states, time, "Head").abs_diff_eq(alone, 1e-5));
    }
}

#[test]
fn a_layer_in_model_space_keeps_its_clips_aim() {
    let layer = "clip = 'Walk'\n[[figure.layer]]\nmask = 'Spine'\nmodel_space = true\n\
                 [[figure.layer.state]]\nname = 'strike'\nclip = 'Thrust'";
    let [over, alone] = [layer, "clip = 'Thrust'"].map(|it| at(it, "0.4", "Chest").matrix3);
    assert!(over.abs_diff_eq(alone, 1e-4));
}

#[test]
fn a_hand_grips_a_prop_or_its_own_body() {
    let lance = quoted("data/lance.glb");
    let keys = format!(
        "clip = 'Thrust'\n[[figure.mount]]\nfile = {lance}\nbone = 'Hand.R'\n\
         [[figure.mount.grip]]\nbone = 'Hand.L'\nto = 'Grip'\ntranslation = [0, 0.3, 0]\nrotation = [0, 0, 0]"
    );
    let shaft = with_text(&pikeman(&keys), |scene| bone(scene, "0.4", 1, "Grip"));
    let held = shaft * DAffine3::from_translation(DVec3::Y * 0.3);
    assert!(at(&keys, "0.4", "Hand.L").abs_diff_eq(held, 1e-4));

    let keys = "clip = 'Walk'\n[[figure.pin]]\nbone = 'Hand.L'\nto = 'Head'";
    let [hand, head] = ["Hand.L", "Head"].map(|it| at(keys, "0.4", it).translation);
    assert!(hand.abs_diff_eq(head, 1e-4));
}

#[test]
fn a_tilted_figure_lies_along_the_slope() {
    let upright = at("clip = 'Fall'", "0.5", "Head");
    let tilted = at("clip = 'Fall'\ntilt = true\n[ground]\nslope = 30", "0.5", "Head");
    assert!(tilted.abs_diff_eq(DAffine3::from_rotation_x(-30_f64.to_radians()) * upright, 1e-4));
}

#[test]
fn rays_hit_a_capsule_that_the_scene_gives() {
    let head = at("", "0", "Head").translation;
    let ray = |keys| {
        format!("[[ray]]\norigin = [{}, {}, 10]\ndirection = [0, 0, -1]\n{keys}\n", head.x, head.y)
    };
    let rays = ["", "radius = 1", "max_distance = 5"].map(ray).concat();
    let text = pikeman(&format!("[[figure.capsule]]\nbone = 'Head'\nradius = 2\n{rays}"));
    let report = with_text(&text, |scene| json(&["pose", scene, "--time", "0"]));
    for (number, distance) in [(0, 8.0), (1, 7.0)] {
        let hit = &report["hits"][0][number];
        assert!(hit["part"] == 0 && hit["bone"] == "Head", "{hit}");
        assert!((hit["distance"].as_f64().unwrap() + head.z - distance).abs() < 1e-4, "{hit}");
    }
    assert!(report["hits"][0][2].is_null());
}

#[test]
fn mistakes_are_named() {
    for (keys, naming) in [
        ("[[figure.state]]\nname = 'a'\nclip = 'Trust'", "no clip \"Trust\""),
        ("[[figure.state]]\nname = 'a'\nclip = 'Thrust'\nnext = ['b']", "no state \"b\""),
        ("[[figure.state]]\nname = 'a'\nnext = ['a']", "no time"),
        ("[[figure.state]]\nname = 'a'\npace = 1", "needs the figure's `gait`"),
        ("[[figure.grip]]\nbone = 'Hand.L'\nto = 'Head'", "belongs in the [[figure.mount]]"),
        ("[[figure.pin]]\nbone = 'Hand.L'\nto = 'Hand.L'", "cycle"),
        ("[[figure.capsule]]\nbone = 'Helm'\nradius = 1", "no bone \"Helm\""),
        ("[[ray]]\norigin = [0, nan, 0]\ndirection = [0, 0, 1]", "ray's origin"),
    ] {
        with_text(&pikeman(keys), |scene| assert_fails(&["pose", scene, "--time=0"], 1, naming));
    }
}
