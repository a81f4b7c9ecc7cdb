//! Refusing a fit that would be wrong, before and after it is made.

use glam::DAffine3;

use super::links::keyed_bones;
use super::performer::Retargeter;
use super::{Body, Links, Retarget};
use crate::asset::anatomy::{Name, line};
use crate::character::{KeySide, self_and_ancestors};
use crate::support::error::{ensure, error};
use crate::support::math::{quantile, spread};
use crate::{Clip, Result};

/// Rigs have something in common if one in so many of the bones that could be matched by name is.
const ONE_IN: usize = 3;

/// How many of a clip's poses are checked.
const SAMPLES: usize = 12;

/// The most radians that a limb may be from the source's.
const MAX_LIMB_ERROR: f64 = 0.26;

/// In leg lengths. A source whose lowest foot is this near to a height of 0 is on the floor.
const ON_THE_FLOOR: f64 = 0.15;

/// In leg lengths, how far the target's lowest foot may then be from its standing height.
const MAX_FLOOR_ERROR: f64 = 0.4;

/// A bone that reaches this share of its figure's size is a limb, and no ear or finger.
const MIN_LIMB_LENGTH: f64 = 0.12;

pub(super) fn enough_match(source: &Body<'_>, target: &Body<'_>, links: &Links) -> Result<()> {
    let is_keyed = keyed_bones(source.armature, false);
    let keyed = is_keyed.iter().filter(|&&it| it).count();
    let linked =
        Vec::from_iter((0..target.armature.bones.len()).filter_map(|bone| links.source(bone)));
    let matched = linked.iter().filter(|&&bone| is_keyed[bone]).count();
    let [theirs, ours] = [source, target].map(|body| body.anatomy.humanoid.is_some());
    let is_enough = theirs && ours || matched * ONE_IN >= keyed.min(target.armature.bones.len());
    // A person and a horse both have a body and a head.
    let shares_a_limb = source.anatomy.humanoid.as_ref().is_none_or(|humanoid| {
        target.anatomy.feet.is_empty() || humanoid.limb_bones().any(|it| linked.contains(&it))
    });
    let (from, to) = (&source.armature.name, &target.armature.name);
    let why = match (theirs, ours) {
        (false, false) => "neither is a humanoid".into(),
        (true, true) => "the map is empty".into(),
        _ => format!("{} is not recognised as a humanoid", if ours { from } else { to }),
    };
    ensure!(
        is_enough && shares_a_limb && !linked.is_empty(),
        UnknownName => PairBones,
        "{from} and {to} have too little in common to retarget: {why}, and {matched} of the \
         {keyed} bones that {from} animates match by name"
    );
    Ok(())
}

/// Refuses rigs that both have a limb which matches nothing. The target's would never move.
pub(super) fn limbs_match(source: &Body<'_>, target: &Body<'_>, links: &Links) -> Result<()> {
    if source.anatomy.humanoid.is_some() && target.anatomy.humanoid.is_some() {
        return Ok(());
    }
    let is_unlinked = |&bone: &usize| links.source(bone).is_none() && !links.is_skipped(bone);
    let ours = limb_among(target, (0..target.armature.bones.len()).filter(is_unlinked));
    let (followers, moves) =
        (links.followers(source.armature, target.armature), keyed_bones(source.armature, true));
    let theirs = limb_among(
        source,
        (0..moves.len()).filter(|&bone| moves[bone] && followers[bone].is_none()),
    );
    let Some((theirs, ours)) = theirs.zip(ours) else { return Ok(()) };
    let (from, to) = (&source.armature.name, &target.armature.name);
    Err(error!(
        UnknownName => PairBones,
        "not every limb of {to} would follow {from}: nothing matches its \"{ours}\", and nothing follows \"{theirs}\""
    ))
}

/// The name of the first of `bones` that is on one side of the body, and is long.
fn limb_among<'a>(body: &Body<'a>, bones: impl Iterator<Item = usize>) -> Option<&'a str> {
    let (all, mut is_among) = (&body.armature.bones, vec![false; body.armature.bones.len()]);
    bones.for_each(|bone| is_among[bone] = true);
    let least = body.armature.size() * MIN_LIMB_LENGTH;
    let mut pairs = (0..all.len()).filter_map(|bone| Some([all[bone].parent?, bone]));
    let is_limb = |&[parent, bone]: &[usize; 2]| {
        let name = Name::read(&all[parent].name);
        is_among[parent]
            && name.flank.is_some()
            && !name.is_helper()
            && line(&body.anatomy.rest, [parent, bone]).length() > least
    };
    pairs.find(is_limb).map(|[parent, _]| &*all[parent].name)
}

