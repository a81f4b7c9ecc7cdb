//! A crowd, and what each of its instances looks like.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, ptr};

use anyhow::{Context, Result, bail, ensure};
use cavalcade::{Armature, Axis, Crowd, Evaluator, Format, Instance, Poses, View};
use glam::{Affine3A, Mat3, Vec3};
use rayon::prelude::*;

use super::Options;
use super::draw::{Figure, Model, read_model};
use crate::output;
use crate::scene::{Actor, Cast, Source};

/// In the whole crowd. Each takes a few hundred bytes.
const MOST_BONES: usize = 10_000_000;

pub struct Stage {
    pub crowd: Crowd,
    models: Vec<Model>,
    /// Each instance, with the index of its model.
    actors: Vec<(Instance, usize)>,
    /// From the scene's axes to the renderer's, in which +Y is up.
    upright: Affine3A,
    evaluator: Evaluator,
    poses: Poses,
}

impl Stage {
    pub fn new(cast: Cast, up: Axis, options: &Options) -> Result<Self> {
        let bones: usize = cast.actors.iter().map(|actor| actor.armature.bones().len()).sum();
        ensure!(bones <= MOST_BONES, "cannot draw {bones} bones; the limit is {MOST_BONES}");

        let (mut models, mut actors) = (Vec::new(), Vec::new());
        let mut known = BTreeMap::<*const Armature, usize>::new();
        for actor in &cast.actors {
            let index = *known.entry(ptr::from_ref(actor.armature)).or_insert(models.len());
            if index == models.len() {
                let meshes = meshes(actor, options)?;
                models.push(meshes.unwrap_or_else(|| Model::of_bones(actor.armature.bones())));
            }
            actors.push((actor.instance, index));
        }
        let upright = Affine3A::from_mat3(match up {
            Axis::X => Mat3::from_cols(Vec3::Y, Vec3::NEG_X, Vec3::Z),
            Axis::Z => Mat3::from_cols(Vec3::X, Vec3::NEG_Z, Vec3::Y),
            _ => Mat3::IDENTITY,
        });
        let (evaluator, poses) = (Evaluator::new(), Poses::new());
        Ok(Self { crowd: cast.crowd, models, actors, upright, evaluator, poses })
    }

    /// Everyone, as they stand now.
    pub fn figures(&mut self) -> Result<Vec<Figure<'_>>> {
        self.evaluator.plan(&self.crowd, View::all())?.write_poses(&mut self.poses);
        let figures = self.actors.par_iter().map(|&(instance, model)| {
            let bones = self.poses.bones(instance)?;
            Ok(Figure::new(
                &self.models[model],
                bones.map(|bone| self.upright * Affine3A::from(bone)),
            ))
        });
        figures.collect()
    }
}

/// The meshes of an actor's file, unless its bones are to be drawn.
fn meshes(actor: &Actor, options: &Options) -> Result<Option<Model>> {
    if options.bones || actor.model.format != Format::Gltf {
        return Ok(None);
    }
    let (path, bytes) = match &actor.model.source {
        Source::File(path) => (path.as_path(), &fs::read(path)?[..]),
        Source::BuiltIn { name, bytes } => (Path::new(name), *bytes),
    };
    let name = path.display();
    let side_file = |file: &str| side_file(path, file, options.load.outside_files);
    let warn = |warning| output::report("warning", format_args!("{name}: {warning}"));
    match read_model(bytes, &side_file, warn) {
        Err(error) => bail!("{name}: {error:#}; --bones draws the file without its meshes"),
        model => model,
    }
}

/// Keeps to the loader's rule: no file outside the asset's folder is read unless that is allowed.
fn side_file(asset: &Path, file: &str, allow_outside: bool) -> Result<Vec<u8>> {
    let folder = Path::new(".").join(asset.parent().context("the asset has no folder")?);
    let path = folder.join(file).canonicalize()?;
    let inside = path.starts_with(folder.canonicalize()?);
    ensure!(inside || allow_outside, "it is outside the asset's folder; see --outside-files");
    ensure!(path.is_file(), "it is not a regular file");
    Ok(fs::read(path)?)
}
