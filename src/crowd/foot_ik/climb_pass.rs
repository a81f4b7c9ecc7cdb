//! The third pass of foot IK, for only the bipeds that are on stairs or steep slopes.

use std::sync::atomic::{AtomicBool, Ordering};

use glam::{DVec3, Vec2, Vec3, Vec4};

use super::climb::{Activity, AnimatedFoot, Walker};
use super::passes::{BATCHES_PER_JOB, FootIkScratch};
use super::probe::{FootProbes, Probe};
use super::probe_pass::ProbePass;
use super::scan::SCAN_PROBES;
use super::settle_pass::MAX_GROUND_DISTANCE;
use super::state::{FootIkState, Tick, read_lane};
use super::{FootIk, Owner};
use crate::playback::LayerPlayback;
use crate::pose::ik::{BatchOffsets, ValueAndRate};
use crate::pose::kernel::BATCH;
use crate::support::math::to_dvec3;
use crate::support::parallel;
use crate::support::wire::crowd::Climb;
use crate::{Axis, Crowd};

/// It walks while it goes at between so many leg lengths a second, and its feet are in step.
const WALKING_SPEEDS: std::ops::Range<f32> = 0.12..2.6;

/// The world's ground plane, for one instance.
#[derive(Clone, Copy)]
struct Floor {
    axis: Axis,
    up: Vec3,
    /// That of the placement.
    altitude: f32,
    leg_length: f32,
}

impl Floor {
    fn of(pass: &ProbePass, lane: usize) -> Self {
        let up = Vec3::from(read_lane(&pass.up, lane));
        let altitude = Vec3::from(read_lane(&pass.origin[0], lane)).dot(up);
        Self { axis: Axis::nearest(up.as_dvec3()), up, altitude, leg_length: pass.leg_length[lane] }
    }

    fn flatten(self, point: Vec3) -> Vec2 {
        self.axis.ground(point.as_dvec3()).as_vec2()
    }

    fn point(self, ground: Vec2, height: f32) -> Vec3 {
        self.axis.point(ground.as_dvec2(), 0.0).as_vec3() + self.up * height
    }

    /// The heights under a biped's ankles and toes, where those are near enough to count.
    fn grounds(self, feet: &[FootProbes]) -> [Option<f32>; 4] {
        std::array::from_fn(|number| {
            let height = self.height_at(&feet.get(number / 2)?[number % 2])?;
            ((height - self.altitude).abs() <= MAX_GROUND_DISTANCE * self.leg_length)
                .then_some(height)
        })
    }

    fn height_at(self, probe: &Probe) -> Option<f32> {
        let ground = Vec4::from(probe.ground);
        (ground.truncate().dot(self.up) > 0.0).then(|| ground.w * self.up.element_sum())
    }
}

impl FootIkState {
    /// Each lane that is climbing.
    fn climbers(&self) -> impl Iterator<Item = (usize, &Climb)> {
        let all = self.climbs.iter().flat_map(|climbs| climbs.iter().enumerate());
        all.filter_map(|(lane, climb)| Some((lane, climb.as_ref()?)))
    }
}

impl Crowd {
    /// Adds the probes of the feet that are scanning, after everyone's usual ones.
    pub(super) fn add_scan_probes(&mut self) {
        if !self.features.foot_ik.has_climbs {
            return;
        }
        let foot_ik = &mut self.features.foot_ik;
        let FootIkScratch { passes, probes, .. } = &mut foot_ik.scratch;
        for ((state, pass), owners) in
            foot_ik.batches.iter().zip(&passes.0).zip(foot_ik.owners.chunks(BATCH))
        {
            for (lane, climb) in state.climbers() {
                let floor = Floor::of(pass, lane);
                let instance = f32::from_bits(owners[lane].instance.get() as u32);
                for scan in climb.feet.iter().map(|foot| &foot.scan) {
                    let probe = |place| {
                        Probe::new(
                            floor
                                .point(scan.point_at(place), floor.altitude)
                                .extend(instance)
                                .into(),
                        )
                    };
                    scan.probes()
                        .inspect(|places| probes.0.extend(places.map(probe).as_chunks::<3>().0));
                }
            }
        }
    }

