//! Two armies of pikemen march, wheel, strike, are hit, die and lie on a slope.
//!
//! `cargo run --release --example battle [FILM.gif]`

use cavalcade::draw::{Camera, Film, Ground, Profile, Stage};
use cavalcade::*;
use glam::{Quat, Vec3};

const TICK: f64 = 0.05;
const FILES: usize = 12;

struct Soldier {
    body: Instance,
    /// The turn that takes the first army's half of the field to this one's.
    side: Quat,
    position: Vec3,
    /// How far he is from the point that his line wheels about.
    arm: f32,
    wheeled: f32,
    health: f32,
}

fn main() -> Result<()> {
    let load = |path| Loader::new().with_meshes(true).load(path)?.into_armature(None);
    let (mut man, pike) = (load("data/pikeman.glb")?, load("data/lance.glb")?.bake()?);
    man.make_gait(&["Idle", "Walk"])?;
    man.add_marker("Thrust", "blow", 0.42)?;
    let man = man.bake()?;
    let (gait, legs) = (Gait::named(&man, &["Idle", "Walk"])?, Legs::new(&man)?);
    let (blow, left_arm) = (man.marker("blow")?, Limb::ending_in(&man, man.bone("Hand.L")?)?);
    let upper_body = Mask::new(&man).with_branch(man.bone("Spine")?, 1.0)?;

    let clip = |name| man.clip(name).map(Play::new);
    let march = State::new("march", Play::gait(&gait, 0.0).random_phase());
    let dies = Transition::on_trigger("die").to("dead");
    let whole =
        StateMachine::new(&man, [march, State::new("dead", clip("Fall")?)], [dies.clone()])?;
    let states = [
        State::new("guard", clip("Guard")?.looping().random_phase()),
        State::new("thrust", clip("Thrust")?),
        State::new("flinch", clip("Flinch")?),
        State::empty("dead"),
    ];
    let transitions = [
        dies,
        Transition::on_trigger("hit").from("guard").from("thrust").to("flinch").fade(0.05),
        Transition::above("in range", 0.5).from("guard").to("thrust").fade(0.1),
        Transition::at_end().from("thrust").from("flinch").to("guard").to("flinch").weight(0.5),
    ];
    let upper = StateMachine::new(&man, states, transitions)?;

    let (mut crowd, mut soldiers) = (Crowd::new(), Vec::new());
    for number in 0..4 * FILES {
        let (body, held) =
            (crowd.spawn(&man, Affine::IDENTITY)?, crowd.spawn(&pike, Affine::IDENTITY)?);
        crowd.mount(held, body, Mount::on(man.bone("Hand.R")?))?;
        let grip = Reach::pinned(held, pike.bone("Grip")?, [0.0, 0.34, 0.0]);
        crowd.reach(body, &left_arm, grip.rotation([0.0, 0.0, 0.0, 1.0]))?;
        crowd.set_legs(body, &legs)?;
        crowd.play_machine(body, &whole, 0.0)?;
        crowd.set_layer(body.layer(1), Layer::overriding().mask(&upper_body).model_space())?;
        crowd.play_machine(body.layer(1), &upper, 0.0)?;
        let (army, rank, file) =
            ((number % 2) as f32, (number / 2 % 2) as f32, (number / 4) as f32);
        let (side, arm) = (Quat::from_rotation_y(army * std::f32::consts::PI), 2.0 + 0.9 * file);
        let position = side * Vec3::new(-8.8 - 3.5 * rank, 0.0, -4.0 - arm);
        let health = 1.0 + (number * 7 % 3) as f32;
        soldiers.push(Soldier { body, side, position, arm, wheeled: 0.0, health });
    }

    let slope = Profile::new(&[[1.0, 0.2]])?;
    let (ground, mut stage) =
        (Ground::new(0.0, 1.0, 90.0)?.with_profile(slope.clone()), Stage::new());
    let mut film = std::env::args().nth(1).map(Film::create).transpose()?;
    let (mut evaluator, mut fallen) = (Evaluator::new(), 0);
    for tick in 0..640 {
        // Each man feels ahead with a ray, and marches on unless it meets somebody.
        let caster = evaluator.ray_caster(&crowd, 0.0)?;
        let ahead = |it: &Soldier| {
            let ray = Ray::new((it.position + Vec3::Y * 1.3).into(), it.heading().into());
            caster.cast(ray.radius(0.3).max_distance(2.4).ignoring(it.body))
        };
        let met: Vec<_> = soldiers.iter().map(ahead).collect::<Result<_>>()?;
        let met = Vec::from_iter(met.iter().map(|hit| soldiers.iter().position(|it| it.is(*hit))));
        for (number, met) in met.into_iter().enumerate() {
            let is_enemy = met.is_some_and(|it| it % 2 != number % 2);
            let is_blocked = met.is_some_and(|it| is_enemy || soldiers[it].wheeled >= 1.0);
            let soldier = &mut soldiers[number];
            if soldier.health > 0.0 {
                soldier.march(if is_blocked { 0.0 } else { 1.4 * TICK as f32 }, &slope);
                crowd.walk_to(
                    &[soldier.body],
                    &[soldier.position.into()],
                    Some(&[soldier.heading().into()]),
                    TICK,
                )?;
                crowd.set_parameter(soldier.body.layer(1), "in range", is_enemy.into())?;
            }
        }
        crowd.advance(TICK)?;
        crowd.plant_feet(|probes| {
            for probe in probes {
                let (height, normal) = slope.at(probe.position()[2]);
                probe.set_ground(height, normal);
            }
        })?;

        // A blow is a sphere that is swept along the pike.
        let caster = evaluator.ray_caster(&crowd, 0.0)?;
        let mut struck = Vec::new();
        for event in crowd.events().filter(|it| it.kind() == EventKind::Marker(blow)) {
            let held =
                crowd.placement(crowd.riders(event.instance())?.next().expect("he has a pike"))?;
            let ray = Ray::new(held.translation(), held.axes()[1]).radius(0.15).max_distance(2.5);
            let hit = caster.cast(ray.ignoring(event.instance()))?;
            struck.extend(soldiers.iter().position(|it| it.is(hit)));
        }
        for number in struck {
            let Soldier { body, ref mut health, .. } = soldiers[number];
            *health -= 1.0;
            crowd.trigger(body.layer(1), if *health > 0.0 { "hit" } else { "die" })?;
            if *health == 0.0 {
                crowd.trigger(body, "die")?;
                crowd.let_go_over(body, &left_arm, 0.2)?;
                crowd.remove_legs(body)?;
                crowd.tilt_to(body, slope.at(0.0).1, 0.8)?;
                fallen += 1;
            }
        }

        if let Some(film) = film.as_mut().filter(|_| tick % 2 == 0) {
            stage.set(&[evaluator.plan(&crowd, View::all())?])?;
            let camera = Camera::new([15.0, 7.0, -9.0], [-15.0, -6.5, 9.0], 0.7, [800, 450])?;
            film.add(&stage.paint(&camera, Some(&ground))?, 2.0 * TICK)?;
        }
    }
    println!("{fallen} of {} have fallen", soldiers.len());
    film.map_or(Ok(()), Film::finish)
}

impl Soldier {
    fn is(&self, hit: Option<Hit>) -> bool {
        hit.is_some_and(|hit| hit.instance() == self.body)
    }

    fn heading(&self) -> Vec3 {
        self.side
            * Quat::from_rotation_y((1.0 - self.wheeled) * std::f32::consts::FRAC_PI_2)
            * Vec3::Z
    }

    fn march(&mut self, step: f32, slope: &Profile) {
        let is_wheeling = (self.side * self.position).x > -6.9 && self.wheeled < 1.0;
        self.position += self.heading() * step * if is_wheeling { self.arm / 12.0 } else { 1.0 };
        self.wheeled += if is_wheeling { step / 12.0 / std::f32::consts::FRAC_PI_2 } else { 0.0 };
        self.position.y = slope.at(self.position.z).0;
    }
}
