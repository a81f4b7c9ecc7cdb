//! Rays against every capsule on the reference's bones, by stepping along each ray.

use cavalcade::*;
use fastrand::Rng;
use glam::{DAffine3, DVec3, Vec3};

use crate::goals::vector;

const TOLERANCE: f64 = 1e-3;
const MAX_DISTANCE: f64 = 12.0;

struct Shape {
    owner: (Instance, BoneId),
    ends: [DVec3; 2],
    radius: f64,
}

impl Shape {
    fn gap_to(&self, point: DVec3) -> f64 {
        let [start, end] = self.ends;
        let part = (point - start).dot(end - start) / start.distance_squared(end).max(1e-30);
        point.distance(start.lerp(end, part.clamp(0.0, 1.0))) - self.radius
    }
}

/// `reference` has everyone's bones, `ahead` seconds from now.
pub fn hits_are_the_references(
    crowd: &Crowd,
    reference: &[(Instance, Vec<DAffine3>)],
    ahead: f64,
) -> Result<()> {
    let (mut shapes, wide) = (Vec::new(), |it: [f32; 3]| Vec3::from(it).as_dvec3());
    for (who, bones) in reference {
        let mut posed = vec![Capsule::default(); crowd.character(*who)?.capsules().len()];
        crowd.capsules(*who, &mut posed)?;
        for ((bone, capsule), posed) in crowd.character(*who)?.capsules().zip(posed) {
            let matrix = bones[bone.index()];
            let ends = capsule.ends().map(|it| matrix.transform_point3(wide(it)));
            let scale = (0..3).map(|axis| matrix.matrix3.col(axis).length()).fold(0.0, f64::max);
            let radius = f64::from(capsule.radius()) * scale;
            assert!(ahead != 0.0 || (f64::from(posed.radius()) - radius).abs() < TOLERANCE);
            assert!(
                ahead != 0.0
                    || (0..2).all(|it| wide(posed.ends()[it]).distance(ends[it]) < TOLERANCE)
            );
            shapes.push(Shape { owner: (*who, bone), ends, radius });
        }
    }

    let random = &mut Rng::with_seed(ahead.to_bits() ^ shapes.len() as u64);
    let mut evaluators = Vec::from_iter(Evaluator::at_every_simd_level());
    let casters = evaluators.iter_mut().map(|it| it.ray_caster(crowd, ahead));
    let casters: Vec<_> = casters.collect::<Result<_>>()?;
    for _ in 0..20 {
        let aim = shapes[random.usize(..shapes.len())].ends[0].as_vec3() + vector(random, 0.15);
        let (origin, radius) = (aim + vector(random, 3.0), [0.0, 0.1][random.usize(..2)]);
        let ray = Ray::new(origin.into(), (aim - origin).into())
            .radius(radius)
            .max_distance(MAX_DISTANCE as f32);
        let hit = casters[0].cast(ray)?;
        assert!(casters.iter().all(|it| it.cast(ray) == Ok(hit)), "instruction sets differ");

        let at =
            |distance: f64| origin.as_dvec3() + (aim - origin).as_dvec3().normalize() * distance;
        let gap = |shape: &Shape, distance| shape.gap_to(at(distance)) - f64::from(radius);
        let (mut distance, end) = (0.0, hit.map_or(MAX_DISTANCE, |it| it.distance().into()));
        while distance < end {
            let free = shapes.iter().map(|it| gap(it, distance)).fold(f64::MAX, f64::min);
            assert!(
                free > -TOLERANCE,
                "{ray:?} is inside something at {distance}, but gives {hit:?}"
            );
            distance += free.max(TOLERANCE);
        }
        if let Some(hit) = hit {
            let mut named = shapes.iter().filter(|it| it.owner == (hit.instance(), hit.bone()));
            assert!(named.any(|it| gap(it, end) < TOLERANCE), "{ray:?} does not touch {hit:?}");
        }
    }
    Ok(())
}
