//! What a layer plays, as a record. What is read must be a state that requests could have led to, as
//! far as anything relies on that.

use super::clip_clock::{ClipClock, Exit};
use super::gait::GaitClock;
use super::mixer::{MOST_TRACKS, Presence, Track};
use super::{
    Clock, Deck, Gait, LayerKind, LoopMode, MOST_SECONDS, MOST_SPEED, Mixer, Repertoire,
    check_duration, check_range, check_speed, check_time,
};
use crate::character::Baked;
use crate::support::error::ensure;
use crate::support::store::Table;
use crate::support::wire::crowd as record;
use crate::{Character, Result};

/// How far weights that should sum to 1 may be from that.
const ROUNDING: f64 = 1e-9;

impl Deck<'_> {
    pub fn to_record(self, repertoire: Repertoire<'_>) -> record::Deck {
        let tracks = self.tracks().map(|Track { clock, presence, began }| record::Track {
            clock: match clock {
                Clock::Clip(clock, exit) => {
                    record::Clock::Clip(clock.to_record(exit, repertoire.character))
                }
                Clock::Gait(clock) => record::Clock::Gait(clock.to_record(repertoire.gaits)),
            },
            presence: presence.into(),
            began,
        });
        record::Deck { tracks: tracks.collect(), fading: self.fading() }
    }
}

impl Mixer {
    /// Any gaits join `gaits`.
    pub fn from_record(
        record: &record::Deck,
        (character, kind): (&Character, LayerKind),
        gaits: &mut Table<Gait>,
    ) -> Result<Self> {
        let count = record.tracks.len();
        ensure!(count <= MOST_TRACKS, Malformed, "a layer has {count} tracks");
        check_duration("fade", record.fading)?;
        let mut mixer = Self { fading: record.fading, ..Self::default() };
        for &record::Track { ref clock, presence, began } in &record.tracks {
            let clock = match clock {
                record::Clock::Clip(it) => {
                    Clock::Clip(ClipClock::from_record(it, &character.0)?, Exit(it.fade_out))
                }
                record::Clock::Gait(it) => {
                    Clock::Gait(GaitClock::from_record(it, character, gaits)?)
                }
            };
            if !clock.is_at_rest(&character.0) {
                let fades_out = matches!(clock, Clock::Clip(_, exit) if exit != Exit::NONE);
                kind.check(&character.0, clock.reachable_clips(gaits)[0], fades_out)?;
            }
            check_duration("start of a track", began)?;
            mixer.tracks.push(Track { clock, presence: presence.try_into()?, began });
        }
        mixer.check()?;
        Ok(mixer)
    }

    fn check(&self) -> Result<()> {
        let [mut waiting, mut current, mut leaving] = [Tally::default(); 3];
        for &Track { clock, presence, .. } in &self.tracks {
            let is_waiting = matches!(presence, Presence::Waiting { .. });
            ensure!(is_waiting || waiting.clips == 0, Malformed, "a track that waits is not last");
            match presence {
                Presence::Waiting { share, .. } => waiting.add(&clock, share),
                Presence::Current { share } => current.add(&clock, share),
                Presence::Leaving { weight } => leaving.add(&clock, weight),
                Presence::Gone { .. } => {}
            }
        }
        let most_clips = waiting.clips.max(current.clips).max(leaving.clips);
        ensure!(
            current.clips > 0 && most_clips <= Self::MOST_CLIPS,
            Malformed,
            "a layer plays no clip, or too many"
        );
        ensure!(
            waiting.is_whole_or_silent()
                && current.is_whole_or_silent()
                && leaving.weight <= 1.0 + ROUNDING,
            Malformed,
            "a layer's weights do not sum to 1"
        );
        let is_fading = self.fading > 0.0;
        ensure!(
            is_fading == (leaving.clips > 0) && (is_fading || waiting.clips == 0),
            Malformed,
            "a layer's tracks do not match its fade"
        );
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

impl From<Presence> for record::Presence {
    fn from(presence: Presence) -> Self {
        match presence {
            Presence::Waiting { share, fade, keeps_phase } => {
                Self::Waiting { share, fade, keeps_phase }
            }
            Presence::Current { share } => Self::Current { share },
            Presence::Leaving { weight } => Self::Leaving { weight },
            Presence::Gone { at } => Self::Gone { at },
        }
    }
}

impl TryFrom<record::Presence> for Presence {
    type Error = crate::Error;

    fn try_from(record: record::Presence) -> Result<Self> {
        let checked = |weight| check_range("weight", weight, 0.0, 1.0 + ROUNDING).map(|()| weight);
        Ok(match record {
            record::Presence::Waiting { share, fade, keeps_phase } => {
                check_range("fade", fade, 0.0_f64.next_up(), MOST_SECONDS)?;
                Self::Waiting { share: checked(share)?, fade, keeps_phase }
            }
            record::Presence::Current { share } => Self::Current { share: checked(share)? },
            record::Presence::Leaving { weight } => Self::Leaving { weight: checked(weight)? },
            record::Presence::Gone { at } => {
                if at != f64::INFINITY {
                    check_range("end of a track", at, 0.0, 2.0 * MOST_SECONDS)?;
                }
                Self::Gone { at }
            }
        })
    }
}

impl ClipClock {
    fn to_record(self, Exit(fade_out): Exit, character: &Baked) -> record::ClipClock {
        let Self { clip, mode, speed, position, from, travelled, fresh, .. } = self;
        let mode = match mode {
            LoopMode::Once => record::LoopMode::Once,
            LoopMode::Loop => record::LoopMode::Loop,
            LoopMode::PingPong => record::LoopMode::PingPong,
        };
        let clip = (clip != character.rest_clip()).then_some(clip);
        record::ClipClock {
            clip,
            mode,
            speed,
            fade_out,
            position,
            from,
            travelled,
            was_fresh: fresh,
        }
    }

    fn from_record(record: &record::ClipClock, character: &Baked) -> Result<Self> {
        let &record::ClipClock { speed, fade_out, position, from, travelled, .. } = record;
        let clip = record.clip.map(|clip| character.clip_id(clip).within(character)).transpose()?;
        let mode = match record.mode {
            record::LoopMode::Once => LoopMode::Once,
            record::LoopMode::Loop => LoopMode::Loop,
            record::LoopMode::PingPong => LoopMode::PingPong,
        };
        let mut clock =
            Self::new(character, clip.map_or(character.rest_clip(), |it| it as u32), mode, speed);
        check_speed(speed)?;
        check_time("fade", fade_out)?;
        let most_travel = 2.0 * MOST_SECONDS * MOST_SPEED;
        check_range("last step", travelled, -most_travel, most_travel)?;
        for time in [position, from] {
            check_range("time in a clip", time, 0.0, clock.cycle)?;
        }
        let ends = clip.is_some() && mode == LoopMode::Once;
        ensure!(ends || fade_out == 0.0, Malformed, "what never ends fades out at its end");
        clock.position = mode.confine(position, clock.cycle);
        clock.from = mode.confine(from, clock.cycle);
        clock.travelled = travelled;
        clock.fresh = record.was_fresh;
        Ok(clock)
    }
}
