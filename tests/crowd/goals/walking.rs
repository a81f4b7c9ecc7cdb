use cavalcade::Transform;
use glam::Vec3Swizzles;

use super::feet::{UP, with_legs};
use super::*;

const SECONDS: f64 = 0.04;

fn walker() -> Solo {
    with_legs(Solo::going(&KNIGHT, &["Idle", "Walk", "Run"], 0.0))
}

fn walk(solo: &mut Solo, position: Vec3, heading: Option<Vec3>) {
    let headings = heading.map(|it| [it.into()]);
    solo.crowd
        .walk_to(&[solo.who], &[position.into()], headings.as_ref().map(|it| &it[..]), SECONDS)
        .unwrap();
    solo.crowd.advance(SECONDS).unwrap();
    solo.crowd
        .plant_feet(|probes| probes.iter_mut().for_each(|it| it.set_ground(0.0, UP)))
        .unwrap();
}

fn placement(solo: &Solo) -> Affine3A {
    solo.crowd.placement(solo.who).unwrap().into()
}

#[test]
fn a_walker_stands_on_its_position_faces_its_way_and_keeps_its_size() {
    let mut solo = walker();
    solo.crowd.set_placement(solo.who, Transform::IDENTITY.with_scale([2.0; 3])).unwrap();
    for tick in 0..50 {
        let position = Vec3::new(30.0 - 2.8 * 0.04 * tick as f32, 0.0, 7.0);
        walk(&mut solo, position, None);
        assert_at(placement(&solo).translation, position, 0.0);
    }
    assert_at(placement(&solo).z_axis, [-2.0, 0.0, 0.0], 1e-4);
    let heaviest = solo.crowd.playing(solo.who).unwrap().find(|it| it.weight() > 0.999).unwrap();
    assert_eq!(heaviest.clip(), KNIGHT.clip("Walk").unwrap());
}

#[test]
fn a_walker_turns_at_a_limited_rate_to_its_course_or_its_heading() {
    for heading in [None, Some(Vec3::X), Some(Vec3::ZERO)] {
        let (mut solo, mut facings) = (walker(), Vec::new());
        for tick in 0..75 {
            walk(
                &mut solo,
                Vec3::Z * 0.05 * (25 - (tick - 25_i32).abs()) as f32,
                heading.filter(|_| tick > 25),
            );
            facings.push(Vec3::from(placement(&solo).z_axis));
        }
        assert!(facings.windows(2).all(|it| it[0].angle_between(it[1]) < 0.33));
        assert_at(facings[74], heading.filter(|it| it.x > 0.0).unwrap_or(Vec3::NEG_Z), 0.02);
    }
}

#[test]
fn noise_on_the_spot_neither_turns_a_walker_nor_moves_its_feet() {
    let (mut solo, mut random) = (walker(), fastrand::Rng::with_seed(1));
    walk(&mut solo, Vec3::ZERO, None);
    let foot = solo.at("Foot.L");
    for _ in 0..200 {
        walk(&mut solo, Vec3::new(random.f32() - 0.5, 0.0, random.f32() - 0.5) * 0.01, None);
        assert_at(solo.at("Foot.L"), foot, 0.015);
    }
    assert_at(placement(&solo).z_axis, Vec3::Z, 1e-6);
}

#[test]
fn a_creep_becomes_small_steps() {
    for way in [Vec3::Z, Vec3::X] {
        let mut solo = walker();
        let path = Vec::from_iter((0..500).map(|tick| {
            walk(&mut solo, way * 0.004 * tick as f32, Some(Vec3::Z));
            solo.at("Foot.L")
        }));
        let moves = Vec::from_iter(
            path.windows(2).map(|it| ((it[1] - it[0]).xz().length(), it[0].y.max(it[1].y))),
        );
        let in_the_air: f32 = moves.iter().filter(|it| it.1 > 0.094).map(|it| it.0).sum();
        let on_the_ground: f32 = moves.iter().filter(|it| it.1 <= 0.094).map(|it| it.0).sum();
        assert!(in_the_air > 1.6 && on_the_ground < 0.3, "{way}: {in_the_air} and {on_the_ground}");
    }
}

