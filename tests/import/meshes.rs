//! The meshes of glTF files.

use std::f32::consts::SQRT_2;

use cavalcade::ErrorKind::*;
use cavalcade::{AlphaMode, Armature, Asset, Character, Limits, Loader, Result, WarningKind, Wrap};
use serde_json::{Value, json};

use super::support::*;
use super::write::{Gltf, PNG};

fn try_with_meshes(file: &Gltf) -> Result<Asset> {
    load_with(&Loader::new().with_meshes(true), file.glb())
}

fn with_meshes(file: &Gltf) -> Armature {
    try_with_meshes(file).unwrap().into_armature(None).unwrap()
}

/// Where the first vertex of each mesh is, at the end of the clip.
fn corners(armature: &Armature) -> Vec<[f64; 3]> {
    skinned(&armature.bake().unwrap(), "clip0", 1.0).iter().map(|mesh| mesh[0]).collect()
}

const BODY: [f64; 3] = [2.0, 4.0, 6.0];
const SWORD: [f64; 3] = [12.0, 4.0, 6.0];

#[test]
fn skinned_and_rigid_meshes_are_drawn_from_one_palette() {
    let armature = with_meshes(&Gltf::dressed());
    let meshes = armature.meshes().iter().map(|mesh| (mesh.name(), mesh.node(), mesh.skin()));
    assert_eq!(Vec::from_iter(meshes), [("body", 2, Some(0)), ("sword", 3, None)]);
    assert_eq!(corners(&armature), [BODY, SWORD]);
}

#[test]
fn meshes_change_no_bone_clip_or_skin_and_only_lengthen_the_palette() {
    let file = Gltf::dressed();
    let (bare, whole) = (load(file.glb()), with_meshes(&file));
    assert!(bare.meshes().is_empty());
    assert_eq!(
        (bare.bones(), bare.clips(), bare.skins()),
        (whole.bones(), whole.clips(), whole.skins())
    );
    assert_eq!([bare, whole].map(|it| it.bake().unwrap().palette_len()), [1, 2]);
}

#[test]
fn a_second_skins_joints_come_after_the_firsts() {
    let mut file = Gltf::dressed();
    file.json["skins"] = json!([{"joints": [1, 2]}, {"joints": [0]}]);
    file.json["nodes"][2]["skin"] = json!(1);
    let mut armature = with_meshes(&file);
    assert_eq!(armature.meshes()[0].strongest::<1>().next(), Some(([2], [1.0])));
    assert_eq!(corners(&armature), [BODY, SWORD]);
    armature.retain_skins(|skin| skin.joints().len() == 1);
    assert_eq!(corners(&armature), [BODY, SWORD]);
    armature.retain_skins(|_| false);
    assert_eq!(corners(&armature), [SWORD]);
}

#[test]
fn pruning_keeps_the_bones_of_the_meshes_that_are_left() {
    let mut armature = with_meshes(&Gltf::dressed());
    armature.prune(&[]).unwrap();
    assert_eq!(bone_names(&armature), ["bone", "sword"]);
    assert_eq!(corners(&armature), [BODY, SWORD]);
    armature.retain_meshes(|mesh| mesh.name() != "sword");
    armature.prune(&[]).unwrap();
    assert_eq!((bone_names(&armature), corners(&armature)), (vec!["bone"], vec![BODY]));
}

#[test]
fn every_set_of_joints_counts_and_weights_sum_to_one() {
    let mut file = Gltf::dressed();
    file.json["skins"][0]["joints"] = json!([0, 1, 2, 3]);
    let joints = file.bytes("VEC4", &[[1, 2, 3, 0]; 4].concat());
    let weights = [[2.0, 0.5, 0.5, 0.0], [0.0; 4], [0.0; 4], [0.0; 4]];
    let weights = file.floats("VEC4", weights.as_flattened());
    file.primitive()["attributes"]["JOINTS_1"] = joints.into();
    file.primitive()["attributes"]["WEIGHTS_1"] = weights.into();
    let armature = with_meshes(&file);
    let body = &armature.meshes()[0];
    let all = Vec::from_iter(body.influences().map(Vec::from_iter));
    assert_eq!(all[..2], [vec![(1, 0.5), (0, 0.25), (2, 0.125), (3, 0.125)], vec![(0, 1.0)]]);
    let two = Vec::from_iter(body.strongest::<2>());
    assert_eq!(two[..2], [([1, 0], [2.0 / 3.0, 1.0 / 3.0]), ([0, 0], [1.0, 0.0])]);
}

