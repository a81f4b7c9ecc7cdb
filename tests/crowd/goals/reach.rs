use std::f32::consts::FRAC_PI_2;

use cavalcade::{BakeOptions, Bone, Clip, Curve, Interpolation, Limb, Mount, Reach, Transform};
use glam::Quat;

use super::*;

/// A straight leg that hangs from `top`, and that a clip folds about `hinge`.
fn leg_armature(top: Transform, [upper, lower]: [f32; 2], hinge: Vec3) -> Armature {
    let down = |length: f32| Transform::from_translation([0.0, -length, 0.0]);
    let bones = [
        Bone::new("top").with_rest(top),
        Bone::new("hip").with_parent(0),
        Bone::new("knee").with_parent(1).with_rest(down(upper)),
        Bone::new("ankle").with_parent(2).with_rest(down(lower)),
    ];
    let mut armature = Armature::new("leg", bones).unwrap();
    let kneel =
        Curve::new(Interpolation::Linear, [0.0], [Quat::from_axis_angle(hinge, 1.0).into()]);
    armature.add_clip(Clip::new("Kneel", 1.0).with_rotation(2, kneel)).unwrap();
    armature
}

fn reaching(armature: &Armature, reach: Reach) -> Solo {
    let character = armature.bake().unwrap();
    let mut solo = Solo::new(&character, Affine::IDENTITY);
    let limb = Limb::ending_in(&character, character.bone("ankle").unwrap()).unwrap();
    solo.crowd.reach(solo.who, &limb, reach).unwrap();
    solo
}

fn leg(reach: Reach) -> Solo {
    reaching(&leg_armature(Transform::IDENTITY, [3.0, 4.0], Vec3::X), reach)
}

#[test]
fn a_limb_meets_a_target_in_reach_and_points_at_any_other() {
    let bent = leg(Reach::to([0.0, -5.0, 0.0]).pole([0.0, 0.0, 1.0]));
    assert_at(bent.at("knee"), [0.0, -1.8, 2.4], 1e-4);
    assert_at(bent.at("ankle"), [0.0, -5.0, 0.0], 1e-4);
    assert_at(leg(Reach::to([0.0, -9.0, 0.0])).at("ankle"), [0.0, -7.0, 0.0], 1e-4);
    assert_at(leg(Reach::to([0.0, -0.5, 0.0])).at("ankle"), [0.0, -1.0, 0.0], 1e-3);
    assert_at(leg(Reach::to([9.0, 0.0, 0.0])).at("ankle"), [7.0, 0.0, 0.0], 1e-4);
}

#[test]
fn a_limb_folds_the_way_that_its_clips_do() {
    for (hinge, knee) in [
        (Vec3::X, [0.0, -1.8, 2.4]),
        (Vec3::NEG_X, [0.0, -1.8, -2.4]),
        (Vec3::Z, [-2.4, -1.8, 0.0]),
    ] {
        let armature = leg_armature(Transform::IDENTITY, [3.0, 4.0], hinge);
        assert_at(reaching(&armature, Reach::to([0.0, -5.0, 0.0])).at("knee"), knee, 1e-4);
    }
}

#[test]
fn a_limb_is_exact_under_scaled_stretched_and_mirrored_ancestors() {
    for (scale, depth, pole, knee) in [
        ([100.0; 3], 500.0, [0.0, 0.0, 1.0], [0.0, -180.0, 240.0]),
        ([1.0, 2.0, 1.0], 10.0, [0.0, 0.0, 1.0], [0.0, -3.6, 2.4]),
        ([-1.0, 1.0, 1.0], 5.0, [1.0, 0.0, 0.0], [2.4, -1.8, 0.0]),
    ] {
        let armature = leg_armature(Transform::IDENTITY.with_scale(scale), [3.0, 4.0], Vec3::X);
        let solo = reaching(&armature, Reach::to([0.0, -depth, 0.0]).pole(pole));
        assert_at(solo.at("knee"), knee, depth * 1e-5);
        assert_at(solo.at("ankle"), [0.0, -depth, 0.0], depth * 1e-5);
    }
}

