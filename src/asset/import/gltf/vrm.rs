//! The humanoid maps of VRM and VRM Animation, and VRM's node constraints.

use glam::DVec3;
use serde::Deserialize;
use serde_json::Value;

use crate::Bone;
use crate::asset::armature::{Constraint, ConstraintKind};
use crate::asset::import::json::{self, Link, objects};

objects! {
    struct Document {
        "extensions" => extensions: Extensions,
        "nodes" => nodes: Vec<Node>,
    }

    struct Node {
        "extensions" => extensions: Value,
    }

    struct Extensions {
        "VRMC_vrm" | "VRMC_vrm_animation" => current: Extension,
        "VRM" => old: Extension,
    }

    struct Extension {
        "humanoid" => humanoid: Humanoid,
    }

    struct Humanoid {
        "humanBones" => bones: Value,
    }
}

/// Gives bones their roles, and returns the constraints. Both only help retargeting, so what is
/// malformed is passed over and the file still loads.
pub(super) fn read(json: &str, bones: &mut [Bone]) -> Vec<Constraint> {
    let Document { extensions, nodes } = json::parse(json).unwrap_or_default();
    give_roles(&extensions, bones);
    nodes
        .iter()
        .enumerate()
        .filter_map(|(index, node)| constraint(index, &node.extensions))
        .collect()
}

fn constraint(node: usize, extensions: &Value) -> Option<Constraint> {
    let (kind, settings) = extensions["VRMC_node_constraint"]["constraint"]
        .as_object()?
        .iter()
        .find(|(_, settings)| !settings["source"].is_null())?;
    let axis = |key: &str| {
        let name = settings[key].as_str()?;
        let axis = DVec3::AXES[["X", "Y", "Z"].iter().position(|it| name.ends_with(it))?];
        Some(if name.starts_with("Negative") { -axis } else { axis })
    };
    let kind = match &**kind {
        "rotation" => ConstraintKind::Rotation,
        "roll" => ConstraintKind::Roll(axis("rollAxis")?),
        "aim" => ConstraintKind::Aim(axis("aimAxis")?),
        _ => return None,
    };
    let source = Link::deserialize(&settings["source"]).ok()?.0.filter(|&it| it != node)?;
    let weight = settings["weight"].as_f64().unwrap_or(1.0).clamp(0.0, 1.0);
    Some(Constraint { bone: node, source, weight, kind })
}

/// Gives each bone that the document maps to a part of the body that part's name.
fn give_roles(Extensions { current, old }: &Extensions, bones: &mut [Bone]) {
    let entries: Vec<(Option<&str>, &Value)> = match (&current.humanoid.bones, &old.humanoid.bones)
    {
        (Value::Object(by_role), _) => {
            by_role.iter().map(|(role, it)| (Some(&**role), it)).collect()
        }
        (_, Value::Array(list)) => list.iter().map(|it| (it["bone"].as_str(), it)).collect(),
        _ => return,
    };
    for (role, entry) in entries {
        let node = Link::deserialize(&entry["node"]).ok().and_then(|link| link.0);
        if let Some(bone) = node.and_then(|node| bones.get_mut(node)) {
            bone.role = role.map(String::from);
        }
    }
}
