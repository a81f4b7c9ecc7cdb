//! The `draw` module, as a program uses it.

use std::fmt::Debug;

use cavalcade::draw::{Camera, Film, Ground, Picture, Stage, Survey};
use cavalcade::{Affine, Crowd, ErrorKind, Evaluator, Loader, Result, View};

use crate::studio::{DATA, Studio};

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
    assert_invalid(Survey::new(0.0, 0.0, 0.0, [9, 9]), "zoom");
    assert_invalid(Survey::new(0.0, 0.0, 1.0, [9, 9]).unwrap().finish(0.04), "no frame");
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

#[test]
fn a_picture_over_the_overdraw_limit_is_refused() {
    let mut stage = Stage::new().with_overdraw(0);
    stage.set(&[Evaluator::new().plan(&horses(1), View::all()).unwrap()]).unwrap();
    let error = stage.paint(&side_on(), None).unwrap_err();
    assert!(
        error.kind() == ErrorKind::LimitExceeded && error.to_string().contains("with_overdraw")
    );
}
