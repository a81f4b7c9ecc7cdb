//! The sample rider on a flight of stairs.

use cavalcade::Probe;

use super::feet::{UP, with_legs};
use super::*;

const SECONDS: f64 = 1.0 / 30.0;
const RUN: f32 = 0.3;

/// Ten steps of this rise, from z = 2.
#[derive(Clone, Copy)]
struct Flight(f32);

impl Flight {
    fn height(self, z: f32) -> f32 {
        self.0 * (((z - 2.0) / RUN).floor() + 1.0).clamp(0.0, 10.0)
    }

    fn walk(self, solo: &mut Solo, z: f32) {
        let answer = |it: &mut Probe| it.set_ground(self.height(it.position()[2]), UP);
        solo.crowd.walk_to(&[solo.who], &[[0.0, self.height(z), z]], None, SECONDS).unwrap();
        solo.crowd.advance(SECONDS).unwrap();
        solo.crowd.plant_feet(|probes| probes.iter_mut().for_each(answer)).unwrap();
    }
}

fn walker() -> Solo {
    with_legs(Solo::going(&KNIGHT, &["Idle", "Walk", "Run"], 0.0))
}

fn at(solo: &Solo, bone: &str) -> Vec3 {
    solo.crowd.bone(solo.who, KNIGHT.bone(bone).unwrap()).unwrap().translation().into()
}

fn knee_degrees(solo: &Solo) -> f32 {
    let [hip, knee, ankle] = ["Thigh.L", "Shin.L", "Foot.L"].map(|bone| at(solo, bone));
    (knee - hip).angle_between(ankle - knee).to_degrees()
}

#[test]
fn each_tread_takes_one_foot_and_no_knee_bends_more_than_a_persons() {
    for (rise, speed) in [(0.17, 0.5), (0.17, 0.8), (-0.17, 0.5), (-0.17, 0.8)] {
        let (flight, mut solo) = (Flight(rise), walker());
        let (mut treads, mut before) = ([(); 2].map(|()| Vec::new()), [Vec3::ZERO; 2]);
        for tick in 0..(6.5 / speed * 30.0) as u32 {
            flight.walk(&mut solo, speed * tick as f32 / 30.0);
            let ankles = ["Foot.L", "Foot.R"].map(|bone| at(&solo, bone));
            for (side, ankle) in ankles.into_iter().enumerate() {
                assert!(ankle.y > flight.height(ankle.z) + 0.04, "{ankle} is in a step");
                let tread = ((ankle.y - 0.09) / rise).round() as i32;
                if ankle.distance(before[side]) < 0.002 && treads[side].last() != Some(&tread) {
                    treads[side].push(tread);
                }
            }
            before = ankles;
            assert!(knee_degrees(&solo) < 110.0, "{} at {rise} and {speed}", knee_degrees(&solo));
            let sphere = solo.crowd.tight_bounds(solo.who, 0.0).unwrap();
            assert!(ankles.iter().all(|it| it.distance(sphere.center().into()) <= sphere.radius()));
        }
        let mut used =
            Vec::from_iter(treads.concat().into_iter().filter(|it| (1..10).contains(it)));
        used.sort();
        assert_eq!(used, Vec::from_iter(1..10), "{treads:?} at {rise} and {speed}");
    }
}

#[test]
fn one_who_stops_on_stairs_stands_still_over_both_feet() {
    for (rise, stop) in
        [0.17, -0.17].into_iter().flat_map(|it| (160..180).step_by(3).map(move |stop| (it, stop)))
    {
        let (flight, mut solo) = (Flight(rise), walker());
        (0..stop + 90).for_each(|tick| flight.walk(&mut solo, 0.02 * tick.min(stop) as f32));
        let (z, feet) = (0.02 * stop as f32, ["Foot.L", "Foot.R"].map(|bone| at(&solo, bone)));
        (0..30).for_each(|_| flight.walk(&mut solo, z));
        for (bone, before) in ["Foot.L", "Foot.R"].into_iter().zip(feet) {
            assert_at(at(&solo, bone), before, 0.01);
            assert!((before.z - z).abs() < 0.35, "{before} is far from {z}");
        }
    }
}

#[test]
fn a_climb_is_saved_and_leaves_no_trace_on_the_stride() {
    let (flight, mut solo) = (Flight(0.17), walker());
    solo.crowd.set_stride(solo.who, 0.9).unwrap();
    let mut level = solo.clone();
    for tick in 0..450 {
        let mut loaded = solo.clone();
        loaded.crowd =
            Crowd::from_bytes(&solo.crowd.to_bytes(), std::slice::from_ref(&KNIGHT)).unwrap();
        for it in [&mut solo, &mut loaded] {
            flight.walk(it, 0.025 * tick as f32);
        }
        assert_eq!(loaded.crowd.checksum(), solo.crowd.checksum());
        Flight(0.0).walk(&mut level, 0.025 * tick as f32);
    }
    let weights =
        |it: &Solo| Vec::from_iter(it.crowd.playing(it.who).unwrap().map(|it| it.weight()));
    assert_eq!(weights(&solo), weights(&level));
}

fn step_on(solo: &mut Solo, position: Vec3, ground: impl Fn(f32) -> Option<f32>) -> [Vec3; 2] {
    let answer = |it: &mut Probe| ground(it.position()[2]).map(|height| it.set_ground(height, UP));
    solo.crowd.walk_to(&[solo.who], &[position.into()], None, SECONDS).unwrap();
    solo.crowd.advance(SECONDS).unwrap();
    solo.crowd.plant_feet(|probes| probes.iter_mut().for_each(|it| _ = answer(it))).unwrap();
    ["Foot.L", "Foot.R"].map(|bone| at(solo, bone))
}

#[test]
fn one_who_stops_short_of_a_step_a_table_or_a_drop_stands_on_the_floor() {
    for (height, start) in [0.2, 0.45, 0.9, -0.2, -1.1]
        .into_iter()
        .flat_map(|it| (0..10).map(move |start| (it, start)))
    {
        let (mut solo, ground) = (walker(), |z: f32| Some(if z > 3.0 { height } else { 0.0 }));
        let place = |tick: i32| Vec3::Z * (0.04 * (tick - 3 * start) as f32).min(2.6);
        let ankles = Vec::from_iter((0..200).map(|tick| step_on(&mut solo, place(tick), ground)));
        assert!(
            ankles[199].iter().all(|it| (it.y - 0.09).abs() < 0.02),
            "{:?} at {height}",
            ankles[199]
        );
    }
}

#[test]
fn feet_on_stairs_go_with_ground_that_moves_and_with_a_body_that_has_none() {
    for (speed, has_ground) in [(0.5, true), (-0.5, true), (0.5, false), (-0.5, false)] {
        let (flight, mut solo) = (Flight(0.17), walker());
        (0..260).for_each(|tick| flight.walk(&mut solo, 0.02 * tick.min(167) as f32));
        let before = ["Foot.L", "Foot.R"].map(|bone| at(&solo, bone));
        for tick in 1..=120 {
            let rise = speed * tick as f32 / 30.0;
            let position = Vec3::new(0.0, flight.height(3.34) + rise, 0.02 * 167.0);
            let ankles =
                step_on(&mut solo, position, |z| has_ground.then(|| flight.height(z) + rise));
            for (ankle, before) in ankles.into_iter().zip(before) {
                match has_ground {
                    true => assert_at(ankle, before + Vec3::Y * rise, 0.01),
                    false => {
                        assert_near(ankle.y - position.y, 0.09, if tick < 60 { 0.25 } else { 0.01 })
                    }
                }
            }
        }
    }
}
