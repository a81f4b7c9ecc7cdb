//! Choosing the bones that turn to look, and finding which way they face.

use glam::{DMat3, DVec3};

use super::{check_chain, rank};
use crate::character::{Baked, self_and_ancestors};
use crate::playback::{check_blend_weight, check_range, check_weight};
use crate::pose::model::aligned_bone_at_rest;
use crate::pose::solve::{LookAtChain, MAX_LOOK_AT_BONES};
use crate::support::error::{ensure, error};
use crate::support::math::Invert;
use crate::{BoneId, Character, Result};

/// In radians, 80° and 50°.
const DEFAULT_LIMITS: [f32; 2] = [1.396, 0.873];

/// In radians, 120° and 80°. Further round or further up, a target's yaw is not to be trusted.
const MAX_LIMITS: [f64; 2] = [2.1, 1.4];

/// How many bones turn with a head by default, itself included.
const DEFAULT_BONES: usize = 3;

/// In leg lengths. A target that is nearer to the head than this has no reliable direction.
const MIN_DISTANCE: f64 = 0.1;

/// A look-at chain: the bones of a character that turn towards a point, and their limits. See
/// [`Crowd::look_at`](crate::Crowd::look_at).
///
/// The head is taken to look straight ahead in the rest pose, whatever its axes.
///
/// ```
/// use cavalcade::Gaze;
///
/// let knight = cavalcade::load("data/rider.glb")?.bake()?;
/// let usual = Gaze::new(&knight)?;
/// let stiff = Gaze::of(&knight, &[(knight.bone("Neck")?, 0.3), (knight.bone("Head")?, 0.7)])?;
/// let stiff = stiff.limits(0.8, 0.4)?;
/// # assert_ne!(usual, stiff);
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[doc(alias("look-at", "aim IK", "head tracking"))]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gaze {
    pub(crate) character: u64,
    pub(crate) chain: LookAtChain,
}

impl Gaze {
    /// Creates a gaze that ends in a humanoid's head, or else in a bone that is named as a head.
    ///
    /// # Errors
    /// `UnknownName` if the character has no such bone.
    pub fn new(character: &Character) -> Result<Self> {
        let character = &*character.0;
        let name = &character.name;
        let Some(head) = character.body_info.head else {
            return Err(error!(UnknownName => NameHead, "{name} has no bone that is a head"));
        };
        Self::of_head(character, head)
    }

    /// Creates a gaze from `head` and up to two ancestors that carry neither the hips nor a foot.
    /// Each bone turns more than its parent: three make a sixth, a third and a half of the turn.
    ///
    /// # Errors
    /// `WrongCharacter` if the bone is another character's.
    pub fn ending_in(character: &Character, head: BoneId) -> Result<Self> {
        Self::of_head(&character.0, head.index_in(&character.0)?)
    }

    /// Creates a gaze from one to four bones, each a descendant of the one before, and each with
    /// its weight in the turn. The weights are relative, and need not sum to 1.
    ///
    /// # Errors
    /// `WrongCharacter` if a bone is another character's. `InvalidHierarchy` if one is not below
    /// the one before. `InvalidArgument` if there are no bones or more than four, or the weights
    /// are negative, not finite or all zero.
    pub fn of(character: &Character, bones: &[(BoneId, f64)]) -> Result<Self> {
        let within = |&(bone, weight): &(BoneId, f64)| Ok((bone.index_in(&character.0)?, weight));
        Self::of_chain(&character.0, &bones.iter().map(within).collect::<Result<Vec<_>>>()?)
    }

    /// Sets how far the head may turn, in radians from the parent of the first bone. `yaw` is to
    /// either side, from 0 to 2.1 (120°). `pitch` is up or down, from 0 to 1.4 (80°). The defaults
    /// are 80° and 50°.
    ///
    /// # Errors
    /// `InvalidArgument` if either limit is out of range.
    pub fn limits(self, yaw: f64, pitch: f64) -> Result<Self> {
        check_range("limit of yaw", yaw, 0.0, MAX_LIMITS[0])?;
        check_range("limit of pitch", pitch, 0.0, MAX_LIMITS[1])?;
        let chain = LookAtChain { max_yaw: yaw as f32, max_pitch: pitch as f32, ..self.chain };
        Ok(Self { chain, ..self })
    }

