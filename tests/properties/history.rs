//! Random things for a host to do. Numbers pick among whatever exists at the time.

use cavalcade::{Affine, Transform};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::armatures::{affine, transform};

#[derive(Clone, Debug)]
pub enum Action {
    Spawn { character: usize, placement: Affine },
    Advance(f64),
    To(usize, Order),
}

#[derive(Clone, Debug)]
pub enum Order {
    Despawn,
    Mount {
        host: usize,
        bone: usize,
        offset: Affine,
        inherit_scale: bool,
    },
    Dismount,
    Blend {
        clips: Vec<Cue>,
        fade: f64,
    },
    Gait {
        pace: f64,
        fade: f64,
    },
    FollowRootMotion,
    /// Layer 1 overrides and layer 2 adds.
    Layer {
        additive: bool,
        weight: f64,
        mask: Option<(usize, f64)>,
        clips: Vec<Cue>,
        fade: f64,
    },
    Override {
        kind: usize,
        bone: usize,
        change: Transform,
        weight: f64,
    },
}

#[derive(Clone, Debug)]
pub struct Cue {
    pub clip: usize,
    pub mode: usize,
    pub speed: f64,
    pub start: f64,
    pub weight: f64,
}

fn weight() -> impl Strategy<Value = f64> + Clone {
    prop_oneof![1 => Just(0.0), 2 => Just(1.0), 4 => 0.0..1.0]
}

fn cues() -> impl Strategy<Value = Vec<Cue>> {
    let cue = (any::<usize>(), 0..3_usize, -2.0..2.0, 0.0..1.5, weight());
    let cue =
        cue.prop_map(|(clip, mode, speed, start, weight)| Cue { clip, mode, speed, start, weight });
    prop_oneof![vec(cue.clone(), 1), vec(cue, 0..=4)]
}

fn order() -> impl Strategy<Value = Order> {
    let (pick, fade) = (any::<usize>, || prop_oneof![Just(0.0), 0.0..1.0]);
    let mask = proptest::option::of((pick(), weight()));
    prop_oneof![
        1 => Just(Order::Despawn),
        1 => Just(Order::Dismount),
        1 => Just(Order::FollowRootMotion),
        5 => (pick(), pick(), affine(), any::<bool>()).prop_map(|(host, bone, offset, inherit_scale)| {
            Order::Mount { host, bone, offset, inherit_scale }
        }),
        8 => (cues(), fade()).prop_map(|(clips, fade)| Order::Blend { clips, fade }),
        2 => (0.0..4.0, fade()).prop_map(|(pace, fade)| Order::Gait { pace, fade }),
        3 => (any::<bool>(), weight(), mask, cues(), fade()).prop_map(|(additive, weight, mask, clips, fade)| {
            Order::Layer { additive, weight, mask, clips, fade }
        }),
        2 => (0..3_usize, pick(), transform(0.3), weight()).prop_map(|(kind, bone, change, weight)| {
            Order::Override { kind, bone, change, weight }
        }),
    ]
}

pub fn history() -> impl Strategy<Value = Vec<Action>> {
    let action = prop_oneof![
        2 => (any::<usize>(), affine()).prop_map(|(character, placement)| Action::Spawn { character, placement }),
        1 => (-0.1..0.4).prop_map(Action::Advance),
        7 => (any::<usize>(), order()).prop_map(|(who, order)| Action::To(who, order)),
    ];
    vec(action, 0..160)
}
