//! The first pass of foot IK: finding where a batch's feet are, and making their ground probes.
//!
//! Vectors are from the placement's origin, along the world's axes.

use bytemuck::{Zeroable, cast_ref};
use fearless_simd::Simd;
use glam::DAffine3;

use super::Owner;
use super::probe::{FootProbes, Probe};
use super::state::{AnimatedFoot, BodyMotion, FootIkState, Lock, Tick, read_lane};
use crate::character::MAX_LEGS;
use crate::pose::ik::{FootSample, LegMetrics, PerFoot, TOE_MARGIN, can_pitch};
use crate::pose::inputs::PoseOptions;
use crate::pose::kernel::{BATCH, Float4, LaneMask, Lanes, Row, Vectors, each, gather};
use crate::pose::solve::{Matrix, Vector};
use crate::support::math::{Real, to_dvec3};
use crate::support::store::Index;
use crate::{Affine, Crowd};

/// In leg lengths: toes that move less are staying, and how far ahead of those stairs are looked for.
const STILL_TOES: f32 = 0.04;
const SCOUTING_DISTANCE: f32 = 1.1;
/// Feet are reset after a move, or a rise or fall, of this many leg lengths.
const TELEPORT_DISTANCE: f32 = 3.0;
const TELEPORT_HEIGHT: f32 = 1.0;

/// The hips drop so that no leg need extend past this fraction of its length.
const MAX_EXTENSION: f32 = 0.96;
/// A foot is down if the clips in which it has a contact weigh `SURE_CONTACT`, or if they weigh
/// `SOME_CONTACT` and it is within `SHUFFLE` leg lengths of the floor.
const SURE_CONTACT: f32 = 0.75;
const SOME_CONTACT: f32 = 0.2;
const SHUFFLE: f32 = 0.02;
/// The furthest that a planted foot is pressed down to the floor, in leg lengths.
const MAX_HOVER: f32 = 0.08;

#[derive(Default)]
#[repr(C, align(32))]
pub(super) struct ProbePass {
    pub(super) origin: [[Row; 3]; 2],
    /// Along one of the world's axes, or against it.
    pub(super) up: [Row; 3],
    pub(super) is_reset: Row,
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
    /// What its lock moves it by, less its blend error.
    pub shift: [Row; 3],
    /// From the ankle, where its lock has it, to the top of the leg.
    pub to_root: [Row; 3],
    /// As in [`FootSamples`], but in the world's units.
    pub heel_lift: Row,
    pub hover: Row,
    /// The animation or a step is carrying it to somewhere else.
    pub is_swinging: Row,
    /// Its third probe is a step ahead of it.
    pub is_scouting: Row,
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
    /// An instance that the host places is taken to move over the ground as it did in this pass.
    #[inline(never)]
    fn predict_placement(&self, lane: usize, crowd: &Crowd, index: Index, ahead: f64) -> DAffine3 {
        let inputs = crowd.pose_inputs(index, PoseOptions { ahead, ..PoseOptions::NOW });
        let mut placement = inputs.local_placement();
        if inputs.placement.walk.is_none() && !inputs.placement.follows_root_motion {
            let [moved, up] = [&self.moved, &self.up].map(|it| to_dvec3(read_lane(it, lane)));
            placement.translation += moved.reject_from_normalized(up);
        }
        placement
    }

    #[inline(always)]
    pub fn make<S: Simd>(
        &mut self,
        simd: S,
        input: &BatchInput<'_>,
        state: &FootIkState,
        tick: &Tick,
        probes: &mut [FootProbes],
    ) {
        let mut bodies = self.find_placements(simd, input, state, tick);
        let max_feet = input.counts.max();
        self.feet.fit(max_feet);
        for number in 0..max_feet {
            let exists = input.counts.have(simd, number);
            let is_stepping = state.feet[number].lock.is_stepping(simd);
            bodies.progress.another_is_stepping =
                bodies.progress.another_is_stepping | exists & is_stepping;
        }
        for number in 0..max_feet {
            self.find_foot(simd, number, input, state, &mut bodies, probes);
        }
        if can_pitch(max_feet) {
            self.trunk.get_or_insert_default().find(simd, input, &bodies);
        }
    }

