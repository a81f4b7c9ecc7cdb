//! Finding the legs that a character stands on.

use std::fmt;
use std::sync::Arc;

use arrayvec::ArrayVec;

use super::foot_tracks::FootTracks;
use super::{Limb, can_pitch};
use crate::character::{Baked, BodyInfo, MAX_LEGS, self_and_ancestors};
use crate::playback::ClipSample;
use crate::pose::kernel::Float4;
use crate::pose::model::{aligned_bone, aligned_bone_at_rest};
use crate::pose::solve::LimbBones;
use crate::support::error::ensure;
use crate::{Character, Result};

/// The greatest height of an ankle over its sole, in leg lengths.
const MAX_ANKLE_HEIGHT: f64 = 0.4;

/// The most that a leg is taken to stretch, as a multiple of its rest length.
const MAX_STRETCH: f64 = 1.4;

/// How many poses of each clip are searched for that stretch.
const STRETCH_SAMPLES: u32 = 16;

/// The largest fraction of a leg's length that its hoof or paw may be.
const MAX_FOOT_FRACTION: f64 = 0.22;

/// A character's legs, for [foot IK](crate::Crowd::plant_feet). Cheap to clone.
///
/// The legs end in the armature's [`feet`](crate::Armature::feet), which are found automatically
/// for a humanoid. Creating `Legs` samples each foot through every clip, so keep the result.
///
/// ```
/// use cavalcade::{Affine, Crowd, Legs};
///
/// let horse = cavalcade::load("data/horse.glb")?.bake()?;
/// let legs = Legs::new(&horse)?;
/// let mut crowd = Crowd::new();
/// let steed = crowd.spawn(&horse, Affine::IDENTITY)?;
/// crowd.set_legs(steed, &legs)?;
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[doc(alias("foot IK", "foot placement"))]
#[derive(Clone)]
pub struct Legs {
    pub(crate) shared: Arc<Shared>,
    pub(crate) locks: bool,
}

pub(crate) struct Shared {
    pub character: u64,
    /// The bone that carries every leg.
    pub hips: u32,
    pub bones: ArrayVec<LimbBones, MAX_LEGS>,
    pub(crate) metrics: LegMetrics,
    pub(crate) tracks: FootTracks,
}

/// A body's measures in model space, in fours that go straight into lanes.
pub(crate) struct LegMetrics {
    pub up_and_leg_length: Float4,
    pub forward: Float4,
    /// Where the hips rest.
    pub pivot: Float4,
    /// Each leg's length, the height of its ankle, and what a unit of height under it adds to the
    /// slope of the body.
    pub measures: [Float4; MAX_LEGS],
}

impl LegMetrics {
    pub const NONE: Self = Self {
        up_and_leg_length: [0.0; 4],
        forward: [0.0; 4],
        pivot: [0.0; 4],
        measures: [[0.0; 4]; MAX_LEGS],
    };

    fn new(character: &Baked, hips: usize, legs: &[LimbBones]) -> Self {
        let &BodyInfo { up, forward, leg_length, .. } = &character.body_info;
        let at = |bone: u32| aligned_bone_at_rest(character, bone as usize).translation;
        let mean_ahead =
            legs.iter().map(|leg| at(leg.tip).dot(forward)).sum::<f64>() / legs.len() as f64;
        let ahead = |leg: &LimbBones| at(leg.tip).dot(forward) - mean_ahead;
        let spread: f64 = legs.iter().map(|leg| ahead(leg) * ahead(leg)).sum();
        let pitches = can_pitch(legs.len()) && spread > leg_length * leg_length / 10.0;

        let mut measures = Self::NONE.measures;
        for (measures, leg) in measures.iter_mut().zip(legs) {
            let length =
                at(leg.upper).distance(at(leg.lower)) + at(leg.lower).distance(at(leg.tip));
            let length = length.max(furthest_reach(character, leg).min(length * MAX_STRETCH));
            let ankle_height =
                at(leg.tip).dot(up.vector()).min(leg_length * MAX_ANKLE_HEIGHT).max(0.0);
            // The slope of the line of least squares.
            let leverage = if pitches { ahead(leg) / spread } else { 0.0 };
            *measures = [length as f32, ankle_height as f32, leverage as f32, 0.0];
        }
        Self {
            up_and_leg_length: up.vector().extend(leg_length).as_vec4().into(),
            forward: forward.extend(0.0).as_vec4().into(),
            pivot: at(hips as u32).extend(0.0).as_vec4().into(),
            measures,
        }
    }
}

impl Legs {
    /// Finds the legs of a character that has one to four feet.
    ///
    /// # Errors
    /// `Unsupported` if there are no feet or more than four, a foot is parented outside its leg, or
    /// a leg is scaled non-uniformly. `InvalidHierarchy` if a foot lacks two bones of its own above
    /// it, or one has no length. `LimitExceeded` if the clips last over 16,666 seconds in total.
    pub fn new(character: &Character) -> Result<Self> {
        let character = &*character.0;
        let body_info = &character.body_info;
        let bones = limbs(character)?;
        let uppers = || bones.iter().map(|leg| leg.upper as usize);
        let is_above_all =
            |&bone: &usize| uppers().all(|upper| upper != bone && character.descends(upper, bone));
        let hips = self_and_ancestors(&character.bones, body_info.hips).find(is_above_all);
        let hips = hips.expect("each leg is below the hips");
        let shared = Shared {
            character: character.fingerprint,
            hips: hips as u32,
            metrics: LegMetrics::new(character, hips, &bones),
            tracks: FootTracks::new(character, &bones)?,
            bones,
        };
        Ok(Self { shared: Arc::new(shared), locks: true })
    }

