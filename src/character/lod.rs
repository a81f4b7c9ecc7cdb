//! What the kernel does for one character at one LOD.

use glam::{DAffine3, DMat3};

use super::bone::leading_to;
use super::{Baked, BoneChannels};
use crate::Affine;
use crate::support::math::Trs;

#[derive(Debug)]
pub(crate) struct Lod {
    /// How many of a frame's pairs of channels the kept bones need.
    pub pairs: usize,
    /// Its outputs are the bones.
    pub poses: Sweep,
    /// Its outputs are the joints.
    pub palettes: Sweep,
    /// For each true bone.
    anchors: Vec<Anchor>,
}

/// One walk down the hierarchy, which visits only the bones that lead to an output or a socket.
#[derive(Debug)]
pub(crate) struct Sweep {
    /// Parents first.
    pub steps: Vec<SweepStep>,
    /// The outputs that are attached to the placement, and then each step's.
    pub outputs: Vec<SweepOutput>,
    pub outputs_on_placement: usize,
    /// The slot in which the sweep leaves each socket's bone.
    pub sockets: Vec<MatrixSlot>,
    pub slots: usize,
}

/// The index of a matrix in a sweep's working memory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MatrixSlot(u32);

#[derive(Clone, Copy, Debug)]
pub(crate) struct SweepStep {
    pub bone: u32,
    pub channels: BoneChannels,
    /// False if the scale is 1 in every clip.
    pub scales: bool,
    pub parent: MatrixSlot,
    /// Never the previous step's slot, because outputs are written one step late.
    pub slot: MatrixSlot,
    /// How many outputs are attached to this bone.
    pub outputs: u32,
}

/// A matrix to write, which is an aligned bone times a fixed one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SweepOutput {
    /// Its index in the pose or the palette.
    pub index: u32,
    pub rows: [[f32; 4]; 3],
    pub is_translation: bool,
}

impl MatrixSlot {
    pub const PLACEMENT: Self = Self(0);

    #[inline(always)]
    pub fn get(self) -> usize {
        self.0 as usize
    }
}

/// The kept bone that something is attached to, or else the placement, and the offset from it.
#[derive(Clone, Copy, Debug, Default)]
struct Anchor {
    bone: Option<usize>,
    offset: DAffine3,
}

impl Anchor {
    fn then(self, offset: DAffine3) -> Self {
        Self { offset: self.offset * offset, ..self }
    }
}

impl Lod {
    /// Keeps the bones of `lod`, and those that lead to any of `sockets`.
    pub fn new(character: &Baked, lod: usize, sockets: &[usize]) -> Self {
        let channels = &character.channels;
        let mut kept = leading_to(&character.bones, sockets.iter().copied());
        for (kept, &last_lod) in kept.iter_mut().zip(&character.last_lod) {
            *kept |= last_lod >= lod;
        }
        let last_needed = channels.keyed.iter().rposition(|channel| kept[channel.bone as usize]);
        let anchors = anchors(character, &kept);
        let aligned = anchors.iter().zip(&channels.alignments);
        let bones = Vec::from_iter(aligned.map(|(anchor, it)| anchor.then(it.to_true_bone())));
        let joints = character.joints.iter().map(|(bone, bind)| anchors[*bone].then(bind.widen()));
        Self {
            pairs: last_needed.map_or(0, |number| number / 2 + 1),
            poses: Sweep::new(character, bones.clone(), sockets),
            palettes: Sweep::new(character, joints.collect(), sockets),
            anchors: bones,
        }
    }

    #[inline(always)]
    pub fn keeps(&self, bone: u32) -> bool {
        self.anchors[bone as usize].bone == Some(bone as usize)
    }

    /// The kept aligned bone that draws a true bone, or `None` for model space, and the true bone in that space.
    #[inline]
    pub fn anchor(&self, bone: usize) -> (Option<usize>, &DAffine3) {
        (self.anchors[bone].bone, &self.anchors[bone].offset)
    }
}

