//! Pictures of figures, against pictures of the same files as Bevy's own skinned scenes.

use std::path::Path;

use bevy::core_pipeline::prepass::{DeferredPrepass, DepthPrepass, MotionVectorPrepass};
use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::light::CascadeShadowConfigBuilder;
use bevy::log::LogPlugin;
use bevy::pbr::DefaultOpaqueRendererMethod;
use bevy::prelude::*;
use bevy::render::render_resource::AsBindGroup;
use bevy::shader::ShaderRef;
use bevy_cavalcade::cavalcade::Loader;
use bevy_cavalcade::{CavalcadePlugin, CharacterAsset, Figure, FigurePart, Plays};
use image::RgbImage;

use crate::support::*;
use crate::{offscreen, scenes};

/// Shows the prepass's motion vectors, on a sheet in front of the camera.
#[derive(Asset, AsBindGroup, TypePath, Clone)]
struct MotionVectors {}

const SHOW_MOTION: Handle<Shader> =
    bevy::asset::uuid_handle!("5f1c2a52-6a0e-4d5b-9d57-3b0c8f6e1a44");

impl Material for MotionVectors {
    fn fragment_shader() -> ShaderRef {
        SHOW_MOTION.into()
    }

    fn alpha_mode(&self) -> AlphaMode {
        AlphaMode::Blend
    }

    fn enable_shadows() -> bool {
        false
    }
}

struct Studio {
    app: App,
    camera: Entity,
    target: Handle<Image>,
    empty: RgbImage,
}

