use std::sync::Arc;

use crate::{Curve, Interpolation};

/// A curve with a value for each time, or with one key if they are all the same. Exporters key
/// every channel, and a channel that stands still should add no frames to its clip.
pub(super) fn curve<const N: usize>(
    interpolation: Interpolation,
    times: &Arc<[f64]>,
    values: Vec<[f32; N]>,
) -> Curve<N> {
    let still = interpolation != Interpolation::Cubic && values.windows(2).all(|v| v[0] == v[1]);
    match values.first() {
        Some(&value) if still => Curve::constant(value),
        _ => Curve::new(interpolation, times.clone(), values),
    }
}
