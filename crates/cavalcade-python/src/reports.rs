//! What edits found and did.

use pyo3::prelude::*;

/// What `Armature.make_loop` found and did. It prints as a sentence.
#[pyclass(frozen, module = "cavalcade")]
pub struct LoopReport(pub cavalcade::LoopReport);

#[pymethods]
impl LoopReport {
    /// The start and the end of the stretch that was kept, in seconds of the original clip.
    #[getter]
    fn kept(&self) -> (f64, f64) {
        (self.0.kept().start, self.0.kept().end)
    }

    /// Whether the clip lacked its repeated last frame, and was given one.
    #[getter]
    fn added_frame(&self) -> bool {
        self.0.added_frame()
    }

    /// The radians of turn that were taken for an error, and straightened out.
    #[getter]
    fn drift(&self) -> f64 {
        self.0.drift()
    }

    /// The height that the hips gained in a cycle, and that was eased out.
    #[getter]
    fn flattened(&self) -> f64 {
        self.0.flattened()
    }

    /// The height that the loop gains in a cycle, as on stairs.
    #[getter]
    fn rise(&self) -> f64 {
        self.0.rise()
    }

    /// Whether the clip was animated in place, so that its speed was measured from its feet.
    #[getter]
    fn is_in_place(&self) -> bool {
        self.0.travel().is_in_place()
    }

    /// Its velocity, in the armature's units a second.
    #[getter]
    fn velocity(&self) -> (f32, f32, f32) {
        self.0.travel().velocity().into()
    }

    /// How fast the loop travels, in the armature's units a second.
    #[getter]
    fn speed(&self) -> f64 {
        self.0.travel().speed()
    }

    /// The radians that it turns to the left in each cycle.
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

/// What `Armature.retarget` matched with what. It prints as a list.
#[pyclass(frozen, module = "cavalcade")]
pub struct RetargetReport(pub cavalcade::RetargetReport);

#[pymethods]
impl RetargetReport {
    /// The names of the new clips.
    #[getter]
    fn clips(&self) -> Vec<&str> {
        self.0.clips().collect()
    }

    /// Each of the source's bones, with a bone that follows it.
    #[getter]
    fn pairs(&self) -> Vec<(&str, &str)> {
        self.0.pairs().collect()
    }

    /// The source's bones whose motion is lost.
    #[getter]
    fn left_out(&self) -> Vec<&str> {
        self.0.left_out().collect()
    }

    /// The target's units of travel for each of the source's.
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
