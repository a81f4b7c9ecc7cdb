//! Bones with their velocities, and whole poses that are handed back.

use cavalcade::*;

use crate::saving::battle::creature;
use crate::stage::*;

fn states(solo: &Solo) -> Vec<BoneState> {
    let mut states = vec![BoneState::default(); solo.character.bones().len()];
    solo.crowd.bone_states(solo.it, &mut states).unwrap();
    states
}

#[track_caller]
fn assert_rate(got: [f32; 3], want: [f32; 3]) {
    assert!(Vec3::from(got).abs_diff_eq(want.into(), 0.02), "{got:?} is not {want:?}");
}

#[test]
fn a_swinging_hand_has_the_velocity_of_its_swing_its_travel_and_its_mount() -> Result<()> {
    let mut armature = figure([swing()]);
    armature.set_velocity("swing", [0.0, 0.0, 3.0], Axis::Y)?;
    let mut solo = Solo::new(&armature).playing("swing", |it| it.start_at(0.25));
    solo.crowd.set_placement(solo.it, Transform::IDENTITY.with_scale([-1.0, 1.0, 1.0]))?;
    // It is 30° up, and turns by 120° a second, in a mirror.
    let (spin, hand) = (120_f32.to_radians(), states(&solo)[1]);
    let velocity = [spin * 0.5, spin * 0.75_f32.sqrt(), 3.0];
    assert_same(hand.transform(), solo.bone("hand"), 1e-6);
    assert_rate(hand.velocity(), velocity);
    assert_rate(hand.angular_velocity(), [0.0, 0.0, -spin]);

    let rider = solo.crowd.spawn(&solo.character, Affine::IDENTITY)?;
    let on_hand = Mount::on(solo.character.bone("hand")?).offset(at(0.0, -1.0, 0.0));
    solo.crowd.mount(rider, solo.it, on_hand)?;
    assert_rate(states(&Solo { it: rider, ..solo })[0].velocity(), velocity);
    Ok(())
}

#[test]
fn the_seam_of_a_loop_is_no_velocity() {
    let armature = figure([travelling("walk", 1.0, [0.0, 2.0], [0.0; 2])]);
    for start in [0.9985, 0.9995, 0.0] {
        let solo = Solo::new(&armature).playing("walk", |it| it.looping().start_at(start));
        assert_rate(states(&solo)[0].velocity(), [0.0, 0.0, 2.0]);
    }
}

#[test]
fn a_walker_has_the_velocity_of_its_simulation_while_that_lasts() -> Result<()> {
    let mut solo = Solo::new(&creature(2));
    let gait = Gait::new(&solo.character, solo.character.clip_ids().take(2))?;
    solo.crowd.play(solo.it, Play::gait(&gait, 0.0))?;
    for tick in 0..10 {
        solo.crowd.walk_to(&[solo.it], &[[0.03 * tick as f32, 0.0, 0.0]], None, 0.04)?;
    }
    assert_rate(states(solo.run(0.04, 1))[0].velocity(), [0.75, 0.0, 0.0]);
    solo.crowd.play(solo.it, solo.clip("stand"))?;
    assert_rate(states(solo.run(0.1, 1))[0].velocity(), [0.0; 3]);
    Ok(())
}

/// A creature with every goal, in a placement that is turned and scaled.
fn busy(scale: [f32; 3]) -> Result<Solo> {
    let mut solo = Solo::new(&creature(4)).playing("walk", |it| it.start_at(0.3));
    let Solo { character, crowd, it } = &mut solo;
    crowd.set_placement(
        *it,
        at(3.0, 0.0, 1.0).with_rotation(turn(Vec3::Y, 40.0)).with_scale(scale),
    )?;
    crowd.look_at(*it, &Gaze::new(character)?, [9.0, 1.0, 2.0], 0.0)?;
    crowd.reach(
        *it,
        &Limb::ending_in(character, character.bone("foot 1")?)?,
        Reach::to([3.0, 0.5, 2.0]),
    )?;
    crowd.set_legs(*it, &Legs::new(character)?)?;
    crowd.plant_feet(|all| {
        all.iter_mut()
            .for_each(|it| it.set_ground(0.2 * (it.position()[2] - 1.0), [0.0, 1.0, -0.2]))
    })?;
    Ok(solo)
}

