//! Bad input gets an error that names the cause, and leaves no file.

use std::fs;

use serde_json::{Value, json};

use super::studio::{DATA, Studio};

fn assert_refused(studio: &Studio, input: Option<&str>, flags: &str, cause: &str) {
    let before = studio.files();
    let (code, message) = studio.run(input, flags);
    assert!(code == Some(1) && message.contains(cause), "{flags}: {code:?}, {message}");
    assert_eq!(studio.files(), before);
}

#[test]
fn an_output_that_cannot_be_written_is_refused() {
    let studio = Studio::new();
    fs::create_dir(studio.path("folder.png")).unwrap();
    studio.write("file", "");
    for (output, cause) in [
        ("missing/out.png", "cannot write missing/out.png: "),
        ("file/out.gif", "cannot write file/out.gif: "),
        ("folder.png", "it is a folder"),
        ("out.jpg", "must end in .png or .gif"),
    ] {
        assert_refused(&studio, None, &format!("-o {output}"), cause);
    }
}

#[test]
fn absurd_numbers_are_refused() {
    let studio = Studio::new();
    for (flags, cause) in [
        ("--size 100000x100000", "each side must be from 1 to 4096"),
        ("--size 0x10", "each side must be from 1 to 4096"),
        ("--count 0", "--count must be at least 1"),
        ("--count 4000000000", "cannot draw 4000000000 figures"),
        ("--seconds 1e9", "--seconds must be"),
        ("--seconds -1", "--seconds must be"),
        ("--seconds NaN", "--seconds must be"),
        ("--time inf", "--time must be"),
        ("--zoom 0", "--zoom must be"),
        ("--azimuth NaN", "--azimuth must be"),
        ("--elevation 91", "--elevation must be"),
        ("--size 4096x4096 --seconds 100", "2500 frames of this size"),
    ] {
        assert_refused(&studio, None, &format!("-o out.gif {flags}"), cause);
    }
}

#[test]
fn a_crowd_with_too_many_bones_is_refused() {
    let studio = Studio::new();
    let document = json!({"asset": {"version": "2.0"}, "nodes": vec![json!({}); 4000]});
    studio.write("swarm.gltf", document.to_string());
    assert_refused(&studio, Some("swarm.gltf"), "-o out.png --count 3000", "draw 12000000 bones");
}

#[test]
fn a_failure_leaves_an_earlier_picture_as_it_was() {
    let studio = Studio::new();
    studio.write("out.png", "earlier");
    studio.write("empty.toml", "");
    let horse_at =
        |x| format!("[[figure]]\nfile = '{DATA}/horse.glb'\ntranslation = [{x}, 0, 0]\n");
    studio.write("far.toml", horse_at("3e38") + &horse_at("-3e38"));
    assert_refused(&studio, Some("empty.toml"), "-o out.png", "the scene has no figures");
    assert_refused(&studio, Some("far.toml"), "-o out.png", "too large to draw");
    assert_refused(&studio, None, "-o out.png --clip Galop", "did you mean \"Gallop\"");
    assert_eq!(fs::read(studio.path("out.png")).unwrap(), b"earlier");
}

#[test]
fn a_damaged_mesh_is_refused_but_its_bones_can_be_drawn() {
    let studio = Studio::new();
    for (place, value, cause) in [
        ("/nodes/0/mesh", json!(9), "there is no mesh 9"),
        ("/meshes/0/primitives/0/attributes/POSITION", json!(9), "there is no accessor 9"),
        ("/meshes/0/primitives/0/material", json!(9), "there is no material 9"),
        ("/bufferViews/4/byteOffset", json!(0), "a triangle uses vertex 191 of 4"),
        ("/accessors/0/count", json!(5), "5 elements from byte 0 overrun a view"),
        ("/accessors/0/count", json!(1_u64 << 40), "needs more than 2147483648 bytes"),
        ("/accessors/0/type", json!("VEC2"), "2 components, but need 3"),
        ("/accessors/1/count", json!(3), "TEXCOORD_0 has 3 values for 4 vertices"),
        ("/bufferViews/3/byteOffset", json!(3), "a vertex uses joint 191 of 1"),
        ("/bufferViews/0/byteOffset", json!(u64::MAX), "buffer 0 is truncated"),
        ("/buffers/0/uri", json!("gone.bin"), "\"gone.bin\": cannot read it"),
    ] {
        let mut document = skinned_squares(&studio);
        *document.pointer_mut(place).unwrap() = value;
        studio.write("bad.gltf", document.to_string());
        assert_refused(&studio, Some("bad.gltf"), "-o bad.png", cause);
        studio.still("bad.gltf", "--bones");
    }
}

#[test]
fn a_buffer_outside_the_folder_is_read_only_when_allowed() {
    let studio = Studio::new();
    let mut document = studio.squares();
    document["buffers"][0]["uri"] = json!("../shapes.bin");
    fs::create_dir(studio.path("inner")).unwrap();
    studio.write("inner/shapes.gltf", document.to_string());
    assert_refused(&studio, Some("inner/shapes.gltf"), "-o out.png", "outside the asset's folder");
    studio.still("inner/shapes.gltf", "--outside-files");
}

#[test]
fn no_wrong_number_in_a_document_causes_a_panic() {
    let studio = Studio::new();
    let text = skinned_squares(&studio).to_string();
    let mut outcomes = [0; 2];
    let starts = text.match_indices([':', '[', ',']).map(|(at, _)| at + 1);
    for start in starts.filter(|&at| text.as_bytes()[at].is_ascii_digit()) {
        let rest = text[start..].trim_start_matches(|c: char| c.is_ascii_digit());
        for wrong in [0, 3, u64::from(u32::MAX), u64::MAX] {
            studio.write("odd.gltf", format!("{}{wrong}{rest}", &text[..start]));
            match studio.run(Some("odd.gltf"), "-o odd.png --size 8x8 --no-ground") {
                (Some(code @ (0 | 1)), _) => outcomes[code as usize] += 1,
                (code, message) => panic!("{wrong} before {rest}: {code:?}, {message}"),
            }
        }
    }
    assert!(outcomes.iter().all(|&count| count > 20), "{outcomes:?}");
}

fn skinned_squares(studio: &Studio) -> Value {
    let mut document = studio.squares();
    document["skins"] = json!([{"joints": [1]}]);
    document["nodes"][0]["skin"] = json!(0);
    document
}
