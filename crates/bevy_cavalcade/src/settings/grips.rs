//! Two-bone IK: hands and feet that hold something.

use bevy::ecs::entity::MapEntities;
use bevy::prelude::*;
use cavalcade::{Limb, Reach};

use super::{Applied, Context, Outcome, Setting, Target};
use crate::Label;

/// What a figure's limbs hold. This is the component form of [`reach`](cavalcade::Crowd::reach). A
/// limb lets go when its grip is taken out of the list.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::{Figure, Grip, Grips, MountedOn};
/// fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
///     let knight = commands.spawn(Figure(assets.load("rider.glb"))).id();
///     let lance = (Figure(assets.load("lance.glb")), MountedOn::new(knight, "Hand.R"));
///     let lance = commands.spawn(lance).id();
///     commands.entity(knight).insert(Grips(vec![Grip::on("Hand.L", lance, "Grip", Vec3::Y * 0.3)]));
/// }
/// # App::new().add_systems(Startup, spawn);
/// ```
#[derive(Component, Reflect, Deref, DerefMut, Clone, Debug, Default, PartialEq)]
#[reflect(Component, Clone, Debug, Default, PartialEq)]
pub struct Grips(#[entities] pub Vec<Grip>);

/// One of a figure's [`Grips`], which has an example. This is the component form of [`Reach`].
#[derive(Reflect, MapEntities, Clone, Debug, PartialEq)]
#[reflect(Clone, Debug, PartialEq)]
#[must_use]
pub struct Grip {
    /// In the space of the bone that is held, or else in the world.
    pub point: Vec3,
    /// The rotation of the hand or foot, in the same space. With `None` it turns as it is animated.
    pub rotation: Option<Quat>,
    /// From 0 to 1. The default is 1.
    pub weight: f64,
    tip: Label,
    #[entities]
    host: Option<Entity>,
    bone: Label,
    fade: f64,
}

impl Grip {
    /// Has the limb that ends in the bone `tip` reach for a point in the world.
    pub fn at(tip: impl Into<Label>, point: Vec3) -> Self {
        let (tip, bone) = (tip.into(), Label::default());
        Self { point, rotation: None, weight: 1.0, tip, host: None, bone, fade: 0.0 }
    }

    /// Has it hold a point on a bone of `host`, which is the figure's mount, a prop that it carries, or
    /// itself. The grip starts once both have loaded, and ends if they part. See [`Reach::pinned`].
    pub fn on(tip: impl Into<Label>, host: Entity, bone: impl Into<Label>, point: Vec3) -> Self {
        Self { host: Some(host), bone: bone.into(), ..Self::at(tip, point) }
    }

    /// Also turns the hand or foot.
    pub fn rotation(self, rotation: Quat) -> Self {
        Self { rotation: Some(rotation), ..self }
    }

    /// Sets the seconds over which the limb takes hold, and later lets go. The default is 0.
    pub fn fade(self, seconds: f64) -> Self {
        Self { fade: seconds, ..self }
    }

    fn limb(&self, on: &Target, context: &mut Context) -> cavalcade::Result<Limb> {
        let tip = on.character.bone(&self.tip)?;
        context
            .cache
            .limbs
            .entry(tip)
            .or_insert_with(|| Limb::ending_in(&on.character, tip))
            .clone()
    }

    fn take_hold(&self, on: &Target, context: &mut Context) -> Outcome {
        let limb = self.limb(on, context)?;
        let reach = match self.host.map(|host| context.instance_of(host)).transpose()? {
            None => Reach::to(self.point.into()),
            Some(None) => return Ok(context.crowd.let_go(on.instance, &limb)?),
            Some(Some(host)) => {
                let bone = context.crowd.character(host)?.bone(&self.bone)?;
                Reach::pinned(host, bone, self.point.into())
            }
        };
        let reach = self.rotation.map_or(reach, |rotation| reach.rotation(rotation.into()));
        let reach = reach.weight(self.weight).fade(on.fade(self.fade));
        Ok(context.crowd.reach(on.instance, &limb, reach)?)
    }

    fn let_go(&self, on: &Target, context: &mut Context) {
        // What fails here failed as it took hold, and was logged then.
        let limb = self.limb(on, context);
        let _ = limb.and_then(|limb| context.crowd.let_go_over(on.instance, &limb, self.fade));
    }
}

impl Setting for Grips {
    const ACTION: &str = "grip";

    fn apply(&self, old: Option<&Applied<Self>>, on: &Target, context: &mut Context) -> Outcome {
        let former = old.iter().flat_map(|it| it.value.iter());
        for grip in former.filter(|old| self.iter().all(|new| new.tip != old.tip)) {
            grip.let_go(on, context);
        }
        let mut outcome = Ok(());
        for grip in self.iter() {
            outcome = outcome.and(grip.take_hold(on, context));
        }
        outcome
    }

    fn undo(&self, on: &Target, context: &mut Context) -> Outcome {
        self.iter().for_each(|grip| grip.let_go(on, context));
        Ok(())
    }
}
