//! The frames of float channels, and how far morphs can move a mesh.

use glam::DVec3;

use super::Budget;
use crate::asset::armature::subdivide;
use crate::asset::work::Cost;
use crate::character::{FloatChannel, Floats, Frames, MAX_FLOAT};
use crate::support::math::to_dvec3;
use crate::{Armature, Clip, Mesh, Result};

/// As for bones: an error can peak between two probes at a little more than its size at either.
const BETWEEN_FRAMES: f64 = 0.86;

// What one frame costs, for each of these.
const CHANNEL: Cost = Cost(40);
const CURVE: Cost = Cost(200);

/// Each curve is followed to within `tolerance` times its largest value.
pub(super) fn bake(armature: &Armature, tolerance: f64, budget: &mut Budget) -> Result<Floats> {
    let mut floats = Floats::new(armature.float_channels().into());
    for (index, clip) in armature.clips().iter().enumerate().filter(|it| !it.1.floats.is_empty()) {
        let (times, values) = frames(clip, &floats, tolerance, budget)
            .map_err(|e| e.about(format_args!("{}, clip \"{}\"", armature.name(), clip.name)))?;
        let keyed = (0..floats.channels.len()).map(|channel| clip.floats.contains_key(&channel));
        floats.push((index, clip.additive), keyed, times, &values);
    }
    floats.frames.shrink_to_fit();
    Ok(floats)
}

fn frames(
    clip: &Clip,
    floats: &Floats,
    tolerance: f64,
    budget: &mut Budget,
) -> Result<(Vec<f64>, Vec<f32>)> {
    let (curves, len) = (Vec::from_iter(clip.floats.values()), floats.frame_len());
    let breaks = clip.float_times(curves.iter().copied());
    let cost = Cost(CHANNEL.0 * len as u64 + CURVE.0 * curves.len() as u64);
    let bytes = Frames::bytes_per_frame(len / 4);
    budget.work.covers(breaks.len(), cost)?;
    if breaks.len().saturating_mul(bytes) > budget.left {
        return Err(budget.exceeded(breaks.len(), bytes));
    }

    let allowed =
        Vec::from_iter(curves.iter().map(|it| it.magnitude() * tolerance * BETWEEN_FRAMES));
    let exact = |time, side| Vec::from_iter(curves.iter().map(|curve| curve.sample(time, side)));
    let fits = |from: &Vec<f64>, to: &Vec<f64>, u: f64, truth: &Vec<f64>| {
        (0..from.len()).all(|i| (from[i] + (to[i] - from[i]) * u - truth[i]).abs() <= allowed[i])
    };
    let mut frame = if clip.additive { Vec::new() } else { floats.defaults.clone() };
    frame.resize(len, 0.0);
    let (mut times, mut values) = (Vec::new(), Vec::new());
    subdivide(&breaks, exact, fits, |time, keys| {
        times.push(time);
        budget.work.spend(1, cost)?;
        budget.spend(times.len(), bytes)?;
        if times.len() > 2 * breaks.len() {
            budget.spend_on_refining(time, bytes)?;
        }
        for (&channel, &key) in clip.floats.keys().zip(keys) {
            frame[channel] = (key as f32).clamp(-MAX_FLOAT, MAX_FLOAT);
        }
        values.extend(&frame);
        Ok(())
    })?;
    Ok((times, values))
}

/// For each morph weight, the least and the most that it can be while its channel is in its range.
pub(super) fn weight_ranges(floats: &Floats) -> Vec<[f32; 2]> {
    let Floats { channels, morphs, ranges, .. } = floats;
    let [low, high] =
        [0, 1].map(|end| morphs.weights_at(channels, ranges.iter().map(|it| it[end])));
    // Between the ends, a shape's weight turns only where it is 0 or 1.
    low.into_iter().zip(high).map(|(a, b)| [a.min(b).min(0.0), a.max(b).max(1.0)]).collect()
}

/// For each vertex, the least and the greatest offsets that morphs can give it. Empty if it has none.
pub(super) fn offset_boxes(mesh: &Mesh, weight_ranges: &[[f32; 2]]) -> Vec<[DVec3; 2]> {
    let vertices = if mesh.morph_targets().len() > 0 { mesh.positions().len() } else { 0 };
    let mut boxes = vec![[DVec3::ZERO; 2]; vertices];
    for target in mesh.morph_targets() {
        let changes = weight_ranges[target.weight_index()].map(|it| it - target.default_weight());
        for (&vertex, &offset) in target.vertices().iter().zip(target.position_offsets()) {
            let [a, b] = changes.map(|change| to_dvec3(offset) * f64::from(change));
            let [low, high] = &mut boxes[vertex as usize];
            *low += a.min(b);
            *high += a.max(b);
        }
    }
    boxes
}

/// For each morph, how far a change of 1 can move a vertex, given the most that each matrix of the
/// palette stretches.
pub(super) fn reaches(floats: &Floats, meshes: &[Mesh], stretches: &[f64]) -> Vec<f32> {
    let mut of_weight = vec![0.0_f64; floats.morphs.weights];
    for mesh in meshes {
        let stretches = &stretches[mesh.palette_start as usize..];
        for target in mesh.morph_targets() {
            let reach = &mut of_weight[target.weight_index()];
            for (&vertex, &offset) in target.vertices().iter().zip(target.position_offsets()) {
                let joints = mesh.surface.influences_of(vertex as usize).iter();
                let stretch = joints.map(|it| stretches[it.0 as usize]).fold(0.0, f64::max);
                *reach = reach.max(to_dvec3(offset).length() * stretch);
            }
        }
    }
    let reach = |(index, channel): (usize, &FloatChannel)| {
        let total: f64 = floats.morphs.indices(index).map(|it| of_weight[it]).sum();
        ((total / f64::from(channel.min_shape_gap())) as f32).min(f32::MAX)
    };
    floats.channels[..floats.morphs.channels].iter().enumerate().map(reach).collect()
}
