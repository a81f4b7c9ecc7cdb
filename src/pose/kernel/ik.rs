//! Running the solvers on a block, as a pass over just the bones that they read and correct.

use bytemuck::Zeroable;
use fearless_simd::prelude::*;

use super::algebra::{Affine, Vec4};
use super::input::{FootIkInput, LookAtInput, ReachInput};
use super::lanes::{Float4, PerLane, each, pass};
use super::locals::LocalsMut;
use super::socket::socket_matrix;
use super::wide::Wide;
use super::{layer, wide};
use crate::character::Baked;
use crate::pose::reaches::LimbReach;
use crate::pose::rig::Socket;
use crate::pose::solve;
use crate::pose::solve::{
    FootGoal, FootIkGoal, LookAtGoal, Matrix, Pose, Quat, ReachGoal, TipGoal, Vector,
};
use crate::support::math::Real;

/// One part of a block, as the solvers see it.
pub(super) struct Block<'a, 'b, W: Wide> {
    pub character: &'a Baked,
    pub locals: &'a mut LocalsMut<'b, W>,
    /// In the world, even where the output is in model space.
    pub placement: &'a wide::Matrix<W>,
}

impl<W: Wide> Block<'_, '_, W> {
    #[inline(always)]
    pub fn plant_feet(&mut self, input: &FootIkInput) {
        let (shift, applies) = self.load(&input.shift);
        let mut goal = FootIkGoal { applies, shift, pitch: None };
        if input.pitches {
            let (axis, w) = self.load(&input.pitch);
            goal.pitch = Some(Quat { axis, w });
        }
        let simd = self.locals.simd;
        solve::plant_feet(
            self,
            input.hips,
            &input.legs,
            &goal,
            #[inline(always)]
            |leg| {
                let [(shift, _), (axis, w)] = each!(i in 0..2 => load(simd, &input.feet[leg][i]));
                FootGoal { shift, tilt: Quat { axis, w } }
            },
        );
    }

    #[inline(always)]
    pub fn look_at(&mut self, input: &LookAtInput) {
        let (target, weight) = self.load(&input.target);
        solve::look_at(self, &input.chain, &LookAtGoal { target: target - self.origin(), weight });
    }

    #[inline(always)]
    pub fn reach(&mut self, input: &ReachInput) {
        let (point, weight) = self.load(&input.target);
        let (pole, softness) = self.load(&input.pole);
        let pole = input.has_pole.then_some(pole);
        let (axis, w) = self.load(&input.rotation);
        let tip = TipGoal::new(point, Quat { axis, w });
        let tip = match input.socket {
            Some(socket) => tip.through(&self.socket(socket)).through(&self.placement()),
            None => TipGoal { point: point - self.origin(), ..tip },
        };
        let tip_axes = input.turns_tip.then(|| LimbReach::tip_axes(&input.limb, self.character));
        solve::reach(self, &input.limb, &ReachGoal { tip, tip_axes, pole, weight, softness });
    }

    /// In model space.
    #[inline(always)]
    fn socket(&self, socket: Socket) -> Matrix<W> {
        let (locals, aligned) = (self.locals.get(), by_rows(self.chain(None, socket.bone)));
        let placement = Affine::splat(locals.simd, &crate::Affine::IDENTITY.rows());
        by_columns(socket_matrix(self.character, locals, socket, [placement, aligned]))
    }

    /// Stores a bone's world matrix, for a rider's pinned limbs.
    #[inline(always)]
    pub fn write_pin_target(&self, bone: Option<u32>, target: &mut wide::Matrix<W>) {
        let Matrix { axes, origin } = solve::placed(self, bone);
        by_rows(Matrix { axes, origin: origin + self.origin() }).store(target);
    }

    /// A matrix that was returned would be copied twice on its way out.
    #[inline(never)]
    fn multiply_down(&self, top: Option<u32>, bone: u32, product: &mut wide::Matrix<W>) {
        pass!(self.locals.simd, by_rows(solve::multiply_down(self, top, bone)).store(product));
    }

    /// Turns a bone that has no sampled rotation to change in place.
    #[inline(never)]
    fn turn_unsampled(&mut self, bone: u32, turn: Vec4<W>, applies: W) {
        pass!(self.locals.simd, {
            let [translation, rotation, scale] = self.parts(bone);
            self.store_bone(bone, [translation, rotated(rotation, turn, applies), scale]);
        });
    }

    #[inline(always)]
    fn parts(&self, bone: u32) -> [Vec4<W>; 3] {
        self.locals.get().parts_of(&self.character.channels, bone)
    }

    #[inline(always)]
    fn store_bone(&mut self, bone: u32, parts: [Vec4<W>; 3]) {
        let alignment = &self.character.channels.alignments[bone as usize];
        layer::store_bone(parts, alignment, self.locals.entry(bone));
    }

