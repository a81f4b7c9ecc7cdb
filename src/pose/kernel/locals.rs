//! A block's local pose.

use super::algebra::{Affine, Vec4};
use super::lanes::{Float4, each};
use super::wide::{Matrix, Quad, Wide};
use crate::character::{BoneChannels, Channels};

pub(super) const QUADS_PER_OVERRIDE: usize = 5;

#[derive(Clone, Copy)]
pub(super) struct Locals<'a, W: Wide> {
    pub simd: W::Level,
    /// The first channels, which differ between lanes.
    pub sampled: &'a [Quad<W>],
    /// For each of those, what [`find_factors`] gave.
    pub factors: &'a [W::Array],
    /// Every channel's rest value, for those that are not sampled.
    pub rest: &'a [Float4],
    /// By bone, its index in `overridden` if it has one. It may be empty if no bone has.
    pub override_of: &'a [Option<u32>],
    pub overridden: &'a [Overridden<W>],
}

/// A bone that an override or a goal has changed in some lanes: its rotation, its scale, and then
/// the three rows of its local matrix.
pub(super) type Overridden<W> = [Quad<W>; QUADS_PER_OVERRIDE];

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
        let index = (*self.override_of.get(bone as usize)?)?;
        Some(&self.overridden[index as usize])
    }

    #[inline(always)]
    pub fn matrix_of(&self, channels: &Channels, bone: u32) -> Affine<W> {
        self.matrix_from(bone, channels.of_bone[bone as usize], channels.scales(bone as usize))
    }

    #[inline(always)]
    pub fn parts_of(&self, channels: &Channels, bone: u32) -> [Vec4<W>; 3] {
        let Some([rotation, scale, rows @ ..]) = self.overridden(bone) else {
            let BoneChannels { translation, rotation, scale } = channels.of_bone[bone as usize];
            return [self.channel(translation), self.channel(rotation), self.channel(scale)];
        };
        let [x, y, z] = each!(row in 0..3 => W::load_array_ref(self.simd, &rows[row][3]));
        [Vec4([x, y, z, z]), Vec4::load(self.simd, rotation), Vec4::load(self.simd, scale)]
    }

    #[inline(always)]
    pub fn matrix_from(&self, bone: u32, channels: BoneChannels, scales: bool) -> Affine<W> {
        let simd = self.simd;
        if let Some([_, _, matrix @ ..]) = self.overridden(bone) {
            return Affine::load(simd, matrix as &Matrix<W>);
        }
        let number = channels.rotation as usize;
        let (rotation, factor) = match self.sampled.get(number) {
            Some(quad) => (Vec4::load(simd, quad), W::load_array_ref(simd, &self.factors[number])),
            None => {
                let rest = Vec4::splat(simd, &self.rest[number]);
                (rest, rest.matrix_factor())
            }
        };
        let rigid =
            Affine::from_rotation_translation(rotation, factor, self.channel(channels.translation));
        if scales { rigid.scaled(self.channel(channels.scale)) } else { rigid }
    }
}

/// A local pose in which bones can be given values of their own.
pub(super) struct LocalsMut<'a, W: Wide> {
    pub simd: W::Level,
    sampled: &'a mut [Quad<W>],
    factors: &'a mut [W::Array],
    rest: &'a [Float4],
    override_of: &'a mut [Option<u32>],
    overridden: &'a mut [Overridden<W>],
    len: usize,
}

impl<'a, W: Wide> LocalsMut<'a, W> {
    #[inline(always)]
    pub fn new(
        simd: W::Level,
        (sampled, factors): (&'a mut [Quad<W>], &'a mut [W::Array]),
        rest: &'a [Float4],
        override_of: &'a mut [Option<u32>],
        overridden: &'a mut [Overridden<W>],
    ) -> Self {
        override_of.fill(None);
        Self { simd, sampled, factors, rest, override_of, overridden, len: 0 }
    }

    #[inline(always)]
    pub fn get(&self) -> Locals<'_, W> {
        let Self { simd, ref sampled, ref factors, rest, ref override_of, ref overridden, .. } =
            *self;
        Locals { simd, sampled, factors, rest, override_of, overridden }
    }

    /// A bone's rotation and its factor, if it is sampled and not overridden.
    #[inline(always)]
    pub fn sampled_rotation(
        &mut self,
        channels: &Channels,
        bone: u32,
    ) -> Option<(&mut Quad<W>, &mut W::Array)> {
        let number = channels.of_bone[bone as usize].rotation as usize;
        let found = self.sampled.get_mut(number).zip(self.factors.get_mut(number));
        found.filter(|_| self.override_of[bone as usize].is_none())
    }

    /// A bone's entry. A new one holds stale values.
    #[inline(always)]
    pub fn entry(&mut self, bone: u32) -> &mut Overridden<W> {
        let index = *self.override_of[bone as usize].get_or_insert(self.len as u32) as usize;
        self.len = self.len.max(index + 1);
        &mut self.overridden[index]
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
