//! What any bytes at all must survive, once their header is right. The fuzz targets share this.

use std::sync::LazyLock;

use cavalcade::{
    Affine, BoneState, Character, Crowd, Evaluator, Gait, Gaze, Legs, Play, Poses, Transform, View,
};

pub const HEADER: usize = 28;

pub const BIPED: &[u8] = include_bytes!("../../stored/version-1/biped.baked");
pub const QUADRUPED: &[u8] = include_bytes!("../../stored/version-1/quadruped.baked");

/// Those of the stored battle.
pub static CAST: LazyLock<[Character; 2]> =
    LazyLock::new(|| [BIPED, QUADRUPED].map(|bytes| Character::from_bytes(bytes).unwrap()));

/// The records of `file`, under a header with this `mark` that says that they are whole.
pub fn mended(mark: &[u8; 8], file: &[u8]) -> Vec<u8> {
    let records = file.get(HEADER..).unwrap_or_default();
    let [len, checksum] = [records.len() as u64, xxhash_rust::xxh3::xxh3_64(records)];
    let version: u32 = if file.get(8) == Some(&2) { 2 } else { 1 };
    [mark, &version.to_le_bytes()[..], &len.to_le_bytes(), &checksum.to_le_bytes(), records]
        .concat()
}

/// Loads a character and does all there is to do with it. It returns false if it is refused.
pub fn character(file: &[u8]) -> bool {
    let Ok(character) = Character::from_bytes(&mended(b"CAVLCHAR", file)) else { return false };
    assert_eq!(Character::from_bytes(&character.to_bytes()).unwrap(), character);
    for mesh in character.meshes() {
        assert!(mesh.indices().iter().all(|&vertex| (vertex as usize) < mesh.positions().len()));
        assert!(mesh.influences().flatten().all(|(it, _)| (it as usize) < character.palette_len()));
        mesh.morphed(&vec![0.5; character.morph_weight_count()]).unwrap();
    }

    let mut crowd = Crowd::new();
    let gait = Gait::new(&character, character.clip_ids().take(3));
    let plays = character.clip_ids().take(3).map(|clip| Play::new(clip).looping());
    // Following feet takes time by the second of clip.
    let is_short = character.clip_ids().all(|clip| character.clip_duration(clip).unwrap() < 10.0);
    let legs = is_short.then(|| Legs::new(&character).ok()).flatten();
    for play in plays.chain(gait.iter().map(|gait| Play::gait(gait, 1.0))) {
        let who = crowd.spawn(&character, Affine::IDENTITY).unwrap();
        crowd.set_follows_root_motion(who, true).unwrap();
        // A clip may be additive.
        let _ = crowd.fade_to(who, play, 0.05);
        legs.iter().for_each(|legs| crowd.set_legs(who, legs).unwrap());
        Gaze::new(&character).iter().for_each(|it| crowd.look_at(who, it, [1.0; 3], 0.0).unwrap());
    }
    run(&mut crowd);
    true
}

/// The same for a crowd of the [`CAST`], or of other characters with their names.
pub fn crowd(file: &[u8]) -> bool {
    let Ok(mut crowd) = Crowd::from_bytes_by_name(&mended(b"CAVLCRWD", file), &*CAST) else {
        return false;
    };
    let again = Crowd::from_bytes(&crowd.to_bytes(), &*CAST).unwrap();
    assert_eq!(again.checksum(), crowd.checksum());
    run(&mut crowd);
    for who in Vec::from_iter(crowd.instances()) {
        let character = crowd.character(who).unwrap().clone();
        crowd.fade_to(who, Play::new(character.clip("run").unwrap()).in_phase(), 0.5).unwrap();
        // The other may lack a bone.
        let _ = crowd.set_character(who, &CAST[who.index() % 2]);
    }
    crowd.advance(0.1).unwrap();
    for who in Vec::from_iter(crowd.instances()) {
        // It may have gone with its host.
        let _ = crowd.despawn(who);
    }
    assert!(crowd.is_empty());
    for _ in 0..=crowd.index_bound() {
        crowd.spawn(&CAST[0], Affine::IDENTITY).unwrap();
    }
    true
}

fn run(crowd: &mut Crowd) {
    let (mut evaluator, mut poses) = (Evaluator::new(), Poses::new());
    for (seconds, view) in
        [(0.02, View::all()), (3.0, View::all().ahead(0.1).detail(&|_| 1).share(0.1))]
    {
        crowd.events().take(100).for_each(drop);
        let frame = evaluator.plan(crowd, view).unwrap();
        frame.write_palettes(&mut vec![[[0.0; 4]; 3]; frame.output_len()]).unwrap();
        frame.write_morph_weights(&mut vec![0.0; frame.morph_weight_count()]).unwrap();
        frame.write_poses(&mut poses);
        crowd.advance(seconds).unwrap();
        crowd
            .plant_feet(|all| all.iter_mut().for_each(|it| it.set_ground(0.1, [0.0, 1.0, 0.1])))
            .unwrap();
    }
    for who in crowd.instances().take(16) {
        let bones = crowd.character(who).unwrap().bones().len();
        crowd.bone_states(who, &mut vec![BoneState::default(); bones]).unwrap();
        crowd.local_pose(who, &mut vec![Transform::IDENTITY; bones]).unwrap();
    }
    crowd.instances().take(1).for_each(|who| _ = crowd.tight_bounds(who, 0.0).unwrap());
}
