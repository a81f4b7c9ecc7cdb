//! The tracks of one layer, and the fades between them.
//!
//! The tracks that are leaving fall to zero together, in a straight line from whatever weights they
//! have, and the current ones share what that leaves. So the weights always sum to 1, and no
//! request, however soon after another, can make one jump.

use arrayvec::ArrayVec;

use super::{ClipSample, Clock, INSTANT, PlaybackContext};
use crate::character::Baked;

/// A weight below this is only the rounding error of the others.
const MIN_WEIGHT: f64 = 1e-12;
/// A track runs on for this long past the end of its fade, unseen. A fade is often timed to end
/// with its clip, and rounding must not decide whether the clip finishes.
pub(super) const OVERRUN: f64 = 2.0 * INSTANT;
/// Room for the leaving tracks, the current ones, a waiting request, and the rest pose.
pub(super) const MAX_TRACKS: usize = 3 * Mixer::MAX_CLIPS + 1;

/// One clock of a request.
#[derive(Clone, Copy)]
pub(crate) struct TrackRequest {
    pub clock: Clock,
    pub share: f64,
    /// When it starts, the clock skips forward by the layer's phase.
    pub keeps_phase: bool,
}

/// A clock, and its part in a layer.
#[derive(Clone, Copy, Debug)]
pub(super) struct Track {
    pub clock: Clock,
    pub fade_state: FadeState,
    /// How far into the last step it started.
    pub began: f64,
}

/// The shares of the current tracks sum to 1, or are all zero, which is the rest pose.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum FadeState {
    /// Requested while the layer was full.
    Waiting { share: f64, fade: f64, keeps_phase: bool },
    /// It has a share of whatever weight the leaving tracks do not.
    Current { share: f64 },
    /// Its weight falls to zero by the end of the fade.
    Leaving { weight: f64 },
    /// It left this far into the last step, or at infinity if after it. It stays until the next for
    /// its events to be read.
    Gone { at: f64 },
}

impl FadeState {
    /// The only current track.
    pub const WHOLE: Self = Self::Current { share: 1.0 };
}

/// Any state of a layer. [`LayerPlayback`](super::LayerPlayback) has compact forms for common ones.
#[derive(Clone, Debug, Default)]
pub(crate) struct Mixer {
    /// Oldest first.
    pub(super) tracks: ArrayVec<Track, MAX_TRACKS>,
    /// The seconds until the leaving tracks are gone. It is zero only if there are none.
    pub(super) fading: f64,
}

/// The fraction of their weights that tracks have `seconds` from now, if they are gone in `fading`.
/// Fades only run forwards.
#[inline]
pub(super) fn left_after(fading: f64, seconds: f64) -> f64 {
    if seconds <= 0.0 {
        return 1.0;
    }
    // Steps that add up to a fade must end it, or a track of tiny weight would keep its slot.
    if fading - seconds < INSTANT { 0.0 } else { 1.0 - seconds / fading }
}

impl Track {
    pub fn new(clock: Clock, fade_state: FadeState) -> Self {
        Self { clock, fade_state, began: 0.0 }
    }

    /// For how long it ran in a step of `seconds`.
    pub fn seconds_run(&self, seconds: f64) -> f64 {
        match self.fade_state {
            FadeState::Gone { at } if at.is_finite() => at + OVERRUN - self.began,
            _ => seconds - self.began,
        }
    }

    pub fn is_waiting(&self) -> bool {
        matches!(self.fade_state, FadeState::Waiting { .. })
    }

    fn is_current(&self) -> bool {
        matches!(self.fade_state, FadeState::Current { .. })
    }

    fn is_gone(&self) -> bool {
        matches!(self.fade_state, FadeState::Gone { .. })
    }
}

impl Mixer {
    pub const MAX_CLIPS: usize = 4;

