//! A quick, seeded cousin of the fuzz targets.

use fastrand::Rng;

use super::exercise::exercise;
use super::fbx_binary::to_binary;
use super::support::{FBX, samples};
use super::write::Gltf;

const NUMBERS: [&str; 10] =
    ["0", "-1", "1", "2", "0.5", "1e-30", "3e38", "-1e19", "65535", "4294967296"];
const FLOATS: [f32; 7] = [0.0, -1.0, 1e-40, 1e19, f32::MAX, f32::INFINITY, f32::NAN];

fn mutate(file: &mut Vec<u8>, rng: &mut Rng) {
    let start = rng.usize(..file.len());
    let piece = start..file.len().min(start + rng.usize(1..40));
    match rng.u8(..8) {
        0 => file[start] = rng.u8(..),
        1 if piece.len() < file.len() => drop(file.drain(piece)),
        2 => drop(file.splice(start..start, file[piece].to_vec())),
        _ if file.is_ascii() => {
            // A changed number keeps the syntax whole, and so gets further in.
            let start = (start..file.len()).find(|&at| file[at].is_ascii_digit()).unwrap_or(start);
            let digits = file[start..].iter().take_while(|c| c.is_ascii_digit() || **c == b'.');
            file.splice(start..start + digits.count(), rng.choice(NUMBERS).unwrap().bytes());
        }
        _ => {
            let bytes = rng.choice(FLOATS).unwrap().to_le_bytes();
            file[start..].iter_mut().zip(bytes).for_each(|(old, new)| *old = new);
        }
    }
}

#[test]
fn a_file_cut_anywhere_is_refused_or_posed() {
    for file in samples() {
        assert!(exercise(&file));
        let posed = (0..file.len()).filter(|&length| exercise(&file[..length])).count();
        // Only a cut after the last value, or between whole chunks, leaves a valid file.
        assert!(posed < 10, "{posed} cuts of {} were posed", String::from_utf8_lossy(&file));
    }
}

#[test]
fn a_mutated_file_is_refused_or_posed() {
    let mut rng = Rng::with_seed(1);
    let fbx = [FBX.into(), to_binary(FBX)].into_iter().filter(|_| cfg!(feature = "fbx"));
    #[cfg(feature = "fbx")]
    let fbx = fbx.chain([super::morphs::fbx::morphing().into()]);
    for sample in samples().chain([Gltf::dressed().glb(), Gltf::morphing().glb()]).chain(fbx) {
        let mutants = std::iter::repeat_with(|| {
            let mut file = sample.clone();
            (0..rng.u8(1..4)).for_each(|_| mutate(&mut file, &mut rng));
            file
        });
        let posed = mutants.take(1000).filter(|file| exercise(file)).count();
        assert!((1..1000).contains(&posed), "{posed} mutants were posed");
    }
}
