//! Handles to the bones, clips, markers and float channels of one character.

use super::Baked;
use crate::Result;
use crate::support::error::ensure;

macro_rules! handle {
    ($(#[$doc:meta])* $name:ident, $noun:literal, $count:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name {
            pub(crate) character: u64,
            pub(crate) index: u32,
        }

        impl $name {
            #[doc = concat!("The ", $noun, "'s index in its character, counted from 0.")]
            pub fn index(self) -> usize {
                self.index as usize
            }

            /// The handle as a number to store or send. It is valid in any process.
            pub fn to_bits(self) -> u128 {
                u128::from(self.character) << 32 | u128::from(self.index)
            }

            /// Undoes [`to_bits`](Self::to_bits). Calls refuse a handle from any other number.
            pub fn from_bits(bits: u128) -> Self {
                let index = if bits >> 96 == 0 { bits as u32 } else { u32::MAX };
                Self { character: (bits >> 32) as u64, index }
            }

            /// The index, if this handle is one of `character`'s.
            #[inline]
            pub(crate) fn index_in(self, character: &Baked) -> Result<usize> {
                character.check_owns(self.character, $noun)?;
                let (count, name): (fn(&Baked) -> usize, _) = ($count, &character.name);
                let index = self.index();
                ensure!(index < count(character), WrongCharacter, "{name} has no {} {index}", $noun);
                Ok(index)
            }
        }
    };
}

handle!(
    /// A bone of one [`Character`](crate::Character). Its index is the same as in the armature.
    BoneId,
    "bone",
    |character| character.bones.len()
);
handle!(
    /// A clip of one [`Character`](crate::Character). Its index is the same as in the armature.
    ClipId,
    "clip",
    |character| character.rest_clip() as usize
);
handle!(
    /// A marker name of one [`Character`](crate::Character), shared by all clips that use the name.
    MarkerId,
    "marker",
    |character| character.marker_names.len()
);
handle!(
    /// A morph or other [float channel](crate::FloatChannel) of one [`Character`](crate::Character).
    /// Its index is the same as in the armature. [`Crowd::set_float`](crate::Crowd::set_float) has
    /// an example.
    FloatId,
    "float channel",
    |character| character.floats.channels.len()
);

impl Baked {
    #[inline]
    pub fn bone_id(&self, index: u32) -> BoneId {
        BoneId { character: self.fingerprint, index }
    }

    #[inline]
    pub fn clip_id(&self, index: u32) -> ClipId {
        ClipId { character: self.fingerprint, index }
    }
}
