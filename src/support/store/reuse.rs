//! Keeping memory, so that steady frames and rollbacks allocate nothing.

use std::fmt;
use std::sync::OnceLock;

/// Implements `Clone` with a `clone_from` that goes field by field. The derived one does not, so
/// it would drop every buffer and allocate it again.
macro_rules! clone_reusing_memory {
    ($type:ident $(<$item:ident>)? { $($field:ident),+ $(,)? }) => {
        impl $(<$item: Clone>)? Clone for $type $(<$item>)? {
            fn clone(&self) -> Self {
                Self { $($field: self.$field.clone()),+ }
            }

            fn clone_from(&mut self, source: &Self) {
                $(self.$field.clone_from(&source.$field);)+
            }
        }
    };
}

pub(crate) use clone_reusing_memory;

/// Lengthens `buffer` to at least `len`, and never shortens it.
#[inline]
pub(crate) fn grow<T: Clone + Default>(buffer: &mut Vec<T>, len: usize) {
    if buffer.len() < len {
        buffer.resize(len, T::default());
    }
}

/// Working memory inside something that is cloned. It is no part of the state, so a clone leaves it
/// behind, and `Debug` does not show it.
pub(crate) struct ScratchVec<T>(pub Vec<T>);

impl<T> Default for ScratchVec<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Clone for ScratchVec<T> {
    fn clone(&self) -> Self {
        Self::default()
    }

    fn clone_from(&mut self, _: &Self) {}
}

impl<T> fmt::Debug for ScratchVec<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

/// Something that is worked out when first wanted. It is no part of any state, so `Debug` does not
/// show whether it has been.
pub(crate) struct Memo<T>(OnceLock<Box<T>>);

impl<T> Memo<T> {
    #[inline]
    pub fn get_or_init(&self, work_out: impl FnOnce() -> T) -> &T {
        self.0.get_or_init(|| Box::new(work_out()))
    }
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> fmt::Debug for Memo<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}
