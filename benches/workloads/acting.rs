//! State machines, grips, layers in model space, corpses and rays.

use std::hint::black_box;

use cavalcade::{Affine, Evaluator, Layer, Limb, Mount, Play, Ray, Reach, Result, State};
use cavalcade::{Crowd, EventKind, StateMachine, Transition, View};
use glam::Vec3;

use super::{Cast, Kind, Rows, STEP, Stage, Workload};

/// What is added to a crowd in which each loops one clip.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Act {
    /// At the end of each cycle, it fades to one of the loops at random over 0.2 s.
    Machine,
    /// The same with no fade, so that everyone samples one clip.
    CuttingMachine,
    /// The fades of `Machine`, made by a host that polls events.
    Polling,
    /// A spear in one hand.
    Spear,
    /// The other hand holds that too, with a rotation.
    Grip,
    /// The same with a lance, whose pennant is animated.
    Lance,
    LanceGrip,
    /// A gesture on the upper body, in model space.
    AimedLayer,
}

/// Where 10,000 rays come from. People stand a square metre each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rays {
    /// None: only readying the crowd.
    None,
    /// Down from above, all over the crowd, so that everyone is posed.
    Arrows,
    /// Level, from anywhere among the crowd.
    Shots,
    /// All round from one point.
    Lidar,
    /// Level, from all along one side of the crowd.
    Volley,
}

pub fn frame(cast: &Cast, mut stage: Stage, act: Act) -> Result<Workload> {
    let Stage { crowd, body, people, random, .. } = &mut stage;
    let bones = Evaluator::new().plan(crowd, View::all())?.output_len();
    match act {
        Act::Machine | Act::CuttingMachine => {
            let names = Vec::from_iter((0..body.loops.len()).map(|it| it.to_string()));
            let states = names
                .iter()
                .zip(&body.loops)
                .map(|(name, &clip)| State::new(name, Play::new(clip).looping()));
            let any = names.iter().fold(Transition::at_end().restarting(), Transition::to);
            let fade = if act == Act::Machine { 0.2 } else { 0.0 };
            let machine = StateMachine::new(&body.character, states, [any.fade(fade)])?;
            crowd.play_machine_bulk(people, 0, &machine, 0.0)?;
            people.iter().try_for_each(|&it| crowd.seek(it, random.f64() * 10.0))?;
            (0..600).try_for_each(|_| crowd.advance(STEP))?;
        }
        Act::Polling => return polling(stage, bones),
        Act::Spear | Act::Grip | Act::Lance | Act::LanceGrip => {
            let prop =
                if matches!(act, Act::Spear | Act::Grip) { &cast.spear } else { &cast.lance };
            let arm = Limb::ending_in(&body.character, body.other_hand)?;
            for &person in people.iter() {
                let held = crowd.spawn(prop, Affine::IDENTITY)?;
                crowd.mount(held, person, Mount::on(body.hand))?;
                prop.clip_ids().try_for_each(|it| crowd.play(held, Play::new(it).looping()))?;
                if matches!(act, Act::Grip | Act::LanceGrip) {
                    let grip = Reach::pinned(held, prop.bone("Grip")?, [0.0, 0.3, 0.0]);
                    crowd.reach(person, &arm, grip.rotation([0.0, 0.0, 0.0, 1.0]))?;
                }
            }
        }
        Act::AimedLayer => {
            let layers =
                vec![Layer::overriding().mask(&body.upper_body).model_space(); people.len()];
            crowd.set_layer_bulk(people, 1, &layers)?;
        }
    }
    Ok(Workload { elements: bones, ..Workload::staged(cast, Kind::Palettes, stage)? })
}

fn polling(stage: Stage, bones: usize) -> Result<Workload> {
    let Stage { mut crowd, body, mut random, .. } = stage;
    let (mut evaluator, mut output) = (Evaluator::new(), vec![Rows::default(); bones]);
    let mut ended = Vec::new();
    let mut step = move |crowd: &mut Crowd| {
        crowd.advance(STEP)?;
        let loops = crowd.events().filter(|it| it.kind() == EventKind::Looped);
        ended.extend(loops.map(|it| it.instance()));
        ended.drain(..).try_for_each(|person| {
            let next = Play::new(body.loops[random.usize(..body.loops.len())]).looping();
            crowd.blend(person, &[(next, 1.0)], 0.2)
        })
    };
    (0..600).try_for_each(|_| step(&mut crowd))?;
    Ok(Workload::of(bones, move || {
        step(&mut crowd)?;
        evaluator.plan(&crowd, View::all())?.write_palettes(black_box(&mut output))
    }))
}

/// Only advancing, when everyone has followed a clip's root motion to its end.
pub fn corpses(mut stage: Stage) -> Result<Workload> {
    let bones = Evaluator::new().plan(&stage.crowd, View::all())?.output_len();
    let plays = vec![(Play::new(stage.body.loops[1]), 1.0); stage.people.len()];
    stage.crowd.blend_bulk(&stage.people, 0, &plays, 0.0)?;
    stage.crowd.advance(100.0)?;
    Ok(Workload::of(bones, move || stage.crowd.advance(STEP)))
}

/// Only readying the crowd and casting.
pub fn rays(mut stage: Stage, from: Rays) -> Result<Workload> {
    let (mut evaluator, random) = (Evaluator::new(), &mut stage.random);
    let bones = evaluator.plan(&stage.crowd, View::all())?.output_len();
    let rays = (0..if from == Rays::None { 0 } else { 10_000 }).map(|_| {
        let (place, (x, z)) =
            (Vec3::new(random.f32(), 0.0, random.f32()) * 100.0, (random.f32() * 6.3).sin_cos());
        let (origin, rise) = match from {
            Rays::Arrows => (place + Vec3::Y * 3.0, -1.0),
            Rays::Shots => (place + Vec3::Y * 1.4, 0.0),
            Rays::Volley => return Ray::new([place.x, 1.4, -20.0], [0.3 * x, 0.03 * z, 1.0]),
            _ => (Vec3::new(50.0, 1.9, 50.0), random.f32() * 0.5 - 0.4),
        };
        Ray::new(origin.into(), [x, rise, z])
    });
    let rays = Vec::from_iter(rays);
    let mut hits = vec![None; rays.len()];
    Ok(Workload::of(bones, move || {
        evaluator.ray_caster(&stage.crowd, 0.0)?.cast_bulk(&rays, black_box(&mut hits))
    }))
}
