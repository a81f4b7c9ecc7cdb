//! Characters and crowds as bytes.

pub mod battle;
mod by_name;
mod damage;
mod exercise;
mod version_1;
mod version_2;

use battle::{Battle, cast, creature, everything};
use cavalcade::*;
use exercise::CAST;
use version_1::BATTLE;

use crate::stage::*;

#[test]
fn a_loaded_character_is_the_baked_one_and_takes_its_handles() {
    let [baked, other] = cast();
    let loaded = Character::from_bytes(&baked.to_bytes()).unwrap();
    assert!(loaded == baked && loaded != other && loaded.to_bytes() == baked.to_bytes());
    let (walk, head) = (baked.clip("walk").unwrap(), baked.bone("head").unwrap());
    let (walk, head) = (ClipId::from_bits(walk.to_bits()), BoneId::from_bits(head.to_bits()));

    let mut crowd = Crowd::new();
    let [own, stranger] = [&loaded, &other].map(|it| crowd.spawn(it, Affine::IDENTITY).unwrap());
    crowd.play(own, Play::new(walk)).unwrap();
    crowd.set_legs(own, &Legs::new(&baked).unwrap()).unwrap();
    assert_at(crowd.bone(own, head).unwrap().into(), [0.0, 1.6, 0.0]);
    assert_refused(crowd.play(stranger, Play::new(walk)), ErrorKind::WrongCharacter, "clip");
    assert_refused(crowd.bone(stranger, head), ErrorKind::WrongCharacter, "bone");
}

#[test]
fn a_fingerprint_changes_with_any_of_the_contents() {
    let fingerprint = |edit: fn(&mut Armature) -> Result<()>| {
        let mut armature = creature(2);
        edit(&mut armature).and_then(|()| armature.bake()).unwrap().fingerprint()
    };
    let all = std::collections::BTreeSet::from([
        fingerprint(|_| Ok(())),
        fingerprint(|it| it.add_marker("walk", "step", 0.75)),
        fingerprint(|it| it.set_velocity("stand", [0.0, 0.0, 1e-9], Axis::Y)),
        fingerprint(|it| it.set_feet(&["foot 0"])),
        cast()[0].fingerprint(),
    ]);
    assert!(all.len() == 5 && all.contains(&creature(2).bake().unwrap().fingerprint()));
}

#[test]
fn numbers_that_were_never_handles_are_refused() {
    let solo = Solo::new(&creature(2));
    let (head, nod) = (solo.character.bone("head").unwrap(), solo.character.clip("nod").unwrap());
    let mut poses = Poses::new();
    Evaluator::new().plan(&solo.crowd, View::all()).unwrap().write_poses(&mut poses);
    for bits in [0, u128::MAX, head.to_bits() + 7, head.to_bits() | 1 << 100] {
        let bone = BoneId::from_bits(bits);
        assert_refused(solo.crowd.bone(solo.it, bone), ErrorKind::WrongCharacter, "bone");
        assert_refused(poses.bone(solo.it, bone), ErrorKind::WrongCharacter, "bone");
    }
    // The rest pose is the clip after the last.
    let past_the_last = ClipId::from_bits(nod.to_bits() + 1);
    assert_refused(solo.character.clip_name(past_the_last), ErrorKind::WrongCharacter, "no clip 4");
    for bits in [0, 2, u32::MAX.into(), u64::MAX, solo.it.to_bits() + (1 << 32)] {
        assert_refused(
            solo.crowd.placement(Instance::from_bits(bits)),
            ErrorKind::StaleInstance,
            "",
        );
    }
}

#[test]
fn a_crowd_goes_on_alike_whenever_it_is_saved_and_loaded() {
    let cast = cast();
    let loaded_cast = cast.each_ref().map(|it| Character::from_bytes(&it.to_bytes()).unwrap());
    for (seed, every) in [(1, 1), (2, 7), (3, 40)] {
        let mut server = Battle::new(cast.clone(), Crowd::new(), seed);
        let mut joiner = Battle::new(loaded_cast.clone(), Crowd::new(), seed);
        for tick in 0..120 {
            assert_eq!(server.tick(), joiner.tick());
            if tick % every == 0 {
                joiner.crowd = Crowd::from_bytes(&joiner.crowd.to_bytes(), &loaded_cast).unwrap();
            }
            assert_eq!(server.crowd.checksum(), joiner.crowd.checksum(), "{seed}, tick {tick}");
            assert!(everything(&server.crowd) == everything(&joiner.crowd), "{seed}, tick {tick}");
        }
    }
}

