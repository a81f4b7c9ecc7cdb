//! Measuring where the bones go on one clip or one gait.
//!
//! Samples alone would miss what lies between them. So the clip is cut into short slices, and each
//! is posed with a bound on how far any pose within it can stray.

use glam::DVec3;

use super::blur::{MatrixInterval, PoseInterval};
use super::sample::Keys;
use crate::character::{Baked, BoundsPadding, ClipBounds, Segment, self_and_ancestors};
use crate::support::math::DSphere;

/// How finely to cut. Finer is tighter, and any is conservative.
#[derive(Clone, Copy)]
struct Grid {
    slices: usize,
    weights: usize,
}

/// Enough to find the middle.
const ROUGH: Grid = Grid { slices: 24, weights: 2 };
const SLICES_PER_FRAME: usize = 2;
const MIN_SLICES: usize = 64;
const MAX_SLICES: usize = 4096;
/// A gait poses each slice many times over.
const MAX_GAIT_SLICES: usize = 160;
const WEIGHTS: usize = 6;
/// Bones above the hub that stray less than this in all are at rest, but for the rounding of keys.
const STILL: f64 = 2e-4;
/// What that can move the hub, as a share of its reach. A chord is up to twice its quaternion's
/// stray, and a clip and a mix may stray opposite ways.
const HUB_DRIFT: f64 = 4.0 * STILL;

/// The envelope of one clip, or of every blend at one phase between neighbours in `clips`.
pub(crate) fn measure(character: &Baked, clips: &[u32]) -> ClipBounds {
    let frames = |&clip: &u32| character.frames.each(&character.clip(clip).timeline).count();
    let slices = clips.iter().map(frames).fold(0, usize::max) * SLICES_PER_FRAME;
    let most_slices = if clips.len() > 1 { MAX_GAIT_SLICES } else { MAX_SLICES };
    let fine = Grid { slices: slices.clamp(MIN_SLICES, most_slices), weights: WEIGHTS };

    let mut boxes = vec![(DVec3::INFINITY, DVec3::NEG_INFINITY); character.bones.len()];
    visit(character, clips, ROUGH, |bone, placed| {
        let center = placed[bone].sphere().center;
        boxes[bone] = either(boxes[bone], (center, center));
    });
    let middle = |(low, high): (DVec3, DVec3)| DSphere { center: low.midpoint(high), radius: 0.0 };
    let mut whole = boxes.iter().copied().reduce(either).map_or(DSphere::ORIGIN, middle);
    let mut bones = Vec::from_iter(boxes.into_iter().map(middle));

    let dropped = dropped_branches(character);
    visit(character, clips, fine, |bone, placed| {
        bones[bone].grow_to_contain(placed[bone].sphere());
        whole.grow_to_contain(placed[bone].sphere());
        if let Some(branch) = dropped[bone] {
            whole.grow_to_contain(parent_of(character, bone, placed).carry(branch));
        }
    });

    // A wild clip is better bounded by the length of its bones. So is one that gains less than
    // the allowances for rounding might cost.
    let padding = clips
        .iter()
        .map(|&clip| character.clip(clip).padding)
        .fold(BoundsPadding::NONE, BoundsPadding::or);
    let limit = padding.on(character.extent.radius);
    for sphere in bones.iter_mut().chain([&mut whole]).filter(|sphere| sphere.radius > 0.99 * limit)
    {
        *sphere = DSphere::ORIGIN.grown(limit);
    }

    let is_steady = |&hub: &usize| {
        dropped[hub].is_none() && clips.iter().all(|&clip| is_still_above(character, clip, hub))
    };
    let with_drift =
        |hub: usize| bones[hub].grown(HUB_DRIFT * padding.on(character.extent.reach(hub)));
    let hub = character.extent.hub.filter(is_steady).map(with_drift);
    ClipBounds { whole, bones, hub }
}

/// For each bone that a level of detail drops, a ball round it and all beneath it at rest, in its
/// parent's space. Any such bone can be the first that is dropped, since riders keep their seats.
fn dropped_branches(character: &Baked) -> Vec<Option<DSphere>> {
    let mut beneath = vec![DSphere::ORIGIN; character.bones.len()];
    let mut branches = vec![None; character.bones.len()];
    for &bone in character.parents_first.iter().rev() {
        if character.last_lod[bone] + 1 < character.lods.len() {
            let rest = character.channels.alignments[bone]
                .align(&character.bones[bone].rest.into(), false);
            let branch = beneath[bone].through(&rest.matrix());
            branches[bone] = Some(branch);
            if let Some(parent) = character.bones[bone].parent {
                beneath[parent] = beneath[parent].with(branch);
            }
        }
    }
    branches
}

