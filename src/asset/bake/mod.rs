//! An [`Armature`] to a [`Character`]: frames that the kernel can stream, within a stated error.

mod budget;
mod channels;
mod extent;
mod frames;
mod hub;
mod metric;
mod palette;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use budget::Budget;
use metric::Metric;
use palette::Palette;

use crate::asset::work::Cost;
use crate::character::{Baked, BakedClip, Channels, Extent, Marker};
use crate::support::error::ensure;
use crate::support::store::Memo;
use crate::{Armature, Character, Clip, Result};

const DEFAULT_TOLERANCE: f64 = 1e-4;

/// The memory that it takes to pose one matrix of the palette in every lane.
const JOINT: Cost = Cost(10_000);

/// Settings for [`Armature::bake_with`].
///
/// ```
/// use cavalcade::BakeOptions;
///
/// let options = BakeOptions::new()
///     .with_tolerance(1e-3)
///     .with_detail_level(["Fingers.L", "Fingers.R"])
///     .with_detail_level(["Head", "Foot.L", "Foot.R"]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct BakeOptions {
    tolerance: f64,
    memory_budget: usize,
    dropped: Vec<Vec<String>>,
}

impl Default for BakeOptions {
    fn default() -> Self {
        Self { tolerance: DEFAULT_TOLERANCE, memory_budget: i32::MAX as usize, dropped: Vec::new() }
    }
}

impl BakeOptions {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets how far a baked pose may stray from the source curves, as a fraction of the figure's
    /// size, from 1e-6 to 1. The default is 1e-4: 0.2 mm on a person.
    ///
    /// The size is the diagonal of the box round the rest pose's bones. The error is measured in
    /// model space, at each bone's origin and a tenth of the size along each of its axes. A large
    /// character's rotations are stored in 16 bits if they then meet it; a tighter one keeps `f32`.
    #[must_use]
    pub fn with_tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Sets the most bytes that the baked frames may take. The default is 2 GiB.
    ///
    /// Frames that are added to meet the tolerance may outnumber a clip's own only as far as a
    /// thirty-second of this allows, so a wild curve is refused quickly.
    #[must_use]
    pub fn with_memory_budget(self, bytes: usize) -> Self {
        Self { memory_budget: bytes, ..self }
    }

    /// Adds a level of detail that drops these bones and all below them, as well as whatever the
    /// level before it drops. Level 0 is the whole armature.
    ///
    /// A dropped bone follows its parent in its rest pose, so one skin serves every level. A bone
    /// that carries a rider is never dropped. A gaze, a limb or a set of legs that loses a bone is
    /// left out.
    #[must_use]
    pub fn with_detail_level(mut self, bones: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.dropped.push(bones.into_iter().map(Into::into).collect());
        self
    }
}

impl Armature {
    /// Bakes with the default [`BakeOptions`].
    ///
    /// # Errors
    /// As for [`bake_with`](Self::bake_with).
    pub fn bake(&self) -> Result<Character> {
        self.bake_with(&BakeOptions::default())
    }

    /// Turns the armature into a [`Character`], which crowds can spawn.
    ///
    /// # Errors
    /// If the frames need more than the memory budget, or more work than the loader's limits have
    /// left; if a pose could overflow `f32`; if the tolerance is out of range; or if a level of
    /// detail names an unknown bone.
    pub fn bake_with(&self, options: &BakeOptions) -> Result<Character> {
        let BakeOptions { tolerance, memory_budget, ref dropped } = *options;
        ensure!(
            (1e-6..=1.0).contains(&tolerance),
            InvalidArgument,
            "the bake tolerance is {tolerance}; it must be from 1e-6 to 1"
        );
        // The frames that a tighter tolerance adds are the program's wish, not the file's.
        let work = self.work.times((DEFAULT_TOLERANCE / tolerance).sqrt().max(1.0));
        let budget = Budget::new(memory_budget, work);
        Baker { tolerance, budget, nested: BTreeMap::new() }.bake(self, dropped)
    }
}

/// What an armature's bake shares with those of the armatures nested in it.
struct Baker {
    tolerance: f64,
    budget: Budget,
    nested: BTreeMap<*const Armature, Character>,
}

