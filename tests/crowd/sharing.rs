use cavalcade::*;

use crate::stage::*;

type Rows = [[f32; 4]; 3];

/// All that a host would upload for a view.
#[derive(Debug, PartialEq)]
struct Drawn {
    palettes: Vec<Rows>,
    instances: Vec<InstanceData>,
}

impl Drawn {
    fn of(crowd: &Crowd, view: View<'_>) -> Self {
        let mut evaluator = Evaluator::new();
        let frame = evaluator.plan(crowd, view).unwrap();
        let mut palettes = vec![[[f32::NAN; 4]; 3]; frame.output_len()];
        let mut instances = vec![InstanceData::default(); frame.instance_count()];
        frame.write_palettes(&mut palettes).unwrap();
        frame.write_instances(&mut instances).unwrap();
        Self { palettes, instances }
    }

    /// One joint of the instance at a place in the view, as a shader would find it.
    fn joint(&self, place: usize, joint: usize) -> Affine {
        let data = self.instances[place];
        let [x, y, z] = self.palettes[data.palette_start() + joint];
        let columns: [f32; 12] = bytemuck::cast([0, 1, 2, 3].map(|i| [x[i], y[i], z[i]]));
        data.placement() * columns.into()
    }

    fn starts(&self) -> Vec<usize> {
        self.instances.iter().map(InstanceData::palette_start).collect()
    }
}

/// One that swings for each of `times`, at its own place along z.
fn swingers(times: &[f64]) -> (Character, Crowd, Vec<Instance>) {
    let options = BakeOptions::new().with_detail_level(["hand"]);
    let reach = linear(&[0.0], [[3.0, 0.0, 0.0]]);
    let clips = [swing(), holding("up", turn(Vec3::Z, 90.0)).with_translation(1, reach)];
    let (character, mut crowd) = (figure(clips).bake_with(&options).unwrap(), Crowd::new());
    let members = Vec::from_iter(times.iter().zip(0_u8..).map(|(&time, z)| {
        let member = crowd.spawn(&character, at(0.0, 0.0, z.into())).unwrap();
        let swing = Play::new(character.clip("swing").unwrap());
        crowd.play(member, swing.start_at(time)).unwrap();
        member
    }));
    (character, crowd, members)
}

/// The hand of a `figure` at `z`, whose hips have turned so many degrees.
fn hand_at(degrees: f32, z: f32) -> [f32; 3] {
    [degrees.to_radians().cos(), 1.0 + degrees.to_radians().sin(), z]
}

#[test]
fn times_round_to_the_nearest_step_and_each_pose_is_made_once() {
    let (_, crowd, _) = swingers(&[0.24, 0.16, 0.26, 0.2, 0.31]);
    let before = format!("{crowd:?}");
    let drawn = Drawn::of(&crowd, View::all().share(0.1));
    assert_eq!((drawn.palettes.len(), drawn.starts()), (4, vec![0, 0, 2, 0, 2]));
    for (place, degrees) in [24.0, 24.0, 36.0, 24.0, 36.0].into_iter().enumerate() {
        assert_at(drawn.joint(place, 1).into(), hand_at(degrees, place as f32));
    }
    assert_eq!(format!("{crowd:?}"), before);
}

#[test]
fn a_clip_that_has_ended_holds_its_last_pose_at_any_step() {
    let (_, crowd, _) = swingers(&[1.0]);
    for step in [0.3, 0.45, 0.6, 7.0, f64::MAX] {
        assert_at(Drawn::of(&crowd, View::all().share(step)).joint(0, 1).into(), hand_at(0.0, 0.0));
    }
}

#[test]
fn a_step_too_small_to_count_in_gives_exact_poses() {
    let (_, crowd, _) = swingers(&[0.0, 0.123, 0.4]);
    for step in [1e-9, 1e-12, f64::MIN_POSITIVE, 5e-324] {
        let drawn = Drawn::of(&crowd, View::all().share(step).weight_step(step));
        for (place, degrees) in [0.0, 14.76, 48.0].into_iter().enumerate() {
            assert_at(drawn.joint(place, 1).into(), hand_at(degrees, place as f32));
        }
    }
}

