//! A knight's routine: walk to the horse, mount, ride, dismount and stroll.

use std::f32::consts::PI;

use anyhow::Result;
use cavalcade::{Axis, Crowd, Mount, Play, Reach};
use dodgy_2d::Vec2;

use crate::TICK;
use crate::agents::{Agent, Field, placement};
use crate::cast::Cast;
use crate::steering::{Body, shortest};

/// Where a knight stands to mount, in the horse's space: on its left.
const BESIDE: Vec2 = Vec2::new(1.55, 0.0);
const VAULT_SECONDS: f32 = 0.8;

pub struct Knight {
    person: Agent,
    horse: Agent,
    state: State,
}

#[derive(Clone, Copy)]
enum State {
    Fetching,
    Mounting { from: GroundPose, done: f32 },
    Riding { seconds_left: f32 },
    Dismounting { done: f32 },
    Strolling { seconds_left: f32 },
}

/// A place on the ground and a heading, in the horse's own axes.
#[derive(Clone, Copy)]
struct GroundPose(Vec2, f32);

#[derive(Default)]
pub struct Tally {
    pub mounts: u32,
    pub dismounts: u32,
}

impl Knight {
    pub fn new(person: Agent, horse: Agent) -> Self {
        Self { person, horse, state: State::Fetching }
    }

    pub fn horses_body(&self) -> usize {
        self.horse.body
    }

    pub fn decide(
        &mut self,
        cast: &Cast,
        crowd: &mut Crowd,
        bodies: &mut [Body],
        field: &mut Field,
        tally: &mut Tally,
    ) -> Result<()> {
        let [person, horse] = bodies.get_disjoint_mut([self.person.body, self.horse.body])?;
        let rider = self.person.instance;
        let stirrup = horse.agent.position + Vec2::from_angle(-horse.heading).rotate(BESIDE);
        self.state = match self.state {
            State::Fetching if person.is_within(0.5, stirrup) => {
                let away = person.agent.position - horse.agent.position;
                let place = Vec2::from_angle(horse.heading).rotate(away);
                let from = GroundPose(place, shortest(person.heading - horse.heading));
                self.vault(cast, crowd, from, 0.0)?;
                crowd.fade_to(rider, Play::new(cast.sit).looping(), VAULT_SECONDS.into())?;
                person.on_ground = false;
                State::Mounting { from, done: 0.0 }
            }
            State::Fetching => {
                (person.goal, person.pace) = (stirrup, 1.6);
                State::Fetching
            }
            State::Mounting { done: 1.0.., .. } => {
                horse.goal = field.near(horse.agent.position, 60.0);
                horse.pace = if field.between(0.0, 1.0) < 0.3 { 7.0 } else { 1.5 };
                tally.mounts += 1;
                State::Riding { seconds_left: field.between(5.0, 20.0) }
            }
            State::Mounting { from, done } => {
                let done = (done + TICK / VAULT_SECONDS).min(1.0);
                self.vault(cast, crowd, from, done)?;
                State::Mounting { from, done }
            }
            State::Riding { seconds_left } if seconds_left > 0.0 => {
                State::Riding { seconds_left: seconds_left - TICK }
            }
            State::Riding { .. } if horse.pace > 0.0 => {
                horse.pace = (horse.pace - 3.0 * TICK).max(0.0);
                self.state
            }
            State::Riding { .. } => {
                crowd.fade_to(rider, Play::gait(&cast.on_foot, 0.0), VAULT_SECONDS.into())?;
                State::Dismounting { done: 0.0 }
            }
            State::Dismounting { done: 1.0.. } => {
                crowd.dismount_upright(rider, Axis::Y)?;
                *person = Body::new(stirrup, horse.heading, person.agent.radius);
                (person.goal, person.pace) = (field.near(stirrup, 15.0), 1.3);
                tally.dismounts += 1;
                State::Strolling { seconds_left: field.between(4.0, 10.0) }
            }
            State::Dismounting { done } => {
                let done = (done + TICK / VAULT_SECONDS).min(1.0);
                self.vault(cast, crowd, GroundPose(BESIDE, 0.0), 1.0 - done)?;
                State::Dismounting { done }
            }
            State::Strolling { seconds_left: ..0.0 } => State::Fetching,
            State::Strolling { seconds_left } => {
                State::Strolling { seconds_left: seconds_left - TICK }
            }
        };
        Ok(())
    }

    /// Mounts the rider with an offset that is this far along an arc from the ground to the saddle.
    fn vault(
        &self,
        cast: &Cast,
        crowd: &mut Crowd,
        GroundPose(place, heading): GroundPose,
        done: f32,
    ) -> Result<()> {
        let (rider, horse) = (self.person.instance, self.horse.instance);
        let saddle_height = crowd.bone(horse, cast.saddle)?.translation()[1]
            - crowd.placement(horse)?.translation()[1];
        let left = 1.0 - done * done * (3.0 - 2.0 * done);
        let height = 0.6 * (PI * left).sin() - saddle_height * left;
        let mount = Mount::on(cast.saddle).offset(placement(place * left, height, heading * left));
        crowd.mount(rider, horse, mount)?;
        // His feet and hands are pinned to the stirrups and reins as he lands.
        let weight = (1.0 - 4.0 * left).max(0.0).into();
        for (limb, point) in &cast.holds {
            crowd.reach(rider, limb, Reach::pinned(horse, cast.saddle, *point).weight(weight))?;
        }
        Ok(())
    }
}
