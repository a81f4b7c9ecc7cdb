//! Where instances stand, how they walk, and whom they ride.

use cavalcade::{Affine, Axis, Mount, Transform};
use common::arrays::{affines, axis, bits, handles, matrices, numbers, points, vectors};
use common::error::{Result, invalid};
use wasm_bindgen::prelude::*;

use super::Crowd;

/// Positions with their yaws and scales, or matrices.
#[wasm_bindgen]
pub struct Placements {
    values: Vec<f64>,
    are_matrices: bool,
    yaws: Option<Vec<f32>>,
    scales: Option<Vec<f32>>,
    up: Option<Axis>,
}

#[wasm_bindgen]
impl Placements {
    #[wasm_bindgen(constructor)]
    pub fn new(
        values: Vec<f64>,
        are_matrices: bool,
        yaws: Option<Vec<f32>>,
        scales: Option<Vec<f32>>,
        up: Option<String>,
    ) -> Result<Self> {
        let (name, width) = if are_matrices { ("matrices", 16) } else { ("positions", 3) };
        if !values.len().is_multiple_of(width) {
            let len = values.len();
            return Err(invalid(format!(
                "the length of {name} is {len}, not a multiple of {width}"
            )));
        }
        Ok(Self { values, are_matrices, yaws, scales, up: up.as_deref().map(axis) })
    }
}

impl Placements {
    pub(super) fn count(&self) -> usize {
        self.values.len() / if self.are_matrices { 16 } else { 3 }
    }

    /// `own_up` gives the up axis of an entry's character.
    pub(super) fn affines(
        &self,
        count: usize,
        origin: [f64; 3],
        own_up: impl Fn(usize) -> Result<Axis>,
    ) -> Result<Vec<Affine>> {
        let mut all = match self.are_matrices {
            true => affines("matrices", &self.values, count, origin)?,
            false => {
                let positions = points("positions", &self.values, count, origin)?;
                positions.into_iter().map(Affine::from_translation).collect()
            }
        };
        if self.yaws.is_some() || self.scales.is_some() {
            let yaws = numbers("yaw", self.yaws.as_deref().unwrap_or(&[0.0]), count)?;
            let scales = numbers("scale", self.scales.as_deref().unwrap_or(&[1.0]), count)?;
            for (entry, placement) in all.iter_mut().enumerate() {
                let up = self.up.map_or_else(|| own_up(entry), Ok)?;
                let up = [Axis::X, Axis::Y, Axis::Z].map(|it| f32::from(u8::from(it == up)));
                let moved = Transform::from_translation(placement.translation());
                *placement =
                    moved.with_axis_angle(up, yaws[entry]).with_scale([scales[entry]; 3]).into();
            }
        }
        if let Some(up) = self.up {
            for (entry, placement) in all.iter_mut().enumerate() {
                *placement = *placement * own_up(entry)?.turn_to(up);
            }
        }
        Ok(all)
    }
}

#[wasm_bindgen]
impl Crowd {
    pub fn set_placement(&mut self, instances: &[u64], at: &Placements) -> Result<()> {
        let all = self.live(instances)?;
        let own_up = |entry: usize| Ok(self.inner.character(all[entry])?.up_axis());
        let placements = at.affines(all.len(), self.inner.origin(), own_up)?;
        Ok(self.inner.set_placement_bulk(&all, &placements)?)
    }

    pub fn placement(&self, instances: &[u64], ahead: f64) -> Result<Vec<f32>> {
        let mut placements = vec![Affine::IDENTITY; instances.len()];
        self.inner.placement_bulk(&self.live(instances)?, ahead, &mut placements)?;
        Ok(matrices(placements))
    }

    pub fn root_motion(&self, instances: &[u64]) -> Result<Vec<f32>> {
        self.ask_each(instances, cavalcade::Crowd::root_motion).map(matrices)
    }

    pub fn set_follows_root_motion(&mut self, instances: &[u64], follow: bool) -> Result<()> {
        self.each(&self.live(instances)?, |crowd, it| crowd.set_follows_root_motion(it, follow))
    }

