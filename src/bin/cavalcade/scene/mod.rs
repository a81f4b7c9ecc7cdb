//! A loaded input: figures, each with its model, its clips and its riders.

mod cast;
mod edits;
mod file;
mod gait;
mod goals;
mod ground;
mod layers;
mod library;
mod model;
mod reader;
mod shape;
mod states;
mod version_1;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, bail};
pub use cast::{Actor, Cast, CrowdSize};
use cavalcade::draw::Profile;
use cavalcade::{Affine, Axis, BodyShape, BoneId, ClipId, FloatId, Ray};
pub use file::Up;
use file::{RayEntry, Text};
use gait::SceneGait;
use goals::Goals;
pub use ground::Grounding;
use layers::SceneLayer;
pub use library::{Library, LoadOptions, Looks};
use model::ModelSpec;
pub use model::{Model, Source};
use reader::Reader;
use states::SceneMachine;

use crate::output;

const BUILT_IN: &str = include_str!("../../../../data/cavalry.toml");

pub struct Scene {
    /// At least one.
    pub figures: Vec<Figure>,
    pub ground: Option<Profile>,
    pub rays: Vec<Ray>,
    /// The files that it was made from, and those that they name.
    pub files: Vec<PathBuf>,
}

pub struct Figure {
    pub model: Rc<Model>,
    /// Its copies take these in turn. With none, it stands at rest.
    pub clips: Vec<ClipId>,
    /// It plays in place of the clips, which are then its own.
    pub gait: Option<SceneGait>,
    /// It plays in place of both.
    pub machine: Option<SceneMachine>,
    pub looping: bool,
    pub speed: f64,
    pub follows_root_motion: bool,
    pub up: Axis,
    /// A figure's placement, or a mount's offset.
    pub transform: Affine,
    /// It lies along the ground.
    pub tilts: bool,
    pub count: usize,
    pub layers: Vec<SceneLayer>,
    pub floats: Vec<(FloatId, f32)>,
    pub goals: Goals,
    pub mounts: Vec<Mounted>,
}

pub struct Mounted {
    pub bone: BoneId,
    pub inherit_scale: bool,
    pub upright: bool,
    pub figure: Figure,
}

pub fn is_scene(input: &Path) -> bool {
    input.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}

impl Scene {
    /// A scene file; an asset, as one figure that loops its first clip; or the built-in cavalry.
    pub fn open(
        input: Option<&Path>,
        armature: Option<&str>,
        options: &LoadOptions,
        looks: Looks,
    ) -> Result<Self> {
        let mut library = Library::new(options, looks);
        if let Some(asset) = input.filter(|input| !is_scene(input)) {
            let file = |path: &PathBuf| Source::File(path.clone());
            let model = library.model(ModelSpec {
                plants_feet: false,
                source: Source::File(asset.into()),
                armature: armature.map(Into::into),
                clips_from: options.clips_from.iter().map(file).collect(),
                retarget: options.retarget.iter().map(file).collect(),
                bone_map: BTreeMap::new(),
                up: None,
                feet: Vec::new(),
                hide: Vec::new(),
                shape: BodyShape::new(),
                capsules: BTreeMap::new(),
                edits: None,
            })?;
            return Ok(Self {
                figures: vec![Figure::new(model)],
                ground: None,
                rays: Vec::new(),
                files: library.files(),
            });
        }
        if armature.is_some() || !options.clips_from.is_empty() || !options.retarget.is_empty() {
            bail!(
                "a scene gives `armature`, `clips_from` and `retarget` in its figures, not as options"
            );
        }
        let text = match input {
            Some(path) => Text::decode(path.display().to_string(), &read(path)?)?,
            None => Text::decode("cavalry.toml".into(), BUILT_IN.as_bytes())?,
        };
        let document = text.document()?;
        let folder = input.and_then(Path::parent);
        let version = document.version.unwrap_or(1);
        if looks == Looks::Bones && !document.ray.is_empty() {
            // Capsules are fitted to the meshes.
            library = Library::new(options, Looks::AsMade);
        }
        let mut reader = Reader { library, folder, text: &text, version };
        let ground = document
            .ground
            .map(|it| it.get_ref().profile().with_context(|| text.place(it.span().start)));
        let ground = ground.transpose()?;
        let figures = document.figure.iter().map(|entry| reader.figure(entry, None));
        let figures = figures.collect::<Result<_>>()?;
        let files = reader.library.files().into_iter().chain(input.map(PathBuf::from)).collect();
        Ok(Self { figures, ground, rays: document.ray.iter().map(RayEntry::ray).collect(), files })
    }

    /// Has the figures play these clips, if there are any, in place of their own. Mounts keep
    /// theirs.
    pub fn choose_clips(&mut self, names: &[String]) -> Result<()> {
        for figure in self.figures.iter_mut().filter(|_| !names.is_empty()) {
            let clips = names.iter().map(|name| figure.model.character.clip(name));
            figure.clips = clips.collect::<Result<_, _>>()?;
            figure.gait = None;
            figure.machine = None;
        }
        Ok(())
    }

    /// Says what is wrong with the clips that are to loop.
    pub fn warn_of_faulty_loops(&self) {
        let mut faults = BTreeSet::new();
        let mut pending = Vec::from_iter(&self.figures);
        while let Some(figure) = pending.pop() {
            pending.extend(figure.mounts.iter().map(|mounted| &mounted.figure));
            let Model { armature: Some(armature), edit_report, .. } = &*figure.model else {
                continue;
            };
            for clip in figure.clips.iter().filter(|_| figure.looping && figure.machine.is_none()) {
                let clip = &armature.clips()[clip.index()];
                let found = edit_report.faults.iter().filter(|(name, _)| name == clip.name());
                faults.extend(found.map(|(_, fault)| fault.clone()).chain(edits::late_start(clip)));
            }
        }
        for fault in faults {
            output::report("warning", fault);
        }
    }

    /// Makes `total` copies in all, shared among the figures in their present proportions.
    pub fn set_count(&mut self, total: usize) {
        let all: u128 = self.figures.iter().map(|figure| figure.count as u128).sum();
        let (mut passed, mut given) = (0, 0);
        for figure in &mut self.figures {
            passed += figure.count as u128;
            figure.count = passed.saturating_mul(total as u128).div_ceil(all) as usize - given;
            given += figure.count;
        }
    }
}

impl Figure {
    fn new(model: Rc<Model>) -> Self {
        Self {
            clips: model.clips().take(1).collect(),
            up: model.up,
            model,
            gait: None,
            machine: None,
            tilts: false,
            looping: true,
            speed: 1.0,
            follows_root_motion: false,
            transform: Affine::IDENTITY,
            count: 1,
            layers: Vec::new(),
            floats: Vec::new(),
            goals: Goals::default(),
            mounts: Vec::new(),
        }
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).with_context(|| path.display().to_string())
}
