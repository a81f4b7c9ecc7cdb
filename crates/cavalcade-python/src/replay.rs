//! Trajectories as a walking crowd.

use cavalcade::TrajectoryRow;
use numpy::{PyArrayDescrMethods, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::arrays::ArrayLike::{self, Number};
use crate::arrays::{Array, as_array, tuple};
use crate::crowd::{Crowd, State};
use crate::error::{Result, invalid};
use crate::memory::check_room;
use crate::output::{array, handles};
use crate::parts::Gait;
use crate::threads::compute;

/// Plays trajectories of any rate, with gaps, arrivals and departures, as a smoothly walking crowd.
///
/// The floor's x and y, and its height z, become the crowd's (x, z, -y), in metres. To turn a file into
/// a video, call `replay`.
///
/// Args:
///     ids: An integer for each row, of shape (n,). Rows may be in any order.
///     times: In seconds, of shape (n,).
///     positions: On the floor plan, in metres, of shape (n, 2). They may be a map's coordinates.
///     gaits: A list. Each person has one of these, and its character, by the remainder of their id.
///     headings: In radians from +x towards +y. With NaN or none, people face the way that they go.
///     floor_heights: The floor's height in each row.
#[pyclass(module = "cavalcade")]
#[derive(Clone)]
pub struct Replay(cavalcade::Replay);

#[pymethods]
impl Replay {
    #[new]
    #[pyo3(signature = (ids, times, positions, gaits, *, headings=None, floor_heights=None))]
    fn new(
        ids: &Bound<'_, PyAny>,
        times: ArrayLike<'_>,
        positions: ArrayLike<'_>,
        gaits: Vec<PyRef<'_, Gait>>,
        headings: Option<ArrayLike<'_>>,
        floor_heights: Option<ArrayLike<'_>>,
    ) -> Result<Self> {
        let (py, given) = (ids.py(), as_array(ids, "ids", || "integers".into())?);
        if given.ndim() != 1 || !b"iu".contains(&given.dtype().kind()) && !given.is_empty() {
            let (kind, shape) = (given.dtype(), tuple(given.shape()));
            return Err(invalid(format!(
                "ids must be integers of shape (n,), not {kind} of {shape}"
            )));
        }
        let Array { shape, items: ids } = Array::<i64>::copy_of(&given)?;
        check_room(ids.len(), 4 * size_of::<TrajectoryRow>())?;
        let (times, positions) =
            (times.numbers("times", &shape)?, positions.numbers("positions", &[ids.len(), 2])?);
        let headings = headings.unwrap_or(Number(f64::NAN)).numbers("headings", &shape)?;
        let floor_heights =
            floor_heights.unwrap_or(Number(0.0)).numbers("floor_heights", &shape)?;
        let rows = Vec::from_iter((0..ids.len()).map(|row| TrajectoryRow {
            id: ids[row],
            time: times[row],
            position: [positions[2 * row], positions[2 * row + 1]],
            heading: Some(headings[row]).filter(|it| !it.is_nan()),
            floor_height: floor_heights[row],
        }));
        let bodies = gaits.iter().map(|gait| Ok((gait.character(py)?.0, gait.inner.clone())));
        let bodies = bodies.collect::<Result<Vec<_>>>()?;
        compute(py, || cavalcade::Replay::new(&rows, &bodies)).map(Self)
    }

    /// The time of the first row.
    #[getter]
    fn start(&self) -> f64 {
        self.0.start()
    }

    /// The time of the last row.
    #[getter]
    fn end(&self) -> f64 {
        self.0.end()
    }

    /// An origin for the crowd, near the rows.
    #[getter]
    fn origin<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        array(py, &[3], self.0.origin().into())
    }

    /// The speed that people exceed for a tenth of the time that they move, in metres a second.
    #[getter]
    fn brisk_speed(&self) -> f64 {
        self.0.brisk_speed()
    }

    /// Return a copy, which goes on alike with a copy of the crowd.
    fn copy(&self) -> Self {
        self.clone()
    }

    fn __copy__(&self) -> Self {
        self.clone()
    }

    #[pyo3(signature = (_memo, /))]
    fn __deepcopy__(&self, _memo: &Bound<'_, PyAny>) -> Self {
        self.clone()
    }

    /// Bring the people to where they are at `time`, advance the crowd, and return the `People`.
    ///
    /// Always give it the same crowd, which may have other instances. A step back, or of over 2 s
    /// forwards, starts afresh from a second before.
    fn seek<'py>(
        &mut self,
        py: Python<'py>,
        crowd: &Crowd,
        time: f64,
    ) -> Result<Bound<'py, PyAny>> {
        crowd.with(py, |State { crowd, .. }| compute(py, || self.0.seek(crowd, time)))?;
        let shape = [self.0.people().len()];
        let columns = (
            array(py, &shape, self.0.people().map(|it| it.id()).collect())?,
            handles(py, &shape, self.0.people().map(|it| it.instance()))?,
            array(py, &shape, self.0.people().map(|it| it.speed()).collect())?,
        );
        Ok(py.import("cavalcade")?.call_method1("People", columns)?)
    }
}