    pub fn tilt_to(&mut self, instances: &[u64], normals: &[f32], seconds: f64) -> Result<()> {
        let normals = vectors("normals", normals, instances.len())?;
        Ok(self.inner.tilt_to_bulk(&self.live(instances)?, &normals, seconds)?)
    }

    pub fn walk_to(
        &mut self,
        instances: &[u64],
        positions: &[f64],
        seconds: f64,
        headings: Option<Vec<f32>>,
        velocities: Option<Vec<f32>>,
    ) -> Result<usize> {
        let (all, crowd) = (self.live(instances)?, &mut self.inner);
        let positions = points("positions", positions, all.len(), crowd.origin())?;
        let headings = headings.map(|it| vectors("headings", &it, all.len())).transpose()?;
        match velocities.map(|it| vectors("velocities", &it, all.len())).transpose()? {
            Some(known) => crowd.walk_to_with_velocities(
                &all,
                &positions,
                &known,
                headings.as_deref(),
                seconds,
            ),
            None => crowd.walk_to(&all, &positions, headings.as_deref(), seconds),
        }?;
        Ok(all.iter().filter(|&&it| crowd.teleported(it) == Ok(true)).count())
    }

    pub fn set_stride(&mut self, instances: &[u64], factors: &[f32]) -> Result<()> {
        let factors = numbers("factor", factors, instances.len())?;
        Ok(self.inner.set_stride_bulk(&self.live(instances)?, &factors)?)
    }

    pub fn set_turn_rate(&mut self, instances: &[u64], rates: &[f32]) -> Result<()> {
        let rates = numbers("rate", rates, instances.len())?;
        Ok(self.inner.set_turn_rate_bulk(&self.live(instances)?, &rates)?)
    }

    pub fn mount(
        &mut self,
        riders: &[u64],
        hosts: &[u64],
        bone: &str,
        offset: Option<Placements>,
        upright: bool,
        in_place: bool,
        inherit_scale: bool,
    ) -> Result<()> {
        let fit: fn(Mount) -> Mount = match (upright, in_place) {
            (true, true) => return Err(invalid("a mount cannot be both upright and inPlace")),
            (true, false) => Mount::upright,
            (false, true) => Mount::in_place,
            (false, false) => |mount| mount,
        };
        let crowd = &mut self.inner;
        let riders = handles(crowd, "riders", riders)?;
        let hosts = numbers("hosts", &handles(crowd, "hosts", hosts)?, riders.len())?;
        let own_up = |entry: usize| Ok(crowd.character(riders[entry])?.up_axis());
        let offsets = match offset {
            Some(offset) => offset.affines(riders.len(), [0.0; 3], own_up)?,
            None => vec![Affine::IDENTITY; riders.len()],
        };
        let mounts = hosts.iter().zip(offsets).map(|(&host, offset)| {
            let mount = Mount::on(crowd.character(host)?.bone(bone)?);
            Ok(fit(mount).offset(offset).inherit_scale(inherit_scale))
        });
        let mounts = mounts.collect::<Result<Vec<_>>>()?;
        Ok(crowd.mount_bulk(&riders, &hosts, &mounts)?)
    }

    pub fn dismount(&mut self, instances: &[u64]) -> Result<()> {
        self.each(&self.live(instances)?, cavalcade::Crowd::dismount)
    }

    pub fn dismount_upright(&mut self, instances: &[u64], up: &str) -> Result<()> {
        self.each(&self.live(instances)?, |crowd, it| crowd.dismount_upright(it, axis(up)))
    }

    pub fn host(&self, instances: &[u64]) -> Result<Vec<u64>> {
        self.ask_each(instances, |crowd, it| {
            Ok(crowd.host(it)?.map_or(0, |(host, _)| host.to_bits()))
        })
    }

    pub fn riders(&self, host: u64) -> Result<Vec<u64>> {
        Ok(bits(self.inner.riders(cavalcade::Instance::from_bits(host))?))
    }
}
