use std::sync::Mutex;

use cavalcade::*;

use crate::stage::*;

#[test]
fn each_instance_equals_itself_evaluated_alone() {
    for count in [0, 1, 7, 8, 9, 17, 1001] {
        let (crowd, members) = crowd_of(count);
        let alone =
            Vec::from_iter(members.iter().flat_map(|&it| palettes(&crowd, View::of(&[it]))));
        assert_eq!(alone.len(), 2 * count);
        assert_eq!(palettes(&crowd, View::all()), alone, "{count} instances");
    }
}

#[test]
#[cfg(feature = "rayon")]
fn any_number_of_threads_gives_the_same_bits() {
    let (crowd, members) = crowd_of(20_011);
    let on = |threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let mut poses = Poses::new();
            Evaluator::new().plan(&crowd, View::all()).unwrap().write_poses(&mut poses);
            let bones = Vec::from_iter(members.iter().flat_map(|&it| poses.bones(it).unwrap()));
            (palettes(&crowd, View::all()), bytemuck::cast_slice::<_, u32>(&bones).to_vec())
        })
    };
    assert!(on(1) == on(2) && on(1) == on(7));
}

#[test]
#[cfg(feature = "rayon")]
fn advancing_on_any_number_of_threads_gives_the_same_bits() {
    let walk = travelling("walk", 0.9, [0.1, 1.0], [0.0, 20.0]).with_marker("step", 0.3);
    let mut armature = figure([swing(), walk]);
    armature.extract_root_motion("walk", RootMotion::of("hips")).unwrap();
    let Solo { character, mut crowd, .. } = Solo::new(&armature);
    let gait = Gait::new(&character, character.clip_ids()).unwrap();
    let clips = Vec::from_iter(character.clip_ids().map(|clip| Play::new(clip).looping()));
    let plays = [clips[0], clips[1], Play::gait(&gait, 0.7)];
    for number in 0..12_345 {
        let member = crowd.spawn(&character, at(number as f32, 0.0, 0.0)).unwrap();
        crowd.set_follows_root_motion(member, number % 2 == 0).unwrap();
        crowd.set_layer(member.layer(1), Layer::overriding()).unwrap();
        // The last have no fade, so that the column of second clips is shorter than the others.
        for turn in 0..if number < 9000 { number % 4 } else { 0 } {
            let fade = 0.1 + (number % 7) as f64 / 10.0;
            let layer = member.layer((number % 5 / 4) as u8);
            crowd
                .blend(layer, &vec![(plays[(number + turn) % 3], 1.0); 1 + turn % 2], fade)
                .unwrap();
        }
    }
    let on = |threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let (mut crowd, mut events) = (crowd.clone(), Vec::new());
            for step in [0.05, 0.25, 0.2] {
                crowd.advance(step).unwrap();
                events.extend(crowd.events());
            }
            assert!(events.len() > 1000);
            (events, format!("{crowd:?}"))
        })
    };
    let alone = on(1);
    assert!(alone == on(2) && alone == on(7));
}

#[test]
fn gaits_and_masks_outlive_the_hosts_copies_while_unused_ones_are_let_go() {
    let mut armature = figure((0..40).map(|number| swing().with_name(number.to_string())));
    for number in 0..40 {
        armature
            .set_velocity(&number.to_string(), [0.0, 0.0, 1.0 + number as f32], Axis::Y)
            .unwrap();
    }
    let Solo { character, mut crowd, it: fickle } = Solo::new(&armature);
    let (clips, hips) = (Vec::from_iter(character.clip_ids()), character.bone("hips").unwrap());
    let change = |crowd: &mut Crowd, who: Instance, turn: usize, fade| {
        let gait = Gait::new(&character, [clips[turn % 20], clips[20 + turn / 20]]).unwrap();
        let mask = Mask::new(&character).with_branch(hips, turn as f64 / 400.0).unwrap();
        crowd.set_layer(who.layer(1), Layer::overriding().mask(&mask)).unwrap();
        crowd
            .fade_to(who.layer((turn % 2) as u8), Play::gait(&gait, 9.0).start_at(0.3), fade)
            .unwrap();
    };
    let steady = crowd.spawn(&character, Affine::IDENTITY).unwrap();
    for turn in 0..6 {
        change(&mut crowd, steady, 100 + turn, 1.0);
        crowd.advance(0.1).unwrap();
    }
    let pose = |crowd: &Crowd| palettes(crowd, View::of(&[steady]).ahead(1.2));
    let (before, size) = (pose(&crowd), format!("{crowd:?}").len());

    (0..400).for_each(|turn| change(&mut crowd, fickle, turn, 0.0));
    assert_eq!(pose(&crowd), before);
    assert!(format!("{crowd:?}").len() < 4 * size);
}

