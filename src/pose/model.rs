//! Some of a character's bones in model space, for one instance or for a lane each of several.
//!
//! Functions that compute are not inlined, and each turns on the lanes' instructions for itself. So
//! their callers need not be compiled for any instruction set.

use glam::{DAffine3, DQuat, DVec4};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::kernel::{each, pass};
use super::rig::Socket;
use super::sample::Sampler;
use super::solve::{Matrix, Quat, Vector};
use crate::character::{Alignment, Baked, Property, self_and_ancestors};
use crate::playback::ClipSample;
use crate::support::math::{Doubles, Trs};

/// Up to this many bones are posed together with no allocation.
const INLINE_BONES: usize = 64;

/// A bone's aligned translation, rotation and scale. The rotation may have any length but zero.
#[derive(Clone, Copy)]
pub(super) struct Local<R>(pub [Quat<R>; 3]);

pub(super) type Locals<R> = SmallVec<[Local<R>; INLINE_BONES]>;

impl<R: Doubles> Local<R> {
    pub fn lane(&self, lane: usize) -> Trs {
        let [translation, rotation, scale] = self.0.each_ref().map(|it| it.lane(lane));
        let (translation, scale) = (translation.truncate(), scale.truncate());
        Trs { translation, rotation: DQuat::from_vec4(rotation), scale }.normalised()
    }

    pub fn set_lane(&mut self, lane: usize, pose: &Trs) {
        for property in [Property::Translation, Property::Rotation, Property::Scale] {
            self.0[property as usize].set_lane(lane, property.of(pose));
        }
    }
}

/// A set of bones that has the ancestors of each.
#[derive(Default)]
pub(super) struct BoneSet {
    members: SmallVec<[Member; INLINE_BONES]>,
    /// The first members are found by looking at each, and later ones through this.
    later: FxHashMap<u32, usize>,
}

#[derive(Clone, Copy)]
struct Member {
    bone: u32,
    /// The position of its parent. A root's is past the end.
    parent: u32,
}

impl Member {
    fn new((bone, parent): (u32, Option<u32>)) -> Self {
        Self { bone, parent: parent.unwrap_or(u32::MAX) }
    }
}

/// The bones that a query will ask for.
#[derive(Clone, Copy)]
pub(crate) enum Wanted<'a> {
    /// In the character's order.
    All,
    /// These and their ancestors.
    Bones(&'a [usize]),
    /// Those of the character's hit shapes, in the order of their steps.
    HitShapes,
}

impl BoneSet {
    /// Fills an empty set.
    #[inline(always)]
    pub fn fill(&mut self, character: &Baked, wanted: Wanted<'_>) {
        match wanted {
            Wanted::Bones(bones) => bones.iter().for_each(|&bone| self.add(character, bone)),
            Wanted::All => {
                let parents = character.bones.iter().map(|it| it.parent.map(|it| it as u32));
                self.members.extend((0..).zip(parents).map(Member::new));
            }
            Wanted::HitShapes => {
                let steps = &character.hit_shapes().steps;
                self.members.extend(steps.iter().map(|it| Member::new((it.bone, it.parent))));
                self.later.extend(steps.iter().map(|it| it.bone).zip(0..).skip(INLINE_BONES));
            }
        }
    }

    pub fn add(&mut self, character: &Baked, tip: usize) {
        let (known, mut join) = (self.members.len(), None);
        for bone in self_and_ancestors(&character.bones, tip).map(|bone| bone as u32) {
            join = if known > 0 { self.position_of(bone) } else { None };
            if join.is_some() {
                break;
            }
            let position = self.members.len();
            if position >= INLINE_BONES {
                self.later.insert(bone, position);
            }
            self.members.push(Member { bone, parent: position as u32 + 1 });
        }
        if let [.., top] = &mut self.members[known..] {
            top.parent = join.map_or(u32::MAX, |position| position as u32);
        }
    }

    #[inline(always)]
    pub fn position_of(&self, bone: u32) -> Option<usize> {
        if self.members.get(bone as usize).is_some_and(|it| it.bone == bone) {
            return Some(bone as usize);
        }
        let mut first = self.members.iter().take(INLINE_BONES);
        first.position(|it| it.bone == bone).or_else(|| self.later.get(&bone).copied())
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.members.iter().map(|it| it.bone)
    }
}

pub(crate) struct ModelPose<'a, R> {
    pub character: &'a Baked,
    pub(super) bones: &'a BoneSet,
    /// One for each of `bones`.
    pub(super) locals: &'a mut [Local<R>],
    pub(super) zero: R,
}

