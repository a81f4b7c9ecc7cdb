//! The public affine transform, and inverses that never panic.

use bytemuck::{Pod, Zeroable};
use glam::{Affine3A, DAffine2, DAffine3, DMat2, DMat3, Mat4};

use super::{Transform, Trs, all_finite, to_dvec3};

/// Any affine transform, shear and mirroring included: an x axis, a y axis, a z axis and a
/// translation, in that order in memory. It acts on column vectors, so `a * b` applies `b` first.
///
/// It converts to and from glam 0.34's `Affine3A` and `Mat4`. Other glam versions and other math
/// crates pass column-major arrays of 12 or 16 numbers.
///
/// ```
/// use cavalcade::Affine;
///
/// let turn = Affine::from_axis_angle([0.0, 1.0, 0.0], 90_f32.to_radians());
/// let place = Affine::from_translation([5.0, 0.0, 0.0]) * turn;
/// let [x, _, z] = place.transform_point([0.0, 0.0, 1.0]);
/// assert!((x - 6.0).abs() < 1e-6 && z.abs() < 1e-6);
///
/// let columns: [f32; 16] = place.into();
/// assert_eq!(Affine::from(columns), place);
///
/// let back = place.inverse().unwrap().transform_point([5.0, 0.0, 0.0]);
/// assert!(back.iter().all(|x| x.abs() < 1e-6));
/// assert_eq!(Affine::from([0.0; 12]).inverse(), None);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Affine([[f32; 3]; 4]);

impl Affine {
    /// The identity transform.
    pub const IDENTITY: Self = Self::from_translation([0.0; 3]);

    /// Creates a pure translation.
    pub const fn from_translation(translation: [f32; 3]) -> Self {
        Self([[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0], translation])
    }

    /// Creates a right-handed rotation of `radians` about `axis`, which need not be of unit length.
    pub fn from_axis_angle(axis: [f32; 3], radians: f32) -> Self {
        Transform::IDENTITY.with_axis_angle(axis, radians).into()
    }

    /// The x, y and z axes, which are the first three columns of the matrix.
    pub const fn axes(&self) -> [[f32; 3]; 3] {
        [self.0[0], self.0[1], self.0[2]]
    }

    /// The translation, which is the last column of the matrix.
    pub const fn translation(&self) -> [f32; 3] {
        self.0[3]
    }

    /// Applies the transform to `point`.
    pub fn transform_point(&self, point: [f32; 3]) -> [f32; 3] {
        self.widen().transform_point3(to_dvec3(point)).as_vec3().into()
    }

    /// Replaces the translation, and keeps the axes.
    #[must_use]
    pub fn with_translation(self, translation: [f32; 3]) -> Self {
        let [x, y, z] = self.axes();
        Self([x, y, z, translation])
    }

    /// The inverse transform, or `None` if this transform is singular or the inverse is not finite.
    pub fn inverse(&self) -> Option<Self> {
        Some(Self::narrow(&self.widen().inverse_or_nan())).filter(Self::is_finite)
    }

    #[inline]
    pub(crate) fn rows(&self) -> [[f32; 4]; 3] {
        let [x, y, z, translation] = self.0;
        std::array::from_fn(|row| [x[row], y[row], z[row], translation[row]])
    }

    #[inline]
    pub(crate) fn from_rows([x, y, z]: [[f32; 4]; 3]) -> Self {
        Self(std::array::from_fn(|column| [x[column], y[column], z[column]]))
    }

    #[inline]
    pub(crate) fn is_finite(&self) -> bool {
        all_finite(self.0.as_flattened())
    }

    #[inline]
    pub(crate) fn widen(&self) -> DAffine3 {
        DAffine3::from_cols_array(&<[f32; 12]>::from(*self).map(f64::from))
    }

    #[inline]
    pub(crate) fn narrow(wide: &DAffine3) -> Self {
        wide.to_cols_array().map(|x| x as f32).into()
    }
}

impl Default for Affine {
    fn default() -> Self {
        Self::IDENTITY
    }
}

impl std::ops::Mul for Affine {
    type Output = Self;

    fn mul(self, first: Self) -> Self {
        Self::narrow(&(self.widen() * first.widen()))
    }
}

impl From<Transform> for Affine {
    fn from(transform: Transform) -> Self {
        let parts = Trs::from(transform);
        // With its assertions on, glam would panic at such a rotation.
        match parts.rotation.is_finite() {
            true => Self::narrow(&parts.matrix()),
            false => Self([[f32::NAN; 3], [f32::NAN; 3], [f32::NAN; 3], transform.translation()]),
        }
    }
}

impl From<[f32; 12]> for Affine {
    #[inline]
    fn from(columns: [f32; 12]) -> Self {
        bytemuck::cast(columns)
    }
}

impl From<Affine> for [f32; 12] {
    #[inline]
    fn from(affine: Affine) -> Self {
        bytemuck::cast(affine)
    }
}

/// From a column-major 4×4 matrix, whose last row is ignored.
impl From<[f32; 16]> for Affine {
    fn from(columns: [f32; 16]) -> Self {
        Self(bytemuck::cast::<_, [[f32; 4]; 4]>(columns).map(|[x, y, z, _]| [x, y, z]))
    }
}

impl From<Affine> for [f32; 16] {
    fn from(affine: Affine) -> Self {
        Mat4::from(affine).to_cols_array()
    }
}

impl From<Affine3A> for Affine {
    #[inline]
    fn from(affine: Affine3A) -> Self {
        affine.to_cols_array().into()
    }
}

impl From<Affine> for Affine3A {
    #[inline]
    fn from(affine: Affine) -> Self {
        Self::from_cols_array_2d(&affine.0)
    }
}

impl From<Mat4> for Affine {
    fn from(matrix: Mat4) -> Self {
        matrix.to_cols_array().into()
    }
}

impl From<Affine> for Mat4 {
    fn from(affine: Affine) -> Self {
        Affine3A::from(affine).into()
    }
}

/// glam's `inverse` panics on a singular matrix if any crate in the program turns on its
/// assertions. Otherwise this has the same bits.
pub(crate) trait Invert {
    fn inverse_or_nan(&self) -> Self;
}

/// `None` for a matrix that is singular, or so nearly that its inverse means nothing.
pub(crate) fn try_invert(matrix: DAffine3) -> Option<DAffine3> {
    matrix.matrix3.determinant().is_normal().then(|| matrix.inverse_or_nan())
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
