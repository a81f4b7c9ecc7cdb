//! Posing the target as the source is posed, and keying that.

use std::sync::Arc;

use glam::{DAffine3, DQuat, DVec3};

use super::alignment::alignments;
use super::lifts::{CAPTURED_FRAME, Lifts};
use super::soles::Soles;
use super::stance::Stance;
use super::{Body, Links, Retarget};
use crate::armature::hierarchy::Tree;
use crate::armature::study::POSED_BONE;
use crate::armature::{Side, Track, subdivide};
use crate::math::{Basis, Invert, Trs, angle_between, slerp, unit};
use crate::work::Work;
use crate::{Bone, Clip, Curve, Interpolation, Result, Transform, cancel};

/// Keys that are no more than this many seconds apart are a clip's frames, and get none between.
const LONGEST_FRAME: f64 = 0.051;

/// How closely sparser clips are followed between their keys, in radians and in legs.
const TOLERANCE: f64 = 2e-3;

/// How many times both rigs are posed for one key, with the probes either side of it.
const POSES_A_KEY: usize = 6;

/// The target's local pose at a time.
#[derive(PartialEq)]
struct Key {
    time: f64,
    locals: Vec<Trs>,
}

pub(super) struct Performer<'a> {
    source: &'a Body<'a>,
    target: &'a Body<'a>,
    links: &'a Links,
    stance: Stance,
    soles: Option<[Soles; 2]>,
    /// For each source bone, its axes in the reference pose.
    reference: Vec<Basis>,
    /// For each target bone, its parent's axes at rest, and its turn onto the reference pose.
    spaces: Vec<Basis>,
    alignments: Vec<DQuat>,
    /// For each target bone, where it goes if it is moved as well as turned.
    places: Vec<Option<Place>>,
    /// For each target bone, another that it is fixed to.
    carriers: Vec<Option<usize>>,
    /// A foot may come before the shin that it is on, and is then placed in a second pass.
    placing_passes: usize,
    /// The bones that get curves.
    keyed: Vec<usize>,
}

#[derive(Clone, Copy)]
enum Place {
    /// Where this source bone is.
    At(usize),
    /// As far from rest as this source bone is.
    Like(usize),
    /// At the end of this target bone, like a foot that is no child of its shin.
    On(usize),
}

impl<'a> Performer<'a> {
    pub fn new(
        source: &'a Body<'a>,
        target: &'a Body<'a>,
        links: &'a Links,
        settings: &Retarget,
    ) -> Result<Self> {
        let stance = Stance::new(source, target, links, settings)?;
        let (bones, rest) = (&target.armature.bones, &target.anatomy.rest);
        let space =
            |bone: &Bone| Basis::of(bone.parent.map_or(DAffine3::IDENTITY, |it| rest[it]).matrix3);
        let carriers = links.carriers(target);
        let places = places(target, links, &stance, &carriers);
        let has_loose_feet = places.iter().any(|place| matches!(place, Some(Place::On(_))));
        let is_keyed = |&bone: &usize| links.link(bone).is_some() || carriers[bone].is_some();
        Ok(Self {
            source,
            target,
            links,
            soles: Soles::of_both(source, target, &stance),
            reference: stance.reference.iter().map(|bone| Basis::of(bone.matrix3)).collect(),
            spaces: bones.iter().map(space).collect(),
            alignments: alignments(source, target, links, &stance),
            placing_passes: if has_loose_feet { 2 } else { 1 },
            places,
            keyed: (0..bones.len()).filter(is_keyed).collect(),
            carriers,
            stance,
        })
    }

    pub fn scale(&self) -> f64 {
        self.stance.scale
    }

