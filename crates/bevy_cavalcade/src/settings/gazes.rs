//! Turning a figure's head towards a point or an entity.

use bevy::prelude::*;
use cavalcade::{Character, Gaze};

use super::{Applied, Cache, Context, Outcome, Setting, Target};
use crate::members::Member;
use crate::placing::{Nodes, world_in};
use crate::{FigureCrowd, Label};

/// Turns a figure's head towards a point. This is the component form of
/// [`look_at`](cavalcade::Crowd::look_at). Remove it to look away.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::{Figure, LooksAt};
/// fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
///     let person = Figure(assets.load("pedestrian.glb"));
///     let speaker = commands.spawn((person.clone(), LooksAt::point(Vec3::new(0.0, 1.6, 5.0)))).id();
///     commands.spawn((person, LooksAt::entity(speaker, Vec3::Y * 1.6).fade(0.5)));
/// }
/// # App::new().add_systems(Startup, spawn);
/// ```
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Clone, Debug, PartialEq)]
#[must_use]
pub struct LooksAt {
    /// In the entity's own space if there is one, and otherwise in the world.
    pub point: Vec3,
    /// The entity to follow. If it is despawned, the figure looks away.
    #[entities]
    pub entity: Option<Entity>,
    head: Option<Label>,
    fade: f64,
}

impl LooksAt {
    /// Looks at a point in the world.
    pub fn point(point: Vec3) -> Self {
        Self { point, entity: None, head: None, fade: 0.3 }
    }

    /// Follows a point in the space of an entity that has a `Transform`.
    pub fn entity(entity: Entity, point: Vec3) -> Self {
        Self { entity: Some(entity), ..Self::point(point) }
    }

    /// Names the bone that looks. The default is the character's head. See [`Gaze::ending_in`].
    pub fn head(self, bone: impl Into<Label>) -> Self {
        Self { head: Some(bone.into()), ..self }
    }

    /// Sets the seconds over which the head turns to the point, and later away. The default is 0.3.
    pub fn fade(self, seconds: f64) -> Self {
        Self { fade: seconds, ..self }
    }

    fn gaze(&self, character: &Character, cache: &mut Cache) -> cavalcade::Result<Gaze> {
        let head = self.head.as_ref().map(|name| character.bone(name)).transpose()?;
        let make =
            || head.map_or_else(|| Gaze::new(character), |it| Gaze::ending_in(character, it));
        cache.gazes.entry((character.fingerprint(), head)).or_insert_with(make).clone()
    }
}

impl Setting for LooksAt {
    const ACTION: &str = "look";

    fn apply(&self, old: Option<&Applied<Self>>, on: &Target, context: &mut Context) -> Outcome {
        let gaze = self.gaze(&on.character, &mut context.cache)?;
        if let Some(old) = old.filter(|it| !it.has_failed && it.value.head != self.head) {
            old.value.undo(on, context)?;
        }
        // An entity's own place is added before the crowd advances.
        Ok(context.crowd.look_at(on.instance, &gaze, self.point.into(), on.fade(self.fade))?)
    }

    fn undo(&self, on: &Target, context: &mut Context) -> Outcome {
        let gaze = self.gaze(&on.character, &mut context.cache)?;
        Ok(context.crowd.look_away(on.instance, &gaze, self.fade)?)
    }
}

pub(super) fn follow_entities(
    (mut crowd, mut cache): (ResMut<FigureCrowd>, ResMut<Cache>),
    watchers: Query<(&Member, &Applied<LooksAt>)>,
    nodes: Nodes,
) {
    for (&Member(watcher), Applied { value: looks, has_failed, .. }) in &watchers {
        let Some(entity) = looks.entity.filter(|_| !has_failed) else { continue };
        let gaze = crowd.character(watcher).and_then(|it| looks.gaze(it, &mut cache));
        let point = world_in(&nodes, entity).transform_point3(looks.point);
        // Anything else that can fail here has been logged by `apply`.
        let _ = gaze.and_then(|gaze| match nodes.contains(entity) && point.is_finite() {
            true => crowd.look_at(watcher, &gaze, point.into(), looks.fade),
            false => crowd.look_away(watcher, &gaze, looks.fade),
        });
    }
}
