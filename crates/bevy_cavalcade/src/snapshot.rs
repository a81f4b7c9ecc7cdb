//! Rolling the crowd back, with its entities.

use bevy::ecs::change_detection::Tick;
use bevy::ecs::entity::{EntityHashMap, EntityHashSet};
use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::query::Allow;
use bevy::platform::collections::HashSet;
use bevy::prelude::*;
use cavalcade::{Crowd, Instance};

use crate::ahead::Edits;
use crate::crowd::Roster;
use crate::members::{self, Member};
use crate::placing::{self, LastSynced};
use crate::{Figure, FigureCrowd, MountedOn, settings};

/// The entities that are in the crowd, or are to be.
type Involved = (Or<(With<Figure>, With<MountedOn>, With<Member>)>, Allow<Disabled>);

/// The whole state of the crowd and of its entities at one moment, to roll back to.
///
/// It holds each figure's and each rider's `Transform`, `ChildOf` and `Disabled`, and the components of
/// this crate that the crowd reads. Your own components are yours to roll back, and so are those for
/// looks, such as `Tint` and `Visibility`. If you roll back any of the others too, restore the
/// snapshot last.
///
/// ```
/// # use bevy::app::FixedMain;
/// # use bevy::ecs::entity::EntityHashMap;
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::{CavalcadePlugin, FigureCrowd, FigureSnapshot};
/// /// Runs a tick as Bevy does, which is with the fixed clock as `Time`.
/// fn tick(world: &mut World) {
///     *world.resource_mut::<Time>() = world.resource::<Time<Fixed>>().as_generic();
///     world.run_schedule(FixedMain);
///     *world.resource_mut::<Time>() = world.resource::<Time<Virtual>>().as_generic();
/// }
///
/// # let mut app = App::new();
/// # app.add_plugins((MinimalPlugins, AssetPlugin::default(), CavalcadePlugin::fixed_step())).finish();
/// # let world = app.world_mut();
/// let mut entity_map = EntityHashMap::new();
/// let snapshot = FigureSnapshot::take(world);
/// tick(world);
/// let predicted = world.resource::<FigureCrowd>().checksum();
///
/// snapshot.restore(world, &mut entity_map);
/// tick(world);
/// assert_eq!(world.resource::<FigureCrowd>().checksum(), predicted);
/// ```
pub struct FigureSnapshot {
    crowd: Crowd,
    roster: Roster,
    taken_at: Tick,
    entities: Vec<(Entity, Option<Instance>)>,
    components: Vec<Box<dyn Restore>>,
    /// What the plugin knows of those. Restoring the components changes this, so it comes after.
    records: Vec<Box<dyn Restore>>,
}

impl FigureSnapshot {
    /// Copies the present state.
    ///
    /// # Panics
    /// If the world's app lacks the plugin.
    pub fn take(world: &mut World) -> Self {
        world.flush();
        let mut entities = world.query_filtered::<(Entity, Option<&Member>), Involved>();
        let entities =
            entities.iter(world).map(|(it, member)| (it, member.map(|it| it.0))).collect();
        let (settings, mut records) = settings::columns(world);
        let mut components = vec![cloned::<Figure>(world)];
        components.extend(settings);
        components.extend([
            cloned::<Transform>(world),
            cloned::<ChildOf>(world),
            column(world, Disabled::clone, |_, _| true),
        ]);
        records.push(column(world, LastSynced::copy, LastSynced::eq));
        let taken_at = world.increment_change_tick();
        let FigureCrowd { crowd, roster } = world.resource();
        Self {
            crowd: crowd.clone(),
            roster: roster.clone(),
            taken_at,
            entities,
            components,
            records,
        }
    }

    /// Puts the state back, so that the same ticks give the same bits again.
    ///
    /// Figures and riders that have been spawned since are despawned. Any that have been despawned
    /// come back as new entities, with only the components that the snapshot holds. The result has the
    /// former entity of each of those, and the new one.
    ///
    /// `entity_map` leads from former entities to those that have replaced them, and this adds to it.
    /// Keep one map for all your snapshots, and add any figure or parent that you respawn yourself.
    ///
    /// # Panics
    /// If the world's app lacks the plugin.
    pub fn restore(
        &self,
        world: &mut World,
        entity_map: &mut EntityHashMap<Entity>,
    ) -> EntityHashMap<Entity> {
        world.flush();
        self.remove_latecomers(world, entity_map);
        let respawned = self.respawn(world, entity_map);
        self.components.iter().for_each(|column| column.restore(world, entity_map));

        // All of this also changes the crowd, which is replaced after it.
        for &(entity, instance) in &self.entities {
            let entity = entity_map.get_mapped(entity);
            match world.get_mut::<Member>(entity) {
                Some(mut member) if Some(member.0) == instance => member.set_changed(),
                _ => {
                    world.entity_mut(entity).remove::<Member>();
                    instance.inspect(|&instance| members::link(world, entity, instance));
                }
            }
        }
        self.records.iter().for_each(|column| column.restore(world, entity_map));
        self.restore_crowd(world, entity_map);
        world.get_resource_mut::<Edits>().iter_mut().for_each(|edits| edits.clear());
        placing::keep_orphans_in_place(world);
        catch_up_with_reloads(world);
        respawned
    }

