//! Where each foot goes in each clip, so that probing the ground needs no pose.

use bytemuck::{Pod, Zeroable, cast_mut, cast_ref};
use fearless_simd::{Simd, SimdBase, f32x16};
use glam::DVec3;

use crate::Result;
use crate::character::{Baked, BakedClip, MAX_LEGS};
use crate::playback::{BlendFootError, ClipSample, GaitBlend, LayerPlayback, PlaybackContext};
use crate::pose::kernel::Float4;
use crate::pose::model::aligned_bone;
use crate::pose::solve::LimbBones;
use crate::support::error::ensure;

const SAMPLE_RATE: f64 = 60.0;

/// Over four hours of clips. A biped's sample takes 128 bytes.
const MAX_SAMPLES: f64 = 1e6;

/// In leg lengths. A foot stands on its toes unless they are this much higher than its heel.
pub(crate) const TOE_MARGIN: f32 = 0.02;
/// A foot is lifted for the ground that its toes will be over in this many seconds.
const LOOK_AHEAD_TIME: f64 = 0.17;
/// In leg lengths. A clip whose toes end this near their start is taken to loop.
const MAX_LOOP_GAP: f64 = 0.1;

/// One foot at one time, in model space. Samples mix linearly, and `blend_error` corrects for that.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct FootSample {
    /// Its fourth number is 1 while the foot has a contact.
    pub ankle: Float4,
    /// Its fourth number is the foot's clearance while it has no contact, in leg lengths.
    pub toes: Float4,
    /// The toes a moment from now. Its fourth number is the foot's clearance now, in leg lengths.
    pub future_toes: Float4,
    /// The top of the leg. Its fourth number is the heel's clearance less the toes'.
    pub root: Float4,
}

pub(crate) struct FootTracks {
    clips: Vec<Track>,
    soles: Vec<Sole>,
    /// How many samples each time has: one for each foot, and blanks up to two or four.
    stride: usize,
    samples: Vec<FootSample>,
}

#[derive(Clone, Copy)]
struct Track {
    first: usize,
    steps: u32,
    step_rate: f64,
}

impl FootTracks {
    pub fn new(character: &Baked, legs: &[LimbBones]) -> Result<Self> {
        let base_clips = character.clips.iter().filter(|it| !it.additive);
        let seconds: f64 = base_clips.map(|it| it.duration).sum();
        ensure!(
            seconds * SAMPLE_RATE <= MAX_SAMPLES,
            LimitExceeded,
            "the clips of {} last {seconds:.0} s, which is too long to follow their feet; keep only \
             those that it plays",
            character.name
        );
        let soles = legs.iter().enumerate().map(|(foot, &leg)| Sole::new(character, foot, leg));
        let (soles, stride) = (Vec::from_iter(soles), legs.len().next_multiple_of(2));
        let (mut clips, mut samples) = (Vec::new(), Vec::new());
        for (clip, number) in character.clips.iter().zip(0..) {
            // An additive clip is never a base.
            let (number, duration) =
                if clip.additive { (character.rest_clip(), 0.0) } else { (number, clip.duration) };
            let steps = (libm::ceil(duration * SAMPLE_RATE - 1e-3) as u32).max(1);
            let step_rate = if duration > 1e-9 { f64::from(steps) / duration } else { 0.0 };
            clips.push(Track { first: samples.len(), steps, step_rate });
            let trackers =
                Vec::from_iter(soles.iter().map(|it| FootTracker::new(character, number, it)));
            for step in 0..=steps {
                let time = duration * (f64::from(step) / f64::from(steps));
                samples.extend(trackers.iter().map(|foot| foot.sample(time)));
                samples.extend((legs.len()..stride).map(|_| FootSample::zeroed()));
            }
        }
        Ok(Self { clips, soles, stride, samples })
    }

    /// Sets each foot's sample and blend error, for all that a layer plays.
    #[inline(always)]
    pub fn mix<S: Simd>(
        &self,
        simd: S,
        (playback, context): (LayerPlayback<'_>, PlaybackContext<'_>),
        samples: &mut [FootSample; MAX_LEGS],
        blend_errors: &mut [Float4; MAX_LEGS],
    ) {
        // A fixed count keeps the sums in registers.
        match self.stride {
            2 => self.mix_feet::<S, 2>(simd, playback, context, samples, blend_errors),
            _ => self.mix_feet::<S, MAX_LEGS>(simd, playback, context, samples, blend_errors),
        }
    }

