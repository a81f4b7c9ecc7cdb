//! Holding a figure's morph weights.

use std::collections::BTreeMap;

use bevy::prelude::*;

use super::{Applied, Context, Outcome, Setting, Target};
use crate::Label;

/// Holds morph weights and other float channels of a figure, by name, whatever its clips do. This is
/// the component form of [`set_float`](cavalcade::Crowd::set_float). A channel that is taken out goes
/// back to its clips.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::{Figure, Morphs};
/// fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
///     commands.spawn((Figure(assets.load("pedestrian.glb")), Morphs::from([("Smile", 0.8)])));
/// }
///
/// fn talk(mut faces: Query<&mut Morphs>, time: Res<Time>) {
///     for mut face in &mut faces {
///         face.insert("JawOpen".into(), (9.0 * time.elapsed_secs()).sin().abs());
///     }
/// }
/// # App::new().add_systems(Startup, spawn).add_systems(Update, talk);
/// ```
#[derive(Component, Reflect, Deref, DerefMut, Clone, Debug, Default, PartialEq)]
#[reflect(Component, Clone, Debug, Default, PartialEq)]
pub struct Morphs(pub BTreeMap<Label, f32>);

impl<N: Into<Label>, const COUNT: usize> From<[(N, f32); COUNT]> for Morphs {
    fn from(weights: [(N, f32); COUNT]) -> Self {
        Self(weights.map(|(name, weight)| (name.into(), weight)).into())
    }
}

fn clear<'a>(
    names: impl Iterator<Item = &'a Label>,
    on: &Target,
    context: &mut Context,
) -> Outcome {
    let mut known = names.flat_map(|name| on.character.float(name));
    Ok(known.try_for_each(|channel| context.crowd.clear_float(on.instance, channel))?)
}

impl Setting for Morphs {
    const ACTION: &str = "set its morphs";

    fn apply(&self, old: Option<&Applied<Self>>, on: &Target, context: &mut Context) -> Outcome {
        let former = old.into_iter().flat_map(|it| it.value.keys());
        let mut outcome = clear(former.filter(|&name| !self.contains_key(name)), on, context);
        for (name, &weight) in self.iter() {
            let channel = on.character.float(name);
            let set = channel.and_then(|it| context.crowd.set_float(on.instance, it, weight));
            outcome = outcome.and(set.map_err(Into::into));
        }
        outcome
    }

    fn undo(&self, on: &Target, context: &mut Context) -> Outcome {
        clear(self.keys(), on, context)
    }
}
