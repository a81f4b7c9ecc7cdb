//! Flat state machines: checking a description, and arranging it by state for running.

mod cycles;
mod parts;
mod runner;

use std::fmt;
use std::sync::Arc;

pub use parts::{State, Transition};
pub(crate) use runner::{Happening, Machines, Runner};

use super::play::OwnedPlay;
use super::{LayerKind, check_duration, check_range};
use crate::character::Baked;
use crate::support::error::ensure;
use crate::support::names;
use crate::support::wire::{self, crowd as record};
use crate::{Character, EventKind, Result};

const MAX_STATES: usize = 1024;
const MAX_TRANSITIONS: usize = 1024;
/// An instance keeps each in a bit.
const MAX_TRIGGERS: usize = 64;
pub(crate) const MAX_NUMBERS: usize = 8;

/// A flat animation state machine: what a layer plays, and when it goes on to something else. Any
/// number of instances share one. Cheap to clone.
///
/// It runs inside [`advance`](crate::Crowd::advance), and each transition fires at its exact time
/// within the step. Of several that are true at once, the first in the list wins.
///
/// ```
/// use cavalcade::{Affine, Crowd, Play, State, StateMachine, Transition};
///
/// let knight = cavalcade::load("data/rider.glb")?.bake()?;
/// let states = [
///     State::new("idle", Play::new(knight.clip("Idle")?).looping()),
///     State::new("wave", Play::new(knight.clip("Wave")?)),
/// ];
/// let transitions = [
///     Transition::on_trigger("greet").from("idle").to("wave"),
///     Transition::at_end().from("wave").to("idle"),
/// ];
/// let machine = StateMachine::new(&knight, states, transitions)?;
///
/// let mut crowd = Crowd::new();
/// let sentry = crowd.spawn(&knight, Affine::IDENTITY)?;
/// crowd.play_machine(sentry, &machine, 0.0)?;
/// crowd.trigger(sentry, "greet")?;
/// crowd.advance(0.5)?;
/// assert_eq!(crowd.state(sentry)?, Some(machine.state("wave")?));
/// crowd.advance(10.0)?;
/// assert_eq!(crowd.state(sentry)?, Some(machine.state("idle")?));
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[doc(alias("animator controller", "animation graph", "FSM"))]
#[derive(Clone)]
pub struct StateMachine(Arc<Shared>);

struct Shared {
    states: Box<[Node]>,
    edges: Box<[Edge]>,
    triggers: Vec<String>,
    numbers: Vec<String>,
    character: u64,
    /// The checksum of its character's fingerprint and its record.
    fingerprint: u64,
    record: Arc<record::StateMachine>,
}

/// A state, with the transitions that leave it.
struct Node {
    play: Option<OwnedPlay>,
    /// Indices into the edges, in order.
    exits: Vec<u16>,
    /// What those wait for, so that most steps need not look at each.
    triggers: u64,
    reads_numbers: bool,
    is_timed: bool,
}

/// A transition, with its names resolved.
struct Edge {
    condition: Condition,
    /// States, with their weights.
    targets: Vec<(usize, f64)>,
    fade: f64,
    keeps_phase: bool,
    can_restart: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Condition {
    End,
    Marker(EventKind),
    /// Its bit.
    Trigger(u64),
    Above(usize, f32),
    Below(usize, f32),
}

/// Where an instance keeps a parameter.
#[derive(Clone, Copy)]
pub(crate) enum Parameter {
    Trigger(u64),
    Number(usize),
}

impl StateMachine {
    /// Creates a machine that starts in the first of `states`. Its triggers and numbers are those
    /// that the transitions name.
    ///
    /// # Errors
    /// - `UnknownName` if a transition names a state or a marker that does not exist, or a marker that
    ///   one of the states which it leaves does not have.
    /// - `InvalidArgument` if there is no state, two have one name, a transition leads nowhere, one name is
    ///   both a trigger and a number, a number is out of range, or transitions can form a cycle that takes no time.
    /// - `WrongCharacter` if a clip or gait is another character's.
    /// - `LimitExceeded` for more than 1,024 states, 1,024 transitions, 64 triggers or 8 numbers.
    pub fn new<'a>(
        character: &Character,
        states: impl IntoIterator<Item = State<'a>>,
        transitions: impl IntoIterator<Item = Transition>,
    ) -> Result<Self> {
        let states = states.into_iter().map(|State { name, play }| {
            let play = play.map(|it| it.to_record(&character.0)).transpose();
            Ok(record::State { play: play.map_err(|it| it.about(in_state(&name)))?, name })
        });
        let states = states.collect::<Result<_>>()?;
        let transitions = transitions.into_iter().map(|it| it.0).collect();
        Self::from_record(character, Arc::new(record::StateMachine { states, transitions }))
    }

