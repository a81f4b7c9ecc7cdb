//! Rounding a pose's times and weights, so that nearly equal poses become equal.

use std::hint::select_unpredictable;

use super::inputs::{BaseLayer, PoseInputs};
use super::reaches::Target;
use crate::Result;
use crate::character::Baked;
use crate::playback::{ClipSample, UpperLayer};
use crate::support::digest::Digest;
use crate::support::error::ensure;

/// A shorter step changes nothing, and a clip's time in such steps could overflow.
const MIN_TIME_STEP: f64 = 1e-200;

/// Times become whole ticks, and weights whole units.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rounding {
    seconds: f64,
    ticks_per_second: f64,
    /// How many make a weight of 1.
    units: f64,
}

#[derive(Clone, Copy)]
struct RoundedSample {
    clip: u32,
    time: f64,
    units: u32,
}

impl Rounding {
    pub fn new(time_step: f64, weight_step: f64) -> Result<Self> {
        check_step("weight", weight_step)?;
        check_step("time", time_step)?;
        // One over 1/49 is a little more than 49.
        let units = libm::ceil(weight_step.recip() * (1.0 - 1e-12)).min(u16::MAX.into());
        let seconds = time_step.max(MIN_TIME_STEP);
        Ok(Self { seconds, ticks_per_second: seconds.recip(), units })
    }

    /// Adds the rounded base layer to `digest`.
    #[inline(always)]
    pub fn digest_base(self, base: BaseLayer<'_>, ahead: f64, mut digest: Digest) -> Digest {
        let mut round = self.rounder(base.context.character);
        base.playback.samples(
            base.context,
            ahead,
            #[inline(always)]
            |sample| digest = round(sample).added_to(digest),
        );
        digest
    }

    /// Adds the rounded layers that show, the overrides and the grips. It gives `None` if any other IK
    /// goal applies, since those are in world space.
    #[inline(always)]
    pub fn digest_the_rest(self, inputs: &PoseInputs<'_>, mut digest: Digest) -> Option<Digest> {
        let PoseInputs {
            rig: _,
            options,
            placement: _,
            base: _,
            layers,
            overrides,
            foot_ik: _,
            look_ats: _,
            reaches,
            floats: _,
        } = *inputs;
        if inputs.shows_world_goals() {
            return None;
        }
        for layer in layers.iter() {
            let (mut round, units) = (self.rounder(layers.character), self.units_in(layer.weight));
            // Equal masks are stored once.
            let mask = layer.mask.map_or(0, |mask| mask.as_ptr().addr() as u64);
            let kind = u64::from(layer.model_space) << 1 | u64::from(layer.additive);
            let empty = digest.and_pair(1 << 62 | u64::from(units) << 2 | kind, mask);
            let mut with_layer = empty;
            layer.samples(
                options.ahead,
                #[inline(always)]
                |sample| with_layer = round(sample).added_to(with_layer),
            );
            if units > 0 && with_layer != empty {
                digest = with_layer;
            }
        }
        overrides.for_each(|bone, change| {
            let kind = u64::from(change.is_offset()) << 1 | u64::from(change.is_rotation());
            let transform: [u64; 5] = bytemuck::cast(change.get_transform());
            let head = [1 << 63 | kind << 32 | u64::from(bone), change.get_weight().to_bits()];
            digest = digest.and_all(head).and_all(transform);
        });
        for reach in reaches.iter() {
            let (Target { point, rotation }, limb) = (inputs.target_of(reach), reach.limb);
            let bones: [u64; 2] = bytemuck::cast([limb.upper, limb.lower, limb.tip, 3 << 30]);
            let points: [u64; 3] = bytemuck::cast([point, reach.pole]);
            let weights = [reaches.weight_of(reach), reach.softness].map(f64::to_bits);
            digest =
                digest.and_all(bones).and_all(points).and_all(weights).and(reach.pin.to_bits());
            digest = digest.and_all(bytemuck::cast::<_, [u64; 2]>(rotation));
        }
        Some(digest)
    }

    /// Emits the rounded samples of a base layer.
    pub fn base_samples(self, base: BaseLayer<'_>, ahead: f64, emit: impl FnMut(ClipSample)) {
        base.playback.samples(base.context, ahead, self.emitter(base.context.character, emit));
    }

    /// The same for a layer above it. Returns their total weight, and the layer's strength.
    pub fn layer_samples(
        self,
        layer: &UpperLayer<'_>,
        ahead: f64,
        mut emit: impl FnMut(ClipSample),
    ) -> (f64, f64) {
        let (weight, mut total_weight) = (f64::from(self.units_in(layer.weight)) / self.units, 0.0);
        if weight > 0.0 {
            let emit = |sample: ClipSample| {
                total_weight += sample.weight;
                emit(sample);
            };
            layer.samples(ahead, self.emitter(layer.context.character, emit));
        }
        (total_weight, UpperLayer { weight, ..*layer }.strength(total_weight))
    }

    /// Returns a function that takes the samples of one mix, and emits those that are left.
    fn emitter(
        self,
        character: &Baked,
        mut emit: impl FnMut(ClipSample),
    ) -> impl FnMut(ClipSample) {
        let mut round = self.rounder(character);
        move |sample| {
            let RoundedSample { clip, time, units } = round(sample);
            if units > 0 {
                emit(ClipSample { clip, time, weight: f64::from(units) / self.units });
            }
        }
    }

    /// Returns a function that rounds the samples of one mix, in order.
    #[inline(always)]
    fn rounder(self, character: &Baked) -> impl FnMut(ClipSample) -> RoundedSample {
        let (mut weight_so_far, mut units_so_far) = (0.0, 0);
        #[inline(always)]
        move |ClipSample { clip, time, weight }| {
            // Rounding the running total keeps the weights' sum at 1.
            weight_so_far += weight;
            let units_before = std::mem::replace(&mut units_so_far, self.units_in(weight_so_far));
            let rounded = (shifted(time * self.ticks_per_second) - ONES) * self.seconds;
            // A one-shot holds its last pose, so that stays exact.
            let duration = character.clip(clip).duration;
            let time = if time < duration && rounded < duration { rounded } else { duration };
            RoundedSample { clip, time, units: units_so_far - units_before }
        }
    }

    #[inline(always)]
    fn units_in(self, weight: f64) -> u32 {
        shifted(weight * self.units).to_bits() as u32
    }
}

impl RoundedSample {
    #[inline(always)]
    fn added_to(self, digest: Digest) -> Digest {
        let added = digest
            .and_pair(u64::from(self.clip) << 16 | u64::from(self.units), self.time.to_bits());
        // In a crowd of gaits, a branch on this would often be guessed wrong.
        select_unpredictable(self.units > 0, added, digest)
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

/// From here on, the last bit of an `f64` counts ones.
const ONES: f64 = (1_u64 << 52) as f64;

/// [`ONES`] plus the nearest whole number, with ties going up. A cast would spend time on range checks.
#[inline(always)]
fn shifted(number: f64) -> f64 {
    /// Ticks at twice the shared rate land on every tie, give or take the rounding of their sum.
    /// Unless all go one way, poses are held for uneven times.
    const TIE_BREAK: f64 = 1e-7;
    number + TIE_BREAK + ONES
}