impl ModelPose<'_, f64> {
    /// Gives `read` one bone and its ancestors, in a mix of clips with nothing over it.
    pub fn of_mix<T>(
        character: &Baked,
        mix: &[ClipSample],
        bone: usize,
        read: impl FnOnce(&ModelPose<'_, f64>) -> T,
    ) -> T {
        let (mut sampler, mut bones) = (Sampler::new(character), BoneSet::default());
        mix.iter().copied().for_each(sampler.lane(0.0, 0));
        bones.add(character, bone);
        let mut locals = Locals::new();
        read(&ModelPose::sample(0.0, character, &sampler, &bones, &mut locals))
    }

    /// The local pose of every bone, in their true axes, if it has them all.
    pub fn local_pose(&self) -> Vec<Trs> {
        let alignments = &self.character.channels.alignments;
        let each = self.bones.iter().zip(&*self.locals);
        each.map(|(bone, local)| alignments[bone as usize].restore(&local.lane(0), false)).collect()
    }
}

impl<'a, R: Doubles> ModelPose<'a, R> {
    /// `locals` is empty, and is where the pose is kept.
    #[inline(never)]
    pub(super) fn sample(
        zero: R,
        character: &'a Baked,
        sampler: &Sampler<'_, R>,
        bones: &'a BoneSet,
        locals: &'a mut Locals<R>,
    ) -> Self {
        let channels = &character.channels;
        pass!(zero, {
            for bone in bones.iter() {
                let numbers = channels.of_bone[bone as usize].each();
                locals.push(Local(each!(which in 0..3 => {
                    let (number, property) = numbers[which];
                    match channels.is_keyed(number) {
                        true => sampler.channel(number, property),
                        false => Quat::splat(zero, channels.rest[number as usize].map(f64::from)),
                    }
                })));
            }
        });
        Self { character, bones, locals, zero }
    }

    #[inline(always)]
    pub(super) fn position_of(&self, bone: u32) -> usize {
        self.bones.position_of(bone).expect("it was wanted")
    }

    /// A bone in its true axes.
    #[inline(always)]
    pub fn bone(&self, bone: usize) -> Matrix<R> {
        self.chain(None, bone as u32, self.character.channels.alignments[bone].own.conjugate())
    }

    /// A bone with the axes that baking gave it.
    #[inline(always)]
    pub fn aligned_bone(&self, bone: usize) -> Matrix<R> {
        self.chain(None, bone as u32, DQuat::IDENTITY)
    }

    /// What a rider's offset starts from.
    #[inline(always)]
    pub fn socket(&self, Socket { bone, inherit_scale }: Socket) -> Matrix<R> {
        if inherit_scale { self.bone(bone as usize) } else { self.unscaled_bone(bone) }
    }

    /// An aligned bone that is turned by `turn`, in the space of `top`, which is an ancestor or `None`.
    #[inline(never)]
    pub(super) fn chain(&self, top: Option<u32>, bone: u32, turn: DQuat) -> Matrix<R> {
        pass!(self.zero, {
            let (mut chain, mut inner) = (Chain::from_rotation(self.zero, turn), None);
            for (bone, local) in self.ancestry(bone).take_while(|it| Some(it.0) != top) {
                let Local([translation, rotation, Quat { axis: mut scale, .. }]) = *local;
                let unevenness = (scale.x - scale.y).abs() + (scale.x - scale.z).abs();
                if unevenness.any_gt(self.zero) {
                    let alignment = &self.character.channels.alignments[bone as usize];
                    chain = chain.scale_unevenly(&mut inner, scale, unevenness, alignment);
                    scale.x = self.zero.constant(1.0).where_else(unevenness, scale.x);
                }
                chain.prepend(translation.axis, rotation, scale.x);
            }
            chain.times(inner.as_ref())
        })
    }

    /// A bone without its own scale or that of its ancestors. A scale counts only by its signs,
    /// since a mirror reverses the turns below it.
    #[inline(never)]
    fn unscaled_bone(&self, bone: u32) -> Matrix<R> {
        let (zero, origin) = (self.zero, self.bone(bone as usize).origin);
        pass!(zero, {
            let (one, mut below) = (zero.constant(1.0), Quat::splat(zero, DVec4::W));
            for (bone, &Local([_, rotation, Quat { axis: scale, .. }])) in self.ancestry(bone) {
                let Alignment { own, parent } = self.character.channels.alignments[bone as usize];
                let [x, y, z] =
                    each!(i in 0..3 => (-one).where_else(-[scale.x, scale.y, scale.z][i], one));
                below.axis = below.axis.times(Vector { x: y * z, y: z * x, z: x * y });
                let true_rotation =
                    Quat::splat(zero, parent) * rotation * Quat::splat(zero, own.conjugate());
                below = (true_rotation * below).unit();
            }
            Matrix::from_parts(origin, below, Vector::constant(one, [1.0; 3]))
        })
    }

