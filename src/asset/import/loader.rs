//! The way in: from a path or bytes to the importer for their format.

use std::collections::BTreeSet;
use std::io;
use std::path::{self, Path};

use super::budget::BYTE;
use super::context::Context;
use super::folder::Folder;
use super::format::{Content, identify};
use super::side_files::{Origin, SideFiles, read_file};
use super::{Asset, BvhPositions, Format, Limits};
use crate::asset::armature::Provenance;
use crate::support::error::error;
use crate::{Armature, Axis, ErrorKind, Result};

/// Loads the first armature in a file of any [`Format`], with a default [`Loader`], which reads no
/// meshes. [`Armature::warnings`] lists whatever the loader left out or assumed.
///
/// ```
/// # #[cfg(feature = "gltf")] {
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("horse.gltf");
/// # let json = r#"{"asset": {"version": "2.0"}, "nodes": [{"name": "Saddle"}]}"#;
/// # std::fs::write(&path, json).unwrap();
/// let horse = cavalcade::load(path)?;
/// assert_eq!(horse.bones()[0].name(), "Saddle");
/// # }
/// # Ok::<(), cavalcade::Error>(())
/// ```
///
/// # Errors
/// - `Io` if the file or a side file that it needs cannot be read.
/// - `Unsupported` if this build does not read the format, or a feature that the file requires.
/// - `Malformed`, `InvalidHierarchy`, `InvalidKeys` or `UnknownName` if the content is invalid, as
///   [`Loader::load`] details.
/// - `Forbidden` if a side file that is needed is a URL, or is outside the file's folder.
/// - `LimitExceeded` if the file exceeds the default [`Limits`].
/// - `Cancelled` if a [`CancelToken`](crate::CancelToken) stops the call.
#[doc(alias = "import")]
pub fn load(path: impl AsRef<Path>) -> Result<Armature> {
    Loader::new().load(path)?.into_armature(None)
}

/// Imports files of any [`Format`]. The format is detected from the content, and not from the
/// file's extension.
///
/// ```
/// # #[cfg(feature = "gltf")] {
/// use cavalcade::{Format, Loader};
///
/// let file = br#"{"asset": {"version": "2.0"}, "nodes": [{"name": "hips"}]}"#;
/// let asset = Loader::new().load_bytes("hero.gltf", file, |name| std::fs::read(name))?;
/// assert_eq!(asset.format(), Format::Gltf);
/// for warning in asset.warnings() {
///     eprintln!("warning: {warning}");
/// }
/// assert_eq!(asset.into_armature(None)?.bone_index("hips")?, 0);
/// # }
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[doc(alias = "importer")]
#[derive(Clone, Debug, Default)]
pub struct Loader {
    limits: Limits,
    bvh_positions: BvhPositions,
    bvh_end_sites: bool,
    meshes: bool,
    outside_files: bool,
}

impl Loader {
    /// Creates a loader with the default [`Limits`]. It reads no meshes, and no side files outside
    /// an asset's own folder.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the limits. They apply to each load separately.
    #[must_use]
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Sets whether to read the [meshes](crate::Mesh) of glTF and FBX files, with their images. The
    /// default is `false`. Meshes are kept in the armature, and in the character that is baked from
    /// it.
    ///
    /// Bones and clips are the same either way. With meshes, the skinning palette may gain matrices
    /// for rigid meshes.
    #[must_use]
    pub fn with_meshes(self, meshes: bool) -> Self {
        Self { meshes, ..self }
    }

    /// Sets whether each BVH End Site becomes a bone, named `PARENT (end)` after its parent. These
    /// bones come after all the joints. The default is `false`.
    #[must_use]
    pub fn with_bvh_end_sites(self, bvh_end_sites: bool) -> Self {
        Self { bvh_end_sites, ..self }
    }

    /// Sets how BVH position channels are interpreted. The default is [`BvhPositions::Detect`].
    #[must_use]
    pub fn with_bvh_positions(self, bvh_positions: BvhPositions) -> Self {
        Self { bvh_positions, ..self }
    }

    /// Sets whether an asset may refer to side files outside its own folder, through `..`, an
    /// absolute path or a symbolic link. The default is `false`.
    ///
    /// If this is allowed, URLs are passed to the resolver of [`load_bytes`](Self::load_bytes). The
    /// loader itself never fetches a URL.
    #[must_use]
    pub fn with_outside_files(self, outside_files: bool) -> Self {
        Self { outside_files, ..self }
    }

