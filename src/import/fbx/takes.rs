//! Takes to clips.
//!
//! FBX keys each Euler angle and each axis apart, with tangents, in layers. `ufbx` turns that into
//! straight keys of translation, rotation and scale.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use ufbx::{AnimCurve, AnimStack, BakedAnimRoot, ExtrapolationMode, Scene};

use super::names::Names;
use super::{at_most, convert, refusal};
use crate::armature::Track;
use crate::import::context::Context;
use crate::work::Cost;
use crate::{Clip, Curve, Interpolation, Result};

/// Keys a second, for curves that are not keyed on every frame. The usual frame rates divide it.
const FINE_RATE: f64 = 120.0;

/// A take with longer curves is sampled at the file's frame rate, since every sample becomes a baked frame.
const LONGEST_FINE_SECONDS: f64 = 30.0;

/// Keys that come this many a second, or more, are frames already. They are joined by straight lines.
const DENSE_RATE: f64 = 19.5;

/// A gap between two keys is sampled at the full rate for up to this long, and then more thinly.
const LONGEST_GAP_SECONDS: f64 = 60.0;

/// Passing one of a node's animated properties, on the way to a sample.
const PROPERTY: Cost = Cost(20);

/// Evaluating one channel of a node in one layer.
const SAMPLE: Cost = Cost(300);

/// Sorting one key of the file among those of its node, or looking at one element of the scene.
const VISIT: Cost = Cost(100);

/// In file order, except that takes which key nothing come last: Mixamo puts one first.
pub(super) fn clips(scene: &Scene, names: &Names, context: &mut Context) -> Result<Vec<Clip>> {
    context.budget.spend_on_clips(scene.anim_stacks.len(), super::nodes(scene).count())?;
    let mut clips = Vec::new();
    for (index, take) in scene.anim_stacks.iter().enumerate() {
        let name = names.of(&take.element, "clip", index);
        let clip = clip(&name, take, scene, context);
        clips.push(clip.map_err(|e| e.about(format_args!("clip \"{name}\"")))?);
    }
    clips.sort_by_key(|clip| clip.tracks.is_empty());
    Ok(clips)
}

fn clip(name: &str, take: &AnimStack, scene: &Scene, context: &mut Context) -> Result<Clip> {
    let baked = bake(take, scene, context)?;
    // A take that does not say when it plays lasts as long as its keys.
    let (start, end) = if take.time_begin < take.time_end || baked.nodes.is_empty() {
        (take.time_begin, take.time_end.max(take.time_begin))
    } else {
        (baked.key_time_min, baked.key_time_max)
    };
    let mut clip = Clip::new(name, since(start, end));
    let mut times = Times { start, last: Arc::new([]) };
    let layers = Cost(SAMPLE.0 * take.layers.len() as u64);
    for node in &baked.nodes {
        let keys = node.translation_keys.len() + node.rotation_keys.len() + node.scale_keys.len();
        context.budget.spend_keys(keys)?;
        context.budget.work.spend(keys, layers)?;
        let vector = |key: &ufbx::BakedVec3| (key.time, convert::vector(key.value));
        let rotation = |key: &ufbx::BakedQuat| (key.time, convert::rotation(key.value));
        let track = Track {
            translation: times.curve(node.translation_keys.iter().map(vector)),
            rotation: times.curve(node.rotation_keys.iter().map(rotation)),
            scale: times.curve(node.scale_keys.iter().map(vector)),
        };
        let bone = super::bone_of(&scene.nodes[node.typed_id as usize]);
        clip.tracks.extend(bone.map(|bone| (bone, track)));
    }
    Ok(clip)
}

