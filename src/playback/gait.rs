//! Clips on one shared phase, weighted and timed to cover the ground at a given pace.

use std::sync::Arc;

use crate::error::ensure;
use crate::{Character, ClipId, Result};

/// A set of loops, such as idle, walk and run, that play as one. Cheap to clone.
///
/// The two clips either side of the pace asked for are blended at the same phase, with the weights
/// and cycle time that cover the ground at exactly that pace, so planted feet stay planted. Past
/// the fastest or slowest clip, that clip is played faster or slower. The clips should start on
/// the same foot.
///
/// A clip's own pace comes from its root motion: see
/// [`extract_root_motion`](crate::Armature::extract_root_motion) and, for clips that are animated
/// in place, [`set_velocity`](crate::Armature::set_velocity).
///
/// ```
/// use cavalcade::{Affine, Crowd, Gait, Play, RootMotion};
///
/// let mut rider = cavalcade::load("data/rider.glb")?;
/// rider.extract_root_motion("Walk", RootMotion::of("Hips"))?;
/// rider.extract_root_motion("Run", RootMotion::of("Hips"))?;
/// let rider = rider.bake()?;
/// let gait = Gait::new(&rider, [rider.clip("Idle")?, rider.clip("Walk")?, rider.clip("Run")?])?;
///
/// let mut crowd = Crowd::new();
/// let walker = crowd.spawn(&rider, Affine::IDENTITY)?;
/// crowd.play(walker, Play::gait(&gait, 1.7))?;
/// crowd.advance(100.0)?;
/// let [_, _, forward] = crowd.root_motion(walker)?.translation();
/// assert!((forward - 170.0).abs() < 0.5);
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Gait {
    pub(super) character: u32,
    /// Slowest first.
    members: Arc<[Member]>,
}

#[derive(Clone, Debug)]
struct Member {
    clip: u32,
    seconds: f64,
    distance: f64,
    /// The phases of its markers.
    markers: Box<[f64]>,
}

/// How to move at one pace.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stride {
    /// Two clips and their weights.
    pub clips: [(u32, f64); 2],
    pub cycles_per_second: f64,
}

impl Member {
    fn pace(&self) -> f64 {
        self.distance / self.seconds
    }
}

impl Gait {
    /// A gait of `clips`, in any order.
    ///
    /// # Errors
    /// If there are none, one is additive or another character's, or two have the same pace.
    pub fn new(character: &Character, clips: impl IntoIterator<Item = ClipId>) -> Result<Self> {
        let character = &*character.0;
        let members = clips.into_iter().map(|id| {
            let clip = &character.clips[id.within(character)?];
            ensure!(!clip.additive, InvalidArgument, "a gait cannot use additive {:?}", clip.name);
            let distance = clip.motion.as_ref().map_or(0.0, |motion| motion.lap().shift.length());
            // An idle's rounding is not travel, and a single pose has no rhythm of its own.
            let distance = if distance > character.extent.radius * 1e-4 { distance } else { 0.0 };
            let seconds = if clip.duration > 1e-6 { clip.duration } else { 1.0 };
            let markers = clip.markers.iter().map(|&(time, _)| time / seconds).collect();
            Ok(Member { clip: id.index, seconds, distance, markers })
        });
        let mut members: Vec<_> = members.collect::<Result<_>>()?;
        ensure!(!members.is_empty(), InvalidArgument, "a gait needs at least one clip");
        members.sort_by(|a, b| a.pace().total_cmp(&b.pace()));
        for pair in members.windows(2) {
            let [slower, faster] = [0, 1].map(|which| &character.clip(pair[which].clip).name);
            ensure!(
                pair[0].pace() < pair[1].pace(),
                InvalidArgument,
                "clips {slower:?} and {faster:?} both move at {}; before baking, extract their \
                 root motion or set their velocity",
                pair[0].pace()
            );
        }
        Ok(Self { character: character.serial, members: members.into() })
    }

    /// Each clip's own pace, slowest first, in the armature's units a second.
    pub fn paces(&self) -> impl ExactSizeIterator<Item = f64> {
        self.members.iter().map(Member::pace)
    }

    pub(super) fn clips(&self) -> impl Iterator<Item = u32> {
        self.members.iter().map(|member| member.clip)
    }

    /// The clip whose markers fire from `phase` on: the heavier, as soon as changing to it from
    /// `so_far` would neither miss nor repeat a footstep.
    #[inline]
    pub(super) fn firing_clip(&self, so_far: u32, stride: &Stride, phase: f64) -> u32 {
        let heavier = stride.heavier_clip();
        if heavier == so_far {
            return so_far;
        }
        let [(all, passed), (other_all, other_passed)] = [so_far, heavier].map(|clip| {
            let member = self.members.iter().find(|member| member.clip == clip);
            let markers = member.map_or(&[][..], |member| &member.markers);
            (markers.len(), markers.partition_point(|&marker| marker <= phase))
        });
        if all != other_all || passed == other_passed { heavier } else { so_far }
    }

    pub(super) fn stride(&self, pace: f64) -> Stride {
        let slower = self.members.iter().filter(|member| member.distance <= pace * member.seconds);
        let above = slower.count();
        let (Some(slow), Some(fast)) = (self.members[..above].last(), self.members.get(above))
        else {
            let only = &self.members[above.saturating_sub(1)];
            let rate =
                if only.distance > 0.0 { pace / only.distance } else { only.seconds.recip() };
            return Stride { clips: [(only.clip, 1.0), (only.clip, 0.0)], cycles_per_second: rate };
        };
        // Distance and time both mix linearly, so the weight makes their surplus cancel.
        let (behind, ahead) =
            (pace * slow.seconds - slow.distance, fast.distance - pace * fast.seconds);
        let weight = if behind > 0.0 { (behind / (behind + ahead)).clamp(0.0, 1.0) } else { 0.0 };
        Stride {
            clips: [(slow.clip, 1.0 - weight), (fast.clip, weight)],
            cycles_per_second: (slow.seconds + (fast.seconds - slow.seconds) * weight).recip(),
        }
    }
}

impl Stride {
    pub fn heavier_clip(&self) -> u32 {
        self.clips[usize::from(self.clips[1].1 > 0.5)].0
    }
}

/// A gait's pace, on its way in a straight line to the one asked for.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pace {
    now: f64,
    goal: f64,
    remaining: f64,
}

impl Pace {
    pub fn steady(pace: f64) -> Self {
        Self { now: pace, goal: pace, remaining: 0.0 }
    }

    pub fn towards(self, goal: f64, seconds: f64) -> Self {
        Self { now: if seconds > 0.0 { self.now } else { goal }, goal, remaining: seconds }
    }

    pub fn now(self) -> f64 {
        self.now
    }

    /// The pace `seconds` on, and its mean over them. It does not change going backwards.
    pub fn after(self, seconds: f64) -> (Self, f64) {
        let easing = seconds.min(self.remaining);
        if easing <= 0.0 {
            return (self, self.now);
        }
        let remaining = self.remaining - easing;
        let now = self.goal + (self.now - self.goal) * (remaining / self.remaining);
        let mean = now + (self.now - now) * (easing / seconds / 2.0);
        (Self { now, remaining, ..self }, mean)
    }
}
