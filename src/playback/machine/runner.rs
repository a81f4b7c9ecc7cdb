//! Running a state machine on one layer.
//!
//! A step in which a transition fires is cut into segments, with a request to the layer's mixer
//! between each two. So it ends just as if the host had stepped to each transition and faded there.

use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::{Condition, Edge, MAX_NUMBERS, Parameter, Shared, StateMachine};
use crate::Result;
use crate::character::Baked;
use crate::playback::mixer::OVERRUN;
use crate::playback::{
    Clock, EventKind, Gait, INSTANT, LayerPlayback, Mixer, PlaybackContext, PlayerTraits,
    TrackRequest, TrackRun, check_stride, random_fraction,
};
use crate::support::error::ensure;
use crate::support::math::{Planar, all_finite};
use crate::support::store::{Index, Sparse, Table, clone_reusing_memory, fingerprint_key};
use crate::support::wire::{check_index, crowd as record};

/// This bounds the cost of a huge step. After so many, the state holds until the step ends.
const MAX_TRANSITIONS_PER_STEP: usize = 16_384;
/// A gait may not have a marker at its present pace, and a huge step has any number of others.
const MAX_EVENTS_SEARCHED: usize = 4096;
/// Two clips' markers that are this near, in seconds or in cycles, differ only by rounding.
const SAME_MARKER: f64 = 1e-6;

/// The machines of many players.
#[derive(Debug, Default)]
pub(crate) struct Machines {
    runners: Sparse<Option<Runner>>,
    installed: Table<Installed>,
}

clone_reusing_memory!(Machines { runners, installed });

/// A machine whose gaits are in the players' table, so that entering a state need change nothing.
#[derive(Clone, Debug)]
struct Installed {
    machine: StateMachine,
    /// One for each state.
    clocks: Arc<[Clock]>,
}

/// One layer's place in a machine.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Runner {
    pub machine: Index,
    state: u16,
    /// Entering its first state has yet to be reported.
    is_new: bool,
    pub stride: f32,
    triggers: u64,
    /// Each draw replaces it by its hash.
    random: u64,
    numbers: [f32; MAX_NUMBERS],
}

/// What a layer's events come from.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Happening {
    Run(TrackRun),
    /// A machine entered or left a state that plays `clip`, this far into the step.
    Change {
        state: u16,
        is_entry: bool,
        clip: u32,
        time: f64,
    },
}

impl Machines {
    #[inline(always)]
    pub fn get(&self, player: Index) -> Option<&Runner> {
        self.runners.get(player)?.as_ref()
    }

    pub fn get_mut(&mut self, player: Index) -> Option<&mut Runner> {
        self.runners.as_mut_slice().get_mut(player.get())?.as_mut()
    }

    pub fn machine_of(&self, runner: &Runner) -> &StateMachine {
        &self.installed[runner.machine].machine
    }

    /// Whether a player has a machine with a gait in any of its states.
    pub fn has_gait(&self, player: Index) -> bool {
        self.get(player).is_some_and(|it| self.clocks_of(it).iter().any(|it| it.gait().is_some()))
    }

    /// A clock for each state of a runner's machine.
    pub fn clocks_of(&self, runner: &Runner) -> &[Clock] {
        &self.installed[runner.machine].clocks
    }

    pub fn all(&self) -> impl Iterator<Item = (&StateMachine, &[Clock])> {
        self.installed.items().map(|it| (&it.machine, &*it.clocks))
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.installed.len() == 0
    }

    /// Puts a player that has no machine in the first state of one, and returns what that plays.
    pub fn start(
        &mut self,
        player: Index,
        machine: &StateMachine,
        (character, gaits): (&Baked, &mut Table<Gait>),
        (seed, stride): (u64, f32),
    ) -> TrackRequest {
        let mut runner = Runner {
            machine: self.install(machine, character, gaits),
            state: 0,
            is_new: true,
            stride,
            triggers: 0,
            random: seed,
            numbers: [0.0; MAX_NUMBERS],
        };
        let request = runner.request(&self.installed[runner.machine], character);
        *self.runners.entry(player) = Some(runner);
        request
    }

    pub fn stop(&mut self, player: Index) {
        if let Some(&Runner { machine, .. }) = self.get(player) {
            self.installed.release(machine);
            self.runners.reset(player);
        }
    }

    fn install(&mut self, it: &StateMachine, character: &Baked, gaits: &mut Table<Gait>) -> Index {
        self.installed.acquire(fingerprint_key(it.0.fingerprint), |_| {
            let clocks = it.0.states.iter().map(|state| match &state.play {
                Some(play) => {
                    let intern = |gait: &Gait| gait.intern(gaits);
                    play.get().request(1.0, character, PlayerTraits::PLAIN, intern).clock
                }
                None => Clock::at_rest(character),
            });
            Installed { machine: it.clone(), clocks: clocks.collect() }
        })
    }

