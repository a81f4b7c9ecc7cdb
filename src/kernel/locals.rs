//! A block's local pose.

use super::algebra::{Affine, Vec4};
use super::lanes::Float4;
use super::wide::{Matrix, Quad, Wide};
use crate::character::Step;

#[derive(Clone, Copy)]
pub(super) struct Locals<'a, W: Wide> {
    pub simd: W::Level,
    /// The first channels, which differ between lanes.
    pub sampled: &'a [Quad<W>],
    /// Every channel's value where it does not.
    pub rest: &'a [Float4],
    /// By bone, its place in `overridden` if it has one. With none at all it may be empty.
    pub override_of: &'a [Option<u32>],
    pub overridden: &'a [Overridden<W>],
}

/// A bone that the host has changed, in some lanes: its rotation, its scale, and then the three
/// rows of its local matrix.
pub(super) type Overridden<W> = [Quad<W>; 5];

impl<W: Wide> Locals<'_, W> {
    /// A channel before any override.
    #[inline(always)]
    pub fn channel(&self, number: u32) -> Vec4<W> {
        match self.sampled.get(number as usize) {
            Some(quad) => Vec4::load(self.simd, quad),
            None => Vec4::splat(self.simd, &self.rest[number as usize]),
        }
    }

    #[inline(always)]
    pub fn overridden(&self, bone: u32) -> Option<&Overridden<W>> {
        let place = (*self.override_of.get(bone as usize)?)?;
        Some(&self.overridden[place as usize])
    }

    #[inline(always)]
    pub fn matrix_factor(&self, step: &Step) -> W {
        self.channel(step.channels.rotation).matrix_factor()
    }

    /// A bone's local matrix, given its [`matrix_factor`](Self::matrix_factor).
    #[inline(always)]
    pub fn matrix(&self, &Step { bone, channels, scales, .. }: &Step, factor: W) -> Affine<W> {
        if let Some([_, _, matrix @ ..]) = self.overridden(bone) {
            return Affine::load(self.simd, matrix as &Matrix<W>);
        }
        let (rotation, translation) =
            (self.channel(channels.rotation), self.channel(channels.translation));
        let rigid = Affine::from_rotation_translation(rotation, factor, translation);
        if scales { rigid.scaled(self.channel(channels.scale)) } else { rigid }
    }
}
