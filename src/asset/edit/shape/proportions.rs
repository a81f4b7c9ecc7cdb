//! The linear map that a shape gives each bone.

use std::collections::BTreeMap;

use glam::{DMat3, DVec3};

use super::BodyShape;
use super::body::{Body, Leg, Part, Region};
use crate::asset::anatomy::line;
use crate::asset::armature::Tree;
use crate::support::error::ensure;
use crate::support::math::Invert;
use crate::{Armature, Result};

pub(super) struct Proportions {
    /// The factor for heights above the floor.
    pub height: f64,
    /// The factor for distances over the floor.
    pub stride: f64,
    /// Those two as a map of model space.
    pub travel: DMat3,
    /// By bone, the map of all that it carries, in its own space.
    pub stretches: Vec<DMat3>,
    /// By bone, the map of its translation, in its parent's space.
    pub offsets: Vec<DMat3>,
    /// By bone, whether it is the hips or above them, so that its translation is the body's travel.
    pub travels: Vec<bool>,
}

impl Proportions {
    pub fn new(armature: &Armature, body: &Body, shape: &BodyShape) -> Result<Self> {
        check_parts(armature, body, shape)?;
        let in_model = model_stretches(armature, body, shape)?;
        let height = shape.height;
        let stride = height * leg_factor(body, &in_model);
        let travel = stretch(body.up.vector(), height, stride);

        let in_space_of = |bone: usize, map: DMat3| {
            let axes = body.rest[bone].matrix3;
            let local = axes.inverse_or_nan() * map * axes;
            let even = DMat3::from_diagonal(DVec3::splat(map.x_axis.x));
            // An even scale is the same in any space, and should gain no rounding errors.
            if map == even || !local.is_finite() { even } else { local }
        };
        let bones = 0..armature.bones.len();
        let stretches =
            Vec::from_iter(bones.clone().map(|bone| in_space_of(bone, in_model[bone]) * height));
        let mut travels = vec![false; bones.len()];
        body.self_and_carriers(body.hips).for_each(|bone| travels[bone] = true);
        let offset = |bone: usize| match armature.bones[bone].parent {
            Some(parent) if travels[bone] && in_model[parent] == DMat3::IDENTITY => {
                in_space_of(parent, travel)
            }
            Some(parent) => stretches[parent],
            None if travels[bone] => travel,
            None => DMat3::IDENTITY * height,
        };
        let offsets = bones.map(offset).collect();
        Ok(Self { height, stride, travel, stretches, offsets, travels })
    }
}

fn check_parts(armature: &Armature, body: &Body, shape: &BodyShape) -> Result<()> {
    let needs = [
        ("legs", shape.legs, "legs", Region::Leg(0)),
        ("arms", shape.arms, "arms", Region::Arm),
        ("head", shape.head, "head", Region::Head),
        ("girth", shape.girth, "trunk", Region::Trunk),
    ];
    for (name, factor, part, region) in needs {
        ensure!(
            factor == 1.0 || body.has(region),
            Unsupported,
            "cannot apply `{name}` to {}, in which no {part} can be found; give factors for named \
             bones instead",
            armature.name
        );
    }
    Ok(())
}

/// g·I + (ℓ − g)·n·nᵀ, with n along `direction`. With no direction, it scales evenly by the girth.
fn stretch(direction: DVec3, length: f64, girth: f64) -> DMat3 {
    let n = direction.normalize_or_zero();
    DMat3::IDENTITY * girth + DMat3::from_cols(n * n.x, n * n.y, n * n.z) * (length - girth)
}

