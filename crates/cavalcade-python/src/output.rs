//! Results as NumPy arrays.

use bytemuck::Pod;
use cavalcade::{Affine, Instance};
use numpy::{Element, PyArray1, PyArrayDescrMethods, PyArrayDyn, PyArrayMethods};
use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arrays::{numpy_module, tuple};
use crate::error::{Result, invalid, wrong_type};
use crate::threads::compute;

/// A matrix as NumPy has it: three rows, each ending in a part of the translation.
pub type Rows = [[f32; 4]; 3];

pub fn rows(affine: Affine) -> Rows {
    let ([x, y, z], translation) = (affine.axes(), affine.translation());
    [0, 1, 2].map(|row| [x[row], y[row], z[row], translation[row]])
}

/// A start, an end and a radius.
pub fn capsule_numbers(capsule: cavalcade::Capsule) -> [f32; 7] {
    let [[a, b, c], [d, e, f]] = capsule.ends();
    [a, b, c, d, e, f, capsule.radius()]
}

/// An array, or a scalar if the shape is empty.
pub fn array<'py, T: Element>(
    py: Python<'py>,
    shape: &[usize],
    items: Vec<T>,
) -> Result<Bound<'py, PyAny>> {
    let array = PyArray1::from_vec(py, items).call_method1(intern!(py, "reshape"), (shape,))?;
    Ok(if shape.is_empty() { array.get_item(PyTuple::empty(py))? } else { array })
}

pub fn handles<'py>(
    py: Python<'py>,
    shape: &[usize],
    instances: impl IntoIterator<Item = Instance>,
) -> Result<Bound<'py, PyAny>> {
    array(py, shape, instances.into_iter().map(Instance::to_bits).collect())
}

/// Has `fill` write an array of `shape` with the GIL released, and returns it. That is `out` if it is
/// given, which is written in place if it is contiguous `float32`, and otherwise by a copy.
pub fn filled<'py, T: Pod + Send>(
    py: Python<'py>,
    shape: &[usize],
    out: Option<&Bound<'py, PyAny>>,
    fill: impl FnOnce(&mut [T]) -> Result<()> + Send,
) -> Result<Bound<'py, PyAny>> {
    let out = out.map(|out| checked(out, shape)).transpose()?;
    let direct = out.filter(|out| out.is_c_contiguous() && out.is_aligned());
    let direct = direct.and_then(|out| out.cast::<PyArrayDyn<f32>>().ok().cloned());
    let target = match &direct {
        Some(out) => out.clone(),
        None => empty(py, shape)?,
    };
    if !target.is_empty() {
        let in_use = |_| invalid("out is being written by another thread");
        let mut borrowed = target.try_readwrite().map_err(in_use)?;
        let items = bytemuck::cast_slice_mut(borrowed.as_slice_mut().map_err(PyErr::from)?);
        compute(py, || fill(items))?;
    }
    let Some(out) = out else { return Ok(target.into_any()) };
    if direct.is_none() {
        numpy_module(py)?.call_method1(intern!(py, "copyto"), (out, target))?;
    }
    Ok(out.clone().into_any())
}

/// NumPy allocates it, so that too large an array is a `MemoryError`.
fn empty<'py>(py: Python<'py>, shape: &[usize]) -> PyResult<Bound<'py, PyArrayDyn<f32>>> {
    let arguments = (shape, f32::get_dtype(py));
    Ok(numpy_module(py)?.call_method1(intern!(py, "empty"), arguments)?.cast_into()?)
}

fn checked<'a, 'py>(
    out: &'a Bound<'py, PyAny>,
    shape: &[usize],
) -> Result<&'a Bound<'py, PyUntypedArray>> {
    let py = out.py();
    let wanted = || format!("out must be a NumPy array of floats, of shape {}", tuple(shape));
    let Ok(out) = out.cast::<PyUntypedArray>() else {
        return Err(wrong_type(format!("{}, not {}", wanted(), out.get_type().name()?)));
    };
    if out.dtype().kind() != b'f' {
        return Err(wrong_type(format!("{}, not of {}", wanted(), out.dtype())));
    }
    if out.shape() != shape {
        return Err(invalid(format!("{}, not {}", wanted(), tuple(out.shape()))));
    }
    if !out.getattr(intern!(py, "flags"))?.getattr(intern!(py, "writeable"))?.is_truthy()? {
        return Err(invalid("out is read-only"));
    }
    Ok(out)
}
