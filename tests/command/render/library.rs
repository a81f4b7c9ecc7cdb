//! The `draw` module, as a program uses it.

use std::f32::consts::FRAC_PI_2;
use std::fmt::Debug;

use cavalcade::draw::{Camera, Film, Ground, Picture, Stage, Survey};
use cavalcade::{Affine, CancelToken, Crowd, ErrorKind, Evaluator, Loader, Remedy, Result, View};
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use serde_json::{Value, json};

use super::studio::{DATA, Studio, is_red};

#[track_caller]
fn assert_invalid(result: Result<impl Debug>, cause: &str) {
    let error = result.unwrap_err();
    assert!(
        error.kind() == ErrorKind::InvalidArgument && error.to_string().contains(cause),
        "{error}"
    );
}

fn horses(count: usize) -> Crowd {
    let asset = Loader::new().with_meshes(true).load(format!("{DATA}/horse.glb")).unwrap();
    let horse = asset.into_armature(None).unwrap().bake().unwrap();
    let mut crowd = Crowd::new();
    for file in 0..count {
        crowd.spawn(&horse, Affine::from_translation([-(file as f32), 0.0, file as f32])).unwrap();
    }
    crowd
}

fn side_on() -> Camera {
    Camera::new([9.0, 1.5, 1.0], [-1.0, 0.0, 0.0], 0.6, [80, 60]).unwrap()
}

#[test]
fn bad_numbers_are_named() {
    let (eye, ahead) = ([0.0; 3], [0.0, 0.0, -1.0]);
    assert_invalid(Camera::new([f32::NAN; 3], ahead, 1.0, [9, 9]), "cannot be at");
    assert_invalid(Camera::new(eye, eye, 1.0, [9, 9]), "cannot look along");
    assert_invalid(Camera::new(eye, ahead, 60.0, [9, 9]), "radians");
    assert_invalid(Camera::new(eye, ahead, 1.0, [9, 0]), "each side");
    assert_invalid(Ground::new(f32::INFINITY, 1.0, 1.0), "height");
    assert_invalid(Ground::new(0.0, f32::NAN, 1.0), "square");
    assert_invalid(Ground::new(0.0, 1.0, 0.0), "visibility");
    assert_invalid(Picture::new([2, 2], vec![[0; 3]; 3]), "4 pixels, not 3");
    assert_invalid(Survey::new([9, 9]).unwrap().with_zoom(0.0), "zoom");
    assert_invalid(Survey::new([9, 9]).unwrap().finish(0.04), "no frame");
}

#[test]
fn a_film_that_is_refused_or_dropped_leaves_no_file() {
    let studio = Studio::new();
    let [dot, dash] =
        [1, 2].map(|width| Picture::new([width, 1], vec![[9; 3]; width as usize]).unwrap());
    assert_invalid(Film::create(studio.path("empty.gif")).unwrap().finish(), "no picture");
    let mut film = Film::create(studio.path("mixed.gif")).unwrap();
    film.add(&dot, 0.1).unwrap();
    assert_invalid(film.add(&dash, 0.1), "cannot take a picture of [2, 1]");
    assert_invalid(film.add(&dot, -1.0), "-1 s");
    drop(film);
    assert!(studio.files().is_empty());
}

#[test]
fn shared_poses_are_drawn_where_their_instances_stand() {
    let crowd = horses(3);
    let [alone, shared] = [View::all(), View::all().share(0.1)].map(|view| {
        let mut stage = Stage::new();
        stage.set(&[Evaluator::new().plan(&crowd, view).unwrap()]).unwrap();
        stage.paint(&side_on(), None).unwrap()
    });
    let differing = |a: &Picture, b: &Picture| {
        a.pixels().iter().zip(b.pixels()).filter(|(a, b)| a != b).count()
    };
    let figures = differing(&alone, &Stage::new().paint(&side_on(), None).unwrap());
    assert!(figures > 300 && differing(&alone, &shared) < figures / 50, "{figures}");
}

fn crowd_of(studio: &Studio, document: &Value) -> Crowd {
    studio.write("shapes.gltf", document.to_string());
    let asset = Loader::new().with_meshes(true).load(studio.path("shapes.gltf")).unwrap();
    let mut crowd = Crowd::new();
    crowd.spawn(&asset.into_armature(None).unwrap().bake().unwrap(), Affine::IDENTITY).unwrap();
    crowd
}

fn staged(studio: &Studio, document: &Value, mut stage: Stage) -> Stage {
    let crowd = crowd_of(studio, document);
    stage.set(&[Evaluator::new().plan(&crowd, View::all()).unwrap()]).unwrap();
    stage
}

