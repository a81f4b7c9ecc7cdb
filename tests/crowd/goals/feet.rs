use cavalcade::{Axis, Legs, Mount, RootMotion, Transform};
use glam::{Quat, Vec3Swizzles};

use super::*;

pub const UP: [f32; 3] = [0.0, 1.0, 0.0];

pub fn stairs(z: f32) -> (f32, [f32; 3]) {
    (0.17 * (z / 0.3).floor().max(0.0), UP)
}

pub fn with_legs(mut solo: Solo) -> Solo {
    let legs = Legs::new(solo.crowd.character(solo.who).unwrap()).unwrap();
    solo.crowd.set_legs(solo.who, &legs).unwrap();
    solo
}

fn plant(solo: &mut Solo, ground: impl Fn(Vec3) -> Option<(f32, [f32; 3])>) {
    let answer = |probes: &mut [cavalcade::Probe]| {
        for probe in probes {
            ground(probe.position().into())
                .into_iter()
                .for_each(|(height, normal)| probe.set_ground(height, normal));
        }
    };
    solo.crowd.plant_feet(answer).unwrap();
}

/// Advances, puts the placement on ground that varies along z, and plants the feet.
pub fn tick(solo: &mut Solo, ground: impl Fn(f32) -> (f32, [f32; 3])) {
    solo.crowd.advance(TICK).unwrap();
    let mut placement = Affine3A::from(solo.crowd.placement(solo.who).unwrap());
    placement.translation.y = ground(placement.translation.z).0;
    solo.crowd.set_placement(solo.who, placement).unwrap();
    plant(solo, |point| Some(ground(point.z)));
}

fn sentry() -> Solo {
    with_legs(Solo::new(&KNIGHT, Affine::IDENTITY))
}

/// Moves the placement along x, in a tick on level ground.
fn move_to(solo: &mut Solo, x: f32) {
    solo.crowd.set_placement(solo.who, Affine::from_translation([x, 0.0, 0.0])).unwrap();
    tick(solo, |_| (0.0, UP));
}

#[test]
fn each_foot_goes_to_its_ground_and_the_hips_to_the_lower() {
    let mut solo = sentry();
    plant(&mut solo, |point| Some((if point.x > 0.0 { 0.1 } else { -0.2 }, UP)));
    assert_at(solo.at("Hips"), [0.0, 0.78, 0.0], 1e-4);
    assert_at(solo.at("Foot.L"), [0.1, 0.19, 0.0], 1e-4);
    assert_at(solo.at("Foot.R"), [-0.1, -0.11, 0.0], 1e-4);
    assert!(
        solo.at("Shin.L").z > 0.25
            && solo.bone("Foot.L").matrix3.abs_diff_eq(Default::default(), 1e-4)
    );
}

#[test]
fn a_foot_lies_flat_on_a_slope_whichever_way_is_up() {
    let (slope, flat) = (30_f32.to_radians().tan(), Quat::from_rotation_x(-30_f32.to_radians()));
    for (world, scale) in [
        (Quat::IDENTITY, 1.0),
        (Quat::from_rotation_x(std::f32::consts::FRAC_PI_2), 100.0),
        (Quat::from_rotation_z(-std::f32::consts::FRAC_PI_2), 1.0),
    ] {
        let placement = Transform::IDENTITY.with_rotation(world.into()).with_scale([scale; 3]);
        let mut solo = with_legs(Solo::new(&KNIGHT, placement));
        plant(&mut solo, |point| {
            Some(((world.inverse() * point).z * slope, (world * flat * Vec3::Y).into()))
        });
        assert_at(
            world.inverse() * solo.at("Foot.L") / scale,
            [0.1, 0.09 / 30_f32.to_radians().cos(), 0.0],
            1e-4,
        );
        assert_at(solo.bone("Foot.L").y_axis / scale, world * flat * Vec3::Y, 1e-4);
    }
}

#[test]
fn a_foot_with_no_ground_in_reach_stays_as_it_is_animated() {
    for ground in [None, Some((-5.0, UP)), Some((0.3, [0.0; 3]))] {
        let mut solo = sentry();
        plant(&mut solo, |_| ground);
        assert_at(solo.at("Foot.L"), [0.1, 0.09, 0.0], 1e-5);
        assert_at(solo.at("Shin.L"), [0.1, 0.51, 0.025], 1e-3);
    }
}

