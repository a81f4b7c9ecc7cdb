//! Setting up a workload's crowd, and what its host does to it between frames.

use cavalcade::{Affine, BoneId, Character, ClipId, Crowd, Instance, Layer, Mount, Override, Play};
use cavalcade::{Result, Transform};
use fastrand::Rng;

use super::cast::{Body, Cast};
use super::{Kind, STEP};

pub struct Stage {
    pub crowd: Crowd,
    /// The latest newcomer's, and in most workloads everyone's.
    pub body: Body,
    /// The humanoids.
    pub people: Vec<Instance>,
    heads: Vec<BoneId>,
    pub random: Rng,
    /// Of those who walk.
    positions: Vec<[f32; 3]>,
    velocities: Vec<[f32; 3]>,
    headings: Vec<[f32; 3]>,
    kind: Kind,
    tick: usize,
}

impl Stage {
    pub fn new(cast: &Cast, kind: Kind, count: usize) -> Result<Self> {
        let body = match kind {
            Kind::Street | Kind::Gait | Kind::Travel => &cast.paced,
            Kind::AdvanceWithRootMotion => &cast.turning,
            Kind::Walk { .. } => &cast.nimble,
            Kind::Army => &cast.with_lods,
            _ => &cast.in_place,
        };
        Self::of_bodies(cast, vec![body.clone()], kind, count)
    }

    pub fn of_bodies(cast: &Cast, bodies: Vec<Body>, kind: Kind, count: usize) -> Result<Self> {
        let (crowd, random) = (Crowd::new(), Rng::with_seed(1));
        let [positions, velocities, headings] = Default::default();
        let mut stage = Self {
            crowd,
            body: bodies[0].clone(),
            people: Vec::new(),
            heads: Vec::new(),
            random,
            positions,
            velocities,
            headings,
            kind,
            tick: 0,
        };
        let mut choice = Rng::with_seed(2);
        for _ in 0..count {
            let body = &bodies[choice.usize(..bodies.len())];
            if bodies.len() > 1 {
                stage.body = body.clone();
            }
            let clips = match kind {
                Kind::AllClips => Vec::from_iter(body.character.clip_ids()),
                Kind::AdvanceWithRootMotion => body.loops[body.loops.len() - 1..].to_vec(),
                Kind::Army => body.loops[1..2].to_vec(),
                _ => body.loops.clone(),
            };
            let person = stage.spawn(&body.character, &clips)?;
            stage.direct(cast, person)?;
            stage.people.push(person);
            stage.heads.push(body.head);
        }
        stage.crowd.advance(STEP)?;
        Ok(stage)
    }

    /// What the host does to the crowd before each step.
    pub fn control(&mut self) -> Result<()> {
        self.tick += 1;
        match self.kind {
            Kind::Street => self.steer().and_then(|()| self.glance(3)),
            Kind::Walk { .. } => self.walk(),
            Kind::Look => self.glance(1),
            Kind::Churn => self.churn(),
            _ => Ok(()),
        }
    }

    /// Adds an instance that loops one of `clips`.
    fn spawn(&mut self, character: &Character, clips: &[ClipId]) -> Result<Instance> {
        let place = [self.random.f32() * 100.0, 0.0, self.random.f32() * 100.0];
        let instance = self.crowd.spawn(character, Affine::from_translation(place))?;
        let clip = clips[self.random.usize(..clips.len())];
        let start = self.random.f64() * character.clip_duration(clip)?;
        self.crowd.play(instance, Play::new(clip).looping().start_at(start))?;
        Ok(instance)
    }

