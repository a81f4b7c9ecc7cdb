//! The second pass of foot IK: settling a batch's feet and hips on the ground that the probes found.

use fearless_simd::Simd;

use super::climb::STEEP_SLOPE;
use super::probe::FootProbes;
use super::probe_pass::{FootCounts, PitchInput, ProbePass, ProbedFoot};
use super::scan::MIN_RISER;
use super::state::{Body, Foot, FootIkState, Spring, Tick};
use crate::character::MAX_LEGS;
use crate::pose::ik::{BatchOffsets, can_pitch};
use crate::pose::kernel::{BATCH, Float4, LaneMask, Lanes, Vectors, each, gather};
use crate::pose::solve::Quat;
use crate::support::math::Real;

/// How far a foot or the hips may lag under rising ground, in leg lengths.
const MAX_LAG: f32 = 0.22;

/// The next batch is prefetched in this many parts, two for each foot of a biped.
pub(super) const PREFETCH_PARTS: usize = 4;
/// Feet and bodies tilt no further than this slope, which is 40°.
const MAX_SLOPE: f32 = 0.84;
/// In leg lengths from the placement: how far off the ground under a foot can be, and the ground
/// that a runner's foot is coming to.
pub(super) const MAX_GROUND_DISTANCE: f32 = 1.0;
const MAX_FUTURE_DISTANCE: f32 = 2.0;
/// The highest upcoming step that a foot is lifted for, in leg lengths.
const MAX_FUTURE_STEP: f32 = 0.6;
/// A foot's target leads it by at most `MAX_LEAD` leg lengths, plus the distance that the body goes
/// in `LEAD_SECONDS`. Otherwise its knee would snap.
const MAX_LEAD: f32 = 0.12;
const LEAD_SECONDS: f32 = 0.08;

/// A batch, with the host's answers.
pub(super) struct ProbeResults<'a> {
    pub counts: FootCounts,
    pub pass: &'a ProbePass,
    pub probes: &'a [FootProbes],
}

/// What the pass found of a batch's placements.
struct Bodies<S: Simd> {
    pub up: Vectors<S>,
    /// The origin's coordinate along `up`, in two parts.
    pub altitude: [Lanes<S>; 2],
    pub leg_length: Lanes<S>,
    pub is_reset: LaneMask<S>,
    pub moved: Vectors<S>,
    pub rise: Lanes<S>,
    pub speed: Lanes<S>,
}

impl FootIkState {
    /// Takes the host's answers, and says how each pose is to be corrected.
    #[inline(always)]
    pub fn settle<S: Simd>(
        &mut self,
        simd: S,
        ProbeResults { counts, pass, probes }: ProbeResults<'_>,
        tick: &Tick,
        offsets: &mut BatchOffsets,
        prefetch: impl Fn(usize),
    ) {
        let (bodies, zero) = (Bodies::load(simd, pass, tick), Lanes::splat(simd, 0.0));
        // How far each placement rose in the tick, and then the factor that makes a change a rate.
        let mut steps = [Float4::default(); BATCH];
        let per_second = Lanes::splat(simd, tick.per_second).or_zero(!bodies.is_reset);
        (bodies.up * bodies.rise).scatter(per_second, |lane, it| steps[lane] = it);
        let unanswered = FootProbes::default();
        let mut constraints = HipConstraints::new(simd, counts);
        let mut is_uneven = LaneMask::splat(simd, false);
        for number in 0..counts.max() {
            let (probed, probe_indices) = (&pass.feet[number], counts.probe_indices(number));
            let probes = each!(lane in 0..BATCH => match probe_indices[lane] {
                Some(index) => &probes[index],
                None => &unanswered,
            });
            prefetch(2 * number % PREFETCH_PARTS);
            let ground = GroundContact::under(simd, probes, probed, &bodies);
            prefetch(2 * number % PREFETCH_PARTS + 1);
            let adjustment = self.feet[number].follow(simd, probed, &ground, &bodies, tick);
            constraints.set(number, &adjustment, &ground, &bodies);
            is_uneven = is_uneven | ground.is_uneven;

            let (offsets, Quat { axis, w }) = (&mut offsets.feet[number], adjustment.tilt);
            adjustment.shift.scatter(zero, |lane, it| offsets[lane].shift.move_to(it, steps[lane]));
            adjustment.rate.scatter(zero, |lane, it| offsets[lane].shift.rate = it);
            axis.scatter(w, |lane, it| offsets[lane].tilt = it);
        }

        if let Some(trunk) = pass.trunk.as_deref().filter(|_| can_pitch(counts.max())) {
            let Quat { axis, w } = self.body.pitch(simd, trunk, &mut constraints, &bodies, tick);
            axis.scatter(w, |lane, it| offsets.pitches[lane] = it);
        }
        let (height, rate) = self.body.lower_hips(simd, pass, &constraints, &bodies, tick);

        // A placement can be too large for `f32`, and must not spoil the ticks after it.
        let is_settled = (height + rate).is_finite() & counts.have(simd, 0);
        self.body.is_settled = is_settled.row();
        self.body.origin = pass.origin;
        self.body.is_uneven = (is_uneven & !counts.have(simd, 2)).row();
        (bodies.up * height)
            .scatter(is_settled.number(), |lane, it| offsets.hips[lane].move_to(it, steps[lane]));
        (bodies.up * rate).scatter(zero, |lane, it| offsets.hips[lane].rate = it);
        for lane in (!is_settled).lanes() {
            self.reset(lane, offsets);
        }
    }
}

