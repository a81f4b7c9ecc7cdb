//! Which source bone each target bone follows.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use glam::DAffine3;

use super::{Body, Retarget};
use crate::armature::anatomy::{Anatomy, Humanoid, Name};
use crate::armature::edit::adopt::match_by_name;
use crate::armature::hierarchy::{Tree, lineage};
use crate::error::ensure;
use crate::{Armature, Result};

/// Rigs have something in common if one in so many of the bones that could be matched by name is.
const ONE_IN: usize = 3;

/// A place on the source's skeleton: the share `towards` of the way from one bone to the next.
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

pub(super) struct Links {
    /// By target bone.
    links: Vec<Option<Link>>,
    /// Bones that are not to move. They keep their links, which still say what part they are.
    is_skipped: Vec<bool>,
}

impl Links {
    pub fn find(source: &Body<'_>, target: &Body<'_>, settings: &Retarget) -> Result<Self> {
        let count = target.armature.bones.len();
        let mut links = Self { links: vec![None; count], is_skipped: vec![false; count] };
        match source.anatomy.humanoid.as_ref().zip(target.anatomy.humanoid.as_ref()) {
            _ if settings.has_whole_map => {}
            Some((theirs, ours)) => {
                links.link_parts(theirs, &source.anatomy.rest, ours, &target.anatomy.rest);
                links.link_extras(source, target);
            }
            None => {
                links.links = by_name(source.armature, target.armature)
                    .into_iter()
                    .map(|it| it.map(Link::at))
                    .collect()
            }
        }
        for [from, to] in &settings.pairs {
            let link = Link::at(source.armature.bone_index(from)?);
            links.links[target.armature.bone_index(to)?] = Some(link);
        }
        for bone in &settings.skipped {
            links.is_skipped[target.armature.bone_index(bone)?] = true;
        }
        if settings.pairs.is_empty() {
            links.check_enough_match(source, target)?;
        }
        Ok(links)
    }

    /// What moves a target bone.
    pub fn link(&self, bone: usize) -> Option<Link> {
        self.links[bone].filter(|_| !self.is_skipped[bone])
    }

    /// The source bone that is the same part of the body as a target bone.
    pub fn source(&self, bone: usize) -> Option<usize> {
        self.links[bone].map(Link::nearest)
    }

