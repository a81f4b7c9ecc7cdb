//! Arrays of handles.

use cavalcade::{Character, Crowd, Instance};
use numpy::{PyArrayDescrMethods, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{Array, as_array, describe, tuple};
use crate::error::{Result, invalid, stale, wrong_character, wrong_type};
use crate::memory::{BYTES_PER_INSTANCE, check_room};

/// Handles that are all live, in the shape that they were given in.
pub type Instances = Array<Instance>;

impl Instances {
    pub fn within(crowd: &Crowd, name: &str, object: &Bound<'_, PyAny>) -> Result<Self> {
        let Array { shape, items: bits } = integers(name, object)?;
        check_room(bits.len(), BYTES_PER_INSTANCE)?;
        let items = Vec::from_iter(bits.iter().map(|&bits| Instance::from_bits(bits)));
        if let Some(entry) = items.iter().position(|&it| !crowd.contains(it)) {
            let place = match shape.len() {
                0 => name.into(),
                1 => format!("{name}[{entry}]"),
                _ => format!("{name}.flat[{entry}]"),
            };
            let handle = bits[entry].cast_signed();
            let cause = "which has been despawned, or is no handle that `spawn` gave";
            return Err(stale(format!("{place} is {handle}, {cause}")));
        }
        Ok(Self { shape, items })
    }

    /// Everyone, unless some are given.
    pub fn or_all(crowd: &Crowd, given: Option<&Bound<'_, PyAny>>) -> Result<Self> {
        match given {
            Some(given) => Self::within(crowd, "instances", given),
            None => {
                check_room(crowd.len(), BYTES_PER_INSTANCE)?;
                Ok(Self { shape: vec![crowd.len()], items: crowd.instances().collect() })
            }
        }
    }

    pub fn one(crowd: &Crowd, name: &str, object: &Bound<'_, PyAny>) -> Result<Instance> {
        let Self { shape, items } = Self::within(crowd, name, object)?;
        if !shape.is_empty() {
            return Err(invalid(format!("{name} must be one handle, not {}", tuple(&shape))));
        }
        Ok(items[0])
    }

    /// The character that they all have, unless there are none.
    pub fn character(&self, crowd: &Crowd) -> Result<Option<Character>> {
        let Some(&first) = self.items.first() else { return Ok(None) };
        let first = crowd.character(first)?;
        for (entry, &instance) in self.items.iter().enumerate() {
            let own = crowd.character(instance)?;
            if own != first {
                let [own, first] = [own, first]
                    .map(|it| format!("{:?} with fingerprint {}", it.name(), it.fingerprint()));
                let found = format!("the first is {first}, and entry {entry} is {own}");
                return Err(wrong_character(format!(
                    "instances must be of one character, but {found}"
                )));
            }
        }
        Ok(Some(first.clone()))
    }

    /// For a call whose outcome is the same for all of these, so that it fails for the first or none.
    pub fn each(&self, call: impl FnMut(Instance) -> cavalcade::Result<()>) -> Result<()> {
        Ok(self.items.iter().copied().try_for_each(call)?)
    }

    /// Their shape with more axes.
    pub fn shape_with(&self, tail: &[usize]) -> Vec<usize> {
        [&self.shape, tail].concat()
    }
}

pub fn integers(name: &str, object: &Bound<'_, PyAny>) -> Result<Array<u64>> {
    let wanted = || String::from("a handle or an array of them, which are 64-bit integers");
    let array = as_array(object, name, wanted)?;
    let kind = array.dtype().kind();
    if b"iu".contains(&kind) || array.is_empty() {
        return Array::copy_of(&array);
    }
    // NumPy makes no integers of a set, or of a list that mixes Python's with its own unsigned ones.
    let is_listing = b"fO".contains(&kind) && !object.is_instance_of::<PyDict>();
    let listed = || object.try_iter()?.map(|it| it?.extract()).collect::<PyResult<Vec<u64>>>();
    match (is_listing && object.len().is_ok()).then(listed) {
        Some(Ok(items)) => Ok(Array { shape: vec![items.len()], items }),
        _ => {
            let given = describe(object, &array)?;
            Err(wrong_type(format!("{name} must be {}, not {given}", wanted())))
        }
    }
}
