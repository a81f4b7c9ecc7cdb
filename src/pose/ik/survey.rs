//! The first half of a tick: where a batch's feet are, and what to ask of the host.
//!
//! Vectors are from the placement's origin, along the world's axes.

use bytemuck::{Zeroable, cast_ref};
use fearless_simd::Simd;

use super::lock::{AnimatedFoot, BodyMotion, Lock};
use super::per_foot::PerFoot;
use super::sample::FootSamples;
use super::{BatchInput, FootIkState, FootProbes, Probe, Tick};
use crate::character::MAX_LEGS;
use crate::pose::kernel::{LaneMask, Lanes, Row, Vectors, each, gather};
use crate::pose::solve::{Matrix, Vector};
use crate::support::math::Real;

/// After a move of so many legs, or a rise or a fall of so many, feet start afresh.
const TELEPORT: f32 = 3.0;
const ANOTHER_FLOOR: f32 = 1.0;

/// The hips drop so that no leg need reach further than this share of its length.
const STRAIGHTEST: f32 = 0.96;

#[derive(Default)]
#[repr(C, align(32))]
pub(crate) struct ProbePass {
    pub(super) origin: [[Row; 3]; 2],
    /// Along one of the world's axes, or against it.
    pub(super) up: [Row; 3],
    pub(super) is_fresh: Row,
    /// How far the placement has gone since the last tick.
    pub(super) moved: [Row; 3],
    pub(super) leg_length: Row,
    pub(super) feet: PerFoot<ProbedFoot>,
    /// It is there once the batch has had a body that pitches.
    pub(super) trunk: Option<Box<PitchInput>>,
}

#[derive(Zeroable)]
#[repr(align(32))]
pub(super) struct ProbedFoot {
    pub lock: Lock,
    /// What its lock moves it by, less its sag.
    pub shift: [Row; 3],
    /// From the ankle, where its lock has it, to the top of the leg.
    pub to_root: [Row; 3],
    /// As in [`FootSamples`], but in the world's units.
    pub heel_lift: Row,
    pub hover: Row,
    /// The animation or a step is carrying it to somewhere else.
    pub is_swinging: Row,
    pub ankle_height: Row,
    /// The square of how far the leg may reach.
    pub reach_squared: Row,
}

/// What it takes to pitch a body.
#[derive(Default)]
pub(super) struct PitchInput {
    /// The unit axis that raises its front.
    pub axis: [Row; 3],
    /// From the hips to the top of each leg.
    pub to_roots: [[Row; 3]; MAX_LEGS],
    /// What a unit of height under each foot adds to its slope.
    pub leverages: [Row; MAX_LEGS],
}

/// A batch's placements, and what follows from them.
struct Placements<S: Simd> {
    placement: Matrix<Lanes<S>>,
    up: Vectors<S>,
    scale: Lanes<S>,
    has_locks: LaneMask<S>,
    progress: BodyMotion<S>,
}

impl ProbePass {
    #[inline(always)]
    pub fn make<S: Simd>(
        &mut self,
        simd: S,
        input: &BatchInput<'_>,
        footing: &FootIkState,
        tick: &Tick,
        probes: &mut [FootProbes],
    ) {
        let mut bodies = self.find_placements(simd, input, footing, tick);
        let max_feet = input.counts.most();
        self.feet.fit(max_feet);
        for number in 0..max_feet {
            let exists = input.counts.have(simd, number);
            let is_stepping = footing.feet[number].lock.is_stepping(simd);
            bodies.progress.another_is_stepping =
                bodies.progress.another_is_stepping | exists & is_stepping;
        }
        for number in 0..max_feet {
            self.find_foot(simd, number, input, footing, &mut bodies, probes);
        }
        if super::can_pitch(max_feet) {
            self.trunk.get_or_insert_default().find(simd, input, &bodies);
        }
    }

    #[inline(always)]
    fn find_placements<S: Simd>(
        &mut self,
        simd: S,
        input: &BatchInput<'_>,
        footing: &FootIkState,
        tick: &Tick,
    ) -> Placements<S> {
        let placement = Matrix::gather(simd, &input.placements);
        let (origin, (leftover, has_locks)) =
            (placement.origin, gather!(simd, |lane| input.leftovers[lane]));
        let (own_up, own_leg_length) = gather!(simd, |lane| input.metrics[lane].up_and_leg_length);
        let standing = placement.vector(own_up);
        let (up, scale) = (nearest_axis(standing), standing.length());
        let leg_length = own_leg_length * scale;

        let [former, former_leftover] =
            each!(i in 0..2 => Vectors::load(simd, &footing.body.origin[i]));
        let moved = (origin - former) + (leftover - former_leftover);
        let goes_on = LaneMask::load(simd, &footing.body.is_settled)
            & LaneMask::splat(simd, !tick.is_a_jump)
            & moved.length().le(leg_length.times(TELEPORT))
            & moved.dot(up).abs().le(leg_length.times(ANOTHER_FLOOR));

        self.origin = [origin.rows(), leftover.rows()];
        self.up = up.rows();
        self.is_fresh = (!goes_on).row();
        self.moved = moved.or_zero(goes_on).rows();
        self.leg_length = leg_length.row();
        let progress = BodyMotion {
            seconds: tick.seconds,
            is_fresh: !goes_on,
            moved: moved.reject_from(up),
            leg_length,
            another_is_stepping: LaneMask::splat(simd, false),
        };
        Placements { placement, up, scale, has_locks: has_locks.gt(0.0), progress }
    }

