//! What one layer is playing, in whichever of three forms it is stored.

use super::clock::{ClipClock, FadeOut};
use super::mixer::{FadeState, OVERRUN, Track, left_after};
use super::{ClipSample, Clock, Gait, GaitBlend, Mix, Mixer, PlaybackContext, TrackRequest};
use crate::character::{BakedClip, BoundsPadding};
use crate::support::math::Planar;
use crate::support::store::Table;

/// Nearly all layers are `Single` or `Pair`, which are stored in columns and have fast paths
/// through a frame. A request to play something else is made on a full [`Mixer`].
#[derive(Clone, Copy)]
pub(crate) enum LayerPlayback<'a> {
    Single(&'a Clock),
    Pair(&'a Clock, &'a Pair),
    Full(&'a Mixer),
}

/// A mixer in compact form: its primary clock, and the rest of a pair if it has two tracks.
pub(crate) type Packed = (Clock, Option<Pair>);

impl Mixer {
    pub fn packed(&self) -> Option<Packed> {
        // Only a mixer can say that a track began in mid-step, which its events' times depend on.
        if self.tracks.len() > 2 || self.tracks.iter().any(|track| track.began != 0.0) {
            return None;
        }
        match &self.tracks[..] {
            [only] if only.fade_state == FadeState::WHOLE => Some((only.clock, None)),
            [older, newer] => Pair::pack(older, newer, self.fading),
            _ => None,
        }
    }
}

impl<'a> LayerPlayback<'a> {
    /// Copies the tracks into an empty mixer. A mixer is large, and so costly to return.
    #[inline]
    pub fn unpack(self, mixer: &mut Mixer) {
        match self {
            Self::Single(clock) => mixer.tracks.push(single_track(clock)),
            Self::Pair(primary, pair) => mixer.tracks.extend(pair.tracks(primary)),
            Self::Full(whole) => mixer.tracks.extend(whole.tracks.iter().copied()),
        }
        mixer.fading = self.fading();
    }

    /// Emits the samples for `ahead` seconds from now: at least one, oldest first.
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
        self.ahead(context, ahead, |playback| match playback {
            LayerPlayback::Single(clock) => clock.samples(context, 1.0, emit),
            LayerPlayback::Pair(primary, pair) => pair.samples(primary, context, emit),
            LayerPlayback::Full(mixer) => mixer.samples(context, emit),
        });
        mix
    }

    /// Gives `read` the playback as it will be after `seconds`.
    #[inline(always)]
    pub fn ahead(
        self,
        context: PlaybackContext<'_>,
        seconds: f64,
        read: impl FnOnce(LayerPlayback<'_>),
    ) {
        let (clock, mut mixer);
        read(match self {
            _ if seconds == 0.0 => self,
            _ if self.changes_state(context, seconds) => {
                mixer = Mixer::default();
                self.predict(context, seconds, (&mut mixer, None));
                LayerPlayback::Full(&mixer)
            }
            Self::Single(now) => {
                clock = now.after(context, seconds);
                LayerPlayback::Single(&clock)
            }
            _ => {
                mixer = Mixer::default();
                self.unpack(&mut mixer);
                mixer.advance(context, seconds);
                LayerPlayback::Full(&mixer)
            }
        });
    }

    /// Whether a state machine acts on it in the next `seconds`.
    #[inline(always)]
    pub(super) fn changes_state(self, context: PlaybackContext<'_>, seconds: f64) -> bool {
        context.runner().is_some_and(|(machines, it)| it.is_due(machines, self, context, seconds))
    }

    /// Runs a copy of its machine into an empty mixer.
    #[inline(never)]
    fn predict(
        self,
        context: PlaybackContext<'_>,
        seconds: f64,
        (mixer, travel): (&mut Mixer, Option<&mut Planar>),
    ) {
        self.unpack(mixer);
        if let Some((machines, &(mut runner))) = context.runner() {
            runner.run(machines, (mixer, travel), context, seconds, drop);
        }
    }

    /// The last clock of the newest request, unless that is waiting to start.
    #[inline(always)]
    pub(super) fn newest_clock(self) -> Option<Clock> {
        match self {
            Self::Single(clock) => Some(*clock),
            Self::Pair(primary, pair) => Some(pair.by_age(*primary, pair.secondary())[1]),
            Self::Full(mixer) => {
                mixer.tracks.last().filter(|it| !it.is_waiting()).map(|it| it.clock)
            }
        }
    }

    /// The blend of its gait, if it plays nothing else.
    #[inline(always)]
    pub fn single_gait_blend(self, gaits: &Table<Gait>) -> Option<GaitBlend<'_>> {
        let Self::Single(clock) = self else { return None };
        clock.gait_blend(gaits, 1.0)
    }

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
            _ if self.changes_state(context, seconds) => {
                let mut travel = Planar::IDENTITY;
                self.predict(context, seconds, (&mut Mixer::default(), Some(&mut travel)));
                travel
            }
            Self::Single(clock) => clock.after(context, seconds).last_travel(context, seconds),
            Self::Pair(..) => {
                let mut mixer = Mixer::default();
                self.unpack(&mut mixer);
                mixer.travel(context, seconds)
            }
            Self::Full(mixer) => mixer.travel(context, seconds),
        }
    }

    /// The largest padding of any clip that is sampled now, or can be before the next request.
    #[inline(always)]
    pub fn padding(
        self,
        context @ PlaybackContext { character, gaits, .. }: PlaybackContext<'_>,
        of_clip: fn(&BakedClip) -> BoundsPadding,
    ) -> BoundsPadding {
        let of_clock = |clock: &Clock| {
            let clips = clock.reachable_clips(gaits).iter().map(|&clip| character.clip(clip));
            clips.map(of_clip).fold(BoundsPadding::NONE, BoundsPadding::or)
        };
        let playing = match self {
            Self::Single(clock) => of_clock(clock),
            Self::Pair(primary, pair) => of_clock(primary).or(of_clock(&pair.secondary())),
            Self::Full(mixer) => {
                mixer.tracks.iter().fold(BoundsPadding::NONE, |max, it| max.or(of_clock(&it.clock)))
            }
        };
        context.machine_clocks().iter().map(of_clock).fold(playing, BoundsPadding::or)
    }

    /// The one clip or gait that it plays until the next request, if there is only one.
    #[inline(always)]
    pub fn sole_clock(self, context: PlaybackContext<'_>) -> Option<&'a Clock> {
        let Self::Single(clock) = self else { return None };
        context.runner().is_none().then_some(clock)
    }

    /// A clock for all that it can play before the next request.
    pub fn possible_clocks(self, context: PlaybackContext<'a>) -> impl Iterator<Item = Clock> {
        self.clocks().chain(context.machine_clocks().iter().copied())
    }

    /// Every clock, those that wait included.
    pub fn clocks(self) -> impl Iterator<Item = Clock> {
        self.tracks().map(|track| track.clock)
    }

    /// The tracks of the newest request, in their current state.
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
            Self::Single(clock) => (age == 0).then(|| single_track(clock)),
            Self::Pair(primary, pair) => pair.tracks(primary).get(age).copied(),
            Self::Full(mixer) => mixer.tracks.get(age).copied(),
        })
    }

    pub(super) fn fading(self) -> f64 {
        match self {
            Self::Pair(_, &Pair { weights: PairWeights::Fade { seconds, .. }, .. }) => seconds,
            Self::Single(_) | Self::Pair(..) => 0.0,
            Self::Full(mixer) => mixer.fading,
        }
    }

    /// The tracks that have started, oldest first, and their weights.
    pub(super) fn weighted(self) -> impl Iterator<Item = (Track, f64)> + use<'a> {
        (0..).map_while(move |age| match self {
            Self::Single(clock) => (age == 0).then(|| (single_track(clock), 1.0)),
            Self::Pair(primary, pair) => {
                pair.weights().get(age).map(|&weight| (pair.tracks(primary)[age], weight))
            }
            Self::Full(mixer) => mixer.weighted(1.0).nth(age).map(|(&it, weight)| (it, weight)),
        })
    }
}

