//! Hit shapes, and rays that are cast at them.

use std::collections::HashMap;

use cavalcade::{Capsule, Hit, Instance, Ray};
use pyo3::prelude::*;
use pyo3::types::PyString;

use super::events::set;
use super::{Crowd, Object, State};
use crate::arrays::ArrayLike::{self, Number};
use crate::arrays::{numpy_module, tuple};
use crate::error::{Result, invalid};
use crate::instances::integers;
use crate::memory::check_room;
use crate::output::{array, capsule_numbers};
use crate::threads::compute;

const FIELDS: [(&str, &str); 3] = [("instance", "u8"), ("bone", "O"), ("distance", "f4")];
const BYTES_PER_RAY: usize = 200;

#[pymethods]
impl Crowd {
    /// Return the first thing that each ray hits, as a structured array.
    ///
    /// Rays hit the characters' `capsules`, those of riders and props included. Hits are identical on
    /// every platform. Each call finds every instance's bounds, so cast a tick's rays together. All
    /// arguments but `ahead` broadcast against each other. The array's fields are:
    ///     instance: The handle of the instance, or 0 for a miss.
    ///     bone: The bone's name, or "" for a miss.
    ///     distance: In world units. It is 0 for a ray that starts inside, and infinite for a miss.
    ///
    /// Args:
    ///     origins: Points of shape (n, 3).
    ///     directions: Vectors of shape (n, 3), of any length but zero.
    ///     max_distance: Where each ray ends.
    ///     radius: The radius of a sphere that is swept along each ray.
    ///     ignore: An instance for each ray to pass through, with its mounts and all that they carry,
    ///         or 0 for none.
    ///     ahead: Casts at the crowd as it will be this many seconds from now.
    #[pyo3(
        signature = (origins, directions, *, max_distance=Number(f64::INFINITY), radius=Number(0.0), ignore=None, ahead=0.0),
        text_signature = "($self, origins, directions, *, max_distance=..., radius=0.0, ignore=None, \
            ahead=0.0)"
    )]
    fn raycast<'py>(
        &self,
        py: Python<'py>,
        origins: ArrayLike<'py>,
        directions: ArrayLike<'py>,
        max_distance: ArrayLike<'py>,
        radius: ArrayLike<'py>,
        ignore: Option<&Object<'py>>,
        ahead: f64,
    ) -> Result<Object<'py>> {
        let (numpy, ignore) =
            (numpy_module(py)?, ignore.map(|it| integers("ignore", it)).transpose()?);
        let shapes = [
            origins.shape("origins", 1)?,
            directions.shape("directions", 1)?,
            max_distance.shape("max_distance", 0)?,
            radius.shape("radius", 0)?,
            ignore.as_ref().map_or(Vec::new(), |it| it.shape.clone()),
        ];
        let [a, b, c, d, e] = &shapes;
        let shape: Vec<usize> = numpy
            .call_method1("broadcast_shapes", (a, b, c, d, e))
            .and_then(|it| it.extract())
            .map_err(|_| {
                let shapes =
                    Vec::from_iter(shapes.iter().filter(|it| !it.is_empty()).map(|it| tuple(it)));
                invalid(format!(
                    "the arguments give rays in shapes that do not match: {}",
                    shapes.join(", ")
                ))
            })?;
        check_room(shape.iter().fold(1, |count, &it| it.saturating_mul(count)), BYTES_PER_RAY)?;

        self.with(py, |State { crowd, evaluator, .. }| {
            let origins = origins.points("origins", &shape, crowd.origin())?;
            let directions = directions.vectors("directions", &shape)?;
            let (ends, radii) =
                (max_distance.numbers("max_distance", &shape)?, radius.numbers("radius", &shape)?);
            let ignored = ignore.map(|it| it.broadcast("ignore", &shape, &[])).transpose()?;
            let rays = Vec::from_iter((0..origins.len()).map(|entry| {
                let ray = Ray::new(origins[entry], directions[entry]).radius(radii[entry] as f32);
                let ignored = Instance::from_bits(ignored.as_ref().map_or(0, |it| it[entry]));
                ray.max_distance(ends[entry] as f32).ignoring(ignored)
            }));
            let mut hits = vec![None; rays.len()];
            compute(py, || evaluator.ray_caster(crowd, ahead)?.cast_bulk(&rays, &mut hits))?;

            let mut names = HashMap::new();
            let mut name_of = |hit: &Option<Hit>| {
                let name = names.entry(hit.map(|it| it.bone())).or_insert_with(|| {
                    let bone = hit.and_then(|it| {
                        Some(&crowd.character(it.instance()).ok()?.bones()[it.bone().index()])
                    });
                    PyString::new(py, bone.map_or("", |it| it.name()))
                });
                name.clone().into_any().unbind()
            };
            let found = numpy.call_method1("empty", (hits.len(), FIELDS))?;
            set(
                &found,
                "instance",
                hits.iter().map(|it| it.map_or(0, |it| it.instance().to_bits())),
            )?;
            set(&found, "bone", hits.iter().map(&mut name_of))?;
            set(
                &found,
                "distance",
                hits.iter().map(|it| it.map_or(f32::INFINITY, |it| it.distance())),
            )?;
            Ok(found.call_method1("reshape", (&shape,))?.get_item(())?)
        })
    }

    /// Return the hit shapes of instances of one character in world space, of shape (n, k, 7).
    ///
    /// Each is a start, an end and a radius, in the order of `Character.capsules`.
    fn capsules<'py>(&self, instances: &Object<'py>) -> Result<Object<'py>> {
        self.with_instances(instances, |crowd, all| {
            let each = all.character(crowd)?.map_or(0, |it| it.capsules().len());
            check_room(all.items.len().saturating_mul(each), 2 * size_of::<Capsule>())?;
            let mut posed = vec![Capsule::default(); all.items.len() * each];
            compute(instances.py(), || crowd.capsules_bulk(&all.items, &mut posed))?;
            array(
                instances.py(),
                &all.shape_with(&[each, 7]),
                posed.into_iter().flat_map(capsule_numbers).collect(),
            )
        })
    }
}
