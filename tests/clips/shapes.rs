//! Giving bodies other proportions.

use std::f64::consts::FRAC_PI_2;
use std::path::Path;

use cavalcade::{Affine, Armature, BodyShape, Bone, CancelToken, Clip, Crowd, Curve, ErrorKind};
use cavalcade::{Evaluator, Interpolation, Loader, Play, Transform, View};
use glam::{DAffine3, DQuat, DVec3, Vec3, Vec3Swizzles};
use serde_json::json;

use super::person::{NUMBERS, PLAIN, Person, strolling, turned};
use super::support::*;

fn with_meshes(path: impl AsRef<Path>) -> Armature {
    Loader::new().with_meshes(true).load(path.as_ref()).unwrap().into_armature(None).unwrap()
}

fn corpus(file: &str) -> Armature {
    with_meshes(Path::new(&std::env::var_os("CAVALCADE_CORPUS").unwrap()).join(file))
}

fn shaped(armature: &Armature, shape: &BodyShape) -> Armature {
    let mut shaped = armature.clone();
    shaped.reshape(shape).unwrap();
    shaped
}

fn stocky() -> BodyShape {
    BodyShape::new().height(0.9).legs(0.8).arms(1.1).head(1.2).girth(1.3)
}

/// Every skinned vertex in each frame of a clip, or at rest, of a figure that follows its motion.
fn skinned(armature: &Armature, clip: Option<&str>) -> Vec<Vec<DVec3>> {
    let mut armature = armature.clone();
    armature.retain_clips(|it| Some(it.name()) == clip);
    let character = armature.bake().unwrap();
    let (mut crowd, mut evaluator) = (Crowd::new(), Evaluator::new());
    let figure = crowd.spawn(&character, Affine::IDENTITY).unwrap();
    crowd.set_follows_root_motion(figure, true).unwrap();
    let mut seconds = 0.0;
    if let Some(clip) = clip.map(|name| character.clip(name).unwrap()) {
        crowd.play(figure, Play::new(clip)).unwrap();
        seconds = character.clip_duration(clip).unwrap().min(2.0);
    }
    let mut palette = vec![[[0.0; 4]; 3]; character.palette_len()];
    let frames = (0..=(seconds * RATE) as usize).map(|_| {
        evaluator.plan(&crowd, View::all()).unwrap().write_palettes(&mut palette).unwrap();
        crowd.advance(RATE.recip()).unwrap();
        let meshes = character.meshes().iter();
        let vertices = meshes.flat_map(|mesh| mesh.skinned_positions(&palette).unwrap());
        vertices.map(|it| Vec3::from(it).as_dvec3()).collect()
    });
    frames.collect()
}

fn lowest(points: impl IntoIterator<Item = DVec3>) -> f64 {
    points.into_iter().map(|it| it.y).fold(f64::INFINITY, f64::min)
}

fn top(armature: &Armature) -> f64 {
    skinned(armature, None)[0].iter().map(|it| it.y).fold(0.0, f64::max)
}

/// The indices of the lowest vertices.
fn soles(body: &Armature) -> Vec<usize> {
    let rest = skinned(body, None).remove(0);
    let level = lowest(rest.iter().copied()) + 0.02 * top(body);
    (0..rest.len()).filter(|&vertex| rest[vertex].y < level).collect()
}

/// How a body's feet meet the floor in one clip.
struct Footfall {
    /// By frame, the vertices of the soles, and the height of the lowest ankle.
    soles: Vec<Vec<DVec3>>,
    ankles: Vec<f64>,
}

impl Footfall {
    fn of(body: &Armature, clip: &str, soles: &[usize], feet: &[usize]) -> Self {
        let frames = skinned(body, Some(clip));
        let ankle = |frame: usize| {
            let pose = pose(body, Some(clip), frame as f64 / RATE);
            lowest(feet.iter().map(|&foot| pose[foot].translation))
        };
        Self {
            soles: frames.iter().map(|all| soles.iter().map(|&it| all[it]).collect()).collect(),
            ankles: (0..frames.len()).map(ankle).collect(),
        }
    }

