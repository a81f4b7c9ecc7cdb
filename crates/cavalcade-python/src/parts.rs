//! What is made once for a character, from the names of its clips and bones.
//!
//! Each keeps its arguments, from which it prints and pickles.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::character::Character;
use crate::error::Result;
use crate::names::Names;
use crate::threads::compute;

struct Arguments {
    positional: Py<PyTuple>,
    keywords: Py<PyDict>,
}

impl Arguments {
    fn new<'py>(
        py: Python<'py>,
        positional: impl IntoPyObject<'py, Output = Bound<'py, PyTuple>, Error = PyErr>,
    ) -> PyResult<Self> {
        Ok(Self {
            positional: positional.into_pyobject(py)?.unbind(),
            keywords: PyDict::new(py).unbind(),
        })
    }

    fn with<'py>(
        self,
        py: Python<'py>,
        name: &str,
        value: impl IntoPyObject<'py>,
    ) -> PyResult<Self> {
        self.keywords.bind(py).set_item(name, value)?;
        Ok(self)
    }

    /// As they would be written in a call.
    fn spelled(&self, py: Python<'_>) -> PyResult<String> {
        let positional = self.positional.bind(py).iter().map(|value| Ok(value.repr()?.to_string()));
        let keywords = self.keywords.bind(py).iter();
        let keywords = keywords.map(|(name, value)| Ok(format!("{name}={}", value.repr()?)));
        Ok(positional.chain(keywords).collect::<PyResult<Vec<_>>>()?.join(", "))
    }
}

macro_rules! part {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[pyclass(frozen, module = "cavalcade")]
        pub struct $name {
            pub inner: cavalcade::$name,
            arguments: Arguments,
        }

        #[pymethods]
        impl $name {
            fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, &Py<PyTuple>)> {
                let Arguments { positional, keywords } = &self.arguments;
                let partial = py.import("functools")?.getattr("partial")?;
                Ok((partial.call((py.get_type::<Self>(),), Some(keywords.bind(py)))?, positional))
            }

            fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
                Ok(format!("{}({})", stringify!($name), self.arguments.spelled(py)?))
            }
        }
    };
}

part! {
    /// Loops such as an idle, a walk and a run, which play as one at any pace.
    ///
    /// Args:
    ///     character: Whose clips they are.
    ///     clips: Their names. `Armature.make_gait` readies them.
    Gait
}

#[pymethods]
impl Gait {
    #[new]
    fn new(py: Python<'_>, character: Character, clips: Names) -> Result<Self> {
        let Names(clips) = clips;
        let inner = cavalcade::Gait::named(&character.0, &clips)?;
        Ok(Self { inner, arguments: Arguments::new(py, (character, clips))? })
    }

    /// Each clip's own pace, slowest first, in the character's units a second.
    #[getter]
    fn paces(&self) -> Vec<f64> {
        self.inner.paces().collect()
    }

    /// The seconds that one cycle takes at a pace.
    fn cycle_time(&self, pace: f64) -> f64 {
        self.inner.cycle_time(pace)
    }
}

part! {
    /// A weight for each bone, by which a layer is scaled. See `Crowd.set_layer`.
    ///
    /// Args:
    ///     character: Whose bones they are.
    ///     branches: Weights from 0 to 1, each for a bone and all below it, such as {"Spine": 1}.
    ///         Later ones override earlier ones, and other bones have 0.
    Mask
}

#[pymethods]
impl Mask {
    #[new]
    fn new(py: Python<'_>, character: Character, branches: &Bound<'_, PyDict>) -> Result<Self> {
        let branches = branches.copy()?;
        let mut inner = cavalcade::Mask::new(&character.0);
        for (bone, weight) in &branches {
            inner = inner.with_branch(character.0.bone(bone.extract()?)?, weight.extract()?)?;
        }
        Ok(Self { inner, arguments: Arguments::new(py, (character, branches))? })
    }

    /// Each bone's weight, in the character's order.
    #[getter]
    fn weights(&self) -> Vec<f64> {
        self.inner.weights().collect()
    }
}

part! {
    /// A character's legs, ready for `Crowd.set_legs`. They end in its armature's `feet`.
    ///
    /// Args:
    ///     character: Whose they are.
    ///     locks: Whether a foot that is down stays where it is in the world.
    Legs
}

#[pymethods]
impl Legs {
    #[new]
    #[pyo3(signature = (character, *, locks=true))]
    fn new(py: Python<'_>, character: Character, locks: bool) -> Result<Self> {
        let legs = compute(py, || cavalcade::Legs::new(&character.0))?;
        let inner = if locks { legs } else { legs.without_locks() };
        Ok(Self { inner, arguments: Arguments::new(py, (character,))?.with(py, "locks", locks)? })
    }
}

part! {
    /// The bones that turn a head towards a point. See `Crowd.look_at`.
    ///
    /// Args:
    ///     character: Whose head it is.
    ///     head: Its bone, which is found if it is not given.
    ///     limits: The radians that it may turn to a side, and up or down. The defaults are 80° and 50°.
    Gaze
}

#[pymethods]
impl Gaze {
    #[new]
    #[pyo3(signature = (character, head=None, *, limits=None))]
    fn new(
        py: Python<'_>,
        character: Character,
        head: Option<&str>,
        limits: Option<[f64; 2]>,
    ) -> Result<Self> {
        let mut inner = match head {
            Some(head) => cavalcade::Gaze::ending_in(&character.0, character.0.bone(head)?)?,
            None => cavalcade::Gaze::new(&character.0)?,
        };
        if let Some([yaw, pitch]) = limits {
            inner = inner.limits(yaw, pitch)?;
        }
        Ok(Self {
            inner,
            arguments: Arguments::new(py, (character, head))?.with(py, "limits", limits)?,
        })
    }
}

part! {
    /// An arm or a leg that can reach for a point. See `Crowd.reach`.
    ///
    /// Args:
    ///     character: Whose it is.
    ///     tip: The bone at its end, such as a hand or a foot.
    Limb
}

#[pymethods]
impl Limb {
    #[new]
    fn new(py: Python<'_>, character: Character, tip: &str) -> Result<Self> {
        let inner = cavalcade::Limb::ending_in(&character.0, character.0.bone(tip)?)?;
        Ok(Self { inner, arguments: Arguments::new(py, (character, tip))? })
    }
}
