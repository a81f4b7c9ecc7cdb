//! From a file's bytes to a character.

use std::collections::BTreeMap;
use std::io;

use bevy::asset::AssetPath;
use bevy::prelude::*;
use cavalcade::{BakeOptions, Character, Format, Loader};

use super::Bake;
use super::store::Store;

/// Also says whether the file is a glTF, which Bevy may have materials for.
pub(super) async fn character(
    (path, bytes): (&AssetPath<'static>, &[u8]),
    bake: Option<&Bake>,
    store: &mut impl Store,
) -> Result<(Character, bool), Box<dyn std::error::Error + Send + Sync>> {
    if Character::is_baked(bytes) {
        if bake.is_some() {
            return Err("it is baked, so it has no armature for `load_with` to edit".into());
        }
        return Ok((Character::from_bytes(bytes)?, false));
    }
    let asset = import(path, bytes, store).await?;
    for warning in asset.warnings() {
        warn!("{path}: {warning}");
    }
    let is_gltf = asset.format() == Format::Gltf;
    let armature = asset.into_armature(None)?;
    let character = match bake {
        Some(bake) => bake(armature)?,
        None => armature.bake_with(&BakeOptions::new().with_lods())?,
    };
    Ok((character, is_gltf))
}

/// The importer cannot wait for a side file. So it is run again once those that it missed are here.
async fn import(
    path: &AssetPath<'static>,
    bytes: &[u8],
    store: &mut impl Store,
) -> cavalcade::Result<cavalcade::Asset> {
    let name = path.path().file_name().unwrap_or_default().to_string_lossy();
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
            return outcome;
        }
        for side_file in missed {
            let beside = path.resolve_embed(&AssetPath::from_path(side_file.as_ref()));
            side_files.insert(side_file, read_approved(&beside, store).await);
        }
    }
}

pub(super) async fn read_approved(
    path: &AssetPath<'static>,
    store: &mut impl Store,
) -> Result<Vec<u8>, String> {
    if path.is_unapproved() {
        return Err("it is outside the assets' folder".into());
    }
    store.read(path).await
}
