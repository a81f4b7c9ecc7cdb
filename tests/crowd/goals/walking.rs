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
    let mut solo = walker();
    let (who, statue) = (solo.who, solo.crowd.spawn(&KNIGHT, Affine::IDENTITY).unwrap());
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
    solo.assert_refuses(InvalidArgument, "not playing a gait", |it| {
        it.walk_to(&[who, statue], &[here; 2], None, 0.1)
    });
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
