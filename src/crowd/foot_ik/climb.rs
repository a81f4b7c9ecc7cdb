//! Walking on stairs and steep slopes: the stride that suits them, and the height of the hips.
//!
//! This and the feet's [footholds](super::footholds) correct what the two passes of foot IK have found.

use glam::Vec2;

use super::scan::Tread;
use crate::playback::{MAX_STRIDE, MIN_STRIDE};
use crate::support::math::eased;
use crate::support::wire::crowd::{Climb, ClimbingFoot, GroundScan};

/// In leg lengths: where a scan starts behind the ankle, where it ends past the next landing, and
/// the least and the most that it covers.
pub(super) const SCAN_BEHIND: f32 = 0.3;
const SCAN_AHEAD: f32 = 0.7;
const SCAN_LENGTHS: [f32; 2] = [2.0, 2.8];
/// In leg lengths, the furthest that a foot lands from where it would on level ground.
const MAX_DETOUR: f32 = 0.5;
/// How much of its feet's detours a stride makes up.
const CATCH_UP: f32 = 0.7;

/// A tread that is longer than this many leg lengths does not set the stride.
const MAX_TREAD: f32 = 0.7;
/// The steps a second above which it takes more treads at a time.
const MAX_CADENCE: f32 = 3.6;
/// The most that treads lengthen its steps.
const MAX_LENGTHENING: f32 = 1.4;
/// The factor on its stride near a kerb, or the first step of a flight.
const KERB_STRIDE: f32 = 0.85;
/// Beyond this slope, steps shorten by this much for each unit of it, to no less than half.
pub(super) const STEEP_SLOPE: f32 = 0.2;
const SHORTENING: f32 = 0.9;

/// The seconds in which the stride and the hips make most of a change, and a stride of a lengthening.
const SETTLE_TIME: f32 = 0.1;
const LENGTHENING_TIME: f32 = 0.2;
/// In leg lengths a second, how fast a planted foot follows a change in its ground.
const FOLLOW_SPEED: f32 = 1.5;
/// Going up, the hips have risen after this much of a swing. Going down, it is the same in reverse.
const HIPS_RISE_TIME: f32 = 0.8;
/// In leg lengths, how much taller it stands on stairs, as far as its legs reach.
const STRAIGHTENING: f32 = 0.04;

/// A biped at one moment. Points and heights are in the world.
pub(super) struct Walker {
    pub feet: [AnimatedFoot; 2],
    /// The heights under each ankle and its toes.
    pub grounds: [Option<f32>; 4],
    pub origin: Vec2,
    /// The gait's phase, and the cycles that it takes a second.
    pub phase: f32,
    pub rate: f32,
    pub velocity: Vec2,
    pub facing: Vec2,
    /// How far it goes in a cycle with a stride factor of 1, and with the one that it has.
    pub strides: [f32; 2],
    /// The factor that the host has set.
    pub own_stride: f32,
    pub leg_length: f32,
    pub activity: Activity,
    pub seconds: f32,
}

/// Feet finish their swings whatever it does, but start one only while it walks.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Activity {
    Walking,
    Standing,
    /// It runs, has no ground, or plays something else than one gait.
    Other,
}

/// A foot as the two passes have left it.
#[derive(Clone, Copy)]
pub(super) struct AnimatedFoot {
    pub ankle: Vec2,
    pub toes: Vec2,
    /// How far the animation has lifted those two.
    pub lifts: [f32; 2],
    /// From the ankle to the toes, when it is flat.
    pub length: f32,
    /// That of the ground that it is on or is being lifted for.
    pub height: f32,
    /// The cycles until it lands, and where its ankle will then be, if it is in the air.
    pub landing: Option<(f32, Vec2)>,
}

/// From 0 to 1, eased, while `progress` goes through a span.
pub(super) fn part_of(progress: f32, [start, end]: [f32; 2]) -> f32 {
    eased(f64::from((progress - start) / (end - start)).clamp(0.0, 1.0)) as f32
}

impl Climb {
    pub(super) fn new(walker: &Walker) -> Self {
        let feet = walker
            .feet
            .map(|foot| ClimbingFoot { scan: walker.scan_from(foot.ankle), ..Default::default() });
        let floor = walker.feet[0].height.min(walker.feet[1].height);
        let stride = walker.strides[1] / walker.strides[0];
        Self { feet, grounds: walker.grounds, floor, hips_weight: 0.0, stride }
    }

    /// Moves its heights with the ground, as on a lift. With no ground they go with the body.
    ///
    /// Ground that stays still has a planted foot on it, so it has moved only as far as all agree.
    pub(super) fn follow_ground(&mut self, grounds: [Option<f32>; 4], body_rise: f32) {
        let changes =
            grounds.into_iter().zip(self.grounds).filter_map(|(now, before)| Some(now? - before?));
        let agreed = changes.reduce(|a, b| a.max(b.min(0.0)).min(b.max(0.0)));
        let rise = agreed.unwrap_or(body_rise);
        self.feet.iter_mut().for_each(|foot| foot.raise(rise));
        self.floor += rise;
        self.grounds = grounds;
    }