#[test]
fn a_soft_limb_lags_near_its_full_length() {
    let armature = leg_armature(Transform::IDENTITY, [1.0, 1.0], Vec3::X);
    let mut solo = reaching(&armature, Reach::to([0.0, -2.0, 0.0]).soft(0.1));
    // It is animated straight, and a limb is never bent for reaching as far as it does already.
    assert_near(solo.at("ankle").y, -2.0, 1e-5);
    let kneel = solo.crowd.character(solo.who).unwrap().clip("Kneel").unwrap();
    solo.crowd.play(solo.who, Play::new(kneel)).unwrap();
    assert_near(solo.at("ankle").y, -1.91808, 1e-5);
}

#[test]
fn half_a_weight_turns_the_limb_half_way() {
    let ankle = leg(Reach::to([7.0, 0.0, 0.0]).weight(0.5)).at("ankle");
    assert_at(ankle, Vec3::new(1.0, -1.0, 0.0).normalize() * 7.0, 1e-3);
}

#[test]
fn a_degenerate_target_or_pole_gives_a_finite_steady_pose() {
    for (target, pole) in [
        ([0.0; 3], [0.0; 3]),
        ([0.0, 5.0, 0.0], [0.0; 3]),
        ([0.0, -5.0, 0.0], [0.0, 1.0, 0.0]),
        ([3e38, 0.0, 0.0], [3e38; 3]),
    ] {
        let character = leg_armature(Transform::IDENTITY, [3.0, 4.0], Vec3::X).bake().unwrap();
        let limb = Limb::ending_in(&character, character.bone("ankle").unwrap()).unwrap();
        let knees = [0.0, 1e-6, -1e-6].map(|nudge| {
            let (mut solo, mut poses) = (Solo::new(&character, Affine::IDENTITY), Poses::new());
            let nudged = (Vec3::from(target) + Vec3::X * nudge * target[1]).into();
            solo.crowd.reach(solo.who, &limb, Reach::to(nudged).pole(pole)).unwrap();
            Evaluator::new().plan(&solo.crowd, View::all()).unwrap().write_poses(&mut poses);
            Vec3::from(poses.bones(solo.who).unwrap().nth(2).unwrap().translation())
        });
        assert_near(knees[0].length(), 3.0, 1e-4);
        assert_at(knees[1], knees[2], 0.01);
    }
    let flat = leg_armature(Transform::IDENTITY.with_scale([1.0, 1.0, 0.0]), [3.0, 4.0], Vec3::X);
    let bones = ["hip", "knee", "ankle"];
    let character = flat.bake().unwrap();
    let limb = Limb::new(&character, bones.map(|name| character.bone(name).unwrap()));
    assert_error(limb, ErrorKind::InvalidHierarchy, "no limb");
    let mut flattened = leg(Reach::to([1.0, -5.0, 0.0]));
    flattened
        .crowd
        .set_placement(flattened.who, Transform::IDENTITY.with_scale([1.0, 1.0, 0.0]))
        .unwrap();
    assert_at(flattened.at("ankle"), [0.0, -7.0, 0.0], 1e-6);
}

/// A knight on a galloping horse, with his left hand on its neck.
fn holding_on() -> (Solo, Instance, Limb) {
    let mut horse = Solo::going(&HORSE, &["Gallop"], 8.0);
    let rider = horse.crowd.spawn(&KNIGHT, Affine::IDENTITY).unwrap();
    horse.crowd.play(rider, Play::new(KNIGHT.clip("Sit").unwrap()).looping()).unwrap();
    horse.crowd.mount(rider, horse.who, Mount::on(HORSE.bone("Saddle").unwrap())).unwrap();
    let arm = Limb::ending_in(&KNIGHT, KNIGHT.bone("Hand.L").unwrap()).unwrap();
    horse
        .crowd
        .reach(rider, &arm, Reach::pinned(horse.who, HORSE.bone("Chest").unwrap(), WITHERS))
        .unwrap();
    (horse, rider, arm)
}

const WITHERS: [f32; 3] = [0.1, 0.55, 0.05];

