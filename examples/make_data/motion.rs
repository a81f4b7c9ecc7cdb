//! Looping clips, written as functions of their phase, and the curves that they are made from.

use std::f64::consts::TAU;

use glam::DVec3;

use crate::pose::Pose;
use crate::rider::FALL;
use crate::skeleton::Skeleton;

pub struct Loop {
    pub name: &'static str,
    pub seconds: f64,
    /// How many spans between keys there are.
    pub spans: u32,
    /// Metres along +Z in one loop.
    pub travel: f64,
    /// Poses the figure on the spot, at a phase from 0 to 1.
    pub pose: fn(&mut Pose, f64),
}

impl Loop {
    /// Each key's time and pose. A loop's last key is posed at phase 0, so it equals the first exactly.
    pub fn keys<'a>(&self, skeleton: &'a Skeleton) -> Vec<(f64, Pose<'a>)> {
        let key = |index: u32| {
            let progress = f64::from(index) / f64::from(self.spans);
            let mut pose = Pose::rest(skeleton);
            (self.pose)(&mut pose, if self.name == FALL { progress } else { progress.fract() });
            pose.root += DVec3::Z * self.travel * progress;
            (self.seconds * progress, pose)
        };
        (0..=self.spans).map(key).collect()
    }

    /// Keys for the morph weights. A blink is far quicker than the body, so these are 30 a second,
    /// less those in the middle of a hold.
    pub fn weight_keys<'a>(&self, skeleton: &'a Skeleton) -> Vec<(f64, Pose<'a>)> {
        let keys = Self { spans: (30.0 * self.seconds).round() as u32, ..*self }.keys(skeleton);
        let changes = keys
            .windows(3)
            .map(|three| three.iter().any(|key| key.1.weights != three[1].1.weights));
        let needed = Vec::from_iter([true].into_iter().chain(changes).chain([true]));
        keys.into_iter().zip(needed).filter_map(|(key, needed)| needed.then_some(key)).collect()
    }
}

/// A wave of period 1 that is 1 at `peak`.
pub fn wave(phase: f64, peak: f64) -> f64 {
    libm::cos(TAU * (phase - peak))
}

/// From 0 to 1, starting and ending at rest.
pub fn ease(t: f64) -> f64 {
    t * t * (3.0 - 2.0 * t)
}

/// Eases from 0 where `value` is `from` to 1 where it is `to`, and holds beyond them.
pub fn ramp(value: f64, from: f64, to: f64) -> f64 {
    ease(((value - from) / (to - from)).clamp(0.0, 1.0))
}

/// Eases from each time and value to the next, and holds beyond the ends.
pub fn keyed(keys: &[(f64, f64)], time: f64) -> f64 {
    let next = keys.partition_point(|&(key, _)| key <= time).clamp(1, keys.len() - 1);
    let ((start, from), (end, to)) = (keys[next - 1], keys[next]);
    from + (to - from) * ramp(time, start, end)
}
