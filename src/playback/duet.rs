//! Two tracks in little room: a blend of two, or a fade from one to the other.
//!
//! An instance always has one clock, its *lead*. A duet is the second, which must be a clip's with no exit, and
//! the weights of both. It behaves to the bit as a [`Mixer`] of the same two tracks would.

use super::clip_clock::{ClipClock, Exit};
use super::mixer::{OVERRUN, Presence, Track, left_after};
use super::{Clock, Mixer, Repertoire, Tap};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Duet {
    second: ClipClock,
    balance: Balance,
}

/// `lead_is_older` is in each variant, where it shares a word with the tag. Beside the enum, it
/// would cost every instance of a crowd eight bytes.
#[derive(Clone, Copy, Debug)]
enum Balance {
    /// The older track's share, then the newer's. One at least is above zero.
    Blend { lead_is_older: bool, shares: [f64; 2] },
    /// The older track has `weight`, and is gone in `seconds`.
    Fade { lead_is_older: bool, weight: f64, seconds: f64 },
    /// The older track left this far into the last step, and its events have yet to be read.
    Faded { lead_is_older: bool, at: f64 },
}

/// What came of a step.
pub(crate) struct Outcome {
    pub eventful: bool,
    /// The duet is over, and the lead plays alone.
    pub over: bool,
}

impl Duet {
    /// The lead and duet for two tracks, if they fit.
    pub(super) fn pack([older, newer]: &[Track; 2], fading: f64) -> Option<(Clock, Self)> {
        use Presence::{Current, Gone, Leaving};
        let (lead, second, lead_is_older) = match (older.clock, newer.clock) {
            (Clock::Clip(second, Exit::NONE), lead) => (lead, second, false),
            (lead, Clock::Clip(second, Exit::NONE)) => (lead, second, true),
            _ => return None,
        };
        let balance = match (older.presence, newer.presence) {
            (Current { share }, Current { share: other }) if share + other > 0.0 => {
                Balance::Blend { lead_is_older, shares: [share, other] }
            }
            (Leaving { weight }, Current { share: 1.0 }) => {
                Balance::Fade { lead_is_older, weight, seconds: fading }
            }
            (Gone { at }, Current { share: 1.0 }) => Balance::Faded { lead_is_older, at },
            _ => return None,
        };
        Some((lead, Self { second, balance }))
    }

    /// Puts the two tracks in an empty mixer.
    pub(super) fn unpack(&self, lead: &Clock, mixer: &mut Mixer) {
        mixer.tracks.extend(self.tracks(lead));
        mixer.fading = self.fading();
    }

    /// The seconds until its fade ends, if it is in one.
    pub(super) fn fading(&self) -> f64 {
        if let Balance::Fade { seconds, .. } = self.balance { seconds } else { 0.0 }
    }

    /// The older track, then the newer.
    pub(super) fn tracks(&self, lead: &Clock) -> [Track; 2] {
        let whole = Presence::Current { share: 1.0 };
        let [first, last] = match self.balance {
            Balance::Blend { shares, .. } => shares.map(|share| Presence::Current { share }),
            Balance::Fade { weight, .. } => [Presence::Leaving { weight }, whole],
            Balance::Faded { at, .. } => [Presence::Gone { at }, whole],
        };
        let [older, newer] = self.by_age(*lead, self.second());
        [Track::new(older, first), Track::new(newer, last)]
    }

    #[inline(always)]
    pub(super) fn second(&self) -> Clock {
        Clock::Clip(self.second, Exit::NONE)
    }

    /// Changes the clocks of the newest request: both of a blend, or the one that is fading in.
    pub fn edit_newest(&mut self, lead: &mut Clock, mut change: impl FnMut(&mut Clock)) {
        let is_blend = matches!(self.balance, Balance::Blend { .. });
        if is_blend || !self.lead_is_older() {
            change(lead);
        }
        if is_blend || self.lead_is_older() {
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
            (Balance::Blend { shares, .. }, &[older, newer]) if older + newer > 0.0 => {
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
            Balance::Blend { shares, .. } => shares,
            Balance::Fade { weight, .. } => [weight, (1.0 - weight).max(0.0)],
            Balance::Faded { .. } => [0.0, 1.0],
        }
    }

    #[inline(always)]
    pub(super) fn taps(
        &self,
        lead: &Clock,
        repertoire: Repertoire<'_>,
        emit: &mut impl FnMut(Tap),
    ) {
        let [older, newer] = self.weights();
        if !self.lead_is_older() && older > 0.0 {
            emit(self.second.tap(older));
        }
        lead.taps(repertoire, if self.lead_is_older() { older } else { newer }, emit);
        if self.lead_is_older() && newer > 0.0 {
            emit(self.second.tap(newer));
        }
    }

    #[inline(always)]
    pub fn advance(
        &mut self,
        lead: &mut Clock,
        repertoire: Repertoire<'_>,
        seconds: f64,
    ) -> Outcome {
        let older_seconds = self.fade(seconds);
        let [lead_seconds, second_seconds] = self.by_age(older_seconds, seconds);
        let Repertoire { character, gaits } = repertoire;
        let lead_eventful = lead.run(lead_seconds, gaits, || character);
        let second_eventful = self.second.run(second_seconds, || character);

        let [older_eventful, _] = self.by_age(lead_eventful, second_eventful);
        let over = matches!(self.balance, Balance::Faded { .. }) && !older_eventful;
        if over && self.lead_is_older() {
            *lead = self.second();
        }
        Outcome { eventful: lead_eventful || second_eventful, over }
    }

    /// Fades for `seconds`, and says for how many of them the older track plays.
    #[inline(always)]
    fn fade(&mut self, seconds: f64) -> f64 {
        match self.balance {
            Balance::Fade { lead_is_older, weight, seconds: fading } if seconds > 0.0 => {
                let left = left_after(fading, seconds);
                if left > 0.0 {
                    self.balance = Balance::Fade {
                        lead_is_older,
                        weight: weight * left,
                        seconds: fading - seconds,
                    };
                    return seconds;
                }
                let at = fading.min(seconds);
                self.balance = Balance::Faded { lead_is_older, at };
                at + OVERRUN
            }
            Balance::Blend { .. } | Balance::Fade { .. } => seconds,
            Balance::Faded { .. } => 0.0,
        }
    }

    #[inline(always)]
    fn lead_is_older(&self) -> bool {
        match self.balance {
            Balance::Blend { lead_is_older, .. }
            | Balance::Fade { lead_is_older, .. }
            | Balance::Faded { lead_is_older, .. } => lead_is_older,
        }
    }

    /// Puts the lead's and the second's in order of age, or the reverse.
    #[inline(always)]
    fn by_age<T>(&self, lead: T, second: T) -> [T; 2] {
        if self.lead_is_older() { [lead, second] } else { [second, lead] }
    }
}
