//! Arguments that are anything NumPy can make an array of.
//!
//! Each is copied, so that another thread cannot change it once the GIL is released.

use cavalcade::{Affine, Axis};
use numpy::ndarray::ArrayViewD;
use numpy::{Element, PyArrayDescrMethods, PyArrayDyn, PyArrayMethods};
use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyFloat, PyInt};

use crate::error::{Result, invalid, wrong_type};
use crate::memory::check_room;

const AFFINES: &str = "positions of shape (n, 3), or matrices of (n, 3, 4) or (n, 4, 4)";

/// Numbers that are yet to be read, since their shape depends on other arguments.
pub enum ArrayLike<'py> {
    Number(f64),
    Other(Bound<'py, PyAny>),
}

impl<'py> FromPyObject<'_, 'py> for ArrayLike<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let is_number = object.is_instance_of::<PyFloat>() || object.is_instance_of::<PyInt>();
        Ok(if is_number { Self::Number(object.extract()?) } else { Self::Other(object.to_owned()) })
    }
}

impl ArrayLike<'_> {
    /// A number for each element of `shape`.
    pub fn numbers(&self, name: &str, shape: &[usize]) -> Result<Vec<f64>> {
        let given = self.read(name, || match shape {
            [] => "a number".into(),
            _ => format!("a number, or numbers of shape {}", tuple(shape)),
        })?;
        given.broadcast(name, shape, &[])
    }

    /// A direction or a quaternion for each element of `shape`.
    pub fn vectors<const N: usize>(&self, name: &str, shape: &[usize]) -> Result<Vec<[f32; N]>> {
        self.points(name, shape, [0.0; N])
    }

    /// The same for points, which are measured from `origin` before they lose precision.
    pub fn points<const N: usize>(
        &self,
        name: &str,
        shape: &[usize],
        origin: [f64; N],
    ) -> Result<Vec<[f32; N]>> {
        let wanted = || format!("numbers of shape {}", choice(shape, &[N]));
        let given = self.read(name, wanted)?;
        let points =
            given.grouped(&[N], |it| std::array::from_fn(|axis| (it[axis] - origin[axis]) as f32));
        points.ok_or_else(|| given.shape_error(name, wanted()))?.broadcast(name, shape, &[N])
    }

    /// Its shape, without the last `item_axes`.
    pub fn shape(&self, name: &str, item_axes: usize) -> Result<Vec<usize>> {
        let Self::Other(object) = self else { return Ok(Vec::new()) };
        let array = as_array(object, name, || "numbers".into())?;
        Ok(array.shape()[..array.ndim().saturating_sub(item_axes)].to_vec())
    }

    pub fn vector(&self, name: &str) -> Result<[f32; 3]> {
        Ok(self.vectors(name, &[])?[0])
    }

    /// Placements, with no handles to check their shape against. Matrices that are stored by columns
    /// would then pass for a grid of positions, so such a grid is refused.
    pub fn affines(&self, name: &str, origin: [f64; 3]) -> Result<Array<Affine>> {
        let given = self.read(name, || AFFINES.into())?;
        match given.shape.as_slice() {
            [_, _, .., 3] => Err(given.shape_error(name, AFFINES.into())),
            _ => given.into_affines(name, origin),
        }
    }

    /// A placement for each element of `shape`.
    pub fn affines_for(
        &self,
        name: &str,
        shape: &[usize],
        origin: [f64; 3],
    ) -> Result<Vec<Affine>> {
        let given = self.read(name, || AFFINES.into())?;
        let given_shape = tuple(&given.shape);
        given.into_affines(name, origin)?.broadcast(name, shape, &[]).map_err(|_| {
            let wanted = format!("{}, or be as many matrices", choice(shape, &[3]));
            invalid(format!("{name} must have shape {wanted}, not {given_shape}"))
        })
    }

    pub fn read(&self, name: &str, wanted: impl Fn() -> String) -> Result<Array<f64>> {
        let object = match self {
            &Self::Number(number) => return Ok(Array { shape: Vec::new(), items: vec![number] }),
            Self::Other(object) => object,
        };
        let array = as_array(object, name, &wanted)?;
        if !b"fiub".contains(&array.dtype().kind()) {
            let given = describe(object, &array)?;
            return Err(wrong_type(format!("{name} must be {}, not {given}", wanted())));
        }
        Array::copy_of(&array)
    }
}

