use cavalcade::*;

use crate::stage::*;

const HERE: Affine = Affine::IDENTITY;

/// A horse, its rider and his lance, all swinging.
struct Trio {
    crowd: Crowd,
    members: [Instance; 3],
    hand: BoneId,
}

impl Trio {
    fn new(spawning: [usize; 3], lance_first: bool) -> Self {
        let (character, mut crowd) = (figure([swing()]).bake().unwrap(), Crowd::new());
        let mut members = spawning.map(|role| (role, crowd.spawn(&character, HERE).unwrap()));
        members.sort();
        let (members, hand) = (members.map(|(_, it)| it), character.bone("hand").unwrap());
        for host in if lance_first { [1, 0] } else { [0, 1] } {
            let offset = at(0.0, 0.5, host as f32).with_rotation(turn(Vec3::X, 30.0));
            crowd.mount(members[host + 1], members[host], Mount::on(hand).offset(offset)).unwrap();
        }
        for member in members {
            crowd.play(member, Play::new(character.clip("swing").unwrap()).looping()).unwrap();
        }
        crowd.advance(0.3).unwrap();
        Self { crowd, members, hand }
    }

    fn usual() -> Self {
        Self::new([0, 1, 2], false)
    }

    fn hand_of(&self, role: usize) -> Affine3A {
        posed(&self.crowd, self.members[role], "hand")
    }
}

fn mounted(
    bone: Transform,
    host_placement: Transform,
    mount: impl Fn(Mount) -> Mount,
    rider: Transform,
) -> Affine3A {
    let (horse, mut crowd) = (post(bone), Crowd::new());
    let host = crowd.spawn(&horse, host_placement).unwrap();
    let rider = crowd.spawn(&post(rider), at(7.0, 7.0, 7.0)).unwrap();
    crowd.mount(rider, host, mount(Mount::on(horse.bone("bone").unwrap()))).unwrap();
    posed(&crowd, rider, "bone")
}

#[test]
fn the_offset_applies_between_the_mount_bone_and_the_riders_bone() {
    let [saddle, hips] =
        [at(10.0, 0.0, 0.0), at(0.0, 2.0, 0.0)].map(|it| it.with_rotation(turn(Vec3::Z, 90.0)));
    let rider = mounted(saddle, Transform::IDENTITY, |on| on.offset(at(1.0, 0.0, 0.0)), hips);
    assert_at(rider, [8.0, 1.0, 0.0]);
}

#[test]
fn spawning_and_mounting_order_change_nothing_and_a_teleport_has_no_lag() {
    let (mut usual, away) = (Trio::usual(), Affine::from(at(100.0, 0.0, -40.0)));
    let lance = usual.hand_of(2);
    usual.crowd.set_placement(usual.members[0], away).unwrap();
    assert_same(usual.hand_of(2), Affine3A::from(away) * lance, 1e-4);

    for spawning in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        for lance_first in [false, true] {
            let mut trio = Trio::new(spawning, lance_first);
            trio.crowd.set_placement(trio.members[0], away).unwrap();
            assert_eq!(
                palettes(&trio.crowd, View::of(&trio.members)),
                palettes(&usual.crowd, View::of(&usual.members))
            );
        }
    }
}

#[test]
fn a_bone_queried_right_after_mounting_is_on_the_mount() {
    let (horse, knight, mut crowd) =
        (post(at(0.0, 2.0, 0.0)), post(at(0.0, 0.0, 1.0)), Crowd::new());
    let (host, rider) =
        (crowd.spawn(&horse, at(5.0, 0.0, 0.0)).unwrap(), crowd.spawn(&knight, HERE).unwrap());
    let saddle = horse.bone("bone").unwrap();
    crowd.mount(rider, host, Mount::on(saddle)).unwrap();
    assert_eq!(
        crowd.bone(rider, knight.bone("bone").unwrap()).unwrap().translation(),
        [5.0, 2.0, 1.0]
    );
    assert_eq!(crowd.host(rider).unwrap(), Some((host, saddle)));
    assert_eq!(Vec::from_iter(crowd.riders(host).unwrap()), [rider]);
}

#[test]
fn a_cycle_is_refused_and_changes_nothing() {
    let Trio { mut crowd, members: [horse, rider, lance], hand } = Trio::usual();
    let before = format!("{crowd:?}");
    for (upper, lower) in [(horse, horse), (horse, rider), (horse, lance), (rider, lance)] {
        assert_refused(
            crowd.mount(upper, lower, Mount::on(hand)),
            ErrorKind::MountCycle,
            "ride itself",
        );
    }
    assert_eq!(format!("{crowd:?}"), before);
}

