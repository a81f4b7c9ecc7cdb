//! Pairs of features that must not spoil each other.

use cavalcade::*;

use crate::stage::*;

fn bones(solo: &Solo) -> Vec<Affine> {
    solo.character.bone_ids().map(|bone| solo.crowd.bone(solo.it, bone).unwrap()).collect()
}

#[test]
fn a_ragdoll_lies_over_an_override_and_leaves_it_when_it_ends() -> Result<()> {
    let mut solo = Solo::new(&figure([]));
    let (at_rest, hips) = (bones(&solo), solo.character.bone("hips")?);
    solo.crowd.set_override(solo.it, hips, Override::rotation(turn(Vec3::Z, 90.0)))?;
    let half = 0.5_f32.sqrt();
    for (weight, hand) in
        [(0.5, [half, 1.0 + half, 0.0]), (1.0, [1.0, 1.0, 0.0]), (0.0, [0.0, 2.0, 0.0])]
    {
        solo.crowd.set_ragdoll(solo.it, &at_rest, weight)?;
        assert_at(solo.bone("hand"), hand);
        assert!(solo.crowd.overrides(solo.it)?.map(|(bone, _)| bone).eq([hips]));
    }
    Ok(())
}

type Change<'a> = &'a dyn Fn(&mut Crowd, Instance) -> Result<()>;

#[test]
fn events_last_until_the_next_step_whatever_changes() -> Result<()> {
    let mut solo = Solo::new(&figure([swing(), holding("up", turn(Vec3::X, 80.0))]));
    let (it, swing, up, pose) = (solo.it, solo.clip("swing"), solo.clip("up"), bones(&solo));
    solo.crowd.blend(it, &[(swing, 3.0), (up.speed(0.0), 1.0)], 0.0)?;
    solo.crowd.set_layer(it.layer(1), Layer::overriding().weight(0.5))?;
    solo.crowd.play(it.layer(1), swing.looping())?;
    solo.crowd.advance(1.25)?;
    let events = Vec::from_iter(solo.crowd.events());
    let seen = events.iter().map(|it| (it.layer(), it.kind(), it.time(), it.visible_weight()));
    assert!(seen.eq([(0, EventKind::Finished, 1.0, 0.375), (1, EventKind::Looped, 1.0, 0.5)]));

    let changes: [Change<'_>; 9] = [
        &|crowd, it| crowd.play(it, up),
        &|crowd, it| crowd.fade_to(it, up, 1.0),
        &|crowd, it| crowd.stop(it.layer(1), 0.0),
        &|crowd, it| crowd.seek(it, 0.5),
        &|crowd, it| crowd.set_weights(it, &[0.0, 1.0]),
        &|crowd, it| crowd.set_speed(it, -1.0),
        &|crowd, it| crowd.set_layer(it.layer(1), Layer::overriding()),
        &|crowd, it| crowd.remove_layer(it.layer(1)),
        &|crowd, it| crowd.set_ragdoll(it, &pose, 1.0),
    ];
    for (number, change) in changes.into_iter().enumerate() {
        let mut crowd = solo.crowd.clone();
        change(&mut crowd, it)?;
        crowd.play(it, up.speed(0.0))?;
        let loaded = Crowd::from_bytes(&crowd.to_bytes(), std::slice::from_ref(&solo.character))?;
        assert!(
            crowd.events().eq(events.clone()) && loaded.events_of(it)?.eq(events.clone()),
            "change {number}"
        );
        crowd.advance(0.01)?;
        assert_eq!(crowd.events().count(), 0, "change {number}");
    }
    Ok(())
}

#[test]
fn a_huge_steps_events_are_kept_without_being_stored() -> Result<()> {
    let mut solo = Solo::new(&figure([swing()])).playing("swing", Play::looping);
    solo.crowd.advance(1e11)?;
    solo.crowd.stop(solo.it, 0.0)?;
    assert_close(solo.crowd.events().nth(2).unwrap().time(), 3.0, 1e-3);
    solo.crowd.despawn(solo.it)?;
    solo.crowd.spawn(&solo.character, Affine::IDENTITY)?;
    assert_eq!(solo.crowd.events().count(), 0);
    Ok(())
}

#[test]
fn a_blend_is_scaled_as_a_whole_even_across_a_pause() -> Result<()> {
    let mut solo = Solo::new(&figure([swing()]));
    let swing = solo.clip("swing").looping();
    for speeds in [&[0.5, 2.0][..], &[0.5, 2.0, -1.0]] {
        solo.crowd.blend(
            solo.it,
            &Vec::from_iter(speeds.iter().map(|&it| (swing.speed(it), 1.0))),
            0.0,
        )?;
        for speed in [3.0, 0.0, 0.0, -1.0, 2.0] {
            solo.crowd.set_speed(solo.it, speed)?;
            solo.crowd =
                Crowd::from_bytes(&solo.crowd.to_bytes(), std::slice::from_ref(&solo.character))?;
            let got = solo.crowd.plays(solo.it)?.map(|(play, _)| play.get_speed());
            assert!(got.eq(speeds.iter().map(|it| it * speed / 2.0)), "{speeds:?} at {speed}");
        }
        solo.crowd.set_speed(solo.it, 0.0)?;
    }
    solo.crowd.blend(solo.it, &[(swing, 1.0); 2], 0.0)?;
    solo.crowd.set_speed(solo.it, 4.0)?;
    assert!(solo.crowd.plays(solo.it)?.all(|(play, _)| play.get_speed() == 4.0));
    Ok(())
}

