//! The names and default weights of morph targets. They are read whether or not the meshes are.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::de::IgnoredAny;
use serde_json::Value;

use crate::asset::import::context::Context;
use crate::asset::import::floats::NodeFloats;
use crate::asset::import::json::{self, Link, objects};
use crate::support::error::warning;
use crate::{Bone, FloatChannel, Result};

objects! {
    struct Document {
        "nodes" => nodes: Vec<Node>,
        "meshes" => meshes: Vec<Mesh>,
    }

    struct Node {
        "mesh" => mesh: Link,
        "weights" => weights: Option<Vec<f32>>,
    }

    struct Mesh {
        "primitives" => primitives: Vec<Primitive>,
        "weights" => weights: Vec<f32>,
        "extras" => extras: Value,
    }

    struct Primitive {
        "targets" => targets: Vec<IgnoredAny>,
        "extras" => extras: Value,
    }
}

/// By node, the numbers of its morphs among the [`NodeFloats`].
pub(super) type NodeMorphs = BTreeMap<usize, Range<usize>>;

pub(super) fn read(
    json: &str,
    bones: &[Bone],
    context: &mut Context,
) -> Result<(NodeFloats, NodeMorphs)> {
    let (mut floats, mut of_node) = (NodeFloats::default(), NodeMorphs::new());
    // Most files have none, and need not be parsed again.
    if !json.contains("\"targets\"") {
        return Ok((floats, of_node));
    }
    let Document { nodes, meshes } = json::parse(json).unwrap_or_else(|cause| {
        context.warn(warning!(Malformed, "morph targets are left out: {cause}"));
        Document::default()
    });
    let meshes = Vec::from_iter(meshes.iter().map(|mesh| (mesh, mesh.target_names())));
    for (index, node) in nodes.iter().enumerate() {
        let Some((mesh, names)) = node.mesh.0.and_then(|it| meshes.get(it)) else { continue };
        let weights = node.weights.as_ref().unwrap_or(&mesh.weights);
        for (target, name) in names.iter().enumerate() {
            let numbered = || format!("{}.morph{target}", bones[index].name()).into();
            let channel = FloatChannel {
                name: name.map_or_else(numbered, Into::into),
                default: weights.get(target).copied().unwrap_or(0.0),
                full_weights: vec![1.0],
            };
            let number = floats.push(index, channel, &mut context.budget)?;
            of_node.entry(index).or_insert(number..number).end += 1;
        }
    }
    Ok((floats, of_node))
}

impl Mesh {
    /// One for each target. Names belong to the mesh, but VRM 0 puts them on each primitive.
    fn target_names(&self) -> Vec<Option<&str>> {
        let extras = [&self.extras].into_iter().chain(self.primitives.iter().map(|it| &it.extras));
        let names = extras.map(|it| &it["targetNames"]).find(|it| it.is_array());
        let count = self.primitives.iter().map(|it| it.targets.len()).max().unwrap_or(0);
        (0..count).map(|target| names?[target].as_str().filter(|it| !it.is_empty())).collect()
    }
}
