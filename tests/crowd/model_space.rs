//! Layers in model space, and tilted placements.

use cavalcade::*;

use crate::stage::*;

/// The walk turns the hips 40° one way, and the attack 30° the other. Only the attack may move the spine.
fn attacker(spine_degrees: Option<f32>) -> Solo {
    let bones = ["spine", "chest", "hand"].into_iter().enumerate();
    let bones = bones
        .map(|(parent, name)| Bone::new(name).with_parent(parent).with_rest(at(0.0, 0.2, 0.1)));
    let mut attack = holding("attack", turn(Vec3::Y, -30.0));
    if let Some(degrees) = spine_degrees {
        attack = attack.with_rotation(1, linear(&[0.0], [turn(Vec3::Y, degrees)]));
    }
    let clips = [holding("walk", turn(Vec3::Y, 40.0)), attack];
    Solo::new(&armature([Bone::new("hips")].into_iter().chain(bones), clips))
        .playing("walk", |it| it)
}

impl Solo {
    fn attacking(
        mut self,
        number: u8,
        branches: &[(&str, f64)],
        how: impl Fn(Layer<'_>) -> Layer<'_>,
    ) -> Self {
        let branch = |mask: Mask, &(bone, weight)| {
            mask.with_branch(self.character.bone(bone).unwrap(), weight).unwrap()
        };
        let mask = branches.iter().fold(Mask::new(&self.character), branch);
        self.crowd.set_layer(self.it.layer(number), how(Layer::overriding().mask(&mask))).unwrap();
        self.crowd.play(self.it.layer(number), self.clip("attack")).unwrap();
        self
    }

    fn yaw(&self, bone: &str) -> f64 {
        let forward = self.bone(bone).z_axis;
        forward.x.atan2(forward.z).to_degrees().into()
    }
}

#[test]
fn masked_bones_turn_as_in_the_clip_whether_or_not_any_clip_moves_them() {
    for (spine, want) in [(Some(-15.0), -45.0), (None, -30.0)] {
        let local = attacker(spine).attacking(1, &[("spine", 1.0)], |it| it);
        assert_close(local.yaw("hand"), want + 70.0, 1e-3);
        let aimed = attacker(spine).attacking(1, &[("spine", 1.0)], |it| it.model_space());
        assert_close(aimed.yaw("hand"), want, 1e-3);
        assert_close(aimed.yaw("hips"), 40.0, 1e-3);
        let half =
            attacker(spine).attacking(1, &[("spine", 1.0)], |it| it.model_space().weight(0.5));
        assert_close(half.yaw("hand"), (want + 40.0) / 2.0, 1e-3);
        // A higher layer replaces the correction too.
        assert_close(aimed.attacking(2, &[("spine", 1.0)], |it| it).yaw("hand"), want + 70.0, 1e-3);
    }
}

#[test]
fn a_mask_that_rises_spreads_the_turn() {
    let solo =
        attacker(None).attacking(1, &[("spine", 0.5), ("chest", 1.0)], |it| it.model_space());
    assert_close(solo.yaw("spine"), 5.0, 1e-3);
    assert_close(solo.yaw("chest"), -30.0, 1e-3);
}

#[test]
fn an_additive_layer_cannot_be_in_model_space() {
    let Solo { mut crowd, it, .. } = attacker(None);
    assert_refused(
        crowd.set_layer(it.layer(1), Layer::additive().model_space()),
        ErrorKind::InvalidArgument,
        "additive",
    );
}

#[test]
fn a_body_tilts_onto_a_slope_alike_at_any_size_of_step_and_keeps_its_heading() {
    let normal = Quat::from_rotation_x(14_f32.to_radians()) * Vec3::Y;
    let mut start = attacker(None);
    let facing = at(3.0, 0.0, 0.0).with_rotation(turn(Vec3::Y, 50.0));
    start.crowd.set_placement(start.it, facing).unwrap();
    start.crowd.tilt_to(start.it, normal.into(), 1.0).unwrap();

    let mut poses = Poses::new();
    Evaluator::new().plan(&start.crowd, View::all().ahead(0.5)).unwrap().write_poses(&mut poses);
    let mut halfway = start.clone();
    let hand = halfway.run(0.5, 1).bone("hand");
    assert_same(poses.bone(start.it, start.character.bone("hand").unwrap()).unwrap(), hand, 1e-5);
    halfway.crowd =
        Crowd::from_bytes(&halfway.crowd.to_bytes(), std::slice::from_ref(&start.character))
            .unwrap();

    let lying = start.clone().run(2.0, 1).placement();
    assert_same(halfway.run(1.5, 45).placement(), lying, 1e-6);
    assert!(lying.y_axis.abs_diff_eq(normal.into(), 1e-6));
    assert_close(lying.z_axis.x.atan2(lying.z_axis.z).to_degrees().into(), 50.0, 1e-3);
    assert_at(lying, [3.0, 0.0, 0.0]);

    for steep in [normal.into(), [0.0, 1.0, 1.3]] {
        halfway.crowd.tilt_to(start.it, steep, 0.0).unwrap();
        halfway.crowd.tilt_to(start.it, [0.0, 1.0, 0.0], 0.0).unwrap();
        assert_same(halfway.placement(), Affine::from(facing), 1e-6);
    }
    start.crowd.set_placement(start.it, facing).unwrap();
    assert_same(start.run(2.0, 1).placement(), Affine::from(facing), 0.0);
    assert_refused(
        start.crowd.tilt_to(start.it, [0.0; 3], 1.0),
        ErrorKind::InvalidArgument,
        "zero",
    );
}
