//! Following a simulation's positions, which are noisy and often have no heading.

use glam::{DAffine3, DMat3, DVec2, DVec3, Vec3};

use super::bulk::check_lengths;
use super::feature::{Feature, Remap};
use super::{Crowd, Features, Instance};
use crate::character::{Baked, BodyInfo};
use crate::playback::{GaitTarget, MAX_SPEED, check_duration, check_point};
use crate::pose::inputs::WalkMotion;
use crate::support::error::ensure;
use crate::support::math::{rotation_about, to_dvec3};
use crate::support::parallel;
use crate::support::store::{Index, Sparse, clone_reusing_memory};
use crate::support::wire::{check_numbers, crowd as record};
use crate::{Axis, Result};

const WALKERS_PER_JOB: usize = 256;

/// The seconds over which a walker's velocity is smoothed, and its course when it creeps.
const SMOOTHING: f64 = 0.2;
const CREEP_SMOOTHING: f64 = 1.0;

/// In leg lengths a second: a course that is only noise, a velocity that gives a heading by itself,
/// and a velocity that is no walk or run but a jump to another place.
const STILL_SPEED: f64 = 0.07;
const WALKING_SPEED: f64 = 0.6;
const TELEPORT_SPEED: f64 = 25.0;

/// In radians a second: how fast it turns at a walk, and to a heading that it is given.
const MAX_TURN_RATE: f64 = 4.0;
const MAX_GIVEN_TURN_RATE: f64 = 8.0;
/// The same for a body on more than two legs, which has to step round.
const MAX_ANIMAL_TURN_RATE: f64 = 1.5;

/// With no heading, it goes this many leg lengths sideways or backwards before it turns that way,
/// unless it goes faster than so many a second.
const MAX_SIDESTEP: f32 = 0.6;
const MAX_SIDESTEP_SPEED: f64 = 1.0;
/// The cosine of the angle from its facing beyond which a move is such a one.
const SIDESTEP_COSINE: f64 = 0.35;

/// In leg lengths, and never less in world units. An `f32` this large has steps of a hundredth.
const MAX_DISTANCE: f64 = 131_072.0;

/// After more seconds than this with no position, nothing says how it has moved.
const MAX_GAP: f64 = 1.0;

/// The seconds in which it makes most of a small turn.
const TURN_TIME: f64 = 0.15;

/// The fraction of a tick by which two sums of the same steps may differ.
const CLOCK_ROUNDING: f64 = 1e-3;

#[derive(Debug, Default)]
pub(super) struct Steering {
    walkers: Sparse<Walker>,
}

clone_reusing_memory!(Steering { walkers });

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Walker {
    walk: Walk,
    motion: WalkMotion,
    /// Where it was last put.
    position: Vec3,
    /// When it is there, on the crowd's clock.
    arrival: Option<f64>,
    /// How far it has lately gone sideways or backwards, in leg lengths.
    off_course: f32,
    was_teleported: bool,
    /// In model space. It only carries the result of one pass of `walk_to` to the next.
    gait_velocity: [f32; 3],
}

/// What a call gives for one instance. A heading of zero is none.
struct Request {
    position: DVec3,
    heading: DVec3,
    velocity: Option<DVec3>,
    turn_rate: Option<f64>,
    has_gait: bool,
    /// The position is reached `seconds` after `clock`.
    clock: f64,
    seconds: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Walk {
    /// Wherever it is, it did not walk there.
    #[default]
    New,
    Placed,
    Walking {
        /// Over the ground, and smoothed.
        velocity: DVec2,
        /// The same, smoothed for longer.
        course: DVec2,
        /// On the crowd's clock. By then it will have missed a tick, and so is no longer being walked.
        expiry: f64,
    },
}

impl Steering {
    /// How an instance moves between ticks, and the seconds until it has missed one and stands still.
    #[inline(always)]
    pub fn motion(
        &self,
        index: Index,
        placement: &DAffine3,
        body: &BodyInfo,
        clock: f64,
    ) -> Option<(&WalkMotion, f64)> {
        let Walker { walk, motion, position, .. } = self.walkers.get(index)?;
        let Walk::Walking { expiry, .. } = walk else { return None };
        // The host may have corrected its height, but any other move ends the walk.
        let up = Axis::nearest(placement.matrix3 * body.up.vector());
        let is_in_place = up.ground(placement.translation) == up.ground(position.as_dvec3());
        let is_current = expiry - clock > f64::from(motion.tick) * CLOCK_ROUNDING;
        (is_in_place && is_current).then_some((motion, expiry - clock))
    }
}

impl Feature for Steering {
    type Record = record::Steering;
    type Cache = ();

