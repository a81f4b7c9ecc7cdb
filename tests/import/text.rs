//! Text as people save it, and telling formats apart.

use cavalcade::ErrorKind::*;

use super::support::*;

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
}

#[test]
fn encodings_and_spacing_change_nothing() {
    for clean in TEXT_SAMPLES.into_iter().chain(cfg!(feature = "fbx").then_some(FBX)) {
        let clean = &clean.replace("elbow", "左 肘").replace("upper", "плечо");
        let variants = [
            format!("\u{feff}{clean}").into_bytes(),
            utf16(clean, u16::to_le_bytes),
            utf16(&clean.replace('\n', "\r\n"), u16::to_be_bytes),
            clean.replace('\n', "\r").into_bytes(),
            clean.replace("  ", "\t").into_bytes(),
            format!("\n \n{}", clean.replace('\n', " \n\n")).into_bytes(),
            clean.trim_end().into(),
        ];
        for (index, variant) in variants.iter().enumerate() {
            assert!(try_load(variant).unwrap().warnings().is_empty());
            assert_eq!(load(variant), load(clean), "variant {index} of {clean}");
        }
    }
}

#[test]
fn keywords_may_be_in_any_case() {
    for clean in [BVH, OGRE_XML, COCOS_XML] {
        let body = clean.trim_start_matches("<?xml version=\"1.0\"?>");
        for variant in [body.to_uppercase(), body.to_lowercase()] {
            assert_eq!(pose(&load(variant), Some(0), 0.3), pose(&load(clean), Some(0), 0.3));
        }
    }
}

#[test]
fn a_code_page_keeps_names_apart_and_earns_a_warning() {
    let names = OGRE_XML.replace("elbow", "\u{e9}").replace("wrist", "\u{e8}");
    let asset = try_load(names.chars().map(|c| c as u8).collect::<Vec<_>>()).unwrap();
    assert_warns(&asset, "save it as UTF-8");
    assert_eq!(asset.armatures()[0], load(names));
}

#[test]
fn names_in_old_code_pages_are_read() {
    let western = ["épaule", "Fuß_rechts", "muñeca", "Højre", "braço", "Hüfte", "piña°", "À"];
    let others = [(encoding_rs::SHIFT_JIS, "左ひじ"), (encoding_rs::WINDOWS_1251, "Левый_локоть")];
    for (encoding, name) in
        western.map(|name| (encoding_rs::WINDOWS_1252, name)).into_iter().chain(others)
    {
        let text = BVH.replace("elbow", name);
        assert_eq!(bone_names(&load(encoding.encode(&text).0))[1], name);
    }
}

#[test]
fn messages_keep_the_letters_of_every_script() {
    for name in ["मुट्ठी", "ข้อศอก", "e\u{301}paule"] {
        let error = load(BVH).bone_index(name).unwrap_err();
        assert!(error.to_string().contains(name), "{error}");
    }
}

#[test]
#[cfg(not(feature = "fbx"))]
fn a_build_without_fbx_says_so() {
    for file in [FBX.into(), super::fbx_binary::to_binary(FBX)] {
        assert_refused(try_load(file), Unsupported, "FBX files need the `fbx` feature");
    }
}

#[test]
fn lines_are_counted_however_they_end() {
    for (sample, line) in [(BVH, 14), (OGRE_XML, 16)] {
        for ending in ["\n", "\r\n", "\r"] {
            let file = format!("\n\n{}", edit(sample, "2.5", "?")).replace('\n', ending);
            assert_eq!(try_load(file).unwrap_err().line(), Some(line));
        }
    }
}

#[test]
fn content_decides_the_format_and_not_the_name() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("Walk 1.GLB");
    std::fs::write(&path, BVH).unwrap();
    let armature = cavalcade::load(path).unwrap();
    assert_eq!((armature.name(), armature.bones()), ("Walk 1.GLB", load(BVH).bones()));
}

#[test]
fn other_files_are_refused_for_what_they_are() {
    let cases: [(&[u8], _, _); 7] = [
        (b" \n", Malformed, "empty"),
        (br#"{"widgetTree": {"name": "asset"}}"#, Unsupported, "neither glTF's"),
        (b"<mesh><submeshes/></mesh>", Unsupported, "neither OGRE's"),
        (b"\0\x10[MeshSerializer_v1.8]\n", Unsupported, "MeshSerializer"),
        (b"version https://git-lfs.github.com/spec/v1", Unsupported, "Git LFS"),
        (&utf16(BVH, u16::to_le_bytes)[2..], Unsupported, "save it as UTF-8"),
        (b"hello", Unsupported, "not a glTF, FBX, BVH, OGRE or Cocos file"),
    ];
    for (file, kind, cause) in cases {
        assert_refused(try_load(file), kind, cause);
    }
}

#[test]
fn warnings_are_plain_text_and_few() {
    let tracks: String = (0..1000).map(|i| format!("<b name=\"\u{9b}\u{202e}{i}\"/>")).collect();
    let asset = try_load(edit(COCOS_XML, "</mov>", &(tracks + "</mov>"))).unwrap();
    assert_warns(&asset, r"\u{9b}\u{202e}0");
    assert!(
        asset.warnings().len() < 50 && asset.warnings().iter().all(|it| it.to_string().is_ascii())
    );
}
