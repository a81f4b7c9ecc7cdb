use std::fmt;
use std::sync::OnceLock;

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
