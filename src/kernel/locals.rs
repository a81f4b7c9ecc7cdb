//! A block's local pose.

use super::algebra::{Affine, Vec4};
use super::lanes::Float4;
use super::wide::{Matrix, Quad, Wide};
use crate::character::{BoneChannels, Channels, Step};

#[derive(Clone, Copy)]
pub(super) struct Locals<'a, W: Wide> {
    pub simd: W::Level,
    /// The first channels, which differ between lanes.
    pub sampled: &'a [Quad<W>],
    /// For each of those, what [`find_factors`] gave.
    pub factors: &'a [W::Array],
    /// Every channel's value where it does not.
    pub rest: &'a [Float4],
    /// By bone, its place in `overridden` if it has one. With none at all it may be empty.
    pub override_of: &'a [Option<u32>],
    pub overridden: &'a [Overridden<W>],
}

/// A bone that an override or a goal has changed, in some lanes: its rotation, its scale, and then the three
/// rows of its local matrix.
pub(super) type Overridden<W> = [Quad<W>; QUADS_PER_OVERRIDE];
pub(super) const QUADS_PER_OVERRIDE: usize = 5;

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

    /// A bone's local matrix.
    #[inline(always)]
    pub fn matrix(&self, step: &Step) -> Affine<W> {
        self.matrix_from(step.bone, step.channels, step.scales)
    }

    /// The same, for any bone.
    #[inline(always)]
    pub fn matrix_of(&self, channels: &Channels, bone: u32) -> Affine<W> {
        self.matrix_from(bone, channels.of_bone[bone as usize], channels.scales(bone as usize))
    }

    #[inline(always)]
    fn matrix_from(&self, bone: u32, channels: BoneChannels, scales: bool) -> Affine<W> {
        if let Some([_, _, matrix @ ..]) = self.overridden(bone) {
            return Affine::load(self.simd, matrix as &Matrix<W>);
        }
        let number = channels.rotation as usize;
        let (rotation, factor) = match self.sampled.get(number) {
            Some(quad) => {
                (Vec4::load(self.simd, quad), W::load_array_ref(self.simd, &self.factors[number]))
            }
            None => {
                let rest = Vec4::splat(self.simd, &self.rest[number]);
                (rest, rest.matrix_factor())
            }
        };
        let rigid =
            Affine::from_rotation_translation(rotation, factor, self.channel(channels.translation));
        if scales { rigid.scaled(self.channel(channels.scale)) } else { rigid }
    }
}

/// A local pose in which bones can be given values of their own.
pub(super) struct Amendable<'a, W: Wide> {
    pub simd: W::Level,
    /// With no bone changed.
    animated: Locals<'a, W>,
    override_of: &'a mut [Option<u32>],
    overridden: &'a mut [Overridden<W>],
    len: usize,
}

impl<'a, W: Wide> Amendable<'a, W> {
    #[inline(always)]
    pub fn new(
        animated: Locals<'a, W>,
        override_of: &'a mut [Option<u32>],
        overridden: &'a mut [Overridden<W>],
    ) -> Self {
        override_of.fill(None);
        Self { simd: animated.simd, animated, override_of, overridden, len: 0 }
    }

    #[inline(always)]
    pub fn get(&self) -> Locals<'_, W> {
        Locals { override_of: self.override_of, overridden: self.overridden, ..self.animated }
    }

    /// The place for a bone that has none, which is yet to be filled.
    #[inline(always)]
    pub fn add(&mut self, bone: u32) -> &mut Overridden<W> {
        self.override_of[bone as usize] = Some(self.len as u32);
        self.len += 1;
        &mut self.overridden[self.len - 1]
    }

    /// A bone's own values, which start out as its animation's.
    #[inline(always)]
    pub fn amend(&mut self, channels: &Channels, bone: u32) -> &mut Overridden<W> {
        if let Some(place) = self.override_of[bone as usize] {
            return &mut self.overridden[place as usize];
        }
        let (animated, numbers) = (self.animated, channels.of_bone[bone as usize]);
        let amended = self.add(bone);
        let [rotation, scale, matrix @ ..] = amended;
        animated.channel(numbers.rotation).store(rotation);
        animated.channel(numbers.scale).store(scale);
        animated.matrix_of(channels, bone).store(matrix);
        amended
    }
}

/// Sets the [`matrix_factor`](Vec4::matrix_factor) of every channel, rotation or not. Divisions are
/// slow, and here they overlap, where in the sweep each would hold up its bone.
#[inline(always)]
pub(super) fn find_factors<W: Wide>(simd: W::Level, sampled: &[Quad<W>], factors: &mut [W::Array]) {
    for (quad, factor) in sampled.iter().zip(factors) {
        Vec4::<W>::load(simd, quad).matrix_factor().store_array(factor);
    }
}
