use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// The image on a [`Mesh`](crate::Mesh), as its file stores it. Decoding is left to the host.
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

/// What a [`Texture`] shows beyond its edge.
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
    /// The image again.
    #[default]
    Repeat,
    /// The colour at the edge.
    Clamp,
    /// The image reflected in the edge.
    Mirror,
}

impl Texture {
    /// The name of the image's file, or else its name in the asset.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The whole image file, usually a PNG or a JPEG. Its colours are sRGB.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// What lies beyond its edges, across and then down.
    pub fn wrap(&self) -> [Wrap; 2] {
        self.wrap
    }
}

/// It does not read the image, so a texture is a cheap key for a map of uploads.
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
