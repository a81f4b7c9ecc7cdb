//! Capsules for a character that has no meshes: one from each joint to the next, as thick as that
//! part of a body usually is.

use super::{AtRest, Fitted};
use crate::character::self_and_ancestors;

// Radii and lengths are in figure lengths.
const TORSO: f64 = 0.085;
const NECK: f64 = 0.04;
const HEAD: f64 = 0.06;
/// The upper and the lower half.
const LEG: [f64; 2] = [0.048, 0.034];
const ARM: [f64; 2] = [0.031, 0.026];
/// Hands, feet, and all that is no part of a known body.
const OTHER: f64 = 0.028;
/// One capsule of this length stands for a hand and its fingers.
const HAND: f64 = 0.07;
/// A shorter bone that is no part of a known body gets none.
const MIN_LENGTH: f64 = 0.05;

pub(super) fn fit(rest: &AtRest<'_>) -> Vec<Fitted> {
    let (bones, body) = (&rest.character.bones, &rest.character.body_info);
    let joint = |bone: usize| rest.bones[bone].translation;
    // For each bone, the radius of the capsule that leads to it from its parent.
    let mut radii = vec![None; bones.len()];
    let mut set_path = |top: usize, tip: usize, radius: f64| {
        for bone in self_and_ancestors(bones, tip).take_while(|&it| it != top) {
            radii[bone] = Some(radius);
        }
    };
    let (mut fitted, mut is_hand) = (Vec::new(), vec![false; bones.len()]);
    for &[upper, lower, tip] in &body.limbs {
        let is_leg = body.feet.iter().any(|&(foot, _)| foot == tip);
        let [thick, thin] = if is_leg { LEG } else { ARM };
        set_path(upper, lower, thick);
        set_path(lower, tip, thin);
        if !is_leg {
            let outwards = (joint(tip) - joint(lower)).normalize_or_zero() * HAND * rest.length;
            fitted.push((tip, [joint(tip), joint(tip) + outwards], OTHER * rest.length));
            is_hand[tip] = true;
        }
    }
    if let Some(head) = body.head.filter(|&it| rest.character.descends(it, body.hips)) {
        set_path(body.hips, head, TORSO);
        // The torso's cap stands for the shoulders, so it must end below them.
        let is_neck = |&it: &usize| joint(it).distance(joint(head)) < 1.2 * TORSO * rest.length;
        for bone in self_and_ancestors(bones, head).take_while(is_neck) {
            radii[bone] = radii[bone].and(Some(NECK));
        }
        let outwards = (joint(head) - joint(body.hips)).normalize_or_zero() * HEAD * rest.length;
        fitted.push((head, [0.5, 1.1].map(|it| joint(head) + outwards * it), HEAD * rest.length));
    }

    let mut is_in_body = vec![false; bones.len()];
    for &bone in &rest.character.parents_first {
        let parent =
            bones[bone].parent.filter(|&it| is_in_body[it] && !is_hand[it] && !rest.is_stray[bone]);
        is_in_body[bone] = parent.is_some() || bone == body.hips;
        let Some(parent) = parent else { continue };
        let ends = [joint(parent), joint(bone)];
        let is_long = ends[0].distance(ends[1]) >= MIN_LENGTH * rest.length;
        let radius = radii[bone].or(is_long.then_some(OTHER));
        fitted.extend(radius.map(|it| (parent, ends, it * rest.length)));
    }
    // A foot with no toe bone has nothing to lay a capsule along.
    for &(foot, _) in &body.feet {
        if fitted.iter().all(|it| it.0 != foot) {
            fitted.push((foot, [joint(foot); 2], OTHER * rest.length));
        }
    }
    fitted
}
