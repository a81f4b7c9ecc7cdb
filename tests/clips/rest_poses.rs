//! The same motion gives the same result, whatever its file's rest pose, axes, units, names and strays.

use std::f64::consts::{FRAC_PI_2, PI};

use cavalcade::Armature;
use glam::{DAffine3, DQuat, DVec3};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::person::*;
use super::support::*;

const BODY: Person = Person {
    names: UNREAL,
    arms_down: 0.7,
    hips_height: 0.8,
    spine_bones: 3,
    has_odd_axes: true,
    ..PLAIN
};

/// What a file has that says how its bones are twisted.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Evidence {
    CleanRest,
    Skin,
    /// Each chain's bones have their own axes along it, in one way.
    Convention,
    Nothing,
}

#[derive(Debug)]
struct File {
    evidence: Evidence,
    names: Names,
    unit: f64,
    is_z_up: bool,
    has_camera: bool,
    /// By bone: its axes, and how it is turned at rest.
    axes: Vec<DQuat>,
    rest: Vec<DQuat>,
}

fn rotation(most: f64) -> impl Strategy<Value = DQuat> {
    (prop::array::uniform3(-1.0..1.0), 0.0..most).prop_map(|(axis, angle)| {
        DQuat::from_axis_angle(DVec3::from(axis).normalize_or(DVec3::X), angle)
    })
}

fn quarter_turns() -> impl Strategy<Value = DQuat> {
    prop::array::uniform3(0..4).prop_map(|turns| {
        let [x, y, z] = turns.map(|it| f64::from(it) * FRAC_PI_2);
        DQuat::from_euler(glam::EulerRot::XYZ, x, y, z)
    })
}

fn file() -> impl Strategy<Value = File> {
    use Evidence::*;
    use prop::collection::vec;
    use prop::sample::select;
    let bones = PLAIN.armature().bones().len();
    let style = (
        select(&[CleanRest, Skin, Convention, Nothing]),
        select(&[MIXAMO, UNREAL, RIGIFY, POSER, KAYKIT, JOINTS]),
        select(&[1.0, 39.37, 100.0]),
    );
    (
        style,
        any::<[bool; 2]>(),
        vec(rotation(PI), bones),
        vec(quarter_turns(), 5),
        vec(rotation(PI), bones),
    )
        .prop_map(
            |((evidence, names, unit), [is_z_up, has_camera], mut axes, by_chain, rest)| {
                if evidence == Convention {
                    // The torso has four bones, and then each limb has three.
                    axes =
                        (0..axes.len()).map(|bone| by_chain[bone.saturating_sub(1) / 3]).collect();
                }
                File { evidence, names, unit, is_z_up, has_camera, axes, rest }
            },
        )
}

impl File {
    fn armature(&self) -> Armature {
        let plain = PLAIN.armature();
        let space = DQuat::from_rotation_x(if self.is_z_up { FRAC_PI_2 } else { 0.0 });
        let dressed = |pose: Pose| {
            let bones = pose.iter().zip(&self.axes).map(|(bone, &axes)| {
                let (_, turn, place) = bone.to_scale_rotation_translation();
                DAffine3::from_rotation_translation(space * turn * axes, space * place * self.unit)
            });
            let camera = DAffine3::from_translation(DVec3::new(20.0, 150.0, 90.0) * self.unit);
            Vec::from_iter(bones.chain(self.has_camera.then_some(camera)))
        };
        let clean = pose(&plain, None, 0.0);
        let mut rest = clean.clone();
        for (bone, &turn) in
            plain.bones().iter().zip(&self.rest).filter(|_| self.evidence != Evidence::CleanRest)
        {
            rest = turned(&plain, rest, bone.name(), turn);
        }

        let mut bones = hierarchy(&Person { names: self.names, ..PLAIN }.armature());
        bones.extend(self.has_camera.then(|| ("Camera".into(), None)));
        let mut armature = rigged(bones, &dressed(rest));
        if self.evidence == Evidence::Skin {
            armature = bound(armature, &dressed(clean)[..plain.bones().len()].to_vec());
        }
        recorded(&armature, 0..=60, |time| dressed(strolling(&plain, time)))
    }
}

fn fitted(source: &Armature) -> Vec<Pose> {
    let mut body = BODY.armature();
    body.retarget(source).unwrap();
    (0..=10).map(|step| pose(&body, Some("Take"), f64::from(step) / 5.0)).collect()
}

fn config() -> ProptestConfig {
    let config = ProptestConfig::default();
    let rng_seed =
        if config.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { config.rng_seed };
    ProptestConfig { rng_seed, failure_persistence: None, ..config }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn the_same_motion_gives_the_same_result(file in file()) {
        let plain = PLAIN.armature();
        let want = fitted(&recorded(&plain, 0..=60, |time| strolling(&plain, time)));
        let body = BODY.armature();
        for (got, want) in fitted(&file.armature()).iter().zip(&want) {
            for ((got, want), bone) in got.iter().zip(want).zip(body.bones()) {
                let (name, apart) = (bone.name(), got.translation.distance(want.translation));
                prop_assert!(apart < 0.01, "{name} is {apart} out of place");
                // With nothing to say where the head looks, it is taken to look ahead on average.
                if file.evidence != Evidence::Nothing || name != "head" {
                    let [got, want] = [got, want].map(|it| it.to_scale_rotation_translation().1);
                    let degrees = got.angle_between(want).to_degrees();
                    prop_assert!(degrees < 2.0, "{name} is turned {degrees}° wrong");
                }
            }
        }
    }
}

#[test]
fn a_t_pose_on_tiptoe_or_leaning_gives_the_same_result() {
    let plain = PLAIN.armature();
    let want = fitted(&recorded(&plain, 0..=60, |time| strolling(&plain, time)));
    let x = DQuat::from_rotation_x;
    for (bones, turn) in
        [(&["LeftFoot", "RightFoot"][..], x(0.6)), (&["LeftFoot"], x(-0.22)), (&["Hips"], x(0.2))]
    {
        let rest = bones
            .iter()
            .fold(pose(&plain, None, 0.0), |pose, bone| turned(&plain, pose, bone, turn));
        let source =
            recorded(&rigged(hierarchy(&plain), &rest), 0..=60, |time| strolling(&plain, time));
        for (got, want) in fitted(&source).concat().iter().zip(want.concat()) {
            assert!(got.abs_diff_eq(want, 0.02), "{bones:?}: {got} is not {want}");
        }
    }
}

#[test]
fn a_body_that_rests_oddly_keeps_its_facing_and_gets_flat_feet() {
    let (plain, about) = (PLAIN.armature(), DAffine3::from_rotation_y(PI));
    let source = recorded(&plain, 0..=60, |time| strolling(&plain, time));
    let odd = turned(&plain, pose(&plain, None, 0.0), "LeftArm", DQuat::from_rotation_z(-0.7));
    let odd = turned(&plain, odd, "LeftLeg", DQuat::from_rotation_x(0.5));
    let mut body = rigged(hierarchy(&plain), &moved(about, odd));
    body.retarget(&source).unwrap();
    for (got, want) in pose(&body, Some("Take"), 1.0).iter().zip(strolling(&plain, 1.0)) {
        assert!(got.abs_diff_eq(about * want, 0.02), "{got} is not {}", about * want);
    }
}
