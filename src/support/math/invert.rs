//! Inverses of matrices that may flatten space.

use glam::{DAffine2, DAffine3, DMat2, DMat3};

/// glam's `inverse` panics on such a matrix if any crate in the program turns on its assertions.
/// Otherwise this has the same bits.
pub(crate) trait Invert {
    fn inverse_or_nan(&self) -> Self;
}

impl Invert for DMat3 {
    fn inverse_or_nan(&self) -> Self {
        self.try_inverse().unwrap_or(Self::NAN)
    }
}

impl Invert for DAffine3 {
    fn inverse_or_nan(&self) -> Self {
        let matrix3 = self.matrix3.inverse_or_nan();
        Self { matrix3, translation: -(matrix3 * self.translation) }
    }
}

impl Invert for DAffine2 {
    fn inverse_or_nan(&self) -> Self {
        let matrix2 = self.matrix2.try_inverse().unwrap_or(DMat2::NAN);
        Self { matrix2, translation: -(matrix2 * self.translation) }
    }
}
