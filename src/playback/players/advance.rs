//! Advancing every player, and finding those whose state machines act.

use super::{Flags, Players, PooledMixer, Secondary};
use crate::character::Baked;
use crate::playback::{
    Clock, Gait, Happening, LayerPlayback, Machines, Mixer, PlaybackContext, Runner, TrackRun,
};
use crate::support::math::Planar;
use crate::support::parallel;
use crate::support::store::{Index, Table};

const PLAYERS_PER_JOB: usize = 2048;
const MIXERS_PER_JOB: usize = 256;

/// What `advance` does with a player.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum StepMode {
    /// It has been changed, so its machine, if it has one, looks at every transition.
    #[default]
    Check,
    /// Its machine can act only at a marker or an end.
    CheckAtEvents,
    /// No machine can act on it until it is changed.
    ClocksOnly,
    /// It has stopped moving, so steps forwards leave it out until it is changed.
    Skip,
    /// Its machine acts in this step, which [`Players::run_machine`] has yet to take.
    Due,
}

impl Players {
    /// Moves every player on, except those that are left [due](Self::next_due). One that holds
    /// [`Clock::UNUSED`] never asks for its character.
    ///
    /// Each pass writes only its own records, so any number of threads gives the same bits.
    /// `prefetch` is given the clocks from the one that is about to run.
    pub fn advance<'a, const ROOT_MOTION: bool>(
        &mut self,
        seconds: f64,
        character_of: impl Fn(Index) -> &'a Baked + Sync,
        prefetch: impl Fn(&[Clock]) + Sync,
    ) {
        self.last_step = seconds;
        let (gaits, machines) = (&self.gaits, &self.machines);
        let context = |player| PlaybackContext::new(character_of(player), gaits);
        let has_machines = !machines.is_empty();

        parallel::for_each_chunk(&mut self.mixers[..], MIXERS_PER_JOB, |_, chunk| {
            for PooledMixer { player, is_due, may_have_events, travel, mixer } in chunk {
                let (context, playback) = (context(*player), LayerPlayback::Full(mixer));
                let runner = machines.get(*player);
                *is_due = runner.is_some_and(|it| it.is_due(machines, playback, context, seconds));
                if *is_due {
                    continue;
                }
                if ROOT_MOTION && context.character.up.is_some() {
                    *travel = mixer.travel(context, seconds);
                }
                *may_have_events = mixer.advance(context, seconds);
            }
        });

        let common = (&mut self.flags[..], &mut self.primaries[..]);
        let columns = (common, (self.secondaries.as_mut_slice(), self.travels.as_mut_slice()));
        parallel::for_each_chunk(columns, PLAYERS_PER_JOB, |first, chunk| {
            let ((flags, primaries), (secondaries, travels)) = chunk;
            for (at, flags) in flags.iter_mut().enumerate() {
                if flags.step_mode == StepMode::Skip && seconds >= 0.0 {
                    continue;
                }
                prefetch(&primaries[at..]);
                let (player, primary) = (Index::new(first + at), &mut primaries[at]);
                if has_machines && flags.may_act(primary, seconds, gaits, || character_of(player)) {
                    let secondary =
                        if flags.has_secondary { &secondaries[at] } else { &Secondary::None };
                    flags.step_mode = machines.get(player).map_or(StepMode::ClocksOnly, |runner| {
                        let machines = (machines, runner);
                        secondary.check(machines, (primary, &self.mixers), context(player), seconds)
                    });
                    if flags.step_mode == StepMode::Due {
                        continue;
                    }
                }
                flags.is_travel_stored = flags.has_secondary;
                if flags.has_secondary {
                    let (travel, own) = (ROOT_MOTION.then_some(&mut travels[at]), (flags, primary));
                    secondaries[at].advance(own, travel, &self.mixers, context(player), seconds);
                } else {
                    flags.may_have_events = primary.run(seconds, gaits, || character_of(player));
                    if primary.settle() && seconds >= 0.0 {
                        flags.step_mode = StepMode::Skip;
                    } else if flags.step_mode == StepMode::Skip {
                        flags.step_mode = StepMode::Check;
                    }
                }
            }
        });

        for pooled in (0..self.mixers.len()).rev() {
            let PooledMixer { player, is_due, ref mixer, .. } = self.mixers[pooled];
            if let Some(packed) = mixer.packed().filter(|_| !is_due) {
                self.store(player, packed);
            }
        }
    }

    /// The first player from index `start` on whose machine acts in the last step.
    pub fn next_due(&self, start: usize) -> Option<Index> {
        let flags = if self.machines.is_empty() { &[] } else { &self.flags[start..] };
        flags.iter().position(|it| it.step_mode == StepMode::Due).map(|at| Index::new(start + at))
    }

    /// Takes the last step for a player that is due. If so, `report` gets all that its events come from,
    /// and is called at least once.
    pub fn run_machine<const ROOT_MOTION: bool>(
        &mut self,
        player: Index,
        character: &Baked,
        mut report: impl FnMut(Happening),
    ) {
        let is_due = self.flags[player].step_mode == StepMode::Due;
        let Some(&(mut runner)) = self.machines.get(player).filter(|_| is_due) else { return };
        let (mut mixer, mut travel) = (Mixer::default(), Planar::IDENTITY);
        self.get(player).unpack(&mut mixer);
        // The layer's clocks will remember only the part of the step after its last transition.
        // Reporting an empty run stops events from being read from those clocks.
        let context = PlaybackContext::new(character, &self.gaits);
        report(Happening::Run(TrackRun::ahead(&Clock::at_rest(character), context, 0.0)));
        let wanted = (ROOT_MOTION && character.up.is_some()).then_some(&mut travel);
        runner.run(&self.machines, (&mut mixer, wanted), context, self.last_step, report);

        *self.machines.get_mut(player).expect("it has a machine") = runner;
        self.store_mixer(player, &mixer);
        self.store_travel(player, travel);
        self.flags[player].may_have_events = true;
    }
}

