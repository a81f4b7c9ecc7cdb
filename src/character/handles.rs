//! Names of one character, looked up once.

use super::Baked;
use crate::Result;

macro_rules! handle {
    ($(#[$doc:meta])* $name:ident, $noun:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub struct $name {
            pub(crate) character: u32,
            pub(crate) index: u32,
        }

        // Without the serial, which depends on what else the process has baked.
        impl std::hash::Hash for $name {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                self.index.hash(state);
            }
        }

        impl $name {
            #[doc = concat!("The ", $noun, "'s place among its character's, counted from 0.")]
            pub fn index(self) -> usize {
                self.index as usize
            }

            /// The index, if this handle is one of `character`'s.
            #[inline]
            pub(crate) fn within(self, character: &Baked) -> Result<usize> {
                character.check_owns(self.character, $noun).map(|()| self.index())
            }
        }
    };
}

handle!(
    /// A bone of one [`Character`](crate::Character). Its index is the same as in the armature.
    BoneId,
    "bone"
);
handle!(
    /// A clip of one [`Character`](crate::Character). Its index is the same as in the armature.
    ClipId,
    "clip"
);
handle!(
    /// A marker name of one [`Character`](crate::Character), whichever of its clips use it.
    MarkerId,
    "marker"
);
