//! `bake` and `render` write in one way, and harm no file.

use std::fs;

use crate::*;

fn write(verb: &str, path: &Path) -> bool {
    run(&[verb, HORSE, "--output", path.to_str().unwrap()]).status.success()
}

#[test]
fn no_output_replaces_a_file_that_an_input_names() {
    let mut horse: Value = serde_json::from_slice(&fs::read(HORSE).unwrap()).unwrap();
    horse["images"] = serde_json::json!([{"uri": "Coat.png"}, {"uri": "normals.tex"}]);
    with_scene("named.gltf", horse.to_string(), |named| {
        let plain = named.replace("named", "horse");
        for (verb, side_file) in [("render", "coat.png"), ("bake", "normals.tex")] {
            let path = named.replace("named.gltf", side_file);
            fs::write(&path, "the artist's").unwrap();
            for input in [&[named][..], &[named, "--bones"], &[&plain, "--clips-from", named]] {
                assert_fails(&[&[verb, "--output", &path], input].concat(), 1, "an input names");
            }
            assert_eq!(fs::read(path).unwrap(), b"the artist's");
        }
    });
}

#[test]
fn a_baked_file_does_not_pose_as_another_format() {
    with_scene("man.GLB", "the artist's", |path| {
        assert_fails(&["bake", HORSE, "--output", path], 1, "no .glb file");
        assert_eq!(fs::read(path).unwrap(), b"the artist's");
    });
}

#[test]
#[cfg(unix)]
fn a_read_only_file_is_refused_a_mode_is_kept_and_a_link_is_written_through() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    for (verb, extension) in [("bake", "baked"), ("render", "png")] {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name).with_extension(extension);
        for (name, mode) in [("locked", 0o444), ("private", 0o600)] {
            fs::write(path(name), "old").unwrap();
            fs::set_permissions(path(name), fs::Permissions::from_mode(mode)).unwrap();
        }
        assert!(!write(verb, &path("locked")));
        assert_eq!(fs::read(path("locked")).unwrap(), b"old");

        for (link, target) in [("link", "private"), ("dangling", "new")] {
            symlink(format!("{target}.{extension}"), path(link)).unwrap();
            assert!(write(verb, &path(link)) && path(link).is_symlink());
            assert!(fs::read(path(target)).unwrap().len() > 100);
        }
        assert_eq!(path("private").metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 5);
    }
}
