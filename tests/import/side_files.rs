use std::fs;
use std::path::PathBuf;

use cavalcade::ErrorKind::*;
use cavalcade::{Asset, Loader, Result};
use tempfile::TempDir;

use super::support::*;
use super::write::{Gltf, Ogre, PNG};

/// A folder `asset`, with the same buffer inside it and beside it.
struct Folders(TempDir);

impl Folders {
    fn new() -> Self {
        let folders = Self(tempfile::tempdir().unwrap());
        fs::create_dir_all(folders.path("asset/keys")).unwrap();
        for buffer in ["asset/keys/my keys.bin", "outside.bin"] {
            fs::write(folders.path(buffer), Gltf::sliding().binary).unwrap();
        }
        folders
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn load(&self, loader: &Loader, file: impl AsRef<[u8]>) -> Result<Asset> {
        fs::write(self.path("asset/file"), file).unwrap();
        loader.load(self.path("asset/file"))
    }

    #[track_caller]
    fn assert_needs_leave(&self, uri: &str) {
        let file = Gltf::sliding().with_uri(uri);
        assert_refused(self.load(&Loader::new(), &file), Forbidden, "with_outside_files");
        let asset = self.load(&Loader::new().with_outside_files(true), &file).unwrap();
        assert_at(&asset.armatures()[0], "bone", 1.0, [2.0, 4.0, 6.0]);
    }
}

#[test]
fn files_in_the_assets_folder_are_read() {
    for uri in ["keys/my%20keys.bin", "./keys/../keys/my keys.bin", "keys\\my keys.bin"] {
        let asset = Folders::new().load(&Loader::new(), Gltf::sliding().with_uri(uri)).unwrap();
        assert_at(&asset.armatures()[0], "bone", 1.0, [2.0, 4.0, 6.0]);
    }
}

#[test]
fn files_outside_it_are_read_only_by_leave() {
    let folders = Folders::new();
    let absolute = folders.path("outside.bin");
    for uri in [
        "../outside.bin",
        "%2e%2e%2foutside.bin",
        "keys\\..\\..\\outside.bin",
        absolute.to_str().unwrap(),
    ] {
        folders.assert_needs_leave(uri);
    }
    let linked = Ogre::new().arm().link("../outside.bin", 1.0);
    assert_refused(folders.load(&Loader::new(), linked), Forbidden, "outside the asset's folder");
}

#[test]
#[cfg(unix)]
fn a_symbolic_link_is_no_way_out() {
    let folders = Folders::new();
    std::os::unix::fs::symlink(folders.path("outside.bin"), folders.path("asset/link")).unwrap();
    folders.assert_needs_leave("link");
}

#[test]
fn a_url_is_never_fetched() {
    let folders = Folders::new();
    let file =
        Gltf::sliding().with_uri(&format!("file://{}", folders.path("outside.bin").display()));
    for allow in [false, true] {
        let loader = Loader::new().with_outside_files(allow);
        assert_refused(folders.load(&loader, &file), Forbidden, "URLs are not fetched");
    }
}

#[test]
fn a_resolver_is_asked_once_and_only_for_what_is_permitted() {
    let asked_for = |uri, allow| {
        let (file, mut asked) = (Gltf::sliding(), Vec::new());
        let loader = Loader::new().with_outside_files(allow);
        let result = loader.load_bytes("a.gltf", file.with_uri(uri).as_bytes(), |name| {
            asked.push(name.to_owned());
            Ok(file.binary.clone())
        });
        (asked, result.err().map(|error| error.kind()))
    };
    assert_eq!(asked_for("keys\\a%20b.bin", false), (vec!["keys/a b.bin".into()], None));
    for uri in ["../a.bin", "/a.bin", "C:/a.bin", "pack://a.bin"] {
        assert_eq!(asked_for(uri, false), (vec![], Some(Forbidden)));
        assert_eq!(asked_for(uri, true), (vec![uri.into()], None));
    }
}

#[test]
fn bones_need_no_image_but_a_missing_buffer_is_an_error() {
    let (folders, mut file) = (Folders::new(), Gltf::sliding());
    file.json["images"] = serde_json::json!([{"uri": "coat.png"}, {"uri": "keys/my keys.bin"}]);
    let asset = folders.load(&Loader::new(), file.with_uri("keys/my keys.bin")).unwrap();
    assert_eq!(asset.warnings(), []);
    assert_refused(folders.load(&Loader::new(), file.with_uri("absent.bin")), Io, "absent.bin");
    assert_refused(folders.load(&Loader::new(), file.with_uri("keys")), Io, "not a regular file");
    assert_refused(Loader::new().load(folders.path("absent.glb")), Io, "absent.glb: cannot read");
}

/// The last byte of the texture that a model finds for `uri`, among images that end in their numbers.
/// A warning takes its place.
fn found(uri: &str, images: &[&str]) -> std::result::Result<u8, String> {
    let (folders, mut file) = (Folders::new(), Gltf::dressed());
    for (number, image) in images.iter().enumerate() {
        let path = folders.path("asset").join(image);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, [PNG, &[number as u8]].concat()).unwrap();
    }
    file.json["images"][0] = serde_json::json!({"uri": uri});
    let asset = folders.load(&Loader::new().with_meshes(true), file.glb()).unwrap();
    let texture = asset.armatures()[0].meshes()[0].texture();
    asset
        .warnings()
        .first()
        .map_or_else(|| Ok(*texture.unwrap().bytes().last().unwrap()), |it| Err(it.to_string()))
}

