//! Who is at the fair, and the link from each body to its instance.

use std::f32::consts::TAU;

use anyhow::Result;
use cavalcade::{Affine, Character, Crowd, Gait, Instance, Layer, Legs, Mount, Play};
use dodgy_2d::Vec2;
use fastrand::Rng;

use crate::TICK;
use crate::cast::Cast;
use crate::knights::{Knight, Tally};
use crate::meadow::spot;
use crate::steering::Body;

const SQUARE_METRES_EACH: f32 = 12.0;
const WAVE_LAYER: u8 = 1;

/// The distance in metres within which a visitor watches a passing horse, and the seconds
/// between searches for one, on average.
const WORTH_WATCHING: f32 = 9.0;
const LOOKING_ROUND: f32 = 1.0;

pub struct Fair<'a> {
    cast: &'a Cast,
    pub bodies: Vec<Body>,
    /// One for each body.
    instances: Vec<Instance>,
    visitors: Vec<Visitor>,
    knights: Vec<Knight>,
    field: Field,
    pub tally: Tally,
}

/// An agent's body in the simulation, and its animated instance in the crowd.
#[derive(Clone, Copy)]
pub struct Agent {
    pub body: usize,
    pub instance: Instance,
}

/// A square field centred on the origin, with the simulation's random number generator.
pub struct Field {
    half_side: f32,
    random: Rng,
}

struct Visitor {
    agent: Agent,
    /// The seconds until the visitor next chooses what to do.
    patience: f32,
    /// The body of the horse that the visitor is watching.
    watching: Option<usize>,
}

impl<'a> Fair<'a> {
    /// A fifth of the agents are horses, and another fifth their knights.
    pub fn new(cast: &'a Cast, crowd: &mut Crowd, agents: u32) -> Result<Self> {
        let half_side = (agents as f32 * SQUARE_METRES_EACH).sqrt() / 2.0;
        let field = Field { half_side, random: Rng::with_seed(1) };
        let (bodies, instances, visitors, knights) = Default::default();
        let mut fair =
            Self { cast, bodies, instances, visitors, knights, field, tally: Tally::default() };

        // Idle horses do not step aside, so they start well apart.
        let per_row = (agents / 5).isqrt() + 1;
        for horse in 0..agents / 5 {
            let stall = Vec2::new((horse % per_row) as f32, (horse / per_row) as f32) + 0.5;
            let stable = fair.field.near((2.0 * stall / per_row as f32 - 1.0) * half_side, 2.0);
            let horse =
                fair.add(crowd, &cast.horse, (&cast.on_hoof, &cast.horses_legs), stable, 1.1)?;
            let tent = fair.field.near(stable, 20.0);
            let person = fair.add(crowd, &cast.person, (&cast.on_foot, &cast.legs), tent, 0.4)?;
            let lance = crowd.spawn(&cast.lance, Affine::IDENTITY)?;
            crowd.play(lance, Play::new(cast.flutter).looping().random_phase())?;
            crowd.mount(lance, person.instance, Mount::on(cast.hand))?;
            fair.knights.push(Knight::new(person, horse));
        }
        while fair.bodies.len() < agents as usize {
            let gate = fair.field.near(Vec2::ZERO, half_side);
            let agent = fair.add(crowd, &cast.person, (&cast.on_foot, &cast.legs), gate, 0.4)?;
            let layer = Layer::overriding().mask(&cast.upper_body);
            crowd.set_layer(agent.instance.layer(WAVE_LAYER), layer)?;
            fair.visitors.push(Visitor { agent, patience: 0.0, watching: None });
        }
        Ok(fair)
    }

