//! Loading, editing and baking the armatures that a scene names.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Result, bail};
use cavalcade::{
    Armature, Asset, BakeOptions, BvhPositions, Character, ErrorKind, Format, Limits, Loader, Mesh,
    Retarget, RetargetReport,
};

use super::edits::EditReport;
use super::model::{Model, ModelSpec, Source};
use crate::output;

const MAX_NAMES_LISTED: usize = 30;

/// How to read assets.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Loading")]
pub struct LoadOptions {
    /// Also take the clips of this file, matching bones by name
    #[arg(long, value_name = "FILE")]
    pub clips_from: Vec<PathBuf>,
    /// Fit the clips of this file to the input's body, named "STEM|CLIP"
    #[arg(long, value_name = "FILE")]
    pub retarget: Vec<PathBuf>,
    /// Bake with LODs of the skeletons and meshes
    #[arg(long)]
    pub lods: bool,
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
    outside_files: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Positions {
    Detect,
    Replace,
    Add,
}

/// Whether figures are loaded with their meshes. Only drawing and baking need them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Looks {
    Bones,
    Meshes,
    /// With whatever meshes they have, which may be none.
    AsMade,
}

impl LoadOptions {
    fn loader(&self) -> Loader {
        let positions = match self.bvh_positions {
            Positions::Detect => BvhPositions::Detect,
            Positions::Replace => BvhPositions::Replace,
            Positions::Add => BvhPositions::Add,
        };
        Loader::new()
            .with_limits(if self.no_limits { Limits::lifted() } else { Limits::default() })
            .with_bvh_positions(positions)
            .with_bvh_end_sites(self.bvh_end_sites)
            .with_outside_files(self.outside_files)
    }
}

/// Reads each file once, and bakes each model once.
pub struct Library {
    loader: Loader,
    looks: Looks,
    baking: BakeOptions,
    assets: BTreeMap<(Source, Looks), Asset>,
    models: Vec<(ModelSpec, Rc<Model>)>,
}

impl Library {
    pub fn new(options: &LoadOptions, looks: Looks) -> Self {
        let baking = if options.lods { BakeOptions::new().with_lods() } else { BakeOptions::new() };
        Self {
            loader: options.loader(),
            looks,
            baking,
            assets: BTreeMap::new(),
            models: Vec::new(),
        }
    }

    /// Every asset and baked character that has been read, and every file that they name.
    pub fn files(&self) -> Vec<PathBuf> {
        let of_models = self.models.iter().filter_map(|(spec, _)| match &spec.source {
            Source::File(path) => Some(path),
            Source::BuiltIn { .. } => None,
        });
        let of_assets = self.assets.values().flat_map(|asset| asset.armatures()[0].source_files());
        of_assets.chain(of_models).cloned().collect()
    }

    pub fn asset(&mut self, source: &Source, looks: Looks) -> Result<&Asset> {
        let key = (source.clone(), looks);
        if !self.assets.contains_key(&key) {
            let asset = match self.load(source, looks) {
                Err(error)
                    if looks != Looks::Bones
                        && error.kind() != ErrorKind::LimitExceeded
                        && self.load(source, Looks::Bones).is_ok() =>
                {
                    let verb = if looks == Looks::Meshes { "draws" } else { "bakes" };
                    let cause = error.to_string_with(output::advice);
                    bail!("{cause}; --bones {verb} the file without its meshes")
                }
                asset => asset?,
            };
            for warning in asset.warnings() {
                let warning = warning.to_string_with(output::advice);
                output::report("warning", format_args!("{source}: {warning}"));
            }
            self.assets.insert(key.clone(), asset);
        }
        Ok(&self.assets[&key])
    }

    fn load(&self, source: &Source, looks: Looks) -> cavalcade::Result<Asset> {
        let loader = self.loader.clone().with_meshes(looks != Looks::Bones);
        match source {
            Source::File(path) => loader.load(path),
            Source::BuiltIn { name, bytes } => {
                loader.load_bytes(name, bytes, |_| Err(io::ErrorKind::NotFound.into()))
            }
        }
    }

    /// A model's character at rest with its meshes, whatever the command, so that all measure
    /// alike.
    pub fn with_meshes(&self, source: &Source, model: &Model) -> Character {
        let load = |name| {
            let mut armature = self.load(source, Looks::AsMade)?.into_armature(Some(name))?;
            armature.retain_clips(|_| false);
            armature.bake()
        };
        let loaded = model.armature.as_ref().and_then(|it| load(it.name()).ok());
        loaded.unwrap_or_else(|| model.character.clone())
    }

    pub fn model(&mut self, spec: ModelSpec) -> Result<Rc<Model>> {
        if let Some((_, model)) = self.models.iter().find(|(made, _)| *made == spec) {
            return Ok(model.clone());
        }
        let model = Rc::new(match spec.source.baked()? {
            Some(character) => Model::baked(character, &spec)?,
            None => self.make(&spec)?,
        });
        self.models.push((spec, model.clone()));
        Ok(model)
    }

