//! A character's hit shapes.
//!
//! Those that are fitted follow from the rest of a character, so they are neither saved nor part of
//! its fingerprint. Only the host's corrections are.

mod fit_bones;
mod fit_meshes;

use std::collections::BTreeMap;

use glam::{DAffine3, DVec3};

use super::{Baked, figure_length, rest_matrices};
use crate::support::error::ensure;
use crate::support::math::{Invert, all_finite, to_dvec3};
use crate::{BoneId, Character, Result};

/// As for a bone's translation, this leaves `f32` room for a placement.
const MAX_MAGNITUDE: f32 = 1e18;

/// A hit shape: all points within a radius of a line segment.
///
/// ```
/// use cavalcade::{BakeOptions, Capsule};
///
/// let helmet = Capsule::new([0.0, 0.1, 0.0], [0.0, 0.2, 0.0], 0.14);
/// let options = BakeOptions::new().with_capsules("Head", [helmet]);
/// let knight = cavalcade::load("data/rider.glb")?.bake_with(&options)?;
/// assert!(knight.capsules().any(|it| it == (knight.bone("Head").unwrap(), helmet)));
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[doc(alias("hit box", "collider", "physics asset"))]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Capsule {
    ends: [[f32; 3]; 2],
    radius: f32,
}

impl Capsule {
    /// A capsule about the segment from `start` to `end`. With both the same, it is a sphere.
    pub fn new(start: [f32; 3], end: [f32; 3], radius: f32) -> Self {
        Self { ends: [start, end], radius }
    }

    /// The two ends of its segment, which are the centres of its caps.
    pub fn ends(&self) -> [[f32; 3]; 2] {
        self.ends
    }

    /// The radius.
    pub fn radius(&self) -> f32 {
        self.radius
    }

    pub(crate) fn narrow(ends: [DVec3; 2], radius: f64) -> Self {
        Self { ends: ends.map(|it| it.as_vec3().into()), radius: radius as f32 }
    }

    pub(crate) fn check(&self) -> Result<()> {
        let numbers = self.ends.as_flattened();
        let is_small = numbers.iter().chain([&self.radius]).all(|it| it.abs() < MAX_MAGNITUDE);
        ensure!(
            all_finite(numbers) && is_small && self.radius > 0.0,
            InvalidArgument,
            "{self:?} needs a radius above 0, and numbers below {MAX_MAGNITUDE:e}"
        );
        Ok(())
    }
}

/// The capsules that the host gave for some bones, in place of those that would be fitted.
pub(crate) type GivenCapsules = BTreeMap<u32, Vec<Capsule>>;

/// All of a character's capsules, arranged for posing.
pub(crate) struct HitShapes {
    /// In the order of `steps`, each in its bone's true space.
    pub capsules: Vec<(u32, Capsule)>,
    /// Their ends in the space of the aligned bone.
    pub aligned_ends: Vec<[DVec3; 2]>,
    /// Each bone that has a capsule at it or below it, depth first.
    pub steps: Vec<ShapeStep>,
    /// How far a capsule can get from the nearest bone.
    pub margin: f64,
}

pub(crate) struct ShapeStep {
    pub bone: u32,
    /// The step of its parent.
    pub parent: Option<u32>,
    pub depth: usize,
    pub capsules: usize,
    /// In the space of the aligned bone.
    pub true_axes: [[f32; 3]; 3],
}

/// A character in its rest pose, in model space.
struct AtRest<'a> {
    character: &'a Baked,
    bones: Vec<DAffine3>,
    is_stray: Vec<bool>,
    length: f64,
}

/// A capsule in model space, and its bone.
type Fitted = (usize, [DVec3; 2], f64);

