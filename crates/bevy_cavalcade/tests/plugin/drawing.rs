//! Pictures of figures, against pictures of the same files as Bevy's own skinned scenes.

use std::path::Path;

use bevy::camera::visibility::RenderLayers;
use bevy::core_pipeline::prepass::{DeferredPrepass, DepthPrepass, MotionVectorPrepass};
use bevy::light::NotShadowCaster;
use bevy::mesh::skinning::SkinnedMesh;
use bevy::pbr::DefaultOpaqueRendererMethod;
use bevy::prelude::*;
use bevy::render::render_resource::AsBindGroup;
use bevy::shader::ShaderRef;
use bevy_cavalcade::cavalcade::Loader;
use bevy_cavalcade::{CharacterAsset, Figure, FigurePart};

use crate::studio::*;
use crate::support::*;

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
    let folder = with_swelling();
    let mut app = rendering(&folder, default());
    app.add_plugins(MaterialPlugin::<MotionVectors>::default());
    let mut studio = Studio::of(app, |app, camera| {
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
    studio.assert_drawn_as_by_bevy(&SWELLING, 0.1);
}

/// It is in the folder that `with_swelling` makes.
const SWELLING: Shot = Shot { file: "swelling.gltf", clip: "Swell", scale: 1.0 };

/// The sample horse, and a triangle that nothing but a morph target moves, and turns towards the light.
fn with_swelling() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::copy(Path::new(SAMPLES).join(HORSE.file), folder.path().join(HORSE.file)).unwrap();
    let corners = [[-1.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];
    let offsets = [[0.0, 0.0, 1.0], [1.0, 0.0, 0.0], [0.0, 2.0, -1.0]];
    let vectors = [corners, [[0.0, 0.0, 1.0]; 3], offsets, [[0.0, 3.0, 0.0]; 3]];
    let numbers = vectors.into_iter().flatten().flatten().chain([0.0, 0.5, 0.0, 1.0]);
    let bytes = Vec::from_iter(numbers.flat_map(f32::to_le_bytes));
    let vector = |at| {
        format!(
            r#"{{"bufferView":0,"byteOffset":{at},"componentType":5126,"count":3,"type":"VEC3","min":[-1,0,-1],"max":[2,3,1]}}"#
        )
    };
    let scalar = |at| {
        format!(
            r#"{{"bufferView":0,"byteOffset":{at},"componentType":5126,"count":2,"type":"SCALAR","min":[0],"max":[0.5]}}"#
        )
    };
    let json = format!(
        r#"{{"asset":{{"version":"2.0"}},"scenes":[{{"nodes":[0]}}],"nodes":[{{"name":"sail","mesh":0}}],
        "meshes":[{{"weights":[0.25],"primitives":[{{"attributes":{{"POSITION":0,"NORMAL":1}},"targets":[{{"POSITION":2,"NORMAL":3}}],"material":0}}]}}],
        "materials":[{{"pbrMetallicRoughness":{{"baseColorFactor":[1,0.2,0.2,1],"metallicFactor":0}}}}],
        "animations":[{{"name":"Swell","samplers":[{{"input":4,"output":5}}],"channels":[{{"sampler":0,"target":{{"node":0,"path":"weights"}}}}]}}],
        "accessors":[{},{}],"bufferViews":[{{"buffer":0,"byteLength":160}}],"buffers":[{{"byteLength":160,"uri":"swelling.bin"}}]}}"#,
        [0, 36, 72, 108].map(vector).join(","),
        [144, 152].map(scalar).join(",")
    );
    std::fs::write(folder.path().join("swelling.bin"), bytes).unwrap();
    std::fs::write(folder.path().join(SWELLING.file), json).unwrap();
    folder
}

#[test]
fn morphs_and_their_shadows_are_bevys_own() {
    let folder = with_swelling();
    Studio::new(&folder, |_, _| {}).assert_drawn_as_by_bevy(&SWELLING, 0.1);
}

