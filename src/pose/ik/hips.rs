//! Lowering and pitching a body to suit its feet.

use fearless_simd::Simd;

use super::footing::Body;
use super::placing::Placing;
use super::settle::{Bodies, LONGEST_LAG};
use super::spring::Spring;
use super::support::{STEEPEST, Support};
use super::survey::Trunk;
use super::{FootCounts, Survey, Tick};
use crate::character::MOST_LEGS;
use crate::pose::kernel::{Lanes, Vectors};
use crate::pose::solve::Quat;
use crate::support::math::Real;

/// What a batch's settled feet ask of its bodies.
pub(super) struct Needs<S: Simd> {
    simd: S,
    counts: FootCounts,
    /// How many feet have ground.
    grounded: Lanes<S>,
    /// The sum over those of what their slopes make of the placement's move.
    climb: Lanes<S>,
    feet: [Need<S>; MOST_LEGS],
}

#[derive(Clone, Copy)]
struct Need<S: Simd> {
    height: Lanes<S>,
    /// The height that the hips follow, if it is the lowest.
    floor: Lanes<S>,
    raise: Lanes<S>,
    /// How far pitching moves the top of the leg.
    swing: Vectors<S>,
}

impl<S: Simd> Needs<S> {
    #[inline(always)]
    pub fn new(simd: S, counts: FootCounts) -> Self {
        let zero = Lanes::splat(simd, 0.0);
        let none = Need {
            height: zero,
            floor: zero,
            raise: zero,
            swing: Vectors::constant(zero, [0.0; 3]),
        };
        Self { simd, counts, grounded: zero, climb: zero, feet: [none; MOST_LEGS] }
    }

    #[inline(always)]
    pub fn set(
        &mut self,
        foot: usize,
        &Placing { height, raise, .. }: &Placing<S>,
        support: &Support<S>,
        bodies: &Bodies<S>,
    ) {
        let has_ground = support.has_ground & self.counts.have(self.simd, foot);
        self.grounded = self.grounded + has_ground.number();
        self.climb = self.climb + support.slope.dot(bodies.moved).only(has_ground);
        // Going down, the hips must be on their way before the foot is.
        let floor = height.at_most(support.height_to_come);
        self.feet[foot] = Need { height, floor, raise, ..self.feet[foot] };
    }
}

impl Body {
    /// The unit turn that lays each body along the ground under its feet.
    #[inline(always)]
    pub fn pitch<S: Simd>(
        &mut self,
        simd: S,
        trunk: &Trunk,
        needs: &mut Needs<S>,
        bodies: &Bodies<S>,
        tick: &Tick,
    ) -> Quat<Lanes<S>> {
        let (counts, one) = (needs.counts, Lanes::splat(simd, 1.0));
        let feet = &mut needs.feet[..counts.most()];
        let mut moment = one.zero();
        for (number, foot) in feet.iter().enumerate() {
            let share = foot.height * Lanes::load(simd, &trunk.leverages[number]);
            moment = moment + share.only(counts.have(simd, number));
        }
        let wanted = moment.within(-STEEPEST, STEEPEST);
        let slope = Spring::load(simd, &self.slope)
            .towards(wanted, tick.pitch)
            .starting_at(wanted, bodies.is_fresh);
        self.slope = slope.rows();

        let axis = Vectors::load(simd, &trunk.axis) * slope.value;
        let pitch = Quat { axis, w: one + (one + slope.value * slope.value).root() }.unit();
        for (foot, to_root) in feet.iter_mut().zip(&trunk.to_roots) {
            let to_root = Vectors::load(simd, to_root);
            foot.swing = (pitch.rotate(to_root) - to_root).only(counts.have(simd, 2));
        }
        pitch
    }

    /// The hips' height once every foot is in reach, and its rate. They are not finite if anything
    /// that went into them was not.
    #[inline(always)]
    pub fn lower_hips<S: Simd>(
        &mut self,
        simd: S,
        survey: &Survey,
        needs: &Needs<S>,
        bodies: &Bodies<S>,
        tick: &Tick,
    ) -> (Lanes<S>, Lanes<S>) {
        let (up, unlimited) = (bodies.up, Lanes::splat(simd, f32::INFINITY));
        let (mut lowest, mut highest_in_reach, mut poison) =
            (unlimited, unlimited, unlimited.zero());
        for (number, need) in needs.feet[..needs.counts.most()].iter().enumerate() {
            let (foot, exists) = (&survey.feet[number], needs.counts.have(simd, number));
            let to_root = Vectors::load(simd, &foot.to_root) + need.swing;
            let aside = to_root.across(up);
            let depth_squared = Lanes::load(simd, &foot.reach_squared) - aside.dot(aside);
            let in_reach =
                need.raise + depth_squared.at_least(up.x.zero()).root() - to_root.dot(up);
            let floor = need.floor - need.swing.dot(up);
            lowest = exists.choose(floor.at_most(lowest), lowest);
            highest_in_reach = exists.choose(in_reach.at_most(highest_in_reach), highest_in_reach);
            // A comparison would hide it.
            poison = poison + in_reach.times(0.0).only(exists);
        }
        let climb = needs.climb.over(needs.grounded);
        let hips = Spring::load(simd, &self.hips)
            .rebased(bodies.rise.only(needs.grounded.is_over(0.0)) - climb)
            .towards(lowest, tick.hips)
            .starting_at(lowest, bodies.is_fresh)
            .at_least(lowest - bodies.leg_length.times(LONGEST_LAG));
        self.hips = hips.rows();
        (
            hips.value.at_most(highest_in_reach).at_least(-bodies.leg_length) + poison,
            hips.rate + climb.times(tick.per_second),
        )
    }
}
