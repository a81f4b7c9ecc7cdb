//! One figure's poses in a series of frames.

use glam::{Affine3A, Quat, Vec4};

use crate::{Affine, Crowd, Instance, Result, Transform};

/// A number that changes by less than this fraction has only been rounded.
const ROUNDING: f32 = 2e-7;

/// The values of one property. While they are all the same, it keeps only the first.
#[derive(Clone, Debug, Default)]
pub(super) struct Track {
    pub width: usize,
    pub values: Vec<f32>,
}

impl Track {
    pub fn first(&self) -> &[f32] {
        &self.values[..self.width]
    }

    pub fn is_constant(&self) -> bool {
        self.values.len() == self.width
    }

    pub fn is_always(&self, value: &[f32]) -> bool {
        let is_same =
            |(a, b): (&f32, &f32)| (a - b).abs() <= ROUNDING * a.abs().max(b.abs()).max(0.01);
        self.is_constant() && self.values.iter().zip(value).all(is_same)
    }

    /// Adds a value after `count` others.
    fn push(&mut self, count: usize, value: &[f32]) {
        self.width = value.len();
        if count > 0 && self.is_constant() {
            if self.is_always(value) {
                return;
            }
            self.values = self.values.repeat(count);
        }
        self.values.extend(value);
    }
}

/// A node's translation, rotation and scale.
#[derive(Clone, Debug, Default)]
pub(super) struct NodeTracks(pub [Track; 3]);

impl NodeTracks {
    fn push(&mut self, count: usize, pose: Transform) {
        let [translation, rotation, scale] = &mut self.0;
        // Some readers interpolate the long way round between quaternions of opposite signs.
        let turn = Vec4::from(pose.rotation()).normalize_or(Vec4::W);
        let last = rotation.values.last_chunk().map_or(turn, |&it| Vec4::from_array(it));
        translation.push(count, &pose.translation());
        rotation.push(count, &(turn * turn.dot(last).signum()).to_array());
        scale.push(count, &pose.scale());
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Take {
    /// The frames that the figure is in. Each track has a value for each of them.
    pub frames: Vec<usize>,
    pub placement: NodeTracks,
    pub bones: Vec<NodeTracks>,
    pub morph_weights: Track,
}

impl Take {
    pub fn of(crowd: &Crowd, instance: Instance, upright: Affine) -> Result<Self> {
        let mut take = Self::default();
        take.add(0, crowd, instance, upright).map(|()| take)
    }

    /// `upright` turns the crowd's world to glTF's.
    pub fn add(
        &mut self,
        frame: usize,
        crowd: &Crowd,
        instance: Instance,
        upright: Affine,
    ) -> Result<()> {
        let character = crowd.character(instance)?;
        let mut pose = vec![Transform::IDENTITY; character.bones().len()];
        let mut weights = vec![0.0; character.morph_weight_count()];
        crowd.local_pose(instance, &mut pose)?;
        crowd.morph_weights(instance, &mut weights)?;

        let count = self.frames.len();
        self.placement.push(count, decomposed(upright * crowd.placement(instance)?));
        self.bones.resize_with(pose.len(), NodeTracks::default);
        self.bones.iter_mut().zip(pose).for_each(|(tracks, local)| tracks.push(count, local));
        self.morph_weights.push(count, &weights);
        self.frames.push(frame);
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        let tracks = self.bones.iter().chain([&self.placement]).flat_map(|it| &it.0);
        tracks.chain([&self.morph_weights]).map(|it| size_of_val(&it.values[..])).sum()
    }
}

/// A node cannot have shear, so that is left out.
fn decomposed(placement: Affine) -> Transform {
    let (matrix, moved) =
        (Affine3A::from(placement), Transform::from_translation(placement.translation()));
    if !matrix.matrix3.determinant().is_normal() {
        return moved.with_scale([0.0; 3]);
    }
    let (scale, rotation, _): (_, Quat, _) = matrix.to_scale_rotation_translation();
    moved.with_rotation(rotation.to_array()).with_scale(scale.into())
}
