//! Hit shapes, and rays that are cast at them.

use std::sync::PoisonError;

use cavalcade::{Capsule, Hit, Instance, Ray};

use super::access::{handles, read};
use super::{CavalcadeCrowd, CavalcadeInstance};
use crate::character::{CavalcadeBone, CavalcadeCharacter, baked};
use crate::geometry::CavalcadeVec3;
use crate::pointers::{array, give, object, outputs, room};
use crate::result::{CavalcadeResult, guard};
use crate::scratch::Scratch;

/// A hit shape: all points within `radius` of the segment from `start` to `end`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CavalcadeCapsule {
    start: CavalcadeVec3,
    end: CavalcadeVec3,
    radius: f32,
}

/// A ray, or a sphere that is swept along one, in world space. Initialise it with cavalcade_ray.
#[repr(C)]
pub struct CavalcadeRay {
    origin: CavalcadeVec3,
    /// It may have any length but zero.
    direction: CavalcadeVec3,
    /// In world units. The default is infinity.
    max_distance: f32,
    /// That of the sphere. The default is 0.
    radius: f32,
    /// The ray passes through this instance, its mounts and all that they carry. The default is 0,
    /// for none.
    ignored: CavalcadeInstance,
}

/// The first thing that a ray hits.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CavalcadeHit {
    /// It is 0 for a miss.
    instance: CavalcadeInstance,
    bone: CavalcadeBone,
    /// In world units. It is 0 for a ray that starts inside, and infinity for a miss.
    distance: f32,
}

/// Returns a ray that goes on for ever.
#[unsafe(no_mangle)]
pub extern "C" fn cavalcade_ray(origin: CavalcadeVec3, direction: CavalcadeVec3) -> CavalcadeRay {
    CavalcadeRay { origin, direction, max_distance: f32::INFINITY, radius: 0.0, ignored: 0 }
}

/// Finds what each ray hits, in the crowd as it will be `ahead` seconds from now. Hits are
/// bit-identical on every platform. Each call finds every instance's bounds, so cast a tick's rays
/// together.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_raycast(
    crowd: *const CavalcadeCrowd,
    rays: *const CavalcadeRay,
    count: usize,
    ahead: f64,
    out: *mut CavalcadeHit,
) -> CavalcadeResult {
    guard(|| {
        let rays = Scratch::from_iter(array(rays, count, "rays")?.iter().map(|it| {
            let ray = Ray::new(it.origin.into(), it.direction.into()).radius(it.radius);
            ray.max_distance(it.max_distance).ignoring(Instance::from_bits(it.ignored))
        }));
        let (out, mut hits) =
            (outputs(out, count, "out")?, Scratch::from_iter((0..count).map(|_| None)));
        let (state, spares) = (read(crowd)?, &object(crowd, "crowd")?.evaluators);
        let spares = || spares.lock().unwrap_or_else(PoisonError::into_inner);
        let mut evaluator = spares().pop().unwrap_or_default();
        let outcome =
            evaluator.ray_caster(&state, ahead).and_then(|it| it.cast_bulk(&rays, &mut hits));
        spares().push(evaluator);
        outcome?;
        out.iter_mut().zip(&*hits).for_each(|(out, &hit)| *out = hit.into());
        Ok(())
    })
}

/// Gets the number of a character's hit shapes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_character_capsule_count(
    character: *const CavalcadeCharacter,
    out: *mut usize,
) -> CavalcadeResult {
    give(out, || Ok(baked(character)?.capsules().len()))
}

/// Writes a character's hit shapes, each in the space of its element of `bones`. Both arrays have
/// room for `capacity`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_character_capsules(
    character: *const CavalcadeCharacter,
    capsules: *mut CavalcadeCapsule,
    bones: *mut CavalcadeBone,
    capacity: usize,
) -> CavalcadeResult {
    guard(|| {
        let all = baked(character)?.capsules();
        let capsules = room(capsules, capacity, all.len(), "capsules")?;
        let bones = room(bones, capacity, all.len(), "bones")?;
        for (place, (bone, capsule)) in all.enumerate() {
            (bones[place], capsules[place]) = (bone.into(), capsule.into());
        }
        Ok(())
    })
}

/// Gets the hit shapes of each instance in world space, such as for a physics engine. Each instance
/// must have `per_instance` of them, and `out` takes `count` times as many.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_capsules(
    crowd: *const CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    per_instance: usize,
    out: *mut CavalcadeCapsule,
) -> CavalcadeResult {
    guard(|| {
        let all = handles(instances, count, "instances")?;
        let out = outputs(out, count.saturating_mul(per_instance), "out")?;
        let mut posed = Scratch::from_iter((0..out.len()).map(|_| Capsule::default()));
        read(crowd)?.capsules_bulk(&all, &mut posed)?;
        out.iter_mut().zip(&*posed).for_each(|(out, &capsule)| *out = capsule.into());
        Ok(())
    })
}

impl From<Capsule> for CavalcadeCapsule {
    fn from(capsule: Capsule) -> Self {
        let [start, end] = capsule.ends().map(Into::into);
        Self { start, end, radius: capsule.radius() }
    }
}

impl From<&CavalcadeCapsule> for Capsule {
    fn from(capsule: &CavalcadeCapsule) -> Self {
        Self::new(capsule.start.into(), capsule.end.into(), capsule.radius)
    }
}

impl From<Option<Hit>> for CavalcadeHit {
    fn from(hit: Option<Hit>) -> Self {
        match hit {
            Some(it) => Self {
                instance: it.instance().to_bits(),
                bone: it.bone().into(),
                distance: it.distance(),
            },
            None => Self { instance: 0, bone: CavalcadeBone::default(), distance: f32::INFINITY },
        }
    }
}
