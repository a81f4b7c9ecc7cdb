//! Result codes, their messages, and the guard that keeps panics in.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use cavalcade::{ErrorKind, Remedy};

/// The outcome of a call. Later releases may add failure codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum CavalcadeResult {
    /// The call succeeded.
    Ok = 0,
    /// A required pointer is NULL.
    NullPointer = 1,
    /// An argument is out of range, or is not valid in the instance's current state.
    InvalidArgument = 2,
    /// An output array is too short. The message says how many elements it needs.
    BufferTooShort = 3,
    /// The instance has been despawned, or this crowd never issued the handle.
    StaleInstance = 4,
    /// A clip, bone, gait, mask, gaze, limb or set of legs belongs to another character. Or a saved
    /// crowd needs a character that was not given.
    WrongCharacter = 5,
    /// No clip, bone or marker has the given name. The message lists near matches.
    UnknownName = 6,
    /// Mounting would make an instance ride itself, directly or through other instances.
    MountCycle = 7,
    /// A clip cannot be made into a loop, because no part of it repeats.
    NoCycle = 8,
    /// A file could not be read.
    Io = 9,
    /// A file or a buffer is truncated, is damaged, or breaks its format's rules.
    Malformed = 10,
    /// A file's format or version is not supported.
    Unsupported = 11,
    /// A file refers to a URL, or to a side file outside its own folder.
    Forbidden = 12,
    /// A size or a count exceeds a limit.
    LimitExceeded = 13,
    /// The crowd has a frame or jobs that have not been freed, or another call on the crowd has not
    /// returned.
    InUse = 14,
    /// Cavalcade has a bug. If the call was changing a crowd, that crowd can now only be freed.
    Panic = 15,
    /// There is not enough memory to spawn the instances.
    OutOfMemory = 16,
}

/// The function or the flag for a remedy, if C has one.
pub fn advice(remedy: Remedy) -> Option<&'static str> {
    use Remedy::*;
    Some(match remedy {
        RaiseByteLimit
        | RaiseBoneLimit
        | RaiseKeyLimit
        | RaiseResampledKeyLimit
        | RaiseWorkLimit => "CAVALCADE_LOAD_NO_LIMITS raises that limit",
        AllowOutsideFiles => "move it in, or use CAVALCADE_LOAD_OUTSIDE_FILES",
        LoadAsCharacter => "cavalcade_character_load loads it",
        LoadAsCrowd => "cavalcade_crowd_from_bytes loads it",
        LoadByName => "cavalcade_crowd_from_bytes_by_name matches characters by name",
        Retarget => "retarget the clips with cavalcade_armature_retarget",
        NameHead => "name one with the argument `head`",
        MakeLoop => "make it one with cavalcade_armature_make_loop",
        MakeGait => "before baking, give them root motion with cavalcade_armature_make_gait",
        AttachLimbs => "call `cavalcade_armature_attach_limbs` before baking",
        PairBones => "pair their bones with cavalcade_armature_retarget_with",
        NameFeet => "name its ankles with cavalcade_armature_set_feet",
        SetVelocity => "cavalcade_armature_set_velocity gives a clip a velocity",
        CloseLoop => {
            "to loop it all the same, use cavalcade_armature_cut and cavalcade_armature_close_loop"
        }
        AddBvhPositions => {
            "the other languages have a setting for that, and can bake the character"
        }
        _ => return None,
    })
}

pub type Result<T, E = Failure> = std::result::Result<T, E>;

pub struct Failure {
    code: CavalcadeResult,
    message: String,
}

impl Failure {
    pub fn new(code: CavalcadeResult, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(CavalcadeResult::InvalidArgument, message)
    }

    /// Says which entry of an array is at fault, as the Rust library does.
    pub fn in_entry(self, entry: usize) -> Self {
        Self::new(self.code, format!("entry {entry}: {}", self.message))
    }
}

impl From<cavalcade::Error> for Failure {
    fn from(error: cavalcade::Error) -> Self {
        let code = match error.kind() {
            ErrorKind::Io => CavalcadeResult::Io,
            ErrorKind::Malformed => CavalcadeResult::Malformed,
            ErrorKind::InvalidHierarchy | ErrorKind::InvalidKeys if error.file().is_some() => {
                CavalcadeResult::Malformed
            }
            ErrorKind::Unsupported => CavalcadeResult::Unsupported,
            ErrorKind::Forbidden => CavalcadeResult::Forbidden,
            ErrorKind::LimitExceeded => CavalcadeResult::LimitExceeded,
            ErrorKind::UnknownName => CavalcadeResult::UnknownName,
            ErrorKind::StaleInstance => CavalcadeResult::StaleInstance,
            ErrorKind::WrongCharacter => CavalcadeResult::WrongCharacter,
            ErrorKind::MountCycle => CavalcadeResult::MountCycle,
            ErrorKind::NoCycle => CavalcadeResult::NoCycle,
            ErrorKind::BufferTooShort { .. } => CavalcadeResult::BufferTooShort,
            ErrorKind::OutOfMemory => CavalcadeResult::OutOfMemory,
            _ => CavalcadeResult::InvalidArgument,
        };
        Self::new(code, error.to_string_with(advice))
    }
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// Returns the message of the calling thread's most recent failure, or "" if it has had none. The
/// string is safe to print, and stays valid until that thread's next failure.
#[unsafe(no_mangle)]
pub extern "C" fn cavalcade_error_message() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Runs the body of an entry point.
pub fn guard(body: impl FnOnce() -> Result<()>) -> CavalcadeResult {
    // A crowd's lock is poisoned if it was being changed, so no broken state is seen again.
    let failure = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return CavalcadeResult::Ok,
        Ok(Err(failure)) => failure,
        Err(panic) => {
            let owned = panic.downcast_ref::<String>().map(String::as_str);
            let cause = owned.or(panic.downcast_ref().copied()).unwrap_or_default();
            Failure::new(CavalcadeResult::Panic, format!("a bug in Cavalcade: {cause}"))
        }
    };
    // A thread that is ending has nowhere to keep it.
    _ = MESSAGE.try_with(|message| message.replace(c_string(&failure.message)));
    failure.code
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}

/// Refuses flags that this release does not know, and then tells which are set.
pub fn flags(given: u32, known: u32) -> Result<impl Fn(u32) -> bool> {
    match given & !known {
        0 => Ok(move |flag| given & flag != 0),
        unknown => Err(Failure::invalid(format!("the flags have unknown bits: {unknown:#x}"))),
    }
}
