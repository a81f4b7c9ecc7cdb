//! Lowering and pitching a body to suit its feet.

use fearless_simd::Simd;

use super::footing::Body;
use super::placing::FootAdjustment;
use super::settle::{Bodies, LONGEST_LAG};
use super::spring::Spring;
use super::support::{GroundContact, STEEPEST};
use super::survey::PitchInput;
use super::{FootCounts, ProbePass, Tick};
use crate::character::MAX_LEGS;
use crate::pose::kernel::{Lanes, Vectors};
use crate::pose::solve::Quat;
use crate::support::math::Real;

/// What a batch's settled feet ask of its bodies.
pub(super) struct HipConstraints<S: Simd> {
    simd: S,
    counts: FootCounts,
    /// How many feet have ground.
    grounded: Lanes<S>,
    /// The sum over those of what their slopes make of the placement's move.
    climb: Lanes<S>,
    feet: [HipConstraint<S>; MAX_LEGS],
}

#[derive(Clone, Copy)]
struct HipConstraint<S: Simd> {
    height: Lanes<S>,
    /// The height that the hips follow, if it is the lowest.
    floor: Lanes<S>,
    raise: Lanes<S>,
    /// How far pitching moves the top of the leg.
    swing: Vectors<S>,
}

impl<S: Simd> HipConstraints<S> {
    #[inline(always)]
    pub fn new(simd: S, counts: FootCounts) -> Self {
        let zero = Lanes::splat(simd, 0.0);
        let none = HipConstraint {
            height: zero,
            floor: zero,
            raise: zero,
            swing: Vectors::constant(zero, [0.0; 3]),
        };
        Self { simd, counts, grounded: zero, climb: zero, feet: [none; MAX_LEGS] }
    }

    #[inline(always)]
    pub fn set(
        &mut self,
        foot: usize,
        &FootAdjustment { height, raise, .. }: &FootAdjustment<S>,
        ground: &GroundContact<S>,
        bodies: &Bodies<S>,
    ) {
        let has_ground = ground.has_ground & self.counts.have(self.simd, foot);
        self.grounded = self.grounded + has_ground.number();
        self.climb = self.climb + ground.slope.dot(bodies.moved).or_zero(has_ground);
        // Going down, the hips must be on their way before the foot is.
        let floor = height.min(ground.height_to_come);
        self.feet[foot] = HipConstraint { height, floor, raise, ..self.feet[foot] };
    }
}

impl Body {
    /// The unit turn that lays each body along the ground under its feet.
    #[inline(always)]
    pub fn pitch<S: Simd>(
        &mut self,
        simd: S,
        trunk: &PitchInput,
        constraints: &mut HipConstraints<S>,
        bodies: &Bodies<S>,
        tick: &Tick,
    ) -> Quat<Lanes<S>> {
        let (counts, one) = (constraints.counts, Lanes::splat(simd, 1.0));
        let feet = &mut constraints.feet[..counts.most()];
        let mut cursor = one.zero();
        for (number, foot) in feet.iter().enumerate() {
            let share = foot.height * Lanes::load(simd, &trunk.leverages[number]);
            cursor = cursor + share.or_zero(counts.have(simd, number));
        }
        let wanted = cursor.clamp(-STEEPEST, STEEPEST);
        let slope = Spring::load(simd, &self.slope)
            .towards(wanted, tick.pitch)
            .starting_at(wanted, bodies.is_fresh);
        self.slope = slope.rows();

        let axis = Vectors::load(simd, &trunk.axis) * slope.value;
        let pitch = Quat { axis, w: one + (one + slope.value * slope.value).sqrt() }.unit();
        for (foot, to_root) in feet.iter_mut().zip(&trunk.to_roots) {
            let to_root = Vectors::load(simd, to_root);
            foot.swing = (pitch.rotate(to_root) - to_root).or_zero(counts.have(simd, 2));
        }
        pitch
    }

    /// The hips' height once every foot is in reach, and its rate. They are not finite if anything
    /// that went into them was not.
    #[inline(always)]
    pub fn lower_hips<S: Simd>(
        &mut self,
        simd: S,
        survey: &ProbePass,
        constraints: &HipConstraints<S>,
        bodies: &Bodies<S>,
        tick: &Tick,
    ) -> (Lanes<S>, Lanes<S>) {
        let (up, unlimited) = (bodies.up, Lanes::splat(simd, f32::INFINITY));
        let (mut lowest, mut highest_in_reach, mut poison) =
            (unlimited, unlimited, unlimited.zero());
        for (number, constraint) in constraints.feet[..constraints.counts.most()].iter().enumerate()
        {
            let (foot, exists) = (&survey.feet[number], constraints.counts.have(simd, number));
            let to_root = Vectors::load(simd, &foot.to_root) + constraint.swing;
            let aside = to_root.reject_from(up);
            let depth_squared = Lanes::load(simd, &foot.reach_squared) - aside.dot(aside);
            let in_reach =
                constraint.raise + depth_squared.max(up.x.zero()).sqrt() - to_root.dot(up);
            let floor = constraint.floor - constraint.swing.dot(up);
            lowest = exists.select(floor.min(lowest), lowest);
            highest_in_reach = exists.select(in_reach.min(highest_in_reach), highest_in_reach);
            // A comparison would hide it.
            poison = poison + in_reach.times(0.0).or_zero(exists);
        }
        let climb = constraints.climb.safe_div(constraints.grounded);
        let hips = Spring::load(simd, &self.hips)
            .rebased(bodies.rise.or_zero(constraints.grounded.gt(0.0)) - climb)
            .towards(lowest, tick.hips)
            .starting_at(lowest, bodies.is_fresh)
            .max(lowest - bodies.leg_length.times(LONGEST_LAG));
        self.hips = hips.rows();
        (
            hips.value.min(highest_in_reach).max(-bodies.leg_length) + poison,
            hips.rate + climb.times(tick.per_second),
        )
    }
}
