//! An [`Armature`] to a [`Character`]: frames that the kernel can stream, within a stated error.

mod bounds_anchor;
mod budget;
mod channels;
mod extent;
mod floats;
mod frames;
mod lods;
mod metric;
mod palette;
mod simplify;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use budget::Budget;
use metric::ErrorMetric;
use palette::Palette;

use crate::asset::work::Cost;
use crate::character::{
    Baked, BakedClip, BoundsPadding, Channels, Extent, GivenCapsules, Marker, find_bone,
    rest_matrices,
};
use crate::support::error::ensure;
use crate::support::store::Memo;
use crate::{Armature, Capsule, Character, Clip, Result};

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
    makes_lods: bool,
    capsules: Vec<(String, Vec<Capsule>)>,
}

impl Default for BakeOptions {
    fn default() -> Self {
        Self {
            tolerance: DEFAULT_TOLERANCE,
            memory_budget: i32::MAX as usize,
            dropped: Vec::new(),
            makes_lods: false,
            capsules: Vec::new(),
        }
    }
}

impl BakeOptions {
    /// Returns the default settings: a tolerance of 1e-4, a memory budget of 2 GiB, and no LODs
    /// besides level 0.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets how far a baked pose may differ from the source curves, as a fraction of the figure's
    /// size. It must be from 1e-6 to 1. The default is 1e-4, which is 0.2 mm on a person.
    ///
    /// The figure's size is the diagonal of the bounding box of its bones in the rest pose. The
    /// error is measured in model space, at each bone's origin and at a point a tenth of that size
    /// along each of the bone's axes. A float curve's error is a fraction of its own largest value.
    ///
    /// If a character's frames would take more than 128 KiB, its rotations are stored as 16-bit
    /// integers, provided that they still meet the tolerance. Otherwise they stay `f32`.
    #[doc(alias = "compression")]
    #[must_use]
    pub fn with_tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Sets the maximum size of the baked frames, in bytes. The default is 2 GiB.
    ///
    /// Baking adds frames between a clip's keys to meet the tolerance. Frames beyond twice a clip's
    /// own count may use only 1/32 of this budget in total, so a curve that oscillates wildly is
    /// refused quickly.
    #[must_use]
    pub fn with_memory_budget(self, bytes: usize) -> Self {
        Self { memory_budget: bytes, ..self }
    }

    /// Makes up to six LODs (levels of detail) of both the skeleton and the meshes, for the sizes on
    /// screen at which a [camera](crate::View::camera) chooses them. Nested characters get them too.
    ///
    /// Each LOD drops the bones that would move less than about two pixels, and simplifies
    /// the meshes by less than about one. A mesh's LODs are [lists of triangles](crate::Mesh::lod_indices)
    /// over its own vertices, so one vertex buffer serves them all.
    /// [`with_detail_level`](Self::with_detail_level) can drop more bones, or drop them sooner.
    #[doc(alias("LOD", "level of detail", "simplify", "decimate"))]
    #[must_use]
    pub fn with_lods(self) -> Self {
        Self { makes_lods: true, ..self }
    }

    /// Adds a LOD (level of detail) that drops the named bones and their descendants, as well as
    /// every bone that the previous level drops. Level 0 is the whole armature, so the first call
    /// adds level 1.
    ///
    /// A dropped bone is not animated. It follows its parent in its rest pose, so one skin serves
    /// every level. A bone that a rider is attached to is never dropped. A look-at
    /// ([`Gaze`](crate::Gaze)), a two-bone IK chain ([`Limb`](crate::Limb)) or foot IK
    /// ([`Legs`](crate::Legs)) is skipped at any level that drops one of its bones.
    #[doc(alias("LOD", "level of detail"))]
    #[must_use]
    pub fn with_detail_level(mut self, bones: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.dropped.push(bones.into_iter().map(Into::into).collect());
        self
    }

    /// Gives a bone these hit shapes, in the bone's own space, in place of those that would be
    /// [fitted](Character::capsules) to it. With none, rays pass through the bone.
    #[must_use]
    pub fn with_capsules(
        mut self,
        bone: impl Into<String>,
        capsules: impl IntoIterator<Item = Capsule>,
    ) -> Self {
        self.capsules.push((bone.into(), capsules.into_iter().collect()));
        self
    }
}

impl Armature {
    /// Bakes the armature into a [`Character`] with the default [`BakeOptions`].
    ///
    /// # Errors
    /// - `LimitExceeded` if the frames need more than 2 GiB (or 64 MiB for frames beyond twice a
    ///   clip's own count), baking needs more work than the loader's limit has left, or a scale,
    ///   translation or inverse bind matrix reaches 1e18 and so could overflow `f32`.
    /// - `Cancelled` if a [`CancelToken`](crate::CancelToken) stops the call.
    pub fn bake(&self) -> Result<Character> {
        self.bake_with(&BakeOptions::default())
    }

