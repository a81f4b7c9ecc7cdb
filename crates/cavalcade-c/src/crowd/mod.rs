//! The crowd: who is in it, its clock, and its bytes.

pub mod access;
mod events;
mod floats;
mod goals;
mod layers;
mod machines;
mod placing;
mod playing;
mod poses;
pub mod rays;
mod walking;

use std::ptr;

pub use access::CavalcadeCrowd;
use access::{change, change_all, read};
use cavalcade::{Character, Crowd, Instance};

use crate::bytes::CavalcadeBytes;
use crate::character::{CavalcadeCharacter, baked};
use crate::geometry::CavalcadeAffine;
use crate::pointers::{array, create, free, give, object, outputs, room};
use crate::result::{CavalcadeResult, Failure, guard};

/// A handle to one instance in a crowd. It is never 0, and also works in copies of the crowd, in
/// any process. Once the instance is despawned, the handle stays stale for ever. Unrelated crowds
/// issue the same numbers, so a handle from the wrong crowd cannot be detected.
pub type CavalcadeInstance = u64;

/// Sets the number of threads that advance and pose large crowds, from 1 to 1024. The default is
/// one per core. With 1, all work stays on the calling thread. This call succeeds only once, and
/// only before any large crowd has been used.
#[unsafe(no_mangle)]
pub extern "C" fn cavalcade_set_thread_count(count: u32) -> CavalcadeResult {
    const MAX_THREADS: u32 = 1024;

    guard(|| {
        if !(1..=MAX_THREADS).contains(&count) {
            return Err(Failure::invalid(format!(
                "the count is {count}, not from 1 to {MAX_THREADS}"
            )));
        }
        let started = rayon::ThreadPoolBuilder::new().num_threads(count as usize).build_global();
        started.map_err(|cause| Failure::invalid(format!("cannot start threads: {cause}")))
    })
}

/// Returns a small index for an instance, for use in your own arrays. No other live instance of the
/// crowd has the same index. It is less than the largest number of instances that the crowd has
/// held at once.
#[unsafe(no_mangle)]
pub extern "C" fn cavalcade_instance_index(instance: CavalcadeInstance) -> u32 {
    Instance::from_bits(instance).index() as u32
}

/// Creates an empty crowd.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_new(out: *mut *mut CavalcadeCrowd) -> CavalcadeResult {
    create(out, || Ok(Crowd::new().into()))
}

/// Creates an empty crowd whose world is measured from a point on your map, such as one in UTM
/// coordinates. `origin` is three numbers. Subtract them from your positions before you make those
/// floats, which hold a millimetre only within 8 km.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_new_with_origin(
    origin: *const f64,
    out: *mut *mut CavalcadeCrowd,
) -> CavalcadeResult {
    create(out, || Ok(Crowd::with_origin(*object(origin.cast(), "origin")?)?.into()))
}

/// Gets the three numbers of a crowd's origin, which is saved with it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_origin(
    crowd: *const CavalcadeCrowd,
    out: *mut f64,
) -> CavalcadeResult {
    give(out.cast::<[f64; 3]>(), || Ok(read(crowd)?.origin()))
}

/// Frees a crowd.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_free(crowd: *mut CavalcadeCrowd) {
    free(crowd);
}

/// Makes `crowd` a copy of `source`, reusing the memory of `crowd`. Use it to take a snapshot, and
/// to roll back to one.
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

/// Spawns an instance of `character` in its rest pose at each of `placements`, and writes the
/// handles to `out`.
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

/// Removes instances. Their riders are dismounted, and stay where they are in the world.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_despawn(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
) -> CavalcadeResult {
    change_all(crowd, instances, count, |crowd, all| Ok(crowd.despawn_bulk(all)?))
}

/// Switches instances to another character, such as a new bake of the same asset. Clips and bones
/// are matched by name, and the instances' events are dropped. For more than one instance,
/// the call works on a copy of the crowd, and so takes as long as copying the crowd.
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

