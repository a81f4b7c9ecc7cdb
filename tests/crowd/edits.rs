use cavalcade::*;

use crate::stage::*;

/// Two seconds of every kind of curve, ending far from where it starts.
fn wander() -> Clip {
    let path =
        [[0.0; 3], [0.0, 1.0, 0.0], [1.0, 2.0, 0.0], [0.0, -1.0, 1.0], [1.0, 1.5, 0.5], [0.0; 3]];
    Clip::new("wander", 2.0)
        .with_translation(0, Curve::new(Interpolation::Cubic, [0.0, 2.0], path))
        .with_rotation(
            0,
            linear(
                &[0.0, 0.9, 2.0],
                [turn(Vec3::X, 10.0), turn(Vec3::Y, 50.0), turn(Vec3::Z, 40.0)],
            ),
        )
        .with_scale(1, Curve::new(Interpolation::Step, [0.0, 0.7], [[1.0; 3], [1.2, 1.0, 0.9]]))
        .with_marker("early", 0.2)
        .with_marker("late", 1.0)
}

fn hand_at(armature: &Armature, time: f64) -> Affine3A {
    Solo::new(armature).playing("wander", |it| it.start_at(time)).bone("hand")
}

#[test]
fn a_cut_keeps_the_poses_and_markers_of_its_range() {
    let (whole, mut cut) = (figure([wander()]), figure([wander()]));
    cut.cut("wander", 0.5..1.5).unwrap();
    assert_eq!(cut.clips()[0].duration(), 1.0);
    assert_eq!(Vec::from_iter(cut.clips()[0].markers()), [("late", 0.5)]);
    for time in [0.0, 0.1, 0.3, 0.77, 1.0] {
        assert_same(hand_at(&cut, time), hand_at(&whole, 0.5 + time), 2e-3);
    }
}

#[test]
fn a_cut_after_extraction_cuts_the_travel_too() {
    let mut armature = figure([travelling("walk", 2.0, [0.0, 4.0], [0.0; 2])]);
    armature.extract_root_motion("walk", RootMotion::of("hips")).unwrap();
    armature.cut("walk", 0.5..1.0).unwrap();
    assert_at(
        Solo::new(&armature).playing("walk", Play::looping).run(1.25, 1).placement(),
        [0.0, 0.0, 2.5],
    );
}

#[test]
fn a_closed_loop_ends_where_it_starts_and_is_untouched_before_the_window() {
    let (open, mut closed) = (figure([wander()]), figure([wander()]));
    closed.close_loop("wander", 0.5).unwrap();
    assert_same(hand_at(&closed, 2.0), hand_at(&open, 0.0), 1e-5);
    assert_same(hand_at(&closed, 1.9999), hand_at(&open, 0.0), 2e-3);
    for time in [0.0, 0.69, 0.7, 1.2, 1.5] {
        assert_same(hand_at(&closed, time), hand_at(&open, time), 2e-3);
    }
}

#[test]
fn an_additive_clip_over_its_reference_gives_the_original() {
    let mut armature = figure([
        wander(),
        wander().with_name("delta"),
        holding("base", turn(Vec3::Z, 30.0)).with_scale(0, linear(&[0.0], [[2.0; 3]])),
    ]);
    armature.make_additive("delta", Some(("base", 0.5))).unwrap();
    let mut solo = Solo::new(&armature).playing("base", |it| it);
    solo.crowd.set_layer(solo.it.layer(1), Layer::additive()).unwrap();
    solo.crowd.play(solo.it.layer(1), solo.clip("delta")).unwrap();
    assert_same(solo.run(1.3, 1).bone("hand"), hand_at(&armature, 1.3), 2e-3);
}

#[test]
fn clips_from_another_armature_match_by_name_and_report_the_rest() {
    let bones = [Bone::new("tail"), Bone::new("hand"), Bone::new("hips"), Bone::new("still")];
    let keys = || linear(&[0.0], [turn(Vec3::Z, 90.0)]);
    let pack =
        armature(bones, [Clip::new("up", 1.0).with_rotation(2, keys()).with_rotation(0, keys())]);
    let mut character = figure([]);
    assert_eq!(character.adopt_clips(&pack).unwrap(), ["tail"]);
    assert_at(Solo::new(&character).playing("up", |it| it).bone("hand"), [0.0, 2.0, 0.0]);

    let mut stranger = armature([Bone::new("fin")], []);
    assert_refused(stranger.adopt_clips(&pack), ErrorKind::UnknownName, "none of the bones");
    assert!(stranger.clips().is_empty());
}

#[test]
fn pruning_keeps_named_bones_joints_and_their_ancestors() {
    let child = |name, parent| Bone::new(name).with_parent(parent).with_rest(at(1.0, 0.0, 0.0));
    let bones = [
        child("unused", 4),
        child("joint", 4),
        child("socket", 3),
        child("arm", 4),
        Bone::new("root"),
    ];
    let keys = || linear(&[0.0], [turn(Vec3::Z, 90.0)]);
    let mut armature =
        armature(bones, [Clip::new("up", 1.0).with_rotation(3, keys()).with_rotation(0, keys())]);
    armature.add_skin(Skin::new("skin", [(1, Affine::IDENTITY)])).unwrap();
    armature.prune(&["socket"]).unwrap();
    assert_eq!(
        Vec::from_iter(armature.bones().iter().map(Bone::name)),
        ["joint", "socket", "arm", "root"]
    );
    assert_eq!(armature.skins()[0].joints()[0].0, 0);
    assert_at(Solo::new(&armature).playing("up", |it| it).bone("socket"), [1.0, 1.0, 0.0]);
}