    fn may_change_poses(&self) -> bool {
        false
    }

    fn clear(&mut self, index: Index) {
        self.walkers.reset(index);
    }

    fn save(&self, index: Index, _: &Baked) -> Self::Record {
        let Walker {
            walk,
            motion,
            position,
            arrival,
            off_course,
            was_teleported,
            gait_velocity: _,
        } = self.walkers.value(index);
        let WalkMotion { velocity, climb_rate, turn_rate, tick } = motion;
        let walk = match walk {
            Walk::New => record::Walk::New,
            Walk::Placed => record::Walk::Placed,
            Walk::Walking { velocity, course, expiry } => {
                record::Walk::Walking { velocity: velocity.into(), course: course.into(), expiry }
            }
        };
        record::Steering {
            walk,
            velocity,
            climb_rate,
            turn_rate,
            position: position.into(),
            tick,
            arrival,
            off_course,
            was_teleported,
        }
    }

    fn load(&mut self, index: Index, record: &Self::Record, _: &Remap, (): &mut ()) -> Result<()> {
        let &record::Steering {
            walk,
            velocity,
            climb_rate,
            turn_rate,
            position,
            tick,
            arrival,
            off_course,
            was_teleported,
        } = record;
        check_duration("walker's tick", tick.into())?;
        let motion =
            velocity.into_iter().chain(position).chain([climb_rate, turn_rate, off_course]);
        check_numbers("a walker's motion", motion.map(f64::from).chain(arrival))?;
        let walk = match walk {
            record::Walk::New => Walk::New,
            record::Walk::Placed => Walk::Placed,
            record::Walk::Walking { velocity, course, expiry } => {
                let numbers = velocity.into_iter().chain(course).chain([expiry]);
                check_numbers("a walker's velocity", numbers)?;
                Walk::Walking { velocity: velocity.into(), course: course.into(), expiry }
            }
        };
        let motion = WalkMotion { velocity, climb_rate, turn_rate, tick };
        self.walkers.set(
            index,
            Walker {
                walk,
                motion,
                position: position.into(),
                arrival,
                off_course,
                was_teleported,
                gait_velocity: [0.0; 3],
            },
        );
        Ok(())
    }

    fn change_mount(&mut self, index: Index) {
        self.clear(index);
    }
}

impl Crowd {
    /// Moves instances to where a simulation has them after a tick of `seconds`, turns them, and sets
    /// the velocities of their [gaits](crate::Gait). Then [`advance`](Self::advance) by the same time.
    ///
    /// Each instance stands exactly on its position, keeps its scale, and stops following root
    /// motion. It turns towards its heading, which is a direction in the world, at up to its [turn
    /// rate](Self::set_turn_rate). With no heading, or a zero one, it turns towards its smoothed
    /// velocity, but not while it is nearly still, nor for a short step sideways or back. An instance
    /// that plays no gait, such as one that is dying, is placed and turns only to a heading.
    ///
    /// An instance that was left out of some calls is taken to have moved evenly since its last one, if
    /// that was at most a second ago.
    /// Its first position gives it no velocity, and nor does a [teleport](Self::teleported). Between
    /// ticks, [`View::ahead`](crate::View::ahead) draws each instance going on as it last moved.
    ///
    /// ```
    /// use cavalcade::{Affine, Crowd, Gait, Play};
    ///
    /// let mut knight = cavalcade::load("data/rider.glb")?;
    /// knight.make_gait(&["Idle", "Walk"])?;
    /// let knight = knight.bake()?;
    /// let gait = Gait::new(&knight, [knight.clip("Idle")?, knight.clip("Walk")?])?;
    /// let mut crowd = Crowd::new();
    /// let walker = crowd.spawn(&knight, Affine::IDENTITY)?;
    /// crowd.play(walker, Play::gait(&gait, 0.0))?;
    ///
    /// for tick in 0..25 {
    ///     crowd.walk_to(&[walker], &[[0.05 * tick as f32, 0.0, 0.0]], None, 0.04)?;
    ///     crowd.advance(0.04)?;
    /// }
    /// let [_, _, [x, _, _]] = crowd.placement(walker)?.axes();
    /// assert!(x > 0.999);
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// It is all or nothing, like a [bulk call](Self#bulk-calls). `StaleInstance` if an instance has been
    /// despawned. `InvalidArgument` if the lengths differ, `seconds` is not above 0 and at most 10¹², a
    /// position or heading is not finite, or an instance is mounted. It is also that for a position
    /// that is over 131,072 units and as many leg lengths from the [origin](Self::with_origin).
    #[doc(alias = "locomotion", alias = "steering")]
    pub fn walk_to(
        &mut self,
        instances: &[Instance],
        positions: &[[f32; 3]],
        headings: Option<&[[f32; 3]]>,
        seconds: f64,
    ) -> Result<()> {
        self.walk(instances, positions, None, headings, seconds)
    }

