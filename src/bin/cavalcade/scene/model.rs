//! What an entry asks for: a file, and edits to its armature.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use cavalcade::{Armature, Axis, Character, Format, RetargetReport};

use super::edits::{Edits, Findings};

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
    pub format: Format,
    /// As its file has it, or as it was found to be in making a loop.
    pub up: Axis,
    pub armature: Armature,
    pub character: Character,
    /// The scene hides all its meshes, and does not want its bones in their place.
    pub is_hidden: bool,
    pub retargeted: Vec<(Source, RetargetReport)>,
    pub findings: Findings,
}

/// What makes a model: entries that agree on all of it share one.
#[derive(Clone, Debug, PartialEq)]
pub struct Recipe {
    pub source: Source,
    pub armature: Option<String>,
    pub clips_from: Vec<Source>,
    pub retarget: Vec<Source>,
    pub bone_map: BTreeMap<String, String>,
    pub up: Option<Axis>,
    pub feet: Vec<String>,
    pub hide: Vec<String>,
    pub edits: Option<Edits>,
}
