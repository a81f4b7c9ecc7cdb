//! The meshes, materials and textures of a character, for a host to draw.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use glam::{Vec3, Vec4};

use super::{MorphSlot, Offsets};
use crate::{Error, ErrorKind, Result};

/// The triangles of one material on one node of a file.
///
/// Skinned and rigid meshes are drawn in the same way. Each vertex indexes matrices of the
/// character's skinning palette and is moved by their weighted sum, with no other transform.
///
/// ```
/// use cavalcade::Loader;
///
/// let asset = Loader::new().with_meshes(true).load("data/horse.glb")?;
/// let horse = asset.into_armature(None)?.bake()?;
/// for mesh in horse.meshes().iter().filter(|mesh| mesh.is_visible()) {
///     println!("{}: {} triangles", mesh.name(), mesh.indices().len() / 3);
///     for (position, (joints, weights)) in mesh.positions().iter().zip(mesh.strongest::<4>()) {
///         assert!(joints.iter().all(|&joint| (joint as usize) < horse.palette_len()));
///         assert!((weights.iter().sum::<f32>() - 1.0).abs() < 1e-6);
///     }
/// }
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[derive(Clone, PartialEq)]
pub struct Mesh {
    pub(crate) name: Arc<str>,
    pub(crate) node: usize,
    pub(crate) is_visible: bool,
    pub(crate) binding: Binding,
    /// Where the binding's matrices start in the palette. The armature keeps it current.
    pub(crate) palette_start: u32,
    /// Shared by the nodes that show the same triangles.
    pub(crate) surface: Arc<Surface>,
    /// The weight of each of the surface's morph targets. One that has none keeps its default.
    pub(crate) morph_slots: Arc<[MorphSlot]>,
}

/// How to interpret the alpha of a [`Mesh`]. Alpha is the product of the alphas of the base colour,
/// the texture and the vertex colour. The default is `Opaque`.
///
/// ```
/// use cavalcade::{AlphaMode, Loader};
///
/// let horse = Loader::new().with_meshes(true).load("data/horse.glb")?.into_armature(None)?;
/// let needs_discard = |mode| matches!(mode, AlphaMode::Mask(_));
/// assert!(!horse.meshes().iter().any(|mesh| needs_discard(mesh.alpha_mode())));
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum AlphaMode {
    /// Alpha is ignored.
    #[default]
    Opaque,
    /// The surface is cut out wherever alpha is below this cutoff, as for hair and leaves.
    Mask(f32),
    /// Alpha is the surface's opacity.
    Blend,
}

/// What moves a mesh, by index in its armature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Binding {
    Skin(usize),
    Bone(usize),
}

/// An attribute that the file lacks is empty.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Surface {
    pub positions: Vec<[f32; 3]>,
    pub normals: Vec<[f32; 3]>,
    pub tex_coords: Vec<[f32; 2]>,
    pub colors: Vec<[f32; 4]>,
    pub indices: Vec<u32>,
    /// The indices of LOD 1 and those after it.
    pub lods: Vec<Vec<u32>>,
    /// Joints of the skin with their weights, vertex after vertex. A rigid mesh has none.
    pub influences: Vec<(u32, f32)>,
    /// For each vertex, where its influences end.
    pub influence_ends: Vec<usize>,
    pub base_color: [f32; 4],
    pub texture: Option<Texture>,
    pub alpha_mode: AlphaMode,
    pub morph_targets: Vec<Offsets>,
}

impl Mesh {
    /// The name of the mesh's node. A node has one mesh for each of its materials.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The number of the mesh's node in the file, as [`Bone::node`](crate::Bone::node) gives it.
    pub fn node(&self) -> usize {
        self.node
    }

    /// The index of the mesh's skin in the armature. `None` for a rigid mesh, which follows a node.
    pub fn skin(&self) -> Option<usize> {
        match self.binding {
            Binding::Skin(skin) => Some(skin),
            Binding::Bone(_) => None,
        }
    }

    /// Whether the file shows the mesh. This is false if its node is hidden or in another scene.
    pub fn is_visible(&self) -> bool {
        self.is_visible
    }

    /// Each vertex's position, with any morph targets at their default weights.
    pub fn positions(&self) -> &[[f32; 3]] {
        &self.surface.positions
    }

