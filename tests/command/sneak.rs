//! OGRE's Sneak walk, which travels and turns, against the path of OGRE's own sample.

use glam::{DAffine3, DQuat, DVec3};

use crate::*;

const LAP: f64 = 8.0;

/// `Spineroot` and then its descendants, at each time.
fn body(turn: &str, times: &[f64], extra: &[&str]) -> Vec<Vec<DAffine3>> {
    let file = corpus("ogre/jaiqua.skeleton");
    let text = format!(
        "[[figure]]\nfile = {file:?}\nclip = 'Sneak'\ncut = [0, 8]\nclose_loop = 0.333\nroot_motion = 'Spineroot'\n{turn}"
    );
    let times = Vec::from_iter(times.iter().map(f64::to_string)).join(",");
    let report = with_scene("sneak.toml", text, |path| {
        json(&[&["pose", path, "--time", &times], extra].concat())
    });

    let list = |key: &str| report["parts"][0][key].as_array().unwrap();
    let root = list("bones").iter().position(|name| name == "Spineroot").unwrap();
    let parent = |bone: &usize| list("parents")[*bone].as_u64().map(|it| it as usize);
    let below = (0..list("bones").len())
        .filter(|bone| std::iter::successors(parent(bone), parent).any(|it| it == root));
    let bones = Vec::from_iter([root].into_iter().chain(below));
    assert!(bones.len() > 20);
    poses(&report, 0).iter().map(|pose| bones.iter().map(|&bone| pose[bone]).collect()).collect()
}

/// The furthest that any bone moves, and the most degrees that any turns, between two times.
fn largest_step(poses: &[Vec<DAffine3>]) -> (f64, f64) {
    let steps = poses.windows(2).flat_map(|pair| pair[0].iter().zip(&pair[1]));
    steps.fold((0.0, 0.0), |(moved, turned), (a, b)| {
        let [from, to] = [a, b].map(|bone| DQuat::from_mat3(&bone.matrix3).normalize());
        (
            a.translation.distance(b.translation).max(moved),
            from.angle_between(to).to_degrees().max(turned),
        )
    })
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn it_walks_the_samples_hexagon_at_any_step_size() {
    let golden = std::fs::read(corpus("ogre/sneak.golden.json")).unwrap();
    let golden: Value = serde_json::from_slice(&golden).unwrap();
    let point =
        |value: &Value| DVec3::from(serde_json::from_value::<[f64; 3]>(value.clone()).unwrap());
    let times = Vec::from_iter((0..=7).map(|wrap| LAP * f64::from(wrap)));
    for extra in [
        &[][..],
        &["--step", "0.03125"],
        &["--step", "0.0173"],
        &["--step", "11"],
        &["--reference"],
    ] {
        let poses = body("turn = -60", &times, extra);
        let start = point(&golden["start_before_levelling"]) - poses[0][0].translation;
        assert!(start.y.abs() < 1e-3);
        for (wrap, pose) in poses[1..].iter().enumerate() {
            let miss = (pose[0].translation + start)
                .distance(point(&golden["wraps"][wrap]["spineroot_after"]));
            assert!(miss < 0.01, "wrap {wrap} misses by {miss} with {extra:?}");
        }
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn it_does_not_pop_with_a_given_turn_or_the_measured_one() {
    for (turn, wrap) in [("turn = -60", LAP), ("turn = -60", 7.0 * LAP), ("", LAP), ("", 7.0 * LAP)]
    {
        let (moved, turned) = largest_step(&body(turn, &[wrap - 0.0005, wrap + 0.0005], &[]));
        println!("across the wrap: {moved:.4} units, {turned:.3}°");
        assert!(moved <= 0.05 && turned <= 0.5);

        for phase in [0.0, 0.25, 0.5, 0.75] {
            let window =
                Vec::from_iter((-22..=1).map(|frame| wrap + (f64::from(frame) + phase) / 60.0));
            let (moved, turned) = largest_step(&body(turn, &window, &[]));
            println!("in the closing window: {moved:.3} units, {turned:.2}°");
            assert!(moved <= 0.81 && turned <= 7.7);
        }
    }
}
