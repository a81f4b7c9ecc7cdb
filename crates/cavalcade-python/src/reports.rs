//! What edits found and did.

use pyo3::prelude::*;

/// What `Armature.make_loop` measured and changed. `str` gives a summary as a sentence.
#[pyclass(frozen, module = "cavalcade")]
pub struct LoopReport(pub cavalcade::LoopReport);

#[pymethods]
impl LoopReport {
    /// The start and end of the part that was kept, in seconds of the original clip.
    #[getter]
    fn kept(&self) -> (f64, f64) {
        (self.0.kept().start, self.0.kept().end)
    }

    /// Whether a last frame that repeats the first was missing, and was added.
    #[getter]
    fn added_frame(&self) -> bool {
        self.0.added_frame()
    }

    /// The turn that was treated as unintended drift and removed, in radians.
    #[getter]
    fn drift(&self) -> f64 {
        self.0.drift()
    }

    /// The height that the hips gained per cycle and that was removed, in the armature's units.
    #[getter]
    fn flattened(&self) -> f64 {
        self.0.flattened()
    }

    /// The height that the loop gains in each cycle, as on stairs, in the armature's units.
    #[getter]
    fn rise(&self) -> f64 {
        self.0.rise()
    }

    /// Whether the clip was animated in place, so that its speed was measured from its feet.
    #[getter]
    fn is_in_place(&self) -> bool {
        self.0.travel().is_in_place()
    }

    /// The loop's velocity, in the armature's units per second.
    #[getter]
    fn velocity(&self) -> (f32, f32, f32) {
        self.0.travel().velocity().into()
    }

    /// The loop's speed, in the armature's units per second.
    #[getter]
    fn speed(&self) -> f64 {
        self.0.travel().speed()
    }

    /// The angle that the loop turns to the left in each cycle, in radians.
    #[getter]
    fn turn(&self) -> f64 {
        self.0.travel().turn()
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("<LoopReport: {}>", self.0)
    }
}

/// How `Armature.retarget` matched the bones of two armatures. `str` lists the matches.
#[pyclass(frozen, module = "cavalcade")]
pub struct RetargetReport(pub cavalcade::RetargetReport);

#[pymethods]
impl RetargetReport {
    /// The names of the new clips.
    #[getter]
    fn clips(&self) -> Vec<&str> {
        self.0.clips().collect()
    }

    /// The matched bones, as pairs of a source bone and a target bone that follows it.
    #[getter]
    fn pairs(&self) -> Vec<(&str, &str)> {
        self.0.pairs().collect()
    }

    /// The source bones whose motion was not transferred.
    #[getter]
    fn left_out(&self) -> Vec<&str> {
        self.0.left_out().collect()
    }

    /// The factor that converts the source's travel distances to the target's.
    #[getter]
    fn scale(&self) -> f64 {
        self.0.scale()
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("<RetargetReport: {} clips, {} pairs>", self.0.clips().len(), self.0.pairs().len())
    }
}
