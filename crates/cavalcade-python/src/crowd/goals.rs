//! Foot IK, look-at and two-bone IK.

use cavalcade::{Probe, Reach};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::layers::vectors_or;
use super::{Crowd, Object, State};
use crate::arrays::ArrayLike::{self, Number};
use crate::error::{Result, invalid};
use crate::instances::Instances;
use crate::output::array;
use crate::parts::{Gaze, Legs, Limb};
use crate::threads::compute;

#[pymethods]
impl Crowd {
    /// Turn on foot IK, so that `plant_feet` puts these instances' feet on the ground.
    fn set_legs(&self, instances: &Object<'_>, legs: &Legs) -> Result<()> {
        self.with_instances(instances, |crowd, all| {
            all.character(crowd)?;
            all.each(|instance| crowd.set_legs(instance, &legs.inner))
        })
    }

    /// Turn off foot IK, so that these instances' feet follow the animation again.
    fn remove_legs(&self, instances: &Object<'_>) -> Result<()> {
        self.with_instances(instances, |crowd, all| all.each(|it| crowd.remove_legs(it)))
    }

    /// Run foot IK for every unmounted instance that has legs. Call it once per tick, after
    /// `advance`.
    ///
    /// Foot IK does not move placements, so keep each one roughly on the ground yourself. Heights
    /// are measured along the world axis that the figures stand along.
    ///
    /// Args:
    ///     ground: The height of a level floor, or a function that takes world-space points of
    ///         shape (m, 3). The function returns the ground's height under each point, of shape
    ///         (m,), or a tuple of those heights and normals of shape (m, 3). A height of NaN, or a
    ///         normal that points down, means that there is no ground. The function must not use
    ///         this crowd. By default, each instance stands on a level floor at the height of its
    ///         own placement.
    ///     with_instances: Whether the function also takes each point's instance, as handles of shape
    ///         (m,). Use it to tell floors apart where they overlap.
    #[pyo3(signature = (ground=None, *, with_instances=false))]
    fn plant_feet(
        &self,
        py: Python<'_>,
        ground: Option<ArrayLike<'_>>,
        with_instances: bool,
    ) -> Result<()> {
        let Some(ground) = ground else {
            return self.compute(py, |crowd| {
                crowd.plant_feet_level();
                Ok(())
            });
        };
        let ground = match ground {
            ArrayLike::Other(function) if function.is_callable() => {
                Ground::Callback(function.unbind())
            }
            height => Ground::Level(height.numbers("ground", &[])?[0]),
        };
        self.with(py, |State { crowd, .. }| {
            compute(py, || {
                let handles = with_instances.then(|| handles_by_index(crowd));
                let world = World { up: crowd.ground_normal(), origin: crowd.origin(), handles };
                let mut answered = Ok(());
                let planted = crowd.plant_feet(|probes| {
                    answered = ground.answer(probes, &world);
                    if answered.is_err() {
                        // The library then refuses the answers, and so changes nothing.
                        probes[0].set_ground(f32::NAN, world.up);
                    }
                });
                answered.and(planted.map_err(Into::into))
            })
        })
    }

    /// Turn each instance's head towards a world-space point. `points` has shape (n, 3).
    ///
    /// The look-at eases in over `seconds`. Call this again to move the points. An instance may
    /// have three gazes at once.
    #[pyo3(signature = (instances, gaze, points, *, seconds=0.0))]
    fn look_at(
        &self,
        instances: &Object<'_>,
        gaze: &Gaze,
        points: ArrayLike<'_>,
        seconds: f64,
    ) -> Result<()> {
        self.with_instances(instances, |crowd, all| {
            let points = points.points("points", &all.shape, crowd.origin())?;
            compute(instances.py(), || {
                crowd.look_at_bulk(&all.items, &gaze.inner, &points, seconds)
            })
        })
    }

    /// Ease a look-at out over `seconds`.
    #[pyo3(signature = (instances, gaze, *, seconds=0.0))]
    fn look_away(&self, instances: &Object<'_>, gaze: &Gaze, seconds: f64) -> Result<()> {
        self.with_instances(instances, |crowd, all| {
            all.character(crowd)?;
            all.each(|instance| crowd.look_away(instance, &gaze.inner, seconds))
        })
    }

