//! Playing a recording or a simulation's output as a walking crowd.

mod trajectories;

use std::sync::Arc;

use glam::{DVec2, DVec3, Vec3, Vec3Swizzles};
use rustc_hash::FxHashMap;
pub use trajectories::TrajectoryRow;
use trajectories::{SAME_TIME, Trajectories, Visit};

use crate::character::leg_metres;
use crate::support::error::ensure;
use crate::{Affine, Axis, Character, Crowd, Gait, Instance, Legs, Play, Result, Transform};

/// Steering and foot IK want a tick of at most this many seconds, whatever the frame rate.
const MAX_TICK: f64 = 1.0 / 24.0;
/// A longer step forwards starts afresh, as any step back does.
const MAX_STEP: f64 = 2.0;
/// A fresh start is this many seconds early, for turns and feet to settle.
const RUN_UP: f64 = 1.0;
/// Within this many metres of its origin, a crowd's positions are good to a tenth of a millimetre.
const NEAR: f64 = 1000.0;
/// `walk_to` refuses a position that is further out.
const FAR: f64 = 131_000.0;
/// Slower than this many metres a second, a rise tells nothing of the slope.
const MIN_CLIMBING_SPEED: f64 = 0.1;

/// Plays trajectories as a walking crowd, at any frame rate.
///
/// People arrive at their first rows and leave after their last, and are moved smoothly between rows
/// of any rate. A gap of up to 3 s, or 2.5 of the usual intervals, is bridged. So is any gap over which
/// a person stays within a metre. For any other gap, or a jump that nobody could run, the person leaves
/// and comes back. The crowd is in metres with y up.
///
/// ```
/// use cavalcade::{Crowd, Gait, Replay, TrajectoryRow};
///
/// let mut body = cavalcade::load("data/pedestrian.glb")?;
/// body.make_gait(&["Idle", "Walk"])?;
/// let body = body.bake()?;
/// let gait = Gait::named(&body, &["Idle", "Walk"])?;
///
/// let rows = [0.0, 1.0, 2.0].map(|time| {
///     TrajectoryRow { id: 7, time, position: [500_000.0 + 1.3 * time, 6e6], ..Default::default() }
/// });
/// let mut replay = Replay::new(&rows, &[(body, gait)])?;
/// let mut crowd = Crowd::with_origin(replay.origin())?;
/// replay.seek(&mut crowd, 1.5)?;
///
/// let person = replay.people().next().unwrap();
/// let [x, _, _] = crowd.placement(person.instance())?.translation();
/// assert!((f64::from(x) + crowd.origin()[0] - 500_001.95).abs() < 1e-4);
/// assert!(person.id() == 7 && (person.speed() - 1.3).abs() < 1e-6);
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[doc(alias("trajectory", "playback", "PedPy", "JuPedSim"))]
#[derive(Clone, Debug)]
pub struct Replay {
    trajectories: Arc<Trajectories>,
    bodies: Arc<[Body]>,
    time: Option<f64>,
    /// The first visit that has not started.
    next_visit: usize,
    present: Vec<Person>,
}

#[derive(Debug)]
struct Body {
    character: Character,
    gait: Gait,
    legs: Option<Legs>,
    /// It stands the body up, in metres.
    placement: Affine,
}

/// Someone who is present in a [`Replay`], whose example uses one.
#[derive(Clone, Copy, Debug)]
pub struct Person {
    id: i64,
    instance: Instance,
    visit: usize,
    position: Vec3,
    velocity: DVec3,
    /// How much the floor rises for each metre along the crowd's x and z.
    slope: DVec2,
}

impl Person {
    /// The id in the rows.
    pub fn id(&self) -> i64 {
        self.id
    }

    /// The person's instance. They get a new one when they come back, or the replay starts afresh.
    pub fn instance(&self) -> Instance {
        self.instance
    }

    /// The mean speed over the floor in the 0.4 s around now, in metres a second.
    pub fn speed(&self) -> f64 {
        self.velocity.xz().length()
    }
}