    /// [`walk_to`](Self::walk_to), for a simulation that knows each instance's velocity in the world.
    /// That is used only where positions cannot give one, so a newcomer enters walking and facing its
    /// way, and so does one that has been teleported or away for over a second.
    ///
    /// # Errors
    /// Those of `walk_to`, and `InvalidArgument` if a velocity is not finite.
    pub fn walk_to_with_velocities(
        &mut self,
        instances: &[Instance],
        positions: &[[f32; 3]],
        velocities: &[[f32; 3]],
        headings: Option<&[[f32; 3]]>,
        seconds: f64,
    ) -> Result<()> {
        check_lengths(instances, velocities, "velocities")?;
        self.walk(instances, positions, Some(velocities), headings, seconds)
    }

    /// Whether the last position that [`walk_to`](Self::walk_to) gave an instance was one that it could
    /// not have walked to: at over 25 leg lengths a second, over a leg length away after a long gap, or
    /// for a second tick more upwards or downwards than along, as on a lift. If that is true of many instances on every tick, the positions have
    /// another unit or up axis than the placements.
    ///
    /// # Errors
    /// `StaleInstance` if the instance has been despawned.
    pub fn teleported(&self, instance: Instance) -> Result<bool> {
        let index = self.registry.resolve(instance)?;
        Ok(self.features.steering.walkers.get(index).is_some_and(|it| it.was_teleported))
    }

    /// Far enough out, `f32` cannot tell one step from the next, nor a hand from an elbow.
    #[inline(always)]
    fn check_precision(&self, index: Index, position: [f32; 3]) -> Result<()> {
        let distance = f64::from(Vec3::from(position).abs().max_element());
        if distance < MAX_DISTANCE {
            return Ok(());
        }
        let body = &self.registry.baked(index).body_info;
        let leg =
            body.leg_length * (self.features.placements.get(index).matrix3 * body.forward).length();
        ensure!(
            distance < MAX_DISTANCE * leg || leg == 0.0,
            InvalidArgument,
            "the position {position:?} is too far out for a body of this size; give the crowd an origin near it"
        );
        Ok(())
    }