    /// Each vertex's normal. `None` if the mesh has no normals, and should be flat shaded.
    pub fn normals(&self) -> Option<&[[f32; 3]]> {
        non_empty(&self.surface.normals)
    }

    /// Each vertex's coordinates on the [`texture`](Self::texture), from (0, 0) at the top left to
    /// (1, 1). The material's choice of UV set and its UV transform have been applied.
    pub fn tex_coords(&self) -> Option<&[[f32; 2]]> {
        non_empty(&self.surface.tex_coords)
    }

    /// Each vertex's colour, as linear RGBA.
    pub fn colors(&self) -> Option<&[[f32; 4]]> {
        non_empty(&self.surface.colors)
    }

    /// Three vertex indices for each triangle, anticlockwise from the front. A mesh has at least
    /// one triangle. A mirroring matrix makes them clockwise, which matters for back-face culling.
    pub fn indices(&self) -> &[u32] {
        &self.surface.indices
    }

    /// The [`indices`](Self::indices) at a LOD, which refer to the same vertices. They are fewer if
    /// the character was [baked with LODs](crate::BakeOptions::with_lods). A LOD past the last means
    /// the last.
    #[doc(alias = "LOD")]
    pub fn lod_indices(&self, lod: usize) -> &[u32] {
        self.surface.lod_indices(lod)
    }

    /// For each vertex, the index and weight of every palette matrix that moves it, strongest
    /// first. A vertex has at least one influence, and its weights sum to 1.
    pub fn influences(
        &self,
    ) -> impl ExactSizeIterator<Item = impl ExactSizeIterator<Item = (u32, f32)> + Clone> {
        (0..self.surface.positions.len()).map(move |vertex| {
            let own = self.surface.influences_of(vertex).iter();
            own.map(move |&(joint, weight)| (self.palette_start + joint, weight))
        })
    }

    /// For each vertex, its `N` strongest [`influences`](Self::influences), as a shader takes them.
    /// The weights are scaled to sum to 1 again, and unused entries have a weight of 0.
    pub fn strongest<const N: usize>(&self) -> impl ExactSizeIterator<Item = ([u32; N], [f32; N])> {
        self.influences().map(move |influences| {
            let total: f32 = influences.clone().take(N).map(|(_, weight)| weight).sum();
            let mut joints = [self.palette_start; N];
            let mut weights = [0.0; N];
            for (rank, (joint, weight)) in influences.take(N).enumerate() {
                joints[rank] = joint;
                weights[rank] = weight / total;
            }
            (joints, weights)
        })
    }

    /// Skins the mesh on the CPU with all influences, and returns each vertex's position. For a
    /// shape other than the default, call this on a [`morphed`](Self::morphed) mesh.
    ///
    /// ```
    /// use cavalcade::{Affine, Crowd, Evaluator, Loader, View};
    ///
    /// let asset = Loader::new().with_meshes(true).load("data/horse.glb")?;
    /// let horse = asset.into_armature(None)?.bake()?;
    /// let mut crowd = Crowd::new();
    /// crowd.spawn(&horse, Affine::from_translation([100.0, 0.0, 0.0]))?;
    /// let mut palette = vec![[[0.0; 4]; 3]; horse.palette_len()];
    /// Evaluator::new().plan(&crowd, View::all())?.write_palettes(&mut palette)?;
    ///
    /// let mesh = &horse.meshes()[0];
    /// for (posed, rest) in mesh.skinned_positions(&palette)?.zip(mesh.positions()) {
    ///     assert!((posed[0] - rest[0] - 100.0).abs() < 1e-3);
    /// }
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// `BufferTooShort` if `palette` lacks a matrix that the mesh uses.
    pub fn skinned_positions(
        &self,
        palette: &[[[f32; 4]; 3]],
    ) -> Result<impl ExactSizeIterator<Item = [f32; 3]>> {
        let last_joint = self.surface.influences.iter().map(|&(joint, _)| joint).max();
        let needed = (self.palette_start + last_joint.unwrap_or(0)) as usize + 1;
        if palette.len() < needed {
            let message = format!("the palette has {} matrices, not {needed}", palette.len());
            return Err(Error::new(ErrorKind::BufferTooShort { needed }, message).about(&self.name));
        }
        Ok(self.positions().iter().zip(self.influences()).map(|(&position, influences)| {
            let mut rows = [Vec4::ZERO; 3];
            for (joint, weight) in influences {
                for (row, &part) in rows.iter_mut().zip(&palette[joint as usize]) {
                    *row += Vec4::from(part) * weight;
                }
            }
            let point = Vec3::from(position).extend(1.0);
            rows.map(|row| row.dot(point))
        }))
    }

