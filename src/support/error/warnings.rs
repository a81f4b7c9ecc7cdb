use std::fmt;

use super::{Remedy, sentence};

/// Something that was left out or assumed, in a call that still succeeded.
///
/// There is one only where a file uses a feature that Cavalcade does not support, or does not say
/// enough for the right result to be known. Its `Display` text is safe to print.
///
/// ```
/// # #[cfg(feature = "bvh")] {
/// use cavalcade::{Loader, WarningKind};
///
/// let file = b"HIERARCHY ROOT Hips { OFFSET 0 9 0 CHANNELS 1 Yposition }
///              MOTION Frames: 1 Frame Time: 1\n 4";
/// let asset = Loader::new().load_bytes("jump.bvh", file, |name| std::fs::read(name))?;
/// let warning = &asset.warnings()[0];
/// assert_eq!(warning.kind(), WarningKind::Ambiguous);
/// println!("warning: {warning}");
/// # }
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Warning {
    pub(crate) kind: WarningKind,
    pub(crate) message: String,
    pub(crate) remedy: Option<Remedy>,
}

/// The cause of a [`Warning`].
///
/// ```
/// use cavalcade::WarningKind;
///
/// let horse = cavalcade::load("data/horse.glb")?;
/// assert!(horse.warnings().iter().all(|warning| warning.kind() != WarningKind::Malformed));
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WarningKind {
    /// The file uses a feature that Cavalcade does not have, which was left out or approximated.
    Unsupported,
    /// The file can be read in more than one way. The message says which was taken.
    Ambiguous,
    /// A part of the file breaks its format's rules, and the rest could be read.
    Malformed,
    /// An image could not be found, read or decoded, so its meshes have a plain colour.
    MissingTexture,
}

impl Warning {
    /// The cause.
    pub fn kind(&self) -> WarningKind {
        self.kind
    }

    /// What the caller can do about it, if that is another call or setting of this library's.
    pub fn remedy(&self) -> Option<Remedy> {
        self.remedy
    }

    /// The `Display` text, with the remedy in the caller's own `words`, or left out for `None`.
    pub fn to_string_with(&self, words: impl FnOnce(Remedy) -> Option<&'static str>) -> String {
        sentence(&self.message, self.remedy.and_then(words))
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.to_string_with(Remedy::in_rust))
    }
}

impl fmt::Debug for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} ({:?})", self.kind)
    }
}
