//! The matrices that a mount leaves for its riders: their sockets, and their pin targets.

use bytemuck::cast_slice_mut;
use fearless_simd::prelude::*;

use super::algebra::{Affine, Vec4};
use super::lanes::{CacheLine, Width, each};
use super::locals::Locals;
use super::wide::{Matrix, Wide};
use crate::character::{Baked, MatrixSlot, Sweep, self_and_ancestors};
use crate::pose::rig::{Rig, Socket};
use crate::support::store::{Index, grow};

/// Writes each rider's socket, after its mount's sweep. `sockets` starts at the mount's own.
#[inline(always)]
pub(super) fn write_sockets<W: Wide>(
    rig: &Rig,
    sweep: &Sweep,
    locals: Locals<'_, W>,
    slots: &[Matrix<W>],
    sockets: &mut [Matrix<W>],
) {
    let simd = locals.simd;
    for rider in &rig.riders {
        let [placement, aligned] = each!(i in 0..2 => {
            let slot = [MatrixSlot::PLACEMENT, sweep.sockets[rider.socket_number]][i];
            Affine::<W>::load(simd, &slots[slot.get()])
        });
        socket_matrix(&rig.character.0, locals, rider.socket, [placement, aligned])
            .store(&mut sockets[rider.distance]);
    }
}

/// A socket, given the placement and the aligned bone in the same space.
#[inline(always)]
pub(super) fn socket_matrix<W: Wide>(
    character: &Baked,
    locals: Locals<'_, W>,
    Socket { bone, inherit_scale }: Socket,
    [placement, aligned]: [Affine<W>; 2],
) -> Affine<W> {
    if inherit_scale {
        let to_true_bone = character.channels.alignments[bone as usize].own.conjugate();
        aligned * Affine::from_rotation(Vec4::from_quat(locals.simd, to_true_bone))
    } else {
        (placement * rotation_alone(character, locals, bone as usize)).with_translation_of(aligned)
    }
}

/// The product of the rotations down to a bone. A scale counts only by its signs, since a mirror
/// reverses the turns below it.
#[inline(always)]
fn rotation_alone<W: Wide>(character: &Baked, locals: Locals<'_, W>, bone: usize) -> Affine<W> {
    let simd = locals.simd;
    let mut below = Vec4::<W>::splat(simd, &[0.0, 0.0, 0.0, 1.0]);
    let one = below.0[3];
    for bone in self_and_ancestors(&character.bones, bone) {
        let channels = character.channels.of_bone[bone];
        let alignment = character.channels.alignments[bone];
        let (aligned, Vec4(scale)) = match locals.overridden(bone as u32) {
            Some([rotation, scale, ..]) => (Vec4::load(simd, rotation), Vec4::load(simd, scale)),
            None => (locals.channel(channels.rotation), locals.channel(channels.scale)),
        };
        let [x, y, z] = each!(axis in 0..3 => scale[axis].simd_lt(0.0).select(-one, one));
        let rotation = Vec4::from_quat(simd, alignment.parent)
            .rotation_after(aligned)
            .rotation_after(Vec4::from_quat(simd, alignment.own.conjugate()));
        below = rotation.rotation_after(below.times(Vec4([y * z, z * x, x * y, one])));
        // Unnormalised factors would overflow down a chain.
        below = below.scaled(below.gain(one));
    }
    Affine::from_rotation(below)
}

#[derive(Debug, Default)]
pub(crate) struct PinTargets {
    width: Width,
    /// A part's first member, and one of its aligned bones or else its placement.
    keys: Vec<(Index, Option<usize>)>,
    matrices: Vec<CacheLine>,
}

impl PinTargets {
    pub fn fit(&mut self, count: usize) {
        self.keys.reserve(count.saturating_sub(self.keys.len()));
        grow(&mut self.matrices, count * Width::Sixteen.lines_per_matrix());
    }

    #[inline]
    pub fn clear(&mut self, width: Width) {
        self.width = width;
        self.keys.clear();
    }

    /// Adds a bone and returns its index, unless it has been added already.
    pub fn add(&mut self, part: Index, bone: Option<usize>) -> Option<usize> {
        if self.keys.iter().rev().take_while(|key| key.0 == part).any(|key| key.1 == bone) {
            return None;
        }
        self.keys.push((part, bone));
        grow(&mut self.matrices, self.keys.len() * Width::Sixteen.lines_per_matrix());
        Some(self.keys.len() - 1)
    }

    pub fn read(&self, part: Index, bone: Option<usize>, lane: usize) -> crate::Affine {
        let index = self.keys.iter().rposition(|&key| key == (part, bone));
        self.width.read(&self.matrices, index.expect("a host is posed before its riders"), lane)
    }

    #[inline(always)]
    pub(super) fn matrix<W: Wide>(&mut self, index: usize) -> &mut Matrix<W> {
        &mut cast_slice_mut(&mut self.matrices)[index]
    }
}
