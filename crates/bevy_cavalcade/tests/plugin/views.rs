//! Who is posed, and how exactly, as Bevy's own culling decides.

use bevy::camera::primitives::Aabb;
use bevy::camera::{CameraPlugin, CameraProjection};
use bevy::math::{Affine3A, Vec3A};
use bevy::mesh::MeshPlugin;
use bevy::prelude::*;
use bevy_cavalcade::cavalcade::{Evaluator, View};
use bevy_cavalcade::{CavalcadePlugin, FarFigures, Figure, FigurePalettes, MountedOn, Plays};

use crate::support::*;

/// It has a camera at the origin that looks along -Z, and no renderer.
fn watched() -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, TransformPlugin, assets_in(SAMPLES)));
    app.add_plugins((MeshPlugin, CameraPlugin, CavalcadePlugin));
    let mut camera = Camera::default();
    camera.computed.clip_from_view = PerspectiveProjection::default().get_clip_from_view();
    spawn(&mut app, (Camera3d::default(), camera));
    started(app)
}

fn galloper(app: &mut App, z: f32, start: f64) -> Entity {
    let (figure, plays) = (Figure(horse(app)), Plays::clip("Gallop").looping().start_at(start));
    spawn(app, (figure, plays, Transform::from_xyz(0.0, 0.0, z)))
}

fn drawn(app: &App, entity: Entity) -> Option<Vec<Affine3A>> {
    Some(app.world().resource::<FigurePalettes>().of(instance(app, entity))?.collect())
}

fn palette_in(app: &App, view: View) -> Vec<Affine3A> {
    let mut evaluator = Evaluator::new();
    let frame = evaluator.plan(crowd(app), view).unwrap();
    let mut palette = vec![[[0.0; 4]; 4]; frame.output_len()];
    frame.write_palettes(&mut palette).unwrap();
    palette.iter().map(|it| Affine3A::from_mat4(Mat4::from_cols_array_2d(it))).collect()
}

fn exact(app: &App, entity: Entity) -> Option<Vec<Affine3A>> {
    Some(palette_in(app, View::of(&[instance(app, entity)])))
}

#[test]
fn only_those_in_view_are_posed_and_in_the_frame_that_they_enter_it() {
    let mut app = watched();
    let [ahead, behind, hidden] = [-10.0, 10.0, -10.0].map(|z| galloper(&mut app, z, 0.0));
    insert(&mut app, hidden, Visibility::Hidden);
    step(&mut app, 0.11);
    assert_eq!(drawn(&app, ahead), exact(&app, ahead));
    assert_eq!([drawn(&app, behind), drawn(&app, hidden)], [None, None]);

    insert(&mut app, behind, Transform::from_xyz(0.0, 0.0, -10.0));
    step(&mut app, 0.11);
    assert_eq!(drawn(&app, behind), exact(&app, behind));
}

#[test]
fn a_crowd_large_enough_for_several_jobs_is_posed_exactly() {
    let mut app = watched();
    let horses = Vec::from_iter((0..700).map(|it| galloper(&mut app, -10.0, f64::from(it) * 0.01)));
    app.update();
    let all = Vec::from_iter(horses.iter().flat_map(|&horse| drawn(&app, horse).unwrap()));
    let instances = Vec::from_iter(horses.iter().map(|&horse| instance(&app, horse)));
    assert!(all == palette_in(&app, View::of(&instances)));
}

#[test]
fn far_figures_share_poses_until_that_is_turned_off() {
    let mut app = watched();
    let far = [0.098, 0.104].map(|start| galloper(&mut app, -400.0, start));
    let near = galloper(&mut app, -10.0, 0.098);
    app.update();
    assert_eq!(drawn(&app, far[0]).unwrap(), drawn(&app, far[1]).unwrap());
    assert_eq!(drawn(&app, near), exact(&app, near));

    let on_the_step = galloper(&mut app, -400.0, 0.1);
    app.update();
    for (&shared, exact) in
        drawn(&app, far[0]).unwrap().iter().zip(exact(&app, on_the_step).unwrap())
    {
        assert_near(shared, exact);
    }

    for (size, step) in [(0.0, 0.1), (0.05, 0.0), (0.05, f64::NAN)] {
        let mut settings = app.world_mut().resource_mut::<FarFigures>();
        settings.size = size;
        settings.step = step;
        app.update();
        assert_eq!(drawn(&app, far[0]), exact(&app, far[0]));
    }
}

#[test]
fn a_rider_is_as_near_as_its_mount_however_small_it_is() {
    let mut app = watched();
    let horse = galloper(&mut app, -10.0, 0.11);
    let tiny = MountedOn::new(horse, "Saddle").offset(Transform::from_scale(Vec3::splat(0.01)));
    let figure = Figure(load(&mut app, "rider.glb"));
    let imp = spawn(&mut app, (figure, Plays::clip("Wave").start_at(0.11), tiny));
    app.update();
    assert_eq!(drawn(&app, imp), exact(&app, imp));
}

#[test]
fn a_parts_box_holds_its_vertices_and_stays_put_while_it_loops() {
    let mut app = watched();
    let horse = galloper(&mut app, -10.0, 0.0);
    let place = Transform::from_xyz(1.0, 0.0, -10.0).with_rotation(Quat::from_rotation_y(1.0));
    insert(&mut app, horse, place.with_scale(Vec3::new(0.5, 2.0, 1.0)));
    app.update();
    let part = app.world().get::<Children>(horse).unwrap()[0];
    let aabb = *app.world().get::<Aabb>(part).unwrap();
    for _ in 0..12 {
        step(&mut app, 0.05);
        let to_part = global(&app, part).inverse();
        let rows = |matrix: Affine3A| [0, 1, 2].map(|row| Mat4::from(matrix).row(row).to_array());
        let palette =
            Vec::from_iter(drawn(&app, horse).unwrap().into_iter().map(|it| rows(to_part * it)));
        let mesh = &crowd(&app).character(instance(&app, horse)).unwrap().meshes()[0];
        for vertex in mesh.skinned_positions(&palette).unwrap().map(Vec3A::from) {
            assert!(vertex.cmpge(aabb.min()).all() && vertex.cmple(aabb.max()).all());
        }
        assert_eq!(app.world().get::<Aabb>(part), Some(&aabb));
    }
}
