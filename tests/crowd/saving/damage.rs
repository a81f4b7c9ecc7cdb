//! Bytes that are not what was saved.

use cavalcade::ErrorKind::{LimitExceeded, Malformed, Unsupported};
use cavalcade::*;
use fastrand::Rng;

use super::exercise::{self, BIPED, CAST, HEADER, mended};
use super::version_1::{BATTLE, DRESSED, NESTED};
use crate::stage::*;

type Exercise = fn(&[u8]) -> bool;
type Load = fn(&[u8]) -> Result<()>;

const FILES: [(&[u8], Load); 2] = [
    (BIPED, |bytes| Character::from_bytes(bytes).map(drop)),
    (BATTLE, |bytes| Crowd::from_bytes(bytes, &*CAST).map(drop)),
];

#[test]
fn a_file_that_is_cut_anywhere_says_so() {
    for (file, load) in FILES {
        (0..file.len()).for_each(|len| assert_refused(load(&file[..len]), Malformed, "cut short"));
    }
}

#[test]
fn a_file_that_is_changed_anywhere_says_so() {
    for (file, load) in FILES {
        for place in 0..file.len() {
            let mut damaged = file.to_vec();
            damaged[place] ^= 0x10;
            match place {
                8..12 => assert_refused(load(&damaged), Unsupported, "newer"),
                _ => assert_refused(load(&damaged), Malformed, "damaged"),
            }
        }
        assert_refused(load(&[file, &[0]].concat()), Malformed, "damaged");
    }
}

#[test]
fn a_file_of_another_kind_says_so() {
    let [(character, load_character), (crowd, load_crowd)] = FILES;
    assert_refused(load_character(crowd), Malformed, "a saved crowd, not a baked character");
    assert_refused(load_crowd(character), Malformed, "a baked character, not a saved crowd");
    assert_refused(load_character(b"glTF"), Malformed, "not a baked character");
}

#[test]
fn a_count_of_billions_is_refused_before_any_memory_is_taken() {
    let billions = [0xfe, 0xff, 0xff, 0xff, 0x0f];
    let slots = [&[0; HEADER + 24 + 1][..], &billions].concat();
    assert_refused(Crowd::from_bytes(&mended(b"CAVLCRWD", &slots), &[]), Malformed, "too short");
    let bones = [&[0; HEADER][..], &[1, 0], &billions].concat();
    assert_refused(
        Character::from_bytes(&mended(b"CAVLCHAR", &bones)),
        Malformed,
        "cannot be read",
    );

    let levels = (0..40_000).fold(BakeOptions::new(), |it, _| it.with_detail_level(["hand"]));
    let bytes = figure([]).bake_with(&levels).unwrap().to_bytes();
    assert_refused(Character::from_bytes(&bytes), LimitExceeded, "40001 levels of detail");
}

#[test]
fn a_small_file_cannot_nest_a_million_bones() {
    // A record ends in its count of nested characters, which is 0, and each would be a bone and a fingerprint.
    // These files are of version 1, which has no list of extensions after each record.
    let plain = body(20).to_bytes()[HEADER + 1..].split_last().unwrap().1.to_vec();
    let nesting = |inner: &[u8]| {
        let entry = [&[0][..], &xxhash_rust::xxh3::xxh3_64(inner).to_le_bytes()].concat();
        [&plain[..plain.len() - 1], &[0xe8, 0x07], &entry.repeat(1000)].concat()
    };
    let (middle, header) = (nesting(&plain), [0; HEADER]);
    let load = |parts: &[&[u8]]| Character::from_bytes(&mended(b"CAVLCHAR", &parts.concat()));
    assert_eq!(load(&[&header, &[2], &plain, &middle]).unwrap().nested().len(), 1000);
    assert_refused(
        load(&[&header, &[3], &plain, &middle, &nesting(&middle)]),
        LimitExceeded,
        "nests",
    );

    let overlong_count = [&plain[..plain.len() - 1], &[0x80, 0]].concat();
    assert_refused(load(&[&header, &[1], &overlong_count]), Malformed, "not written as");
}

/// A quick cousin of the fuzz targets.
#[test]
fn records_that_are_mutated_under_a_right_checksum_are_refused_or_played() {
    let current = Crowd::from_bytes(BATTLE, &*CAST).unwrap().to_bytes();
    // With another fingerprint in its place, a character is matched by name.
    let (mut renamed, fingerprint) = (current.clone(), CAST[0].fingerprint().to_le_bytes());
    for start in (0..current.len()).filter(|&start| current[start..].starts_with(&fingerprint)) {
        renamed[start] ^= 1;
    }
    let targets: [(&[u8], Exercise); 6] = [
        (&current, exercise::crowd),
        (&renamed, exercise::crowd),
        (BIPED, exercise::character),
        (DRESSED, exercise::character),
        (NESTED, exercise::character),
        (BATTLE, exercise::crowd),
    ];
    let numbers =
        [0.0, -1.0, 0.5, 1e-300, 1e12, 1e99, f64::INFINITY, f64::NAN].map(f64::to_le_bytes);
    let mut random = Rng::with_seed(1);
    for (file, exercise) in targets {
        assert!(exercise(file));
        let mutants = (0..150).map(|_| {
            let (mut mutant, place) =
                (file.to_vec(), random.u32(HEADER as u32..file.len() as u32 - 8));
            match random.choice(numbers).filter(|_| random.bool()) {
                Some(number) => mutant[place as usize..][..8].copy_from_slice(&number),
                None => mutant[place as usize] = random.u8(..8),
            }
            mutant
        });
        let played = mutants.filter(|mutant| exercise(mutant)).count();
        assert!((1..150).contains(&played), "{played} mutants were played");
    }
}
