//! Keeping what a foot does on the floor at the foot's own size.
//!
//! An ankle moves while its foot is planted, as the foot rolls, pivots or slips. Scaling that with
//! the stride would drag a foot that has not grown. So each ankle's path is split in two: a
//! footprint, which moves only between steps, and the ankle's offset from that.

use glam::DVec3;

use super::body::{Body, Leg};
use super::{ramp, series};
use crate::asset::analysis::{ClipAnalysis, TimeGrid};
use crate::asset::anatomy::Point;
use crate::character::KeySide;
use crate::{Clip, Result};

/// A foot is planted below the greater of these speeds, and swings at twice that: one in leg
/// lengths per second, and one as a fraction of the body's speed.
const PLANTED_SPEED: f64 = 0.4;
const PLANTED_FRACTION: f64 = 0.4;

/// A foot counts as planted for this many seconds either side, to take in the neighbouring keys.
const PLANTED_MARGIN: f64 = 1.0 / 30.0;

/// How many times further from the heel the tips of the toes are than the ball.
const TIP_PER_BALL: f64 = 1.6;

/// The time constant, in seconds, with which a footprint catches up with a swinging foot.
const CATCH_UP_TIME: f64 = 0.08;

/// In step sizes. A foot that slips further than this drags its footprint along.
const MAX_OFFSET: f64 = 0.8;

/// The clip is run through this many times, so that in a loop the last pass ends as it starts.
const PASSES: usize = 4;

pub(super) struct Footprints {
    grid: TimeGrid,
    /// By leg and then by time, from the footprint to the ankle, in model space.
    offsets: Vec<Vec<DVec3>>,
}

impl Footprints {
    pub fn of(
        clip: &Clip,
        grid: TimeGrid,
        body: &Body,
        analysis: &ClipAnalysis<'_>,
    ) -> Result<Self> {
        let seconds = grid.step();
        let points = |leg: &Leg| [Point::of(leg.ankle), leg.heel, leg.ball];
        let paths = analysis.paths(clip, grid, body.legs.iter().flat_map(points))?;
        let travel = analysis.travel(clip)?;
        let implied = if travel.is_in_place { travel.velocity * seconds } else { DVec3::ZERO };
        let planted =
            (PLANTED_SPEED * body.leg_length).max(PLANTED_FRACTION * travel.speed()) * seconds;
        let margin = grid.steps_in(PLANTED_MARGIN);
        let into_model = |index: usize, offset: DVec3| match &clip.motion {
            Some(it) => it.placement(grid.time(index), KeySide::After).matrix3.transpose() * offset,
            None => offset,
        };

        let offsets_of = |[ankle, heel, ball]: &[Vec<DVec3>; 3]| {
            let step = |path: &[DVec3], to: usize| body.level(path[to] - path[to - 1] + implied);
            let slips =
                Vec::from_iter((1..grid.len()).map(|to| slip(step(heel, to), step(ball, to))));
            let mut offsets = vec![DVec3::ZERO; grid.len()];
            for _ in 0..PASSES {
                let mut offset = offsets[grid.len() - 1];
                offsets[0] = offset;
                for (index, stored) in offsets.iter_mut().enumerate().skip(1) {
                    let near =
                        (index - 1).saturating_sub(margin)..(index + margin).min(slips.len());
                    let slip = slips[near].iter().copied().fold(f64::INFINITY, f64::min);
                    let swing = ramp(slip, planted, 2.0 * planted);
                    offset += step(ankle, index) * (1.0 - swing);
                    offset *= libm::exp(-swing * seconds / CATCH_UP_TIME);
                    offset = offset.clamp_length_max(MAX_OFFSET * body.step_size);
                    *stored = into_model(index, offset);
                }
            }
            offsets
        };
        Ok(Self { grid, offsets: paths.as_chunks().0.iter().map(offsets_of).collect() })
    }

    /// From a leg's footprint to its ankle.
    pub fn offset(&self, leg: usize, time: f64) -> DVec3 {
        series::sample(&self.offsets[leg], self.grid, time)
    }
}

/// How far the stillest point of a sole moves, when its heel and ball make these steps.
fn slip(heel: DVec3, ball: DVec3) -> f64 {
    let spread = ball - heel;
    let stillest = -heel.dot(spread) / spread.length_squared().max(f64::MIN_POSITIVE);
    (heel + spread * stillest.clamp(0.0, TIP_PER_BALL)).length()
}
