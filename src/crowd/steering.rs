//! Following a simulation's positions, which are noisy and often have no heading.

use glam::{DAffine3, DMat3, DVec2, DVec3, Vec3};

use super::bulk::check_lengths;
use super::feature::{Feature, Remap};
use super::{Crowd, Instance};
use crate::character::{Baked, BodyInfo};
use crate::playback::{MAX_SPEED, check_duration, check_point};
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
    /// It only carries the result of one pass of `walk_to` to the next.
    pace: f64,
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
        let Walker { walk, motion, position, pace: _ } = self.walkers.value(index);
        let WalkMotion { velocity, climb_rate, turn_rate, tick } = motion;
        let walk = match walk {
            Walk::New => record::Walk::New,
            Walk::Placed => record::Walk::Placed,
            Walk::Walking { velocity, course, expiry } => {
                record::Walk::Walking { velocity: velocity.into(), course: course.into(), expiry }
            }
        };
        record::Steering { walk, velocity, climb_rate, turn_rate, position: position.into(), tick }
    }

    fn load(&mut self, index: Index, record: &Self::Record, _: &Remap, (): &mut ()) -> Result<()> {
        let &record::Steering { walk, velocity, climb_rate, turn_rate, position, tick } = record;
        check_duration("walker's tick", tick.into())?;
        let motion = velocity.into_iter().chain(position).chain([climb_rate, turn_rate]);
        check_numbers("a walker's motion", motion.map(f64::from))?;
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
        self.walkers.set(index, Walker { walk, motion, position: position.into(), pace: 0.0 });
        Ok(())
    }

    fn change_mount(&mut self, index: Index) {
        self.clear(index);
    }
}

impl Crowd {
    /// Moves instances that play a [gait](crate::Gait) to where a simulation has them after a tick of
    /// `seconds`, turns them, and sets their paces. Then [`advance`](Self::advance) by the same time.
    ///
    /// Each instance stands exactly on its position, keeps its scale, and stops following root
    /// motion. It turns towards its heading, which is a direction in the world, at up to 8 radians
    /// a second. With no heading, or a zero one, it turns towards its smoothed velocity at up to 4
    /// radians a second, and holds its heading while it is nearly still. With [foot
    /// IK](Self::plant_feet), a creep or a sidestep becomes small steps.
    ///
    /// An instance's first position is a teleport: it sets no pace. So is any move of more than 25
    /// leg lengths a second. Between ticks, [`View::ahead`](crate::View::ahead) draws each instance
    /// going on as it moved in its last tick.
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
    /// position or heading is not finite, or an instance is mounted or is not playing a gait.
    #[doc(alias = "locomotion", alias = "steering")]
    pub fn walk_to(
        &mut self,
        instances: &[Instance],
        positions: &[[f32; 3]],
        headings: Option<&[[f32; 3]]>,
        seconds: f64,
    ) -> Result<()> {
        check_lengths(instances, positions, "positions")?;
        headings.map_or(Ok(()), |headings| check_lengths(instances, headings, "headings"))?;
        check_duration("tick", seconds)?;
        ensure!(seconds > 0.0, InvalidArgument, "the tick is 0 s, in which nobody can walk");
        let heading = |entry: usize| headings.map_or([0.0; 3], |headings| headings[entry]);
        self.find_targets(instances.len(), |crowd, entry| {
            check_point("position", positions[entry])?;
            check_point("heading", heading(entry))?;
            crowd.resolve_unmounted(instances[entry])?;
            crowd.check_gait(instances[entry]).map(Some)
        })?;
        let Some(last) = instances.iter().map(|instance| instance.index).max() else {
            return Ok(());
        };
        let walkers = &mut self.features.steering.walkers;
        walkers.entry(last);

        let columns = (walkers.as_mut_slice(), self.features.placements.columns_mut());
        parallel::for_each_target(columns, &self.targets.0, WALKERS_PER_JOB, |chunk, at, entry| {
            let (walkers, (placements, follows)) = chunk;
            follows.get_mut(at).map(std::mem::take);
            let body = &self.registry.baked(instances[entry].index).body_info;
            let goal = (to_dvec3(positions[entry]), to_dvec3(heading(entry)));
            walkers[at].walk(&mut placements[at], body, goal, (self.clock, seconds));
        });
        let pace = |entry: usize| walkers.get(instances[entry].index).map_or(0.0, |it| it.pace);
        self.features.base.players.set_paces(&self.targets.0, pace, 0.0);
        Ok(())
    }
}

