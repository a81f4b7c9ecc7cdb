//! The forms in which a palette's matrices can be written.

use bytemuck::{Pod, Zeroable};

use crate::pose::kernel::MatrixForm;

/// A layout for the matrices of a skinning palette. Each is a bone times its inverse bind matrix.
///
/// | Type | Layout | In a shader |
/// |---|---|---|
/// | [`CompactMatrix`] | Three rows of half floats: 24 bytes | Unpacked to the next row's form |
/// | `[[f32; 4]; 3]` | Three rows: 48 bytes | `vec4(position, 1.0) * m`, with `m: mat3x4<f32>` |
/// | `[[f32; 4]; 4]` | Four columns: 64 bytes | `m * vec4(position, 1.0)`, with `m: mat4x4<f32>` |
pub trait PaletteMatrix: sealed::Sealed {}

impl PaletteMatrix for CompactMatrix {}
impl PaletteMatrix for [[f32; 4]; 3] {}
impl PaletteMatrix for [[f32; 4]; 4] {}

mod sealed {
    pub trait Sealed: bytemuck::Pod {}

    impl Sealed for super::CompactMatrix {}
    impl Sealed for [[f32; 4]; 3] {}
    impl Sealed for [[f32; 4]; 4] {}
}

pub(super) fn form_of<M: PaletteMatrix>() -> MatrixForm {
    let mut forms = [MatrixForm::Compact, MatrixForm::Rows, MatrixForm::Columns].into_iter();
    forms.find(|form| form.bytes() == size_of::<M>()).expect("the trait is sealed")
}

/// A palette matrix in 24 bytes: three rows of four IEEE half floats, as NumPy's `float16` or a
/// texture's `Rgba16Float`.
///
/// Each number is rounded by at most 1/2,048 of its size. That moves a vertex by about 1/2,000 of its
/// distance from the instance's origin, or a millimetre on a person. So the palette must leave out
/// the placement, as it does in a view that is [instanced](crate::View::instanced), has a
/// [camera](crate::View::camera), [shares](crate::View::share) poses, or is in model space.
///
/// ```
/// use cavalcade::{Affine, CompactMatrix, Crowd, Evaluator, InstanceData, View};
///
/// let horse = cavalcade::load("data/horse.glb")?.bake()?;
/// let mut crowd = Crowd::new();
/// crowd.spawn(&horse, Affine::from_translation([5000.0, 0.0, 0.0]))?;
///
/// let mut evaluator = Evaluator::new();
/// let frame = evaluator.plan(&crowd, View::all().instanced())?;
/// let mut palettes = vec![CompactMatrix::default(); frame.output_len()];
/// let mut instances = [InstanceData::default()];
/// frame.write_palettes(&mut palettes)?;
/// frame.write_instances(&mut instances)?;
/// assert_eq!(palettes[0].rows()[0], [1.0, 0.0, 0.0, 0.0]);
/// assert_eq!(instances[0].placement().translation(), [5000.0, 0.0, 0.0]);
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[doc(alias("f16", "half", "quantized"))]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C, align(4))]
pub struct CompactMatrix([[u16; 4]; 3]);

impl CompactMatrix {
    /// WGSL that declares `struct CompactMatrix` for a storage buffer, and `fn unpack_matrix`, which
    /// gives its `mat3x4<f32>`. It needs no GPU feature.
    pub const WGSL: &str = include_str!("compact_matrix.wgsl");

    /// The numbers that it holds to full precision.
    pub(super) const RANGE: [f32; 2] = [1.0 / 16_384.0, 65_504.0];

    /// The three rows, as a shader reads them.
    pub fn rows(&self) -> [[f32; 4]; 3] {
        // Moved into place, a half's bits are those of a float that is 2¹¹² times too small.
        let scale = f32::from_bits((127 + 112) << 23);
        let widen = |half: u16| {
            let (sign, rest) = (u32::from(half & 0x8000) << 16, u32::from(half & 0x7fff) << 13);
            let number = f32::from_bits(sign | rest) * scale;
            if number.abs() > Self::RANGE[1] { number * f32::INFINITY } else { number }
        };
        self.0.map(|row| row.map(widen))
    }
}
