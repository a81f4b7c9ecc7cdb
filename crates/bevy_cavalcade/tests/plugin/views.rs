//! Who is posed and listed for each camera, and how exactly.

use std::any::TypeId;

use bevy::camera::visibility::{RenderLayers, VisibleEntities};
use bevy::math::Affine3A;
use bevy::prelude::*;
use bevy_cavalcade::cavalcade::{Armature, Bone, Evaluator, Transform as Local, View};
use bevy_cavalcade::{CavalcadePlugin, CharacterAsset, FarFigures, Figure, MountedOn, Plays};

use crate::support::*;

fn galloper(app: &mut App, z: f32, start: f64) -> Entity {
    let (figure, plays) = (Figure(horse(app)), Plays::clip("Gallop").looping().start_at(start));
    spawn(app, (figure, plays, Transform::from_xyz(0.0, 0.0, z)))
}

/// A compact matrix rounds each of its numbers by up to 1/2,048, and the horse's are under 4.
fn is_drawn_as(app: &App, entity: Entity, model: Entity) -> bool {
    let (mut evaluator, model) = (Evaluator::new(), [instance(app, model)]);
    let frame = evaluator.plan(crowd(app), View::of(&model)).unwrap();
    let mut exact = vec![[[0.0; 4]; 4]; frame.output_len()];
    frame.write_palettes(&mut exact).unwrap();
    let exact = exact.iter().map(|it| Affine3A::from_mat4(Mat4::from_cols_array_2d(it)));
    let drawn = drawn(app, entity).unwrap();
    drawn.len() == exact.len() && exact.zip(drawn).all(|(a, b)| a.abs_diff_eq(b, 4.0 / 2048.0))
}

fn is_exact(app: &App, entity: Entity) -> bool {
    is_drawn_as(app, entity, entity)
}

fn part(app: &App, figure: Entity) -> Entity {
    app.world().get::<Children>(figure).unwrap()[0]
}

/// The figures whose parts a camera draws.
fn listed(app: &App, camera: Entity) -> Vec<Entity> {
    let parts = app.world().get::<VisibleEntities>(camera).unwrap().get(TypeId::of::<Mesh3d>());
    assert!(parts.is_sorted());
    assert!(parts.iter().all(|&it| app.world().get::<ViewVisibility>(it).unwrap().get()));
    let mut figures =
        Vec::from_iter(parts.iter().map(|&it| app.world().get::<ChildOf>(it).unwrap().0));
    figures.sort_by_key(|it| it.index());
    figures
}

#[test]
fn only_those_in_view_are_posed_and_in_the_frame_that_they_enter_it() {
    let mut app = watched_by(CavalcadePlugin);
    let [ahead, behind, hidden] = [-10.0, 10.0, -10.0].map(|z| galloper(&mut app, z, 0.0));
    insert(&mut app, hidden, Visibility::Hidden);
    step(&mut app, 0.11);
    assert!(is_exact(&app, ahead));
    assert_eq!([drawn(&app, behind), drawn(&app, hidden)], [None, None]);

    insert(&mut app, behind, Transform::from_xyz(0.0, 0.0, -10.0));
    step(&mut app, 0.11);
    assert!(is_exact(&app, behind));
}

#[test]
fn each_camera_lists_the_parts_that_it_sees_on_its_layers() {
    let mut app = watched_by(CavalcadePlugin);
    let front =
        app.world_mut().query_filtered::<Entity, With<Camera>>().single(app.world()).unwrap();
    let about = Transform::from_xyz(0.0, 0.0, -20.0).looking_to(Vec3::Z, Vec3::Y);
    let back = spawn(&mut app, (camera(), about, RenderLayers::from_layers(&[0, 1])));
    let [far, between, behind, ghost] =
        [-30.0, -10.0, 10.0, -10.0].map(|z| galloper(&mut app, z, 0.0));
    insert(&mut app, ghost, RenderLayers::layer(1));
    app.update();
    assert_eq!(listed(&app, front), [far, between]);
    assert_eq!(listed(&app, back), [between, behind, ghost]);

    let (hidden, shown) = (part(&app, between), part(&app, behind));
    insert(&mut app, hidden, Visibility::Hidden);
    insert(&mut app, shown, Visibility::Inherited);
    get_mut::<RenderLayers>(&mut app, ghost).set_if_neq(RenderLayers::layer(0));
    app.update();
    assert_eq!(listed(&app, front), [far, ghost]);
    assert_eq!(listed(&app, back), [behind, ghost]);
    assert!(!app.world().get::<ViewVisibility>(hidden).unwrap().get());
}