    pub fn clip(&self, clip: &Clip, name: String, work: &mut Work) -> Result<Clip> {
        // Starting where the source does keeps a late start in sight of `make_loop`.
        let start = clip.first_key();
        let mut breaks = clip.key_times(clip.tracks.values());
        breaks.retain(|&time| time >= start);
        let bones = self.source.armature.bones.len() + self.target.armature.bones.len();
        work.covers(breaks.len().saturating_mul(bones * POSES_A_KEY), POSED_BONE)?;

        let mut times = Vec::new();
        let mut columns = vec![Vec::new(); self.keyed.len()];
        let lifts = self.steady_lifts(clip, &breaks);
        let exact = |time, side| self.key(clip, time, side, lifts.as_ref());
        subdivide(
            &breaks,
            exact,
            |from, to, u, truth| self.fits(from, to, u, truth),
            |time, key| {
                times.push(time);
                for (column, &bone) in columns.iter_mut().zip(&self.keyed) {
                    column.push(key.locals[bone].narrow());
                }
                work.spend(bones * POSES_A_KEY, POSED_BONE)
            },
        )?;

        let times = Arc::from(times);
        let tracks = self
            .keyed
            .iter()
            .zip(columns)
            .map(|(&bone, keys)| (bone, self.track(bone, &times, &keys)));
        let followers = self.links.followers(self.source.armature, self.target.armature);
        let contacts =
            clip.contacts.iter().filter_map(|(&foot, it)| Some((followers[foot]?, it.clone())));
        let up = self.target.anatomy.up;
        let fitted = Clip {
            tracks: tracks.collect(),
            markers: clip.markers.clone(),
            contacts: contacts.collect(),
            motion: clip.motion.as_ref().map(|motion| motion.transformed(self.stance.linear(), up)),
            motion_was_given: clip.motion_was_given,
            ..Clip::new(name, clip.duration)
        };
        fitted.check(&self.target.armature.bones)?;
        Ok(fitted)
    }

    fn track(&self, bone: usize, times: &Arc<[f64]>, keys: &[Transform]) -> Track {
        let linear = Interpolation::Linear;
        let rotations = keys.iter().map(Transform::rotation);
        let translations = keys.iter().map(Transform::translation);
        // Rounding would give a bone that is still within its parent a key in every frame.
        let turn = |key: &Transform| Trs::from(*key).rotation;
        let is_still = keys.iter().all(|key| angle_between(turn(key), turn(&keys[0])) < 1e-6);
        Track {
            translation: self.places[bone]
                .map(|_| Curve::shortest(linear, times, translations.collect())),
            rotation: Some(match is_still {
                true => Curve::constant(keys[0].rotation()),
                false => Curve::new(linear, times.clone(), Vec::from_iter(rotations)),
            }),
            scale: None,
        }
    }

    fn fits(&self, from: &Key, to: &Key, u: f64, truth: &Key) -> bool {
        let is_one_frame = u > 0.0 && to.time - from.time < LONGEST_FRAME;
        let turns_alike = |&bone: &usize| {
            let keyed = slerp(from.locals[bone].rotation, to.locals[bone].rotation, u);
            angle_between(keyed, truth.locals[bone].rotation) < TOLERANCE
        };
        let moves_alike = |&bone: &usize| {
            let keyed = from.locals[bone].translation.lerp(to.locals[bone].translation, u);
            let miss = self.parent_of(bone, &self.target.anatomy.rest).matrix3
                * (keyed - truth.locals[bone].translation);
            miss.length() < TOLERANCE * self.target.anatomy.leg_length
        };
        is_one_frame || self.keyed.iter().all(|bone| turns_alike(bone) && moves_alike(bone))
    }

    /// There are none unless the clip is a capture.
    fn steady_lifts(&self, clip: &Clip, times: &[f64]) -> Option<Lifts> {
        let frame = clip.frame_time().filter(|&frame| frame < CAPTURED_FRAME)?;
        let lift = |&time: &f64| {
            // Keying then fails at its own first checkpoint.
            cancel::checkpoint().ok()?;
            let pose = self.source.armature.pose_at(clip, time, Side::After);
            let placed = self.place(&mut self.turned(&pose), &pose, DVec3::ZERO);
            Some((time, self.lift(&pose, &placed)?))
        };
        Some(Lifts::smoothed(&times.iter().map(lift).collect::<Option<Vec<_>>>()?, frame))
    }

    fn key(&self, clip: &Clip, time: f64, side: Side, lifts: Option<&Lifts>) -> Key {
        let pose = self.source.armature.pose_at(clip, time, side);
        let mut locals = self.turned(&pose);
        let placed = self.place(&mut locals, &pose, DVec3::ZERO);
        if let Some(lift) = lifts.and_then(|it| it.at(time)).or_else(|| self.lift(&pose, &placed)) {
            self.place(&mut locals, &pose, self.target.anatomy.up.vector() * lift);
        }
        Key { time, locals }
    }