#[test]
fn a_rider_that_loses_its_horse_stays_put_and_keeps_its_clock_and_lance() {
    for despawn in [false, true] {
        let mut trio = Trio::usual();
        let ([horse, rider, lance], before) = (trio.members, [1, 2].map(|role| trio.hand_of(role)));
        if despawn { trio.crowd.despawn(horse) } else { trio.crowd.dismount(rider) }.unwrap();
        assert_same(trio.hand_of(1), before[0], 1e-5);
        assert_same(trio.hand_of(2), before[1], 1e-5);
        assert_eq!(trio.crowd.host(rider).unwrap(), None);
        assert_eq!(trio.crowd.host(lance).unwrap(), Some((rider, trio.hand)));
        assert_eq!(trio.crowd.playing(rider).unwrap().next().unwrap().time(), 0.3);
    }
}

#[test]
fn any_scale_on_the_mount_bone_is_a_plain_product_or_is_left_out_whole() {
    let (placement, unscaled) = (
        at(3.0, 0.0, 0.0).with_scale([2.0; 3]),
        at(1.0, 2.0, 3.0).with_rotation(turn(Vec3::ONE, 50.0)),
    );
    let (offset, hips) = (at(0.5, 0.0, 0.0).with_rotation(turn(Vec3::Y, 20.0)), at(0.0, 1.0, 0.0));
    for scale in [
        [-1.0, 1.0, 1.0],
        [0.5, 2.0, 3.0],
        [0.0, 1.0, 1.0],
        [0.0; 3],
        [3.0; 3],
        [100.0, 1.0, 100.0],
    ] {
        let saddle = unscaled.with_scale(scale);
        for (inherit, counted) in [(true, saddle), (false, unscaled)] {
            let want = Affine::from(placement) * counted.into() * offset.into() * hips.into();
            assert_same(
                mounted(saddle, placement, |on| on.offset(offset).inherit_scale(inherit), hips),
                want,
                1e-4,
            );
        }
    }
}

#[test]
fn without_scale_a_rider_still_turns_with_a_bone_under_a_mirror() {
    let mirror = Bone::new("mirror").with_rest(Transform::IDENTITY.with_scale([-3.0, 3.0, 3.0]));
    let saddle = Bone::new("saddle")
        .with_parent(0)
        .with_rest(Transform::IDENTITY.with_rotation(turn(Vec3::Y, 90.0)));
    let mut horse = Solo::new(&armature([mirror, saddle], []));
    let rider = horse.crowd.spawn(&post(at(0.0, 0.0, 1.0)), HERE).unwrap();
    let on = Mount::on(horse.character.bone("saddle").unwrap()).inherit_scale(false);
    horse.crowd.mount(rider, horse.it, on).unwrap();
    assert_at(posed(&horse.crowd, rider, "bone"), [-1.0, 0.0, 0.0]);
}

#[test]
fn the_lance_follows_an_overridden_arm_in_the_same_frame() {
    let mut trio = Trio::usual();
    let (in_hand, before) = (trio.hand_of(1).inverse() * trio.hand_of(2), trio.hand_of(2));
    let raised = Override::offset(at(0.0, 0.5, 0.0).with_rotation(turn(Vec3::Y, 70.0)));
    trio.crowd.set_override(trio.members[1], trio.hand, raised).unwrap();
    assert_same(trio.hand_of(2), trio.hand_of(1) * in_hand, 1e-5);
    assert!(trio.hand_of(2).translation.distance(before.translation) > 0.5);

    trio.crowd.remove_override(trio.members[1], trio.hand).unwrap();
    assert_eq!(trio.hand_of(2), before);
}

#[test]
fn a_rider_in_view_is_on_the_saddle_of_a_horse_that_is_not() {
    let Trio { crowd, members, .. } = Trio::usual();
    assert_eq!(
        palettes(&crowd, View::of(&members[1..2])),
        palettes(&crowd, View::of(&members))[2..4]
    );
}

#[test]
fn model_space_leaves_out_placement_and_mounts() {
    let Trio { crowd, members, .. } = Trio::usual();
    let horse_at_the_origin = palettes(&crowd, View::of(&members[..1]));
    assert_eq!(palettes(&crowd, View::of(&members[2..]).model_space()), horse_at_the_origin);
}

#[test]
fn mounts_nest_hundreds_deep() {
    let (step, mut crowd) = (post(at(0.0, 1.0, 0.0)), Crowd::new());
    let ground = crowd.spawn(&step, HERE).unwrap();
    let top = (1..200).fold(ground, |host, _| {
        let rider = crowd.spawn(&step, HERE).unwrap();
        crowd.mount(rider, host, Mount::on(step.bone("bone").unwrap())).unwrap();
        rider
    });
    assert_at(posed(&crowd, top, "bone"), [0.0, 200.0, 0.0]);
    let sphere = crowd.tight_bounds(ground, 0.0).unwrap();
    assert!(sphere.center()[1] + sphere.radius() >= 200.0 && sphere.radius() < 201.0);
}

