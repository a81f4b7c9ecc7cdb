//! Each folder of `src` imports only those beneath it, so there is no cycle between them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

/// From the lowest.
const LAYERS: [&str; 10] = [
    "support",
    "character",
    "playback",
    "pose",
    "crowd",
    "replay",
    "evaluate",
    "asset",
    "reference",
    "draw",
];

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The layer of each public name, which code imports from the crate's root.
fn public_names(root: &str) -> BTreeMap<&str, &str> {
    let exports = root.split("pub use ").skip(1).filter_map(|it| it.split(';').next());
    exports
        .flat_map(|path| words(path).map(move |name| (name, words(path).next().unwrap())))
        .collect()
}

fn check(path: &Path, layer: usize, public: &BTreeMap<&str, &str>) {
    if path.is_dir() {
        return fs::read_dir(path)
            .unwrap()
            .for_each(|it| check(&it.unwrap().path(), layer, public));
    }
    let text = fs::read_to_string(path).unwrap();
    // Unit tests and doc comments may name anything.
    let code = text
        .split("mod tests {")
        .next()
        .filter(|_| !path.ends_with("width_tests.rs"))
        .unwrap_or("");
    let code =
        Vec::from_iter(code.lines().filter(|line| !line.trim_start().starts_with("//"))).join(" ");
    for import in code.split("crate::").skip(1) {
        let count = if import.starts_with('{') {
            words(import.split(';').next().unwrap()).count()
        } else {
            1
        };
        for name in words(import).take(count) {
            let home = public.get(name).unwrap_or(&name);
            assert!(
                !LAYERS[layer + 1..].contains(home),
                "{} imports {name}, from {home}",
                path.display()
            );
        }
    }
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "needs files")]
fn no_layer_imports_a_higher_one() {
    let root = fs::read_to_string("src/lib.rs").unwrap();
    for (layer, name) in LAYERS.iter().enumerate() {
        check(&Path::new("src").join(name), layer, &public_names(&root));
    }
}