    /// The target's local pose, with each bone turned as its source bone is, and none moved.
    fn turned(&self, pose: &[DAffine3]) -> Vec<Trs> {
        let bones = &self.target.armature.bones;
        let change = |bone: usize| Basis::of(pose[bone].matrix3).since(self.reference[bone]);
        let mut locals = Vec::from_iter(bones.iter().map(|bone| Trs::from(bone.rest)));
        let mut turns = vec![DQuat::IDENTITY; bones.len()];
        for &bone in &self.target.armature.parents_first {
            let above = bones[bone].parent.map_or(DQuat::IDENTITY, |parent| turns[parent]);
            turns[bone] = above;
            let leader = self.carriers[bone].unwrap_or(bone);
            let Some(link) = self.links.link(leader) else { continue };
            let mut changed = change(link.from);
            if link.towards > 0.0 {
                changed = slerp(changed, change(link.to), link.towards);
            }
            turns[bone] = self.stance.turn
                * changed
                * self.stance.rest_turn.conjugate()
                * self.alignments[leader];
            let own = self.spaces[bone].inverse().carry(above.conjugate() * turns[bone]);
            locals[bone].rotation = unit(own * locals[bone].rotation);
        }
        locals
    }

    /// Moves the bones that are placed, with the hips raised by `lift`. Returns the model pose.
    fn place(&self, locals: &mut [Trs], source: &[DAffine3], lift: DVec3) -> Vec<DAffine3> {
        let (armature, rest) = (self.target.armature, &self.target.anatomy.rest);
        let linear = self.stance.linear();
        let mut model = vec![DAffine3::IDENTITY; locals.len()];
        for _ in 0..self.placing_passes {
            for &bone in &armature.parents_first {
                let above = self.parent_of(bone, &model);
                let at = self.places[bone].map(|place| match place {
                    Place::At(from) => linear * source[from].translation + lift,
                    Place::Like(from) => {
                        let moved =
                            source[from].translation - self.stance.reference[from].translation;
                        rest[bone].translation + linear * moved
                    }
                    Place::On(shin) => {
                        (model[shin] * rest[shin].inverse_or_nan() * rest[bone]).translation
                    }
                });
                let local = at.map(|at| above.inverse_or_nan().transform_point3(at));
                locals[bone].translation =
                    local.filter(|it| it.is_finite()).unwrap_or(locals[bone].translation);
                model[bone] = above * locals[bone].matrix();
            }
        }
        model
    }

    /// How far to raise the target, so that its feet clear the floor as the source's do.
    fn lift(&self, source: &[DAffine3], target: &[DAffine3]) -> Option<f64> {
        let clearance = |soles: Soles, body: &Body<'_>, pose| {
            Some(soles.clearance(body.anatomy.humanoid.as_ref()?, pose, body.anatomy.up.vector()))
        };
        let [theirs, ours] = self.soles?;
        let (their_ankles, their_feet) = clearance(theirs, self.source, source)?;
        let (our_ankles, our_feet) = clearance(ours, self.target, target)?;
        let scale = self.stance.scale;
        Some(match (their_feet, our_feet) {
            (Some(theirs), Some(ours)) => theirs * scale - ours,
            (_, None) => their_ankles * scale - our_ankles,
            // Toes that the source lacks are at least kept out of the floor.
            (None, Some(ours)) => {
                (their_ankles * scale - our_ankles).max((their_ankles * scale).min(0.0) - ours)
            }
        })
    }

    fn parent_of(&self, bone: usize, model: &[DAffine3]) -> DAffine3 {
        self.target.armature.bones[bone].parent.map_or(DAffine3::IDENTITY, |parent| model[parent])
    }
}

fn places(
    target: &Body<'_>,
    links: &Links,
    stance: &Stance,
    carriers: &[Option<usize>],
) -> Vec<Option<Place>> {
    let (tree, hips) = (Tree::of(target.armature), target.anatomy.hips);
    let legs = target.anatomy.humanoid.as_ref().map(|humanoid| &humanoid.legs);
    let place = |bone: usize| {
        let from = links.link(bone)?.from;
        let leg = legs.and_then(|legs| legs.iter().find(|leg| leg.foot == bone));
        match leg {
            _ if bone == hips && stance.has_floor => Some(Place::At(from)),
            Some(leg) => (!tree.holds(leg.lower, bone)).then_some(Place::On(leg.lower)),
            // Such as a root that travels, or the hoof of a horse that was rigged for IK.
            None => (bone == hips || legs.is_none() && !tree.holds(hips, bone))
                .then_some(Place::Like(from)),
        }
    };
    (0..carriers.len()).map(|bone| carriers[bone].map(Place::On).or_else(|| place(bone))).collect()
}
