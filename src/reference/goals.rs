//! Inverse kinematics in whole matrices and true angles, with everything worked out afresh.

use std::f64::consts::PI;

use glam::{DAffine3, DMat3, DQuat, DVec3};

use super::{model, socket};
use crate::Armature;
use crate::character::self_and_ancestors;
use crate::support::math::{Invert, Trs, roll, rotation_about, swing, unit, vector_angle};

/// What one instance stands on, looks at and reaches for.
#[derive(Clone, Debug, Default)]
pub(super) struct Goals {
    pub foot_ik: Option<FootIk>,
    pub look_ats: Vec<Gaze>,
    pub reaches: Vec<Reach>,
}

#[derive(Clone, Debug)]
pub(super) struct FootIk {
    pub hips: usize,
    pub shift: DVec3,
    pub pitch: DQuat,
    pub feet: Vec<Foot>,
}

#[derive(Clone, Debug)]
pub(super) struct Foot {
    pub limb: Limb,
    pub shift: DVec3,
    pub tilt: DQuat,
}

#[derive(Clone, Debug)]
pub(super) struct Limb {
    pub bones: [usize; 3],
    pub hinge: DVec3,
}

#[derive(Clone, Debug)]
pub(super) struct Gaze {
    /// Each bone, with the fraction of the turn that it and those before it make.
    pub links: Vec<(usize, f64)>,
    pub up: DVec3,
    pub forward: DVec3,
    pub sight: DVec3,
    pub near: f64,
    pub limits: [f64; 2],
    pub target: DVec3,
    pub weight: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Reach {
    pub limb: Limb,
    pub point: DVec3,
    pub rotation: Option<DQuat>,
    pub space: Space,
    pub pole: DVec3,
    pub weight: f64,
    pub softness: f64,
}

/// What a reach's point and rotation are relative to.
#[derive(Clone, Debug)]
pub(super) enum Space {
    World,
    Mount(usize),
    Own(usize),
    /// The number of a rider, of one of its riders and so on, and a bone of the last.
    Prop(Vec<usize>, usize),
}

/// A socket's bone, whether it passes on its scale, and a prop's bone in its space.
pub(super) type Held = (usize, bool, DAffine3);

/// A figure's local poses, as they are corrected.
pub(super) struct Body<'a> {
    pub armature: &'a Armature,
    pub placement: DAffine3,
    pub locals: &'a mut [Trs],
}