impl Studio {
    fn new(folder: impl AsRef<Path>, prepare: impl FnOnce(&mut App, Entity)) -> Self {
        let mut app = App::new();
        let plugins = offscreen::plugins().set(assets_in(folder)).disable::<LogPlugin>();
        app.add_plugins((
            plugins,
            CavalcadePlugin,
            MaterialPlugin::<MotionVectors>::default(),
            scenes::plugin,
        ));
        let mut app = started(app);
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

    fn next_picture(&mut self) -> RgbImage {
        offscreen::screenshot(&mut self.app, &self.target).unwrap()
    }

    fn settle(&mut self) {
        offscreen::settle(&mut self.app).unwrap();
    }

    fn settled_picture(&mut self) -> RgbImage {
        self.settle();
        self.next_picture()
    }

    /// A picture of an entity, `step` seconds after the frame before. It is then despawned.
    fn portrait(&mut self, entity: Entity, step: f64) -> RgbImage {
        self.settle();
        offscreen::set_step(&mut self.app, step);
        let picture = self.next_picture();
        offscreen::set_step(&mut self.app, 0.0);
        self.app.world_mut().despawn(entity);
        picture
    }

    fn figure(&mut self, character: Handle<CharacterAsset>, shot: &Shot) -> Entity {
        let figure = Figure(loaded(&mut self.app, character));
        spawn(&mut self.app, (figure, Plays::clip(shot.clip).start_at(0.2), shot.place()))
    }

    fn bevys_scene(&mut self, shot: &Shot) -> Entity {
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

    fn assert_drawn_as_by_bevy(&mut self, shot: &Shot, step: f64) {
        let character = self.app.world().load_asset(shot.file);
        let figure = self.figure(character, shot);
        let ours = self.portrait(figure, step);
        let scene = self.bevys_scene(shot);
        let bevys = self.portrait(scene, step);
        self.assert_alike(shot.file, &ours, &bevys);
    }

    /// They may differ along edges, since the two round differently.
    #[track_caller]
    fn assert_alike(&self, name: &str, actual: &RgbImage, expected: &RgbImage) {
        let (wrong, covered) = (differences(actual, expected), differences(expected, &self.empty));
        if covered < 1000 || wrong * 50 > covered {
            let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap().keep();
            actual.save(folder.join("actual.png")).unwrap();
            expected.save(folder.join("expected.png")).unwrap();
            panic!("{wrong} of {name}'s {covered} pixels are wrong: see {}", folder.display());
        }
    }
}

fn differences(a: &RgbImage, b: &RgbImage) -> usize {
    let pairs = a.pixels().zip(b.pixels());
    pairs.filter(|(a, b)| a.0.iter().zip(b.0).any(|(a, b)| a.abs_diff(b) > 8)).count()
}

struct Shot {
    file: &'static str,
    clip: &'static str,
    scale: f32,
}

impl Shot {
    fn place(&self) -> Transform {
        let turned = Transform::from_xyz(0.2, 0.0, -0.3).with_rotation(Quat::from_rotation_y(-0.3));
        turned.with_scale(Vec3::new(1.2, 1.0, 0.9) * self.scale)
    }
}

const HORSE: Shot = Shot { file: "horse.glb", clip: "Walk", scale: 1.0 };

#[test]
fn a_figure_and_its_shadow_look_as_bevys_own_do_however_it_was_loaded() {
    let mut studio = Studio::new(SAMPLES, |_, _| {});
    let scene = studio.bevys_scene(&HORSE);
    let bevys = studio.portrait(scene, 0.0);

    let asset = Loader::new().with_meshes(true).load(Path::new(SAMPLES).join(HORSE.file));
    let made = asset.unwrap().into_armature(None).unwrap().bake().unwrap();
    let assets = studio.app.world().resource::<AssetServer>().clone();
    let figure = studio.figure(assets.load(HORSE.file), &HORSE);
    let ours = studio.portrait(figure, 0.0);
    studio.assert_alike("the loaded horse", &ours, &bevys);

    let figure = studio.figure(CharacterAsset::add(&assets, made), &HORSE);
    let ours = studio.portrait(figure, 0.0);
    studio.assert_alike("the added horse", &ours, &bevys);
}

#[test]
fn a_figure_looks_the_same_when_it_is_far_and_as_the_buffer_grows() {
    let mut studio = Studio::new(SAMPLES, |_, _| {});
    let character = load(&mut studio.app, HORSE.file);
    studio.figure(character.clone(), &HORSE);
    let alone = studio.settled_picture();

    let under_the_floor = Transform::from_xyz(-7.0, -5.0, -6.0);
    for _ in 0..50 {
        spawn(&mut studio.app, (Figure(character.clone()), under_the_floor));
    }
    studio.app.world_mut().resource_mut::<bevy_cavalcade::FarFigures>().size = 0.0;
    let grown = studio.next_picture();
    studio.assert_alike("the horse in a new buffer", &grown, &alone);

    studio.app.world_mut().resource_mut::<bevy_cavalcade::FarFigures>().size = f32::INFINITY;
    let shared = studio.next_picture();
    studio.assert_alike("the horse in a shared pose", &shared, &alone);
}

#[test]
fn a_part_takes_another_material_and_follows_its_edits() {
    let mut studio = Studio::new(SAMPLES, |_, _| {});
    let character = studio.app.world().load_asset(HORSE.file);
    let figure = studio.figure(character, &HORSE);
    studio.app.update();
    let part = studio.app.world().get::<Children>(figure).unwrap()[0];
    let paint = studio.app.world_mut().add_asset(StandardMaterial { unlit: true, ..default() });
    studio.app.world_mut().get_mut::<FigurePart>(part).unwrap().material = paint.clone();

    for channel in 0..2 {
        let mut color = [0.0; 3];
        color[channel] = 1.0;
        let mut materials = studio.app.world_mut().resource_mut::<Assets<StandardMaterial>>();
        materials.get_mut(&paint).unwrap().base_color =
            LinearRgba::from_f32_array_no_alpha(color).into();
        let picture = studio.settled_picture();
        let is_pure = |pixel: &&image::Rgb<u8>| pixel[channel] > 20 && pixel[1 - channel] == 0;
        assert!(picture.pixels().filter(is_pure).count() > 1000);
    }
}

#[test]
fn the_deferred_renderer_draws_a_figure_as_bevys_own() {
    let mut studio = Studio::new(SAMPLES, |app, camera| {
        app.insert_resource(DefaultOpaqueRendererMethod::deferred());
        insert(app, camera, (DepthPrepass, DeferredPrepass));
    });
    studio.assert_drawn_as_by_bevy(&HORSE, 0.0);
}

#[test]
fn motion_vectors_are_bevys_own() {
    let source = "
        #import bevy_pbr::{forward_io::VertexOutput, prepass_utils::prepass_motion_vector}
        @fragment fn fragment(in: VertexOutput) -> @location(0) vec4<f32> {
            return vec4(0.25 + 10.0 * prepass_motion_vector(in.position, 0u), 0.0, 1.0);
        }";
    let mut studio = Studio::new(SAMPLES, |app, camera| {
        insert(app, camera, (DepthPrepass, MotionVectorPrepass));
        let mut shaders = app.world_mut().resource_mut::<Assets<Shader>>();
        shaders.insert(&SHOW_MOTION, Shader::from_wgsl(source, "motion.wgsl")).unwrap();
    });
    let sheet = Mesh3d(studio.app.world_mut().add_asset(Rectangle::new(2.0, 2.0)));
    let paint = MeshMaterial3d::<MotionVectors>(studio.app.world_mut().add_asset(MotionVectors {}));
    let in_front = (Transform::from_xyz(0.0, 0.0, -0.5), ChildOf(studio.camera));
    spawn(&mut studio.app, (sheet, paint, in_front));
    studio.empty = studio.settled_picture();
    studio.assert_drawn_as_by_bevy(&HORSE, 0.1);
}

#[test]
#[cfg_attr(not(corpus), ignore = "it needs CAVALCADE_CORPUS")]
fn downloaded_characters_look_as_bevys_own_do() {
    let mut studio = Studio::new(corpus("gltf"), |_, _| {});
    for (file, clip, scale) in [
        ("Fox.glb", "Run", 0.02),
        ("Knight.glb", "Walking_A", 1.0),
        ("Horse.glb", "AnimalArmature|Gallop", 0.45),
        ("AnimationLibrary_Godot_Standard.gltf", "Walk_Loop", 1.3),
    ] {
        studio.assert_drawn_as_by_bevy(&Shot { file, clip, scale }, 0.0);
    }

    let meshopt = Shot { file: "FoxMeshopt.glb", clip: "Run", scale: 0.02 };
    let character = studio.app.world().load_asset(meshopt.file);
    let figure = studio.figure(character, &meshopt);
    assert!(differences(&studio.portrait(figure, 0.0), &studio.empty) > 1000);
    assert_eq!(logged("FoxMeshopt.glb: only base colours").len(), 1);
}