fn either(a: (DVec3, DVec3), b: (DVec3, DVec3)) -> (DVec3, DVec3) {
    (a.0.min(b.0), a.1.max(b.1))
}

/// Gives `each` every bone in every cell of `grid`, and the bones as far as that one.
fn visit(
    character: &Baked,
    clips: &[u32],
    grid: Grid,
    mut each: impl FnMut(usize, &[MatrixInterval]),
) {
    let mut placed = vec![MatrixInterval::ORIGIN; character.bones.len()];
    let mut slicers = Vec::from_iter(clips.iter().map(|&clip| Slicer::new(character, clip)));
    let spread = 0.5 / grid.weights as f64;
    for slice in 0..grid.slices {
        let phases = [slice, slice + 1].map(|edge| edge as f64 / grid.slices as f64);
        slicers.iter_mut().for_each(|slicer| slicer.cut(phases));
        if let [only] = &slicers[..] {
            sweep(character, &mut placed, |bone| only.locals[bone], &mut each);
        }
        for pair in slicers.windows(2) {
            for weight in (0..grid.weights).map(|cell| (2 * cell + 1) as f64 * spread) {
                let local =
                    |bone: usize| pair[0].locals[bone].mixed(&pair[1].locals[bone], weight, spread);
                sweep(character, &mut placed, local, &mut each);
            }
        }
    }
}

fn sweep(
    character: &Baked,
    placed: &mut [MatrixInterval],
    local: impl Fn(usize) -> PoseInterval,
    each: &mut impl FnMut(usize, &[MatrixInterval]),
) {
    for &bone in &character.parents_first {
        placed[bone] = parent_of(character, bone, placed).child(&local(bone));
        each(bone, placed);
    }
}

fn parent_of(character: &Baked, bone: usize, placed: &[MatrixInterval]) -> MatrixInterval {
    character.bones[bone].parent.map_or(MatrixInterval::ORIGIN, |parent| placed[parent])
}

/// Whether a clip leaves every ancestor of `hub` at its rest rotation and scale.
fn is_still_above(character: &Baked, clip: u32, hub: usize) -> bool {
    let frames = || character.frames.each(&character.clip(clip).timeline);
    let rest = character.rest_clip();
    let at_rest = Keys::new(character, rest, character.segment(rest, 0.0));
    let stray = |bone: usize| {
        let mut interval = PoseInterval::exactly(at_rest.pose(character, bone));
        for (_, segment) in frames() {
            interval
                .include_either_sign(&Keys::new(character, clip, segment).pose(character, bone));
        }
        let least_scale = interval.middle.scale.abs().min_element();
        interval.turn + if interval.stretch > 0.0 { interval.stretch / least_scale } else { 0.0 }
    };
    self_and_ancestors(&character.bones, hub).skip(1).map(stray).sum::<f64>() < STILL
}

/// One clip's local poses over a slice of its time.
struct Slicer<'a> {
    character: &'a Baked,
    clip: u32,
    frames: Vec<(f64, Segment)>,
    locals: Vec<PoseInterval>,
}

impl<'a> Slicer<'a> {
    fn new(character: &'a Baked, clip: u32) -> Self {
        let frames = character.frames.each(&character.clip(clip).timeline).collect();
        Self { character, clip, frames, locals: Vec::new() }
    }

    /// Poses lerp from frame to frame, so the slice's ends and the frames between are its corners.
    fn cut(&mut self, phases: [f64; 2]) {
        let Self { character, clip, .. } = *self;
        let [start, end] = phases.map(|phase| phase * character.clip(clip).duration);
        let keys_at = |time| Keys::new(character, clip, character.segment(clip, time));
        let middle = keys_at(start.midpoint(end));
        self.locals.clear();
        let bones = 0..character.bones.len();
        self.locals.extend(bones.map(|bone| PoseInterval::exactly(middle.pose(character, bone))));

        let first = self.frames.partition_point(|&(time, _)| time < start);
        let within = self.frames[first..].iter().take_while(|&&(time, _)| time <= end);
        let within = within.map(|&(_, segment)| Keys::new(character, clip, segment));
        for corner in within.chain([keys_at(start), keys_at(end)]) {
            for (bone, local) in self.locals.iter_mut().enumerate() {
                local.include(&corner.pose(character, bone));
            }
        }
    }
}
