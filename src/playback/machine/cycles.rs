//! Refusing a machine that could go round and round while no time passes.
//!
//! A trigger is used up, so it breaks any cycle. A cycle of thresholds counts only if some values
//! of the numbers pass them all.

use super::{Condition, Edge, MAX_NUMBERS, Shared};
use crate::Result;
use crate::character::Baked;
use crate::playback::play::OwnedPlay;
use crate::playback::{Clock, LoopMode, PlaybackContext, PlayerTraits};
use crate::support::error::{ensure, error};
use crate::support::store::Table;

/// A state that lasts fewer seconds than this takes no time.
const MIN_STAY: f64 = 1e-6;
/// The search can take exponential time, which real machines come nowhere near.
const MAX_STEPS: usize = 1 << 18;

/// For each number, the open interval in which it passes every threshold so far.
type Intervals = [[f32; 2]; MAX_NUMBERS];

pub(super) fn check(machine: &Shared, character: &Baked) -> Result<()> {
    let mut search = Search { machine, exits: Vec::new(), path: Vec::new(), steps: 0 };
    for state in 0..machine.states.len() {
        let mut exits = Vec::new();
        for edge in instant_exits(machine, state, character) {
            exits.extend(
                edge.targets_from(state).iter().map(|&(target, _)| (target, edge.condition)),
            );
            search.spend(edge.targets.len())?;
        }
        search.exits.push(exits);
    }
    search.prune_dead_ends();
    let unbounded = [[f32::NEG_INFINITY, f32::INFINITY]; MAX_NUMBERS];
    (0..machine.states.len()).try_for_each(|start| search.visit(start, unbounded))
}

/// The transitions that can leave a state at the moment when it is entered, triggers aside.
fn instant_exits<'a>(machine: &'a Shared, state: usize, character: &Baked) -> Vec<&'a Edge> {
    let (play, mut gaits) = (machine.states[state].play.as_ref(), Table::default());
    let clock = play.map_or(Clock::at_rest(character), |it| {
        it.get().request(1.0, character, PlayerTraits::PLAIN, |it| it.intern(&mut gaits)).clock
    });
    let context = PlaybackContext::new(character, &gaits);
    let plays_once = play.is_some_and(|it| it.get().get_loop_mode() == LoopMode::Once);
    let starts_at_its_end = |edge: &Edge, &(target, _): &(usize, f64)| {
        machine.states[target].play.as_ref().map(OwnedPlay::get).is_some_and(|next| {
            let turns_back = next.get_speed() * clock.speed() < 0.0;
            (edge.keeps_phase || next.is_in_phase()) && plays_once != turns_back
        })
    };
    let is_instant = |edge: &&Edge| match edge.condition {
        Condition::Trigger(_) => false,
        Condition::Above(..) | Condition::Below(..) => true,
        Condition::End if edge.targets.iter().any(|it| starts_at_its_end(edge, it)) => true,
        timed => timed.seconds_until(&clock, context, MIN_STAY).is_some(),
    };
    machine.exits(state).filter(is_instant).collect()
}

struct Search<'a> {
    machine: &'a Shared,
    /// For each state, where it can go at once, and on what condition.
    exits: Vec<Vec<(usize, Condition)>>,
    path: Vec<usize>,
    steps: usize,
}

impl Search<'_> {
    fn spend(&mut self, steps: usize) -> Result<()> {
        self.steps += steps;
        ensure!(
            self.steps <= MAX_STEPS,
            LimitExceeded,
            "the state machine has too many transitions on numbers to check them for cycles"
        );
        Ok(())
    }

    /// Removes the exits that lead to no cycle, whatever their conditions.
    fn prune_dead_ends(&mut self) {
        loop {
            let is_end = Vec::from_iter(self.exits.iter().map(Vec::is_empty));
            self.exits.iter_mut().for_each(|exits| exits.retain(|it| !is_end[it.0]));
            if self.exits.iter().map(Vec::is_empty).eq(is_end) {
                return;
            }
        }
    }

    /// Each cycle is found from its first state, so the path goes only through later ones.
    fn visit(&mut self, state: usize, intervals: Intervals) -> Result<()> {
        if self.path.first() == Some(&state) {
            let name = |it: &usize| format!("{:?}", self.machine.record.states[*it].name);
            let cycle = Vec::from_iter(self.path.iter().chain([&state]).map(name)).join(" to ");
            return Err(error!(InvalidArgument, "the transitions from {cycle} can take no time"));
        }
        if self.path.first() > Some(&state) || self.path.contains(&state) {
            return Ok(());
        }
        self.spend(self.exits[state].len())?;
        self.path.push(state);
        for exit in 0..self.exits[state].len() {
            let ((target, condition), mut narrowed) = (self.exits[state][exit], intervals);
            match condition {
                Condition::Above(number, at) => narrowed[number][0] = at.max(narrowed[number][0]),
                Condition::Below(number, at) => narrowed[number][1] = at.min(narrowed[number][1]),
                _ => {}
            }
            if narrowed.iter().all(|[low, high]| low < high) {
                self.visit(target, narrowed)?;
            }
        }
        self.path.pop();
        Ok(())
    }
}