fn bake(take: &AnimStack, scene: &Scene, context: &mut Context) -> Result<BakedAnimRoot> {
    context.budget.work.spend(scene.elements.len(), VISIT)?;
    let properties = take.layers.iter().map(|layer| layer.anim_props.len()).sum();
    context.budget.work.spend(properties, Cost(VISIT.0 * take.layers.len() as u64))?;
    let rate = sample_rate(take, scene);
    survey(take, rate, context)?;
    // `ufbx` cannot be stopped for time, but every key that it evaluates takes memory.
    let keys = context.budget.work.affords(Cost(SAMPLE.0 * take.layers.len().max(1) as u64));
    let memory = keys.saturating_mul(size_of::<ufbx::BakedVec3>());
    let options = ufbx::BakeOpts {
        temp_allocator: at_most(memory),
        result_allocator: at_most(memory),
        resample_rate: rate,
        minimum_sample_rate: DENSE_RATE,
        max_keyframe_segments: (rate * LONGEST_GAP_SECONDS) as usize,
        step_handling: ufbx::BakeStepHandling::IdenticalTime,
        ..Default::default()
    };
    ufbx::bake_anim(scene, &take.anim, options).map_err(refusal)
}

fn sample_rate(take: &AnimStack, scene: &Scene) -> f64 {
    let properties = take.layers.iter().flat_map(|layer| &layer.anim_props);
    let mut curves = properties.flat_map(|property| property.anim_value.curves.iter().flatten());
    let is_long = curves.any(|curve| curve.max_time - curve.min_time > LONGEST_FINE_SECONDS);
    let frame_rate = scene.settings.frames_per_second;
    let is_usual = (DENSE_RATE..FINE_RATE).contains(&frame_rate);
    if is_long && is_usual { frame_rate } else { FINE_RATE }
}

/// Pays for finding a take's samples, and warns of what they will miss.
fn survey(take: &AnimStack, rate: f64, context: &mut Context) -> Result<()> {
    #[derive(Default)]
    struct Animated {
        samples: usize,
        properties: usize,
    }

    let mut elements = FxHashMap::<u32, Animated>::default();
    for property in take.layers.iter().flat_map(|layer| &layer.anim_props) {
        let element = elements.entry(property.element.element_id).or_default();
        element.properties += 1;
        for curve in property.anim_value.curves.iter().flatten() {
            let samples = most_samples(curve, rate);
            context.budget.work.spend(samples, VISIT)?;
            element.samples += samples;
            let ends = [&curve.pre_extrapolation, &curve.post_extrapolation];
            if ends.iter().any(|end| end.mode != ExtrapolationMode::Constant) {
                context.warn("curves that repeat beyond their keys may stop; bake them on export");
            }
        }
    }
    for Animated { samples, properties } in elements.into_values() {
        context.budget.work.spend(samples.saturating_mul(properties), PROPERTY)?;
    }
    Ok(())
}

/// At most how many times a curve adds to its node's.
fn most_samples(curve: &AnimCurve, rate: f64) -> usize {
    let gaps = curve.keyframes.windows(2).map(|pair| (pair[1].time - pair[0].time).abs());
    let seconds: f64 =
        gaps.filter(|gap| gap * DENSE_RATE >= 1.0).map(|gap| gap.min(LONGEST_GAP_SECONDS)).sum();
    curve.keyframes.len() + (seconds * rate) as usize
}

/// Puts keys on a clip's clock.
struct Times {
    start: f64,
    /// Those of the last curve that moved. In a capture every curve has the same, and can share.
    last: Arc<[f64]>,
}

impl Times {
    fn curve<const N: usize>(
        &mut self,
        keys: impl Iterator<Item = (f64, [f32; N])>,
    ) -> Option<Curve<N>> {
        let (times, values): (Vec<_>, Vec<_>) =
            keys.map(|(time, value)| (since(self.start, time), value)).unzip();
        if values.windows(2).all(|pair| pair[0] == pair[1]) {
            return values.first().copied().map(Curve::constant);
        }
        if *self.last != *times {
            self.last = times.into();
        }
        Some(Curve::new(Interpolation::Linear, self.last.clone(), values))
    }
}

/// Seconds from `start` to `time`, on a grid fine enough to hold every frame of the usual rates.
/// A key and a sample that differ only by rounding would otherwise be two frames.
fn since(start: f64, time: f64) -> f64 {
    const TICKS_A_SECOND: f64 = 600_000.0;
    ((time - start) * TICKS_A_SECOND).round() / TICKS_A_SECOND
}
