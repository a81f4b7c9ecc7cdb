//! The way in: from a path or bytes to the importer for their format.

use std::collections::BTreeSet;
use std::io;
use std::path::{self, Path};

use super::budget::BYTE;
use super::context::Context;
use super::folder::Folder;
use super::format::{Content, identify};
use super::side_files::{Origin, SideFiles, read_file};
use super::{Asset, Format, Limits};
use crate::asset::armature::Provenance;
use crate::support::error::error;
use crate::{Armature, Axis, ErrorKind, Result};

/// Loads the first armature in a file of any [`Format`], with a default [`Loader`]. Whatever was
/// left out or assumed is in its [`warnings`](Armature::warnings).
///
/// ```
/// # #[cfg(feature = "gltf")] {
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("horse.gltf");
/// # std::fs::write(&path, r#"{"asset": {"version": "2.0"}, "nodes": [{"name": "Saddle"}]}"#).unwrap();
/// let horse = cavalcade::load(path)?;
/// assert_eq!(horse.bones()[0].name(), "Saddle");
/// # }
/// # Ok::<(), cavalcade::Error>(())
/// ```
///
/// # Errors
/// As for [`Loader::load`].
pub fn load(path: impl AsRef<Path>) -> Result<Armature> {
    Loader::new().load(path)?.into_armature(None)
}

/// Reads files of any [`Format`], which it tells by their content.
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
#[derive(Clone, Debug, Default)]
pub struct Loader {
    limits: Limits,
    bvh_positions: BvhPositions,
    bvh_end_sites: bool,
    meshes: bool,
    outside_files: bool,
}

/// What the position channels of a BVH joint mean. Exporters disagree, and files do not say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BvhPositions {
    /// `Add` if, in the first frame, the positions of the joints below the roots are nearer to
    /// zero than to their offsets. Otherwise `Replace`.
    #[default]
    Detect,
    /// They take the place of the joint's `OFFSET`, as Blender writes them.
    Replace,
    /// They are added to the joint's `OFFSET`, as MakeHuman writes them.
    Add,
}

impl Loader {
    /// A loader with the default [`Limits`], which keeps to each asset's own folder.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the limits, which apply to each load by itself.
    #[must_use]
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Also reads the [meshes](crate::Mesh) of glTF and FBX files, with their images. They come
    /// with the armature, and with the character that it bakes to.
    ///
    /// Bones and clips are the same either way. The palette may gain matrices, for rigid meshes.
    #[must_use]
    pub fn with_meshes(self, meshes: bool) -> Self {
        Self { meshes, ..self }
    }

    /// Makes a bone of each BVH End Site, named `PARENT (end)`. They come after all the joints.
    #[must_use]
    pub fn with_bvh_end_sites(self, bvh_end_sites: bool) -> Self {
        Self { bvh_end_sites, ..self }
    }

    /// Sets what BVH position channels mean.
    #[must_use]
    pub fn with_bvh_positions(self, bvh_positions: BvhPositions) -> Self {
        Self { bvh_positions, ..self }
    }

    /// Lets an asset name side files outside its own folder: by `..`, an absolute path or a
    /// symbolic link. URLs are then passed to a resolver, but never fetched by the loader itself.
    #[must_use]
    pub fn with_outside_files(self, outside_files: bool) -> Self {
        Self { outside_files, ..self }
    }

    /// Loads a file, with the side files that it needs: glTF buffers, linked OGRE skeletons and,
    /// [with meshes](Self::with_meshes), images. An image that is not at its path is sought by name in
    /// and below the file's folder. One that cannot be read is only a warning.
    ///
    /// # Errors
    /// If a file cannot be read, is damaged, is in no format that this build reads, is over the
    /// [`Limits`], or names a side file that is out of bounds. The error names the file, and the
    /// line where there is one.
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

    /// Loads a file from memory. `name` is for messages, and for an armature with none of its own.
    ///
    /// `resolver` gives the content of a side file from its path, which is relative to the
    /// asset's folder, percent-decoded and has forward slashes. It is not asked for a path that
    /// leaves that folder, unless [`with_outside_files`](Self::with_outside_files) allows it.
    ///
    /// # Errors
    /// As for [`load`](Self::load), or if `resolver` fails.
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
            armature.landmarks.files_up = space.up.or((format == Format::Cocos).then_some(Axis::Y));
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
                Err(error!(Unsupported, "{format} files need the `{feature}` feature of cavalcade"))
            }
        }
    }
}
