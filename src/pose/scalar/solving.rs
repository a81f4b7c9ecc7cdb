//! One instance's local pose, as the solvers see it.

use arrayvec::ArrayVec;
use glam::{DAffine3, DQuat, DVec3};

use super::Animation;
use super::sample::Chain;
use crate::Override;
use crate::playback::UpperLayer;
use crate::pose::solve::{Matrix, Pose, Quat, Vector, multiply_down};
use crate::support::math::Trs;

/// The most bones that the solvers correct in one instance.
pub(crate) const MAX_CORRECTIONS: usize = 49;

/// Bones, each with the aligned local pose that takes the place of its animation.
pub(crate) type Corrections = ArrayVec<(u32, Trs), MAX_CORRECTIONS>;

pub(crate) struct Correcting<'a, L, O> {
    pub animation: Animation<'a, L, O>,
    pub placement: DAffine3,
    pub corrections: &'a mut Corrections,
}

impl<'a, L, O> Correcting<'a, L, O>
where
    L: Iterator<Item = UpperLayer<'a>> + Clone,
    O: Iterator<Item = (u32, &'a Override)> + Clone,
{
    fn place_of(&self, bone: u32) -> Option<usize> {
        self.corrections.iter().position(|&(corrected, _)| corrected == bone)
    }

    fn correction(&mut self, bone: u32) -> &mut Trs {
        let place = self.place_of(bone).unwrap_or_else(|| {
            self.corrections.push((bone, self.animation.local(bone as usize)));
            self.corrections.len() - 1
        });
        &mut self.corrections[place].1
    }
}

impl<'a, L, O> Pose for Correcting<'a, L, O>
where
    L: Iterator<Item = UpperLayer<'a>> + Clone,
    O: Iterator<Item = (u32, &'a Override)> + Clone,
{
    type Number = f64;

    fn parent(&self, bone: u32) -> Option<u32> {
        let bones = &self.animation.context.character.bones;
        bones[bone as usize].parent.map(|parent| parent as u32)
    }

    fn placement(&self) -> Matrix<f64> {
        DAffine3::from_mat3(self.placement.matrix3).into()
    }

    fn local(&self, bone: u32) -> Matrix<f64> {
        let corrected = self.place_of(bone).map(|place| self.corrections[place].1);
        let local = corrected.unwrap_or_else(|| self.animation.local(bone as usize));
        let alignments = &self.animation.context.character.channels.alignments;
        let mut chain = Chain::aligned();
        chain.hang_on(&local, &alignments[bone as usize]);
        chain.matrix().into()
    }

    fn joint(&self, bone: u32) -> Vector<f64> {
        self.local(bone).origin
    }

    fn chain(&self, top: Option<u32>, bone: u32) -> Matrix<f64> {
        multiply_down(self, top, bone)
    }

    fn turn(&mut self, bone: u32, turn: Quat<f64>, applies: f64) {
        if applies > 0.0 {
            let Quat { axis, w } = turn.unit();
            let local = self.correction(bone);
            local.rotation = DQuat::from_xyzw(axis.x, axis.y, axis.z, w) * local.rotation;
        }
    }

    fn shift(&mut self, bone: u32, Vector { x, y, z }: Vector<f64>, applies: f64) {
        if applies > 0.0 {
            self.correction(bone).translation += DVec3::new(x, y, z);
        }
    }
}

impl From<DVec3> for Vector<f64> {
    fn from(DVec3 { x, y, z }: DVec3) -> Self {
        Self { x, y, z }
    }
}

impl From<DAffine3> for Matrix<f64> {
    fn from(DAffine3 { matrix3: axes, translation }: DAffine3) -> Self {
        let axes = [axes.x_axis, axes.y_axis, axes.z_axis].map(Vector::from);
        Self { axes, origin: translation.into() }
    }
}