impl Walker {
    /// Moves `placement` to `position`, which is reached `seconds` after `clock`, and turns it. A
    /// `heading` of zero is none.
    fn walk(
        &mut self,
        placement: &mut DAffine3,
        body: &BodyInfo,
        (position, heading): (DVec3, DVec3),
        (clock, seconds): (f64, f64),
    ) {
        let up = Axis::nearest(placement.matrix3 * body.up.vector());
        let forward = placement.matrix3 * body.forward;
        let scale = forward.length();
        let (facing, leg) = (up.ground(forward).normalize_or_zero(), body.leg_length * scale);
        let moved = position - placement.translation;
        placement.translation = position;

        let was_walking = matches!(self.walk, Walk::Walking { .. });
        self.walk =
            self.walk.after(up.ground(moved) / seconds, leg, seconds, clock + 2.0 * seconds);
        let (velocity, course) = match self.walk {
            Walk::Walking { velocity, course, .. } => (velocity, course),
            _ => (DVec2::ZERO, DVec2::ZERO),
        };
        let briskness = (velocity.length() / (leg * WALKING_SPEED)).min(1.0);
        let (wanted, rate) = match up.ground(heading).try_normalize() {
            Some(given) => (given, MAX_GIVEN_TURN_RATE),
            None if briskness < 1.0 && (!was_walking || course.length() < leg * STILL_SPEED) => {
                (facing, 0.0)
            }
            None => (course.lerp(velocity, briskness * briskness), MAX_TURN_RATE * briskness),
        };
        let mut turn = libm::atan2(facing.perp_dot(wanted), facing.dot(wanted));
        if was_walking {
            turn = (turn * seconds / (seconds + TURN_TIME)).clamp(-rate * seconds, rate * seconds);
        }
        if turn.is_finite() && turn != 0.0 {
            placement.matrix3 =
                DMat3::from_quat(rotation_about(up.vector(), turn)) * placement.matrix3;
        }
        self.note_motion(moved, if was_walking { turn } else { 0.0 }, seconds, up);
        self.position = position.as_vec3();

        // Whatever is sideways or backwards is left to the feet, which step.
        let facing = up.ground(placement.matrix3 * body.forward).normalize_or_zero();
        let pace = velocity.dot(facing) / scale;
        self.pace = if pace > 0.0 && pace.is_finite() { pace.min(MAX_SPEED) } else { 0.0 };
    }

    fn note_motion(&mut self, moved: DVec3, turn: f64, seconds: f64, up: Axis) {
        let is_walking = matches!(self.walk, Walk::Walking { .. });
        let velocity = Some((moved / seconds).as_vec3()).filter(|it| is_walking && it.is_finite());
        let velocity = velocity.unwrap_or_default();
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
    /// After a tick in which it moved at the velocity `raw`.
    fn after(self, raw: DVec2, leg: f64, seconds: f64, expiry: f64) -> Self {
        let smoothed = |old: DVec2, over: f64| old.lerp(raw, seconds / (seconds + over));
        let is_plausible = raw.length() <= leg * TELEPORT_SPEED;
        match self {
            Self::Placed if is_plausible => {
                let is_brisk = raw.length() >= leg * WALKING_SPEED;
                let course = if is_brisk { raw } else { DVec2::ZERO };
                Self::Walking { velocity: raw, course, expiry }
            }
            Self::Walking { velocity, course, .. } if is_plausible => Self::Walking {
                velocity: smoothed(velocity, SMOOTHING),
                course: smoothed(course, CREEP_SMOOTHING),
                expiry,
            },
            _ => Self::Placed,
        }
    }
}