#[test]
fn a_cut_at_typed_times_lands_on_keys_that_a_file_rounded() {
    let times = [0.0_f32, 0.1, 0.2, 0.3].map(f64::from);
    let keys = Curve::new(Interpolation::Step, times, [9.0, 0.0, 0.0, 0.0].map(|x| [x, 0.0, 0.0]));
    let mut armature =
        figure([Clip::new("wander", 1.0).with_translation(0, keys).with_marker("last", times[3])]);
    armature.cut("wander", 0.1..0.3).unwrap();
    assert_at(hand_at(&armature, 0.0), [1.0, 0.0, 0.0]);
    assert_eq!(armature.clips()[0].markers().len(), 1);
}

#[test]
fn an_adopted_clip_whose_name_is_taken_can_still_be_named() {
    let mut character = figure([swing()]);
    character.adopt_clips(&figure([swing()])).unwrap();
    assert_eq!(Vec::from_iter(character.clips().iter().map(Clip::name)), ["swing", "figure|swing"]);
}

#[test]
fn clips_that_would_tear_a_body_are_refused_and_others_are_adopted() {
    let rig = |scale: f32, height: f32, neck: [f32; 3], clip: Option<Clip>| {
        let bones = [
            Bone::new("top").with_rest(Transform::IDENTITY.with_scale([scale; 3])),
            Bone::new("hips").with_parent(0).with_rest(at(0.0, height, 0.0)),
            Bone::new("head").with_parent(1).with_rest(Transform::from_translation(neck)),
        ];
        armature(bones, clip)
    };
    let nod = || Clip::new("nod", 1.0).with_rotation(1, linear(&[0.0], [turn(Vec3::X, 9.0)]));
    let walk =
        || nod().with_translation(1, linear(&[0.0, 1.0], [[0.0, 1.0, 0.0], [0.0, 1.0, 1.0]]));
    let keyed = || nod().with_translation(2, linear(&[0.0], [[0.0, 0.5, 0.0]]));
    let adopts = |mut body: Armature, clip: Clip| {
        let outcome = body.adopt_clips(&rig(1.0, 1.0, [0.0, 0.5, 0.0], Some(clip)));
        assert_eq!(body.clips().len(), usize::from(outcome.is_ok()));
        outcome.map_err(|error| assert_eq!(error.remedy(), Some(Remedy::Retarget))).is_ok()
    };
    let child = || rig(1.0, 0.5, [0.0, 0.25, 0.0], None);
    assert!(adopts(child(), nod()) && !adopts(child(), walk()) && !adopts(child(), keyed()));
    assert!(!adopts(rig(1.0, 1.0, [0.5, 0.0, 0.0], None), nod()), "its bones have other axes");
    assert!(!adopts(rig(0.01, 100.0, [0.0, 50.0, 0.0], None), walk()), "it is in centimetres");
    assert!(adopts(rig(3.0, 1.0, [0.0, 0.5, 0.0], None), walk()), "it is the same, but a giant");
}

#[test]
fn root_motion_takes_the_armatures_own_up_axis() {
    let walk = linear(&[0.0, 1.0], [[0.0, 0.0, 1.0], [0.0, 2.0, 1.0]]);
    let hips = Bone::new("hips").with_rest(at(0.0, 0.0, 1.0));
    let mut armature = armature([hips], [Clip::new("walk", 1.0).with_translation(0, walk)]);
    armature.set_up_axis(Axis::Z).unwrap();
    armature.extract_root_motion("walk", RootMotion::of("hips")).unwrap();
    let mut solo = Solo::new(&armature).playing("walk", Play::looping);
    assert_at(solo.run(2.5, 1).bone("hips"), [0.0, 5.0, 1.0]);
}

#[test]
fn a_rolled_bone_is_another_rig_but_a_nudged_socket_and_noise_are_not() {
    let rig = |top: &str, roll: f32, socket: f32| {
        let head = at(0.0, 0.5, 0.0).with_rotation(turn(Vec3::Y, roll));
        let bones = [
            Bone::new(top),
            Bone::new("hips").with_parent(0).with_rest(at(0.0, 1.0, 0.0)),
            Bone::new("head").with_parent(1).with_rest(head),
            Bone::new("socket").with_parent(1).with_rest(at(socket, 0.0, 0.0)),
        ];
        let nod = || linear(&[0.0, 1.0], [turn(Vec3::X, 0.0), turn(Vec3::X, 9.0)]);
        let clip = (Clip::new("nod", 1.0).with_rotation(1, nod()).with_rotation(2, nod()))
            .with_translation(0, linear(&[0.0, 1.0], [[0.0; 3], [1e-8; 3]]))
            .with_translation(3, linear(&[0.0], [[socket, 0.0, 0.0]]));
        let mut rig = armature(bones, [clip]);
        let unbound = Affine::from(Transform::IDENTITY.with_rotation(turn(Vec3::Y, -roll)));
        rig.add_skin(Skin::new("skin", [(1, Affine::IDENTITY), (2, unbound)])).unwrap();
        rig
    };
    let clips = rig("Rig.001", 0.0, 0.2);
    assert!(rig("Rig", 0.0, 0.23).shares_rig_with(&clips));
    for roll in [90.0, 180.0] {
        assert_refused(
            rig("Rig", roll, 0.2).adopt_clips(&clips),
            ErrorKind::InvalidArgument,
            "rolled",
        );
    }
}