#[test]
fn strips_and_fans_become_triangles_and_lines_earn_a_warning() {
    let mut file = Gltf::dressed();
    file.primitive()["indices"] = json!(null);
    for (mode, want) in [(4, &[0, 1, 2][..]), (5, &[0, 1, 2, 1, 3, 2]), (6, &[1, 2, 0, 2, 3, 0])] {
        file.primitive()["mode"] = mode.into();
        assert_eq!(with_meshes(&file).meshes()[0].indices(), want);
    }
    file.primitive()["mode"] = 1.into();
    assert_warns(&try_with_meshes(&file).unwrap(), "points and lines");
    assert!(with_meshes(&file).meshes().is_empty());
}

#[test]
fn a_material_gives_its_colour_and_its_images_bytes() {
    let armature = with_meshes(&Gltf::dressed());
    let body = &armature.meshes()[0];
    assert_eq!(body.base_color(), [0.5, 0.25, 1.0, 1.0]);
    assert_eq!(body.colors().unwrap()[1], [1.0, 0.0, 0.0, 1.0]);
    assert_eq!(body.normals().unwrap(), [[0.0, 0.0, 1.0]; 4]);
    let texture = body.texture().unwrap();
    assert_eq!((texture.bytes(), texture.wrap()), (PNG, [Wrap::Clamp, Wrap::Mirror]));
}

#[test]
fn only_real_images_are_kept_as_textures() {
    let secrets: [&[u8]; 6] = [
        b"password = hunter2, and a few words more",
        b"BMW service notes, with the code of the alarm",
        b"\x89PNG\r\n\x1a\nand then the text of a private letter",
        b"GIF89a is what we export",
        b"\xff\xd8\xffand then the text of a private letter",
        b"",
    ];
    for secret in secrets {
        for image in [json!({"uri": "notes.png"}), json!({"bufferView": 0})] {
            let mut file = Gltf::dressed();
            file.json["images"][0] = image;
            let resolver = |_: &str| Ok(secret.to_vec());
            let asset = Loader::new().with_meshes(true).load_bytes("a.glb", &file.glb(), resolver);
            let armature = asset.unwrap().into_armature(None).unwrap();
            assert!(armature.meshes().iter().all(|mesh| mesh.texture().is_none()));
            assert_eq!(armature.warnings()[0].kind(), WarningKind::MissingTexture);
        }
    }
}

#[test]
fn alpha_modes_are_read_and_are_kept_in_a_baked_file() {
    let modes = [
        (json!({}), AlphaMode::Opaque),
        (json!({"alphaMode": "MASK"}), AlphaMode::Mask(0.5)),
        (json!({"alphaMode": "MASK", "alphaCutoff": 0.25}), AlphaMode::Mask(0.25)),
        (json!({"alphaMode": "BLEND"}), AlphaMode::Blend),
    ];
    let fingerprints = modes.map(|(material, mode)| {
        let mut file = Gltf::dressed();
        file.json["materials"][0] = material;
        let baked = with_meshes(&file).bake().unwrap();
        let loaded = Character::from_bytes(&baked.to_bytes()).unwrap();
        assert_eq!((loaded.meshes()[1].alpha_mode(), &loaded), (mode, &baked));
        baked.fingerprint()
    });
    assert_eq!(std::collections::BTreeSet::from(fingerprints).len(), 4);
}

