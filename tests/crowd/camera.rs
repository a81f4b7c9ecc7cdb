use cavalcade::*;
use glam::Mat4;

use crate::stage::*;

/// At `z`, looking along −Z. At a distance of `d`, one unit is `512 / d` pixels.
fn camera_at(z: f32) -> Frustum {
    let columns =
        [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 0.0, -1.0], [0.0, 0.0, 0.1, z]];
    Frustum::new(columns, 1024).unwrap()
}

/// Sees everything within a million units of the origin, and all of it as tiny.
fn sun() -> Frustum {
    Frustum::new(Mat4::from_scale(Vec3::splat(1e-6)).to_cols_array_2d(), 1024).unwrap()
}

/// It is one unit long, reaches about two from its origin, and has seven LODs that are all alike.
fn walker(name: &str) -> Character {
    let mut figure = figure([swing(), holding(name, turn(Vec3::X, 80.0))]);
    figure.add_clip(holding("up", turn(Vec3::Z, 90.0))).unwrap();
    let options = (0..6).fold(BakeOptions::new(), |it, _| it.with_detail_level([""; 0]));
    figure.bake_with(&options).unwrap()
}

/// A place in view of `camera_at(0.0)` where a walker is well within the range of `lod`.
fn place_of(lod: usize) -> Transform {
    at(0.0, 0.0, -2.0 - 1.5 * (1 << lod) as f32)
}

fn lods(evaluator: &mut Evaluator, crowd: &Crowd, view: View<'_>) -> Vec<(Instance, usize)> {
    let frame = evaluator.plan(crowd, view).unwrap();
    let lods = frame.batches().flat_map(|batch| batch.instances().map(move |_| batch.lod()));
    frame.instances().zip(lods).collect()
}

fn hands(crowd: &Crowd, view: View<'_>, of: &[Instance]) -> Vec<Affine3A> {
    let mut poses = Poses::new();
    Evaluator::new().plan(crowd, view).unwrap().write_poses(&mut poses);
    of.iter().map(|&it| poses.bones(it).unwrap().last().unwrap().into()).collect()
}

/// One walker in the range of each LOD.
fn one_at_each_lod() -> (Character, Crowd, Vec<Instance>) {
    let (walker, mut crowd) = (walker("bow"), Crowd::new());
    let members = (0..7).map(|lod| crowd.spawn(&walker, place_of(lod)).unwrap()).collect();
    (walker, crowd, members)
}

#[test]
fn a_faulty_camera_is_refused() {
    let with = |column: usize, value: [f32; 4]| {
        let mut columns = Mat4::IDENTITY.to_cols_array_2d();
        columns[column] = value;
        Frustum::new(columns, 720)
    };
    let mut flat = Mat4::from_rotation_x(0.3) * Mat4::from_rotation_y(0.7);
    flat.z_axis = flat.x_axis * 2.0;
    for (result, naming) in [
        (with(3, [f32::NAN; 4]), "not finite"),
        (with(0, [f32::INFINITY, 0.0, 0.0, 0.0]), "not finite"),
        (with(2, [0.0; 4]), "no inverse"),
        (Frustum::new(flat.to_cols_array_2d(), 720), "no inverse"),
        (Frustum::new(Mat4::IDENTITY.to_cols_array_2d(), 0), "0 pixels"),
        (sun().with_margin(-1.0), "margin"),
        (Frustum::of_planes(&[[1.0; 4]; 7]), "six planes, not 7"),
        (Frustum::of_planes(&[[f32::NAN; 4]]), "not finite"),
        (sun().with_margin(f32::NAN), "margin"),
    ] {
        assert_refused(result, ErrorKind::InvalidArgument, naming);
    }
}

#[test]
fn groups_out_of_view_are_left_out_whole_and_a_margin_brings_them_back() {
    let (walker, mut crowd) = (walker("bow"), Crowd::new());
    let places =
        [at(0.0, 0.0, -9.0), at(0.0, 0.0, 30.0), at(60.0, 0.0, -9.0), at(0.0, -60.0, -9.0)];
    let groups = places.map(|place| {
        let [steed, rider] = [(); 2].map(|()| crowd.spawn(&walker, place).unwrap());
        crowd.mount(rider, steed, Mount::on(walker.bone("hand").unwrap())).unwrap();
        [steed, rider]
    });
    let seen = |view: View<'_>| {
        let mut seen = Vec::from_iter(Evaluator::new().plan(&crowd, view).unwrap().instances());
        seen.sort();
        seen
    };
    let (camera, wide) = (camera_at(0.0), camera_at(0.0).with_margin(40.0).unwrap());
    assert_eq!(seen(View::all().camera(&camera)), groups[0]);
    assert_eq!(seen(View::all().camera(&wide)), groups.as_flattened());
    assert_eq!(seen(View::of(&groups.map(|it| it[1])).camera(&camera)), [groups[0][1]]);
}

