//! Gaits over velocities in any direction, strides, and random phases.

use cavalcade::*;

use crate::stage::*;

/// A clip for each cycle time and velocity along x and z, named by its number.
fn stepper(clips: &[(f64, [f32; 2])]) -> Solo {
    let clip = |(number, &(seconds, _)): (usize, &(f64, _))| {
        let leaning = linear(&[0.0], [turn(Vec3::X, number as f32)]);
        Clip::new(number.to_string(), seconds).with_rotation(0, leaning)
    };
    let mut armature = figure(clips.iter().enumerate().map(clip));
    for (number, &(_, [x, z])) in clips.iter().enumerate() {
        armature.set_velocity(&number.to_string(), [x, 0.0, z], Axis::Y).unwrap();
    }
    Solo::new(&armature)
}

fn going(clips: &[(f64, [f32; 2])], [x, z]: [f32; 2]) -> Solo {
    let mut solo = stepper(clips);
    let gait = Gait::new(&solo.character, solo.character.clip_ids()).unwrap();
    solo.crowd.play(solo.it, Play::gait_with_velocity(&gait, [x, 0.0, z])).unwrap();
    solo
}

#[track_caller]
fn assert_weights(solo: &Solo, want: &[f64]) {
    let mut got = vec![0.0; want.len()];
    solo.crowd.playing(solo.it).unwrap().for_each(|it| got[it.clip().index()] += it.weight());
    assert!(got.iter().zip(want).all(|(a, b)| (a - b).abs() < 1e-6), "{got:?} is not {want:?}");
}

fn phase(solo: &Solo) -> f64 {
    solo.crowd.plays(solo.it).unwrap().next().unwrap().0.get_start().unwrap()
}

const CORNER: [(f64, [f32; 2]); 3] = [(1.0, [0.0, 0.0]), (1.0, [1.0, 0.0]), (1.0, [0.0, 1.0])];
const COMPASS: [(f64, [f32; 2]); 6] = [
    (2.0, [0.0, 0.0]),
    (1.0, [0.0, 1.4]),
    (0.7, [0.0, 4.0]),
    (0.8, [1.0, 0.0]),
    (0.8, [-1.0, 0.0]),
    (1.1, [0.0, -0.9]),
];

#[test]
fn weights_are_barycentric_and_beyond_the_clips_those_of_the_edge() {
    assert_weights(&going(&CORNER, [0.25, 0.25]), &[0.5, 0.25, 0.25]);
    let mut solo = going(&CORNER, [1.0, 1.0]);
    assert_weights(&solo, &[0.0, 0.5, 0.5]);
    assert_at(solo.run(3.0, 1).placement(), [3.0, 0.0, 3.0]);
}

#[test]
fn clips_of_unequal_cycles_give_exactly_the_velocity() {
    let mut solo = going(&[(1.0, [0.0, 1.4]), (0.8, [-1.0, 0.0])], [-0.5, 0.7]);
    assert_weights(&solo, &[4.0 / 9.0, 5.0 / 9.0]);
    assert_close(phase(solo.run(0.4, 1)), 0.4 * 9.0 / 8.0, 1e-6);
    assert_at(solo.placement(), [-0.2, 0.0, 0.28]);
}

#[test]
fn a_gait_of_forward_clips_takes_the_forward_part() {
    assert_at(going(&COMPASS[..3], [0.6, 0.8]).run(2.0, 1).placement(), [0.0, 0.0, 1.6]);
    assert_weights(&going(&COMPASS[..3], [0.2, -1.0]), &[1.0, 0.0, 0.0]);
}

#[test]
fn two_clips_at_one_velocity_are_named_and_at_one_speed_are_welcome() {
    let gait = |solo: Solo| Gait::new(&solo.character, solo.character.clip_ids());
    let twins = stepper(&[(1.0, [0.0, 1.0]), (1.0, [1.0, 0.0]), (0.5, [1.0, 0.0])]);
    assert_refused(gait(twins), ErrorKind::InvalidArgument, "\"1\" and \"2\"");
    assert_eq!(Vec::from_iter(gait(stepper(&CORNER)).unwrap().paces()), [0.0, 1.0, 1.0]);
}

#[test]
fn a_bad_velocity_or_stride_changes_nothing() {
    let Solo { mut crowd, it, .. } = going(&COMPASS, [0.0, 1.0]);
    let before = crowd.checksum();
    let velocities = [[1.0; 3], [f32::NAN; 3]];
    assert_refused(
        crowd.set_velocity_bulk(&[it; 2], &velocities, 0.0),
        ErrorKind::InvalidArgument,
        "entry 1: the velocity",
    );
    assert_refused(
        crowd.set_stride_bulk(&[it; 2], &[0.5, 0.0]),
        ErrorKind::InvalidArgument,
        "entry 1: the stride",
    );
    assert_eq!(crowd.checksum(), before);
}