#[test]
fn a_checksum_tells_the_least_difference_and_not_what_was_only_read() {
    let mut battle = Battle::new(cast(), Crowd::new(), 5);
    (0..30).for_each(|_| _ = battle.tick());
    let (crowd, checksum) = (&battle.crowd, battle.crowd.checksum());
    everything(crowd);
    assert_eq!(crowd.checksum(), checksum);

    let who = crowd.instances().find(|&it| crowd.host(it).unwrap().is_none()).unwrap();
    let changes: [fn(&mut Crowd, Instance) -> Result<()>; 4] = [
        |crowd, _| crowd.advance(1e-12),
        |crowd, who| crowd.set_speed(who, 1.0 + f64::EPSILON),
        |crowd, who| crowd.set_placement_f64(who, crowd.placement_f64(who)?.map(f64::next_up)),
        // The next handle will differ.
        |crowd, _| {
            crowd
                .spawn(&post(Transform::IDENTITY), Affine::IDENTITY)
                .and_then(|it| crowd.despawn(it))
        },
    ];
    for change in changes {
        let mut changed = crowd.clone();
        change(&mut changed, who).unwrap();
        assert_ne!(changed.checksum(), checksum);
    }
}

#[test]
fn a_large_crowd_has_the_same_bytes_on_any_number_of_threads_and_all_of_it_counts() {
    let (mut crowd, members) = crowd_of(3000);
    let [one, four] =
        [1, 4].map(|threads| on_threads(threads, || (crowd.to_bytes(), crowd.checksum())));
    assert!(one == four);
    let character = crowd.character(members[0]).unwrap().clone();
    assert!(Crowd::from_bytes(&one.0, &[character]).unwrap().to_bytes() == one.0);
    crowd.set_speed(members[2999], 0.5).unwrap();
    assert_ne!(crowd.checksum(), one.1);
}

#[test]
fn characters_come_in_any_order_and_one_that_is_missing_is_named() {
    let ([biped, quadruped], mut crowd) = (cast(), Crowd::new());
    assert!(Crowd::from_bytes(&crowd.to_bytes(), &[]).unwrap().is_empty());
    [&biped, &quadruped].iter().for_each(|it| _ = crowd.spawn(it, Affine::IDENTITY).unwrap());
    let (bytes, missing) = (crowd.to_bytes(), format!("{:016x}", quadruped.fingerprint()));
    let more = [quadruped, body(3), biped.clone(), biped.clone()];
    assert_eq!(Crowd::from_bytes(&bytes, &more).unwrap().checksum(), crowd.checksum());
    assert_refused(Crowd::from_bytes(&bytes, &[biped]), ErrorKind::WrongCharacter, &missing);
}

#[test]
fn a_tower_of_any_height_loads() {
    let (post, mut crowd) = (post(at(0.0, 1.0, 0.0)), Crowd::new());
    let tower = Vec::from_iter((0..5000).map(|_| crowd.spawn(&post, Affine::IDENTITY).unwrap()));
    for pair in tower.windows(2).rev() {
        crowd.mount(pair[1], pair[0], Mount::on(post.bone("bone").unwrap())).unwrap();
    }
    let loaded = Crowd::from_bytes(&crowd.to_bytes(), &[post]).unwrap();
    assert_at(loaded.placement(tower[4999]).unwrap().into(), [0.0, 4999.0, 0.0]);
}

/// The checksum is whatever x86-64 gives. `.ci/other-cpus` holds AArch64 and WebAssembly to it.
#[test]
fn a_stored_crowd_goes_on_to_one_checksum_on_every_platform() -> Result<()> {
    let mut battle = Battle::new(CAST.clone(), Crowd::from_bytes(BATTLE, &*CAST)?, 1);
    (0..200).for_each(|_| _ = battle.tick());
    assert_eq!(battle.crowd.checksum(), 7_644_858_425_345_001_207);
    Ok(())
}

/// Peers that each bake for themselves rely on this. A change to baking may end it for the stored files.
#[test]
fn every_platform_bakes_the_stored_characters_to_the_same_fingerprints() {
    assert!(cast() == *CAST);
}
