//! Which source bone each target bone follows.

use std::cmp::Reverse;

use glam::DAffine3;

use super::names::by_name;
use super::{Body, Retarget};
use crate::asset::anatomy::{Humanoid, Name, Quadruped, line};
use crate::asset::armature::Tree;
use crate::support::error::{ensure, error};
use crate::{Armature, Result};

/// Two chains have the same proportions if each joint is at the same fraction of both, to within
/// this.
const SAME_PROPORTIONS: f64 = 0.08;

/// Rigs have something in common if one in this many of the bones that could be matched by name is.
const MATCH_ONE_IN: usize = 3;
/// A bone that reaches this fraction of its figure's size is a limb, and no ear or finger.
const MIN_LIMB_LENGTH: f64 = 0.12;

/// A point on the source's skeleton: the fraction `towards` of the way from one bone to the next.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub from: usize,
    pub to: usize,
    pub towards: f64,
}

impl Link {
    fn at(bone: usize) -> Self {
        Self { from: bone, to: bone, towards: 0.0 }
    }

    fn nearest(self) -> usize {
        if self.towards > 0.5 { self.to } else { self.from }
    }
}

pub(super) struct BoneMap {
    /// By target bone.
    by_target: Vec<Option<Link>>,
    /// Bones that are not to move. They keep their links, which still say what part they are.
    is_skipped: Vec<bool>,
    /// By target bone, the bone that it points at, and the source's two bones that show the way.
    aims: Vec<Option<(usize, [usize; 2])>>,
}

impl BoneMap {
    /// It also updates both anatomies: each stays a humanoid or a quadruped only if the other is
    /// one too.
    pub fn find(source: &mut Body<'_>, target: &mut Body<'_>, settings: &Retarget) -> Result<Self> {
        let count = target.armature.bones.len();
        let mut bone_map = Self {
            by_target: vec![None; count],
            is_skipped: vec![false; count],
            aims: vec![None; count],
        };
        let namesakes = by_name(source.armature, target.armature);
        let rests = [&*source.anatomy.rest, &target.anatomy.rest];
        let animals = source.anatomy.quadruped.take().zip(target.anatomy.quadruped.take());
        // For one skeleton, matching by name beats matching by limb, and covers loose hooves too.
        let is_one_kind = |(theirs, ours): &(Quadruped, Quadruped)| {
            let legs = |it: &Quadruped| it.legs.concat().into_iter();
            legs(theirs).map(Some).eq(legs(ours).map(|bone| namesakes[bone]))
                && !source.armature.skins.is_empty()
        };
        let animals = animals.filter(|it| !settings.has_whole_map && !is_one_kind(it));
        match (source.anatomy.humanoid.as_ref().zip(target.anatomy.humanoid.as_ref()), &animals) {
            _ if settings.has_whole_map => {}
            (Some((theirs, ours)), _) => {
                bone_map.link_parts(theirs, ours, rests);
                bone_map.link_extras(source, target, &namesakes);
            }
            (_, Some((theirs, ours))) => {
                bone_map.link_animals(theirs, ours, rests);
                bone_map.link_extras(source, target, &namesakes);
            }
            _ => bone_map.by_target = namesakes.iter().map(|it| it.map(Link::at)).collect(),
        }
        for [from, to] in &settings.pairs {
            let link = Link::at(source.armature.bone_index(from)?);
            let bone = target.armature.bone_index(to)?;
            bone_map.by_target[bone] = Some(link);
            bone_map.aims[bone] = None;
        }
        for bone in &settings.skipped {
            bone_map.is_skipped[target.armature.bone_index(bone)?] = true;
        }
        if settings.pairs.is_empty() && animals.is_none() {
            check_enough_bones_match(source, target, &bone_map)?;
        }
        match animals {
            Some(animals) => bone_map.reconcile_animals(source, target, animals),
            None => bone_map.reconcile(source, target, settings),
        }
        if !settings.has_whole_map && target.anatomy.quadruped.is_none() {
            check_limbs_match(source, target, &bone_map)?;
        }
        for [bone, tip] in target.anatomy.humanoid.iter().flat_map(Humanoid::limbs) {
            let theirs = bone_map.source(bone).zip(bone_map.source(tip));
            bone_map.aims[bone] = theirs.map(|ends| (tip, ends.into()));
        }
        Ok(bone_map)
    }

