//! Foot IK, look-at and two-bone IK.

use cavalcade::{Probe, Reach};
use common::arrays::{handles, numbers, one_character, points, vectors, vectors_or};
use common::error::{Result, invalid};
use js_sys::{BigUint64Array, Float64Array};
use wasm_bindgen::prelude::*;

use super::Crowd;
use crate::parts::{Gaze, Legs, Limb};

#[wasm_bindgen]
extern "C" {
    /// What `Crowd.plantFeet` makes of its argument.
    pub type Ground;

    #[wasm_bindgen(method, catch)]
    fn heights(
        this: &Ground,
        points: Float64Array,
        instances: BigUint64Array,
    ) -> Result<Vec<f64>, JsValue>;

    /// Those that go with the last heights, if any do.
    #[wasm_bindgen(method, getter)]
    fn normals(this: &Ground) -> Option<Vec<f32>>;
}

#[wasm_bindgen]
impl Crowd {
    pub fn set_legs(&mut self, instances: &[u64], legs: &Legs) -> Result<()> {
        let all = self.live(instances)?;
        one_character(&self.inner, &all)?;
        self.each(&all, |crowd, it| crowd.set_legs(it, &legs.0))
    }

    pub fn remove_legs(&mut self, instances: &[u64]) -> Result<()> {
        self.each(&self.live(instances)?, cavalcade::Crowd::remove_legs)
    }

    pub fn plant_feet_level(&mut self) {
        self.inner.plant_feet_level();
    }

    pub fn plant_feet(&mut self, ground: &Ground) -> Result<()> {
        let (origin, up) = (self.inner.origin(), self.inner.ground_normal());
        let altitude: f64 = origin.iter().zip(up).map(|(it, up)| it * f64::from(up.abs())).sum();
        let mut by_index = vec![0; self.inner.index_bound()];
        self.inner.instances().for_each(|it| by_index[it.index()] = it.to_bits());

        let answer = |probes: &mut [Probe]| -> Result<()> {
            let on_map =
                |probe: &Probe| [0, 1, 2].map(|it| f64::from(probe.position()[it]) + origin[it]);
            let points = Vec::from_iter(probes.iter().map(on_map));
            let owners = Vec::from_iter(probes.iter().map(|it| by_index[it.instance_index()]));
            let heights = ground.heights(points.as_flattened().into(), owners[..].into())?;
            let heights = numbers("the ground's heights", &heights, probes.len())?;
            let normals = vectors_or("the ground's normals", ground.normals(), probes.len(), up)?;
            for ((probe, height), normal) in probes.iter_mut().zip(heights).zip(normals) {
                if !height.is_nan() {
                    probe.set_ground((height - altitude) as f32, normal);
                }
            }
            Ok(())
        };
        let mut answered = Ok(());
        let planted = self.inner.plant_feet(|probes| {
            if !probes.is_empty() {
                answered = answer(probes);
            }
            if answered.is_err() {
                // The library then refuses the answers, and so changes nothing.
                probes[0].set_ground(f32::NAN, up);
            }
        });
        answered.and(planted.map_err(Into::into))
    }

    pub fn look_at(
        &mut self,
        instances: &[u64],
        gaze: &Gaze,
        goals: &[f64],
        seconds: f64,
    ) -> Result<()> {
        let goals = points("points", goals, instances.len(), self.inner.origin())?;
        Ok(self.inner.look_at_bulk(&self.live(instances)?, &gaze.0, &goals, seconds)?)
    }

    pub fn look_away(&mut self, instances: &[u64], gaze: &Gaze, seconds: f64) -> Result<()> {
        let all = self.live(instances)?;
        one_character(&self.inner, &all)?;
        self.each(&all, |crowd, it| crowd.look_away(it, &gaze.0, seconds))
    }

    pub fn reach(
        &mut self,
        instances: &[u64],
        limb: &Limb,
        goals: &[f64],
        pinned: Option<String>,
        hosts: Option<Vec<u64>>,
        rotations: Option<Vec<f32>>,
        fade: f64,
        weights: &[f64],
        soft: f64,
        poles: Option<Vec<f32>>,
    ) -> Result<()> {
        if hosts.is_some() && pinned.is_none() {
            return Err(invalid("host needs pinned, the name of one of its bones"));
        }
        let (all, count, crowd) = (self.live(instances)?, instances.len(), &mut self.inner);
        let origin = if pinned.is_some() { [0.0; 3] } else { crowd.origin() };
        let goals = points("points", goals, count, origin)?;
        let weights = numbers("weight", weights, count)?;
        let poles = vectors_or("pole", poles, count, [0.0; 3])?;
        let rotations = rotations.map(|it| vectors("rotation", &it, count)).transpose()?;
        let hosts =
            hosts.map(|it| numbers("host", &handles(crowd, "host", &it)?, count)).transpose()?;
        let reaches = all.iter().enumerate().map(|(entry, &instance)| {
            let mount = crowd.host(instance)?.map(|(mount, _)| mount);
            let reach = match (&pinned, hosts.as_ref().map(|it| it[entry]).or(mount)) {
                (None, _) => Reach::to(goals[entry]),
                (Some(bone), Some(host)) => {
                    Reach::pinned(host, crowd.character(host)?.bone(bone)?, goals[entry])
                }
                (Some(_), None) => {
                    return Err(invalid(format!("instances[{entry}] rides nothing to pin to")));
                }
            };
            let reach = rotations.as_ref().map_or(reach, |it| reach.rotation(it[entry]));
            Ok(reach.fade(fade).weight(weights[entry]).soft(soft).pole(poles[entry]))
        });
        let reaches = reaches.collect::<Result<Vec<_>>>()?;
        Ok(crowd.reach_bulk(&all, &limb.0, &reaches)?)
    }

    pub fn let_go(&mut self, instances: &[u64], limb: &Limb, fade: f64) -> Result<()> {
        let all = self.live(instances)?;
        one_character(&self.inner, &all)?;
        self.each(&all, |crowd, it| crowd.let_go_over(it, &limb.0, fade))
    }
}
