//! A lit floor and a camera, for pictures of figures and of Bevy's own skinned scenes.

use std::path::Path;

use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::light::CascadeShadowConfigBuilder;
use bevy::log::LogPlugin;
use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy::render::error_handler::RenderErrorHandler;
use bevy::render::settings::WgpuSettings;
use bevy_cavalcade::{CavalcadePlugin, CharacterAsset, FarFigures, Figure, Plays};
use image::RgbImage;

use crate::support::*;
use crate::{offscreen, scenes};

/// An app with a renderer, which has yet to be started.
pub fn rendering(folder: impl AsRef<Path>, gpu: WgpuSettings) -> App {
    let renderer = RenderPlugin {
        render_creation: gpu.into(),
        synchronous_pipeline_compilation: true,
        ..default()
    };
    let plugins = offscreen::plugins().set(assets_in(folder)).set(renderer).disable::<LogPlugin>();
    let mut app = App::new();
    app.add_plugins((plugins, CavalcadePlugin, scenes::plugin))
        .insert_resource(RenderErrorHandler(|error, _, _| panic!("{}", error.description)));
    app
}

pub struct Studio {
    pub app: App,
    pub camera: Entity,
    pub target: Handle<Image>,
    pub empty: RgbImage,
}

impl Studio {
    pub fn new(folder: impl AsRef<Path>, prepare: impl FnOnce(&mut App, Entity)) -> Self {
        Self::of(rendering(folder, default()), prepare)
    }

    pub fn of(app: App, prepare: impl FnOnce(&mut App, Entity)) -> Self {
        let mut app = started(app);
        // Bevy's own meshes have no LODs.
        app.world_mut().resource_mut::<FarFigures>().detail = 100.0;
        let eye = Transform::from_xyz(3.5, 2.5, 3.0).looking_at(Vec3::Y * 0.7, Vec3::Y);
        let camera = spawn(&mut app, (Camera3d::default(), Tonemapping::None, Msaa::Off, eye));
        let target = offscreen::retarget(&mut app, camera, [256, 192]);
        let sun = DirectionalLight { illuminance: 2500.0, shadow_maps_enabled: true, ..default() };
        let cascades =
            CascadeShadowConfigBuilder { num_cascades: 1, maximum_distance: 12.0, ..default() };
        let slant = Transform::from_xyz(1.0, 2.0, -1.0).looking_at(Vec3::ZERO, Vec3::Y);
        spawn(&mut app, (sun, cascades.build(), slant));
        prepare(&mut app, camera);
        let floor = Mesh3d(app.world_mut().add_asset(Plane3d::new(Vec3::Y, Vec2::splat(20.0))));
        let paint = MeshMaterial3d::<StandardMaterial>(app.world_mut().add_asset(Color::WHITE));
        spawn(&mut app, (floor, paint));
        let mut studio = Self { app, camera, target, empty: RgbImage::default() };
        studio.empty = studio.settled_picture();
        studio
    }

    pub fn next_picture(&mut self) -> RgbImage {
        offscreen::screenshot(&mut self.app, &self.target).unwrap()
    }

    pub fn settle(&mut self) {
        offscreen::settle(&mut self.app).unwrap();
    }

    pub fn settled_picture(&mut self) -> RgbImage {
        self.settle();
        self.next_picture()
    }

    /// A picture of an entity, `step` seconds after the frame before. It is then despawned.
    pub fn portrait(&mut self, entity: Entity, step: f64) -> RgbImage {
        self.settle();
        offscreen::set_step(&mut self.app, step);
        let picture = self.next_picture();
        offscreen::set_step(&mut self.app, 0.0);
        self.app.world_mut().despawn(entity);
        picture
    }

    pub fn figure(&mut self, character: Handle<CharacterAsset>, shot: &Shot) -> Entity {
        let figure = Figure(loaded(&mut self.app, character));
        spawn(&mut self.app, (figure, Plays::clip(shot.clip).start_at(0.2), shot.place()))
    }

    pub fn bevys_scene(&mut self, shot: &Shot) -> Entity {
        let handle = self.app.world().load_asset(shot.file);
        let handle = loaded::<Gltf>(&mut self.app, handle);
        let file = self.app.world().resource::<Assets<Gltf>>().get(&handle).unwrap();
        let scene = WorldAssetRoot(file.scenes[0].clone());
        let (graph, clip) = AnimationGraph::from_clip(file.named_animations[shot.clip].clone());
        let root = spawn(&mut self.app, (scene, shot.place()));
        self.settle();

        let world = self.app.world_mut();
        let graph = AnimationGraphHandle(world.add_asset(graph));
        for entity in
            Vec::from_iter(world.query_filtered::<Entity, With<AnimationPlayer>>().iter(world))
        {
            let mut entity = world.entity_mut(entity);
            entity
                .insert(graph.clone())
                .get_mut::<AnimationPlayer>()
                .unwrap()
                .play(clip)
                .seek_to(0.2);
        }
        root
    }

    pub fn assert_drawn_as_by_bevy(&mut self, shot: &Shot, step: f64) {
        let character = self.app.world().load_asset(shot.file);
        let figure = self.figure(character, shot);
        let ours = self.portrait(figure, step);
        let scene = self.bevys_scene(shot);
        let bevys = self.portrait(scene, step);
        self.assert_alike(shot.file, &ours, &bevys);
    }

    /// They may differ along edges, since the two round differently.
    #[track_caller]
    pub fn assert_alike(&self, name: &str, actual: &RgbImage, expected: &RgbImage) {
        let (wrong, covered) = (differences(actual, expected), differences(expected, &self.empty));
        if covered < 1000 || wrong * 50 > covered {
            let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap().keep();
            actual.save(folder.join("actual.png")).unwrap();
            expected.save(folder.join("expected.png")).unwrap();
            panic!("{wrong} of {name}'s {covered} pixels are wrong: see {}", folder.display());
        }
    }
}

pub fn differences(a: &RgbImage, b: &RgbImage) -> usize {
    let pairs = a.pixels().zip(b.pixels());
    pairs.filter(|(a, b)| a.0.iter().zip(b.0).any(|(a, b)| a.abs_diff(b) > 8)).count()
}

pub struct Shot {
    pub file: &'static str,
    pub clip: &'static str,
    pub scale: f32,
}

impl Shot {
    pub fn place(&self) -> Transform {
        let turned = Transform::from_xyz(0.2, 0.0, -0.3).with_rotation(Quat::from_rotation_y(-0.3));
        turned.with_scale(Vec3::new(1.2, 1.0, 0.9) * self.scale)
    }
}

pub const HORSE: Shot = Shot { file: "horse.glb", clip: "Walk", scale: 1.0 };
pub const PEDESTRIAN: Shot = Shot { file: "pedestrian.glb", clip: "Talk", scale: 1.3 };
