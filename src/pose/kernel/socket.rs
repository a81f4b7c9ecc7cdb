//! The matrices that a mount leaves for its riders: their sockets, and their pin targets.

use bytemuck::cast_slice_mut;
use fearless_simd::prelude::*;

use super::algebra::{Affine, Vec4};
use super::lanes::{CacheLine, Width, each};
use super::locals::Locals;
use super::wide::{Matrix, Wide};
use crate::character::{MatrixSlot, Sweep, self_and_ancestors};
use crate::pose::rig::Rig;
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
        let bone = rider.socket.bone as usize;
        let aligned = Affine::<W>::load(simd, &slots[sweep.sockets[rider.socket_number].get()]);
        let socket = if rider.socket.inherit_scale {
            let to_true_bone = rig.character.0.channels.alignments[bone].own.conjugate();
            aligned * Affine::from_rotation(Vec4::from_quat(simd, to_true_bone))
        } else {
            let placement = Affine::load(simd, &slots[MatrixSlot::PLACEMENT.get()]);
            (placement * rotation_alone(rig, locals, bone)).with_translation_of(aligned)
        };
        socket.store(&mut sockets[rider.distance]);
    }
}

/// The product of the rotations down to a bone. A scale counts only by its signs, since a mirror
/// reverses the turns below it.
#[inline(always)]
fn rotation_alone<W: Wide>(rig: &Rig, locals: Locals<'_, W>, bone: usize) -> Affine<W> {
    let (simd, character) = (locals.simd, &rig.character.0);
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
