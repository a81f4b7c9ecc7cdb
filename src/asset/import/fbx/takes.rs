//! Converting FBX takes (animation stacks) to clips.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use ufbx::{
    Anim, AnimCurve, AnimLayer, AnimRoot, AnimStack, BakedAnimRoot, ExtrapolationMode, Scene,
};

use super::floats::Properties;
use super::names::Names;
use super::{convert, limited_allocator, to_error};
use crate::asset::armature::Track;
use crate::asset::import::context::Context;
use crate::asset::work::Cost;
use crate::support::error::ensure;
use crate::{Clip, Curve, Interpolation, Result};

/// Keys a second, for curves that are not keyed on every frame. The usual frame rates divide it.
const FINE_RATE: f64 = 120.0;

/// A take with longer curves is sampled at the file's frame rate, since every sample becomes a
/// baked frame.
const MAX_FINE_SECONDS: f64 = 30.0;

/// Keys that come this many a second, or more, are frames already. They are joined by straight
/// lines.
const DENSE_RATE: f64 = 19.5;

/// A gap between two keys is sampled at the full rate for up to this long, and then more thinly.
const MAX_GAP_SECONDS: f64 = 60.0;

/// Passing one of a node's animated properties, on the way to a sample.
const PROPERTY: Cost = Cost(20);

/// Evaluating one channel of a node in one layer.
const SAMPLE: Cost = Cost(300);

/// Sorting one key of the file among those of its node, or looking at one element of the scene.
const VISIT: Cost = Cost(100);

/// In file order, except that takes which key nothing come last: Mixamo puts one first.
pub(super) fn clips(
    scene: &Scene,
    names: &Names,
    floats: &Properties,
    context: &mut Context,
) -> Result<Vec<Clip>> {
    context.budget.spend_on_clips(scene.anim_stacks.len(), super::nodes(scene).count())?;
    let mut clips = Vec::new();
    for (index, take) in scene.anim_stacks.iter().enumerate() {
        let name = names.of(&take.element, "clip", index);
        let clip = clip(&name, take, scene, floats, context);
        clips.push(clip.map_err(|e| e.about(format_args!("clip \"{name}\"")))?);
    }
    clips.sort_by_key(|clip| clip.tracks.is_empty() && clip.floats.is_empty());
    Ok(clips)
}

fn clip(
    name: &str,
    take: &AnimStack,
    scene: &Scene,
    floats: &Properties,
    context: &mut Context,
) -> Result<Clip> {
    context.budget.work.spend(scene.elements.len(), VISIT)?;
    let unmuted = without_silent_layers(take, scene)?;
    let anim = unmuted.as_deref().unwrap_or(&take.anim);
    let rate = sample_rate(anim, scene);
    let baked = bake(anim, rate, scene, context)?;
    let (start, end) = span(take, anim, &baked);
    let repeating = repeating_nodes(anim, start, end);

    let mut clip = Clip::new(name, since(start, end));
    let mut times = Times { start, last: Arc::new([]) };
    let layers = Cost(SAMPLE.0 * anim.layers.len() as u64);
    // `ufbx` bakes only between a curve's keys, so one that repeats is sampled over the whole take.
    let steps = ((end - start) * rate).ceil().max(1.0) as usize;
    let sample_times = (0..=steps).map(|step| (start + step as f64 / rate).min(end));
    for node in &baked.nodes {
        let keys = node.translation_keys.len() + node.rotation_keys.len() + node.scale_keys.len();
        context.budget.spend_keys(keys)?;
        context.budget.work.spend(keys, layers)?;
        let source = &scene.nodes[node.typed_id as usize];
        let track = if repeating.contains(&node.element_id) {
            context.budget.spend_keys(steps.saturating_mul(3))?;
            context.budget.work.spend(steps.saturating_mul(3), layers)?;
            let samples = Vec::from_iter(sample_times.clone().map(|time| {
                (time, convert::transform(&ufbx::evaluate_transform(anim, source, time)))
            }));
            Track {
                translation: times
                    .curve(samples.iter().map(|(time, it)| (*time, it.translation()))),
                rotation: times.curve(samples.iter().map(|(time, it)| (*time, it.rotation()))),
                scale: times.curve(samples.iter().map(|(time, it)| (*time, it.scale()))),
            }
        } else {
            let vector = |key: &ufbx::BakedVec3| (key.time, convert::vector(key.value));
            let rotation = |key: &ufbx::BakedQuat| (key.time, convert::rotation(key.value));
            Track {
                translation: times.curve(node.translation_keys.iter().map(vector)),
                rotation: times.curve(node.rotation_keys.iter().map(rotation)),
                scale: times.curve(node.scale_keys.iter().map(vector)),
            }
        };
        clip.tracks.extend(super::bone_of(source).map(|bone| (bone, track)));
    }
    for (id, property) in
        baked.elements.iter().flat_map(|it| it.props.iter().map(|own| (it.element_id, own)))
    {
        let element = &scene.elements[id as usize];
        let Some((number, unit)) = floats.find(element, &property.name) else { continue };
        let count = if repeating.contains(&id) { steps } else { property.keys.len() };
        context.budget.spend_keys(count)?;
        context.budget.work.spend(count, layers)?;
        let key = |time: f64, value: f64| (time, [(value / unit) as f32]);
        let curve = if repeating.contains(&id) {
            let value =
                |time| ufbx::evaluate_prop(anim, element, &property.name, time).value_vec4.x;
            times.curve(sample_times.clone().map(|time| key(time, value(time))))
        } else {
            times.curve(property.keys.iter().map(|it| key(it.time, it.value.x)))
        };
        clip.floats.extend(curve.map(|curve| (number, curve)));
    }
    Ok(clip)
}

