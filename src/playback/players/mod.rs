//! Storage for what many layers play.
//!
//! A *player* is the playback of one layer of one instance. It is stored in the smallest of three
//! forms that holds it. A request unpacks the form into a [`Mixer`], changes that and packs it
//! again, so the rules of fading are written once.

mod advance;

use advance::StepMode;
use arrayvec::ArrayVec;

use super::layer_playback::{Packed, Pair};
use super::{
    Clock, Gait, GaitTarget, LayerKind, LayerPlayback, Machines, Mixer, Parameter, Play,
    PlaybackContext, PlayerTraits, StateMachine, TrackRequest, check_speed,
};
use crate::character::Baked;
use crate::support::error::ensure;
use crate::support::math::Planar;
use crate::support::parallel;
use crate::support::store::{Index, Lists, Sparse, Table, clone_reusing_memory};
use crate::support::wire::crowd as record;
use crate::{Character, Result};

const PACES_PER_JOB: usize = 4096;

/// Players by index. Each field is a column of its own, so that a pass streams only what it needs.
#[derive(Debug, Default)]
pub(crate) struct Players {
    flags: Vec<Flags>,
    /// The clock that every player has, in a clip or a gait.
    primaries: Vec<Clock>,
    secondaries: Sparse<Secondary>,
    /// The last step's root motion, where the flags say that it is stored.
    travels: Sparse<Planar>,
    mixers: Vec<PooledMixer>,
    /// For a blend of unequal speeds that is paused, the speeds that it had.
    paused_speeds: Lists<f64>,
    machines: Machines,
    gaits: Table<Gait>,
    /// How many gaits were left when unused ones were last freed.
    live_gaits: usize,
    pub last_step: f64,
}

clone_reusing_memory!(Players {
    flags,
    primaries,
    secondaries,
    travels,
    mixers,
    paused_speeds,
    machines,
    gaits,
    live_gaits,
    last_step
});

#[derive(Clone, Copy, Debug, Default)]
struct Flags {
    /// How many clips it samples.
    clips: u8,
    /// This spares most players a visit to the column of secondaries.
    has_secondary: bool,
    /// Otherwise the primary clock remembers the last step, and root motion is worked out on demand.
    is_travel_stored: bool,
    may_have_events: bool,
    step_mode: StepMode,
}

/// What a player has besides its primary clock.
#[derive(Clone, Copy, Debug, Default)]
enum Secondary {
    #[default]
    None,
    Pair(Pair),
    /// The primary clock is unused, and all the tracks are in this pooled mixer.
    Full(Index),
}

#[derive(Clone, Debug)]
struct PooledMixer {
    player: Index,
    /// The results of the last step, for the pass over the players to pick up.
    is_due: bool,
    may_have_events: bool,
    travel: Planar,
    mixer: Mixer,
}

impl Secondary {
    #[inline(always)]
    fn playback<'a>(&'a self, primary: &'a Clock, mixers: &'a [PooledMixer]) -> LayerPlayback<'a> {
        match self {
            Self::None => LayerPlayback::Single(primary),
            Self::Pair(pair) => LayerPlayback::Pair(primary, pair),
            Self::Full(pooled) => LayerPlayback::Full(&mixers[pooled.get()].mixer),
        }
    }
}

