//! The error of a baked pose: how far each bone's origin, and a probe along each of its axes, are
//! from where they should be, in model space.

use glam::DAffine3;

use crate::Armature;
use crate::character::Extent;

/// How far along a bone's axes the probes are, as a fraction of the figure's size.
const PROBE_LENGTH: f64 = 0.1;

pub(super) struct ErrorMetric {
    /// The largest error allowed, in the armature's units.
    pub tolerance: f64,
    probe_length: f64,
    /// For each bone, the minimum length that its axes are taken to have, so that a bone which
    /// shrinks to nothing takes its probes with it.
    min_axis_length: Vec<f64>,
}

impl ErrorMetric {
    pub fn new(armature: &Armature, extent: &Extent, tolerance: f64) -> Self {
        let size = armature.size();
        let min_axis_length = armature.rest_pose().into_iter().enumerate().map(|(bone, model)| {
            longest_axis(&model).max(extent.scale_at(Some(bone)) * 1e-3).max(1e-30)
        });
        Self {
            tolerance: tolerance * size,
            probe_length: PROBE_LENGTH * size,
            min_axis_length: min_axis_length.collect(),
        }
    }

    /// The furthest that a probe gets from its bone, in the bone's own units.
    pub fn furthest_probe(&self, bone: usize) -> f64 {
        self.probe_length / self.min_axis_length[bone]
    }

    #[inline]
    pub fn squared_error(&self, bone: usize, played: &DAffine3, exact: &DAffine3) -> f64 {
        let along = self.probe_length / longest_axis(exact).max(self.min_axis_length[bone]);
        let (shift, axes) =
            (played.translation - exact.translation, played.matrix3 - exact.matrix3);
        let at_probes = [axes.x_axis, axes.y_axis, axes.z_axis]
            .map(|axis| (shift + axis * along).length_squared());
        at_probes.into_iter().fold(shift.length_squared(), f64::max)
    }
}

fn longest_axis(model: &DAffine3) -> f64 {
    let axes = [model.matrix3.x_axis, model.matrix3.y_axis, model.matrix3.z_axis];
    axes.iter().map(|axis| axis.length_squared()).fold(0.0, f64::max).sqrt()
}
