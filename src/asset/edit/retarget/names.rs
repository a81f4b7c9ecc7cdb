//! Matching bones by name.

use std::collections::{BTreeMap, VecDeque};

use crate::Armature;
use crate::asset::anatomy::Name;
use crate::asset::edit::adopt::match_by_name;

/// For each target bone, its namesake: exactly, or however it is spelled, or without the words that
/// most of its rig's names start with.
pub(super) fn by_name(source: &Armature, target: &Armature) -> Vec<Option<usize>> {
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