#[test]
fn at_twice_the_shared_rate_each_pose_is_held_for_two_ticks() {
    for rate in [64.0, 60.0, 50.0] {
        let mut solo = Solo::new(&figure([swing()])).playing("swing", Play::looping);
        let poses = (0..21)
            .map(|_| palettes(&solo.run(1.0 / rate, 1).crowd, View::all().share(2.0 / rate)));
        let poses = Vec::from_iter(poses);
        assert!(poses[..20].chunk_by(|a, b| a == b).all(|held| held.len() == 2), "at {rate} Hz");
    }
}

#[test]
fn what_is_read_back_can_be_changed_in_a_loop() -> Result<()> {
    let Solo { mut crowd, it, character } = Solo::new(&figure([]));
    let (rider, hand) = (crowd.spawn(&character, Affine::IDENTITY)?, character.bone("hand")?);
    crowd.mount(rider, it, Mount::on(hand))?;
    crowd.set_layer(it.layer(1), Layer::additive())?;
    crowd.set_override(it, hand, Override::offset(at(1.0, 0.0, 0.0)))?;
    crowd.look_at(it, &Gaze::ending_in(&character, hand)?, [1.0; 3], 0.0)?;
    for layer in crowd.layers(it)? {
        crowd.remove_layer(layer)?;
    }
    for (bone, _) in crowd.overrides(it)? {
        crowd.remove_override(it, bone)?;
    }
    for (gaze, ..) in crowd.gazes(it)? {
        crowd.look_away(it, &gaze, 0.0)?;
    }
    for (limb, _) in crowd.reaches(it)? {
        crowd.let_go(it, &limb)?;
    }
    for rider in crowd.riders(it)? {
        crowd.despawn(rider)?;
    }
    assert_eq!(palettes(&crowd, View::all()), palettes(&Solo::new(&figure([])).crowd, View::all()));
    Ok(())
}

/// It would take hours if each sphere walked the chain.
#[test]
fn every_member_of_a_long_chain_is_bounded_in_one_walk() -> Result<()> {
    let (post, mut crowd) = (post(at(0.0, 1.0, 0.0)), Crowd::new());
    let tower = crowd.spawn_bulk(&post, &[Affine::IDENTITY; 20_000])?;
    for pair in tower.windows(2).rev() {
        crowd.mount(pair[1], pair[0], Mount::on(post.bone("bone")?))?;
    }
    let mut spheres = vec![Sphere::default(); tower.len()];
    crowd.tight_bounds_bulk(&tower, 0.0, &mut spheres)?;
    for level in [0, 1, 31, 33, 10_000, 19_999] {
        let sphere = spheres[level];
        assert_eq!(sphere, crowd.tight_bounds(tower[level], 0.0)?);
        assert_close((sphere.center()[1] + sphere.radius()).into(), 20_020.0, 20.0);
    }
    Ok(())
}

#[test]
fn a_ragdoll_of_many_bones_gives_back_its_pose() -> Result<()> {
    let bones = (0..2000_usize).map(|it| {
        let bone = Bone::new("bone").with_rest(at(0.0, 0.001, 0.0));
        it.checked_sub(1).map_or(bone.clone(), |parent| bone.with_parent(parent))
    });
    let Solo { mut crowd, it, character } = Solo::new(&armature(bones, []));
    let lying =
        Vec::from_iter((0..2000).map(|it| Affine::from_translation([it as f32 * 0.002, 0.0, 0.0])));
    crowd.set_ragdoll(it, &lying, 0.5)?;
    crowd.set_ragdoll(it, &lying, 1.0)?;
    assert_same(crowd.bone(it, character.bone_ids().last().unwrap())?, lying[1999], 1e-3);
    Ok(())
}

