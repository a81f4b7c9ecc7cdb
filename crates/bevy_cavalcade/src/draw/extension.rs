//! A game's own `MaterialExtension`, on figures.

use std::hash::Hash;
use std::marker::PhantomData;

use bevy::asset::AssetEventSystems;
use bevy::ecs::lifecycle::HookContext;
use bevy::ecs::world::DeferredWorld;
use bevy::pbr::{MaterialExtension, check_entities_needing_specialization};
use bevy::prelude::*;
use bevy::render::RenderApp;
use bevy::render::render_resource::AsBindGroup;

use super::skinning::is_supported;
use super::twins::{self, Twin};
use crate::plugin::Steps;
use crate::{CavalcadeSystems, FigurePart, parts};

/// Extends the material of each of a figure's meshes, as an `ExtendedMaterial` does. On a
/// [`FigurePart`], it extends only that mesh's. Add a [`FigureExtensionPlugin`] for each `E`.
///
/// The extension's bindings must be from 100 to 199. A part's `MeshTag` is the plugin's, so put yours on
/// the figure. A shader gets it from `bevy_cavalcade::figure::figure_tag(in.instance_index)`. A vertex
/// shader of your own takes a `Vertex` and an `Influences`, and passes them to `skin_vertex`. Import
/// `Influences` and `skin_vertex` from `bevy_cavalcade::skinning`.
///
/// ```
/// # use bevy::mesh::MeshTag;
/// # use bevy::pbr::MaterialExtension;
/// # use bevy::prelude::*;
/// # use bevy::render::render_resource::AsBindGroup;
/// # use bevy::shader::ShaderRef;
/// # use bevy_cavalcade::{CavalcadePlugin, Figure, FigureExtension, FigureExtensionPlugin};
/// #[derive(Asset, AsBindGroup, TypePath, Clone)]
/// struct Teams {
///     #[uniform(100)]
///     colors: [Vec4; 2],
/// }
///
/// impl MaterialExtension for Teams {
///     fn fragment_shader() -> ShaderRef {
///         "teams.wgsl".into()
///     }
/// }
///
/// fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
///     let teams = assets.add(Teams { colors: [Vec4::new(1.0, 0.0, 0.0, 1.0), Vec4::ONE] });
///     commands.spawn((Figure(assets.load("rider.glb")), FigureExtension(teams), MeshTag(1)));
/// }
///
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, AssetPlugin::default()));
/// app.add_plugins((CavalcadePlugin, FigureExtensionPlugin::<Teams>::default())).add_systems(Startup, spawn);
/// ```
#[derive(Component, Reflect, Clone, Debug)]
#[component(immutable, on_insert = count::<1>, on_discard = count::<{ -1 }>)]
#[reflect(Component, Clone)]
pub struct FigureExtension<E: MaterialExtension>(pub Handle<E>);

/// This also marks the part as changed, so that it gets its material again.
fn count<const CHANGE: i32>(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if let Some(mut part) = world.get_mut::<FigurePart>(entity) {
        part.extensions = part.extensions.saturating_add_signed(CHANGE);
    }
}

/// Draws the figures that have a [`FigureExtension<E>`], which has an example. Add it after the
/// [`CavalcadePlugin`](crate::CavalcadePlugin).
#[derive(Debug)]
pub struct FigureExtensionPlugin<E>(PhantomData<E>);

impl<E> Default for FigureExtensionPlugin<E> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<E: MaterialExtension<Data: Copy + Eq + Hash>> Plugin for FigureExtensionPlugin<E> {
    fn build(&self, app: &mut App) {
        if !app.world().contains_resource::<Assets<E>>() {
            app.init_asset::<E>();
        }
        app.register_type::<FigureExtension<E>>()
            .register_type_data::<Handle<E>, bevy::asset::ReflectHandle>();
        if app.get_sub_app(RenderApp).is_none() {
            return;
        }
        let inherit = parts::inherit::<FigureExtension<E>>.before(twins::Assign);
        let assign = (twins::assign::<E>, twins::place_sorted::<E>).chain().in_set(twins::Assign);
        // Posing changes the parts' meshes.
        let pose = CavalcadeSystems::Pose.before(check_entities_needing_specialization::<Twin<E>>);
        app.add_plugins(MaterialPlugin::<Twin<E>>::default())
            .add_observer(parts::disinherit::<FigureExtension<E>>)
            .add_systems(Steps::Parts, (inherit, assign.run_if(is_supported)))
            .configure_sets(PostUpdate, pose)
            .add_systems(
                PostUpdate,
                twins::rebind::<E>.after(CavalcadeSystems::Pose).after(AssetEventSystems),
            );
    }
}

/// The extension of each part that has none of the game's.
#[derive(Asset, AsBindGroup, TypePath, Clone)]
pub(super) struct Plain {}

impl MaterialExtension for Plain {}
