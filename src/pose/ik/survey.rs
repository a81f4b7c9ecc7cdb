//! The first half of a tick: where a batch's feet are, and what to ask of the host.
//!
//! Vectors are from the placement's origin, along the world's axes.

use bytemuck::{Zeroable, cast_ref};
use fearless_simd::Simd;

use super::lock::{Lock, Progress, Tread};
use super::per_foot::PerFoot;
use super::sample::FootSamples;
use super::{FootProbes, Footing, Probe, Subjects, Tick};
use crate::character::MOST_LEGS;
use crate::pose::kernel::{Flags, Lanes, Row, Vectors, each, gather};
use crate::pose::solve::{Matrix, Vector};
use crate::support::math::Real;

/// After a move of so many legs, or a rise or a fall of so many, feet start afresh.
const TELEPORT: f32 = 3.0;
const ANOTHER_FLOOR: f32 = 1.0;

/// The hips drop so that no leg need reach further than this share of its length.
const STRAIGHTEST: f32 = 0.96;

#[derive(Default)]
#[repr(C, align(32))]
pub(crate) struct Survey {
    pub(super) origin: [[Row; 3]; 2],
    /// Along one of the world's axes, or against it.
    pub(super) up: [Row; 3],
    pub(super) is_fresh: Row,
    /// How far the placement has gone since the last tick.
    pub(super) moved: [Row; 3],
    pub(super) leg_length: Row,
    pub(super) feet: PerFoot<SurveyedFoot>,
    /// It is there once the batch has had a body that pitches.
    pub(super) trunk: Option<Box<Trunk>>,
}

#[derive(Zeroable)]
#[repr(align(32))]
pub(super) struct SurveyedFoot {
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
pub(super) struct Trunk {
    /// The unit axis that raises its front.
    pub axis: [Row; 3],
    /// From the hips to the top of each leg.
    pub to_roots: [[Row; 3]; MOST_LEGS],
    /// What a unit of height under each foot adds to its slope.
    pub leverages: [Row; MOST_LEGS],
}

/// A batch's placements, and what follows from them.
struct Placements<S: Simd> {
    placement: Matrix<Lanes<S>>,
    up: Vectors<S>,
    scale: Lanes<S>,
    has_locks: Flags<S>,
    progress: Progress<S>,
}

impl Survey {
    #[inline(always)]
    pub fn make<S: Simd>(
        &mut self,
        simd: S,
        subjects: &Subjects<'_>,
        footing: &Footing,
        tick: &Tick,
        probes: &mut [FootProbes],
    ) {
        let mut bodies = self.find_placements(simd, subjects, footing, tick);
        let most_feet = subjects.counts.most();
        self.feet.fit(most_feet);
        for number in 0..most_feet {
            let exists = subjects.counts.have(simd, number);
            let is_stepping = footing.feet[number].lock.is_stepping(simd);
            bodies.progress.another_is_stepping =
                bodies.progress.another_is_stepping | exists & is_stepping;
        }
        for number in 0..most_feet {
            self.find_foot(simd, number, subjects, footing, &mut bodies, probes);
        }
        if super::can_pitch(most_feet) {
            self.trunk.get_or_insert_default().find(simd, subjects, &bodies);
        }
    }

    #[inline(always)]
    fn find_placements<S: Simd>(
        &mut self,
        simd: S,
        subjects: &Subjects<'_>,
        footing: &Footing,
        tick: &Tick,
    ) -> Placements<S> {
        let placement = Matrix::gather(simd, &subjects.placements);
        let (origin, (leftover, has_locks)) =
            (placement.origin, gather!(simd, |lane| subjects.leftovers[lane]));
        let (own_up, own_leg_length) =
            gather!(simd, |lane| subjects.builds[lane].up_and_leg_length);
        let standing = placement.vector(own_up);
        let (up, scale) = (nearest_axis(standing), standing.length());
        let leg_length = own_leg_length * scale;

        let [former, former_leftover] =
            each!(i in 0..2 => Vectors::load(simd, &footing.body.origin[i]));
        let moved = (origin - former) + (leftover - former_leftover);
        let goes_on = Flags::load(simd, &footing.body.is_settled)
            & Flags::splat(simd, !tick.is_a_jump)
            & moved.length().is_at_most(leg_length.times(TELEPORT))
            & moved.dot(up).magnitude().is_at_most(leg_length.times(ANOTHER_FLOOR));

        self.origin = [origin.rows(), leftover.rows()];
        self.up = up.rows();
        self.is_fresh = (!goes_on).row();
        self.moved = moved.only(goes_on).rows();
        self.leg_length = leg_length.row();
        let progress = Progress {
            seconds: tick.seconds,
            is_fresh: !goes_on,
            moved: moved.across(up),
            leg_length,
            another_is_stepping: Flags::splat(simd, false),
        };
        Placements { placement, up, scale, has_locks: has_locks.is_over(0.0), progress }
    }