#[test]
fn a_jump_to_another_place_is_no_sprint() {
    let mut solo = walker();
    for position in [Vec3::ZERO, Vec3::ZERO, Vec3::X * 40.0, Vec3::X * 40.0] {
        walk(&mut solo, position, None);
        assert_eq!(solo.crowd.playing(solo.who).unwrap().count(), 1);
    }
    assert_at(solo.at("Foot.L").with_y(0.0), [40.1, 0.0, 0.0], 0.1);
}

#[test]
fn what_cannot_walk_is_refused_and_changes_nothing() {
    use ErrorKind::InvalidArgument;
    let solo = walker();
    let who = solo.who;
    let (here, nowhere) = ([1.0; 3], [f32::NAN; 3]);
    solo.assert_refuses(InvalidArgument, "entry 1: the position", |it| {
        it.walk_to(&[who; 2], &[here, nowhere], None, 0.1)
    });
    solo.assert_refuses(InvalidArgument, "heading", |it| {
        it.walk_to(&[who], &[here], Some(&[nowhere]), 0.1)
    });
    solo.assert_refuses(InvalidArgument, "0 headings", |it| {
        it.walk_to(&[who], &[here], Some(&[]), 0.1)
    });
    solo.assert_refuses(InvalidArgument, "0 s", |it| it.walk_to(&[who], &[here], None, 0.0));
    solo.assert_refuses(InvalidArgument, "velocity", |it| {
        it.walk_to_with_velocities(&[who], &[here], &[nowhere], None, 0.1)
    });
    solo.assert_refuses(InvalidArgument, "origin", |it| {
        it.walk_to(&[who], &[[5e5, 0.0, 5.6e6]], None, 0.1)
    });
    solo.assert_refuses(InvalidArgument, "turn rate", |it| it.set_turn_rate(who, -1.0));
}

fn pace(solo: &Solo) -> f32 {
    solo.crowd.pace(solo.who).unwrap().unwrap() as f32
}

/// Walks along +z at 1.2 m/s, for these ticks.
fn stroll(solo: &mut Solo, ticks: std::ops::Range<u16>) {
    ticks.for_each(|tick| walk(solo, Vec3::Z * 0.048 * f32::from(tick), None));
}

#[test]
fn one_who_plays_no_gait_is_placed_and_the_rest_walk() {
    let mut solo = walker();
    let dying = solo.crowd.spawn(&KNIGHT, Affine::IDENTITY).unwrap();
    solo.crowd.play(dying, Play::new(KNIGHT.clip("Sit").unwrap())).unwrap();
    for tick in 0..25 {
        let position = [0.04 * tick as f32, 0.0, 0.0];
        solo.crowd.walk_to(&[dying, solo.who], &[position; 2], None, SECONDS).unwrap();
        solo.crowd.advance(SECONDS).unwrap();
        assert_eq!(solo.crowd.placement(dying).unwrap(), Affine::from_translation(position));
    }
    assert_near(pace(&solo), 1.0, 1e-3);
}

#[test]
fn a_gap_in_the_positions_is_no_sprint_and_a_long_one_leaves_no_velocity() {
    let mut solo = walker();
    stroll(&mut solo, 0..50);
    let mut sitter = solo.clone();
    solo.crowd.advance(10.0 * SECONDS).unwrap();
    stroll(&mut solo, 60..61);
    assert_near(pace(&solo), 1.2, 1e-3);

    let (mut traveller, mut roamer) = (sitter.clone(), sitter.clone());
    sitter.crowd.advance(60.0).unwrap();
    stroll(&mut sitter, 49..50);
    assert_eq!(pace(&sitter), 0.0);

    traveller.crowd.advance(10.0).unwrap();
    stroll(&mut traveller, 2000..2001);
    assert!(pace(&traveller) == 0.0 && traveller.crowd.teleported(traveller.who).unwrap());

    roamer.crowd.set_follows_root_motion(roamer.who, true).unwrap();
    roamer.crowd.advance(100.0 * SECONDS).unwrap();
    stroll(&mut roamer, 150..151);
    assert_near(pace(&roamer), 1.2, 0.01);
}

#[test]
fn a_newcomer_with_a_velocity_enters_walking_and_facing_its_way() {
    let mut solo = walker();
    let (position, velocity) = ([3.0, 0.0, 9.0], [0.0, 0.0, -1.3]);
    solo.crowd
        .walk_to_with_velocities(&[solo.who], &[position], &[velocity], None, SECONDS)
        .unwrap();
    assert_at(placement(&solo).z_axis, Vec3::NEG_Z, 1e-6);
    assert_near(pace(&solo), 1.3, 1e-6);
    assert!(!solo.crowd.teleported(solo.who).unwrap());
}

