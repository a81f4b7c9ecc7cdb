//! From a file of the asset server's to a character.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use bevy::asset::io::Reader;
use bevy::asset::{AssetLoader, AssetPath, LoadContext};
use bevy::gltf::GltfLoader;
use bevy::prelude::*;
use cavalcade::{Armature, Character, Format, Loader};
use serde::{Deserialize, Serialize};

use super::{CharacterAsset, gltf, plain};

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
    pub bake: Option<Arc<dyn Fn(Armature) -> cavalcade::Result<Character> + Send + Sync>>,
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
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).await?;
        if Character::is_baked(&bytes) {
            if settings.bake.is_some() {
                return Err("it is baked, so it has no armature for `load_with` to edit".into());
            }
            let character = Character::from_bytes(&bytes)?;
            return Ok(CharacterAsset { parts: plain::parts(&character, context), character });
        }

        let asset = import(&bytes, context).await?;
        for warning in asset.warnings() {
            warn!("{}: {warning}", context.path());
        }
        let bevys_loader = self.gltf.as_ref().filter(|_| asset.format() == Format::Gltf);
        let armature = asset.into_armature(None)?;
        let character = match &settings.bake {
            Some(bake) => bake(armature)?,
            None => armature.bake()?,
        };
        if let Some(loader) = bevys_loader {
            match gltf::parts(&character, loader, &bytes, context).await {
                Ok(parts) => return Ok(CharacterAsset { character, parts }),
                Err(cause) => warn!(
                    "{}: only base colours and their textures are drawn, as Bevy cannot read it: {cause}",
                    context.path()
                ),
            }
        }
        Ok(CharacterAsset { parts: plain::parts(&character, context), character })
    }
}

/// The importer cannot wait for a side file. So it is run again once those that it missed are here.
async fn import(bytes: &[u8], context: &mut LoadContext<'_>) -> Result<cavalcade::Asset> {
    let name = context.path().path().file_name().unwrap_or_default().to_string_lossy().into_owned();
    // Bevy's assets often share a folder of textures, so the bound is that of all the assets.
    let loader = Loader::new().with_meshes(true).with_outside_files(true);
    let mut side_files = BTreeMap::<String, Result<Vec<u8>, String>>::new();
    loop {
        let mut missed = Vec::new();
        let outcome = loader.load_bytes(&name, bytes, |side_file| {
            let content = side_files.get(side_file).cloned().unwrap_or_else(|| {
                missed.push(side_file.to_owned());
                Err(String::new())
            });
            content.map_err(io::Error::other)
        });
        if missed.is_empty() {
            return Ok(outcome?);
        }
        for side_file in missed {
            let content = read_beside(&side_file, context).await;
            side_files.insert(side_file, content);
        }
    }
}

async fn read_beside(name: &str, context: &mut LoadContext<'_>) -> Result<Vec<u8>, String> {
    let relative = AssetPath::from_path(name.as_ref());
    let path = context.path().resolve_embed(&relative);
    if path.is_unapproved() {
        return Err("it is outside the assets' folder".into());
    }
    context.read_asset_bytes(path).await.map_err(|cause| cause.to_string())
}