impl<S: Simd> Bodies<S> {
    #[inline(always)]
    fn load(simd: S, pass: &ProbePass, tick: &Tick) -> Self {
        let (up, leg_length) = (Vectors::load(simd, &pass.up), Lanes::load(simd, &pass.leg_length));
        let moved = Vectors::load(simd, &pass.moved);
        Self {
            up,
            altitude: each!(i in 0..2 => Vectors::load(simd, &pass.origin[i]).dot(up)),
            leg_length,
            is_reset: LaneMask::load(simd, &pass.is_reset),
            rise: moved.dot(up),
            moved,
            speed: moved.length().times(tick.per_second),
        }
    }
}

/// Heights are as they would be under the ankle. They and the slope are zero with no ground.
struct GroundContact<S: Simd> {
    /// The heel or the toes have ground.
    pub has_ground: LaneMask<S>,
    /// Where the ankle was probed, in the world.
    pub position: Vectors<S>,
    pub height: Lanes<S>,
    /// On an even slope, or with no ground where the toes are about to be, it is the same.
    pub future_height: Lanes<S>,
    /// There is a step ahead, or a steep slope here.
    pub is_uneven: LaneMask<S>,
    pub slope: Vectors<S>,
}

/// The answer to one probe.
struct Ground<S: Simd> {
    is_found: LaneMask<S>,
    position: Vectors<S>,
    height: Lanes<S>,
    normal: Vectors<S>,
}

impl<S: Simd> GroundContact<S> {
    #[inline(always)]
    pub fn under(
        simd: S,
        probes: [&FootProbes; BATCH],
        probed: &ProbedFoot,
        bodies: &Bodies<S>,
    ) -> Self {
        let (heel_lift, is_scouting) =
            (Lanes::load(simd, &probed.heel_lift), LaneMask::load(simd, &probed.is_scouting));
        let sign = bodies.up.x + bodies.up.y + bodies.up.z;
        let [heel, toes, future] = each!(i in 0..3 => {
            let (position, _) = gather!(simd, |lane| probes[lane][i].query);
            let (normal, coordinate) = gather!(simd, |lane| probes[lane][i].ground);
            let height = coordinate * sign - bodies.altitude[0] - bodies.altitude[1];
            let furthest = bodies.leg_length.times([MAX_GROUND_DISTANCE, MAX_GROUND_DISTANCE, MAX_FUTURE_DISTANCE][i]);
            let is_found = normal.dot(bodies.up).gt(0.0) & height.abs().le(furthest);
            Ground { is_found, position, height, normal }
        });
        let has_ground = heel.is_found | toes.is_found;
        let slope = slope(heel.is_found.select_vector(heel.normal, toes.normal), bodies.up);
        let [by_toes, future_height] = each!(i in 0..2 => {
            let ground = [&toes, &future][i];
            ground.height - slope.dot(ground.position - heel.position)
        });

        // Toes on a higher step bear the foot. Those over a lower one sink as the heel comes up.
        let by_both = by_toes.max(heel.height - heel_lift);
        let height = toes.is_found.select(heel.is_found.select(by_both, by_toes), heel.height);
        let limit = bodies.leg_length.times(MAX_FUTURE_STEP);
        let limited = future_height.min(limit + height.max(limit.zero())).max(-limit);
        // Rolling ground changes more over the length of a step.
        let riser = bodies.leg_length.times(MIN_RISER);
        let is_a_step = is_scouting.select(riser + riser, riser).le((future_height - height).abs());
        Self {
            has_ground,
            position: heel.position,
            height: height.or_zero(has_ground),
            future_height: (future.is_found & !is_scouting)
                .select(limited, height)
                .or_zero(has_ground),
            is_uneven: has_ground
                & (future.is_found & is_a_step | slope.dot(slope).gt(STEEP_SLOPE * STEEP_SLOPE)),
            slope: slope.or_zero(has_ground),
        }
    }
}

/// Uphill, and as long as the tangent of the ground's angle. The normal may have any length.
#[inline(always)]
fn slope<S: Simd>(normal: Vectors<S>, up: Vectors<S>) -> Vectors<S> {
    let (lean, upright) = (normal.reject_from(up), normal.dot(up));
    let largest = lean.x.abs().max(lean.y.abs()).max(lean.z.abs());
    let divisor = -upright.max(largest.times(0.1));
    let uphill = Vectors { x: lean.x / divisor, y: lean.y / divisor, z: lean.z / divisor };
    uphill.clamp_length_max(upright.constant(MAX_SLOPE))
}