#[test]
fn positions_in_another_unit_or_with_another_up_axis_are_teleports() {
    for (way, is_wrong) in
        [(Vec3::Z * 100.0, true), (Vec3::Y, true), (Vec3::new(0.0, 0.6, 1.0), false)]
    {
        let mut solo = walker();
        let teleports = (0..20).filter(|&tick| {
            walk(&mut solo, way * 0.05 * tick as f32, None);
            solo.crowd.teleported(solo.who).unwrap()
        });
        let count = teleports.count();
        assert!(if is_wrong { count >= 18 } else { count == 0 }, "{count} along {way}");
    }
}

#[test]
fn a_short_step_back_or_aside_turns_nobody_and_a_long_one_does() {
    for way in [Vec3::NEG_Z, Vec3::X] {
        let mut solo = walker();
        (0..25).for_each(|tick| walk(&mut solo, way * 0.012 * tick as f32, None));
        assert_at(placement(&solo).z_axis, Vec3::Z, 1e-6);
        assert_at(solo.crowd.velocity(solo.who).unwrap().unwrap(), way * 0.3, 1e-3);
        (25..200).for_each(|tick| walk(&mut solo, way * 0.012 * tick as f32, None));
        assert_at(placement(&solo).z_axis, way, 0.01);
    }
}

#[test]
fn a_horse_turns_round_at_its_rate_and_steps() {
    for (given, rate) in [(None, 1.5), (Some(0.5), 0.5)] {
        let mut solo = with_legs(Solo::going(&HORSE, &["Idle", "Walk"], 0.0));
        given.inspect(|&rate| solo.crowd.set_turn_rate(solo.who, rate).unwrap());
        walk(&mut solo, Vec3::ZERO, None);
        let path = Vec::from_iter((0..40).map(|_| {
            walk(&mut solo, Vec3::ZERO, Some(Vec3::new(0.01, 0.0, -1.0)));
            solo.at("ForeHoof.L")
        }));
        assert_near(Vec3::from(placement(&solo).z_axis).angle_between(Vec3::Z), 1.6 * rate, 0.02);
        let lift = path.iter().map(|it| it.y - path[0].y).fold(0.0, f32::max);
        let still = path.windows(2).filter(|it| it[0].distance(it[1]) < 1e-3).count();
        assert!(lift > 0.03 && still >= 4, "it lifts by {lift}, and is still for {still} ticks");
    }
}

#[test]
fn a_walker_goes_every_way_with_its_feet_planted_apart_and_inside_its_bounds() {
    for degrees in (0..360).step_by(15) {
        let (mut solo, way) =
            (walker(), glam::Quat::from_rotation_y((degrees as f32).to_radians()) * Vec3::Z);
        let bones = ["Foot.L", "Foot.R", "Hand.L", "Head"].map(|it| KNIGHT.bone(it).unwrap());
        let seen = Vec::from_iter((0..100).map(|tick| {
            walk(&mut solo, way * 0.028 * tick as f32, Some(Vec3::Z));
            let points =
                bones.map(|it| Vec3::from(solo.crowd.bone(solo.who, it).unwrap().translation()));
            let sphere = solo.crowd.tight_bounds(solo.who, 0.0).unwrap();
            assert!(points.iter().all(|it| it.distance(sphere.center().into()) <= sphere.radius()));
            assert!(points[0].distance(points[1]) > 0.1, "the feet meet at {degrees}°");
            points
        }));
        let slowest =
            |it: &[[Vec3; 4]]| [0, 1].map(|foot| (it[1][foot] - it[0][foot]).xz().length());
        let slide = median(seen[25..].windows(2).map(slowest).map(|[a, b]| a.min(b)).collect());
        assert!(slide / 0.04 < 0.05, "{slide} at {degrees}°");
    }
}

