//! Following one foot through a clip, by posing it.

use glam::DVec3;

use super::sample::{FootSample, TOES_UP};
use super::tracks::SAMPLES_A_SECOND;
use crate::character::{Baked, BakedClip};
use crate::playback::ClipSample;
use crate::pose::kernel::Float4;
use crate::pose::scalar::aligned_bone;
use crate::pose::solve::LimbBones;

/// A foot is lifted for the ground that its toes will be over in this many seconds.
const FORESIGHT: f64 = 0.17;

/// In legs. A clip whose toes end this near their start is taken to go round again.
const LOOPS: f64 = 0.1;

/// The two points that a foot stands on: its ankle, and its toes.
pub(super) struct Sole {
    leg: LimbBones,
    /// The bone that its contacts are kept by, which may be below the leg's tip.
    foot: usize,
    /// An aligned bone, and a point in it.
    toes: (usize, DVec3),
    at_rest: [DVec3; 2],
}

impl Sole {
    pub fn new(character: &Baked, foot: usize, leg: LimbBones) -> Self {
        let (foot, (bone, point)) = character.body_info.feet[foot];
        let toes = (bone, character.channels.alignments[bone].own.conjugate() * point);
        let sole = Self { leg, foot, toes, at_rest: Default::default() };
        Self { at_rest: sole.points(character, &[ClipSample::at_rest(character)]), ..sole }
    }

    /// How far from halfway between two poses their even blend has whichever point is lower.
    pub fn blend_error(&self, character: &Baked, poses: [ClipSample; 2]) -> DVec3 {
        let [slower, faster] = poses.map(|sample| self.points(character, &[sample]));
        let blend =
            self.points(character, &poses.map(|sample| ClipSample { weight: 0.5, ..sample }));
        let [ankle, toes] =
            [0, 1].map(|point| blend[point] - slower[point].midpoint(faster[point]));
        let [heel_up, toes_up] = self.clearances(character, blend);
        ankle.lerp(toes, (0.5 + 0.5 * (heel_up - toes_up) / f64::from(TOES_UP)).clamp(0.0, 1.0))
    }

    fn points(&self, character: &Baked, mix: &[ClipSample]) -> [DVec3; 2] {
        [aligned_bone(character, mix, self.leg.tip as usize).translation, self.toes(character, mix)]
    }

    fn toes(&self, character: &Baked, mix: &[ClipSample]) -> DVec3 {
        aligned_bone(character, mix, self.toes.0).transform_point3(self.toes.1)
    }

    /// In legs, how far each point is above where it rests.
    fn clearances(&self, character: &Baked, points: [DVec3; 2]) -> [f64; 2] {
        let (up, leg_length) = (character.body_info.up.vector(), character.body_info.leg_length);
        [0, 1].map(|point| (points[point] - self.at_rest[point]).dot(up) / leg_length)
    }
}

/// One foot in one clip.
pub(super) struct FootTracker<'a> {
    character: &'a Baked,
    number: u32,
    clip: &'a BakedClip,
    sole: &'a Sole,
    loops: bool,
}

impl<'a> FootTracker<'a> {
    pub fn new(character: &'a Baked, number: u32, sole: &'a Sole) -> Self {
        let clip = character.clip(number);
        let tracker = Self { character, number, clip, sole, loops: false };
        let seam = tracker.toes(0.0).distance(tracker.toes(clip.duration));
        let loops = clip.duration > FORESIGHT && seam < character.body_info.leg_length * LOOPS;
        Self { loops, ..tracker }
    }

    pub fn sample(&self, time: f64) -> FootSample {
        let [ankle, toes] = self.sole.points(self.character, &self.pose(time));
        let [heel_up, toes_up] = self.sole.clearances(self.character, [ankle, toes]);
        let (clearance, has_contact) = (heel_up.min(toes_up), self.has_contact(time));
        let root = aligned_bone(self.character, &self.pose(time), self.sole.leg.upper as usize);
        let with = |point: DVec3, fourth: f64| Float4::from(point.extend(fourth).as_vec4());
        FootSample {
            ankle: with(ankle, has_contact.into()),
            toes: with(toes, if has_contact { 0.0 } else { clearance }),
            toes_to_come: with(self.toes_to_come(time), clearance),
            root: with(root.translation, heel_up - toes_up),
        }
    }

    fn pose(&self, time: f64) -> [ClipSample; 1] {
        [ClipSample { clip: self.number, time, weight: 1.0 }]
    }

    fn toes(&self, time: f64) -> DVec3 {
        self.sole.toes(self.character, &self.pose(time))
    }

    fn has_contact(&self, time: f64) -> bool {
        let spans = self.clip.foot_contacts.contacts.get(&self.sole.foot);
        let next = spans.and_then(|spans| spans.get(spans.partition_point(|it| it.end < time)));
        self.number == self.character.rest_clip() || next.is_some_and(|span| span.start <= time)
    }

    /// How far to look ahead. A runner's foot can land and leave again within the usual time, and
    /// must come down on the ground where it lands.
    fn foresight(&self, time: f64) -> f64 {
        let is_down = |steps: u32| {
            let later = time + f64::from(steps) / SAMPLES_A_SECOND;
            let wraps = self.loops && later > self.clip.duration;
            self.has_contact(if wraps { later - self.clip.duration } else { later })
        };
        let mut in_sight = 0..(FORESIGHT * SAMPLES_A_SECOND) as u32;
        let last_down = in_sight.find(|&step| is_down(step) && !is_down(step + 1));
        last_down
            .filter(|_| !is_down(0))
            .map_or(FORESIGHT, |step| f64::from(step) / SAMPLES_A_SECOND)
    }

    /// In the model space of `time`.
    fn toes_to_come(&self, time: f64) -> DVec3 {
        let foresight = self.foresight(time);
        let (later, end) = (time + foresight, self.clip.duration);
        let wraps = self.loops && later > end;
        let within = if wraps { later - end } else { later.min(end) };
        let toes = self.toes(within);
        let Some(motion) = &self.clip.motion else {
            let seconds = if wraps { foresight } else { within - time };
            return toes + self.clip.foot_contacts.unseen_velocity * seconds;
        };
        let reached = if wraps { motion.lap() * motion.at(within) } else { motion.at(within) };
        let travel = motion.at(time).until(reached).about(motion.pivot);
        travel.matrix(motion.up).transform_point3(toes)
    }
}
