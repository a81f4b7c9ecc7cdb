//! Starting state machines, setting their parameters, and taking the steps in which they change state.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::bulk::check_lengths;
use super::feature::MachineRecords;
use super::playback::PlayerId;
use super::{Crowd, Instance, LayerId};
use crate::playback::{Happening, Parameter, Runner, check_duration};
use crate::support::error::{ensure, error};
use crate::support::store::Index;
use crate::{Result, StateMachine};

/// Transitions are stored for their events, so their number in a step bounds its memory.
const MAX_REPORTED: usize = 1 << 18;
const MIN_REPORTED_FOR_EACH: usize = 32;

/// # State machines
///
/// A method that takes a layer also takes an [`Instance`], which means its base layer. Besides the
/// errors that it lists, each fails with `StaleInstance` if the instance has been despawned, and
/// with `InvalidArgument` if the layer has not been [set](Self::set_layer).
impl Crowd {
    /// Cross-fades over `seconds` to the first state of a machine, which then decides what the layer
    /// plays. Its numbers start at 0.
    ///
    /// The machine runs until the layer is told to play something else, or to stop. Meanwhile
    /// [`set_speed`](Self::set_speed), [`seek`](Self::seek), [`set_pace`](Self::set_pace) and
    /// [`walk_to`](Self::walk_to) act on the state that it is in. A negative step fires no
    /// transition.
    ///
    /// Two limits bound the cost of a huge step. After 16,384 transitions, a layer's state holds until
    /// the step ends. A layer's [events](Self::events) stop after 262,144 transitions divided by the
    /// number of instances, or after 32 if that is more.
    ///
    /// # Errors
    /// `WrongCharacter` if the machine is another character's. `InvalidArgument` if `seconds` is out of
    /// range, or the layer cannot [`play`](Self::play) one of the states.
    pub fn play_machine(
        &mut self,
        layer: impl Into<LayerId>,
        machine: &StateMachine,
        seconds: f64,
    ) -> Result<()> {
        let layer = layer.into();
        let id = self.check_machine(layer, machine, seconds)?;
        self.keep_events(id.owner);
        // Each layer makes choices of its own.
        let seed = xxh3_64_with_seed(&[layer.number], self.seed_at(id.owner));
        let stride = self.player_traits(id.owner, id.upper.is_none()).stride;
        let (players, player, character) = self.player_mut(id);
        players.start_machine(player, character, machine, (seed, stride), seconds);
        Ok(())
    }

    /// [`play_machine`](Self::play_machine) for the same layer of each instance, as a
    /// [bulk call](Self#bulk-calls).
    pub fn play_machine_bulk(
        &mut self,
        instances: &[Instance],
        layer: u8,
        machine: &StateMachine,
        seconds: f64,
    ) -> Result<()> {
        self.check_then_change(
            instances,
            |crowd, it, _| crowd.check_machine(it.layer(layer), machine, seconds),
            |crowd, it, _| crowd.play_machine(it.layer(layer), machine, seconds),
        )
    }

    fn check_machine(&self, layer: LayerId, it: &StateMachine, seconds: f64) -> Result<PlayerId> {
        let id = self.resolve_player(layer)?;
        check_duration("fade", seconds)?;
        it.check(self.registry.baked(id.owner), self.layer_kind(id)).map(|()| id)
    }

    /// Sets a trigger of a layer's machine. It stays set until a transition uses it up, which is at
    /// the start of the next step if the present state has one. This is
    /// [`set_parameter`](Self::set_parameter) with a value of 1.
    ///
    /// # Errors
    /// Those of `set_parameter`.
    pub fn trigger(&mut self, layer: impl Into<LayerId>, name: &str) -> Result<()> {
        self.set_parameter(layer, name, 1.0)
    }

    /// Sets a number of a layer's machine, or a trigger, which a value of 0 clears.
    ///
    /// # Errors
    /// `UnknownName` if no transition of the machine has that name. `InvalidArgument` if the layer
    /// has no machine, or the value is not finite.
    pub fn set_parameter(
        &mut self,
        layer: impl Into<LayerId>,
        name: &str,
        value: f32,
    ) -> Result<()> {
        let (id, parameter) = self.check_parameter(layer.into(), name, value)?;
        let (players, player, _) = self.player_mut(id);
        players.set_parameter(player, parameter, value);
        Ok(())
    }

