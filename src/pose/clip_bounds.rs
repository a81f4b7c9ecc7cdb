//! Measuring where the bones go on one clip or one gait.
//!
//! Samples alone would miss what lies between them. So the clip is cut into short slices, and each
//! is posed with a bound on how far any pose within it can stray.

use std::collections::{BTreeMap, BTreeSet};

use glam::{DAffine3, DVec3};

use crate::character::{Baked, BoundsPadding, ClipBounds, Keys, Segment, self_and_ancestors};
use crate::support::math::{DSphere, HALF_TURN_DOT, Trs, max_stretch};

/// A coarse grid, which is enough to find the centres.
const ROUGH: Grid = Grid { slices: 24, weights: 2 };
const SLICES_PER_FRAME: usize = 2;
const MIN_SLICES: usize = 64;
const MAX_SLICES: usize = 4096;
/// A gait poses each slice many times over.
const MAX_GAIT_SLICES: usize = 160;
const WEIGHTS: usize = 6;
/// Ancestors of the hub that deviate less than this in total are at rest, but for key rounding.
const REST_TOLERANCE: f64 = 2e-4;
/// How far that can move the hub, as a fraction of its reach. A chord is up to twice its
/// quaternion's deviation, and a clip and a mix may deviate in opposite directions.
const HUB_DRIFT: f64 = 4.0 * REST_TOLERANCE;
/// Quaternions this far apart may be any rotation apart.
const MAX_TURN: f64 = std::f64::consts::SQRT_2;
/// Quaternions within this of one are mixed with their signs agreeing, and so stay within it.
const MAX_SURE_TURN: f64 = 0.7;

/// How finely to cut. Finer is tighter, and any is conservative.
#[derive(Clone, Copy)]
struct Grid {
    slices: usize,
    weights: usize,
}

/// Sets of one, two or three clips.
type Blends = BTreeSet<Vec<u32>>;

