//! What the pictures show.

use std::collections::BTreeSet;

use serde_json::json;

use super::studio::{DATA, Image, Studio, corpus, is_blue, is_figure, is_red};

/// The first and last column, and the first and last row, of some pixels.
fn extent(pixels: &[(usize, usize)]) -> [usize; 4] {
    let (columns, rows): (BTreeSet<_>, BTreeSet<_>) = pixels.iter().copied().unzip();
    [columns.first(), columns.last(), rows.first(), rows.last()].map(|it| *it.expect("no pixels"))
}

/// Nothing is cut off, and the figures span at least this many of the 96 pixels.
fn assert_framed(image: &Image, span: usize) {
    let edges @ [left, right, top, bottom] = extent(&image.find(is_figure));
    assert!(left.min(top) > 0 && right.max(bottom) < 95, "cut off: {edges:?}");
    assert!((right - left).max(bottom - top) >= span, "too small: {edges:?}");
}

#[test]
fn with_no_input_it_draws_the_built_in_cavalry() {
    let studio = Studio::new();
    let flags = "--count 3 --size 160x90 --output";
    assert_eq!(studio.run(None, &format!("{flags} built-in.png")), (Some(0), String::new()));
    assert_eq!(studio.files(), ["built-in.png"]);
    studio.run(Some(&format!("{DATA}/cavalry.toml")), &format!("{flags} file.png"));

    let image = studio.png("built-in.png");
    assert_eq!((image.0[0].len(), image.0.len()), (160, 90));
    assert!(image.find(is_red).len() > 30, "the livery is missing");
    assert!(image == studio.png("file.png"));
}

#[test]
fn lods_change_a_distant_crowds_picture_very_little() {
    let studio = Studio::new();
    let [exact, simple] = ["", "--lods"].map(|flag| {
        assert_eq!(
            studio.run(None, &format!("--count 150 --size 320x180 -o out.png {flag}")).0,
            Some(0)
        );
        studio.png("out.png")
    });
    let [exact, simple] =
        [&exact, &simple].map(|it| it.0.iter().flatten().flatten().map(|&it| f64::from(it)));
    let differences = Vec::from_iter(exact.zip(simple).map(|(a, b)| a - b));
    let mean = |of: fn(f64) -> f64| {
        differences.iter().copied().map(of).sum::<f64>() / differences.len() as f64
    };
    let (error, bias) = (mean(f64::abs), mean(|it| it));
    assert!(error > 0.0 && error < 2.0 && bias.abs() < 0.5, "{error} and {bias} levels of 255");
}

#[test]
fn the_nearer_surface_wins_at_each_pixel() {
    let studio = Studio::new();
    let mut document = studio.squares();
    // Turned about Y, the blue square cuts through the red, with its left half in front.
    document["nodes"][1]["rotation"] = json!([0.0, 0.1, 0.0, 0.995]);
    let (image, _) = studio.head_on(&document);
    let row = &image.0[48];
    assert!(row[12..46].iter().copied().all(is_blue) && row[52..84].iter().copied().all(is_red));
}

#[test]
fn edges_are_antialiased_and_faces_have_no_cracks() {
    let studio = Studio::new();
    let mut document = studio.squares();
    document["nodes"] = json!([{"mesh": 0, "rotation": [0.0, 0.0, 0.1, 0.995]}]);
    let (image, _) = studio.head_on(&document);
    let colours = BTreeSet::from_iter(image.0.iter().flatten());
    assert!(colours.len() > 4, "only {colours:?}");
    assert!(image.0[24..72].iter().flat_map(|row| &row[24..72]).all(|&it| it == image.0[48][48]));
}

#[test]
fn a_rigid_mesh_follows_its_node_and_a_skinned_one_its_joints() {
    let studio = Studio::new();
    let mut document = studio.squares();
    document["skins"] = json!([{"joints": [2]}]);
    document["nodes"] = json!([
        {"mesh": 0},
        {"mesh": 1, "translation": [3, 0, 0]},
        {"translation": [-3, 0, 0]},
    ]);
    let lefts = |image: Image| [is_red, is_blue].map(|colour| extent(&image.find(colour))[0]);
    let [red, blue] = lefts(studio.head_on(&document).0);
    assert!(blue > red + 40);

    document["nodes"][1]["skin"] = json!(0);
    let [red, blue] = lefts(studio.head_on(&document).0);
    assert!(red > blue + 40);
}