#[test]
fn with_no_ground_feet_go_wherever_the_placement_does() {
    let mut solo = sentry();
    for step in 0..30 {
        let place = Vec3::new(0.03, 0.1, 0.0) * step as f32;
        solo.crowd.set_placement(solo.who, Affine::from_translation(place.into())).unwrap();
        solo.crowd.advance(TICK).unwrap();
        plant(&mut solo, |_| None);
        assert_at(
            solo.at("Foot.L") - place,
            [0.1, 0.09, 0.0],
            if step < 20 { 0.031 } else { 1e-4 },
        );
    }
}

#[test]
fn a_runner_or_a_galloper_neither_sinks_into_a_hill_nor_floats_over_it() {
    let hill = |z: f32| (z * 0.45, [0.0, 1.0, -0.45]);
    for (character, clip, pace, foot, ankle) in
        [(&KNIGHT, "Run", 5.5, "Foot.L", 0.09), (&HORSE, "Gallop", 8.0, "ForeHoof.L", 0.17)]
    {
        for ground in [stairs, hill] {
            let mut solo = with_legs(Solo::going(character, &[clip], pace));
            let clearances = Vec::from_iter((0..300).map(|_| {
                tick(&mut solo, ground);
                solo.at(foot).y - ground(solo.at(foot).z).0 - ankle
            }));
            let sunk = clearances.iter().filter(|&&it| it < -0.025).count();
            assert!(
                sunk < clearances.len() / 50 && clearances.iter().all(|&it| it > -0.05),
                "{clip}: {sunk} frames"
            );
            // On level ground, the gallop has this hoof down in a sixth of its frames.
            let down = clearances.iter().filter(|&&it| it < 0.035).count();
            assert!(down > clearances.len() / 15, "{clip}: down in {down} frames");
        }
    }
}

#[test]
fn a_locked_foot_is_held_until_it_strays_and_then_steps_in_turn() {
    let mut solo = sentry();
    move_to(&mut solo, 0.0);
    move_to(&mut solo, 0.15);
    assert_at(solo.at("Foot.L"), [0.1, 0.09, 0.0], 2e-3);
    assert!(solo.at("Hips").y < 0.975, "the hips drop to keep the feet in reach");

    let mut heights = Vec::new();
    for _ in 0..45 {
        move_to(&mut solo, 0.25);
        heights.push(["Foot.L", "Foot.R"].map(|foot| solo.at(foot).y - 0.09));
    }
    assert!(heights.iter().all(|[left, right]| left.min(*right) < 3e-3));
    assert!([0, 1].iter().all(|&foot| heights.iter().any(|it| it[foot] > 0.04)));
    assert_at(solo.at("Foot.L"), [0.35, 0.09, 0.0], 1e-3);
    assert_at(solo.at("Foot.R"), [0.15, 0.09, 0.0], 1e-3);
}

#[test]
fn feet_start_afresh_after_a_teleport_or_a_ride_and_never_lock_if_told_not_to() {
    let mut solo = sentry();
    move_to(&mut solo, 0.0);
    let mut unlocked = solo.clone();
    let mut rider = solo.clone();
    move_to(&mut solo, 50.0);
    assert_at(solo.at("Foot.L"), [50.1, 0.09, 0.0], 1e-4);

    unlocked.crowd.set_legs(solo.who, &Legs::new(&KNIGHT).unwrap().without_locks()).unwrap();
    for x in [0.0, 0.15] {
        move_to(&mut unlocked, x);
    }
    assert_at(unlocked.at("Foot.L"), [0.25, 0.09, 0.0], 1e-4);

    move_to(&mut rider, 0.15);
    let steed = rider.crowd.spawn(&HORSE, Affine::IDENTITY).unwrap();
    rider
        .crowd
        .mount(rider.who, steed, Mount::on(HORSE.bone("Saddle").unwrap()).in_place())
        .unwrap();
    rider.crowd.plant_feet(|probes| assert!(probes.is_empty())).unwrap();
    rider.crowd.dismount(rider.who).unwrap();
    assert_at(rider.at("Foot.L"), [0.25, 0.09, 0.0], 1e-4);
}

