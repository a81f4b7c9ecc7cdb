//! Two armies of pikemen march, wheel, strike, are hit, die and lie on a slope.
//!
//! `cargo run --release --example battle [FILM.gif]`

use std::f32::consts::{FRAC_PI_2, PI};

use cavalcade::draw::{Camera, Film, Ground, Profile, Stage};
use cavalcade::*;
use glam::{Quat, Vec3};

const TICK: f64 = 0.05;

struct Soldier {
    body: Instance,
    /// The turn that takes the first army's half of the field to this one's.
    side: Quat,
    position: Vec3,
    /// How far he is from the point that his line wheels about, and the radians that it has turned.
    arm: f32,
    wheeled: f32,
    health: i32,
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

    // One machine runs the whole body, and another the upper body over it.
    let clip = |name| man.clip(name).map(Play::new);
    let march = State::new("march", Play::gait(&gait, 0.0).random_phase());
    let (dead, die) = (State::new("dead", clip("Fall")?), Transition::on_trigger("die").to("dead"));
    let whole = StateMachine::new(&man, [march, dead], [die.clone()])?;
    let states = [
        State::new("guard", clip("Guard")?.looping().random_phase()),
        State::new("thrust", clip("Thrust")?),
        State::new("flinch", clip("Flinch")?),
        State::empty("dead"),
    ];
    let transitions = [
        die,
        Transition::on_trigger("hit").from("guard").from("thrust").to("flinch").fade(0.05),
        Transition::above("in range", 0.5).from("guard").to("thrust").fade(0.1),
        Transition::at_end().from("thrust").from("flinch").to("guard"),
    ];
    let upper = StateMachine::new(&man, states, transitions)?;

    let (mut crowd, mut men) = (Crowd::new(), Vec::new());
    for number in 0..48 {
        let body = crowd.spawn(&man, Affine::IDENTITY)?;
        let held = crowd.spawn(&pike, Affine::IDENTITY)?;
        crowd.mount(held, body, Mount::on(man.bone("Hand.R")?))?;
        let grip = Reach::pinned(held, pike.bone("Grip")?, [0.0, 0.34, 0.0]);
        crowd.reach(body, &left_arm, grip.rotation([0.0, 0.0, 0.0, 1.0]))?;
        crowd.set_legs(body, &legs)?;
        crowd.play_machine(body, &whole, 0.0)?;
        crowd.set_layer(body.layer(1), Layer::overriding().mask(&upper_body).model_space())?;
        crowd.play_machine(body.layer(1), &upper, 0.0)?;
        let [army, rank, file] = [number % 2, number / 2 % 2, number / 4].map(|it| it as f32);
        let (side, arm) = (Quat::from_rotation_y(army * PI), 2.0 + 0.9 * file);
        let position = side * Vec3::new(-8.8 - 3.5 * rank, 0.0, -4.0 - arm);
        men.push(Soldier { body, side, position, arm, wheeled: 0.0, health: 1 + number % 3 });
    }

    let slope = Profile::new(&[[1.0, 0.2]])?;
    let ground = Ground::new(0.0, 1.0, 90.0)?.with_profile(slope.clone());
    let camera = Camera::new([15.0, 7.0, -9.0], [-15.0, -6.5, 9.0], 0.7, [800, 450])?;
    let mut film = std::env::args().nth(1).map(Film::create).transpose()?;
    let (mut evaluator, mut stage) = (Evaluator::new(), Stage::new());
    for tick in 0..640 {
        // Each man feels ahead, and stops for an enemy or for a friend who is in the line.
        let (caster, mut met) = (evaluator.ray_caster(&crowd, 0.0)?, Vec::new());
        for it in &men {
            let ray = Ray::new((it.position + Vec3::Y * 1.3).into(), it.heading().into());
            let hit = caster.cast(ray.radius(0.3).max_distance(2.4).ignoring(it.body))?;
            let other = hit.and_then(|hit| men.iter().find(|it| it.body == hit.instance()));
            let other = other.filter(|other| other.side != it.side || other.wheeled >= FRAC_PI_2);
            met.push(other.map(|other| other.side));
        }
        for (it, met) in men.iter_mut().zip(met).filter(|(it, _)| it.health > 0) {
            it.march(if met.is_some() { 0.0 } else { 1.4 * TICK as f32 }, &slope);
            crowd.walk_to(&[it.body], &[it.position.into()], Some(&[it.heading().into()]), TICK)?;
            let is_in_range = met.is_some_and(|side| side != it.side);
            crowd.set_parameter(it.body.layer(1), "in range", is_in_range.into())?;
        }
        crowd.advance(TICK)?;
        let normal = slope.at(0.0).1;
        let answer = |it: &mut Probe| it.set_ground(slope.at(it.position()[2]).0, normal);
        crowd.plant_feet(|probes| probes.iter_mut().for_each(answer))?;

        // A blow is a sphere that is swept along the pike.
        let (caster, mut struck) = (evaluator.ray_caster(&crowd, 0.0)?, Vec::new());
        for event in crowd.events().filter(|it| it.kind() == EventKind::Marker(blow)) {
            let held = crowd.riders(event.instance())?.next().expect("he has a pike");
            let held = crowd.placement(held)?;
            let ray = Ray::new(held.translation(), held.axes()[1]).radius(0.15).max_distance(2.5);
            struck.extend(caster.cast(ray.ignoring(event.instance()))?.map(|it| it.instance()));
        }
        for it in men.iter_mut().filter(|it| it.health > 0 && struck.contains(&it.body)) {
            it.health -= 1;
            crowd.trigger(it.body.layer(1), if it.health > 0 { "hit" } else { "die" })?;
            if it.health == 0 {
                crowd.trigger(it.body, "die")?;
                crowd.let_go_over(it.body, &left_arm, 0.2)?;
                crowd.remove_legs(it.body)?;
                crowd.tilt_to(it.body, normal, 0.8)?;
            }
        }

        if let Some(film) = film.as_mut().filter(|_| tick % 2 == 0) {
            stage.set(&[evaluator.plan(&crowd, View::all())?])?;
            film.add(&stage.paint(&camera, Some(&ground))?, 2.0 * TICK)?;
        }
    }
    println!("{} of {} have fallen", men.iter().filter(|it| it.health == 0).count(), men.len());
    film.map_or(Ok(()), Film::finish)
}

impl Soldier {
    fn heading(&self) -> Vec3 {
        self.side * Quat::from_rotation_y(FRAC_PI_2 - self.wheeled) * Vec3::Z
    }

    fn march(&mut self, step: f32, slope: &Profile) {
        let is_wheeling = (self.side * self.position).x > -6.9 && self.wheeled < FRAC_PI_2;
        self.position += self.heading() * step * if is_wheeling { self.arm / 12.0 } else { 1.0 };
        self.wheeled += if is_wheeling { step / 12.0 } else { 0.0 };
        self.position.y = slope.at(self.position.z).0;
    }
}