    /// Set a two-bone IK goal for one limb of each instance. An instance may have eight at once.
    ///
    /// Args:
    ///     instances: The instances that reach.
    ///     limb: The arm or leg to solve.
    ///     points: The goals, of shape (n, 3). They are in world space unless `pinned` is given.
    ///     pinned: The name of a bone of each instance's `host`. The points are then in that bone's
    ///         space, and follow it.
    ///     host: Whose bone that is: the instance itself, a prop that it carries, or by default its
    ///         mount. A limb that carries the bone is solved first, so two hands can hold one spear.
    ///     rotation: Quaternions of shape (n, 4) that the tips turn to, in the points' space. By
    ///         default a tip keeps its animated rotation.
    ///     fade: The seconds over which the limb's weight eases to `weight`.
    ///     weight: The strength of the IK, from 0 to 1.
    ///     soft: Soft IK, as a fraction of the limb's length from 0 to 1. Over this last part of
    ///         its range the limb lags behind the goal, so that it does not snap straight.
    ///     pole: Directions for the elbow or knee, of shape (n, 3), in each instance's model space.
    ///         By default the joint points as it does in the animation.
    #[pyo3(
        signature = (instances, limb, points, *, pinned=None, host=None, rotation=None, fade=0.0, weight=Number(1.0), soft=0.0, pole=None),
        text_signature = "($self, instances, limb, points, *, pinned=None, host=None, rotation=None, \
            fade=0.0, weight=1.0, soft=0.0, pole=None)"
    )]
    fn reach(
        &self,
        instances: &Object<'_>,
        limb: &Limb,
        points: ArrayLike<'_>,
        pinned: Option<&str>,
        host: Option<&Object<'_>>,
        rotation: Option<ArrayLike<'_>>,
        fade: f64,
        weight: ArrayLike<'_>,
        soft: f64,
        pole: Option<ArrayLike<'_>>,
    ) -> Result<()> {
        self.with_instances(instances, |crowd, all| {
            let origin = if pinned.is_some() { [0.0; 3] } else { crowd.origin() };
            let points = points.points("points", &all.shape, origin)?;
            let weights = weight.numbers("weight", &all.shape)?;
            let poles = vectors_or(pole, "pole", &all.shape, [0.0; 3])?;
            let rotations = rotation.map(|it| it.vectors("rotation", &all.shape)).transpose()?;
            if host.is_some() && pinned.is_none() {
                return Err(invalid("host needs pinned, the name of one of its bones"));
            }
            let hosts = host
                .map(|it| Instances::within(crowd, "host", it)?.broadcast("host", &all.shape, &[]));
            let hosts = hosts.transpose()?;
            let reaches = all.items.iter().enumerate().map(|(entry, &instance)| {
                let mount = crowd.host(instance)?.map(|(mount, _)| mount);
                let reach = match (pinned, hosts.as_ref().map(|it| it[entry]).or(mount)) {
                    (None, _) => Reach::to(points[entry]),
                    (Some(bone), Some(host)) => {
                        Reach::pinned(host, crowd.character(host)?.bone(bone)?, points[entry])
                    }
                    (Some(_), None) => {
                        return Err(invalid(format!("instances[{entry}] rides nothing to pin to")));
                    }
                };
                let reach = rotations.as_ref().map_or(reach, |it| reach.rotation(it[entry]));
                Ok(reach.fade(fade).weight(weights[entry]).soft(soft).pole(poles[entry]))
            });
            let reaches = reaches.collect::<Result<Vec<_>>>()?;
            compute(instances.py(), || crowd.reach_bulk(&all.items, &limb.inner, &reaches))
        })
    }

    /// Remove a limb's IK goal, at once or after fading it out over `fade` seconds.
    #[pyo3(signature = (instances, limb, *, fade=0.0))]
    fn let_go(&self, instances: &Object<'_>, limb: &Limb, fade: f64) -> Result<()> {
        self.with_instances(instances, |crowd, all| {
            all.character(crowd)?;
            all.each(|instance| crowd.let_go_over(instance, &limb.inner, fade))
        })
    }
}

fn handles_by_index(crowd: &cavalcade::Crowd) -> Vec<u64> {
    let mut handles = vec![0; crowd.index_bound()];
    crowd.instances().for_each(|instance| handles[instance.index()] = instance.to_bits());
    handles
}

/// What answering probes needs of the crowd, which is borrowed meanwhile.
struct World {
    up: [f32; 3],
    origin: [f64; 3],
    handles: Option<Vec<u64>>,
}

enum Ground {
    Level(f64),
    Callback(Py<PyAny>),
}

impl Ground {
    /// It cannot fail if there are no probes.
    fn answer(&self, probes: &mut [Probe], world: &World) -> Result<()> {
        let altitude: f64 =
            world.origin.iter().zip(world.up).map(|(it, up)| it * f64::from(up.abs())).sum();
        let set = |probe: &mut Probe, height: f64, normal| {
            if !height.is_nan() {
                probe.set_ground((height - altitude) as f32, normal);
            }
        };
        match self {
            &Self::Level(height) => {
                probes.iter_mut().for_each(|probe| set(probe, height, world.up))
            }
            Self::Callback(_) if probes.is_empty() => {}
            Self::Callback(function) => {
                let (heights, normals) =
                    Python::attach(|py| ask(function.bind(py), probes, world))?;
                for (entry, probe) in probes.iter_mut().enumerate() {
                    set(probe, heights[entry], normals[entry]);
                }
            }
        }
        Ok(())
    }
}

/// The height and the normal under each probe.
fn ask(
    function: &Object<'_>,
    probes: &[Probe],
    world: &World,
) -> Result<(Vec<f64>, Vec<[f32; 3]>)> {
    let (py, shape) = (function.py(), [probes.len()]);
    let mut points =
        array(py, &[probes.len(), 3], probes.iter().flat_map(Probe::position).collect())?;
    if world.origin != [0.0; 3] {
        points = points.add(array(py, &[3], world.origin.into())?)?;
    }
    let answer = match &world.handles {
        Some(handles) => {
            let owners = probes.iter().map(|probe| handles[probe.instance_index()]).collect();
            function.call1((points, array(py, &shape, owners)?))?
        }
        None => function.call1((points,))?,
    };
    let (heights, normals): (ArrayLike, _) = match answer.cast::<PyTuple>() {
        Ok(pair) if pair.len() == 2 => pair.extract()?,
        _ => (answer.extract()?, None),
    };
    let heights = heights.numbers("the heights from ground", &shape)?;
    Ok((heights, vectors_or(normals, "the normals from ground", &shape, world.up)?))
}