/// How a settled foot differs from its animation.
struct FootAdjustment<S: Simd> {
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
    fn follow<S: Simd>(
        &mut self,
        simd: S,
        probed: &ProbedFoot,
        ground: &GroundContact<S>,
        bodies: &Bodies<S>,
        tick: &Tick,
    ) -> FootAdjustment<S> {
        let &Bodies { up, is_reset, leg_length, .. } = bodies;
        let former_slope = Vectors::load(simd, &self.slope);
        // A spring would lag an even slope, so it is left only what the slope does not account for.
        let climb = former_slope
            .dot(ground.position - Vectors::load(simd, &self.position))
            .or_zero(ground.has_ground & !is_reset);
        let height = self.height_over(simd, probed, climb, ground, bodies, tick);
        let tilted = former_slope
            .add_scaled(ground.slope - former_slope, leg_length.constant(tick.settling));
        let slope = is_reset.select_vector(ground.slope, tilted).flushed();

        // A fast walk has some of a run in it, whose flight would hold a planted foot off the floor.
        let is_planted = ground.has_ground & !LaneMask::load(simd, &probed.is_swinging);
        let hover = Lanes::load(simd, &probed.hover);
        let former_press = Lanes::load(simd, &self.press);
        let press = former_press + (hover.or_zero(is_planted) - former_press).times(tick.settling);
        let press = is_reset.select(hover.or_zero(is_planted), press.min(hover)).flushed();

        // On a slope, the ankle of a flat foot is further above the ground under it.
        let one = leg_length.constant(1.0);
        let secant = (one + slope.dot(slope)).sqrt();
        let raise = height.value - press
            + Lanes::load(simd, &probed.ankle_height) * (secant - one)
            + probed.lock.lift(simd) * leg_length;
        let shift = Vectors::load(simd, &probed.shift);
        let rate = ((shift - Vectors::load(simd, &self.shift)) * one.times(tick.per_second))
            .or_zero(!is_reset);

        *self = Self {
            // A foot that was reset was locked before its ground was known.
            lock: probed.lock.released_unless(simd, ground.has_ground | !is_reset),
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
        &GroundContact { has_ground, height, future_height, .. }: &GroundContact<S>,
        bodies: &Bodies<S>,
        tick: &Tick,
    ) -> Spring<S> {
        let former =
            Spring::load(simd, &self.height).rebased(bodies.rise.or_zero(has_ground) - climb);
        let wanted =
            LaneMask::load(simd, &probed.is_swinging).select(height.max(future_height), height);
        let lead = bodies.leg_length.times(MAX_LEAD) + bodies.speed.times(LEAD_SECONDS);
        let lowest = height - bodies.leg_length.times(MAX_LAG);
        former
            .towards(wanted.min(former.value + lead), tick.foot)
            .with_min(has_ground.select(lowest, lowest.constant(f32::NEG_INFINITY)))
            .starting_at(wanted, bodies.is_reset)
    }
}

/// What a batch's settled feet ask of its bodies.
struct HipConstraints<S: Simd> {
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
        let swing = Vectors::constant(zero, [0.0; 3]);
        let none = HipConstraint { height: zero, floor: zero, raise: zero, swing };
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
        let floor = height.min(ground.future_height);
        self.feet[foot] = HipConstraint { height, floor, raise, ..self.feet[foot] };
    }
}

impl Body {
    /// The unit turn that lays each body along the ground under its feet.
    #[inline(always)]
    fn pitch<S: Simd>(
        &mut self,
        simd: S,
        trunk: &PitchInput,
        constraints: &mut HipConstraints<S>,
        bodies: &Bodies<S>,
        tick: &Tick,
    ) -> Quat<Lanes<S>> {
        let (counts, one) = (constraints.counts, Lanes::splat(simd, 1.0));
        let feet = &mut constraints.feet[..counts.max()];
        let mut fitted_slope = one.zero();
        for (number, foot) in feet.iter().enumerate() {
            let term = foot.height * Lanes::load(simd, &trunk.leverages[number]);
            fitted_slope = fitted_slope + term.or_zero(counts.have(simd, number));
        }
        let wanted = fitted_slope.clamp(-MAX_SLOPE, MAX_SLOPE);
        let slope = Spring::load(simd, &self.slope)
            .towards(wanted, tick.pitch)
            .starting_at(wanted, bodies.is_reset);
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
    fn lower_hips<S: Simd>(
        &mut self,
        simd: S,
        pass: &ProbePass,
        constraints: &HipConstraints<S>,
        bodies: &Bodies<S>,
        tick: &Tick,
    ) -> (Lanes<S>, Lanes<S>) {
        let (up, unlimited) = (bodies.up, Lanes::splat(simd, f32::INFINITY));
        let (mut lowest, mut highest_in_reach, mut poison) =
            (unlimited, unlimited, unlimited.zero());
        let HipConstraints { counts, feet, .. } = constraints;
        for (number, constraint) in feet[..counts.max()].iter().enumerate() {
            let (foot, exists) = (&pass.feet[number], counts.have(simd, number));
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
            .starting_at(lowest, bodies.is_reset)
            .with_min(lowest - bodies.leg_length.times(MAX_LAG));
        self.hips = hips.rows();
        let height = hips.value.min(highest_in_reach).max(-bodies.leg_length) + poison;
        (height, hips.rate + climb.times(tick.per_second))
    }
}
