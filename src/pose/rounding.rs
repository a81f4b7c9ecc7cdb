//! Rounding a pose's times and weights, so that nearly equal poses become equal.

use arrayvec::ArrayVec;
use xxhash_rust::xxh3::xxh3_64;

use super::inputs::PoseInputs;
use crate::Result;
use crate::character::Baked;
use crate::playback::{ClipSample, UpperLayer};
use crate::support::error::ensure;

/// A pose whose layers and overrides take more words than this is not shared. A layer takes six,
/// and an override seven.
const MAX_WORDS: usize = 64;

/// The tick of a clip that is at its very end. A one-shot holds that pose, so it stays exact.
const END: u32 = u32::MAX;

/// Times become whole ticks, and weights whole units.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rounding {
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
struct RoundedMix([RoundedSample; 4]);

/// Equal for two instances of one character and LOD only if their rounded poses are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct RoundedPose {
    base: RoundedMix,
    /// A hash of the layers and overrides that show, or 0 if none does. Two that differ over one
    /// base have a chance of 2⁻⁶⁴ of being drawn alike for a frame.
    modifier_hash: u64,
}

/// A mix that is being rounded, a sample at a time.
struct Rounder {
    mix: RoundedMix,
    weight_so_far: f64,
    units_so_far: u32,
    /// False once it has too many samples, or a number too large to hold.
    fits: bool,
}

impl Rounding {
    /// `None` unless the view shares poses. A bad weight step is refused either way.
    pub fn new(time_step: Option<f64>, weight_step: f64) -> Result<Option<Self>> {
        check_step("weight", weight_step)?;
        let Some(seconds) = time_step else { return Ok(None) };
        check_step("time", seconds)?;
        // One over 1/49 is a little more than 49.
        let units = libm::ceil(weight_step.recip() * (1.0 - 1e-12)).min(u16::MAX.into());
        Ok(Some(Self { seconds, ticks_per_second: seconds.recip(), units }))
    }

    /// The pose of an instance, given its [`modifier_hash`](Self::modifier_hash). It is the default if it
    /// cannot be shared.
    #[inline(always)]
    pub fn pose(self, inputs: &PoseInputs<'_>, modifier_hash: Option<u64>) -> RoundedPose {
        match modifier_hash.zip(self.base(inputs)) {
            Some((modifier_hash, base)) => RoundedPose { base, modifier_hash },
            None => RoundedPose::default(),
        }
    }

    /// A hash of the rounded layers and the overrides. It is `None` if there are too many of those, or
    /// if an IK goal applies, since goals are in world space.
    #[inline(always)]
    pub fn modifier_hash(self, inputs: &PoseInputs<'_>) -> Option<u64> {
        let PoseInputs {
            rig: _,
            options,
            placement: _,
            base: _,
            layers,
            overrides,
            foot_ik: _,
            look_ats: _,
            reaches: _,
        } = *inputs;
        let (mut words, mut fits) = (ArrayVec::<u64, MAX_WORDS>::new(), !inputs.shows_goals());
        for layer in layers.iter() {
            let (mix, units) = self.layer(&layer, options.ahead)?;
            if mix.is_some() && units > 0 {
                // Equal masks are stored once.
                let mask = layer.mask.map_or(0, |mask| mask.as_ptr().addr() as u64);
                let [a, b, c, d] = mix.0.map(|sample| sample.0);
                let settings = u64::from(units) << 1 | u64::from(layer.additive);
                fits &= words.try_extend_from_slice(&[settings, mask, a, b, c, d]).is_ok();
            }
        }
        overrides.for_each(|bone, change| {
            let kind = u64::from(change.is_offset()) << 1 | u64::from(change.is_rotation());
            let [a, b, c, d, e]: [u64; 5] = bytemuck::cast(change.get_transform());
            let head = 1 << 63 | kind << 32 | u64::from(bone);
            let weight = change.get_weight().to_bits();
            fits &= words.try_extend_from_slice(&[head, weight, a, b, c, d, e]).is_ok();
        });
        fits.then(|| if words.is_empty() { 0 } else { xxh3_64(bytemuck::cast_slice(&words)) })
    }

    /// Emits the rounded samples of the base layer of a pose that can be shared.
    pub fn base_samples(self, inputs: &PoseInputs<'_>, emit: impl FnMut(ClipSample)) {
        self.samples(self.base(inputs).unwrap_or_default(), inputs.character()).for_each(emit);
    }

    /// The same for a layer above it. Returns their total weight, and the layer's strength.
    pub fn layer_samples(
        self,
        layer: &UpperLayer<'_>,
        ahead: f64,
        mut emit: impl FnMut(ClipSample),
    ) -> (f64, f64) {
        let (mix, units) = self.layer(layer, ahead).unwrap_or_default();
        let mut total_weight = 0.0;
        for sample in self.samples(mix, layer.context.character).filter(|_| units > 0) {
            total_weight += sample.weight;
            emit(sample);
        }
        let weight = f64::from(units) / self.units;
        (total_weight, UpperLayer { weight, ..*layer }.strength(total_weight))
    }

    #[inline(always)]
    fn base(self, inputs: &PoseInputs<'_>) -> Option<RoundedMix> {
        let (base, mut rounder) = (inputs.base, Rounder::new());
        base.playback.samples(
            base.context,
            inputs.options.ahead,
            #[inline(always)]
            |sample| rounder.add(self, base.context.character, sample),
        );
        rounder.fits.then_some(rounder.mix)
    }

    /// A layer's mix, and its weight in units.
    #[inline(always)]
    fn layer(self, layer: &UpperLayer<'_>, ahead: f64) -> Option<(RoundedMix, u32)> {
        let (units, mut rounder) = (nearest(layer.weight * self.units), Rounder::new());
        layer.samples(
            ahead,
            #[inline(always)]
            |sample| rounder.add(self, layer.context.character, sample),
        );
        (rounder.fits || units == 0).then_some((rounder.mix, units))
    }

    /// What to sample for `mix`, oldest first.
    fn samples(self, mix: RoundedMix, character: &Baked) -> impl Iterator<Item = ClipSample> {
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
    fn new() -> Self {
        Self { mix: RoundedMix::default(), weight_so_far: 0.0, units_so_far: 0, fits: true }
    }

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
    #[inline(always)]
    fn is_some(&self) -> bool {
        self.0[0].is_some()
    }
}

impl RoundedPose {
    #[inline(always)]
    pub fn can_be_shared(&self) -> bool {
        self.base.is_some()
    }
}

impl std::hash::Hash for RoundedPose {
    /// A hasher takes words one after another, and here four products run at once.
    #[inline(always)]
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        const ODD: [u64; 4] = [
            0x9e37_79b9_7f4a_7c15,
            0xc2b2_ae3d_27d4_eb4f,
            0x1656_67b1_9e37_79f9,
            0x85eb_ca77_c2b2_ae63,
        ];
        let products = self.base.0.iter().zip(ODD).map(|(sample, odd)| sample.0.wrapping_mul(odd));
        let sum = products.fold(self.modifier_hash, |sum, product| sum ^ product);
        state.write_u64(sum.rotate_left(32));
    }
}
