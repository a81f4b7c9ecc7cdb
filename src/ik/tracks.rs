//! Where each foot goes in each clip, so that probing the ground needs no pose.

use glam::{DAffine3, DVec3, Vec4};

use crate::Result;
use crate::character::{Baked, BakedClip};
use crate::error::ensure;
use crate::playback::Tap;
use crate::scalar::aligned_bone;
use crate::solve::LimbBones;

const SAMPLES_A_SECOND: f64 = 60.0;

/// Over four hours of clips, at 128 bytes for a person.
const MOST_SAMPLES: f64 = 1e6;

/// A foot is lifted for the ground that its toes will be over in this many seconds.
const FORESIGHT: f64 = 0.17;

/// In legs. A foot stands on its toes unless they are this much further off the floor than its heel.
const TOES_UP: f64 = 0.02;

/// In legs. A clip whose toes end this near their start is taken to go round again.
const LOOPS: f64 = 0.1;

/// The weight of the clips that have a foot down, for it to be down whatever its height, and if it
/// is within so many legs of the floor.
const SURE_CONTACT: f32 = 0.75;
const SOME_CONTACT: f32 = 0.2;
const SHUFFLE: f32 = 0.02;

/// One foot at one time, in model space. Samples mix linearly, as near enough do the poses.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct FootSample {
    /// Its fourth number is 1 while the foot has a contact.
    pub ankle: Vec4,
    /// Its fourth number is 1 while they bear the weight.
    pub toes: Vec4,
    /// Its fourth number is how far the foot is off the floor now, in legs.
    pub toes_to_come: Vec4,
    /// The top of the leg.
    pub root: Vec4,
}

impl FootSample {
    /// An idle's feet always are, and a slow walk that is blended with one must still lift them. But
    /// where it hardly does, they would shuffle.
    #[inline(always)]
    pub fn is_down(&self) -> bool {
        let (contact, clearance) = (self.ankle.w, self.toes_to_come.w);
        contact > SURE_CONTACT || contact > SOME_CONTACT && clearance < SHUFFLE
    }

    #[inline(always)]
    pub fn is_on_toes(&self) -> bool {
        self.toes.w > 0.5
    }
}

pub(super) struct Tracks {
    clips: Vec<Track>,
    /// Each time's feet lie together.
    samples: Vec<FootSample>,
}

#[derive(Clone, Copy)]
struct Track {
    first: usize,
    steps: usize,
    steps_a_second: f64,
}

impl Tracks {
    pub fn new(character: &Baked, legs: &[LimbBones]) -> Result<Self> {
        let seconds: f64 =
            character.clips.iter().filter(|it| !it.additive).map(|it| it.duration).sum();
        ensure!(
            seconds * SAMPLES_A_SECOND <= MOST_SAMPLES,
            LimitExceeded,
            "the clips of {} last {seconds:.0} s, which is too long to follow their feet; keep only \
             those that it plays",
            character.name
        );
        let mut tracks = Self { clips: Vec::new(), samples: Vec::new() };
        for (clip, number) in character.clips.iter().zip(0..) {
            // An additive clip is never a base.
            let (number, duration) =
                if clip.additive { (character.rest_clip(), 0.0) } else { (number, clip.duration) };
            let steps = (libm::ceil(duration * SAMPLES_A_SECOND - 1e-3) as usize).max(1);
            let steps_a_second = if duration > 1e-9 { steps as f64 / duration } else { 0.0 };
            tracks.clips.push(Track { first: tracks.samples.len(), steps, steps_a_second });
            let followers =
                (0..legs.len()).map(|leg| Follower::new(character, number, leg, legs[leg]));
            let followers = Vec::from_iter(followers);
            for step in 0..=steps {
                let time = duration * (step as f64 / steps as f64);
                tracks.samples.extend(followers.iter().map(|foot| foot.sample(time)));
            }
        }
        Ok(tracks)
    }

