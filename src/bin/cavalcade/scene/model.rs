//! What an entry asks for: a file, and edits to its armature.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use cavalcade::{Armature, Axis, BodyShape, Capsule, Character, ClipId, RetargetReport};

use super::edits::{EditReport, Edits};

const BUILT_IN: [(&str, &[u8]); 3] = [
    ("horse.glb", include_bytes!("../../../../data/horse.glb")),
    ("rider.glb", include_bytes!("../../../../data/rider.glb")),
    ("lance.glb", include_bytes!("../../../../data/lance.glb")),
];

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

    /// Its character, if it is a baked one.
    pub fn baked(&self) -> Result<Option<Character>> {
        // A pipe can be read only once, and so is left to the importers.
        let Self::File(path) = self else { return Ok(None) };
        let mut start = [0; 8];
        let has_start =
            path.is_file() && File::open(path).and_then(|mut it| it.read_exact(&mut start)).is_ok();
        if !has_start || !Character::is_baked(&start) {
            return Ok(None);
        }
        let load = || anyhow::Ok(Character::from_bytes(&std::fs::read(path)?)?);
        load().map(Some).with_context(|| self.to_string())
    }

    /// Its file's name, without the extension.
    pub(super) fn stem(&self) -> String {
        let path = match self {
            Self::File(path) => path,
            Self::BuiltIn { name, .. } => Path::new(name),
        };
        path.file_stem().unwrap_or_default().to_string_lossy().into()
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::BuiltIn { name, .. } => f.write_str(name),
        }
    }
}

/// An armature after its edits, and its bake.
pub struct Model {
    /// A 2D armature, which is made to be seen from one side.
    pub is_flat: bool,
    pub up: Axis,
    /// A character that came baked has none.
    pub armature: Option<Armature>,
    pub character: Character,
    /// The scene hides all its meshes, and does not want its bones in their place.
    pub is_hidden: bool,
    pub retargeted: Vec<(Source, RetargetReport)>,
    pub edit_report: EditReport,
}

impl Model {
    /// A baked character, if `spec` asks for nothing that needs its armature.
    pub(super) fn baked(character: Character, spec: &ModelSpec) -> Result<Self> {
        let source = &spec.source;
        // A gait's clips can have been made loops before they were baked.
        let edits_clips = !matches!(spec.edits, None | Some(Edits::Gait { hips: None, .. }));
        let asked = [
            ("take more clips", !spec.clips_from.is_empty() || !spec.retarget.is_empty()),
            ("be given other `feet`", !spec.feet.is_empty()),
            ("`hide` meshes", !spec.hide.is_empty()),
            ("be given a `shape`", spec.shape != BodyShape::new()),
            ("be given a `capsule`", !spec.capsules.is_empty()),
            ("have its clips edited", edits_clips),
        ];
        if let Some((request, _)) = asked.into_iter().find(|&(_, is_asked)| is_asked) {
            bail!("{source} is baked, so it cannot {request}; ask for that when you bake it");
        }
        if let Some(name) = spec.armature.as_ref().filter(|&name| name != character.name()) {
            bail!("{source} has no armature \"{name}\"; it is a bake of \"{}\"", character.name());
        }
        Ok(Self {
            is_flat: false,
            up: spec.up.unwrap_or(character.up_axis()),
            armature: None,
            character,
            is_hidden: false,
            retargeted: Vec::new(),
            edit_report: EditReport::default(),
        })
    }

    /// The clips that can be played by themselves.
    pub fn clips(&self) -> impl Iterator<Item = ClipId> {
        self.character.clip_ids().filter(|&clip| self.character.clip_is_additive(clip) == Ok(false))
    }
}

/// Everything that determines a model. Entries with equal specs share one model.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelSpec {
    pub source: Source,
    pub armature: Option<String>,
    pub clips_from: Vec<Source>,
    pub retarget: Vec<Source>,
    pub bone_map: BTreeMap<String, String>,
    pub up: Option<Axis>,
    pub feet: Vec<String>,
    pub plants_feet: bool,
    pub hide: Vec<String>,
    pub shape: BodyShape,
    /// By bone.
    pub capsules: BTreeMap<String, Vec<Capsule>>,
    pub edits: Option<Edits>,
}
