//! An FBX file looks and moves as it did in the tool that wrote it, with no option given.

use cavalcade::ErrorKind::Unsupported;
use cavalcade::{AlphaMode, Loader, Mesh};

use super::fbx::with_meshes;
use super::support::*;
use super::write::PNG;

const SECOND: i64 = 46_186_158_000;
const CLOTH: &str = r#"P: "DiffuseColor", "Color", "", "A", 0.5, 0.25, 0"#;

pub fn extended(file: &str, objects: &str, connections: &[&str]) -> String {
    let links = String::from_iter(connections.iter().map(|link| format!("C: {link}\n")));
    let file = edit(file, "}\nConnections", &format!("{objects}\n}}\nConnections"));
    format!("{}{links}}}\n", file.trim_end().strip_suffix('}').unwrap())
}

pub fn properties(list: &[(&str, &str)]) -> String {
    let line = |(name, value): &(_, _)| format!("P: \"{name}\", \"\", \"\", \"\", {value}\n");
    format!("Properties70: {{\n{}}}\n", String::from_iter(list.iter().map(line)))
}

/// A curve that goes from 0 to `end` in the take's first second.
pub fn curve(id: u32, end: f64) -> String {
    format!(
        "AnimationCurve: {id}, \"AnimCurve::\", \"\" {{\nKeyTime: *2 {{ a: {SECOND}, {} }}\n\
         KeyValueFloat: *2 {{ a: 0, {end} }}\nKeyAttrFlags: *1 {{ a: 4 }}\n\
         KeyAttrDataFloat: *4 {{ a: 0, 0, 0, 0 }}\nKeyAttrRefCount: *1 {{ a: 2 }}\n}}\n",
        2 * SECOND
    )
}

