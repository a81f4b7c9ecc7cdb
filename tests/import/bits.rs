//! Loading and baking give the same bits on every platform.

use cavalcade::Armature;

use super::support::{load, pose, samples};

/// Every number of an armature that a user can see, as loaded and as baked.
fn numbers(armature: &Armature) -> Vec<u64> {
    let (character, mut all) = (armature.bake().unwrap(), Vec::new());
    let widened = |numbers: &[u32]| Vec::from_iter(numbers.iter().map(|&bits| u64::from(bits)));
    for bone in armature.bones() {
        all.extend(widened(bytemuck::cast_slice(&[bone.rest()])));
    }
    for &(_, bind) in armature.skins().iter().flat_map(|skin| skin.joints()) {
        all.extend(widened(bytemuck::cast_slice(&[bind])));
    }
    for (clip, id) in armature.clips().iter().zip(character.clip_ids()) {
        all.extend(clip.markers().map(|(_, time)| time.to_bits()));
        for (time, frame) in character.baked_frames(id).unwrap() {
            all.push(time.to_bits());
            all.extend(widened(bytemuck::cast_slice(&frame)));
            all.extend(
                pose(armature, Some(id.index()), time).as_flattened().iter().map(|x| x.to_bits()),
            );
        }
    }
    all
}

/// The hash is whatever x86-64 gives. `.ci/other-cpus` holds AArch64 to it.
#[test]
fn a_file_of_each_format_loads_to_one_hash_on_every_platform() {
    let figures = ["horse", "rider"].map(|name| std::fs::read(format!("data/{name}.glb")).unwrap());
    let all = samples().chain(figures).flat_map(|file| numbers(&load(file)));
    let mix =
        |hash: u64, bits: u64| (hash.rotate_left(5) ^ bits).wrapping_mul(0x517c_c1b7_2722_0a95);
    assert_eq!(all.fold(0, mix), 653_776_536_590_509_017);
}
