//! Loading a character where the asset server will not call our loader.
//!
//! The server keeps one character for a path, so a second `load_with` needs an asset with no path. And
//! with processed assets each file's `.meta` chooses its loader, which for a glTF is Bevy's own.

use std::io;
use std::sync::Arc;

use async_channel::Sender;
use bevy::asset::{AssetPath, AssetServerMode, AssetTrackingSystems, UntypedAssetId};
use bevy::platform::collections::HashSet;
use bevy::prelude::*;

use super::{Bake, CharacterAsset, Looks, import, loader};
use crate::{Figure, FigureInstance};

/// This and `LooksRequest` are assets so that code which has only the server can put them in the world.
#[derive(Asset, TypePath, Clone)]
pub(super) struct Recipe {
    pub path: AssetPath<'static>,
    pub bake: Option<Bake>,
    /// Nothing had asked for the path before, so this is the path's own character.
    pub is_first: bool,
}

#[derive(Asset, TypePath)]
struct LooksRequest {
    file: UntypedHandle,
    reply: Sender<Arc<Looks>>,
}

#[derive(Clone, Debug)]
pub(super) struct Origin {
    recipe: Handle<Recipe>,
    /// The asset that the server has for the path, which it reloads when the file changes.
    file: Option<UntypedHandle>,
}

pub(super) fn register(app: &mut App) {
    let is_needed = |recipes: Res<Assets<Recipe>>, server: Res<AssetServer>| {
        !recipes.is_empty() || server.mode() == AssetServerMode::Processed
    };
    let systems = (answer_requests, find_outdated.pipe(replace)).run_if(is_needed);
    app.init_asset::<Recipe>()
        .init_asset::<LooksRequest>()
        .add_systems(PreUpdate, systems.after(AssetTrackingSystems));
}

pub(super) fn load(assets: &AssetServer, recipe: Recipe) -> Handle<CharacterAsset> {
    let (server, handle) = (assets.clone(), assets.add(recipe.clone()));
    assets.add_async(async move {
        let made = make(&server, &recipe, handle).await;
        made.map_err(|cause| io::Error::other(format!("{}: {cause}", recipe.path)))
    })
}

async fn make(
    mut assets: &AssetServer,
    Recipe { path, bake, .. }: &Recipe,
    recipe: Handle<Recipe>,
) -> Result<CharacterAsset, Box<dyn std::error::Error + Send + Sync>> {
    let bytes = import::read_approved(path, &mut assets).await?;
    let (character, _) = import::character((path, &bytes), bake.as_ref(), &mut assets).await?;
    let file = match assets.mode() {
        AssetServerMode::Unprocessed => Some(assets.load::<CharacterAsset>(path).untyped()),
        AssetServerMode::Processed => assets.load_builder().load_untyped_async(path).await.ok(),
    };
    let mut looks = Arc::default();
    if let Some(file) = file.clone()
        && assets.wait_for_asset_untyped(&file).await.is_ok()
    {
        let (reply, answer) = async_channel::bounded(1);
        let _request = assets.add(LooksRequest { file, reply });
        looks = answer.recv().await?;
    }
    let origin = Some(Origin { recipe, file });
    Ok(CharacterAsset { origin, ..CharacterAsset::new(character, looks, &mut assets) })
}

fn answer_requests(world: &World) {
    for (_, LooksRequest { file, reply }) in world.resource::<Assets<LooksRequest>>().iter() {
        if !reply.is_closed() {
            let characters = world.resource::<Assets<CharacterAsset>>();
            let ours = file.id().try_typed().ok().and_then(|id| characters.get(id));
            let bevys =
                || Arc::new(file.path().map(|it| Looks::of_loaded(world, it)).unwrap_or_default());
            // It fails only if the load has been cancelled.
            let _ = reply.try_send(ours.map_or_else(bevys, |it| it.looks.clone()));
            reply.close();
        }
    }
}

/// The characters that have to be made: those whose files were reloaded, and those that the server
/// was asked for and has given to another loader.
fn find_outdated(
    mut changes: (
        MessageReader<AssetEvent<CharacterAsset>>,
        Option<MessageReader<AssetEvent<Gltf>>>,
    ),
    (server, characters, recipes): (
        Res<AssetServer>,
        Res<Assets<CharacterAsset>>,
        Res<Assets<Recipe>>,
    ),
    waiting: Query<&Figure, Without<FigureInstance>>,
    mut adopted: Local<HashSet<AssetId<CharacterAsset>>>,
) -> Vec<(AssetId<CharacterAsset>, Recipe)> {
    let mut reloaded = Vec::from_iter(changes.0.read().filter_map(modified));
    reloaded.extend(changes.1.iter_mut().flat_map(|it| it.read().filter_map(modified)));
    let outdated = characters.iter().filter_map(|(id, character)| {
        let Origin { recipe, file } = character.origin.as_ref()?;
        reloaded.contains(&file.as_ref()?.id()).then(|| Some((id, recipes.get(recipe)?.clone())))?
    });
    let mut outdated = Vec::from_iter(outdated);

    if server.mode() == AssetServerMode::Processed {
        let edited = recipes.iter().map(|(_, it)| it).filter(|it| it.is_first);
        let edited = edited.filter_map(|it| Some((server.get_handle(&it.path)?.id(), it.clone())));
        outdated.extend(edited.filter(|&(id, _)| adopted.insert(id)));
        for Figure(handle) in waiting.iter().filter(|it| !characters.contains(&it.0)) {
            let is_ours = |it: &AssetPath| {
                it.get_extension().is_some_and(|it| loader::EXTENSIONS.contains(&it))
            };
            if let Some(path) =
                handle.path().filter(|it| !is_ours(it) && adopted.insert(handle.id()))
            {
                outdated.push((
                    handle.id(),
                    Recipe { path: path.clone(), bake: None, is_first: false },
                ));
            }
        }
    }
    outdated
}

fn modified<A: Asset>(change: &AssetEvent<A>) -> Option<UntypedAssetId> {
    if let AssetEvent::Modified { id } = change { Some(id.untyped()) } else { None }
}

fn replace(
    In(outdated): In<Vec<(AssetId<CharacterAsset>, Recipe)>>,
    server: Res<AssetServer>,
    mut characters: ResMut<Assets<CharacterAsset>>,
    mut pending: Local<Vec<(AssetId<CharacterAsset>, Handle<CharacterAsset>)>>,
) {
    pending.retain(|(id, _)| outdated.iter().all(|it| it.0 != *id));
    pending.extend(outdated.into_iter().map(|(id, recipe)| (id, load(&server, recipe))));
    pending.retain(|(id, fresh)| {
        let Some(mut fresh) = characters.get(fresh).cloned() else {
            return !server.load_state(fresh).is_failed();
        };
        // If the file's `.meta` names our loader, the server's asset for it is this one.
        fresh.origin.iter_mut().for_each(|it| drop(it.file.take_if(|file| file.id() == *id)));
        // It fails only if nothing wants the character any more.
        let _ = characters.insert(*id, fresh);
        false
    });
}