#[test]
fn each_halving_of_the_size_on_screen_is_one_more_lod() {
    let (walker, mut crowd, members) = one_at_each_lod();
    let giant = crowd.spawn(&walker, at(0.0, 0.0, -350.0).with_scale([100.0; 3])).unwrap();
    let found = lods(&mut Evaluator::new(), &crowd, View::all().camera(&camera_at(0.0)));
    let mut want = Vec::from_iter(members.into_iter().zip(0..));
    want.insert(1, (giant, 0));
    assert_eq!(found, want);
}

#[test]
fn a_lod_is_kept_while_the_camera_sways_about_its_limit() {
    let (walker, mut crowd) = (walker("bow"), Crowd::new());
    crowd.spawn(&walker, Affine::IDENTITY).unwrap();
    let mut evaluator = Evaluator::new();
    let mut lod_from = |z| lods(&mut evaluator, &crowd, View::all().camera(&camera_at(z)))[0].1;
    // It has 8 pixels from 66 units away.
    let seen = [50.0, 68.0, 64.0, 68.0, 76.0, 64.0, 68.0, 64.0, 56.0].map(&mut lod_from);
    assert_eq!(seen, [5, 5, 5, 5, 6, 6, 6, 6, 5]);
}

#[test]
fn a_shadow_view_takes_its_lods_and_poses_from_the_main_camera() {
    let (walker, mut crowd, mut members) = one_at_each_lod();
    for &member in &members {
        crowd.play(member, Play::new(walker.clip("swing").unwrap()).start_at(0.21)).unwrap();
    }
    let behind = crowd.spawn(&walker, at(0.0, 0.0, 14.0)).unwrap();
    let (camera, sun, mut evaluator) = (camera_at(0.0), sun(), Evaluator::new());
    let (main, shadow) = (View::all().camera(&camera), View::all().camera(&sun).lods_from(&camera));
    assert_eq!(hands(&crowd, shadow, &members), hands(&crowd, main, &members));

    let mut want = lods(&mut evaluator, &crowd, main);
    want.insert(4, (behind, 3));
    assert_eq!(lods(&mut evaluator, &crowd, shadow), want);
    members.push(behind);
    let alone = lods(&mut evaluator, &crowd, View::all().camera(&sun));
    assert_eq!(alone, Vec::from_iter(members.into_iter().map(|it| (it, 6))));
}

#[test]
fn far_lods_leave_out_look_ats_then_overrides_then_layers_but_never_a_ragdoll() {
    let (walker, plain, members) = one_at_each_lod();
    let (hips, camera) = (walker.bone("hips").unwrap(), camera_at(0.0));
    let view = View::all().camera(&camera);
    let shown_by = |view: View<'_>, change: &dyn Fn(&mut Crowd, Instance) -> Result<()>| {
        let mut crowd = plain.clone();
        members.iter().try_for_each(|&it| change(&mut crowd, it)).unwrap();
        let (got, was) = (hands(&crowd, view, &members), hands(&plain, view, &members));
        got.iter().zip(&was).filter(|(got, was)| !got.abs_diff_eq(**was, 0.01)).count()
    };
    let gaze = Gaze::of(&walker, &[(hips, 1.0)]).unwrap();
    let look = |crowd: &mut Crowd, it| crowd.look_at(it, &gaze, [500.0, 1.0, 500.0], 0.0);
    let nod = |crowd: &mut Crowd, it| {
        crowd.set_override(it, hips, Override::rotation(turn(Vec3::Y, 50.0)))
    };
    let wave = |crowd: &mut Crowd, it: Instance| {
        crowd.set_layer(it.layer(1), Layer::overriding())?;
        crowd.play(it.layer(1), Play::new(walker.clip("up")?))
    };
    let fall = |crowd: &mut Crowd, it| crowd.set_ragdoll(it, &[crowd.placement(it)?; 2], 1.0);
    assert_eq!(shown_by(view, &look), 4);
    assert_eq!(shown_by(view, &nod), 5);
    assert_eq!(shown_by(view, &wave), 6);
    assert_eq!(shown_by(view, &fall), 7);
    assert_eq!(shown_by(view.without_goals_from(7), &look), 7);
    assert_eq!(shown_by(view.without_overrides_from(1), &nod), 1);
    assert_eq!(shown_by(view.without_layers_from(0), &wave), 0);
}