#[test]
fn a_stride_factor_divides_the_cycle_and_keeps_the_velocity() {
    for (velocity, factor) in [([0.0, 1.4], 0.5), ([0.0, 1.4], 1.25), ([0.4, -0.3], 0.7)] {
        let mut usual = going(&COMPASS, velocity);
        let mut solo = usual.clone();
        solo.crowd.set_stride(solo.it, factor).unwrap();
        assert_close(phase(solo.run(0.25, 1)) * f64::from(factor), phase(usual.run(0.25, 1)), 1e-9);
        assert_at(solo.placement(), [velocity[0] / 4.0, 0.0, velocity[1] / 4.0]);
    }
}

#[test]
fn a_ramp_of_any_length_ends() {
    for seconds in [5e-324, 4e-317, 1e-300, 1e-9] {
        let mut solo = going(&COMPASS, [0.0, 4.0]);
        solo.crowd.set_velocity(solo.it, [-1.0, 0.0, -1.0], seconds).unwrap();
        assert_at(solo.run(1.0, 1).placement(), [-1.0, 0.0, -1.0]);
    }
}

#[test]
fn a_sidestep_in_mid_ramp_is_saved_with_its_stride_and_the_crowds_origin() {
    let Solo { character, .. } = stepper(&COMPASS);
    let (mut crowd, gait) = (
        Crowd::with_origin([5e5, 0.0, 5.6e6]).unwrap(),
        Gait::new(&character, character.clip_ids()).unwrap(),
    );
    let it = crowd.spawn(&character, Affine::IDENTITY).unwrap();
    crowd.set_stride(it, 0.8).unwrap();
    crowd.set_seed(it, 7).unwrap();
    crowd.play(it, Play::gait(&gait, 1.0)).unwrap();
    crowd.set_velocity(it, [0.9, 0.0, -0.4], 1.0).unwrap();
    crowd.advance(0.4).unwrap();

    let mut loaded = Crowd::from_bytes(&crowd.to_bytes(), &[character]).unwrap();
    assert_eq!(
        (loaded.origin(), loaded.stride(it), loaded.seed(it)),
        (crowd.origin(), Ok(0.8), Ok(7))
    );
    for crowd in [&mut crowd, &mut loaded] {
        crowd.advance(0.3).unwrap();
    }
    assert_eq!(loaded.checksum(), crowd.checksum());
    assert_eq!(loaded.root_motion(it), crowd.root_motion(it));
    assert!(
        Vec3::from(loaded.velocity(it).unwrap().unwrap())
            .abs_diff_eq(Vec3::new(0.63, 0.0, 0.02), 1e-6)
    );
}

#[test]
fn random_phases_are_spread_evenly_and_follow_the_seed() {
    let Solo { character, mut crowd, .. } = stepper(&COMPASS);
    let idle = Play::new(character.clip("0").unwrap()).looping().random_phase();
    let mut start = |seed: Option<u64>| {
        let it = crowd.spawn(&character, Affine::IDENTITY).unwrap();
        seed.inspect(|&seed| crowd.set_seed(it, seed).unwrap());
        crowd.play(it, idle).unwrap();
        crowd.playing(it).unwrap().next().unwrap().time()
    };
    let mut tenths = [0; 10];
    (0..1000).for_each(|_| tenths[(start(None) * 5.0) as usize] += 1);
    assert!(tenths.iter().all(|count| (70..130).contains(count)), "{tenths:?}");
    assert!(start(Some(1)) == start(Some(1)) && start(Some(1)) != start(Some(2)));
}

#[test]
fn those_who_go_one_way_share_a_pose_and_others_do_not() {
    let Solo { character, mut crowd, it } = going(&COMPASS, [0.5, 0.5]);
    let gait = Gait::new(&character, character.clip_ids()).unwrap();
    let others = [0.5, -0.5].map(|x| {
        let other = crowd.spawn(&character, Affine::IDENTITY).unwrap();
        crowd.play(other, Play::gait_with_velocity(&gait, [x, 0.0, 0.5])).map(|()| other).unwrap()
    });
    let mut evaluator = Evaluator::new();
    let frame = evaluator.plan(&crowd, View::all().share(0.1)).unwrap();
    let [own, same, other] = [it, others[0], others[1]].map(|it| frame.palette_range(it).unwrap());
    assert!(own == same && own != other);
}