impl Sweep {
    fn new(character: &Baked, anchors: Vec<Anchor>, sockets: &[usize]) -> Self {
        let Baked { bones, parents_first, channels, .. } = character;
        let ends = anchors.iter().filter_map(|anchor| anchor.bone).chain(sockets.iter().copied());
        let visited = leading_to(bones, ends);
        let order = Vec::from_iter(parents_first.iter().copied().filter(|&bone| visited[bone]));
        let slots = assign_slots(character, &order, sockets);

        let mut outputs = Vec::with_capacity(anchors.len());
        let mut on_bone = vec![Vec::new(); bones.len()];
        for (Anchor { bone, offset }, index) in anchors.into_iter().zip(0..) {
            let rows = Affine::narrow(&offset).rows();
            let is_translation = offset.matrix3 == DMat3::IDENTITY;
            let output = SweepOutput { index, rows, is_translation };
            bone.map_or(&mut outputs, |bone| &mut on_bone[bone]).push(output);
        }
        let outputs_on_placement = outputs.len();
        outputs.extend(order.iter().flat_map(|&bone| &on_bone[bone]));

        let step = |&bone: &usize| SweepStep {
            bone: bone as u32,
            channels: channels.of_bone[bone],
            scales: channels.scales(bone),
            parent: bones[bone].parent.map_or(MatrixSlot::PLACEMENT, |parent| slots[parent]),
            slot: slots[bone],
            outputs: on_bone[bone].len() as u32,
        };
        Self {
            steps: order.iter().map(step).collect(),
            outputs,
            outputs_on_placement,
            sockets: sockets.iter().map(|&bone| slots[bone]).collect(),
            slots: slots.iter().map(|slot| slot.get()).fold(0, usize::max) + 1,
        }
    }
}

/// A kept bone is its own anchor. A dropped one is at rest on the nearest kept one.
fn anchors(character: &Baked, kept: &[bool]) -> Vec<Anchor> {
    let mut anchors = vec![Anchor::default(); kept.len()];
    for &index in &character.parents_first {
        let (bone, alignment) = (&character.bones[index], character.channels.alignments[index]);
        let above = bone.parent.map_or(Anchor::default(), |parent| anchors[parent]);
        anchors[index] = match kept[index] {
            true => Anchor { bone: Some(index), offset: DAffine3::IDENTITY },
            false => above
                .then(DAffine3::from_quat(alignment.parent.conjugate()))
                .then(Trs::from(bone.rest).matrix())
                .then(DAffine3::from_quat(alignment.own)),
        };
    }
    anchors
}

/// Gives the bones as few slots as possible, so that they stay in cache. A slot is free once its
/// bone's last child is resolved and its outputs are written. Sockets outlast the sweep.
fn assign_slots(character: &Baked, order: &[usize], sockets: &[usize]) -> Vec<MatrixSlot> {
    let bones = &character.bones;
    let mut last_read = vec![0; bones.len()];
    for (position, &bone) in order.iter().enumerate() {
        last_read[bone] = position + 1;
        if let Some(parent) = bones[bone].parent {
            last_read[parent] = position;
        }
    }
    for &socket in sockets {
        last_read[socket] = usize::MAX;
    }

    let mut slots = vec![MatrixSlot::PLACEMENT; bones.len()];
    let mut free = Vec::new();
    let mut count = 0;
    for (position, &bone) in order.iter().enumerate() {
        slots[bone] = free.pop().unwrap_or_else(|| {
            count += 1;
            MatrixSlot(count)
        });
        // This step reads the parent, and writes the outputs of the previous bone. They may be one.
        let parent = bones[bone].parent;
        let before = order[..position].last().copied().filter(|&before| Some(before) != parent);
        let read_now = parent.into_iter().chain(before);
        free.extend(read_now.filter(|&read| last_read[read] == position).map(|read| slots[read]));
    }
    slots
}
