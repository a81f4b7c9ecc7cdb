//! Layers, as scenes ask for them.

use crate::goals::{bone, with_text};
use crate::*;

const WALKER: &str = "[[figure]]\nfile = RIDER\nclip = 'Walk'\n";

fn at(text: &str, time: &str, name: &str) -> glam::DAffine3 {
    with_text(text, |scene| bone(scene, time, 0, name))
}

/// The right hand, in the space of the chest.
fn hand(text: &str, time: &str) -> glam::DAffine3 {
    at(text, time, "Chest").inverse() * at(text, time, "Hand.R")
}

#[test]
fn a_layer_plays_on_the_bones_of_its_mask_at_its_own_speed() {
    let waver = "[[figure]]\nfile = RIDER\nclip = 'Wave'\n";
    let both = format!("{WALKER}[[figure.layer]]\nclip = 'Wave'\nmask = 'Chest'\nspeed = 2\n");
    assert!(hand(&both, "0.2").abs_diff_eq(hand(waver, "0.4"), 1e-4));
    assert!(!hand(&both, "0.2").abs_diff_eq(hand(WALKER, "0.2"), 0.1));
    assert_eq!(at(&both, "0.2", "Foot.L"), at(WALKER, "0.2", "Foot.L"));
    assert_eq!(hand(&format!("{both}weight = 0"), "0.2"), hand(WALKER, "0.2"));

    let once = format!("{both}loop = false");
    assert!(hand(&once, "50.1").abs_diff_eq(hand(&format!("{waver}loop = false"), "99"), 1e-4));
    assert!(hand(&both, "50.1").abs_diff_eq(hand(waver, "100.2"), 1e-4));
}

#[test]
fn a_later_layer_covers_an_earlier_one() {
    let text = format!("{WALKER}[[figure.layer]]\nclip = 'Wave'\n[[figure.layer]]\nclip = 'Walk'");
    assert!(hand(&text, "0.3").abs_diff_eq(hand(WALKER, "0.3"), 1e-5));
}

#[test]
fn a_faulty_layer_is_refused_by_name() {
    for (keys, naming) in [
        ("clip = 'Punch'", "no clip \"Punch\""),
        ("clip = 'Wave'\nmask = 'Tail'", "no bone \"Tail\""),
        ("clip = 'Wave'\nweight = 2", "weight"),
        ("mask = 'Chest'", "a layer has either a `clip`"),
    ] {
        let text = format!("{WALKER}[[figure.layer]]\n{keys}");
        with_text(&text, |scene| assert_fails(&["pose", scene, "--time=0"], 1, naming));
    }
}