    /// A bone, its parent, and so on, each with its local pose.
    #[inline(always)]
    fn ancestry(&self, bone: u32) -> impl Iterator<Item = (u32, &Local<R>)> {
        let (members, mut next) = (&*self.bones.members, self.position_of(bone));
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let (Member { bone, parent }, local) = (*members.get(next)?, &self.locals[next]);
                next = parent as usize;
                Some((bone, local))
            },
        )
    }
}

/// A bone in model space with the axes that baking gave it, in a mix with nothing over it.
pub(crate) fn aligned_bone(character: &Baked, mix: &[ClipSample], bone: usize) -> DAffine3 {
    ModelPose::of_mix(character, mix, bone, |it| it.aligned_bone(bone).lane(0))
}

/// The same, in the rest pose.
pub(super) fn aligned_bone_at_rest(character: &Baked, bone: usize) -> DAffine3 {
    aligned_bone(character, &[ClipSample::at_rest(character)], bone)
}

/// The product so far. Nearly all bones scale evenly, if at all, and those multiply as quaternions
/// for less work than matrices, and with no square root.
#[derive(Clone, Copy)]
struct Chain<R> {
    translation: Vector<R>,
    rotation: Quat<R>,
    scale: R,
}

/// The bones from the last uneven scale down.
struct Inner<R> {
    matrix: Matrix<R>,
    /// Above zero in the lanes that have had such a scale.
    applies: R,
}

impl<R: Doubles> Chain<R> {
    #[inline(always)]
    fn from_rotation(zero: R, rotation: DQuat) -> Self {
        let translation = Vector::constant(zero, [0.0; 3]);
        Self { translation, rotation: Quat::splat(zero, rotation), scale: zero.constant(1.0) }
    }

    #[inline(always)]
    fn prepend(&mut self, translation: Vector<R>, rotation: Quat<R>, scale: R) {
        let (below, factor) =
            (self.translation * scale, scale.constant(2.0) / rotation.dot(rotation));
        let swing = rotation.axis.cross(below);
        let turn = rotation.axis.cross(swing).add_scaled(swing, rotation.w);
        self.translation = (translation + below).add_scaled(turn, factor);
        self.rotation = rotation * self.rotation;
        self.scale = self.scale * scale;

        // Lengths multiply, and down a long chain they would leave the range of an `f64`.
        let length = self.rotation.dot(self.rotation);
        let excess = (length - scale.splat(1e200)).max(scale.splat(1e-200) - length);
        if excess.any_gt(scale.constant(0.0)) {
            self.rotation = self.rotation.unit().where_else(excess, self.rotation);
        }
    }

    /// Wherever `applies` is above zero, moves the product into `inner` under a scale along a bone's
    /// true axes. Returns what is left.
    #[inline(never)]
    fn scale_unevenly(
        self,
        inner: &mut Option<Inner<R>>,
        scale: Vector<R>,
        applies: R,
        alignment: &Alignment,
    ) -> Self {
        pass!(applies, {
            let (empty, turn) = (
                Self::from_rotation(applies, DQuat::IDENTITY),
                Quat::splat(applies, alignment.own),
            );
            let scaled = Matrix::from_parts(empty.translation, turn.conjugate(), scale)
                * Self { rotation: turn, ..empty }.times(None)
                * self.times(inner.as_ref());
            *inner = Some(match inner {
                Some(former) => Inner {
                    matrix: scaled.where_else(applies, former.matrix),
                    applies: applies.where_else(applies, former.applies),
                },
                None => Inner { matrix: scaled, applies },
            });
            Self {
                translation: empty.translation.where_else(applies, self.translation),
                rotation: empty.rotation.where_else(applies, self.rotation),
                scale: empty.scale.where_else(applies, self.scale),
            }
        })
    }

    #[inline(always)]
    fn times(&self, inner: Option<&Inner<R>>) -> Matrix<R> {
        let scale = Vector { x: self.scale, y: self.scale, z: self.scale };
        let outer = Matrix::from_parts(self.translation, self.rotation, scale);
        let Some(inner) = inner else { return outer };
        (outer * inner.matrix).where_else(inner.applies, outer)
    }
}
