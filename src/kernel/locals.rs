//! A block's local pose, and the overrides that change a few bones of it.

use fearless_simd::prelude::*;

use super::algebra::{Affine, Vec4};
use super::input::OverrideInput;
use super::layer::lay;
use super::wide::{Quad, Wide};
use crate::character::{Channels, Step};

/// A channel is in `pose` if it is among the `sampled` or its bone is overridden. Any other is the
/// same in every lane, and stays where the character has it.
pub(super) struct Locals<'a, W: Wide> {
    pub simd: W::Level,
    pub channels: &'a Channels,
    /// It has room for every channel.
    pub pose: &'a mut [Quad<W>],
    pub sampled: usize,
    /// By bone.
    pub overridden: &'a mut [bool],
}

impl<W: Wide> Locals<'_, W> {
    /// Applies one bone's overrides. The cost is that of its three channels, whatever the rest.
    #[inline(always)]
    pub fn apply(&mut self, change: &OverrideInput) {
        let (simd, bone) = (self.simd, change.bone as usize);
        let additive = W::Mask::from_bitmask(simd, change.additive.into());
        for (which, (number, property)) in
            self.channels.of_bone[bone].each().into_iter().enumerate()
        {
            let over = Vec4::gather(
                simd,
                #[inline(always)]
                |lane| change.values[which][lane],
            );
            let weight = W::from_lanes(simd, &change.weights[which]);
            lay(property, self.channel(bone, number), over, weight, additive)
                .store(&mut self.pose[number as usize]);
        }
        self.overridden[bone] = true;
    }

    /// One of a bone's channels.
    #[inline(always)]
    pub fn channel(&self, bone: usize, number: u32) -> Vec4<W> {
        let number = number as usize;
        match number < self.sampled || self.overridden[bone] {
            true => Vec4::load(self.simd, &self.pose[number]),
            false => Vec4::splat(self.simd, &self.channels.rest[number]),
        }
    }

    #[inline(always)]
    pub fn matrix_factor(&self, step: &Step) -> W {
        self.channel(step.bone as usize, step.channels.rotation).matrix_factor()
    }

    /// A bone's local matrix, given its [`matrix_factor`](Self::matrix_factor).
    #[inline(always)]
    pub fn matrix(&self, &Step { bone, channels, scales, .. }: &Step, factor: W) -> Affine<W> {
        let bone = bone as usize;
        let (rotation, translation) =
            (self.channel(bone, channels.rotation), self.channel(bone, channels.translation));
        let rigid = Affine::from_rotation_translation(rotation, factor, translation);
        if scales || self.overridden[bone] {
            rigid.scaled(self.channel(bone, channels.scale))
        } else {
            rigid
        }
    }
}
