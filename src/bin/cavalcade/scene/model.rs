//! What an entry asks for: a file, and edits to its armature.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use cavalcade::{Armature, Axis, Character, Format, RootMotion};

use super::file::{Entry, Numbers};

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
    /// As its file has it.
    pub up: Axis,
    pub armature: Armature,
    pub character: Character,
    /// The scene hides all its meshes, and does not want its bones in their place.
    pub is_hidden: bool,
}

/// What makes a model: entries that agree on all of it share one.
#[derive(Clone, Debug, PartialEq)]
pub struct Recipe {
    pub source: Source,
    pub armature: Option<String>,
    pub clips_from: Vec<Source>,
    pub hide: Vec<String>,
    pub edits: Option<Edits>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Edits {
    clip: Option<String>,
    cut: Option<[f64; 2]>,
    root_motion: Option<String>,
    turn: Option<f64>,
    align: bool,
    up: Option<Axis>,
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
            (cut.map(|Numbers(range)| range), align.unwrap_or(false), entry.up.map(Axis::from));
        Ok(any.then_some(Self { clip, cut, root_motion, turn, align, up, close_loop }))
    }

    pub(super) fn apply(&self, armature: &mut Armature, files_up: Axis) -> Result<()> {
        let first = armature.clips().first().map(|clip| clip.name().to_owned());
        let clip = self.clip.clone().or(first).context("there is no clip to edit")?;
        if let Some([start, end]) = self.cut {
            armature.cut(&clip, start..end)?;
        }
        if let Some(bone) = &self.root_motion {
            let motion = RootMotion::of(bone).up(self.up.unwrap_or(files_up));
            let motion = self.turn.map_or(motion, |degrees| motion.turn(degrees.to_radians()));
            armature
                .extract_root_motion(&clip, if self.align { motion.aligned() } else { motion })?;
        }
        Ok(self.close_loop.map_or(Ok(()), |window| armature.close_loop(&clip, window))?)
    }
}
