//! The stated bound on a shared pose: it is the exact pose for times within half a step, and for
//! weights within a step.

use std::collections::BTreeMap;

use cavalcade::reference::Sample;
use cavalcade::{Affine, Crowd, Evaluator, Instance, InstanceData, LayerId, Poses, View};
use glam::DAffine3;

use crate::checks::{assert_near, widen};
use crate::world::{StandIn, World};

fn poses(crowd: &Crowd, view: View<'_>) -> Poses {
    let mut poses = Poses::new();
    Evaluator::new().plan(crowd, view).unwrap().write_poses(&mut poses);
    poses
}

/// Every mix on the grid of `seconds` and `parts` that is within the bound of what `who` plays.
fn allowed_mixes(crowd: &Crowd, who: Instance, seconds: f64, parts: u32) -> Vec<Vec<Sample>> {
    let (character, parts) = (crowd.character(who).unwrap(), f64::from(parts));
    let taps = Vec::from_iter(crowd.playing(who).unwrap().map(|it| {
        let end = character.clip_duration(it.clip()).unwrap();
        let nearest = ((it.time() / seconds).round() * seconds).min(end);
        let time = if it.time() == end { end } else { nearest };
        assert!((time - it.time()).abs() <= seconds / 2.0 + 1e-12);
        (Some(it.clip().index()), time, it.weight())
    }));
    let has_rest = taps.iter().map(|tap| tap.2).sum::<f64>() < 1.0 - 1e-12;
    let slack = if taps.len() > 2 || has_rest { 1.0 } else { 0.5 } + 1e-9;
    let mut mixes = vec![(Vec::new(), 0.0)];
    for (clip, time, weight) in taps {
        let near = [-1.0, 0.0, 1.0].map(|off| (weight * parts).round() + off);
        let near = near.into_iter().filter(|&it| it >= 0.0 && (it - weight * parts).abs() <= slack);
        let with = |own: f64| {
            let sample = [Sample::new(clip, time, own / parts)];
            mixes.iter().map(move |(mix, sum)| ([&mix[..], &sample].concat(), sum + own))
        };
        mixes = near.flat_map(with).collect();
    }
    let whole = mixes.into_iter().filter(|&(_, sum)| sum == parts || (has_rest && sum < parts));
    whole
        .map(|(mix, sum)| [mix, vec![Sample::new(None, 0.0, 1.0 - sum / parts)]].concat())
        .collect()
}

/// A layer above the base, whose running total of weight is rounded, and the factor on its weight.
fn rounded_layer(crowd: &Crowd, id: LayerId, seconds: f64, parts: u32) -> (Vec<Sample>, f64) {
    let nearest = |number: f64| (number + 1e-7).round();
    let rounded = |weight: f64| nearest(weight * f64::from(parts)) / f64::from(parts);
    let (character, mut total) = (crowd.character(id.instance()).unwrap(), 0.0);
    let samples = Vec::from_iter(crowd.playing(id).unwrap().map(|it| {
        let end = character.clip_duration(it.clip()).unwrap();
        let time = if it.time() == end { end } else { nearest(it.time() / seconds) * seconds };
        let before = rounded(total);
        total += it.weight();
        Sample::new(Some(it.clip().index()), time.min(end), rounded(total) - before)
    }));
    let weight = crowd.layer(id).unwrap().get_weight();
    (samples, if weight > 0.0 { rounded(total) * rounded(weight) / weight } else { 0.0 })
}

/// Finds the allowed mix that each pose is nearest, and holds the whole crowd to the reference's pose
/// for those, mounts and all.
pub fn shared_poses_keep_their_bound(world: &mut World, seconds: f64, parts: u32) {
    let view = View::all().share(seconds).weight_step(1.0 / f64::from(parts));
    let exact = poses(&world.crowd, View::all().model_space());
    let shared = poses(&world.crowd, view.model_space());
    for (&who, member) in &world.members {
        if shared.bones(who).unwrap().eq(exact.bones(who).unwrap()) {
            continue;
        }
        let rounded =
            |&number| (number, rounded_layer(&world.crowd, who.layer(number), seconds, parts));
        let layers = BTreeMap::from_iter(member.layers.keys().map(rounded));
        let error = |it: &StandIn| -> f64 {
            let want =
                world.own_figure(who, Affine::IDENTITY, Some(it)).pose().unwrap().concat().concat();
            let got = shared.bones(who).unwrap().flat_map(<[f32; 12]>::from);
            got.zip(want).map(|(got, want)| (f64::from(got) - want).abs()).sum()
        };
        let allowed = allowed_mixes(&world.crowd, who, seconds, parts).into_iter();
        let allowed = allowed.map(|base| StandIn { base, layers: layers.clone() });
        let nearest = allowed.min_by(|a, b| error(a).total_cmp(&error(b))).unwrap();
        world.stand_ins.insert(who, nearest);
    }
    for level in [0, 1] {
        check_against_reference(world, view.detail(&|_| level), level);
    }
    world.stand_ins.clear();
}

fn check_against_reference(world: &World, view: View<'_>, level: usize) {
    let (reference, mut poses) = (world.reference(level), Poses::new());
    for mut evaluator in Evaluator::at_every_simd_level() {
        let frame = evaluator.plan(&world.crowd, view).unwrap();
        let mut columns = vec![[[f32::NAN; 4]; 4]; frame.output_len()];
        let mut instances = vec![InstanceData::default(); frame.instance_count()];
        frame.write_palettes(&mut columns).and(frame.write_instances(&mut instances)).unwrap();
        frame.write_poses(&mut poses);
        for (who, data) in world.crowd.instances().zip(instances) {
            let bones = &reference[&who];
            assert_near(
                &Vec::from_iter(poses.bones(who).unwrap().map(widen)),
                bones,
                "shared bones",
            );
            let want = world.skinned(who, bones);
            let palette = columns[data.palette_start()..][..want.len()].iter();
            let drawn = |&matrix: &[[f32; 4]; 4]| -> DAffine3 {
                widen(data.placement())
                    * widen(Affine::from(bytemuck::cast::<_, [f32; 16]>(matrix)))
            };
            assert_near(&Vec::from_iter(palette.map(drawn)), &want, "shared palette");
        }
    }
}

pub fn sharing_ahead_equals_advancing(world: &World, seconds: f64, ahead: f64) {
    let (mut advanced, view) = (world.crowd.clone(), View::all().share(seconds));
    advanced.advance(ahead).unwrap();
    let (early, late) = (poses(&world.crowd, view.ahead(ahead)), poses(&advanced, view));
    for who in world.crowd.instances() {
        assert!(early.bones(who).unwrap().eq(late.bones(who).unwrap()));
    }
}
