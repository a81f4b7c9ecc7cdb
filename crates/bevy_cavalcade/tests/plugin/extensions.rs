//! Tints, and a game's own shaders.

use bevy::asset::uuid_handle;
use bevy::mesh::MeshTag;
use bevy::pbr::MaterialExtension;
use bevy::prelude::*;
use bevy::render::render_resource::AsBindGroup;
use bevy::shader::ShaderRef;
use bevy_cavalcade::{FigureExtension, FigureExtensionPlugin, FigurePart, Tint};
use image::RgbImage;

use crate::studio::*;
use crate::support::*;

const SHADER: Handle<Shader> = uuid_handle!("0b0e6c1e-53c9-4a55-8d0e-6f1f4f0f7a21");

const SOURCE: &str = "
    #import bevy_pbr::forward_io::{Vertex, VertexOutput}
    #import bevy_cavalcade::{figure::figure_tag, skinning::{Influences, skin_vertex}}
    @group(#{MATERIAL_BIND_GROUP}) @binding(100) var<uniform> colors: array<vec4<f32>, 2>;
    @vertex fn vertex(in: Vertex, influences: Influences) -> VertexOutput {
        return skin_vertex(in, influences);
    }
    @fragment fn fragment(in: VertexOutput) -> @location(0) vec4<f32> {
        return colors[figure_tag(in.instance_index)];
    }";

#[derive(Asset, AsBindGroup, TypePath, Clone)]
struct Teams {
    #[uniform(100)]
    colors: [Vec4; 2],
}

impl MaterialExtension for Teams {
    fn vertex_shader() -> ShaderRef {
        SHADER.into()
    }

    fn fragment_shader() -> ShaderRef {
        SHADER.into()
    }
}

/// How many pixels are pure red, pure green and pure blue.
fn pure(picture: &RgbImage) -> [usize; 3] {
    [0, 1, 2].map(|channel| {
        let is_pure =
            |it: &&image::Rgb<u8>| (0..3).all(|other| (it[other] > 20) == (other == channel));
        picture.pixels().filter(is_pure).count()
    })
}

#[test]
fn a_games_extension_colours_a_figure_by_its_tag_until_it_is_removed() {
    let mut app = rendering(SAMPLES, default());
    app.add_plugins(FigureExtensionPlugin::<Teams>::default());
    let mut shaders = app.world_mut().resource_mut::<Assets<Shader>>();
    shaders.insert(&SHADER, Shader::from_wgsl(SOURCE, "teams.wgsl")).unwrap();
    let mut studio = Studio::of(app, |_, _| {});
    let character = load(&mut studio.app, HORSE.file);
    let figure = studio.figure(character, &HORSE);
    let plain = studio.settled_picture();

    let colors = [Vec3::X, Vec3::Y].map(|it| it.extend(1.0));
    let teams = studio.app.world_mut().add_asset(Teams { colors });
    insert(&mut studio.app, figure, FigureExtension(teams.clone()));
    let [body, 0, 0] = pure(&studio.settled_picture()) else { panic!("it is not only red") };
    assert!(body > 1000);
    insert(&mut studio.app, figure, MeshTag(1));
    assert_eq!(pure(&studio.next_picture()), [0, body, 0]);
    studio.app.world_mut().resource_mut::<Assets<Teams>>().get_mut(&teams).unwrap().colors[1] =
        Vec3::Z.extend(1.0);
    assert_eq!(pure(&studio.settled_picture()), [0, 0, body]);

    studio.app.world_mut().entity_mut(figure).remove::<FigureExtension<Teams>>();
    assert_eq!(differences(&studio.settled_picture(), &plain), 0);
}

#[test]
fn a_tint_looks_as_a_material_of_that_colour_does_and_only_on_its_meshes() {
    let mut studio = Studio::new(SAMPLES, |_, _| {});
    let character = load(&mut studio.app, PEDESTRIAN.file);
    let figure = studio.figure(character, &PEDESTRIAN);
    let plain = studio.settled_picture();
    insert(&mut studio.app, figure, Tint::new(LinearRgba::RED).on(["Shirt"]));
    let tinted = studio.next_picture();
    assert!(differences(&tinted, &plain) > 300);
    studio.app.world_mut().entity_mut(figure).remove::<Tint>();
    assert_eq!(differences(&studio.next_picture(), &plain), 0);

    let world = studio.app.world_mut();
    let mut parts = world.query::<(&Name, &FigurePart)>();
    let shirt = parts.iter(world).find(|it| it.0.as_str() == "Shirt").unwrap().1.material.clone();
    let mut materials = world.resource_mut::<Assets<StandardMaterial>>();
    let color = &mut materials.get_mut(&shirt).unwrap().into_inner().base_color;
    *color = LinearRgba::rgb(color.to_linear().red, 0.0, 0.0).into();
    assert_eq!(differences(&studio.settled_picture(), &tinted), 0);
}