/// Each bone's map in model space at rest, without the shape's height.
fn model_stretches(armature: &Armature, body: &Body, shape: &BodyShape) -> Result<Vec<DMat3>> {
    let legs = leg_lengths(body, shape.legs);
    let of_part = |Part { region, direction }| match region {
        // One axis for the whole trunk moves the shoulders and hips out as far as its sides.
        Region::Trunk => stretch(body.spine, 1.0, shape.girth),
        Region::Neck => stretch(direction, 1.0, shape.girth.sqrt()),
        Region::Head => DMat3::IDENTITY * shape.head,
        Region::Arm => stretch(direction, shape.arms, shape.girth),
        Region::Leg(leg) => stretch(direction, *legs.get(leg).unwrap_or(&shape.legs), shape.girth),
        Region::Extremity => DMat3::IDENTITY,
    };
    let tree = Tree::of(armature);
    let mut named = BTreeMap::new();
    for (name, &[length, girth]) in &shape.bones {
        let bone = armature.bone_index(name)?;
        named.insert(bone, stretch(direction_of(armature, &tree, body, bone), length, girth));
    }

    let count = armature.bones.len();
    let mut is_posed = vec![false; count];
    let keyed = armature.clips.iter().flat_map(|clip| &clip.tracks).filter(|(_, it)| it.moves());
    armature.joints().chain(keyed.map(|(&bone, _)| bone)).for_each(|bone| is_posed[bone] = true);
    // What a bone hands down to those that it carries is the map of the body part that it is in.
    let mut handed_down = vec![DMat3::IDENTITY; count];
    let mut maps = vec![DMat3::IDENTITY; count];
    for &bone in &body.carriers_first {
        let own = named.get(&bone).copied().unwrap_or(DMat3::IDENTITY);
        if let Some(part) = body.parts[bone] {
            maps[bone] = own * of_part(part);
            handed_down[bone] = maps[bone];
        } else if let Some(carrier) = body.carriers[bone] {
            let is_attachment = !is_posed[bone] && tree.descendants(bone).len() == 0;
            maps[bone] = own * if is_attachment { maps[carrier] } else { handed_down[carrier] };
            handed_down[bone] = handed_down[carrier];
        } else {
            maps[bone] = own;
        }
    }
    Ok(maps)
}

/// Each leg's length factor. An animal's front and back legs differ in length, and must gain the
/// same height for its back to stay level.
fn leg_lengths(body: &Body, factor: f64) -> Vec<f64> {
    let height = |leg: &Leg| body.height(line(&body.rest, [leg.ankle, leg.hip]));
    let heights = Vec::from_iter(body.legs.iter().map(height));
    let mean = heights.iter().sum::<f64>() / heights.len() as f64;
    let is_on_all_fours = heights.len() > 2 && heights.iter().all(|&height| height > mean / 2.0);
    let levelled = |height: f64| (1.0 + (factor - 1.0) * mean / height).max(factor / 2.0);
    heights.into_iter().map(|it| if is_on_all_fours { levelled(it) } else { factor }).collect()
}

/// Along a bone in model space at rest: as its body part lies, or towards the child with the most
/// descendants, or else onwards from its parent.
fn direction_of(armature: &Armature, tree: &Tree<'_>, body: &Body, bone: usize) -> DVec3 {
    let between = |bones| line(&body.rest, bones).try_normalize();
    let to_child = || {
        let children = tree.descendants(bone).filter(|&it| armature.bones[it].parent == Some(bone));
        let children = children.filter(|&child| between([bone, child]).is_some());
        between([bone, children.min_by_key(|&it| std::cmp::Reverse(tree.descendants(it).len()))?])
    };
    (body.parts[bone].and_then(|part| part.direction.try_normalize()))
        .or_else(to_child)
        .or_else(|| between([armature.bones[bone].parent?, bone]))
        .unwrap_or(body.rest[bone].matrix3.y_axis)
}

/// How many times longer the legs become, from hip to ankle.
fn leg_factor(body: &Body, maps: &[DMat3]) -> f64 {
    let stretched = |leg: &Leg| {
        let below_hip = body.self_and_carriers(leg.ankle).take_while(|&bone| bone != leg.hip);
        let segments = below_hip.filter_map(|bone| Some([body.carriers[bone]?, bone]));
        segments.map(|it| maps[it[0]] * line(&body.rest, it)).sum::<DVec3>().length()
    };
    let old: f64 = body.legs.iter().map(|it| line(&body.rest, [it.hip, it.ankle]).length()).sum();
    if old > 0.0 { body.legs.iter().map(stretched).sum::<f64>() / old } else { 1.0 }
}
