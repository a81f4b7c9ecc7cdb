//! The path of one foot through a gait's cycle.
//!
//! The path is laid out on the ground, where a planted foot stands still, and the leg then reaches
//! for it. That is why feet do not slide.

use glam::DVec3;

use crate::motion::{ease, keyed};
use crate::pose::{Pose, pitch};

/// How a foot moves. Its curves run over its *progress*: 0 to 1 on the ground, 1 to 2 in the air.
pub struct Stride {
    /// Metres from one footprint to the same foot's next.
    pub length: f64,
    /// The share of the cycle spent on the ground.
    pub duty: f64,
    /// How far ahead of its rest position the foot lands.
    pub lands_ahead: f64,
    /// Metres above the ground.
    pub lift: &'static [(f64, f64)],
    /// Degrees of pitch: onto the toe if positive, and onto the heel if negative.
    pub tilt: &'static [(f64, f64)],
}

/// How far ahead of the ankle the edges are that a foot rolls over.
pub struct Sole {
    pub heel: f64,
    pub toe: f64,
    /// How high the front pivot is: 0 for a stiff sole, or the height of the joint of toes that bend.
    pub toe_height: f64,
}

/// A foot at one moment, in the space of the travelling body.
pub struct Step {
    pub progress: f64,
    pub ankle: DVec3,
    /// Degrees of pitch.
    pub tilt: f64,
}

impl Stride {
    /// A foot that stays where it is at rest.
    pub const STANDING: Self =
        Self { length: 0.0, duty: 1.0, lands_ahead: 0.0, lift: Self::FLAT, tilt: Self::FLAT };
    const FLAT: &[(f64, f64)] = &[(0.0, 0.0), (2.0, 0.0)];

    /// The foot whose ankle rests at `rest`, this many cycles after it landed.
    pub fn step(&self, rest: DVec3, sole: &Sole, since_landing: f64) -> Step {
        let phase = since_landing.rem_euclid(1.0);
        let swing = if phase < self.duty { 0.0 } else { (phase - self.duty) / (1.0 - self.duty) };
        let progress = (phase / self.duty).min(1.0) + swing;
        let ahead = self.lands_ahead + self.length * (ease(swing) - phase);

        let tilt = keyed(self.tilt, progress);
        let (height, reach) =
            if tilt > 0.0 { (sole.toe_height, sole.toe) } else { (0.0, sole.heel) };
        let to_edge = DVec3::new(0.0, height - rest.y, reach);
        let edge = rest + to_edge + DVec3::new(0.0, keyed(self.lift, progress), ahead);
        Step { progress, ankle: edge - pitch(tilt) * to_edge, tilt }
    }
}

impl Step {
    /// Puts the foot, the last bone of `leg`, in place. The middle joint points towards `pole`.
    pub fn take(&self, pose: &mut Pose, leg: [&str; 3], pole: DVec3) {
        let [.., foot] = leg;
        let short = pose.reach(leg, self.ankle, pole);
        let progress = self.progress;
        assert!(progress > 1.0 || short < 1e-6, "{foot} is {short} m off its spot at {progress}");
        pose.orient(foot, pitch(self.tilt));
    }
}
