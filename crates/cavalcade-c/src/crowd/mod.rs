//! The crowd: who is in it, its clock, and its bytes.

pub mod access;
mod events;
mod goals;
mod layers;
mod placing;
mod playing;

use std::ptr;

pub use access::CavalcadeCrowd;
use access::{change, change_all, read};
use cavalcade::{Crowd, Instance};

use crate::bytes::CavalcadeBytes;
use crate::character::{CavalcadeCharacter, baked};
use crate::geometry::CavalcadeAffine;
use crate::pointers::{array, create, free, give, object, outputs, room};
use crate::result::{CavalcadeResult, Failure, guard};

/// A handle to one member of a crowd and of its copies, in any process. It is never 0. Once the
/// instance is despawned it is stale for good. Another crowd's are the same numbers, and cannot be told
/// from its own.
pub type CavalcadeInstance = u64;

/// Sets how many threads large crowds are advanced and posed on. The default is one for each core.
/// With 1, all work stays on the thread that calls. It works once, before any large crowd is used.
#[unsafe(no_mangle)]
pub extern "C" fn cavalcade_set_thread_count(count: u32) -> CavalcadeResult {
    const MOST: u32 = 1024;

    guard(|| {
        if !(1..=MOST).contains(&count) {
            return Err(Failure::invalid(format!("the count is {count}, not from 1 to {MOST}")));
        }
        let started = rayon::ThreadPoolBuilder::new().num_threads(count as usize).build_global();
        started.map_err(|cause| Failure::invalid(format!("cannot start threads: {cause}")))
    })
}

/// A small number that no other live instance has, for the host's own arrays. It is less than the
/// most instances that its crowd has had at once.
#[unsafe(no_mangle)]
pub extern "C" fn cavalcade_instance_index(instance: CavalcadeInstance) -> u32 {
    Instance::from_bits(instance).index() as u32
}

/// An empty crowd.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_new(out: *mut *mut CavalcadeCrowd) -> CavalcadeResult {
    create(out, || Ok(Crowd::new().into()))
}

/// Frees a crowd.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_free(crowd: *mut CavalcadeCrowd) {
    free(crowd);
}

/// Makes `crowd` a copy of `source`, in the memory that it has: for a snapshot, and to roll back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_clone_from(
    crowd: *mut CavalcadeCrowd,
    source: *const CavalcadeCrowd,
) -> CavalcadeResult {
    let is_itself = ptr::eq(crowd, source);
    change(crowd, |crowd| {
        if !is_itself {
            crowd.clone_from(&*read(object(source, "source")?)?);
        }
        Ok(())
    })
}

/// Adds an instance of a character at each placement, at rest, and gives their handles.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_spawn(
    crowd: *mut CavalcadeCrowd,
    character: *const CavalcadeCharacter,
    placements: *const CavalcadeAffine,
    count: usize,
    out: *mut CavalcadeInstance,
) -> CavalcadeResult {
    change(crowd, |crowd| {
        let (placements, out) =
            (array(placements, count, "placements")?, outputs(out, count, "out")?);
        for (out, instance) in out.iter_mut().zip(crowd.spawn_bulk(baked(character)?, placements)?)
        {
            *out = instance.to_bits();
        }
        Ok(())
    })
}

/// Removes instances. Their riders are dismounted, and stay where they were.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_despawn(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| Ok(crowd.despawn_bulk(all)?))
}

/// Gives instances another character, such as a new bake, with clips and bones matched by name. For more
/// than one, it works on a copy of the crowd, and takes as long as that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_set_character(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    character: *const CavalcadeCharacter,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| {
        Ok(crowd.set_character_bulk(all, baked(character)?)?)
    })
}

/// Moves every clock and fade on, and poses nothing. A negative step runs clocks backwards.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_advance(
    crowd: *mut CavalcadeCrowd,
    seconds: f64,
) -> CavalcadeResult {
    change(crowd, |crowd| Ok(crowd.advance(seconds)?))
}

/// How many instances there are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_len(
    crowd: *const CavalcadeCrowd,
    out: *mut usize,
) -> CavalcadeResult {
    give(out, || Ok(read(crowd)?.len()))
}

/// Writes every instance's handle to `instances`, by index, and how many there are to `out`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_instances(
    crowd: *const CavalcadeCrowd,
    instances: *mut CavalcadeInstance,
    capacity: usize,
    out: *mut usize,
) -> CavalcadeResult {
    give(out, || {
        let crowd = read(crowd)?;
        let places = room(instances, capacity, crowd.len(), "instances")?;
        for (place, instance) in places.iter_mut().zip(crowd.instances()) {
            *place = instance.to_bits();
        }
        Ok(crowd.len())
    })
}

/// Whether a handle is of a live instance.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_contains(
    crowd: *const CavalcadeCrowd,
    instance: CavalcadeInstance,
    out: *mut bool,
) -> CavalcadeResult {
    give(out, || Ok(read(crowd)?.contains(Instance::from_bits(instance))))
}

/// The fingerprint of one instance's character, which tells whose meshes to draw it with.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_character_fingerprint(
    crowd: *const CavalcadeCrowd,
    instance: CavalcadeInstance,
    out: *mut u64,
) -> CavalcadeResult {
    give(out, || Ok(read(crowd)?.character(Instance::from_bits(instance))?.fingerprint()))
}

/// A hash of all its state. Crowds that have had the same calls have the same one, on any platform.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_checksum(
    crowd: *const CavalcadeCrowd,
    out: *mut u64,
) -> CavalcadeResult {
    give(out, || Ok(read(crowd)?.checksum()))
}

/// All its state, in a format that every later release will read. Characters are only named.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_to_bytes(
    crowd: *const CavalcadeCrowd,
    out: *mut CavalcadeBytes,
) -> CavalcadeResult {
    give(out, || Ok(read(crowd)?.to_bytes().into()))
}

/// Loads a saved crowd, given at least its characters, in any order. It goes on with the same bits,
/// events and handles.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_from_bytes(
    data: *const u8,
    size: usize,
    characters: *const *const CavalcadeCharacter,
    character_count: usize,
    out: *mut *mut CavalcadeCrowd,
) -> CavalcadeResult {
    create(out, || {
        let characters = array(characters, character_count, "characters")?.iter();
        let characters = characters.map(|&it| baked(it).cloned()).collect::<Result<Vec<_>, _>>()?;
        Ok(Crowd::from_bytes(array(data, size, "data")?, &characters)?.into())
    })
}