    fn add(
        &mut self,
        crowd: &mut Crowd,
        character: &Character,
        (gait, legs): (&Gait, &Legs),
        position: Vec2,
        radius: f32,
    ) -> Result<Agent> {
        let heading = self.field.between(0.0, TAU);
        let instance = crowd.spawn(character, placement(position, 0.0, heading))?;
        crowd.play(instance, Play::gait(gait, 0.0).random_phase())?;
        crowd.set_legs(instance, legs)?;
        self.bodies.push(Body::new(position, heading, radius));
        self.instances.push(instance);
        Ok(Agent { body: self.bodies.len() - 1, instance })
    }

    /// Lets everyone choose where to go and what to do.
    pub fn decide(&mut self, crowd: &mut Crowd) -> Result<()> {
        let Self { cast, bodies, field, tally, .. } = self;
        for Visitor { agent, patience, .. } in &mut self.visitors {
            *patience -= TICK;
            if *patience > 0.0 {
                continue;
            }
            *patience = field.between(3.0, 12.0);
            let body = &mut bodies[agent.body];
            body.goal = field.near(body.agent.position, 25.0);
            let running = field.random.u8(..6) == 0;
            body.pace = if running { field.between(2.5, 4.0) } else { field.between(0.9, 1.7) };
            let arms = agent.instance.layer(WAVE_LAYER);
            if !running && field.random.u8(..6) == 0 {
                crowd.fade_to(arms, Play::new(cast.wave).looping(), 0.3)?;
            } else {
                crowd.stop(arms, 0.3)?;
            }
        }
        for knight in &mut self.knights {
            knight.decide(cast, crowd, bodies, field, tally)?;
        }
        Ok(())
    }

    /// Puts each instance where its body is. The crowd works out its pace.
    pub fn show(&self, crowd: &mut Crowd) -> Result<()> {
        let (mut afoot, mut positions, mut headings) = (Vec::new(), Vec::new(), Vec::new());
        for (body, &instance) in self.bodies.iter().zip(&self.instances) {
            if body.on_ground {
                afoot.push(instance);
                positions.push(spot(body.agent.position));
                headings.push([body.heading.sin(), 0.0, body.heading.cos()]);
            }
        }
        Ok(crowd.walk_to(&afoot, &positions, Some(&headings), TICK.into())?)
    }

    /// Has visitors follow passing horses with their eyes.
    pub fn glance(&mut self, crowd: &mut Crowd) -> Result<()> {
        let Self { cast, bodies, knights, field, .. } = self;
        let is_passing = |&horse: &usize| bodies[horse].agent.velocity.length() > 0.5;
        let passing = Vec::from_iter(knights.iter().map(Knight::horses_body).filter(is_passing));
        for Visitor { agent, watching, .. } in &mut self.visitors {
            let is_near = |&horse: &usize| {
                bodies[agent.body].is_within(WORTH_WATCHING, bodies[horse].agent.position)
            };
            if watching.is_none() && field.between(0.0, LOOKING_ROUND) < TICK {
                *watching = passing.iter().copied().find(is_near);
            }
            if let Some(horse) = watching.filter(is_near) {
                let [x, ground, z] = spot(bodies[horse].agent.position);
                crowd.look_at(agent.instance, &cast.gaze, [x, ground + 2.0, z], 0.5)?;
            } else if watching.take().is_some() {
                crowd.look_away(agent.instance, &cast.gaze, 0.5)?;
            }
        }
        Ok(())
    }
}

/// `dodgy_2d` uses an older glam than Cavalcade does, so vectors are passed between them as arrays.
pub fn placement(ground: Vec2, height: f32, heading: f32) -> Affine {
    Affine::from_translation([ground.x, height, ground.y])
        * Affine::from_axis_angle([0.0, 1.0, 0.0], heading)
}

impl Field {
    pub fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * self.random.f32()
    }

    /// A spot on the field that is up to `reach` from `point` along each axis.
    pub fn near(&mut self, point: Vec2, reach: f32) -> Vec2 {
        let edge = self.half_side;
        let along = |x: f32| self.between((x - reach).max(-edge), (x + reach).min(edge));
        point.to_array().map(along).into()
    }
}