#[test]
fn a_reach_shows_for_as_long_as_a_layer_does() {
    let link = |name, parent| Bone::new(name).with_parent(parent).with_rest(at(0.4, 0.1, 0.0));
    let arm = armature(
        [Bone::new("arm"), link("elbow", 0), link("hand", 1).with_rest(at(0.6, -0.1, 0.0))],
        [],
    );
    let (arm, mut crowd) = (arm.bake().unwrap(), Crowd::new());
    let limb = Limb::ending_in(&arm, arm.bone("hand").unwrap()).unwrap();
    let members = [5, 6].map(|lod| {
        let member = crowd.spawn(&arm, place_of(lod)).unwrap();
        crowd.reach(member, &limb, Reach::to([0.0, 1e4, 0.0])).map(|()| member).unwrap()
    });
    let found = hands(&crowd, View::all().camera(&camera_at(0.0)), &members);
    assert!(found[0].translation.y > 0.9 && found[1].translation.y.abs() < 1e-4, "{found:?}");
}

#[test]
fn near_instances_are_exact_and_far_ones_share_unless_they_have_slots() {
    let (walker, mut crowd) = (walker("bow"), Crowd::new());
    let swing = Play::new(walker.clip("swing").unwrap());
    let [near, far] = [2, 3].map(|lod| {
        [0.201, 0.202].map(|time| {
            let member = crowd.spawn(&walker, place_of(lod)).unwrap();
            crowd.play(member, swing.start_at(time)).map(|()| member).unwrap()
        })
    });
    let (camera, mut evaluator) = (camera_at(0.0), Evaluator::new());
    let view = View::all().camera(&camera);
    for (got, want) in hands(&crowd, view, &near).into_iter().zip(hands(&crowd, View::all(), &near))
    {
        assert_same(got, want, 1e-5);
    }
    let mut share = |view: View<'_>, pair: [Instance; 2]| {
        let frame = evaluator.plan(&crowd, view).unwrap();
        frame.palette_range(pair[0]) == frame.palette_range(pair[1])
    };
    assert!(!share(view, near) && share(view, far));
    assert!(share(view.share_from(2), near) && !share(view.share_from(4), far));
    assert!(!share(view.slots(2), far));
}

/// 9,000 walkers of two kinds, some behind the camera. Every third carries one spawned long before.
fn army() -> Crowd {
    let (kinds, mut crowd) = (["bow", "nod"].map(walker), Crowd::new());
    let (random, mut members) = (&mut fastrand::Rng::with_seed(3), Vec::new());
    for number in 0..9000 {
        let kind = &kinds[random.usize(..2)];
        let place = at(random.f32() * 60.0 - 30.0, 0.0, 20.0 - random.f32() * 140.0);
        let member = crowd.spawn(kind, place).unwrap();
        let swing = Play::new(kind.clip("swing").unwrap()).looping();
        crowd.play(member, swing.start_at(random.f64())).unwrap();
        if number % 3 == 2 {
            let mount =
                Mount::on(kind.bone("hand").unwrap()).offset(at(0.0, random.u8(..3).into(), 0.0));
            crowd.mount(members[number / 3], member, mount).unwrap();
        }
        members.push(member);
    }
    crowd
}

#[test]
fn batches_cover_the_frame_with_one_for_each_character_and_lod() {
    let (crowd, mut evaluator) = (army(), Evaluator::new());
    let frame = evaluator.plan(&crowd, View::all().camera(&camera_at(0.0))).unwrap();
    let (instances, batches) = (Vec::from_iter(frame.instances()), Vec::from_iter(frame.batches()));
    assert!((4000..8500).contains(&instances.len()));
    assert!(batches.iter().flat_map(Batch::instances).eq(0..frame.instance_count()));
    assert!(batches.iter().map(Batch::lod).eq((0..7).chain(0..7)));
    for batch in batches {
        let mut members = instances[batch.instances()].iter();
        assert!(members.all(|&it| crowd.character(it).unwrap() == batch.character()));
    }
}

#[test]
fn a_cameras_frame_is_the_same_on_any_threads_and_changes_no_state() {
    let (crowd, camera) = (army(), camera_at(0.0));
    let before = crowd.to_bytes();
    let [one, seven] = [1, 7].map(|threads| {
        on_threads(threads, || {
            let mut evaluator = Evaluator::new();
            let frame = evaluator.plan(&crowd, View::all().ahead(0.1).camera(&camera)).unwrap();
            let mut palettes = vec![CompactMatrix::default(); frame.output_len()];
            let mut instances = vec![InstanceData::default(); frame.instance_count()];
            frame.write_palettes(&mut palettes).and(frame.write_instances(&mut instances)).unwrap();
            (Vec::from_iter(frame.instances()), instances, palettes)
        })
    });
    assert!(one == seven && crowd.to_bytes() == before);
}