#[test]
fn a_whole_pose_that_is_handed_back_is_the_pose_whatever_the_goals() -> Result<()> {
    for scale in [[1.0; 3], [100.0; 3], [-2.0, 2.0, 2.0]] {
        let mut solo = busy(scale)?;
        let before = states(&solo);
        let fallen = Vec::from_iter(before.iter().zip(0_u8..).map(|(bone, number)| {
            let tumble = Affine::from_axis_angle([1.0, 0.3, 0.0], 0.4 * f32::from(number));
            tumble * bone.transform()
        }));
        solo.crowd.set_ragdoll(solo.it, &fallen, 1.0)?;
        let sphere = solo.crowd.tight_bounds(solo.it, 0.0)?;
        for (bone, &want) in solo.character.bones().iter().zip(&fallen) {
            assert_same(solo.bone(bone.name()), want, 1e-5 * scale[1] * 10.0);
            assert!(
                Vec3::from(want.translation()).distance(sphere.center().into()) <= sphere.radius()
            );
        }
        assert_eq!(solo.crowd.ragdoll_weight(solo.it)?, 1.0);

        solo.crowd.set_ragdoll(solo.it, &fallen, 0.0)?;
        assert!(states(&solo) == before && solo.crowd.overrides(solo.it)?.count() == 0);
    }
    Ok(())
}

#[test]
fn a_ragdoll_comes_in_with_no_jump() -> Result<()> {
    let mut solo = busy([1.0; 3])?;
    let mut before = Vec::from_iter(states(&solo).iter().map(BoneState::transform));
    let fall = Affine::from_translation([0.0, -0.5, 0.0]);
    let fallen = Vec::from_iter(before.iter().map(|&bone| fall * bone));
    for percent in 1..=100 {
        solo.crowd.set_ragdoll(solo.it, &fallen, f64::from(percent) / 100.0)?;
        for (bone, before) in solo.character.bones().iter().zip(&mut before) {
            let now = solo.bone(bone.name());
            assert!(now.translation.distance(before.translation().into()) < 0.02, "at {percent}%");
            *before = now.into();
        }
    }
    Ok(())
}

#[test]
fn half_a_ragdoll_turns_a_limb_half_way_and_keeps_its_length() -> Result<()> {
    let mut solo = Solo::new(&figure([]));
    let hips = Affine::from(at(0.0, 1.0, 0.0).with_rotation(turn(Vec3::Z, 120.0)));
    solo.crowd.set_ragdoll(solo.it, &[hips, hips * at(1.0, 0.0, 0.0).into()], 0.5)?;
    assert_at(solo.bone("hand"), [0.5, 1.0 + 0.75_f32.sqrt(), 0.0]);

    solo.character.bone_ids().try_for_each(|bone| solo.crowd.remove_override(solo.it, bone))?;
    assert_eq!(solo.crowd.ragdoll_weight(solo.it)?, 0.5);
    Ok(())
}

#[test]
fn a_bad_ragdoll_changes_nothing_and_one_of_no_size_is_finite() -> Result<()> {
    let Solo { mut crowd, it, character } = Solo::new(&figure([]));
    let (checksum, lost) = (crowd.checksum(), Affine::from_translation([f32::NAN; 3]));
    let refusal = ErrorKind::InvalidArgument;
    assert_refused(crowd.set_ragdoll(it, &[Affine::IDENTITY], 1.0), refusal, "2 bones, not 1");
    assert_refused(crowd.set_ragdoll(it, &[Affine::IDENTITY, lost], 1.0), refusal, "not finite");
    assert_refused(crowd.set_ragdoll(it, &[Affine::IDENTITY; 2], 1.5), refusal, "1.5");
    assert_eq!(crowd.checksum(), checksum);

    crowd.set_ragdoll(it, &[at(4.0, 0.0, 0.0).with_scale([0.0; 3]).into(); 2], 1.0)?;
    let solo = Solo { character, crowd, it };
    assert_at(solo.bone("hand"), [4.0, 0.0, 0.0]);
    assert_eq!(states(&solo)[1].angular_velocity(), [0.0; 3]);
    Ok(())
}
