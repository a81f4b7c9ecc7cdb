//! The humanoid maps of VRM and VRM Animation.

use serde::Deserialize;
use serde_json::Value;

use crate::Bone;
use crate::import::json::{self, Link, objects};

objects! {
    struct Document {
        "extensions" => extensions: Extensions,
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

/// Gives each bone that the document maps to a part of the body that part's name. A map only helps
/// retargeting, so one that is malformed is passed over and the file still loads.
pub(super) fn give_roles(json: &str, bones: &mut [Bone]) {
    let Extensions { current, old } = json::parse::<Document>(json).unwrap_or_default().extensions;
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
