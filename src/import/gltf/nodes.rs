//! Nodes to bones.

use glam::{DAffine3, DMat3, DQuat, DVec3};

use super::document::Node;
use super::{name_or_number, narrow};
use crate::error::{ensure, error};
use crate::import::context::Context;
use crate::math::Trs;
use crate::{Affine, Bone, Result, Transform};

/// The share of a matrix that may be lost in its decomposition, and be put down to rounding.
const NEGLIGIBLE_SHEAR: f64 = 1e-4;

pub(super) fn bones(nodes: &[Node], context: &mut Context) -> Result<Vec<Bone>> {
    let count = nodes.len();
    context.budget.bones.spend(count)?;
    let bone = |(index, node): (usize, &Node)| {
        let name = name_or_number(&node.name, "node", index);
        let rest = rest(&name, node, context);
        Bone { node: Some(index), ..Bone::new(name).with_rest(rest) }
    };
    let mut bones: Vec<_> = nodes.iter().enumerate().map(bone).collect();
    for (parent, node) in nodes.iter().enumerate() {
        for child in node.children.iter().map(|child| child.0) {
            ensure!(child < count, InvalidHierarchy, "node {parent} has child {child} of {count}");
            if let Some(other) = bones[child].parent.replace(parent).filter(|&p| p != parent) {
                return Err(error!(
                    InvalidHierarchy,
                    "node {child} has two parents, nodes {other} and {parent}"
                ));
            }
        }
    }
    Ok(bones)
}

fn rest(name: &str, node: &Node, context: &mut Context) -> Transform {
    let base = node.matrix.map_or(Transform::IDENTITY, |matrix| {
        let matrix = Affine::from(narrow(matrix)).widen();
        let pose = decompose(&matrix);
        let tolerance = NEGLIGIBLE_SHEAR * pose.scale.abs().max_element();
        if !pose.matrix().abs_diff_eq(matrix, tolerance) {
            context
                .warn(format_args!("node \"{name}\" loses its shear, which glTF does not allow"));
        }
        pose.narrow()
    });
    Transform::from_translation(node.translation.map_or(base.translation(), narrow))
        .with_rotation(node.rotation.map_or(base.rotation(), narrow))
        .with_scale(node.scale.map_or(base.scale(), narrow))
}

/// The pose with this matrix, which may mirror, and have axes of no length.
fn decompose(matrix: &DAffine3) -> Trs {
    let columns = [0, 1, 2].map(|i| matrix.matrix3.col(i));
    let mut axes = columns.map(DVec3::normalize_or_zero);
    if matrix.matrix3.determinant() < 0.0 {
        // Any axis can take the mirror. The one that points most backwards leaves the least turn.
        axes[DVec3::new(axes[0].x, axes[1].y, axes[2].z).min_position()] *= -1.0;
    }
    // The longer axes decide the rotation, and a missing one is made up.
    let mut order = [0, 1, 2];
    order.sort_by(|&a, &b| columns[b].length_squared().total_cmp(&columns[a].length_squared()));
    let [first, second, third] = order;
    axes[first] = axes[first].normalize_or(DVec3::AXES[first]);
    let normal = axes[first].cross(axes[second]).normalize_or(axes[first].any_orthonormal_vector());
    axes[second] = normal.cross(axes[first]);
    axes[third] = axes[(third + 1) % 3].cross(axes[(third + 2) % 3]);
    Trs {
        translation: matrix.translation,
        rotation: DQuat::from_mat3(&DMat3::from_cols(axes[0], axes[1], axes[2])),
        scale: DVec3::from([0, 1, 2].map(|i| axes[i].dot(columns[i]))),
    }
}
