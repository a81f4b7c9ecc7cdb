//! A character to bytes and back. Loading checks that no index can be out of bounds.

mod clips;
mod floats;
mod meshes;
mod skeleton;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Baked, BoundsPadding, Character};
use crate::support::error::{ensure, error};
use crate::support::wire::character::{self as record, Extension};
use crate::support::wire::{self, MAX_NESTING, Reader, check_index};
use crate::{Affine, Result};

/// The most bones and joints that may be spawned with a loaded character, besides its own.
const MAX_NESTED: usize = 1 << 20;

/// Each LOD takes memory for each bone and joint. LODs times bones and joints may be as many as the
/// file has bytes, or this many if that is more.
const MIN_LOD_BUDGET: usize = 1 << 16;

impl Character {
    /// Serialises the character, with its meshes and nested characters, in a format that every
    /// later release will read.
    ///
    /// ```
    /// use cavalcade::Character;
    ///
    /// let horse = cavalcade::load("data/horse.glb")?.bake()?;
    /// let loaded = Character::from_bytes(&horse.to_bytes())?;
    /// assert_eq!(loaded, horse);
    /// assert_eq!(loaded.clip_name(horse.clip("Gallop")?)?, "Gallop");
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    pub fn to_bytes(&self) -> Vec<u8> {
        let all = self.innermost_first(&mut BTreeSet::new());
        wire::CHARACTER.seal(|file| {
            wire::put(&all.len(), file);
            all.iter().for_each(|it| wire::put(&it.0.to_record(it.detail_levels()), file));
        })
    }

    /// Whether `bytes` start as a baked character does, and so are for
    /// [`from_bytes`](Self::from_bytes). Only the first eight bytes are read.
    pub fn is_baked(bytes: &[u8]) -> bool {
        wire::CHARACTER.is_on(bytes)
    }

    /// Loads a character that [`to_bytes`](Self::to_bytes) or `cavalcade bake` saved. Its poses
    /// have the same bits as the original's, and loading needs no importer.
    ///
    /// # Errors
    /// `Malformed` if the bytes are not a baked character, or are truncated or damaged.
    /// `Unsupported` if they are of a newer version. `LimitExceeded` if nested characters are over
    /// 512 deep or have over 2²⁰ bones and joints, or if the number of LODs times the number of
    /// bones and joints is more than both 65,536 and the file's size in bytes.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        wire::CHARACTER.open(bytes, |reader| {
            let lod_budget = reader.bytes_left().max(MIN_LOD_BUDGET);
            let mut loaded = LoadedCharacters { members: BTreeMap::new(), lod_budget };
            let mut last = None;
            for _ in 0..reader.take::<usize>()? {
                last = Some(loaded.read(reader)?);
            }
            last.ok_or_else(|| error!(Malformed, "it is empty"))
        })
    }

    /// This character and its nested ones, except those in `known`. Adds their fingerprints to it.
    pub(crate) fn innermost_first(&self, known: &mut BTreeSet<u64>) -> Vec<&Self> {
        if !known.insert(self.0.fingerprint) {
            return Vec::new();
        }
        let nested = self.0.nested.iter().flat_map(|(_, nested)| nested.innermost_first(known));
        nested.chain([self]).collect()
    }
}

/// The characters of a file, as far as it has been read.
struct LoadedCharacters {
    members: BTreeMap<u64, Member>,
    lod_budget: usize,
}

struct Member {
    character: Character,
    depth: usize,
    /// Its bones and joints, and those of all that are spawned with it.
    size: usize,
}

impl LoadedCharacters {
    fn read(&mut self, reader: &mut Reader<'_>) -> Result<Character> {
        let start = reader.rest;
        let record: record::Character<'_> = reader.take()?;
        let mut fingerprint = reader.checksum_since(start);
        let extensions: Vec<Extension<'_>> =
            if reader.version > 1 { reader.take()? } else { Vec::new() };
        if !extensions.is_empty() {
            fingerprint = reader.checksum_since(start);
        }
        let (name, levels) = (record.name, record.detail_levels);
        ensure!(levels > 0, Malformed, "{name} has no level of detail");
        let own_size = record.bones.len() + record.joints.len();
        let lod_cost = levels.saturating_mul(own_size);
        ensure!(
            lod_cost <= self.lod_budget,
            LimitExceeded,
            "{name} has {levels} levels of detail, which is too many for a file of its size"
        );
        self.lod_budget -= lod_cost;

        let (mut nested, mut depth, mut size) = (Vec::new(), 0, 0_usize);
        for &(bone, fingerprint) in &record.nested {
            check_index("bone", bone as usize, record.bones.len())?;
            let inner = self.members.get(&u64::from_le_bytes(fingerprint));
            let inner = inner.ok_or_else(|| error!(Malformed, "it lacks what {name} nests"))?;
            nested.push((bone, inner.character.clone()));
            depth = depth.max(inner.depth + 1);
            size = size.saturating_add(inner.size);
        }
        ensure!(
            depth <= MAX_NESTING && size <= MAX_NESTED,
            LimitExceeded,
            "{name} nests {size} bones and joints, {depth} deep; the limits are {MAX_NESTED} and \
             {MAX_NESTING}"
        );

        let baked = Baked::from_record(record, extensions, fingerprint, nested)
            .map_err(|e| e.about(name))?;
        // Otherwise saving it again would make it another character.
        let is_canonical = baked.find_fingerprint(levels) == fingerprint;
        ensure!(is_canonical, Malformed, "{name} is not written as Cavalcade would write it");
        let size = size + own_size;
        let character = baked.into_character(levels);
        self.members.insert(fingerprint, Member { character: character.clone(), depth, size });
        Ok(character)
    }
}