#[test]
fn overdraw_counts_the_layers_that_cover_the_picture() {
    let studio = Studio::new();
    let mut document = studio.squares();
    let camera = Camera::new([0.0, 0.0, 1.0], [0.0, 0.0, -1.0], 0.6, [800, 450]).unwrap();
    let mut paint = |layers: u8| {
        let layer =
            |number| json!({"mesh": 0, "translation": [0.0, 0.0, 0.01 * f32::from(number)]});
        document["nodes"] = (0..layers).map(layer).collect();
        staged(&studio, &document, Stage::new().with_overdraw(5)).paint(&camera, None)
    };
    assert!(paint(4).unwrap().pixels().iter().copied().all(is_red));
    let error = paint(6).unwrap_err();
    assert!(
        error.kind() == ErrorKind::LimitExceeded && error.to_string().contains("with_overdraw")
    );
}

#[test]
fn a_floor_that_reaches_behind_the_camera_is_drawn_up_to_its_far_edge() {
    let studio = Studio::new();
    let mut document = studio.squares();
    document["nodes"] = json!([{"mesh": 0, "scale": [9, 9, 9], "rotation": [1, 0, 0, 1]}]);
    let camera = Camera::new([0.0, 1.0, -5.0], [0.0, 0.0, -1.0], FRAC_PI_2, [80, 80]).unwrap();
    let picture = staged(&studio, &document, Stage::new()).paint(&camera, None).unwrap();
    // The edge is 4 ahead and 1 down, which is a quarter of the way from the middle to the bottom.
    let (above, below) = picture.pixels().split_at(80 * 50);
    assert!(!above.iter().copied().any(is_red) && below.iter().copied().all(is_red));
}

#[test]
fn a_texture_past_the_limit_is_refused_until_that_is_raised() {
    let studio = Studio::new();
    let mut file = Vec::new();
    let encoder =
        PngEncoder::new_with_quality(&mut file, CompressionType::Best, FilterType::NoFilter);
    image::GrayImage::new(1024, 1024).write_with_encoder(encoder).unwrap();
    studio.write("black.png", file);
    let mut document = studio.squares();
    document["materials"][0] = json!({"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}});
    document["textures"] = json!([{"source": 0}]);
    document["images"] = json!([{"uri": "black.png"}]);
    let crowd = crowd_of(&studio, &document);
    let set = |bytes| {
        let mut evaluator = Evaluator::new();
        Stage::new().with_texture_bytes(bytes).set(&[evaluator.plan(&crowd, View::all())?])
    };
    assert_eq!(set(1 << 20).unwrap_err().remedy(), Some(Remedy::RaiseTextureLimit));
    set(5 << 20).unwrap();
}

#[test]
fn clear_texels_are_cut_out_and_blended_surfaces_show_what_is_behind() {
    let studio = Studio::new();
    let left_half = |x, _| image::Rgba([255, 0, 0, if x == 0 { 255 } else { 0 }]);
    image::RgbaImage::from_fn(2, 1, left_half).save(studio.path("half.png")).unwrap();
    let mut document = studio.squares();
    document["nodes"][0]["translation"] = json!([0, 0, 0.1]);
    document["textures"] = json!([{"source": 0}]);
    document["images"] = json!([{"uri": "half.png"}]);
    let camera = Camera::new([0.0, 0.0, 2.0], [0.0, 0.0, -1.0], 0.6, [2, 2]).unwrap();
    let mut row = |mode: &str, alpha: f32| {
        let paint = json!({"baseColorTexture": {"index": 0}, "baseColorFactor": [1, 1, 1, alpha]});
        document["materials"][0] = json!({"alphaMode": mode, "pbrMetallicRoughness": paint});
        let picture = staged(&studio, &document, Stage::new()).paint(&camera, None).unwrap();
        [0, 1].map(|x| picture.pixels()[x]).map(|[red, _, blue]| (red > 100, blue > 100))
    };
    let (red, blue, both) = ((true, false), (false, true), (true, true));
    assert_eq!(row("OPAQUE", 0.0), [red, red]);
    assert_eq!(row("MASK", 1.0), [red, blue]);
    assert_eq!(row("MASK", 0.4), [blue, blue]);
    assert_eq!(row("BLEND", 0.5), [both, blue]);
}

#[test]
fn a_film_never_replaces_a_file_of_a_character_in_it() {
    let studio = Studio::new();
    let mut document = studio.squares();
    document["images"] = json!([{"uri": "shapes.png"}]);
    studio.write("shapes.png", "the artist's");
    let camera = Camera::new([0.0, 0.0, 2.0], [0.0, 0.0, -1.0], 0.6, [2, 2]).unwrap();
    let picture = staged(&studio, &document, Stage::new()).paint(&camera, None).unwrap();
    let mut film = Film::create(studio.path("shapes.png")).unwrap();
    assert_invalid(film.add(&picture, 0.0), "an input");
    assert!(film.finish().is_err());
    assert_eq!(std::fs::read(studio.path("shapes.png")).unwrap(), b"the artist's");
}

#[test]
fn painting_can_be_cancelled() {
    let (studio, token) = (Studio::new(), CancelToken::new());
    let stage = staged(&studio, &studio.squares(), Stage::new());
    let camera = Camera::new([0.0, 0.0, 2.0], [0.0, 0.0, -1.0], 0.6, [64, 64]).unwrap();
    token.cancel();
    assert_eq!(token.run(|| stage.paint(&camera, None)).unwrap_err().kind(), ErrorKind::Cancelled);
    stage.paint(&camera, None).unwrap();
}

#[test]
fn a_camera_that_stands_still_is_the_same_for_every_frame() {
    let (mut crowd, mut stage) = (horses(1), Stage::new());
    let horse = crowd.instances().next().unwrap();
    let mut survey = Survey::new([80, 60]).unwrap().with_angles(1.0, 0.3).unwrap();
    for z in [0.0, 20.0] {
        crowd.set_placement(horse, Affine::from_translation([0.0, 0.0, z])).unwrap();
        stage.set(&[Evaluator::new().plan(&crowd, View::all()).unwrap()]).unwrap();
        survey.add(&stage);
    }
    assert_invalid(survey.clone().with_angles(0.0, 0.0), "before the first frame");
    let (following, _) = survey.clone().finish(1.0).unwrap();
    let (still, _) = survey.standing_still().finish(1.0).unwrap();
    assert_ne!(following[0], following[1]);
    assert_eq!(still[0], still[1]);
}

#[test]
fn a_gif_can_take_its_colours_from_a_later_picture() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("late.gif");
    let [grey, red] = [[90; 3], [255, 0, 0]];
    let picture = |pixels: [[u8; 3]; 2]| Picture::new([2, 1], pixels.into()).unwrap();
    let film = || Film::create(&path).unwrap().with_colors_of(&picture([grey, red])).unwrap();
    assert_invalid(film().finish(), "no picture");

    let mut film = film();
    film.add(&picture([grey, grey]), 0.1).unwrap();
    film.finish().unwrap();
    let decoder = gif::Decoder::new(std::fs::File::open(&path).unwrap()).unwrap();
    assert!(decoder.global_palette().unwrap().as_chunks().0.iter().copied().any(is_red));
}

#[test]
fn a_gif_can_store_only_the_pixels_that_change_if_they_are_few() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("blink.gif");
    let mut film = Film::create(&path).unwrap().storing_changes();
    for reds in [4, 5, 16] {
        let pixels = (0..16).map(|place| if place < reds { [255, 0, 0] } else { [90; 3] });
        film.add(&Picture::new([4, 4], pixels.collect()).unwrap(), 0.1).unwrap();
    }
    film.finish().unwrap();
    let frames = gif::Decoder::new(std::fs::File::open(&path).unwrap()).unwrap().into_iter();
    let stored = frames.map(|frame| {
        let gif::Frame { buffer, transparent, .. } = frame.unwrap();
        buffer.iter().filter(|&&colour| Some(colour) != transparent).count()
    });
    assert_eq!(Vec::from_iter(stored), [16, 1, 16]);
}

