use std::fs;
use std::path::Path;

use bevy::asset::processor::{AssetProcessor, FileTransactionLogFactory};
use bevy::log::LogPlugin;
use bevy::mesh::VertexAttributeValues;
use bevy::prelude::*;
use bevy_cavalcade::cavalcade::{self, BakeOptions, Loader};
use bevy_cavalcade::{CavalcadePlugin, CharacterAsset, Figure, FigureInstance, FigurePart, Plays};

use crate::offscreen;
use crate::studio::rendering;
use crate::support::*;

fn sample(name: &str) -> Vec<u8> {
    fs::read(Path::new(SAMPLES).join(name)).unwrap()
}

/// The sample horse as a `.gltf` that names its buffer by `uri`, and that buffer.
fn horse_in_two(uri: &str) -> (String, Vec<u8>) {
    let glb = sample("horse.glb");
    let json_len = u32::from_le_bytes(glb[12..16].try_into().unwrap()) as usize;
    let (json, rest) = glb[20..].split_at(json_len);
    let named = format!(r#""buffers":[{{"uri":"{uri}","#);
    (str::from_utf8(json).unwrap().replace(r#""buffers":[{"#, &named), rest[8..].to_vec())
}

fn dressed_horse() -> cavalcade::Character {
    let asset = Loader::new().with_meshes(true).load(Path::new(SAMPLES).join("horse.glb"));
    asset.unwrap().into_armature(None).unwrap().bake_with(&BakeOptions::new().with_lods()).unwrap()
}

#[test]
fn side_files_baked_files_and_characters_made_in_code_all_give_the_same_horse() {
    let folder = tempfile::tempdir().unwrap();
    let (json, buffer) = horse_in_two("../shared/no%20%231.bin");
    for (path, bytes) in [
        ("stable/horse.gltf", json.into_bytes()),
        ("shared/no #1.bin", buffer),
        ("horse.baked", dressed_horse().to_bytes()),
    ] {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    let mut app = server_in(&folder);
    let made = CharacterAsset::add(app.world().resource(), dressed_horse());
    let handles = [
        load(&mut app, "stable/horse.gltf"),
        load(&mut app, "horse.baked"),
        loaded(&mut app, made),
    ];
    for handle in handles {
        let horse = spawn(&mut app, Figure(handle));
        app.update();
        let character = crowd(&app).character(instance(&app, horse)).unwrap();
        assert_eq!(character.bones(), dressed_horse().bones());
        assert_eq!(character.meshes(), dressed_horse().meshes());
        assert!(character.detail_levels() > 3);
    }
    assert_eq!(count::<FigurePart>(&mut app), 3);
}

#[test]
fn a_missing_or_bad_file_is_logged_with_its_cause_and_the_app_goes_on() {
    let outer = tempfile::tempdir().unwrap();
    let folder = outer.path().join("assets");
    fs::create_dir(&folder).unwrap();
    let (escaping, buffer) = horse_in_two("../outside.bin");
    fs::write(outer.path().join("outside.bin"), buffer).unwrap();
    fs::write(folder.join("horse.glb"), sample("horse.glb")).unwrap();
    let files = [
        ("absent.glb", None, "not found"),
        ("torn.glb", Some(sample("horse.glb")[..9000].to_vec()), "bytes"),
        ("torn.baked", Some(dressed_horse().to_bytes()[..9000].to_vec()), "is cut short"),
        ("lonely.gltf", Some(horse_in_two("gone.bin").0.into()), "side file \"gone.bin\""),
        ("escaping.gltf", Some(escaping.into()), "outside the assets' folder"),
    ];
    let mut app = server_in(&folder);
    for (name, bytes, cause) in files {
        if let Some(bytes) = bytes {
            fs::write(folder.join(name), bytes).unwrap();
        }
        let figure = Figure(app.world().load_asset(name));
        spawn(&mut app, (figure, Plays::clip("Walk")));
        update_until(&mut app, |_| !logged(name).is_empty());
        assert!(logged(name)[0].contains(cause), "{:?}", logged(name));
    }
    let figure = Figure(load(&mut app, "horse.glb"));
    spawn(&mut app, figure);
    app.update();
    assert_eq!(count::<FigureInstance>(&mut app), 1);
}

#[test]
fn an_edit_that_fails_is_logged() {
    let mut app = server();
    let _handle = CharacterAsset::load_with(app.world().resource(), "rider.glb", |mut knight| {
        knight.make_gait(&["Idle", "Amble"])?;
        knight.bake()
    });
    update_until(&mut app, |_| !logged("rider.glb has no clip \"Amble\"").is_empty());
}

#[test]
fn a_reloaded_file_is_edited_again_and_its_figures_play_on_unless_their_clips_have_gone() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("hero.glb"), sample("horse.glb")).unwrap();
    let mut app = server_in(&folder);
    let hero = CharacterAsset::load_with(app.world().resource(), "hero.glb", |mut hero| {
        hero.add_clip(hero.clip("Idle")?.clone().with_name("Wait"))?;
        hero.bake()
    });
    let figure = Figure(loaded(&mut app, hero));
    let [hero, galloper, waver] =
        ["Wait", "Gallop", "Wave"].map(|clip| spawn(&mut app, (figure.clone(), Plays::clip(clip))));
    step(&mut app, 0.1);
    let before = instance(&app, galloper);

    fs::write(folder.path().join("hero.glb"), sample("rider.glb")).unwrap();
    app.world().resource::<AssetServer>().reload("hero.glb");
    update_until(&mut app, |world| world.get::<FigureInstance>(galloper).unwrap().get() != before);
    assert!(crowd(&app).character(instance(&app, hero)).unwrap().bone("Hand.R").is_ok());
    assert!(matches!(playing(&app, hero)[..], [("Wait", time, 1.0)] if time > 0.0));
    assert_eq!((playing(&app, galloper), playing(&app, waver)), (vec![], vec![("Wave", 0.0, 1.0)]));
    assert_eq!(logged("cannot keep its state through a reload: hero.glb has no clip").len(), 1);
    assert_eq!((crowd(&app).len(), count::<FigurePart>(&mut app)), (3, 3));
}

#[test]
fn the_readmes_meta_file_loads_a_character() {
    let folder = tempfile::tempdir().unwrap();
    let meta = include_str!("../../README.md").lines().find(|it| it.starts_with("(meta_format"));
    fs::write(folder.path().join("noted.glb"), sample("horse.glb")).unwrap();
    fs::write(folder.path().join("noted.glb.meta"), meta.unwrap()).unwrap();
    let mut app = server_in(&folder);
    let horse = load(&mut app, "noted.glb");
    assert!(character(&app, &horse).clip("Gallop").is_ok());
}

fn character(app: &App, handle: &Handle<CharacterAsset>) -> cavalcade::Character {
    app.world().resource::<Assets<CharacterAsset>>().get(handle).unwrap().character().clone()
}

/// Loads a file with a copy of its `Idle` under another name.
fn load_with_copy(app: &mut App, path: &'static str, name: &'static str) -> Handle<CharacterAsset> {
    let handle = CharacterAsset::load_with(app.world().resource(), path, move |mut it| {
        it.add_clip(it.clip("Idle")?.clone().with_name(name))?;
        it.bake()
    });
    loaded(app, handle)
}

#[test]
fn each_load_with_of_one_path_has_its_own_edits_and_is_reloaded() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("hero.glb"), sample("horse.glb")).unwrap();
    let mut app = server_in(&folder);
    let plain = load(&mut app, "hero.glb");
    let [wait, rest] = ["Wait", "Rest"].map(|name| load_with_copy(&mut app, "hero.glb", name));
    let has = |app: &App, it| ["Wait", "Rest"].map(|name| character(app, it).clip(name).is_ok());
    assert_eq!(
        [&plain, &wait, &rest].map(|it| has(&app, it)),
        [[false, false], [true, false], [false, true]]
    );

    fs::write(folder.path().join("hero.glb"), sample("rider.glb")).unwrap();
    app.world().resource::<AssetServer>().reload("hero.glb");
    update_until(&mut app, |world| {
        let asset = world.resource::<Assets<CharacterAsset>>().get(&rest).unwrap();
        asset.character().bone("Hand.R").is_ok()
    });
    assert_eq!(has(&app, &rest), [false, true]);
}

