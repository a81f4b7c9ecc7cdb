//! Random things for a host to do. Numbers pick among whatever exists at the time.

use cavalcade::{Affine, Transform};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::{option, sample};

use crate::armatures::{affine, transform};
use crate::model::{Mode, TICK, ticks};

#[derive(Clone, Debug)]
pub enum Action {
    /// More than eight of one character fill a wide block.
    Spawn {
        character: usize,
        placement: Affine,
        count: usize,
    },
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
    FollowRootMotion,
    Control {
        layer: u8,
        control: Control,
    },
    /// It then plays `first` on that layer.
    SetLayer {
        layer: u8,
        weight: f64,
        mask: Option<(usize, f64)>,
        first: Control,
    },
    RemoveLayer(u8),
    Override {
        kind: usize,
        bone: usize,
        change: Transform,
        weight: f64,
    },
    RemoveOverride(usize),
}

/// A change to what one layer plays.
#[derive(Clone, Debug)]
pub enum Control {
    Blend { cues: Vec<Cue>, fade: f64 },
    Stop { fade: f64 },
    Seek(f64),
    Speed(f64),
    Weights([f64; 4]),
    Pace { pace: f64, seconds: f64 },
}

/// A gait if it has a pace, and otherwise a clip.
#[derive(Clone, Debug)]
pub struct Cue {
    pub clip: usize,
    pub mode: Mode,
    pub pace: Option<f64>,
    pub speed: f64,
    pub start: f64,
    pub weight: f64,
}

fn weight() -> impl Strategy<Value = f64> + Clone {
    prop_oneof![1 => Just(0.0), 2 => Just(1.0), 4 => 0.0..1.0]
}

/// In sixty-fourths, which are whole ticks of the model, and often end where a step does.
fn seconds(low: f64, high: f64) -> impl Strategy<Value = f64> {
    (low..high).prop_map(|seconds| (seconds * 64.0).round() / 64.0)
}

/// A step back is an odd number of ticks. Were it to undo the step before exactly, rounding would
/// decide whether a clip had come back to its start.
fn step(most: f64) -> impl Strategy<Value = f64> {
    prop_oneof![4 => seconds(0.0, most), 1 => (1..=ticks(most / 3.0) / 2).prop_map(|it| -f64::from(2 * it - 1) * TICK)]
}

fn fade() -> impl Strategy<Value = f64> {
    prop_oneof![1 => Just(0.0), 3 => seconds(0.0, 1.0)]
}

fn blend() -> impl Strategy<Value = Control> {
    let mode = sample::select(&[Mode::Once, Mode::Loop, Mode::PingPong][..]);
    let cue =
        (any::<usize>(), mode, option::weighted(0.3, 0.0..4.0), -2.0..2.0, 0.0..1.5, weight());
    let cue = cue.prop_map(|(clip, mode, pace, speed, start, weight)| Cue {
        clip,
        mode,
        pace,
        speed,
        start,
        weight,
    });
    let cues = prop_oneof![vec(cue.clone(), 1), vec(cue, 0..=4)];
    (cues, fade()).prop_map(|(cues, fade)| Control::Blend { cues, fade })
}

fn control() -> impl Strategy<Value = Control> {
    prop_oneof![
        8 => blend(),
        1 => fade().prop_map(|fade| Control::Stop { fade }),
        1 => (-1.0..3.0).prop_map(Control::Seek),
        1 => prop_oneof![1 => Just(0.0), 5 => -2.0..2.0].prop_map(Control::Speed),
        1 => [weight(), weight(), weight(), weight()].prop_map(Control::Weights),
        3 => (0.0..4.0, fade()).prop_map(|(pace, seconds)| Control::Pace { pace, seconds }),
    ]
}

fn playback_order() -> impl Strategy<Value = Order> {
    let mask = option::of((any::<usize>(), weight()));
    prop_oneof![
        1 => Just(Order::FollowRootMotion),
        12 => control().prop_map(|control| Order::Control { layer: 0, control }),
        3 => (1..=2_u8, control()).prop_map(|(layer, control)| Order::Control { layer, control }),
        3 => (1..=2_u8, weight(), mask, blend()).prop_map(|(layer, weight, mask, first)| {
            Order::SetLayer { layer, weight, mask, first }
        }),
        1 => (1..=2_u8).prop_map(Order::RemoveLayer),
    ]
}

fn order() -> impl Strategy<Value = Order> {
    let pick = any::<usize>;
    prop_oneof![
        16 => playback_order(),
        1 => Just(Order::Despawn),
        1 => Just(Order::Dismount),
        5 => (pick(), pick(), affine(), any::<bool>()).prop_map(|(host, bone, offset, inherit_scale)| {
            Order::Mount { host, bone, offset, inherit_scale }
        }),
        3 => (0..3_usize, pick(), transform(0.3), weight()).prop_map(|(kind, bone, change, weight)| {
            Order::Override { kind, bone, change, weight }
        }),
        1 => pick().prop_map(Order::RemoveOverride),
    ]
}

fn spawn(count: impl Strategy<Value = usize>) -> impl Strategy<Value = Action> {
    (any::<usize>(), affine(), count).prop_map(|(character, placement, count)| Action::Spawn {
        character,
        placement,
        count,
    })
}

/// Many instances, to whom a little of everything happens.
pub fn history() -> impl Strategy<Value = Vec<Action>> {
    let action = prop_oneof![
        3 => spawn(prop_oneof![12 => Just(1), 1 => 2..20_usize]),
        2 => step(0.4).prop_map(Action::Advance),
        15 => (any::<usize>(), order()).prop_map(|(who, order)| Action::To(who, order)),
    ];
    vec(action, 0..160)
}

/// Two instances, whose playback changes so often that their layers fill and requests wait.
pub fn busy_history() -> impl Strategy<Value = Vec<Action>> {
    let action = prop_oneof![
        3 => step(0.3).prop_map(Action::Advance),
        1 => step(3.0).prop_map(Action::Advance),
        9 => (any::<usize>(), playback_order()).prop_map(|(who, order)| Action::To(who, order)),
    ];
    (spawn(Just(2)), vec(action, 0..80)).prop_map(|(first, rest)| [vec![first], rest].concat())
}
