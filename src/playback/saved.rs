//! What a layer plays, as a record. Loading checks every invariant that playback relies on.

use super::clock::{ClipClock, FadeOut};
use super::gait::GaitClock;
use super::mixer::{FadeState, MAX_TRACKS, Track};
use super::{
    Clock, Gait, Happening, LayerKind, LayerPlayback, LoopMode, MAX_SECONDS, MAX_SPEED, Mixer,
    PlaybackContext, TrackRun, check_duration, check_range, check_speed, check_time,
};
use crate::character::Baked;
use crate::support::error::ensure;
use crate::support::store::Table;
use crate::support::wire::crowd as record;
use crate::{Character, Result};

/// How far weights that should sum to 1 may be from that.
const ROUNDING: f64 = 1e-9;

impl LayerPlayback<'_> {
    pub fn to_record(self, context: PlaybackContext<'_>) -> record::LayerPlayback {
        let tracks = self.tracks().map(|Track { clock, fade_state, began }| record::Track {
            clock: clock.to_record(context),
            fade_state: fade_state.into(),
            began,
        });
        record::LayerPlayback { tracks: tracks.collect(), fading: self.fading() }
    }
}

impl Clock {
    fn to_record(self, context: PlaybackContext<'_>) -> record::Clock {
        match self {
            Self::Clip(it, fade) => record::Clock::Clip(it.to_record(fade, context.character)),
            Self::Gait(clock) => clock.to_record(context.gaits),
        }
    }

    fn from_record(
        record: &record::Clock,
        character: &Character,
        gaits: &mut Table<Gait>,
    ) -> Result<Self> {
        Ok(match record {
            record::Clock::Clip(it) => {
                Self::Clip(ClipClock::from_record(it, &character.0)?, FadeOut(it.fade_out))
            }
            record::Clock::Gait(it) => Self::Gait(GaitClock::from_record(
                it,
                &record::Stepping::FORWARDS,
                character,
                gaits,
            )?),
            record::Clock::SteppingGait(it, stepping) => {
                Self::Gait(GaitClock::from_record(it, stepping, character, gaits)?)
            }
        })
    }
}

impl Happening {
    pub fn to_record(self, context: PlaybackContext<'_>) -> record::Happening {
        match self {
            Self::Run(TrackRun { clock, began, seconds, weight }) => {
                let clock = clock.to_record(context);
                record::Happening::Run(record::TrackRun { clock, began, seconds, weight })
            }
            Self::Change { state, is_entry, clip, time } => {
                let clip = (clip != context.character.rest_clip()).then_some(clip);
                record::Happening::Change { state, is_entry, clip, time }
            }
        }
    }

    /// Adds the gait, if there is one, to `gaits`.
    pub fn from_record(
        record: &record::Happening,
        character: &Character,
        gaits: &mut Table<Gait>,
    ) -> Result<Self> {
        match *record {
            record::Happening::Run(record::TrackRun { ref clock, began, seconds, weight }) => {
                check_range("start of a track", began, 0.0, 2.0 * MAX_SECONDS)?;
                check_range("run of a track", seconds, -2.0 * MAX_SECONDS, 3.0 * MAX_SECONDS)?;
                check_range("weight", weight, 0.0, 1.0 + 3.0 * ROUNDING)?;
                let clock = Clock::from_record(clock, character, gaits)?;
                Ok(Self::Run(TrackRun { clock, began, seconds, weight }))
            }
            record::Happening::Change { state, is_entry, clip, time } => {
                check_duration("time of a transition", time)?;
                Ok(Self::Change { state, is_entry, clip: clip_or_rest(clip, &character.0)?, time })
            }
        }
    }
}

fn clip_or_rest(clip: Option<u32>, character: &Baked) -> Result<u32> {
    let Some(clip) = clip else { return Ok(character.rest_clip()) };
    character.clip_id(clip).index_in(character).map(|_| clip)
}

impl Mixer {
    /// Adds any gaits to `gaits`.
    pub fn from_record(
        record: &record::LayerPlayback,
        (character, kind): (&Character, LayerKind),
        gaits: &mut Table<Gait>,
    ) -> Result<Self> {
        let count = record.tracks.len();
        ensure!(count <= MAX_TRACKS, Malformed, "a layer has {count} tracks");
        check_duration("fade", record.fading)?;
        let mut mixer = Self { fading: record.fading, ..Self::default() };
        for &record::Track { ref clock, fade_state, began } in &record.tracks {
            let clock = Clock::from_record(clock, character, gaits)?;
            if !clock.is_at_rest(&character.0) {
                let fades_out = matches!(clock, Clock::Clip(_, fade) if fade != FadeOut::NONE);
                kind.check(&character.0, clock.reachable_clips(gaits)[0], fades_out)?;
            }
            check_duration("start of a track", began)?;
            mixer.tracks.push(Track { clock, fade_state: fade_state.try_into()?, began });
        }
        mixer.check()?;
        Ok(mixer)
    }

