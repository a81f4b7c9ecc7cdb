//! What is made once for a character, from the names of its clips and bones.
//!
//! Each keeps its arguments, from which it prints and pickles.

use std::collections::BTreeMap;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::character::Character;
use crate::error::Result;
use crate::names::Names;
use crate::threads::compute;

pub struct Arguments {
    positional: Py<PyTuple>,
    keywords: Py<PyDict>,
}

impl Arguments {
    pub fn new<'py>(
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
    fn format_call(&self, py: Python<'_>) -> PyResult<String> {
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
            pub arguments: Arguments,
        }

        #[pymethods]
        impl $name {
            fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, &Py<PyTuple>)> {
                let Arguments { positional, keywords } = &self.arguments;
                let partial = py.import("functools")?.getattr("partial")?;
                Ok((partial.call((py.get_type::<Self>(),), Some(keywords.bind(py)))?, positional))
            }

            fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
                Ok(format!("{}({})", stringify!($name), self.arguments.format_call(py)?))
            }
        }
    };
}

part! {
    /// A blend space of loops, such as an idle, a walk, a run and strafes.
    ///
    /// The loops share one phase, and are blended by their velocities over the ground. The clips
    /// that `Armature.make_gait` made from them are included.
    ///
    /// Args:
    ///     character: The character that has the clips.
    ///     clips: The clips' names. Prepare the clips with `Armature.make_gait` before baking.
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

    /// The character that has the clips.
    #[getter]
    pub fn character(&self, py: Python<'_>) -> PyResult<Character> {
        self.arguments.positional.bind(py).get_item(0)?.extract()
    }

    /// Each clip's own pace, slowest first, in the character's units per second.
    #[getter]
    fn paces(&self) -> Vec<f64> {
        self.inner.paces().collect()
    }

    /// Return the duration of one cycle at `pace`, in seconds.
    fn cycle_time(&self, pace: f64) -> f64 {
        self.inner.cycle_time(pace)
    }
}

part! {
    /// A bone mask, which scales a layer's weight for each bone. See `Crowd.set_layer`.
    ///
    /// Args:
    ///     character: The character that has the bones.
    ///     branches: A dict from bone names to weights from 0 to 1, such as {"Spine": 1}. A weight
    ///         applies to the bone and its descendants. Later entries override earlier ones, and
    ///         all other bones have weight 0.
    ///     floats: A dict from the names of morphs or other float channels to weights. The rest have
    ///         weight 1.
    Mask
}

#[pymethods]
impl Mask {
    #[new]
    #[pyo3(signature = (character, branches, *, floats=None))]
    fn new(
        py: Python<'_>,
        character: Character,
        branches: &Bound<'_, PyDict>,
        floats: Option<BTreeMap<String, f64>>,
    ) -> Result<Self> {
        let branches = branches.copy()?;
        let mut inner = cavalcade::Mask::new(&character.0);
        for (bone, weight) in &branches {
            inner = inner.with_branch(character.0.bone(bone.extract()?)?, weight.extract()?)?;
        }
        for (channel, &weight) in floats.iter().flatten() {
            inner = inner.with_float(character.0.float(channel)?, weight)?;
        }
        let arguments = Arguments::new(py, (character, branches))?;
        let arguments =
            floats.into_iter().try_fold(arguments, |it, floats| it.with(py, "floats", floats))?;
        Ok(Self { inner, arguments })
    }

    /// Each bone's weight, in the order of `Character.bones`.
    #[getter]
    fn weights(&self) -> Vec<f64> {
        self.inner.weights().collect()
    }
}

part! {
    /// The foot IK setup of one character. See `Crowd.set_legs`.
    ///
    /// Args:
    ///     character: The character. Its legs end in the armature's `feet`, of which there must be
    ///         one to four.
    ///     locks: Whether a planted foot stays locked to its place in the world.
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
    /// A look-at chain: the bones that turn a head towards a point. See `Crowd.look_at`.
    ///
    /// Args:
    ///     character: The character that has the head.
    ///     head: The name of the head bone, which is detected by default. The head's parent and
    ///         grandparent share the turn.
    ///     limits: How far the head may turn to either side, and up or down, in radians. The
    ///         defaults are 80° and 50°, and the maximums are 120° and 80°.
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
    /// A two-bone IK chain: an arm or a leg that can reach for a point. See `Crowd.reach`.
    ///
    /// Args:
    ///     character: The character that has the limb.
    ///     tip: The name of the bone at the end of the limb, such as a hand or a foot.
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

part! {
    /// A flat state machine: what a layer plays, and when it goes on to something else.
    ///
    /// Any number of instances share one. See `Crowd.play_machine`. A machine whose transitions can
    /// form a cycle that takes no time is refused.
    ///
    /// Args:
    ///     character: The character that has the clips.
    ///     states: A list of `State`. The machine starts in the first.
    ///     transitions: A list of `Transition`. Of several that are true at once, the first wins.
    StateMachine
}