    /// The most that the lowest ankle, and the lowest sole, are from where `other` has them.
    fn height_errors(&self, other: &Self) -> [f64; 2] {
        let soles =
            |it: &Self| Vec::from_iter(it.soles.iter().map(|it| lowest(it.iter().copied())));
        let apart =
            |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        [apart(&self.ankles, &other.ankles), apart(&soles(self), &soles(other))]
    }

    /// For each step between frames, the speed of the slowest vertex that `original` has on the
    /// floor. It is infinite if there is none.
    fn slips(&self, original: &Self) -> Vec<f64> {
        let floor = lowest(original.soles.concat()).max(0.0) + 0.01;
        let slowest = |(frames, original): (&[Vec<DVec3>], &[Vec<DVec3>])| {
            let down =
                (0..frames[0].len()).filter(|&it| original.iter().all(|at| at[it].y < floor));
            let speeds = down.map(|it| (frames[1][it] - frames[0][it]).xz().length() * RATE);
            speeds.fold(f64::INFINITY, f64::min)
        };
        self.soles.windows(2).zip(original.soles.windows(2)).map(slowest).collect()
    }

    /// The mean slip while `original` has a foot planted. A foot that passes at more than 0.5 m/s
    /// only brushes the floor in its swing.
    fn slide(&self, original: &Self) -> f64 {
        let slips = self.slips(original).into_iter().zip(original.slips(original));
        let planted = Vec::from_iter(slips.filter(|it| it.1 < 0.5).map(|it| it.0));
        assert!(!planted.is_empty());
        planted.iter().sum::<f64>() / planted.len() as f64
    }
}

/// With legs from 0.7 to 1.3, the lowest foot stays within 1.5 cm. Planted feet slide no more, to
/// within 1 cm/s.
fn assert_feet_stay(body: Armature, loops: &[&str], others: &[&str]) {
    assert_feet_stay_by(|[ankle, sole]| ankle.max(sole), body, loops, others);
}

