use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use glam::{Affine3A, Mat4};
use rayon::prelude::*;

use super::figure::Figure;
use super::model::Model;
use super::texels::Decoder;
use super::{Camera, Ground, Picture, paint, sticks};
use crate::support::cancel;
use crate::{Affine, Axis, Character, Frame, InstanceData, Poses, Result, Warning};

const MAX_WARNINGS: usize = 32;

/// Posed figures, which can be painted from any number of places.
///
/// A character is drawn with its visible [meshes](Character::meshes), or as its bones if it has
/// none. A stage keeps the decoded textures of every character that it has met.
///
/// ```
/// use cavalcade::draw::{Camera, Stage};
/// use cavalcade::{Affine, Armature, Bone, Crowd, Evaluator, Transform, View};
///
/// let top = Bone::new("top").with_parent(0).with_rest(Transform::from_translation([0.0, 2.0, 0.0]));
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
pub struct Stage {
    pub(super) figures: Vec<Figure>,
    models: HashMap<Character, Arc<Model>>,
    /// From the crowd's axes to the renderer's.
    upright: Affine3A,
    overdraw: usize,
    texture_bytes: usize,
    warnings: Vec<Warning>,
    /// Those of every character that it has met.
    source_files: Arc<Vec<PathBuf>>,
}

impl Default for Stage {
    fn default() -> Self {
        Self {
            figures: Vec::new(),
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
    /// What [`with_overdraw`](Self::with_overdraw) is unless it is set. It suits one figure.
    pub const DEFAULT_OVERDRAW: usize = 50;

    /// An empty stage.
    pub fn new() -> Self {
        Self::default()
    }

    /// Turns the figures that are [set](Self::set) from now on so that this axis of theirs is +Y,
    /// which is up for cameras and the ground.
    #[must_use]
    pub fn with_up(self, up: Axis) -> Self {
        Self { upright: up.turn_to(Axis::Y).into(), ..self }
    }

    /// That turn, to take a camera's eye and direction from the figures' axes.
    pub fn upright(&self) -> Affine {
        self.upright.into()
    }

    /// Sets how many times over the triangles and their shadows may cover a picture, before it is
    /// refused as too slow to paint. The default is 50. A picture under 800 by 450 is allowed as
    /// much as that size.
    #[must_use]
    pub fn with_overdraw(self, overdraw: usize) -> Self {
        Self { overdraw, ..self }
    }

    /// Sets the memory that one character's textures may take once decoded, besides 128 bytes for
    /// each byte of their files. The default is 256 MiB.
    #[must_use]
    pub fn with_texture_bytes(self, texture_bytes: usize) -> Self {
        Self { texture_bytes, ..self }
    }

    /// Puts everyone in `frames` on the stage, posed and placed, instead of those who were there.
    ///
    /// # Errors
    /// If a character's textures need [too much memory](Self::with_texture_bytes), or as for
    /// [`Frame::write_instances`].
    pub fn set(&mut self, frames: &[Frame<'_>]) -> Result<()> {
        let mut figures = Vec::new();
        for frame in frames {
            figures.append(&mut self.figures_in(frame)?);
        }
        self.figures = figures;
        Ok(())
    }

    /// Paints the figures. With no ground they stand against the sky, and cast no shadows.
    ///
    /// # Errors
    /// If the triangles cover the picture [too many times](Self::with_overdraw).
    pub fn paint(&self, camera: &Camera, ground: Option<&Ground>) -> Result<Picture> {
        let pixels = paint::paint(&self.figures, camera, ground, self.overdraw)?;
        Ok(Picture { size: camera.size, pixels, source_files: self.source_files.clone() })
    }

    /// The textures that could not be decoded. Their meshes are drawn without them.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    fn figures_in(&mut self, frame: &Frame) -> Result<Vec<Figure>> {
        let mut placements = vec![InstanceData::default(); frame.instance_count()];
        frame.write_instances(&mut placements)?;
        let mut actors = Vec::with_capacity(placements.len());
        for (instance, range) in frame.palette_ranges() {
            cancel::checkpoint()?;
            actors.push((instance, range, self.model(frame.crowd().character(instance)?)?));
        }

        let (mut palettes, mut poses) = (Vec::<[[f32; 4]; 4]>::new(), Poses::new());
        if actors.iter().any(|(.., model)| model.pieces.is_none()) {
            palettes.resize(frame.output_len(), Default::default());
            frame.write_palettes(&mut palettes)?;
        }
        if actors.iter().any(|(.., model)| model.pieces.is_some()) {
            frame.write_poses(&mut poses);
        }
        // Only shared palettes leave out their placements, and then both lists are in one order.
        let figures =
            actors.into_par_iter().zip(placements).map(|((instance, range, model), data)| {
                let palette = match &model.pieces {
                    None => {
                        let placed = self.upright * Affine3A::from(data.placement());
                        let matrices = palettes[range].iter().map(Mat4::from_cols_array_2d);
                        matrices.map(|matrix| placed * Affine3A::from_mat4(matrix)).collect()
                    }
                    Some(pieces) => {
                        let bones =
                            poses.bones(instance)?.map(|bone| self.upright * Affine3A::from(bone));
                        sticks::palette(pieces, &Vec::from_iter(bones))
                    }
                };
                Ok(Figure::new(model, palette))
            });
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
