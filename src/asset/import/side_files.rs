//! Reading the files that an asset names, and no others.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::budget::Allowance;
use super::folder::{Folder, is_likely_place};
use crate::support::error::{ensure, error};
use crate::{Error, ErrorKind, Result};

pub(super) struct SideFiles<'a> {
    pub origin: Origin<'a>,
    pub allow_outside: bool,
    /// Every file that the asset names, whether or not it was needed. No output may replace one.
    pub named: BTreeSet<PathBuf>,
}

pub(super) enum Origin<'a> {
    Folder(Folder),
    Resolver(&'a mut dyn FnMut(&str) -> io::Result<Vec<u8>>),
}

impl SideFiles<'_> {
    /// Reads the file at a path, in any letter case, since assets are often made on Windows.
    pub fn read(&mut self, name: &str, bytes: &Allowance) -> Result<Vec<u8>> {
        let found = self.read_or(name, bytes, |origin, name| match origin {
            Origin::Folder(folder) => Ok(folder.in_any_case(name)),
            Origin::Resolver(_) => Ok(Vec::new()),
        });
        found.map(|(content, _)| content)
    }

    /// Reads an image. Its path is often one on the artist's machine, so it is sought by name too.
    /// If nothing but that name speaks for the file that was found, this gives its path as well.
    pub fn read_image(
        &mut self,
        name: &str,
        bytes: &Allowance,
    ) -> Result<(Vec<u8>, Option<String>)> {
        let (content, other) = self.read_or(name, bytes, |origin, name| match origin {
            // A namesake is no stand-in for a file that is there, but may not be read.
            Origin::Folder(folder) if is_local(name) && folder.path.join(name).is_file() => {
                Ok(Vec::new())
            }
            Origin::Folder(folder) => match &folder.closest_to(name)[..] {
                [] if is_local(name) => {
                    Err(error!(Io, "it is neither there, nor in or below the asset's folder"))
                }
                [one, other, ..] => Err(error!(Io, "it could be \"{one}\" or \"{other}\"")),
                found => Ok(found.to_vec()),
            },
            // A resolver cannot list files. It is asked for the last folder and name, then the
            // name.
            Origin::Resolver(_) => {
                let tails = name.rmatch_indices('/').map(|(slash, _)| name[slash + 1..].to_owned());
                Ok(Vec::from_iter(tails.take(2)).into_iter().rev().collect())
            }
        })?;
        Ok((content, other.filter(|other| !is_likely_place(other, name))))
    }

    /// Notes that the asset names a file, without opening it.
    pub fn note(&mut self, name: &str) {
        let (Origin::Folder(folder), name) = (&self.origin, name.replace('\\', "/")) else {
            return;
        };
        if is_local(&name) {
            self.named.insert(folder.path.join(&name));
        }
        if self.permitted(&name).and_then(|()| locate(folder, &name, false)).is_err() {
            self.named.extend(folder.closest_to(&name).iter().map(|it| folder.path.join(it)));
        }
    }

    /// Reads `name`, or else the first of its `alternatives` that can be read, and says which that
    /// was.
    fn read_or(
        &mut self,
        name: &str,
        bytes: &Allowance,
        alternatives: impl FnOnce(&Origin, &str) -> Result<Vec<String>>,
    ) -> Result<(Vec<u8>, Option<String>)> {
        self.note(name);
        let name = &name.replace('\\', "/");
        let is_absent = |read: &Result<_>| {
            read.as_ref().is_err_and(|error| error.kind() != ErrorKind::LimitExceeded)
        };
        let mut content = self.read_exactly(name, bytes).map(|content| (content, None));
        if is_absent(&content) {
            content = alternatives(&self.origin, name).and_then(|others| {
                let mut reads = others
                    .into_iter()
                    .map(|other| Ok((self.read_exactly(&other, bytes)?, Some(other))));
                reads.find(|read| !is_absent(read)).unwrap_or(content)
            });
        }
        content.map_err(|e| e.about(format_args!("side file \"{name}\"")))
    }

    fn read_exactly(&mut self, name: &str, bytes: &Allowance) -> Result<Vec<u8>> {
        self.permitted(name)?;
        match &mut self.origin {
            Origin::Resolver(resolve) => resolve(name).map_err(unreadable),
            Origin::Folder(folder) => read_file(&locate(folder, name, self.allow_outside)?, bytes),
        }
    }

    /// Checks that the spelling of `name` keeps it inside the asset's folder.
    fn permitted(&self, name: &str) -> Result<()> {
        let depth = name.split('/').try_fold(0_usize, |depth, part| match part {
            "" | "." => Some(depth),
            ".." => depth.checked_sub(1),
            _ => Some(depth + 1),
        });
        // A colon is how both a URL and a Windows drive start.
        let inside = depth.is_some() && !name.starts_with('/') && !name.contains(':');
        if inside || self.allow_outside { Ok(()) } else { Err(outside(name)) }
    }
}

/// The real path of a side file, with symbolic links followed.
fn locate(folder: &Folder, name: &str, allow_outside: bool) -> Result<PathBuf> {
    if is_url(name) {
        return Err(outside(name));
    }
    let folder = folder.path.canonicalize().map_err(unreadable)?;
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
    let max = (bytes.left() as u64).saturating_add(1);
    file.take(max).read_to_end(&mut content).map_err(unreadable)?;
    Ok(content)
}

/// Even asking whether a network path exists would send a request.
fn is_local(name: &str) -> bool {
    !is_url(name) && !name.starts_with("//")
}

fn is_url(name: &str) -> bool {
    name.contains("://")
}

fn outside(name: &str) -> Error {
    if is_url(name) {
        error!(Forbidden, "URLs are not fetched; copy it into the asset's folder and name it there")
    } else {
        error!(Forbidden => AllowOutsideFiles, "it is outside the asset's folder")
    }
}

fn unreadable(cause: io::Error) -> Error {
    error!(Io, "cannot read it: {cause}")
}
