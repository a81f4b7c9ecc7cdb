//! The library's errors as the exceptions of `_errors.py`.

use std::ffi::CString;

use cavalcade::ErrorKind;
use pyo3::prelude::*;

mod python {
    use pyo3::import_exception;

    import_exception!(cavalcade._errors, AssetWarning);
    import_exception!(cavalcade._errors, Error);
    import_exception!(cavalcade._errors, FileError);
    import_exception!(cavalcade._errors, ForbiddenError);
    import_exception!(cavalcade._errors, InvalidArgumentError);
    import_exception!(cavalcade._errors, LimitExceededError);
    import_exception!(cavalcade._errors, MalformedError);
    import_exception!(cavalcade._errors, MountCycleError);
    import_exception!(cavalcade._errors, NoCycleError);
    import_exception!(cavalcade._errors, StaleInstanceError);
    import_exception!(cavalcade._errors, UnknownNameError);
    import_exception!(cavalcade._errors, UnsupportedError);
    import_exception!(cavalcade._errors, WrongCharacterError);
}

/// The ways out that the library's messages give, and what they are in Python.
const WAYS_OUT: [(&str, &str); 17] = [
    ("`Armature::", "`Armature."),
    ("`Armature.set_feet`", "`Armature.feet`"),
    ("`Character::from_bytes`", "`Character.from_bytes`"),
    ("`Crowd::from_bytes`", "`Crowd.from_bytes`"),
    ("`Gaze::ending_in`", "`head=`"),
    ("`Limits::with_bones`", "`limits=False`"),
    ("; `Limits::with_depth` raises that limit", ""),
    ("`Limits::with_file_bytes`", "`limits=False`"),
    ("`Limits::with_keys`", "`limits=False`"),
    ("`Limits::with_resampled_keys`", "`limits=False`"),
    ("`Limits::with_work_per_byte`", "`limits=False`"),
    ("`Loader::with_bvh_positions`", "`bvh_positions=\"add\"`"),
    ("`Loader::with_outside_files`", "`outside_files=True`"),
    ("`Retarget::pair`", "`pairs=`"),
    ("`RootMotion::climbing`", "`climbing=True`"),
    ("; `Stage::with_overdraw` raises that limit", ""),
    ("; `Stage::with_texture_bytes` raises that limit", ""),
];

fn in_python(message: &str) -> String {
    WAYS_OUT.iter().fold(message.into(), |text: String, (rust, python)| text.replace(rust, python))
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

pub fn warn(py: Python<'_>, messages: &[String]) -> PyResult<()> {
    let category = py.get_type::<python::AssetWarning>();
    messages.iter().try_for_each(|it| PyErr::warn(py, &category, &CString::new(in_python(it))?, 1))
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
            _ => python::Error::new_err,
        };
        Self(exception(in_python(&error.to_string())))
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
