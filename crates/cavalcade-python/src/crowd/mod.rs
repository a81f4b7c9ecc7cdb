//! The crowd: who is in it, its clock, and its bytes.

mod colors;
mod draw_list;
mod events;
mod floats;
mod goals;
mod layers;
mod machines;
mod placing;
mod playing;
mod posing;
mod ragdolls;
mod rays;
mod walking;

use std::cell::RefCell;
use std::collections::HashSet;

use cavalcade::{Affine, Evaluator, Instance, Poses};
use parking_lot::ReentrantMutex;
use pyo3::buffer::PyBuffer;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::sync::MutexExt;

use crate::arrays::{Array, ArrayLike, axis};
use crate::character::Character;
use crate::error::{Result, wrong_type};
use crate::instances::Instances;
use crate::memory::{BYTES_PER_INSTANCE, check_room};
use crate::output::{array, handles};
use crate::threads::compute;
use colors::{Colors, Columns};
pub use placing::world_up;

/// A loaded crowd, and the bytes that it is read from, take about this many times their size.
const STATE_BYTES_PER_SAVED_BYTE: usize = 5;

type Object<'py> = Bound<'py, PyAny>;

/// A set of character instances, with their placements, playback state and mounts.
///
/// Each instance is identified by an integer handle. Methods take one handle or an array of
/// handles, and broadcast their other array arguments to that shape. In the shapes given here, n
/// stands for the shape of the handles. A call that raises has changed nothing.
///
/// A crowd is pickled together with its characters, and its handles work in every copy. Unrelated
/// crowds issue the same integers, so a handle from the wrong crowd cannot be detected. Threads may
/// share a crowd, and their calls run one at a time.
///
/// Args:
///     origin: A point near the crowd, for a world whose coordinates are too large for float32, as
///         UTM's are. Give all positions and ground heights in your own coordinates. Matrices,
///         vertices and spheres are then measured from the origin, and so are cameras.
#[pyclass(frozen, module = "cavalcade")]
pub struct Crowd(ReentrantMutex<RefCell<State>>);

#[derive(Default)]
pub struct State {
    pub crowd: cavalcade::Crowd,
    pub colors: Colors,
    evaluator: Evaluator,
    poses: Poses,
}

impl From<cavalcade::Crowd> for Crowd {
    fn from(crowd: cavalcade::Crowd) -> Self {
        Self(ReentrantMutex::new(RefCell::new(State { crowd, ..State::default() })))
    }
}

impl Crowd {
    /// Waits for any other thread's call. One from within a call, which would wait for ever, fails.
    pub fn with<T>(&self, py: Python<'_>, call: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
        let guard = self.0.lock_py_attached(py);
        let reentered = "a crowd cannot be used from within its own call, as by a ground function";
        let mut state = guard.try_borrow_mut().map_err(|_| PyRuntimeError::new_err(reentered))?;
        call(&mut state)
    }

    /// The same, for a call whose first argument is `instances`.
    fn with_instances<T>(
        &self,
        instances: &Object<'_>,
        call: impl FnOnce(&mut cavalcade::Crowd, &Instances) -> Result<T>,
    ) -> Result<T> {
        self.with(instances.py(), |State { crowd, .. }| {
            let instances = Instances::within(crowd, "instances", instances)?;
            call(crowd, &instances)
        })
    }

    /// The same, with the GIL released, for a call that takes nothing from Python.
    fn compute<T: Send>(
        &self,
        py: Python<'_>,
        call: impl FnOnce(&mut cavalcade::Crowd) -> cavalcade::Result<T> + Send,
    ) -> Result<T> {
        self.with(py, |State { crowd, .. }| compute(py, || call(crowd)))
    }

    /// The same, for a call that copies all of its state.
    fn copy_out<T: Send>(
        &self,
        py: Python<'_>,
        call: impl FnOnce(&mut cavalcade::Crowd) -> cavalcade::Result<T> + Send,
    ) -> Result<T> {
        check_room(self.with(py, |state| Ok(state.crowd.index_bound()))?, 2 * BYTES_PER_INSTANCE)?;
        self.compute(py, call)
    }
}

