//! Lets Bevy spawn its own glTF scenes, to compare with.

use bevy::animation::{AnimatedBy, AnimationTargetId};
use bevy::camera::primitives::Aabb;
use bevy::camera::visibility::{DynamicSkinnedMeshBounds, VisibilityClass};
use bevy::gltf::{GltfMaterialExtras, GltfMaterialName, GltfMeshExtras, GltfMeshName};
use bevy::gltf::{GltfSceneExtras, GltfSceneName};
use bevy::mesh::morph::{MeshMorphWeights, MorphWeights};
use bevy::mesh::skinning::SkinnedMesh;
use bevy::prelude::*;

/// Bevy's `reflect_auto_register` would do this for all its types, and lengthen every build here.
pub fn plugin(app: &mut App) {
    app.register_type::<(Transform, GlobalTransform, TransformTreeChanged, ChildOf, Children)>()
        .register_type::<(Visibility, InheritedVisibility, ViewVisibility, VisibilityClass)>()
        .register_type::<(Name, Mesh3d, SkinnedMesh, Aabb, DynamicSkinnedMeshBounds)>()
        .register_type::<(MorphWeights, MeshMorphWeights)>()
        .register_type::<(AnimationPlayer, AnimationTargetId, AnimatedBy)>()
        .register_type::<(GltfExtras, GltfSceneExtras, GltfMeshExtras, GltfMaterialExtras)>()
        .register_type::<(GltfSceneName, GltfMeshName, GltfMaterialName)>();
}
