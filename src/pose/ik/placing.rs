//! Fitting one foot to the ground that holds it up.

use fearless_simd::Simd;

use super::Tick;
use super::footing::Foot;
use super::settle::{Bodies, LONGEST_LAG};
use super::spring::Spring;
use super::support::Support;
use super::survey::SurveyedFoot;
use crate::pose::kernel::{Flags, Lanes, Vectors};
use crate::pose::solve::Quat;
use crate::support::math::Real;

/// A foot is drawn no harder by ground that is further above it, or its knee would snap: so many
/// legs, and as far as the body goes in so many seconds.
const LONGEST_LEAD: f32 = 0.12;
const LEAD_SECONDS: f32 = 0.08;

/// How a settled foot differs from its animation.
pub(super) struct Placing<S: Simd> {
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
        surveyed: &SurveyedFoot,
        support: &Support<S>,
        bodies: &Bodies<S>,
        tick: &Tick,
    ) -> Placing<S> {
        let &Bodies { up, is_fresh, leg_length, .. } = bodies;
        let former_slope = Vectors::load(simd, &self.slope);
        // A spring would lag an even slope, so it is left only what the slope does not account for.
        let climb = former_slope
            .dot(support.position - Vectors::load(simd, &self.position))
            .only(support.has_ground & !is_fresh);
        let height = self.height_over(simd, surveyed, climb, support, bodies, tick);
        let tilted = former_slope
            .add_scaled(support.slope - former_slope, leg_length.constant(tick.settling));
        let slope = is_fresh.choose_vector(support.slope, tilted).flushed();

        // A fast walk has some of a run in it, whose flight would hold a planted foot off the floor.
        let is_planted = support.has_ground & !Flags::load(simd, &surveyed.is_swinging);
        let (hover, former_press) =
            (Lanes::load(simd, &surveyed.hover), Lanes::load(simd, &self.press));
        let press = former_press + (hover.only(is_planted) - former_press).times(tick.settling);
        let press = is_fresh.choose(hover.only(is_planted), press.at_most(hover)).flushed();

        // On a slope, the ankle of a flat foot is further above the ground under it.
        let one = leg_length.constant(1.0);
        let secant = (one + slope.dot(slope)).root();
        let raise = height.value - press
            + Lanes::load(simd, &surveyed.ankle_height) * (secant - one)
            + surveyed.lock.lift(simd) * leg_length;
        let shift = Vectors::load(simd, &surveyed.shift);
        let rate = ((shift - Vectors::load(simd, &self.shift)) * one.times(tick.per_second))
            .only(!is_fresh);

        *self = Self {
            // A fresh foot was locked before anyone knew whether it has ground.
            lock: surveyed.lock.only(simd, support.has_ground | !is_fresh),
            shift: surveyed.shift,
            position: support.position.rows(),
            press: press.row(),
            has_ground: support.has_ground.row(),
            height: height.rows(),
            slope: slope.rows(),
        };
        Placing {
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
        surveyed: &SurveyedFoot,
        climb: Lanes<S>,
        &Support { has_ground, height, height_to_come, .. }: &Support<S>,
        bodies: &Bodies<S>,
        tick: &Tick,
    ) -> Spring<S> {
        let former = Spring::load(simd, &self.height).rebased(bodies.rise.only(has_ground) - climb);
        let wanted = Flags::load(simd, &surveyed.is_swinging)
            .choose(height.at_least(height_to_come), height);
        let lead = bodies.leg_length.times(LONGEST_LEAD) + bodies.speed.times(LEAD_SECONDS);
        let lowest = height - bodies.leg_length.times(LONGEST_LAG);
        former
            .towards(wanted.at_most(former.value + lead), tick.foot)
            .at_least(has_ground.choose(lowest, lowest.constant(f32::NEG_INFINITY)))
            .starting_at(wanted, bodies.is_fresh)
    }
}