    /// One of the humanoid's loops, counting round, at a random phase.
    fn looped(&mut self, number: usize) -> Play<'static> {
        let clip = self.body.loops[number % self.body.loops.len()];
        Play::new(clip).looping().start_at(self.random.f64() * 3.0)
    }

    /// Gives a newcomer whatever the workload has beyond one looping clip.
    fn direct(&mut self, cast: &Cast, person: Instance) -> Result<()> {
        let number = self.people.len();
        if matches!(self.kind, Kind::Street | Kind::Gait | Kind::Travel) {
            let pace = 0.3 + 4.0 * self.random.f64();
            self.crowd
                .play(person, Play::gait(self.body.gait(), pace).start_at(self.random.f64()))?;
        }
        match self.kind {
            Kind::Street if self.random.usize(..5) == 0 => self.gesture(person),
            Kind::Layer => self.gesture(person),
            Kind::Walk { every_way } => {
                let (turns, speed) = (
                    if every_way { self.random.f32() } else { 0.0 },
                    0.3 + 1.5 * self.random.f32(),
                );
                let (x, z) = (turns * std::f32::consts::TAU).sin_cos();
                self.positions.push([0.0; 3]);
                self.velocities.push([x * speed, 0.0, z * speed]);
                self.headings.push([0.0, 0.0, 1.0]);
                self.crowd.play(person, Play::gait(self.body.gait(), 0.0).random_phase())
            }
            Kind::Army => {
                let lance = self.crowd.spawn(&cast.lance, Affine::IDENTITY)?;
                self.crowd.mount(lance, person, Mount::on(self.body.hand))?;
                self.gesture(person)
            }
            Kind::Blended => {
                let both = [number, number + 1].map(|number| (self.looped(number), 1.0));
                self.crowd.blend(person, &both, 0.0)
            }
            Kind::Fading(percent) | Kind::Advance(percent)
                if self.random.usize(..100) < percent =>
            {
                let next = self.looped(number + 1);
                // Long enough to last through any benchmark.
                self.crowd.fade_to(person, next, 1e7)
            }
            Kind::Travel | Kind::AdvanceWithRootMotion => {
                self.crowd.set_follows_root_motion(person, true)
            }
            Kind::Unmounted | Kind::Shapes(_) => self.equip(cast, person),
            _ => Ok(()),
        }
    }

    fn gesture(&mut self, person: Instance) -> Result<()> {
        let gesture = Play::new(self.body.gesture).looping().start_at(self.random.f64());
        self.crowd.set_layer(person.layer(1), Layer::overriding().mask(&self.body.upper_body))?;
        self.crowd.play(person.layer(1), gesture)
    }

    /// Adds a horse and a lance, and mounts the three if the workload has shapes.
    fn equip(&mut self, Cast { horse, lance, .. }: &Cast, person: Instance) -> Result<()> {
        let steed = self.spawn(horse, &Vec::from_iter(horse.clip_ids()))?;
        let weapon = self.spawn(lance, &Vec::from_iter(lance.clip_ids()))?;
        let Kind::Shapes(shapes) = self.kind else { return Ok(()) };

        let Body { character, hand, .. } = &self.body;
        let seats = [horse.bone("Saddle")?].into_iter().chain(horse.bone_ids().take(4));
        let grips = [*hand].into_iter().chain(character.bone_ids().filter(|bone| bone != hand));
        let (seats, grips) = (Vec::from_iter(seats), Vec::from_iter(grips));
        let shape = self.random.usize(..shapes);
        self.crowd.mount(person, steed, Mount::on(seats[shape % seats.len()]))?;
        self.crowd.mount(weapon, person, Mount::on(grips[shape / seats.len()]))
    }

    fn seconds(&self) -> f32 {
        (self.tick as f64 * STEP) as f32
    }

    /// Gives everyone a new place and a new pace.
    fn steer(&mut self) -> Result<()> {
        let (people, along) = (self.people.iter().copied().enumerate(), self.seconds());
        let place = |number: usize| Affine::from_translation([number as f32, 0.0, along]);
        for (number, person) in people {
            self.crowd.set_placement(person, place(number))?;
            let pace = 0.3 + ((number * 37 + self.tick) % 400) as f64 / 100.0;
            self.crowd.set_pace(person, pace, 0.2)?;
        }
        Ok(())
    }

    fn walk(&mut self) -> Result<()> {
        for (position, velocity) in
            self.positions.as_flattened_mut().iter_mut().zip(self.velocities.as_flattened())
        {
            *position += velocity * STEP as f32;
        }
        self.crowd.walk_to(&self.people, &self.positions, Some(&self.headings), STEP)
    }

    /// Turns the head of one person in every so many.
    fn glance(&mut self, every: usize) -> Result<()> {
        let turn = Transform::IDENTITY.with_axis_angle([0.0, 1.0, 0.0], 0.5 * self.seconds().sin());
        for (&person, &head) in self.people.iter().zip(&self.heads).step_by(every) {
            self.crowd.set_override(person, head, Override::offset(turn))?;
        }
        Ok(())
    }

    /// People pair up by place, so that mounting never builds a tower.
    fn churn(&mut self) -> Result<()> {
        let (character, loops) = (self.body.character.clone(), self.body.loops.clone());
        for turn in 0..self.people.len() / 100 {
            let place = self.random.usize(..self.people.len());
            let [person, host, rider] = [place, place & !1, place | 1].map(|it| self.people[it]);
            match turn % 3 {
                0 => {
                    self.crowd.despawn(person)?;
                    self.people[place] = self.spawn(&character, &loops)?;
                }
                1 if self.crowd.host(rider)?.is_some() => self.crowd.dismount(rider)?,
                1 => self.crowd.mount(rider, host, Mount::on(self.body.hand))?,
                _ => {
                    let next = self.looped(turn);
                    self.crowd.fade_to(person, next, 0.3)?;
                }
            }
        }
        Ok(())
    }
}
