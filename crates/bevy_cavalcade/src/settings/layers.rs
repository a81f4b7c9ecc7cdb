//! The layers above a figure's base.

use bevy::prelude::*;
use cavalcade::{Layer, LayerId, Mask};

use super::{Applied, Context, Outcome, Plays, Setting, Target, reinserted};
use crate::Label;

/// The layers that a figure plays over its [`Plays`]. The first is the crowd's layer 1.
///
/// Change a layer in place, and only what differs is applied. Inserting the component does what
/// inserting a `Plays` does on each layer, so a clip that plays once starts again.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::{Figure, FigureLayer, Layers, Plays};
/// fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
///     let arm = FigureLayer::overriding(Plays::nothing()).branch("UpperArm.R", 1.0);
///     commands.spawn((Figure(assets.load("rider.glb")), Plays::clip("Walk").looping(), Layers(vec![arm])));
/// }
///
/// fn greet(mut knights: Query<&mut Layers>) {
///     for mut layers in &mut knights {
///         layers[0].play(Plays::clip("Wave").fade(0.2).fade_out(0.3));
///     }
/// }
/// # App::new().add_systems(Startup, (spawn, greet));
/// ```
#[derive(Component, Reflect, Deref, DerefMut, Clone, Debug, Default, PartialEq)]
#[component(on_insert = reinserted::<Layers>)]
#[reflect(Component, Clone, Debug, Default, PartialEq)]
pub struct Layers(pub Vec<FigureLayer>);

/// One of a figure's [`Layers`], which has an example. This is the component form of [`Layer`].
#[derive(Reflect, Clone, Debug, PartialEq)]
#[reflect(Clone, Debug, PartialEq)]
#[must_use]
pub struct FigureLayer {
    /// From 0 to 1. The default is 1.
    pub weight: f64,
    plays: Plays,
    /// How often `play` was called, so that it can start one clip twice.
    starts: u32,
    branches: Vec<(Label, f64)>,
    is_additive: bool,
    is_in_model_space: bool,
}

impl FigureLayer {
    /// A layer whose clips replace the pose beneath.
    pub fn overriding(plays: Plays) -> Self {
        Self {
            weight: 1.0,
            plays,
            starts: 0,
            branches: Vec::new(),
            is_additive: false,
            is_in_model_space: false,
        }
    }

    /// A layer whose clips add to the pose beneath. See [`Layer::additive`].
    pub fn additive(plays: Plays) -> Self {
        Self { is_additive: true, ..Self::overriding(plays) }
    }

    /// Blends an overriding layer's rotations in model space. See [`Layer::model_space`].
    pub fn model_space(self) -> Self {
        Self { is_in_model_space: true, ..self }
    }

    /// Sets the layer's weight.
    pub fn weight(self, weight: f64) -> Self {
        Self { weight, ..self }
    }

    /// Masks the layer, and gives this weight to a bone and its descendants. Bones in no branch then
    /// have none. See [`Mask::with_branch`].
    pub fn branch(mut self, bone: impl Into<Label>, weight: f64) -> Self {
        self.branches.push((bone.into(), weight));
        self
    }

    /// Cross-fades to `plays`, by the rules for inserting one.
    pub fn play(&mut self, plays: Plays) {
        self.plays = plays;
        self.starts = self.starts.wrapping_add(1);
    }

    /// What the layer was last told to play.
    pub fn plays(&self) -> &Plays {
        &self.plays
    }

    fn set(&self, id: LayerId, old: Option<&Self>, on: &Target, context: &mut Context) -> Outcome {
        let crowd = &mut context.crowd;
        let mask = match old.filter(|old| old.branches == self.branches) {
            Some(_) => crowd.layer(id)?.get_mask().cloned(),
            None if self.branches.is_empty() => None,
            None => {
                Some(self.branches.iter().try_fold(Mask::new(&on.character), |mask, branch| {
                    mask.with_branch(on.character.bone(&branch.0)?, branch.1)
                })?)
            }
        };
        let layer = if self.is_additive { Layer::additive() } else { Layer::overriding() };
        let layer = if self.is_in_model_space { layer.model_space() } else { layer };
        let layer = mask.iter().fold(layer, Layer::mask);
        Ok(crowd.set_layer(id, layer.weight(self.weight))?)
    }

    fn apply(
        &self,
        (id, old, is_stale): (LayerId, Option<&Self>, bool),
        on: &Target,
        context: &mut Context,
    ) -> Outcome {
        let is_additive = context.crowd.layer(id).ok().map(|it| it.is_additive());
        if is_additive == Some(!self.is_additive) {
            context.crowd.remove_layer(id)?;
        }
        let old = old.filter(|_| is_additive == Some(self.is_additive));
        let is_set = self.set(id, old, on, context);
        if is_stale || old.is_none_or(|old| (&old.plays, old.starts) != (&self.plays, self.starts))
        {
            return is_set.and(self.plays.start((id, old.map(|it| &it.plays)), on, context));
        }
        is_set
    }
}

impl Setting for Layers {
    const ACTION: &str = "play its layers";

    fn apply(&self, old: Option<&Applied<Self>>, on: &Target, context: &mut Context) -> Outcome {
        if self.len() > u8::MAX.into() {
            return Err(format!("it has {} layers, and the limit is 255", self.len()).into());
        }
        let count = old.map_or(0, |it| it.value.len());
        for number in (1..=u8::MAX).take(count).skip(self.len()) {
            context.crowd.remove_layer_bulk(&[on.instance], number)?;
        }
        let is_stale = old.is_some_and(|it| it.is_stale);
        // To try again is to make every mask and machine anew.
        let old = old.filter(|it| !(it.has_failed && is_stale));
        let mut outcome = Ok(());
        for (number, layer) in (1..=u8::MAX).zip(&self.0) {
            let old = old.and_then(|it| it.value.get(usize::from(number) - 1));
            outcome =
                outcome.and(layer.apply((on.instance.layer(number), old, is_stale), on, context));
        }
        outcome
    }

    fn undo(&self, on: &Target, context: &mut Context) -> Outcome {
        let mut numbers = (1..=u8::MAX).take(self.len());
        Ok(numbers
            .try_for_each(|number| context.crowd.remove_layer_bulk(&[on.instance], number))?)
    }
}
