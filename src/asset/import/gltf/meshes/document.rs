//! The part of a glTF document that meshes depend on. It is parsed only when they are wanted.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde_json::Value;

use crate::asset::import::json::{Link, Whole, objects};

/// Accessors by the names of what they hold.
pub(super) type Attributes = BTreeMap<String, Link>;

objects! {
    pub(super) struct MeshDocument {
        "scene" => scene: Link,
        "scenes" => scenes: Vec<Scene>,
        "nodes" => nodes: Vec<Node>,
        "meshes" => meshes: Vec<Mesh>,
        /// Untyped, like the next two, so that a flaw in one loses a colour and not the file.
        "materials" => materials: Vec<Value>,
        "textures" => textures: Vec<Value>,
        "samplers" => samplers: Vec<Value>,
        "images" => images: Vec<Image>,
    }

    pub(super) struct Scene {
        "nodes" => nodes: Vec<Whole>,
    }

    pub(super) struct Node {
        "mesh" => mesh: Link,
        "skin" => skin: Link,
        "weights" => weights: Option<Vec<f32>>,
        "extensions" => extensions: NodeExtensions,
    }

    pub(super) struct NodeExtensions {
        "KHR_node_visibility" => visibility: Visibility,
        "EXT_mesh_gpu_instancing" => instancing: Instancing,
    }

    pub(super) struct Instancing {
        "attributes" => attributes: Attributes,
    }

    pub(super) struct Visibility {
        "visible" => visible: Option<bool>,
    }

    pub(super) struct Mesh {
        "primitives" => primitives: Vec<Primitive>,
        "weights" => weights: Vec<f32>,
    }

    pub(super) struct Primitive {
        "attributes" => attributes: Attributes,
        "targets" => targets: Vec<Attributes>,
        "indices" => indices: Link,
        "material" => material: Link,
        "mode" => mode: Option<Whole>,
        "extensions" => extensions: PrimitiveExtensions,
    }

    pub(super) struct PrimitiveExtensions {
        "KHR_draco_mesh_compression" => draco: Option<IgnoredAny>,
    }

    pub(super) struct Image {
        "name" => name: String,
        "uri" => uri: Option<String>,
        "bufferView" => view: Link,
    }
}
