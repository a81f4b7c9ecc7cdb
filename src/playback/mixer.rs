//! The tracks of one layer, and the fades between them.
//!
//! Every track that is leaving falls to zero in a straight line of its own, and the current ones
//! share whatever weight that leaves. So the weights always sum to 1, and no request, however
//! soon after another, can make one jump.

use super::{Mix, Playhead, Sample, Track};
use crate::bake::Baked;
use crate::math::Planar;

#[derive(Clone, Copy, Debug)]
enum Presence {
    /// The shares of the current tracks sum to 1, or are all zero, which is the rest pose.
    Current { share: f64 },
    /// With none remaining, a track stays until the next step, for its events to be read.
    Leaving { weight: f64, remaining: f64 },
    /// Requested while the layer was full.
    Waiting { share: f64, fade: f64 },
}

impl Presence {
    #[inline]
    fn leaving_weight(self, seconds: f64) -> f64 {
        match self {
            Self::Leaving { weight, remaining } if remaining > seconds.max(0.0) => {
                weight * (1.0 - seconds.max(0.0) / remaining)
            }
            _ => 0.0,
        }
    }

    fn is_gone(self) -> bool {
        matches!(self, Self::Leaving { remaining: 0.0, .. })
    }

    fn is_waiting(self) -> bool {
        matches!(self, Self::Waiting { .. })
    }
}

#[derive(Debug, Default)]
pub(crate) struct Mixer {
    tracks: Vec<(Track, Presence)>,
}

crate::reuse::clone_reusing_memory!(Mixer { tracks });

impl Mixer {
    pub const MOST_CLIPS: usize = 4;

    pub fn clear(&mut self) {
        self.tracks.clear();
    }

    /// Gives an empty mixer its first track.
    pub fn start(&mut self, head: Playhead) {
        self.tracks.push((head.into(), Presence::Current { share: 1.0 }));
    }

    /// The playhead, if that is all there is.
    #[inline]
    pub fn as_plain(&self) -> Option<Playhead> {
        match &self.tracks[..] {
            [(track, Presence::Current { share: 1.0 })] if !track.has_gait() => Some(track.head),
            _ => None,
        }
    }

    /// Fades to these weighted tracks, now or as soon as there is room.
    pub fn request(
        &mut self,
        character: &Baked,
        tracks: impl Iterator<Item = (Track, f64)>,
        fade: f64,
    ) {
        self.tracks.retain(|(_, presence)| fade > 0.0 && !presence.is_waiting());
        self.tracks.extend(tracks.map(|(track, share)| (track, Presence::Waiting { share, fade })));
        self.normalise_newest();
        self.admit(character);
    }

    /// The tracks of the newest request, and their shares.
    pub fn newest(&mut self) -> impl Iterator<Item = (&mut Track, &mut f64)> {
        let waits = self.tracks.last().is_some_and(|(_, presence)| presence.is_waiting());
        self.tracks.iter_mut().filter_map(move |(track, presence)| match presence {
            Presence::Waiting { share, .. } => Some((track, share)),
            Presence::Current { share } if !waits => Some((track, share)),
            _ => None,
        })
    }

    pub fn normalise_newest(&mut self) {
        let total: f64 = self.newest().map(|(_, share)| *share).sum();
        if total > 0.0 {
            self.newest().for_each(|(_, share)| *share /= total);
        }
    }

    #[inline]
    fn admit(&mut self, character: &Baked) {
        let Some(&(_, Presence::Waiting { fade, .. })) = self.tracks.last() else { return };
        let live = || self.tracks.iter().filter(|(_, presence)| !presence.is_gone());
        let full = live().map(|(track, _)| track.clips()).sum::<usize>() > Self::MOST_CLIPS;
        // With nothing leaving, waiting would be for ever.
        if full && live().any(|(_, presence)| matches!(presence, Presence::Leaving { .. })) {
            return;
        }
        if fade > 0.0 && self.is_idle() {
            let rest = (Playhead::at_rest(character).into(), Presence::Current { share: 1.0 });
            let first_waiting = self.tracks.partition_point(|(_, presence)| !presence.is_waiting());
            self.tracks.insert(first_waiting, rest);
        }
        let current = self.current_weight(0.0);
        for (_, presence) in &mut self.tracks {
            *presence = match *presence {
                Presence::Waiting { share, .. } => Presence::Current { share },
                Presence::Current { share } => {
                    let weight = share * current;
                    Presence::Leaving { weight, remaining: if weight > 0.0 { fade } else { 0.0 } }
                }
                Presence::Leaving { weight, remaining } => {
                    Presence::Leaving { weight, remaining: remaining.min(fade) }
                }
            };
        }
        // Requests between two steps must not pile up. A track that has run keeps its events.
        self.tracks
            .retain(|(track, presence)| !presence.is_gone() || track.head.clock.travelled != 0.0);
    }