/// The sample, with a second layer that adds 5 along z to the translation of a node.
fn layered(node: u32, flags: &[(&str, &str)]) -> String {
    let flags = properties(&[&[("Weight", "100"), ("BlendMode", "0")], flags].concat());
    let objects = format!(
        "AnimationLayer: 40, \"AnimLayer::Trial\", \"\" {{\n{flags}}}\n\
         AnimationCurveNode: 41, \"AnimCurveNode::T\", \"\" {{\n}}\n{}",
        curve(42, 5.0)
    );
    let target = format!(r#""OP", 41, {node}, "Lcl Translation""#);
    extended(
        FBX,
        &objects,
        &[r#""OO", 40, 31"#, r#""OO", 41, 40"#, &target, r#""OP", 42, 41, "d|Z""#],
    )
}

#[test]
fn a_muted_layer_is_silent_and_a_solo_layer_silences_the_rest() {
    assert_at(&load(layered(5, &[])), "ring", 1.0, [3.0, 12.5, 5.0]);
    assert_at(&load(layered(5, &[("Mute", "1")])), "ring", 1.0, [3.0, 12.5, 0.0]);
    assert_at(&load(layered(5, &[("Solo", "1")])), "ring", 1.0, [5.5, 10.0, 5.0]);
    // With no base layer, the wrist's own length would be lost.
    assert_refused(try_load(layered(3, &[("Solo", "1")])), Unsupported, "base layer that is muted");
}

#[test]
fn a_take_whose_keys_all_lie_outside_it_plays_its_keys() {
    let late = format!("a: {}, {}", 10 * SECOND, 13 * SECOND);
    let arm = load(edit(FBX, "a: 46186158000, 92372316000", &late));
    assert_eq!(arm.clips()[0].duration(), 3.0);
    assert_at(&arm, "wrist", 3.0, [3.0, 12.5, 0.0]);
}

#[test]
fn a_curve_that_repeats_goes_on_to_the_end_of_its_take() {
    let repeat = "KeyAttrRefCount: *1 { a: 2 }\nPost-Extrapolation: {\nType: R\nRepetition: -1\n}";
    let arm = load(edit(FBX, "KeyAttrRefCount: *1 { a: 2 }", repeat));
    assert_at(&arm, "wrist", 4.0 / 3.0, [3.0 + 2.5 * 0.75_f64.sqrt(), 11.25, 0.0]);
    assert_eq!(arm.warnings(), []);
}

#[test]
fn a_mesh_has_its_blend_shapes_at_their_default_weights() {
    let objects = format!(
        "Deformer: 50, \"Deformer::b\", \"BlendShape\" {{\n}}\n\
         Deformer: 51, \"SubDeformer::tall\", \"BlendShapeChannel\" {{\nFullWeights: *1 {{ a: 100 }}\n{}}}\n\
         Geometry: 52, \"Geometry::tall\", \"Shape\" {{\nIndexes: *1 {{ a: 2 }}\nVertices: *3 {{ a: 0, 4, 0 }}\n}}",
        properties(&[("DeformPercent", "25")])
    );
    let file = extended(FBX, &objects, &[r#""OO", 50, 11"#, r#""OO", 51, 50"#, r#""OO", 52, 51"#]);
    assert_eq!(
        with_meshes(file).meshes()[1].positions(),
        [[0., 0., 7.], [1., 0., 7.], [0., 2., 7.]]
    );
}

fn textured_sleeve(file: &str) -> Mesh {
    let asset =
        Loader::new().with_meshes(true).load_bytes("arm", file.as_bytes(), |_| Ok(PNG.into()));
    asset.unwrap().armatures()[0].meshes()[0].clone()
}

#[test]
fn the_diffuse_factor_dims_a_colour_and_a_texture() {
    let file =
        edit(FBX, CLOTH, &format!("{CLOTH}\nP: \"DiffuseFactor\", \"Number\", \"\", \"A\", 0.5"));
    assert_eq!(with_meshes(&file).meshes()[0].base_color(), [0.25, 0.125, 0.0, 1.0]);
    assert_eq!(textured_sleeve(&file).base_color(), [0.5, 0.5, 0.5, 1.0]);
}

#[test]
fn a_black_material_whose_texture_is_missing_is_grey() {
    let file = edit(FBX, "0.5, 0.25, 0", "0, 0, 0");
    assert_eq!(with_meshes(&file).meshes()[0].base_color(), [0.8, 0.8, 0.8, 1.0]);
    let untextured = edit(&file, r#"C: "OP", 13, 12, "DiffuseColor""#, "");
    assert_eq!(with_meshes(untextured).meshes()[0].base_color(), [0.0, 0.0, 0.0, 1.0]);
}

#[test]
fn a_texture_that_is_switched_off_is_not_used() {
    let physical = |is_on: u8| {
        let settings = format!(
            "P: \"3dsMax|ClassIDa\", \"int\", \"\", \"\", 1030429932\n\
             P: \"3dsMax|ClassIDb\", \"int\", \"\", \"\", -559038463\n\
             P: \"3dsMax|Parameters|base_color_map_on\", \"Bool\", \"\", \"\", {is_on}"
        );
        let file = edit(&edit(FBX, CLOTH, &settings), "lambert", "unknown");
        textured_sleeve(&edit(
            &file,
            r#"12, "DiffuseColor""#,
            r#"12, "3dsMax|Parameters|base_color_map""#,
        ))
    };
    assert!(physical(1).texture().is_some() && physical(0).texture().is_none());
}

#[test]
fn a_texture_that_also_drives_transparency_cuts_its_mesh_out() {
    assert_eq!(textured_sleeve(FBX).alpha_mode(), AlphaMode::Opaque);
    let file = extended(FBX, "", &[r#""OP", 13, 12, "TransparentColor""#]);
    assert_eq!(textured_sleeve(&file).alpha_mode(), AlphaMode::Mask(0.5));
    let other = "Texture: 70, \"Texture::holes\", \"\" {\nRelativeFilename: \"holes.png\"\n}";
    let file = extended(FBX, other, &[r#""OP", 70, 12, "TransparentColor""#]);
    assert_eq!(textured_sleeve(&file).alpha_mode(), AlphaMode::Opaque);
}

#[test]
fn a_material_with_some_opacity_is_blended() {
    let file = edit(FBX, CLOTH, &format!("{CLOTH}\nP: \"Opacity\", \"double\", \"\", \"\", 0.25"));
    let sleeve = textured_sleeve(&file);
    assert_eq!((sleeve.alpha_mode(), sleeve.base_color()[3]), (AlphaMode::Blend, 0.25));
}

#[test]
fn a_take_that_hides_a_mesh_earns_a_warning() {
    let objects =
        format!("AnimationCurveNode: 41, \"AnimCurveNode::V\", \"\" {{\n}}\n{}", curve(42, 1.0));
    let links =
        [r#""OO", 41, 32"#, r#""OP", 41, 4, "Visibility""#, r#""OP", 42, 41, "d|Visibility""#];
    let file = extended(FBX, &objects, &links);
    assert_warns(&load_with(&Loader::new().with_meshes(true), &file).unwrap(), "visibility");
}

#[test]
fn dual_quaternions_and_constraints_earn_a_warning_and_change_no_bone() {
    let dual = edit(FBX, r#""Skin" {"#, "\"Skin\" {\nSkinningType: \"DualQuaternion\"");
    assert_warns(&load_with(&Loader::new().with_meshes(true), &dual).unwrap(), "dual-quaternion");
    let constraint = "Constraint: 60, \"Constraint::aim\", \"Aim\" {\nType: \"Aim\"\n}";
    let aimed = extended(FBX, constraint, &[r#""OP", 3, 60, "Constrained Object""#]);
    assert_warns(&try_load(&aimed).unwrap(), "constraints are left out");
    assert!(load(dual) == load(FBX) && load(aimed) == load(FBX));
}

#[test]
fn a_skin_from_maya_moves_with_each_of_its_nodes() {
    let twin = format!(
        "Model: 6, \"Model::twin\", \"Mesh\" {{\n{}}}",
        properties(&[("Lcl Rotation", "0, 0, 90")])
    );
    let file = extended(&layered(4, &[]), &twin, &[r#""OO", 6, 0"#, r#""OO", 10, 6"#]);
    let corners = |application: &str| {
        let saved_by = properties(&[("LastSaved|ApplicationName", application)]);
        let header = format!(
            "FBXVersion: 7400\nSceneInfo: \"SceneInfo::GlobalInfo\", \"UserData\" {{\n{saved_by}}}"
        );
        let arm = with_meshes(edit(&file, "FBXVersion: 7400", &header));
        assert_at(&arm, "wrist", 1.0, [3.0, 12.5, 0.0]);
        let meshes = skinned(&arm.bake().unwrap(), "Bend", 1.0);
        [meshes[0][1], meshes[1][1]].concat()
    };
    assert_near(&corners("\"Maya\""), &[3.0, 12.0, 5.0, -12.0, 3.0, 0.0], 1e-3);
    assert_near(&corners("\"Blender\""), &[3.0, 12.0, 0.0, 3.0, 12.0, 0.0], 1e-3);
}
