use crate::*;

const VERSION_1: &str = "tests/scenes/version-1.toml";

#[test]
fn a_version_1_scene_keeps_its_meaning() {
    for path in [&[][..], &["--reference"]] {
        let report = json(&[&["pose", VERSION_1, "--time", "0,0.5,1"], path].concat());
        let [horse, rider, top] = [0, 1, 2].map(|part| poses(&report, part));
        // Each lap takes half a second, goes 1 forward at twice the size, and turns left.
        assert_at(horse[0][0], [10.0, 2.0, 0.0]);
        assert_at(horse[1][0], [12.0, 2.0, 0.0]);
        assert_at(horse[2][0], [12.0, 2.0, -2.0]);
        // The rider is 0.5 over the saddle at the horse's scale of 2, and not the saddle's of 3.
        // Its own up is turned to z, then to x, and then by the horse to -z.
        assert_at(rider[0][0], [10.0, 4.0, -2.0]);
        assert_at(top[0][0], [10.0, 4.0, -3.0 - 6.0]);
    }
    assert_eq!(json(&["bench", VERSION_1])["instances"], 9);
}

#[test]
fn a_version_2_scene_keeps_its_meaning() {
    let report = json(&["pose", "tests/scenes/version-2.toml", "--time", "1"]);
    let bone = |name: &str| {
        let index =
            report["parts"][0]["bones"].as_array().unwrap().iter().position(|it| it == name);
        poses(&report, 0)[0][index.unwrap()]
    };
    // A body of half the height has gone half a metre sideways, with a hand pinned to its hips.
    assert!(bone("Hips").translation.abs_diff_eq([0.5, 0.49, 0.0].into(), 0.02));
    assert_at(bone("Hand.L"), bone("Hips").transform_point3([0.1, 0.1, 0.05].into()).into());
    assert!((report["hits"][0][0]["distance"].as_f64().unwrap() - 4.6).abs() < 0.01);
}

#[test]
fn a_scene_reads_the_same_however_it_was_saved() {
    let text = std::fs::read_to_string(VERSION_1).unwrap().replace("\r\n", "\n");
    let pose =
        |name, bytes: &[u8]| with_scene(name, bytes, |path| json(&["pose", path, "--time=0.3"]));
    let clean = pose("scene.toml", text.as_bytes());
    let marked = format!("\u{feff}{text}");
    for bytes in [
        marked.clone().into_bytes(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "\r").into(),
        text.replace(" = ", "\t=\t").into(),
    ] {
        assert_eq!(pose("SCENE.TOML", &bytes), clean);
    }
}

#[test]
fn a_fault_in_a_scene_is_named_with_its_line() {
    let mount = "[[figure.mount]]\nfile = 'horse.gltf'";
    for (line, message) in [
        ("colour = 'bay'".into(), "scene.toml:3: unknown field `colour`"),
        ("translation = [1, 2, 3, 4]".into(), "scene.toml:3: expected 3 numbers"),
        ("speed = nan".into(), "scene.toml:2: the speed is NaN"),
        ("scale = [1, inf, 1]".into(), "scene.toml:2: the placement is not finite"),
        ("clip = 'Trot'".into(), r#"scene.toml:2: horse.gltf has no clip "Trot""#),
        ("cut = [1, 9]".into(), "scene.toml:2: cannot cut 1 to 9 s"),
        ("turn = 9".into(), "need `root_motion`"),
        ("count = 0".into(), "at least 1"),
        ("bone = 'Saddle'".into(), "belong in a [[figure.mount]]"),
        (mount.to_string(), "scene.toml:4: a mount needs a `bone`"),
        (format!("{mount}\nbone = 'Sadle'"), r#"did you mean "Saddle"?"#),
        (format!("{mount}\nbone = 'Saddle'\ncount = 2"), "takes no `count`"),
    ] {
        let text = format!("[[figure]]\nfile = 'horse.gltf'\n{line}\n");
        with_scene("scene.toml", text, |path| assert_fails(&["info", path], 1, message));
    }
    with_scene("scene.toml", "# Nobody.", |path| assert_fails(&["bench", path], 1, "no figures"));
    with_scene("scene.toml", "version = 3\nnew = 1", |it| {
        assert_fails(&["info", it], 1, "version 3")
    });
}

#[test]
fn mounts_nest_64_deep() {
    let mount = |depth| {
        format!("[[figure{}]]\nfile = 'horse.gltf'\nbone = 'Hips'\n", ".mount".repeat(depth))
    };
    let text =
        format!("[[figure]]\nfile = 'horse.gltf'\n{}", String::from_iter((1..=64).map(mount)));
    let report = with_scene("tower.toml", text, |path| json(&["pose", path, "--time=0"]));
    assert_at(poses(&report, 64)[0][0], [0.0, 65.0, 0.0]);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn two_thousand_knights_ride_their_horses() {
    let [horse, knight] = ["gltf/Horse.glb", "gltf/Knight.glb"].map(corpus);
    let text = format!(
        "[[figure]]\nfile = {horse:?}\nclip = 'AnimalArmature|Gallop'\ncount = 2000\n\
         [[figure.mount]]\nfile = {knight:?}\nclip = 'Sit_Chair_Idle'\nbone = 'Torso2'\ninherit_scale = false"
    );
    let report = with_scene("knights.toml", text, |path| json(&["bench", path]));
    assert_eq!([&report["instances"], &report["bones"]], [4000, 2000 * (50 + 41)]);
    assert_eq!(report["threads"], std::thread::available_parallelism().unwrap().get());
}
