//! Events as a structured array.

use cavalcade::{Event, EventKind};
use numpy::{Element, PyArray1};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyString;

use super::{Crowd, Object, State};
use crate::arrays::numpy_module;
use crate::error::{Result, over_limit};

/// One long step has an event for every loop in it, which could fill all memory.
const MAX_EVENTS: usize = 1 << 22;

/// Names are Python's own strings, which no fixed width cuts short.
const FIELDS: [(&str, &str); 9] = [
    ("instance", "u8"),
    ("layer", "u1"),
    ("clip", "O"),
    ("kind", "O"),
    ("marker", "O"),
    ("time", "f8"),
    ("weight", "f8"),
    ("visible_weight", "f8"),
    ("state", "i8"),
];

#[pymethods]
impl Crowd {
    /// Return the animation events of the last `advance`, as a structured array.
    ///
    /// Events stay readable until the next `advance`, even if playback is changed meanwhile. Only
    /// `despawn` and `set_character` drop an instance's events. If the step had more than 4,194,304
    /// events, this raises `LimitExceededError`. The array's fields are:
    ///     instance, layer, clip: The instance's handle, the layer's number and the clip's name.
    ///     kind: "marker", "looped" or "finished", or for a machine's state "entered" or "left".
    ///     marker: The marker's name, or "" for the other kinds.
    ///     time: When the event happened, in seconds from the start of the step.
    ///     weight: The clip's weight in its layer. Both clips of a cross-fade fire events.
    ///     visible_weight: `weight`, reduced by the layer's own weight and mask and by the layers
    ///         above it.
    ///     state: The index of the state that was entered or left, or -1 for the other kinds.
    fn events<'py>(&self, py: Python<'py>) -> Result<Object<'py>> {
        static DTYPE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();

        let numpy = numpy_module(py)?;
        let dtype = DTYPE
            .get_or_try_init(py, || numpy.call_method1("dtype", (FIELDS,)).map(Bound::unbind))?;
        self.with(py, |State { crowd, .. }| {
            let found = py.detach(|| Vec::from_iter(crowd.events().take(MAX_EVENTS + 1)));
            if found.len() > MAX_EVENTS {
                let cause = "was it given a time, and not the length of a step?";
                return Err(over_limit(format!(
                    "the last advance had over {MAX_EVENTS} events; {cause}"
                )));
            }
            let names = found.iter().map(|event| names(crowd, event));
            let names = names.collect::<Result<Vec<_>>>()?;

            let events = numpy.call_method1("empty", (found.len(), dtype))?;
            set(&events, "instance", found.iter().map(|event| event.instance().to_bits()))?;
            set(&events, "layer", found.iter().map(Event::layer))?;
            for (place, field) in ["clip", "kind", "marker"].into_iter().enumerate() {
                let text =
                    |names: &[&str; 3]| PyString::intern(py, names[place]).into_any().unbind();
                set(&events, field, names.iter().map(text))?;
            }
            set(&events, "time", found.iter().map(Event::time))?;
            set(&events, "weight", found.iter().map(Event::weight))?;
            set(&events, "visible_weight", found.iter().map(Event::visible_weight))?;
            let state = |event: &Event| match event.kind() {
                EventKind::Entered(state) | EventKind::Left(state) => state as i64,
                _ => -1,
            };
            set(&events, "state", found.iter().map(state))?;
            Ok(events)
        })
    }
}

/// Its clip, its kind and its marker.
fn names<'a>(crowd: &'a cavalcade::Crowd, event: &Event) -> Result<[&'a str; 3]> {
    let character = crowd.character(event.instance())?;
    // An empty state has none.
    let clip = character.clip_name(event.clip()).unwrap_or_default();
    Ok(match event.kind() {
        EventKind::Marker(marker) => [clip, "marker", character.marker_name(marker)?],
        EventKind::Looped => [clip, "looped", ""],
        EventKind::Finished => [clip, "finished", ""],
        EventKind::Entered(_) => [clip, "entered", ""],
        EventKind::Left(_) => [clip, "left", ""],
        _ => [clip, "", ""],
    })
}

pub(super) fn set<T: Element>(
    events: &Object<'_>,
    field: &str,
    values: impl Iterator<Item = T>,
) -> PyResult<()> {
    events.set_item(field, PyArray1::from_iter(events.py(), values))
}