    #[inline(always)]
    fn mix_feet<S: Simd, const FEET: usize>(
        &self,
        simd: S,
        playback: LayerPlayback<'_>,
        context: PlaybackContext<'_>,
        samples: &mut [FootSample; MAX_LEGS],
        blend_errors: &mut [Float4; MAX_LEGS],
    ) {
        let mut blend_error = f32x16::splat(simd, 0.0);
        let mut sums = [blend_error; FEET];
        if let Some(gait_blend) = playback.single_gait_blend(context.gaits) {
            self.add(simd, gait_blend.samples[0], &mut sums);
            self.add(simd, gait_blend.samples[1], &mut sums);
            if gait_blend.samples[2].weight > 0.0 {
                self.add(simd, gait_blend.samples[2], &mut sums);
            }
            blend_error = self.blend_error(simd, context.character, &gait_blend);
        } else {
            playback.samples(
                context,
                0.0,
                #[inline(always)]
                |sample| self.add(simd, sample, &mut sums),
            );
            for gait_blend in playback.gait_blends(context.gaits) {
                blend_error += self.blend_error(simd, context.character, &gait_blend);
            }
        }
        samples[FEET..].fill(FootSample::zeroed());
        for (sample, sum) in samples.iter_mut().zip(sums) {
            sum.store_array(cast_mut(sample));
        }
        blend_error.store_array(cast_mut(blend_errors));
    }

    /// Adds one weighted clip sample to each foot.
    #[inline(always)]
    fn add<S: Simd, const FEET: usize>(
        &self,
        simd: S,
        sample: ClipSample,
        sums: &mut [f32x16<S>; FEET],
    ) {
        let Track { first, steps, step_rate } = self.clips[sample.clip as usize];
        let cursor = TrackCursor::new(sample.time * step_rate, steps, sample.weight);
        let both = &self.samples[first + cursor.step * FEET..][..2 * FEET];
        for (foot, sum) in sums.iter_mut().enumerate() {
            *sum += cursor.between(simd, cast_ref(&both[foot]), cast_ref(&both[FEET + foot]));
        }
    }

    /// How far a gait's blend puts each foot from the linear mix of its samples.
    ///
    /// Blending moves a foot along an arc and not its chord. So between an idle and a walk, it would
    /// sink by several centimetres and drift. That is greatest halfway, and near enough a parabola.
    #[inline(always)]
    fn blend_error<S: Simd>(&self, simd: S, character: &Baked, blend: &GaitBlend<'_>) -> f32x16<S> {
        let mut sum = f32x16::splat(simd, 0.0);
        for (pair, memo) in GaitBlend::PAIRS.into_iter().zip(blend.blend_errors) {
            let [a, b] = pair.map(|which| &blend.samples[which]);
            if a.weight * b.weight > 0.0 {
                let halfway =
                    memo.get_or_init(|| self.blend_error_halfway(character, [a.clip, b.clip]));
                let (steps, evenness) =
                    (halfway.len() as u32 - 1, 4.0 * a.weight * b.weight / blend.weight);
                let cursor = TrackCursor::new(blend.phase * f64::from(steps), steps, evenness);
                let [from, to] = [&halfway[cursor.step], &halfway[cursor.step + 1]];
                sum += cursor.between(simd, cast_ref(from), cast_ref(to));
            }
        }
        sum
    }

    /// The error at each step of a cycle, in an even blend of two clips.
    #[cold]
    fn blend_error_halfway(&self, character: &Baked, clips: [u32; 2]) -> BlendFootError {
        let steps = clips.map(|clip| self.clips[clip as usize].steps).into_iter().fold(1, u32::max);
        let at_step = |step: u32| {
            let time = |clip| character.clip(clip).duration * (f64::from(step) / f64::from(steps));
            let poses = clips.map(|clip| ClipSample { clip, time: time(clip), weight: 1.0 });
            let mut blend_errors = [[0.0; 4]; MAX_LEGS];
            for (blend_error, sole) in blend_errors.iter_mut().zip(&self.soles) {
                *blend_error = sole.blend_error(character, poses).extend(0.0).as_vec4().into();
            }
            blend_errors
        };
        (0..=steps).map(at_step).collect()
    }
}

/// The end of a foot's swing in a gait.
#[derive(Clone, Copy)]
pub(crate) struct NextLanding {
    /// Until it lands, and until the middle of the contact that follows.
    pub cycles: f64,
    pub cycles_to_stance: f64,
    /// In model space, in the middle of that contact.
    pub ankle: DVec3,
}

impl FootTracks {
    /// A foot's ankle and toes in the rest pose.
    pub fn flat_foot(&self, foot: usize) -> [DVec3; 2] {
        self.soles[foot].at_rest
    }