    /// The base colour as linear RGBA, which multiplies the texture and the vertex colours.
    pub fn base_color(&self) -> [f32; 4] {
        self.surface.base_color
    }

    /// The base colour texture, if the material has one.
    pub fn texture(&self) -> Option<&Texture> {
        self.surface.texture.as_ref()
    }

    /// How to interpret the mesh's alpha.
    pub fn alpha_mode(&self) -> AlphaMode {
        self.surface.alpha_mode
    }
}

impl Surface {
    pub fn lod_indices(&self, lod: usize) -> &[u32] {
        self.lods[..lod.min(self.lods.len())].last().unwrap_or(&self.indices)
    }

    pub fn influences_of(&self, vertex: usize) -> &[(u32, f32)] {
        let Some(&end) = self.influence_ends.get(vertex) else { return &[(0, 1.0)] };
        let start = vertex.checked_sub(1).map_or(0, |previous| self.influence_ends[previous]);
        &self.influences[start..end]
    }
}

impl fmt::Debug for Mesh {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mesh")
            .field("name", &self.name)
            .field("binding", &self.binding)
            .field("vertices", &self.positions().len())
            .finish_non_exhaustive()
    }
}

fn non_empty<T>(attribute: &[T]) -> Option<&[T]> {
    (!attribute.is_empty()).then_some(attribute)
}

/// The image on a [`Mesh`], as its file stores it. Decoding is left to the host.
///
/// ```
/// use cavalcade::{Loader, Wrap};
///
/// // One triangle, with an image beside it.
/// let file = br#"{
///     "asset": {"version": "2.0"}, "nodes": [{"mesh": 0}],
///     "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "material": 0}]}],
///     "accessors": [{"count": 3, "type": "VEC3", "componentType": 5126}, {"count": 3, "type": "VEC2", "componentType": 5126}],
///     "materials": [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}],
///     "textures": [{"source": 0}], "images": [{"uri": "tartan.png"}]
/// }"#;
/// # let png = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01".to_vec();
/// let asset = Loader::new().with_meshes(true).load_bytes("kilt.gltf", file, |_| Ok(png.clone()))?;
/// let texture = asset.armatures()[0].meshes()[0].texture().unwrap();
/// assert_eq!((texture.name(), texture.bytes()), ("tartan.png", &png[..]));
/// assert_eq!(texture.wrap(), [Wrap::Repeat; 2]);
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Texture {
    pub(crate) name: Arc<str>,
    pub(crate) bytes: Arc<[u8]>,
    pub(crate) wrap: [Wrap; 2],
}

/// How a [`Texture`] is sampled beyond its edge. The default is `Repeat`.
///
/// ```
/// use cavalcade::Wrap;
///
/// fn address_mode(wrap: Wrap) -> &'static str {
///     match wrap {
///         Wrap::Clamp => "clamp-to-edge",
///         Wrap::Mirror => "mirror-repeat",
///         _ => "repeat",
///     }
/// }
/// assert_eq!(address_mode(Wrap::default()), "repeat");
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Wrap {
    /// The image repeats.
    #[default]
    Repeat,
    /// The colour at the edge continues.
    Clamp,
    /// The image is reflected in the edge.
    Mirror,
}

impl Texture {
    /// The name of the image's file, or else the image's name in the asset.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The whole image file, usually a PNG or a JPEG. Its colours are sRGB.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The wrap modes for the horizontal (u) and vertical (v) coordinates.
    pub fn wrap(&self) -> [Wrap; 2] {
        self.wrap
    }
}

/// Hashing does not read the image, so a texture is a cheap key for a map of uploads.
impl Hash for Texture {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.name, self.bytes.len(), self.wrap).hash(state);
    }
}

impl fmt::Debug for Texture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Texture").field("name", &self.name).finish_non_exhaustive()
    }
}