#[test]
fn a_pin_holds_at_the_gallop_on_a_horse_whose_feet_are_planted() {
    let (mut horse, rider, _) = holding_on();
    horse.crowd.set_legs(horse.who, &cavalcade::Legs::new(&HORSE).unwrap()).unwrap();
    for _ in 0..90 {
        super::feet::tick(&mut horse, |z| (0.2 * z, [0.0, 1.0, -0.2]));
        let grip = horse.bone("Chest").transform_point3(WITHERS.into());
        assert_at(bone(&horse.crowd, rider, "Hand.L").translation, grip, 2e-4);
    }
    assert!(horse.bone("Hips").z_axis.y > 0.05);
}

#[test]
fn a_pin_is_in_the_space_of_its_bone_whatever_the_riders_offset() {
    let saddle =
        Transform::from_translation([10.0, 0.0, 0.0]).with_axis_angle([0.0, 0.0, 1.0], FRAC_PI_2);
    let host =
        Armature::new("host", [Bone::new("saddle").with_rest(saddle)]).unwrap().bake().unwrap();
    let mut rider =
        reaching(&leg_armature(Transform::IDENTITY, [1.0, 1.0], Vec3::X), Reach::to([0.0; 3]));
    let (steed, seat) =
        (rider.crowd.spawn(&host, Affine::IDENTITY).unwrap(), host.bone("saddle").unwrap());
    rider
        .crowd
        .mount(rider.who, steed, Mount::on(seat).offset(Affine::from_translation([1.0, 0.0, 0.0])))
        .unwrap();
    let character = rider.crowd.character(rider.who).unwrap().clone();
    let limb = Limb::ending_in(&character, character.bone("ankle").unwrap()).unwrap();
    rider.crowd.reach(rider.who, &limb, Reach::pinned(steed, seat, [0.0, -0.5, 0.3])).unwrap();
    assert_at(rider.at("ankle"), [10.5, 0.0, 0.3], 1e-4);
}

#[test]
fn a_pin_ends_when_the_rider_leaves() {
    let (horse, rider, arm) = holding_on();
    let in_own_space = |crowd: &Crowd| {
        Affine3A::from(crowd.placement(rider).unwrap())
            .inverse()
            .transform_point3a(bone(crowd, rider, "Hand.L").translation)
    };
    let [mut released, mut dismounted, mut unhorsed] = [(); 3].map(|()| horse.crowd.clone());
    released.let_go(rider, &arm).unwrap();
    dismounted.dismount(rider).unwrap();
    unhorsed.despawn(horse.who).unwrap();
    assert!(in_own_space(&released).distance(in_own_space(&horse.crowd)) > 0.1);
    for crowd in [dismounted, unhorsed] {
        assert_at(in_own_space(&crowd), in_own_space(&released), 1e-5);
    }
}

#[test]
fn goals_are_left_out_of_far_levels_and_those_that_drop_their_bones() {
    let armature = leg_armature(Transform::IDENTITY, [3.0, 4.0], Vec3::X);
    let options = BakeOptions::new().with_detail_level([""; 0]).with_detail_level(["ankle"]);
    let character = armature.bake_with(&options).unwrap();
    let limb = Limb::ending_in(&character, character.bone("ankle").unwrap()).unwrap();
    let mut crowd = Crowd::new();
    let both = [(); 2].map(|()| crowd.spawn(&character, Affine::IDENTITY).unwrap());
    crowd.reach_bulk(&both, &limb, &[Reach::to([0.0, -5.0, 0.0]); 2]).unwrap();

    let (mut evaluator, mut poses) = (Evaluator::new(), Poses::new());
    for (level, left_out_from, depth, palettes) in
        [(1, 2, 5.0, 2), (1, 1, 7.0, 1), (0, 1, 5.0, 2), (2, 9, 7.0, 1)]
    {
        let level = |_| level;
        let view = View::all().detail(&level).without_goals_from(left_out_from);
        for view in [view, view.share(0.1)] {
            evaluator.plan(&crowd, view).unwrap().write_poses(&mut poses);
            assert_at(
                poses.bones(both[1]).unwrap().nth(3).unwrap().translation(),
                [0.0, -depth, 0.0],
                1e-4,
            );
        }
        assert_eq!(evaluator.plan(&crowd, view.share(0.1)).unwrap().output_len(), 4 * palettes);
    }
}