#[test]
fn processed_assets_load_as_unprocessed_ones_do() {
    let (folder, processed) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (json, buffer) = horse_in_two("horse.bin");
    // Only Bevy's reading of a material has this.
    let json = json.replace(r#""materials":[{"#, r#""materials":[{"emissiveFactor":[0,1,0],"#);
    for (path, bytes) in [
        ("horse.baked", dressed_horse().to_bytes()),
        ("horse.gltf", json.clone().into_bytes()),
        ("pony.gltf", json.into_bytes()),
        ("horse.bin", buffer),
    ] {
        fs::write(folder.path().join(path), bytes).unwrap();
    }
    let assets = AssetPlugin {
        mode: AssetMode::Processed,
        use_asset_processor_override: Some(true),
        processed_file_path: processed.path().join("Default").to_string_lossy().into(),
        ..assets_in(&folder)
    };
    let mut app = App::new();
    app.add_plugins((offscreen::plugins().set(assets).disable::<LogPlugin>(), CavalcadePlugin));
    let log = Box::new(FileTransactionLogFactory { file_path: processed.path().join("log") });
    app.world().resource::<AssetProcessor>().data().set_log_factory(log).unwrap();
    let mut app = started(app);
    let baked = load(&mut app, "horse.baked");
    assert_eq!(character(&app, &baked), dressed_horse());

    let _edited = load_with_copy(&mut app, "pony.gltf", "Wait");
    for (path, clip) in [("horse.gltf", "Gallop"), ("pony.gltf", "Wait")] {
        let figure = Figure(app.world().load_asset(path));
        let figure = spawn(&mut app, (figure, Plays::clip(clip)));
        update_until(&mut app, |world| world.get::<Children>(figure).is_some());
        assert_eq!(playing(&app, figure), [(clip, 0.0, 1.0)]);
        let world = app.world();
        let part = world.get::<FigurePart>(world.get::<Children>(figure).unwrap()[0]).unwrap();
        let material = world.resource::<Assets<StandardMaterial>>().get(&part.material).unwrap();
        assert_eq!(material.emissive, LinearRgba::GREEN, "{path}");
    }
}

#[test]
fn the_strongest_four_joints_move_a_vertex_from_whichever_set() {
    let numbers = [[0, 0, 0, 1, 0, 0, 0, 1, 0].map(|it| it as f32).to_vec()].into_iter();
    let weights = [[0.125, 0.125, 0.125, 0.0625], [0.5625, 0.0, 0.0, 0.0]].map(|it| it.repeat(3));
    let mut buffer = Vec::from_iter(numbers.chain(weights).flatten().flat_map(f32::to_le_bytes));
    buffer.extend([[0, 1, 2, 3].repeat(3), [4, 0, 0, 0].repeat(3)].concat());
    let accessor = |(at, kind): (usize, u32)| {
        format!(
            r#"{{"bufferView":0,"byteOffset":{at},"componentType":{kind},"count":3,"type":"VEC4"}}"#
        )
    };
    let json = format!(
        r#"{{"asset":{{"version":"2.0"}},"scenes":[{{"nodes":[0,5]}}],"skins":[{{"joints":[0,1,2,3,4]}}],
        "nodes":[{{"children":[1,2,3,4]}},{{}},{{}},{{}},{{}},{{"mesh":0,"skin":0}}],
        "meshes":[{{"primitives":[{{"attributes":{{"POSITION":0,"WEIGHTS_0":1,"WEIGHTS_1":2,"JOINTS_0":3,"JOINTS_1":4}}}}]}}],
        "accessors":[{{"bufferView":0,"componentType":5126,"count":3,"type":"VEC3","min":[0,0,0],"max":[1,1,0]}},{}],
        "bufferViews":[{{"buffer":0,"byteLength":156}}],"buffers":[{{"byteLength":156,"uri":"five.bin"}}]}}"#,
        [(36, 5126), (84, 5126), (132, 5121), (144, 5121)].map(accessor).join(",")
    );
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("five.gltf"), json).unwrap();
    fs::write(folder.path().join("five.bin"), buffer).unwrap();
    let mut app = started(rendering(&folder, default()));
    let figure = Figure(load(&mut app, "five.gltf"));
    let figure = spawn(&mut app, figure);
    update_until(&mut app, |world| world.get::<Children>(figure).is_some());

    let world = app.world();
    let mesh = world.get::<Mesh3d>(world.get::<Children>(figure).unwrap()[0]).unwrap();
    let mesh = world.resource::<Assets<Mesh>>().get(mesh).unwrap();
    let (_, joints) = mesh.attributes().find(|(it, _)| it.name == "Cavalcade_Joints").unwrap();
    let VertexAttributeValues::Uint32x4(joints) = joints else { panic!("{joints:?}") };
    assert_eq!(joints[0], [4, 0, 1, 2]);
}