impl Replay {
    /// Prepares `rows`, which may be in any order. Each person has one of `bodies`, by the remainder of
    /// their id. A body whose legs are not from 0.2 to 3 units long is scaled to an adult's size.
    ///
    /// # Errors
    /// - `InvalidArgument` if there are no rows or no bodies, a number is not finite, a person is in two
    ///   places at once, or [`brisk_speed`](Self::brisk_speed) is over 12 m/s, as with a wrong unit.
    /// - `WrongCharacter` if a gait is not its character's.
    pub fn new(rows: &[TrajectoryRow], bodies: &[(Character, Gait)]) -> Result<Self> {
        ensure!(!bodies.is_empty(), InvalidArgument, "a replay needs at least one body");
        let bodies = bodies.iter().map(|(character, gait)| {
            gait.clip_ids().try_for_each(|clip| character.clip_name(clip).map(drop))?;
            let leg = character.0.body_info.leg_length;
            let scale =
                Some((leg_metres(leg) / leg) as f32).filter(|it| it.is_normal()).unwrap_or(1.0);
            let scale = Affine::from(Transform::IDENTITY.with_scale([scale; 3]));
            let (placement, legs) =
                (scale * character.up_axis().turn_to(Axis::Y), Legs::new(character).ok());
            Ok(Body { character: character.clone(), gait: gait.clone(), legs, placement })
        });
        Ok(Self {
            bodies: bodies.collect::<Result<_>>()?,
            trajectories: Arc::new(Trajectories::new(rows)?),
            time: None,
            next_visit: 0,
            present: Vec::new(),
        })
    }

    /// The time of the first row.
    pub fn start(&self) -> f64 {
        self.trajectories.visits[0].start()
    }

    /// The time of the last row.
    pub fn end(&self) -> f64 {
        self.trajectories.end
    }

    /// An [origin](Crowd::with_origin) for the crowd: the middle of the rows, in whole metres. Along an
    /// axis where that is within 1 km of 0, it is 0.
    pub fn origin(&self) -> [f64; 3] {
        let [low, high] = self.trajectories.bounds;
        let middle = y_up(low.midpoint(high)).round();
        DVec3::select(middle.abs().cmplt(DVec3::splat(NEAR)), DVec3::ZERO, middle).into()
    }

    /// The speed that people exceed for a tenth of the time that they move, in metres a second.
    pub fn brisk_speed(&self) -> f64 {
        self.trajectories.brisk_speed
    }

    /// Who is present, in the order of their arrivals.
    pub fn people(&self) -> impl ExactSizeIterator<Item = Person> {
        self.present.iter().copied()
    }

    /// Brings the people to where they are at `time`. It spawns and despawns them, walks them, advances
    /// the crowd and plants their feet. Always give it the same crowd, which may have other instances.
    ///
    /// A step back, or of over 2 s forwards, starts afresh from a second before. So no step costs more
    /// than 2 s of play. Only the last tick's [events](Crowd::events) are left, and a tick is at most 1/24 s.
    ///
    /// # Errors
    /// `InvalidArgument` if `time` is not finite, a person has been mounted, or the rows are over 131 km
    /// from the crowd's origin.
    pub fn seek(&mut self, crowd: &mut Crowd, time: f64) -> Result<()> {
        ensure!(time.is_finite(), InvalidArgument, "a replay cannot go to {time} s");
        let corners = self.trajectories.bounds.map(|it| y_up(it) - DVec3::from(crowd.origin()));
        ensure!(
            corners.iter().all(|it| it.abs().max_element() < FAR),
            InvalidArgument,
            "some rows are over 131 km from the crowd's origin; check their unit, and give the crowd the replay's origin"
        );
        for Person { id, instance, .. } in &self.present {
            let is_mounted = matches!(crowd.host(*instance), Ok(Some(_)));
            ensure!(!is_mounted, InvalidArgument, "person {id} is mounted, and cannot walk");
        }

        let from = match self.time.filter(|now| (0.0..=MAX_STEP).contains(&(time - now))) {
            Some(now) => now,
            None => self.restart(crowd, (time - RUN_UP).max(self.start().min(time)))?,
        };
        let ticks = ((time - from - SAME_TIME) / MAX_TICK).ceil().max(0.0);
        for left in (0..ticks as u32).rev() {
            let seconds = (time - from) / ticks;
            self.tick(crowd, time - f64::from(left) * seconds, seconds)?;
        }
        Ok(())
    }

