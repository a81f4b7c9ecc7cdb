//! What any bytes at all must survive. This is also the library of the fuzz targets.

use cavalcade::{
    Affine, Armature, BakeOptions, Character, Crowd, Evaluator, Limits, Loader, Play, Poses, View,
};

/// Exercises `file` if it has one of a parser's `marks`. Formats are told by content, so a target
/// that took any file would spend its time in the others' parsers.
#[cfg(not(test))]
pub fn fuzz(file: &[u8], marks: &[&str]) {
    let has = |mark: &&str| file.windows(mark.len()).any(|window| window == mark.as_bytes());
    if marks.iter().any(has) {
        exercise(file);
    }
}

/// Loads, bakes and poses `file`, which also stands in for every side file that it names. Any step
/// up to baking may refuse it, and then this returns false.
pub fn exercise(file: &[u8]) -> bool {
    let limits = (Limits::default().with_file_bytes(1 << 20).with_bones(256).with_depth(8))
        .with_keys(1 << 16)
        .with_resampled_keys(1 << 13)
        .with_work_per_byte(64);
    let plain = Loader::new().with_limits(limits);
    let whole = plain.clone().with_meshes(true).with_bvh_end_sites(true);
    let Some(armatures) = load(&whole, file).or_else(|| load(&plain, file)) else { return false };
    let options = BakeOptions::new().with_memory_budget(1 << 17);
    let mut characters = armatures.iter().map(|armature| armature.bake_with(&options));
    characters.all(|character| {
        character
            .inspect(assert_poses_are_finite)
            .inspect(assert_meshes_can_be_drawn)
            .inspect(assert_saves)
            .is_ok()
    })
}

fn load(loader: &Loader, file: &[u8]) -> Option<Vec<Armature>> {
    let asset = loader.load_bytes("file", file, |_| Ok(file.to_vec()));
    let messages = match &asset {
        Ok(asset) => asset.warnings().iter().map(ToString::to_string).collect(),
        Err(error) => error.to_string(),
    };
    assert!(!messages.contains(char::is_control), "{messages:?}");
    asset.ok().map(|asset| asset.armatures().to_vec())
}

fn assert_saves(character: &Character) {
    if !character.float_channels().is_empty() {
        assert_eq!(&Character::from_bytes(&character.to_bytes()).unwrap(), character);
    }
}

fn assert_meshes_can_be_drawn(character: &Character) {
    for mesh in character.meshes() {
        let count = mesh.positions().len();
        assert!(!mesh.indices().is_empty() && mesh.indices().len().is_multiple_of(3));
        assert!(mesh.indices().iter().all(|&vertex| (vertex as usize) < count));
        let attributes = [
            (Some(mesh.positions().as_flattened()), 3),
            (mesh.normals().map(<[_]>::as_flattened), 3),
            (mesh.tex_coords().map(<[_]>::as_flattened), 2),
            (mesh.colors().map(<[_]>::as_flattened), 4),
        ];
        for (numbers, width) in attributes {
            let Some(numbers) = numbers else { continue };
            assert!(numbers.len() == count * width && numbers.iter().all(|x| x.is_finite()));
        }
        for target in mesh.morph_targets() {
            assert!(target.weight_index() < character.morph_weight_count());
            assert!(target.vertices().iter().all(|&vertex| (vertex as usize) < count));
        }
        mesh.morphed(&vec![0.5; character.morph_weight_count()]).unwrap();
        for influences in mesh.influences() {
            assert!(
                influences.clone().all(|(joint, _)| (joint as usize) < character.palette_len())
            );
            assert!((influences.map(|(_, weight)| weight).sum::<f32>() - 1.0).abs() < 1e-3);
        }
    }
}

fn assert_poses_are_finite(character: &Character) {
    let mut crowd = Crowd::new();
    crowd.spawn(character, Affine::IDENTITY).unwrap();
    for clip in character.clip_ids().take(4) {
        for progress in [0.0, 0.37, 1.0] {
            let instance = crowd.spawn(character, Affine::IDENTITY).unwrap();
            let time = progress * character.clip_duration(clip).unwrap().min(1e9);
            crowd.play(instance, Play::new(clip).start_at(time)).unwrap();
        }
    }
    let (mut evaluator, mut poses) = (Evaluator::new(), Poses::new());
    let frame = evaluator.plan(&crowd, View::all()).unwrap();
    let mut palettes = vec![[[0.0; 4]; 3]; frame.output_len()];
    frame.write_palettes(&mut palettes).unwrap();
    frame.write_poses(&mut poses);
    let mut weights = vec![0.0; frame.morph_weight_count()];
    frame.write_morph_weights(&mut weights).unwrap();
    assert!(weights.iter().all(|x| x.is_finite()), "a morph weight is not finite");

    let bones = crowd.instances().flat_map(|instance| poses.bones(instance).unwrap());
    assert!(bones.flat_map(<[f32; 12]>::from).all(f32::is_finite), "a pose is not finite");
    assert!(palettes.iter().flatten().flatten().all(|x| x.is_finite()), "a palette is not finite");
}
