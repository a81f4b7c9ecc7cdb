//! Skinned meshes whose nodes moved after binding, or that several nodes show.
//!
//! Maya skins a mesh where it was bound, and then moves the result with its node. With `N` the node
//! now and `B` the node when it was bound, a vertex is at
//!
//! ```text
//! N · B⁻¹ · joint · inverse bind · vertex
//! ```
//!
//! So the node gets a helper for `B⁻¹`, and below that a copy of the joints. Other tools ignore the
//! node, as glTF does.

use std::collections::{BTreeMap, BTreeSet};

use glam::DAffine3;
use ufbx::{Node, Scene, SkinDeformer};

use super::{bone_of, convert, nodes, skin_deformer};
use crate::asset::import::context::Context;
use crate::asset::import::shear;
use crate::asset::work::Cost;
use crate::character::self_and_ancestors;
use crate::support::math::Invert;
use crate::{Armature, Bone, Result, Skin};

/// Matrices that differ by less than this fraction of their largest number differ by rounding.
const NEGLIGIBLE: f64 = 1e-4;

/// Looking at one ancestor of a bone.
const ANCESTOR: Cost = Cost(50);

/// Gives each such node a skin of its own. Returns the indices of those skins, by the nodes' bones.
pub(super) fn bind(
    scene: &Scene,
    armature: &mut Armature,
    skins: &mut Vec<Skin>,
    context: &mut Context,
) -> Result<BTreeMap<usize, usize>> {
    let mut skin_of_node = BTreeMap::new();
    if !scene.metadata.latest_application.name.contains("Maya") {
        return Ok(skin_of_node);
    }
    let keyed = armature.clips().iter().flat_map(|clip| &clip.tracks);
    let moving = BTreeSet::from_iter(keyed.filter(|(_, track)| track.moves()).map(|it| *it.0));
    for (bone, node) in nodes(scene).enumerate() {
        let Some(deformer) = skin_deformer(node) else { continue };
        let skin = &skins[deformer.element.typed_id as usize];
        let bound = bound_at(node, deformer);
        let above = Vec::from_iter(std::iter::successors(Some(node), |it| it.parent.as_deref()));
        context.budget.work.spend(above.len(), ANCESTOR)?;
        let is_animated = |node: &&Node| bone_of(node).is_some_and(|bone| moving.contains(&bone));
        let has_moved = !is_at(node, bound) || above.iter().any(is_animated);
        let unbind = bound.inverse_or_nan();
        if !has_moved || !unbind.is_finite() {
            continue;
        }
        let Some(skeleton) = skeleton(armature, skin, context)? else { continue };
        // What carries the joints too would move the mesh twice. Artists turn off the mesh's
        // inheritance for that, which FBX does not record.
        let mut shared =
            above.iter().filter(|it| bone_of(it).is_some_and(|it| skeleton.contains(&it)));
        if shared.any(|it| is_animated(it) || !is_at(it, bind_pose(it).unwrap_or_default())) {
            continue;
        }
        let copies = copy_below(armature, bone, &unbind, &skeleton, context)?;
        let joints =
            skin.joints.iter().map(|&(joint, inverse_bind)| (copies[&joint], inverse_bind));
        let own = Skin::new(format!("{} ({})", skin.name, armature.bones()[bone].name), joints);
        skin_of_node.insert(bone, skins.len());
        skins.push(own);
    }
    Ok(skin_of_node)
}

/// Where a node's mesh was when it was bound. Only one of a mesh's nodes has that in the bind pose.
fn bound_at(node: &Node, deformer: &SkinDeformer) -> DAffine3 {
    let instances = node.mesh.iter().flat_map(|mesh| &mesh.element.instances);
    let cluster = &deformer.clusters[0];
    let by_cluster =
        || convert::matrix(&cluster.bind_to_world) * convert::matrix(&cluster.mesh_node_to_bone);
    [node].into_iter().chain(instances.take(1)).find_map(bind_pose).unwrap_or_else(by_cluster)
}

fn bind_pose(node: &Node) -> Option<DAffine3> {
    let pose = ufbx::get_bone_pose(node.bind_pose.as_deref()?, node)?;
    Some(convert::matrix(&pose.bone_to_world))
}

fn is_at(node: &Node, place: DAffine3) -> bool {
    let largest = place.to_cols_array().into_iter().map(f64::abs).fold(0.0, f64::max);
    convert::matrix(&node.node_to_world).abs_diff_eq(place, largest * NEGLIGIBLE)
}

/// A skin's joints and their ancestors, unless it names a bone that does not exist.
fn skeleton(
    armature: &Armature,
    skin: &Skin,
    context: &mut Context,
) -> Result<Option<BTreeSet<usize>>> {
    let mut skeleton = BTreeSet::new();
    for &(joint, _) in &skin.joints {
        if joint >= armature.bones().len() {
            return Ok(None);
        }
        let added =
            self_and_ancestors(armature.bones(), joint).take_while(|&bone| skeleton.insert(bone));
        context.budget.work.spend(1 + added.count(), ANCESTOR)?;
    }
    Ok(Some(skeleton))
}

/// Copies `skeleton` with its keys below `node` · `unbind`. Returns the copy of each bone.
fn copy_below(
    armature: &mut Armature,
    node: usize,
    unbind: &DAffine3,
    skeleton: &BTreeSet<usize>,
    context: &mut Context,
) -> Result<BTreeMap<usize, usize>> {
    let tracks = armature.clips().iter().flat_map(|clip| &clip.tracks);
    let keys = tracks.filter(|it| skeleton.contains(it.0)).map(|(_, track)| track.key_count());
    context.budget.spend_keys(keys.sum())?;
    context.budget.spend_on_clips(1 + armature.clips().len(), armature.bones().len())?;
    context.budget.bones.spend(skeleton.len() + 2)?;

    let mut bones = armature.bones().to_vec();
    let name = bones[node].name.clone();
    let mut top = node;
    let (outer, inner) = shear::poses(unbind, shear::ROUNDING);
    for rest in [outer].into_iter().chain(inner) {
        bones.push(Bone::new(format!("{name} (unbind)")).with_parent(top).with_rest(rest));
        top = bones.len() - 1;
    }
    let copies = BTreeMap::from_iter(skeleton.iter().copied().zip(bones.len()..));
    for (number, &bone) in skeleton.iter().enumerate() {
        let Bone { parent, rest, .. } = bones[bone];
        // Named by number, so that a copy is never taken for a part of the body.
        let copy = Bone::new(format!("{name} (joint {number})")).with_rest(rest);
        bones.push(copy.with_parent(parent.map_or(top, |parent| copies[&parent])));
    }
    armature.set_bones(bones)?;
    armature.copy_tracks(&copies);
    Ok(copies)
}
