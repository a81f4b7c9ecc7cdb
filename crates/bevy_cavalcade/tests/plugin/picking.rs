use bevy::camera::visibility::RenderLayers;
use bevy::picking::backend::PointerHits;
use bevy::picking::backend::ray::{RayId, RayMap};
use bevy::picking::pointer::PointerId;
use bevy::prelude::*;
use bevy_cavalcade::cavalcade::Hit;
use bevy_cavalcade::{CavalcadePlugin, Figure, Plays};

use crate::support::*;

/// What a pointer hits along -Z from `origin`: each entity, with its bone.
fn picks(app: &mut App, origin: Vec3) -> Vec<(Entity, String)> {
    app.update();
    let camera =
        app.world_mut().query_filtered::<Entity, With<Camera>>().single(app.world()).unwrap();
    let ray = (RayId::new(camera, PointerId::Mouse), Ray3d::new(origin, Dir3::NEG_Z));
    app.add_message::<PointerHits>().insert_resource(RayMap { map: [ray].into() });
    app.update();
    app.world_mut().remove_resource::<RayMap>();
    let hits = Vec::from_iter(app.world_mut().resource_mut::<Messages<PointerHits>>().drain());
    let picks = hits.into_iter().flat_map(|it| it.picks).map(|(entity, data)| {
        assert!(data.position.unwrap().abs_diff_eq(origin - Vec3::Z * data.depth, 1e-4));
        let hit = data.extra_as::<Hit>().unwrap();
        let bones = crowd(app).character(hit.instance()).unwrap().bones();
        (entity, bones[hit.bone().index()].name().to_owned())
    });
    picks.collect()
}

#[test]
fn a_pointer_hits_a_figure_as_it_is_posed() {
    let mut app = watched_by(CavalcadePlugin);
    let figure = Figure(knight(&mut app));
    let knight = spawn(
        &mut app,
        (figure, Plays::clip("Wave").start_at(0.6), Transform::from_xyz(0.0, 0.0, -9.0)),
    );
    app.update();
    let raised = Vec3::from(
        bone(&app, knight, "Forearm.R")
            .translation
            .midpoint(bone(&app, knight, "Hand.R").translation),
    );
    assert_eq!(picks(&mut app, raised.with_z(0.0)), [(knight, "Forearm.R".into())]);

    insert(&mut app, knight, Plays::clip("Idle"));
    assert_eq!(picks(&mut app, raised.with_z(0.0)), []);
}

#[test]
fn a_pointer_passes_through_figures_that_are_hidden_or_let_it() {
    let mut app = watched_by(CavalcadePlugin);
    let figure = Figure(knight(&mut app));
    let [hidden, elsewhere, ignored, glass, solid, _behind] = [1, 2, 3, 4, 5, 6].map(|rank| {
        spawn(&mut app, (figure.clone(), Transform::from_xyz(0.0, 0.0, -2.0 * rank as f32)))
    });
    insert(&mut app, hidden, Visibility::Hidden);
    insert(&mut app, elsewhere, RenderLayers::layer(1));
    insert(&mut app, ignored, Pickable::IGNORE);
    insert(&mut app, glass, Pickable { should_block_lower: false, is_hoverable: true });
    assert_eq!(picks(&mut app, Vec3::Y * 1.7), [(glass, "Head".into()), (solid, "Head".into())]);
    insert(&mut app, glass, Pickable { should_block_lower: true, is_hoverable: false });
    assert_eq!(picks(&mut app, Vec3::Y * 1.7), [(glass, "Head".into())]);
}