    pub fn save(&self, player: Index) -> Option<record::Runner> {
        let runner @ &Runner { state, is_new, stride, triggers, random, numbers, machine: _ } =
            self.get(player)?;
        let machine = self.machine_of(runner).0.fingerprint.to_le_bytes();
        Some(record::Runner { machine, state, is_new, stride, triggers, random, numbers })
    }

    /// The player has no machine yet.
    pub fn load(
        &mut self,
        player: Index,
        (record, machine): (&record::Runner, &StateMachine),
        (character, gaits): (&Baked, &mut Table<Gait>),
    ) -> Result<()> {
        let &record::Runner { state, is_new, stride, triggers, random, numbers, machine: _ } =
            record;
        check_index("state", state.into(), machine.0.states.len())?;
        check_stride(stride.into())?;
        ensure!(all_finite(&numbers), Malformed, "a state machine's number is not finite");
        let machine = self.install(machine, character, gaits);
        *self.runners.entry(player) =
            Some(Runner { machine, state, is_new, stride, triggers, random, numbers });
        Ok(())
    }
}

impl Runner {
    pub fn state(&self) -> usize {
        self.state.into()
    }

    pub fn get(&self, parameter: Parameter) -> f32 {
        match parameter {
            Parameter::Trigger(bit) => (self.triggers & bit != 0).into(),
            Parameter::Number(number) => self.numbers[number],
        }
    }

    pub fn set(&mut self, parameter: Parameter, value: f32) {
        match parameter {
            Parameter::Trigger(bit) if value == 0.0 => self.triggers &= !bit,
            Parameter::Trigger(bit) => self.triggers |= bit,
            Parameter::Number(number) => self.numbers[number] = value,
        }
    }

    /// Whether its state has a transition at a marker or at its end.
    pub fn is_timed(&self, machines: &Machines) -> bool {
        machines.machine_of(self).0.states[self.state()].is_timed
    }

    /// Whether the next `seconds` must be [run](Self::run) here, because something happens in them.
    #[inline(always)]
    pub fn is_due(
        &self,
        machines: &Machines,
        playback: LayerPlayback<'_>,
        context: PlaybackContext<'_>,
        seconds: f64,
    ) -> bool {
        let machine = &*machines.machine_of(self).0;
        let state = &machine.states[self.state()];
        let may_be_time = || {
            let clock = playback.newest_clock();
            clock.is_none_or(|it| it.may_reach_event(seconds, context.gaits, || context.character))
        };
        let may_fire = self.triggers & state.triggers != 0
            || state.reads_numbers && machine.exits(self.state()).any(|it| self.passes(it))
            || state.is_timed && may_be_time();
        seconds >= 0.0
            && (self.is_new || may_fire && self.next(machine, playback, context, seconds).is_some())
    }

    /// Advances the machine and its `mixer`. Adds to `travel`, if root motion is wanted.
    pub fn run(
        &mut self,
        machines: &Machines,
        (mixer, mut travel): (&mut Mixer, Option<&mut Planar>),
        context: PlaybackContext<'_>,
        seconds: f64,
        mut report: impl FnMut(Happening),
    ) {
        let installed = &machines.installed[self.machine];
        let change = |state: u16, is_entry, time| {
            let clip = installed.clocks[usize::from(state)].reachable_clips(context.gaits)[0];
            Happening::Change { state, is_entry, clip, time }
        };
        let mut segment = |mixer: &mut Mixer, start, length, report: &mut dyn FnMut(Happening)| {
            if let Some(travel) = &mut travel {
                **travel = **travel * mixer.travel(context, length);
            }
            if mixer.advance(context, length) {
                let runs = LayerPlayback::Full(mixer).runs(length);
                runs.for_each(|run| report(Happening::Run(run.delayed(start))));
            }
        };
        if std::mem::take(&mut self.is_new) {
            report(change(self.state, true, 0.0));
        }
        let mut elapsed = 0.0_f64;
        for _ in 0..MAX_TRANSITIONS_PER_STEP {
            let (playback, left) = (LayerPlayback::Full(mixer), seconds - elapsed);
            let Some((wait, edge)) = self.next(&installed.machine.0, playback, context, left)
            else {
                break;
            };
            // The old tracks run a little past the marker or the end, so that it is sure to fire.
            if edge.is_none_or(|it| it.condition.is_timed()) {
                segment(mixer, elapsed, wait + OVERRUN, &mut report);
            }
            elapsed = (elapsed + wait).min(seconds);
            let Some((edge, target)) = edge.and_then(|it| Some((it, self.choose(it)?))) else {
                continue;
            };
            report(change(self.state, false, elapsed));
            report(change(target, true, elapsed));
            self.state = target;
            let mut request = self.request(installed, context.character);
            request.keeps_phase |= edge.keeps_phase;
            let old = LayerPlayback::Full(mixer).newest_clock().filter(|_| request.keeps_phase);
            let phase =
                old.map_or(0.0, |it| edge.condition.phase_after(&it, request.clock, context));
            mixer.request_from_phase(context.character, &[request], edge.fade, phase);
        }
        segment(mixer, elapsed, seconds - elapsed, &mut report);
    }

