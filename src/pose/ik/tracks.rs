//! Where each foot goes in each clip, so that probing the ground needs no pose.

use bytemuck::{Zeroable, cast_mut, cast_ref};
use fearless_simd::{Simd, SimdBase, f32x16};

use super::follower::{FootTracker, Sole};
use super::sample::FootSample;
use crate::Result;
use crate::character::{Baked, MAX_LEGS};
use crate::playback::{BlendFootError, ClipSample, GaitBlend, LayerPlayback, PlaybackContext};
use crate::pose::kernel::Float4;
use crate::pose::solve::LimbBones;
use crate::support::error::ensure;

pub(super) const SAMPLES_A_SECOND: f64 = 60.0;

/// Over four hours of clips, at 128 bytes for a person.
const MAX_SAMPLES: f64 = 1e6;

pub(super) struct FootTracks {
    clips: Vec<Track>,
    soles: Vec<Sole>,
    /// How many samples each time has: one for each foot, and blanks up to two or four.
    room: usize,
    samples: Vec<FootSample>,
}

#[derive(Clone, Copy)]
struct Track {
    first: usize,
    steps: u32,
    steps_a_second: f64,
}

impl FootTracks {
    pub fn new(character: &Baked, legs: &[LimbBones]) -> Result<Self> {
        let seconds: f64 =
            character.clips.iter().filter(|it| !it.additive).map(|it| it.duration).sum();
        ensure!(
            seconds * SAMPLES_A_SECOND <= MAX_SAMPLES,
            LimitExceeded,
            "the clips of {} last {seconds:.0} s, which is too long to follow their feet; keep only \
             those that it plays",
            character.name
        );
        let soles = legs.iter().enumerate().map(|(foot, &leg)| Sole::new(character, foot, leg));
        let (soles, room) = (Vec::from_iter(soles), legs.len().next_multiple_of(2));
        let (mut clips, mut samples) = (Vec::new(), Vec::new());
        for (clip, number) in character.clips.iter().zip(0..) {
            // An additive clip is never a base.
            let (number, duration) =
                if clip.additive { (character.rest_clip(), 0.0) } else { (number, clip.duration) };
            let steps = (libm::ceil(duration * SAMPLES_A_SECOND - 1e-3) as u32).max(1);
            let steps_a_second = if duration > 1e-9 { f64::from(steps) / duration } else { 0.0 };
            clips.push(Track { first: samples.len(), steps, steps_a_second });
            let trackers =
                Vec::from_iter(soles.iter().map(|it| FootTracker::new(character, number, it)));
            for step in 0..=steps {
                let time = duration * (f64::from(step) / f64::from(steps));
                samples.extend(trackers.iter().map(|foot| foot.sample(time)));
                samples.extend((legs.len()..room).map(|_| FootSample::zeroed()));
            }
        }
        Ok(Self { clips, soles, room, samples })
    }

    /// Sets each foot's sample and its sag, for all that a deck plays.
    #[inline(always)]
    pub fn mix<S: Simd>(
        &self,
        simd: S,
        (playback, context): (LayerPlayback<'_>, PlaybackContext<'_>),
        samples: &mut [FootSample; MAX_LEGS],
        blend_errors: &mut [Float4; MAX_LEGS],
    ) {
        // A fixed count keeps the sums in registers.
        match self.room {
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

    /// Adds a tap's share to each foot.
    #[inline(always)]
    fn add<S: Simd, const FEET: usize>(
        &self,
        simd: S,
        sample: ClipSample,
        sums: &mut [f32x16<S>; FEET],
    ) {
        let Track { first, steps, steps_a_second } = self.clips[sample.clip as usize];
        let cursor = TrackCursor::new(sample.time * steps_a_second, steps, sample.weight);
        let both = &self.samples[first + cursor.step * FEET..][..2 * FEET];
        for (foot, sum) in sums.iter_mut().enumerate() {
            *sum += cursor.between(simd, cast_ref(&both[foot]), cast_ref(&both[FEET + foot]));
        }
    }

    /// A stride's share of each foot's *sag*: how far it is from the mix of its samples.
    ///
    /// Blending moves a foot along an arc and not its chord. So between an idle and a walk, it would
    /// sink by several centimetres and drift. That is greatest halfway, and near enough a parabola.
    #[inline(always)]
    fn blend_error<S: Simd>(
        &self,
        simd: S,
        character: &Baked,
        gait_blend: &GaitBlend<'_>,
    ) -> f32x16<S> {
        if gait_blend.evenness == 0.0 {
            return f32x16::splat(simd, 0.0);
        }
        let clips = [gait_blend.samples[0].clip, gait_blend.samples[1].clip];
        let halfway =
            gait_blend.blend_error.get_or_init(|| self.blend_error_halfway(character, clips));
        let steps = halfway.len() as u32 - 1;
        let cursor =
            TrackCursor::new(gait_blend.phase * f64::from(steps), steps, gait_blend.evenness);
        cursor.between(simd, cast_ref(&halfway[cursor.step]), cast_ref(&halfway[cursor.step + 1]))
    }

    /// Through a cycle of an even blend of two clips.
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

/// A time between two steps of a track, with a weight.
#[derive(Clone, Copy)]
struct TrackCursor {
    step: usize,
    earlier: f32,
    later: f32,
}

impl TrackCursor {
    #[inline(always)]
    fn new(place: f64, steps: u32, weight: f64) -> Self {
        let step = (place as u32).min(steps - 1);
        let later = (weight * (place - f64::from(step))) as f32;
        Self { step: step as usize, earlier: weight as f32 - later, later }
    }

    /// Nothing is fused, so every CPU gives the same bits.
    #[inline(always)]
    fn between<S: Simd>(self, simd: S, from: &[f32; 16], to: &[f32; 16]) -> f32x16<S> {
        f32x16::load_array_ref(simd, from) * self.earlier
            + f32x16::load_array_ref(simd, to) * self.later
    }
}
