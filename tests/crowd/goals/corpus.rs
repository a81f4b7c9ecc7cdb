//! Real bodies on stairs, and on the paths of real pedestrians.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cavalcade::{Legs, Mount};
use glam::Vec3Swizzles;

use super::feet::{UP, stairs, tick, with_legs};
use super::*;

const GAIT: [&str; 3] = ["Idle_Loop", "Walk_Loop", "Jog_Fwd_Loop"];
const SOLES: [&str; 4] = ["DEF-foot.L", "DEF-toe.L", "DEF-foot.R", "DEF-toe.R"];

static HUMANOID: LazyLock<Character> = LazyLock::new(|| {
    let mut armature =
        with_gait(corpus("gltf/AnimationLibrary_Godot_Standard.gltf").to_str().unwrap(), &GAIT);
    armature.retain_clips(|clip| GAIT.contains(&clip.name()));
    armature.bake().unwrap()
});

fn corpus(file: &str) -> PathBuf {
    Path::new(&std::env::var_os("CAVALCADE_CORPUS").unwrap()).join(file)
}

/// Where each of the soles is, with its height over where it stands at rest.
fn soles(solo: &Solo) -> [Vec3; 4] {
    static REST: LazyLock<[f32; 4]> =
        LazyLock::new(|| SOLES.map(|it| Solo::new(&HUMANOID, Affine::IDENTITY).at(it).y));
    let at = |name| {
        Vec3::from(solo.crowd.bone(solo.who, HUMANOID.bone(name).unwrap()).unwrap().translation())
    };
    std::array::from_fn(|sole| at(SOLES[sole]) - Vec3::Y * REST[sole])
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn the_humanoid_walks_up_and_down_steps_and_a_slope() {
    let slope = |z: f32| (z * 0.3249, [0.0, 1.0, -0.3249]);
    // The last is a hurry, at 3.5 treads a second and not 2, and the knee turns faster to match.
    let cases =
        [(stairs as fn(_) -> _, 0.6, 15.0), (slope, 1.06, 15.0), (stairs, 1.06, 15.0 * 3.5 / 2.0)];
    for ((upwards, pace, knee_limit), sign) in
        cases.into_iter().flat_map(|it| [(it, 1.0), (it, -1.0)])
    {
        let ground = |z: f32| {
            let (height, [x, y, z]) = upwards(z);
            (sign * height, [x, y, sign * z])
        };
        let mut solo = with_legs(Solo::going(&HUMANOID, &["Walk_Loop"], pace));
        let (mut lowest, mut knees) = (Vec::new(), Vec::new());
        let halves = |it: &Solo| {
            [it.at("DEF-shin.L") - it.at("DEF-thigh.L"), it.at("DEF-foot.L") - it.at("DEF-shin.L")]
        };
        let lengths = halves(&solo).map(Vec3::length);
        for _ in 0..600 {
            tick(&mut solo, ground);
            lowest.push(
                soles(&solo)
                    .map(|it| it.y - ground(it.z).0)
                    .into_iter()
                    .fold(f32::INFINITY, f32::min),
            );
            let [thigh, shin] = halves(&solo);
            assert_near(thigh.length(), lengths[0], 1e-4);
            assert_near(shin.length(), lengths[1], 1e-4);
            knees.push(thigh.angle_between(shin).to_degrees());
        }
        let share =
            |holds: fn(f32) -> bool| lowest.iter().filter(|&&it| holds(it)).count() as f32 / 600.0;
        let (clear, down) = (share(|it| it > -0.025), share(|it| it < 0.025));
        let fastest_knee = knees.windows(2).map(|it| (it[1] - it[0]).abs()).fold(0.0, f32::max);
        println!("clear in {clear}, down in {down}, a knee turns by {fastest_knee}° in a frame");
        // On level ground the clip's own knee turns by 7.5°.
        assert!(clear >= 0.95 && down >= 0.9 && fastest_knee < knee_limit);
    }
}

/// Walks the people of a recording. Returns the mean speeds of their planted feet and of them.
fn replay(file: &str, frames_a_second: f32, unit: f32, legs: &Legs) -> [f32; 2] {
    let mut paths = BTreeMap::<u32, Vec<Vec3>>::new();
    let text = std::fs::read_to_string(corpus(file)).unwrap();
    for row in text.lines().filter(|row| !row.starts_with('#') && !row.is_empty()) {
        let numbers = Vec::from_iter(row.split_whitespace().map(|it| it.parse::<f32>().unwrap()));
        paths
            .entry(numbers[0] as u32)
            .or_default()
            .push(Vec3::new(numbers[2], 0.0, -numbers[3]) * unit);
    }
    let (mut slides, mut speeds) = (Vec::new(), Vec::new());
    let seconds = f64::from(frames_a_second.recip());
    for path in paths.values() {
        let mut solo = Solo::going(&HUMANOID, &GAIT, 0.0);
        solo.crowd.set_legs(solo.who, legs).unwrap();
        let seen = Vec::from_iter(path.iter().map(|&position| {
            solo.crowd.walk_to(&[solo.who], &[position.into()], None, seconds).unwrap();
            solo.crowd.advance(seconds).unwrap();
            solo.crowd
                .plant_feet(|probes| probes.iter_mut().for_each(|it| it.set_ground(0.0, UP)))
                .unwrap();
            soles(&solo)
        }));
        for (feet, places) in seen.windows(2).zip(path.windows(2)).skip(2) {
            speeds.push(places[0].distance(places[1]) * frames_a_second);
            // A foot that is on the floor stands on its heel or on its toes.
            for foot in [[0, 1], [2, 3]] {
                let down =
                    foot.into_iter().filter(|&sole| feet[0][sole].y.max(feet[1][sole].y) < 0.005);
                let moves = down
                    .map(|sole| (feet[1][sole] - feet[0][sole]).xz().length() * frames_a_second);
                slides.extend(moves.reduce(f32::min));
            }
        }
    }
    [slides, speeds].map(|all| all.iter().sum::<f32>() / all.len() as f32)
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn a_held_foot_does_not_drag_a_slow_walkers_hips_down() {
    let mut free = Solo::going(&HUMANOID, &["Idle_Loop", "Walk_Loop"], 0.5);
    let mut planted = with_legs(free.clone());
    for _ in 0..300 {
        [&mut free, &mut planted].into_iter().for_each(|solo| tick(solo, |_| (0.0, UP)));
        assert_at(planted.at("DEF-hips"), free.at("DEF-hips"), 0.03);
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn planted_feet_hardly_slide_in_a_corridor() {
    let [slide, speed] =
        replay("trajectories/uo-050-180-180.txt", 16.0, 0.01, &Legs::new(&HUMANOID).unwrap());
    println!("corridor: feet slide at {slide} m/s, and people go at {speed}");
    assert!(slide < 0.1 * speed);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn a_queue_at_a_bottleneck_steps_and_does_not_slide() {
    let legs = Legs::new(&HUMANOID).unwrap();
    let [[locked, speed], [free, _]] = [legs.clone(), legs.without_locks()]
        .map(|legs| replay("trajectories/040_c_56_h-.txt", 25.0, 1.0, &legs));
    println!(
        "bottleneck: feet slide at {locked} m/s, or {free} with no locks, and people go at {speed}"
    );
    assert!(locked < 0.2 * speed && locked < 0.25 * free);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn horses_stand_on_a_slope_with_their_hooves_in_shape() {
    let loose = cavalcade::load(corpus("gltf/Horse.glb")).unwrap();
    assert_error(Legs::new(&loose.bake().unwrap()), ErrorKind::Unsupported, "attach_limbs");
    for mut horse in [loose, cavalcade::load(corpus("wild/mesh2motion_horse.glb")).unwrap()] {
        horse.attach_limbs().unwrap();
        let name = |bone: usize| horse.bones()[bone].name();
        let hooves = Vec::from_iter(
            horse
                .feet()
                .into_iter()
                .map(|it| [name(horse.bones()[it].parent().unwrap()), name(it)]),
        );
        let horse = horse.bake().unwrap();
        let (level, mut sloped) =
            (Solo::new(&horse, Affine::IDENTITY), with_legs(Solo::new(&horse, Affine::IDENTITY)));
        let slope = 15_f32.to_radians();
        for _ in 0..90 {
            sloped.crowd.advance(1.0 / 60.0).unwrap();
            let answer = |it: &mut cavalcade::Probe| {
                it.set_ground(it.position()[2] * slope.tan(), [0.0, slope.cos(), -slope.sin()])
            };
            sloped.crowd.plant_feet(|probes| probes.iter_mut().for_each(answer)).unwrap();
        }
        for [above, hoof] in hooves {
            let place = sloped.bone(hoof).translation;
            let height = place.y - place.z * slope.tan();
            assert!((height - level.bone(hoof).translation.y).abs() < 0.04, "{hoof}: {height}");
            let [was, is] = [&level, &sloped].map(|it| it.bone(above).inverse() * it.bone(hoof));
            assert!(was.matrix3.abs_diff_eq(is.matrix3, 1e-3), "{hoof} has folded");
        }
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn the_knight_sits_on_the_horse_with_no_numbers() {
    let [horse, knight] = ["gltf/Horse.glb", "gltf/Knight.glb"]
        .map(|it| cavalcade::load(corpus(it)).unwrap().bake().unwrap());
    let mut solo = Solo::new(&knight, Affine::IDENTITY);
    let steed = solo.crowd.spawn(&horse, Affine::IDENTITY).unwrap();
    let (torso, head) = (Mount::on(horse.bone("Torso").unwrap()), solo.bone("head"));
    solo.crowd.mount(solo.who, steed, torso.inherit_scale(false).in_place()).unwrap();
    assert!(solo.bone("head").abs_diff_eq(head, 1e-4));
    solo.crowd.mount(solo.who, steed, torso.upright()).unwrap();
    assert!(solo.bone("head").matrix3.abs_diff_eq(head.matrix3, 1e-4));
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn a_leg_that_its_clip_stretches_keeps_its_foot_down() {
    let mut body = cavalcade::load(corpus("gltf/PlatformerCharacter.glb")).unwrap();
    body.attach_limbs().unwrap();
    body.make_loop("CharacterArmature|Walk").unwrap();
    let body = body.bake().unwrap();
    let mut walkers =
        [Solo::new(&body, Affine::IDENTITY), with_legs(Solo::new(&body, Affine::IDENTITY))];
    for Solo { crowd, who, .. } in &mut walkers {
        crowd
            .play(*who, Play::new(body.clip("CharacterArmature|Walk").unwrap()).looping())
            .unwrap();
        crowd.set_follows_root_motion(*who, true).unwrap();
    }
    for _ in 0..240 {
        let [free, planted] = walkers.each_mut().map(|it| {
            it.crowd.advance(1.0 / 60.0).unwrap();
            it.crowd.plant_feet_level();
            it.bone("Foot.L").translation.y
        });
        assert!((planted - free).abs() < 0.1, "{planted}, where the clip has {free}");
    }
}
