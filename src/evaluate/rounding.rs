//! Rounding a mix's times and weights, so that nearly equal poses become equal.

use crate::Result;
use crate::character::Baked;
use crate::error::ensure;
use crate::playback::Tap;

/// The tick of a clip that is at its very end. A one-shot holds that pose, so it stays exact.
const END: u32 = u32::MAX;

/// Times become whole ticks, and weights whole parts.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rounding {
    seconds: f64,
    ticks_per_second: f64,
    /// How many make a weight of 1.
    parts: f64,
}

/// Up to four taps, newest first, each a tick, a clip and a number of parts. The rest are zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct RoundedMix(pub [u64; 4]);

/// A mix that is being rounded, a tap at a time.
pub(super) struct Rounder<'a> {
    rounding: Rounding,
    character: &'a Baked,
    mix: RoundedMix,
    weight_so_far: f64,
    parts_so_far: i64,
    fits: bool,
}

impl Rounding {
    pub fn new(seconds: f64, weight: f64) -> Result<Self> {
        for (what, step) in [("time", seconds), ("weight", weight)] {
            ensure!(
                step > 0.0 && step.is_finite(),
                InvalidArgument,
                "the {what} step for sharing is {step:?}; it must be positive and finite"
            );
        }
        let parts = libm::ceil(weight.recip()).min(u16::MAX.into());
        Ok(Self { seconds, ticks_per_second: seconds.recip(), parts })
    }

    #[inline(always)]
    pub fn start(self, character: &Baked) -> Rounder<'_> {
        let mix = RoundedMix::default();
        Rounder { rounding: self, character, mix, weight_so_far: 0.0, parts_so_far: 0, fits: true }
    }

    /// What to sample for `mix`, oldest first.
    pub fn taps(self, mix: RoundedMix, character: &Baked) -> impl Iterator<Item = Tap> {
        mix.0.into_iter().rev().filter(|&word| word != 0).map(move |word| {
            let (tick, clip, parts) = ((word >> 32) as u32, (word >> 16) as u16, word as u16);
            let duration = character.clip(clip.into()).duration;
            let time = if tick == END { duration } else { f64::from(tick) * self.seconds };
            Tap {
                clip: clip.into(),
                time: time.min(duration),
                weight: f64::from(parts) / self.parts,
            }
        })
    }
}

impl Rounder<'_> {
    #[inline(always)]
    pub fn add(&mut self, Tap { clip, time, weight }: Tap) {
        // Rounding the running total keeps the weights' sum at 1.
        self.weight_so_far += weight;
        let reached = (self.weight_so_far * self.rounding.parts + 0.5) as i64;
        let parts = reached - std::mem::replace(&mut self.parts_so_far, reached);
        if parts == 0 {
            return;
        }
        let ticks = time * self.rounding.ticks_per_second + 0.5;
        let tick = if time < self.character.clip(clip).duration { ticks as u32 } else { END };
        let [first, second, third, fourth] = self.mix.0;
        self.fits &= (ticks < END.into()) & (clip <= u16::MAX.into()) & (fourth == 0);
        let word = u64::from(tick) << 32 | u64::from(clip) << 16 | parts as u64;
        self.mix.0 = [word, first, second, third];
    }

    /// The mix, unless it has too many taps, or a number too large to hold.
    #[inline(always)]
    pub fn finish(&self) -> Option<RoundedMix> {
        self.fits.then_some(self.mix)
    }
}

impl std::hash::Hash for RoundedMix {
    /// The derived one would hash a length and then bytes, which takes longer.
    #[inline(always)]
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        for word in self.0 {
            state.write_u64(word);
        }
    }
}
