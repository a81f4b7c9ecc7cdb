//! Characters as assets, with the meshes and materials that Bevy draws them with.

mod gltf;
mod loader;
mod parts;
mod plain;

use std::sync::Arc;

use bevy::asset::AssetPath;
use bevy::prelude::*;
use cavalcade::{Armature, Character};

use loader::{CharacterLoader, Settings};
pub(crate) use parts::{JOINTS, Part, WEIGHTS};

/// A [`Character`] together with the Bevy meshes and materials that draw it. Each
/// [`Figure`](crate::Figure) holds a handle to one.
///
/// The asset server loads a character from glTF, from a baked file, or from any other format whose
/// feature you enable in `cavalcade`. If the file is missing or invalid, Bevy logs the cause.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::{CharacterAsset, Figure};
/// fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
///     let knight = CharacterAsset::load_with(&assets, "rider.glb", |mut knight| {
///         knight.make_gait(&["Idle", "Walk", "Run"])?;
///         knight.bake()
///     });
///     commands.spawn(Figure(knight));
///     commands.spawn(Figure(assets.load("lance.glb")));
/// }
/// # App::new().add_systems(Startup, spawn);
/// ```
#[derive(Asset, TypePath, Clone, Debug)]
pub struct CharacterAsset {
    character: Character,
    #[dependency]
    parts: Vec<Part>,
}

impl CharacterAsset {
    /// Loads a file, and passes its armature to `bake`, which can edit the armature and must bake
    /// it. `bake` runs on the loader's thread, and runs again whenever the file is reloaded.
    ///
    /// Bevy keeps one asset per path. Call this once, before any other load of the same path, and
    /// clone the handle. Otherwise `bake` is ignored, and a warning is logged.
    pub fn load_with<'a>(
        assets: &AssetServer,
        path: impl Into<AssetPath<'a>>,
        bake: impl Fn(Armature) -> cavalcade::Result<Character> + Send + Sync + 'static,
    ) -> Handle<Self> {
        let path = path.into();
        if assets.get_handle::<Self>(&path).is_some() {
            warn!("{path} has been asked for already, so this `load_with` does not edit it");
        }
        let bake = Arc::new(bake);
        let with_bake = move |settings: &mut Settings| settings.bake = Some(bake.clone());
        assets.load_builder().with_settings(with_bake).load(path)
    }

    /// Adds a character that you have baked yourself. It is drawn with its own
    /// [meshes](Character::meshes), using their base colours and textures.
    pub fn add(assets: &AssetServer, character: Character) -> Handle<Self> {
        let parts = plain::parts(&character, &mut { assets });
        assets.add(Self { character, parts })
    }

    /// The baked character, in which you can look up clips and bones by name.
    pub fn character(&self) -> &Character {
        &self.character
    }

    pub(crate) fn parts(&self) -> &[Part] {
        &self.parts
    }
}

pub(crate) fn register(app: &mut App) {
    // It claims no extension, so that a glTF is still Bevy's unless a character is asked for.
    app.init_asset::<CharacterAsset>().preregister_asset_loader::<CharacterLoader>(&[]);
}

/// Comes after the glTF and render plugins have said what they can load.
pub(crate) fn finish(app: &mut App) {
    ensure_store::<Mesh>(app);
    ensure_store::<Image>(app);
    ensure_store::<StandardMaterial>(app);
    let loader = CharacterLoader { gltf: gltf::loader_of(app.world()) };
    app.register_asset_loader(loader);
}

/// An app with no renderer has nowhere to keep what is loaded with a character.
fn ensure_store<A: Asset>(app: &mut App) {
    if !app.world().contains_resource::<Assets<A>>() {
        app.init_asset::<A>();
    }
}
