//! The one way in which Cavalcade writes a file.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::{Error, ErrorKind, Result};

/// As many as Linux follows.
const MAX_SYMBOLIC_LINKS: usize = 40;

/// An output file that is written whole or not at all, and that never replaces one of the files
/// that it was made from.
///
/// An existing file keeps its permissions. If the path is a symbolic link, the link's target is
/// written.
///
/// ```
/// use cavalcade::OutputFile;
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("horse.baked");
/// let horse = cavalcade::load("data/horse.glb")?.bake()?;
/// OutputFile::new(path, horse.source_files())?.write(&horse.to_bytes())?;
/// assert!(OutputFile::new("data/horse.glb", horse.source_files()).is_err());
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[doc(alias = "atomic write")]
#[derive(Debug)]
pub struct OutputFile {
    /// As it was given, for messages.
    path: PathBuf,
    /// Where its symbolic links lead.
    target: PathBuf,
}

impl OutputFile {
    /// Checks now that `path` can be written, without changing anything. `sources` are the files
    /// that must not be replaced.
    ///
    /// # Errors
    /// - `InvalidArgument` if `path` is the same file as one of `sources`, under any name.
    /// - `Io` if `path` is read-only or is not a regular file, or no file can be created in its
    ///   folder.
    pub fn new(path: impl AsRef<Path>, sources: &[PathBuf]) -> Result<Self> {
        let path = path.as_ref().to_owned();
        let follow = |link: &PathBuf| Some(folder_of(link).join(link.read_link().ok()?));
        let links = std::iter::successors(Some(path.clone()), follow).take(MAX_SYMBOLIC_LINKS);
        let file = Self { target: links.last().unwrap_or_default(), path };
        file.check_is_none_of(sources)?;
        file.draft().map_err(|cause| file.refusal(ErrorKind::Io, cause))?;
        Ok(file)
    }

    /// Writes `bytes` as the file's whole content, replacing any existing file.
    ///
    /// # Errors
    /// `Io` if writing fails. An existing file is then unchanged.
    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        self.copy_from(bytes)
    }

    /// [`write`](Self::write), for content that is too large to hold in memory.
    pub fn copy_from(&self, mut content: impl Read) -> Result<()> {
        let mut write = || {
            let mut draft = self.draft()?;
            io::copy(&mut content, draft.as_file_mut())?;
            draft.as_file().sync_all()?;
            draft.persist(&self.target).map(drop).map_err(|refusal| refusal.error)
        };
        write().map_err(|cause| self.refusal(ErrorKind::Io, cause))
    }

    pub(crate) fn check_is_none_of(&self, sources: &[PathBuf]) -> Result<()> {
        // Comparing opens both files, and opening a pipe could block for ever.
        let is_target = |source: &PathBuf| {
            source.is_file() && same_file::is_same_file(source, &self.target).unwrap_or(false)
        };
        if self.target.is_file() && sources.iter().any(is_target) {
            let cause = "it is an input, or a file that an input names; choose another name";
            return Err(self.refusal(ErrorKind::InvalidArgument, cause));
        }
        Ok(())
    }

    pub(crate) fn refusal(&self, kind: ErrorKind, cause: impl Display) -> Error {
        Error::new(kind, format!("cannot write {}: {cause}", self.path.display()))
    }

    /// An empty file beside the target and with its permissions, which removes itself.
    fn draft(&self) -> io::Result<NamedTempFile> {
        let folder = folder_of(&self.target);
        let former = fs::symlink_metadata(&self.target).ok();
        let obstacle = match &former {
            Some(former) if former.is_dir() => Some("it is a folder"),
            Some(former) if !former.is_file() => Some("it is not a regular file"),
            Some(former) if former.permissions().readonly() => Some("it is read-only"),
            None if self.path.exists() => Some("it is not a regular file"),
            None if !folder.is_dir() => Some("its folder does not exist"),
            _ => None,
        };
        if let Some(obstacle) = obstacle {
            return Err(io::Error::other(obstacle));
        }
        // Made like any other file, since by default only its owner can read a temporary one.
        let draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        if let Some(former) = former {
            // A rename would otherwise replace a file that this user may not write.
            File::options().append(true).open(&self.target)?;
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                // Only root may give a file away, and for anyone else it is theirs anyway.
                _ = fchown(draft.as_file(), Some(former.uid()), Some(former.gid()));
            }
            draft.as_file().set_permissions(former.permissions())?;
        }
        Ok(draft)
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
