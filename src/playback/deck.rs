//! What one layer is playing, in whichever of three forms it is stored.

use super::mixer::{FadeState, Track};
use super::{ClipSample, Clock, Gait, GaitBlend, Mix, Mixer, Pair, PlaybackContext, TrackRequest};
use crate::character::{BakedClip, BoundsPadding};
use crate::support::math::Planar;
use crate::support::store::Table;

/// Nearly everyone in a crowd is a solo or a duet, which lie in its columns and have their own
/// short paths through a frame. A request to play something else is made on a whole [`Mixer`].
#[derive(Clone, Copy)]
pub(crate) enum LayerPlayback<'a> {
    Single(&'a Clock),
    Pair(&'a Clock, &'a Pair),
    Full(&'a Mixer),
}

/// A mixer in less room: its lead, and its duet if it is not a solo.
pub(crate) type Packed = (Clock, Option<Pair>);

impl Mixer {
    /// Its smaller form, if it has one.
    pub fn packed(&self) -> Option<Packed> {
        // Only a mixer can say that a track began in mid-step, which its events' times depend on.
        if self.tracks.len() > 2 || self.tracks.iter().any(|track| track.began != 0.0) {
            return None;
        }
        match &self.tracks[..] {
            [Track { clock, fade_state: FadeState::Current { share: 1.0 }, .. }] => {
                Some((*clock, None))
            }
            tracks => {
                let (primary, pair) = Pair::pack(tracks.try_into().ok()?, self.fading)?;
                Some((primary, Some(pair)))
            }
        }
    }
}

impl<'a> LayerPlayback<'a> {
    /// Copies it into an empty mixer. A mixer is mostly spare room, and so costly to return.
    #[inline]
    pub fn unpack(self, mixer: &mut Mixer) {
        match self {
            Self::Single(clock) => mixer.tracks.push(solo(clock)),
            Self::Pair(primary, pair) => pair.unpack(primary, mixer),
            Self::Full(whole) => {
                mixer.tracks.extend(whole.tracks.iter().copied());
                mixer.fading = whole.fading;
            }
        }
    }

    /// Gives `emit` what to sample `ahead` seconds from now: one tap or more, oldest first.
    #[inline(always)]
    pub fn samples(
        self,
        context: PlaybackContext<'_>,
        ahead: f64,
        mut emit: impl FnMut(ClipSample),
    ) {
        match self {
            Self::Single(clock) if ahead == 0.0 => clock.samples(context, 1.0, &mut emit),
            Self::Pair(primary, pair) if ahead == 0.0 => pair.samples(primary, context, &mut emit),
            // Passing `emit` on would keep whatever it borrows out of registers, on every path.
            _ => {
                for &sample in &self.any_mix(context, ahead) {
                    emit(sample);
                }
            }
        }
    }

    #[inline(never)]
    fn any_mix(self, context: PlaybackContext<'_>, ahead: f64) -> Mix {
        let mut mix = Mix::new();
        let emit = &mut |sample| mix.push(sample);
        match self {
            Self::Single(clock) => clock.after(context, ahead).samples(context, 1.0, emit),
            Self::Full(mixer) if ahead == 0.0 => mixer.samples(context, emit),
            _ => {
                let mut mixer = Mixer::default();
                self.unpack(&mut mixer);
                mixer.advance(context, ahead);
                mixer.samples(context, emit);
            }
        }
        mix
    }

    /// That of its gait, if it plays nothing else.
    #[inline(always)]
    pub fn single_gait_blend(self, gaits: &Table<Gait>) -> Option<GaitBlend<'_>> {
        let Self::Single(clock) = self else { return None };
        clock.gait_blend(gaits, 1.0)
    }

    /// That of each of its gaits.
    #[inline(always)]
    pub fn gait_blends(self, gaits: &'a Table<Gait>) -> impl Iterator<Item = GaitBlend<'a>> {
        self.weighted().filter_map(move |(track, weight)| track.clock.gait_blend(gaits, weight))
    }

    /// How many clips it samples, at most.
    #[inline(always)]
    pub fn clips(self) -> u8 {
        match self {
            Self::Single(clock) => clock.clips() as u8,
            Self::Pair(primary, _) => primary.clips() as u8 + 1,
            Self::Full(mixer) => mixer.clips() as u8,
        }
    }

    /// Whether its newest request has a gait.
    #[inline(always)]
    pub fn has_pace(self) -> bool {
        if let Self::Single(clock) = self {
            return clock.gait().is_some();
        }
        self.newest().any(|request| request.clock.gait().is_some())
    }

    /// The root motion of the next `seconds`.
    pub fn travel(self, context: PlaybackContext<'_>, seconds: f64) -> Planar {
        match self {
            Self::Single(clock) => clock.after(context, seconds).last_travel(context, seconds),
            Self::Pair(..) => {
                let mut mixer = Mixer::default();
                self.unpack(&mut mixer);
                mixer.travel(context, seconds)
            }
            Self::Full(mixer) => mixer.travel(context, seconds),
        }
    }

    /// The most slack of any clip that is sampled now, or can be before the next request.
    #[inline(always)]
    pub fn padding(
        self,
        PlaybackContext { character, gaits }: PlaybackContext<'_>,
        of_clip: fn(&BakedClip) -> BoundsPadding,
    ) -> BoundsPadding {
        let of_clock = |clock: &Clock| {
            let clips = clock.reachable_clips(gaits).iter();
            clips
                .map(|&clip| of_clip(character.clip(clip)))
                .fold(BoundsPadding::NONE, BoundsPadding::or)
        };
        match self {
            Self::Single(clock) => of_clock(clock),
            Self::Pair(primary, pair) => of_clock(primary).or(of_clock(&pair.second())),
            Self::Full(mixer) => mixer
                .tracks
                .iter()
                .map(|track| of_clock(&track.clock))
                .fold(BoundsPadding::NONE, BoundsPadding::or),
        }
    }

    /// Every clock, those that wait included.
    pub fn clocks(self) -> impl Iterator<Item = Clock> {
        self.tracks().map(|track| track.clock)
    }

    /// What it was last told to play as that stands now, with each one's share.
    pub fn newest(self) -> impl Iterator<Item = TrackRequest> {
        let waits = self.tracks().any(|track| track.is_waiting());
        self.tracks().filter_map(move |Track { clock, fade_state, .. }| match fade_state {
            FadeState::Waiting { share, keeps_phase, .. } => {
                Some(TrackRequest { clock, share, keeps_phase })
            }
            FadeState::Current { share } if !waits => {
                Some(TrackRequest { clock, share, keeps_phase: false })
            }
            _ => None,
        })
    }

    /// Oldest first.
    pub(super) fn tracks(self) -> impl Iterator<Item = Track> {
        (0..).map_while(move |age| match self {
            Self::Single(clock) => (age == 0).then(|| solo(clock)),
            Self::Pair(primary, pair) => pair.tracks(primary).get(age).copied(),
            Self::Full(mixer) => mixer.tracks.get(age).copied(),
        })
    }

    /// The seconds until its fade ends, if it is in one.
    pub(super) fn fading(self) -> f64 {
        match self {
            Self::Single(_) => 0.0,
            Self::Pair(_, pair) => pair.fading(),
            Self::Full(mixer) => mixer.fading,
        }
    }

    /// The tracks that have started, oldest first, and their weights.
    pub(super) fn weighted(self) -> impl Iterator<Item = (Track, f64)> + use<'a> {
        (0..).map_while(move |age| match self {
            Self::Single(clock) => (age == 0).then(|| (solo(clock), 1.0)),
            Self::Pair(primary, pair) => {
                pair.weights().get(age).map(|&weight| (pair.tracks(primary)[age], weight))
            }
            Self::Full(mixer) => {
                mixer.weighted(1.0).nth(age).map(|(&track, weight)| (track, weight))
            }
        })
    }
}

fn solo(clock: &Clock) -> Track {
    Track::new(*clock, FadeState::Current { share: 1.0 })
}