#[test]
fn a_walker_who_is_moved_too_fast_does_not_slide() {
    let slide = |solo: &mut Solo| {
        solo.crowd.set_follows_root_motion(solo.who, false).unwrap();
        let path = Vec::from_iter((0..240).map(|step| {
            solo.crowd
                .set_placement(
                    solo.who,
                    Affine::from_translation([0.0, 0.0, 1.6 * step as f32 / 60.0]),
                )
                .unwrap();
            tick(solo, |_| (0.0, UP));
            solo.at("Foot.L")
        }));
        let planted = path.windows(2).filter(|it| it[0].y < 0.093 && it[1].y < 0.093);
        median(planted.map(|it| (it[1] - it[0]).xz().length() * 60.0).collect())
    };
    let walker = Solo::going(&KNIGHT, &["Walk"], 1.4);
    assert_near(slide(&mut walker.clone()), 0.2, 0.01);
    assert_near(slide(&mut with_legs(walker)), 0.0, 0.01);
}

#[test]
fn between_ticks_a_foot_goes_on_rising_for_a_step() {
    let mut solo = with_legs(Solo::going(&KNIGHT, &["Walk"], 1.4));
    let (mut guessed, mut held) = (0.0, 0.0);
    for _ in 0..120 {
        let mut ahead = solo.clone();
        ahead.crowd.advance(TICK).unwrap();
        let before = solo.at("Foot.L");
        tick(&mut solo, |z| (0.3 * z, [0.0, 1.0, -0.3]));
        guessed += (ahead.at("Foot.L").y - solo.at("Foot.L").y).abs();
        held += (before.y - solo.at("Foot.L").y).abs();
    }
    assert!(guessed < held / 4.0, "{guessed} against {held}");
}

#[test]
fn a_horse_pitches_with_a_slope_and_has_every_hoof_on_it() {
    for slope in [0.3, -0.3] {
        let mut horse = with_legs(Solo::new(&HORSE, Affine::IDENTITY));
        plant(&mut horse, |point| Some((slope * point.z, [0.0, 1.0, -slope])));
        let along = horse.bone("Hips").z_axis;
        assert_near(along.y / along.z, slope, 0.01);
        for hoof in ["ForeHoof.L", "ForeHoof.R", "HindHoof.L", "HindHoof.R"].map(|it| horse.at(it))
        {
            assert_near(hoof.y - slope * hoof.z, 0.17 * slope.hypot(1.0), 2e-3);
        }
    }
}

#[test]
fn a_crowd_plants_its_feet_alike_on_any_number_of_threads() {
    let run = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            let mut solo = Solo::new(&KNIGHT, Affine::IDENTITY);
            let kinds = [&KNIGHT, &HORSE].map(|it| (it, Legs::new(it).unwrap()));
            for number in 0..3000 {
                let (character, legs) = &kinds[usize::from(number % 7 == 0)];
                let who = solo
                    .crowd
                    .spawn(character, Affine::from_translation([0.0, 0.0, number as f32 * 1e-4]))
                    .unwrap();
                solo.crowd
                    .play(
                        who,
                        Play::new(character.clip("Walk").unwrap())
                            .looping()
                            .start_at(f64::from(number) * 0.37),
                    )
                    .unwrap();
                solo.crowd.set_legs(who, legs).unwrap();
                if number % 11 == 0 {
                    let oldest = solo.crowd.instances().nth(1).unwrap();
                    solo.crowd.despawn(oldest).unwrap();
                }
            }
            (0..3).for_each(|_| tick(&mut solo, stairs));
            let mut evaluator = Evaluator::new();
            let frame = evaluator.plan(&solo.crowd, View::all()).unwrap();
            let mut palettes = vec![[[0.0_f32; 4]; 3]; frame.output_len()];
            frame.write_palettes(&mut palettes).unwrap();
            palettes
        })
    };
    assert!(run(1) == run(4));
}

