//! A twin is a copy of a part's material that is extended with skinning. Parts that share a twin and a
//! mesh are drawn together.

use std::any::TypeId;
use std::sync::Arc;

use bevy::pbr::{ExtendedMaterial, MaterialExtension};
use bevy::platform::collections::{HashMap, HashSet};
use bevy::prelude::*;
use bevy::render::storage::ShaderBuffer;

use super::skinning::Skinning;
use super::{FigureExtension, Plain};
use crate::{FigurePalettes, FigurePart};

pub(super) type Twin<E> = ExtendedMaterial<ExtendedMaterial<StandardMaterial, Skinning>, E>;

/// What a twin is made from.
type Key<E> = (AssetId<StandardMaterial>, Option<AssetId<ShaderBuffer>>, AssetId<E>);

#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Assign;

fn changed<A: Asset>(mut changes: MessageReader<AssetEvent<A>>) -> HashSet<AssetId<A>> {
    let ids = changes.read().filter_map(|change| match *change {
        AssetEvent::Added { id } | AssetEvent::Modified { id } => Some(id),
        _ => None,
    });
    ids.collect()
}

pub(super) fn assign<E: MaterialExtension>(
    mut commands: Commands,
    parts: Query<(Entity, &FigurePart, Option<&FigureExtension<E>>), Changed<FigurePart>>,
    changes: (MessageReader<AssetEvent<StandardMaterial>>, MessageReader<AssetEvent<E>>),
    (originals, extensions): (Res<Assets<StandardMaterial>>, Res<Assets<E>>),
    mut materials: ResMut<Assets<Twin<E>>>,
    mut twins: Local<HashMap<Key<E>, Handle<Twin<E>>>>,
) -> Result {
    twins.retain(|_, twin| matches!(twin, Handle::Strong(it) if Arc::strong_count(it) > 1));
    let is_plain = TypeId::of::<E>() == TypeId::of::<Plain>();
    for (entity, part, extension) in &parts {
        let plain = (is_plain && part.extensions == 0).then(AssetId::default);
        let Some(extension) = extension.map(|it| it.0.id()).or(plain) else {
            commands.entity(entity).try_remove::<MeshMaterial3d<Twin<E>>>();
            continue;
        };
        let key = (part.material.id(), part.morphs.as_ref().map(Handle::id), extension);
        let twin = twins.entry(key).or_insert_with(|| materials.reserve_handle());
        commands.entity(entity).try_insert(MeshMaterial3d(twin.clone()));
    }

    let (edited_originals, edited_extensions) = (changed(changes.0), changed(changes.1));
    for (&(original, morphs, extension), twin) in &*twins {
        let is_edited =
            edited_originals.contains(&original) || edited_extensions.contains(&extension);
        if (is_edited || !materials.contains(twin))
            && let Some((original, extension)) =
                originals.get(original).zip(extensions.get(extension))
        {
            let base = ExtendedMaterial { base: original.clone(), extension: Skinning { morphs } };
            materials.insert(twin, Twin { base, extension: extension.clone() })?;
        }
    }
    Ok(())
}

/// Bevy sorts what blends by where it is, so such a part has to move with its figure.
pub(super) fn place_sorted<E: MaterialExtension>(
    mut commands: Commands,
    parts: Query<
        (Entity, &MeshMaterial3d<Twin<E>>),
        (
            Without<Transform>,
            Or<(Changed<MeshMaterial3d<Twin<E>>>, AssetChanged<MeshMaterial3d<Twin<E>>>)>,
        ),
    >,
    materials: Res<Assets<Twin<E>>>,
) {
    let is_sorted = |twin: &Twin<E>| {
        let is_cut = matches!(twin.alpha_mode(), AlphaMode::Mask(_) | AlphaMode::AlphaToCoverage);
        !is_cut && twin.alpha_mode() != AlphaMode::Opaque || twin.reads_view_transmission_texture()
    };
    if materials.iter().any(|(_, twin)| is_sorted(twin)) {
        for (part, _) in
            parts.iter().filter(|(_, twin)| materials.get(*twin).is_some_and(is_sorted))
        {
            commands.entity(part).try_insert(Transform::IDENTITY);
        }
    }
}

/// The buffer is replaced when it grows, and each twin holds it.
pub(super) fn rebind<E: MaterialExtension>(
    palettes: Res<FigurePalettes>,
    mut materials: ResMut<Assets<Twin<E>>>,
    mut changes: MessageWriter<AssetEvent<Twin<E>>>,
    mut capacity: Local<u64>,
) {
    if std::mem::replace(&mut *capacity, palettes.capacity()) != palettes.capacity() {
        // Bevy would not say so until the next frame, and this one would be drawn from the old buffer.
        changes.write_batch(materials.iter_mut().map(|(id, _)| AssetEvent::Modified { id }));
    }
}
