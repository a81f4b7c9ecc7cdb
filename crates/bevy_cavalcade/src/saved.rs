//! Saving the crowd with a scene, and loading it again.

use bevy::ecs::entity::MapEntities;
use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::query::Allow;
use bevy::platform::collections::HashSet;
use bevy::prelude::*;
use cavalcade::{Character, Crowd, Instance};
use serde::{Deserialize, Serialize};

use crate::crowd::Roster;
use crate::members::{self, ANCHOR, Member, asset_of};
use crate::placing::LastSynced;
use crate::plugin::Steps;
use crate::{CharacterAsset, Figure, FigureCrowd, MountedOn, settings};

/// What a saved game needs besides its figures' components: clocks, fades, states and all else that is
/// in the [`FigureCrowd`], and which entity each instance is.
///
/// To save, add one to the resources of the scene that has the figures. To load, write that scene to
/// the world. Whenever the world has this resource, the plugin waits for the figures' assets, replaces
/// the crowd, and removes the resource. Pause your simulation until then. Characters that have changed are
/// [matched by name](Crowd::from_bytes_by_name). Any other figure starts again from its components,
/// and so do all of them if the crowd cannot be loaded, which is logged.
///
/// With a format of your own, use its `Serialize`, `Deserialize` and `MapEntities`.
///
/// ```
/// # use bevy::ecs::{entity_disabling::Disabled, query::Allow};
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::{CavalcadePlugin, Figure, MountedOn, SavedCrowd};
/// fn save(world: &mut World) -> Result<String> {
///     let crowd = SavedCrowd::take(world);
///     let mut figures = world.query_filtered::<Entity, (Or<(With<Figure>, With<MountedOn>)>, Allow<Disabled>)>();
///     let registry = world.resource::<AppTypeRegistry>().read();
///     let builder = DynamicWorldBuilder::from_world(world, &registry);
///     let mut scene = builder.extract_entities(figures.iter(world)).build();
///     scene.resources.push(Box::new(crowd));
///     Ok(scene.serialize(&registry)?)
/// }
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, AssetPlugin::default(), CavalcadePlugin));
/// # assert!(save(app.world_mut()).unwrap().contains("bevy_cavalcade::SavedCrowd"));
/// ```
#[derive(Resource, Reflect, Serialize, Deserialize, Clone, Debug)]
#[component(map_entities)]
#[reflect(opaque, Resource, Serialize, Deserialize, Clone, Debug)]
#[type_path = "bevy_cavalcade"]
pub struct SavedCrowd {
    enabled: Saved,
    disabled: Saved,
}

#[derive(Serialize, Deserialize, Clone, Debug)]
struct Saved {
    #[serde(with = "serde_bytes")]
    crowd: Vec<u8>,
    /// The bits of each instance, and of its entity.
    owners: Vec<(u64, u64)>,
}

impl SavedCrowd {
    /// Applies any changes in the components that are waiting for a tick, and saves the crowd. Call it
    /// before you extract the figures.
    ///
    /// # Panics
    /// If the world's app lacks the plugin.
    pub fn take(world: &mut World) -> Self {
        world.flush();
        // It fails only in an observer that is run while they are being applied.
        let _ = world.try_run_schedule(Steps::Read);
        let FigureCrowd { crowd, roster } = world.resource();
        let disabled = roster.disabled.iter().map(|(&entity, &copy)| (copy, entity));
        Self {
            enabled: Saved::of(crowd, roster.owners.iter().flatten().copied()),
            disabled: Saved::of(&roster.disabled_crowd, disabled),
        }
    }
}

impl MapEntities for SavedCrowd {
    fn map_entities<E: EntityMapper>(&mut self, mapper: &mut E) {
        for (_, bits) in self.enabled.owners.iter_mut().chain(&mut self.disabled.owners) {
            *bits =
                Entity::try_from_bits(*bits).map_or(*bits, |it| mapper.get_mapped(it).to_bits());
        }
    }
}

