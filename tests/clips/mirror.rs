use cavalcade::{Armature, Bone, Clip, Curve, ErrorKind, Interpolation, RootMotion};
use glam::DVec3;

use super::person::*;
use super::support::*;

const REFLECT: DVec3 = DVec3::new(-1.0, 1.0, 1.0);

#[test]
fn each_bone_goes_where_its_partner_was_whatever_their_axes() {
    let mut body = Person { has_odd_axes: true, arms_down: 0.6, ..PLAIN }.armature();
    body.retarget(&rider()).unwrap();
    for clip in ["Wave", "Run"] {
        let name = format!("{clip}, mirrored");
        body.mirror(clip, &name).unwrap();
        let [original, mirrored] = [clip, &name].map(|clip| pose(&body, Some(clip), 0.3));
        for bone in body.bones().iter().map(Bone::name) {
            let partner = match bone.strip_prefix("Left") {
                Some(part) => format!("Right{part}"),
                None => bone.replace("Right", "Left"),
            };
            assert_at(at(&body, &mirrored, bone), at(&body, &original, &partner) * REFLECT, 1e-4);
        }
    }
}

#[test]
fn a_turn_its_contacts_and_its_footsteps_change_sides() {
    let mut rider = rider();
    rider.mark_footsteps("Walk").unwrap();
    rider.extract_root_motion("Walk", RootMotion::of("Hips").turn(0.5)).unwrap();
    rider.mirror("Walk", "Other").unwrap();

    let [original, mirrored] =
        ["Walk", "Other"].map(|clip| Film::of_loop(&rider, clip, 3.3).travel(rider.hips()));
    assert!(original.x > 1.0);
    assert_at(mirrored, original * REFLECT, 1e-3);
    let of_foot = |clip, foot: &str| {
        let (clip, bone) = (rider.clip(clip).unwrap(), rider.bone_index(foot).unwrap());
        let step = clip.markers().find(|(name, _)| name.ends_with(foot)).unwrap().1;
        (step, Vec::from_iter(clip.contacts().filter(|it| it.0 == bone).map(|it| it.1)))
    };
    assert_eq!(of_foot("Other", "Foot.L"), of_foot("Walk", "Foot.R"));
}

#[test]
fn a_bone_that_only_one_side_has_keeps_its_curves() {
    let holster = Bone::new("Holster.L").with_parent(0);
    let bones = Vec::from_iter(PLAIN.armature().bones().iter().cloned().chain([holster]));
    let (last, mut body) = (bones.len() - 1, Armature::new("person", bones).unwrap());
    let slide = Curve::new(Interpolation::Linear, [0.0, 1.0], [[0.2, 0.0, 0.0], [0.5, 0.0, 0.0]]);
    body.add_clip(Clip::new("Draw", 1.0).with_translation(last, slide)).unwrap();
    body.mirror("Draw", "Other").unwrap();
    assert_at(pose(&body, Some("Other"), 1.0)[last].translation, [0.5, 1.0, 0.0], 1e-6);
}

#[test]
fn what_cannot_be_mirrored_is_refused_and_changes_nothing() {
    assert_refused(&rider(), ErrorKind::InvalidArgument, "already", |it| it.mirror("Walk", "Run"));
    let mut post = Armature::new("post", [Bone::new("Post")]).unwrap();
    post.add_clip(Clip::new("Stand", 1.0)).unwrap();
    assert_refused(&post, ErrorKind::InvalidArgument, "left and a right", |it| {
        it.mirror("Stand", "Other")
    });
}
