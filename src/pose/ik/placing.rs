//! Fitting one foot to the ground that holds it up.

use fearless_simd::Simd;

use super::Tick;
use super::footing::Foot;
use super::settle::{Bodies, LONGEST_LAG};
use super::spring::Spring;
use super::support::GroundContact;
use super::survey::ProbedFoot;
use crate::pose::kernel::{LaneMask, Lanes, Vectors};
use crate::pose::solve::Quat;
use crate::support::math::Real;

/// A foot is drawn no harder by ground that is further above it, or its knee would snap: so many
/// legs, and as far as the body goes in so many seconds.
const LONGEST_LEAD: f32 = 0.12;
const LEAD_SECONDS: f32 = 0.08;

/// How a settled foot differs from its animation.
pub(super) struct FootAdjustment<S: Simd> {
    pub shift: Vectors<S>,
    pub rate: Vectors<S>,
    pub tilt: Quat<Lanes<S>>,
    /// That of the ground that it is on or is being lifted for.
    pub height: Lanes<S>,
    /// The same, with what a slope or a step adds.
    pub raise: Lanes<S>,
}

impl Foot {
    /// With no ground, it goes with the placement and comes back to its animation.
    #[inline(always)]
    pub fn follow<S: Simd>(
        &mut self,
        simd: S,
        probed: &ProbedFoot,
        ground: &GroundContact<S>,
        bodies: &Bodies<S>,
        tick: &Tick,
    ) -> FootAdjustment<S> {
        let &Bodies { up, is_fresh, leg_length, .. } = bodies;
        let former_slope = Vectors::load(simd, &self.slope);
        // A spring would lag an even slope, so it is left only what the slope does not account for.
        let climb = former_slope
            .dot(ground.position - Vectors::load(simd, &self.position))
            .or_zero(ground.has_ground & !is_fresh);
        let height = self.height_over(simd, probed, climb, ground, bodies, tick);
        let tilted = former_slope
            .add_scaled(ground.slope - former_slope, leg_length.constant(tick.settling));
        let slope = is_fresh.select_vector(ground.slope, tilted).flushed();

        // A fast walk has some of a run in it, whose flight would hold a planted foot off the floor.
        let is_planted = ground.has_ground & !LaneMask::load(simd, &probed.is_swinging);
        let (hover, former_press) =
            (Lanes::load(simd, &probed.hover), Lanes::load(simd, &self.press));
        let press = former_press + (hover.or_zero(is_planted) - former_press).times(tick.settling);
        let press = is_fresh.select(hover.or_zero(is_planted), press.min(hover)).flushed();

        // On a slope, the ankle of a flat foot is further above the ground under it.
        let one = leg_length.constant(1.0);
        let secant = (one + slope.dot(slope)).sqrt();
        let raise = height.value - press
            + Lanes::load(simd, &probed.ankle_height) * (secant - one)
            + probed.lock.lift(simd) * leg_length;
        let shift = Vectors::load(simd, &probed.shift);
        let rate = ((shift - Vectors::load(simd, &self.shift)) * one.times(tick.per_second))
            .or_zero(!is_fresh);

        *self = Self {
            // A fresh foot was locked before anyone knew whether it has ground.
            lock: probed.lock.or_zero(simd, ground.has_ground | !is_fresh),
            shift: probed.shift,
            position: ground.position.rows(),
            press: press.row(),
            has_ground: ground.has_ground.row(),
            height: height.rows(),
            slope: slope.rows(),
        };
        FootAdjustment {
            shift: shift.add_scaled(up, raise),
            rate: rate.add_scaled(up, height.rate + climb.times(tick.per_second)),
            tilt: Quat { axis: slope.cross(up), w: one + secant },
            height: height.value,
            raise,
        }
    }

    #[inline(always)]
    fn height_over<S: Simd>(
        &self,
        simd: S,
        probed: &ProbedFoot,
        climb: Lanes<S>,
        &GroundContact { has_ground, height, height_to_come, .. }: &GroundContact<S>,
        bodies: &Bodies<S>,
        tick: &Tick,
    ) -> Spring<S> {
        let former =
            Spring::load(simd, &self.height).rebased(bodies.rise.or_zero(has_ground) - climb);
        let wanted =
            LaneMask::load(simd, &probed.is_swinging).select(height.max(height_to_come), height);
        let primary = bodies.leg_length.times(LONGEST_LEAD) + bodies.speed.times(LEAD_SECONDS);
        let lowest = height - bodies.leg_length.times(LONGEST_LAG);
        former
            .towards(wanted.min(former.value + primary), tick.foot)
            .max(has_ground.select(lowest, lowest.constant(f32::NEG_INFINITY)))
            .starting_at(wanted, bodies.is_fresh)
    }
}