#[test]
fn a_mesh_has_its_default_morph_weights_unless_its_node_has_others() {
    let mut file = Gltf::dressed();
    let taller = json!({"POSITION": file.floats("VEC3", &[0., 2., 0.].repeat(4))});
    let turned = json!({"NORMAL": file.floats("VEC3", &[1., 0., -1.].repeat(4))});
    file.primitive()["targets"] = json!([taller, turned]);
    file.json["meshes"][0]["weights"] = json!([0.5, 1]);
    file.json["nodes"][3]["weights"] = json!([-1, 0]);
    let armature = with_meshes(&file);
    let first = armature.meshes().iter().map(|it| (it.positions()[0], it.normals().unwrap()[0]));
    assert!(first.eq([([0., 1., 0.], [1., 0., 0.]), ([0., -2., 0.], [0., 0., 1.])]));
    assert_eq!(armature.warnings(), []);
}

#[test]
fn an_instanced_mesh_has_a_copy_at_each_instance() {
    let mut file = Gltf::dressed();
    let attributes = json!({
        "TRANSLATION": file.floats("VEC3", &[0., 0., 5., 0., 0., 7.]),
        "SCALE": file.floats("VEC3", &[1., 1., 1., -2., 1., 1.]),
    });
    file.json["nodes"][3]["extensions"] =
        json!({"EXT_mesh_gpu_instancing": {"attributes": attributes}});
    let armature = with_meshes(&file);
    let sword = &armature.meshes()[1];
    assert_eq!([sword.positions()[1], sword.positions()[5]], [[1., 0., 5.], [-2., 0., 7.]]);
    assert_eq!(sword.indices(), [0, 1, 2, 2, 1, 3, 4, 6, 5, 6, 7, 5]);
}

#[test]
fn a_node_keeps_the_shear_of_its_matrix() {
    let shears = [[1., 0., 0., 1., 1., 0., 0., 0., 1.], [-2., 0.3, 1., 0.5, 3., -1., 4., 0.2, 0.1]];
    for [a, b, c, d, e, f, g, h, i] in shears {
        let mut file = Gltf::dressed();
        file.json["nodes"][3] =
            json!({"mesh": 0, "matrix": [a, b, c, 0, d, e, f, 0, g, h, i, 0, 1, 2, 3, 1]});
        let armature = with_meshes(&file);
        assert_near(&pose(&armature, None, 0.0)[3], &[a, b, c, d, e, f, g, h, i, 1., 2., 3.], 1e-5);
        assert!(armature.warnings().is_empty() && armature.meshes()[1].is_visible());
    }
}

#[test]
fn an_atlas_that_many_materials_name_is_read_once() {
    let mut file = Gltf::dressed();
    let primitive = file.primitive().clone();
    let each = |make: &dyn Fn(usize) -> Value| Value::from_iter((0..40).map(make));
    file.json["images"] = each(&|_| json!({"uri": "atlas.png"}));
    file.json["textures"] = each(&|image| json!({"source": image}));
    file.json["materials"] =
        each(&|it| json!({"pbrMetallicRoughness": {"baseColorTexture": {"index": it}}}));
    file.json["meshes"][0]["primitives"] =
        each(&|it| json!({"attributes": primitive["attributes"], "material": it}));
    let mut reads = 0;
    let asset = Loader::new().with_meshes(true).load_bytes("a.glb", &file.glb(), |_| {
        reads += 1;
        Ok([PNG, &vec![7; 3 << 20]].concat())
    });
    assert!(asset.unwrap().armatures()[0].meshes().iter().all(|mesh| mesh.texture().is_some()));
    assert_eq!(reads, 1);
}

#[test]
fn the_mesh_margin_is_the_furthest_vertex_from_its_bone_at_its_largest() {
    let mut file = Gltf::dressed();
    assert_eq!(load(file.glb()).bake().unwrap().mesh_margin(), 0.0);
    assert_eq!(with_meshes(&file).bake().unwrap().mesh_margin(), SQRT_2);
    let scales = file.floats("VEC3", &[1.0, 1.0, 1.0, 1.0, 4.0, 1.0]);
    file.channel("scale", "LINEAR", &[0.0, 1.0], scales);
    assert_eq!(with_meshes(&file).bake().unwrap().mesh_margin(), 4.0 * SQRT_2);
}