impl Saved {
    fn of(crowd: &Crowd, owners: impl Iterator<Item = (Instance, Entity)>) -> Self {
        let mut owners =
            Vec::from_iter(owners.map(|(it, entity)| (it.to_bits(), entity.to_bits())));
        owners.sort_unstable();
        Self { crowd: crowd.to_bytes(), owners }
    }

    fn owners(&self) -> impl Iterator<Item = (Instance, Entity)> {
        self.owners.iter().map(|&(instance, entity)| {
            let entity = Entity::try_from_bits(entity).unwrap_or(Entity::PLACEHOLDER);
            (Instance::from_bits(instance), entity)
        })
    }

    /// Returns the crowd and each instance's entity. An instance whose entity is missing is despawned.
    fn load(
        &self,
        characters: &[Character],
        character_of: impl Fn(Entity) -> Option<Character>,
    ) -> cavalcade::Result<(Crowd, Vec<(Instance, Entity)>)> {
        let mut crowd = Crowd::from_bytes_by_name(&self.crowd, characters)?;
        let mut owners = Vec::from_iter(self.owners());
        let mut seen = (HashSet::new(), HashSet::new());
        owners.retain(|&(instance, entity)| {
            let fits = character_of(entity).is_some_and(|it| crowd.character(instance) == Ok(&it));
            let is_kept = fits && seen.0.insert(instance) && seen.1.insert(entity);
            if !is_kept {
                // It fails only if the instance has gone already.
                let _ = crowd.despawn(instance);
            }
            is_kept
        });
        owners.retain(|&(instance, _)| crowd.contains(instance));
        Ok((crowd, owners))
    }
}

pub(crate) fn load(world: &mut World) {
    let SavedCrowd { enabled, disabled } = world.resource();
    let is_loading = |(_, entity)| {
        let state =
            world.get(entity).map(|it: &Figure| world.resource::<AssetServer>().load_state(&it.0));
        asset_of(world, entity).is_none() && state.is_some_and(|it| it.is_loading())
    };
    if enabled.owners().chain(disabled.owners()).any(is_loading) {
        return;
    }
    if let Some(saved) = world.remove_resource()
        && let Err(cause) = replace_crowd(world, &saved)
    {
        error!("the saved crowd cannot be loaded: {cause}");
    }
}

fn replace_crowd(world: &mut World, saved: &SavedCrowd) -> cavalcade::Result<()> {
    let assets = world.resource::<Assets<CharacterAsset>>().iter();
    let characters =
        Vec::from_iter(assets.map(|(_, it)| it.character().clone()).chain([ANCHOR.clone()]));
    let character_of = |entity| match world.get::<Figure>(entity) {
        Some(_) => asset_of(world, entity).map(|it| it.character().clone()),
        None => world.get::<MountedOn>(entity).map(|_| ANCHOR.clone()),
    };
    let enabled = |entity| character_of(entity).filter(|_| world.get::<Disabled>(entity).is_none());
    let (crowd, owners) = saved.enabled.load(&characters, enabled)?;
    let (disabled_crowd, disabled) = saved.disabled.load(&characters, character_of)?;

    let mut former = world.query_filtered::<(Entity, &Member), Allow<Disabled>>();
    let former = members::in_order(former.iter(world));
    for &(_, entity) in &former {
        world.entity_mut(entity).remove::<Member>();
    }
    let mut roster = Roster { disabled_crowd, ..default() };
    roster.waiting.extend(former.iter().map(|&(_, entity)| entity));
    roster.waiting.append(&mut world.resource_mut::<FigureCrowd>().roster.waiting);
    for (copy, entity) in disabled {
        roster.disabled.insert(entity, copy);
        settings::take_as_applied(world, entity);
    }
    for (instance, entity) in owners {
        roster.set_owner(instance, entity);
        members::link(world, entity, instance);
        settings::take_as_applied(world, entity);
        let synced = LastSynced::loaded(world, entity, crowd.placement(instance)?);
        world.entity_mut(entity).insert(synced);
    }
    world.insert_resource(FigureCrowd { crowd, roster });
    Ok(())
}
