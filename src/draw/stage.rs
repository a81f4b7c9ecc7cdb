use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use glam::{Affine3A, Mat4, Vec3};
use rayon::prelude::*;

use super::figure::Figure;
use super::model::{Model, Part};
use super::texels::Decoder;
use super::{Camera, Ground, Picture, paint, sticks};
use crate::support::cancel;
use crate::support::error::ensure;
use crate::support::math::srgb_to_linear;
use crate::{
    Affine, Axis, Character, Frame, Frustum, Instance, InstanceData, Poses, Result, Warning,
};

const MAX_WARNINGS: usize = 32;

/// A set of posed figures, which can be rendered from any number of cameras.
///
/// A character is drawn with its visible [meshes](Character::meshes), or as a stick figure of its
/// bones if it has none. A stage caches the decoded textures of every character that has been on
/// it.
///
/// ```
/// use cavalcade::draw::{Camera, Stage};
/// use cavalcade::{Affine, Armature, Bone, Crowd, Evaluator, Transform, View};
///
/// let rest = Transform::from_translation([0.0, 2.0, 0.0]);
/// let top = Bone::new("top").with_parent(0).with_rest(rest);
/// let mut crowd = Crowd::new();
/// crowd.spawn(&Armature::new("post", [Bone::new("foot"), top])?.bake()?, Affine::IDENTITY)?;
///
/// let camera = Camera::new([0.0, 1.0, 5.0], [0.0, 0.0, -1.0], 0.6, [64, 64])?;
/// let mut stage = Stage::new();
/// let sky = stage.paint(&camera, None)?;
/// stage.set(&[Evaluator::new().plan(&crowd, View::all())?])?;
/// assert_ne!(stage.paint(&camera, None)?, sky);
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[doc(alias("scene", "renderer"))]
pub struct Stage {
    pub(super) figures: Vec<Figure>,
    /// For each figure, the number of its frame and its instance.
    pub(super) owners: Vec<(usize, Instance)>,
    models: HashMap<Character, Arc<Model>>,
    /// From the crowd's axes to the renderer's.
    upright: Affine3A,
    pub(super) overdraw: usize,
    texture_bytes: usize,
    warnings: Vec<Warning>,
    /// The source files of every character that has been on the stage.
    source_files: Arc<Vec<PathBuf>>,
}

impl Default for Stage {
    fn default() -> Self {
        Self {
            figures: Vec::new(),
            owners: Vec::new(),
            models: HashMap::new(),
            upright: Affine3A::IDENTITY,
            overdraw: Self::DEFAULT_OVERDRAW,
            texture_bytes: 256 << 20,
            warnings: Vec::new(),
            source_files: Arc::default(),
        }
    }
}

impl Stage {
    /// The default limit of [`with_overdraw`](Self::with_overdraw), which suits one figure.
    pub const DEFAULT_OVERDRAW: usize = 50;

    /// Creates an empty stage with +Y up.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets which axis is up for the figures that are [set](Self::set) from now on. The stage
    /// rotates them so that this axis becomes +Y, which is up for cameras and the ground. The
    /// default is +Y.
    #[must_use]
    pub fn with_up(self, up: Axis) -> Self {
        Self { upright: up.turn_to(Axis::Y).into(), ..self }
    }

    /// The rotation that [`with_up`](Self::with_up) chose. Use it to convert a camera's position
    /// and direction from the figures' axes to the stage's.
    pub fn upright(&self) -> Affine {
        self.upright.into()
    }

    /// What `camera` sees, in the figures' own axes. A [view](crate::View::camera) with this frustum
    /// leaves out the figures that neither show nor throw their shadows into the picture.
    ///
    /// # Errors
    /// As for [`Camera::frustum`].
    pub fn frustum(&self, camera: &Camera) -> Result<Frustum> {
        camera.frustum_after(self.upright)
    }

    /// Sets how many times over the triangles and their shadows may cover a picture before
    /// [`paint`](Self::paint) refuses it as too slow. The default is 50. A picture with fewer
    /// pixels than 800 by 450 gets the allowance of that size.
    #[must_use]
    pub fn with_overdraw(self, overdraw: usize) -> Self {
        Self { overdraw, ..self }
    }

    /// Sets how many bytes one character's decoded textures may take, in addition to 128 bytes for
    /// each byte of their image files. The default is 256 MiB.
    #[must_use]
    pub fn with_texture_bytes(self, texture_bytes: usize) -> Self {
        Self { texture_bytes, ..self }
    }

