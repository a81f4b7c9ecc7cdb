//! Reading the instances of a saved crowd of format version 1. These records must never change.

use serde::Deserialize;

use super::features::FeatureRecords;
use crate::Result;
use crate::support::wire::character::Travel;
use crate::support::wire::{Reader, crowd as record};

#[derive(Deserialize)]
struct Instance {
    character: [u8; 8],
    placement: [f64; 12],
    follows_root_motion: bool,
    travel: Option<Travel>,
    walk: record::Walk,
    riders: Vec<record::Rider>,
    base: record::LayerPlayback,
    layers: Vec<Layer>,
    /// A ragdoll's bones are among them.
    overrides: Vec<record::Override>,
    ragdoll_weight: f64,
    legs: Option<record::Legs>,
    gazes: Vec<record::Gaze>,
    reaches: Vec<record::Reach>,
}

#[derive(Deserialize)]
struct Layer {
    number: u8,
    is_additive: bool,
    weight: f64,
    mask: Option<Vec<f32>>,
    playback: record::LayerPlayback,
}

pub(super) fn read_slot(
    reader: &mut Reader<'_>,
) -> Result<record::Slot<record::Instance<FeatureRecords>>> {
    let record::Slot { generation, instance } = reader.take()?;
    Ok(record::Slot { generation, instance: instance.map(upgrade) })
}

fn upgrade(old: Instance) -> record::Instance<FeatureRecords> {
    let player = |playback| record::Player { playback, ..Default::default() };
    let layer = |Layer { number, is_additive, weight, mask, playback }| {
        let player = player(playback);
        record::Layer { number, is_additive, is_in_model_space: false, weight, mask, player }
    };
    // An override that was set after the ragdoll took the place of its bone, and still does.
    let weight = old.ragdoll_weight;
    let (ragdoll, overrides): (Vec<_>, _) = old.overrides.into_iter().partition(|it| {
        weight > 0.0 && it.weight == weight && matches!(it.kind, record::OverrideKind::Pose)
    });
    let pose = ragdoll.iter().map(|it| (it.bone, it.transform)).collect();
    let Instance { placement: matrix, follows_root_motion, .. } = old;
    let features = FeatureRecords {
        placements: record::Placement { matrix, follows_root_motion },
        steering: record::Steering { walk: old.walk, ..Default::default() },
        base: record::BaseLayer { player: player(old.base), travel: old.travel },
        layers: old.layers.into_iter().map(layer).collect(),
        overrides,
        ragdolls: (weight != 0.0).then_some(record::Ragdoll { weight, pose }),
        foot_ik: old.legs.map(|legs| {
            Box::new(record::FootIk { legs, tick: 0.0, rates_before: Vec::new(), climb: None })
        }),
        look_ats: old.gazes,
        reaches: Vec::from_iter(old.reaches.into_iter().map(|reach| record::ReachGoal {
            reach,
            grip: None,
            rotation: None,
            fade: None,
            is_leaving: false,
        })),
        ..Default::default()
    };
    record::Instance { character: old.character, riders: old.riders, features }
}