fn single_track(clock: &Clock) -> Track {
    Track::new(*clock, FadeState::WHOLE)
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pair {
    secondary: ClipClock,
    weights: PairWeights,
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

pub(crate) struct Outcome {
    pub eventful: bool,
    /// The older track has gone, and the primary clock now plays alone.
    pub over: bool,
}

impl Pair {
    /// The primary clock and the pair for two tracks, if they fit that form.
    fn pack(older: &Track, newer: &Track, fading: f64) -> Option<Packed> {
        use FadeState::{Current, Gone, Leaving};
        let (primary, secondary, primary_is_older) = match (older.clock, newer.clock) {
            (Clock::Clip(secondary, FadeOut::NONE), primary) => (primary, secondary, false),
            (primary, Clock::Clip(secondary, FadeOut::NONE)) => (primary, secondary, true),
            _ => return None,
        };
        let weights = match (older.fade_state, newer.fade_state) {
            (Current { share }, Current { share: other }) if share + other > 0.0 => {
                PairWeights::Blend { primary_is_older, shares: [share, other] }
            }
            (Leaving { weight }, Current { share: 1.0 }) => {
                PairWeights::Fade { primary_is_older, weight, seconds: fading }
            }
            (Gone { at }, Current { share: 1.0 }) => PairWeights::Faded { primary_is_older, at },
            _ => return None,
        };
        Some((primary, Some(Self { secondary, weights })))
    }

    /// The older track, then the newer.
    pub(super) fn tracks(&self, primary: &Clock) -> [Track; 2] {
        let [first, last] = match self.weights {
            PairWeights::Blend { shares, .. } => shares.map(|share| FadeState::Current { share }),
            PairWeights::Fade { weight, .. } => [FadeState::Leaving { weight }, FadeState::WHOLE],
            PairWeights::Faded { at, .. } => [FadeState::Gone { at }, FadeState::WHOLE],
        };
        let [older, newer] = self.by_age(*primary, self.secondary());
        [Track::new(older, first), Track::new(newer, last)]
    }

    #[inline(always)]
    pub(super) fn secondary(&self) -> Clock {
        Clock::Clip(self.secondary, FadeOut::NONE)
    }

    /// Changes the clocks of the newest request: both of a blend, or the one that is fading in.
    pub fn edit_newest(&mut self, primary: &mut Clock, mut change: impl FnMut(&mut Clock)) {
        let is_blend = matches!(self.weights, PairWeights::Blend { .. });
        let mut secondary = self.secondary();
        let [older, newer] = self.by_age(primary, &mut secondary);
        if is_blend {
            change(older);
        }
        change(newer);
        let Clock::Clip(secondary, _) = secondary else { unreachable!("a clip's clock stays one") };
        self.secondary = secondary;
    }

    /// Gives a blend new weights, if they leave it a blend of two.
    #[inline]
    pub fn try_set_weights(&mut self, weights: &[f64]) -> bool {
        match (&mut self.weights, weights) {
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
        match self.weights {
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
            emit(self.secondary.sample(older));
        }
        primary.samples(context, if self.primary_is_older() { older } else { newer }, emit);
        if self.primary_is_older() && newer > 0.0 {
            emit(self.secondary.sample(newer));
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
        let [primary_seconds, secondary_seconds] = self.by_age(older_seconds, seconds);
        let PlaybackContext { character, gaits, .. } = context;
        let primary_eventful = primary.run(primary_seconds, gaits, || character);
        let secondary_eventful = self.secondary.run(secondary_seconds, || character);

        let [older_eventful, _] = self.by_age(primary_eventful, secondary_eventful);
        let over = matches!(self.weights, PairWeights::Faded { .. }) && !older_eventful;
        if over && self.primary_is_older() {
            *primary = self.secondary();
        }
        Outcome { eventful: primary_eventful || secondary_eventful, over }
    }

    /// Fades for `seconds`, and says for how many of them the older track plays.
    #[inline(always)]
    fn fade(&mut self, seconds: f64) -> f64 {
        match self.weights {
            PairWeights::Fade { primary_is_older, weight, seconds: fading } if seconds > 0.0 => {
                let left = left_after(fading, seconds);
                if left > 0.0 {
                    let weight = weight * left;
                    self.weights =
                        PairWeights::Fade { primary_is_older, weight, seconds: fading - seconds };
                    return seconds;
                }
                let at = fading.min(seconds);
                self.weights = PairWeights::Faded { primary_is_older, at };
                at + OVERRUN
            }
            PairWeights::Blend { .. } | PairWeights::Fade { .. } => seconds,
            PairWeights::Faded { .. } => 0.0,
        }
    }

    #[inline(always)]
    fn primary_is_older(&self) -> bool {
        match self.weights {
            PairWeights::Blend { primary_is_older, .. }
            | PairWeights::Fade { primary_is_older, .. }
            | PairWeights::Faded { primary_is_older, .. } => primary_is_older,
        }
    }

    /// Reorders values for the primary and the secondary as older and newer, or the reverse.
    #[inline(always)]
    fn by_age<T>(&self, primary: T, secondary: T) -> [T; 2] {
        if self.primary_is_older() { [primary, secondary] } else { [secondary, primary] }
    }
}
