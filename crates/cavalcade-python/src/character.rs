//! Baked characters.

use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;

use crate::armature::Armature;
use crate::arrays::axis_name;
use crate::error::{Result, invalid, wrong_type};
use crate::mesh::Mesh;
use crate::output::{array, capsule_numbers};
use crate::threads::{compute, interruptible};

/// A baked, immutable armature, which any number of crowds and instances can share.
///
/// `Armature.bake` and `from_bytes` return a character. Characters can be pickled, and two with the
/// same contents are equal.
#[pyclass(frozen, eq, hash, module = "cavalcade")]
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Character(pub cavalcade::Character);

#[pymethods]
impl Character {
    /// The name of the armature that the character was baked from.
    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    /// A hash of the character's entire contents. A saved crowd identifies its characters by this.
    #[getter]
    fn fingerprint(&self) -> u64 {
        self.0.fingerprint()
    }

    /// The files that it was loaded from. A character that came from bytes has none.
    #[getter]
    fn source_files(&self) -> Vec<std::path::PathBuf> {
        self.0.source_files().to_vec()
    }

    /// The up axis: "x", "y" or "z".
    #[getter]
    fn up_axis(&self) -> String {
        axis_name(self.0.up_axis())
    }

    /// The hit shapes, of shape (k, 7). Each is a start, an end and a radius, in the space of its bone.
    ///
    /// They are fitted to the meshes, or to the bones if there are none. `Armature.bake` can correct
    /// them.
    #[getter]
    fn capsules<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        let all = self.0.capsules();
        array(py, &[all.len(), 7], all.flat_map(|(_, it)| capsule_numbers(it)).collect())
    }

    /// The name of the bone of each of `capsules`.
    #[getter]
    fn capsule_bones(&self) -> Vec<&str> {
        self.0.capsules().map(|(bone, _)| self.0.bones()[bone.index()].name()).collect()
    }

    /// The names of the bones, in the order that `Crowd.bones` uses.
    #[getter]
    fn bones(&self) -> Vec<&str> {
        self.0.bones().iter().map(|bone| bone.name()).collect()
    }

    /// The index of each bone's parent, or -1 for a root.
    #[getter]
    fn parents<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        let parents = self.0.bones().iter().map(|bone| bone.parent().map_or(-1, |it| it as i64));
        array(py, &[parents.len()], parents.collect())
    }

    /// The names of the clips.
    #[getter]
    fn clips(&self) -> Result<Vec<&str>> {
        self.0.clip_ids().map(|clip| Ok(self.0.clip_name(clip)?)).collect()
    }

    /// The names of the morphs, and then of any other float channels.
    #[getter]
    fn float_channels(&self) -> Vec<&str> {
        self.0.float_channels().iter().map(|it| it.name()).collect()
    }

    /// The number of morph weights that one instance has in a `DrawList`.
    #[getter]
    fn morph_weight_count(&self) -> usize {
        self.0.morph_weight_count()
    }

    /// The number of matrices in one instance's skinning palette.
    #[getter]
    fn palette_len(&self) -> usize {
        self.0.palette_len()
    }

    /// The index of the bone that moves each matrix of the palette.
    #[getter]
    fn palette_bones<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        array(
            py,
            &[self.0.palette_len()],
            self.0.palette_bones().map(|it| it.index() as i64).collect(),
        )
    }

    /// All of the character's meshes, including hidden ones.
    #[getter]
    fn meshes(&self) -> Vec<Mesh> {
        self.0.meshes().iter().cloned().map(Mesh).collect()
    }

    /// The triangles of all visible meshes, of shape (t, 3), as indices into `Crowd.vertices`.
    #[getter]
    fn indices<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        let (mut indices, mut first_vertex) = (Vec::new(), 0);
        for mesh in self.chosen_meshes(None)? {
            indices.extend(mesh.indices().iter().map(|index| first_vertex + index));
            first_vertex += mesh.positions().len() as u32;
        }
        array(py, &[indices.len() / 3, 3], indices)
    }

    /// Return a clip's duration in seconds.
    fn clip_duration(&self, clip: &str) -> Result<f64> {
        Ok(self.0.clip_duration(self.0.clip(clip)?)?)
    }

    /// Return the name and the time in seconds of each marker in a clip.
    fn clip_markers(&self, clip: &str) -> Result<Vec<(&str, f64)>> {
        Ok(self.0.clip_markers(self.0.clip(clip)?)?.collect())
    }

    /// Serialise the character. Every later release can read the bytes, from Python, C or Rust.
    fn to_bytes(&self, py: Python<'_>) -> Vec<u8> {
        py.detach(|| self.0.to_bytes())
    }

    /// Return a binary glTF of the character, with its meshes and an animation for each clip.
    ///
    /// It has y up, and one more node, above the bones, which carries each clip's root motion.
    fn to_glb(&self, py: Python<'_>) -> Result<Vec<u8>> {
        interruptible(py, || self.0.to_glb())
    }

    /// Load a character from the output of `to_bytes` or of the `cavalcade bake` command.
    #[staticmethod]
    fn from_bytes(py: Python<'_>, data: PyBuffer<u8>) -> Result<Self> {
        let bytes = data.to_vec(py)?;
        compute(py, || cavalcade::Character::from_bytes(&bytes)).map(Self)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (Vec<u8>,))> {
        Ok((py.get_type::<Self>().getattr("from_bytes")?, (self.to_bytes(py),)))
    }

    pub fn __repr__(&self) -> String {
        let (bones, clips) = (self.0.bones().len(), self.0.clip_ids().len());
        format!("<Character {:?}: {bones} bones, {clips} clips>", self.name())
    }
}

impl FromPyObject<'_, '_> for Character {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if object.is_instance_of::<Armature>() {
            return Err(
                wrong_type("an Armature is no Character yet; call its `bake`".into()).into()
            );
        }
        Ok(object.cast::<Self>()?.get().clone())
    }
}

impl Character {
    /// The mesh at `index`, or else all that are visible.
    pub fn chosen_meshes(&self, index: Option<usize>) -> Result<Vec<&cavalcade::Mesh>> {
        let meshes = self.0.meshes();
        let Some(index) = index else {
            return Ok(meshes.iter().filter(|mesh| mesh.is_visible()).collect());
        };
        let missing = || invalid(format!("mesh is {index}, but there are {}", meshes.len()));
        Ok(vec![meshes.get(index).ok_or_else(missing)?])
    }
}
