use cavalcade::*;

use crate::stage::*;

#[test]
fn packed_slots_spend_only_what_each_character_needs() {
    let (kinds, mut crowd, mut slots) = ([53, 6, 6].map(body), Crowd::new(), PackedSlots::new());
    for kind in kinds.iter().cycle().take(3000) {
        crowd.spawn(kind, Affine::IDENTITY).unwrap();
    }
    slots.update(&crowd);
    let len = |view| Evaluator::new().plan(&crowd, view).unwrap().output_len();
    assert_eq!(
        (len(View::all().slots(53)), len(View::all().packed_slots(&slots))),
        (159_000, 65_000)
    );
}

#[test]
fn packed_slots_stay_put_through_churn_and_are_used_again() {
    let mut jointless = figure([]);
    jointless.add_skin(Skin::new("empty", [])).unwrap();
    let kinds = [jointless.bake().unwrap(), body(1), body(5), body(9)];
    let (mut crowd, mut slots) = (Crowd::new(), PackedSlots::new());
    let (mut random, mut members) = (fastrand::Rng::with_seed(1), Vec::<(Instance, _)>::new());
    for round in 0..200 {
        for _ in 0..members.len() / 4 {
            crowd.despawn(members.swap_remove(random.usize(..members.len())).0).unwrap();
        }
        let joined = Vec::from_iter((members.len()..40).map(|_| {
            crowd.spawn(&kinds[random.usize(..4)], at(random.f32(), 0.0, round as f32)).unwrap()
        }));
        slots.update(&crowd);
        assert!(
            slots.newcomers().len() == joined.len()
                && joined.iter().all(|it| slots.newcomers().contains(it))
        );
        members.extend(joined.iter().map(|&it| (it, slots.palette_range(it).unwrap())));

        let all = palettes(&crowd, View::all().packed_slots(&slots));
        for (member, range) in &members {
            assert_eq!(all[range.clone()], palettes(&crowd, View::of(&[*member])));
        }
    }
    assert!(slots.output_len() <= 25 * (1 + 5 + 9), "{}", slots.output_len());
}

#[test]
fn an_instance_with_no_slot_is_refused_even_if_a_rollback_gave_it_a_known_handle() {
    let (mut crowd, mut slots, mut evaluator) =
        (Crowd::new(), PackedSlots::new(), Evaluator::new());
    let snapshot = crowd.clone();
    let small = crowd.spawn(&body(2), Affine::IDENTITY).unwrap();
    assert_refused(slots.palette_range(small), ErrorKind::InvalidArgument, "update");
    slots.update(&crowd);

    crowd.clone_from(&snapshot);
    let large = crowd.spawn(&body(7), Affine::IDENTITY).unwrap();
    assert_eq!(large, small);
    let stale = evaluator.plan(&crowd, View::all().packed_slots(&slots));
    assert_refused(stale, ErrorKind::InvalidArgument, "instance 0v0 has no slot");
    slots.update(&crowd);
    assert_eq!((slots.palette_range(large).unwrap(), slots.newcomers()), (2..9, &[large][..]));
}