#[test]
fn a_part_has_fewer_triangles_the_smaller_the_best_camera_sees_it() {
    let mut app = watched_by(CavalcadePlugin);
    let figure = Figure(load(&mut app, "pedestrian.glb"));
    let person = spawn(&mut app, figure);
    let triangles_at = |app: &mut App, z| {
        insert(app, person, Transform::from_xyz(0.0, 0.0, z));
        app.update();
        let mesh = app.world().get::<Mesh3d>(part(app, person)).unwrap();
        app.world().resource::<Assets<Mesh>>().get(mesh).unwrap().indices().unwrap().len() / 3
    };
    let [near, middle, far] = [-3.0, -30.0, -120.0].map(|z| triangles_at(&mut app, z));
    assert!(near > 2 * middle && middle > far, "{near}, {middle}, {far}");

    app.world_mut().resource_mut::<FarFigures>().detail = 4.0;
    assert_eq!(triangles_at(&mut app, -120.0), middle);
    spawn(&mut app, (camera(), Transform::from_xyz(0.0, 0.0, -117.0)));
    assert_eq!(triangles_at(&mut app, -120.0), near);
}

#[test]
fn a_crowd_large_enough_for_several_threads_is_posed_exactly() {
    let mut app = watched_by(CavalcadePlugin);
    let horses =
        Vec::from_iter((0..9000).map(|it| galloper(&mut app, -10.0, f64::from(it) * 0.01)));
    step(&mut app, 0.1);
    assert!(horses.iter().step_by(7).all(|&horse| is_exact(&app, horse)));
}

#[test]
fn far_figures_share_poses_until_that_is_turned_off() {
    let mut app = watched_by(CavalcadePlugin);
    let far = [0.09, 0.11].map(|start| galloper(&mut app, -400.0, start));
    let near = galloper(&mut app, -10.0, 0.09);
    let on_the_step = galloper(&mut app, -400.0, 0.1);
    app.update();
    assert_eq!(drawn(&app, far[0]).unwrap(), drawn(&app, far[1]).unwrap());
    assert!(is_exact(&app, near) && !is_exact(&app, far[0]));
    assert!(is_drawn_as(&app, far[0], on_the_step));

    for (size, step) in [(0.0, 0.1), (0.05, 0.0), (0.05, f64::NAN)] {
        let mut settings = app.world_mut().resource_mut::<FarFigures>();
        settings.size = size;
        settings.step = step;
        app.update();
        assert!(is_exact(&app, far[0]));
    }
}

#[test]
fn a_rider_is_drawn_on_its_mount_as_that_is_drawn() {
    let mut app = watched_by(CavalcadePlugin);
    let figure = Figure(knight(&mut app));
    let [rounded, on_the_step] = [0.11, 0.1].map(|start| {
        let saddle = MountedOn::new(galloper(&mut app, -400.0, start), "Saddle");
        spawn(&mut app, (figure.clone(), saddle))
    });
    app.update();
    assert!(is_drawn_as(&app, rounded, on_the_step) && !is_exact(&app, rounded));
}

#[test]
fn a_character_too_large_for_half_floats_is_posed_in_full() {
    let mut app = watched_by(CavalcadePlugin);
    let bone = Bone::new("Far").with_rest(Local::from_translation([0.0, 0.0, -1e5]));
    let giant = Armature::new("giant", [bone]).unwrap().bake().unwrap();
    let giant = CharacterAsset::add(app.world().resource(), giant);
    let figure = Figure(loaded(&mut app, giant));
    let [giant, horse] = [spawn(&mut app, figure), galloper(&mut app, -10.0, 0.1)];
    app.update();
    assert!(is_exact(&app, giant) && is_exact(&app, horse));
}

#[test]
fn a_camera_on_other_layers_gives_no_detail_and_a_figure_on_no_cameras_layer_is_not_posed() {
    let mut app = watched_by(CavalcadePlugin);
    let [far, unseen] = [-400.0, -10.0].map(|z| galloper(&mut app, z, 0.11));
    insert(&mut app, unseen, RenderLayers::layer(2));
    spawn(&mut app, (camera(), Transform::from_xyz(0.0, 0.0, -395.0), RenderLayers::layer(3)));
    app.update();
    assert!(!is_exact(&app, far) && drawn(&app, unseen).is_none());
}