#[test]
fn far_riders_sit_on_their_mounts_shared_poses_at_any_depth_and_offset() {
    let (walker, mut crowd) = (walker("bow"), Crowd::new());
    let (hand, camera) = (walker.bone("hand").unwrap(), camera_at(300.0));
    let members = Vec::from_iter((0..400).map(|_| crowd.spawn(&walker, Affine::IDENTITY).unwrap()));
    let mut evaluator = Evaluator::new();
    for lift in [0.0, 0.25] {
        // Two towers, each with its top spawned first.
        for (pair, tower) in members.windows(3).zip([0.0, 1.0].into_iter().cycle()) {
            let offset = at(-1.0, lift * tower - 1.0, 0.0);
            crowd.mount(pair[0], pair[2], Mount::on(hand).offset(offset)).unwrap();
        }
        let mut poses = Poses::new();
        evaluator.plan(&crowd, View::all().camera(&camera)).unwrap().write_poses(&mut poses);
        for &member in &members {
            assert_same(poses.bone(member, hand).unwrap(), crowd.bone(member, hand).unwrap(), 1e-4);
        }
    }
}

#[test]
fn compact_palettes_are_the_same_however_they_are_written() {
    let (crowd, mut evaluator) = (crowd_of(3000).0, Evaluator::new());
    let frame = evaluator.plan(&crowd, View::all().instanced().slots(3)).unwrap();
    let blank = vec![CompactMatrix::default(); frame.output_len()];
    let (mut direct, mut by_jobs) = (blank.clone(), blank.clone());
    frame.write_palettes(&mut direct).unwrap();
    frame.palette_jobs(&mut by_jobs, 5).unwrap().for_each(Job::run);
    let uploaded = &std::sync::Mutex::new(blank.clone());
    let open = |run: std::ops::Range<usize>| {
        move |at: usize, piece: &[CompactMatrix]| {
            uploaded.lock().unwrap()[run.start + at..][..piece.len()].copy_from_slice(piece);
        }
    };
    frame.upload_palettes(open).unwrap();
    assert!(direct != blank && by_jobs == direct && *uploaded.lock().unwrap() == direct);
}

#[test]
fn compact_palettes_are_refused_where_they_would_be_wrong() {
    let (mut crowd, mut evaluator) = (Crowd::new(), Evaluator::new());
    let mut output = [CompactMatrix::default(); 2];
    crowd.spawn(&post(at(0.0, 1.0, 0.0)), Affine::IDENTITY).unwrap();
    let in_world = evaluator.plan(&crowd, View::all()).unwrap().write_palettes(&mut output);
    assert_refused(in_world, ErrorKind::InvalidArgument, "make the view instanced");

    crowd.spawn(&post(at(0.0, 70_000.0, 0.0)), Affine::IDENTITY).unwrap();
    let frame = evaluator.plan(&crowd, View::all().instanced()).unwrap();
    assert_refused(frame.write_palettes(&mut output), ErrorKind::LimitExceeded, "at most 65504");
    assert_eq!(output, [CompactMatrix::default(); 2]);

    let speck =
        [crowd.spawn(&post(Transform::IDENTITY.with_scale([1e-6; 3])), Affine::IDENTITY).unwrap()];
    let frame = evaluator.plan(&crowd, View::of(&speck).instanced()).unwrap();
    assert_refused(frame.write_palettes(&mut output), ErrorKind::LimitExceeded, "from 0.000001");
}

#[test]
fn a_small_carrier_is_posed_as_finely_as_its_large_rider_needs() {
    let (walker, mut crowd) = (walker("bow"), Crowd::new());
    let tip = Bone::new("tip").with_parent(0).with_rest(at(0.0, 0.01, 0.0));
    let pivot = armature([Bone::new("pivot"), tip], []).bake().unwrap();
    let riders = [(&pivot, 1.0), (&walker, 100.0)].map(|(carrier, scale)| {
        let [host, rider] =
            [carrier, &walker].map(|it| crowd.spawn(it, at(0.0, 0.0, -8.0 * scale)).unwrap());
        let socket = carrier.bone_ids().next().unwrap();
        crowd.set_override(host, socket, Override::rotation(turn(Vec3::Y, 90.0))).unwrap();
        crowd
            .mount(
                rider,
                host,
                Mount::on(socket).offset(Transform::IDENTITY.with_scale([scale; 3])),
            )
            .unwrap();
        rider
    });
    let seen = hands(&crowd, View::all().camera(&camera_at(0.0)), &riders);
    for (got, want) in seen.into_iter().zip(hands(&crowd, View::all(), &riders)) {
        assert_same(got, want, 1e-3);
    }
}