#[pymethods]
impl Crowd {
    #[new]
    #[pyo3(signature = (*, origin=None))]
    fn new(origin: Option<ArrayLike<'_>>) -> Result<Self> {
        let origin = origin.map_or(Ok(vec![0.0; 3]), |it| it.numbers("origin", &[3]))?;
        Ok(cavalcade::Crowd::with_origin([origin[0], origin[1], origin[2]])?.into())
    }

    /// The point that results are measured from, as three float64.
    #[getter]
    fn origin<'py>(&self, py: Python<'py>) -> Result<Object<'py>> {
        self.with(py, |State { crowd, .. }| array(py, &[3], crowd.origin().into()))
    }

    /// Spawn instances of a character in its rest pose, and return their handles.
    ///
    /// Args:
    ///     character: The baked character.
    ///     placements: Positions of shape (n, 3), or model-to-world matrices of shape (n, 3, 4) or
    ///         (n, 4, 4), such as `affine` returns. A single placement gives a single handle. The
    ///         default is one instance at the origin.
    ///     up: The world's up axis, if it differs from the character's. Each instance is turned to
    ///         stand along it before the placement is applied. For example, a y-up body that faces
    ///         +z faces -y in a z-up world.
    #[pyo3(signature = (character, placements=None, *, up=None))]
    fn spawn<'py>(
        &self,
        py: Python<'py>,
        character: Character,
        placements: Option<ArrayLike<'py>>,
        up: Option<&str>,
    ) -> Result<Object<'py>> {
        let Array { shape, mut items } = match placements {
            Some(placements) => {
                placements.affines("placements", self.with(py, |it| Ok(it.crowd.origin()))?)?
            }
            None => Array { shape: Vec::new(), items: vec![Affine::IDENTITY] },
        };
        if let Some(up) = up {
            let turn = character.0.up_axis().turn_to(axis(up)?);
            items.iter_mut().for_each(|placement| *placement = *placement * turn);
        }
        handles(py, &shape, self.compute(py, |crowd| crowd.spawn_bulk(&character.0, &items))?)
    }

    /// Remove instances. Their riders are dismounted, and their handles stay stale for ever.
    fn despawn(&self, instances: &Object<'_>) -> Result<()> {
        let py = instances.py();
        self.with_instances(instances, |crowd, all| compute(py, || crowd.despawn_bulk(&all.items)))
    }

    /// Advance every clock and cross-fade by `seconds`, without posing anything.
    ///
    /// A negative step runs the clocks backwards, and leaves cross-fades where they are.
    fn advance(&self, py: Python<'_>, seconds: f64) -> Result<()> {
        self.compute(py, |crowd| crowd.advance(seconds))
    }

    /// The handles of all instances, in the order that methods use when `instances` is left out.
    #[getter]
    fn instances<'py>(&self, py: Python<'py>) -> Result<Object<'py>> {
        self.with(py, |State { crowd, .. }| handles(py, &[crowd.len()], crowd.instances()))
    }

    /// The characters that have at least one instance in the crowd.
    #[getter]
    fn characters(&self, py: Python<'_>) -> Result<Vec<Character>> {
        self.compute(py, |crowd| characters(crowd))
    }

    /// Return the character of one instance.
    fn character(&self, instance: &Object<'_>) -> Result<Character> {
        self.with(instance.py(), |State { crowd, .. }| {
            Ok(Character(crowd.character(Instances::one(crowd, "instance", instance)?)?.clone()))
        })
    }

    /// Switch instances to another character, such as a new bake of the same asset.
    ///
    /// Clips and bones are matched by name, and the instances' events are dropped. For more than
    /// one instance, the call works on a copy of the crowd, and so takes as long as copying the
    /// crowd.
    fn set_character(&self, instances: &Object<'_>, character: Character) -> Result<()> {
        let py = instances.py();
        self.with_instances(instances, |crowd, all| {
            compute(py, || crowd.set_character_bulk(&all.items, &character.0))
        })
    }

    /// Return a hash of the crowd's entire state.
    ///
    /// Crowds that have received the same calls have the same checksum on every platform.
    fn checksum(&self, py: Python<'_>) -> Result<u64> {
        self.compute(py, |crowd| Ok(crowd.checksum()))
    }

    /// Serialise the crowd's entire state, in a format that every later release can read.
    ///
    /// The characters are not included: only their fingerprints, their names, and the names of
    /// their bones, clips, float channels and nested characters are.
    fn to_bytes(&self, py: Python<'_>) -> Result<Vec<u8>> {
        self.copy_out(py, |crowd| Ok(crowd.to_bytes()))
    }

    /// Load a crowd from the output of `to_bytes`.
    ///
    /// Args:
    ///     data: The saved crowd.
    ///     characters: Every character that the crowd uses, in any order. Extra ones are ignored.
    ///     by_name: Whether to accept characters that have changed since the crowd was saved. By
    ///         default, characters are matched only by fingerprint. With True, a saved character
    ///         that has no such match is matched by name, and its instances move to the match as in
    ///         `set_character`. A crowd saved in format version 1 holds no names, so load it with
    ///         its original characters and save it again.
    ///
    /// Raises:
    ///     WrongCharacterError: A saved character has no match, or its name is ambiguous because
    ///         several unmatched characters have it.
    ///     UnknownNameError: A character that was matched by name lacks a clip or a bone in use.
    #[staticmethod]
    #[pyo3(signature = (data, characters, *, by_name=false))]
    fn from_bytes(
        py: Python<'_>,
        data: PyBuffer<u8>,
        characters: Vec<Character>,
        by_name: bool,
    ) -> Result<Self> {
        check_room(data.len_bytes(), STATE_BYTES_PER_SAVED_BYTE)?;
        let bytes = data.to_vec(py)?;
        let characters = Vec::from_iter(characters.into_iter().map(|character| character.0));
        let load = if by_name {
            cavalcade::Crowd::from_bytes_by_name
        } else {
            cavalcade::Crowd::from_bytes
        };
        compute(py, || load(&bytes, &characters)).map(Self::from)
    }

    /// Return an independent copy of the crowd, in which the same handles work.
    fn copy(&self, py: Python<'_>) -> Result<Self> {
        let copy = Self::from(self.copy_out(py, |crowd| Ok(crowd.clone()))?);
        copy.0.lock().borrow_mut().colors = self.with(py, |state| Ok(state.colors.clone()))?;
        Ok(copy)
    }

    fn __copy__(&self, py: Python<'_>) -> Result<Self> {
        self.copy(py)
    }

    #[pyo3(signature = (_memo, /))]
    fn __deepcopy__(&self, py: Python<'_>, _memo: &Object<'_>) -> Result<Self> {
        self.copy(py)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Result<(Object<'py>, Pickled, Columns)> {
        let pickled = self.copy_out(py, |crowd| Ok((crowd.to_bytes(), characters(crowd)?)))?;
        let colors = self.with(py, |state| Ok(Columns::clone(&state.colors.0)))?;
        Ok((py.get_type::<Self>().getattr("from_bytes")?, pickled, colors))
    }

    fn __len__(&self, py: Python<'_>) -> Result<usize> {
        self.with(py, |state| Ok(state.crowd.len()))
    }

    fn __contains__(&self, instance: &Object<'_>) -> Result<bool> {
        let Ok(bits) = instance.extract() else {
            let cause = "`in` takes one handle; for many, use np.isin(handles, crowd.instances)";
            return instance.len().map_or(Ok(false), |_| Err(wrong_type(cause.into())));
        };
        self.with(instance.py(), |state| Ok(state.crowd.contains(Instance::from_bits(bits))))
    }

    fn __repr__(&self, py: Python<'_>) -> Result<String> {
        const MAX_NAMES: usize = 4;

        let (count, characters) = (self.__len__(py)?, self.characters(py)?);
        let mut names = Vec::from_iter(characters.iter().map(|it| format!("{:?}", it.0.name())));
        if names.len() > MAX_NAMES {
            names.splice(MAX_NAMES.., ["...".into()]);
        }
        let kinds =
            if names.is_empty() { String::new() } else { format!(": {}", names.join(", ")) };
        Ok(format!("<Crowd of {count}{kinds}>"))
    }
}

type Pickled = (Vec<u8>, Vec<Character>);

/// In the order of their first instances.
fn characters(crowd: &cavalcade::Crowd) -> cavalcade::Result<Vec<Character>> {
    let (mut seen, mut found) = (HashSet::new(), Vec::new());
    for instance in crowd.instances() {
        let character = crowd.character(instance)?;
        if seen.insert(character.fingerprint()) {
            found.push(Character(character.clone()));
        }
    }
    Ok(found)
}
