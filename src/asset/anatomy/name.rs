//! What the names that riggers give bones say: a side, and some words.

use std::collections::BTreeMap;
use std::ops::Range;

/// Words of bones that steer or smooth a limb, and are no part of it.
const HELPERS: &[&str] = &[
    "ik", "fk", "ctrl", "control", "pole", "target", "twist", "roll", "mch", "org", "tweak", "end",
    "nub", "leaf",
];

/// Words that some rigs join to a lone `l` or `r`, as in `Rthigh`.
const JOINED_TO_A_SIDE: &[&str] = &[
    "ankle", "arm", "bicep", "bicept", "calf", "clavicle", "collar", "elbow", "femur", "foot",
    "forearm", "hand", "hip", "humerus", "knee", "leg", "radius", "shin", "shoulder", "thigh",
    "tibia", "toe", "toes", "wrist",
];

/// No rig has a longer prefix, in words.
const MAX_PREFIX_WORDS: usize = 8;

/// A side of the body.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::asset) enum Side {
    Left,
    Right,
}

impl Side {
    pub fn opposite(self) -> Self {
        if self == Self::Left { Self::Right } else { Self::Left }
    }

    fn of(word: &str) -> Option<Self> {
        match word {
            "l" | "left" => Some(Self::Left),
            "r" | "right" => Some(Self::Right),
            _ => None,
        }
    }
}

/// A bone name with its spelling normalised, so that `upper_arm.L` and `rig:LeftUpperArm` are
/// equal.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::asset) struct Name {
    pub side: Option<Side>,
    /// In lower case, numbers among them.
    pub words: Vec<String>,
}

impl Name {
    pub fn read(name: &str) -> Self {
        Self::of_words(words(name))
    }

    /// A rig's names, without any first words that most of them share, such as `mixamorig`.
    pub fn read_unprefixed<'a>(names: impl Iterator<Item = &'a str>) -> Vec<Self> {
        let mut all = Vec::from_iter(names.map(words));
        for _ in 0..MAX_PREFIX_WORDS {
            let Some(prefix) = usual_first_word(&all) else { break };
            for words in all.iter_mut().filter(|words| words.len() > 1 && words[0] == prefix) {
                words.remove(0);
            }
        }
        all.into_iter().map(Self::of_words).collect()
    }

    fn of_words(mut words: Vec<String>) -> Self {
        let place = words.iter().rposition(|word| Side::of(word).is_some());
        let side = place.and_then(|place| Side::of(&words.remove(place)));
        Self { side, words }
    }

    /// Whether one of `terms` is a word of the name, or two in a row.
    pub fn has(&self, terms: &[&str]) -> bool {
        let nexts = self.words.iter().skip(1).map(String::as_str).chain([""]);
        self.words.iter().zip(nexts).any(|(word, next)| {
            let mut rests = terms.iter().filter_map(|term| term.strip_prefix(word));
            rests.any(|rest| rest.is_empty() || rest == next)
        })
    }

    /// Whether it names a body part on that side, and not a control or twist bone of the part.
    pub fn is_part(&self, side: Option<Side>, terms: &[&str]) -> bool {
        self.side == side && self.has(terms) && !self.is_helper()
    }

    pub fn is_helper(&self) -> bool {
        self.has(HELPERS)
    }

    /// Some exporters number every bone, so that left and right differ in more than their side.
    pub fn without_numbers(mut self) -> Self {
        self.words.retain(|word| !word.starts_with(|c: char| c.is_ascii_digit()));
        self
    }
}

/// `text` with each word for a side changed to the other's, in the same case.
pub(in crate::asset) fn swap_sides(text: &str) -> String {
    const SIDES: [[&str; 2]; 5] =
        [["l", "r"], ["L", "R"], ["left", "right"], ["Left", "Right"], ["LEFT", "RIGHT"]];
    let mut swapped = text.to_owned();
    for span in spans(text).into_iter().rev() {
        let word = &text[span.clone()];
        let joined = joined_side(&word.to_ascii_lowercase())
            .filter(|[_, part]| JOINED_TO_A_SIDE.contains(part))
            .map(|[side, _]| side.len());
        let side = &word[..joined.unwrap_or(word.len())];
        if let Some([left, right]) = SIDES.into_iter().find(|pair| pair.contains(&side)) {
            let other = if side == left { right } else { left };
            swapped.replace_range(span.start..span.start + side.len(), other);
        }
    }
    swapped
}

fn usual_first_word(names: &[Vec<String>]) -> Option<String> {
    let mut counts = BTreeMap::<&str, usize>::new();
    for words in names.iter().filter(|words| words.len() > 1) {
        *counts.entry(&words[0]).or_default() += 1;
    }
    let (word, count) = counts.into_iter().max_by_key(|&(_, count)| count)?;
    (count > 1 && 2 * count > names.len() && Side::of(word).is_none()).then(|| word.into())
}

fn words(name: &str) -> Vec<String> {
    let name = name.rsplit([':', '|']).next().unwrap_or(name);
    let mut words = Vec::new();
    for span in spans(name) {
        let word = name[span].to_lowercase();
        // Some exporters drop both the colon and the capitals.
        let word = word.strip_prefix("mixamorig").filter(|it| !it.is_empty()).unwrap_or(&word);
        match joined_side(word) {
            Some(parts) => words.extend(parts.map(String::from)),
            None => words.push(word.into()),
        }
    }
    words
}

fn joined_side(word: &str) -> Option<[&str; 2]> {
    ["left", "right", "l", "r"].into_iter().find_map(|side| {
        let rest = word.strip_prefix(side)?;
        let is_word =
            if side.len() > 1 { rest.len() > 2 } else { JOINED_TO_A_SIDE.contains(&rest) };
        is_word.then_some([side, rest])
    })
}

/// Where the words are: `LHipJoint_2` has `L`, `Hip`, `Joint` and `2`.
fn spans(text: &str) -> Vec<Range<usize>> {
    let mut spans: Vec<Range<usize>> = Vec::new();
    let mut previous = ' ';
    let nexts = text.chars().skip(1).chain([' ']);
    for ((at, c), next) in text.char_indices().zip(nexts) {
        let starts_word = !previous.is_alphanumeric()
            || previous.is_ascii_digit() != c.is_ascii_digit()
            || c.is_uppercase() && (previous.is_lowercase() || next.is_lowercase());
        let end = at + c.len_utf8();
        match spans.last_mut() {
            _ if !c.is_alphanumeric() => {}
            Some(span) if !starts_word => span.end = end,
            _ => spans.push(at..end),
        }
        previous = c;
    }
    spans
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_the_same_however_it_is_spelled() {
        let plain = Name { side: Some(Side::Left), words: vec!["upper".into(), "arm".into()] };
        for name in
            ["upper_arm.L", "rig:LeftUpperArm", "LUpperArm", "l upper arm", "UPPER_ARM_LEFT"]
        {
            assert_eq!(Name::read(name), plain, "{name}");
        }
        assert_eq!(Name::read("Rthigh"), Name::read("thigh_r"));
        assert_eq!(Name::read("mixamorigleftarm"), Name::read("mixamorig:LeftArm"));
        assert_eq!(Name::read("ring").side, None);
    }

    #[test]
    fn only_whole_words_swap_sides() {
        assert_eq!(swap_sides("left foot, RightHand, toe.L"), "right foot, LeftHand, toe.R");
        assert_eq!(swap_sides("footstep lfoot, Rthigh"), "footstep rfoot, Lthigh");
        assert_eq!(swap_sides("Land brightly, leftovers"), "Land brightly, leftovers");
    }
}
