//! VRM's node constraints, which retargeting keys.

use cavalcade::{Armature, Bone, Clip, Curve, Interpolation, Retarget, Transform};
use glam::{Quat, Vec3};
use serde_json::{Value, json};

use super::support::*;

/// Where the constrained node's x and y axes point, once an arm along x has rolled and then swung.
fn axes_under(constraint: &Value) -> [f64; 6] {
    let nodes = json!([
        {"name": "chest", "children": [1, 3]},
        {"name": "arm", "children": [2]},
        {"name": "hand", "translation": [1, 0, 0]},
        {"name": "sleeve", "extensions": {"VRMC_node_constraint": {"constraint": constraint}}},
    ]);
    let file = json!({"asset": {"version": "2.0"}, "extensionsUsed": ["VRMC_node_constraint"], "nodes": nodes});
    let mut body = load(file.to_string());

    let hand =
        Bone::new("hand").with_parent(1).with_rest(Transform::from_translation([1.0, 0.0, 0.0]));
    let mut source =
        Armature::new("source", [Bone::new("chest"), Bone::new("arm").with_parent(0), hand])
            .unwrap();
    let turn = Quat::from_axis_angle(Vec3::Z, 90_f32.to_radians())
        * Quat::from_rotation_x(60_f32.to_radians());
    source
        .add_clip(
            Clip::new("turn", 1.0)
                .with_rotation(1, Curve::new(Interpolation::Step, [0.0], [turn.to_array()])),
        )
        .unwrap();
    body.retarget_with(&source, &Retarget::new()).unwrap();
    matrix(&body, "sleeve", 0.5)[..6].try_into().unwrap()
}

#[test]
fn a_constrained_node_copies_a_turn_or_a_roll_or_aims() {
    let sin = 0.75_f64.sqrt();
    for (constraint, want) in [
        (json!({"rotation": {"source": 1}}), [0.0, 1.0, 0.0, -0.5, 0.0, sin]),
        (
            json!({"roll": {"source": 1, "rollAxis": "X", "weight": 0.5}}),
            [1.0, 0.0, 0.0, 0.0, sin, 0.5],
        ),
        (json!({"aim": {"source": 2, "aimAxis": "NegativeX"}}), [0.0, -1.0, 0.0, 1.0, 0.0, 0.0]),
        (json!({"aim": {"source": 99, "aimAxis": "PositiveX"}}), [1.0, 0.0, 0.0, 0.0, 1.0, 0.0]),
    ] {
        assert_near(&axes_under(&constraint), &want, 1e-4);
    }
}