    /// Takes the answers to those, and to each climber's usual probes.
    pub(super) fn read_scan_probes(&mut self) {
        if !self.features.foot_ik.has_climbs {
            return;
        }
        let FootIk { batches, scratch, .. } = &mut self.features.foot_ik;
        let mut answers = scratch.scan_probes().as_flattened().as_chunks::<SCAN_PROBES>().0.iter();
        for (batch, (state, pass)) in batches.iter_mut().zip(&scratch.passes.0).enumerate() {
            for (lane, climb) in state.climbs.iter_mut().flat_map(|it| it.iter_mut().enumerate()) {
                let Some(climb) = climb else { continue };
                let floor = Floor::of(pass, lane);
                let body_rise = Vec3::from(read_lane(&pass.moved, lane)).dot(floor.up);
                climb.follow_ground(floor.grounds(scratch.probes_of(batch, lane)), body_rise);

                let scans = climb.feet.iter_mut().map(|foot| &mut foot.scan);
                for (scan, probes) in scans.filter(|it| it.probes().is_some()).zip(&mut answers) {
                    scan.answer(probes.each_ref().map(|it| floor.height_at(it)), floor.leg_length);
                }
            }
        }
    }

    /// Corrects the offsets that have just been settled for `ahead` seconds from now, and returns
    /// whether any batch has had a climb.
    pub(super) fn climb(
        &self,
        tick: &Tick,
        ahead: f64,
        states: &mut [FootIkState],
        offsets: &mut [BatchOffsets],
    ) -> bool {
        let has_climbs = AtomicBool::new(false);
        let climb_in_chunk =
            |first, (states, offsets): (&mut [FootIkState], &mut [BatchOffsets])| {
                for (batch, (state, offsets)) in (first..).zip(states.iter_mut().zip(offsets)) {
                    if state.climbs.is_some() || state.body.is_uneven != [0.0; BATCH] {
                        self.climb_in_batch(batch, tick, ahead, state, offsets);
                        has_climbs.fetch_or(state.climbs.is_some(), Ordering::Relaxed);
                    }
                }
            };
        parallel::for_each_chunk((states, offsets), 4 * BATCHES_PER_JOB, climb_in_chunk);
        has_climbs.into_inner()
    }

    fn climb_in_batch(
        &self,
        batch: usize,
        tick: &Tick,
        ahead: f64,
        state: &mut FootIkState,
        offsets: &mut BatchOffsets,
    ) {
        let FootIk { owners, scratch, .. } = &self.features.foot_ik;
        let pass = &scratch.passes.0[batch];
        for (lane, owner) in owners[batch * BATCH..].iter().take(BATCH).enumerate() {
            let former = state.take_climb(lane).filter(|_| pass.is_reset[lane] == 0.0);
            let is_uneven = state.body.is_uneven[lane] > 0.0;
            if former.is_none() && !is_uneven || !offsets.is_planted(lane) {
                continue;
            }
            let Ok(probes) = scratch.probes_of(batch, lane).try_into() else { continue };
            let walker = self.walker(owner, (pass, state, lane), probes, tick, ahead);
            let new = || (walker.activity == Activity::Walking).then(|| Climb::new(&walker));
            let Some(mut climb) = former.or_else(new) else { continue };
            climb.step(&walker);
            correct(offsets, &mut climb, &walker, (pass, lane), tick);
            state.put_climb(lane, Some(climb).filter(|it| is_uneven || !it.is_over(&walker)));
        }
    }

    /// Gives each gait the stride that its climb wants, or else the host's own.
    pub(super) fn apply_climbing_strides(&mut self) {
        if !self.features.foot_ik.has_climbs {
            return;
        }
        for batch in 0..self.features.foot_ik.batches.len() {
            let foot_ik = &self.features.foot_ik;
            let Some(climbs) = &foot_ik.batches[batch].climbs else { continue };
            let strides = climbs.each_ref().map(|climb| climb.as_ref().map(|it| it.stride));
            for (lane, stride) in strides.into_iter().enumerate() {
                let Some(&Owner { instance, .. }) =
                    self.features.foot_ik.owners.get(batch * BATCH + lane)
                else {
                    break;
                };
                self.apply_stride(
                    instance,
                    stride.unwrap_or(self.features.traits.stride(instance)),
                );
            }
        }
    }

