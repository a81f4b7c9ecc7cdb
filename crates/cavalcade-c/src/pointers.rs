//! From C's pointers to Rust's references.
//!
//! Each function is safe to call with a null pointer, or with one that keeps the contract at the top
//! of the header. `name` is the argument's, for the message.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::slice;

use crate::result::{CavalcadeResult, Failure, Result, guard};

pub unsafe fn object<'a, T>(pointer: *const T, name: &str) -> Result<&'a T> {
    Ok(&*checked(pointer, 1, name)?)
}

pub unsafe fn object_mut<'a, T>(pointer: *mut T, name: &str) -> Result<&'a mut T> {
    Ok(&mut *checked(pointer, 1, name)?.cast_mut())
}

pub unsafe fn optional<'a, T>(pointer: *const T, name: &str) -> Result<Option<&'a T>> {
    (!pointer.is_null()).then(|| object(pointer, name)).transpose()
}

pub unsafe fn array<'a, T>(pointer: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ => Ok(slice::from_raw_parts(checked(pointer, count, name)?, count)),
    }
}

pub unsafe fn optional_array<'a, T>(
    pointer: *const T,
    count: usize,
    name: &str,
) -> Result<Option<&'a [T]>> {
    (!pointer.is_null()).then(|| array(pointer, count, name)).transpose()
}

/// An array that is only to be written.
pub unsafe fn outputs<'a, T: Copy>(
    pointer: *mut T,
    count: usize,
    name: &str,
) -> Result<&'a mut [T]> {
    match count {
        0 => Ok(&mut []),
        _ => Ok(slice::from_raw_parts_mut(checked(pointer, count, name)?.cast_mut(), count)),
    }
}

/// The first `needed` elements of an output that has room for `capacity`.
pub unsafe fn room<'a, T: Copy>(
    pointer: *mut T,
    capacity: usize,
    needed: usize,
    name: &str,
) -> Result<&'a mut [T]> {
    if capacity < needed {
        let message = format!("{name} has a capacity of {capacity}, but needs {needed}");
        return Err(Failure::new(CavalcadeResult::BufferTooShort, message));
    }
    outputs(pointer, needed, name)
}

pub unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<&'a str> {
    let text = CStr::from_ptr(checked(pointer, 1, name)?);
    text.to_str().map_err(|_| Failure::invalid(format!("{name} is not UTF-8")))
}

pub unsafe fn optional_text<'a>(pointer: *const c_char, name: &str) -> Result<Option<&'a str>> {
    (!pointer.is_null()).then(|| text(pointer, name)).transpose()
}

pub unsafe fn texts<'a>(
    pointer: *const *const c_char,
    count: usize,
    name: &str,
) -> Result<Vec<&'a str>> {
    array(pointer, count, name)?.iter().map(|&each| text(each, name)).collect()
}

/// The body of an entry point whose result goes to `out`, which is checked before anything is done.
pub unsafe fn give<T>(out: *mut T, body: impl FnOnce() -> Result<T>) -> CavalcadeResult {
    guard(|| {
        checked(out, 1, "out")?;
        let result = body()?;
        (*out.cast::<MaybeUninit<T>>()).write(result);
        Ok(())
    })
}

/// The same, for a new object that the caller is to [`free`].
pub unsafe fn create<T>(out: *mut *mut T, body: impl FnOnce() -> Result<T>) -> CavalcadeResult {
    give(out, || Ok(Box::into_raw(Box::new(body()?))))
}

pub unsafe fn free<T: ?Sized>(pointer: *mut T) {
    guard(|| {
        if !pointer.is_null() {
            drop(Box::from_raw(pointer));
        }
        Ok(())
    });
}

fn checked<T>(pointer: *const T, count: usize, name: &str) -> Result<*const T> {
    if pointer.is_null() {
        return Err(Failure::new(CavalcadeResult::NullPointer, format!("{name} is NULL")));
    }
    if !pointer.is_aligned() {
        return Err(Failure::invalid(format!(
            "{name} is not aligned to {} bytes",
            align_of::<T>()
        )));
    }
    // That is what a negative count turns into.
    if count > isize::MAX as usize / size_of::<T>() {
        return Err(Failure::invalid(format!("{name} cannot have {count} elements")));
    }
    Ok(pointer)
}