/// It allows for the rounding of an inverse.
fn is_affine_row(row: &[f64]) -> bool {
    row.iter().zip([0.0, 0.0, 0.0, 1.0]).all(|(given, exact)| (given - exact).abs() < 1e-4)
}

/// Items in row-major order.
pub struct Array<T> {
    pub shape: Vec<usize>,
    pub items: Vec<T>,
}

impl Array<f64> {
    /// Positions, or matrices that have their translations in the last column.
    fn into_affines(self, name: &str, origin: [f64; 3]) -> Result<Array<Affine>> {
        let ends_as_affine = self.grouped(&[4, 4], |it| is_affine_row(&it[12..]));
        if ends_as_affine.is_some_and(|ends| ends.items.contains(&false)) {
            let hint = "so that the translation is in the last column; is one transposed?";
            return Err(invalid(format!("{name} must have last rows of (0, 0, 0, 1), {hint}")));
        }
        // Results are measured from the origin, and one that is given back would land far away.
        let far = origin.map(f64::abs).into_iter().fold(0.0, f64::max);
        let is_a_result =
            |point: [f64; 3]| far > 1e4 && point.iter().all(|it| it.abs() < far / 16.0);
        let is_result = |it: &[f64]| {
            is_a_result(if it.len() == 3 { [it[0], it[1], it[2]] } else { [it[3], it[7], it[11]] })
        };
        let results = [&[3][..], &[3, 4], &[4, 4]]
            .into_iter()
            .filter(|_| far > 0.0)
            .find_map(|tail| self.grouped(tail, is_result));
        if results.is_some_and(|it| it.items.contains(&true)) {
            let hint = "if they came from the crowd, add its origin to their positions";
            return Err(invalid(format!("{name} are nowhere near the crowd's origin; {hint}")));
        }
        let from_origin =
            |point: [f64; 3]| [0, 1, 2].map(|axis| (point[axis] - origin[axis]) as f32);
        let position = |it: &[f64]| Affine::from_translation(from_origin([it[0], it[1], it[2]]));
        let matrix = |rows: &[f64]| {
            let mut columns: [f32; 12] = std::array::from_fn(|at| rows[at % 3 * 4 + at / 3] as f32);
            columns[9..].copy_from_slice(&from_origin([rows[3], rows[7], rows[11]]));
            Affine::from(columns)
        };
        (self.grouped(&[3], position))
            .or_else(|| self.grouped(&[3, 4], matrix))
            .or_else(|| self.grouped(&[4, 4], matrix))
            .ok_or_else(|| self.shape_error(name, AFFINES.into()))
    }
}

impl<T: Element + Copy> Array<T> {
    pub fn copy_of(array: &Bound<'_, PyUntypedArray>) -> Result<Self> {
        let py = array.py();
        let contiguous_and_aligned = intern!(py, "CA");
        let arguments = (array, T::get_dtype(py), contiguous_and_aligned);
        let plain = numpy_module(py)?.call_method1(intern!(py, "require"), arguments)?;
        let plain = plain.cast_into::<PyArrayDyn<T>>().map_err(PyErr::from)?;
        // Its items may then be regrouped, as positions are into matrices of twice their size.
        check_room(array.len(), 3 * size_of::<T>())?;
        Ok(Self { shape: array.shape().to_vec(), items: plain.to_vec().map_err(PyErr::from)? })
    }
}