#[test]
#[cfg(feature = "rayon")]
fn a_large_frame_runs_on_the_callers_pool_and_a_small_one_on_the_calling_thread() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    let write = |count, check: &(dyn Fn() + Sync)| {
        let crowd = crowd_of(count).0;
        Evaluator::new()
            .plan(&crowd, View::all())
            .unwrap()
            .write_palette_chunks::<[[f32; 4]; 3]>(|_, _| check())
            .unwrap();
    };
    pool.install(|| write(20_000, &|| assert!(pool.current_thread_index().is_some())));
    let global_pool_has_threads = rayon::current_num_threads() > 1;
    write(20_000, &|| assert_eq!(rayon::current_thread_index().is_some(), global_pool_has_threads));
    write(100, &|| assert!(rayon::current_thread_index().is_none()));
}

#[test]
fn jobs_and_chunks_write_what_a_slice_gets() {
    let (crowd, mut members) = crowd_of(333);
    members.reverse();
    let mut evaluator = Evaluator::new();
    for view in
        [View::all(), View::of(&members[40..]), View::of(&members[40..]).slots(3), View::of(&[])]
    {
        let (want, frame) = (palettes(&crowd, view), evaluator.plan(&crowd, view).unwrap());
        let blank = vec![[[0.0; 4]; 3]; frame.output_len()];
        for count in [1, 2, 7, 1000, usize::MAX] {
            let mut output = blank.clone();
            let jobs = Vec::from_iter(frame.palette_jobs(&mut output, count).unwrap());
            assert!(jobs.len() <= count && (count > 7 || want.is_empty() || jobs.len() == count));
            jobs.into_iter().rev().for_each(Job::run);
            assert_eq!(bytemuck::cast_slice::<_, [u32; 12]>(&output), want);
        }
        let output = Mutex::new(blank);
        frame
            .write_palette_chunks(|start, chunk| {
                output.lock().unwrap()[start..][..chunk.len()].copy_from_slice(chunk)
            })
            .unwrap();
        assert_eq!(bytemuck::cast_slice::<_, [u32; 12]>(&output.into_inner().unwrap()), want);
    }
}

#[test]
fn slots_stay_put_and_those_out_of_view_are_left_alone() {
    let ((crowd, members), mut evaluator) = (crowd_of(20), Evaluator::new());
    let frame =
        evaluator.plan(&crowd, View::of(&[members[14], members[2], members[14]]).slots(3)).unwrap();
    let mut output = vec![[[-7.0; 4]; 3]; 60];
    frame.write_palettes(&mut output).unwrap();
    let written = Vec::from_iter((0..60).filter(|&at| output[at] != [[-7.0; 4]; 3]));
    assert_eq!(written, [6, 7, 42, 43]);
    assert_eq!(Vec::from_iter(frame.palette_ranges()), [(members[2], 6..8), (members[14], 42..44)]);
    assert_refused(frame.palette_range(members[13]), ErrorKind::InvalidArgument, "not in the view");
}

