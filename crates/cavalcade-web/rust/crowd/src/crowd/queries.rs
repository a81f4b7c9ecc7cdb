//! Bones, bounds and rays.

use cavalcade::{Affine, BoneState, Capsule, Instance, Ray, Sphere, Transform};
use common::arrays::{matrices, numbers, one_character, points, room_for, vectors};
use common::error::Result;
use common::object;
use common::object::{floats, list};
use js_sys::Array;
use wasm_bindgen::prelude::*;

use super::Crowd;
use crate::character::capsule_numbers;

#[wasm_bindgen]
impl Crowd {
    pub fn bone(&self, instances: &[u64], name: &str) -> Result<Vec<f32>> {
        let (all, crowd) = (self.live(instances)?, &self.inner);
        let mut found = vec![Affine::IDENTITY; all.len()];
        let mut rest = &mut found[..];
        for run in all.chunk_by(|&a, &b| crowd.character(a) == crowd.character(b)) {
            let own = rest.split_off_mut(..run.len()).unwrap_or_default();
            crowd.bone_bulk(run, crowd.character(run[0])?.bone(name)?, own)?;
        }
        Ok(matrices(found))
    }

    pub fn bones(&self, instances: &[u64]) -> Result<Vec<f32>> {
        let all = self.live(instances)?;
        let bones =
            Vec::from_iter(one_character(&self.inner, &all)?.iter().flat_map(|it| it.bone_ids()));
        let mut found = room_for([all.len(), bones.len()], Affine::IDENTITY)?;
        self.inner.bones_bulk(&all, &bones, &mut found)?;
        Ok(matrices(found))
    }

    pub fn local_pose(&self, instances: &[u64]) -> Result<JsValue> {
        let poses =
            self.of_each_bone(instances, Transform::IDENTITY, cavalcade::Crowd::local_pose)?;
        Ok(object! {
            "translations": floats(&Vec::from_iter(poses.iter().map(Transform::translation))),
            "rotations": floats(&Vec::from_iter(poses.iter().map(Transform::rotation))),
            "scales": floats(&Vec::from_iter(poses.iter().map(Transform::scale))),
        })
    }

    pub fn bone_states(&self, instances: &[u64]) -> Result<JsValue> {
        let states =
            self.of_each_bone(instances, BoneState::default(), cavalcade::Crowd::bone_states)?;
        Ok(object! {
            "matrices": matrices(states.iter().map(BoneState::transform)),
            "velocities": floats(&Vec::from_iter(states.iter().map(BoneState::velocity))),
            "angularVelocities": floats(&Vec::from_iter(states.iter().map(BoneState::angular_velocity))),
        })
    }

    pub fn tight_bounds(&self, instances: &[u64], margin: f32) -> Result<Vec<f32>> {
        let mut spheres = vec![Sphere::default(); instances.len()];
        self.inner.tight_bounds_bulk(&self.live(instances)?, margin, &mut spheres)?;
        Ok(spheres.iter().flat_map(|it| it.center().into_iter().chain([it.radius()])).collect())
    }

    pub fn capsules(&self, instances: &[u64]) -> Result<Vec<f32>> {
        let all = self.live(instances)?;
        let each = one_character(&self.inner, &all)?.map_or(0, |it| it.capsules().len());
        let mut posed = room_for([all.len(), each], Capsule::default())?;
        self.inner.capsules_bulk(&all, &mut posed)?;
        Ok(posed.into_iter().flat_map(capsule_numbers).collect())
    }

    pub fn raycast(
        &mut self,
        origins: &[f64],
        directions: &[f32],
        max_distances: &[f32],
        radii: &[f32],
        ignored: &[u64],
        ahead: f64,
    ) -> Result<Array> {
        let lengths = [origins.len().div_ceil(3), directions.len().div_ceil(3)];
        let count = if lengths.contains(&0) { 0 } else { lengths[0].max(lengths[1]) };
        let origins = points("origins", origins, count, self.inner.origin())?;
        let directions = vectors("directions", directions, count)?;
        let ends = numbers("maxDistance", max_distances, count)?;
        let (radii, ignored) =
            (numbers("radius", radii, count)?, numbers("ignore", ignored, count)?);
        let rays = Vec::from_iter((0..count).map(|entry| {
            let ray = Ray::new(origins[entry], directions[entry]).radius(radii[entry]);
            ray.max_distance(ends[entry]).ignoring(Instance::from_bits(ignored[entry]))
        }));
        let mut hits = vec![None; count];
        self.evaluator.ray_caster(&self.inner, ahead)?.cast_bulk(&rays, &mut hits)?;
        let hits = hits.into_iter().map(|hit| {
            let Some(hit) = hit else { return Ok(JsValue::UNDEFINED) };
            let bone = self.inner.character(hit.instance())?.bones()[hit.bone().index()].name();
            Ok(object! { "instance": hit.instance().to_bits(), "bone": bone, "distance": hit.distance() })
        });
        hits.collect::<Result<Vec<_>>>().map(list)
    }
}

impl Crowd {
    fn of_each_bone<T: Clone>(
        &self,
        instances: &[u64],
        blank: T,
        fill: impl Fn(&cavalcade::Crowd, Instance, &mut [T]) -> cavalcade::Result<()>,
    ) -> Result<Vec<T>> {
        let all = self.live(instances)?;
        let bones = one_character(&self.inner, &all)?.map_or(1, |it| it.bones().len());
        let mut found = room_for([all.len(), bones], blank)?;
        all.iter()
            .zip(found.chunks_mut(bones))
            .try_for_each(|(&it, own)| fill(&self.inner, it, own))?;
        Ok(found)
    }
}