    /// Fades to these weighted clocks, now or as soon as there is room.
    pub fn request(&mut self, character: &Baked, requests: &[TrackRequest], fade: f64) {
        let former =
            requests.iter().any(|request| request.keeps_phase).then(|| self.heaviest()).flatten();
        self.request_from_phase(character, requests, fade, former.map_or(0.0, |it| it.phase()));
    }

    /// As [`request`](Self::request), but clocks that start in phase start at `phase`. If they have to
    /// wait for room, they take the phase of the heaviest clock at that later time.
    pub fn request_from_phase(
        &mut self,
        character: &Baked,
        requests: &[TrackRequest],
        fade: f64,
        phase: f64,
    ) {
        self.tracks.retain(|track| fade > 0.0 && !track.is_waiting());
        if self.tracks.remaining_capacity() <= Self::MAX_CLIPS {
            self.tracks.retain(|track| !track.is_gone());
        }
        self.tracks.extend(requests.iter().map(|&TrackRequest { clock, share, keeps_phase }| {
            Track::new(clock, FadeState::Waiting { share, fade, keeps_phase })
        }));
        self.normalise_newest();
        // A request waits no longer than its own fade.
        self.fading = self.fading.min(fade);
        self.admit(character, None, phase);
    }

    /// The clock with the greatest weight, or the newest of several.
    fn heaviest(&self) -> Option<Clock> {
        let heaviest = self.weighted(1.0).max_by(|(_, a), (_, b)| a.total_cmp(b));
        heaviest.map(|(track, _)| track.clock)
    }

    /// The clocks of the newest request, and their shares.
    pub fn newest(&mut self) -> impl Iterator<Item = (&mut Clock, &mut f64)> {
        let waits = self.tracks.last().is_some_and(Track::is_waiting);
        self.tracks.iter_mut().filter_map(move |track| match &mut track.fade_state {
            FadeState::Waiting { share, .. } => Some((&mut track.clock, share)),
            FadeState::Current { share } if !waits => Some((&mut track.clock, share)),
            _ => None,
        })
    }

    pub fn normalise_newest(&mut self) {
        let total: f64 = self.newest().map(|(_, share)| *share).sum();
        if total > 0.0 {
            for (_, share) in self.newest() {
                *share /= total;
            }
        }
    }

    /// Starts the waiting request, if there is one and it has room. `during` is the time into the
    /// step, or `None` between steps. The layer is then at `phase`.
    fn admit(&mut self, character: &Baked, during: Option<f64>, phase: f64) {
        let newest = self.tracks.last().map(|track| track.fade_state);
        let Some(FadeState::Waiting { fade, .. }) = newest else { return };
        let current = self.current_weight(1.0);
        // Tracks that were admitted just now have had no weight yet, and can simply be dropped.
        let unseen = |track: &Track| current < MIN_WEIGHT && track.is_current();
        let staying = self.tracks.iter().filter(|track| !unseen(track) && !track.is_gone());
        let full = staying.map(|track| track.clock.clips()).sum::<usize>() > Self::MAX_CLIPS;
        // With nothing leaving, waiting would be for ever.
        if full && self.fading > 0.0 {
            return;
        }
        self.tracks.retain(|track| !unseen(track));
        if fade > 0.0 && self.is_idle() && current >= MIN_WEIGHT {
            let rest = Track::new(Clock::at_rest(character), FadeState::WHOLE);
            self.tracks.insert(self.tracks.partition_point(|track| !track.is_waiting()), rest);
        }
        for track in &mut self.tracks {
            match track.fade_state {
                FadeState::Waiting { share, keeps_phase, .. } => {
                    if keeps_phase {
                        track.clock.skip(phase);
                    }
                    track.fade_state = FadeState::Current { share };
                    track.began = during.unwrap_or(0.0);
                }
                FadeState::Current { share } if share > 0.0 => {
                    track.fade_state = FadeState::Leaving { weight: share * current };
                }
                FadeState::Current { .. } => {
                    track.fade_state = FadeState::Gone { at: during.unwrap_or(f64::INFINITY) };
                }
                FadeState::Leaving { .. } | FadeState::Gone { .. } => {}
            }
        }
        self.fading = fade;
    }

