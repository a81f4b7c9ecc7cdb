//! The LODs that baking makes.

use cavalcade::*;

use crate::stage::*;

fn with_lods(path: impl AsRef<std::path::Path>) -> Character {
    let armature = Loader::new().with_meshes(true).load(path).unwrap().into_armature(None).unwrap();
    armature.bake_with(&BakeOptions::new().with_lods()).unwrap()
}

fn triangles(character: &Character, lod: usize) -> usize {
    character.meshes().iter().map(|mesh| mesh.lod_indices(lod).len() / 3).sum()
}

/// The vertices that `lod` draws, part of the way through the first clip.
fn drawn(character: &Character, bones_at: usize, lod: usize) -> Vec<Vec3> {
    let mut crowd = Crowd::new();
    let it = crowd.spawn(character, Affine::IDENTITY).unwrap();
    character
        .clip_ids()
        .take(1)
        .for_each(|clip| crowd.play(it, Play::new(clip).start_at(0.3)).unwrap());
    let palette = palettes(&crowd, View::all().detail(&|_| bones_at));
    let each = character.meshes().iter().flat_map(|mesh| {
        let all = Vec::from_iter(mesh.skinned_positions(bytemuck::cast_slice(&palette)).unwrap());
        mesh.lod_indices(lod).iter().map(move |&vertex| Vec3::from(all[vertex as usize]))
    });
    each.collect()
}

/// At the largest size on screen that each LOD is used for, its bones and its outline are within so
/// many pixels of the whole figure's.
fn assert_lods_look_alike(character: &Character) {
    let corners = |points: &[Vec3]| {
        [Vec3::min, Vec3::max].map(|pick| points.iter().copied().reduce(pick).unwrap())
    };
    let [low, high] = corners(&drawn(character, 0, 0));
    for lod in 1..7 {
        let pixel = (high - low).max_element() / (512 >> lod) as f32;
        let (exact, simple) = (drawn(character, 0, lod), drawn(character, lod, lod));
        let moved = exact.iter().zip(&simple).map(|(a, b)| a.distance(*b)).fold(0.0, f32::max);
        assert!(moved < 3.0 * pixel, "LOD {lod} moves a vertex by {} pixels", moved / pixel);
        let [from, to] = corners(&exact);
        let shrunk = (from - low).max(high - to).max_element();
        // A stirrup or a finger goes once it is far thinner than a pixel, while it is still two long.
        assert!(shrunk < 3.0 * pixel, "LOD {lod} is {} pixels smaller", shrunk / pixel);
        assert!((1..=triangles(character, lod - 1)).contains(&triangles(character, lod)));
    }
}

#[test]
fn the_samples_lose_triangles_and_keep_their_look() {
    for name in ["horse", "rider"] {
        let character = with_lods(format!("data/{name}.glb"));
        assert_lods_look_alike(&character);
        assert!(triangles(&character, 6) * 2 < triangles(&character, 0), "{name}");
        assert_eq!(triangles(&character, 99), triangles(&character, 6));
    }
}

#[test]
fn a_lance_that_is_thinner_than_a_pixel_keeps_its_length() {
    assert_lods_look_alike(&with_lods("data/lance.glb"));
}

#[test]
fn the_thin_cross_on_a_shield_keeps_its_area() {
    let knight = with_lods("data/rider.glb");
    let (mesh, is_gold) =
        (&knight.meshes()[0], |[r, g, b, _]: [f32; 4]| r > 0.5 && g > 0.3 && b < 0.1);
    let gold_area = |lod| -> f32 {
        let triangles =
            mesh.lod_indices(lod).as_chunks::<3>().0.iter().map(|it| it.map(|at| at as usize));
        let gold = triangles.filter(|it| is_gold(mesh.colors().unwrap()[it[0]]));
        let corners = gold.map(|it| it.map(|at| Vec3::from(mesh.positions()[at])));
        corners.map(|[a, b, c]| (b - a).cross(c - a).length() / 2.0).sum()
    };
    assert!(gold_area(0) > 0.1 && gold_area(5) > 0.6 * gold_area(0), "{}", gold_area(5));
}

#[test]
fn fingers_stop_moving_at_a_distance_and_legs_never_do() {
    let (knight, mut crowd) = (with_lods("data/rider.glb"), Crowd::new());
    let it = crowd.spawn(&knight, Affine::IDENTITY).unwrap();
    let shows_at = |crowd: &Crowd, bone: &str, lod: usize| {
        let (mut bent, bone) = (crowd.clone(), knight.bone(bone).unwrap());
        bent.set_override(it, bone, Override::rotation(turn(Vec3::X, 70.0))).unwrap();
        let level = |_| lod;
        palettes(&bent, View::all().detail(&level)) != palettes(crowd, View::all().detail(&level))
    };
    assert!(shows_at(&crowd, "Fingers.L", 1) && !shows_at(&crowd, "Fingers.L", 6));
    assert!(shows_at(&crowd, "Thigh.L", 6));
}

#[test]
fn with_no_meshes_a_bone_of_no_length_still_turns() {
    let mast = Bone::new("mast").with_parent(0).with_rest(at(0.0, 2.0, 0.0));
    let spin = Clip::new("spin", 1.0).with_rotation(2, linear(&[0.0], [turn(Vec3::Z, 80.0)]));
    let mill = armature([Bone::new("base"), mast, Bone::new("rotor").with_parent(1)], [spin]);
    let (mill, mut crowd) =
        (mill.bake_with(&BakeOptions::new().with_lods()).unwrap(), Crowd::new());
    let it = crowd.spawn(&mill, Affine::IDENTITY).unwrap();
    crowd.play(it, Play::new(mill.clip("spin").unwrap())).unwrap();
    assert_eq!(palettes(&crowd, View::all().detail(&|_| 5)), palettes(&crowd, View::all()));
}

#[test]
fn a_mesh_that_a_clip_enlarges_keeps_the_triangles_of_its_large_size() {
    let asset = Loader::new().with_meshes(true).load("data/horse.glb").unwrap();
    let (mut horse, options) = (asset.into_armature(None).unwrap(), BakeOptions::new().with_lods());
    let usual = triangles(&horse.bake_with(&options).unwrap(), 5);
    let head = horse.bone_index("Head").unwrap();
    horse.add_clip(Clip::new("swell", 1.0).with_scale(head, linear(&[0.0], [[8.0; 3]]))).unwrap();
    assert!(triangles(&horse.bake_with(&options).unwrap(), 5) > usual);
}

#[test]
fn lods_are_saved_with_their_character() {
    let horse = with_lods("data/horse.glb");
    let loaded = Character::from_bytes(&horse.to_bytes()).unwrap();
    assert_eq!(loaded.detail_levels(), 7);
    for lod in 0..7 {
        assert!(drawn(&loaded, lod, lod) == drawn(&horse, lod, lod));
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs the corpus")]
fn real_characters_keep_their_look_and_are_a_few_hundred_triangles_far_away() {
    let corpus = std::path::PathBuf::from(std::env::var_os("CAVALCADE_CORPUS").unwrap());
    for file in ["gltf/Fox.glb", "gltf/CesiumMan.gltf", "gltf/AnimationLibrary_Godot_Standard.gltf"]
    {
        let character = with_lods(corpus.join(file));
        assert_lods_look_alike(&character);
        assert!(triangles(&character, 6) < 600, "{file}: {}", triangles(&character, 6));
    }
}