#[test]
fn a_face_close_up_is_bevys_own() {
    let mut studio = Studio::new(SAMPLES, |app, camera| {
        let face = PEDESTRIAN.place().transform_point(Vec3::Y * 1.6);
        insert(
            app,
            camera,
            Transform::from_translation(face + Vec3::Z * 0.6).looking_at(face, Vec3::Y),
        );
    });
    studio.assert_drawn_as_by_bevy(&PEDESTRIAN, 0.2);
}

#[test]
fn a_figure_out_of_view_casts_its_shadow_into_it_from_any_kind_of_light() {
    let mut studio = Studio::new(SAMPLES, |app, camera| {
        insert(
            app,
            camera,
            Transform::from_xyz(-3.0, 1.5, 4.0).looking_at(Vec3::new(-3.0, 0.0, 4.0), Vec3::Z),
        );
    });
    let world = studio.app.world_mut();
    let sun = world.query_filtered::<Entity, With<DirectionalLight>>().single(world).unwrap();
    let low = Transform::from_xyz(2.4, 2.4, -3.2).looking_at(Vec3::new(-0.6, 1.0, 0.8), Vec3::Y);
    insert(&mut studio.app, sun, low);
    let compare = |studio: &mut Studio| {
        studio.empty = studio.settled_picture();
        studio.assert_drawn_as_by_bevy(&HORSE, 0.0);
    };
    compare(&mut studio);
    studio.app.world_mut().despawn(sun);

    let (intensity, shadow_maps_enabled) = (8e6, true);
    let lamp =
        spawn(&mut studio.app, (PointLight { intensity, shadow_maps_enabled, ..default() }, low));
    compare(&mut studio);
    studio.app.world_mut().despawn(lamp);
    spawn(&mut studio.app, (SpotLight { intensity, shadow_maps_enabled, ..default() }, low));
    compare(&mut studio);
}

#[test]
fn a_part_that_blends_is_sorted_by_where_its_figure_is() {
    let mut studio = Studio::new(SAMPLES, |_, _| {});
    let character = load(&mut studio.app, HORSE.file);
    let figure = studio.figure(character, &HORSE);
    studio.settle();
    let world = studio.app.world_mut();
    let part = world.get::<Children>(figure).unwrap()[0];
    let material = world.get::<FigurePart>(part).unwrap().material.clone();
    world.resource_mut::<Assets<StandardMaterial>>().get_mut(&material).unwrap().alpha_mode =
        AlphaMode::Blend;
    studio.settle();
    assert_eq!(global(&studio.app, part), HORSE.place().compute_affine());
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

#[test]
fn a_figures_render_layers_and_lack_of_a_shadow_apply_to_its_meshes_after_a_reload_too() {
    let mut studio = Studio::new(SAMPLES, |_, _| {});
    let scene = studio.bevys_scene(&HORSE);
    let world = studio.app.world_mut();
    let mut skins = world.query_filtered::<Entity, With<SkinnedMesh>>();
    let skin = skins.single(world).unwrap();
    insert(&mut studio.app, skin, NotShadowCaster);
    let shadowless = studio.portrait(scene, 0.0);

    let character = load(&mut studio.app, HORSE.file);
    let figure = studio.figure(character, &HORSE);
    insert(&mut studio.app, figure, (NotShadowCaster, RenderLayers::layer(3)));
    assert_eq!(differences(&studio.settled_picture(), &studio.empty), 0);

    let part = studio.app.world().get::<Children>(figure).unwrap()[0];
    studio.app.world().resource::<AssetServer>().reload(HORSE.file);
    update_until(&mut studio.app, |world| world.get_entity(part).is_err());
    assert_eq!(differences(&studio.settled_picture(), &studio.empty), 0);

    studio.app.world_mut().entity_mut(figure).remove::<RenderLayers>();
    let ours = studio.settled_picture();
    studio.assert_alike("the horse with no shadow", &ours, &shadowless);
}