/// Advances every clock and cross-fade by `seconds`, without posing anything. A negative step runs
/// the clocks backwards, and leaves cross-fades where they are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_advance(
    crowd: *mut CavalcadeCrowd,
    seconds: f64,
) -> CavalcadeResult {
    change(crowd, |crowd| Ok(crowd.advance(seconds)?))
}

/// Gets the number of live instances.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_len(
    crowd: *const CavalcadeCrowd,
    out: *mut usize,
) -> CavalcadeResult {
    give(out, || Ok(read(crowd)?.len()))
}

/// Writes every instance's handle to `instances`, in index order, and their number to `out`.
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

/// Tests whether a handle names a live instance.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_contains(
    crowd: *const CavalcadeCrowd,
    instance: CavalcadeInstance,
    out: *mut bool,
) -> CavalcadeResult {
    give(out, || Ok(read(crowd)?.contains(Instance::from_bits(instance))))
}

/// Gets the fingerprint of an instance's character, which tells you which meshes to draw it with.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_character_fingerprint(
    crowd: *const CavalcadeCrowd,
    instance: CavalcadeInstance,
    out: *mut u64,
) -> CavalcadeResult {
    give(out, || Ok(read(crowd)?.character(Instance::from_bits(instance))?.fingerprint()))
}

/// Gets a hash of the crowd's entire state. Crowds that have received the same calls have the same
/// checksum on every platform.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_checksum(
    crowd: *const CavalcadeCrowd,
    out: *mut u64,
) -> CavalcadeResult {
    give(out, || Ok(read(crowd)?.checksum()))
}

/// Serialises the crowd's entire state, in a format that every later release can read. The
/// characters are not included: only their fingerprints, their names, and the names of their bones,
/// clips and nested characters are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_to_bytes(
    crowd: *const CavalcadeCrowd,
    out: *mut CavalcadeBytes,
) -> CavalcadeResult {
    give(out, || Ok(read(crowd)?.to_bytes().into()))
}

/// Loads a saved crowd. `characters` must include every character that the crowd uses, in any
/// order, and they are matched by fingerprint. The loaded crowd has the same handles and events as
/// the original, and continues bit for bit as the original would.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_from_bytes(
    data: *const u8,
    size: usize,
    characters: *const *const CavalcadeCharacter,
    character_count: usize,
    out: *mut *mut CavalcadeCrowd,
) -> CavalcadeResult {
    load(data, size, characters, character_count, out, Crowd::from_bytes)
}

/// Like cavalcade_crowd_from_bytes, but also accepts characters that have changed since the crowd
/// was saved. Each saved character is matched by fingerprint if possible, and otherwise by name.
/// Its instances then move to the match as in cavalcade_crowd_set_character.
///
/// The call fails with CAVALCADE_RESULT_WRONG_CHARACTER if no given character has the name, or if
/// the name is ambiguous because several unmatched characters have it. It fails with
/// CAVALCADE_RESULT_UNKNOWN_NAME if a clip or a bone that is in use no longer exists. A crowd saved
/// in format version 1 holds no names, so load it with its original characters and save it again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_from_bytes_by_name(
    data: *const u8,
    size: usize,
    characters: *const *const CavalcadeCharacter,
    character_count: usize,
    out: *mut *mut CavalcadeCrowd,
) -> CavalcadeResult {
    load(data, size, characters, character_count, out, Crowd::from_bytes_by_name)
}

/// The body of an entry point that loads a saved crowd with `from_bytes`.
unsafe fn load(
    data: *const u8,
    size: usize,
    characters: *const *const CavalcadeCharacter,
    character_count: usize,
    out: *mut *mut CavalcadeCrowd,
    from_bytes: impl FnOnce(&[u8], &[Character]) -> cavalcade::Result<Crowd>,
) -> CavalcadeResult {
    create(out, || {
        let characters = array(characters, character_count, "characters")?.iter();
        let characters = characters.map(|&it| baked(it).cloned()).collect::<Result<Vec<_>, _>>()?;
        Ok(from_bytes(array(data, size, "data")?, &characters)?.into())
    })
}