fn assert_feet_stay_by(
    measure: fn([f64; 2]) -> f64,
    mut body: Armature,
    loops: &[&str],
    others: &[&str],
) {
    let clips = [loops, others].concat();
    body.retain_clips(|clip| clips.contains(&clip.name()));
    for clip in loops {
        body.make_loop(clip).unwrap();
    }
    let (soles, feet) = (soles(&body), body.feet());
    let bodies = [0.7, 0.85, 1.15, 1.3].map(|it| (it, shaped(&body, &BodyShape::new().legs(it))));
    let mut faults = Vec::new();
    for clip in clips {
        let before = Footfall::of(&body, clip, &soles, &feet);
        let slid = before.slide(&before);
        for (legs, shaped) in &bodies {
            let after = Footfall::of(shaped, clip, &soles, &feet);
            let (error, slide) = (measure(after.height_errors(&before)), after.slide(&before));
            let name = body.name();
            let line =
                format!("{name} {clip} {legs}: off {error:.4}, slide {slid:.4} to {slide:.4}");

            if error > 0.015 || slide > slid + 0.01 {
                faults.push(line);
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn the_riders_feet_stay_on_the_floor() {
    assert_feet_stay(with_meshes("data/rider.glb"), &["Walk", "Run"], &["Idle"]);
}

#[test]
fn the_pedestrians_feet_stay_on_the_floor() {
    assert_feet_stay(with_meshes("data/pedestrian.glb"), &["Walk", "Run"], &["Idle", "Sit"]);
}

#[test]
fn a_face_grows_with_its_head_and_keeps_its_curves() {
    let adult = with_meshes("data/pedestrian.glb");
    let large = shaped(&adult, &BodyShape::new().head(1.5).legs(0.9));
    let eyelids = |body: &Armature| {
        let blink = body.meshes()[0].morph_targets().find(|it| it.name() == "Blink").unwrap();
        Vec::from_iter(blink.position_offsets().iter().map(|&it| Vec3::from(it).as_dvec3()))
    };
    assert!(!eyelids(&adult).is_empty());
    for (before, after) in eyelids(&adult).into_iter().zip(eyelids(&large)) {
        assert_at(after, before * 1.5, 1e-6);
    }
    for (before, after) in adult.clips().iter().zip(large.clips()) {
        assert!((0..adult.float_channels().len()).all(|it| before.float(it) == after.float(it)));
    }
}

/// Whether a walker's bones are the same with a clip on an unmasked layer, after saving and loading.
fn leaves_bones_alone(body: &Armature, clip: &str) -> bool {
    let body = cavalcade::Character::from_bytes(&body.bake().unwrap().to_bytes()).unwrap();
    let mut crowd = Crowd::new();
    let pair = crowd.spawn_bulk(&body, &[Affine::IDENTITY; 2]).unwrap();
    pair.iter().for_each(|&it| crowd.play(it, Play::new(body.clip("Walk").unwrap())).unwrap());
    crowd.set_layer(pair[1].layer(1), cavalcade::Layer::overriding()).unwrap();
    crowd.play(pair[1].layer(1), Play::new(body.clip(clip).unwrap())).unwrap();
    crowd.advance(0.3).unwrap();
    body.bone_ids()
        .all(|bone| crowd.bone(pair[0], bone).unwrap() == crowd.bone(pair[1], bone).unwrap())
}

#[test]
fn a_blink_leaves_the_bones_alone_after_any_edit() {
    let mut adult = cavalcade::load("data/pedestrian.glb").unwrap();
    adult.retain_clips(|clip| ["Walk", "Blink"].contains(&clip.name()));
    let mut face = adult.clone();
    face.retain_clips(|clip| clip.name() == "Blink");
    type Edit<'a> = &'a dyn Fn(&mut Armature) -> cavalcade::Result<()>;
    let edits: [Edit<'_>; 8] = [
        &|it| it.reshape(&BodyShape::new().girth(1.2)),
        &|it| it.reshape(&BodyShape::child()),
        &|it| it.make_loop("Blink").map(drop),
        &|it| it.make_gait(&["Walk"]).map(drop),
        &|it| it.attach_limbs().map(drop),
        &|it| it.cut("Blink", 0.0..1.0),
        &|it| it.close_loop("Blink", 0.5),
        &|it| {
            it.retain_clips(|clip| clip.name() != "Blink");
            it.retarget(&face).map(drop)
        },
    ];
    for (number, edit) in edits.into_iter().enumerate() {
        let mut edited = adult.clone();
        edit(&mut edited).unwrap();
        assert!(leaves_bones_alone(&edited, "Blink"), "edit {number}");
    }

    // The rider has no eyelids, so nothing is left of the clip.
    let [mut adopting, mut retargeting] = [rider(), rider()];
    adopting.adopt_clips(&face).unwrap();
    retargeting.retarget(&face).unwrap();
    assert!(leaves_bones_alone(&adopting, "Blink") && leaves_bones_alone(&retargeting, "Blink"));
}

#[test]
fn a_reshaped_body_adopts_only_clips_of_its_own_shape() {
    let taller = shaped(&rider(), &BodyShape::new().legs(1.04));
    assert_refused(&taller, ErrorKind::InvalidArgument, "body shape", |it| {
        it.adopt_clips(&rider()).map(drop)
    });
    assert!(taller.shares_rig_with(&taller) && !rider().shares_rig_with(&taller));
}

#[test]
fn variations_are_saved_and_loaded_by_their_names() {
    let adult = cavalcade::load("data/pedestrian.glb").unwrap();
    let people = adult.variations([3, 4]).unwrap();
    assert_eq!(people[1].bones(), shaped(&adult, &BodyShape::random(4)).bones());
    let mut characters = Vec::from_iter(people.iter().map(|it| it.bake().unwrap()));
    let mut crowd = Crowd::new();
    let second = crowd.spawn(&characters[1], Affine::IDENTITY).unwrap();
    characters.reverse();
    let loaded = Crowd::from_bytes_by_name(&crowd.to_bytes(), &characters).unwrap();
    assert_eq!(loaded.character(second).unwrap().name(), format!("{} 4", adult.name()));
}

#[test]
fn the_horses_hooves_stay_on_the_floor() {
    assert_feet_stay(with_meshes("data/horse.glb"), &["Walk"], &["Idle"]);
}

const LIBRARY: &str = "gltf/AnimationLibrary_Godot_Standard.gltf";
const LIBRARY_LOOPS: [&str; 3] = ["Walk_Loop", "Jog_Fwd_Loop", "Crouch_Fwd_Loop"];
const LIBRARY_OTHERS: [&str; 3] = ["Idle_Loop", "Crouch_Idle_Loop", "Sitting_Idle_Loop"];

fn assert_feet_stay_in_the_librarys_clips(mut body: Armature) {
    let mut library = corpus(LIBRARY);
    library.retain_clips(|clip| [LIBRARY_LOOPS, LIBRARY_OTHERS].concat().contains(&clip.name()));
    body.retarget(&library).unwrap();
    assert_feet_stay(body, &LIBRARY_LOOPS, &LIBRARY_OTHERS);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn the_mannequins_feet_stay_on_the_floor() {
    assert_feet_stay(corpus(LIBRARY), &LIBRARY_LOOPS, &LIBRARY_OTHERS);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn the_knights_feet_stay_on_the_floor() {
    assert_feet_stay(corpus("gltf/Knight.glb"), &["Walking_A", "Running_A"], &["Idle", "PickUp"]);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn feet_stay_on_the_floor_in_retargeted_clips() {
    assert_feet_stay_in_the_librarys_clips(corpus("rigs/human-male.glb"));
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn the_rider_crouches_and_sits_with_its_feet_on_the_floor() {
    assert_feet_stay_in_the_librarys_clips(without_clips(with_meshes("data/rider.glb")));
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn feet_stay_on_the_floor_in_a_rigify_rig() {
    assert_feet_stay_in_the_librarys_clips(corpus("wild/rigify_def.glb"));
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn feet_stay_on_the_floor_in_an_fbx_body() {
    let centimetres = corpus("wild/rocketbox_female.fbx");
    assert_feet_stay_in_the_librarys_clips(shaped(&centimetres, &BodyShape::new().height(0.01)));
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn feet_that_are_ik_bones_stay_on_the_floor() {
    let [walk, idle, duck] = ["Walk", "Idle", "Duck"].map(|it| format!("CharacterArmature|{it}"));
    // Its shoes are skinned to its shins, so they tip as the knee bends, whatever the foot bone does.
    let body = corpus("gltf/PlatformerCharacter.glb");
    assert_feet_stay_by(|[ankle, _]| ankle, body, &[&walk], &[&idle, &duck]);
}

/// A thigh and a shin along -Y. One triangle is skinned to the thigh, and is also a rigid mesh on
/// each of the two bones.
fn limb() -> Armature {
    let corners = [[0.1_f32, -0.45, 0.0], [0.0, 0.0, 0.1], [0.0, 0.0, -0.1]];
    let floats =
        [corners.as_flattened(), &[0.6, 0.8, 0.0].repeat(3), &[1.0, 0.0, 0.0, 0.0].repeat(3)];
    let bytes = Vec::from_iter(floats.concat().into_iter().flat_map(f32::to_le_bytes));
    let floats = |kind, offset| json!({"bufferView": 0, "byteOffset": offset, "count": 3, "type": kind, "componentType": 5126});
    let file = json!({
        "asset": {"version": "2.0"},
        "nodes": [
            {"name": "Thigh", "children": [1], "mesh": 1},
            {"name": "Shin", "translation": [0, -0.5, 0], "mesh": 1},
            {"name": "Skin", "mesh": 0, "skin": 0},
        ],
        "skins": [{"joints": [0, 1]}],
        "meshes": [
            {"primitives": [{"attributes": {"POSITION": 0, "NORMAL": 1, "WEIGHTS_0": 2, "JOINTS_0": 3}}]},
            {"primitives": [{"attributes": {"POSITION": 0}}]},
        ],
        "accessors": [
            floats("VEC3", 0), floats("VEC3", 36), floats("VEC4", 72),
            {"count": 3, "type": "VEC4", "componentType": 5121},
        ],
        "bufferViews": [{"buffer": 0, "byteLength": bytes.len()}],
        "buffers": [{"uri": "limb.bin", "byteLength": bytes.len()}],
    });
    let loader = Loader::new().with_meshes(true);
    let asset = loader.load_bytes("limb.gltf", file.to_string().as_bytes(), |_| Ok(bytes.clone()));
    asset.unwrap().into_armature(None).unwrap()
}

#[test]
fn a_vertex_stretches_along_and_across_its_bone() {
    let limb = shaped(&limb(), &BodyShape::new().bone("Thigh", 1.1, 1.2));
    let skin = &limb.meshes()[2];
    assert_at(Vec3::from(skin.positions()[0]).into(), [0.12, -0.495, 0.0], 1e-6);
    let normal = DVec3::new(0.6 / 1.2, 0.8 / 1.1, 0.0).normalize();
    assert_at(Vec3::from(skin.normals().unwrap()[0]).into(), normal, 1e-6);
    assert!(limb.bones().iter().all(|bone| bone.rest().scale() == [1.0; 3]));

    // The rigid meshes shared a surface, and only the thigh's is stretched.
    let posed = skinned(&limb, None).remove(0);
    assert_at(posed[0], [0.12, -0.495, 0.0], 1e-6);
    assert_at(posed[3], [0.1, -0.55 - 0.45, 0.0], 1e-6);
    assert_at(posed[6], [0.12, -0.495, 0.0], 1e-6);
}

#[test]
fn longer_legs_raise_the_hips_and_lengthen_the_stride() {
    let person = PLAIN.armature();
    let mut rest = pose(&person, None, 0.0);
    for bone in ["Hips", "LeftUpLeg", "RightUpLeg"] {
        rest[person.bone_index(bone).unwrap()].translation.y = 0.98;
    }
    let person = rigged(hierarchy(&person), &rest);
    let person = recorded(&person, 0..=30, |time| {
        moved(DAffine3::from_translation(DVec3::Z * 1.4 * time), rest.clone())
    });
    let tall = shaped(&person, &BodyShape::new().legs(1.1));
    for (clip, time, travel) in [(None, 0.0, 0.0), (Some("Take"), 1.0, 1.54)] {
        let pose = pose(&tall, clip, time);
        assert_at(at(&tall, &pose, "Hips"), [0.0, 1.07, travel], 1e-5);
        assert_at(at(&tall, &pose, "LeftFoot"), [0.1, 0.08, travel], 1e-5);
        assert_at(line(&tall, &pose, ["Hips", "Head"]), [0.0, 0.62, 0.0], 1e-5);
    }
}

#[test]
fn the_identity_changes_nothing() {
    let rider = with_meshes("data/rider.glb");
    assert!(shaped(&rider, &BodyShape::new().bone("Head", 1.0, 1.0)) == rider);
}

#[test]
fn height_scales_every_vertex_evenly_and_turns_no_bone() {
    let rider = with_meshes("data/rider.glb");
    let small = shaped(&rider, &BodyShape::new().height(0.5));
    let [before, after] = [&rider, &small].map(|it| skinned(it, Some("Run")).concat());
    for (before, after) in before.into_iter().zip(after) {
        assert_at(after, before * 0.5, 1e-3);
    }
    for (before, after) in rider.clips().iter().zip(small.clips()) {
        assert!((0..rider.bones().len()).all(|it| before.rotation(it) == after.rotation(it)));
    }
}

#[test]
fn girth_parts_the_shoulders_and_hips_and_changes_no_length() {
    let wide = shaped(&PLAIN.armature(), &BodyShape::new().girth(1.5));
    let rest = pose(&wide, None, 0.0);
    assert_at(at(&wide, &rest, "LeftHand"), [0.3 + 0.55, 1.45, 0.0], 1e-5);
    assert_at(at(&wide, &rest, "LeftFoot"), [0.15, 0.08, 0.0], 1e-5);
    assert_at(at(&wide, &rest, "Head"), [0.0, 1.6, 0.0], 1e-5);
}

#[test]
fn only_the_legs_are_keyed_anew_and_at_the_clips_own_frames() {
    let person = PLAIN.armature();
    let person = recorded(&person, 1..=31, |time| strolling(&person, time));
    let shaped = shaped(&person, &stocky());
    let (before, after) = (&person.clips()[0], &shaped.clips()[0]);
    assert_eq!(after.first_key(), before.first_key());
    for (index, bone) in person.bones().iter().enumerate() {
        let [old, new] = [before, after].map(|clip| clip.rotation(index).unwrap());
        assert_eq!(old.times(), new.times());
        assert!(old == new || bone.name().ends_with("Leg") || bone.name().ends_with("Foot"));
    }
}

#[test]
fn meshes_make_no_difference_to_the_skeleton_or_clips() {
    let [bare, dressed] = [rider(), with_meshes("data/rider.glb")].map(|it| shaped(&it, &stocky()));
    assert!(bare.bones() == dressed.bones() && bare.clips() == dressed.clips());
}

#[test]
fn a_gait_has_true_speeds_whether_it_is_made_before_or_after() {
    let clips = ["Idle", "Walk", "Run"];
    let mut made = rider();
    made.add_marker("Walk", "step", 0.25).unwrap();
    let mut later = shaped(&made, &stocky());
    later.make_gait(&clips).unwrap();
    made.make_gait(&clips).unwrap();
    let earlier = shaped(&made, &stocky());
    for (before, after) in made.clips().iter().zip(earlier.clips()) {
        assert_eq!(before.name(), after.name());
        assert!(before.markers().eq(after.markers()) && before.contacts().eq(after.contacts()));
    }
    let pace = STRIDE * 0.9 * 0.8;
    for body in [earlier, later] {
        let walk = body.clips().iter().position(|clip| clip.name() == "Walk").unwrap();
        assert_near(body.clip_travels().unwrap()[walk].speed(), pace, 0.005);
        let film = Film::of_gait(&body, &clips, pace, 2.0);
        assert_near(film.travel(body.hips()).z, 2.0 * pace, 0.01);
        assert!(film.slide(body.feet()[0]) < 0.02, "{}", film.slide(body.feet()[0]));
    }
}

#[test]
fn a_rider_stays_in_the_saddle() {
    let rider = rider();
    let seat = |body: &Armature| at(body, &pose(body, Some("Sit"), 0.3), "Hips").y;
    assert_near(seat(&shaped(&rider, &BodyShape::new().legs(1.3))), seat(&rider), 1e-6);
}

#[test]
fn an_additive_crouch_keeps_the_feet_down() {
    let person = PLAIN.armature();
    let mut person = recorded(&person, 0..=30, |time| {
        let mut pose = pose(&person, None, 0.0);
        for side in ["Left", "Right"] {
            for (bone, angle) in [("Foot", -time), ("Leg", 2.0 * time), ("UpLeg", -time)] {
                pose =
                    turned(&person, pose, &format!("{side}{bone}"), DQuat::from_rotation_x(angle));
            }
        }
        let rise = 0.08 - at(&person, &pose, "LeftFoot").y;
        moved(DAffine3::from_translation(DVec3::Y * rise), pose)
    });
    person.make_additive("Take", None).unwrap();
    let dip = |body: &Armature| f64::from(body.clips()[0].translation(0).unwrap().values()[30][1]);
    assert_near(dip(&person), 0.87 * (1.0_f64.cos() - 1.0), 1e-5);
    assert_near(dip(&shaped(&person, &BodyShape::new().legs(1.3))), 1.3 * dip(&person), 1e-5);
}

#[test]
fn a_stepped_clip_still_jumps() {
    let mut person = PLAIN.armature();
    let hops = Curve::new(Interpolation::Step, [0.0, 0.5], [[0.0, 1.0, 0.0], [0.0, 1.5, 1.0]]);
    person.add_clip(Clip::new("Hop", 1.0).with_translation(0, hops)).unwrap();
    let tall = shaped(&person, &BodyShape::new().legs(1.2));
    for (time, ankle) in [(0.499, [0.1, 0.08, 0.0]), (0.5, [0.1, 0.58, 1.2])] {
        assert_at(at(&tall, &pose(&tall, Some("Hop"), time), "LeftFoot"), ankle, 1e-5);
    }
}

#[test]
fn a_rigs_axes_units_and_hierarchy_make_no_difference() {
    let plain = PLAIN.armature();
    let stroll = |time| strolling(&plain, time);
    let want = shaped(&recorded(&plain, 0..=30, stroll), &stocky());
    let assert_alike = |rig: Armature, space: DAffine3, tolerance: f64| {
        let rig = shaped(&rig, &stocky());
        for (clip, time) in [(None, 0.0), (Some("Take"), 0.1), (Some("Take"), 0.7)] {
            let mut got = moved(space.inverse(), pose(&rig, clip, time));
            got.truncate(plain.bones().len());
            assert_same_places(&got, &pose(&want, clip, time), tolerance);
        }
    };

    let z_up = DQuat::from_rotation_x(FRAC_PI_2);
    let odd = Person { space: z_up, has_odd_axes: true, ..PLAIN }.armature();
    let (space, odd_rest) = (DAffine3::from_quat(z_up), pose(&odd, None, 0.0));
    let with_odd_axes = |time| {
        let bones = moved(space, stroll(time)).into_iter().zip(&odd_rest);
        let axes = |rest: &DAffine3| space.inverse() * DAffine3::from_mat3(rest.matrix3);
        bones.map(|(bone, rest)| bone * axes(rest)).collect()
    };
    assert_alike(recorded(&odd, 0..=30, with_odd_axes), space, 1e-3);

    for unit in [100.0, 0.01] {
        let mut bones = plain.bones().to_vec();
        bones[0] = bones[0].clone().with_parent(bones.len());
        bones.push(Bone::new("Armature").with_rest(Transform::IDENTITY.with_scale([unit; 3])));
        let mut scaled = Armature::new("scaled", bones).unwrap();
        scaled.add_clip(recorded(&plain, 0..=30, stroll).clips()[0].clone()).unwrap();
        assert_alike(scaled, DAffine3::from_scale(DVec3::splat(unit.into())), 1e-3);
    }

    let is_loose = |name: &str| name.ends_with("Foot") || ["LeftArm", "RightArm"].contains(&name);
    let bones = hierarchy(&plain).into_iter().map(|(name, parent)| {
        let parent = parent.filter(|_| !is_loose(&name)).or(Some(plain.bones().len()));
        (name, parent)
    });
    let with_root = |pose: Pose| [pose, vec![DAffine3::IDENTITY]].concat();
    let loose = rigged(bones.chain([("Root".into(), None)]), &with_root(pose(&plain, None, 0.0)));
    // Between keys a loose foot goes in a line and not an arc, so this is not quite the same clip.
    assert_alike(
        recorded(&loose, 0..=30, |time| with_root(stroll(time))),
        DAffine3::IDENTITY,
        2e-3,
    );
}

#[test]
fn a_bind_pose_that_is_not_the_rest_pose_is_reshaped_in_place() {
    let lowered = Person { arms_down: 0.8, ..PLAIN }.armature();
    let mut t_pose = pose(&lowered, None, 0.0);
    t_pose = turned(&lowered, t_pose, "LeftArm", DQuat::from_rotation_z(0.8));
    let person = shaped(&bound(lowered, &t_pose), &BodyShape::new().arms(1.2));
    let (_, inverse_bind) = person.skins()[0].joints()[person.bone_index("LeftHand").unwrap()];
    let hand = Vec3::from(inverse_bind.inverse().unwrap().translation());
    assert_at(hand.into(), [0.2 + 0.55 * 1.2, 1.45, 0.0], 1e-5);
}

#[test]
fn a_child_is_three_quarters_as_tall() {
    let adult = with_meshes("data/rider.glb");
    assert_near(top(&shaped(&adult, &BodyShape::child())) / top(&adult), 0.75, 0.03);
}

#[test]
fn random_shapes_are_bounded_correlated_and_unrelated_to_their_neighbours() {
    let people = Vec::from_iter((0..4000).map(|seed| BodyShape::random(seed).factors()));
    let [heights, legs, arms, heads, girths] =
        std::array::from_fn(|factor| Vec::from_iter(people.iter().map(|it| it[factor])));
    assert!(heights.iter().all(|it| (0.87..=1.13).contains(it)));
    assert!(girths.iter().all(|it| (0.84..=1.44).contains(it)));
    assert!(legs.iter().chain(&arms).chain(&heads).all(|it| (0.89..=1.11).contains(it)));
    let correlation = |a: &[f64], b: &[f64]| {
        let dot = |a: &[f64], b: &[f64]| -> f64 {
            a.iter().zip(b).map(|(a, b)| (a - 1.0) * (b - 1.0)).sum()
        };
        dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()
    };
    assert!(correlation(&legs, &arms) > 0.6 && correlation(&heights, &heads) < -0.6);
    assert_near(correlation(&heights, &heights[1..]), 0.0, 0.05);
    assert_eq!(
        people[7],
        [
            0.9947597975636429,
            0.9840308740876377,
            0.9938838279799599,
            1.021004094504209,
            1.2340957311854968
        ]
    );
}

#[test]
fn a_bad_shape_is_refused_and_changes_nothing() {
    use ErrorKind::{InvalidArgument, UnknownName, Unsupported};
    let refused = |body: &Armature, kind, cause, shape: BodyShape| {
        assert_refused(body, kind, cause, |it| it.reshape(&shape));
    };
    let (rider, new) = (with_meshes("data/rider.glb"), BodyShape::new);
    for bad in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        refused(&rider, InvalidArgument, "girth", new().legs(1.1).girth(bad));
        refused(&rider, InvalidArgument, "length of \"Neck\"", new().bone("Neck", bad, 1.0));
    }
    for huge in [1e45, f64::MAX] {
        for factor in [BodyShape::height, BodyShape::legs, BodyShape::head, BodyShape::girth] {
            refused(&rider, InvalidArgument, "overflows", factor(new(), huge));
        }
    }
    refused(&rider, UnknownName, "Neck", new().bone("Nek", 1.0, 1.0));
    refused(&with_meshes("data/horse.glb"), Unsupported, "no arms", new().arms(1.1));
    let unknown = Person { names: NUMBERS, ..PLAIN }.armature();
    refused(&unknown, Unsupported, "named bones", new().legs(1.1));
}

#[test]
fn reshaping_can_be_cancelled() {
    let token = CancelToken::new();
    token.cancel();
    assert_refused(&rider(), ErrorKind::Cancelled, "", |it| token.run(|| it.reshape(&stocky())));
}