#[test]
fn a_fade_shares_by_its_rounded_weight_and_at_its_ends_with_the_clip_alone() {
    let (character, mut crowd, members) = swingers(&[0.0; 4]);
    let up = Play::new(character.clip("up").unwrap());
    for (&member, weight) in members[1..].iter().zip([0.1, 0.45, 0.55]) {
        crowd.set_speed(member, 0.0).unwrap();
        crowd.fade_to(member, up.speed(0.0), 1.0 / weight).unwrap();
    }
    crowd.set_speed(members[0], 0.0).unwrap();
    crowd.advance(1.0).unwrap();
    let drawn = Drawn::of(&crowd, View::all().share(0.1).weight_step(0.25));
    assert_eq!(drawn.starts(), [0, 0, 2, 2]);
    assert_at(drawn.joint(3, 1).into(), [2_f32.sqrt(), 1.0 + 2_f32.sqrt(), 3.0]);
}

#[test]
fn equal_overrides_share_a_pose_and_any_difference_keeps_them_apart() -> Result<()> {
    let (character, mut crowd, members) = swingers(&[0.24; 7]);
    let (hand, hips) = (character.bone("hand")?, character.bone("hips")?);
    let raise = |height| Transform::from_translation([0.0, 0.0, height]);
    let changes = [
        (hand, Override::offset(raise(1.0))),
        (hand, Override::offset(raise(1.0))),
        (hand, Override::offset(raise(2.0))),
        (hand, Override::offset(raise(1.0)).weight(0.99)),
        (hand, Override::pose(raise(1.0))),
        (hips, Override::offset(raise(1.0))),
    ];
    for (&member, (bone, change)) in members.iter().zip(changes) {
        crowd.set_override(member, bone, change)?;
    }
    let drawn = Drawn::of(&crowd, View::all().share(0.1));
    assert_eq!((drawn.palettes.len(), drawn.starts()[0]), (6 * 2, drawn.starts()[1]));
    for (place, z) in [(0, 1.0), (1, 2.0), (2, 4.0), (3, 3.99), (5, 6.0), (6, 6.0)] {
        assert_at(drawn.joint(place, 1).into(), hand_at(24.0, z));
    }
    Ok(())
}

#[test]
fn layers_that_round_alike_share_a_pose_and_carry_riders_on_it() -> Result<()> {
    let (character, mut crowd, members) = swingers(&[0.0; 8]);
    let swing = Play::new(character.clip("swing")?);
    let hand_only = Mask::new(&character).with_branch(character.bone("hand")?, 1.0)?;
    let layer = Layer::overriding();
    let layers = [
        (layer, 0.24),
        (layer.weight(0.95), 0.16),
        (layer.weight(0.5), 0.24),
        (layer, 0.26),
        (layer.mask(&hand_only), 0.24),
        (layer.weight(0.05), 0.24),
    ];
    for (member, (layer, time)) in members.iter().zip(layers) {
        crowd.set_layer(member.layer(1), layer)?;
        crowd.play(member.layer(1), swing.start_at(time))?;
    }
    crowd.mount(members[7], members[1], Mount::on(character.bone("hand")?))?;

    let drawn = Drawn::of(&crowd, View::all().share(0.1));
    let starts = drawn.starts();
    assert_eq!((drawn.palettes.len(), starts[0], starts[5]), (5 * 2, starts[1], starts[6]));
    for (place, degrees) in [24.0, 24.0, 12.0, 36.0, 0.0, 0.0].into_iter().enumerate() {
        assert_at(drawn.joint(place, 1).into(), hand_at(degrees, place as f32));
    }
    assert_at(drawn.instances[7].placement().into(), hand_at(24.0, 1.0));
    Ok(())
}