    fn remove_latecomers(&self, world: &mut World, entity_map: &mut EntityHashMap<Entity>) {
        let known =
            EntityHashSet::from_iter(self.entities.iter().map(|it| entity_map.get_mapped(it.0)));
        let now = world.change_tick();
        let is_new = |world: &World, entity: Entity| {
            let spawned = world.get_entity(entity).ok().map(|it| it.spawn_tick());
            !known.contains(&entity)
                && spawned.is_some_and(|it| it.is_newer_than(self.taken_at, now))
        };
        let mut all = world.query_filtered::<Entity, Involved>();
        for latecomer in Vec::from_iter(all.iter(world).filter(|it| !known.contains(it))) {
            if is_new(world, latecomer) {
                despawn_sparing(world, latecomer, &|world, child| !is_new(world, child));
            } else if let Ok(mut older) = world.get_entity_mut(latecomer) {
                older.remove::<(Figure, MountedOn, Member)>();
            }
        }
    }

    fn respawn(
        &self,
        world: &mut World,
        entity_map: &mut EntityHashMap<Entity>,
    ) -> EntityHashMap<Entity> {
        let mut respawned = EntityHashMap::new();
        for &(entity, _) in &self.entities {
            let latest = entity_map.get_mapped(entity);
            if world.get_entity(latest).is_err() {
                respawned.insert(latest, world.spawn_empty().id());
            }
        }
        entity_map.values_mut().for_each(|latest| *latest = respawned.get_mapped(*latest));
        entity_map.extend(respawned.iter());
        respawned
    }

    fn restore_crowd(&self, world: &mut World, entity_map: &mut EntityHashMap<Entity>) {
        let FigureCrowd { crowd, roster } = world.resource_mut::<FigureCrowd>().into_inner();
        crowd.clone_from(&self.crowd);
        roster.clone_from(&self.roster);
        let owners = roster.owners.iter_mut().flatten().map(|(_, owner)| owner);
        owners.chain(&mut roster.waiting).for_each(|it| *it = entity_map.get_mapped(*it));
        let disabled = self.roster.disabled.iter();
        roster.disabled = disabled.map(|(&it, &copy)| (entity_map.get_mapped(it), copy)).collect();
    }
}

/// Despawns an entity and its descendants, but detaches those that are spared.
fn despawn_sparing(world: &mut World, entity: Entity, is_spared: &dyn Fn(&World, Entity) -> bool) {
    for child in world.get::<Children>(entity).map(|it| it.to_vec()).unwrap_or_default() {
        if !is_spared(world, child) {
            despawn_sparing(world, child, is_spared);
        } else if let Ok(mut child) = world.get_entity_mut(child) {
            child.remove_parent_in_place();
        }
    }
    world.despawn(entity);
}

/// A snapshot has the characters of its own time.
fn catch_up_with_reloads(world: &mut World) {
    let mut figures = world.query::<(Entity, &Figure, &Member)>();
    let outdated = figures.iter(world).filter(|&(entity, _, member)| {
        let now = members::asset_of(world, entity).map(|it| it.character());
        world.resource::<FigureCrowd>().character(member.0).is_ok_and(|then| Some(then) != now)
    });
    for asset in HashSet::<_>::from_iter(outdated.map(|(_, figure, _)| figure.0.id())) {
        members::swap_character(world, asset);
    }
}

impl std::fmt::Debug for FigureSnapshot {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let entities = self.entities.len();
        f.debug_struct("FigureSnapshot").field("entities", &entities).finish_non_exhaustive()
    }
}

pub(crate) trait Restore: Send + Sync {
    fn restore(&self, world: &mut World, entity_map: &mut EntityHashMap<Entity>);
}

/// One kind of component, from all the entities that had it.
struct Column<C> {
    values: Vec<(Entity, C)>,
    copy: fn(&C) -> C,
    is_same: fn(&C, &C) -> bool,
}

pub(crate) fn cloned<C: Component + Clone + PartialEq>(world: &mut World) -> Box<dyn Restore> {
    column(world, C::clone, C::eq)
}

pub(crate) fn column<C: Component>(
    world: &mut World,
    copy: fn(&C) -> C,
    is_same: fn(&C, &C) -> bool,
) -> Box<dyn Restore> {
    let mut all = world.query_filtered::<(Entity, &C), Involved>();
    let values = all.iter(world).map(|(entity, value)| (entity, copy(value))).collect();
    Box::new(Column { values, copy, is_same })
}

impl<C: Component> Restore for Column<C> {
    fn restore(&self, world: &mut World, entity_map: &mut EntityHashMap<Entity>) {
        let mut all = world.query_filtered::<Entity, (With<C>, Involved)>();
        for (entity, value) in &self.values {
            let entity = entity_map.get_mapped(*entity);
            let mapped = (!entity_map.is_empty()).then(|| {
                let mut value = (self.copy)(value);
                C::map_entities(&mut value, entity_map);
                value
            });
            let value = mapped.as_ref().unwrap_or(value);
            if !world.get(entity).is_some_and(|now| (self.is_same)(now, value)) {
                world.entity_mut(entity).insert((self.copy)(value));
            }
        }
        if all.iter(world).count() != self.values.len() {
            let had =
                EntityHashSet::from_iter(self.values.iter().map(|it| entity_map.get_mapped(it.0)));
            for entity in Vec::from_iter(all.iter(world).filter(|it| !had.contains(it))) {
                world.entity_mut(entity).remove::<C>();
            }
        }
    }
}
