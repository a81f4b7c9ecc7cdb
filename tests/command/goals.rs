//! Ground, feet, gazes, pins and upright mounts, as scenes ask for them.

use glam::DVec3;

use crate::clips::quoted;
use crate::*;

pub fn with_text<T>(text: &str, test: impl FnOnce(&str) -> T) -> T {
    let text = text
        .replace("RIDER", &quoted("data/rider.glb"))
        .replace("STEED", &quoted("data/horse.glb"));
    with_scene("scene.toml", text, test)
}

/// A bone of a part, which the kernel and the reference agree on.
pub fn bone(scene: &str, time: &str, part: usize, name: &str) -> glam::DAffine3 {
    let [posed, reference] = [&[][..], &["--reference"]].map(|path| {
        let report = json(&[&["pose", scene, "--time", time], path].concat());
        let mut bones = report["parts"][part]["bones"].as_array().unwrap().iter();
        poses(&report, part)[0][bones.position(|bone| bone == name).unwrap()]
    });
    assert!(posed.abs_diff_eq(reference, 5e-3), "{posed} is not {reference}");
    posed
}

#[test]
fn a_figure_stands_on_the_ground_and_plants_its_feet_if_asked() {
    let figure =
        "[[figure]]\nfile = RIDER\nclip = 'Idle'\ntranslation = [0, 0, 1]\nrotation = [0, 90, 0]";
    let feet = |text: String| {
        with_text(&text, |scene| {
            ["Foot.L", "Foot.R"].map(|it| bone(scene, "0.5", 0, it).translation)
        })
    };
    for foot in feet(format!("[ground]\nsteps = [0.17, 0.3]\n{figure}")) {
        assert!((foot.y - 0.51 - 0.09).abs() < 1e-3, "{foot}");
    }
    for foot in feet(format!("[ground]\nslope = 30\n{figure}\nplant_feet = true")) {
        let angle = 30_f64.to_radians();
        assert!((foot.y - foot.z * angle.tan() - 0.09 / angle.cos()).abs() < 1e-3, "{foot}");
    }
}

#[test]
fn a_long_climb_is_the_same_in_one_step_as_in_many() {
    let text = "[ground]\nsteps = [0.17, 0.3]\n[[figure]]\nfile = RIDER\nclip = 'Walk'\nmake_loop = true\nplant_feet = true\ncount = 3";
    with_text(text, |scene| {
        let hips = |step: &[&str]| {
            poses(&json(&[&["pose", scene, "--time=30"], step].concat()), 0)[0][0].translation
        };
        assert!(hips(&[]).distance(hips(&["--step=0.1"])) < 0.01 && hips(&[]).y > 23.0);
        assert!(poses(&json(&["pose", scene, "--time=1e6"]), 0)[0][0].translation.y > 7e5);
        assert_eq!(json(&["bench", scene])["instances"], 3);
    });
}

#[test]
fn a_head_looks_at_its_point() {
    for head in ["", "head = 'Head'"] {
        let text = format!("[[figure]]\nfile = RIDER\nclip = 'Walk'\nlook_at = [3, 2, 5]\n{head}");
        let head = with_text(&text, |scene| bone(scene, "0.3", 0, "Head"));
        assert!(head.z_axis.angle_between(DVec3::new(3.0, 2.0, 5.0) - head.translation) < 1e-3);
    }
}

#[test]
fn the_cavalrys_feet_are_in_the_stirrups_and_a_hand_is_on_the_reins() {
    for time in ["0", "0.2", "0.45"] {
        let saddle = bone("data/cavalry.toml", time, 0, "Saddle");
        for (limb, point) in [
            ("Foot.L", [0.4, -0.6, 0.14]),
            ("Foot.R", [-0.4, -0.6, 0.14]),
            ("Hand.L", [0.06, 0.11, 0.22]),
        ] {
            assert_at(
                bone("data/cavalry.toml", time, 1, limb),
                saddle.transform_point3(point.into()).into(),
            );
        }
    }
}

#[test]
fn an_upright_mount_has_the_hosts_size() {
    let text = "[[figure]]\nfile = 'horse.gltf'\n[[figure.mount]]\nfile = RIDER\nbone = 'Saddle'\nupright = true\nclip = 'Idle'";
    assert!(
        (with_text(text, |scene| bone(scene, "0", 1, "Hips")).y_axis.length() - 1.0).abs() < 1e-5
    );
}

#[test]
fn keys_that_do_not_fit_are_refused_with_their_line() {
    let mount = "[[figure.mount]]\nfile = RIDER\nbone = 'Saddle'";
    let pin = |bone, to| format!("{mount}\n[[figure.mount.pin]]\nbone = '{bone}'\nto = '{to}'");
    for (keys, cause) in [
        (
            "[ground]\nsteps = [0.17, 0]".into(),
            "scene.toml:3: `steps` is a rise of 0.17 and a run of 0",
        ),
        ("[ground]\nslope = 90".into(), "within 80° of level"),
        ("[ground]\nslope = 9\nsteps = [1, 1]".into(), "not both"),
        ("look_at = [0, nan, 0]".into(), "scene.toml:2: the point to look at is not finite"),
        ("head = 'Head'".into(), "`head` needs `look_at`"),
        ("plant_feet = true\nfeet = ['Hoof']".into(), "no bone \"Hoof\""),
        ("upright = true".into(), "belong in a [[figure.mount]]"),
        (format!("{mount}\nplant_feet = true"), "takes no `plant_feet`"),
        (pin("Hand.L", "Rein"), "scene.toml:4: horse.glb has no bone \"Rein\""),
        (pin("Hips", "Saddle"), "ends no limb"),
        (
            format!("{}\ntranslation = [inf, 0, 0]", pin("Hand.L", "Saddle")),
            "scene.toml:4: the target is not finite",
        ),
    ] {
        with_text(&format!("[[figure]]\nfile = STEED\n{keys}"), |scene| {
            assert_fails(&["info", scene], 1, cause)
        });
    }
}