/// The bounds of every in-phase blend of each of some sets of `clips`.
pub(crate) fn measure(character: &Baked, clips: &[u32], blends: &Blends) -> ClipBounds {
    let frames = |&clip: &u32| character.frames.each(&character.clip(clip).timeline).count();
    let slices = clips.iter().map(frames).fold(0, usize::max) * SLICES_PER_FRAME;
    let max_slices = if clips.len() > 1 { MAX_GAIT_SLICES } else { MAX_SLICES };
    let fine = Grid { slices: slices.clamp(MIN_SLICES, max_slices), weights: WEIGHTS };

    let mut boxes = vec![(DVec3::INFINITY, DVec3::NEG_INFINITY); character.bones.len()];
    visit(character, clips, blends, ROUGH, |bone, placed| {
        let center = placed[bone].sphere().center;
        boxes[bone] = union(boxes[bone], (center, center));
    });
    let middle = |(low, high): (DVec3, DVec3)| DSphere { center: low.midpoint(high), radius: 0.0 };
    let mut whole = boxes.iter().copied().reduce(union).map_or(DSphere::ORIGIN, middle);
    let mut bones = Vec::from_iter(boxes.into_iter().map(middle));

    let dropped = dropped_branches(character);
    visit(character, clips, blends, fine, |bone, placed| {
        bones[bone].grow_to_contain(placed[bone].sphere());
        whole.grow_to_contain(placed[bone].sphere());
        if let Some(branch) = dropped[bone] {
            whole.grow_to_contain(parent_of(character, bone, placed).carry(branch));
        }
    });

    // A wild clip is better bounded by the length of its bones. So is one that gains less than
    // the allowances for rounding might cost.
    let paddings = clips.iter().map(|&clip| character.clip(clip).padding);
    let padding = paddings.fold(BoundsPadding::NONE, BoundsPadding::or);
    let limit = padding.on(character.extent.radius);
    for sphere in bones.iter_mut().chain([&mut whole]).filter(|it| it.radius > 0.99 * limit) {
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

/// For each bone that a LOD drops, a sphere around it and its descendants at rest, in its parent's
/// space. Any such bone can be the first that is dropped, since riders keep their sockets.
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

fn union(a: (DVec3, DVec3), b: (DVec3, DVec3)) -> (DVec3, DVec3) {
    (a.0.min(b.0), a.1.max(b.1))
}

/// Calls `each` for every bone in every cell of `grid`, with the matrices computed so far.
fn visit(
    character: &Baked,
    clips: &[u32],
    blends: &Blends,
    grid: Grid,
    mut each: impl FnMut(usize, &[MatrixInterval]),
) {
    let mut placed = vec![MatrixInterval::ORIGIN; character.bones.len()];
    let slicers = clips.iter().map(|&clip| (clip, Slicer::new(character, clip)));
    let (mut slicers, spread) = (BTreeMap::from_iter(slicers), 0.5 / grid.weights as f64);
    for slice in 0..grid.slices {
        let phases = [slice, slice + 1].map(|edge| edge as f64 / grid.slices as f64);
        slicers.values_mut().for_each(|slicer| slicer.cut(phases));
        for blend in blends {
            let locals = |which: usize| &slicers[&blend[which.min(blend.len() - 1)]].locals;
            let [a, b, c] = [0, 1, 2].map(locals);
            let mut visit = |local: &dyn Fn(usize) -> PoseInterval| {
                sweep(character, &mut placed, local, &mut each)
            };
            match blend.len() {
                1 => visit(&|bone| a[bone]),
                2 => {
                    for weight in (0..grid.weights).map(|cell| (2 * cell + 1) as f64 * spread) {
                        visit(&|bone| a[bone].mixed(&b[bone], weight, spread));
                    }
                }
                _ => visit(&|bone| PoseInterval::around([a[bone], b[bone], c[bone]])),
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
    let rest = character.rest_clip();
    let at_rest = Keys::new(character, rest, character.segment(rest, 0.0));
    let deviation = |bone: usize| {
        let mut interval = PoseInterval::exactly(at_rest.pose(character, bone));
        for (_, segment) in character.frames.each(&character.clip(clip).timeline) {
            let pose = Keys::new(character, clip, segment).pose(character, bone);
            // The rest pose is another clip, so a key's quaternion may have either sign.
            let sign = interval.middle.rotation.dot(pose.rotation).signum();
            interval.include(&Trs { rotation: pose.rotation * sign, ..pose });
        }
        let min_scale = interval.middle.scale.abs().min_element();
        interval.turn + if interval.stretch > 0.0 { interval.stretch / min_scale } else { 0.0 }
    };
    self_and_ancestors(&character.bones, hub).skip(1).map(deviation).sum::<f64>() < REST_TOLERANCE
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

/// A set of one bone's local poses.
#[derive(Clone, Copy)]
struct PoseInterval {
    middle: Trs,
    shift: f64,
    /// The distance between unit quaternions, of which a point's chord is at most twice.
    turn: f64,
    stretch: f64,
}

/// A set of one bone's matrices in model space.
#[derive(Clone, Copy)]
struct MatrixInterval {
    middle: DAffine3,
    shift: f64,
    /// How far the difference from the middle can move a unit vector.
    skew: f64,
    /// How long any matrix of the set can make a unit vector.
    scale: f64,
}

impl PoseInterval {
    pub fn exactly(middle: Trs) -> Self {
        Self { middle, shift: 0.0, turn: 0.0, stretch: 0.0 }
    }

    /// Takes in `pose`, and so every lerp between it and the others.
    pub fn include(&mut self, pose: &Trs) {
        let Trs { translation, rotation, scale } = self.middle;
        self.shift = self.shift.max(translation.distance(pose.translation));
        self.turn = self.turn.max((rotation - pose.rotation).length()).min(MAX_TURN);
        self.stretch = self.stretch.max((scale - pose.scale).abs().max_element());
    }

    /// Every mix of a pose from each, at any weights.
    pub fn around(corners @ [a, b, c]: [Self; 3]) -> Self {
        let middle = a.middle.mixed(&b.middle, 0.5).mixed(&c.middle, 1.0 / 3.0);
        let mut all = Self::exactly(middle);
        for Self { middle: own, shift, turn, stretch } in corners {
            let apart = (2.0 - 2.0 * middle.rotation.dot(own.rotation).abs()).max(0.0).sqrt();
            all.shift = all.shift.max(shift + middle.translation.distance(own.translation));
            all.turn = all.turn.max(turn + apart);
            all.stretch = all.stretch.max(stretch + (middle.scale - own.scale).abs().max_element());
        }
        Self { turn: if all.turn < MAX_SURE_TURN { all.turn } else { MAX_TURN }, ..all }
    }

    /// Every mix of a pose from each, with a weight on `other` within `spread` of `weight`.
    pub fn mixed(&self, other: &Self, weight: f64, spread: f64) -> Self {
        let (from, to) = (self.middle, other.middle);
        let dot = from.rotation.dot(to.rotation).abs().min(1.0);
        let sign_is_sure = dot > self.turn + other.turn + HALF_TURN_DOT;
        let off = self.turn.max(other.turn) + spread * (2.0 - 2.0 * dot).sqrt();
        // Normalising magnifies that by one over the length of the sum, which is least half way.
        let min_length = ((1.0 + dot - self.turn - other.turn) / 2.0).sqrt();
        let scales_apart = (from.scale - to.scale).abs().max_element();
        Self {
            middle: from.mixed(&to, weight),
            shift: self.shift.max(other.shift) + spread * from.translation.distance(to.translation),
            turn: if sign_is_sure { MAX_TURN.min(off / min_length) } else { MAX_TURN },
            stretch: self.stretch.max(other.stretch) + spread * scales_apart,
        }
    }
}

impl MatrixInterval {
    pub const ORIGIN: Self = Self { middle: DAffine3::IDENTITY, shift: 0.0, skew: 0.0, scale: 1.0 };

    pub fn child(&self, local: &PoseInterval) -> Self {
        let middle = self.middle * local.middle.matrix();
        let own_scale = local.middle.scale.abs().max_element();
        let own_skew = (2.0 * local.turn).min(2.0) * own_scale + local.stretch;
        let scale = self.scale * (own_scale + local.stretch);
        let skew = self.skew * own_scale + self.scale * own_skew;
        let lever = local.middle.translation.length();
        Self {
            middle,
            shift: self.shift + self.skew * lever + self.scale * local.shift,
            skew: skew.min(scale + max_stretch(middle.matrix3)),
            scale,
        }
    }

    /// Where a sphere in the bone's own space can be.
    pub fn carry(&self, DSphere { center, radius }: DSphere) -> DSphere {
        let radius = self.shift + self.skew * center.length() + self.scale * radius;
        DSphere { center: self.middle.transform_point3(center), radius }
    }

    /// Where the bone's origin can be.
    pub fn sphere(&self) -> DSphere {
        DSphere { center: self.middle.translation, radius: self.shift }
    }
}