    /// Looks up the index of the state called `name`, which is its place in the list.
    ///
    /// # Errors
    /// `UnknownName` if there is no such state. The message lists the near matches.
    pub fn state(&self, name: &str) -> Result<usize> {
        find_state(&self.0.record, name)
    }

    /// The names of its states, in order.
    pub fn state_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.record.states.iter().map(|it| it.name.as_str())
    }

    pub(crate) fn from_record(
        character: &Character,
        record: Arc<record::StateMachine>,
    ) -> Result<Self> {
        let (states, transitions) = (record.states.len(), record.transitions.len());
        ensure!(states > 0, InvalidArgument, "a state machine needs at least one state");
        check_count(states, MAX_STATES, "states")?;
        check_count(transitions, MAX_TRANSITIONS, "transitions")?;
        let nodes =
            record.states.iter().enumerate().map(|(index, record::State { name, play })| {
                let is_first = find_state(&record, name)? == index;
                ensure!(is_first, InvalidArgument, "two states are called {name:?}");
                let play =
                    play.as_ref().map(|it| OwnedPlay::from_record(it, character)).transpose();
                let play = play.map_err(|cause| cause.about(in_state(name)))?;
                Ok(Node {
                    play,
                    exits: Vec::new(),
                    triggers: 0,
                    reads_numbers: false,
                    is_timed: false,
                })
            });
        let mut shared = Shared {
            states: nodes.collect::<Result<_>>()?,
            edges: Box::default(),
            triggers: Vec::new(),
            numbers: Vec::new(),
            character: character.fingerprint(),
            fingerprint: wire::checksum(&(character.fingerprint(), &*record)),
            record: record.clone(),
        };
        let edges = record.transitions.iter().zip(0..).map(|(transition, number)| {
            let edge = shared.add(transition, number, character);
            edge.map_err(|cause| cause.about(format_args!("transition {number}")))
        });
        shared.edges = edges.collect::<Result<_>>()?;
        cycles::check(&shared, &character.0)?;
        Ok(Self(Arc::new(shared)))
    }

    pub(crate) fn record(&self) -> (u64, Arc<record::StateMachine>) {
        (self.0.fingerprint, self.0.record.clone())
    }

    /// Whether a layer of this kind can play every state.
    pub(crate) fn check(&self, character: &Baked, layer: LayerKind) -> Result<()> {
        character.check_owns(self.0.character, "state machine")?;
        self.0.states.iter().zip(self.state_names()).try_for_each(|(node, name)| {
            let checked = node.play.as_ref().map_or(Ok(()), |it| it.get().check(character, layer));
            checked.map_err(|cause| cause.about(in_state(name)))
        })
    }

    #[inline]
    pub(crate) fn parameter(&self, name: &str) -> Result<Parameter> {
        let Shared { triggers, numbers, .. } = &*self.0;
        let all = numbers.iter().chain(triggers).map(String::as_str);
        let index = names::find("the state machine", "trigger or number", name, all)?;
        let bit = index.checked_sub(numbers.len());
        Ok(bit.map_or(Parameter::Number(index), |bit| Parameter::Trigger(1 << bit)))
    }
}

impl fmt::Debug for StateMachine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("StateMachine").field(&Vec::from_iter(self.state_names())).finish()
    }
}