#[test]
fn a_texture_is_drawn_upright_and_a_missing_one_is_a_warning() {
    let studio = Studio::new();
    let mut document = studio.squares();
    document["nodes"] = json!([{"mesh": 0}]);
    document["materials"][0] = json!({"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}});
    document["textures"] = json!([{"source": 0}]);
    document["images"] = json!([{"uri": "red%20over%20blue.png"}]);
    let (plain, warnings) = studio.head_on(&document);
    assert!(warnings.contains("a texture is left out: image 0"), "{warnings}");
    assert!(plain.find(is_red).is_empty());

    let texture = image::RgbImage::from_raw(1, 2, vec![255, 0, 0, 0, 0, 255]).unwrap();
    texture.save(studio.path("red over blue.png")).unwrap();
    let (image, warnings) = studio.head_on(&document);
    assert_eq!(warnings, "");
    assert!(is_red(image.0[24][48]) && is_blue(image.0[72][48]));
}

#[test]
fn a_texture_repeats_clamps_or_mirrors() {
    let studio = Studio::new();
    let texture = image::RgbImage::from_raw(2, 1, vec![255, 0, 0, 0, 0, 255]).unwrap();
    texture.save(studio.path("red, blue.png")).unwrap();
    let mut document = studio.squares();
    let twice = json!({"index": 0, "extensions": {"KHR_texture_transform": {"scale": [2, 1]}}});
    document["nodes"] = json!([{"mesh": 0}]);
    document["materials"][0] = json!({"pbrMetallicRoughness": {"baseColorTexture": twice}});
    document["textures"] = json!([{"source": 0, "sampler": 0}]);
    document["images"] = json!([{"uri": "red, blue.png"}]);
    for (wrap, reds) in [(10497, [true, false]), (33071, [false; 2]), (33648, [false, true])] {
        document["samplers"] = json!([{"wrapS": wrap}]);
        let row = &studio.head_on(&document).0.0[48];
        assert_eq!([58, 80].map(|column| is_red(row[column])), reds, "{wrap}");
    }

    let whole = std::fs::read(studio.path("red, blue.png")).unwrap();
    studio.write("red, blue.png", &whole[..40]);
    let (_, warnings) = studio.head_on(&document);
    assert!(warnings.contains("texture \"red, blue.png\" is not drawn"), "{warnings}");
}

#[test]
fn a_scene_hides_the_meshes_that_it_names() {
    let studio = Studio::new();
    let mut document = studio.squares();
    document["nodes"] =
        json!([{"mesh": 0}, {"name": "Shield", "mesh": 1, "translation": [3, 0, 0]}]);
    studio.write("pair.gltf", document.to_string());
    let colours = |hide: &str| {
        studio.write("scene.toml", format!("[[figure]]\nfile = 'pair.gltf'\nhide = [{hide}]"));
        let (image, _) = studio.still("scene.toml", "--no-ground");
        [is_red, is_blue].map(|colour| !image.find(colour).is_empty())
    };
    assert_eq!([colours(""), colours("'Shield'")], [[true, true], [true, false]]);

    studio.write("scene.toml", "[[figure]]\nfile = 'pair.gltf'\nhide = ['Sheild']");
    let (code, message) = studio.run(Some("scene.toml"), "-o out.png");
    assert!(code == Some(1) && message.contains("did you mean \"Shield\""), "{message}");
}

#[test]
fn figures_throw_shadows_on_the_ground() {
    let studio = Studio::new();
    let mut document = studio.squares();
    document["nodes"] = json!([{"mesh": 0, "translation": [0, 1, 0]}]);
    studio.write("wall.gltf", document.to_string());
    let is_shaded_grass = |[red, green, _]: [u8; 3]| red < green && green < 130;
    // The sun is in front of the wall, so only the ground behind it is shaded.
    let shade = |azimuth: u32| {
        let (image, _) = studio.still("wall.gltf", &format!("--azimuth {azimuth} --zoom 0.5"));
        image.find(is_shaded_grass).len()
    };
    assert!(shade(180) > 100 && shade(180) > 2 * shade(0), "{} and {}", shade(180), shade(0));
}

#[test]
fn a_gif_is_one_loop_of_the_clip_by_default() {
    let frames = Studio::new().film(&format!("{DATA}/rider.glb"), "--clip Run --fps 30");
    assert_eq!(frames.len(), 21);
    assert_eq!(frames.iter().map(|(_, delay)| delay).sum::<u16>(), 70);
    assert!(frames.windows(2).all(|pair| pair[0].0 != pair[1].0));
}

#[test]
fn the_camera_keeps_up_with_a_galloping_figure() {
    let flags = "--count 1 --seconds 12 --fps 2 --no-ground";
    let frames = Studio::new().film(&format!("{DATA}/cavalry.toml"), flags);
    assert_eq!(frames.len(), 24);
    frames.iter().for_each(|(image, _)| assert_framed(image, 64));
}

#[test]
fn the_picture_does_not_depend_on_the_number_of_threads() {
    let studio = Studio::new();
    let [one, five] = ["1", "5"].map(|threads| {
        let mut command = studio.command(None, "--count 6 --size 160x120 -o out.png");
        assert!(command.env("RAYON_NUM_THREADS", threads).status().unwrap().success());
        studio.png("out.png")
    });
    assert!(one == five);
}

#[test]
fn a_skeleton_is_drawn_as_bones_along_the_chosen_up_axis() {
    let studio = Studio::new();
    studio.write(
        "pole.bvh",
        "HIERARCHY\nROOT foot\n{\nOFFSET 0 0 0\nCHANNELS 1 Zrotation\n\
         JOINT top\n{\nOFFSET 0 0 5\nCHANNELS 1 Zrotation\nEnd Site\n{\nOFFSET 0 0 1\n}\n}\n}\n\
         MOTION\nFrames: 1\nFrame Time: 0.1\n0 0\n",
    );
    for (up, upright) in [("y", false), ("z", true)] {
        let (image, _) = studio.still("pole.bvh", &format!("--no-ground --up {up}"));
        assert_framed(&image, 64);
        let [left, right, top, bottom] = extent(&image.find(is_figure));
        assert_eq!(bottom - top > right - left, upright);
    }
}

#[test]
fn compressed_meshes_give_way_to_bones_with_a_warning() {
    let studio = Studio::new();
    let mut document = studio.squares();
    document["accessors"][0]["bufferView"] = json!(null);
    for mesh in [0, 1] {
        let draco = json!({"KHR_draco_mesh_compression": {"bufferView": 0}});
        document["meshes"][mesh]["primitives"][0]["extensions"] = draco;
    }
    let (image, warnings) = studio.head_on(&document);
    assert!(warnings.contains("need KHR_draco_mesh_compression are left out"), "{warnings}");
    assert!(image.find(is_blue).is_empty() && !image.find(is_figure).is_empty());
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn every_corpus_asset_is_drawn_whole() {
    let studio = Studio::new();
    let folders = ["gltf", "bvh", "ogre", "cocos", "fbx", "rigs"];
    let folders = folders.map(|it| std::fs::read_dir(corpus(it)).unwrap());
    let paths = folders.into_iter().flatten().map(|it| it.unwrap().path().display().to_string());
    let assets = Vec::from_iter(
        paths.filter(|it| ![".json", ".bin", ".md"].iter().any(|end| it.ends_with(end))),
    );
    assert!(assets.len() > 40);
    for asset in assets {
        let (image, _) = studio.still(&asset, "--no-ground --time 0.2");
        let [left, right, top, bottom] = extent(&image.find(|pixel| pixel != image.0[0][0]));
        let span = (right - left).max(bottom - top);
        assert!(left.min(top) > 0 && right.max(bottom) < 95 && span > 48, "{asset}: {span}");
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn a_flat_armature_is_seen_side_on() {
    let (studio, cowboy) = (Studio::new(), corpus("cocos/Cowboy.ExportJson").display().to_string());
    let [chosen, side_on, oblique] = ["", "--azimuth 0 --elevation 0", "--azimuth 55"]
        .map(|flags| studio.still(&cowboy, flags).0);
    assert!(chosen == side_on && chosen != oblique);
}

#[test]
fn a_camera_far_from_a_skeleton_is_not_framed_with_it() {
    let studio = Studio::new();
    studio.write(
        "staged.bvh",
        "HIERARCHY\nROOT foot\n{\nOFFSET 0 0 0\nCHANNELS 1 Zrotation\n\
         JOINT top\n{\nOFFSET 0 2 0\nCHANNELS 0\n}\n}\nROOT camera\n{\nOFFSET 150 0 0\nCHANNELS 0\n}\n\
         MOTION\nFrames: 2\nFrame Time: 0.1\n0\n5\n",
    );
    let (image, _) = studio.still("staged.bvh", "--no-ground");
    let [left, right, top, bottom] = extent(&image.find(is_figure));
    assert!(bottom - top > 40 && bottom - top > right - left);
}