    #[inline(always)]
    fn find_placements<S: Simd>(
        &mut self,
        simd: S,
        input: &BatchInput<'_>,
        state: &FootIkState,
        tick: &Tick,
    ) -> Placements<S> {
        let placement = Matrix::gather(simd, &input.placements);
        let origin = placement.origin;
        let (leftover, has_locks) = gather!(simd, |lane| input.leftovers[lane]);
        let (own_up, own_leg_length) = gather!(simd, |lane| input.metrics[lane].up_and_leg_length);
        let standing = placement.vector(own_up);
        let (up, scale) = (nearest_axis(standing), standing.length());
        let leg_length = own_leg_length * scale;

        let [former, former_leftover] =
            each!(i in 0..2 => Vectors::load(simd, &state.body.origin[i]));
        let moved = (origin - former) + (leftover - former_leftover);
        let goes_on = LaneMask::load(simd, &state.body.is_settled)
            & LaneMask::splat(simd, !tick.is_a_jump)
            & moved.length().le(leg_length.times(TELEPORT_DISTANCE))
            & moved.dot(up).abs().le(leg_length.times(TELEPORT_HEIGHT));

        self.origin = [origin.rows(), leftover.rows()];
        self.up = up.rows();
        self.is_reset = (!goes_on).row();
        self.moved = moved.or_zero(goes_on).rows();
        self.leg_length = leg_length.row();
        let progress = BodyMotion {
            seconds: tick.seconds,
            is_reset: !goes_on,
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
        state: &FootIkState,
        bodies: &mut Placements<S>,
        probes: &mut [FootProbes],
    ) {
        let Placements { placement, up, scale, has_locks, ref mut progress } = *bodies;
        let sample = FootSamples::gather(simd, &input.samples, number);
        let former = &state.feet[number];
        let (ankle, toes) = (placement.vector(sample.ankle), placement.vector(sample.toes));
        let can_lock = has_locks & (progress.is_reset | LaneMask::load(simd, &former.has_ground));
        let (Vector { x: length, y: ankle_height, .. }, _) =
            gather!(simd, |lane| input.metrics[lane].measures[number]);
        let leg = placement.vector(sample.root) - ankle;
        let reach = (length * scale).times(MAX_EXTENSION);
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

        // A foot that is going nowhere has no use for its third probe, which looks out for stairs instead.
        let future = placement.vector(sample.future_toes);
        let (swing, way) = (future - toes, progress.moved);
        let is_scouting = animated.is_down
            & !is_stepping
            & !progress.is_reset
            & swing
                .dot(swing)
                .le((progress.leg_length * progress.leg_length).times(STILL_TOES * STILL_TOES));
        let scouted = toes + way.unit() * progress.leg_length.times(SCOUTING_DISTANCE);

        let (blend_error, _) = gather!(simd, |lane| input.blend_errors[lane][number]);
        self.feet[number] = ProbedFoot {
            lock,
            shift: (offset - placement.vector(blend_error)).rows(),
            to_root: (leg - offset).rows(),
            heel_lift: (sample.heel_lift * progress.leg_length).row(),
            hover: (sample.hover * progress.leg_length).row(),
            is_scouting: is_scouting.row(),
            is_swinging: (!sample.is_down | is_stepping).row(),
            ankle_height: (ankle_height * scale).row(),
            reach_squared: reach_squared.row(),
        };

        // By the time that the toes get there, a lock has let go.
        let points = [ankle + offset, toes + offset, is_scouting.select_vector(scouted, future)];
        let instances = Lanes::load(simd, cast_ref(&input.instances));
        let probe_indices = input.counts.probe_indices(number);
        each!(i in 0..3 => (placement.origin + points[i]).scatter(instances, #[inline(always)] |lane, query| {
            if let Some(index) = probe_indices[lane] {
                probes[index][i] = Probe::new(query);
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
        for number in 0..input.counts.max() {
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

/// How many feet each lane of a batch plants. Their probes lie in that order.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct FootCounts(pub [u8; BATCH]);

/// A lane that plants no feet holds whatever it last did.
pub(super) struct BatchInput<'a> {
    pub(super) counts: FootCounts,
    pub(super) instances: [u32; BATCH],
    pub(super) placements: [Affine; BATCH],
    /// What `f32` leaves over of each origin, and then a 1 if feet lock.
    pub(super) leftovers: [Float4; BATCH],
    pub(super) metrics: [&'a LegMetrics; BATCH],
    pub(super) samples: [[FootSample; MAX_LEGS]; BATCH],
    pub(super) blend_errors: [[Float4; MAX_LEGS]; BATCH],
}

impl FootCounts {
    #[inline(always)]
    pub fn total(self) -> usize {
        self.0.iter().map(|&count| usize::from(count)).sum()
    }

    #[inline(always)]
    pub(super) fn max(self) -> usize {
        self.0.into_iter().fold(0, u8::max).into()
    }

    /// Which lanes have a `foot` of that number.
    #[inline(always)]
    pub(super) fn have<S: Simd>(self, simd: S, foot: usize) -> LaneMask<S> {
        let counts: Row = each!(lane in 0..BATCH => self.0[lane].into());
        Lanes::load(simd, &counts).gt(foot as f32)
    }

    /// For each lane that has a `foot` of that number, its index among all the feet of the batch.
    #[inline(always)]
    pub(super) fn probe_indices(self, foot: usize) -> [Option<usize>; BATCH] {
        let (mut probe_indices, mut first) = ([None; BATCH], 0);
        for (index, count) in probe_indices.iter_mut().zip(self.0) {
            *index = (foot < count.into()).then_some(first + foot);
            first += usize::from(count);
        }
        probe_indices
    }
}

impl<'a> BatchInput<'a> {
    pub fn new() -> Self {
        Self {
            counts: FootCounts::default(),
            instances: [0; BATCH],
            placements: Zeroable::zeroed(),
            leftovers: Zeroable::zeroed(),
            metrics: [&LegMetrics::NONE; BATCH],
            samples: Zeroable::zeroed(),
            blend_errors: Zeroable::zeroed(),
        }
    }

    /// Fills a lane from an instance that stands on its own feet, as it will be `ahead` seconds
    /// after the `last` pass.
    #[inline(always)]
    pub fn set<S: Simd>(
        &mut self,
        simd: S,
        lane: usize,
        crowd: &'a Crowd,
        owner: &Owner,
        ahead: f64,
        last: &ProbePass,
    ) {
        let index = owner.instance;
        let base = crowd.base_layer(index, crowd.registry.baked(index));
        let predicted;
        let placement = if ahead == 0.0 {
            crowd.features.placements.get(index)
        } else {
            predicted = last.predict_placement(lane, crowd, index, ahead);
            &predicted
        };
        let legs = &crowd.features.foot_ik.legs[owner.legs];
        self.instances[lane] = index.get() as u32;
        self.metrics[lane] = &legs.shared.metrics;
        self.placements[lane] = Affine::narrow(placement);
        let leftover = placement.translation - placement.translation.as_vec3().as_dvec3();
        self.leftovers[lane] = leftover.as_vec3().extend(legs.locks.into()).into();
        let (samples, blend_errors) = (&mut self.samples[lane], &mut self.blend_errors[lane]);
        base.playback.ahead(
            base.context,
            ahead,
            #[inline(always)]
            |playback| {
                legs.shared.tracks.mix(simd, (playback, base.context), samples, blend_errors);
            },
        );
    }
}

/// The same foot of each of a batch.
struct FootSamples<S: Simd> {
    pub ankle: Vectors<S>,
    pub toes: Vectors<S>,
    pub future_toes: Vectors<S>,
    pub root: Vectors<S>,
    pub is_down: LaneMask<S>,
    pub is_on_toes: LaneMask<S>,
    /// In leg lengths, how much further off the floor its heel is than its toes, while it is down.
    pub heel_lift: Lanes<S>,
    /// In leg lengths, how far it is held off the floor by the clips in which it has no contact.
    pub hover: Lanes<S>,
}

impl<S: Simd> FootSamples<S> {
    #[inline(always)]
    pub fn gather(simd: S, samples: &[[FootSample; MAX_LEGS]; BATCH], foot: usize) -> Self {
        let (ankle, contact) = gather!(simd, |lane| samples[lane][foot].ankle);
        let (toes, flight) = gather!(simd, |lane| samples[lane][foot].toes);
        let (future_toes, clearance) = gather!(simd, |lane| samples[lane][foot].future_toes);
        let (root, heel_lift) = gather!(simd, |lane| samples[lane][foot].root);
        // An idle's feet are always down, and a slow walk that is blended with one must still lift
        // them. But where it hardly does, they would shuffle.
        let shuffles = contact.gt(SOME_CONTACT) & clearance.lt(SHUFFLE);
        let is_down = contact.gt(SURE_CONTACT) | shuffles;
        Self {
            ankle,
            toes,
            future_toes,
            root,
            is_down,
            is_on_toes: heel_lift.gt(-TOE_MARGIN),
            heel_lift: heel_lift.max(heel_lift.zero()).or_zero(is_down),
            hover: flight.clamp(0.0, MAX_HOVER),
        }
    }
}
