//! State machines, and the triggers and numbers that drive them.

use std::collections::BTreeMap;

use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use cavalcade::{Character, Crowd, ErrorKind, Instance, StateMachine};

use super::{Applied, Layers, Outcome, Plays, cached};
use crate::failures::{Failures, Logged};
use crate::members::Member;
use crate::{FigureCrowd, Label};

type Build = Box<dyn Fn(&Character) -> cavalcade::Result<StateMachine> + Send + Sync>;

/// The game's [`StateMachine`]s, by the names that [`Plays::machine`] takes. Each is built once for
/// each character that plays it.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::cavalcade::{Play, State, StateMachine, Transition};
/// # use bevy_cavalcade::{Figure, MachineInputs, Machines, Plays};
/// fn spawn(mut commands: Commands, assets: Res<AssetServer>, mut machines: ResMut<Machines>) {
///     machines.add("sentry", |knight| {
///         let idle = State::new("idle", Play::new(knight.clip("Idle")?).looping());
///         let wave = State::new("wave", Play::new(knight.clip("Wave")?));
///         let transitions =
///             [Transition::on_trigger("greet").to("wave"), Transition::at_end().from("wave").to("idle")];
///         StateMachine::new(knight, [idle, wave], transitions)
///     });
///     commands.spawn((Figure(assets.load("rider.glb")), Plays::machine("sentry"), MachineInputs::default()));
/// }
/// # App::new().add_systems(Startup, spawn);
/// ```
#[derive(Resource, Default)]
pub struct Machines(BTreeMap<Label, (Build, HashMap<u64, StateMachine>)>);

impl Machines {
    /// Adds a machine. If the name is taken, figures that are running the former machine go on with it.
    pub fn add(
        &mut self,
        name: impl Into<Label>,
        build: impl Fn(&Character) -> cavalcade::Result<StateMachine> + Send + Sync + 'static,
    ) -> &mut Self {
        self.0.insert(name.into(), (Box::new(build), HashMap::new()));
        self
    }

    pub(super) fn get(&mut self, name: &str, character: &Character) -> Outcome<&StateMachine> {
        if !self.0.contains_key(name) {
            return Err(format!("there is no machine {name:?} in {self:?}").into());
        }
        let (build, built) = self.0.get_mut(name).expect("it is there");
        Ok(cached(built.entry(character.fingerprint()), || build(character))?)
    }

    /// So that the machines of a character that has been unloaded do not pile up.
    pub(crate) fn forget_built(&mut self) {
        self.0.values_mut().for_each(|(_, built)| built.clear());
    }
}

impl std::fmt::Debug for Machines {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Machines").field(&self.0.keys()).finish()
    }
}

/// The numbers and triggers of a figure's state machines. Each goes to every layer whose machine has
/// that name. If the figure has machines and none has the name, an error is logged.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::MachineInputs;
/// fn wound(mut soldiers: Query<&mut MachineInputs>) {
///     for mut inputs in &mut soldiers {
///         inputs.set("health", 0.4).trigger("hit");
///     }
/// }
/// # App::new().add_systems(Update, wound);
/// ```
#[derive(Component, Reflect, Clone, Debug, Default, PartialEq)]
#[reflect(Component, Clone, Debug, Default, PartialEq)]
pub struct MachineInputs {
    numbers: BTreeMap<Label, f32>,
    /// Those that the crowd has yet to get.
    triggers: Vec<Label>,
}

impl MachineInputs {
    /// Sets a number. A machine that is started later gets it too.
    pub fn set(&mut self, number: impl Into<Label>, value: f32) -> &mut Self {
        self.numbers.insert(number.into(), value);
        self
    }

    /// The value that a number was last [`set`](Self::set) to.
    pub fn get(&self, number: &str) -> Option<f32> {
        self.numbers.get(number).copied()
    }

    /// Sets a trigger, which the machine keeps until a transition uses it up.
    pub fn trigger(&mut self, trigger: impl Into<Label>) -> &mut Self {
        self.triggers.push(trigger.into());
        self
    }
}

type MayHaveRestarted = Or<(Changed<Applied<Plays>>, Changed<Applied<Layers>>, Changed<Member>)>;

pub(super) fn feed(
    mut crowd: ResMut<FigureCrowd>,
    mut figures: Query<
        (Entity, &Member, &mut MachineInputs),
        Or<(Changed<MachineInputs>, MayHaveRestarted)>,
    >,
    mut logged: Local<Logged>,
) {
    let mut failures = Failures::to("drive its state machines").unless_in(&mut logged);
    for (entity, member, mut inputs) in &mut figures {
        let MachineInputs { numbers, triggers } = inputs.bypass_change_detection();
        for (name, &value) in numbers.iter().chain(triggers.iter().map(|name| (name, &1.0))) {
            failures.note(entity, set_on_any_layer(&mut crowd, member.0, name, value));
        }
        triggers.clear();
    }
}

fn set_on_any_layer(
    crowd: &mut Crowd,
    on: Instance,
    name: &str,
    value: f32,
) -> cavalcade::Result<()> {
    let mut outcome = None;
    for layer in crowd.layers(on)?.chain([on.into()]) {
        if crowd.machine(layer)?.is_some() {
            let own = crowd.set_parameter(layer, name, value);
            let is_known = |it: &cavalcade::Result<()>| {
                it.as_ref().err().is_none_or(|it| it.kind() != ErrorKind::UnknownName)
            };
            outcome = outcome.filter(is_known).or(Some(own));
        }
    }
    outcome.unwrap_or(Ok(()))
}