    /// Moves the feet on to the walker's moment, and the stride towards what suits the ground.
    pub(super) fn step(&mut self, walker: &Walker) {
        for side in 0..2 {
            let other = self.feet[1 - side].foothold(&walker.feet[1 - side]);
            let is_free = self.feet[1 - side].swing.is_none();
            self.feet[side].step(walker, &walker.feet[side], other, is_free);
        }
        let settling = |time: f32| walker.seconds / (walker.seconds + time);
        let is_guided = self.feet.iter().any(|foot| foot.height.is_some());
        self.hips_weight += (f32::from(is_guided) - self.hips_weight) * settling(SETTLE_TIME);
        let most = (walker.follow_step() + walker.velocity.length() * walker.seconds) / 2.0;
        self.floor = towards(self.floor, self.wanted_floor(walker), most);

        let change = self.wanted_stride(walker) - self.stride;
        let stride = self.stride
            + change * settling(if change > 0.0 { LENGTHENING_TIME } else { SETTLE_TIME });
        self.stride = if stride.is_finite() {
            stride.clamp(MIN_STRIDE, MAX_STRIDE)
        } else {
            walker.own_stride
        };
    }

    /// Whether it has nothing more to correct.
    pub(super) fn is_over(&self, walker: &Walker) -> bool {
        let is_free = |foot: &ClimbingFoot| {
            let is_level = foot.scan.probes().is_none()
                && foot.scan.slope.abs() < STEEP_SLOPE
                && !foot.scan.has_edges();
            (is_level || walker.activity != Activity::Walking)
                && foot.height.is_none()
                && foot.shift == [0.0; 2]
        };
        self.feet.iter().all(is_free)
            && self.hips_weight < 0.02
            && (self.stride - walker.own_stride).abs() < 0.02
    }

    /// It is that of the lower foot whenever both are down.
    fn wanted_floor(&self, walker: &Walker) -> f32 {
        let heights = [0, 1].map(|side| self.feet[side].height.unwrap_or(walker.feet[side].height));
        let moving = |side: usize| {
            let swing = self.feet[side].swing?;
            let [from, to] = swing.path?.heights.map(|it| it.min(heights[1 - side]));
            let span = if to > from { [0.0, HIPS_RISE_TIME] } else { [1.0 - HIPS_RISE_TIME, 1.0] };
            Some(from + (to - from) * part_of(swing.progress(walker.phase), span))
        };
        moving(0).or(moving(1)).unwrap_or(heights[0].min(heights[1]))
            + STRAIGHTENING * walker.leg_length
    }

    fn wanted_stride(&self, walker: &Walker) -> f32 {
        if walker.activity != Activity::Walking {
            return walker.own_stride;
        }
        let each = self.feet.iter().zip(&walker.feet);
        let treads = each.filter_map(|(foot, animated)| {
            walker.step_on_treads(&foot.scan, foot.foothold(animated))
        });
        let usual = treads.reduce(f32::midpoint).map_or_else(
            || {
                let slopes = self.feet.iter().filter(|foot| !foot.scan.has_edges());
                let slope = slopes.map(|foot| foot.scan.slope.abs()).fold(0.0, f32::max);
                let is_near_a_riser = self.feet.iter().zip(&walker.feet).any(|(foot, animated)| {
                    let place = foot.scan.place_of(foot.ankle(animated));
                    foot.scan.edges().any(|edge| {
                        (place..place + walker.strides[0] * 0.75).contains(&edge.place())
                    })
                });
                let longest = if is_near_a_riser { KERB_STRIDE } else { 1.0 };
                walker.own_stride * (1.0 - SHORTENING * (slope - STEEP_SLOPE)).clamp(0.5, longest)
            },
            |step| 2.0 * step / walker.strides[0],
        );
        // Longer steps delay the phase, until the animation lands each foot where its tread is.
        let planted = self.feet.iter().filter(|foot| foot.swing.is_none());
        let detours = planted.map(|foot| Vec2::from(foot.shift).dot(walker.velocity.normalize()));
        let catch_up = CATCH_UP * detours.reduce(f32::midpoint).unwrap_or(0.0) / walker.strides[0];
        (usual + catch_up).min(MAX_LENGTHENING * walker.own_stride.max(1.0))
    }
}

impl Walker {
    pub fn scan_from(&self, ankle: Vec2) -> GroundScan {
        let (direction, leg) = (self.velocity.normalize_or(self.facing), self.leg_length);
        let length = (self.strides[0].max(self.strides[1]) + (SCAN_BEHIND + SCAN_AHEAD) * leg)
            .max(SCAN_LENGTHS[0] * leg)
            .min(SCAN_LENGTHS[1] * leg);
        GroundScan::new(ankle - direction * (SCAN_BEHIND * leg), direction, length)
    }

    /// The length of a step that takes whole treads, if there are short ones within a step of `foot`.
    /// One who only creeps puts both feet on each tread instead.
    pub fn step_on_treads(&self, scan: &GroundScan, foot: Vec2) -> Option<f32> {
        let (place, reach) = (scan.place_of(foot), self.strides[1] / 2.0);
        let is_near = |it: &Tread| it.ends[1] > place && it.ends[0] < place + reach;
        let lengths = scan.treads().filter(is_near).map(|it| it.ends[1] - it.ends[0]);
        let tread = lengths.filter(|&it| it < MAX_TREAD * self.leg_length).reduce(f32::midpoint)?;
        let step = tread * libm::ceilf(self.velocity.length() / (MAX_CADENCE * tread)).max(1.0);
        (2.0 * step < MAX_LENGTHENING * self.strides[0]).then_some(step)
    }

    /// One who stops puts the foot down under the body.
    pub fn max_detour(&self) -> f32 {
        MAX_DETOUR * self.leg_length * if self.activity == Activity::Walking { 1.0 } else { 0.5 }
    }

    /// The most that a height follows a change in its ground in this tick.
    pub fn follow_step(&self) -> f32 {
        FOLLOW_SPEED * self.leg_length * self.seconds
    }
}

pub(super) fn towards(from: f32, to: f32, most: f32) -> f32 {
    from + (to - from).max(-most).min(most)
}