#[test]
fn a_textures_set_and_transform_are_applied() {
    let mut file = Gltf::dressed();
    let second = file.floats("VEC2", &[1.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0]);
    file.primitive()["attributes"]["TEXCOORD_1"] = second.into();
    let quarter = std::f64::consts::FRAC_PI_2;
    let transform = json!({"offset": [10, 20], "scale": [2, 3], "rotation": quarter});
    file.json["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"] =
        json!({"index": 0, "texCoord": 1, "extensions": {"KHR_texture_transform": transform}});
    let armature = with_meshes(&file);
    assert_eq!(armature.meshes()[0].tex_coords().unwrap()[..2], [[10.0, 18.0], [13.0, 20.0]]);
}

#[test]
fn a_mesh_is_not_visible_outside_the_scene_or_under_a_hidden_node() {
    let visible =
        |file: &Gltf| Vec::from_iter(with_meshes(file).meshes().iter().map(|it| it.is_visible()));
    let mut file = Gltf::dressed();
    assert_eq!(visible(&file), [true, true]);
    file.json["scenes"] = json!([{"nodes": [0]}, {"nodes": [0, 2]}]);
    assert_eq!(visible(&file), [false, true]);
    file.json["scene"] = json!(1);
    file.json["nodes"][0]["extensions"] = json!({"KHR_node_visibility": {"visible": false}});
    assert_eq!(visible(&file), [true, false]);
}

#[test]
fn a_mesh_is_charged_for_its_memory_and_for_each_node_that_shows_it() {
    let mut file = Gltf::dressed();
    let zeros = file.accessor(json!({"componentType": 5126, "type": "VEC3", "count": 30_000}));
    *file.primitive() = json!({"attributes": {"POSITION": zeros}});
    assert_eq!(with_meshes(&file).meshes()[0].positions().len(), 30_000);
    let small = Loader::new().with_limits(Limits::default().with_file_bytes(100_000));
    load_with(&small, file.glb()).unwrap();
    assert_refused(
        load_with(&small.with_meshes(true), file.glb()),
        LimitExceeded,
        "with_file_bytes",
    );

    file.json["nodes"] = vec![json!({"mesh": 0}); 5000].into();
    assert_refused(try_with_meshes(&file), LimitExceeded, "with_work_per_byte");
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn skinned_vertices_match_three_js() {
    for name in ["Fox", "CesiumMan"] {
        let golden = corpus_json(&format!("gltf/{name}.skin.json"));
        let [asset, clip] = ["asset", "clip"].map(|key| golden[key].as_str().unwrap());
        let asset = Loader::new().with_meshes(true).load(corpus("gltf").join(asset)).unwrap();
        let character = asset.into_armature(None).unwrap().bake().unwrap();
        let want: Vec<[f64; 3]> = serde_json::from_value(golden["positions"].clone()).unwrap();
        let got = &skinned(&character, clip, golden["time"].as_f64().unwrap())[0];
        let got = &got[golden["first_vertex"].as_u64().unwrap() as usize..][..want.len()];
        let reach = want.as_flattened().iter().fold(0.0, |reach, x| x.abs().max(reach));
        assert_near(got.as_flattened(), want.as_flattened(), 5e-4 * reach);
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn a_meshopt_fox_has_the_plain_foxs_shape() {
    let [plain, packed] = ["gltf/Fox.glb", "gltf/FoxMeshopt.glb"].map(|file| {
        let asset = Loader::new().with_meshes(true).load(corpus(file)).unwrap();
        let fox = asset.into_armature(None).unwrap().bake().unwrap();
        let points = skinned(&fox, "Walk", 0.3).remove(0);
        let corner = |index: u32| glam::DVec3::from(points[index as usize]);
        let triangles = fox.meshes()[0].indices().as_chunks().0.iter();
        Vec::from_iter(triangles.map(|&[a, b, c]| (corner(a) + corner(b) + corner(c)) / 3.0))
    });
    assert_eq!(plain.len(), packed.len());
    // The fox is 150 long, and its weights are packed into 8 bits.
    assert!(plain.iter().all(|middle| packed.iter().any(|it| it.distance(*middle) < 0.2)));
}