#[test]
fn a_figure_that_an_override_enlarges_or_a_ragdoll_brings_near_gets_a_fine_lod() {
    let (walker, mut crowd) = (walker("bow"), Crowd::new());
    let [giant, thrown] = [(); 2].map(|()| crowd.spawn(&walker, place_of(6)).unwrap());
    let swell = Override::offset(Transform::IDENTITY.with_scale([30.0; 3]));
    crowd.set_override(giant, walker.bone("hips").unwrap(), swell).unwrap();
    crowd
        .set_ragdoll(thrown, &[at(0.0, 0.0, -2.0).into(), at(1.0, 0.0, -2.0).into()], 1.0)
        .unwrap();
    let found = lods(&mut Evaluator::new(), &crowd, View::all().camera(&camera_at(0.0)));
    assert!(found.len() == 2 && found.iter().all(|it| it.1 <= 1), "{found:?}");
}

#[test]
fn a_deep_tower_of_gazes_is_drawn_as_it_is_queried() {
    let (walker, mut crowd) = (walker("bow"), Crowd::new());
    let (hips, hand) = (walker.bone("hips").unwrap(), walker.bone("hand").unwrap());
    let tower = crowd.spawn_bulk(&walker, &[Affine::IDENTITY; 40]).unwrap();
    let gaze = Gaze::of(&walker, &[(hips, 1.0)]).unwrap();
    for pair in tower.windows(2) {
        crowd.mount(pair[1], pair[0], Mount::on(hand).offset(at(-1.0, -0.9, 0.0))).unwrap();
        crowd.look_at(pair[1], &gaze, [20.0, 3.0, 50.0], 0.0).unwrap();
    }
    for (got, &member) in hands(&crowd, View::all().share(0.1), &tower).into_iter().zip(&tower) {
        assert_same(got, crowd.bone(member, hand).unwrap(), 1e-3);
    }
}

#[test]
fn lods_from_needs_a_camera() {
    let refused = Evaluator::new().plan(&Crowd::new(), View::all().lods_from(&sun())).map(drop);
    assert_refused(refused, ErrorKind::InvalidArgument, "needs a camera");
}

#[test]
fn of_several_cameras_the_nearest_that_sees_a_group_chooses_its_lod() {
    let (walker, mut crowd, members) = one_at_each_lod();
    let rider = crowd.spawn(&walker, Affine::IDENTITY).unwrap();
    crowd.mount(rider, members[6], Mount::on(walker.bone("hips").unwrap())).unwrap();
    let behind = crowd.spawn(&walker, at(0.0, 0.0, 14.0)).unwrap();
    crowd.spawn(&walker, at(0.0, 0.0, 99.0)).unwrap();
    // The second is just past the walker at LOD 5, and the light reaches behind the first.
    let light = Frustum::of_planes(&[[0.0, 0.0, -2.0, 40.0], [0.0, 0.0, 1.0, -9.0]]).unwrap();
    let cameras = [light, camera_at(0.0), camera_at(-72.0)];

    let (mut evaluator, view) = (Evaluator::new(), View::all().cameras(&cameras));
    let seen_by = Vec::from_iter(evaluator.plan(&crowd, view).unwrap().seen_by());
    let mut found = Vec::from_iter(lods(&mut evaluator, &crowd, view).into_iter().zip(seen_by));
    found.sort_unstable();
    let mut expected = Vec::from_iter((0..6).map(|lod| ((members[lod], lod), 0b010)));
    expected.extend([((members[6], 4), 0b110), ((rider, 4), 0b110), ((behind, 3), 0b001)]);
    assert_eq!(found, expected);

    assert_eq!(lods(&mut Evaluator::new(), &crowd, View::all().camera(&light)), [(behind, 6)]);
    assert_eq!(lods(&mut evaluator, &crowd, View::all().cameras(&[])), []);
}

#[test]
fn cameras_past_the_sixty_third_share_the_highest_bit() {
    let (_, crowd, _) = one_at_each_lod();
    let mut cameras = vec![camera_at(-1000.0); 70];
    cameras.push(camera_at(0.0));
    let mut evaluator = Evaluator::new();
    let frame = evaluator.plan(&crowd, View::all().cameras(&cameras)).unwrap();
    assert!(frame.seen_by().eq([1 << 63; 7]));
}