#[test]
fn a_handle_is_stale_after_despawn_and_after_its_slot_is_reused() {
    let (mut crowd, members) = crowd_of(3);
    let (gone, character) = (members[1], crowd.character(members[1]).unwrap().clone());
    crowd.despawn(gone).unwrap();
    for reused in [false, true] {
        assert!(!crowd.contains(gone));
        assert_refused(crowd.despawn(gone), ErrorKind::StaleInstance, "despawned");
        assert_refused(crowd.placement(gone), ErrorKind::StaleInstance, "despawned");
        assert_refused(
            Evaluator::new().plan(&crowd, View::of(&members)),
            ErrorKind::StaleInstance,
            "despawned",
        );
        assert_eq!(
            crowd.spawn(&character, Affine::IDENTITY).unwrap().index() == gone.index(),
            !reused
        );
    }
}

#[test]
fn a_short_output_gives_the_length_needed_and_is_not_written() {
    let (crowd, mut output) = (crowd_of(9).0, [[[5.0; 4]; 4]; 17]);
    let error = Evaluator::new()
        .plan(&crowd, View::all())
        .unwrap()
        .write_palettes(&mut output)
        .unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::BufferTooShort { needed: 18, .. }), "{error}");
    assert_eq!(output, [[[5.0; 4]; 4]; 17]);
}

#[test]
fn a_pose_buffer_forgets_whoever_left_the_view() {
    let ((crowd, members), mut evaluator, mut poses) =
        (crowd_of(5), Evaluator::new(), Poses::new());
    evaluator.plan(&crowd, View::all()).unwrap().write_poses(&mut poses);
    evaluator.plan(&crowd, View::of(&members[4..])).unwrap().write_poses(&mut poses);
    assert_eq!(
        Vec::from_iter(members.iter().map(|&it| poses.bones(it).is_ok())),
        [false, false, false, false, true]
    );
}

#[test]
fn bounds_hold_every_bone_through_a_fade_with_the_margin_to_spare() {
    let lunge = Clip::new("lunge", 1.0)
        .with_translation(1, linear(&[0.0, 1.0], [[1.0, 0.0, 0.0], [4.0, 0.0, 0.0]]));
    let mut solo =
        Solo::new(&figure([holding("up", turn(Vec3::Z, 90.0)), lunge])).playing("up", |it| it);
    let [bare, padded] = [0.0, 0.5].map(|margin| solo.crowd.tight_bounds(solo.it, margin).unwrap());
    assert_close((padded.radius() - bare.radius()).into(), 0.5, 1e-6);

    solo.crowd.fade_to(solo.it, solo.clip("lunge").looping(), 3.0).unwrap();
    let sphere = solo.crowd.tight_bounds(solo.it, 0.5).unwrap();
    assert!(sphere.radius() < 5.51, "the hand is at most 5 from the placement");
    for _ in 0..100 {
        assert!(
            solo.run(0.037, 1).bone("hand").translation.distance(sphere.center().into()) + 0.5
                <= sphere.radius()
        );
    }
}

#[test]
fn a_dropped_bone_follows_its_parent_unless_it_carries_a_rider() {
    let stretch =
        holding("up", turn(Vec3::Z, 90.0)).with_translation(1, linear(&[0.0], [[3.0, 0.0, 0.0]]));
    let character =
        figure([stretch]).bake_with(&BakeOptions::new().with_detail_level(["hand"])).unwrap();
    let (mut crowd, hand) = (Crowd::new(), character.bone("hand").unwrap());
    let [near, far, host, rider] =
        [0; 4].map(|_| crowd.spawn(&character, Affine::IDENTITY).unwrap());
    crowd.mount(rider, host, Mount::on(hand)).unwrap();
    for member in [near, far, host] {
        crowd.play(member, Play::new(character.clip("up").unwrap())).unwrap();
    }
    let (mut poses, level) = (Poses::new(), |it| if it == near { 0 } else { 99 });
    Evaluator::new().plan(&crowd, View::all().detail(&level)).unwrap().write_poses(&mut poses);
    for (member, height) in [(near, 4.0), (far, 2.0), (host, 4.0)] {
        assert_at(poses.bone(member, hand).unwrap().into(), [0.0, height, 0.0]);
    }
}