    /// Adds a tap's share to each of `feet`.
    #[inline(always)]
    pub fn add(&self, Tap { clip, time, weight }: Tap, feet: &mut [FootSample]) {
        let Track { first, steps, steps_a_second } = self.clips[clip as usize];
        let place = time * steps_a_second;
        let step = (place as u32 as usize).min(steps - 1);
        let later = (weight * (place - step as f64)) as f32;
        let earlier = weight as f32 - later;
        let samples = &self.samples[first + step * feet.len()..][..2 * feet.len()];
        let (from, to) = samples.split_at(feet.len());
        for ((sum, from), to) in feet.iter_mut().zip(from).zip(to) {
            sum.ankle += from.ankle * earlier + to.ankle * later;
            sum.toes += from.toes * earlier + to.toes * later;
            sum.toes_to_come += from.toes_to_come * earlier + to.toes_to_come * later;
            sum.root += from.root * earlier + to.root * later;
        }
    }
}

/// One foot in one clip.
struct Follower<'a> {
    character: &'a Baked,
    number: u32,
    clip: &'a BakedClip,
    leg: LimbBones,
    /// An aligned bone, and a point in it.
    toes: (usize, DVec3),
    /// Those of the ankle and the toes.
    heights_at_rest: [f64; 2],
    loops: bool,
}

impl<'a> Follower<'a> {
    fn new(character: &'a Baked, number: u32, foot: usize, leg: LimbBones) -> Self {
        let physique = &character.physique;
        let (_, (bone, point)) = physique.feet[foot];
        let toes = (bone, character.channels.alignments[bone].own.conjugate() * point);
        let clip = character.clip(number);
        let mut follower =
            Self { character, number, clip, leg, toes, heights_at_rest: [0.0; 2], loops: false };

        let at_rest = |bone| aligned_bone(character, Tap::at_rest(character), bone);
        let foot = [at_rest(leg.tip as usize).translation, at_rest(bone).transform_point3(toes.1)];
        follower.heights_at_rest = foot.map(|point| point.dot(physique.up.vector()));
        let seam = follower.toes(0.0).distance(follower.toes(clip.duration));
        follower.loops = clip.duration > FORESIGHT && seam < physique.leg_length * LOOPS;
        follower
    }

    fn bone(&self, bone: usize, time: f64) -> DAffine3 {
        aligned_bone(self.character, Tap { clip: self.number, time, weight: 1.0 }, bone)
    }

    fn toes(&self, time: f64) -> DVec3 {
        self.bone(self.toes.0, time).transform_point3(self.toes.1)
    }

    fn sample(&self, time: f64) -> FootSample {
        let physique = &self.character.physique;
        let (ankle, toes) = (self.bone(self.leg.tip as usize, time).translation, self.toes(time));
        let clearance = |point: DVec3, at_rest: f64| {
            (point.dot(physique.up.vector()) - at_rest) / physique.leg_length
        };
        let heel_up = clearance(ankle, self.heights_at_rest[0]);
        let toes_up = clearance(toes, self.heights_at_rest[1]);
        FootSample {
            ankle: ankle.extend(self.has_contact(time).into()).as_vec4(),
            toes: toes.extend((toes_up < heel_up + TOES_UP).into()).as_vec4(),
            toes_to_come: self.toes_to_come(time).extend(heel_up.min(toes_up)).as_vec4(),
            root: self.bone(self.leg.upper as usize, time).translation.extend(0.0).as_vec4(),
        }
    }

    fn has_contact(&self, time: f64) -> bool {
        let spans = self.clip.footfalls.contacts.get(&(self.leg.tip as usize));
        let next = spans.and_then(|spans| spans.get(spans.partition_point(|it| it.end < time)));
        self.number == self.character.rest_clip() || next.is_some_and(|span| span.start <= time)
    }

    /// In the model space of `time`.
    fn toes_to_come(&self, time: f64) -> DVec3 {
        let (later, end) = (time + FORESIGHT, self.clip.duration);
        let wraps = self.loops && later > end;
        let within = if wraps { later - end } else { later.min(end) };
        let toes = self.toes(within);
        let Some(motion) = &self.clip.motion else {
            let seconds = if wraps { FORESIGHT } else { within - time };
            return toes + self.clip.footfalls.unseen_velocity * seconds;
        };
        let reached = if wraps { motion.lap() * motion.at(within) } else { motion.at(within) };
        let travel = motion.at(time).until(reached).about(motion.pivot);
        travel.matrix(motion.up).transform_point3(toes)
    }
}
