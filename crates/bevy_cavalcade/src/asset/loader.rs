//! The asset server's loader for characters.

use std::sync::Arc;

use bevy::asset::io::Reader;
use bevy::asset::{AssetLoader, LoadContext};
use bevy::gltf::GltfLoader;
use bevy::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Bake, CharacterAsset, Looks, import};

/// A glTF is still Bevy's, unless a character is asked for.
pub(super) const EXTENSIONS: &[&str] = &["baked"];

/// Users name it in `.meta` files, so its path can never change.
#[derive(TypePath)]
#[type_path = "bevy_cavalcade"]
pub(super) struct CharacterLoader {
    /// Bevy's own, if the app has its plugin.
    pub gltf: Option<GltfLoader>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Settings {
    #[serde(skip)]
    pub bake: Option<Bake>,
}

impl AssetLoader for CharacterLoader {
    type Asset = CharacterAsset;
    type Settings = Settings;
    type Error = BevyError;

    async fn load(
        &self,
        reader: &mut dyn Reader,
        settings: &Settings,
        context: &mut LoadContext<'_>,
    ) -> Result<CharacterAsset> {
        let (path, mut bytes) = (context.path().clone(), Vec::new());
        reader.read_to_end(&mut bytes).await?;
        let (character, is_gltf) =
            import::character((&path, &bytes), settings.bake.as_ref(), context).await?;
        let mut looks = Looks::default();
        if let Some(loader) = self.gltf.as_ref().filter(|_| is_gltf) {
            match Looks::load(loader, &bytes, context).await {
                Ok(loaded) => looks = loaded,
                Err(cause) => warn!(
                    "{path}: only base colours and their textures are drawn, as Bevy cannot read it: {cause}"
                ),
            }
        }
        Ok(CharacterAsset::new(character, Arc::new(looks), context))
    }

    fn extensions(&self) -> &[&str] {
        EXTENSIONS
    }
}