/// The face and chest of one pedestrian.
fn portrait(smile: f32, color: Option<[f32; 4]>) -> Result<Picture> {
    let asset = Loader::new().with_meshes(true).load(format!("{DATA}/pedestrian.glb"))?;
    let (person, mut crowd, mut stage) =
        (asset.into_armature(None)?.bake()?, Crowd::new(), Stage::new());
    let sitter = crowd.spawn(&person, Affine::IDENTITY)?;
    crowd.set_float(sitter, person.float("Smile")?, smile)?;
    stage.set(&[Evaluator::new().plan(&crowd, View::all())?])?;
    if let Some(color) = color {
        stage.recolor(
            0,
            |it, mesh| if it == sitter && mesh == "Shirt" { color } else { [0.0; 4] },
        )?;
    }
    stage.paint(&Camera::new([0.0, 1.5, 1.0], [0.0, 0.0, -1.0], 0.5, [100, 100])?, None)
}

#[test]
fn a_morph_changes_the_face_and_a_colour_changes_only_its_mesh() {
    let plain = portrait(0.0, None).unwrap();
    let changed_rows = |other: &Picture| {
        let rows =
            (0..10_000).filter(|&at| plain.pixels()[at] != other.pixels()[at]).map(|at| at / 100);
        rows.clone().min().zip(rows.max())
    };
    assert!(matches!(changed_rows(&portrait(1.0, None).unwrap()), Some((15.., ..50))));
    let red = portrait(0.0, Some([1.0, 0.0, 0.0, 1.0])).unwrap();
    assert!(matches!(changed_rows(&red), Some((50.., 99))));
    assert!(matches!(red.pixels()[9050], [150..=255, 0, 0]));
    assert_eq!(portrait(0.0, Some([1.0, 0.0, 0.0, 0.0])).unwrap(), plain);
    assert_invalid(portrait(0.0, Some([255.0; 4])), "from 0 to 1");
}
