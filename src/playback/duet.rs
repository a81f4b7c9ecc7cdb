//! Two tracks in little room: a blend of two, or a fade from one to the other.
//!
//! An instance always has one clock, its *lead*. A duet is the second, which must be a clip's with no exit, and
//! the weights of both. It behaves to the bit as a [`Mixer`] of the same two tracks would.

use super::clip_clock::{ClipClock, FadeOut};
use super::mixer::{FadeState, OVERRUN, Track, left_after};
use super::{ClipSample, Clock, Mixer, PlaybackContext};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pair {
    second: ClipClock,
    balance: PairWeights,
}

/// `primary_is_older` is in each variant, where it shares a word with the tag. Beside the enum, it
/// would cost every instance of a crowd eight bytes.
#[derive(Clone, Copy, Debug)]
enum PairWeights {
    /// The older track's share, then the newer's. One at least is above zero.
    Blend { primary_is_older: bool, shares: [f64; 2] },
    /// The older track has `weight`, and is gone in `seconds`.
    Fade { primary_is_older: bool, weight: f64, seconds: f64 },
    /// The older track left this far into the last step, and its events have yet to be read.
    Faded { primary_is_older: bool, at: f64 },
}

/// What came of a step.
pub(crate) struct Outcome {
    pub eventful: bool,
    /// The duet is over, and the lead plays alone.
    pub over: bool,
}

impl Pair {
    /// The lead and duet for two tracks, if they fit.
    pub(super) fn pack([older, newer]: &[Track; 2], fading: f64) -> Option<(Clock, Self)> {
        use FadeState::{Current, Gone, Leaving};
        let (primary, second, primary_is_older) = match (older.clock, newer.clock) {
            (Clock::Clip(second, FadeOut::NONE), primary) => (primary, second, false),
            (primary, Clock::Clip(second, FadeOut::NONE)) => (primary, second, true),
            _ => return None,
        };
        let balance = match (older.fade_state, newer.fade_state) {
            (Current { share }, Current { share: other }) if share + other > 0.0 => {
                PairWeights::Blend { primary_is_older, shares: [share, other] }
            }
            (Leaving { weight }, Current { share: 1.0 }) => {
                PairWeights::Fade { primary_is_older, weight, seconds: fading }
            }
            (Gone { at }, Current { share: 1.0 }) => PairWeights::Faded { primary_is_older, at },
            _ => return None,
        };
        Some((primary, Self { second, balance }))
    }

    /// Puts the two tracks in an empty mixer.
    pub(super) fn unpack(&self, primary: &Clock, mixer: &mut Mixer) {
        mixer.tracks.extend(self.tracks(primary));
        mixer.fading = self.fading();
    }

    /// The seconds until its fade ends, if it is in one.
    pub(super) fn fading(&self) -> f64 {
        if let PairWeights::Fade { seconds, .. } = self.balance { seconds } else { 0.0 }
    }

    /// The older track, then the newer.
    pub(super) fn tracks(&self, primary: &Clock) -> [Track; 2] {
        let whole = FadeState::Current { share: 1.0 };
        let [first, last] = match self.balance {
            PairWeights::Blend { shares, .. } => shares.map(|share| FadeState::Current { share }),
            PairWeights::Fade { weight, .. } => [FadeState::Leaving { weight }, whole],
            PairWeights::Faded { at, .. } => [FadeState::Gone { at }, whole],
        };
        let [older, newer] = self.by_age(*primary, self.second());
        [Track::new(older, first), Track::new(newer, last)]
    }

    #[inline(always)]
    pub(super) fn second(&self) -> Clock {
        Clock::Clip(self.second, FadeOut::NONE)
    }

    /// Changes the clocks of the newest request: both of a blend, or the one that is fading in.
    pub fn edit_newest(&mut self, primary: &mut Clock, mut change: impl FnMut(&mut Clock)) {
        let is_blend = matches!(self.balance, PairWeights::Blend { .. });
        if is_blend || !self.primary_is_older() {
            change(primary);
        }
        if is_blend || self.primary_is_older() {
            let mut second = self.second();
            change(&mut second);
            let Clock::Clip(second, _) = second else { unreachable!("a clip's clock stays one") };
            self.second = second;
        }
    }

    /// Gives a blend new weights, if they leave it a blend of two.
    #[inline]
    pub fn try_set_weights(&mut self, weights: &[f64]) -> bool {
        match (&mut self.balance, weights) {
            (PairWeights::Blend { shares, .. }, &[older, newer]) if older + newer > 0.0 => {
                *shares = [older, newer].map(|weight| weight / (older + newer));
                true
            }
            _ => false,
        }
    }

    /// The older track's weight, then the newer's.
    #[inline(always)]
    pub(super) fn weights(&self) -> [f64; 2] {
        match self.balance {
            PairWeights::Blend { shares, .. } => shares,
            PairWeights::Fade { weight, .. } => [weight, (1.0 - weight).max(0.0)],
            PairWeights::Faded { .. } => [0.0, 1.0],
        }
    }

    #[inline(always)]
    pub(super) fn samples(
        &self,
        primary: &Clock,
        context: PlaybackContext<'_>,
        emit: &mut impl FnMut(ClipSample),
    ) {
        let [older, newer] = self.weights();
        if !self.primary_is_older() && older > 0.0 {
            emit(self.second.sample(older));
        }
        primary.samples(context, if self.primary_is_older() { older } else { newer }, emit);
        if self.primary_is_older() && newer > 0.0 {
            emit(self.second.sample(newer));
        }
    }

    #[inline(always)]
    pub fn advance(
        &mut self,
        primary: &mut Clock,
        context: PlaybackContext<'_>,
        seconds: f64,
    ) -> Outcome {
        let older_seconds = self.fade(seconds);
        let [primary_seconds, second_seconds] = self.by_age(older_seconds, seconds);
        let PlaybackContext { character, gaits } = context;
        let primary_eventful = primary.run(primary_seconds, gaits, || character);
        let second_eventful = self.second.run(second_seconds, || character);

        let [older_eventful, _] = self.by_age(primary_eventful, second_eventful);
        let over = matches!(self.balance, PairWeights::Faded { .. }) && !older_eventful;
        if over && self.primary_is_older() {
            *primary = self.second();
        }
        Outcome { eventful: primary_eventful || second_eventful, over }
    }

    /// Fades for `seconds`, and says for how many of them the older track plays.
    #[inline(always)]
    fn fade(&mut self, seconds: f64) -> f64 {
        match self.balance {
            PairWeights::Fade { primary_is_older, weight, seconds: fading } if seconds > 0.0 => {
                let left = left_after(fading, seconds);
                if left > 0.0 {
                    self.balance = PairWeights::Fade {
                        primary_is_older,
                        weight: weight * left,
                        seconds: fading - seconds,
                    };
                    return seconds;
                }
                let at = fading.min(seconds);
                self.balance = PairWeights::Faded { primary_is_older, at };
                at + OVERRUN
            }
            PairWeights::Blend { .. } | PairWeights::Fade { .. } => seconds,
            PairWeights::Faded { .. } => 0.0,
        }
    }

    #[inline(always)]
    fn primary_is_older(&self) -> bool {
        match self.balance {
            PairWeights::Blend { primary_is_older, .. }
            | PairWeights::Fade { primary_is_older, .. }
            | PairWeights::Faded { primary_is_older, .. } => primary_is_older,
        }
    }

    /// Puts the lead's and the second's in order of age, or the reverse.
    #[inline(always)]
    fn by_age<T>(&self, primary: T, second: T) -> [T; 2] {
        if self.primary_is_older() { [primary, second] } else { [second, primary] }
    }
}