/// A take without the layers that are muted, or silenced by another's solo. `None` if it has none.
fn without_silent_layers(take: &AnimStack, scene: &Scene) -> Result<Option<AnimRoot>> {
    let has = |layer: &AnimLayer, flag| {
        layer.element.props.find_prop(flag).is_some_and(|property| property.value_int != 0)
    };
    let has_solo = take.layers.iter().any(|layer| has(layer, "Solo"));
    let plays = |layer: &AnimLayer| !has(layer, "Mute") && (!has_solo || has(layer, "Solo"));
    if take.layers.iter().all(|layer| plays(layer)) {
        return Ok(None);
    }
    let layers = take.layers.as_ref().iter().filter(|layer| plays(layer));
    if let Some(lowest) = layers.clone().next().filter(|_| !plays(&take.layers[0])) {
        ensure!(
            stands_alone(lowest),
            Unsupported,
            "layer \"{}\" blends with a base layer that is muted or silenced by a solo; clear those flags, or merge the layers",
            lowest.element.name
        );
    }
    let ids = Vec::from_iter(layers.map(|layer| layer.element.typed_id));
    let options = ufbx::AnimOpts { layer_ids: ids.into(), ..Default::default() };
    ufbx::create_anim(scene, options).map(Some).map_err(to_error)
}

/// Whether a layer's keys give the pose with nothing below them, which is how `ufbx` takes the
/// lowest.
fn stands_alone(layer: &AnimLayer) -> bool {
    let rests_at_identity = |animated: &ufbx::AnimProp| {
        let identity = if &*animated.prop_name == "Lcl Scaling" { 1.0 } else { 0.0 };
        let rest = animated.element.props.find_prop(&animated.prop_name);
        rest.is_none_or(|it| [it.value_vec4.x, it.value_vec4.y, it.value_vec4.z] == [identity; 3])
    };
    let is_at_full_weight = !layer.blended || layer.weight == 1.0 && !layer.weight_is_animated;
    is_at_full_weight && (!layer.additive || layer.anim_props.iter().all(rests_at_identity))
}

/// When a take plays. One that does not say, or whose keys all lie outside it, lasts as long as
/// they do.
fn span(take: &AnimStack, anim: &Anim, baked: &BakedAnimRoot) -> (f64, f64) {
    let (start, end) = (take.time_begin, take.time_end.max(take.time_begin));
    let moving = || curves(anim).map(|(_, curve)| curve).filter(|it| it.min_value < it.max_value);
    let plays = |curve: &AnimCurve| {
        curve.min_time < end && start < curve.max_time || repeats_within(curve, start, end)
    };
    // Takes can be cut from one timeline, and then one of them may well hold a pose.
    let is_between_keys =
        moving().any(|it| it.max_time <= start) && moving().any(|it| end <= it.min_time);
    let misses_its_keys =
        start < end && moving().next().is_some() && !moving().any(plays) && !is_between_keys;
    if misses_its_keys {
        let keys = (f64::INFINITY, f64::NEG_INFINITY);
        return moving()
            .fold(keys, |(first, last), it| (first.min(it.min_time), last.max(it.max_time)));
    }
    if start == end && !(baked.nodes.is_empty() && baked.elements.is_empty()) {
        (baked.key_time_min, baked.key_time_max)
    } else {
        (start, end)
    }
}