    fn make(&mut self, spec: &ModelSpec) -> Result<Model> {
        let asset = self.asset(&spec.source, self.looks)?.clone();
        let format = asset.format();
        let mut armature = asset.into_armature(spec.armature.as_deref())?;
        let shows_meshes = |armature: &Armature| armature.meshes().iter().any(Mesh::is_visible);
        let had_meshes = shows_meshes(&armature);
        let could_have =
            self.looks == Looks::Meshes && matches!(format, Format::Gltf | Format::Fbx);
        if could_have && !had_meshes {
            let cause = match armature.meshes() {
                [] => "has no triangles",
                _ => "hides its meshes, or has them outside its scene",
            };
            let source = &spec.source;
            output::report("warning", format_args!("{source} {cause}, so its bones are drawn"));
        }
        hide(&mut armature, &spec.hide, self.looks)?;
        let is_hidden = had_meshes && !shows_meshes(&armature);
        for source in &spec.clips_from {
            self.adopt_clips(&mut armature, source)?;
        }
        if let Some(up) = spec.up {
            armature.set_up_axis(up)?;
        }
        let mut retargeted = Vec::new();
        for source in &spec.retarget {
            let bone_map = self.pairs_for(source, spec)?;
            retargeted.push((source.clone(), self.retarget(&mut armature, source, &bone_map)?));
        }
        if !spec.feet.is_empty() {
            armature.set_feet(&Vec::from_iter(spec.feet.iter().map(String::as_str)))?;
        }
        if spec.plants_feet {
            armature.attach_limbs()?;
        }
        armature.reshape(&spec.shape)?;
        let up = armature.up_axis();
        let edit_report = match &spec.edits {
            Some(edits) => edits.apply(&mut armature)?,
            None => EditReport::default(),
        };
        let baking = spec.capsules.iter().fold(self.baking.clone(), |options, (bone, capsules)| {
            options.with_capsules(bone, capsules.iter().copied())
        });
        let character = armature.bake_with(&baking)?;
        let is_flat = format == Format::Cocos;
        let armature = Some(armature);
        Ok(Model { is_flat, up, armature, character, is_hidden, retargeted, edit_report })
    }

    pub fn adopt_clips(&mut self, armature: &mut Armature, source: &Source) -> Result<()> {
        let donor = &self.asset(source, Looks::Bones)?.armatures()[0];
        let lacking = armature.adopt_clips(donor)?;
        if !lacking.is_empty() {
            let from = donor.name();
            let to = armature.name();
            let names = lacking.join("\", \"");
            output::report(
                "warning",
                format_args!("{to} lacks bones that {from} animates: \"{names}\""),
            );
        }
        Ok(())
    }

    /// A model's `bone_map`, without the pairs that are meant for its other files.
    fn pairs_for(&mut self, source: &Source, spec: &ModelSpec) -> Result<BTreeMap<String, String>> {
        let mut pairs = BTreeMap::new();
        for (own, theirs) in &spec.bone_map {
            let mut owners = Vec::new();
            for file in &spec.retarget {
                let has_it =
                    self.asset(file, Looks::Bones)?.armatures()[0].bone_index(theirs).is_ok();
                owners.extend(has_it.then_some(file));
            }
            // A bone that no file has is left in, to be refused by name.
            if owners.is_empty() || owners.contains(&source) {
                pairs.insert(own.clone(), theirs.clone());
            }
        }
        Ok(pairs)
    }

    /// `bone_map` gives the source's bone for some of the armature's.
    pub fn retarget(
        &mut self,
        armature: &mut Armature,
        source: &Source,
        bone_map: &BTreeMap<String, String>,
    ) -> Result<RetargetReport> {
        let donor = &self.asset(source, Looks::Bones)?.armatures()[0];
        let settings = Retarget::new().prefix(source.stem());
        let settings =
            bone_map.iter().fold(settings, |settings, (own, theirs)| settings.pair(theirs, own));
        Ok(armature.retarget_with(donor, &settings)?)
    }
}

/// Removes the meshes of some nodes. The names are checked even where meshes were not loaded.
fn hide(armature: &mut Armature, nodes: &[String], looks: Looks) -> Result<()> {
    let with_meshes = BTreeSet::from_iter(armature.meshes().iter().map(Mesh::name));
    for node in nodes {
        armature.bone_index(node)?;
        if looks != Looks::Bones && !with_meshes.contains(node.as_str()) {
            let some = Vec::from_iter(with_meshes.iter().take(MAX_NAMES_LISTED).copied());
            let hint = if some.is_empty() { "no node has" } else { "those that have include " };
            let warning = format!("node \"{node}\" has no mesh to hide; {hint}{}", some.join(", "));
            output::report("warning", warning);
        }
    }
    armature.retain_meshes(|mesh| !nodes.iter().any(|node| node == mesh.name()));
    Ok(())
}