#[test]
fn one_call_on_many_threads_walks_a_crowd_as_single_calls_do() {
    let mut together = walker();
    let gait = Gait::new(&KNIGHT, ["Idle", "Walk"].map(|it| KNIGHT.clip(it).unwrap())).unwrap();
    let mut people = Vec::from_iter((0..2000).map(|number| {
        let who = together.crowd.spawn(&KNIGHT, Affine::IDENTITY).unwrap();
        if number % 9 == 0 {
            together.crowd.fade_to(who, Play::gait(&gait, 0.0), 5.0).unwrap();
        } else {
            together.crowd.play(who, Play::gait(&gait, 0.0)).unwrap();
        }
        who
    }));
    people.reverse();
    people.extend_from_within(100..120);
    let mut apart = together.clone();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    for tick in 0..3 {
        let place = |entry: usize| [0.04 * tick as f32, 0.0, 2e-5 * (entry * tick) as f32];
        let places = Vec::from_iter((0..people.len()).map(place));
        pool.install(|| together.crowd.walk_to(&people, &places, None, SECONDS)).unwrap();
        for (&who, &place) in people.iter().zip(&places) {
            apart.crowd.walk_to(&[who], &[place], None, SECONDS).unwrap();
        }
    }
    assert!(format!("{:?}", together.crowd) == format!("{:?}", apart.crowd));
}

/// A bone as it is drawn, six times a tick, in the last of 3 s of ticks at 10 Hz along a `path`.
fn drawn_between_ticks(
    mut solo: Solo,
    names: &[&str],
    path: impl Fn(f32) -> Vec3,
) -> Vec<Vec<Vec3>> {
    let (mut frames, mut poses) = (Vec::new(), Poses::new());
    for tick in 0..30 {
        solo.crowd.walk_to(&[solo.who], &[path(tick as f32 * 0.1).into()], None, 0.1).unwrap();
        solo.crowd.advance(0.1).unwrap();
        solo.crowd.plant_feet_level();
        for frame in 0..6 {
            let view = View::all().ahead(f64::from(frame) / 60.0);
            Evaluator::new().plan(&solo.crowd, view).unwrap().write_poses(&mut poses);
            let at = |name: &&str| {
                poses.bone(solo.who, KNIGHT.bone(name).unwrap()).unwrap().translation().into()
            };
            frames.push(names.iter().map(at).collect());
        }
    }
    frames.split_off(90)
}

fn moves(frames: &[Vec<Vec3>], bone: usize) -> Vec<Vec3> {
    frames.windows(2).map(|pair| pair[1][bone] - pair[0][bone]).collect()
}

#[test]
fn between_ticks_a_walker_moves_evenly_and_its_feet_stay_planted() {
    let straight = |time: f32| Vec3::Z * 1.3 * time;
    let curve = |time: f32| Vec3::new(1.0 - (0.26 * time).cos(), 0.0, (0.26 * time).sin()) * 5.0;
    for path in [&straight as &dyn Fn(f32) -> Vec3, &curve] {
        let frames = drawn_between_ticks(walker(), &["Hips", "Foot.L", "Foot.R"], path);
        moves(&frames, 0).iter().for_each(|it| assert_near(it.xz().length() * 60.0, 1.3, 0.25));
        let slower = moves(&frames, 1)
            .into_iter()
            .zip(moves(&frames, 2))
            .map(|(a, b)| a.xz().length().min(b.xz().length()));
        assert_near(median(slower.collect()) * 60.0, 0.0, 0.2);
    }
}

#[test]
fn between_ticks_a_walker_goes_on_up_a_ramp_but_not_up_a_stair() {
    let legless = || Solo::going(&KNIGHT, &["Idle", "Walk"], 0.0);
    let ramp = drawn_between_ticks(legless(), &["Hips"], |time| Vec3::new(0.0, 0.5, 1.0) * time);
    let level = drawn_between_ticks(legless(), &["Hips"], |time| Vec3::Z * time);
    let stair = drawn_between_ticks(legless(), &["Hips"], |time| {
        Vec3::new(0.0, f32::from(time > 2.0), time)
    });
    for (frame, level) in level.iter().enumerate() {
        assert_near(ramp[frame][0].y - level[0].y, 0.5 * (1.5 + frame as f32 / 60.0), 1e-4);
        assert_near(stair[frame][0].y - level[0].y, f32::from(frame >= 36), 1e-4);
    }
}