    fn walk(
        &mut self,
        instances: &[Instance],
        positions: &[[f32; 3]],
        velocities: Option<&[[f32; 3]]>,
        headings: Option<&[[f32; 3]]>,
        seconds: f64,
    ) -> Result<()> {
        check_lengths(instances, positions, "positions")?;
        headings.map_or(Ok(()), |headings| check_lengths(instances, headings, "headings"))?;
        check_duration("tick", seconds)?;
        ensure!(seconds > 0.0, InvalidArgument, "the tick is 0 s, in which nobody can walk");
        let heading = |entry: usize| headings.map_or([0.0; 3], |headings| headings[entry]);
        let velocity = |entry: usize| velocities.map(|velocities| velocities[entry]);
        self.find_targets(instances.len(), |crowd, entry| {
            check_point("position", positions[entry])?;
            check_point("heading", heading(entry))?;
            velocity(entry).map_or(Ok(()), |velocity| check_point("velocity", velocity))?;
            let index = crowd.resolve_unmounted(instances[entry])?;
            crowd.check_precision(index, positions[entry]).map(|()| Some(index))
        })?;
        let Some(last) = instances.iter().map(|instance| instance.index).max() else {
            return Ok(());
        };
        let Features { steering: Steering { walkers }, placements, base, traits, .. } =
            &mut self.features;
        walkers.entry(last);

        let columns = (walkers.as_mut_slice(), placements.columns_mut());
        parallel::for_each_target(columns, &self.targets.0, WALKERS_PER_JOB, |chunk, at, entry| {
            let ((walkers, (placements, follows)), index) = (chunk, instances[entry].index);
            follows.get_mut(at).map(std::mem::take);
            let request = Request {
                position: to_dvec3(positions[entry]),
                heading: to_dvec3(heading(entry)),
                velocity: velocity(entry).map(to_dvec3),
                turn_rate: traits.turn_rate(index),
                has_gait: base.players.get(index).has_pace(),
                clock: self.clock,
                seconds,
            };
            walkers[at].walk(&mut placements[at], &self.registry.baked(index).body_info, &request);
        });
        let target = |entry: usize| {
            GaitTarget::Velocity(
                walkers.get(instances[entry].index).map_or([0.0; 3], |it| it.gait_velocity),
            )
        };
        base.players.set_targets(&self.targets.0, target, 0.0);
        Ok(())
    }
}

impl Walker {
    fn walk(&mut self, placement: &mut DAffine3, body: &BodyInfo, request: &Request) {
        let &Request { position, clock, seconds, .. } = request;
        let up = Axis::nearest(placement.matrix3 * body.up.vector());
        let forward = placement.matrix3 * body.forward;
        let (facing, leg) =
            (up.ground(forward).normalize_or_zero(), body.leg_length * forward.length());
        let (was_new, was_walking) =
            (self.walk == Walk::New, matches!(self.walk, Walk::Walking { .. }));
        let gap =
            self.arrival.map(|arrival| clock - arrival).filter(|&it| it > seconds * CLOCK_ROUNDING);
        // Root motion or the host may have moved it meanwhile, and it then moves on from there.
        let has_waited = up.ground(placement.translation) == up.ground(self.position.as_dvec3());
        let wait = gap.filter(|_| has_waited).unwrap_or(0.0);
        let (elapsed, moved) = (wait + seconds, position - placement.translation);
        let measured = if wait > MAX_GAP { DVec3::ZERO } else { moved / elapsed };
        placement.translation = position;

        let is_too_fast = up.ground(moved).length()
            > leg * if wait > MAX_GAP { 1.0 } else { TELEPORT_SPEED * elapsed };
        let starts_afresh =
            was_new || is_too_fast || wait > MAX_GAP || gap.is_some() && !has_waited;
        let entering = request.velocity.filter(|_| starts_afresh);
        let raw = entering.or((!was_new && !is_too_fast).then_some(measured));
        let goes_on = was_walking && !starts_afresh;
        let former = if goes_on { self.walk } else { Walk::Placed };
        let expiry = clock + 2.0 * seconds;
        self.walk =
            raw.map_or(Walk::Placed, |raw| former.after(up.ground(raw), leg, elapsed, expiry));

        // A newcomer faces its way at once.
        let (wanted, rate) = self.wanted_facing(facing, leg, up, body, (request, goes_on));
        let has_a_facing = was_walking || !was_new && request.heading != DVec3::ZERO;
        let turns_smoothly = has_a_facing && entering.is_none();
        let mut turn = libm::atan2(facing.perp_dot(wanted), facing.dot(wanted));
        if turns_smoothly {
            turn = (turn * seconds / (seconds + TURN_TIME)).clamp(-rate * seconds, rate * seconds);
        }
        if turn.is_finite() && turn != 0.0 {
            placement.matrix3 =
                DMat3::from_quat(rotation_about(up.vector(), turn)) * placement.matrix3;
        }
        self.note_motion(
            raw.unwrap_or_default(),
            if turns_smoothly { turn } else { 0.0 },
            seconds,
            up,
        );
        let climb_rate = f64::from(self.motion.climb_rate.abs());
        let floats = climb_rate > up.ground(measured).length().max(leg * WALKING_SPEED);
        self.was_teleported = !was_new && is_too_fast || floats;
        self.position = position.as_vec3();
        self.arrival = Some(clock + seconds);

        // Unless the placement has shear, projecting on its axes inverts it.
        let velocity = up.point(self.walk.velocities()[0], 0.0);
        let DMat3 { x_axis, y_axis, z_axis } = placement.matrix3;
        self.gait_velocity = [x_axis, y_axis, z_axis].map(|axis| {
            let part = axis.dot(velocity) / axis.length_squared();
            if part.is_finite() { part.clamp(-MAX_SPEED, MAX_SPEED) as f32 } else { 0.0 }
        });
    }