impl Shared {
    /// Resolves a transition, and adds it to the exits of each state that it leaves.
    fn add(
        &mut self,
        transition: &record::Transition,
        number: u16,
        character: &Character,
    ) -> Result<Edge> {
        let &record::Transition { ref condition, ref from, ref to, fade, keeps_phase, can_restart } =
            transition;
        check_duration("fade", fade)?;
        ensure!(!to.is_empty(), InvalidArgument, "it leads to no state");
        check_count(to.len().max(from.len()), MAX_STATES, "states in a transition")?;
        let targets = to.iter().map(|(name, weight)| {
            check_range("weight", *weight, f32::MIN_POSITIVE.into(), f32::MAX.into())?;
            Ok((find_state(&self.record, name)?, *weight))
        });
        let edge = Edge {
            targets: targets.collect::<Result<_>>()?,
            condition: self.resolve(condition, character)?,
            fade,
            keeps_phase,
            can_restart: can_restart || !from.is_empty(),
        };

        let can_fire = |node: &Node| match edge.condition {
            Condition::Marker(marker) => {
                node.play.as_ref().is_some_and(|it| it.reaches(marker, &character.0))
            }
            _ => true,
        };
        let sources: Vec<_> = match from.is_empty() {
            true => (0..self.states.len()).filter(|&it| can_fire(&self.states[it])).collect(),
            false => from.iter().map(|it| find_state(&self.record, it)).collect::<Result<_>>()?,
        };
        for source in sources {
            let (node, name) = (&mut self.states[source], &self.record.states[source].name);
            if let record::Condition::Marker(marker) = condition {
                ensure!(can_fire(node), UnknownName, "state {name:?} has no marker {marker:?}");
            }
            match edge.condition {
                Condition::Trigger(bit) => node.triggers |= bit,
                _ if edge.targets_from(source).is_empty() => continue,
                Condition::End | Condition::Marker(_) => node.is_timed = true,
                Condition::Above(..) | Condition::Below(..) => node.reads_numbers = true,
            }
            node.exits.push(number);
        }
        Ok(edge)
    }

    fn resolve(&mut self, it: &record::Condition, character: &Character) -> Result<Condition> {
        let Self { triggers, numbers, .. } = self;
        let mut number = |name, threshold: f32| {
            ensure!(threshold.is_finite(), InvalidArgument, "the threshold is {threshold}");
            add_parameter(name, numbers, triggers, (MAX_NUMBERS, "numbers"))
        };
        Ok(match *it {
            record::Condition::End => Condition::End,
            record::Condition::Marker(ref name) => {
                Condition::Marker(EventKind::Marker(character.marker(name)?))
            }
            record::Condition::Above(ref name, at) => Condition::Above(number(name, at)?, at),
            record::Condition::Below(ref name, at) => Condition::Below(number(name, at)?, at),
            record::Condition::Trigger(ref name) => {
                let bit = add_parameter(name, triggers, numbers, (MAX_TRIGGERS, "triggers"))?;
                Condition::Trigger(1 << bit)
            }
        })
    }

    #[inline(always)]
    fn exits(&self, state: usize) -> impl Iterator<Item = &Edge> {
        self.states[state].exits.iter().map(|&edge| &self.edges[usize::from(edge)])
    }
}

impl Edge {
    fn targets_from(&self, state: usize) -> &[(usize, f64)] {
        let is_there = !self.can_restart && self.targets.iter().any(|it| it.0 == state);
        if is_there { &[] } else { &self.targets }
    }
}

/// The index of a name among those of its own kind, to which it is added if it is new.
fn add_parameter(
    name: &String,
    own: &mut Vec<String>,
    others: &[String],
    (max, noun): (usize, &str),
) -> Result<usize> {
    ensure!(!others.contains(name), InvalidArgument, "{name:?} is both a trigger and a number");
    let index = own.iter().position(|it| it == name).unwrap_or(own.len());
    own.extend((index == own.len()).then(|| name.clone()));
    check_count(own.len(), max, noun).map(|()| index)
}

fn check_count(count: usize, max: usize, noun: &str) -> Result<()> {
    ensure!(count <= max, LimitExceeded, "a state machine has at most {max} {noun}");
    Ok(())
}

fn find_state(record: &record::StateMachine, name: &str) -> Result<usize> {
    names::find("the state machine", "state", name, record.states.iter().map(|it| it.name.as_str()))
}

fn in_state(name: &str) -> String {
    format!("state {name:?}")
}
