//! Whatever can be set can be read.

use cavalcade::*;

use crate::saving::battle::creature;
use crate::stage::*;

#[test]
fn what_plays_is_read_as_it_stands() -> Result<()> {
    let Solo { character, mut crowd, it } = Solo::new(&creature(2));
    let (walk, gait) =
        (character.clip("walk")?, Gait::new(&character, character.clip_ids().take(3))?);
    assert_eq!((crowd.plays(it)?.count(), crowd.pace(it)?), (0, None));
    crowd.blend(it, &[(Play::new(walk).ping_pong(), 3.0), (Play::gait(&gait, 1.0), 1.0)], 5.0)?;
    crowd.set_speed(it, 2.0)?;
    crowd.set_pace(it, 2.0, 3.0)?;
    crowd.advance(0.75)?;

    let [(clip, 0.75), (stride, 0.25)] = Vec::from_iter(crowd.plays(it)?)[..] else { panic!() };
    assert_eq!((clip.get_clip(), clip.get_start()), (Some(walk), Some(1.5)));
    assert_eq!((clip.get_loop_mode(), clip.get_speed()), (LoopMode::PingPong, 2.0));
    let (own_gait, goal) = stride.get_gait().unwrap();
    assert!(own_gait.clip_ids().eq(character.clip_ids().take(3)));
    assert_eq!((goal, crowd.pace(it)?), (2.0, Some(1.25)));
    assert!(crowd.follows_root_motion(it)?);
    Ok(())
}

#[test]
fn layers_overrides_seats_and_goals_are_read_as_they_were_set() -> Result<()> {
    let Solo { character, mut crowd, it } = Solo::new(&creature(2));
    let (neck, host) = (character.bone("neck")?, crowd.spawn(&character, Affine::IDENTITY)?);
    let mask = Mask::new(&character).with_branch(neck, 0.5)?;
    crowd.set_layer(it.layer(7), Layer::additive().weight(0.25).mask(&mask))?;
    crowd.play(it.layer(7), Play::new(character.clip("nod")?).fade_out(0.3))?;
    assert_eq!(Vec::from_iter(crowd.layers(it)?.map(LayerId::number)), [7]);
    let layer = crowd.layer(it.layer(7))?;
    assert!(layer.is_additive() && layer.get_weight() == 0.25);
    assert!(layer.get_mask().unwrap().weights().eq(mask.weights()));
    assert_eq!(crowd.plays(it.layer(7))?.next().unwrap().0.get_fade_out(), Some(0.3));
    assert_refused(crowd.layer(it.layer(0)), ErrorKind::InvalidArgument, "base");

    let change = Override::offset(at(1.0, 2.0, 3.0)).weight(0.5);
    crowd.set_override(it, neck, change)?;
    assert_eq!(Vec::from_iter(crowd.overrides(it)?), [(neck, change)]);

    let mount = Mount::on(neck).offset(at(0.0, 0.5, 0.0)).inherit_scale(false);
    crowd.mount(it, host, mount)?;
    assert_eq!([crowd.mount_of(it)?, crowd.mount_of(host)?], [Some(mount), None]);

    let (gaze, leg) =
        (Gaze::new(&character)?, Limb::ending_in(&character, character.bone("foot 0")?)?);
    let reach = Reach::pinned(host, neck, [0.1; 3]).weight(0.5).soft(0.1).pole([1.0; 3]);
    crowd.look_at(it, &gaze, [1.0; 3], 2.0)?;
    crowd.reach(it, &leg, reach)?;
    crowd.set_legs(it, &Legs::new(&character)?.without_locks())?;
    crowd.advance(1.0)?;
    assert_eq!(Vec::from_iter(crowd.gazes(it)?), [(gaze, [1.0; 3], 0.5)]);
    assert_eq!(Vec::from_iter(crowd.reaches(it)?), [(leg, reach)]);
    assert_eq!(Limb::new(&character, leg.bones())?, leg);
    assert_eq!(Gaze::of(&character, &Vec::from_iter(gaze.bones()))?, gaze);
    assert_eq!(
        [it, host].map(|who| crowd.legs(who).unwrap().map(Legs::has_locks)),
        [Some(false), None]
    );
    Ok(())
}

#[test]
fn a_placement_in_f64_keeps_its_millimetres_far_away() -> Result<()> {
    let Solo { character, mut crowd, it } = Solo::new(&figure([]));
    let rider = crowd.spawn(&character, Affine::IDENTITY)?;
    crowd.mount(rider, it, Mount::on(character.bone("hand")?))?;
    let mut placement = crowd.placement_f64(it)?;
    placement[9] = 1e9 + 0.001;
    crowd.set_placement_f64(it, placement)?;
    assert_eq!(crowd.placement_f64(it)?, placement);
    assert_close(crowd.placement_f64(rider)?[9], 1e9 + 1.001, 1e-6);
    assert_refused(
        crowd.set_placement_f64(rider, placement),
        ErrorKind::InvalidArgument,
        "mounted",
    );
    assert_refused(crowd.set_placement_f64(it, [1e39; 12]), ErrorKind::InvalidArgument, "finite");
    Ok(())
}

#[test]
fn a_curve_gives_back_its_keys() {
    let clip = swing();
    let curve = clip.rotation(0).unwrap();
    assert_eq!(
        (curve.interpolation(), curve.times()),
        (Interpolation::Linear, &[0.0, 0.5, 1.0][..])
    );
    assert_eq!(curve.values()[1], turn(Vec3::Z, 60.0));
    assert!(clip.rotation(1).is_none() && clip.translation(0).is_none() && clip.scale(0).is_none());
}

#[test]
fn local_poses_multiply_out_to_the_bones_with_their_goals() -> Result<()> {
    let mut solo = Solo::new(&creature(2)).playing("walk", |it| it.start_at(0.3));
    solo.crowd.look_at(solo.it, &Gaze::new(&solo.character)?, [5.0, 1.0, 5.0], 0.0)?;
    let mut locals = [Transform::IDENTITY; 9];
    solo.crowd.local_pose(solo.it, &mut locals)?;
    let mut model = Vec::<Affine>::new();
    for (bone, local) in solo.character.bones().iter().zip(locals) {
        model.push(bone.parent().map_or(Affine::IDENTITY, |it| model[it]) * local.into());
        assert_same(model[model.len() - 1], solo.bone(bone.name()), 1e-5);
    }
    let too_few = solo.crowd.local_pose(solo.it, &mut locals[..8]);
    assert_refused(too_few, ErrorKind::InvalidArgument, "9 bones, not 8");
    Ok(())
}
