//! Loading, editing and baking the armature that an entry names.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use cavalcade::{
    Armature, Asset, Axis, BvhPositions, Character, Format, Limits, Loader, RootMotion,
};

use super::file::{Entry, Numbers};
use crate::output;

const BUILT_IN: [(&str, &[u8]); 3] = [
    ("horse.glb", include_bytes!("../../../../data/horse.glb")),
    ("rider.glb", include_bytes!("../../../../data/rider.glb")),
    ("lance.glb", include_bytes!("../../../../data/lance.glb")),
];

/// How to read assets.
#[derive(clap::Args)]
#[command(next_help_heading = "Loading")]
pub struct LoadOptions {
    /// Also take the clips of this file, matching bones by name
    #[arg(long, value_name = "FILE")]
    pub clips_from: Vec<PathBuf>,
    /// What BVH position channels do to a joint's offset
    #[arg(long, value_name = "RULE", value_enum, default_value = "detect")]
    bvh_positions: Positions,
    /// Make bones of BVH End Sites, named "PARENT (end)"
    #[arg(long)]
    bvh_end_sites: bool,
    /// Load, bake and draw a file however much time and memory it asks for
    #[arg(long)]
    pub no_limits: bool,
    /// Read side files outside an asset's own folder
    #[arg(long)]
    pub outside_files: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Positions {
    Detect,
    Replace,
    Add,
}

/// Where an asset is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    File(PathBuf),
    BuiltIn { name: &'static str, bytes: &'static [u8] },
}

impl Source {
    /// The asset that a scene in `folder` means by `file`. The built-in scene has no folder.
    pub(super) fn resolve(folder: Option<&Path>, file: &str) -> Self {
        match (folder, BUILT_IN.into_iter().find(|&(name, _)| name == file)) {
            (None, Some((name, bytes))) => Self::BuiltIn { name, bytes },
            (folder, _) => Self::File(folder.unwrap_or(Path::new("")).join(file)),
        }
    }
}

/// An armature after its edits, and its bake.
pub struct Model {
    pub source: Source,
    pub format: Format,
    pub armature: Armature,
    pub character: Character,
}

/// What makes a model: entries that agree on all of it share one.
#[derive(Clone, Debug, PartialEq)]
pub struct Recipe {
    pub source: Source,
    pub armature: Option<String>,
    pub clips_from: Vec<Source>,
    pub edits: Option<Edits>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Edits {
    clip: Option<String>,
    cut: Option<[f64; 2]>,
    root_motion: Option<String>,
    turn: Option<f64>,
    align: bool,
    up: Axis,
    close_loop: Option<f64>,
}

impl Edits {
    pub(super) fn of(entry: &Entry) -> Result<Option<Self>> {
        let Entry { clip, cut, root_motion, turn, align, close_loop, .. } = entry.clone();
        if root_motion.is_none() && (turn.is_some() || align.is_some()) {
            bail!("`turn` and `align` need `root_motion`");
        }
        let any = cut.is_some() || root_motion.is_some() || close_loop.is_some();
        let (cut, align, up) =
            (cut.map(|Numbers(range)| range), align.unwrap_or(false), up_axis(entry));
        Ok(any.then_some(Self { clip, cut, root_motion, turn, align, up, close_loop }))
    }

    fn apply(&self, armature: &mut Armature) -> Result<()> {
        let first = armature.clips().first().map(|clip| clip.name().to_owned());
        let clip = self.clip.clone().or(first).context("there is no clip to edit")?;
        if let Some([start, end]) = self.cut {
            armature.cut(&clip, start..end)?;
        }
        if let Some(bone) = &self.root_motion {
            let motion = RootMotion::of(bone).up(self.up);
            let motion = self.turn.map_or(motion, |degrees| motion.turn(degrees.to_radians()));
            armature
                .extract_root_motion(&clip, if self.align { motion.aligned() } else { motion })?;
        }
        Ok(self.close_loop.map_or(Ok(()), |window| armature.close_loop(&clip, window))?)
    }
}

pub(super) fn up_axis(entry: &Entry) -> Axis {
    entry.up.map_or(Axis::Y, Axis::from)
}

/// Reads each file once, and bakes each recipe once.
pub struct Library {
    loader: Loader,
    assets: BTreeMap<Source, Asset>,
    models: Vec<(Recipe, Rc<Model>)>,
}

impl LoadOptions {
    fn loader(&self) -> Loader {
        let positions = match self.bvh_positions {
            Positions::Detect => BvhPositions::Detect,
            Positions::Replace => BvhPositions::Replace,
            Positions::Add => BvhPositions::Add,
        };
        // The limit on depth stays: it guards the stack.
        let lifted = (Limits::default().with_file_bytes(usize::MAX).with_bones(usize::MAX))
            .with_keys(usize::MAX)
            .with_resampled_keys(usize::MAX)
            .with_work_per_byte(u64::MAX);
        Loader::new()
            .with_limits(if self.no_limits { lifted } else { Limits::default() })
            .with_bvh_positions(positions)
            .with_bvh_end_sites(self.bvh_end_sites)
            .with_outside_files(self.outside_files)
    }
}

impl Library {
    pub fn new(options: &LoadOptions) -> Self {
        Self { loader: options.loader(), assets: BTreeMap::new(), models: Vec::new() }
    }

    pub fn asset(&mut self, source: &Source) -> Result<&Asset> {
        if !self.assets.contains_key(source) {
            let asset = match source {
                Source::File(path) => self.loader.load(path)?,
                Source::BuiltIn { name, bytes } => {
                    self.loader.load_bytes(name, bytes, |_| Err(io::ErrorKind::NotFound.into()))?
                }
            };
            asset.warnings().iter().for_each(|warning| output::report("warning", warning));
            self.assets.insert(source.clone(), asset);
        }
        Ok(&self.assets[source])
    }

    pub fn model(&mut self, recipe: Recipe) -> Result<Rc<Model>> {
        if let Some((_, model)) = self.models.iter().find(|(made, _)| *made == recipe) {
            return Ok(model.clone());
        }
        let asset = self.asset(&recipe.source)?.clone();
        let (format, mut armature) =
            (asset.format(), asset.into_armature(recipe.armature.as_deref())?);
        for source in &recipe.clips_from {
            self.adopt_clips(&mut armature, source)?;
        }
        recipe.edits.iter().try_for_each(|edits| edits.apply(&mut armature))?;
        let character = armature.bake()?;
        let model = Rc::new(Model { source: recipe.source.clone(), format, armature, character });
        self.models.push((recipe, model.clone()));
        Ok(model)
    }

    pub fn adopt_clips(&mut self, armature: &mut Armature, source: &Source) -> Result<()> {
        let donor = &self.asset(source)?.armatures()[0];
        let unmatched = armature.adopt_clips(donor)?;
        if !unmatched.is_empty() {
            let names = unmatched.join("\", \"");
            let (from, to) = (donor.name(), armature.name());
            output::report(
                "warning",
                format_args!("{to} lacks bones that {from} animates: \"{names}\""),
            );
        }
        Ok(())
    }
}