impl Retargeter<'_> {
    /// Compares a `fitted` clip with the source's own.
    pub fn check(&self, clip: &Clip, fitted: &Clip, settings: &Retarget) -> Result<()> {
        let (source, target) = (self.source, self.target);
        let keys = clip.key_times(clip.tracks.values());
        let times = (0..SAMPLES).map(|sample| keys[(keys.len() - 1) * sample / (SAMPLES - 1)]);
        let poses = |time| {
            [
                source.armature.pose_at(clip, time, KeySide::After),
                target.armature.pose_at(fitted, time, KeySide::After),
            ]
        };
        let poses = Vec::from_iter(times.map(poses));
        self.check_limbs(&poses)?;
        // Whoever leaves a leg out means it to stay as it is.
        let mut legs = target
            .anatomy
            .feet
            .iter()
            .flat_map(|foot| self_and_ancestors(&target.armature.bones, foot.bone));
        if settings.has_whole_map || legs.any(|bone| self.links.is_skipped(bone)) {
            Ok(())
        } else {
            self.check_floor(&poses)
        }
    }

    fn check_limbs(&self, poses: &[[Vec<DAffine3>; 2]]) -> Result<()> {
        let limbs = self.target.anatomy.humanoid.iter().flat_map(|it| it.limbs());
        for [ours, theirs] in limbs.filter_map(|[bone, _]| self.links.aim(bone)) {
            let miss = |[source, target]: &[Vec<DAffine3>; 2]| {
                spread(self.stance.turn * line(source, theirs), line(target, ours))
            };
            let miss = quantile(poses.iter().map(miss), 0.75).unwrap_or(0.0);
            ensure!(
                miss < MAX_LIMB_ERROR,
                InvalidArgument => PairBones,
                "\"{}\" of {} ends up {:.0}° from \"{}\", which it was to follow",
                self.target.armature.bones[ours[0]].name,
                self.target.armature.name,
                miss.to_degrees(),
                self.source.armature.bones[theirs[0]].name
            );
        }
        Ok(())
    }

    fn check_floor(&self, poses: &[[Vec<DAffine3>; 2]]) -> Result<()> {
        let (source, target) = (self.source, self.target);
        let feet = Vec::from_iter(
            target
                .anatomy
                .feet
                .iter()
                .filter_map(|foot| Some([self.links.source(foot.bone)?, foot.bone])),
        );
        let lowest = |pose: &[DAffine3], side: usize| {
            let up = [source, target][side].anatomy.up.vector();
            feet.iter()
                .map(|foot| pose[foot[side]].translation.dot(up))
                .fold(f64::INFINITY, f64::min)
        };
        let (leg, standing) = (target.anatomy.leg_length, lowest(&self.stance.target.pose, 1));
        let is_down = |poses: &&[Vec<DAffine3>; 2]| {
            (lowest(&poses[0], 0) * self.stance.scale).abs() < leg * ON_THE_FLOOR
        };
        let down = Vec::from_iter(poses.iter().filter(is_down));
        // A foot that only passes through that height, as in a fall, proves nothing.
        if 2 * down.len() < poses.len() || standing.abs() > leg * MAX_FLOOR_ERROR {
            return Ok(());
        }
        let height =
            quantile(down.iter().map(|it| lowest(&it[1], 1) - standing), 0.5).unwrap_or(0.0);
        ensure!(
            height.abs() < leg * MAX_FLOOR_ERROR,
            InvalidArgument => PairBones,
            "the feet of {} end up {:.2} {} the floor that {} stands on, with \"{}\" following \"{}\" as the hips",
            target.armature.name,
            height.abs(),
            if height > 0.0 { "above" } else { "below" },
            source.armature.name,
            target.armature.bones[target.anatomy.hips].name,
            source.armature.bones[source.anatomy.hips].name
        );
        Ok(())
    }
}
