//! What the kernel does for one character at one level of detail.

use glam::DAffine3;

use super::{Baked, BoneChannels};
use crate::Affine;
use crate::armature::lineage;
use crate::math::Trs;

#[derive(Debug)]
pub(crate) struct Detail {
    /// How many of a frame's pairs of channels the kept bones need.
    pub pairs: usize,
    /// Leaves every bone in [its own slot](Slot::of_bone).
    pub poses: Sweep,
    /// Reaches only the joints and the seats, and reuses slots so that they stay in cache.
    pub palettes: Sweep,
}

/// One walk down the hierarchy.
#[derive(Debug)]
pub(crate) struct Sweep {
    /// Parents first.
    pub steps: Vec<Step>,
    /// The joints of a palette, or the bones that a pose drops. Those that hang on the placement
    /// come first, and then each step's.
    pub attachments: Vec<Attachment>,
    pub on_placement: usize,
    /// Where each of the bones that carry riders is left.
    pub seats: Vec<Slot>,
    pub slots: usize,
}

/// The place of a matrix in a sweep's working memory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot(u32);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub bone: u32,
    pub channels: BoneChannels,
    /// False if the scale is 1 in every clip.
    pub scales: bool,
    pub parent: Slot,
    pub slot: Slot,
    /// How many attachments hang on this bone.
    pub attachments: u32,
}

/// An output that is a bone times a fixed matrix.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Attachment {
    pub output: u32,
    pub rows: [[f32; 4]; 3],
}

impl Slot {
    /// Every sweep starts from here.
    pub const PLACEMENT: Self = Self(0);

    #[inline(always)]
    pub fn of_bone(bone: usize) -> Self {
        Self(bone as u32 + 1)
    }

    #[inline(always)]
    pub fn get(self) -> usize {
        self.0 as usize
    }
}

/// The kept bone that something hangs on, or else the placement, and where it is in that.
#[derive(Clone, Copy, Default)]
struct Anchor {
    bone: Option<usize>,
    offset: DAffine3,
}

impl Anchor {
    fn then(self, offset: DAffine3) -> Self {
        Self { offset: self.offset * offset, ..self }
    }
}

impl Detail {
    /// Keeps the bones of `level`, and those that lead to any of `seats`, which are in order.
    pub fn new(character: &Baked, level: usize, seats: &[usize]) -> Self {
        let Baked { bones, channels, .. } = character;
        let mut kept = leading_to(character, seats.iter().copied());
        for (kept, &last_level) in kept.iter_mut().zip(&character.last_level) {
            *kept |= last_level >= level;
        }
        let last_needed = channels.keyed.iter().rposition(|channel| kept[channel.bone as usize]);
        let pairs = last_needed.map_or(0, |number| number / 2 + 1);

        let anchors = anchors(character, &kept);
        let dropped = (0..bones.len()).filter(|&bone| !kept[bone]);
        let dropped = dropped.map(|bone| (bone, anchors[bone])).collect();
        let own_slots = Vec::from_iter((0..bones.len()).map(Slot::of_bone));
        let poses = Sweep::new(character, &kept, &own_slots, dropped, seats);

        let joints = character.joints.iter().map(|(bone, bind)| anchors[*bone].then(bind.widen()));
        let joints = Vec::from_iter(joints.enumerate());
        let ends = joints.iter().filter_map(|(_, joint)| joint.bone).chain(seats.iter().copied());
        let needed = leading_to(character, ends);
        let palettes = Sweep::new(character, &needed, &few_slots(character, seats), joints, seats);
        Self { pairs, poses, palettes }
    }
}

impl Sweep {
    fn new(
        character: &Baked,
        visited: &[bool],
        slots: &[Slot],
        outputs: Vec<(usize, Anchor)>,
        seats: &[usize],
    ) -> Self {
        let Baked { bones, channels, .. } = character;
        let mut attachments = Vec::with_capacity(outputs.len());
        let mut on_bone = vec![Vec::new(); bones.len()];
        for (output, Anchor { bone, offset }) in outputs {
            let list = bone.map_or(&mut attachments, |bone| &mut on_bone[bone]);
            list.push(Attachment { output: output as u32, rows: Affine::narrow(&offset).rows() });
        }
        let on_placement = attachments.len();

        let mut steps = Vec::new();
        for &bone in character.parents_first.iter().filter(|&&bone| visited[bone]) {
            steps.push(Step {
                bone: bone as u32,
                channels: channels.of_bone[bone],
                scales: channels.scales(bone),
                parent: bones[bone].parent.map_or(Slot::PLACEMENT, |parent| slots[parent]),
                slot: slots[bone],
                attachments: on_bone[bone].len() as u32,
            });
            attachments.append(&mut on_bone[bone]);
        }
        let seats = seats.iter().map(|&bone| slots[bone]).collect();
        let slots = slots.iter().map(|slot| slot.get()).fold(0, usize::max) + 1;
        Self { steps, attachments, on_placement, seats, slots }
    }
}

/// For each bone, whether it is one of `ends` or an ancestor of one.
fn leading_to(character: &Baked, ends: impl Iterator<Item = usize>) -> Vec<bool> {
    let mut leads = vec![false; character.bones.len()];
    for end in ends {
        for bone in lineage(&character.bones, end) {
            if std::mem::replace(&mut leads[bone], true) {
                break;
            }
        }
    }
    leads
}

/// A kept bone is its own anchor. A dropped one is at rest on the nearest kept one.
fn anchors(character: &Baked, kept: &[bool]) -> Vec<Anchor> {
    let mut anchors = vec![Anchor::default(); kept.len()];
    for &index in &character.parents_first {
        let bone = &character.bones[index];
        let above = bone.parent.map_or(Anchor::default(), |parent| anchors[parent]);
        anchors[index] = match kept[index] {
            true => Anchor { bone: Some(index), offset: DAffine3::IDENTITY },
            false => above.then(Trs::from(bone.rest).matrix()),
        };
    }
    anchors
}

/// A sweep goes depth first, so it needs only one bone at each depth. Seats outlast it, and so
/// have slots of their own.
fn few_slots(character: &Baked, seats: &[usize]) -> Vec<Slot> {
    let mut slots = vec![Slot::PLACEMENT; character.bones.len()];
    for &bone in &character.parents_first {
        let above = character.bones[bone].parent.map_or(Slot::PLACEMENT, |parent| slots[parent]);
        slots[bone] = Slot(above.0 + 1);
    }
    let deepest = slots.iter().map(|slot| slot.0).fold(0, u32::max);
    for (&seat, slot) in seats.iter().zip(deepest + 1..) {
        slots[seat] = Slot(slot);
    }
    slots
}