    #[inline(always)]
    fn find_foot<S: Simd>(
        &mut self,
        simd: S,
        number: usize,
        input: &BatchInput<'_>,
        footing: &FootIkState,
        bodies: &mut Placements<S>,
        probes: &mut [FootProbes],
    ) {
        let Placements { placement, up, scale, has_locks, ref mut progress } = *bodies;
        let (sample, former) =
            (FootSamples::gather(simd, &input.samples, number), &footing.feet[number]);
        let (ankle, toes) = (placement.vector(sample.ankle), placement.vector(sample.toes));
        let can_lock = has_locks & (progress.is_fresh | LaneMask::load(simd, &former.has_ground));
        let (Vector { x: length, y: ankle_height, .. }, _) =
            gather!(simd, |lane| input.metrics[lane].measures[number]);
        let (leg, reach) =
            (placement.vector(sample.root) - ankle, (length * scale).times(STRAIGHTEST));
        let reach_squared = leg.dot(leg).max(reach * reach);
        let animated = AnimatedFoot {
            ankle: ankle.reject_from(up),
            toes: toes.reject_from(up),
            leg,
            reach_squared,
            is_down: can_lock & sample.is_down,
            is_on_toes: sample.is_on_toes,
        };
        let (lock, offset) = former.lock.after(simd, &animated, progress);
        let (exists, is_stepping) = (input.counts.have(simd, number), lock.is_stepping(simd));
        progress.another_is_stepping = progress.another_is_stepping | exists & is_stepping;

        let (blend_error, _) = gather!(simd, |lane| input.blend_errors[lane][number]);
        self.feet[number] = ProbedFoot {
            lock,
            shift: (offset - placement.vector(blend_error)).rows(),
            to_root: (leg - offset).rows(),
            heel_lift: (sample.heel_lift * progress.leg_length).row(),
            hover: (sample.hover * progress.leg_length).row(),
            is_swinging: (!sample.is_down | is_stepping).row(),
            ankle_height: (ankle_height * scale).row(),
            reach_squared: reach_squared.row(),
        };

        // By the time that the toes get there, a lock has let go.
        let points = [ankle + offset, toes + offset, placement.vector(sample.toes_to_come)];
        let instances = Lanes::load(simd, cast_ref(&input.instances));
        let places = input.counts.places(number);
        each!(i in 0..3 => (placement.origin + points[i]).scatter(instances, #[inline(always)] |lane, question| {
            if let Some(place) = places[lane] {
                probes[place][i] = Probe::new(question);
            }
        }));
    }
}

impl PitchInput {
    #[inline(always)]
    fn find<S: Simd>(&mut self, simd: S, input: &BatchInput<'_>, bodies: &Placements<S>) {
        let (forward, _) = gather!(simd, |lane| input.metrics[lane].forward);
        let (pivot, _) = gather!(simd, |lane| input.metrics[lane].pivot);
        self.axis = bodies.placement.vector(forward).cross(bodies.up).unit().rows();
        for number in 0..input.counts.most() {
            let root = FootSamples::gather(simd, &input.samples, number).root;
            let (Vector { z: leverage, .. }, _) =
                gather!(simd, |lane| input.metrics[lane].measures[number]);
            self.to_roots[number] = bodies.placement.vector(root - pivot).rows();
            self.leverages[number] = leverage.safe_div(bodies.scale).row();
        }
    }
}

/// Whichever of the six directions along the world's axes a vector is nearest to.
#[inline(always)]
fn nearest_axis<S: Simd>(vector: Vectors<S>) -> Vectors<S> {
    let [x, y, z] = [vector.x.abs(), vector.y.abs(), vector.z.abs()];
    let is_x = y.le(x) & z.le(x);
    let is_y = !is_x & z.le(y);
    let [sign_x, sign_y, sign_z] = each!(i in 0..3 => {
        let part = [vector.x, vector.y, vector.z][i];
        part.lt(0.0).select(part.constant(-1.0), part.constant(1.0))
    });
    Vector { x: sign_x.or_zero(is_x), y: sign_y.or_zero(is_y), z: sign_z.or_zero(!is_x & !is_y) }
}
