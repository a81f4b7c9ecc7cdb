//! The bulk calls that go one entry at a time.

use cavalcade::ErrorKind::*;
use cavalcade::*;

use crate::stage::*;

struct Troop {
    character: Character,
    crowd: Crowd,
    members: [Instance; 4],
    swing: Play<'static>,
    on_hand: Mount,
}

fn troop() -> Troop {
    let (character, mut crowd) = (figure([swing()]).bake().unwrap(), Crowd::new());
    let members = crowd.spawn_bulk(&character, &[0.0, 1.0, 2.0, 3.0].map(|x| at(x, 0.0, 0.0)));
    Troop {
        members: members.unwrap().try_into().unwrap(),
        swing: Play::new(character.clip("swing").unwrap()).looping(),
        on_hand: Mount::on(character.bone("hand").unwrap()),
        character,
        crowd,
    }
}

#[test]
fn requests_give_the_same_state_as_single_calls() {
    let Troop { character, mut crowd, members, swing, on_hand } = troop();
    let numbers = [0.1, 0.2, 0.3, 0.4];
    let plays = numbers.map(|it| [(swing, it), (swing.start_at(it), 1.0)]);
    let weights = numbers.map(|it| [1.0, it]);
    let layers = numbers.map(|it| Layer::overriding().weight(it));
    crowd.set_layer_bulk(&members, 2, &layers).unwrap();
    crowd.blend_bulk(&members, 2, plays.as_flattened(), 0.5).unwrap();
    crowd.set_weights_bulk(&members, 2, weights.as_flattened()).unwrap();
    crowd.set_speed_bulk(&members, 2, &numbers).unwrap();
    crowd.seek_bulk(&members, 2, &numbers).unwrap();
    crowd.mount_bulk(&members[..2], &members[2..], &[on_hand; 2]).unwrap();

    let mut want = Crowd::new();
    for (entry, x) in [0.0, 1.0, 2.0, 3.0].into_iter().enumerate() {
        let layer = want.spawn(&character, at(x, 0.0, 0.0)).unwrap().layer(2);
        want.set_layer(layer, layers[entry]).unwrap();
        want.blend(layer, &plays[entry], 0.5).unwrap();
        want.set_weights(layer, &weights[entry]).unwrap();
        want.set_speed(layer, numbers[entry]).unwrap();
        want.seek(layer, numbers[entry]).unwrap();
    }
    want.mount(members[0], members[2], on_hand).unwrap();
    want.mount(members[1], members[3], on_hand).unwrap();
    assert_eq!(crowd.checksum(), want.checksum());
}

#[test]
fn a_bad_last_entry_is_named_and_nothing_changes() {
    let Troop { character, mut crowd, members: [a, b, c, d], swing, on_hand } = troop();
    crowd.set_layer(b.layer(1), Layer::additive()).and(crowd.despawn(d)).unwrap();
    crowd.blend(a, &[(swing, 1.0); 2], 0.0).unwrap();
    let (before, pair) = (crowd.checksum(), [a, b]);
    let places = [0.0, f32::NAN].map(|x| at(x, 0.0, 0.0));
    let both_kinds = [Layer::additive(), Layer::overriding()];
    let refusals = [
        (crowd.spawn_bulk(&character, &places).map(drop), InvalidArgument),
        (crowd.despawn_bulk(&[a, d]), StaleInstance),
        (crowd.blend_bulk(&pair, 0, &[(swing, 1.0), (swing, -1.0)], 0.0), InvalidArgument),
        (crowd.blend_bulk(&[b, a], 1, &[], 1.0), InvalidArgument),
        (crowd.set_weights_bulk(&pair, 0, &[1.0, 2.0, 1.0, 2.0]), InvalidArgument),
        (crowd.set_speed_bulk(&pair, 0, &[2.0, f64::NAN]), InvalidArgument),
        (crowd.seek_bulk(&pair, 0, &[0.5, f64::INFINITY]), InvalidArgument),
        (crowd.set_layer_bulk(&pair, 1, &[Layer::overriding(); 2]), InvalidArgument),
        (crowd.set_layer_bulk(&[a, a], 1, &both_kinds), InvalidArgument),
        (crowd.mount_bulk(&pair, &[c, d], &[on_hand; 2]), StaleInstance),
        (crowd.mount_bulk(&pair, &[c, c], &[on_hand, on_hand.offset(places[1])]), InvalidArgument),
        (crowd.mount_bulk(&pair, &[b, a], &[on_hand; 2]), MountCycle),
    ];
    for (result, kind) in refusals {
        assert_refused(result, kind, "entry 1: ");
    }
    let uneven = crowd.blend_bulk(&pair, 0, &[(swing, 1.0); 3], 0.0);
    assert_refused(uneven, InvalidArgument, "3 things to play do not divide evenly among 2");
    assert_eq!(crowd.checksum(), before);
}

#[test]
fn a_mount_may_rely_on_an_earlier_entry() {
    let Troop { mut crowd, members: [a, b, c, _], on_hand, .. } = troop();
    crowd.mount(a, b, on_hand).unwrap();
    // Alone, the second would be a cycle.
    crowd.mount_bulk(&[a, b], &[c, a], &[on_hand; 2]).unwrap();
    let hosts = [a, b].map(|rider| crowd.host(rider).unwrap().unwrap().0);
    assert_eq!(hosts, [c, a]);
}

#[test]
fn an_instance_that_is_listed_twice_is_despawned_once() {
    let Troop { mut crowd, members: [a, b, c, d], .. } = troop();
    crowd.despawn_bulk(&[a, c, a]).unwrap();
    assert_eq!(Vec::from_iter(crowd.instances()), [b, d]);
}

#[test]
fn a_layer_is_removed_from_those_who_have_it() {
    let Troop { mut crowd, members, .. } = troop();
    let before = crowd.checksum();
    crowd.set_layer(members[2].layer(1), Layer::overriding()).unwrap();
    assert_eq!(crowd.remove_layer_bulk(&members, 0).unwrap_err().kind(), InvalidArgument);
    assert_ne!(crowd.checksum(), before);
    crowd.remove_layer_bulk(&members, 1).unwrap();
    assert_eq!(crowd.checksum(), before);
}

#[test]
fn a_character_that_does_not_suit_the_last_is_given_to_none() {
    let Troop { character, mut crowd, members, swing, .. } = troop();
    let clipless = figure([]).bake().unwrap();
    crowd.play(members[3], swing).unwrap();
    let error = crowd.set_character_bulk(&members, &clipless).unwrap_err();
    assert!(error.to_string().starts_with("entry 3: "), "{error}");
    assert_eq!(crowd.character(members[0]).unwrap(), &character);

    crowd.set_character_bulk(&members[..3], &clipless).unwrap();
    let have_it = members.map(|it| crowd.character(it).unwrap() == &clipless);
    assert_eq!(have_it, [true, true, true, false]);
}

#[test]
fn a_number_that_was_never_a_handle_is_not_said_to_be_despawned() {
    let mut crowd = troop().crowd;
    for bits in [0, 5, 1 << 32 | 1] {
        assert_refused(crowd.despawn(Instance::from_bits(bits)), StaleInstance, "given out");
    }
}
