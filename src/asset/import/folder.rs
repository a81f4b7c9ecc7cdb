//! Finding a file in or below an asset's folder, where the asset's own path to it is wrong.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::PathBuf;

use walkdir::{DirEntry, WalkDir};

/// An asset may lie in a home folder, all of which is not worth listing for one image.
const MAX_DEPTH: usize = 4;
const MAX_ENTRIES: usize = 20_000;

pub(super) struct Folder {
    pub path: PathBuf,
    /// Relative paths with forward slashes, by their file names in lower case.
    listing: OnceCell<BTreeMap<String, Vec<String>>>,
}

impl Folder {
    pub fn new(path: PathBuf) -> Self {
        Self { path, listing: OnceCell::new() }
    }

    /// The files whose paths differ from `path` only in letter case.
    pub fn in_any_case(&self, path: &str) -> Vec<String> {
        let wanted = path.trim_start_matches("./").to_lowercase();
        self.namesakes(path).iter().filter(|it| it.to_lowercase() == wanted).cloned().collect()
    }

    /// Of the files with the same name as `path`, those that share most of its last folders. One
    /// beside the asset breaks a tie, and then one in the same letter case.
    pub fn closest_to(&self, path: &str) -> Vec<String> {
        let likeness = |other: &String| {
            let parts = other.rsplit('/').zip(path.rsplit('/'));
            let shared = parts.take_while(|(a, b)| a.to_lowercase() == b.to_lowercase()).count();
            (shared, !other.contains('/'), file_name(other) == file_name(path))
        };
        let best = self.namesakes(path).iter().map(likeness).max();
        self.namesakes(path).iter().filter(|it| Some(likeness(it)) == best).cloned().collect()
    }

    fn namesakes(&self, path: &str) -> &[String] {
        let listing = self.listing.get_or_init(|| self.list());
        listing.get(&file_name(path).to_lowercase()).map_or(&[], Vec::as_slice)
    }

    fn list(&self) -> BTreeMap<String, Vec<String>> {
        let is_shown = |entry: &DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
        let files_first = |it: &DirEntry| (it.file_type().is_dir(), it.file_name().to_owned());
        let walk = WalkDir::new(&self.path).min_depth(1).max_depth(MAX_DEPTH);
        let entries = walk.sort_by_key(files_first).into_iter().filter_entry(is_shown).flatten();
        let mut listing = BTreeMap::<_, Vec<_>>::new();
        for entry in entries.take(MAX_ENTRIES).filter(|entry| !entry.file_type().is_dir()) {
            if let Some(path) =
                entry.path().strip_prefix(&self.path).ok().and_then(|it| it.to_str())
            {
                let path = path.replace(std::path::MAIN_SEPARATOR, "/");
                listing.entry(file_name(&path).to_lowercase()).or_default().push(path);
            }
        }
        listing
    }
}

/// Whether an image that an asset calls `named` belongs at `found`: beside the asset, in a folder
/// that `named` has too, or in one that is called as folders of textures are.
pub(super) fn is_likely_place(found: &str, named: &str) -> bool {
    const WORDS: [&str; 6] = ["tex", "map", "image", "img", "material", ".fbm"];
    let (found, named) = (found.to_lowercase(), named.to_lowercase());
    found.rsplit('/').nth(1).is_none_or(|folder| {
        named.split(['/', '\\']).any(|it| it == folder)
            || WORDS.iter().any(|it| folder.contains(it))
    })
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}
