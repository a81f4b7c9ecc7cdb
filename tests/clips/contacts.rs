use cavalcade::{Armature, Bone, Clip, ErrorKind};
use glam::DVec3;

use super::support::*;

/// In each frame of the walk, whether a foot has a contact.
fn is_down(armature: &Armature, foot: usize) -> Vec<bool> {
    let clip = armature.clip("Take").unwrap();
    let at = |time| clip.contacts().any(|(bone, span)| bone == foot && span.contains(&time));
    (0..30).map(|frame| at((f64::from(frame) + 0.5) / 30.0)).collect()
}

#[test]
fn a_foot_has_a_contact_while_it_is_still_whether_or_not_the_clip_is_in_place() {
    let rider = rider();
    for poses in [walking, treading] {
        let mut armature = recorded(&rider, 0..=30, |time| poses(&rider, time));
        armature.find_contacts("Take").unwrap();
        for foot in armature.feet() {
            let at = |frame: usize| walking(&rider, frame as f64 / 30.0)[foot];
            for (frame, is_down) in is_down(&armature, foot).into_iter().enumerate() {
                let [ankle, toe] = [DVec3::ZERO, DVec3::new(0.0, -0.09, 0.19)].map(|point| {
                    let [from, to] = [frame, frame + 1].map(|it| at(it).transform_point3(point));
                    from.distance(to) * 30.0
                });
                assert!(
                    if is_down { ankle.min(toe) < 0.7 } else { ankle > 0.1 },
                    "{frame}: {ankle}"
                );
            }
        }
    }
}

#[test]
fn each_hoof_gets_one_footstep_however_often_they_are_marked() {
    let mut horse = cavalcade::load("data/horse.glb").unwrap();
    for _ in 0..2 {
        horse.mark_footsteps("Walk").unwrap();
    }
    let walk = horse.clip("Walk").unwrap();
    let mut names = Vec::from_iter(walk.markers().map(|(name, _)| name));
    names.sort_unstable();
    let hooves = ["ForeHoof.L", "ForeHoof.R", "HindHoof.L", "HindHoof.R"];
    assert_eq!(names, hooves.map(|hoof| format!("footstep {hoof}")));
    assert!(walk.markers().all(|(_, time)| walk.contacts().any(|(_, span)| span.start == time)));
}

#[test]
fn contacts_follow_a_cut_and_a_pruning() {
    let rider = rider();
    let mut armature = recorded(&rider, 0..=60, |time| walking(&rider, time));
    armature.find_contacts("Take").unwrap();
    let mut before = is_down(&armature, armature.bone_index("Foot.R").unwrap());
    armature.cut("Take", 0.4..1.4).unwrap();
    armature.retain_meshes(|_| false);
    armature.retain_skins(|_| false);
    armature.prune(&["Foot.R"]).unwrap();
    before.rotate_left(12);
    assert_eq!(is_down(&armature, armature.bone_index("Foot.R").unwrap()), before);
}

#[test]
fn a_figure_with_no_feet_is_told_to_name_them() {
    let mut post = Armature::new("post", [Bone::new("Post")]).unwrap();
    post.add_clip(Clip::new("Stand", 1.0)).unwrap();
    assert_refused(&post, ErrorKind::InvalidArgument, "set_feet", |it| it.find_contacts("Stand"));
    assert_refused(&post, ErrorKind::UnknownName, "\"Toe\"", |it| it.set_feet(&["Toe"]));

    post.set_feet(&["Post"]).unwrap();
    post.find_contacts("Stand").unwrap();
    assert_eq!(Vec::from_iter(post.clip("Stand").unwrap().contacts()), [(0, 0.0..1.0)]);
}

#[test]
fn naming_other_feet_drops_the_contacts_of_the_former() {
    let mut rider = rider();
    rider.find_contacts("Walk").unwrap();
    rider.set_feet(&["Foot.L"]).unwrap();
    rider.mark_footsteps("Walk").unwrap();
    let markers = rider.clip("Walk").unwrap().markers().map(|(name, _)| name);
    let footsteps = markers.filter(|name| name.starts_with("footstep "));
    assert_eq!(Vec::from_iter(footsteps), ["footstep Foot.L"]);
}