    fn check(&self) -> Result<()> {
        let [mut waiting, mut current, mut leaving] = [Tally::default(); 3];
        for &Track { clock, fade_state, .. } in &self.tracks {
            let is_waiting = matches!(fade_state, FadeState::Waiting { .. });
            ensure!(is_waiting || waiting.clips == 0, Malformed, "a track that waits is not last");
            match fade_state {
                FadeState::Waiting { share, .. } => waiting.add(&clock, share),
                FadeState::Current { share } => current.add(&clock, share),
                FadeState::Leaving { weight } => leaving.add(&clock, weight),
                FadeState::Gone { .. } => {}
            }
        }
        let max_clips = waiting.clips.max(current.clips).max(leaving.clips);
        let fits = current.clips > 0 && max_clips <= Self::MAX_CLIPS;
        ensure!(fits, Malformed, "a layer plays no clip, or too many");
        let are_whole = waiting.is_whole_or_silent() && current.is_whole_or_silent();
        let sum_to_one = are_whole && leaving.weight <= 1.0 + ROUNDING;
        ensure!(sum_to_one, Malformed, "a layer's weights do not sum to 1");
        let is_fading = self.fading > 0.0;
        let matches_fade = is_fading == (leaving.clips > 0) && (is_fading || waiting.clips == 0);
        ensure!(matches_fade, Malformed, "a layer's tracks do not match its fade");
        Ok(())
    }
}

#[derive(Clone, Copy, Default)]
struct Tally {
    clips: usize,
    weight: f64,
}

impl Tally {
    fn add(&mut self, clock: &Clock, weight: f64) {
        self.clips += clock.clips();
        self.weight += weight;
    }

    fn is_whole_or_silent(self) -> bool {
        self.weight == 0.0 || (self.weight - 1.0).abs() <= ROUNDING
    }
}

impl From<FadeState> for record::FadeState {
    fn from(fade_state: FadeState) -> Self {
        match fade_state {
            FadeState::Waiting { share, fade, keeps_phase } => {
                Self::Waiting { share, fade, keeps_phase }
            }
            FadeState::Current { share } => Self::Current { share },
            FadeState::Leaving { weight } => Self::Leaving { weight },
            FadeState::Gone { at } => Self::Gone { at },
        }
    }
}

impl TryFrom<record::FadeState> for FadeState {
    type Error = crate::Error;

    fn try_from(record: record::FadeState) -> Result<Self> {
        let checked = |weight| check_range("weight", weight, 0.0, 1.0 + ROUNDING).map(|()| weight);
        Ok(match record {
            record::FadeState::Waiting { share, fade, keeps_phase } => {
                check_range("fade", fade, 0.0_f64.next_up(), MAX_SECONDS)?;
                Self::Waiting { share: checked(share)?, fade, keeps_phase }
            }
            record::FadeState::Current { share } => Self::Current { share: checked(share)? },
            record::FadeState::Leaving { weight } => Self::Leaving { weight: checked(weight)? },
            record::FadeState::Gone { at } => {
                if at != f64::INFINITY {
                    check_range("end of a track", at, 0.0, 2.0 * MAX_SECONDS)?;
                }
                Self::Gone { at }
            }
        })
    }
}

impl From<LoopMode> for record::LoopMode {
    fn from(mode: LoopMode) -> Self {
        match mode {
            LoopMode::Once => Self::Once,
            LoopMode::Loop => Self::Loop,
            LoopMode::PingPong => Self::PingPong,
        }
    }
}

impl From<record::LoopMode> for LoopMode {
    fn from(mode: record::LoopMode) -> Self {
        match mode {
            record::LoopMode::Once => Self::Once,
            record::LoopMode::Loop => Self::Loop,
            record::LoopMode::PingPong => Self::PingPong,
        }
    }
}

impl ClipClock {
    fn to_record(self, FadeOut(fade_out): FadeOut, character: &Baked) -> record::ClipClock {
        let Self { clip, mode, speed, position, from, travelled, unmoved: was_unmoved, .. } = self;
        let mode = mode.into();
        let clip = (clip != character.rest_clip()).then_some(clip);
        record::ClipClock { clip, mode, speed, fade_out, position, from, travelled, was_unmoved }
    }

    fn from_record(record: &record::ClipClock, character: &Baked) -> Result<Self> {
        let &record::ClipClock { speed, fade_out, position, from, travelled, .. } = record;
        let mode = record.mode.into();
        let mut clock = Self::new(character, clip_or_rest(record.clip, character)?, mode, speed);
        check_speed(speed)?;
        check_time("fade", fade_out)?;
        let max_travel = 2.0 * MAX_SECONDS * MAX_SPEED;
        check_range("last step", travelled, -max_travel, max_travel)?;
        for time in [position, from] {
            check_range("time in a clip", time, 0.0, clock.cycle)?;
        }
        let ends = record.clip.is_some() && mode == LoopMode::Once;
        ensure!(ends || fade_out == 0.0, Malformed, "what never ends fades out at its end");
        clock.position = mode.confine(position, clock.cycle);
        clock.from = mode.confine(from, clock.cycle);
        clock.travelled = travelled;
        clock.unmoved = record.was_unmoved;
        Ok(clock)
    }
}