#[test]
fn feet_keep_their_bits_whoever_comes_and_goes_beside_them() {
    let spawn = |solo: &mut Solo, character: &Character| {
        let who = solo.crowd.spawn(character, Affine::from_translation([0.0, 0.0, 0.5])).unwrap();
        solo.crowd.play(who, Play::new(character.clip("Walk").unwrap()).looping()).unwrap();
        solo.crowd.set_legs(who, &Legs::new(character).unwrap()).unwrap();
        who
    };
    for (character, others) in [(&KNIGHT, &HORSE), (&HORSE, &KNIGHT)] {
        let mut alone = Solo::going(character, &["Idle", "Walk"], 0.8);
        let mut among = alone.clone();
        let mut neighbours = Vec::from_iter((0..17).map(|_| spawn(&mut among, others)));
        [alone, among] = [alone, among].map(with_legs);
        for step in 0..120 {
            if step % 6 == 5 && !neighbours.is_empty() {
                among.crowd.despawn(neighbours.remove(0)).unwrap();
            }
            let [own, shared] = [&mut alone, &mut among].map(|solo| {
                let bones = |solo: &Solo| {
                    Vec::from_iter(
                        character.bone_ids().map(|it| solo.crowd.bone(solo.who, it).unwrap()),
                    )
                };
                let before = bones(solo);
                tick(solo, stairs);
                [before, bones(solo)]
            });
            assert_eq!(own, shared, "in step {step}");
        }
    }
}

#[test]
fn a_blend_of_gaits_has_its_feet_on_the_floor() {
    // With a run in it, a gait is in the air for much of its cycle.
    for (pace, ticks_down) in [(0.3, 120), (0.7, 120), (2.0, 60)] {
        let mut solo = with_legs(Solo::going(&KNIGHT, &["Idle", "Walk", "Run"], pace));
        let lowest = Vec::from_iter((0..240).map(|_| {
            tick(&mut solo, |_| (0.0, UP));
            solo.at("Foot.L").y.min(solo.at("Foot.R").y) - 0.09
        }));
        assert!(lowest.iter().all(|&it| it > -0.006), "at {pace}: {lowest:?}");
        assert!(lowest.iter().filter(|&&it| it < 0.006).count() > ticks_down, "at {pace}");
    }
}

#[test]
fn bad_ground_and_bad_legs_are_refused_and_change_nothing() {
    use ErrorKind::{InvalidArgument, InvalidHierarchy, Unsupported, WrongCharacter};
    let mut solo = sentry();
    solo.crowd.advance(TICK).unwrap();
    solo.assert_refuses(InvalidArgument, "height is NaN", |crowd| {
        crowd.plant_feet(|probes| probes[4].set_ground(f32::NAN, UP))
    });
    solo.assert_refuses(WrongCharacter, "legs", |crowd| {
        crowd.set_legs(solo.who, &Legs::new(&HORSE)?)
    });

    let legs_of = |file: &str, feet: &[&str]| {
        let mut armature = cavalcade::load(file).unwrap();
        armature.set_feet(feet).unwrap();
        Legs::new(&armature.bake().unwrap())
    };
    assert_error(
        legs_of("data/rider.glb", &["Shin.L", "Shin.R"]),
        InvalidHierarchy,
        "no two bones of its own",
    );
    assert_error(
        legs_of("data/rider.glb", &["Foot.L"; 2]),
        InvalidHierarchy,
        "no two bones of its own",
    );
    assert_error(legs_of("data/rider.glb", &["Foot.L"; 5]), Unsupported, "5 feet");
}

#[test]
fn a_placement_of_no_size_or_a_huge_one_does_not_spoil_later_ticks() {
    for size in [0.0, 1e30] {
        let mut solo = sentry();
        solo.crowd.set_placement(solo.who, Transform::IDENTITY.with_scale([size; 3])).unwrap();
        (0..2).for_each(|_| tick(&mut solo, |_| (0.0, UP)));
        (0..60).for_each(|_| move_to(&mut solo, 0.0));
        assert_at(solo.at("Foot.L"), [0.1, 0.09, 0.0], 0.19);
        assert_near(solo.at("Foot.L").y, 0.09, 1e-3);
    }
}