/// A triangle 1 high, whose morph target doubles that and is on by default.
fn cut_out_triangle(attributes: &str) -> (String, Vec<u8>) {
    let places = [[0, 0, 0], [1, 0, 0], [0, 1, 0]];
    let (lift, normals) = ([[0, 0, 0], [0, 0, 0], [0, 1, 0]], [[0, 0, 1]; 3]);
    let numbers = [places, lift, normals].into_iter().flatten().flatten();
    let accessor = |at: usize| {
        format!(
            r#"{{"bufferView":0,"byteOffset":{at},"componentType":5126,"count":3,"type":"VEC3","min":[0,0,0],"max":[1,1,1]}}"#
        )
    };
    let json = format!(
        r#"{{"asset":{{"version":"2.0"}},"scenes":[{{"nodes":[0]}}],"nodes":[{{"mesh":0}}],
        "meshes":[{{"weights":[1],"primitives":[{{"attributes":{attributes},"targets":[{{"POSITION":1}}],"material":0}}]}}],
        "materials":[{{"alphaMode":"MASK","alphaCutoff":0.25}}],"accessors":[{}],
        "bufferViews":[{{"buffer":0,"byteLength":108}}],"buffers":[{{"byteLength":108,"uri":"triangle.bin"}}]}}"#,
        [0, 36, 72].map(accessor).join(",")
    );
    (json, numbers.flat_map(|number: u8| f32::from(number).to_le_bytes()).collect())
}