    #[inline(always)]
    fn origin(&self) -> Vector<W> {
        by_columns(Affine::load(self.locals.simd, self.placement)).origin
    }

    #[inline(always)]
    fn load(&self, lanes: &PerLane<Float4>) -> (Vector<W>, W) {
        load(self.locals.simd, lanes)
    }
}

/// Wherever a correction does not apply, a bone keeps its bits.
impl<W: Wide> Pose for Block<'_, '_, W> {
    type Number = W;

    #[inline(always)]
    fn parent(&self, bone: u32) -> Option<u32> {
        self.character.bones[bone as usize].parent.map(|parent| parent as u32)
    }

    #[inline(always)]
    fn placement(&self) -> Matrix<W> {
        let Matrix { axes, origin } = by_columns(Affine::load(self.locals.simd, self.placement));
        Matrix { axes, origin: Vector::constant(origin.x, [0.0; 3]) }
    }

    #[inline(always)]
    fn local(&self, bone: u32) -> Matrix<W> {
        by_columns(self.locals.get().matrix_of(&self.character.channels, bone))
    }

    #[inline(always)]
    fn chain(&self, top: Option<u32>, bone: u32) -> Matrix<W> {
        let mut product = Zeroable::zeroed();
        self.multiply_down(top, bone, &mut product);
        by_columns(Affine::load(self.locals.simd, &product))
    }

    #[inline(always)]
    fn joint(&self, bone: u32) -> Vector<W> {
        let [Vec4([x, y, z, _]), ..] = self.parts(bone);
        Vector { x, y, z }
    }

    #[inline(always)]
    fn turn(&mut self, bone: u32, Quat { axis, w }: Quat<W>, applies: W) {
        let (simd, turn) = (self.locals.simd, Vec4([axis.x, axis.y, axis.z, w]));
        let Some((rotation, factor)) = self.locals.sampled_rotation(&self.character.channels, bone)
        else {
            return self.turn_unsampled(bone, turn, applies);
        };
        let new = rotated(Vec4::load(simd, rotation), turn, applies);
        new.store(rotation);
        new.matrix_factor().store_array(factor);
    }

    #[inline(never)]
    fn shift(&mut self, bone: u32, Vector { x, y, z }: Vector<W>, applies: W) {
        pass!(self.locals.simd, {
            let [old, rotation, scale] = self.parts(bone);
            let new = Vec4(each!(i in 0..4 => old.0[i] + [x, y, z, z][i]));
            self.store_bone(bone, [new.where_else(applies.simd_gt(0.0), old), rotation, scale]);
        });
    }
}

impl<W: Wide> Real for W {
    #[inline(always)]
    fn constant(self, value: f32) -> Self {
        W::splat(self.token(), value)
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        SimdFloat::mul_add(self, factor, term)
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        SimdFloat::sqrt(self)
    }

    #[inline(always)]
    fn abs(self) -> Self {
        SimdBase::abs(self)
    }

    #[inline(always)]
    fn max(self, min: Self) -> Self {
        SimdBase::max(self, min)
    }

    #[inline(always)]
    fn min(self, max: Self) -> Self {
        SimdBase::min(self, max)
    }

    #[inline(always)]
    fn select_gt(self, other: Self, then: Self, otherwise: Self) -> Self {
        self.simd_gt(other).select(then, otherwise)
    }
}

#[inline(always)]
fn rotated<W: Wide>(rotation: Vec4<W>, turn: Vec4<W>, applies: W) -> Vec4<W> {
    turn.rotation_after(rotation).where_else(applies.simd_gt(0.0), rotation)
}

/// Each lane's first three numbers, and its fourth.
#[inline(always)]
fn load<W: Wide>(simd: W::Level, lanes: &PerLane<Float4>) -> (Vector<W>, W) {
    let Vec4([x, y, z, w]) = Vec4::gather(
        simd,
        #[inline(always)]
        |lane| lanes[lane],
    );
    (Vector { x, y, z }, w)
}

#[inline(always)]
fn by_columns<W: Wide>(Affine([x, y, z]): Affine<W>) -> Matrix<W> {
    let [a, b, c, origin] = each!(i in 0..4 => Vector { x: x.0[i], y: y.0[i], z: z.0[i] });
    Matrix { axes: [a, b, c], origin }
}

#[inline(always)]
fn by_rows<W: Wide>(Matrix { axes: [a, b, c], origin }: Matrix<W>) -> Affine<W> {
    Affine([
        Vec4([a.x, b.x, c.x, origin.x]),
        Vec4([a.y, b.y, c.y, origin.y]),
        Vec4([a.z, b.z, c.z, origin.z]),
    ])
}