impl Flags {
    /// Whether the player's machine, if it has one, must be asked about this step.
    #[inline(always)]
    fn may_act<'a>(
        &self,
        primary: &Clock,
        seconds: f64,
        gaits: &Table<Gait>,
        character: impl FnOnce() -> &'a Baked,
    ) -> bool {
        if self.step_mode == StepMode::CheckAtEvents && !self.has_secondary {
            return primary.may_reach_event(seconds, gaits, character);
        }
        self.step_mode != StepMode::ClocksOnly
    }
}

impl Secondary {
    /// Asks a player's machine whether it acts in this step or may in a later one.
    #[inline(never)]
    fn check(
        &self,
        (machines, runner): (&Machines, &Runner),
        (primary, mixers): (&Clock, &[PooledMixer]),
        context: PlaybackContext<'_>,
        seconds: f64,
    ) -> StepMode {
        // A machine acts only in steps forwards.
        if seconds < 0.0 {
            return StepMode::Check;
        }
        let is_due = match *self {
            Self::Full(pooled) => mixers[pooled.get()].is_due,
            _ => runner.is_due(machines, self.playback(primary, mixers), context, seconds),
        };
        match is_due {
            true => StepMode::Due,
            false if runner.is_timed(machines) => StepMode::CheckAtEvents,
            false => StepMode::ClocksOnly,
        }
    }

    /// The weights of a step are gone once it is taken, so its root motion is worked out first.
    #[inline(never)]
    fn advance(
        &mut self,
        (flags, primary): (&mut Flags, &mut Clock),
        travel: Option<&mut Planar>,
        mixers: &[PooledMixer],
        context: PlaybackContext<'_>,
        seconds: f64,
    ) {
        if let Some(travel) = travel {
            *travel = match self {
                Self::Full(pooled) => mixers[pooled.get()].travel,
                _ if context.character.up.is_none() => Planar::IDENTITY,
                _ => self.playback(primary, mixers).travel(context, seconds),
            };
        }
        match self {
            Self::None => {}
            Self::Full(pooled) => flags.may_have_events = mixers[pooled.get()].may_have_events,
            Self::Pair(pair) => {
                let outcome = pair.advance(primary, context, seconds);
                flags.may_have_events = outcome.eventful;
                if outcome.over {
                    flags.has_secondary = false;
                    *self = Self::None;
                }
            }
        }
        flags.clips = self.playback(primary, mixers).clips();
    }
}
