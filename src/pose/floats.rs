//! Sampling, fading and layering an instance's float channels.
//!
//! Channels have no hierarchy, and an instance's lie together in the frames and in the output. So
//! here SIMD lanes are channels, and not instances. Nothing is fused, so a frame and a query run the
//! same code, and give the same bits on every platform.

use arrayvec::ArrayVec;

use super::inputs::{BaseLayer, PoseInputs, SetFloats};
use crate::character::{FloatKeys, Floats};
use crate::playback::{ClipSample, MAX_SAMPLES, UpperLayer};

/// A layer is applied to this many channels at a time, from a copy on the stack.
const SPAN: usize = 64;

/// The samples of one mix that have any float curves.
type Terms<'a> = ArrayVec<Term<'a>, MAX_SAMPLES>;

struct Term<'a> {
    keys: FloatKeys<'a>,
    keyed: &'a [f32],
    weight: f32,
}

impl PoseInputs<'_> {
    /// Fills `weights`, which has room for exactly the character's.
    #[inline(always)]
    pub fn morph_weights(&self, weights: &mut [f32]) {
        let Floats { morphs, channels, .. } = &self.character().floats;
        self.float_values(0, &mut weights[..morphs.channels]);
        morphs.resolve(channels, weights);
    }

    /// Fills `values` with those of the channels from `first` on.
    #[inline(always)]
    pub fn float_values(&self, first: usize, values: &mut [f32]) {
        let Self {
            rig: _,
            options,
            placement: _,
            base,
            layers,
            overrides: _,
            foot_ik: _,
            look_ats: _,
            reaches: _,
            floats: SetFloats { values: set, .. },
        } = *self;
        sample_base(base, options.ahead, first, values);
        for (layer, mask) in layers.with_masks().filter(|(layer, _)| layer.weight > 0.0) {
            apply_layer(
                layer,
                mask.map(|it| &it.by_float()[first..]),
                options.ahead,
                first,
                values,
            );
        }
        for (value, &set) in values.iter_mut().zip(set.get(first..).unwrap_or_default()) {
            *value = if set.is_nan() { *value } else { set };
        }
    }
}

#[inline(always)]
fn sample_base(
    BaseLayer { playback, context }: BaseLayer<'_>,
    ahead: f64,
    first: usize,
    values: &mut [f32],
) {
    let (floats, mut terms, mut at_default) = (&context.character.floats, Terms::new(), 0.0);
    playback.samples(
        context,
        ahead,
        #[inline(always)]
        |sample| match term(floats, sample, first) {
            Some(term) => terms.push(term),
            None => at_default += sample.weight as f32,
        },
    );
    let defaults = &floats.defaults[first..][..values.len()];
    match &terms[..] {
        [] => values.copy_from_slice(defaults),
        [only] if at_default == 0.0 => {
            values.iter_mut().zip(only.keys.values()).for_each(|(value, key)| *value = key);
        }
        several => {
            values.iter_mut().zip(defaults).for_each(|(value, it)| *value = it * at_default);
            for Term { keys, weight, .. } in several {
                values
                    .iter_mut()
                    .zip(keys.values())
                    .for_each(|(value, key)| *value += key * weight);
            }
        }
    }
}

/// Each clip moves the channels that it has curves for, and leaves the others to the layers beneath.
#[inline(never)]
fn apply_layer(
    layer: UpperLayer<'_>,
    mask: Option<&[f32]>,
    ahead: f64,
    first: usize,
    values: &mut [f32],
) {
    let (floats, mut terms) = (&layer.context.character.floats, Terms::new());
    layer.playback.samples(
        layer.context,
        ahead,
        #[inline(always)]
        |it| {
            terms.extend(term(floats, ClipSample { weight: it.weight * layer.weight, ..it }, first))
        },
    );
    if terms.is_empty() {
        return;
    }
    for (start, values) in (0..).step_by(SPAN).zip(values.chunks_mut(SPAN)) {
        let mut replaced = [0.0; SPAN];
        if !layer.additive {
            replaced[..values.len()].copy_from_slice(values);
        }
        let mask = mask.map_or(&[1.0; SPAN][..], |mask| &mask[start..]);
        for Term { keys, keyed, weight } in &terms {
            let changes =
                keys.skip(start).values().zip(&replaced).map(|(key, replaced)| key - replaced);
            let weights =
                keyed[start..].iter().zip(mask).map(|(keyed, mask)| keyed * mask * weight);
            for (value, (change, weight)) in values.iter_mut().zip(changes.zip(weights)) {
                *value += change * weight;
            }
        }
    }
}

#[inline(always)]
fn term(floats: &Floats, sample: ClipSample, first: usize) -> Option<Term<'_>> {
    let clip = floats.clip(sample.clip)?;
    let keys = floats.keys(clip, sample.time).skip(first);
    Some(Term { keys, keyed: &clip.keyed[first..], weight: sample.weight as f32 })
}
