//! The library's errors as the exceptions of `_errors.py`.

use cavalcade::{ErrorKind, Remedy, Warning, WarningKind};
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;

mod python {
    use pyo3::import_exception;

    import_exception!(cavalcade._errors, AmbiguousWarning);
    import_exception!(cavalcade._errors, AssetWarning);
    import_exception!(cavalcade._errors, Error);
    import_exception!(cavalcade._errors, FileError);
    import_exception!(cavalcade._errors, ForbiddenError);
    import_exception!(cavalcade._errors, InvalidArgumentError);
    import_exception!(cavalcade._errors, LimitExceededError);
    import_exception!(cavalcade._errors, MalformedError);
    import_exception!(cavalcade._errors, MalformedWarning);
    import_exception!(cavalcade._errors, MissingTextureWarning);
    import_exception!(cavalcade._errors, MountCycleError);
    import_exception!(cavalcade._errors, NoCycleError);
    import_exception!(cavalcade._errors, StaleInstanceError);
    import_exception!(cavalcade._errors, UnknownNameError);
    import_exception!(cavalcade._errors, UnsupportedError);
    import_exception!(cavalcade._errors, UnsupportedWarning);
    import_exception!(cavalcade._errors, WrongCharacterError);
}

/// The argument or the method for a remedy, if Python has one.
fn advice(remedy: Remedy) -> Option<&'static str> {
    use Remedy::*;
    Some(match remedy {
        RaiseByteLimit
        | RaiseBoneLimit
        | RaiseKeyLimit
        | RaiseResampledKeyLimit
        | RaiseWorkLimit => "`limits=False` raises that limit, in `load`",
        RaiseOverdrawLimit | RaiseTextureLimit => "`Shot(limits=False)` raises that limit",
        AllowOutsideFiles => "move it in, or use `outside_files=True`",
        AddBvhPositions => "if they add to it, use `bvh_positions=\"add\"`",
        LoadAsCharacter => "`Character.from_bytes` loads it",
        LoadAsCrowd => "`Crowd.from_bytes` loads it",
        LoadByName => "`by_name=True` matches characters by name",
        Retarget => "retarget the clips with `Armature.retarget`",
        PairBones => "pair their bones with `pairs=`",
        AttachLimbs => "call `Armature.attach_limbs` before baking",
        NameFeet => "name its ankles with `Armature.feet`",
        NameHead => "name one with `head=`",
        SetVelocity => "`Armature.set_velocity` gives a clip a velocity",
        MakeLoop => "make it one with `Armature.make_loop`",
        MakeGait => "before baking, give them root motion with `Armature.make_gait`",
        CloseLoop => "to loop it all the same, use `Armature.cut` and `Armature.close_loop`",
        ReachToPoint => "leave out `pinned=`",
        _ => return None,
    })
}

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// An exception, which `?` can make from the library's errors too.
pub struct Failure(PyErr);

pub fn invalid(message: impl Into<String>) -> Failure {
    python::InvalidArgumentError::new_err(message.into()).into()
}

pub fn wrong_type(message: String) -> Failure {
    pyo3::exceptions::PyTypeError::new_err(message).into()
}

pub fn stale(message: String) -> Failure {
    python::StaleInstanceError::new_err(message).into()
}

pub fn wrong_character(message: String) -> Failure {
    python::WrongCharacterError::new_err(message).into()
}

pub fn unknown_name(message: String) -> Failure {
    python::UnknownNameError::new_err(message).into()
}

pub fn over_limit(message: String) -> Failure {
    python::LimitExceededError::new_err(message).into()
}

/// A warning as an instance of its class. Python shows equal texts only once, so `source` is in it.
pub fn warning<'py>(
    py: Python<'py>,
    source: Option<&str>,
    warning: &Warning,
) -> PyResult<Bound<'py, PyAny>> {
    let class = match warning.kind() {
        WarningKind::Unsupported => py.get_type::<python::UnsupportedWarning>(),
        WarningKind::Ambiguous => py.get_type::<python::AmbiguousWarning>(),
        WarningKind::Malformed => py.get_type::<python::MalformedWarning>(),
        WarningKind::MissingTexture => py.get_type::<python::MissingTextureWarning>(),
        _ => py.get_type::<python::AssetWarning>(),
    };
    let text = warning.to_string_with(advice);
    class.call1((source.map_or(text.clone(), |source| format!("{source:?}: {text}")),))
}

pub fn warn(py: Python<'_>, source: Option<&str>, warnings: &[Warning]) -> PyResult<()> {
    for each in warnings {
        py.import("warnings")?.call_method1("warn", (warning(py, source, each)?,))?;
    }
    Ok(())
}

impl From<cavalcade::Error> for Failure {
    fn from(error: cavalcade::Error) -> Self {
        let exception: fn(String) -> PyErr = match error.kind() {
            ErrorKind::Io => python::FileError::new_err,
            ErrorKind::Malformed => python::MalformedError::new_err,
            ErrorKind::InvalidHierarchy | ErrorKind::InvalidKeys => match error.file() {
                Some(_) => python::MalformedError::new_err,
                None => python::InvalidArgumentError::new_err,
            },
            ErrorKind::Unsupported => python::UnsupportedError::new_err,
            ErrorKind::Forbidden => python::ForbiddenError::new_err,
            ErrorKind::LimitExceeded => python::LimitExceededError::new_err,
            ErrorKind::UnknownName => python::UnknownNameError::new_err,
            ErrorKind::InvalidArgument | ErrorKind::BufferTooShort { .. } => {
                python::InvalidArgumentError::new_err
            }
            ErrorKind::StaleInstance => python::StaleInstanceError::new_err,
            ErrorKind::WrongCharacter => python::WrongCharacterError::new_err,
            ErrorKind::MountCycle => python::MountCycleError::new_err,
            ErrorKind::NoCycle => python::NoCycleError::new_err,
            ErrorKind::OutOfMemory => PyMemoryError::new_err,
            _ => python::Error::new_err,
        };
        Self(exception(error.to_string_with(advice)))
    }
}

impl From<PyErr> for Failure {
    fn from(exception: PyErr) -> Self {
        Self(exception)
    }
}

impl From<Failure> for PyErr {
    fn from(Failure(exception): Failure) -> Self {
        exception
    }
}
