//! Following a simulation's positions, and each instance's own way of moving.

use numpy::{PyArrayDescrMethods, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::{Crowd, Object};
use crate::arrays::{Array, ArrayLike, as_array};
use crate::error::{Result, invalid};
use crate::threads::compute;

#[pymethods]
impl Crowd {
    /// Move instances to a simulation's positions, and derive their headings and their gaits'
    /// velocities. Return how many were teleported.
    ///
    /// Call it once per tick, and then `advance` by the same time. An instance that was left out of
    /// some calls is taken to have moved evenly since its last one. Its first position gives it no
    /// velocity. Nor does a teleport, which is a move at over 25 leg lengths per second. A move that
    /// keeps going more upwards or downwards than along is counted as one too. If the count is high on
    /// every tick, the positions have another unit or up axis than the placements.
    ///
    /// Args:
    ///     instances: The instances to move. Each must be unmounted. One that is not playing a
    ///         `Gait` is placed, and turns only to a heading.
    ///     positions: The world-space positions at the end of the tick, of shape (n, 3).
    ///     seconds: The length of the tick.
    ///     headings: World-space directions to face, of shape (n, 3). With no heading, or a zero
    ///         one, an instance faces its direction of travel, except in a short step sideways or back.
    ///     velocities: World-space velocities, of shape (n, 3). They are used only where positions
    ///         cannot give one, so that a newcomer enters walking and facing its way.
    #[pyo3(signature = (instances, positions, seconds, *, headings=None, velocities=None))]
    fn walk_to(
        &self,
        instances: &Object<'_>,
        positions: ArrayLike<'_>,
        seconds: f64,
        headings: Option<ArrayLike<'_>>,
        velocities: Option<ArrayLike<'_>>,
    ) -> Result<usize> {
        self.with_instances(instances, |crowd, all| {
            let positions = positions.points("positions", &all.shape, crowd.origin())?;
            let headings = headings.map(|it| it.vectors("headings", &all.shape)).transpose()?;
            let velocities =
                velocities.map(|it| it.vectors("velocities", &all.shape)).transpose()?;
            let (all, headings) = (&all.items, headings.as_deref());
            compute(instances.py(), || {
                match &velocities {
                    Some(known) => {
                        crowd.walk_to_with_velocities(all, &positions, known, headings, seconds)?
                    }
                    None => crowd.walk_to(all, &positions, headings, seconds)?,
                }
                all.iter()
                    .map(|&it| crowd.teleported(it).map(usize::from))
                    .sum::<cavalcade::Result<_>>()
            })
        })
    }

    /// Change the velocity of the base layer's gait, linearly over `seconds`.
    ///
    /// `velocity` has shape (n, 3). It is in each instance's model space, and may be in any direction
    /// over the ground.
    #[pyo3(signature = (instances, velocity, *, seconds=0.0))]
    fn set_velocity(
        &self,
        instances: &Object<'_>,
        velocity: ArrayLike<'_>,
        seconds: f64,
    ) -> Result<()> {
        self.with_instances(instances, |crowd, all| {
            let velocities = velocity.vectors("velocity", &all.shape)?;
            compute(instances.py(), || crowd.set_velocity_bulk(&all.items, &velocities, seconds))
        })
    }

    /// Have gaits take steps that are `factor` times their usual length, at the same velocity.
    ///
    /// A factor is from 1/8 to 4, and the default is 1. It lasts whatever the instance plays.
    fn set_stride(&self, instances: &Object<'_>, factor: ArrayLike<'_>) -> Result<()> {
        self.with_instances(instances, |crowd, all| {
            let factors = narrow(factor.numbers("factor", &all.shape)?);
            compute(instances.py(), || crowd.set_stride_bulk(&all.items, &factors))
        })
    }

    /// Set how fast `walk_to` may turn instances, in radians per second.
    ///
    /// By default a body on two legs turns at up to 4 towards its velocity, and 8 towards a heading.
    /// One on more legs turns at up to 1.5.
    fn set_turn_rate(&self, instances: &Object<'_>, rate: ArrayLike<'_>) -> Result<()> {
        self.with_instances(instances, |crowd, all| {
            let rates = narrow(rate.numbers("rate", &all.shape)?);
            compute(instances.py(), || crowd.set_turn_rate_bulk(&all.items, &rates))
        })
    }

    /// Set the integer seeds of instances' random choices, such as `random_phase`.
    ///
    /// The default comes from each instance's handle, so it is the same in every run.
    fn set_seed(&self, instances: &Object<'_>, seed: &Object<'_>) -> Result<()> {
        let given = as_array(seed, "seed", || "integers".into())?;
        if !b"iu".contains(&given.dtype().kind()) && !given.is_empty() {
            return Err(invalid(format!(
                "seed must be integers of up to 64 bits, not {}",
                given.dtype()
            )));
        }
        self.with_instances(instances, |crowd, all| {
            let seeds = Array::<u64>::copy_of(&given)?.broadcast("seed", &all.shape, &[])?;
            let mut seeds = seeds.into_iter();
            all.each(|instance| crowd.set_seed(instance, seeds.next().unwrap_or_default()))
        })
    }
}

fn narrow(numbers: Vec<f64>) -> Vec<f32> {
    numbers.into_iter().map(|number| number as f32).collect()
}