impl Body<'_> {
    /// `mount` has the bones of the figure that it rides, in the world. `held` has an entry for each reach.
    pub fn solve(&mut self, goals: &Goals, mount: &[DAffine3], held: &[Held]) {
        goals.foot_ik.iter().for_each(|it| self.plant_feet(it));
        goals.look_ats.iter().for_each(|gaze| self.look_at(gaze));
        for (reach, &(socket_bone, inherit_scale, on_socket)) in goals.reaches.iter().zip(held) {
            let space = match reach.space {
                Space::World => DAffine3::IDENTITY,
                Space::Mount(bone) if bone < mount.len() => mount[bone],
                Space::Mount(_) => continue,
                Space::Own(bone) => self.world(Some(bone)),
                Space::Prop(..) => {
                    self.placement
                        * socket(self.armature, self.locals, socket_bone, inherit_scale)
                        * on_socket
                }
            };
            let (target, pole) =
                (space.transform_point3(reach.point), self.placement.matrix3 * reach.pole);
            self.reach(&reach.limb, target, pole, reach.softness, reach.weight);
            if let Some(rotation) = reach.rotation {
                self.orient(
                    reach.limb.bones[2],
                    space.matrix3 * DMat3::from_quat(rotation),
                    reach.weight,
                );
            }
        }
    }

    /// Turns a bone so that its x axis and its xy plane are those of `wanted`, which is in the world.
    fn orient(&mut self, bone: usize, wanted: DMat3, weight: f64) {
        let above = self.world(self.armature.bones()[bone].parent).matrix3;
        let both =
            [above.inverse_or_nan() * wanted, self.locals[bone].matrix().matrix3].map(|it| {
                let (x, z) =
                    (it.x_axis.try_normalize()?, it.x_axis.cross(it.y_axis).try_normalize()?);
                Some(DQuat::from_mat3(&DMat3::from_cols(x, z.cross(x), z)))
            });
        if let [Some(wanted), Some(now)] = both {
            let turn = partial(wanted * now.conjugate(), weight);
            self.locals[bone].rotation = turn * self.locals[bone].rotation;
        }
    }

    fn world(&self, bone: Option<usize>) -> DAffine3 {
        bone.map_or(self.placement, |bone| self.placement * model(self.armature, self.locals, bone))
    }

    /// `bone` in the space of the parent of `top`, which is it or an ancestor.
    fn within(&self, top: usize, bone: Option<usize>) -> DAffine3 {
        let above = self.armature.bones()[top].parent;
        let chain = bone
            .into_iter()
            .flat_map(|bone| self_and_ancestors(self.armature.bones(), bone))
            .take_while(|&it| Some(it) != above);
        chain.fold(DAffine3::IDENTITY, |below, up| self.locals[up].matrix() * below)
    }

    /// Turns `bone` by `turn`, which is in the space of the parent of `top`.
    fn turn(&mut self, top: usize, bone: usize, turn: DQuat) {
        let turn = seen_within(self.within(top, self.armature.bones()[bone].parent).matrix3, turn);
        if turn.is_finite() {
            self.locals[bone].rotation = turn * self.locals[bone].rotation;
        }
    }

    fn plant_feet(&mut self, FootIk { hips, shift, pitch, feet }: &FootIk) {
        let ankles = Vec::from_iter(
            feet.iter().map(|foot| self.world(Some(foot.limb.bones[2])).translation),
        );
        let above = self.world(self.armature.bones()[*hips].parent).matrix3;
        let shift = above.inverse_or_nan() * *shift;
        if !shift.is_finite() {
            return;
        }
        self.locals[*hips].translation += shift;
        self.turn(*hips, *hips, seen_within(above, *pitch));

        for (foot, ankle) in feet.iter().zip(ankles) {
            let [upper, _, tip] = foot.limb.bones;
            let bent = self.reach(&foot.limb, ankle + foot.shift, DVec3::ZERO, 0.04, 1.0);
            let space = self.world(self.armature.bones()[upper].parent).matrix3;
            self.turn(
                upper,
                tip,
                seen_within(space, unit(foot.tilt) * pitch.conjugate()) * bent.conjugate(),
            );
        }
    }

    /// Returns how the tip was turned, in the space of the upper bone's parent.
    fn reach(
        &mut self,
        limb: &Limb,
        target: DVec3,
        pole: DVec3,
        softness: f64,
        weight: f64,
    ) -> DQuat {
        let [upper, lower, _] = limb.bones;
        let into_limb = self.world(self.armature.bones()[upper].parent).inverse_or_nan();
        let [root, middle, end] = limb.bones.map(|bone| self.within(upper, Some(bone)));
        let line = into_limb.transform_point3(target) - root.translation;
        let (first, second) =
            (middle.translation - root.translation, end.translation - middle.translation);
        let hinge =
            (root.matrix3.inverse_or_nan().transpose() * limb.hinge * root.matrix3.determinant())
                .normalize_or_zero();
        if !line.is_finite() {
            return DQuat::IDENTITY;
        }

        let length = first.length() + second.length();
        let onset = (length * (1.0 - softness)).max((first + second).length());
        let distance = match line.length() - onset {
            beyond if beyond > 0.0 => {
                length - (length - onset) * libm::pow(4.0 / (4.0 + beyond / (length - onset)), 4.0)
            }
            _ => line.length(),
        };
        let [a, b] = [first, second].map(|half| half.reject_from_normalized(hinge));
        let flat_squared = distance * distance - libm::pow((first + second).dot(hinge), 2.0);
        let cosine = (flat_squared - a.length_squared() - b.length_squared())
            / (2.0 * a.length() * b.length());
        let bend = libm::atan2(a.cross(b).dot(hinge), a.dot(b));
        let bend = if bend < -100_f64.to_radians() { bend + 2.0 * PI } else { bend };
        let fold = rotation_about(hinge, libm::acos(cosine.clamp(-1.0, 1.0)) - bend);

        let ratio = a.length() * b.length() / (a.length_squared() + b.length_squared());
        let fold = if ratio > 1e-5 { fold } else { DQuat::IDENTITY };
        let folded = first + fold * second;
        let aim = if vector_angle(folded, line) > PI - 1e-4 {
            rotation_about(hinge, PI)
        } else {
            swing(folded, line)
        };
        let pole = into_limb.transform_vector3(pole);
        let confidence = (libm::sin(vector_angle(pole, line)) / 0.1).min(1.0);
        let aim = partial(roll(line, line.cross(aim * hinge), pole), confidence) * aim;

        let (fold, aim) =
            (unit(DQuat::IDENTITY * (1.0 - weight) + fold * weight), partial(aim, weight));
        self.turn(upper, lower, fold);
        self.turn(upper, upper, aim);
        aim * fold
    }

    fn look_at(&mut self, gaze: &Gaze) {
        let (top, head) = (gaze.links[0].0, gaze.links[gaze.links.len() - 1].0);
        let target = self
            .world(self.armature.bones()[top].parent)
            .inverse_or_nan()
            .transform_point3(gaze.target);
        let frame = DMat3::from_cols(gaze.up.cross(gaze.forward), gaze.up, gaze.forward);
        let bearing = |line: DVec3| {
            let DVec3 { x, y, z } = frame.transpose() * line;
            [libm::atan2(x, z), libm::atan2(y, libm::hypot(x, z))]
        };
        let sight = self.within(top, Some(head)).transform_vector3(gaze.sight);
        let ([yaw, pitch], nodding_axis) =
            (bearing(sight), sight.cross(gaze.up).normalize_or_zero());

        let first_line = target - self.within(top, Some(head)).translation;
        let mut so_far = DQuat::IDENTITY;
        for &(bone, fraction) in &gaze.links {
            let line = if bone == head {
                target - self.within(top, Some(head)).translation
            } else {
                first_line
            };
            let [wanted_yaw, wanted_pitch] = bearing(line);
            let levelness = (libm::cos(wanted_pitch) / 0.15).min(1.0);
            let behind = ((wanted_yaw.abs() - 2.1) / 0.9).clamp(0.0, 1.0);
            let fraction = fraction * gaze.weight * (line.length() / gaze.near).min(1.0);
            let [max_yaw, max_pitch] = gaze.limits;
            let yaw = (wanted_yaw.clamp(-max_yaw, max_yaw) - yaw) * (1.0 - behind) * levelness;
            let pitch =
                (wanted_pitch.clamp(-max_pitch, max_pitch) - pitch) * (1.0 - behind * levelness);
            let whole = rotation_about(gaze.up, yaw * fraction)
                * rotation_about(nodding_axis, pitch * fraction);
            self.turn(top, bone, whole * so_far.conjugate());
            so_far = whole;
        }
    }
}

/// A turn by the same angle about the same line, within a space that may be scaled or mirrored.
fn seen_within(space: DMat3, turn: DQuat) -> DQuat {
    let axis = (space.inverse_or_nan() * turn.xyz() * space.determinant()).normalize_or_zero();
    unit(DQuat::from_vec4((axis * turn.xyz().length()).extend(turn.w)))
}

/// A normalised lerp from no turn, the short way.
fn partial(turn: DQuat, fraction: f64) -> DQuat {
    unit(DQuat::IDENTITY * (1.0 - fraction) + turn * fraction.copysign(turn.w))
}