impl<T: Copy> Array<T> {
    /// An item for each element of `shape`, by NumPy's rules. `tail` is the shape that each item had.
    pub fn broadcast(self, name: &str, shape: &[usize], tail: &[usize]) -> Result<Vec<T>> {
        if self.shape == shape {
            return Ok(self.items);
        }
        if self.shape.is_empty() {
            return Ok(self.items.repeat(shape.iter().product()));
        }
        let view = ArrayViewD::from_shape(self.shape.as_slice(), &self.items).ok();
        let spread = view.and_then(|it| Some(it.broadcast(shape)?.iter().copied().collect()));
        spread.ok_or_else(|| {
            let (wanted, given) = (choice(shape, tail), tuple(&[&self.shape, tail].concat()));
            invalid(format!("{name} must broadcast to shape {wanted}, but it has {given}"))
        })
    }

    /// Makes one item of the last axes, if they are `tail`.
    fn grouped<U>(&self, tail: &[usize], item: impl Fn(&[T]) -> U) -> Option<Array<U>> {
        // An empty list cannot show what it would have had.
        let shape = if self.shape == [0] { &[0] } else { self.shape.strip_suffix(tail)? }.to_vec();
        Some(Array { shape, items: self.items.chunks(tail.iter().product()).map(item).collect() })
    }

    fn shape_error(&self, name: &str, wanted: String) -> crate::error::Failure {
        invalid(format!("{name} must be {wanted}, not of shape {}", tuple(&self.shape)))
    }
}

pub fn numpy_module(py: Python<'_>) -> PyResult<&Bound<'_, PyModule>> {
    static NUMPY: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    Ok(NUMPY.get_or_try_init(py, || py.import("numpy").map(Bound::unbind))?.bind(py))
}

pub fn as_array<'py>(
    object: &Bound<'py, PyAny>,
    name: &str,
    wanted: impl Fn() -> String,
) -> Result<Bound<'py, PyUntypedArray>> {
    let py = object.py();
    match numpy_module(py)?.call_method1(intern!(py, "asarray"), (object,)) {
        Ok(array) => Ok(array.cast_into().map_err(PyErr::from)?),
        Err(cause) => {
            let message = format!("{name} must be {}: {}", wanted(), cause.value(py));
            Err(match cause {
                _ if cause.is_instance_of::<PyValueError>(py) => invalid(message),
                _ if cause.is_instance_of::<PyTypeError>(py) => wrong_type(message),
                _ => cause.into(),
            })
        }
    }
}

/// Says what `object` is, given the array that it made.
pub fn describe(object: &Bound<'_, PyAny>, array: &Bound<'_, PyUntypedArray>) -> PyResult<String> {
    let kind = object.get_type().name()?;
    Ok(if array.ndim() == 0 { kind.to_string() } else { format!("{kind} of {}", array.dtype()) })
}

/// A shape as Python prints it.
pub fn tuple(shape: &[usize]) -> String {
    match shape {
        [only] => format!("({only},)"),
        _ => format!("({})", Vec::from_iter(shape.iter().map(usize::to_string)).join(", ")),
    }
}

/// The shapes of one item for each, and of one for all.
fn choice(shape: &[usize], tail: &[usize]) -> String {
    let for_each = tuple(&[shape, tail].concat());
    if shape.is_empty() || tail.is_empty() {
        for_each
    } else {
        format!("{for_each} or {}", tuple(tail))
    }
}

pub fn axis(name: &str) -> Result<Axis> {
    match name {
        "x" | "X" => Ok(Axis::X),
        "y" | "Y" => Ok(Axis::Y),
        "z" | "Z" => Ok(Axis::Z),
        _ => Err(invalid(format!("up must be \"x\", \"y\" or \"z\", not {name:?}"))),
    }
}

pub fn axis_name(axis: Axis) -> String {
    format!("{axis:?}").to_lowercase()
}