    /// The bones from the torso to the head, each with its fraction of the turn.
    pub fn bones(&self) -> impl ExactSizeIterator<Item = (BoneId, f64)> {
        self.chain.bones().iter().enumerate().map(|(link, &index)| {
            let weights = &self.chain.running_weights;
            let weight = weights[link] - link.checked_sub(1).map_or(0.0, |before| weights[before]);
            (BoneId { character: self.character, index }, weight.into())
        })
    }

    /// The [`limits`](Self::limits) of yaw and of pitch, in radians.
    pub fn get_limits(&self) -> [f64; 2] {
        [self.chain.max_yaw, self.chain.max_pitch].map(f64::from)
    }

    /// Loads a chain: each bone with the fraction of the turn that it and those before it make.
    pub(crate) fn restore(
        character: &Character,
        links: &[(u32, f32)],
        [yaw, pitch]: [f32; 2],
    ) -> Result<LookAtChain> {
        let evenly = links.iter().map(|&(bone, _)| (character.0.bone_id(bone), 1.0));
        let mut chain =
            Self::of(character, &Vec::from_iter(evenly))?.limits(yaw.into(), pitch.into())?.chain;
        for (kept, &(_, weight)) in chain.running_weights.iter_mut().zip(links) {
            check_weight(weight.into())?;
            *kept = weight;
        }
        Ok(chain)
    }

    fn of_head(character: &Baked, head: usize) -> Result<Self> {
        let body_info = &character.body_info;
        let bears_weight = |bone: usize| {
            let feet = body_info.feet.iter().map(|&(foot, _)| foot);
            feet.chain([body_info.hips]).any(|it| character.descends(it, bone))
        };
        let ancestors = self_and_ancestors(&character.bones, head).skip(1);
        let above = ancestors.take_while(|&bone| !bears_weight(bone));
        let bones = Vec::from_iter([head].into_iter().chain(above).take(DEFAULT_BONES));
        let chain =
            bones.into_iter().rev().zip(1..).map(|(bone, weight)| (bone, f64::from(weight)));
        Self::of_chain(character, &Vec::from_iter(chain))
    }

    fn of_chain(character: &Baked, chain: &[(usize, f64)]) -> Result<Self> {
        let len = chain.len();
        ensure!(
            (1..=MAX_LOOK_AT_BONES).contains(&len),
            InvalidArgument,
            "a gaze has from 1 to {MAX_LOOK_AT_BONES} bones, not {len}"
        );
        check_chain(character, &Vec::from_iter(chain.iter().map(|&(bone, _)| bone)), "neck")?;
        chain.iter().try_for_each(|&(_, weight)| check_blend_weight(weight))?;
        let total: f64 = chain.iter().map(|(_, weight)| weight).sum();
        ensure!(total > 0.0, InvalidArgument, "the shares of a gaze are all zero");

        let (mut bones, mut running_weights) = ([0; MAX_LOOK_AT_BONES], [1.0; MAX_LOOK_AT_BONES]);
        let mut so_far = 0.0;
        for (link, &(bone, weight)) in chain.iter().enumerate() {
            so_far += weight;
            bones[link] = bone as u32;
            running_weights[link] = (so_far / total) as f32;
        }

        let at_rest = |bone| aligned_bone_at_rest(character, bone).matrix3;
        let torso = character.bones[chain[0].0].parent.map_or(DMat3::IDENTITY, at_rest);
        let into_torso = torso.inverse_or_nan();
        let into_head = at_rest(chain[len - 1].0).inverse_or_nan();
        let body_info = &character.body_info;
        let forward = (into_torso * body_info.forward).normalize_or(DVec3::Z);
        let up = into_torso * body_info.up.vector();
        let near = up.length() * body_info.leg_length * MIN_DISTANCE;
        let chain = LookAtChain {
            bones,
            len: len as u32,
            rank: rank(character, chain[len - 1].0),
            running_weights,
            up: up.reject_from_normalized(forward).normalize_or(DVec3::Y).as_vec3().into(),
            forward: forward.as_vec3().into(),
            sight: (into_head * body_info.forward).normalize_or(DVec3::Z).as_vec3().into(),
            near: if near.is_finite() { near as f32 } else { 0.0 },
            max_yaw: DEFAULT_LIMITS[0],
            max_pitch: DEFAULT_LIMITS[1],
        };
        Ok(Self { character: character.fingerprint, chain })
    }
}