/// A skeleton under an exporter's `scale`, with a saddle at (0, 1, 0) in the world and a `socket` of
/// that scale on it. Its clip doubles the size of its hips.
fn exported(scale: f32, socket: f32) -> Armature {
    let scaled = |scale| Transform::IDENTITY.with_scale([scale; 3]);
    let bones = [
        Bone::new("Armature").with_rest(scaled(scale)),
        Bone::new("hips").with_parent(0),
        Bone::new("saddle").with_parent(1).with_rest(at(0.0, 1.0 / scale, 0.0)),
        Bone::new("socket").with_parent(2).with_rest(scaled(socket)),
    ];
    let grow = Clip::new("grow", 1.0).with_scale(1, linear(&[0.0, 1.0], [[1.0; 3], [2.0; 3]]));
    let mut armature = armature(bones, [grow]);
    armature.add_skin(Skin::new("skin", [1, 2].map(|bone| (bone, Affine::IDENTITY)))).unwrap();
    armature
}

fn rider_on(host: &Armature, bone: &str) -> (Solo, Instance) {
    let mut solo = Solo::new(host).playing("grow", |it| it);
    let rider = solo.crowd.spawn(&post(at(0.0, 0.5, 0.0)), HERE).unwrap();
    let mount = Mount::on(solo.character.bone(bone).unwrap()).offset(at(0.25, 0.0, 0.0));
    solo.crowd.mount(rider, solo.it, mount).unwrap();
    (solo, rider)
}

#[test]
fn a_rider_keeps_its_size_under_a_unit_scale_and_inherits_animated_scale() {
    for scale in [100.0, 0.01, 39.37, 2.54, 1.0] {
        let (mut solo, rider) = rider_on(&exported(scale, 1.0), "saddle");
        assert_same(posed(&solo.crowd, rider, "bone"), Affine::from(at(0.25, 1.5, 0.0)), 1e-5);
        solo.run(1.0, 1);
        let doubled = at(0.5, 3.0, 0.0).with_scale([2.0; 3]);
        assert_same(posed(&solo.crowd, rider, "bone"), Affine::from(doubled), 1e-5);
    }
}

#[test]
fn a_socket_may_undo_the_unit_scale_itself_or_add_a_scale_of_its_own() {
    for (scale, socket, size) in [(100.0, 0.01, 1.0), (2.0, 0.5, 1.0), (100.0, 0.5, 0.5)] {
        let (solo, rider) = rider_on(&exported(scale, socket), "socket");
        assert_close(posed(&solo.crowd, rider, "bone").x_axis.length().into(), size, 1e-5);
    }
}

#[test]
fn a_rider_under_a_unit_scale_survives_reading_back_saving_and_a_new_export() -> Result<()> {
    let (Solo { mut crowd, it, character }, rider) = rider_on(&exported(100.0, 1.0), "saddle");
    let check = |crowd: &Crowd| {
        assert_same(posed(crowd, rider, "bone"), Affine::from(at(0.25, 1.5, 0.0)), 1e-5);
    };
    let mount = crowd.mount_of(rider)?.unwrap();
    assert_at(mount.get_offset().into(), [0.25, 0.0, 0.0]);
    crowd.mount(rider, it, mount)?;
    check(&crowd);
    let cast = [Character::from_bytes(&character.to_bytes())?, crowd.character(rider)?.clone()];
    check(&Crowd::from_bytes(&crowd.to_bytes(), &cast)?);
    crowd.set_character(it, &exported(0.01, 1.0).bake()?)?;
    check(&crowd);
    Ok(())
}

#[test]
fn a_small_rest_scale_that_only_hides_a_body_or_a_prop_is_inherited() {
    for (rest, grown, size) in [(0.001, 1.0, 1.0), (0.5, 1.0, 1.0), (0.01, 0.012, 1.2)] {
        let mut host = exported(rest, 1.0);
        host.retain_clips(|_| false);
        host.add_clip(
            Clip::new("grow", 1.0).with_scale(0, linear(&[0.0, 1.0], [[rest; 3], [grown; 3]])),
        )
        .unwrap();
        let (mut solo, rider) = rider_on(&host, "saddle");
        solo.run(1.0, 1);
        assert_close(posed(&solo.crowd, rider, "bone").x_axis.length().into(), size, 1e-4);
    }
    let (solo, rider) = rider_on(&exported(1.0, 0.01), "socket");
    assert_close(posed(&solo.crowd, rider, "bone").x_axis.length().into(), 0.01, 1e-6);
}