/// The elements with a curve that goes on beyond its keys, between `start` and `end`.
fn repeating_nodes(anim: &Anim, start: f64, end: f64) -> BTreeSet<u32> {
    curves(anim).filter(|(_, curve)| repeats_within(curve, start, end)).map(|it| it.0).collect()
}

fn repeats_within(curve: &AnimCurve, start: f64, end: f64) -> bool {
    let goes_on = |beyond: &ufbx::Extrapolation| beyond.mode != ExtrapolationMode::Constant;
    start < curve.min_time && goes_on(&curve.pre_extrapolation)
        || curve.max_time < end && goes_on(&curve.post_extrapolation)
}

/// Each curve, with the element that it animates.
fn curves(anim: &Anim) -> impl Iterator<Item = (u32, &AnimCurve)> {
    anim.layers.iter().flat_map(|layer| &layer.anim_props).flat_map(|property| {
        let curves = property.anim_value.curves.iter().flatten();
        curves.map(|curve| (property.element.element_id, &**curve))
    })
}

fn bake(anim: &Anim, rate: f64, scene: &Scene, context: &mut Context) -> Result<BakedAnimRoot> {
    let properties = anim.layers.iter().map(|layer| layer.anim_props.len()).sum();
    context.budget.work.spend(properties, Cost(VISIT.0 * anim.layers.len() as u64))?;
    spend_on_samples(anim, rate, context)?;
    // `ufbx` cannot be stopped for time, but every key that it evaluates takes memory.
    let keys =
        context.budget.work.affordable_count(Cost(SAMPLE.0 * anim.layers.len().max(1) as u64));
    let memory = keys.saturating_mul(size_of::<ufbx::BakedVec3>());
    let options = ufbx::BakeOpts {
        temp_allocator: limited_allocator(memory),
        result_allocator: limited_allocator(memory),
        resample_rate: rate,
        minimum_sample_rate: DENSE_RATE,
        max_keyframe_segments: (rate * MAX_GAP_SECONDS) as usize,
        step_handling: ufbx::BakeStepHandling::IdenticalTime,
        ..Default::default()
    };
    ufbx::bake_anim(scene, anim, options).map_err(to_error)
}

fn sample_rate(anim: &Anim, scene: &Scene) -> f64 {
    let is_long = curves(anim).any(|(_, it)| it.max_time - it.min_time > MAX_FINE_SECONDS);
    let frame_rate = scene.settings.frames_per_second;
    let is_usual = (DENSE_RATE..FINE_RATE).contains(&frame_rate);
    if is_long && is_usual { frame_rate } else { FINE_RATE }
}

fn spend_on_samples(anim: &Anim, rate: f64, context: &mut Context) -> Result<()> {
    #[derive(Default)]
    struct Animated {
        samples: usize,
        properties: usize,
    }

    let mut elements = FxHashMap::<u32, Animated>::default();
    for property in anim.layers.iter().flat_map(|layer| &layer.anim_props) {
        let element = elements.entry(property.element.element_id).or_default();
        element.properties += 1;
        for curve in property.anim_value.curves.iter().flatten() {
            let samples = max_samples(curve, rate);
            context.budget.work.spend(samples, VISIT)?;
            element.samples += samples;
        }
    }
    for Animated { samples, properties } in elements.into_values() {
        context.budget.work.spend(samples.saturating_mul(properties), PROPERTY)?;
    }
    Ok(())
}

/// At most how many times a curve adds to its node's.
fn max_samples(curve: &AnimCurve, rate: f64) -> usize {
    let gaps = curve.keyframes.windows(2).map(|pair| (pair[1].time - pair[0].time).abs());
    let seconds: f64 =
        gaps.filter(|gap| gap * DENSE_RATE >= 1.0).map(|gap| gap.min(MAX_GAP_SECONDS)).sum();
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
    const TICKS_PER_SECOND: f64 = 600_000.0;
    ((time - start) * TICKS_PER_SECOND).round() / TICKS_PER_SECOND
}
