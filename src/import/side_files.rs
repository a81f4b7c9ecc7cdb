//! Reading the files that an asset names, and no others.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::budget::Allowance;
use crate::error::{ensure, error};
use crate::{Error, Result};

pub(super) struct SideFiles<'a> {
    pub origin: Origin<'a>,
    pub allow_outside: bool,
}

pub(super) enum Origin<'a> {
    Folder(&'a Path),
    Resolver(&'a mut dyn FnMut(&str) -> io::Result<Vec<u8>>),
}

impl SideFiles<'_> {
    pub fn read(&mut self, name: &str, bytes: &Allowance) -> Result<Vec<u8>> {
        let name = &self.permitted(name)?;
        let content = match &mut self.origin {
            Origin::Resolver(resolve) => resolve(name).map_err(unreadable),
            Origin::Folder(folder) => {
                locate(folder, name, self.allow_outside).and_then(|path| read_file(&path, bytes))
            }
        };
        content.map_err(|e| e.about(format_args!("side file \"{name}\"")))
    }

    /// Whether a file is known to be out of reach. A resolver is not troubled to find out.
    pub fn is_missing(&self, name: &str) -> bool {
        let Origin::Folder(folder) = self.origin else { return false };
        self.permitted(name).and_then(|name| locate(folder, &name, self.allow_outside)).is_err()
    }

    /// `name` with forward slashes, if its spelling keeps it inside the asset's folder.
    fn permitted(&self, name: &str) -> Result<String> {
        let name = name.replace('\\', "/");
        let depth = name.split('/').try_fold(0_usize, |depth, part| match part {
            "" | "." => Some(depth),
            ".." => depth.checked_sub(1),
            _ => Some(depth + 1),
        });
        // A colon is how both a URL and a Windows drive start.
        let inside = depth.is_some() && !name.starts_with('/') && !name.contains(':');
        if inside || self.allow_outside {
            Ok(name)
        } else {
            Err(outside(&name).about(format_args!("side file \"{name}\"")))
        }
    }
}

/// The real path of a side file, with symbolic links followed.
fn locate(folder: &Path, name: &str, allow_outside: bool) -> Result<PathBuf> {
    if is_url(name) {
        return Err(outside(name));
    }
    let folder = Path::new(".").join(folder).canonicalize().map_err(unreadable)?;
    let path = folder.join(name).canonicalize().map_err(unreadable)?;
    if !allow_outside && !path.starts_with(folder) {
        return Err(outside(name));
    }
    // Opening a pipe or a device could block for ever.
    ensure!(path.is_file(), Io, "it is not a regular file");
    Ok(path)
}

/// Reads a file, but no more of it than shows that it is over the limit.
pub(super) fn read_file(path: &Path, bytes: &Allowance) -> Result<Vec<u8>> {
    let file = File::open(path).map_err(unreadable)?;
    let length = file.metadata().map_err(unreadable)?.len().try_into().unwrap_or(usize::MAX);
    bytes.covers(length)?;
    let mut content = Vec::with_capacity(length);
    let most = (bytes.left() as u64).saturating_add(1);
    file.take(most).read_to_end(&mut content).map_err(unreadable)?;
    Ok(content)
}

fn is_url(name: &str) -> bool {
    name.contains("://")
}

fn outside(name: &str) -> Error {
    if is_url(name) {
        error!(Forbidden, "URLs are not fetched; copy it into the asset's folder and name it there")
    } else {
        error!(
            Forbidden,
            "it is outside the asset's folder; move it in, or use `Loader::with_outside_files`"
        )
    }
}

fn unreadable(cause: io::Error) -> Error {
    error!(Io, "cannot read it: {cause}")
}