impl Baker {
    fn bake(&mut self, armature: &Armature, dropped: &[Vec<String>]) -> Result<Character> {
        let nested = armature
            .nested()
            .iter()
            .map(|nested| Ok((nested.bone as u32, self.bake_nested(&nested.armature)?)));
        let nested: Vec<_> = nested.collect::<Result<_>>()?;
        let extent = Extent::of(armature, &nested)?;
        let last_lod = last_lods(armature, dropped)?;
        let metric = Metric::new(armature, &extent, self.tolerance);
        let palette = Palette::new(armature, self.tolerance);
        let spent = self.budget.work.spend(palette.joints.len(), JOINT);
        spent.map_err(|e| e.about(format_args!("the palette of {}", armature.name())))?;
        let mut channels = Channels::choose(armature, &extent, &metric, &palette, &last_lod);

        let rest = Clip::new("rest", 0.0);
        let sources = Vec::from_iter(armature.clips().iter().chain([&rest]));
        let (frames, timelines) =
            frames::bake(armature, &sources, &mut channels, &metric, &mut self.budget)?;
        let (body_info, foot_contacts) = armature.body_info()?;
        let mut foot_contacts = foot_contacts.into_iter();
        let mut markers = Markers::default();
        let clips = sources.iter().zip(timelines).map(|(clip, timeline)| {
            let (padding, limb_padding) = extent.padding(armature, clip)?;
            Ok(BakedClip {
                timeline,
                name: clip.name.clone(),
                duration: clip.duration,
                additive: clip.additive,
                motion: clip.motion.clone(),
                foot_contacts: foot_contacts.next().unwrap_or_default(),
                markers: markers.add(clip),
                displays: clip.displays.clone(),
                padding,
                limb_padding,
                clip_bounds: Memo::default(),
            })
        });
        let clips: Vec<_> = clips.collect::<Result<_>>()?;

        let mut baked = Baked {
            fingerprint: 0,
            name: armature.name().into(),
            bones: armature.bones().into(),
            parents_first: armature.parents_first().into(),
            up: BakedClip::motion_up(&clips),
            markers: markers.all,
            marker_names: markers.names,
            lods: Arc::new([]),
            unit_scales: Vec::new(),
            source_files: armature.provenance.files.clone(),
            joints: palette.aligned_joints(&channels.alignments),
            mesh_margin: palette.mesh_margin(armature.meshes(), &extent),
            skins: palette.skins,
            meshes: armature.meshes().into(),
            channels,
            frames,
            clips,
            last_lod,
            extent,
            body_info,
            nested,
        };
        let levels = dropped.len() + 1;
        baked.fingerprint = baked.find_fingerprint(levels);
        Ok(baked.into_character(levels))
    }

    fn bake_nested(&mut self, armature: &Arc<Armature>) -> Result<Character> {
        let key = Arc::as_ptr(armature);
        if !self.nested.contains_key(&key) {
            let character = self.bake(armature, &[])?;
            self.nested.insert(key, character);
        }
        Ok(self.nested[&key].clone())
    }
}

/// The markers of all clips, with each name numbered by its first use.
#[derive(Default)]
struct Markers<'a> {
    all: Vec<Marker>,
    names: Vec<String>,
    numbers: BTreeMap<&'a str, u32>,
}

impl<'a> Markers<'a> {
    fn add(&mut self, clip: &'a Clip) -> Range<usize> {
        let first = self.all.len();
        for (name, position) in clip.markers() {
            let name = *self.numbers.entry(name).or_insert_with(|| {
                self.names.push(name.into());
                self.names.len() as u32 - 1
            });
            self.all.push(Marker { position, name });
        }
        first..self.all.len()
    }
}

/// For each bone, the coarsest level that keeps it.
fn last_lods(armature: &Armature, dropped: &[Vec<String>]) -> Result<Vec<usize>> {
    let mut last = vec![dropped.len(); armature.bones().len()];
    for (level, names) in dropped.iter().enumerate() {
        for name in names {
            let bone = armature.bone_index(name)?;
            last[bone] = last[bone].min(level);
        }
    }
    for &bone in armature.parents_first() {
        if let Some(parent) = armature.bones()[bone].parent {
            last[bone] = last[bone].min(last[parent]);
        }
    }
    Ok(last)
}