    #[inline(always)]
    fn find_foot<S: Simd>(
        &mut self,
        simd: S,
        number: usize,
        subjects: &Subjects<'_>,
        footing: &Footing,
        bodies: &mut Placements<S>,
        probes: &mut [FootProbes],
    ) {
        let Placements { placement, up, scale, has_locks, ref mut progress } = *bodies;
        let (sample, former) =
            (FootSamples::gather(simd, &subjects.samples, number), &footing.feet[number]);
        let (ankle, toes) = (placement.vector(sample.ankle), placement.vector(sample.toes));
        let can_lock = has_locks & (progress.is_fresh | Flags::load(simd, &former.has_ground));
        let (Vector { x: length, y: ankle_height, .. }, _) =
            gather!(simd, |lane| subjects.builds[lane].measures[number]);
        let (leg, reach) =
            (placement.vector(sample.root) - ankle, (length * scale).times(STRAIGHTEST));
        let reach_squared = leg.dot(leg).at_least(reach * reach);
        let tread = Tread {
            ankle: ankle.across(up),
            toes: toes.across(up),
            leg,
            reach_squared,
            is_down: can_lock & sample.is_down,
            is_on_toes: sample.is_on_toes,
        };
        let (lock, offset) = former.lock.after(simd, &tread, progress);
        let (exists, is_stepping) = (subjects.counts.have(simd, number), lock.is_stepping(simd));
        progress.another_is_stepping = progress.another_is_stepping | exists & is_stepping;

        let (sag, _) = gather!(simd, |lane| subjects.sags[lane][number]);
        self.feet[number] = SurveyedFoot {
            lock,
            shift: (offset - placement.vector(sag)).rows(),
            to_root: (leg - offset).rows(),
            heel_lift: (sample.heel_lift * progress.leg_length).row(),
            hover: (sample.hover * progress.leg_length).row(),
            is_swinging: (!sample.is_down | is_stepping).row(),
            ankle_height: (ankle_height * scale).row(),
            reach_squared: reach_squared.row(),
        };

        // By the time that the toes get there, a lock has let go.
        let points = [ankle + offset, toes + offset, placement.vector(sample.toes_to_come)];
        let instances = Lanes::load(simd, cast_ref(&subjects.instances));
        let places = subjects.counts.places(number);
        each!(i in 0..3 => (placement.origin + points[i]).scatter(instances, #[inline(always)] |lane, question| {
            if let Some(place) = places[lane] {
                probes[place][i] = Probe::new(question);
            }
        }));
    }
}

impl Trunk {
    #[inline(always)]
    fn find<S: Simd>(&mut self, simd: S, subjects: &Subjects<'_>, bodies: &Placements<S>) {
        let (forward, _) = gather!(simd, |lane| subjects.builds[lane].forward);
        let (pivot, _) = gather!(simd, |lane| subjects.builds[lane].pivot);
        self.axis = bodies.placement.vector(forward).cross(bodies.up).unit().rows();
        for number in 0..subjects.counts.most() {
            let root = FootSamples::gather(simd, &subjects.samples, number).root;
            let (Vector { z: leverage, .. }, _) =
                gather!(simd, |lane| subjects.builds[lane].measures[number]);
            self.to_roots[number] = bodies.placement.vector(root - pivot).rows();
            self.leverages[number] = leverage.over(bodies.scale).row();
        }
    }
}

/// Whichever of the six directions along the world's axes a vector is nearest to.
#[inline(always)]
fn nearest_axis<S: Simd>(vector: Vectors<S>) -> Vectors<S> {
    let [x, y, z] = [vector.x.magnitude(), vector.y.magnitude(), vector.z.magnitude()];
    let is_x = y.is_at_most(x) & z.is_at_most(x);
    let is_y = !is_x & z.is_at_most(y);
    let [sign_x, sign_y, sign_z] = each!(i in 0..3 => {
        let part = [vector.x, vector.y, vector.z][i];
        part.is_under(0.0).choose(part.constant(-1.0), part.constant(1.0))
    });
    Vector { x: sign_x.only(is_x), y: sign_y.only(is_y), z: sign_z.only(!is_x & !is_y) }
}
