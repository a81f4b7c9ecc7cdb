//! From local channels to world matrices and skinning palettes.

use fearless_simd::{dispatch, prelude::*};

use super::algebra::{Affine, Vec4, Wide};
use super::lanes::{Float4, LANES, Matrix, Quad, each, transpose};
use super::{Kernel, Prefetch};
use crate::bake::{Attachment, BoneChannels, Detail, Step};

/// How a palette's matrices are laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    /// Three rows of four.
    Rows,
    /// Four columns of four.
    Columns,
}

impl Format {
    /// How many `Float4`s a matrix takes.
    pub const fn len(self) -> usize {
        match self {
            Self::Rows => 3,
            Self::Columns => 4,
        }
    }
}

/// A block's local pose, by channel number.
#[derive(Clone, Copy)]
pub(crate) struct Locals<'a> {
    /// The first channels, which differ between lanes.
    pub varying: &'a [Quad],
    /// Every channel's value where it does not.
    pub rest: &'a [Float4],
}

impl Locals<'_> {
    #[inline(always)]
    fn channel<S: Simd>(&self, simd: S, number: u32) -> Vec4<S> {
        match self.varying.get(number as usize) {
            Some(quad) => Vec4::load(simd, quad),
            None => Vec4::splat(simd, &self.rest[number as usize]),
        }
    }

    #[inline(always)]
    fn matrix_factor<S: Simd>(&self, simd: S, step: Option<&Step>) -> Wide<S> {
        match step {
            Some(step) => self.channel(simd, step.channels.rotation).matrix_factor(),
            None => Wide::splat(simd, 2.0),
        }
    }

    #[inline(always)]
    fn matrix<S: Simd>(
        &self,
        simd: S,
        &Step { channels, scales, .. }: &Step,
        factor: Wide<S>,
    ) -> Affine<S> {
        let (rotation, translation) =
            (self.channel(simd, channels.rotation), self.channel(simd, channels.translation));
        let rigid = Affine::from_rotation_translation(rotation, factor, translation);
        // Once overrides make every channel vary, any bone may have a scale.
        if scales || self.varying.len() == self.rest.len() {
            return rigid.scaled(self.channel(simd, channels.scale));
        }
        rigid
    }
}

/// In every method, `bones` has a matrix for each bone, and then the placement.
impl Kernel {
    /// Sets every bone from the placement.
    pub fn sweep(self, detail: &Detail, locals: Locals<'_>, bones: &mut [Matrix]) {
        dispatch!(self.0, simd => {
            for step in &detail.steps {
                resolve(simd, step, locals.matrix_factor(simd, Some(step)), locals, bones);
            }
            follow(simd, &detail.dropped, bones);
        });
    }

    /// Sets the bones that joints and riders need, and writes each lane's palette as it goes.
    pub fn sweep_into_palettes(
        self,
        detail: &Detail,
        locals: Locals<'_>,
        bones: &mut [Matrix],
        format: Format,
        palettes: [&mut [Float4]; LANES],
        upcoming: Prefetch,
    ) {
        match format {
            Format::Rows => dispatch!(self.0, simd => {
                skin::<_, 3>(simd, detail, locals, bones, palettes, upcoming);
            }),
            Format::Columns => dispatch!(self.0, simd => {
                skin::<_, 4>(simd, detail, locals, bones, palettes, upcoming);
            }),
        }
    }

    /// Turns a rider's `offset` into its placement: mount bone · offset.
    pub fn mount(self, mount_bone: &Matrix, offset: &mut Matrix) {
        dispatch!(self.0, simd => {
            (Affine::load(simd, mount_bone) * Affine::load(simd, offset)).store(offset);
        });
    }

    /// `bone` without its scale or that of its ancestors, given `chain`: its channels, then theirs.
    pub fn unscaled(
        self,
        bone: &Matrix,
        placement: &Matrix,
        locals: Locals<'_>,
        chain: impl Iterator<Item = BoneChannels>,
    ) -> Matrix {
        let mut unscaled = Matrix::default();
        dispatch!(self.0, simd => {
            let turned = Affine::load(simd, placement) * rotation_alone(simd, locals, chain);
            turned.with_translation_of(Affine::load(simd, bone)).store(&mut unscaled);
        });
        unscaled
    }
}

/// Sets one bone from its parent. Parents come first, so one pass of this resolves them all.
#[inline(always)]
fn resolve<S: Simd>(
    simd: S,
    step: &Step,
    factor: Wide<S>,
    locals: Locals<'_>,
    bones: &mut [Matrix],
) {
    let local = locals.matrix(simd, step, factor);
    let (bone, parent) = (step.bone as usize, step.parent as usize);
    for row in 0..3 {
        Vec4::load(simd, &bones[parent].0[row]).row_times(&local).store(&mut bones[bone].0[row]);
    }
}

