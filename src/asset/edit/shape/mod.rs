//! Giving an armature other proportions.
//!
//! No bone is scaled, because an uneven scale shears the bone's children. Each bone gets a linear
//! map of its own space instead, which is applied once to its children's offsets and to the
//! vertices that it moves.

mod body;
mod clips;
mod factors;
mod footing;
mod footprints;
mod limb;
mod meshes;
mod pose;
mod proportions;
mod series;

use std::sync::Arc;

use body::Body;
use clips::ClipFitter;
pub use factors::BodyShape;
use proportions::Proportions;

use crate::asset::analysis::{ClipAnalysis, POSED_BONE};
use crate::support::error::ensure;
use crate::support::math::eased;
use crate::{Armature, Mesh, Result};

impl Armature {
    /// Changes the body's proportions, and fits its skeleton, meshes and clips to them.
    ///
    /// Feet keep their height above the floor, and strides and root motion grow with the legs. So
    /// loops and gaits can be made before or after this edit. Bones and clips keep their names and
    /// indices, and clips keep their markers, foot contacts and sync groups. The factors are
    /// relative to the body as it is now, so two calls multiply.
    ///
    /// [`adopt_clips`](Self::adopt_clips) fits nothing, so call it before this edit. Afterwards, use
    /// [`retarget`](Self::retarget).
    ///
    /// ```
    /// use cavalcade::BodyShape;
    ///
    /// let mut person = cavalcade::load("data/rider.glb")?;
    /// person.reshape(&BodyShape::new().legs(1.1))?;
    /// let speed = person.make_loop("Walk")?.travel().speed();
    /// assert!((speed - 1.4 * 1.1).abs() < 0.01);
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// - `InvalidArgument` if a factor is not positive and finite, or makes the body too large for
    ///   an `f32`.
    /// - `UnknownName` if the shape names a bone that does not exist.
    /// - `Unsupported` if the shape changes a part that is not found in the rig, such as a horse's
    ///   arms.
    /// - `InvalidHierarchy` if the rig's limbs hang from each other in a cycle.
    /// - `LimitExceeded` if the edit needs more work than the loader's limit has left.
    /// - `Cancelled` if a [`CancelToken`](crate::CancelToken) stops the call.
    #[doc(alias("proportions", "resize", "scale"))]
    pub fn reshape(&mut self, shape: &BodyShape) -> Result<()> {
        shape.check(self)?;
        if !shape.is_identity() {
            *self = self.reshaped(shape)?;
        }
        Ok(())
    }

    /// Makes a different person from each seed: a copy with the shape of [`BodyShape::random`].
    ///
    /// Each copy has its seed after its name, as in `"Pedestrian 7"`, so that a saved crowd can tell
    /// them apart.
    ///
    /// ```
    /// let people = cavalcade::load("data/pedestrian.glb")?.variations(0..3)?;
    /// assert_ne!(people[0].bones(), people[1].bones());
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`reshape`](Self::reshape). It is `Unsupported` if the rig is not a humanoid.
    pub fn variations(&self, seeds: impl IntoIterator<Item = u64>) -> Result<Vec<Self>> {
        let person = |seed| {
            let shaped = self.reshaped(&BodyShape::random(seed))?;
            Ok(Self { name: format!("{} {seed}", self.name), ..shaped })
        };
        seeds.into_iter().map(person).collect()
    }

    fn reshaped(&self, shape: &BodyShape) -> Result<Self> {
        let analysis = &ClipAnalysis::of(self);
        analysis.spend(self.bones.len(), POSED_BONE)?;
        let body = Body::of(analysis)?;
        let proportions = Proportions::new(self, &body, shape)?;
        let fitter = ClipFitter::new(self, &body, &proportions);

        let mut shaped = Self { is_reshaped: true, ..self.clone() };
        shaped.bones = fitter.bones().to_vec();
        for clip in &mut shaped.clips {
            fitter.fit(clip, analysis)?;
        }
        meshes::reshape(&mut shaped, &body, &proportions, analysis)?;
        ensure!(
            shaped.is_finite(),
            InvalidArgument,
            "the shape's factors are too extreme for {}: its size overflows",
            self.name
        );
        if shape.height != 1.0 {
            let evenly = BodyShape::new().height(shape.height);
            for nested in &mut shaped.nested {
                nested.armature = Arc::new(nested.armature.reshaped(&evenly)?);
            }
        }
        Ok(shaped)
    }

    /// Whether all that reshaping changes still fits in an `f32`.
    fn is_finite(&self) -> bool {
        let mut joints = self.skins.iter().flat_map(|skin| &skin.joints);
        let targets = self.meshes.iter().flat_map(Mesh::morph_targets);
        let mut vertices = (self.meshes.iter().map(Mesh::positions))
            .chain(targets.map(|it| it.position_offsets()))
            .flat_map(|it| it.as_flattened());
        let motions = self.clips.iter().flat_map(|clip| &clip.motion);
        let mut travel = motions.flat_map(|motion| motion.keys()).map(|(_, key)| key);
        self.bones.iter().all(|bone| bone.rest.is_valid())
            && self.rest_pose().iter().all(|bone| bone.translation.as_vec3().is_finite())
            && self.clips.iter().all(|clip| clip.check(&self.bones).is_ok())
            && travel.all(|key| key.shift.extend(key.rise).as_vec3().is_finite())
            && joints.all(|(_, inverse_bind)| inverse_bind.is_finite())
            && vertices.all(|coordinate| coordinate.is_finite())
    }
}

/// Smoothly from 0 at `from` to 1 at `to`.
fn ramp(value: f64, from: f64, to: f64) -> f64 {
    eased(((value - from) / (to - from)).clamp(0.0, 1.0))
}