    /// Turns foot locking off, so that the feet slide wherever the placement takes them. Use this
    /// on a moving floor, or for a walk that is played in place.
    #[must_use]
    pub fn without_locks(self) -> Self {
        Self { locks: false, ..self }
    }

    /// Whether the feet lock. They do, except after [`without_locks`](Self::without_locks).
    pub fn has_locks(&self) -> bool {
        self.locks
    }

    #[inline(always)]
    pub(crate) fn can_pitch(&self) -> bool {
        can_pitch(self.shared.bones.len())
    }
}

impl fmt::Debug for Legs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Legs").field("feet", &self.shared.bones.len()).finish_non_exhaustive()
    }
}

/// The limb of each foot. No two share a bone.
fn limbs(character: &Baked) -> Result<ArrayVec<LimbBones, MAX_LEGS>> {
    let (body_info, owner) = (&character.body_info, &character.name);
    let count = body_info.feet.len();
    ensure!(
        (1..=MAX_LEGS).contains(&count),
        Unsupported => NameFeet,
        "{count} feet were found in {owner}, and from 1 to {MAX_LEGS} can be planted"
    );
    let name = |bone: usize| character.bones[bone].name();
    let mut limbs = ArrayVec::new();
    for &(foot, _) in &body_info.feet {
        let hangs_from_leg =
            |&[_, shin, tip]: &[usize; 3]| tip != foot || character.descends(foot, shin);
        // A humanoid's whole leg may hang beside its hips, from a bone that lowers both.
        let is_named = body_info.limbs.iter().any(|limb| limb[2] == foot);
        let top = self_and_ancestors(&character.bones, body_info.hips).last().filter(|_| is_named);
        let moves_with_body = character.descends(foot, top.unwrap_or(body_info.hips));
        ensure!(
            moves_with_body && body_info.limbs.iter().all(hangs_from_leg),
            Unsupported => AttachLimbs,
            "foot \"{}\" of {owner} hangs beside its leg, as in a rig that was made for IK, so bending \
             the leg would not move it",
            name(foot)
        );
        let limb = Limb::of_tip(character, ankle(character, foot))?.bones;
        let others = body_info.feet.iter().map(|&(other, _)| other).chain([body_info.hips]);
        let carried = others.filter(|&it| character.descends(it, limb.upper as usize));
        ensure!(
            carried.count() == 1,
            InvalidHierarchy => NameFeet,
            "foot \"{}\" of {owner} has no two bones of its own above it",
            name(foot)
        );
        limbs.push(limb);
    }
    Ok(limbs)
}

/// The top of the short bones that an animal's leg ends in. They keep their shape, and the leg bends.
fn ankle(character: &Baked, foot: usize) -> usize {
    let BodyInfo { feet, limbs, hips, .. } = &character.body_info;
    let others = || feet.iter().map(|it| it.0).filter(|&it| it != foot).chain([*hips]);
    let is_its_own = |&bone: &usize| !others().any(|other| character.descends(other, bone));
    let leg = Vec::from_iter(self_and_ancestors(&character.bones, foot).take_while(is_its_own));
    if leg.len() <= 3 || limbs.iter().any(|limb| limb[2] == foot) {
        return foot;
    }
    let at = |bone| aligned_bone_at_rest(character, bone).translation;
    let climbed = Vec::from_iter(leg.windows(2).scan(0.0, |sum, pair| {
        *sum += at(pair[0]).distance(at(pair[1]));
        Some(*sum)
    }));
    let short_bones =
        climbed.partition_point(|&it| it < climbed[climbed.len() - 1] * MAX_FOOT_FRACTION);
    leg[short_bones.min(leg.len() - 3)]
}

/// How far a leg's clips stretch it, as those of a rig that was made for IK may. Taking such a foot
/// to be out of reach would pull it off the ground.
fn furthest_reach(character: &Baked, leg: &LimbBones) -> f64 {
    let channels = &character.channels;
    if !channels.is_keyed(channels.of_bone[leg.tip as usize].translation) {
        return 0.0;
    }
    let clips = character.clips.iter().zip(0..).filter(|(clip, _)| !clip.additive);
    let samples = clips.flat_map(|(baked, clip)| {
        let time = |step| baked.duration * f64::from(step) / f64::from(STRETCH_SAMPLES);
        (0..STRETCH_SAMPLES).map(move |step| ClipSample { clip, time: time(step), weight: 1.0 })
    });
    let reach = |sample| {
        let at = |bone: u32| aligned_bone(character, &[sample], bone as usize).translation;
        at(leg.upper).distance(at(leg.tip))
    };
    samples.map(reach).fold(0.0, f64::max)
}