    fn walker(
        &self,
        owner: &Owner,
        (pass, state, lane): (&ProbePass, &FootIkState, usize),
        probes: &[FootProbes; 2],
        tick: &Tick,
        ahead: f64,
    ) -> Walker {
        let (index, floor) = (owner.instance, Floor::of(pass, lane));
        let (character, legs) =
            (self.registry.baked(index), &self.features.foot_ik.legs[owner.legs]);
        let (base, axes) =
            (self.base_layer(index, character), self.features.placements.get(index).matrix3);
        let in_world = |vector: DVec3| floor.flatten((axes * vector).as_vec3());
        let origin = Vec3::from(read_lane(&pass.origin[0], lane));
        let Floor { altitude, leg_length, .. } = floor;

        let feet = [0, 1].map(|side| {
            let [ankle, toes, _] = probes[side].map(|probe| Vec3::from(probe.position()));
            let [flat_ankle, flat_toes] = legs.shared.tracks.flat_foot(side);
            let lift = |point: Vec3, flat: DVec3| {
                point.dot(floor.up) - altitude - (axes * flat).as_vec3().dot(floor.up)
            };
            AnimatedFoot {
                ankle: floor.flatten(ankle),
                toes: floor.flatten(toes),
                lifts: [lift(ankle, flat_ankle), lift(toes, flat_toes)],
                length: in_world(flat_toes - flat_ankle).length().max(0.1 * leg_length),
                height: altitude + state.feet[side].height[0][lane],
                landing: None,
            }
        });
        let mut walker = Walker {
            feet,
            grounds: floor.grounds(probes),
            origin: floor.flatten(origin),
            phase: f32::NAN,
            rate: 0.0,
            velocity: Vec2::ZERO,
            facing: in_world(character.body_info.forward).normalize_or_zero(),
            strides: [0.0; 2],
            own_stride: self.features.traits.stride(index),
            leg_length,
            activity: Activity::Other,
            seconds: tick.seconds,
        };
        base.playback.ahead(base.context, ahead, |playback| {
            let (LayerPlayback::Single(clock), gaits) = (playback, base.context.gaits) else {
                return;
            };
            let Some(((blend, velocity), rates)) =
                clock.gait_blend(gaits, 1.0).zip(clock.velocity(gaits)).zip(clock.rates(gaits))
            else {
                return;
            };
            walker.phase = blend.phase as f32;
            walker.rate = (rates[1] * clock.speed()) as f32;
            walker.velocity = in_world(to_dvec3(velocity));
            walker.strides = rates.map(|rate| walker.velocity.length() / rate as f32);
            walker.activity = match walker.velocity.length() / walker.leg_length {
                _ if !legs.locks || clock.speed() < 0.0 || walker.grounds == [None; 4] => {
                    Activity::Other
                }
                speed if speed < WALKING_SPEEDS.start || clock.speed() == 0.0 => Activity::Standing,
                speed if speed < WALKING_SPEEDS.end => Activity::Walking,
                _ => Activity::Other,
            };
            for (side, foot) in walker.feet.iter_mut().enumerate() {
                foot.landing =
                    legs.shared.tracks.next_landing(character, &blend, side).map(|landing| {
                        let travel = walker.velocity * (landing.cycles_to_stance / rates[1]) as f32;
                        (landing.cycles as f32, walker.origin + travel + in_world(landing.ankle))
                    });
            }
        });
        walker
    }
}

fn correct(
    offsets: &mut BatchOffsets,
    climb: &mut Climb,
    walker: &Walker,
    (pass, lane): (&ProbePass, usize),
    tick: &Tick,
) {
    let floor @ Floor { altitude, leg_length, .. } = Floor::of(pass, lane);
    let mut highest = f32::INFINITY;
    for (side, (foot, animated)) in climb.feet.iter().zip(&walker.feet).enumerate() {
        let (shift, probed) = (&mut offsets.feet[side][lane].shift, &pass.feet[side]);
        let raise = foot.height.map_or(0.0, |height| height - animated.height);
        add(shift, floor.point(foot.shift.into(), raise), tick);

        let to_root = Vec3::from(read_lane(&probed.to_root, lane));
        let aside = floor.flatten(to_root) - Vec2::from(foot.shift);
        let depth = libm::sqrtf((probed.reach_squared[lane] - aside.length_squared()).max(0.0));
        highest = highest
            .min(Vec4::from(shift.value).truncate().dot(floor.up) + depth - to_root.dot(floor.up));
    }
    // Hips that a leg has held down come up again only as fast as they follow the ground.
    climb.floor = climb.floor.min(altitude + highest);
    let hips = &mut offsets.hips[lane];
    let usual = Vec4::from(hips.value).truncate().dot(floor.up);
    let wanted = usual + (climb.floor - altitude - usual) * climb.hips_weight;
    add(hips, floor.up * (wanted.min(highest.min(leg_length)).max(-leg_length) - usual), tick);
}

/// The offset then goes on at the rate that it has had since the last tick.
fn add(offset: &mut ValueAndRate, change: Vec3, tick: &Tick) {
    let change = if change.is_finite() { change.extend(0.0) } else { Vec4::ZERO };
    offset.value = (Vec4::from(offset.value) + change).into();
    offset.rate_before = (Vec4::from(offset.rate_before) + change * tick.per_second).into();
    offset.rate = offset.rate_before;
}
