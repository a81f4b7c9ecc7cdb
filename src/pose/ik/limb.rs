//! Finding a limb's bones and its hinge.

use glam::{DAffine3, DVec3};

use super::{check_chain, rank};
use crate::character::{Baked, self_and_ancestors};
use crate::playback::ClipSample;
use crate::pose::model::aligned_bone;
use crate::pose::solve::LimbBones;
use crate::support::error::{ensure, error};
use crate::support::math::Invert;
use crate::{BoneId, Character, Result};

/// How many poses, from all over the clips, are sampled to find the hinge.
const HINGE_SAMPLES: usize = 128;

/// A limb whose mean bend has a smaller sine than this is never bent.
const MIN_BEND: f64 = 0.01;

/// How much the scales of a bone's axes may differ, as a fraction.
const SCALE_TOLERANCE: f32 = 0.01;

/// A chain for two-bone IK, such as an arm or a leg: two bones and the tip that they carry. See
/// [`Crowd::reach`](crate::Crowd::reach).
///
/// The limb bends about the axis that the character's clips bend it about. If they never bend it, a
/// leg folds backwards and any other limb forwards. Finding that axis is costly, so keep the `Limb`.
///
/// ```
/// use cavalcade::Limb;
///
/// let knight = cavalcade::load("data/rider.glb")?.bake()?;
/// let arm = Limb::ending_in(&knight, knight.bone("Hand.L")?)?;
/// let bones = [knight.bone("UpperArm.L")?, knight.bone("Forearm.L")?, knight.bone("Hand.L")?];
/// assert_eq!(arm, Limb::new(&knight, bones)?);
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[doc(alias("two-bone IK", "IK chain"))]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limb {
    pub(crate) character: u64,
    pub(crate) bones: LimbBones,
}

impl Limb {
    /// Creates a limb from an upper bone, a lower bone and a tip. Twist bones may lie between them.
    ///
    /// # Errors
    /// `WrongCharacter` if a bone is another character's. `InvalidHierarchy` if one is not below
    /// the one before, or either half has no length. `Unsupported` if a rest scale is non-uniform.
    pub fn new(character: &Character, bones: [BoneId; 3]) -> Result<Self> {
        let character = &*character.0;
        let [upper, lower, tip] = bones.map(|bone| bone.index_in(character));
        Self::of(character, [upper?, lower?, tip?])
    }

    /// Finds the limb that ends in `tip`: a humanoid's arm or leg, or else the two bones above it.
    ///
    /// # Errors
    /// As for [`new`](Self::new), and `InvalidHierarchy` if `tip` has fewer than two ancestors.
    pub fn ending_in(character: &Character, tip: BoneId) -> Result<Self> {
        Self::of_tip(&character.0, tip.index_in(&character.0)?)
    }

    /// The upper bone, the lower bone and the tip.
    pub fn bones(&self) -> [BoneId; 3] {
        let LimbBones { upper, lower, tip, .. } = self.bones;
        [upper, lower, tip].map(|index| BoneId { character: self.character, index })
    }

    pub(super) fn of_tip(character: &Baked, tip: usize) -> Result<Self> {
        let bones = &character.bones;
        // Some rigs have a wrist or a palm below the hand's own bone, and some above it.
        let ends_in_tip = |&&[_, lower, end]: &&[usize; 3]| {
            let is_wrist =
                tip != lower && character.descends(tip, lower) && character.descends(end, tip);
            end == tip || is_wrist
        };
        let human =
            character.body_info.limbs.iter().find(ends_in_tip).map(|it| [it[0], it[1], tip]);
        let above = || {
            let lower = bones[tip].parent?;
            Some([bones[lower].parent?, lower, tip])
        };
        let chain = human.or_else(above).ok_or_else(|| {
            let name = bones[tip].name();
            error!(
                InvalidHierarchy,
                "\"{name}\" has fewer than two bones above it, so it ends no limb"
            )
        })?;
        Self::of(character, chain)
    }

    fn of(character: &Baked, chain: [usize; 3]) -> Result<Self> {
        check_chain(character, &chain, "limb")?;
        let [upper, lower, tip] = chain;
        let name = |bone: usize| character.bones[bone].name();
        let above_upper = character.bones[upper].parent;
        let above_tip = self_and_ancestors(&character.bones, tip).skip(1);
        for bone in above_tip.take_while(|&it| Some(it) != above_upper) {
            let [x, y, z] = character.bones[bone].rest().scale().map(f32::abs);
            ensure!(
                (x - y).abs().max((x - z).abs()) <= x * SCALE_TOLERANCE,
                Unsupported,
                "\"{}\" is scaled unevenly, so its limb's length would change as it bends",
                name(bone)
            );
        }
        let (_, halves) = halves(character, ClipSample::at_rest(character), chain);
        for (half, [from, to]) in halves.into_iter().zip([[upper, lower], [lower, tip]]) {
            ensure!(
                half.try_normalize().is_some(),
                InvalidHierarchy,
                "\"{}\" and \"{}\" are in one place, so they make no limb",
                name(from),
                name(to)
            );
        }
        let hinge = hinge(character, chain).as_vec3().into();
        let [upper, lower, tip] = chain.map(|bone| bone as u32);
        let bones = LimbBones { upper, lower, tip, rank: rank(character, chain[2]), hinge };
        Ok(Self { character: character.fingerprint, bones })
    }
}

/// What takes model space to the upper bone's, and the limb's two halves in that.
fn halves(character: &Baked, sample: ClipSample, chain: [usize; 3]) -> (DAffine3, [DVec3; 2]) {
    let [upper, lower, tip] = chain.map(|bone| aligned_bone(character, &[sample], bone));
    let lines = [lower.translation - upper.translation, tip.translation - lower.translation];
    let into_upper = upper.inverse_or_nan();
    (into_upper, lines.map(|line| into_upper.transform_vector3(line)))
}

/// In the upper bone's space.
fn hinge(character: &Baked, chain: [usize; 3]) -> DVec3 {
    let clips = (0..=character.rest_clip()).filter(|&clip| !character.clip(clip).additive);
    let clips = Vec::from_iter(clips);
    let bends = (0..HINGE_SAMPLES).map(|pose| {
        let at = (pose as f64 + 0.5) * clips.len() as f64 / HINGE_SAMPLES as f64;
        let clip = clips[at as usize];
        let sample =
            ClipSample { clip, time: at.fract() * character.clip(clip).duration, weight: 1.0 };
        let [upper, lower] = halves(character, sample, chain).1.map(DVec3::normalize_or_zero);
        upper.cross(lower)
    });
    let mean = bends.sum::<DVec3>() / HINGE_SAMPLES as f64;
    if mean.length() > MIN_BEND {
        return mean.normalize();
    }

    let body_info = &character.body_info;
    let is_leg = body_info.feet.iter().any(|&(foot, _)| foot == chain[2]);
    let fold = if is_leg { -body_info.forward } else { body_info.forward };
    let (into_upper, [upper, _]) = halves(character, ClipSample::at_rest(character), chain);
    let upper = upper.normalize();
    let hinge = upper.cross(into_upper.transform_vector3(fold).normalize_or_zero());
    if hinge.length() > MIN_BEND { hinge.normalize() } else { upper.any_orthonormal_vector() }
}
