//! What any bytes at all must survive. The fuzz targets share this file.

use cavalcade::{
    Affine, BakeOptions, Character, Crowd, Evaluator, Limits, Loader, Play, Poses, View,
};

/// Loads, bakes and poses `file`, which also stands in for every side file that it names. Any step
/// up to baking may refuse it, and then this returns false.
pub fn exercise(file: &[u8]) -> bool {
    let limits = (Limits::default().with_file_bytes(1 << 20).with_bones(256).with_depth(8))
        .with_keys(1 << 16)
        .with_resampled_keys(1 << 13);
    let loader = Loader::new().with_limits(limits);
    let asset = match loader.load_bytes("file", file, |_| Ok(file.to_vec())) {
        Ok(asset) => asset,
        Err(error) => {
            assert!(!error.to_string().contains(char::is_control), "{error:?}");
            return false;
        }
    };
    let options = BakeOptions::new().with_memory_budget(1 << 17);
    let mut characters = asset.armatures().iter().map(|armature| armature.bake_with(&options));
    characters.all(|character| character.inspect(assert_poses_are_finite).is_ok())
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

    let bones = crowd.instances().flat_map(|instance| poses.bones(instance).unwrap());
    assert!(bones.flat_map(<[f32; 12]>::from).all(f32::is_finite), "a pose is not finite");
    assert!(palettes.iter().flatten().flatten().all(|x| x.is_finite()), "a palette is not finite");
}
