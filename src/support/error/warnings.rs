//! Warnings from calls that succeed.

use std::fmt;

use super::{Remedy, sentence};

/// Something that a successful call left out or assumed.
///
/// A warning is given only if a file uses a feature that Cavalcade does not support, is partly
/// unreadable, or does not say enough for the right result to be known. The `Display` text escapes
/// control characters, so it is safe to print.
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

/// The category of a [`Warning`], for a program to match on.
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
    /// The file can be interpreted in more than one way. The message says which was chosen.
    Ambiguous,
    /// A part of the file breaks its format's rules, but the rest could be read.
    Malformed,
    /// An image could not be found, read or decoded, so its meshes have a plain colour.
    MissingTexture,
}

impl Warning {
    /// The category of the warning.
    pub fn kind(&self) -> WarningKind {
        self.kind
    }

    /// The call or setting of this library that would avoid the warning, if there is one.
    pub fn remedy(&self) -> Option<Remedy> {
        self.remedy
    }

    /// Returns the `Display` text with the remedy reworded. `words` gives the text for the remedy,
    /// or `None` to leave the remedy out.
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