    /// The first transition within `seconds`, and the time until it. If the state's play is waiting for
    /// room in the layer, this may instead be the time until it starts.
    #[inline(never)]
    fn next<'a>(
        &self,
        machine: &'a Shared,
        playback: LayerPlayback<'_>,
        context: PlaybackContext<'_>,
        seconds: f64,
    ) -> Option<(f64, Option<&'a Edge>)> {
        let clock = playback.newest_clock();
        let starts = clock.is_none() && playback.fading() < seconds;
        let mut first = starts.then(|| (playback.fading() + 2.0 * INSTANT, None));
        for edge in machine.exits(self.state()) {
            let wait = match edge.condition.is_timed() {
                true => clock.and_then(|it| edge.condition.seconds_until(&it, context, seconds)),
                false => self.passes(edge).then_some(0.0),
            };
            if let Some(wait) = wait.filter(|it| first.is_none_or(|(best, _)| it + INSTANT < best))
            {
                first = Some((wait, Some(edge)));
            }
        }
        first.map(|(wait, edge)| (if edge.is_some() { wait } else { playback.fading() }, edge))
    }

    #[inline(always)]
    fn passes(&self, edge: &Edge) -> bool {
        match edge.condition {
            Condition::Trigger(bit) => self.triggers & bit != 0,
            Condition::Above(number, threshold) => self.numbers[number] > threshold,
            Condition::Below(number, threshold) => self.numbers[number] < threshold,
            Condition::End | Condition::Marker(_) => false,
        }
    }

    /// Uses up a transition's trigger, and picks its target. There is none if it is there already.
    fn choose(&mut self, edge: &Edge) -> Option<u16> {
        if let Condition::Trigger(bit) = edge.condition {
            self.triggers &= !bit;
        }
        let targets = edge.targets_from(self.state());
        let &(last, _) = targets.last()?;
        let mut left = self.draw() * targets.iter().map(|(_, weight)| weight).sum::<f64>();
        let chosen = targets.iter().find(|(_, weight)| {
            left -= weight;
            left < 0.0
        });
        Some(chosen.map_or(last, |&(state, _)| state) as u16)
    }

    /// From 0 up to 1.
    fn draw(&mut self) -> f64 {
        self.random = xxh3_64(&self.random.to_le_bytes());
        random_fraction(self.random)
    }

    /// What its state plays.
    fn request(&mut self, installed: &Installed, character: &Baked) -> TrackRequest {
        let clock = installed.clocks[self.state()];
        let Some(play) = &installed.machine.0.states[self.state()].play else {
            return TrackRequest { clock, share: 1.0, keeps_phase: false };
        };
        let traits = PlayerTraits { stride: self.stride, random_phase: self.draw() };
        play.get().request(1.0, character, traits, |_| clock.gait().expect("it was installed"))
    }
}

impl Condition {
    fn is_timed(self) -> bool {
        matches!(self, Self::End | Self::Marker(_))
    }

    /// The phase that a `new` clock takes from an `old` one that has met this condition. It is moved just
    /// past the new clock's own marker, if that would otherwise fire a second time.
    fn phase_after(self, old: &Clock, mut new: Clock, context: PlaybackContext<'_>) -> f64 {
        let phase = old.phase();
        new.skip(phase);
        let is_marker = matches!(self, Self::Marker(_)) && phase < 1.0;
        match is_marker && self.seconds_until(&new, context, SAME_MARKER).is_some() {
            true => (phase + SAME_MARKER.copysign(new.speed())).rem_euclid(1.0),
            false => phase,
        }
    }

    /// The time until a clock reaches this marker or its end, if that is within `seconds`. Steps that
    /// add up to that time reach it, whatever the rounding of their sum.
    pub(super) fn seconds_until(
        self,
        clock: &Clock,
        context: PlaybackContext<'_>,
        seconds: f64,
    ) -> Option<f64> {
        let horizon = seconds + INSTANT;
        let wanted = match (self, clock.seconds_to_end(context.character)) {
            (Self::Marker(marker), _) => marker,
            (_, Some(wait)) => return (wait <= horizon).then_some(wait),
            (_, None) => EventKind::Looped,
        };
        let events = TrackRun::ahead(clock, context, horizon).events(context, horizon);
        events.take(MAX_EVENTS_SEARCHED).find(|it| it.kind == wanted).map(|it| it.time)
    }
}
