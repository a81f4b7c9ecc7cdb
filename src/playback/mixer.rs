//! The tracks of one layer, and the fades between them.
//!
//! The tracks that are leaving fall to zero together, in a straight line from whatever weights they
//! have, and the current ones share what that leaves. So the weights always sum to 1, and no
//! request, however soon after another, can make one jump.

use super::{Mix, Playhead, Sample, Track};
use crate::bake::Baked;
use crate::math::Planar;

/// Less weight than this is only the rounding of the others.
const UNSEEN: f64 = 1e-12;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Presence {
    /// Requested while the layer was full.
    Waiting {
        share: f64,
        fade: f64,
    },
    /// The shares of the current tracks sum to 1, or are all zero, which is the rest pose.
    Current {
        share: f64,
    },
    Leaving {
        weight: f64,
    },
    /// It stays until the next step, for its events to be read.
    Gone,
}

impl Presence {
    fn leaving(weight: f64) -> Self {
        if weight > 0.0 { Self::Leaving { weight } } else { Self::Gone }
    }

    fn is_waiting(self) -> bool {
        matches!(self, Self::Waiting { .. })
    }
}

#[derive(Debug, Default)]
pub(crate) struct Mixer {
    /// Oldest first.
    tracks: Vec<(Track, Presence)>,
    /// The seconds until the leaving tracks are gone. It is zero just when there are none.
    fading: f64,
}

crate::reuse::clone_reusing_memory!(Mixer { tracks, fading });

impl Mixer {
    pub const MOST_CLIPS: usize = 4;

    pub fn clear(&mut self) {
        self.tracks.clear();
        self.fading = 0.0;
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
        // If it has to wait, then not for longer than its own fade.
        self.fading = self.fading.min(fade);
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

    /// Starts the request that is waiting, if there is one and it has room.
    #[inline]
    fn admit(&mut self, character: &Baked) {
        let Some(&(_, Presence::Waiting { fade, .. })) = self.tracks.last() else { return };
        let current = self.current_weight(0.0);
        // Tracks that were admitted since the last step have never been seen, and just give way.
        let unseen =
            |presence: &Presence| current < UNSEEN && matches!(presence, Presence::Current { .. });
        let staying = self.tracks.iter().filter(|(_, it)| !unseen(it) && *it != Presence::Gone);
        let full = staying.map(|(track, _)| track.clips()).sum::<usize>() > Self::MOST_CLIPS;
        // With nothing leaving, waiting would be for ever.
        if full && self.fading > 0.0 {
            return;
        }
        self.tracks.retain(|(_, presence)| !unseen(presence));
        if fade > 0.0 && self.is_idle() && current >= UNSEEN {
            let rest = (Playhead::at_rest(character).into(), Presence::Current { share: 1.0 });
            let first_waiting = self.tracks.partition_point(|(_, presence)| !presence.is_waiting());
            self.tracks.insert(first_waiting, rest);
        }
        for (_, presence) in &mut self.tracks {
            *presence = match *presence {
                Presence::Waiting { share, .. } => Presence::Current { share },
                Presence::Current { share } => Presence::leaving(share * current),
                already_left => already_left,
            };
        }
        self.fading = fade;
    }

    /// Whether every current track has a share of zero.
    #[inline]
    fn is_idle(&self) -> bool {
        !self.tracks.iter().any(|(_, p)| matches!(p, Presence::Current { share } if *share > 0.0))
    }

    /// The fraction of their weights that the leaving tracks have `seconds` from now. Fades only
    /// run forwards.
    #[inline]
    fn left_after(&self, seconds: f64) -> f64 {
        if seconds <= 0.0 { 1.0 } else { (1.0 - seconds / self.fading).max(0.0) }
    }

    #[inline]
    fn current_weight(&self, seconds: f64) -> f64 {
        let left = self.left_after(seconds);
        let leaving = self.tracks.iter().map(|(_, presence)| match presence {
            Presence::Leaving { weight } => weight * left,
            _ => 0.0,
        });
        (1.0 - leaving.sum::<f64>()).max(0.0)
    }

    /// The tracks that have started, and their weights `seconds` from now.
    #[inline]
    pub fn weighted(&self, seconds: f64) -> impl Iterator<Item = (&Track, f64)> {
        let (current, left) = (self.current_weight(seconds), self.left_after(seconds));
        self.tracks.iter().filter_map(move |(track, presence)| match *presence {
            Presence::Waiting { .. } => None,
            Presence::Current { share } => Some((track, share * current)),
            Presence::Leaving { weight } => Some((track, weight * left)),
            Presence::Gone => Some((track, 0.0)),
        })
    }

    /// Fills an empty `mix` with what to sample `seconds` from now.
    #[inline]
    pub fn mix(&self, character: &Baked, seconds: f64, mix: &mut Mix) {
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
    }

    /// The root motion of the next `seconds`. The part after the fade is taken by itself, since a
    /// lone track's is exact at any size of step.
    pub fn travel(&self, character: &Baked, seconds: f64) -> Planar {
        let mean = |start: f64, end: f64| {
            let moving = self.weighted(start.midpoint(end)).filter(|&(_, weight)| weight > 0.0);
            moving.fold(Planar::IDENTITY, |sum, (track, weight)| {
                let from = if start == 0.0 { track.now() } else { track.now().after(start) };
                sum.add_scaled(from.after(end - start).travel(character), weight)
            })
        };
        if 0.0 < self.fading && self.fading < seconds {
            return mean(0.0, self.fading) * mean(self.fading, seconds);
        }
        mean(0.0, seconds)
    }

    #[inline]
    pub fn advance(&mut self, character: &Baked, seconds: f64) {
        self.tracks.retain(|(_, presence)| *presence != Presence::Gone);
        let (left, faded) = (self.left_after(seconds), seconds.min(self.fading));
        for (track, presence) in &mut self.tracks {
            match *presence {
                Presence::Current { .. } => track.advance(seconds),
                Presence::Leaving { weight } => {
                    track.advance(faded);
                    *presence = Presence::leaving(weight * left);
                }
                Presence::Waiting { .. } | Presence::Gone => {}
            }
        }
        self.fading -= faded.max(0.0);
        self.admit(character);
    }

    /// How many clips it samples, or is about to.
    #[inline]
    pub fn clips(&self) -> usize {
        let live = self.tracks.iter().filter(|(_, presence)| *presence != Presence::Gone);
        live.map(|(track, _)| track.clips()).sum()
    }

    /// Every clip that is sampled now, or can be before the next request.
    pub fn reachable_clips(&self) -> impl Iterator<Item = u32> {
        self.tracks.iter().flat_map(|(track, _)| {
            let members = track.gait.iter().flat_map(|(gait, _)| gait.clips());
            members.chain([track.head.clip])
        })
    }
}
