//! `bake`, and the other commands on what it writes.

use std::fs;

use crate::*;

/// Bakes `input` into a new folder, and gives `test` the file.
fn with_baked(input: &[&str], test: impl FnOnce(&str)) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("figure.baked");
    let output = run(&[&["bake", "--output", path.to_str().unwrap()], input].concat());
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    test(path.to_str().unwrap());
}

#[track_caller]
fn assert_bake_is_alike(input: &str) {
    with_baked(&[input], |baked| {
        let [own, loaded] =
            [input, baked].map(|it| json(&["pose", it, "--loop", "--time", "0,0.37,9"]));
        assert!(own == loaded, "the bake of {input} is posed otherwise");
    });
    // Meshes can add joints to a skin.
    with_baked(&[input, "--bones"], |baked| {
        let [own, loaded] = [input, baked].map(|it| json(&["info", it])["armatures"][0].clone());
        let keys = ["/name", "/bones", "/parents", "/skins/0/joints", "/nested/0/armature"];
        for key in
            keys.into_iter().chain(["/clips/0/name", "/clips/0/duration", "/clips/0/markers"])
        {
            assert_eq!(own.pointer(key), loaded.pointer(key), "{key} of {input}");
        }
    });
}

#[test]
fn a_bake_of_any_format_is_posed_and_listed_as_its_source_is() {
    assert_bake_is_alike("data/horse.glb");
    for sample in fs::read_dir("tests/import/samples").unwrap() {
        assert_bake_is_alike(sample.unwrap().path().to_str().unwrap());
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn so_is_a_bake_of_real_characters() {
    for file in ["gltf/AnimationLibrary_Godot_Standard.gltf", "gltf/Knight.glb", "gltf/Horse.glb"] {
        assert_bake_is_alike(corpus(file).to_str().unwrap());
    }
}

#[test]
fn a_bake_is_drawn_and_timed_as_its_source_is() {
    with_baked(&["data/rider.glb"], |baked| {
        let [own, loaded] = ["data/rider.glb", baked].map(|input| {
            let picture = format!("{baked}.png");
            assert!(
                run(&["render", input, "--size", "64x64", "--output", &picture]).status.success()
            );
            fs::read(picture).unwrap()
        });
        assert!(own == loaded);
        assert_fails(&["bake", baked, "--bones", "--output", &format!("{baked}2")], 1, "--bones");
        assert_eq!(json(&["bench", baked, "--count", "9"])["instances"], 9);

        let [simd, scalar] =
            ["--loop", "--reference"].map(|it| json(&["pose", baked, it, "--time", "0.3"]));
        for (simd, scalar) in poses(&simd, 0)[0].iter().zip(&poses(&scalar, 0)[0]) {
            assert!(simd.abs_diff_eq(*scalar, 1e-5));
        }
    });
}

#[test]
fn a_scene_is_baked_with_its_edits_and_a_bake_walks_in_a_scene() {
    let rider = Path::new("data/rider.glb").canonicalize().unwrap();
    let scene = |file: &str| {
        format!("[[figure]]\nfile = '{file}'\ngait = ['Walk', 'Run']\nplant_feet = true\n")
    };
    let pose = |path: &str| json(&["pose", path, "--time", "2", "--step", "0.05"]);
    with_scene("source.toml", scene(rider.to_str().unwrap()), |source| {
        with_baked(&[source, "--bones"], |baked| {
            assert!(with_scene("baked.toml", scene(baked), pose) == pose(source));
            let edited = format!("[[figure]]\nfile = '{baked}'\nmake_loop = true\n");
            with_scene("edited.toml", edited, |it| assert_fails(&["info", it], 1, "is baked"));
        });
    });
}

#[test]
fn what_a_bake_cannot_do_is_refused_with_its_cause() {
    with_baked(&[HORSE], |baked| {
        assert_fails(&["info", baked, "--retarget", HORSE], 1, "is baked");
        assert_fails(&["pose", baked, "--time", "0", "--armature", "mule"], 1, "mule");
        assert_fails(&["info", HORSE, "--clips-from", baked], 1, "baked from");

        let bytes = fs::read(baked).unwrap();
        fs::write(baked, &bytes[..bytes.len() - 1]).unwrap();
        assert_fails(&["info", baked], 1, "figure.baked: the baked character is cut short");
    });
}

#[test]
fn a_bake_never_takes_the_place_of_a_file_that_its_scene_names() {
    with_scene("horse.toml", "[[figure]]\nfile = 'horse.gltf'\n", |scene| {
        let horse = scene.replace("horse.toml", "horse.gltf");
        assert_fails(&["bake", scene, "--output", &horse], 1, "cannot write");
        assert_eq!(fs::read(horse).unwrap(), fs::read(HORSE).unwrap());
    });
}

#[test]
fn a_bake_that_fails_leaves_the_folder_as_it_was() {
    with_baked(&[HORSE], |baked| {
        let (before, folder) = (fs::read(baked).unwrap(), Path::new(baked).parent().unwrap());
        assert_fails(&["bake", "Cargo.lock", "--output", baked], 1, "Cargo.lock");
        assert_fails(&["bake", baked, "--output", baked], 1, "is an input");
        assert_fails(&["bake", HORSE, "--output", folder.to_str().unwrap()], 1, "is a folder");
        assert_fails(&["bake", HORSE, "--output", &format!("{baked}.d/horse")], 1, "cannot write");
        assert!(fs::read(baked).unwrap() == before && fs::read_dir(folder).unwrap().count() == 1);
    });
}