#[test]
fn what_cannot_be_reached_for_is_refused_and_changes_nothing() {
    use ErrorKind::{InvalidArgument, InvalidHierarchy, MountCycle, Unsupported, WrongCharacter};
    let (mut horse, rider, arm) = holding_on();
    let stranger = horse.crowd.spawn(&HORSE, Affine::IDENTITY).unwrap();
    let (saddle, hand) = (HORSE.bone("Saddle").unwrap(), KNIGHT.bone("Hand.R").unwrap());
    let own_hand = arm.bones()[2];
    for (reach, kind, cause) in [
        (Reach::to([f32::NAN, 0.0, 0.0]), InvalidArgument, "target is not finite"),
        (Reach::to([0.0; 3]).pole([f32::INFINITY; 3]), InvalidArgument, "pole is not finite"),
        (Reach::to([0.0; 3]).weight(2.0), InvalidArgument, "weight"),
        (Reach::to([0.0; 3]).soft(-0.1), InvalidArgument, "softness"),
        (Reach::pinned(rider, own_hand, [0.0; 3]), MountCycle, "cycle"),
        (Reach::pinned(stranger, saddle, [0.0; 3]), InvalidArgument, "is not mounted on"),
        (Reach::pinned(horse.who, hand, [0.0; 3]), WrongCharacter, "bone"),
    ] {
        horse.assert_refuses(kind, cause, |crowd| crowd.reach(rider, &arm, reach));
        horse.assert_refuses(kind, "entry 1", |crowd| {
            crowd.reach_bulk(&[rider; 2], &arm, &[Reach::to([0.0; 3]), reach])
        });
    }
    let foreleg = Limb::ending_in(&HORSE, HORSE.bone("ForeHoof.L").unwrap()).unwrap();
    horse.assert_refuses(WrongCharacter, "limb", |crowd| {
        crowd.reach(rider, &foreleg, Reach::to([0.0; 3]))
    });

    let limb = |names: [&str; 3]| Limb::new(&KNIGHT, names.map(|name| KNIGHT.bone(name).unwrap()));
    assert_error(
        limb(["Thigh.L", "Shin.R", "Foot.R"]),
        InvalidHierarchy,
        "\"Shin.R\" is not below",
    );
    assert_error(limb(["Thigh.L", "Thigh.L", "Foot.L"]), InvalidHierarchy, "is not below");
    assert_error(
        Limb::ending_in(&KNIGHT, KNIGHT.bone("Spine").unwrap()),
        InvalidHierarchy,
        "fewer than two",
    );
    let stretched = leg_armature(
        Transform::from_translation([0.0; 3]).with_scale([1.0, 2.0, 1.0]),
        [3.0, 4.0],
        Vec3::X,
    )
    .bake()
    .unwrap();
    let bones = ["top", "knee", "ankle"].map(|name| stretched.bone(name).unwrap());
    assert_error(Limb::new(&stretched, bones), Unsupported, "scaled unevenly");
}

/// Half a turn is where a blend would take whichever way round its rounding chose.
#[test]
fn a_partial_reach_agrees_with_queries_from_a_limb_that_is_straight_or_folded_flat() {
    let mut random = fastrand::Rng::with_seed(1);
    for lower in [0.7, -0.7, -1.0] {
        let along =
            |length: f32| cavalcade::Transform::from_translation([0.6 * length, 0.8 * length, 0.0]);
        let bones = [
            Bone::new("a"),
            Bone::new("b").with_parent(0).with_rest(along(1.0)),
            Bone::new("c").with_parent(1).with_rest(along(lower)),
        ];
        let character = Armature::new("limb", bones).unwrap().bake().unwrap();
        let limb = Limb::ending_in(&character, character.bone("c").unwrap()).unwrap();
        for size in [0.1, 3.0].repeat(50) {
            let mut solo = Solo::new(&character, Affine::IDENTITY);
            let target = [(); 3].map(|()| (random.f32() - 0.5) * 2.0 * size);
            solo.crowd.reach(solo.who, &limb, Reach::to(target).weight(0.5)).unwrap();
            // This compares the kernel with a query.
            assert_near(solo.at("c").distance(solo.at("b")), lower.abs(), 1e-4);
        }
    }
}