    /// [`set_parameter`](Self::set_parameter) for the same layer of each instance, as a
    /// [bulk call](Self#bulk-calls).
    pub fn set_parameter_bulk(
        &mut self,
        instances: &[Instance],
        layer: u8,
        name: &str,
        values: &[f32],
    ) -> Result<()> {
        check_lengths(instances, values, "values")?;
        self.check_then_change(
            instances,
            |crowd, it, entry| crowd.check_parameter(it.layer(layer), name, values[entry]),
            |crowd, it, entry| crowd.set_parameter(it.layer(layer), name, values[entry]),
        )
    }

    #[inline]
    fn check_parameter(
        &self,
        layer: LayerId,
        name: &str,
        value: f32,
    ) -> Result<(PlayerId, Parameter)> {
        ensure!(value.is_finite(), InvalidArgument, "the value of {name:?} is {value}");
        let (id, _, parameter) = self.find_parameter(layer, name)?;
        Ok((id, parameter))
    }

    #[inline]
    fn find_parameter(&self, layer: LayerId, name: &str) -> Result<(PlayerId, &Runner, Parameter)> {
        let (id, LayerId { instance, number }) = (self.resolve_player(layer)?, layer);
        let (machines, runner) = self.player(id).1.runner().ok_or_else(|| {
            error!(InvalidArgument, "layer {number} of {instance:?} has no state machine")
        })?;
        Ok((id, runner, machines.machine_of(runner).parameter(name)?))
    }

    /// A number of a layer's machine, or a trigger as 1 or 0.
    ///
    /// # Errors
    /// Those of [`set_parameter`](Self::set_parameter).
    pub fn parameter(&self, layer: impl Into<LayerId>, name: &str) -> Result<f32> {
        self.find_parameter(layer.into(), name).map(|(_, runner, parameter)| runner.get(parameter))
    }

    /// The machine that a layer runs, if it has one.
    pub fn machine(&self, layer: impl Into<LayerId>) -> Result<Option<&StateMachine>> {
        let (_, context) = self.player(self.resolve_player(layer.into())?);
        Ok(context.runner().map(|(machines, runner)| machines.machine_of(runner)))
    }

    /// The [index](StateMachine::state) of the state that a layer's machine last entered, if it has a machine.
    pub fn state(&self, layer: impl Into<LayerId>) -> Result<Option<usize>> {
        let (_, context) = self.player(self.resolve_player(layer.into())?);
        Ok(context.runner().map(|(_, runner)| runner.state()))
    }

    /// Every machine that is in use, by its fingerprint.
    pub(super) fn machine_records(&self) -> MachineRecords {
        let all = [&self.features.base.players, &self.features.layers.players];
        let machines = all.into_iter().flat_map(|it| it.machines().all());
        machines.map(|(machine, _)| machine.record()).collect()
    }

    /// The same for one instance's layers.
    pub(super) fn machine_records_of(&self, index: Index) -> MachineRecords {
        let runners = self.players_of(index).filter_map(|(_, _, context)| context.runner());
        runners.map(|(machines, runner)| machines.machine_of(runner).record()).collect()
    }

    /// Takes the step for the layers that `advance` left out, since their machines change state in it.
    pub(super) fn run_machines(&mut self) {
        let mut next = 0;
        while let Some(index) = self.features.base.players.next_due(next) {
            self.run_machines_of(index);
            next = index.get() + 1;
        }
        next = 0;
        while let Some(player) = self.features.layers.players.next_due(next) {
            self.run_machines_of(self.features.layers.owner(player));
            next = player.get() + 1;
        }
    }

    fn run_machines_of(&mut self, index: Index) {
        let (character, mut happenings) =
            (self.registry.baked(index), std::mem::take(&mut self.happenings.0));
        happenings.clear();
        let max_reported = (MAX_REPORTED / self.len()).max(MIN_REPORTED_FOR_EACH);
        let (mut last_layer, mut reported) = (0, 0);
        let mut report = |layer: u8, happening| {
            reported =
                if std::mem::replace(&mut last_layer, layer) == layer { reported } else { 0 };
            reported += usize::from(matches!(happening, Happening::Change { is_entry: false, .. }));
            happenings.extend((reported <= max_reported).then_some((layer, happening)));
        };
        self.features.base.players.run_machine::<true>(index, character, |it| report(0, it));
        self.features.layers.run_machines(index, character, report);
        self.keep_happenings(index, &happenings);
        self.happenings.0 = happenings;
    }
}