impl Character {
    /// Its hit shapes, each in the space of its bone, parents first. [Rays](crate::RayCaster) hit
    /// these, and [`Crowd::capsules`](crate::Crowd::capsules) poses them.
    ///
    /// They are fitted to the visible meshes, or to the bones if the character was baked with none. A
    /// small part, such as a finger, is in the capsule of the bone above it, and a flat one gets up to
    /// three side by side. [`BakeOptions::with_capsules`](crate::BakeOptions::with_capsules) corrects them.
    pub fn capsules(&self) -> impl ExactSizeIterator<Item = (BoneId, Capsule)> {
        self.0.hit_shapes().capsules.iter().map(|&(bone, it)| (self.0.bone_id(bone), it))
    }
}

impl Baked {
    #[inline]
    pub fn hit_shapes(&self) -> &HitShapes {
        self.hit_shapes.get_or_init(|| HitShapes::new(self, self.capsules_by_bone()))
    }

    fn capsules_by_bone(&self) -> Vec<Vec<Capsule>> {
        let (bones, is_stray) = (rest_matrices(&self.bones, &self.parents_first), self.strays());
        let length = figure_length(&bones, &is_stray, 0.0);
        let rest = AtRest { character: self, bones, is_stray, length };
        let fitted = match self.meshes.iter().any(|it| it.is_visible()) {
            true => fit_meshes::fit(&rest),
            false => fit_bones::fit(&rest),
        };
        let mut by_bone = vec![Vec::new(); self.bones.len()];
        for (bone, ends, radius) in fitted {
            let (into_bone, axes) = (rest.bones[bone].inverse_or_nan(), rest.bones[bone].matrix3);
            let scale = (0..3).map(|axis| axes.col(axis).length()).fold(0.0, f64::max);
            let capsule =
                Capsule::narrow(ends.map(|it| into_bone.transform_point3(it)), radius / scale);
            by_bone[bone].extend(capsule.check().is_ok().then_some(capsule));
        }
        for (&bone, given) in &self.given_capsules {
            by_bone[bone as usize].clone_from(given);
        }
        by_bone
    }
}

impl HitShapes {
    fn new(character: &Baked, by_bone: Vec<Vec<Capsule>>) -> Self {
        let Baked { bones, parents_first, channels, extent, .. } = character;
        let mut is_above_one = vec![false; bones.len()];
        // Bounds hold every bone, so a capsule's end need only be near one that it moves with.
        let mut joints = vec![vec![DVec3::ZERO]; bones.len()];
        for &bone in parents_first.iter().rev() {
            if let Some(parent) = bones[bone].parent {
                is_above_one[parent] |= is_above_one[bone] || !by_bone[bone].is_empty();
                if !channels.is_keyed(channels.of_bone[bone].translation) {
                    joints[parent].push(to_dvec3(bones[bone].rest.translation()));
                }
            }
        }

        let (capsules, aligned_ends, steps) = Default::default();
        let mut shapes = Self { capsules, aligned_ends, steps, margin: 0.0 };
        let mut step_of = vec![0; bones.len()];
        for &bone in parents_first.iter().filter(|&&it| is_above_one[it] || !by_bone[it].is_empty())
        {
            step_of[bone] = shapes.steps.len() as u32;
            let parent = bones[bone].parent.map(|parent| step_of[parent]);
            let capsules = by_bone[bone].len();
            let to_aligned = channels.alignments[bone].own.conjugate();
            let true_axes = DVec3::AXES.map(|axis| (to_aligned * axis).as_vec3().into());
            shapes.steps.push(ShapeStep {
                bone: bone as u32,
                parent,
                depth: parent.map_or(0, |it| shapes.steps[it as usize].depth + 1),
                capsules,
                true_axes,
            });
            for &capsule in &by_bone[bone] {
                let ends = capsule.ends.map(to_dvec3);
                let gap =
                    |end| joints[bone].iter().map(|it| it.distance(end)).fold(f64::MAX, f64::min);
                let reach = gap(ends[0]).max(gap(ends[1])) + f64::from(capsule.radius);
                shapes.margin = shapes.margin.max(reach * extent.scale_at(Some(bone)));
                shapes.capsules.push((bone as u32, capsule));
                shapes.aligned_ends.push(ends.map(|it| to_aligned * it));
            }
        }
        shapes
    }
}
