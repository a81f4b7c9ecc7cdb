//! Who may use a crowd when.
//!
//! What Rust refuses to compile is refused here at run time: changing a crowd that has a frame, and
//! two calls that would race.

use std::sync::{Arc, Mutex, RwLock, TryLockError};

use cavalcade::{Crowd, Evaluator, Instance};

use super::CavalcadeInstance;
use crate::pointers::{array, object, outputs};
use crate::result::{CavalcadeResult, Failure, Result, guard};
use crate::scratch::Scratch;

/// A set of character instances, with their placements, playback state and mounts.
pub struct CavalcadeCrowd {
    /// Each frame has a clone of the `Arc`.
    state: RwLock<Arc<Crowd>>,
    /// The evaluators that no frame is using.
    pub evaluators: Arc<Mutex<Vec<Evaluator>>>,
}

impl From<Crowd> for CavalcadeCrowd {
    fn from(crowd: Crowd) -> Self {
        Self { state: RwLock::new(Arc::new(crowd)), evaluators: Arc::default() }
    }
}

/// The crowd, which cannot be changed while this is held.
pub unsafe fn read(crowd: *const CavalcadeCrowd) -> Result<Arc<Crowd>> {
    Ok(object(crowd, "crowd")?.state.try_read()?.clone())
}

/// The body of an entry point that changes a crowd.
pub unsafe fn change(
    crowd: *mut CavalcadeCrowd,
    body: impl FnOnce(&mut Crowd) -> Result<()>,
) -> CavalcadeResult {
    guard(|| {
        let mut state = object(crowd, "crowd")?.state.try_write()?;
        let cause =
            "the crowd cannot change while it is being read; free its frames and their jobs";
        body(Arc::get_mut(&mut state).ok_or_else(|| Failure::new(CavalcadeResult::InUse, cause))?)
    })
}

/// The same, for one that takes `instances` and their `count`.
pub unsafe fn change_all(
    crowd: *mut CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    body: impl FnOnce(&mut Crowd, &[Instance]) -> Result<()>,
) -> CavalcadeResult {
    change(crowd, |crowd| body(crowd, &handles(instances, count, "instances")?))
}

pub unsafe fn handles(
    bits: *const CavalcadeInstance,
    count: usize,
    name: &str,
) -> Result<Scratch<Instance>> {
    Ok(array(bits, count, name)?.iter().copied().map(Instance::from_bits).collect())
}

pub fn check_live(crowd: &Crowd, instances: &[Instance]) -> Result<()> {
    instances.iter().enumerate().try_for_each(|(entry, &instance)| {
        crowd.character(instance).map(drop).map_err(|error| Failure::from(error).in_entry(entry))
    })
}

/// For a call whose outcome is the same for all live instances, so that it fails for the first or none.
pub fn each(
    crowd: &mut Crowd,
    instances: &[Instance],
    call: impl Fn(&mut Crowd, Instance) -> cavalcade::Result<()>,
) -> Result<()> {
    check_live(crowd, instances)?;
    Ok(instances.iter().try_for_each(|&instance| call(crowd, instance))?)
}

/// The same, for one whose outcome is the same for all of one character.
pub fn each_of_one_character(
    crowd: &mut Crowd,
    instances: &[Instance],
    call: impl Fn(&mut Crowd, Instance) -> cavalcade::Result<()>,
) -> Result<()> {
    check_live(crowd, instances)?;
    let differs = |&instance: &Instance| crowd.character(instance) != crowd.character(instances[0]);
    if let Some(entry) = instances.iter().position(differs) {
        let cause = "its character is not the first entry's";
        return Err(Failure::new(CavalcadeResult::WrongCharacter, cause).in_entry(entry));
    }
    Ok(instances.iter().try_for_each(|&instance| call(crowd, instance))?)
}

impl<T> From<TryLockError<T>> for Failure {
    fn from(error: TryLockError<T>) -> Self {
        match error {
            TryLockError::WouldBlock => {
                Self::new(CavalcadeResult::InUse, "another call on the crowd has not returned")
            }
            TryLockError::Poisoned(_) => Self::new(
                CavalcadeResult::Panic,
                "a bug has spoiled the crowd; it can only be freed",
            ),
        }
    }
}

/// The body of an entry point that asks what any live instance can answer.
pub unsafe fn ask_each<T: Copy>(
    crowd: *const CavalcadeCrowd,
    instances: *const CavalcadeInstance,
    count: usize,
    out: *mut T,
    ask: impl Fn(&Crowd, Instance) -> cavalcade::Result<T>,
) -> CavalcadeResult {
    guard(|| {
        let (crowd, all) = (read(crowd)?, handles(instances, count, "instances")?);
        check_live(&crowd, &all)?;
        for (out, &instance) in outputs(out, count, "out")?.iter_mut().zip(&*all) {
            *out = ask(&crowd, instance)?;
        }
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;
    use crate::crowd::cavalcade_crowd_advance;
    use crate::result::cavalcade_error_message;

    #[test]
    fn a_panic_is_a_result_and_spoils_only_its_crowd() {
        let [spoiled, other] = &mut [Crowd::new(), Crowd::new()].map(CavalcadeCrowd::from);
        // SAFETY: the crowds are live, and the message is read before the next failure.
        unsafe {
            assert_eq!(change(spoiled, |_| panic!("at {}", 7)), CavalcadeResult::Panic);
            assert_eq!(CStr::from_ptr(cavalcade_error_message()), c"a bug in Cavalcade: at 7");
            assert_eq!(cavalcade_crowd_advance(spoiled, 0.1), CavalcadeResult::Panic);
            assert!(read(spoiled).is_err());
            assert_eq!(cavalcade_crowd_advance(other, 0.1), CavalcadeResult::Ok);
        }
    }
}