#[test]
fn more_overrides_than_are_compared_give_an_exact_palette() -> Result<()> {
    let bones = (0..10).map(|number| Bone::new(number.to_string()));
    let (character, mut crowd) = (Armature::new("heap", bones)?.bake()?, Crowd::new());
    for height in [1.0, 2.0] {
        let (member, mut pose) =
            (crowd.spawn(&character, Affine::IDENTITY)?, [Affine::IDENTITY; 10]);
        pose[9] = Affine::from_translation([0.0, height, 0.0]);
        crowd.set_ragdoll(member, &pose, 1.0)?;
    }
    let drawn = Drawn::of(&crowd, View::all().share(0.1));
    assert_eq!([0, 1].map(|place| drawn.joint(place, 9).translation()[1]), [1.0, 2.0]);
    Ok(())
}

#[test]
fn a_rider_stays_on_its_hosts_shared_pose_whether_or_not_that_is_in_view() {
    let (character, mut crowd, members) = swingers(&[0.24, 0.0, 0.0]);
    let hand = Mount::on(character.bone("hand").unwrap());
    crowd.mount(members[1], members[0], hand).unwrap();
    crowd.mount(members[2], members[1], hand.offset(at(0.0, 0.0, 5.0))).unwrap();

    let all = Drawn::of(&crowd, View::all().share(0.1));
    assert_at(all.instances[1].placement().into(), hand_at(24.0, 0.0));
    assert_same(all.instances[2].placement(), all.joint(1, 1) * at(0.0, 0.0, 5.0).into(), 1e-5);
    assert_eq!(all.starts(), [0, 2, 2], "carrying a rider changes no pose");

    let top = Drawn::of(&crowd, View::of(&members[2..]).share(0.1));
    assert_eq!((top.palettes.len(), top.joint(0, 1)), (2, all.joint(2, 1)));
    let apart = Drawn::of(&crowd, View::all().share(0.1).model_space());
    assert!(apart.instances.iter().all(|data| data.placement() == Affine::IDENTITY));
}

#[test]
fn a_deep_chain_is_placed_the_same_in_any_order() {
    let (character, mut crowd, mut members) = swingers(&[0.0; 200]);
    for pair in members.windows(2) {
        crowd.mount(pair[1], pair[0], Mount::on(character.bone("hand").unwrap())).unwrap();
    }
    fastrand::Rng::with_seed(1).shuffle(&mut members);
    let drawn = Drawn::of(&crowd, View::of(&members).share(0.1));
    for (data, member) in drawn.instances.iter().zip(members) {
        let height = member.index() as f32;
        assert_eq!(data.placement().translation(), [height, height, 0.0]);
    }
}

#[test]
fn levels_share_apart_and_a_seat_that_would_be_dropped_is_kept() {
    let (character, mut crowd, members) = swingers(&[0.0; 5]);
    for &member in &members {
        crowd.play(member, Play::new(character.clip("up").unwrap())).unwrap();
    }
    crowd.mount(members[4], members[3], Mount::on(character.bone("hand").unwrap())).unwrap();
    let level = |it: Instance| [0, 1, 99, 1, 1][it.index()];
    let drawn = Drawn::of(&crowd, View::of(&members[..4]).share(0.1).detail(&level));
    assert_eq!(drawn.palettes.len(), 3 * 2);
    for (place, height) in [4.0, 2.0, 2.0, 4.0].into_iter().enumerate() {
        assert_at(drawn.joint(place, 1).into(), [0.0, height, place as f32]);
    }
}

