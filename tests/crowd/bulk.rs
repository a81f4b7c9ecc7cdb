use cavalcade::*;

use crate::stage::*;

/// Walkers on a gait, of whom some are fading to it from a clip or from itself, and some glance.
fn walkers(count: usize) -> (Character, Crowd, Vec<Instance>) {
    let mut armature = figure([swing(), travelling("walk", 0.9, [0.1, 1.0], [0.0, 20.0])]);
    armature.extract_root_motion("walk", RootMotion::of("hips")).unwrap();
    let (character, mut crowd) = (armature.bake().unwrap(), Crowd::new());
    let gait = Gait::new(&character, character.clip_ids()).unwrap();
    let (walk, hand) = (Play::gait(&gait, 0.5), character.bone("hand").unwrap());
    let members = Vec::from_iter((0..count).map(|number| {
        let member = crowd.spawn(&character, Affine::IDENTITY).unwrap();
        if number % 7 > 0 {
            crowd.play(member, walk.start_at(number as f64 * 0.137)).unwrap();
        }
        if number % 7 < 2 {
            crowd.fade_to(member, walk, 1.0).unwrap();
        }
        if number % 3 == 0 {
            crowd.set_override(member, hand, Override::offset(at(1.0, 0.0, 0.0))).unwrap();
        }
        member
    }));
    crowd.advance(0.2).unwrap();
    (character, crowd, members)
}

#[test]
fn slices_give_the_same_bits_as_single_calls_in_any_order_on_any_number_of_threads() {
    let (character, start, mut listed) = walkers(9000);
    let (hand, mut random) = (character.bone("hand").unwrap(), fastrand::Rng::with_seed(1));
    listed.extend_from_within(1000..6000);
    random.shuffle(&mut listed[3000..]);
    let paces = Vec::from_iter(listed.iter().map(|_| random.f64()));
    let places = Vec::from_iter(paces.iter().map(|&it| at(it as f32, 0.0, 0.0)));
    let changes = Vec::from_iter(
        paces.iter().map(|&it| Override::rotation([it as f32 * 9.0, 0.0, 0.0, 0.1])),
    );

    let mut want = start.clone();
    for (entry, &member) in listed.iter().enumerate() {
        want.set_placement(member, places[entry]).unwrap();
        want.set_pace(member, paces[entry], 0.3).unwrap();
        want.set_override(member, hand, changes[entry]).unwrap();
    }
    want.advance(0.1).unwrap();
    for threads in [1, 2, 7] {
        let mut crowd = start.clone();
        let mut hands = vec![Affine::IDENTITY; listed.len()];
        let mut spheres = vec![Sphere::default(); listed.len()];
        on_threads(threads, || {
            crowd.set_placement_bulk(&listed, &places)?;
            crowd.set_pace_bulk(&listed, &paces, 0.3)?;
            crowd.set_override_bulk(&listed, hand, &changes)?;
            crowd.advance(0.1)?;
            crowd.bone_bulk(&listed, hand, &mut hands)?;
            crowd.tight_bounds_bulk(&listed, 0.1, &mut spheres)
        })
        .unwrap();
        assert!(
            palettes(&crowd, View::all().ahead(0.5)) == palettes(&want, View::all().ahead(0.5))
        );
        for (entry, &member) in listed.iter().enumerate() {
            assert_eq!(hands[entry], want.bone(member, hand).unwrap());
            assert_eq!(spheres[entry], want.tight_bounds(member, 0.1).unwrap());
        }
    }
}

#[test]
fn the_first_stale_handle_among_many_is_named_and_nothing_changes() {
    let (character, mut crowd, members) = walkers(9000);
    let hand = character.bone("hand").unwrap();
    crowd.despawn(members[8999]).and(crowd.despawn(members[4000])).unwrap();
    let before = format!("{crowd:?}");
    let (mut hands, mut spheres) = (vec![Affine::IDENTITY; 9000], vec![Sphere::default(); 9000]);
    let results = on_threads(3, || {
        [
            crowd.set_placement_bulk(&members, &vec![at(1.0, 0.0, 0.0); 9000]),
            crowd.set_pace_bulk(&members, &vec![1.0; 9000], 0.0),
            crowd.set_override_bulk(
                &members,
                hand,
                &vec![Override::offset(at(2.0, 0.0, 0.0)); 9000],
            ),
            crowd.bone_bulk(&members, hand, &mut hands),
            crowd.tight_bounds_bulk(&members, 0.0, &mut spheres),
        ]
    });
    for result in results {
        assert_refused(result, ErrorKind::StaleInstance, "entry 4000: instance 4000v0");
    }
    assert!(format!("{crowd:?}") == before);
    assert!(hands == [Affine::IDENTITY; 9000] && spheres == [Sphere::default(); 9000]);
}

#[test]
fn unequal_lengths_and_bad_entries_are_named_and_nothing_changes() {
    let (character, mut crowd, members) = walkers(4);
    let (hand, two) = (character.bone("hand").unwrap(), &members[..2]);
    let stranger = crowd.spawn(&body(2), Affine::IDENTITY).unwrap();
    crowd.mount(members[3], members[2], Mount::on(hand)).unwrap();
    crowd.stop(members[2], 1.0).unwrap();
    let (before, fine) = (format!("{crowd:?}"), Override::offset(at(2.0, 0.0, 0.0)));
    let (here, nowhere) = (at(1.0, 0.0, 0.0), at(f32::NAN, 0.0, 0.0));

    for (result, naming) in [
        (crowd.set_placement_bulk(two, &[here]), "2 instances, but 1 placements"),
        (crowd.set_pace_bulk(two, &[1.0; 3], 0.0), "2 instances, but 3 paces"),
        (crowd.set_override_bulk(two, hand, &[]), "2 instances, but 0 overrides"),
        (crowd.bone_bulk(two, hand, &mut [Affine::IDENTITY; 3]), "need 2 places for bones, not 3"),
        (crowd.tight_bounds_bulk(two, 0.0, &mut []), "but 0 places for spheres"),
        (crowd.set_placement_bulk(two, &[here, nowhere]), "entry 1: the placement is not finite"),
        (crowd.set_placement_bulk(&members, &[here; 4]), "entry 3: instance 3v0 is mounted"),
        (crowd.set_pace_bulk(two, &[1.0, -1.0], 0.0), "entry 1: the pace is -1"),
        (crowd.set_pace_bulk(two, &[1.0; 2], f64::NAN), "time to change pace"),
        (
            crowd.set_pace_bulk(&members, &[1.0; 4], 0.0),
            "entry 2: instance 2v0 is not playing a gait",
        ),
        (crowd.set_override_bulk(two, hand, &[fine, fine.weight(2.0)]), "entry 1: the weight"),
        (
            crowd.set_override_bulk(two, hand, &[fine, Override::rotation([0.0; 4])]),
            "entry 1: the override",
        ),
        (crowd.tight_bounds_bulk(&[], -1.0, &mut []), "margin"),
    ] {
        assert_refused(result, ErrorKind::InvalidArgument, naming);
    }
    let mixed = crowd.set_override_bulk(&[members[0], stranger], hand, &[fine; 2]);
    assert_refused(mixed, ErrorKind::WrongCharacter, "entry 1");
    assert_eq!(format!("{crowd:?}"), before);
}
