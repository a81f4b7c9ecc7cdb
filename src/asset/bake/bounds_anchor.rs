//! Choosing the bone that a character's bounding sphere is anchored to: [`Extent::hub`].

use glam::DAffine3;

use super::channels::angle;
use crate::Armature;
use crate::character::{Extent, self_and_ancestors};
use crate::support::math::{DSphere, Trs};

/// In radians. Less than this is an exporter's noise.
const MIN_TURN: f64 = 1e-4;

impl Extent {
    /// Walks from the root towards the furthest bone, and picks the bone that gives the smallest
    /// sphere at rest. It stops at a bone that clips usually rotate. A tie goes to the deeper bone,
    /// which is more likely to carry the body.
    pub(super) fn choose_bounds_anchor(&mut self, armature: &Armature) {
        let bones = armature.bones();
        let mut children = vec![Vec::new(); bones.len()];
        let mut branches = Vec::new();
        for &bone in armature.parents_first().iter().rev() {
            let furthest = self.bones[bone].furthest;
            match bones[bone].parent {
                Some(parent) => {
                    self.bones[parent].furthest = self.bones[parent].furthest.max(furthest);
                    children[parent].push(bone);
                }
                None => branches.push(bone),
            }
        }

        let furthest = |bone: &usize| self.bones[*bone].furthest;
        let mut at_rest = DAffine3::IDENTITY;
        let mut reach_beside = None;
        let mut min_radius = f64::INFINITY;
        while let Some(&bone) = branches.iter().max_by(|a, b| furthest(a).total_cmp(&furthest(b))) {
            let others = branches.iter().filter(|&&other| other != bone).map(furthest);
            reach_beside = others.chain(reach_beside).reduce(f64::max);
            at_rest *= Trs::from(bones[bone].rest).matrix();
            let beneath =
                DSphere { center: at_rest.translation, radius: furthest(&bone) - self.reach(bone) };
            let all =
                reach_beside.map_or(beneath, |reach| beneath.with(DSphere::ORIGIN.grown(reach)));
            if all.radius <= min_radius {
                min_radius = all.radius;
                self.hub = Some(bone);
                self.reach_beside_hub = reach_beside;
            }
            if is_usually_turned(armature, bone) {
                break;
            }
            reach_beside = reach_beside.into_iter().chain([self.reach(bone)]).reduce(f64::max);
            branches = std::mem::take(&mut children[bone]);
        }
        for bone in self.hub.into_iter().flat_map(|hub| self_and_ancestors(bones, hub)) {
            self.bones[bone].on_trunk = true;
        }
    }
}

/// Whether a quarter of the clips, or more, turn a bone from its rest.
fn is_usually_turned(armature: &Armature, bone: usize) -> bool {
    let clips = armature.clips().iter().filter(|clip| !clip.additive);
    let rest = Trs::from(armature.bones()[bone].rest).rotation;
    let curves = clips.clone().filter_map(|clip| clip.tracks.get(&bone)?.rotation.as_ref());
    let turning = curves.filter(|curve| angle(curve, rest) > MIN_TURN).count();
    turning > 0 && 4 * turning >= clips.count()
}
