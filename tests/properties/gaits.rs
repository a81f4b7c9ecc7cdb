//! Footsteps, on gaits whose clips disagree about their markers.

use cavalcade::{Affine, Armature, Axis, Bone, Clip, Crowd, EventKind, Gait, Play};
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
