//! Writing files.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use pyo3::prelude::*;

use crate::arrays::axis;
use crate::crowd::{Crowd, State};
use crate::error::Result;
use crate::threads::{compute, interruptible};

/// Records frames of a crowd, and writes them as a binary glTF with one animation.
///
/// Each figure gets a real skeleton and skins. Its root node has its name, and a scale of 0 in frames
/// that it is not in. It keeps the colours that it had in its first frame. A person takes about 0.5 KB
/// in each frame, so this suits hundreds of people.
///
/// Args:
///     up: The world's up axis. The file has y up.
#[pyclass(module = "cavalcade")]
pub struct Recording {
    inner: cavalcade::Recording,
    colored: HashSet<String>,
}

#[pymethods]
impl Recording {
    #[new]
    #[pyo3(signature = (*, up="y"))]
    fn new(up: &str) -> Result<Self> {
        Ok(Self { inner: cavalcade::Recording::new(axis(up)?), colored: HashSet::new() })
    }

    /// Add a frame at `time` seconds, which must be later than the last.
    ///
    /// `names` is a dict from handles to names, and leaves out all other instances. A name that comes
    /// back is the same figure. By default each instance is named by its character and its handle.
    #[pyo3(signature = (crowd, time, names=None))]
    fn add(
        &mut self,
        py: Python<'_>,
        crowd: &Crowd,
        time: f64,
        names: Option<HashMap<u64, String>>,
    ) -> Result<()> {
        crowd.with(py, |State { crowd, colors, .. }| {
            let name = |it: cavalcade::Instance| match &names {
                Some(names) => names.get(&it.to_bits()).cloned(),
                None => Some(format!("{} {}", crowd.character(it).ok()?.name(), it.to_bits())),
            };
            compute(py, || self.inner.add(crowd, time, name))?;
            for (instance, name) in crowd.instances().filter_map(|it| Some((it, name(it)?))) {
                if colors.is_unused() || !self.colored.insert(name.clone()) {
                    continue;
                }
                for mesh in crowd.character(instance)?.meshes() {
                    self.inner.set_color(&name, mesh.name(), colors.of(instance, mesh.name()))?;
                }
            }
            Ok(())
        })
    }

    /// Return the file's bytes.
    fn to_glb(&self, py: Python<'_>) -> Result<Vec<u8>> {
        interruptible(py, || self.inner.to_glb())
    }
}

/// A file that is written whole or not at all, and never over one of its sources.
#[pyclass(frozen, module = "cavalcade._native")]
pub struct OutputFile(cavalcade::OutputFile);

#[pymethods]
impl OutputFile {
    #[new]
    fn new(path: PathBuf, sources: Vec<PathBuf>) -> Result<Self> {
        Ok(Self(cavalcade::OutputFile::new(path, &sources)?))
    }

    fn copy_from(&self, py: Python<'_>, draft: PathBuf) -> Result<()> {
        let draft = std::fs::File::open(draft).map_err(PyErr::from)?;
        Ok(py.detach(|| self.0.copy_from(draft))?)
    }
}
