//! Footsteps, on gaits whose clips disagree about their markers, and travel in any blend space.

use cavalcade::{Affine, Armature, Axis, Bone, Clip, Crowd, EventKind, Gait, Play};
use glam::Vec3;
use proptest::collection::vec;
use proptest::prelude::*;

/// Each clip's seconds and pace.
const CLIPS: [(f64, f32); 3] = [(1.0, 1.4), (0.8, 4.0), (0.65, 6.5)];

/// For each clip, its markers' names and phases.
#[derive(Clone, Debug)]
pub struct Markers(Vec<Vec<(String, f64)>>);

/// A pace to reach, the seconds to take, and the seconds until the next.
pub type Change = (f64, f64, f64);

/// Feet that are roughly in step, anywhere in the cycle, among other markers that are not.
pub fn markers() -> impl Strategy<Value = Markers> {
    let others = vec((0..5_u8, 0.0..1.0), 0..8);
    let clip = (-0.06..0.06, -0.06..0.06, others);
    (0.0..1.0, vec(clip, CLIPS.len())).prop_map(|(start, clips): (f64, _)| {
        let clips = clips.into_iter().map(|(left, right, others): (f64, f64, Vec<_>)| {
            let feet = [("L", start + left), ("R", start + 0.5 + right)];
            let feet = feet.map(|(name, phase)| (name.to_string(), phase.rem_euclid(1.0)));
            others.into_iter().map(|(name, phase)| (name.to_string(), phase)).chain(feet).collect()
        });
        Markers(clips.collect())
    })
}

pub fn changes() -> impl Strategy<Value = Vec<Change>> {
    vec((0.2..8.0, prop_oneof![Just(0.0), 0.0..3.0], 0.01..2.0), 1..16)
}

/// Each event's name, clip and time, when every wait is taken in so many `steps`.
pub fn events(
    markers: &Markers,
    changes: &[Change],
    speed: f64,
    steps: u32,
) -> Vec<(String, usize, f64)> {
    let mut armature = Armature::new("walker", [Bone::new("hips")]).unwrap();
    for (number, (&(seconds, pace), markers)) in CLIPS.iter().zip(&markers.0).enumerate() {
        let mark =
            |clip: Clip, (name, phase): &(String, f64)| clip.with_marker(name, phase * seconds);
        armature
            .add_clip(markers.iter().fold(Clip::new(number.to_string(), seconds), mark))
            .unwrap();
        armature.set_velocity(&number.to_string(), [0.0, 0.0, pace], Axis::Y).unwrap();
    }
    let (character, mut crowd) = (armature.bake().unwrap(), Crowd::new());
    let gait = Gait::new(&character, character.clip_ids()).unwrap();
    let walker = crowd.spawn(&character, Affine::IDENTITY).unwrap();
    crowd.play(walker, Play::gait(&gait, 1.0).speed(speed)).unwrap();

    let (mut events, mut now) = (Vec::new(), 0.0);
    for &(pace, seconds, wait) in changes {
        crowd.set_pace(walker, pace, seconds).unwrap();
        for _ in 0..steps {
            crowd.advance(wait / f64::from(steps)).unwrap();
            events.extend(crowd.events().map(|event| {
                let name = match event.kind() {
                    EventKind::Marker(marker) => character.marker_name(marker).unwrap(),
                    _ => "Looped",
                };
                (name.to_string(), event.clip().index(), now + event.time())
            }));
            now += wait / f64::from(steps);
        }
    }
    events
}

/// Loops all round, at uneven angles, speeds and cycle times.
#[derive(Clone, Debug)]
pub struct Space(Vec<(f64, [f32; 3])>);

/// A velocity to reach, the seconds to take, the seconds until the next, and a stride factor.
pub type Turn = ([f32; 2], f64, f64, f32);

pub fn spaces() -> impl Strategy<Value = Space> {
    let spoke = (-0.2..0.2_f32, vec((0.5..1.5, 0.2..2.0_f32), 1..4));
    (vec(spoke, 3..9), proptest::option::of(0.5..3.0)).prop_map(|(spokes, idle)| {
        let (mut clips, count) = (Vec::from_iter(idle.map(|it| (it, [0.0; 3]))), spokes.len());
        for (number, (askew, loops)) in spokes.into_iter().enumerate() {
            let (x, z) = (std::f32::consts::TAU * number as f32 / count as f32 + askew).sin_cos();
            let mut speed = 0.0;
            for (seconds, faster) in loops {
                speed += faster;
                clips.push((seconds, [x * speed, 0.0, z * speed]));
            }
        }
        Space(clips)
    })
}

pub fn turns() -> impl Strategy<Value = Vec<Turn>> {
    let part = || prop_oneof![1 => Just(0.0), 3 => -5.0..5.0_f32];
    let (ramp, stride) = (prop_oneof![Just(0.0), 0.0..3.0], prop_oneof![Just(1.0), 0.3..2.0_f32]);
    vec(([part(), part()], ramp, 0.01..2.0, stride), 1..10)
}

/// Checks that each wait covers the ground that its velocity asks for. It returns the phase at the end.
pub fn walk(space: &Space, turns: &[Turn], steps: u32) -> f64 {
    let mut armature = Armature::new("walker", [Bone::new("hips")]).unwrap();
    for (number, &(seconds, velocity)) in space.0.iter().enumerate() {
        armature.add_clip(Clip::new(number.to_string(), seconds)).unwrap();
        armature.set_velocity(&number.to_string(), velocity, Axis::Y).unwrap();
    }
    let (character, mut crowd) = (armature.bake().unwrap(), Crowd::new());
    let gait = Gait::new(&character, character.clip_ids()).unwrap();
    let walker = crowd.spawn(&character, Affine::IDENTITY).unwrap();
    crowd.play(walker, Play::gait(&gait, 1.0)).unwrap();
    for &([x, z], ramp, wait, stride) in turns {
        let (from, to) =
            (Vec3::from(crowd.velocity(walker).unwrap().unwrap()), Vec3::new(x, 0.0, z));
        crowd.set_stride(walker, stride).unwrap();
        crowd.set_velocity(walker, to.into(), ramp).unwrap();
        let mut travelled = Vec3::ZERO;
        for _ in 0..steps {
            crowd.advance(wait / f64::from(steps)).unwrap();
            travelled += Vec3::from(crowd.root_motion(walker).unwrap().translation());
            let total: f64 = crowd.playing(walker).unwrap().map(|it| it.weight()).sum();
            assert!((total - 1.0).abs() < 1e-9);
        }
        let easing = ramp.min(wait);
        let lag = if ramp > 0.0 { easing - easing * easing / (2.0 * ramp) } else { 0.0 };
        let wanted = to * wait as f32 + (from - to) * lag as f32;
        assert!(travelled.abs_diff_eq(wanted, 1e-3), "it went {travelled}, and not {wanted}");
    }
    crowd.plays(walker).unwrap().next().unwrap().0.get_start().unwrap()
}
