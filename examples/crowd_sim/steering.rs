//! Bodies on the ground, which avoid each other. Nothing here knows of animation.

use std::borrow::Cow;
use std::f32::consts::{PI, TAU};

use dodgy_2d::{Agent, AvoidanceOptions, Vec2};
use rayon::prelude::*;

use crate::TICK;

/// How far a body looks for others, in metres.
const SIGHT: f32 = 5.0;
const AVOIDANCE: AvoidanceOptions =
    AvoidanceOptions { obstacle_margin: 0.0, time_horizon: 1.2, obstacle_time_horizon: 1.0 };
/// The fraction by which the velocity approaches its new target in one tick.
const AGILITY: f32 = 0.25;
/// In radians a second.
const TURN_RATE: f32 = 4.0;

pub struct Body {
    pub agent: Agent,
    /// The heading in radians, from the ground plane's second axis towards its first.
    pub heading: f32,
    pub goal: Vec2,
    /// The preferred speed. At zero, the body stands still and does not give way.
    pub pace: f32,
    /// Whether the body takes part in steering. A mounted rider does not.
    pub on_ground: bool,
}

impl Body {
    pub fn new(position: Vec2, heading: f32, radius: f32) -> Self {
        // Small bodies give way to large ones.
        let avoidance_responsibility = radius.recip();
        let agent = Agent { position, velocity: Vec2::ZERO, radius, avoidance_responsibility };
        Self { agent, heading, goal: position, pace: 0.0, on_ground: true }
    }

    pub fn is_within(&self, metres: f32, of: Vec2) -> bool {
        self.agent.position.distance(of) < metres
    }

    fn choose_velocity(&self, neighbours: &[Cow<Agent>]) -> Vec2 {
        let wish = (2.0 * (self.goal - self.agent.position)).clamp_length_max(self.pace);
        let max_speed = 1.2 * self.pace;
        self.agent.compute_avoiding_velocity(neighbours, &[], wish, max_speed, TICK, &AVOIDANCE)
    }

    fn step(&mut self, velocity: Vec2) {
        let velocity = self.agent.velocity.lerp(velocity, AGILITY);
        self.agent.velocity = velocity;
        self.agent.position += velocity * TICK;
        let max_turn = TURN_RATE * TICK * velocity.length().min(1.0);
        self.heading +=
            shortest(velocity.x.atan2(velocity.y) - self.heading).clamp(-max_turn, max_turn);
    }
}

/// Wraps an angle to the range from -π to π.
pub fn shortest(radians: f32) -> f32 {
    (radians + PI).rem_euclid(TAU) - PI
}

/// Moves every body on by a tick.
pub fn steer(bodies: &mut [Body]) {
    // Sorted by row and column, three cells side by side are one slice.
    let cell = |body: &Body| (body.agent.position / SIGHT).floor().as_ivec2();
    let present = bodies.iter().filter(|body| body.on_ground);
    let mut grid = Vec::from_iter(present.map(|body| ((cell(body).y, cell(body).x), body)));
    grid.sort_by_key(|&(cell, _)| cell);
    let start = |wanted| grid.partition_point(|&(cell, _)| cell < wanted);

    let velocities = bodies.par_iter().map_init(Vec::new, |neighbours, body| {
        if !body.on_ground || body.pace == 0.0 {
            return Vec2::ZERO;
        }
        let [x, y] = cell(body).to_array();
        let near = (y - 1..=y + 1).flat_map(|y| &grid[start((y, x - 1))..start((y, x + 2))]);
        let others = near.map(|&(_, other)| other).filter(|&other| !std::ptr::eq(other, body));
        let seen = others.filter(|other| other.is_within(SIGHT, body.agent.position));
        neighbours.clear();
        neighbours.extend(seen.map(|other| Cow::Borrowed(&other.agent)));
        body.choose_velocity(neighbours)
    });
    let velocities: Vec<Vec2> = velocities.collect();
    bodies.iter_mut().zip(velocities).for_each(|(body, velocity)| body.step(velocity));
}
