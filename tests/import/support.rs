//! Loading from memory, and reading poses back.

use std::io;

use cavalcade::reference::{Figure, Sample};
use cavalcade::{Affine, Armature, Asset, Error, ErrorKind, Loader, Result};
use cavalcade::{Character, Crowd, Evaluator, Instance, Play, Poses, View};

use super::write::{Gltf, Ogre};

pub const GLTF: &str = include_str!("samples/arm.gltf");
pub const BVH: &str = include_str!("samples/arm.bvh");
pub const OGRE_XML: &str = include_str!("samples/arm.skeleton.xml");
pub const COCOS_JSON: &str = include_str!("samples/arm.ExportJson");
pub const COCOS_XML: &str = include_str!("samples/arm.xml");
pub const FBX: &str = include_str!("samples/arm.fbx");
pub const TEXT_SAMPLES: [&str; 5] = [GLTF, BVH, OGRE_XML, COCOS_JSON, COCOS_XML];

/// An x axis, y axis, z axis and translation.
pub type Matrix = [f64; 12];

/// A file for each parser of our own.
pub fn samples() -> impl Iterator<Item = Vec<u8>> {
    let binaries = [Gltf::compressed().glb(), Ogre::new().arm().as_ref().to_vec()];
    TEXT_SAMPLES.map(Vec::from).into_iter().chain(binaries)
}

pub fn load_with(loader: &Loader, file: impl AsRef<[u8]>) -> Result<Asset> {
    loader.load_bytes("sample", file.as_ref(), |_| Err(io::ErrorKind::NotFound.into()))
}

pub fn try_load(file: impl AsRef<[u8]>) -> Result<Asset> {
    load_with(&Loader::new(), file)
}

#[track_caller]
pub fn load(file: impl AsRef<[u8]>) -> Armature {
    try_load(file).unwrap().into_armature(None).unwrap()
}

/// `text` with a part replaced that it must have.
#[track_caller]
pub fn edit(text: &str, from: &str, to: &str) -> String {
    assert!(text.contains(from), "the sample has no {from:?}");
    text.replacen(from, to, 1)
}

#[track_caller]
pub fn assert_refused(result: Result<Asset>, kind: ErrorKind, cause: &str) -> Error {
    let error = result.map(|asset| asset.format()).unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(cause), "{error} does not say {cause:?}");
    error
}

#[track_caller]
pub fn assert_warns(asset: &Asset, cause: &str) {
    let warnings = asset.warnings();
    assert!(warnings.iter().any(|warning| warning.to_string().contains(cause)), "{warnings:?}");
}

/// Every bone in model space, `time` seconds into a clip, or at rest.
pub fn pose(armature: &Armature, clip: Option<usize>, time: f64) -> Vec<Matrix> {
    let figure = Figure::new(armature, Affine::IDENTITY).with_mix([Sample::new(clip, time, 1.0)]);
    figure.pose().unwrap().remove(0)
}

/// An instance's bones in world space, from the kernel.
pub fn evaluate(crowd: &Crowd, instance: Instance) -> Vec<Matrix> {
    let mut poses = Poses::new();
    Evaluator::new().plan(crowd, View::all()).unwrap().write_poses(&mut poses);
    poses.bones(instance).unwrap().map(|bone| <[f32; 12]>::from(bone).map(f64::from)).collect()
}

/// Every vertex of every mesh, `time` seconds into a clip, as a shader would place it.
pub fn skinned(character: &Character, clip: &str, time: f64) -> Vec<Vec<[f64; 3]>> {
    let (mut crowd, mut evaluator) = (Crowd::new(), Evaluator::new());
    let instance = crowd.spawn(character, Affine::IDENTITY).unwrap();
    crowd.play(instance, Play::new(character.clip(clip).unwrap()).start_at(time)).unwrap();
    let frame = evaluator.plan(&crowd, View::all()).unwrap();
    let mut palette = vec![[[0.0; 4]; 3]; frame.output_len()];
    frame.write_palettes(&mut palette).unwrap();

    let mut weights = vec![0.0; frame.morph_weight_count()];
    frame.write_morph_weights(&mut weights).unwrap();

    let meshes = character.meshes().iter().map(|mesh| {
        let mesh = mesh.morphed(&weights).unwrap();
        assert!(mesh.skinned_positions(&[]).is_err());
        mesh.skinned_positions(&palette).unwrap().map(|it| it.map(f64::from)).collect()
    });
    meshes.collect()
}

/// One bone in model space, `time` seconds into the first clip.
pub fn matrix(armature: &Armature, bone: &str, time: f64) -> Matrix {
    pose(armature, Some(0), time)[armature.bone_index(bone).unwrap()]
}

#[track_caller]
pub fn assert_near(got: &[f64], want: &[f64], tolerance: f64) {
    let near = got.iter().zip(want).all(|(got, want)| (got - want).abs() <= tolerance);
    assert!(near && got.len() == want.len(), "got {got:?}, not {want:?}");
}

#[track_caller]
pub fn assert_at(armature: &Armature, bone: &str, time: f64, want: [f64; 3]) {
    let reach = want.iter().fold(1.0, |reach, x| x.abs().max(reach));
    assert_near(&matrix(armature, bone, time)[9..], &want, 1e-4 * reach);
}

pub fn bone_names(armature: &Armature) -> Vec<&str> {
    armature.bones().iter().map(|bone| bone.name()).collect()
}

pub fn corpus(file: &str) -> std::path::PathBuf {
    std::path::Path::new(&std::env::var_os("CAVALCADE_CORPUS").unwrap()).join(file)
}

pub fn corpus_json(file: &str) -> serde_json::Value {
    serde_json::from_slice(&std::fs::read(corpus(file)).unwrap()).unwrap()
}
