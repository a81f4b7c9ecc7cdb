//! Characters as assets, with the meshes and materials that Bevy draws them with.

mod detached;
mod gltf;
mod import;
mod loader;
mod meshes;
mod plain;
mod store;

use std::sync::Arc;

use bevy::asset::{AssetPath, AssetServerMode, ReflectHandle};
use bevy::prelude::*;
use bevy::render::storage::ShaderBuffer;
use cavalcade::{Armature, Character};

use gltf::Looks;
use loader::{CharacterLoader, Settings};
pub(crate) use meshes::{JOINTS, MORPHS, Part, WEIGHTS};

type Bake = Arc<dyn Fn(Armature) -> cavalcade::Result<Character> + Send + Sync>;

/// A [`Character`] together with the Bevy meshes and materials that draw it. Each
/// [`Figure`](crate::Figure) holds a handle to one.
///
/// The asset server loads a character from glTF, from a baked file, or from any other format whose
/// feature you enable in `cavalcade`. It is baked
/// [with LODs](cavalcade::BakeOptions::with_lods). If the file is missing or invalid, Bevy logs the cause.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::cavalcade::BakeOptions;
/// # use bevy_cavalcade::{CharacterAsset, Figure};
/// fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
///     let knight = CharacterAsset::load_with(&assets, "rider.glb", |mut knight| {
///         knight.make_gait(&["Idle", "Walk", "Run"])?;
///         knight.bake_with(&BakeOptions::new().with_lods())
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
    /// Kept for any later `load_with` of its path.
    looks: Arc<Looks>,
    origin: Option<detached::Origin>,
}

impl CharacterAsset {
    /// Loads a file, and passes its armature to `bake`, which can edit the armature and must bake
    /// it. `bake` runs on the loader's thread, and runs again whenever the file is reloaded.
    ///
    /// If this is the first load of the path, a later `assets.load(path)` gives the edited character
    /// too. Otherwise the edited character is an asset of its own, which has no path.
    pub fn load_with<'a>(
        assets: &AssetServer,
        path: impl Into<AssetPath<'a>>,
        bake: impl Fn(Armature) -> cavalcade::Result<Character> + Send + Sync + 'static,
    ) -> Handle<Self> {
        let (path, bake): (_, Bake) = (path.into().into_owned(), Arc::new(bake));
        let is_first = assets.get_handle::<Self>(&path).is_none();
        if !is_first || assets.mode() == AssetServerMode::Processed {
            return detached::load(assets, detached::Recipe { path, bake: Some(bake), is_first });
        }
        let with_bake = move |settings: &mut Settings| settings.bake = Some(bake.clone());
        assets.load_builder().with_settings(with_bake).load(path)
    }

    /// Adds a character that you have baked yourself. It is drawn with its own
    /// [meshes](Character::meshes), using their base colours and textures.
    pub fn add(assets: &AssetServer, character: Character) -> Handle<Self> {
        assets.add(Self::new(character, default(), &mut { assets }))
    }

    fn new(character: Character, looks: Arc<Looks>, store: &mut impl store::Store) -> Self {
        Self { parts: meshes::parts(&character, &looks, store), character, looks, origin: None }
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
    app.init_asset::<CharacterAsset>()
        .register_type_data::<Handle<CharacterAsset>, ReflectHandle>()
        .preregister_asset_loader::<CharacterLoader>(loader::EXTENSIONS)
        .add_plugins(detached::register);
}

/// Comes after the glTF and render plugins have said what they can load.
pub(crate) fn finish(app: &mut App) {
    ensure_store::<Mesh>(app);
    ensure_store::<Image>(app);
    ensure_store::<ShaderBuffer>(app);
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