    /// Whether every current track has a share of zero.
    #[inline]
    fn is_idle(&self) -> bool {
        !self.tracks.iter().any(|(_, p)| matches!(p, Presence::Current { share } if *share > 0.0))
    }

    #[inline]
    fn current_weight(&self, seconds: f64) -> f64 {
        let leaving = self.tracks.iter().map(|(_, presence)| presence.leaving_weight(seconds));
        (1.0 - leaving.sum::<f64>()).max(0.0)
    }

    /// The tracks that are running, and their weights `seconds` from now.
    #[inline]
    pub fn weighted(&self, seconds: f64) -> impl Iterator<Item = (&Track, f64)> {
        let current = self.current_weight(seconds);
        self.tracks.iter().filter_map(move |(track, presence)| match *presence {
            Presence::Current { share } => Some((track, share * current)),
            Presence::Leaving { .. } => Some((track, presence.leaving_weight(seconds))),
            Presence::Waiting { .. } => None,
        })
    }

    /// What to sample `seconds` from now.
    #[inline]
    pub fn mix(&self, character: &Baked, seconds: f64) -> Mix {
        let mut mix = Mix::default();
        let mut add = |sample: Sample| {
            if sample.weight > 0.0 {
                mix.0.push(sample);
            }
        };
        for (track, weight) in self.weighted(seconds) {
            let moment = if seconds == 0.0 { track.now() } else { track.now().after(seconds) };
            moment.samples(character, weight, &mut add);
        }
        if self.is_idle() {
            add(Playhead::at_rest(character).sample(self.current_weight(seconds)));
        }
        mix
    }

    /// The root motion of the next `seconds`. The part after the last fade ends is taken by
    /// itself, since a lone clip's is exact at any size of step.
    pub fn travel(&self, character: &Baked, seconds: f64) -> Planar {
        let fade_ends = self.tracks.iter().map(|(_, presence)| match *presence {
            Presence::Leaving { remaining, .. } => remaining.min(seconds),
            _ => 0.0,
        });
        let fading = fade_ends.fold(0.0, f64::max);
        let mean = |start: f64, end: f64| {
            let moving = self
                .weighted(start.midpoint(end))
                .filter(|&(_, weight)| weight > 0.0 && start != end);
            moving.fold(Planar::IDENTITY, |sum, (track, weight)| {
                let from = if start == 0.0 { track.now() } else { track.now().after(start) };
                sum.add_scaled(from.after(end - start).travel(character), weight)
            })
        };
        mean(0.0, fading) * mean(fading, seconds)
    }

    /// Fades only run forwards.
    #[inline]
    pub fn advance(&mut self, character: &Baked, seconds: f64) {
        self.tracks.retain(|(_, presence)| !presence.is_gone());
        for (track, presence) in &mut self.tracks {
            match *presence {
                Presence::Current { .. } => track.advance(seconds),
                Presence::Leaving { remaining, .. } => {
                    let lived = seconds.min(remaining);
                    track.advance(lived);
                    let weight = presence.leaving_weight(lived);
                    *presence = Presence::Leaving { weight, remaining: remaining - lived.max(0.0) };
                }
                Presence::Waiting { .. } => {}
            }
        }
        self.admit(character);
    }

    /// How many clips are sampled, at most.
    #[inline]
    pub fn clips(&self) -> usize {
        let running = self.tracks.iter().filter(|(_, p)| !p.is_gone() && !p.is_waiting());
        running.map(|(track, _)| track.clips()).sum()
    }

    /// Every clip that is sampled now, or can be before the next request.
    pub fn reachable_clips(&self) -> impl Iterator<Item = u32> {
        self.tracks.iter().flat_map(|(track, _)| {
            let members = track.gait.iter().flat_map(|(gait, _)| gait.clips());
            members.chain([track.head.clip])
        })
    }
}
