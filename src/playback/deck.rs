//! What one layer is playing, in whichever of three forms it is stored.

use super::mixer::{Presence, Track};
use super::{Clock, Cue, Duet, Gait, Mix, Mixer, Repertoire, Stride, Tap};
use crate::character::{BakedClip, Slack};
use crate::support::math::Planar;
use crate::support::store::Table;

/// Nearly everyone in a crowd is a solo or a duet, which lie in its columns and have their own
/// short paths through a frame. A request to play something else is made on a whole [`Mixer`].
#[derive(Clone, Copy)]
pub(crate) enum Deck<'a> {
    Solo(&'a Clock),
    Duet(&'a Clock, &'a Duet),
    Ensemble(&'a Mixer),
}

/// A mixer in less room: its lead, and its duet if it is not a solo.
pub(crate) type Packed = (Clock, Option<Duet>);

impl Mixer {
    /// Its smaller form, if it has one.
    pub fn packed(&self) -> Option<Packed> {
        // Only a mixer can say that a track began in mid-step, which its events' times depend on.
        if self.tracks.len() > 2 || self.tracks.iter().any(|track| track.began != 0.0) {
            return None;
        }
        match &self.tracks[..] {
            [Track { clock, presence: Presence::Current { share: 1.0 }, .. }] => {
                Some((*clock, None))
            }
            tracks => {
                let (lead, duet) = Duet::pack(tracks.try_into().ok()?, self.fading)?;
                Some((lead, Some(duet)))
            }
        }
    }
}

impl<'a> Deck<'a> {
    /// Copies it into an empty mixer. A mixer is mostly spare room, and so costly to return.
    #[inline]
    pub fn unpack(self, mixer: &mut Mixer) {
        match self {
            Self::Solo(clock) => mixer.tracks.push(solo(clock)),
            Self::Duet(lead, duet) => duet.unpack(lead, mixer),
            Self::Ensemble(whole) => {
                mixer.tracks.extend(whole.tracks.iter().copied());
                mixer.fading = whole.fading;
            }
        }
    }

    /// Gives `emit` what to sample `ahead` seconds from now: one tap or more, oldest first.
    #[inline(always)]
    pub fn taps(self, repertoire: Repertoire<'_>, ahead: f64, mut emit: impl FnMut(Tap)) {
        match self {
            Self::Solo(clock) if ahead == 0.0 => clock.taps(repertoire, 1.0, &mut emit),
            Self::Duet(lead, duet) if ahead == 0.0 => duet.taps(lead, repertoire, &mut emit),
            // Passing `emit` on would keep whatever it borrows out of registers, on every path.
            _ => {
                for &tap in &self.any_mix(repertoire, ahead) {
                    emit(tap);
                }
            }
        }
    }

    #[inline(never)]
    fn any_mix(self, repertoire: Repertoire<'_>, ahead: f64) -> Mix {
        let mut mix = Mix::new();
        let emit = &mut |tap| mix.push(tap);
        match self {
            Self::Solo(clock) => clock.after(repertoire, ahead).taps(repertoire, 1.0, emit),
            Self::Ensemble(mixer) if ahead == 0.0 => mixer.taps(repertoire, emit),
            _ => {
                let mut mixer = Mixer::default();
                self.unpack(&mut mixer);
                mixer.advance(repertoire, ahead);
                mixer.taps(repertoire, emit);
            }
        }
        mix
    }

    /// That of its gait, if it plays nothing else.
    #[inline(always)]
    pub fn lone_stride(self, gaits: &Table<Gait>) -> Option<Stride<'_>> {
        let Self::Solo(clock) = self else { return None };
        clock.stride(gaits, 1.0)
    }

    /// That of each of its gaits.
    #[inline(always)]
    pub fn strides(self, gaits: &'a Table<Gait>) -> impl Iterator<Item = Stride<'a>> {
        self.weighted().filter_map(move |(track, weight)| track.clock.stride(gaits, weight))
    }

    /// How many clips it samples, at most.
    #[inline(always)]
    pub fn clips(self) -> u8 {
        match self {
            Self::Solo(clock) => clock.clips() as u8,
            Self::Duet(lead, _) => lead.clips() as u8 + 1,
            Self::Ensemble(mixer) => mixer.clips() as u8,
        }
    }

    /// Whether its newest request has a gait.
    #[inline(always)]
    pub fn has_pace(self) -> bool {
        if let Self::Solo(clock) = self {
            return clock.gait().is_some();
        }
        self.newest().any(|cue| cue.clock.gait().is_some())
    }

    /// The root motion of the next `seconds`.
    pub fn travel(self, repertoire: Repertoire<'_>, seconds: f64) -> Planar {
        match self {
            Self::Solo(clock) => clock.after(repertoire, seconds).last_travel(repertoire, seconds),
            Self::Duet(..) => {
                let mut mixer = Mixer::default();
                self.unpack(&mut mixer);
                mixer.travel(repertoire, seconds)
            }
            Self::Ensemble(mixer) => mixer.travel(repertoire, seconds),
        }
    }

    /// The most slack of any clip that is sampled now, or can be before the next request.
    #[inline(always)]
    pub fn slack(
        self,
        Repertoire { character, gaits }: Repertoire<'_>,
        of_clip: fn(&BakedClip) -> Slack,
    ) -> Slack {
        let of_clock = |clock: &Clock| {
            let clips = clock.reachable_clips(gaits).iter();
            clips.map(|&clip| of_clip(character.clip(clip))).fold(Slack::NONE, Slack::or)
        };
        match self {
            Self::Solo(clock) => of_clock(clock),
            Self::Duet(lead, duet) => of_clock(lead).or(of_clock(&duet.second())),
            Self::Ensemble(mixer) => {
                mixer.tracks.iter().map(|track| of_clock(&track.clock)).fold(Slack::NONE, Slack::or)
            }
        }
    }

    /// Every clock, those that wait included.
    pub fn clocks(self) -> impl Iterator<Item = Clock> {
        self.tracks().map(|track| track.clock)
    }

    /// What it was last told to play as that stands now, with each one's share.
    pub fn newest(self) -> impl Iterator<Item = Cue> {
        let waits = self.tracks().any(|track| track.is_waiting());
        self.tracks().filter_map(move |Track { clock, presence, .. }| match presence {
            Presence::Waiting { share, keeps_phase, .. } => Some(Cue { clock, share, keeps_phase }),
            Presence::Current { share } if !waits => Some(Cue { clock, share, keeps_phase: false }),
            _ => None,
        })
    }

    /// Oldest first.
    pub(super) fn tracks(self) -> impl Iterator<Item = Track> {
        (0..).map_while(move |age| match self {
            Self::Solo(clock) => (age == 0).then(|| solo(clock)),
            Self::Duet(lead, duet) => duet.tracks(lead).get(age).copied(),
            Self::Ensemble(mixer) => mixer.tracks.get(age).copied(),
        })
    }

    /// The seconds until its fade ends, if it is in one.
    pub(super) fn fading(self) -> f64 {
        match self {
            Self::Solo(_) => 0.0,
            Self::Duet(_, duet) => duet.fading(),
            Self::Ensemble(mixer) => mixer.fading,
        }
    }

    /// The tracks that have started, oldest first, and their weights.
    pub(super) fn weighted(self) -> impl Iterator<Item = (Track, f64)> + use<'a> {
        (0..).map_while(move |age| match self {
            Self::Solo(clock) => (age == 0).then(|| (solo(clock), 1.0)),
            Self::Duet(lead, duet) => {
                duet.weights().get(age).map(|&weight| (duet.tracks(lead)[age], weight))
            }
            Self::Ensemble(mixer) => {
                mixer.weighted(1.0).nth(age).map(|(&track, weight)| (track, weight))
            }
        })
    }
}

fn solo(clock: &Clock) -> Track {
    Track::new(*clock, Presence::Current { share: 1.0 })
}