#[inline(always)]
fn follow<S: Simd>(simd: S, dropped: &[Attachment], bones: &mut [Matrix]) {
    for Attachment { output, bone, rows } in dropped {
        let anchor = Affine::load(simd, &bones[*bone as usize]);
        (anchor * Affine::splat(simd, rows)).store(&mut bones[*output as usize]);
    }
}

/// The sweep, with the palette written along the way: a large crowd is limited by its stores, and
/// this spreads them among the arithmetic.
#[inline(always)]
fn skin<S: Simd, const LEN: usize>(
    simd: S,
    detail: &Detail,
    locals: Locals<'_>,
    bones: &mut [Matrix],
    palettes: [&mut [Float4]; LANES],
    mut upcoming: Prefetch,
) {
    let mut joints = &detail.joints[..];
    // Cut to one length, the eight palettes share one bounds check.
    let mut palettes = palettes.into_iter();
    let mut palettes = each!(_lane in 0..LANES => {
        &mut palettes.next().unwrap_or_default().as_chunks_mut::<LEN>().0[..joints.len()]
    });
    // Each bone is a long chain of dependent steps. Its division runs a turn ahead and its joints
    // a turn behind, so that the CPU has other work while it waits.
    let steps = &detail.palette_steps;
    let (mut factor, mut ready) =
        (locals.matrix_factor(simd, steps.first()), bones.len() as u32 - 1);
    for turn in 0..=steps.len() {
        let step = steps.get(turn);
        if let Some(step) = step {
            resolve(simd, step, factor, locals, bones);
            factor = locals.matrix_factor(simd, steps.get(turn + 1));
        }
        while let Some((joint, later)) = joints.split_first()
            && joint.bone == ready
        {
            upcoming.fetch(LANES * size_of::<[Float4; LEN]>());
            write_joint(simd, joint, &bones[ready as usize], &mut palettes);
            joints = later;
        }
        ready = step.map_or(ready, |step| step.bone);
    }
}

#[inline(always)]
fn write_joint<S: Simd, const LEN: usize>(
    simd: S,
    joint: &Attachment,
    bone: &Matrix,
    palettes: &mut [&mut [[Float4; LEN]]; LANES],
) {
    let (inverse_bind, output) = (Affine::splat(simd, &joint.rows), joint.output as usize);
    if LEN == Format::Rows.len() {
        for row in 0..3 {
            scatter(Vec4::load(simd, &bone.0[row]).row_times(&inverse_bind), palettes, output, row);
        }
    } else {
        let [x, y, z] = (Affine::load(simd, bone) * inverse_bind).0;
        for (column, last) in [0.0, 0.0, 0.0, 1.0].into_iter().enumerate() {
            let value = Vec4([x.0[column], y.0[column], z.0[column], Wide::splat(simd, last)]);
            scatter(value, palettes, output, column);
        }
    }
}

/// Writes one row or column of one matrix in each lane's palette.
#[inline(always)]
fn scatter<S: Simd, const LEN: usize>(
    value: Vec4<S>,
    palettes: &mut [&mut [[Float4; LEN]]; LANES],
    matrix: usize,
    index: usize,
) {
    let lanes = transpose(value.0);
    for lane in 0..4 {
        let (low, high) = lanes[lane].split();
        palettes[lane][matrix][index] = low.to_array();
        palettes[lane + 4][matrix][index] = high.to_array();
    }
}

/// The product of a chain's rotations. A scale counts only by its signs, since a mirror reverses
/// the turns below it.
#[inline(always)]
fn rotation_alone<S: Simd>(
    simd: S,
    locals: Locals<'_>,
    chain: impl Iterator<Item = BoneChannels>,
) -> Affine<S> {
    let mut below = Vec4::splat(simd, &[0.0, 0.0, 0.0, 1.0]);
    let one = below.0[3];
    for bone in chain {
        let scale = locals.channel(simd, bone.scale).0;
        let [x, y, z] = each!(axis in 0..3 => scale[axis].simd_lt(0.0).select(-one, one));
        let rotation = locals.channel(simd, bone.rotation);
        below = rotation.rotation_after(below.times(Vec4([y * z, z * x, x * y, one])));
        // Unnormalised factors would underflow down a long chain.
        below = below.scaled(below.gain(one));
    }
    Affine::from_rotation_translation(below, one + one, Vec4::splat(simd, &[0.0; 4]))
}