    /// The line that a target bone is to point along: its own two ends, and the source's.
    pub fn aim(&self, bone: usize) -> Option<[[usize; 2]; 2]> {
        let (tip, theirs) = self.aims[bone].filter(|_| !self.is_skipped[bone])?;
        Some([[bone, tip], theirs])
    }

    pub fn is_skipped(&self, bone: usize) -> bool {
        self.is_skipped[bone]
    }

    /// What moves a target bone.
    pub fn link(&self, bone: usize) -> Option<Link> {
        self.by_target[bone].filter(|_| !self.is_skipped[bone])
    }

    /// The source bone that is the same part of the body as a target bone.
    pub fn source(&self, bone: usize) -> Option<usize> {
        self.by_target[bone].map(Link::nearest)
    }

    /// Source bone, then target bone, for each that moves.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.by_target.len()).filter_map(|bone| Some((self.link(bone)?.nearest(), bone)))
    }

    /// For each source bone, the highest target bone that follows it.
    pub fn followers(&self, source: &Armature, target: &Armature) -> Vec<Option<usize>> {
        let mut followers = vec![None; source.bones.len()];
        for &bone in target.parents_first.iter().rev() {
            if let Some(followed) = self.source(bone) {
                followers[followed] = Some(bone);
            }
        }
        followers
    }

    /// The source's bones that move, and that no bone follows or follows a descendant of.
    pub fn left_out(&self, source: &Armature) -> Vec<usize> {
        let mut has_effect = vec![false; source.bones.len()];
        for link in (0..self.by_target.len()).filter_map(|bone| self.link(bone)) {
            has_effect[link.from] = true;
            has_effect[link.to] = true;
        }
        for &bone in source.parents_first.iter().rev() {
            if let Some(parent) = source.bones[bone].parent {
                has_effect[parent] |= has_effect[bone];
            }
        }
        let moves = keyed_bones(source, true);
        (0..moves.len()).filter(|&bone| moves[bone] && !has_effect[bone]).collect()
    }

    /// Makes both anatomies agree with the links: the same hips, and the same parts if either is a
    /// humanoid whose limbs are all linked. A bone map can so make a humanoid of the other rig.
    fn reconcile(&self, source: &mut Body<'_>, target: &mut Body<'_>, settings: &Retarget) {
        if let (Some(theirs), Some(ours), []) =
            (&source.anatomy.humanoid, &target.anatomy.humanoid, &*settings.pairs)
        {
            source.anatomy.hips = theirs.hips();
            target.anatomy.hips = ours.hips();
            return;
        }
        let followers = self.followers(source.armature, target.armature);
        let ours = target.anatomy.humanoid.take();
        let ours =
            ours.or_else(|| source.anatomy.humanoid.as_ref()?.renumbered(|bone| followers[bone]));
        let theirs = ours.as_ref().and_then(|ours| ours.renumbered(|bone| self.source(bone)));
        let ours = ours.filter(|_| theirs.is_some());

        let tree = Tree::of(target.armature);
        let linked = || tree.all().filter(|&bone| self.by_target[bone].is_some());
        let hips = (ours.as_ref().map(Humanoid::hips))
            .or(followers[source.anatomy.hips])
            .or_else(|| linked().find(|&bone| bone == target.anatomy.hips))
            .or_else(|| linked().min_by_key(|&bone| Reverse(tree.descendants(bone).len())))
            .expect("a bone is linked");
        source.anatomy.hips = self.source(hips).expect("the hips are linked");
        target.anatomy.hips = hips;
        source.anatomy.humanoid = theirs;
        target.anatomy.humanoid = ours;
    }

    /// The target's own clips may travel by a bone above its spine, and the new ones must too.
    fn reconcile_animals(
        &mut self,
        source: &mut Body<'_>,
        target: &mut Body<'_>,
        (theirs, ours): (Quadruped, Quadruped),
    ) {
        if !Tree::of(target.armature).subtree_contains(target.anatomy.hips, ours.spine[0]) {
            target.anatomy.hips = ours.spine[0];
        }
        self.by_target[target.anatomy.hips] = self.by_target[ours.spine[0]];
        source.anatomy.hips = theirs.spine[0];
        source.anatomy.quadruped = Some(theirs);
        target.anatomy.quadruped = Some(ours);
    }

    fn link_animals(&mut self, theirs: &Quadruped, ours: &Quadruped, rests: [&[DAffine3]; 2]) {
        for (from, to) in [(&theirs.neck, &ours.neck), (&theirs.spine, &ours.spine)] {
            self.link_chain(
                from,
                &chain_fractions(from, rests[0]),
                to,
                &chain_fractions(to, rests[1]),
            );
        }
        for (from, to) in theirs.legs.iter().zip(&ours.legs) {
            let (from_fractions, to_fractions) =
                (chain_fractions(from, rests[0]), chain_fractions(to, rests[1]));
            let is_alike = from.len() == to.len()
                && from_fractions
                    .iter()
                    .zip(&to_fractions)
                    .all(|(a, b)| (a - b).abs() < SAME_PROPORTIONS);
            self.link_segments(from, to, rests, is_alike);
        }
        // Tails are modelled straight, however they hang.
        self.link_segments(&theirs.tail, &ours.tail, rests, true);
    }

    /// Links each bone of a leg or a tail to the source's bone at the same fraction of the chain's
    /// length. If it `aims`, it also points as that bone does.
    fn link_segments(&mut self, from: &[usize], to: &[usize], rests: [&[DAffine3]; 2], aims: bool) {
        let Some(last) = from.len().checked_sub(2) else { return };
        if let Some(&tip) = to.last() {
            self.by_target[tip] = Some(Link::at(from[last + 1]));
        }
        let (from_fractions, to_fractions) =
            (chain_fractions(from, rests[0]), chain_fractions(to, rests[1]));
        for (pair, chain_fractions) in to.windows(2).zip(to_fractions.windows(2)) {
            let passed = from_fractions
                .partition_point(|&it| it <= chain_fractions[0].midpoint(chain_fractions[1]));
            let beside = passed.saturating_sub(1).min(last);
            self.by_target[pair[0]] = Some(Link::at(from[beside]));
            self.aims[pair[0]] = aims.then_some((pair[1], [from[beside], from[beside + 1]]));
        }
    }

    fn link_parts(
        &mut self,
        theirs: &Humanoid,
        ours: &Humanoid,
        [their_rest, our_rest]: [&[DAffine3]; 2],
    ) {
        for (from, to) in [(&theirs.neck, &ours.neck), (&theirs.spine, &ours.spine)] {
            self.link_chain(
                from,
                &chain_fractions(from, their_rest),
                to,
                &chain_fractions(to, our_rest),
            );
        }
        let mut link = |from: Option<usize>, to: Option<usize>| {
            if let Some((from, to)) = from.zip(to) {
                self.by_target[to] = Some(Link::at(from));
            }
        };
        // Where only the source has a pelvis apart from its hips, that is what carries the legs.
        link(theirs.pelvis.or(Some(theirs.hips())), ours.pelvis.or(Some(ours.hips())));
        for (&from, &to) in theirs.face.iter().zip(&ours.face) {
            link(from, to);
        }
        for (from, to) in theirs.arms.iter().zip(&ours.arms) {
            link(from.collar, to.collar);
            link(Some(from.upper), Some(to.upper));
            link(Some(from.lower), Some(to.lower));
            link(from.hand, to.hand);
            // Motion capture often has one or two unmeasured fingers, and a mitten is not an index
            // finger.
            if from.has_fingers() && to.has_fingers() {
                // A finger that the source lacks curls with the one beside it.
                let nearest = |finger: usize| {
                    from.fingers[finger.min(1)..=finger].iter().rfind(|it| !it.is_empty())
                };
                let fingers = to
                    .fingers
                    .iter()
                    .enumerate()
                    .filter_map(|(finger, to)| Some((nearest(finger)?, to)));
                for (&from, &to) in fingers.flat_map(|(from, to)| from.iter().zip(to)) {
                    link(Some(from), Some(to));
                }
            }
        }
        for (from, to) in theirs.legs.iter().zip(&ours.legs) {
            link(Some(from.upper), Some(to.upper));
            link(Some(from.lower), Some(to.lower));
            link(Some(from.foot), Some(to.foot));
            link(from.toes, to.toes);
        }
    }

    /// Links each bone of a chain to the place that is as far along the source's chain.
    fn link_chain(
        &mut self,
        from: &[usize],
        from_fractions: &[f64],
        to: &[usize],
        to_fractions: &[f64],
    ) {
        let Some(last) = from.len().checked_sub(1) else { return };
        for (place, (&bone, &fraction)) in to.iter().zip(to_fractions).enumerate() {
            let next = from_fractions.partition_point(|&passed| passed <= fraction);
            self.by_target[bone] = Some(match next {
                _ if place == 0 => Link::at(from[0]),
                _ if from.len() == to.len() => Link::at(from[place]),
                _ if next > last => Link::at(from[last]),
                _ => {
                    let (start, end) = (from_fractions[next - 1], from_fractions[next]);
                    Link {
                        from: from[next - 1],
                        to: from[next],
                        towards: (fraction - start) / (end - start),
                    }
                }
            });
        }
    }

    /// Links what else both bodies have below their hips, such as a tail, by name. Namesakes
    /// must hang from the same part, since one rig's `Hip` is another's pelvis and a third's thigh.
    fn link_extras(&mut self, source: &Body<'_>, target: &Body<'_>, namesakes: &[Option<usize>]) {
        let followers = self.followers(source.armature, target.armature);
        for &bone in &target.armature.parents_first {
            let Some(from) = namesakes[bone].filter(|&it| followers[it].is_none()) else {
                continue;
            };
            let ours = target.armature.bones[bone].parent.and_then(|parent| self.source(parent));
            if self.by_target[bone].is_none()
                && ours.is_some()
                && ours == source.armature.bones[from].parent
            {
                self.by_target[bone] = Some(Link::at(from));
            }
        }
    }
}