    /// Loads a file, and the side files that it needs: glTF buffers, linked OGRE skeletons and,
    /// [with meshes](Self::with_meshes), images.
    ///
    /// If an image is not at its stated path, the loader searches for its name in the file's
    /// folder, to a depth of 4 levels. An image that cannot be read gives a warning and not an
    /// error.
    ///
    /// # Errors
    /// - `Io` if the file or a side file that it needs cannot be read.
    /// - `Unsupported` if this build does not read the format, or a feature that the file requires.
    /// - `Malformed` if the file is truncated or breaks its format's rules.
    /// - `InvalidHierarchy` if there are no bones, they do not form a valid hierarchy, or the file
    ///   refers to a bone that does not exist.
    /// - `InvalidKeys` if keys or transforms are not finite, are out of order, or do not match in
    ///   number.
    /// - `UnknownName` if an OGRE animation is based on one that does not exist.
    /// - `Forbidden` if a side file that is needed is a URL, or is outside the file's folder
    ///   without [`with_outside_files`](Self::with_outside_files).
    /// - `LimitExceeded` if the file exceeds the [`Limits`].
    /// - `Cancelled` if a [`CancelToken`](crate::CancelToken) stops the call.
    ///
    /// The error names the file, and the line if that is known.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Asset> {
        let path = path.as_ref();
        let name = path.to_string_lossy();
        // A later change of the working folder must not change which files are its sources.
        let absolute = path::absolute(path).unwrap_or_else(|_| path.into());
        let folder = Folder::new(absolute.parent().unwrap_or(&absolute).into());
        let mut context = self.context(&name, Origin::Folder(folder));
        context.side_files.named.insert(absolute);
        let bytes = read_file(path, &context.budget.bytes);
        bytes.and_then(|bytes| self.import(&bytes, context)).map_err(|e| e.in_file(name))
    }

    /// Loads a file from memory. `name` appears in messages, and names the armature if the format
    /// does not.
    ///
    /// `resolver` is called with the path of each side file, and returns its content. The path is
    /// relative to the asset's folder, is percent-decoded, and has forward slashes. The resolver is
    /// not called for a path that leaves that folder, unless
    /// [`with_outside_files`](Self::with_outside_files) allows it.
    ///
    /// # Errors
    /// - `Io` if `resolver` fails for a side file other than an image.
    /// - `Unsupported` if this build does not read the format, or a feature that the file requires.
    /// - `Malformed`, `InvalidHierarchy`, `InvalidKeys` or `UnknownName` if the content is invalid,
    ///   as [`load`](Self::load) details.
    /// - `Forbidden` if a side file that is needed is a URL or is outside the asset's folder, and
    ///   that is not allowed.
    /// - `LimitExceeded` if the file exceeds the [`Limits`].
    /// - `Cancelled` if a [`CancelToken`](crate::CancelToken) stops the call.
    pub fn load_bytes(
        &self,
        name: &str,
        bytes: &[u8],
        mut resolver: impl FnMut(&str) -> io::Result<Vec<u8>>,
    ) -> Result<Asset> {
        let context = self.context(name, Origin::Resolver(&mut resolver));
        self.import(bytes, context).map_err(|e| e.in_file(name))
    }

    fn context<'a>(&self, path: &str, origin: Origin<'a>) -> Context<'a> {
        let side_files =
            SideFiles { origin, allow_outside: self.outside_files, named: BTreeSet::new() };
        Context::new(path, &self.limits, side_files)
    }

    fn import(&self, bytes: &[u8], mut context: Context) -> Result<Asset> {
        context.budget.admit_file(bytes, BYTE)?;
        let (format, content) = identify(bytes, &mut context)?;
        let armatures = self.armatures(format, &content, &mut context);
        let mut armatures = armatures.map_err(|error| match context.guessed_encoding {
            // The second byte of a misread letter can be a brace or a backslash.
            Some(encoding) if error.kind() == ErrorKind::Malformed => {
                error.about(format_args!("read as {encoding}, since it is not valid UTF-8"))
            }
            _ => error,
        })?;
        let Context { name, space, warnings, side_files, budget, .. } = context;
        let provenance =
            Provenance { files: side_files.named.into_iter().collect(), warnings: warnings.into() };
        for armature in &mut armatures {
            armature.work = budget.work;
            // A flat armature stands in the plane of x and y, wherever its bones are.
            armature.landmarks.file_up = space.up.or((format == Format::Cocos).then_some(Axis::Y));
            armature.provenance = provenance.clone();
        }
        Ok(Asset { name, format, armatures, space })
    }

    #[allow(unreachable_patterns, unused_variables, reason = "it depends on the features")]
    fn armatures(
        &self,
        format: Format,
        content: &Content,
        context: &mut Context,
    ) -> Result<Vec<Armature>> {
        match (format, content) {
            #[cfg(feature = "gltf")]
            (Format::Gltf, _) => Ok(vec![super::gltf::import(content, self.meshes, context)?]),
            #[cfg(feature = "fbx")]
            (Format::Fbx, _) => Ok(vec![super::fbx::import(content, self.meshes, context)?]),
            #[cfg(feature = "bvh")]
            (Format::Bvh, Content::Text(text)) => {
                Ok(vec![super::bvh::import(text, self.bvh_positions, self.bvh_end_sites, context)?])
            }
            #[cfg(feature = "ogre")]
            (Format::Ogre, _) => Ok(vec![super::ogre::import(content, context)?]),
            #[cfg(feature = "cocos")]
            (Format::Cocos, Content::Text(text)) => super::cocos::import(text, context),
            _ => {
                let feature = format.to_string().to_lowercase();
                Err(
                    error!(Unsupported => BakeElsewhere, "{format} files need the `{feature}` feature of cavalcade"),
                )
            }
        }
    }
}