    /// Advances by `seconds`, and returns whether any track may have passed an event.
    ///
    /// The fades go first, and settle when in the step each track starts and stops. Each clock then
    /// runs once, for just that long, so the size of the step makes no difference.
    pub fn advance(&mut self, context: PlaybackContext<'_>, seconds: f64) -> bool {
        self.tracks.retain(|track| !track.is_gone());
        for track in &mut self.tracks {
            track.began = 0.0;
        }
        if let Some(end) = self.fade(0.0, seconds) {
            let phase = self.heaviest().map_or(0.0, |clock| clock.after(context, end).phase());
            self.admit(context.character, Some(end), phase);
            self.fade(end, seconds - end);
        }

        let PlaybackContext { character, gaits, .. } = context;
        let mut any_eventful = false;
        self.tracks.retain(|track| {
            let seconds = track.seconds_run(seconds);
            let eventful = !track.is_waiting() && track.clock.run(seconds, gaits, || character);
            any_eventful |= eventful;
            eventful || !track.is_gone()
        });
        any_eventful
    }

    /// Fades for `seconds` from `start` in a step. If that ends a fade, it says when.
    fn fade(&mut self, start: f64, seconds: f64) -> Option<f64> {
        if self.fading == 0.0 || seconds <= 0.0 {
            return None;
        }
        let left = left_after(self.fading, seconds);
        let end = (left == 0.0).then(|| start + self.fading.min(seconds));
        for track in &mut self.tracks {
            if let FadeState::Leaving { weight } = track.fade_state {
                let leaving = FadeState::Leaving { weight: weight * left };
                track.fade_state = end.map_or(leaving, |at| FadeState::Gone { at });
            }
        }
        self.fading = if end.is_some() { 0.0 } else { self.fading - seconds };
        end
    }

    /// Whether every current track has a share of zero.
    fn is_idle(&self) -> bool {
        let plays =
            |track: &Track| matches!(track.fade_state, FadeState::Current { share } if share > 0.0);
        !self.tracks.iter().any(plays)
    }

    /// What the current tracks share when the leaving ones have `left` of their weights.
    pub(super) fn current_weight(&self, left: f64) -> f64 {
        let leaving = self.tracks.iter().map(|track| match track.fade_state {
            FadeState::Leaving { weight } => weight * left,
            _ => 0.0,
        });
        (1.0 - leaving.sum::<f64>()).max(0.0)
    }

    /// The tracks that have started, and their weights when the leaving ones have `left` of theirs.
    pub(super) fn weighted(&self, left: f64) -> impl Iterator<Item = (&Track, f64)> {
        let current = self.current_weight(left);
        self.tracks.iter().filter_map(move |track| match track.fade_state {
            FadeState::Waiting { .. } => None,
            FadeState::Current { share } => Some((track, share * current)),
            FadeState::Leaving { weight } => Some((track, weight * left)),
            FadeState::Gone { .. } => Some((track, 0.0)),
        })
    }

    pub(super) fn samples(&self, context: PlaybackContext<'_>, emit: &mut impl FnMut(ClipSample)) {
        for (track, weight) in self.weighted(1.0) {
            track.clock.samples(context, weight, emit);
        }
        if self.is_idle() {
            Clock::at_rest(context.character).samples(context, self.current_weight(1.0), emit);
        }
    }

    /// Whether a request whose weights are all zero is playing, or waiting to.
    pub fn has_silent_request(&self) -> bool {
        let waiting_share = |track: &Track| match track.fade_state {
            FadeState::Waiting { share, .. } => Some(share),
            _ => None,
        };
        self.is_idle() || self.tracks.iter().filter_map(waiting_share).reduce(f64::max) == Some(0.0)
    }

    pub(super) fn clips(&self) -> usize {
        let playing = self.tracks.iter().filter(|track| !track.is_gone() && !track.is_waiting());
        playing.map(|track| track.clock.clips()).sum()
    }
}