/// For each bone, whether a clip has curves for it: any, or only those that move.
fn keyed_bones(armature: &Armature, must_move: bool) -> Vec<bool> {
    let mut is_keyed = vec![false; armature.bones.len()];
    for (&bone, track) in armature.clips.iter().flat_map(|clip| &clip.tracks) {
        is_keyed[bone] |= !must_move || track.moves();
    }
    is_keyed
}

/// How far along a chain each of its bones is, from 0 to 1.
fn chain_fractions(chain: &[usize], rest: &[DAffine3]) -> Vec<f64> {
    let mut reached = vec![0.0];
    for pair in chain.windows(2) {
        reached.push(reached[reached.len() - 1] + line(rest, [pair[0], pair[1]]).length());
    }
    let length = reached[reached.len() - 1].max(f64::MIN_POSITIVE);
    reached.into_iter().map(|it| it / length).collect()
}

fn check_enough_bones_match(
    source: &Body<'_>,
    target: &Body<'_>,
    bone_map: &BoneMap,
) -> Result<()> {
    let is_keyed = keyed_bones(source.armature, false);
    let keyed = is_keyed.iter().filter(|&&it| it).count();
    let linked =
        Vec::from_iter((0..target.armature.bones.len()).filter_map(|bone| bone_map.source(bone)));
    let matched = linked.iter().filter(|&&bone| is_keyed[bone]).count();
    let [theirs, ours] = [source, target].map(|body| body.anatomy.humanoid.is_some());
    let is_enough =
        theirs && ours || matched * MATCH_ONE_IN >= keyed.min(target.armature.bones.len());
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
fn check_limbs_match(source: &Body<'_>, target: &Body<'_>, bone_map: &BoneMap) -> Result<()> {
    if source.anatomy.humanoid.is_some() && target.anatomy.humanoid.is_some() {
        return Ok(());
    }
    let is_unlinked = |&bone: &usize| bone_map.source(bone).is_none() && !bone_map.is_skipped(bone);
    let ours = limb_among(target, (0..target.armature.bones.len()).filter(is_unlinked));
    let followers = bone_map.followers(source.armature, target.armature);
    let moves = keyed_bones(source.armature, true);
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
    let all = &body.armature.bones;
    let mut is_among = vec![false; body.armature.bones.len()];
    bones.for_each(|bone| is_among[bone] = true);
    let min_length = body.armature.size() * MIN_LIMB_LENGTH;
    let mut pairs = (0..all.len()).filter_map(|bone| Some([all[bone].parent?, bone]));
    let is_limb = |&[parent, bone]: &[usize; 2]| {
        let name = Name::read(&all[parent].name);
        is_among[parent]
            && name.side.is_some()
            && !name.is_helper()
            && line(&body.anatomy.rest, [parent, bone]).length() > min_length
    };
    pairs.find(is_limb).map(|[parent, _]| &*all[parent].name)
}
