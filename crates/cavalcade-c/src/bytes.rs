//! Saved characters and crowds.

use std::ptr;

use crate::pointers::free;

/// A buffer that the library allocated. Free it with cavalcade_bytes_free.
#[repr(C)]
pub struct CavalcadeBytes {
    data: *mut u8,
    size: usize,
}

impl From<Vec<u8>> for CavalcadeBytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self { size: bytes.len(), data: Box::into_raw(bytes.into_boxed_slice()).cast() }
    }
}

/// Frees a buffer. Its fields must be as the library set them, or both zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_bytes_free(bytes: CavalcadeBytes) {
    free(ptr::slice_from_raw_parts_mut(bytes.data, bytes.size));
}