    /// It goes by the heaviest clip in which the foot steps, and is `None` while that has it down.
    pub fn next_landing(
        &self,
        character: &Baked,
        blend: &GaitBlend<'_>,
        foot: usize,
    ) -> Option<NextLanding> {
        let stepping = blend.samples.iter().filter(|it| it.weight > 0.0).filter_map(|sample| {
            let clip = character.clip(sample.clip);
            let spans = clip.foot_contacts.contacts.get(&self.soles[foot].foot)?;
            let down: f64 = spans.iter().map(|it| it.end - it.start).sum();
            (0.0 < down && down < 0.95 * clip.duration).then_some((sample, clip.duration, spans))
        });
        let (&ClipSample { time, .. }, duration, spans) =
            stepping.max_by(|a, b| a.0.weight.total_cmp(&b.0.weight))?;
        let laps = [0.0, duration, 2.0 * duration].into_iter();
        let mut later =
            laps.flat_map(|lap| spans.iter().map(move |it| it.start + lap..it.end + lap));
        let contact = later.find(|it| it.end > time).filter(|it| it.start > time)?;
        // A contact across the end of the loop is two spans.
        let end =
            later.next().filter(|it| it.start <= contact.end).map_or(contact.end, |it| it.end);
        let stance = contact.start.midpoint(end) / duration;

        let ankle = |sample: &ClipSample| {
            let Track { first, steps, .. } = self.clips[sample.clip as usize];
            let step = libm::round(stance % 1.0 * f64::from(steps)) as usize;
            glam::Vec4::from(self.samples[first + step * self.stride + foot].ankle)
                .truncate()
                .as_dvec3()
                * sample.weight
        };
        Some(NextLanding {
            cycles: (contact.start - time) / duration,
            cycles_to_stance: stance - time / duration,
            ankle: blend.samples.iter().map(ankle).sum(),
        })
    }
}

/// A time between two steps of a track, with a weight.
#[derive(Clone, Copy)]
struct TrackCursor {
    step: usize,
    earlier: f32,
    later: f32,
}

impl TrackCursor {
    #[inline(always)]
    fn new(position: f64, steps: u32, weight: f64) -> Self {
        let step = (position as u32).min(steps - 1);
        let later = (weight * (position - f64::from(step))) as f32;
        Self { step: step as usize, earlier: weight as f32 - later, later }
    }

    /// Nothing is fused, so every CPU gives the same bits.
    #[inline(always)]
    fn between<S: Simd>(self, simd: S, from: &[f32; 16], to: &[f32; 16]) -> f32x16<S> {
        f32x16::load_array_ref(simd, from) * self.earlier
            + f32x16::load_array_ref(simd, to) * self.later
    }
}

/// The two points that a foot stands on: its ankle, and its toes.
struct Sole {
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

    /// How far an even blend of two poses puts the lower point from the mean of its two positions.
    pub fn blend_error(&self, character: &Baked, poses: [ClipSample; 2]) -> DVec3 {
        let [slower, faster] = poses.map(|sample| self.points(character, &[sample]));
        let blend =
            self.points(character, &poses.map(|sample| ClipSample { weight: 0.5, ..sample }));
        let [ankle, toes] =
            [0, 1].map(|point| blend[point] - slower[point].midpoint(faster[point]));
        let [heel_up, toes_up] = self.clearances(character, blend);
        ankle.lerp(toes, (0.5 + 0.5 * (heel_up - toes_up) / f64::from(TOE_MARGIN)).clamp(0.0, 1.0))
    }

    fn points(&self, character: &Baked, mix: &[ClipSample]) -> [DVec3; 2] {
        [aligned_bone(character, mix, self.leg.tip as usize).translation, self.toes(character, mix)]
    }

    fn toes(&self, character: &Baked, mix: &[ClipSample]) -> DVec3 {
        aligned_bone(character, mix, self.toes.0).transform_point3(self.toes.1)
    }

    /// In leg lengths, how far each point is above where it rests.
    fn clearances(&self, character: &Baked, points: [DVec3; 2]) -> [f64; 2] {
        let (up, leg_length) = (character.body_info.up.vector(), character.body_info.leg_length);
        [0, 1].map(|point| (points[point] - self.at_rest[point]).dot(up) / leg_length)
    }
}

/// One foot in one clip.
struct FootTracker<'a> {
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
        let loops =
            clip.duration > LOOK_AHEAD_TIME && seam < character.body_info.leg_length * MAX_LOOP_GAP;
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
            future_toes: with(self.future_toes(time), clearance),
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
    fn look_ahead(&self, time: f64) -> f64 {
        let is_down = |steps: u32| {
            let later = time + f64::from(steps) / SAMPLE_RATE;
            let wraps = self.loops && later > self.clip.duration;
            self.has_contact(if wraps { later - self.clip.duration } else { later })
        };
        let mut in_sight = 0..(LOOK_AHEAD_TIME * SAMPLE_RATE) as u32;
        let last_down = in_sight.find(|&step| is_down(step) && !is_down(step + 1));
        let last_down = last_down.filter(|_| !is_down(0));
        last_down.map_or(LOOK_AHEAD_TIME, |step| f64::from(step) / SAMPLE_RATE)
    }

    /// In the model space of `time`.
    fn future_toes(&self, time: f64) -> DVec3 {
        let look_ahead = self.look_ahead(time);
        let (later, end) = (time + look_ahead, self.clip.duration);
        let wraps = self.loops && later > end;
        let within = if wraps { later - end } else { later.min(end) };
        let toes = self.toes(within);
        let Some(motion) = &self.clip.motion else {
            let seconds = if wraps { look_ahead } else { within - time };
            return toes + self.clip.foot_contacts.implied_velocity * seconds;
        };
        let reached = if wraps { motion.lap() * motion.at(within) } else { motion.at(within) };
        let travel = motion.at(time).until(reached).about(motion.pivot);
        travel.matrix(motion.up).transform_point3(toes)
    }
}
