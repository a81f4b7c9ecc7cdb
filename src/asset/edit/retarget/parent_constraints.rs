//! Parent constraints for bones that must move with the body but are not below it in the hierarchy.
//!
//! The authoring tool had such constraints, and exported files do not. A *driver* is the bone that
//! another is constrained to.

use super::{Body, BoneMap};
use crate::asset::anatomy::{DEFORMING, Humanoid, Name, Side, line};
use crate::asset::armature::Tree;
use crate::character::self_and_ancestors;

/// In leg lengths. Bones that are this near to each other are in the same place.
const COINCIDENT: f64 = 0.03;

/// In leg lengths. A deforming bone that is this near to a body part moves with it.
const IN_THE_BODY: f64 = 0.3;

/// Fixes a bone to its driver, `bone`.
#[derive(Clone, Copy)]
pub(super) struct ParentConstraint {
    pub bone: usize,
    /// The constrained bone sits on the driver's origin, and does not keep its rest offset.
    pub is_exact: bool,
}

/// By target bone. A bone that has a link of its own takes only its position from its driver.
pub(super) fn parent_constraints(
    target: &Body<'_>,
    bone_map: &BoneMap,
) -> Vec<Option<ParentConstraint>> {
    let tree = Tree::of(target.armature);
    let bones = &target.armature.bones;
    let mut parent_constraints = vec![None; bones.len()];
    let on = |bone| ParentConstraint { bone, is_exact: false };
    for (top, nearest) in target.anatomy.loose_feet(&tree) {
        let is_mapped = |bone: usize| bone_map.source(bone).is_some() || bone_map.is_skipped(bone);
        if !tree.descendants(top).chain([top]).any(is_mapped) {
            parent_constraints[top] =
                self_and_ancestors(bones, nearest).find(|&it| bone_map.link(it).is_some()).map(on);
        }
    }
    let Some(humanoid) = &target.anatomy.humanoid else { return parent_constraints };
    for [parent, part] in humanoid.loose_joints(&tree) {
        parent_constraints[part] = (!bone_map.is_skipped(part)).then_some(on(parent));
    }

    let parts =
        Vec::from_iter(humanoid.joints().into_iter().map(|it| it[1]).chain([humanoid.hips()]));
    let mut is_joint = vec![false; bones.len()];
    target.armature.joints().for_each(|bone| is_joint[bone] = true);
    let marks_deforming = target.armature.marks_deforming_bones();
    let rest = &target.anatomy.rest;
    let leg_length = target.anatomy.leg_length;
    let mut is_moved = vec![false; bones.len()];
    for bone in tree.all() {
        let is_carried = bones[bone].parent.is_some_and(|parent| is_moved[parent]);
        is_moved[bone] = is_carried || parent_constraints[bone].is_some();
        let is_in_line =
            |&part: &usize| tree.subtree_contains(part, bone) || tree.subtree_contains(bone, part);
        if parts.iter().any(is_in_line)
            || bone_map.source(bone).is_some()
            || bone_map.is_skipped(bone)
            || parent_constraints[bone].is_some()
        {
            continue;
        }
        let name = Name::read(&bones[bone].name);
        let deforms = is_joint[bone]
            && !name.is_helper()
            && !name.has(&["root"])
            && (!marks_deforming || name.has(DEFORMING));
        // Limbs count as twice as far, or a breast bone would follow the arm and not the spine.
        let apart = |part: usize| {
            let is_in_limb = !humanoid.spine.contains(&part) && !humanoid.neck.contains(&part);
            line(rest, [part, bone]).length() * if is_in_limb { 2.0 } else { 1.0 }
        };
        let nearest = parts.iter().copied().min_by(|&a, &b| apart(a).total_cmp(&apart(b)));
        let reach = leg_length * if is_carried { COINCIDENT } else { IN_THE_BODY };
        let is_off_origin = rest[bone].translation.length() > leg_length * COINCIDENT;
        let by_place = nearest.filter(|&it| deforms && is_off_origin && apart(it) < reach).map(on);
        parent_constraints[bone] = ik_target_of(&name, humanoid)
            .map(|bone| ParentConstraint { bone, is_exact: true })
            .or(by_place);
        is_moved[bone] |= parent_constraints[bone].is_some();
    }
    parent_constraints
}

/// The hand or foot that a bone such as Unreal's `ik_foot_l` stands for.
fn ik_target_of(name: &Name, humanoid: &Humanoid) -> Option<usize> {
    let side = usize::from(name.side != Some(Side::Left));
    let words = Vec::from_iter(name.words.iter().map(String::as_str));
    match (&*words, name.side) {
        (["ik", "foot"] | ["foot", "ik"], Some(_)) => Some(humanoid.legs[side].foot),
        (["ik", "hand"] | ["hand", "ik"], Some(_)) | (["ik", "hand", "gun"], None) => {
            humanoid.arms[side].hand
        }
        _ => None,
    }
}

/// Every bone, after both its parent and its driver.
pub(super) fn in_order(
    target: &Body<'_>,
    parent_constraints: &[Option<ParentConstraint>],
) -> Vec<usize> {
    let mut order = Vec::with_capacity(parent_constraints.len());
    let mut is_met = vec![false; parent_constraints.len()];
    for &first in &target.armature.parents_first {
        let mut pending = vec![(first, false)];
        while let Some((bone, is_ready)) = pending.pop() {
            if is_ready {
                order.push(bone);
            } else if !std::mem::replace(&mut is_met[bone], true) {
                let needs = [
                    target.armature.bones[bone].parent,
                    parent_constraints[bone].map(|it| it.bone),
                ];
                pending.push((bone, true));
                pending.extend(needs.into_iter().flatten().map(|it| (it, false)));
            }
        }
    }
    order
}
