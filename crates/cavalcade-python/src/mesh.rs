//! Meshes as arrays.

use cavalcade::AlphaMode;
use numpy::Element;
use pyo3::prelude::*;

use crate::error::Result;
use crate::output::array;

/// What shaders usually take, and so the fewest columns that joints and weights have.
const USUAL_INFLUENCES: usize = 4;

/// The triangles of one material, before skinning. Each array property returns a copy.
///
/// A vertex is transformed by the weighted sum of the palette matrices that `joints` selects.
#[pyclass(frozen, module = "cavalcade")]
pub struct Mesh(pub cavalcade::Mesh);

#[pymethods]
impl Mesh {
    /// The name of the mesh's node in the source file.
    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    /// Whether the mesh is visible in the source file.
    #[getter]
    fn is_visible(&self) -> bool {
        self.0.is_visible()
    }

    /// Each vertex's position, of shape (v, 3).
    #[getter]
    fn positions<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        table(py, self.0.positions())
    }

    /// Each vertex's normal, of shape (v, 3), or None for flat shading.
    #[getter]
    fn normals<'py>(&self, py: Python<'py>) -> Result<Option<Bound<'py, PyAny>>> {
        self.0.normals().map(|normals| table(py, normals)).transpose()
    }

    /// The texture coordinates, of shape (v, 2), or None. The origin is the texture's top left.
    #[getter]
    fn tex_coords<'py>(&self, py: Python<'py>) -> Result<Option<Bound<'py, PyAny>>> {
        self.0.tex_coords().map(|places| table(py, places)).transpose()
    }

    /// The vertex colours as linear RGBA, of shape (v, 4), or None.
    #[getter]
    fn colors<'py>(&self, py: Python<'py>) -> Result<Option<Bound<'py, PyAny>>> {
        self.0.colors().map(|colors| table(py, colors)).transpose()
    }

    /// Each triangle's vertex indices, of shape (t, 3), anticlockwise when seen from the front.
    #[getter]
    fn indices<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        table(py, self.0.indices().as_chunks::<3>().0)
    }

    /// Return `indices` at a LOD. They refer to the same vertices, and are fewer if the character
    /// was baked with `lods=True`. A LOD past the last means the last.
    fn lod_indices<'py>(&self, py: Python<'py>, lod: usize) -> Result<Bound<'py, PyAny>> {
        table(py, self.0.lod_indices(lod).as_chunks::<3>().0)
    }

    /// Each vertex's indices into the skinning palette, strongest first, of shape (v, 4) or wider.
    #[getter]
    fn joints<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        self.influences(py, |(joint, _)| joint)
    }

    /// The skin weight for each element of `joints`. Each row sums to 1.
    #[getter]
    fn weights<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        self.influences(py, |(_, weight)| weight)
    }

    /// The mesh's `MorphTarget`s, in the file's order.
    #[getter]
    fn morph_targets<'py>(&self, py: Python<'py>) -> Result<Vec<Bound<'py, PyAny>>> {
        let class = py.import("cavalcade._draw_list")?.getattr("MorphTarget")?;
        let targets = self.0.morph_targets().map(|it| {
            Ok(class.call1((
                it.name(),
                it.weight_index(),
                it.default_weight(),
                array(py, &[it.vertices().len()], it.vertices().into())?,
                table(py, it.position_offsets())?,
                it.normal_offsets().map(|offsets| table(py, offsets)).transpose()?,
            ))?)
        });
        targets.collect()
    }

    /// A linear RGBA factor that multiplies the texture and the vertex colours.
    #[getter]
    fn base_color(&self) -> (f32, f32, f32, f32) {
        self.0.base_color().into()
    }

    /// The encoded image file of the base colour texture, usually a PNG or a JPEG, or None.
    #[getter]
    fn texture(&self) -> Option<&[u8]> {
        self.0.texture().map(|texture| texture.bytes())
    }

    /// How alpha is used: "opaque" ignores it, "mask" cuts the mesh out, and "blend" is opacity.
    #[getter]
    fn alpha_mode(&self) -> &'static str {
        match self.0.alpha_mode() {
            AlphaMode::Opaque => "opaque",
            AlphaMode::Mask(_) => "mask",
            AlphaMode::Blend => "blend",
        }
    }

    /// The alpha below which a "mask" mesh is cut out, or None for the other modes.
    #[getter]
    fn alpha_cutoff(&self) -> Option<f32> {
        if let AlphaMode::Mask(cutoff) = self.0.alpha_mode() { Some(cutoff) } else { None }
    }

    fn __repr__(&self) -> String {
        let (vertices, triangles) = (self.0.positions().len(), self.0.indices().len() / 3);
        format!("<Mesh {:?}: {vertices} vertices, {triangles} triangles>", self.name())
    }
}

impl Mesh {
    /// A row for each vertex, filled out with zeros.
    fn influences<'py, T: Element + Copy + Default>(
        &self,
        py: Python<'py>,
        part: impl Fn((u32, f32)) -> T + Copy,
    ) -> Result<Bound<'py, PyAny>> {
        let width = self.0.influences().map(|own| own.len()).fold(USUAL_INFLUENCES, usize::max);
        let zeros = std::iter::repeat(T::default());
        let rows = self.0.influences().map(|own| own.map(part).chain(zeros.clone()).take(width));
        array(py, &[rows.len(), width], rows.flatten().collect())
    }
}

fn table<'py, T: Element + Copy, const N: usize>(
    py: Python<'py>,
    rows: &[[T; N]],
) -> Result<Bound<'py, PyAny>> {
    array(py, &[rows.len(), N], rows.as_flattened().to_vec())
}
