//! Moving vertices in the bind pose, and the bind pose with them.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{DAffine3, DVec3};

use super::body::Body;
use super::proportions::Proportions;
use crate::asset::analysis::{ClipAnalysis, POSED_BONE};
use crate::asset::work::Cost;
use crate::character::{Binding, Offsets, Surface};
use crate::support::math::{to_dvec3, transform_normal, transform_normal_offset, try_invert};
use crate::{Affine, Armature, Result, Skin};

/// Copying and moving one vertex, or one of its influences.
const MOVED_VERTEX: Cost = Cost(60);

/// Reshapes the skins and meshes of an armature whose bones have their new rest poses already.
pub(super) fn reshape(
    armature: &mut Armature,
    body: &Body,
    proportions: &Proportions,
    analysis: &ClipAnalysis<'_>,
) -> Result<()> {
    let new_rest = armature.rest_pose();
    let mut skin_maps = Vec::new();
    for skin in &mut armature.skins {
        analysis.spend(new_rest.len() + skin.joints.len(), POSED_BONE)?;
        let shifts = bind_shifts(skin, body, proportions, &new_rest);
        skin_maps.push(rebind(skin, &shifts, proportions));
    }

    // Nodes go on sharing a surface only if it changes in the same way for each.
    let mut reshaped = BTreeMap::new();
    let surfaces = Vec::from_iter(armature.meshes.iter().map(|mesh| mesh.surface.clone()));
    for (mesh, surface) in armature.meshes.iter_mut().zip(&surfaces) {
        let maps = match mesh.binding {
            Binding::Skin(skin) => &skin_maps[skin][..],
            Binding::Bone(bone) => &[DAffine3::from_mat3(proportions.stretches[bone])],
        };
        let offsets: usize = surface.morph_targets.iter().map(|it| it.vertices.len()).sum();
        let vertices = surface.positions.len() + surface.influences.len() + offsets;
        analysis.spend(maps.len() + vertices, MOVED_VERTEX)?;
        if maps.iter().any(|&map| map != DAffine3::IDENTITY) {
            let bits = Vec::from_iter(maps.iter().map(|it| it.to_cols_array().map(f64::to_bits)));
            let entry = reshaped.entry((Arc::as_ptr(surface), bits));
            mesh.surface = entry.or_insert_with(|| Arc::new(moved(surface, maps))).clone();
        }
    }
    armature.update_palette_starts();
    Ok(())
}

/// By bone, how far it moves in a skin's bind pose.
fn bind_shifts(
    skin: &Skin,
    body: &Body,
    proportions: &Proportions,
    new_rest: &[DAffine3],
) -> Vec<DVec3> {
    let Body { rest, carriers, carriers_first, .. } = body;
    let mut given = vec![None; rest.len()];
    for &(bone, inverse_bind) in &skin.joints {
        given[bone] = given[bone].or(try_invert(inverse_bind.widen()));
    }
    // A bone that the skin lacks is taken to be at rest on its carrier, or on the topmost joint.
    let from_rest = |bone: usize| Some(given[bone]? * try_invert(rest[bone])?);
    let top = carriers_first.iter().find_map(|&bone| from_rest(bone)).unwrap_or(DAffine3::IDENTITY);
    let mut spaces = vec![top; rest.len()];
    let mut bind = rest.clone();
    let mut shifts = vec![DVec3::ZERO; rest.len()];
    for &bone in carriers_first {
        spaces[bone] = from_rest(bone).or(carriers[bone].map(|it| spaces[it])).unwrap_or(top);
        bind[bone] = given[bone].unwrap_or(spaces[bone] * rest[bone]);
        let on_carrier = |carrier: usize| {
            let local = try_invert(bind[carrier])?.transform_point3(bind[bone].translation);
            let growth = proportions.stretches[carrier] * local - local;
            Some(shifts[carrier] + bind[carrier].matrix3 * growth)
        };
        let off_rest = bind[bone].translation - top.transform_point3(rest[bone].translation);
        let as_at_rest = top.matrix3 * (new_rest[bone].translation - rest[bone].translation)
            + off_rest * (proportions.height - 1.0);
        let carrier = carriers[bone].filter(|_| !proportions.travels[bone]);
        shifts[bone] = carrier.and_then(on_carrier).unwrap_or(as_at_rest);
    }
    shifts
}

/// Moves a skin's bind pose, and returns how each joint moves the vertices that are bound to it.
fn rebind(skin: &mut Skin, shifts: &[DVec3], proportions: &Proportions) -> Vec<DAffine3> {
    let rebind = |(bone, inverse_bind): &mut (usize, Affine)| {
        let into_bone = inverse_bind.widen();
        let Some(bind) = try_invert(into_bone) else { return DAffine3::IDENTITY };
        let shift = shifts[*bone];
        *inverse_bind = Affine::narrow(&(into_bone * DAffine3::from_translation(-shift)));
        let stretch = DAffine3::from_mat3(proportions.stretches[*bone]);
        DAffine3::from_translation(shift) * bind * stretch * into_bone
    };
    skin.joints.iter_mut().map(rebind).collect()
}

/// The surface with each vertex moved by its joints' `maps`, blended by its weights.
fn moved(surface: &Surface, maps: &[DAffine3]) -> Surface {
    let mut moved = surface.clone();
    for (vertex, position) in moved.positions.iter_mut().enumerate() {
        let map = vertex_map(surface, vertex, maps);
        *position = map.transform_point3(to_dvec3(*position)).as_vec3().into();
        if let Some(normal) = moved.normals.get_mut(vertex) {
            *normal = transform_normal(map.matrix3, to_dvec3(*normal));
        }
    }
    for Offsets { vertices, positions, normals } in &mut moved.morph_targets {
        for (index, &vertex) in vertices.iter().enumerate() {
            let map = vertex_map(surface, vertex as usize, maps).matrix3;
            positions[index] = (map * to_dvec3(positions[index])).as_vec3().into();
            if let Some(offset) = normals.get_mut(index) {
                let normal = to_dvec3(surface.normals[vertex as usize]);
                *offset = transform_normal_offset(map, normal, to_dvec3(*offset));
            }
        }
    }
    moved
}

/// The map at one vertex. Its linear part applies to any offset from that vertex.
fn vertex_map(surface: &Surface, vertex: usize, maps: &[DAffine3]) -> DAffine3 {
    let mut blend = DAffine3::ZERO;
    for &(joint, weight) in surface.influences_of(vertex) {
        let (map, weight) = (&maps[joint as usize], f64::from(weight));
        blend.matrix3 += map.matrix3 * weight;
        blend.translation += map.translation * weight;
    }
    blend
}