    /// Bakes the armature into a [`Character`], the immutable run-time form that crowds spawn.
    ///
    /// # Errors
    /// - `InvalidArgument` if the tolerance is not from 1e-6 to 1, or a capsule has no radius or is not finite.
    /// - `UnknownName` if a LOD or a capsule names a bone that does not exist.
    /// - `LimitExceeded` if the frames exceed the [memory budget](BakeOptions::with_memory_budget),
    ///   baking needs more work than the loader's limit has left, or a scale, translation or
    ///   inverse bind matrix reaches 1e18 and so could overflow `f32`.
    /// - `Cancelled` if a [`CancelToken`](crate::CancelToken) stops the call.
    pub fn bake_with(&self, options: &BakeOptions) -> Result<Character> {
        let BakeOptions { tolerance, memory_budget, ref dropped, makes_lods, ref capsules } =
            *options;
        ensure!(
            (1e-6..=1.0).contains(&tolerance),
            InvalidArgument,
            "the bake tolerance is {tolerance}; it must be from 1e-6 to 1"
        );
        let capsules = capsules.iter().map(|(bone, capsules)| {
            capsules.iter().try_for_each(Capsule::check)?;
            Ok((find_bone(self.name(), self.bones(), bone)? as u32, capsules.clone()))
        });
        let capsules = capsules.collect::<Result<_>>()?;
        // The program asked for the frames that a tighter tolerance adds, so allow more work for
        // them.
        let work = self.work.times((DEFAULT_TOLERANCE / tolerance).sqrt().max(1.0));
        let budget = Budget::new(memory_budget, work);
        Baker { tolerance, makes_lods, budget, nested: BTreeMap::new() }
            .bake(self, dropped, capsules)
    }
}

/// What an armature's bake shares with those of the armatures nested in it.
struct Baker {
    tolerance: f64,
    makes_lods: bool,
    budget: Budget,
    nested: BTreeMap<*const Armature, Character>,
}

impl Baker {
    fn bake(
        &mut self,
        armature: &Armature,
        dropped: &[Vec<String>],
        given_capsules: GivenCapsules,
    ) -> Result<Character> {
        let nested = armature
            .nested()
            .iter()
            .map(|nested| Ok((nested.bone as u32, self.bake_nested(&nested.armature)?)));
        let nested: Vec<_> = nested.collect::<Result<_>>()?;
        let extent = Extent::of(armature, &nested)?;
        let mut last_lod = lods::named(armature, dropped)?;
        let metric = ErrorMetric::new(armature, &extent, self.tolerance);
        let palette = Palette::new(armature, self.tolerance);
        let spent = self.budget.work.spend(palette.joints.len(), JOINT);
        spent.map_err(|e| e.about(format_args!("the palette of {}", armature.name())))?;
        let mut floats = floats::bake(armature, self.tolerance, &mut self.budget)?;
        floats.reaches = floats::reaches(&floats, armature.meshes(), &palette.stretches(&extent));
        let mesh_reaches = palette.mesh_reaches(armature.meshes(), &extent, &floats);
        let mesh_margin = (mesh_reaches.iter().copied().fold(0.0, f64::max) as f32).min(f32::MAX);
        let mut meshes = armature.meshes().to_vec();
        if self.makes_lods {
            let rest = rest_matrices(armature.bones(), armature.parents_first());
            let length = lods::length(armature, &palette, &rest, mesh_margin);
            meshes =
                simplify::with_lods(&meshes, &palette, &extent, length, &mut self.budget.work)?;
            let visible = lods::visible(armature, &extent, mesh_reaches, length);
            last_lod.iter_mut().zip(visible).for_each(|(last, visible)| *last = visible.min(*last));
        }
        let of_bones = last_lod.iter().filter(|&&last| last != lods::ALWAYS).map(|last| last + 1);
        let of_meshes = meshes.iter().map(|mesh| mesh.surface.lods.len());
        let coarsest = of_bones.chain(of_meshes).fold(dropped.len(), usize::max);
        last_lod.iter_mut().for_each(|last| *last = coarsest.min(*last));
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
                poses_bones: !std::ptr::eq(*clip, &rest) && clip.poses_bones(),
                motion: clip.motion.clone(),
                foot_contacts: foot_contacts.next().unwrap_or_default(),
                made_from: armature.source_of(clip).map(|index| index as u32),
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
            max_padding: BoundsPadding::NONE,
            size: Default::default(),
            palette_range: [0.0; 2],
            unit_scales: Vec::new(),
            source_files: armature.provenance.files.clone(),
            joints: palette.aligned_joints(&channels.alignments),
            mesh_margin,
            given_capsules,
            hit_shapes: Memo::default(),
            skins: palette.skins,
            meshes,
            channels,
            frames,
            floats,
            clips,
            last_lod,
            extent,
            body_info,
            nested,
        };
        let levels = coarsest + 1;
        baked.fingerprint = baked.find_fingerprint(levels);
        Ok(baked.into_character(levels))
    }

    fn bake_nested(&mut self, armature: &Arc<Armature>) -> Result<Character> {
        let key = Arc::as_ptr(armature);
        if !self.nested.contains_key(&key) {
            let character = self.bake(armature, &[], GivenCapsules::new())?;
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