    /// Source bone, then target bone, for each that moves.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.links.len()).filter_map(|bone| Some((self.link(bone)?.nearest(), bone)))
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
        let mut is_felt = vec![false; source.bones.len()];
        for link in (0..self.links.len()).filter_map(|bone| self.link(bone)) {
            is_felt[link.from] = true;
            is_felt[link.to] = true;
        }
        for &bone in source.parents_first.iter().rev() {
            if let Some(parent) = source.bones[bone].parent {
                is_felt[parent] |= is_felt[bone];
            }
        }
        let moves = keyed_bones(source, true);
        (0..moves.len()).filter(|&bone| moves[bone] && !is_felt[bone]).collect()
    }

    /// For each target bone at the top of a foot that hangs beside the body and follows nothing, as
    /// in a rig that was made for IK, the bone that moves the nearest part of the body.
    pub fn carriers(&self, target: &Body<'_>) -> Vec<Option<usize>> {
        let (tree, Anatomy { rest, hips, feet, .. }) = (Tree::of(target.armature), &target.anatomy);
        let mut carriers = vec![None; rest.len()];
        for foot in feet.iter().map(|foot| foot.bone).filter(|&foot| !tree.holds(*hips, foot)) {
            let is_its_own = |&bone: &usize| {
                let feet_below = feet.iter().filter(|it| tree.holds(bone, it.bone));
                !tree.holds(bone, *hips) && feet_below.count() == 1
            };
            let top = tree.above(foot).take_while(is_its_own).last().unwrap_or(foot);
            let is_spoken_for = |bone: usize| self.links[bone].is_some() || self.is_skipped[bone];
            if tree.below(top).chain([top]).any(is_spoken_for) {
                continue;
            }
            let apart = |bone: usize| rest[bone].translation.distance(rest[foot].translation);
            let nearest = tree.below(*hips).min_by(|&a, &b| apart(a).total_cmp(&apart(b)));
            let mut line = nearest.into_iter().flat_map(|it| lineage(&target.armature.bones, it));
            carriers[top] = line.find(|&bone| self.link(bone).is_some());
        }
        carriers
    }

    /// Makes the two anatomies say the same as the links: the same hips, and the same parts if
    /// either is a humanoid whose limbs are all linked. That is how a map makes one of the other.
    pub fn reconcile(&self, source: &mut Body<'_>, target: &mut Body<'_>) {
        let followers = self.followers(source.armature, target.armature);
        let ours = target.anatomy.humanoid.take();
        let ours =
            ours.or_else(|| source.anatomy.humanoid.as_ref()?.renumbered(|bone| followers[bone]));
        let theirs = ours.as_ref().and_then(|ours| ours.renumbered(|bone| self.source(bone)));
        let ours = ours.filter(|_| theirs.is_some());

        let tree = Tree::of(target.armature);
        let linked = || tree.all().filter(|&bone| self.links[bone].is_some());
        let hips = (ours.as_ref().map(Humanoid::hips))
            .or(followers[source.anatomy.hips])
            .or_else(|| linked().find(|&bone| bone == target.anatomy.hips))
            .or_else(|| linked().min_by_key(|&bone| Reverse(tree.below(bone).len())))
            .expect("a bone is linked");
        source.anatomy.hips = self.source(hips).expect("the hips are linked");
        target.anatomy.hips = hips;
        source.anatomy.humanoid = theirs;
        target.anatomy.humanoid = ours;
    }

    fn link_parts(
        &mut self,
        theirs: &Humanoid,
        their_rest: &[DAffine3],
        ours: &Humanoid,
        our_rest: &[DAffine3],
    ) {
        for (from, to) in [(&theirs.neck, &ours.neck), (&theirs.spine, &ours.spine)] {
            self.link_chain(from, &shares(from, their_rest), to, &shares(to, our_rest));
        }
        let mut link = |from: Option<usize>, to: Option<usize>| {
            if let Some((from, to)) = from.zip(to) {
                self.links[to] = Some(Link::at(from));
            }
        };
        for (from, to) in theirs.arms.iter().zip(&ours.arms) {
            link(from.collar, to.collar);
            link(Some(from.upper), Some(to.upper));
            link(Some(from.lower), Some(to.lower));
            link(from.hand, to.hand);
            // Capture has a finger or two that were never measured, and a mitten is no index.
            if from.has_fingers() && to.has_fingers() {
                let fingers = from.fingers.iter().zip(&to.fingers);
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
    fn link_chain(&mut self, from: &[usize], from_shares: &[f64], to: &[usize], to_shares: &[f64]) {
        let Some(last) = from.len().checked_sub(1) else { return };
        for (place, (&bone, &share)) in to.iter().zip(to_shares).enumerate() {
            let next = from_shares.partition_point(|&passed| passed <= share);
            self.links[bone] = Some(match next {
                _ if place == 0 => Link::at(from[0]),
                _ if from.len() == to.len() => Link::at(from[place]),
                _ if next > last => Link::at(from[last]),
                _ => {
                    let (start, end) = (from_shares[next - 1], from_shares[next]);
                    Link {
                        from: from[next - 1],
                        to: from[next],
                        towards: (share - start) / (end - start),
                    }
                }
            });
        }
    }

    /// Links what else both humanoids have below their hips, such as a tail, by name. Namesakes
    /// must hang from the same part, since one rig's `Hip` is another's pelvis and a third's thigh.
    fn link_extras(&mut self, source: &Body<'_>, target: &Body<'_>) {
        let namesakes = by_name(source.armature, target.armature);
        let followers = self.followers(source.armature, target.armature);
        for &bone in &target.armature.parents_first {
            let Some(from) = namesakes[bone].filter(|&it| followers[it].is_none()) else {
                continue;
            };
            let ours = target.armature.bones[bone].parent.and_then(|parent| self.source(parent));
            if self.links[bone].is_none()
                && ours.is_some()
                && ours == source.armature.bones[from].parent
            {
                self.links[bone] = Some(Link::at(from));
            }
        }
    }

    fn check_enough_match(&self, source: &Body<'_>, target: &Body<'_>) -> Result<()> {
        let is_keyed = keyed_bones(source.armature, false);
        let keyed = is_keyed.iter().filter(|&&it| it).count();
        let linked = Vec::from_iter((0..self.links.len()).filter_map(|bone| self.source(bone)));
        let matched = linked.iter().filter(|&&bone| is_keyed[bone]).count();
        let [theirs, ours] = [source, target].map(|body| body.anatomy.humanoid.is_some());
        let is_enough = theirs && ours || matched * ONE_IN >= keyed.min(self.links.len());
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
fn shares(chain: &[usize], rest: &[DAffine3]) -> Vec<f64> {
    let mut reached = vec![0.0];
    for pair in chain.windows(2) {
        reached.push(
            reached[reached.len() - 1]
                + rest[pair[0]].translation.distance(rest[pair[1]].translation),
        );
    }
    let length = reached[reached.len() - 1].max(f64::MIN_POSITIVE);
    reached.into_iter().map(|it| it / length).collect()
}

/// For each target bone, its namesake: exactly, or however it is spelled, or without the words that
/// most of its rig's names start with.
fn by_name(source: &Armature, target: &Armature) -> Vec<Option<usize>> {
    let mut namesakes = match_by_name(&target.bones, &source.bones);
    let spelled =
        |it: &Armature| Vec::from_iter(it.bones.iter().map(|bone| Name::read(&bone.name)));
    let unprefixed = |it: &Armature| Name::read_unprefixed(it.bones.iter().map(|bone| bone.name()));
    let (theirs, ours) =
        ([spelled(source), unprefixed(source)], [spelled(target), unprefixed(target)]);

    for [their_pass, our_pass] in [[0, 0], [1, 0], [0, 1], [1, 1]] {
        let mut is_taken = vec![false; source.bones.len()];
        for &bone in namesakes.iter().flatten() {
            is_taken[bone] = true;
        }
        let mut free = BTreeMap::<_, VecDeque<usize>>::new();
        for (bone, name) in theirs[their_pass].iter().enumerate() {
            if !is_taken[bone] && !name.words.is_empty() {
                free.entry(name).or_default().push_back(bone);
            }
        }
        for (namesake, name) in namesakes.iter_mut().zip(&ours[our_pass]) {
            *namesake = namesake.or_else(|| free.get_mut(name)?.pop_front());
        }
    }
    namesakes
}