    /// The direction to turn towards, and the most radians a second at which to do so.
    fn wanted_facing(
        &mut self,
        facing: DVec2,
        leg: f64,
        up: Axis,
        body: &BodyInfo,
        (request, goes_on): (&Request, bool),
    ) -> (DVec2, f64) {
        let is_animal = body.feet.len() > 2;
        let rate = |usual| {
            request.turn_rate.unwrap_or(if is_animal { MAX_ANIMAL_TURN_RATE } else { usual })
        };
        let [velocity, course] = self.walk.velocities();
        let speed = velocity.length() / leg;
        let is_off_course =
            speed > STILL_SPEED && velocity.dot(facing) < SIDESTEP_COSINE * speed * leg;
        let distance = (speed * request.seconds) as f32;
        self.off_course =
            if is_off_course && distance.is_finite() { self.off_course + distance } else { 0.0 };

        if let Some(given) = up.ground(request.heading).try_normalize() {
            return (given, rate(MAX_GIVEN_TURN_RATE));
        }
        let briskness = (speed / WALKING_SPEED).min(1.0);
        let is_entering = !goes_on && request.velocity.is_some() && speed > STILL_SPEED;
        let creeps = briskness < 1.0 && (!goes_on || course.length() < leg * STILL_SPEED);
        let sidesteps = goes_on
            && is_off_course
            && self.off_course < MAX_SIDESTEP
            && speed < MAX_SIDESTEP_SPEED;
        match request.has_gait {
            true if is_entering => (velocity, rate(MAX_TURN_RATE)),
            true if !creeps && !sidesteps => {
                (course.lerp(velocity, briskness * briskness), rate(MAX_TURN_RATE) * briskness)
            }
            _ => (facing, 0.0),
        }
    }

    fn note_motion(&mut self, velocity: DVec3, turn: f64, seconds: f64, up: Axis) {
        let velocity = Some(velocity.as_vec3()).filter(|it| it.is_finite()).unwrap_or_default();
        // A stair or a lift is one sudden rise, which does not go on into the next tick.
        let [before, now] =
            [self.motion.velocity.into(), velocity].map(|it| it.dot(up.vector().as_vec3()));
        self.motion = WalkMotion {
            velocity: velocity.into(),
            climb_rate: now.clamp(before.min(0.0), before.max(0.0)),
            turn_rate: if turn.is_finite() { (turn / seconds) as f32 } else { 0.0 },
            tick: seconds as f32,
        };
    }
}

impl Walk {
    /// After `seconds` in which it moved at the velocity `raw`.
    fn after(self, raw: DVec2, leg: f64, seconds: f64, expiry: f64) -> Self {
        let Self::Walking { velocity, course, .. } = self else {
            let course = if raw.length() >= leg * WALKING_SPEED { raw } else { DVec2::ZERO };
            return Self::Walking { velocity: raw, course, expiry };
        };
        let smoothed = |old: DVec2, over: f64| old.lerp(raw, seconds / (seconds + over));
        Self::Walking {
            velocity: smoothed(velocity, SMOOTHING),
            course: smoothed(course, CREEP_SMOOTHING),
            expiry,
        }
    }

    /// Its velocity and its course.
    fn velocities(self) -> [DVec2; 2] {
        match self {
            Self::Walking { velocity, course, .. } => [velocity, course],
            _ => [DVec2::ZERO; 2],
        }
    }
}