#[test]
#[cfg(feature = "gltf")]
fn bounds_hold_the_meshes_of_an_instance_and_its_riders() -> Result<()> {
    let dressed = |file| Loader::new().with_meshes(true).load(file)?.into_armature(None)?.bake();
    let (knight, lance) = (dressed("data/rider.glb")?, dressed("data/lance.glb")?);
    let mut crowd = Crowd::new();
    let [soldier, alone] = [(); 2].map(|()| crowd.spawn(&knight, Affine::IDENTITY).unwrap());
    let pike = crowd.spawn(&lance, Affine::IDENTITY)?;
    crowd.mount(
        pike,
        soldier,
        Mount::on(knight.bone("Hand.R")?).offset(Transform::IDENTITY.with_scale([2.0; 3])),
    )?;
    crowd.play(soldier, Play::new(knight.clip("Wave")?).looping())?;
    crowd.set_override(
        pike,
        lance.bone_ids().next().unwrap(),
        Override::offset(Transform::IDENTITY.with_scale([1.5; 3])),
    )?;

    for (who, within) in [(soldier, soldier), (pike, soldier), (pike, pike), (alone, alone)] {
        let sphere = crowd.tight_bounds(within, 0.0)?;
        for ahead in [0.0, 0.3, 0.6, 0.9] {
            let palette = palettes(&crowd, View::of(&[who]).ahead(ahead));
            let moved = |joint: u32, point: [f32; 3]| {
                let rows: [[f32; 4]; 3] = bytemuck::cast(palette[joint as usize]);
                Vec3::from(rows.map(|row| glam::Vec4::from(row).dot(Vec3::from(point).extend(1.0))))
            };
            for mesh in crowd.character(who)?.meshes() {
                for (&point, influences) in mesh.positions().iter().zip(mesh.influences()) {
                    let vertex: Vec3 = influences
                        .into_iter()
                        .map(|(joint, weight)| moved(joint, point) * weight)
                        .sum();
                    assert!(
                        vertex.distance(sphere.center().into()) <= sphere.radius(),
                        "{vertex} is outside {sphere:?}"
                    );
                }
            }
        }
    }
    Ok(())
}

#[test]
fn a_ragdoll_that_keeps_its_bones_lengths_adds_nothing_to_their_reach() -> Result<()> {
    let mut solo = Solo::new(&figure([]));
    solo.crowd.set_ragdoll(solo.it, &bones(&solo), 1.0)?;
    // The hand is 1 from the hips, which are 1 from the origin.
    let radius = solo.crowd.tight_bounds(solo.it, 0.0)?.radius();
    assert!((2.0..2.01).contains(&radius), "{radius}");
    Ok(())
}

#[test]
fn a_look_at_that_has_ended_does_not_need_its_bones_in_a_new_character() -> Result<()> {
    let mut solo = Solo::new(&figure([]));
    let gaze = Gaze::ending_in(&solo.character, solo.character.bone("hand")?)?;
    let boneless = Armature::new("other", [Bone::new("root")])?.bake()?;
    solo.crowd.look_at(solo.it, &gaze, [1.0, 2.0, 3.0], 0.0)?;
    solo.crowd.look_away(solo.it, &gaze, 0.2)?;
    assert_refused(solo.crowd.set_character(solo.it, &boneless), ErrorKind::UnknownName, "no bone");
    solo.crowd.advance(0.2)?;
    solo.crowd.set_character(solo.it, &boneless)?;
    assert_eq!(solo.crowd.character(solo.it)?, &boneless);
    Ok(())
}

/// A bulk call takes the sphere of one group for another that carries and plays the same.
#[test]
fn spheres_in_bulk_tell_apart_groups_that_differ_in_any_one_way() -> Result<()> {
    let far =
        holding("far", turn(Vec3::Z, 90.0)).with_translation(1, linear(&[0.0], [[5.0, 0.0, 0.0]]));
    let Solo { character, mut crowd, .. } = Solo::new(&figure([swing(), far]));
    let (bones, mut random) = (Vec::from_iter(character.bone_ids()), fastrand::Rng::with_seed(1));
    let clips = [character.clip("swing")?, character.clip("far")?];
    let mask = Mask::new(&character).with_branch(character.bone("hand")?, 1.0)?;
    let (mut roots, mut choices) = (Vec::new(), [false; 9]);
    for _ in 0..400 {
        choices[random.usize(..9)] ^= true;
        let [base, layer, weight, masked, rides, prop, socket, offset, nudged] =
            choices.map(usize::from);
        let root = crowd.spawn(&character, at(random.f32(), 0.0, 0.0))?;
        crowd.play(root, Play::new(clips[base]))?;
        let settings = Layer::overriding().weight(weight as f64);
        crowd.set_layer(root.layer(1), [settings, settings.mask(&mask)][masked])?;
        crowd.play(root.layer(1), Play::new(clips[layer]))?;
        if rides == 1 {
            let rider = crowd.spawn(&character, Affine::IDENTITY)?;
            crowd.play(rider, Play::new(clips[prop]))?;
            crowd.mount(
                rider,
                root,
                Mount::on(bones[socket]).offset(at(0.0, 7.0 * offset as f32, 0.0)),
            )?;
            if nudged == 1 {
                crowd.set_override(rider, bones[0], Override::offset(at(3.0, 0.0, 0.0)))?;
            }
        }
        roots.push(root);
    }
    let mut spheres = vec![Sphere::default(); roots.len()];
    crowd.tight_bounds_bulk(&roots, 0.0, &mut spheres)?;
    for (root, sphere) in roots.into_iter().zip(spheres) {
        assert_eq!(sphere, crowd.tight_bounds(root, 0.0)?);
    }
    Ok(())
}
