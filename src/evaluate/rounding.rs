//! Rounding a mix's times and weights, so that nearly equal poses become equal.

use super::View;
use crate::Result;
use crate::character::Baked;
use crate::playback::ClipSample;
use crate::pose::inputs::BaseLayer;
use crate::support::error::ensure;

/// The tick of a clip that is at its very end. A one-shot holds that pose, so it stays exact.
const END: u32 = u32::MAX;

/// Times become whole ticks, and weights whole units.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rounding {
    seconds: f64,
    ticks_per_second: f64,
    /// How many make a weight of 1.
    units: f64,
}

/// A tick, a clip and a weight in one word. It is zero only if it has no weight.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct RoundedSample(u64);

/// Up to four samples, newest first. The rest are zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct RoundedMix([RoundedSample; 4]);

/// A mix that is being rounded, a sample at a time.
#[derive(Default)]
struct Rounder {
    mix: RoundedMix,
    weight_so_far: f64,
    units_so_far: u32,
    fits: bool,
}

impl Rounding {
    /// `None` unless the view shares poses. A bad weight step is refused either way.
    pub fn of(view: &View<'_>) -> Result<Option<Self>> {
        check_step("weight", view.weight_step)?;
        let Some(seconds) = view.time_step else { return Ok(None) };
        check_step("time", seconds)?;
        // One over 1/49 is a little more than 49.
        let units = libm::ceil(view.weight_step.recip() * (1.0 - 1e-12)).min(u16::MAX.into());
        Ok(Some(Self { seconds, ticks_per_second: seconds.recip(), units }))
    }

    /// The mix is [`NONE`](RoundedMix::NONE) if it has too many samples, or a number too large to hold.
    #[inline(always)]
    pub fn round(self, BaseLayer { playback, context }: BaseLayer<'_>, ahead: f64) -> RoundedMix {
        let mut rounder = Rounder { fits: true, ..Rounder::default() };
        playback.samples(
            context,
            ahead,
            #[inline(always)]
            |sample| rounder.add(self, context.character, sample),
        );
        if rounder.fits { rounder.mix } else { RoundedMix::NONE }
    }

    /// What to sample for `mix`, oldest first.
    pub fn samples(self, mix: RoundedMix, character: &Baked) -> impl Iterator<Item = ClipSample> {
        mix.0.into_iter().rev().filter(|sample| sample.is_some()).map(move |sample| {
            let (tick, clip, units) = sample.unpack();
            let duration = character.clip(clip.into()).duration;
            let time = if tick == END { duration } else { f64::from(tick) * self.seconds };
            let weight = f64::from(units) / self.units;
            ClipSample { clip: clip.into(), time: time.min(duration), weight }
        })
    }
}

impl Rounder {
    #[inline(always)]
    fn add(&mut self, rounding: Rounding, character: &Baked, sample: ClipSample) {
        let ClipSample { clip, time, weight } = sample;
        // Rounding the running total keeps the weights' sum at 1.
        self.weight_so_far += weight;
        let reached = nearest(self.weight_so_far * rounding.units);
        let units = reached - self.units_so_far;
        self.units_so_far = reached;
        let ticks = time * rounding.ticks_per_second;
        let has_ended = time >= character.clip(clip).duration;
        let tick = if has_ended { END } else { nearest(ticks) };
        let [first, second, third, fourth] = self.mix.0;
        self.fits &= (ticks < (END - 1).into()) & (clip <= u16::MAX.into()) & !fourth.is_some();
        let sample = RoundedSample::pack(tick, clip as u16, units as u16);
        // In a crowd of gaits, a branch on this would often be guessed wrong.
        let keep = |new, old| std::hint::select_unpredictable(units > 0, new, old);
        self.mix.0 =
            [keep(sample, first), keep(first, second), keep(second, third), keep(third, fourth)];
    }
}

impl RoundedSample {
    #[inline(always)]
    fn pack(tick: u32, clip: u16, units: u16) -> Self {
        Self(u64::from(tick) << 32 | u64::from(clip) << 16 | u64::from(units))
    }

    fn unpack(self) -> (u32, u16, u16) {
        ((self.0 >> 32) as u32, (self.0 >> 16) as u16, self.0 as u16)
    }

    #[inline(always)]
    fn is_some(self) -> bool {
        self.0 != 0
    }
}

fn check_step(what: &str, step: f64) -> Result<()> {
    ensure!(
        step > 0.0 && step.is_finite(),
        InvalidArgument,
        "the {what} step for sharing is {step:?}; it must be positive and finite"
    );
    Ok(())
}

/// Rounds a number that is in range, with ties going up. A cast would spend time on range checks.
#[inline(always)]
fn nearest(number: f64) -> u32 {
    /// Ticks at twice the shared rate land on every tie, give or take the rounding of their sum.
    /// Unless all go one way, poses are held for uneven times.
    const TIE_BREAK: f64 = 1e-7;
    /// From here on, the last bit of an `f64` counts ones.
    const ONES: f64 = (1_u64 << 52) as f64;
    (number + TIE_BREAK + ONES).to_bits() as u32
}

impl RoundedMix {
    /// The mix of a pose that cannot be shared.
    pub const NONE: Self = Self([RoundedSample(0); 4]);

    #[inline(always)]
    pub fn is_some(&self) -> bool {
        self.0[0].is_some()
    }
}

impl std::hash::Hash for RoundedMix {
    /// A hasher takes words one after another, and here four products run at once.
    #[inline(always)]
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        const ODD: [u64; 4] = [
            0x9e37_79b9_7f4a_7c15,
            0xc2b2_ae3d_27d4_eb4f,
            0x1656_67b1_9e37_79f9,
            0x85eb_ca77_c2b2_ae63,
        ];
        let sum =
            self.0.iter().zip(ODD).fold(0, |sum, (sample, odd)| sum ^ sample.0.wrapping_mul(odd));
        state.write_u64(sum.rotate_left(32));
    }
}