#[test]
fn instances_come_in_the_views_order_once_each_however_their_palettes_lie() {
    let (crowd, members) = crowd_of(12);
    let listed = [9, 2, 4, 9, 0].map(|it| members[it]);
    let mut slots = PackedSlots::new();
    slots.update(&crowd);
    let view = View::of(&listed);
    for view in [view, view.slots(3), view.packed_slots(&slots), view.share(1e-6).weight_step(1e-4)]
    {
        let (drawn, mut evaluator) = (Drawn::of(&crowd, view), Evaluator::new());
        let (frame, mut poses) = (evaluator.plan(&crowd, view).unwrap(), Poses::new());
        frame.write_poses(&mut poses);
        assert_eq!((drawn.instances.len(), frame.palette_ranges().count()), (4, 4));
        for (place, member) in [9, 2, 4, 0].map(|it| members[it]).into_iter().enumerate() {
            assert_same(drawn.joint(place, 1), posed(&crowd, member, "hand"), 1e-4);
            assert_same(poses.bones(member).unwrap().last().unwrap(), drawn.joint(place, 1), 1e-5);
            let range = frame.palette_range(member).unwrap();
            assert_eq!(range.start, drawn.starts()[place]);
            assert!(frame.palette_ranges().any(|it| it == (member, range.clone())));
        }
        assert_refused(frame.palette_range(members[3]), ErrorKind::InvalidArgument, "not in the");
        assert!(poses.bones(members[3]).is_err());
    }
}

#[test]
fn any_number_of_threads_shares_to_the_same_bits() {
    let (mut crowd, mut members) = crowd_of(20_011);
    let hand = crowd.character(members[0]).unwrap().bone("hand").unwrap();
    for &member in members.iter().step_by(97) {
        crowd.set_override(member, hand, Override::rotation(turn(Vec3::X, 9.0))).unwrap();
    }
    crowd.despawn(members.swap_remove(77)).unwrap();
    members.reverse();
    for view in [View::all(), View::of(&members).ahead(0.02)].map(|it| it.share(1.0 / 30.0)) {
        let on = |threads| on_threads(threads, || Drawn::of(&crowd, view));
        let alone = on(1);
        assert!(alone.instances.len() == 20_010 && alone.palettes.len() < 2 * 300);
        assert!(alone == on(2) && alone == on(7));
    }
}

#[test]
fn an_evaluator_keeps_nothing_of_one_view_for_the_next() {
    let ((crowd, members), mut evaluator) = (crowd_of(40), Evaluator::new());
    let (some, none) = (View::of(&members[13..20]), View::of(&[]));
    for view in [View::all().share(0.1), some.share(0.3), some, none.share(0.1), some.share(0.1)] {
        let (frame, fresh) = (evaluator.plan(&crowd, view).unwrap(), Drawn::of(&crowd, view));
        let mut instances = vec![InstanceData::default(); frame.instance_count()];
        frame.write_instances(&mut instances).unwrap();
        assert_eq!((instances, frame.output_len()), (fresh.instances, fresh.palettes.len()));
        assert_eq!(frame.palette_range(members[0]).is_ok(), frame.instance_count() == 40);
    }
}

#[test]
fn bad_steps_slots_and_short_outputs_are_refused() {
    let ((mut crowd, members), mut evaluator) = (crowd_of(3), Evaluator::new());
    let (invalid, shared) = (ErrorKind::InvalidArgument, View::all().share(0.1));
    for bad in [0.0, -0.1, f64::NAN, f64::INFINITY] {
        assert_refused(evaluator.plan(&crowd, View::all().share(bad)), invalid, "time step");
        assert_refused(evaluator.plan(&crowd, shared.weight_step(bad)), invalid, "weight step");
        assert_refused(
            evaluator.plan(&crowd, View::all().weight_step(bad)),
            invalid,
            "weight step",
        );
    }
    assert_refused(evaluator.plan(&crowd, shared.slots(2)), invalid, "slots");

    let mut short = [InstanceData::default(); 2];
    let error = evaluator.plan(&crowd, shared).unwrap().write_instances(&mut short).unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::BufferTooShort { needed: 3, .. }), "{error}");
    if usize::BITS > u32::BITS {
        let far_apart = evaluator.plan(&crowd, View::all().slots(1 << 31)).unwrap();
        assert_refused(far_apart.write_instances(&mut short), ErrorKind::LimitExceeded, "32 bits");
    }
    assert_eq!(short, [InstanceData::default(); 2]);

    crowd.despawn(members[1]).unwrap();
    let stale = evaluator.plan(&crowd, View::of(&members).share(0.1));
    assert_refused(stale, ErrorKind::StaleInstance, "instance 1v0");
}