#[test]
fn a_mesh_has_its_default_shape_and_its_alpha_mode_from_a_gltf_or_a_baked_file() {
    let folder = tempfile::tempdir().unwrap();
    let (flat, buffer) = cut_out_triangle(r#"{"POSITION":0}"#);
    fs::write(folder.path().join("triangle.bin"), buffer).unwrap();
    fs::write(folder.path().join("flat.gltf"), flat).unwrap();
    fs::write(
        folder.path().join("smooth.gltf"),
        cut_out_triangle(r#"{"POSITION":0,"NORMAL":2}"#).0,
    )
    .unwrap();
    let asset = Loader::new().with_meshes(true).load(folder.path().join("flat.gltf")).unwrap();
    let baked = asset.into_armature(None).unwrap().bake().unwrap().to_bytes();
    fs::write(folder.path().join("flat.baked"), baked).unwrap();

    let mut app = started(rendering(&folder, default()));
    for file in ["flat.gltf", "smooth.gltf", "flat.baked"] {
        let figure = Figure(load(&mut app, file));
        let figure = spawn(&mut app, figure);
        update_until(&mut app, |world| world.get::<Children>(figure).is_some());
        let world = app.world();
        let part = world.entity(world.get::<Children>(figure).unwrap()[0]);
        let mesh = world.resource::<Assets<Mesh>>().get(part.get::<Mesh3d>().unwrap()).unwrap();
        let corners = mesh.attribute(Mesh::ATTRIBUTE_POSITION).unwrap().as_float3().unwrap();
        assert_eq!(corners[2], [0.0, 2.0, 0.0], "{file}");
        let material = &part.get::<FigurePart>().unwrap().material;
        let material = world.resource::<Assets<StandardMaterial>>().get(material).unwrap();
        assert_eq!(material.alpha_mode, AlphaMode::Mask(0.25), "{file}");
    }
}