#[test]
fn a_view_looks_at_most_one_tick_ahead_of_a_walker_and_back_along_its_path() {
    let mut solo = walker();
    for z in [0.0, 0.1, 0.2] {
        solo.crowd.walk_to(&[solo.who], &[[0.0, 0.0, z]], None, 0.1).unwrap();
        solo.crowd.advance(0.1).unwrap();
    }
    let drawn_at = |crowd: &Crowd, ahead| {
        let (mut evaluator, mut instances) =
            (Evaluator::new(), [cavalcade::InstanceData::default()]);
        evaluator
            .plan(crowd, View::all().ahead(ahead).share(0.1))
            .unwrap()
            .write_instances(&mut instances)
            .unwrap();
        instances[0].placement().translation()[2]
    };
    for (ahead, z) in [(-0.1, 0.1), (0.05, 0.25), (5.0, 0.3)] {
        assert_near(drawn_at(&solo.crowd, ahead), z, 1e-6);
    }
    solo.crowd.advance(0.11).unwrap();
    assert_near(drawn_at(&solo.crowd, 0.05), 0.2, 1e-6);
}

fn drawn(solo: &Solo, name: &str, ahead: f64) -> Vec3 {
    let mut poses = Poses::new();
    Evaluator::new().plan(&solo.crowd, View::all().ahead(ahead)).unwrap().write_poses(&mut poses);
    poses.bone(solo.who, KNIGHT.bone(name).unwrap()).unwrap().translation().into()
}

#[test]
fn planted_feet_do_not_jump_at_a_long_tick_whether_a_view_looks_ahead_or_back() {
    for (tick, slope) in [(0.1, 0.0), (0.1, 0.25), (0.1, -0.25), (0.2, 0.0), (1.0 / 30.0, 0.5)] {
        let mut solo = walker();
        let bones =
            |solo: &Solo, ahead| ["Hips", "Foot.L", "Foot.R"].map(|it| drawn(solo, it, ahead));
        for number in 0..60 {
            let (last, predicted) = (bones(&solo, 0.0), bones(&solo, tick));
            let z = 1.2 * (f64::from(number) * tick) as f32;
            solo.crowd.walk_to(&[solo.who], &[[0.0, slope * z, z]], None, tick).unwrap();
            solo.crowd.advance(tick).unwrap();
            let ramp = |it: &mut cavalcade::Probe| {
                it.set_ground(slope * it.position()[2], [0.0, 1.0, -slope])
            };
            solo.crowd.plant_feet(|probes| probes.iter_mut().for_each(ramp)).unwrap();
            if number > 10 {
                let (now, back) = (bones(&solo, 0.0), bones(&solo, -tick));
                for bone in 0..3 {
                    assert_near(predicted[bone].distance(now[bone]), 0.0, 0.002);
                    assert_near(back[bone].distance(last[bone]), 0.0, 0.002);
                }
            }
        }
    }
}

#[test]
fn a_walker_that_is_placed_elsewhere_or_misses_a_tick_is_drawn_still() {
    for ticks in 4..16 {
        let mut solo = Solo::going(&KNIGHT, &["Idle", "Walk"], 0.0);
        for tick in 0..ticks {
            let position = [0.0, 0.17 * f32::from(tick + 1 == ticks), 0.15 * tick as f32];
            solo.crowd.walk_to(&[solo.who], &[position], None, 0.1).unwrap();
            solo.crowd.advance(0.1).unwrap();
        }
        let moved = |crowd: &Crowd, ahead| {
            let figure = |ahead| {
                let (mut evaluator, mut data) =
                    (Evaluator::new(), [cavalcade::InstanceData::default()]);
                let frame = evaluator.plan(crowd, View::all().ahead(ahead).share(0.1)).unwrap();
                frame.write_instances(&mut data).unwrap();
                Vec3::from(data[0].placement().translation())
            };
            figure(ahead) - figure(0.0)
        };
        assert!(moved(&solo.crowd, -5.0).abs_diff_eq(Vec3::new(0.0, -0.17, -0.15), 1e-5));
        let here = solo.crowd.placement(solo.who).unwrap();
        for (shift, goes_on) in
            [([0.0, 1.0, 0.0], true), ([50.0, 0.0, 0.0], false), ([0.0, 0.0, 2.0], false)]
        {
            let mut placed = solo.crowd.clone();
            placed.set_placement(solo.who, Affine::from_translation(shift) * here).unwrap();
            assert_eq!(moved(&placed, 0.09) != Vec3::ZERO, goes_on, "{shift:?}");
        }
        solo.crowd.advance(0.1).unwrap();
        assert_eq!(moved(&solo.crowd, -0.1), Vec3::ZERO);
    }
}