    fn restart(&mut self, crowd: &mut Crowd, time: f64) -> Result<f64> {
        self.dismiss(crowd, |_| true)?;
        self.next_visit = 0;
        self.tick(crowd, time, MAX_TICK).map(|()| time)
    }

    /// Goes on by `seconds`, to `time`.
    fn tick(&mut self, crowd: &mut Crowd, time: f64, seconds: f64) -> Result<()> {
        let trajectories = self.trajectories.clone();
        let has_ended = |visit: &Visit| visit.end() + SAME_TIME < time;
        self.dismiss(crowd, |it| has_ended(&trajectories.visits[it.visit]))?;
        let started = trajectories.visits.partition_point(|it| it.start() - SAME_TIME <= time);
        for visit in (self.next_visit..started).filter(|&it| !has_ended(&trajectories.visits[it])) {
            self.admit(crowd, visit)?;
        }
        self.next_visit = started;
        self.time = Some(time);

        let mut headings = Vec::with_capacity(self.present.len());
        for person in &mut self.present {
            let visit = &trajectories.visits[person.visit];
            let (point, heading) = visit.at(time);
            headings.push(y_up(heading.extend(0.0)).as_vec3().into());
            person.position = crowd.map_to_world(y_up(point).into()).into();
            person.velocity = y_up(visit.velocity(time));
            if person.speed() > MIN_CLIMBING_SPEED {
                let along = person.velocity.xz();
                person.slope =
                    (along * person.velocity.y / along.length_squared()).clamp_length_max(1.0);
            }
        }
        let instances = Vec::from_iter(self.present.iter().map(Person::instance));
        let positions = Vec::from_iter(self.present.iter().map(|it| it.position.into()));
        let velocities = Vec::from_iter(self.present.iter().map(|it| it.velocity.as_vec3().into()));
        crowd.walk_to_with_velocities(
            &instances,
            &positions,
            &velocities,
            Some(&headings),
            seconds,
        )?;
        crowd.advance(seconds)?;
        self.plant_feet(crowd)
    }

    /// The host may have despawned someone, who then stays away until their next visit.
    fn dismiss(&mut self, crowd: &mut Crowd, leaves: impl Fn(&Person) -> bool) -> Result<()> {
        self.present.retain(|it| crowd.contains(it.instance));
        self.present.extract_if(.., |it| leaves(it)).try_for_each(|it| crowd.despawn(it.instance))
    }

    fn admit(&mut self, crowd: &mut Crowd, visit: usize) -> Result<()> {
        let id = self.trajectories.visits[visit].id;
        let body = &self.bodies[id.rem_euclid(self.bodies.len() as i64) as usize];
        let instance = crowd.spawn(&body.character, body.placement)?;
        crowd.set_seed(instance, id.cast_unsigned())?;
        crowd.play(instance, Play::gait(&body.gait, 0.0).random_phase())?;
        body.legs.iter().try_for_each(|legs| crowd.set_legs(instance, legs))?;
        let (position, velocity, slope) = Default::default();
        self.present.push(Person { id, instance, visit, position, velocity, slope });
        Ok(())
    }

    /// Each person has a floor of their own, so storeys may overlap.
    fn plant_feet(&self, crowd: &mut Crowd) -> Result<()> {
        let by_index =
            FxHashMap::from_iter(self.present.iter().map(|it| (it.instance.index(), it)));
        crowd.plant_feet(|probes| {
            for own in probes.chunk_by_mut(|a, b| a.instance_index() == b.instance_index()) {
                let Some(person) = by_index.get(&own[0].instance_index()) else { continue };
                let slope = person.slope.as_vec2();
                for probe in own {
                    let rise = slope.dot((Vec3::from(probe.position()) - person.position).xz());
                    probe.set_ground(person.position.y + rise, [-slope.x, 1.0, -slope.y]);
                }
            }
        })
    }
}

fn y_up(DVec3 { x, y, z }: DVec3) -> DVec3 {
    DVec3::new(x, z, 0.0 - y)
}