#[test]
fn a_texture_is_found_below_the_model_and_in_any_letter_case() {
    assert_eq!(found("Skin.PNG", &["skin.png"]), Ok(0));
    assert_eq!(found("X:\\art\\Maps\\skin.png", &["old/skin.png", "man/maps/SKIN.png"]), Ok(1));
    assert_eq!(found("../maps/skin.png", &["a/skin.png", "skin.png"]), Ok(1));
    assert_eq!(found("a/skin.png", &["skin.png", "a/skin.png"]), Ok(1));
    let unclear = found("skin.png", &["a/skin.png", "b/skin.png"]).unwrap_err();
    assert!(unclear.contains(r#"could be "a/skin.png" or "b/skin.png""#), "{unclear}");
    assert!(
        found("../skin.png", &["../skin.png", "orc/skin.png"]).unwrap_err().contains("outside")
    );
    assert!(found("X:/art/skin.png", &[]).unwrap_err().ends_with("or below the asset's folder"));
    assert_eq!(found("skin.png", &["Textures/skin.png"]), Ok(0));
    assert!(
        found("skin.png", &["letters/skin.png"])
            .unwrap_err()
            .contains(r#""letters/skin.png" is taken"#)
    );
}

#[test]
fn a_buffer_is_found_in_another_letter_case_but_in_no_other_folder() {
    let load = |uri| Folders::new().load(&Loader::new(), Gltf::sliding().with_uri(uri));
    assert_at(&load("KEYS/My Keys.bin").unwrap().armatures()[0], "bone", 1.0, [2.0, 4.0, 6.0]);
    assert_refused(load("my keys.bin"), Io, "cannot read");
}

#[test]
fn load_gives_the_armature_its_warnings_and_its_files() {
    let (folders, mut file) = (Folders::new(), Gltf::sliding());
    file.json["animations"][0]["channels"][0]["target"]["path"] = "glow".into();
    file.json["images"] = serde_json::json!([{"uri": "normals.png"}]);
    fs::write(folders.path("asset/file"), file.with_uri("keys/my keys.bin")).unwrap();
    let armature = cavalcade::load(folders.path("asset/file")).unwrap();
    assert_eq!(armature.warnings()[0].kind(), cavalcade::WarningKind::Unsupported);
    let files =
        ["asset/file", "asset/keys/my keys.bin", "asset/normals.png"].map(|it| folders.path(it));
    assert_eq!(armature.bake().unwrap().source_files(), files);
}