impl Players {
    #[inline(always)]
    pub fn get(&self, player: Index) -> LayerPlayback<'_> {
        self.secondary(player).playback(&self.primaries[player], &self.mixers)
    }

    #[inline(always)]
    fn secondary(&self, player: Index) -> &Secondary {
        let stored =
            if self.flags[player].has_secondary { self.secondaries.get(player) } else { None };
        stored.unwrap_or(&Secondary::None)
    }

    #[inline(always)]
    pub fn context<'a>(&'a self, player: Index, character: &'a Baked) -> PlaybackContext<'a> {
        PlaybackContext { character, gaits: &self.gaits, player: Some((&self.machines, player)) }
    }

    pub fn machines(&self) -> &Machines {
        &self.machines
    }

    /// Whether it has stopped moving, and made no root motion in the last step.
    #[inline(always)]
    pub fn is_still(&self, player: Index) -> bool {
        self.flags[player].step_mode == StepMode::Skip
    }

    /// How many clips a player samples, at most.
    #[inline(always)]
    pub fn clips(&self, player: Index) -> u8 {
        self.flags[player].clips
    }

    /// True of every player that had an event in the last step, and of few others.
    #[inline(always)]
    pub fn may_have_events(&self, player: Index) -> bool {
        self.flags[player].may_have_events
    }

    /// The memory that [`get`](Self::get) leads to, for prefetching.
    #[inline(always)]
    pub fn memory(&self, player: Index) -> (Option<&impl Sized>, Option<&impl Sized>) {
        let secondary = self.secondaries.get(player).filter(|_| self.flags[player].has_secondary);
        (self.primaries.get(player.get()), secondary)
    }

    /// Makes room for more players, and says whether there was memory for them.
    pub fn try_reserve(&mut self, additional: usize) -> bool {
        self.primaries.try_reserve(additional).is_ok() && self.flags.try_reserve(additional).is_ok()
    }

    /// Has a player hold just `clock`, and forget its last step. The columns grow to hold it.
    pub fn reset(&mut self, player: Index, clock: Clock) {
        let len = self.flags.len().max(player.get() + 1);
        self.flags.resize(len, Flags::default());
        self.primaries.resize(len, Clock::UNUSED);
        self.store(player, (clock, None));
        self.flags[player] = Flags { clips: 1, ..Flags::default() };
        self.machines.stop(player);
        self.paused_speeds.clear(player);
    }

    /// Fades to a mix of plays that have been checked, or with none to the rest pose.
    pub fn request(
        &mut self,
        player: Index,
        character: &Baked,
        traits: PlayerTraits,
        plays: &[(Play<'_>, f64)],
        fade: f64,
    ) {
        let mut requests = ArrayVec::<_, { Mixer::MAX_CLIPS }>::new();
        for (play, share) in plays {
            requests.push(play.request(*share, character, traits, |it| it.intern(&mut self.gaits)));
        }
        if requests.is_empty() {
            let clock = Clock::at_rest(character);
            requests.push(TrackRequest { clock, share: 1.0, keeps_phase: false });
        }
        self.machines.stop(player);
        self.fade_to(player, character, &requests, fade);
    }

    /// Fades to the first state of a machine that has been checked.
    pub fn start_machine(
        &mut self,
        player: Index,
        character: &Baked,
        machine: &StateMachine,
        seed_and_stride: (u64, f32),
        fade: f64,
    ) {
        self.machines.stop(player);
        let tables = (character, &mut self.gaits);
        let request = self.machines.start(player, machine, tables, seed_and_stride);
        self.fade_to(player, character, &[request], fade);
    }

    pub fn set_parameter(&mut self, player: Index, parameter: Parameter, value: f32) {
        self.flags[player].step_mode = StepMode::Check;
        if let Some(runner) = self.machines.get_mut(player) {
            runner.set(parameter, value);
        }
    }

    /// Sets the stride factor of the gaits that a player's machine has yet to start.
    pub fn set_machine_stride(&mut self, player: Index, stride: f32) {
        if let Some(runner) = self.machines.get_mut(player) {
            runner.stride = stride;
        }
    }

    fn fade_to(&mut self, player: Index, character: &Baked, requests: &[TrackRequest], fade: f64) {
        self.edit(player, character, |mixer| mixer.request(character, requests, fade));
        self.paused_speeds.clear(player);
        self.free_unused_gaits();
    }

    pub fn set_weights(&mut self, player: Index, character: &Baked, weights: &[f64]) {
        if self.flags[player].has_secondary
            && let Secondary::Pair(pair) = self.secondaries.entry(player)
            && pair.try_set_weights(weights)
        {
            return;
        }
        self.edit(player, character, |mixer| {
            mixer.newest().zip(weights).for_each(|((_, share), &weight)| *share = weight);
            mixer.normalise_newest();
        });
    }

    /// Gives `speed` to the fastest clock of the newest request. The others keep their ratios to it.
    pub fn set_speed(&mut self, player: Index, speed: f64) {
        let mut former = ArrayVec::<f64, { Mixer::MAX_CLIPS }>::new();
        former.extend(self.paused_speeds.of(player).map(|(_, &speed)| speed));
        if former.is_empty() {
            self.edit_newest(player, |clock, _| former.push(clock.speed()));
        }
        let fastest =
            former.iter().fold(0.0_f64, |max, &it| if it.abs() > max.abs() { it } else { max });
        let mut ratios = former.iter().map(|&it| if it == fastest { 1.0 } else { it / fastest });
        self.edit_newest(player, |clock, _| clock.set_speed(speed * ratios.next().unwrap_or(1.0)));

        let loses_ratios = speed == 0.0 && former.iter().any(|&it| it != fastest);
        self.set_paused_speeds(player, if loses_ratios { &former } else { &[] });
    }

    fn set_paused_speeds(&mut self, player: Index, speeds: &[f64]) {
        self.paused_speeds.clear(player);
        for (&speed, key) in speeds.iter().zip(0..) {
            self.paused_speeds.set(player, key, speed);
        }
    }

    pub fn seek(&mut self, player: Index, character: &Baked, time: f64) {
        self.store_travel(player, self.last_travel(player, character));
        self.edit_newest(player, |clock, _| clock.seek(time));
    }

    /// Sets the stride factor of each gait in the newest request.
    pub fn set_stride(&mut self, player: Index, character: &Baked, stride: f32) {
        self.store_travel(player, self.last_travel(player, character));
        self.edit_newest(player, |clock, _| {
            if let Clock::Gait(clock) = clock {
                clock.set_stride(stride);
            }
        });
    }

    /// Sets the target of each gait in the newest request, and returns whether the player has a gait.
    /// A gait in any state of its machine counts.
    #[inline(always)]
    pub fn set_target(&mut self, player: Index, target: GaitTarget, seconds: f64) -> bool {
        let mut has_gait = false;
        self.edit_newest(player, |clock, gaits| {
            has_gait |= clock.set_target(target, seconds, gaits)
        });
        has_gait || self.machines.has_gait(player)
    }

    /// The same for each of `players`, on all threads. `target` takes an index into that list.
    pub fn set_targets(
        &mut self,
        players: &[Option<Index>],
        target: impl Fn(usize) -> GaitTarget + Sync,
        seconds: f64,
    ) {
        let (columns, gaits) = ((&mut self.primaries[..], &mut self.flags[..]), &self.gaits);
        parallel::for_each_target(columns, players, PACES_PER_JOB, |chunk, at, entry| {
            let (primaries, flags) = chunk;
            if !flags[at].has_secondary {
                primaries[at].set_target(target(entry), seconds, gaits);
            }
        });
        if self.secondaries.len() > 0 {
            for (entry, player) in players.iter().enumerate() {
                if let Some(player) = player.filter(|&it| self.flags[it].has_secondary) {
                    self.set_target(player, target(entry), seconds);
                }
            }
        }
    }

    /// The root motion of the last step.
    #[inline(always)]
    pub fn last_travel(&self, player: Index, character: &Baked) -> Planar {
        match self.flags[player].is_travel_stored {
            true => self.travels.value(player),
            false => {
                self.primaries[player].last_travel(self.context(player, character), self.last_step)
            }
        }
    }

    pub fn store_travel(&mut self, player: Index, travel: Planar) {
        // Most crowds never need the column. A zero's sign is kept, since it is saved.
        if <[f64; 4]>::from(travel).map(f64::to_bits) == [0; 4] {
            self.travels.reset(player);
        } else {
            self.travels.reserve(self.primaries.capacity());
            *self.travels.entry(player) = travel;
        }
        self.flags[player].is_travel_stored = true;
        self.flags[player].step_mode = StepMode::Check;
    }

    /// Changes the clocks of the newest request in place, since hosts do this to everyone on every
    /// tick. A clip's clock must stay a clip's, and a gait's a gait's.
    #[inline(always)]
    fn edit_newest(&mut self, player: Index, mut change: impl FnMut(&mut Clock, &Table<Gait>)) {
        self.flags[player].step_mode = StepMode::Check;
        let (primary, mut change) =
            (&mut self.primaries[player], |it: &mut _| change(it, &self.gaits));
        match self.flags[player].has_secondary.then(|| self.secondaries.entry(player)) {
            None | Some(Secondary::None) => change(primary),
            Some(Secondary::Pair(pair)) => pair.edit_newest(primary, change),
            Some(&mut Secondary::Full(pooled)) => {
                self.mixers[pooled].mixer.newest().for_each(|(clock, _)| change(clock));
            }
        }
    }

    fn edit(&mut self, player: Index, character: &Baked, change: impl FnOnce(&mut Mixer)) {
        self.store_travel(player, self.last_travel(player, character));
        let mut mixer = Mixer::default();
        self.get(player).unpack(&mut mixer);
        change(&mut mixer);
        self.store_mixer(player, &mixer);
    }

    fn store_mixer(&mut self, player: Index, mixer: &Mixer) {
        if let Some(packed) = mixer.packed() {
            return self.store(player, packed);
        }
        self.store(player, (Clock::UNUSED, None));
        let pooled = Index::new(self.mixers.len());
        let (travel, mixer) = (Planar::IDENTITY, mixer.clone());
        self.mixers.push(PooledMixer {
            player,
            is_due: false,
            may_have_events: false,
            travel,
            mixer,
        });
        self.set_secondary(player, Secondary::Full(pooled));
    }

    fn store(&mut self, player: Index, (primary, pair): Packed) {
        if let Secondary::Full(pooled) = *self.secondary(player) {
            self.mixers.swap_remove(pooled.get());
            if let Some(moved) = self.mixers.get(pooled.get()) {
                *self.secondaries.entry(moved.player) = Secondary::Full(pooled);
            }
        }
        self.primaries[player] = primary;
        self.flags[player].step_mode = StepMode::Check;
        self.set_secondary(player, pair.map_or(Secondary::None, Secondary::Pair));
    }

    fn set_secondary(&mut self, player: Index, secondary: Secondary) {
        self.flags[player].has_secondary = !matches!(secondary, Secondary::None);
        if self.flags[player].has_secondary {
            self.secondaries.reserve(self.primaries.capacity());
            *self.secondaries.entry(player) = secondary;
            // Advancing a blend stores its root motion.
            self.travels.reserve(self.primaries.capacity());
            self.travels.entry(player);
        }
        self.flags[player].clips = self.get(player).clips();
    }

    /// Runs once enough gaits have piled up to pay for looking at every player. Counting their
    /// users instead would tie the end of every fade to one thread.
    fn free_unused_gaits(&mut self) {
        if self.gaits.len() > 2 * self.live_gaits + self.flags.len() / 8 + 16 {
            let mut gaits = std::mem::take(&mut self.gaits);
            let clocks = Index::first(self.flags.len() as u32).flat_map(|it| self.get(it).clocks());
            let clocks = clocks.chain(self.machines.all().flat_map(|(_, it)| it.iter().copied()));
            gaits.keep_only(clocks.filter_map(|clock| clock.gait()));
            self.live_gaits = gaits.len();
            self.gaits = gaits;
        }
    }

    pub fn save(&self, player: Index, character: &Baked) -> record::Player {
        record::Player {
            playback: self.get(player).to_record(self.context(player, character)),
            paused_speeds: self.paused_speeds.of(player).map(|(_, &speed)| speed).collect(),
            runner: self.machines.save(player),
        }
    }

    pub fn load(
        &mut self,
        player: Index,
        (record, machine): (&record::Player, Option<&StateMachine>),
        character: &Character,
        kind: LayerKind,
    ) -> Result<()> {
        let mixer = Mixer::from_record(&record.playback, (character, kind), &mut self.gaits)?;
        let speeds = record.paused_speeds.len();
        ensure!(speeds <= Mixer::MAX_CLIPS, Malformed, "a layer has too many speeds");
        record.paused_speeds.iter().try_for_each(|&speed| check_speed(speed))?;
        self.reset(player, Clock::UNUSED);
        self.store_mixer(player, &mixer);
        if let Some((runner, machine)) = record.runner.as_ref().zip(machine) {
            machine.check(&character.0, kind)?;
            self.machines.load(player, (runner, machine), (&character.0, &mut self.gaits))?;
        }
        self.flags[player].may_have_events = true;
        self.set_paused_speeds(player, &record.paused_speeds);
        self.free_unused_gaits();
        Ok(())
    }
}