#[test]
fn feet_with_no_ground_never_lock() {
    let mut solo = sentry();
    for step in 0..10 {
        let x = 0.27 * step as f32;
        solo.crowd.set_placement(solo.who, Affine::from_translation([x, 0.0, 0.0])).unwrap();
        solo.crowd.advance(TICK).unwrap();
        plant(&mut solo, |_| None);
        assert_at(solo.at("Foot.L"), [x + 0.1, 0.09, 0.0], 1e-4);
    }
}

#[test]
fn up_can_be_against_an_axis() {
    let upside_down = Transform::IDENTITY.with_scale([1.0, -1.0, -1.0]);
    let mut solo = with_legs(Solo::new(&KNIGHT, upside_down));
    plant(&mut solo, |point| Some((if point.x > 0.0 { -0.1 } else { 0.2 }, [0.0, -1.0, 0.0])));
    assert_at(solo.at("Hips"), [0.0, -0.78, 0.0], 1e-4);
    assert_at(solo.at("Foot.L"), [0.1, -0.19, 0.0], 1e-4);
    assert_at(solo.at("Foot.R"), [-0.1, 0.11, 0.0], 1e-4);
}

#[test]
fn a_move_to_another_floor_starts_afresh() {
    let mut solo = sentry();
    tick(&mut solo, |_| (0.0, UP));
    tick(&mut solo, |_| (-2.4, UP));
    assert_at(solo.at("Foot.L"), [0.1, -2.31, 0.0], 1e-4);
}

#[test]
fn a_sliver_of_a_tick_does_not_fling_the_body() {
    let (mut solo, ramp) = (sentry(), |point: Vec3| Some((0.3 * point.z, [0.0, 1.0, -0.3])));
    plant(&mut solo, ramp);
    solo.crowd.set_placement(solo.who, Affine::from_translation([0.0, 0.015, 0.05])).unwrap();
    solo.crowd.advance(2e-6).unwrap();
    plant(&mut solo, ramp);
    solo.crowd.advance(TICK).unwrap();
    assert_near(solo.at("Hips").y, 0.99, 0.1);
}

#[test]
fn level_ground_is_at_each_placements_own_height_whichever_way_is_up() -> cavalcade::Result<()> {
    let body = cavalcade::load("data/rider.glb")?.bake()?;
    let (legs, foot) = (Legs::new(&body)?, body.bone("Foot.L")?);
    let mut crowd = Crowd::new();
    let upstairs = Affine::from_translation([0.0, 0.6, 0.6]);
    let people = crowd
        .spawn_bulk(&body, &[Affine::IDENTITY, upstairs, upstairs * Axis::Y.turn_to(Axis::Z)])?;
    let unplanted = crowd.clone();
    people.iter().try_for_each(|&person| crowd.set_legs(person, &legs))?;
    for _ in 0..30 {
        crowd.advance(0.04)?;
        crowd.plant_feet_level();
    }
    for person in people {
        let [planted, free] =
            [&crowd, &unplanted].map(|it| it.bone(person, foot).unwrap().translation());
        assert!(glam::Vec3::from(planted).distance(free.into()) < 0.005, "{planted:?} {free:?}");
    }
    Ok(())
}

#[test]
fn feet_lock_in_the_last_clip_of_a_large_library() -> cavalcade::Result<()> {
    let mut body = cavalcade::load("data/rider.glb")?;
    body.extract_root_motion("Walk", RootMotion::of("Hips"))?;
    let walk = body.clip("Walk")?.clone();
    (0..2000).try_for_each(|number| body.add_clip(walk.clone().with_name(number.to_string())))?;
    let body = body.bake()?;
    let path = |clip: &str| {
        let mut crowd = Crowd::new();
        let walker = crowd.spawn(&body, Affine::IDENTITY)?;
        crowd.play(walker, Play::new(body.clip(clip)?).looping())?;
        crowd.set_legs(walker, &Legs::new(&body)?)?;
        let step = |tick: u8| {
            crowd.set_placement(
                walker,
                Affine::from_translation([0.0, 0.0, 0.03 * f32::from(tick)]),
            )?;
            crowd.advance(1.0 / 60.0)?;
            crowd.plant_feet_level();
            crowd.bone(walker, body.bone("Foot.L")?)
        };
        (0..60).map(step).collect::<cavalcade::Result<Vec<_>>>()
    };
    assert_eq!(path("1999")?, path("Walk")?);
    Ok(())
}