    /// Replaces the figures on the stage with every instance in `frames`, posed and placed. Each
    /// is drawn with the meshes of its LOD, at its morph weights.
    ///
    /// # Errors
    /// - `LimitExceeded` if a character's textures need [too much
    ///   memory](Self::with_texture_bytes), or a frame's palettes have 2³² matrices or more.
    /// - `Cancelled` if a [`CancelToken`](crate::CancelToken) stops the call.
    pub fn set(&mut self, frames: &[Frame<'_>]) -> Result<()> {
        let mut figures = Vec::new();
        for frame in frames {
            figures.append(&mut self.figures_in(frame)?);
        }
        self.figures = figures;
        let owners = frames
            .iter()
            .enumerate()
            .flat_map(|(number, it)| it.instances().map(move |own| (number, own)));
        self.owners = owners.collect();
        Ok(())
    }

    /// Colours the figures of one of the frames that were last [set](Self::set), by its index among
    /// them. The colours last until the stage is set again.
    ///
    /// `color` is asked about each instance and the [name](crate::Mesh::name) of each of its meshes,
    /// which is empty for a stick figure. It gives sRGB red, green and blue, as a colour map does, and
    /// then how much of the mesh's own colour they replace. So `[0.0; 4]` leaves a mesh as it is.
    ///
    /// ```
    /// use cavalcade::draw::Stage;
    /// use cavalcade::{Affine, Crowd, Evaluator, Loader, View};
    ///
    /// let asset = Loader::new().with_meshes(true).load("data/pedestrian.glb")?;
    /// let mut crowd = Crowd::new();
    /// crowd.spawn_bulk(&asset.into_armature(None)?.bake()?, &[Affine::IDENTITY; 2])?;
    ///
    /// let teams = [[0.8, 0.1, 0.1, 1.0], [0.1, 0.3, 0.8, 1.0]];
    /// let mut stage = Stage::new();
    /// stage.set(&[Evaluator::new().plan(&crowd, View::all())?])?;
    /// stage.recolor(0, |player, mesh| if mesh == "Shirt" { teams[player.index()] } else { [0.0; 4] })?;
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// `InvalidArgument` if a number is not from 0 to 1. No colour then changes.
    #[doc(alias("tint", "colour", "color"))]
    pub fn recolor(
        &mut self,
        frame: usize,
        mut color: impl FnMut(Instance, &str) -> [f32; 4],
    ) -> Result<()> {
        let mut linear = |instance: Instance, part: &Part| {
            let given @ [red, green, blue, amount] = color(instance, part.mesh.name());
            ensure!(
                given.iter().all(|it| (0.0..=1.0).contains(it)),
                InvalidArgument,
                "the colour of {instance:?} is {given:?}; each number must be from 0 to 1"
            );
            Ok(Vec3::from([red, green, blue].map(srgb_to_linear)).extend(amount))
        };
        let own = self.figures.iter_mut().zip(&self.owners).filter(|(_, owner)| owner.0 == frame);
        let changes = own.map(|(figure, &(_, instance))| {
            let colors = figure.model.parts.iter().map(|part| linear(instance, part));
            Ok((colors.collect::<Result<_>>()?, figure))
        });
        for (colors, figure) in changes.collect::<Result<Vec<_>>>()? {
            figure.colors = colors;
        }
        Ok(())
    }

    /// Renders the figures. With no ground, they are drawn against the sky and cast no shadows.
    ///
    /// # Errors
    /// - `LimitExceeded` if the triangles exceed the [overdraw limit](Self::with_overdraw).
    /// - `Cancelled` if a [`CancelToken`](crate::CancelToken) stops the call.
    #[doc(alias = "render")]
    pub fn paint(&self, camera: &Camera, ground: Option<&Ground>) -> Result<Picture> {
        let pixels = paint::paint(&self.figures, camera, ground, self.overdraw)?;
        Ok(Picture { size: camera.size, pixels, source_files: self.source_files.clone() })
    }

    /// A warning for each texture that could not be decoded, up to 32. The meshes that use those
    /// textures are drawn without them.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    fn figures_in(&mut self, frame: &Frame) -> Result<Vec<Figure>> {
        let mut placements = vec![InstanceData::default(); frame.instance_count()];
        frame.write_instances(&mut placements)?;
        let mut instances = Vec::with_capacity(placements.len());
        let mut weights = vec![0.0; frame.morph_weight_count()];
        frame.write_morph_weights(&mut weights)?;
        let mut each = frame.instances();
        for batch in frame.batches() {
            cancel::checkpoint()?;
            let model = self.model(batch.character())?;
            let (count, weights) = (batch.instances().len(), &weights[batch.morph_weights()]);
            let weights_of = |member: usize| {
                &weights[member * (weights.len() / count)..][..weights.len() / count]
            };
            let members = each.by_ref().take(count).enumerate();
            instances.extend(
                members.map(|(member, it)| (it, batch.lod(), weights_of(member), model.clone())),
            );
        }

        let mut palettes = Vec::<[[f32; 4]; 4]>::new();
        let mut poses = Poses::new();
        if instances.iter().any(|(.., model)| model.pieces.is_none()) {
            palettes.resize(frame.output_len(), Default::default());
            frame.write_palettes(&mut palettes)?;
        }
        if instances.iter().any(|(.., model)| model.pieces.is_some()) {
            frame.write_poses(&mut poses);
        }
        let figures = instances.into_par_iter().zip(placements).map(
            |((instance, lod, weights, model), data)| {
                let palette = match &model.pieces {
                    None => {
                        let placed = self.upright * Affine3A::from(data.placement());
                        let palette = &palettes[data.palette_start()..][..model.joint_bounds.len()];
                        let matrices = palette.iter().map(Mat4::from_cols_array_2d);
                        matrices.map(|matrix| placed * Affine3A::from_mat4(matrix)).collect()
                    }
                    Some(pieces) => {
                        let bones =
                            poses.bones(instance)?.map(|bone| self.upright * Affine3A::from(bone));
                        sticks::palette(pieces, &Vec::from_iter(bones))
                    }
                };
                Ok(Figure::new(model, lod, palette, weights))
            },
        );
        figures.collect()
    }

    fn model(&mut self, character: &Character) -> Result<Arc<Model>> {
        if let Some(model) = self.models.get(character) {
            return Ok(model.clone());
        }
        let mut decoder = Decoder::new(character.name(), self.texture_bytes);
        let model = Model::of_meshes(character, &mut decoder)?
            .unwrap_or_else(|| Model::of_bones(character));
        let room = MAX_WARNINGS - self.warnings.len();
        self.warnings.extend(decoder.warnings.into_iter().take(room));
        Arc::make_mut(&mut self.source_files).extend_from_slice(character.source_files());
        Ok(self.models.entry(character.clone()).or_insert(Arc::new(model)).clone())
    }
}

impl fmt::Debug for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stage").field("figures", &self.figures.len()).finish_non_exhaustive()
    }
}
