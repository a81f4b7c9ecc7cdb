//! Errors, warnings, and the remedies that they suggest.

mod remedy;
mod warnings;

use std::fmt::{self, Write};

pub use remedy::Remedy;
pub use warnings::{Warning, WarningKind};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The reason that a call failed. A call that returns an error has changed nothing.
///
/// [`kind`](Self::kind) and [`remedy`](Self::remedy) are for programs. The `Display` text is for
/// people: it names the place, the cause and the remedy, and escapes any control characters that
/// came from a file.
///
/// ```
/// use cavalcade::{Armature, Bone, ErrorKind};
///
/// let armature = Armature::new("horse", [Bone::new("Saddle")])?;
/// let error = armature.bone_index("saddle").unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::UnknownName);
/// assert_eq!(error.to_string(), r#"horse has no bone "saddle"; did you mean "Saddle"?"#);
/// assert_eq!(format!("{error:?}"), format!("{error} (UnknownName)"));
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    remedy: Option<Remedy>,
    file: Option<String>,
    line: Option<usize>,
}

/// The category of an [`Error`], for a program to match on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file could not be read or written.
    Io,
    /// A file is truncated, or breaks its format's rules.
    Malformed,
    /// A file is in a format, or needs a feature, that this build does not read.
    Unsupported,
    /// A file refers to a URL, or to a side file (such as a buffer) outside its own folder.
    Forbidden,
    /// A size or count is over a limit or budget.
    LimitExceeded,
    /// Bones form a cycle, or something refers to a bone that does not exist.
    InvalidHierarchy,
    /// Keys or transforms are not finite, are out of order, or do not match in number.
    InvalidKeys,
    /// No clip, bone or other named item has the given name, or two rigs have too few bones in
    /// common.
    UnknownName,
    /// An argument is out of range, or does not suit the state of the instance, armature or clip
    /// that it applies to.
    InvalidArgument,
    /// The instance has been despawned, or was never in this crowd.
    StaleInstance,
    /// A clip, bone, mask or gait belongs to another character.
    WrongCharacter,
    /// The attachment would make an instance ride itself, directly or through other instances.
    MountCycle,
    /// A clip that was to be made into a loop has no part that repeats.
    NoCycle,
    /// There is not enough memory for the instances that were to be spawned.
    OutOfMemory,
    /// A [`CancelToken`](crate::CancelToken) stopped the call.
    Cancelled,
    /// The output slice is too short.
    #[non_exhaustive]
    BufferTooShort {
        /// The number of elements (matrices or instances) that the slice must hold.
        needed: usize,
    },
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Details { kind, message, remedy: None, file: None, line: None }))
    }

    /// Out of line, so that a check adds little to the code round it.
    #[cold]
    #[inline(never)]
    pub(crate) fn formatted(kind: ErrorKind, message: fmt::Arguments<'_>) -> Self {
        Self::new(kind, message.to_string())
    }

    /// The category of the error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The file that caused the error, if there is one.
    pub fn file(&self) -> Option<&str> {
        self.0.file.as_deref()
    }

    /// The line of a text file that caused the error, counted from 1, if it is known.
    pub fn line(&self) -> Option<usize> {
        self.0.line
    }

    /// The call or setting of this library that would avoid the error, if there is one.
    pub fn remedy(&self) -> Option<Remedy> {
        self.0.remedy
    }

    /// Returns the `Display` text with the remedy reworded. `words` gives the text for the remedy,
    /// or `None` to leave the remedy out.
    pub fn to_string_with(&self, words: impl FnOnce(Remedy) -> Option<&'static str>) -> String {
        let location = match (self.file(), self.line()) {
            (Some(file), Some(line)) => format!("{file}:{line}: "),
            (Some(file), None) => format!("{file}: "),
            (None, Some(line)) => format!("line {line}: "),
            (None, None) => String::new(),
        };
        sentence(&(location + &self.0.message), self.remedy().and_then(words))
    }

    #[cold]
    pub(crate) fn with_remedy(mut self, remedy: Remedy) -> Self {
        self.0.remedy = Some(remedy);
        self
    }

    /// Says what was being worked on.
    pub(crate) fn about(mut self, subject: impl fmt::Display) -> Self {
        self.0.message = format!("{subject}: {}", self.0.message);
        self
    }

    /// Says which entry of a bulk call is at fault.
    pub(crate) fn about_entry(self, entry: usize) -> Self {
        self.about(format_args!("entry {entry}"))
    }

    /// Names the file, unless a side file has been named already.
    #[cfg(feature = "import")]
    pub(crate) fn in_file(mut self, file: impl fmt::Display) -> Self {
        self.0.file.get_or_insert_with(|| file.to_string());
        self
    }

    #[cfg(feature = "import")]
    #[allow(dead_code, reason = "only the text formats have lines")]
    pub(crate) fn at_line(mut self, line: usize) -> Self {
        self.0.line.get_or_insert(line);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.to_string_with(Remedy::in_rust))
    }
}

/// This is what people see of an error that `main` returns.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} ({:?})", self.kind())
    }
}

impl std::error::Error for Error {}

fn sentence(cause: &str, advice: Option<&str>) -> String {
    advice.map_or(Plain(cause).to_string(), |advice| format!("{}; {advice}", Plain(cause)))
}

/// Text from a file, shown so that it cannot drive a terminal or reorder the line around it.
///
/// Messages quote a name by hand and leave the escaping to this, because `{:?}` also escapes the
/// vowels of Thai and Hindi, and every other combining mark.
struct Plain<'a>(&'a str);

impl fmt::Display for Plain<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            _ if c.is_control() || rearranges_text(c) => c.escape_default().fmt(f),
            _ => f.write_char(c),
        })
    }
}

/// Unicode's controls of direction, and its separators of lines.
fn rearranges_text(c: char) -> bool {
    matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{206f}')
}

/// Makes an [`Error`] from a kind, an optional `=> Remedy`, and a format string.
macro_rules! error {
    ($kind:ident $(=> $remedy:ident)?, $($message:tt)+) => {
        $crate::Error::formatted($crate::ErrorKind::$kind, format_args!($($message)+))
            $(.with_remedy($crate::Remedy::$remedy))?
    };
}

/// Returns an [`Error`] unless the condition holds. State what is wanted, so that NaN fails it.
macro_rules! ensure {
    ($condition:expr, $kind:ident $(=> $remedy:ident)?, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::support::error::error!($kind $(=> $remedy)?, $($message)+));
        }
    };
}

/// Makes a [`Warning`] in the way that [`error!`] makes an error.
#[cfg(any(feature = "import", feature = "draw"))]
macro_rules! warning {
    ($kind:ident $(=> $remedy:ident)?, $($message:tt)+) => {
        $crate::Warning {
            kind: $crate::WarningKind::$kind,
            message: format!($($message)+),
            remedy: None$(.or(Some($crate::Remedy::$remedy)))?,
        }
    };
}

#[cfg(any(feature = "import", feature = "draw"))]
pub(crate) use warning;
pub(crate) use {ensure, error};