impl Baked {
    pub fn find_fingerprint(&self, detail_levels: usize) -> u64 {
        match self.to_record(detail_levels) {
            (record, extensions) if extensions.is_empty() => wire::checksum(&record),
            extended => wire::checksum(&extended),
        }
    }

    fn to_record(&self, detail_levels: usize) -> (record::Character<'_>, Vec<Extension<'_>>) {
        let name_of = |(bone, it): &(u32, Character)| (*bone, it.0.fingerprint.to_le_bytes());
        let mut record = record::Character {
            name: &self.name,
            bones: skeleton::bones_to_records(self),
            detail_levels,
            columns: skeleton::columns(&self.channels),
            clips: self.clips.iter().map(|clip| clips::to_record(self, clip)).collect(),
            marker_names: self.marker_names.iter().map(String::as_str).collect(),
            joints: self.joints.iter().map(|&(bone, matrix)| (bone, matrix.into())).collect(),
            skins: self.skins.iter().map(|skin| (skin.start, skin.end)).collect(),
            images: Vec::new(),
            surfaces: Vec::new(),
            meshes: Vec::new(),
            bounds: skeleton::bounds_to_record(self),
            body_info: skeleton::body_info_to_record(&self.body_info),
            nested: self.nested.iter().map(name_of).collect(),
        };
        let mut extensions = meshes::to_records(&self.meshes, &mut record);
        extensions.extend(clips::made_clips(&self.clips));
        extensions.extend(skeleton::capsules_to_record(&self.given_capsules));
        extensions.extend(floats::to_records(self));
        (record, extensions)
    }

    fn from_record(
        mut record: record::Character<'_>,
        extensions: Vec<Extension<'_>>,
        fingerprint: u64,
        nested: Vec<(u32, Character)>,
    ) -> Result<Self> {
        let (bones, parents_first) = skeleton::bones_from_records(&record.bones)?;
        let channels = skeleton::channels(&record, &parents_first)?;
        let (mut clips, frames, markers) = clips::from_records(&record, &channels)?;
        clips::link_made_clips(&mut clips, &extensions)?;
        let floats = floats::from_records(&extensions, &mut clips)?;

        let joints = record.joints.iter().map(|&(bone, matrix)| {
            ensure!(Affine::from(matrix).is_finite(), Malformed, "a joint is not finite");
            Ok((check_index("bone", bone, bones.len())?, matrix.into()))
        });
        let joints: Vec<_> = joints.collect::<Result<_>>()?;
        let is_in_palette = |&(start, end): &(usize, usize)| start <= end && end <= joints.len();
        ensure!(record.skins.iter().all(is_in_palette), Malformed, "a skin is outside the palette");

        Ok(Self {
            fingerprint,
            name: record.name.into(),
            last_lod: skeleton::last_lods(&record)?,
            extent: skeleton::extent(&record, &bones)?,
            body_info: skeleton::body_info_from_record(&record.body_info, bones.len())?,
            up: super::BakedClip::motion_up(&clips),
            marker_names: record.marker_names.iter().map(|&name| name.into()).collect(),
            skins: record.skins.iter().map(|&(start, end)| start..end).collect(),
            mesh_margin: record.bounds.mesh_margin,
            given_capsules: skeleton::capsules_from_records(&extensions, bones.len())?,
            hit_shapes: Default::default(),
            meshes: meshes::from_records(&mut record, extensions, &floats)?,
            max_padding: BoundsPadding::NONE,
            size: Default::default(),
            palette_range: [0.0; 2],
            unit_scales: Vec::new(),
            source_files: Arc::new([]),
            lods: Arc::new([]),
            bones,
            parents_first,
            channels,
            frames,
            floats,
            clips,
            markers,
            joints,
            nested,
        })
    }
}
